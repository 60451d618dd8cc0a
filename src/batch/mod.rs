//! The record, the folder that holds batches, and each batch's manifest and journal.

mod account;
mod fault;
mod folder;
mod index;
pub(crate) mod journal;
mod lines;
mod local;
mod manifest;
mod merge;
mod prompts;
mod read;
mod record;
#[cfg(test)]
mod schema;
mod staging;
mod status;
mod writer;

pub(crate) use account::{Account, Ledger};
pub(crate) use fault::{Fault, Faults};
pub(crate) use folder::{Folder, GIT_RULES, hash_operations, keep_line_ends};
pub(crate) use lines::{Lines, parse as parse_line};
pub(crate) use local::Local;
pub use manifest::Modes;
pub(crate) use manifest::{Calculator, MAX_CONCURRENCY, Manifest, Settings};
pub(crate) use merge::{Merged, merge};
pub(crate) use prompts::{Example, ExampleSet, Prompts, Turn};
pub use read::read_batch;
pub(crate) use read::{Batch, Damaged, Listing, list, no_folder};
pub use record::Record;
pub(crate) use record::{Mode, ModeFields, experiment_id, experiment_number};
pub(crate) use staging::has_unborn;
pub(crate) use writer::Writer;

/// The present moment, as records and side files spell it.
pub(crate) fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// Side files that are published with the records.
pub(crate) const META: &str = ".meta";
/// Paths, addresses and caches, which never leave the machine.
pub(crate) const LOCAL: &str = ".local";
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const OPERATIONS: &str = "operations.jsonl";
pub(crate) const JOURNAL: &str = "calls.jsonl";
