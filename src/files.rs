//! Writing a file so that it has its name only once it is whole.

use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// Writes `path` through a hidden neighbour, which is synced and then renamed. Creates its folder.
pub(crate) fn write_whole<T>(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&fs::File>) -> Result<T>,
) -> Result<T> {
    let fail = |cause: io::Error| Error::writing(path, cause);
    let fill_and_flush = |file: &fs::File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        let value = fill(&mut writer)?;
        writer.flush().map_err(fail)?;
        Ok(value)
    };
    // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
    if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
        return fill_and_flush(&fs::File::options().write(true).open(path).map_err(fail)?);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(fail)?;
    // `make_in` gives the file the user's usual permissions, where `tempfile_in` would make it private.
    let draft = tempfile::Builder::new()
        .prefix(".llmcalc-")
        .suffix(".part")
        .make_in(folder, |name| fs::File::create_new(name))
        .map_err(fail)?;
    let value = fill_and_flush(draft.as_file())?;
    draft.as_file().sync_data().map_err(fail)?;
    draft.persist(path).map_err(|failure| fail(failure.error))?;
    Ok(value)
}

/// [`write_whole`] for bytes that are already at hand.
pub(crate) fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |file| file.write_all(bytes).map_err(|cause| Error::writing(path, cause)))
}

/// [`write_whole`] for a value as indented JSON.
pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|cause| Error::writing(path, cause))?;
    write_bytes(path, (json + "\n").as_bytes())
}

pub(crate) fn write_json_line(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// The text of a file that a person wrote, such as a study or a prompt, with line feeds for its line ends.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::reading(path, cause))? as u64 > MAX_BYTES {
        return Err(Error::input(format!(
            "{}: such a file may take 1 MiB at most; check the path",
            path.display()
        )));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(with_line_feeds(&text)),
        _ => Err(Error::input(format!("{}: the file is not UTF-8; save it as that", path.display()))),
    }
}

pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Makes the folder that `path` is to be in.
pub(crate) fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Puts a path in JSON output, even one that is not UTF-8.
pub(crate) fn serialize_path<S: serde::Serializer>(
    path: &Path,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_is_written_to_and_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let reader = std::thread::spawn({
            let pipe = pipe.clone();
            move || fs::read(pipe).unwrap()
        });
        write_bytes(&pipe, b"text").unwrap();
        assert!(!pipe.is_file());
        assert_eq!(reader.join().unwrap(), b"text");
    }
}
