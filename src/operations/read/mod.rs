//! Reading the operations files that people bring. Each format turns its file into rows of cells,
//! and [`collector`] turns rows into operations.

mod cell;
mod collector;
mod delimited;
mod fields;
mod input;
mod json;
mod layout;
pub(super) mod limits;
mod marks;
mod parquet;
mod result;
mod scanner;
mod table;
mod workbook;

use std::path::Path;

pub(crate) use self::cell::{Cell, Members};
use self::collector::{Collector, Fatal};
use self::input::Content;
pub(crate) use self::input::Input;
use self::result::DecimalMark;
use super::Operation;
use crate::error::Result;
use crate::panics::contained;

/// The text of `operations/starter.json`.
pub(crate) const STARTER: &str = include_str!("../../../operations/starter.json");

/// How to read an operations file where its content does not say.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct ReadOptions {
    /// The field or column that holds the question, if it has an unusual name
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub(crate) question_field: Option<String>,
    /// The field or column that holds the correct result, if it has an unusual name
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub(crate) result_field: Option<String>,
    /// Keep "Q: … A:" and "Question: … Answer:" around questions
    #[arg(long, help_heading = HEADING)]
    pub(crate) keep_wrappers: bool,
    /// What starts the decimals in results, which settles what 1,234 means
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    pub(crate) decimal_mark: Option<DecimalMark>,
    /// The sheet of a workbook, or the list in a JSON object, if there are several
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub(crate) sheet: Option<String>,
}

const HEADING: &str = "Reading operations";

/// What a file held.
#[derive(Debug)]
pub(crate) struct Read {
    /// At least one, each with an id of its own.
    pub(crate) operations: Vec<Operation>,
    /// What was left out or chosen on the way.
    pub(crate) warnings: Vec<String>,
}

/// Reads an operations file: JSON, JSONL, CSV, TSV, xlsx or Parquet, told apart by content.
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
pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Read> {
    Input::open(path)?.read(options)
}

/// The operations that come with the binary.
pub(crate) fn starter() -> Result<Vec<Operation>> {
    Ok(Input::embedded("starter.json", STARTER).read(&ReadOptions::default())?.operations)
}

impl Input {
    /// Reads the input as an operations file.
    pub(crate) fn read(self, options: &ReadOptions) -> Result<Read> {
        let mut collector = Collector::new(self.name(), options);
        let outcome = self.read_rows(&mut collector);
        collector.finish(outcome)
    }

    fn read_rows(mut self, collector: &mut Collector) -> std::result::Result<(), Fatal> {
        let read_binary = match self.content()? {
            Content::Workbook => workbook::read,
            Content::Parquet => parquet::read,
            Content::Text => {
                let mut text = self.into_text(collector)?;
                let read_text = if json::is_json(&mut text)? { json::read } else { delimited::read };
                return read_text(text, collector);
            }
        };
        contained(|| read_binary(self.bytes, collector))
            .unwrap_or_else(|| Err("the file is damaged; save or download it again".into()))
    }
}
