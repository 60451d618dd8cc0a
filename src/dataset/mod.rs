//! Batches as a dataset: Parquet files, the card, and publishing.

mod columns;
mod read;
mod source;

pub(crate) use read::is_batch_parquet;
pub(crate) use source::{Source, sources};

/// The folder of an export that holds the records as Parquet.
const DATA: &str = "data";
/// The folder that holds what the 28 columns cannot, row for row.
const DETAILS: &str = "details";
/// The folder that holds the batches as they were written.
const BATCHES: &str = "batches";
