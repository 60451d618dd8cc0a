//! Reading a JSONL file that may still be growing, or whose writer died in mid-line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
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
    reader: Option<Box<dyn BufRead + Send>>,
    /// Whether they stand for the rows of a Parquet file.
    are_rows: bool,
    buffer: Vec<u8>,
    position: Position,
    torn: bool,
}

/// How far a file has been read.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Position {
    /// At the end, the file's length without a torn tail.
    pub(crate) bytes: u64,
    /// The number of the line last read, counted from 1.
    pub(crate) line: u64,
}

impl Lines {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::open_at(path, Position::default())
    }

    /// Goes on from where another reader of the file once was.
    pub(crate) fn open_at(path: &Path, position: Position) -> Result<Self> {
        let file =
            File::open(path).and_then(|mut file| file.seek(SeekFrom::Start(position.bytes)).map(|_| file));
        let reader = match file {
            Ok(file) => Some(Box::new(BufReader::with_capacity(1 << 17, file)) as _),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(Error::reading(path, cause)),
        };
        Ok(Self { path: path.into(), reader, are_rows: false, buffer: Vec::new(), position, torn: false })
    }

    /// The `rows` of the Parquet file at `path`, each spelled as a line.
    pub(super) fn of_rows(path: &Path, rows: impl Read + Send + 'static) -> Self {
        let reader = Some(Box::new(BufReader::new(rows)) as _);
        Self {
            path: path.into(),
            reader,
            are_rows: true,
            buffer: Vec::new(),
            position: Position::default(),
            torn: false,
        }
    }

    /// Reads to the end, and says how many lines there were.
    pub(crate) fn count(&mut self) -> Result<u64> {
        let mut count = 0;
        while self.next_line()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    /// The next line, without its line ending.
    pub(crate) fn next_line(&mut self) -> Result<Option<&[u8]>> {
        while let Some(reader) = &mut self.reader {
            self.buffer.clear();
            let length = read_line(reader, &mut self.buffer);
            let unreadable =
                |cause: io::Error| cause.downcast().unwrap_or_else(|cause| Error::reading(&self.path, cause));
            let length = length.map_err(unreadable)? as u64;
            if length == 0 {
                break;
            }
            self.position.line += 1;
            if length >= MAX_LINE {
                return Err(
                    self.error("the line is longer than 256 MiB, so this is no batch; check the path")
                );
            }
            let is_blank = content(&self.buffer).is_empty();
            if !matches!(self.buffer.last(), Some(b'\n' | b'\r')) {
                // What a live writer adds from here on would be the rest of this line.
                self.reader = None;
                if !is_blank && serde_json::from_slice::<IgnoredAny>(content(&self.buffer)).is_err() {
                    self.torn = true;
                    break;
                }
            }
            self.position.bytes += length;
            if !is_blank {
                return Ok(Some(content(&self.buffer)));
            }
        }
        Ok(None)
    }

    /// Each line as `read` takes it. An error names the file and the line.
    pub(crate) fn parsed<T>(
        mut self,
        read: fn(&[u8]) -> std::result::Result<T, String>,
    ) -> impl Iterator<Item = Result<T>> {
        std::iter::from_fn(move || match self.next_line().transpose()?.map(read) {
            Ok(parsed) => Some(parsed.map_err(|cause| self.damaged(&cause))),
            Err(error) => {
                self.reader = None;
                Some(Err(error))
            }
        })
    }

    pub(crate) fn position(&self) -> Position {
        self.position
    }

    /// Whether the end was reached, and was a torn line.
    pub(crate) fn torn(&self) -> bool {
        self.torn
    }

    /// The error for the line last read, if it is not what it should be.
    pub(super) fn damaged(&self, cause: &str) -> Error {
        self.error(&format!(
            "{cause}; restore the {} or remove it",
            if self.are_rows { "row" } else { "line" }
        ))
    }

    fn error(&self, message: &str) -> Error {
        let (path, unit) = (self.path.display(), if self.are_rows { " row " } else { "" });
        Error::input(format!("{path}:{unit}{}: {message}", self.position.line))
    }
}

/// A line without the white space around it, and without the byte-order mark that an editor may add.
pub(super) fn content(line: &[u8]) -> &[u8] {
    line[Encoding::for_bom(line).map_or(0, |(_, length)| length)..].trim_ascii()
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
