//! From a path to bytes that can be read more than once, and from those to UTF-8 text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read, Seek, Write};
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use tempfile::SpooledTempFile;

use super::collector::{Collector, Fatal, Place};
use super::limits;
use crate::error::{Error, Result};

const CHUNK: usize = 1 << 16;
/// A copy larger than this goes to a temporary file.
const IN_MEMORY: usize = 16 << 20;

pub(super) trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// UTF-8 without a byte-order mark, whose lines end in `\n`.
pub(super) type Text = BufReader<Box<dyn Source>>;

/// A file, or a copy of what came through a pipe.
pub(crate) struct Input {
    name: String,
    pub(super) bytes: Box<dyn Source>,
}

pub(super) enum Content {
    Text,
    Workbook,
    Parquet,
}

impl Input {
    /// Opens `path`, where `-` is standard input.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            if io::stdin().is_terminal() {
                return Err(Error::input("`-` reads standard input, but nothing is piped in; name a file"));
            }
            return Self::piped(Path::new("stdin"), io::stdin().lock());
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
        let metadata = file.metadata().map_err(|cause| Error::reading(path, cause))?;
        if metadata.is_dir() {
            Err(Error::input(format!("{name}: this is a folder; name an operations file in it")))
        } else if metadata.is_file() {
            Ok(Self { name, bytes: Box::new(file) })
        } else {
            Self::piped(path, file)
        }
    }

    fn piped(path: &Path, pipe: impl Read) -> Result<Self> {
        let mut copy = SpooledTempFile::new(IN_MEMORY);
        io::copy(&mut pipe.take(limits::FILE_BYTES + 1), &mut copy)
            .map_err(|cause| Error::reading(path, cause))?;
        Ok(Self { name: path.display().to_string(), bytes: Box::new(copy) })
    }

    /// Copies all of it to `out`.
    pub(crate) fn copy_to(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.bytes.rewind()?;
        io::copy(&mut self.bytes, out).map(drop)
    }

    pub(super) fn embedded(name: &str, text: &'static str) -> Self {
        Self { name: name.into(), bytes: Box::new(Cursor::new(text)) }
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The first bytes, up to `length`.
    pub(crate) fn head(&mut self, length: usize) -> io::Result<Vec<u8>> {
        head(&mut self.bytes, length)
    }

    pub(super) fn content(&mut self) -> std::result::Result<Content, Fatal> {
        if self.bytes.seek(io::SeekFrom::End(0))? > limits::FILE_BYTES {
            return Err(limits::FILE_TOO_LARGE.into());
        }
        match self.head(4)?[..] {
            [b'P', b'K', 3, 4] => Ok(Content::Workbook),
            [b'P', b'A', b'R', b'1'] => Ok(Content::Parquet),
            [0xd0, 0xcf, 0x11, 0xe0] => {
                Err("this is an old Excel file, or one with a password; save it as plain xlsx or as CSV"
                    .into())
            }
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd] | [0xfd, b'7', b'z', b'X'] => {
                Err("the file is compressed; unpack it first, or pipe it in as `-`".into())
            }
            _ => Ok(Content::Text),
        }
    }

    pub(super) fn into_text(mut self, collector: &mut Collector) -> std::result::Result<Text, Fatal> {
        let head = self.head(256)?;
        let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding).or_else(|| unmarked_utf16(&head));
        let encoding = match marked {
            Some(encoding) => Some(encoding),
            None => {
                let survey = decode(&mut self.bytes, UTF_8, io::sink())?;
                match survey.malformed {
                    None => survey.carriage_returns.then_some(UTF_8),
                    // A file that has some real UTF-8 is damaged, and no other encoding would read it.
                    Some(_) if survey.non_ascii => Some(UTF_8),
                    Some(_) => Some(WINDOWS_1252),
                }
            }
        };
        if let Some(encoding) = encoding {
            let mut copy = SpooledTempFile::new(IN_MEMORY);
            let survey = decode(&mut self.bytes, encoding, &mut copy)?;
            if let Some(line) = survey.malformed {
                let cause = format!("the text stops being {} here; save the file as UTF-8", encoding.name());
                return Err(Fatal::at(Place::Line(line), cause));
            }
            if encoding == WINDOWS_1252 && survey.other_script {
                collector.warn("it is not UTF-8 and reads oddly as Windows-1252; save it as UTF-8");
            }
            self.bytes = Box::new(copy);
        }
        self.bytes.rewind()?;
        Ok(BufReader::with_capacity(CHUNK, self.bytes))
    }
}

pub(super) fn head(bytes: &mut impl Source, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.rewind()?;
    bytes.take(length as u64).read_to_end(&mut head)?;
    bytes.rewind()?;
    Ok(head)
}

/// Headers and keys are mostly ASCII, which in UTF-16 leaves every other byte zero.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let mostly_zero =
        |from| head.iter().skip(from).step_by(2).filter(|byte| **byte == 0).count() > head.len() / 4;
    match (mostly_zero(0), mostly_zero(1)) {
        (false, true) => Some(UTF_16LE),
        (true, false) => Some(UTF_16BE),
        _ => None,
    }
}

/// What decoding met.
#[derive(Default)]
struct Survey {
    /// The line on which it had to stop.
    malformed: Option<u32>,
    non_ascii: bool,
    carriage_returns: bool,
    /// Four characters in a row beyond ASCII, which Western European text hardly has.
    other_script: bool,
}

/// Writes `bytes` as UTF-8 with `\n` for every kind of line end.
fn decode(bytes: &mut impl Source, encoding: &'static Encoding, mut out: impl Write) -> io::Result<Survey> {
    bytes.rewind()?;
    let mut reader = BufReader::with_capacity(CHUNK, bytes);
    let mut decoder = encoding.new_decoder_with_bom_removal();
    let (mut survey, mut line, mut after_return) = (Survey::default(), 1, false);
    let mut buffer = String::with_capacity(4 * CHUNK);
    loop {
        let chunk = reader.fill_buf()?;
        let last = chunk.is_empty();
        buffer.clear();
        let (outcome, used) = decoder.decode_to_string_without_replacement(chunk, &mut buffer, last);
        reader.consume(used);
        if after_return && buffer.starts_with('\n') {
            buffer.remove(0);
            after_return = false;
        }
        after_return = buffer.chars().next_back().map_or(after_return, |end| end == '\r');
        if buffer.contains('\r') {
            survey.carriage_returns = true;
            let unified = buffer.replace("\r\n", "\n").replace('\r', "\n");
            buffer.clear();
            buffer.push_str(&unified);
        }
        survey.non_ascii |= !buffer.is_ascii();
        survey.other_script |= encoding == WINDOWS_1252
            && buffer.split(|c: char| c.is_ascii()).any(|run| run.chars().nth(3).is_some());
        line += memchr::memchr_iter(b'\n', buffer.as_bytes()).count() as u32;
        out.write_all(buffer.as_bytes())?;
        survey.malformed = matches!(outcome, DecoderResult::Malformed(..)).then_some(line);
        if last || survey.malformed.is_some() {
            return Ok(survey);
        }
    }
}
