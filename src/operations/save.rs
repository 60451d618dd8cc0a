//! Writing an operations file without losing one that somebody has edited.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::files;

/// Writes `path` with `fill`. Without `force`, a file that is there must already hold those bytes.
pub(crate) fn save(path: &Path, force: bool, fill: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let name = path.display();
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => {
            Err(Error::input(format!("{name}: this is not a file; name a file to write")))
        }
        Ok(_) if !force => {
            let mut existing =
                Comparison(BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?));
            if fill(&mut existing).is_ok() && existing.0.bytes().next().is_none() {
                return Ok(());
            }
            Err(Error::input(format!(
                "{name}: a different file is there; choose another name, or replace it with --force"
            )))
        }
        _ => files::write_whole(path, |file| fill(file).map_err(|cause| Error::writing(path, cause))),
    }
}

/// Takes writes for as long as they repeat a file.
struct Comparison(BufReader<File>);

impl Write for Comparison {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut there = vec![0; bytes.len()];
        self.0.read_exact(&mut there)?;
        if there == bytes { Ok(bytes.len()) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
