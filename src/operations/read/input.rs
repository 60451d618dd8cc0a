//! From a path or a pipe to bytes, and from bytes to text.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use tempfile::{NamedTempFile, TempPath};

use super::collector::{Collector, Fatal, Place};
use super::limits;
use crate::error::{Error, Result};

/// A file, or a copy of what came through a pipe.
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    _copy: Option<TempPath>,
}

impl Input {
    /// Opens `path`, where `-` is standard input.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            if io::stdin().is_terminal() {
                return Err(Error::input("`-` reads standard input, but nothing is piped in; name a file"));
            }
            return Self::piped("stdin".into(), io::stdin().lock());
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
        if path.is_dir() {
            Err(Error::input(format!("{name}: this is a folder; name an operations file in it")))
        } else if path.is_file() {
            Ok(Self { name, path: path.into(), _copy: None })
        } else {
            Self::piped(name, file)
        }
    }

    fn piped(name: String, pipe: impl Read) -> Result<Self> {
        let mut copy = NamedTempFile::new().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))?;
        io::copy(&mut pipe.take(limits::FILE_BYTES + 1), &mut copy)
            .map_err(|cause| Error::reading(name.as_ref(), cause))?;
        Ok(Self { name, path: copy.path().into(), _copy: Some(copy.into_temp_path()) })
    }

    /// The first bytes, up to `length`.
    pub(crate) fn head(&self, length: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        File::open(&self.path)?.take(length).read_to_end(&mut head).map(|_| head)
    }
}

/// `bytes` as text whose lines end in `\n`. A byte-order mark outranks any other encoding.
pub(super) fn decode(bytes: Vec<u8>, collector: &mut Collector) -> std::result::Result<String, Fatal> {
    let utf_16 = bytes.chunks(4).take(64).find_map(|pair| match pair {
        [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
        _ => None,
    });
    let is_8_bit = str::from_utf8(&bytes).is_err_and(|fault| bytes[..fault.valid_up_to()].is_ascii());
    let assumed = utf_16.unwrap_or(if is_8_bit { WINDOWS_1252 } else { UTF_8 });
    let (text, used, is_damaged) =
        collector.options.encoding.map(|named| named.0).unwrap_or(assumed).decode(&bytes);
    let text = text.replace("\r\n", "\n");
    drop(bytes);
    let text = if text.contains('\r') { text.replace('\r', "\n") } else { text };
    let (name, cure) = (used.name(), "save it as UTF-8, or name its encoding with --encoding");
    if is_damaged {
        let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0) as u32 + 1;
        return Err(Fatal::at(Place::Line(line), format!("the text stops being {name} here; {cure}")));
    }
    if used == WINDOWS_1252 && collector.options.encoding.map(|named| named.0).is_none() {
        collector.warn(&format!(
            "it is not Unicode, and is read as {name}; if signs such as × come out wrong, {cure}"
        ));
    }
    Ok(text)
}
