//! Reading the operations files that people bring. Each format turns its file into rows of cells,
//! and [`collector`] turns rows into operations.

mod cell;
mod collector;
mod context;
mod decimal_mark;
mod delimited;
mod fields;
mod header;
mod input;
mod json;
mod latex;
mod layout;
pub(super) mod limits;
mod lines;
mod loose;
mod nested;
mod options;
mod parquet;
mod replies;
mod result;
mod search;
mod workbook;

use std::fs::{self, File};
use std::path::Path;

pub(crate) use self::cell::{Cell, Members};
use self::collector::{Collector, Fatal, Loaded};
pub(crate) use self::input::Input;
pub(crate) use self::options::ReadOptions;
pub(crate) use self::replies::RowReply;
use super::Operation;
use crate::error::Result;
use crate::panics::contained;

/// The text of `operations/starter.json`.
pub(crate) const STARTER: &str = include_str!("../../../operations/starter.json");

fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a constant pattern")
}

/// Reads an operations file: JSON, JSONL, CSV, TSV, lines of text, xlsx or Parquet, told apart by content.
/// The path `-` is standard input.
///
/// # Errors
///
/// An [`Input`](crate::ErrorKind::Input) error if the file cannot be read, is empty, or has rows
/// that are ambiguous or damaged. Its message names each of those rows.
///
/// ```
/// let operations = llmcalc::read_operations("operations/starter.json")?;
/// assert_eq!(operations[0].question(), "What is 7 + 5?");
/// assert_eq!(operations[0].result(), &12.into());
/// # Ok::<(), llmcalc::Error>(())
/// ```
pub fn read_operations(path: impl AsRef<Path>) -> Result<Vec<Operation>> {
    Ok(read(path.as_ref(), &ReadOptions::default())?.operations)
}

/// [`read_operations`] with options and warnings.
pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Loaded> {
    Input::open(path)?.read(options)
}

/// The operations that come with the binary.
pub(crate) fn starter() -> Result<Vec<Operation>> {
    Ok(read_json("starter.json", STARTER, &ReadOptions::default())?.operations)
}

/// Reads JSON `text` as the operations file `name`.
pub(crate) fn read_json(name: &str, text: &str, options: &ReadOptions) -> Result<Loaded> {
    let mut collector = Collector::new(name, options);
    let outcome = json::read(text, &mut collector);
    collector.finish(outcome)
}

/// JSON as people and Python write it, made strict.
pub(crate) fn strict_json(text: &str) -> String {
    loose::strict(text, false)
}

impl Input {
    /// Reads the input as an operations file.
    pub(crate) fn read(&self, options: &ReadOptions) -> Result<Loaded> {
        let mut collector = Collector::new(&self.name, options);
        let outcome = contained(|| self.read_rows(&mut collector));
        collector
            .finish(outcome.unwrap_or_else(|| Err("the file is damaged; save or download it again".into())))
    }

    /// Its text, decoded as an operations file's is.
    pub(crate) fn text(&self, options: &ReadOptions) -> Result<String> {
        let mut collector = Collector::new(&self.name, options);
        let bytes = fs::read(&self.path).map_err(Fatal::from);
        bytes
            .and_then(|bytes| input::decode(bytes, &mut collector))
            .map_err(|fatal| fatal.in_file(&self.name))
    }

    fn read_rows(&self, collector: &mut Collector) -> std::result::Result<(), Fatal> {
        if self.path.metadata()?.len() > limits::FILE_BYTES {
            return Err(limits::FILE_TOO_LARGE.into());
        }
        match self.head(4)?[..] {
            [b'P', b'K', 3, 4] => workbook::read(File::open(&self.path)?, collector),
            [b'P', b'A', b'R', b'1'] => parquet::read(File::open(&self.path)?, collector),
            [0xd0, 0xcf, 0x11, 0xe0] => {
                Err("this is an old Excel file, or one with a password; save it as plain xlsx or as CSV"
                    .into())
            }
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd] | [0xfd, b'7', b'z', b'X'] => {
                Err("the file is compressed; unpack it first, or pipe it in as `-`".into())
            }
            _ => match input::decode(fs::read(&self.path)?, collector)? {
                text if json::is_json(&text) => json::read(&text, collector),
                text => delimited::read(&text, collector),
            },
        }
    }
}
