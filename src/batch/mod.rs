//! The record, the folder that holds batches, and each batch's manifest and journal.

mod account;
mod blocks;
mod catalog;
mod claim;
pub(crate) mod columns;
mod distinction;
mod edition;
mod fault;
mod find;
mod folder;
mod history;
mod in_order;
pub(crate) mod journal;
mod lines;
mod local;
mod manifest;
mod mark;
mod merge;
mod observation;
mod parquet;
mod prompts;
mod questions;
mod read;
mod record;
#[cfg(test)]
pub(crate) mod schema;
mod setup;
mod staging;
mod transcript;
mod writer;

pub(crate) use self::parquet::{is_batch_parquet, parquet_has};
pub(crate) use account::{Account, AccountFile, Ledger};
pub(crate) use catalog::{Catalog, StoredStudy};
pub(crate) use distinction::{differing, distinction, numbered_if_alike};
pub(crate) use edition::{EDITIONS, Edition, ModelVersion};
pub(crate) use fault::Fault;
pub(crate) use find::{Damaged, Listing, find, jsonl_files, list, parquet_files};
pub(crate) use folder::{Folder, GIT_RULES, hash_operations, keep_line_ends};
pub(crate) use history::History;
pub(crate) use lines::{Lines, Position, parse as parse_line};
pub(crate) use local::Local;
pub use manifest::Modes;
pub(crate) use manifest::{
    Calculator, CalculatorFault, FORMAT_VERSION, MAX_CONCURRENCY, Manifest, Origin, Sample, Settings,
};
pub(crate) use mark::Mark;
pub(crate) use merge::{Merged, merge};
pub(crate) use observation::{Observation, Reader};
pub(crate) use prompts::{Case, Example, ExampleSet, Prompts, Turn};
pub(crate) use questions::{Keys, List, QuestionIds, QuestionKey};
pub use read::read_batch;
pub(crate) use read::{Batch, stem};
pub use record::Record;
pub(crate) use record::{Mode, ModeFields, experiment_id, experiment_number};
pub(crate) use setup::{AskingId, SentTags, SetupId};
pub(crate) use staging::has_unborn;
pub(crate) use transcript::Transcript;
pub(crate) use writer::Writer;

/// `time` as records and side files spell it.
pub(crate) fn timestamp(time: chrono::DateTime<chrono::Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

pub(crate) fn now() -> String {
    timestamp(chrono::Utc::now())
}

/// Side files that are published with the records.
pub(crate) const META: &str = ".meta";
/// Paths, addresses and caches, which never leave the machine.
pub(crate) const LOCAL: &str = ".local";
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const OPERATIONS: &str = "operations.jsonl";
pub(crate) const JOURNAL: &str = "calls.jsonl";
/// In an export: the records as Parquet; what their 28 columns cannot hold, row for row; and the batches
/// as they were written.
pub(crate) const DATA: &str = "data";
pub(crate) const DETAILS: &str = "details";
pub(crate) const BATCHES: &str = "batches";
/// The folder with a `data/` and a `details/` of their own for the batches of a faulty calculator.
pub(crate) const FAULTY: &str = "faulty_calculator";
