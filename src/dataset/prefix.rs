//! The bytes that a file had at one moment, for copying and comparing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};

use crate::batch::Lines;
use crate::error::{Error, Result};

/// What is read at once.
const BLOCK: u64 = 256 << 10;

/// The first `length` bytes of a file. Batch files only grow, so these stay as they are.
#[derive(Debug, Clone)]
pub(super) struct Prefix {
    pub(super) path: PathBuf,
    pub(super) length: u64,
    /// What is read in its place, if its lines do not end with LF alone.
    copy: Option<Arc<TempPath>>,
}

impl Prefix {
    pub(super) fn new(path: &Path, length: u64) -> Self {
        Self { path: path.into(), length, copy: None }
    }

    /// All of the file, if there is one.
    pub(super) fn all(path: &Path) -> Result<Option<Self>> {
        match path.metadata() {
            Ok(metadata) => Ok(Some(Self::new(path, metadata.len()))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::reading(path, cause)),
        }
    }

    /// A JSONL file without a torn last line, if there is such a file.
    pub(super) fn whole_lines(path: &Path) -> Result<Option<Self>> {
        let Some(all) = Self::all(path)? else { return Ok(None) };
        if all.read(all.length.saturating_sub(1)..all.length)? == b"\n" {
            return Ok(Some(all));
        }
        let mut lines = Lines::open(path)?;
        lines.count().map(|_| Some(Self::new(path, lines.position().bytes)))
    }

    /// The same with LF for its line ends, if git or an editor has made them others.
    pub(super) fn normalized(self) -> Result<Self> {
        let mut first_line = Vec::new();
        if self.length > 0 {
            let mut reader = BufReader::new(self.reader(0..self.length.min(24 << 20))?);
            reader.read_until(b'\n', &mut first_line).map_err(|cause| self.unreadable(cause))?;
        }
        if first_line.contains(&b'\r') { self.with_line_feeds() } else { Ok(self) }
    }

    /// A copy in which CR LF and CR have become LF. JSON has neither inside a string.
    pub(super) fn with_line_feeds(&self) -> Result<Self> {
        let unwritable = |cause| Error::writing(&std::env::temp_dir(), cause);
        let mut copy = BufWriter::new(NamedTempFile::new().map_err(unwritable)?);
        let (mut length, mut last) = (0, 0);
        for start in (0..self.length).step_by(BLOCK as usize) {
            let mut block = self.read(start..self.length.min(start + BLOCK))?;
            block.retain(|byte| (std::mem::replace(&mut last, *byte), *byte) != (b'\r', b'\n'));
            block.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            copy.write_all(&block).map_err(unwritable)?;
            length += block.len() as u64;
        }
        let copy = copy.into_inner().map_err(|cause| unwritable(cause.into_error()))?;
        Ok(Self { path: self.path.clone(), length, copy: Some(Arc::new(copy.into_temp_path())) })
    }

    /// Where its bytes are.
    pub(super) fn file(&self) -> &Path {
        self.copy.as_ref().map_or(&self.path, |copy| copy)
    }

    pub(super) fn reader(&self, range: Range<u64>) -> Result<io::Take<File>> {
        let mut file = File::open(self.file()).map_err(|cause| self.unreadable(cause))?;
        file.seek(SeekFrom::Start(range.start)).map_err(|cause| self.unreadable(cause))?;
        Ok(file.take(range.end - range.start))
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader(range)?.read_to_end(&mut bytes).map_err(|cause| self.unreadable(cause))?;
        Ok(bytes)
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::reading(&self.path, cause)
    }

    /// Whether the shorter of the two is the beginning of the longer.
    pub(super) fn agrees_with(&self, other: &Self) -> Result<bool> {
        let length = self.length.min(other.length);
        for start in (0..length).step_by(BLOCK as usize) {
            let range = start..length.min(start + BLOCK);
            if self.read(range.clone())? != other.read(range)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn shrank(&self) -> Error {
        Error::failed(format!("{}: it became shorter while it was read; try again", self.path.display()))
    }
}
