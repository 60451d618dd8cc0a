//! Reading a JSONL file that may still be growing, or whose writer died in mid-line.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{Error, Result};

/// Far above the largest reply that is accepted, and small enough to hold in memory.
const MAX_LINE: u64 = 256 << 20;

/// The complete, non-blank lines of a JSONL file. A file that does not exist has none.
///
/// A line ends with LF, CR LF or CR. A last line without its end counts if it is whole JSON, and is torn otherwise.
pub(crate) struct Lines {
    path: PathBuf,
    reader: Option<BufReader<File>>,
    buffer: Vec<u8>,
    number: u64,
    whole_bytes: u64,
    torn: bool,
}

impl Lines {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let reader = match File::open(path) {
            Ok(file) => Some(BufReader::with_capacity(1 << 17, file)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(Error::reading(path, cause)),
        };
        Ok(Self { path: path.into(), reader, buffer: Vec::new(), number: 0, whole_bytes: 0, torn: false })
    }

    /// How many lines the file has.
    pub(crate) fn count(path: &Path) -> Result<u64> {
        let (mut lines, mut count) = (Self::open(path)?, 0);
        while lines.next_line()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    /// The next line, without its line ending.
    pub(crate) fn next_line(&mut self) -> Result<Option<&[u8]>> {
        while let Some(reader) = &mut self.reader {
            self.buffer.clear();
            let length = read_line(reader, &mut self.buffer);
            let length = length.map_err(|cause| Error::reading(&self.path, cause))? as u64;
            if length == 0 {
                break;
            }
            self.number += 1;
            if length >= MAX_LINE {
                return Err(
                    self.error("the line is longer than 256 MiB, so this is no batch; check the path")
                );
            }
            if self.number == 1 && self.buffer.starts_with(b"\xef\xbb\xbf") {
                self.buffer.drain(..3);
            }
            let blank = self.buffer.trim_ascii().is_empty();
            if !matches!(self.buffer.last(), Some(b'\n' | b'\r')) {
                // What a live writer adds from here on would be the rest of this line.
                self.reader = None;
                if !blank && serde_json::from_slice::<IgnoredAny>(&self.buffer).is_err() {
                    self.torn = true;
                    break;
                }
            }
            self.whole_bytes += length;
            if !blank {
                return Ok(Some(self.buffer.trim_ascii()));
            }
        }
        Ok(None)
    }

    /// The next line as `read` takes it. An error names the file and the line.
    pub(crate) fn next_with<T>(
        &mut self,
        read: impl FnOnce(&[u8]) -> std::result::Result<T, String>,
    ) -> Option<Result<T>> {
        match self.next_line().transpose()?.map(read) {
            Ok(parsed) => {
                Some(parsed.map_err(|cause| self.error(&format!("{cause}; restore the line or remove it"))))
            }
            Err(error) => {
                self.reader = None;
                Some(Err(error))
            }
        }
    }

    /// The number of the line last read, counted from 1.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// How many bytes the lines so far take. At the end, the file's length without a torn tail.
    pub(crate) fn whole_bytes(&self) -> u64 {
        self.whole_bytes
    }

    /// Whether the end was reached, and was a torn line.
    pub(crate) fn torn(&self) -> bool {
        self.torn
    }

    /// An error about the line last read.
    pub(crate) fn error(&self, message: &str) -> Error {
        Error::input(format!("{}:{}: {message}", self.path.display(), self.number))
    }
}

/// Fills the empty `line`, with its end, and returns its length. It gives up beyond `MAX_LINE`.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    while !matches!(line.last(), Some(b'\n' | b'\r')) && (line.len() as u64) < MAX_LINE {
        let block = reader.fill_buf()?;
        let length = memchr::memchr2(b'\n', b'\r', block).map_or(block.len(), |end| end + 1);
        if length == 0 {
            break;
        }
        line.extend(&block[..length]);
        reader.consume(length);
    }
    if line.ends_with(b"\r") && reader.fill_buf()?.starts_with(b"\n") {
        line.push(b'\n');
        reader.consume(1);
    }
    Ok(line.len())
}

/// Reads one line of JSON, with an error that gives the column.
pub(crate) fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> std::result::Result<T, String> {
    let text = std::str::from_utf8(line).map_err(|_| "the line is not UTF-8")?;
    serde_json::from_str(text).map_err(|cause| cause.to_string().replace(" at line 1 column ", " at column "))
}
