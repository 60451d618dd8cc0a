//! Batches as a dataset: Parquet files, the card, publishing and importing.

mod card;
mod contents;
mod convert;
mod description;
mod details;
mod export;
pub(crate) mod import;
mod own_columns;
mod parquet;
mod prefix;
mod publish;
mod snapshot;
mod summary;

use std::path::PathBuf;

pub(crate) use card::License;
pub(crate) use export::export;
pub(crate) use own_columns::Columns;
pub(crate) use parquet::ParquetRows;
pub(crate) use publish::{Destination, Published, publish};
pub(crate) use snapshot::{BatchState, State};

use crate::batch::{self, BATCHES, Batch, DATA, DETAILS, Damaged, FAULTY, Listing, META};
use crate::error::{Error, Result};

const CARD: &str = "README.md";

/// What goes into a dataset.
pub(crate) struct Options {
    /// The folder of batches.
    pub(crate) batches: PathBuf,
    pub(crate) include_unfinished: bool,
    /// Without one, the card keeps the licence that it has.
    pub(crate) license: Option<License>,
}

impl Options {
    fn list(&self) -> Result<Listing> {
        let listing = batch::list(&self.batches)?;
        if listing.batches.is_empty() {
            Damaged::all(&listing.damaged)?;
            return Err(Error::input(format!(
                "{}: there are no batches in it; name their folder with --batches, or make one with `llmcalc run`",
                self.batches.display()
            )));
        }
        Ok(listing)
    }
}

/// The folder in a dataset of `table`. The rows of a faulty calculator must not be loaded with the others.
fn table_folder(table: &str, is_faulty: bool) -> String {
    if is_faulty { format!("{FAULTY}/{table}") } else { table.into() }
}

/// The paths in a dataset of a batch's files in `data/` and in `details/`.
fn parquet_names(batch: &Batch) -> [String; 2] {
    [DATA, DETAILS]
        .map(|table| format!("{}/{}.parquet", table_folder(table, batch.fault().is_some()), batch.id))
}

/// The path in a dataset of a batch's raw records.
fn records_name(id: &str) -> String {
    format!("{BATCHES}/{id}.jsonl")
}

/// The path in a dataset of a batch's side file.
fn side_name(id: &str, name: &str) -> String {
    format!("{BATCHES}/{META}/{id}/{name}")
}
