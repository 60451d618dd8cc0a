//! A JSONL file as it stood at one moment, read in parts on several threads.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;

use serde::de::IgnoredAny;
use tempfile::{NamedTempFile, TempPath};

use crate::error::{Error, Result};

/// The size of a part, and so of a row group. It is fixed so that every machine writes the same file.
const PART: u64 = 24 << 20;
/// What is read at once: small enough to stay in the processor's cache.
const BLOCK: u64 = 256 << 10;
const MAX_LINE: u64 = 256 << 20;
/// Each thread holds a part's columns, so this bounds the memory.
const MAX_THREADS: usize = 6;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The first `length` bytes of a file. Batch files only grow, so these stay as they are.
#[derive(Debug, Clone)]
pub(super) struct Prefix {
    pub(super) path: PathBuf,
    pub(super) length: u64,
    /// What is read in its place, if its lines do not end with LF alone.
    copy: Option<Arc<TempPath>>,
}

/// One line that is not blank, without its line ending.
pub(super) struct Line<'a> {
    pub(super) offset: u64,
    pub(super) bytes: &'a [u8],
}

impl Prefix {
    pub(super) fn empty(path: &Path) -> Self {
        Self { path: path.into(), length: 0, copy: None }
    }

    /// All of the file, if there is one.
    pub(super) fn all(path: &Path) -> Result<Option<Self>> {
        match path.metadata() {
            Ok(metadata) => Ok(Some(Self { length: metadata.len(), ..Self::empty(path) })),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::reading(path, cause)),
        }
    }

    /// The same with LF for its line ends, if git or an editor has made them others.
    pub(super) fn text(path: &Path) -> Result<Option<Self>> {
        let Some(all) = Self::all(path)? else { return Ok(None) };
        let mut first_line = Vec::new();
        let mut reader = BufReader::new(all.reader(0..all.length.min(PART))?);
        reader.read_until(b'\n', &mut first_line).map_err(|cause| all.unreadable(cause))?;
        if first_line.contains(&b'\r') { all.with_line_feeds().map(Some) } else { Ok(Some(all)) }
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

    /// The text without a torn last line, by the rule of [`crate::batch::Lines`].
    pub(super) fn whole_lines(path: &Path) -> Result<Option<Self>> {
        let Some(mut all) = Self::text(path)? else { return Ok(None) };
        let mut window = 4096;
        loop {
            let start = all.length.saturating_sub(window);
            let tail = all.read(start..all.length)?;
            let after_newline = memchr::memrchr(b'\n', &tail).map(|at| at + 1);
            if let Some(at) = after_newline.or((start == 0).then_some(0)) {
                let last = tail[at..].strip_prefix(BYTE_ORDER_MARK).unwrap_or(&tail[at..]);
                if serde_json::from_slice::<IgnoredAny>(last).is_err() {
                    all.length = start + at as u64;
                }
                return Ok(Some(all));
            }
            if window >= MAX_LINE {
                return Err(all.too_long(start));
            }
            window *= 16;
        }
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

    pub(super) fn unreadable(&self, cause: io::Error) -> Error {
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

    /// Runs `work` on each run of whole lines, several at once, and hands the results to `take` in order.
    pub(super) fn in_parts<T: Send>(
        &self,
        work: impl Fn(Range<u64>) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let parts = self.parts()?;
        if let [only] = &parts[..] {
            return take(work(only.clone())?);
        }
        let threads =
            thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(parts.len());
        thread::scope(|scope| {
            let start = |first| {
                let (results, receiver) = mpsc::sync_channel(1);
                let (mut share, work) = (parts.iter().skip(first).step_by(threads), &work);
                scope.spawn(move || share.all(|part| results.send(work(part.clone())).is_ok()));
                receiver
            };
            let receivers: Vec<_> = (0..threads).map(start).collect();
            receivers
                .iter()
                .cycle()
                .map_while(|results| results.recv().ok())
                .try_for_each(|result| take(result?))
        })
    }

    fn parts(&self) -> Result<Vec<Range<u64>>> {
        let (mut parts, mut start) = (Vec::new(), 0);
        while start < self.length {
            let mut end = self.length.min(start + PART);
            let rest = BufReader::new(self.reader(end..self.length)?).skip_until(b'\n');
            end += rest.map_err(|cause| self.unreadable(cause))? as u64;
            parts.push(start..end);
            start = end;
        }
        Ok(parts)
    }

    /// Hands `visit` the lines of one part.
    pub(super) fn each_line(
        &self,
        part: Range<u64>,
        mut visit: impl FnMut(Line<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut reader = self.reader(part.clone())?;
        let mut buffer = vec![0; BLOCK.min(part.end - part.start + 1) as usize];
        let (mut offset, mut filled) = (part.start, 0);
        loop {
            let fresh = reader.read(&mut buffer[filled..]).map_err(|cause| self.unreadable(cause))?;
            if fresh == 0 && reader.limit() > 0 {
                return Err(self.shrank());
            }
            let newlines =
                memchr::memchr_iter(b'\n', &buffer[filled..filled + fresh]).map(|at| filled + at + 1);
            let mut start = 0;
            for end in newlines.chain((fresh == 0).then_some(filled)) {
                if offset == 0 && start == 0 && buffer[..end].starts_with(BYTE_ORDER_MARK) {
                    start = BYTE_ORDER_MARK.len();
                }
                let bytes = buffer[start..end].trim_ascii();
                if !bytes.is_empty() {
                    visit(Line { offset: offset + start as u64, bytes })?;
                }
                start = end;
            }
            if fresh == 0 {
                return Ok(());
            }
            buffer.copy_within(start..filled + fresh, 0);
            (offset, filled) = (offset + start as u64, filled + fresh - start);
            if filled as u64 >= MAX_LINE {
                return Err(self.too_long(offset));
            }
            if filled == buffer.len() {
                buffer.resize(2 * filled, 0);
            }
        }
    }

    pub(super) fn shrank(&self) -> Error {
        Error::failed(format!("{}: it became shorter while it was read; try again", self.path.display()))
    }

    fn too_long(&self, offset: u64) -> Error {
        self.error_at(offset, "the line is longer than 256 MiB, so this is no batch; check the path")
    }

    /// The error for a line that cannot be read.
    pub(super) fn damaged(&self, offset: u64, cause: &str) -> Error {
        self.error_at(offset, &format!("{cause}; restore the line or remove it"))
    }

    fn error_at(&self, offset: u64, message: &str) -> Error {
        let blocks =
            (0..offset).step_by(BLOCK as usize).map(|start| self.read(start..offset.min(start + BLOCK)));
        let before: usize = blocks.flatten().map(|block| memchr::memchr_iter(b'\n', &block).count()).sum();
        Error::input(format!("{}:{}: {message}", self.path.display(), before + 1))
    }
}
