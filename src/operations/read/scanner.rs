//! Finding where JSON values begin and end without parsing them. That lets a large file be read a
//! value at a time, with each value's line known and a broken one passed over.

use std::io::{BufRead, Read, Seek, SeekFrom};

use super::collector::{Fatal, Place};
use super::input::Text;
use super::limits;

/// A place to come back to.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    offset: u64,
    pub(super) line: u32,
}

pub(super) struct Scanner<'a> {
    text: &'a mut Text,
    at: Mark,
}

/// How far a value has got.
#[derive(Default)]
struct Progress {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Progress {
    /// How many of `bytes` belong to the value, if it ends in them. A string never spans lines,
    /// so a missing quote costs one line and not the rest of the file.
    fn end(&mut self, bytes: &[u8], one_line: bool) -> Option<usize> {
        for (at, &byte) in bytes.iter().enumerate() {
            match byte {
                b'\n' if one_line || self.depth == 0 => return Some(at),
                b'\n' => (self.in_string, self.escaped) = (false, false),
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' if self.in_string && self.depth == 0 => return Some(at + 1),
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'[' | b'{' if self.depth == limits::NESTING => {
                    self.depth += 1;
                    return Some(at);
                }
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' | b',' if self.depth == 0 => return Some(at),
                b']' | b'}' if self.depth == 1 => return Some(at + 1),
                b']' | b'}' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a mut Text) -> Result<Self, Fatal> {
        text.rewind()?;
        Ok(Self { text, at: Mark { offset: 0, line: 1 } })
    }

    pub(super) fn mark(&self) -> Mark {
        self.at
    }

    pub(super) fn go_to(&mut self, mark: Mark) -> Result<(), Fatal> {
        match i64::try_from(self.at.offset.saturating_sub(mark.offset)) {
            Ok(back) if back > 0 => self.text.seek_relative(-back)?,
            _ => drop(self.text.seek(SeekFrom::Start(mark.offset))?),
        }
        self.at = mark;
        Ok(())
    }

    pub(super) fn fail(&self, cause: impl Into<String>) -> Fatal {
        Fatal::at(Place::Line(self.at.line), cause)
    }

    /// The first byte of the next token, past spaces, comment lines and code fences.
    pub(super) fn peek(&mut self) -> Result<Option<u8>, Fatal> {
        loop {
            let bytes = self.text.fill_buf()?;
            match bytes.first() {
                // A byte-order mark is left in mid-file where files were joined.
                Some(0xef) if bytes.starts_with("\u{feff}".as_bytes()) => self.advance(3),
                Some(byte) if byte.is_ascii_whitespace() => {
                    let spaces = bytes.len() - bytes.trim_ascii_start().len();
                    self.advance(spaces);
                }
                Some(b'/' | b'#' | b'`') => self.skip_line()?,
                next => return Ok(next.copied()),
            }
        }
    }

    /// Passes the next token if it is `byte`.
    pub(super) fn eat(&mut self, byte: u8) -> Result<bool, Fatal> {
        let found = self.peek()? == Some(byte);
        self.advance(usize::from(found));
        Ok(found)
    }

    fn advance(&mut self, length: usize) {
        self.at.line += memchr::memchr_iter(b'\n', &self.text.buffer()[..length]).count() as u32;
        self.at.offset += length as u64;
        self.text.consume(length);
    }

    /// Passes the next value, which is at least one byte, copying it to `copy` if given. With
    /// `one_line` it ends with its line at the latest.
    pub(super) fn value(&mut self, mut copy: Option<&mut Vec<u8>>, one_line: bool) -> Result<(), Fatal> {
        self.peek()?;
        let (start, mut progress) = (self.at, Progress::default());
        let fail = |cause: String| Fatal::at(Place::Line(start.line), cause);
        loop {
            let bytes = self.text.fill_buf()?;
            if bytes.is_empty() {
                return Ok(());
            }
            let end = progress.end(bytes, one_line);
            if progress.depth > limits::NESTING {
                let limit = limits::NESTING;
                return Err(fail(format!("the JSON is nested deeper than the limit of {limit}; flatten it")));
            }
            let length = end.unwrap_or(bytes.len()).max(usize::from(self.at.offset == start.offset));
            if let Some(copy) = &mut copy {
                copy.extend_from_slice(&bytes[..length]);
                if copy.len() > limits::ROW_BYTES {
                    return Err(fail(limits::ROW_TOO_LARGE.into()));
                }
            }
            self.advance(length);
            if end.is_some() {
                return Ok(());
            }
        }
    }

    /// The next value, whatever its size.
    pub(super) fn whole_value(&mut self) -> Result<Vec<u8>, Fatal> {
        let start = self.at;
        self.value(None, false)?;
        let mut bytes = vec![0; (self.at.offset - start.offset) as usize];
        self.text.seek(SeekFrom::Start(start.offset))?;
        self.text.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Passes the rest of the line.
    pub(super) fn skip_line(&mut self) -> Result<(), Fatal> {
        self.at.offset += self.text.skip_until(b'\n')? as u64;
        self.at.line += 1;
        Ok(())
    }
}
