//! The record, the folder that holds batches, and each batch's manifest and journal.

pub(crate) mod journal;
mod lines;
mod manifest;
mod prompts;
mod read;
mod record;

pub(crate) use lines::Lines;
pub use manifest::Modes;
pub(crate) use manifest::{Calculator, FORMAT_VERSION, Manifest, Settings};
pub(crate) use prompts::{Example, ExampleSet, Prompts, Turn};
pub(crate) use read::{Batch, list};
pub use record::Record;
pub(crate) use record::{Mode, ModeFields, experiment_id, experiment_number};

/// Side files that are published with the records.
pub(crate) const META: &str = ".meta";
/// Paths, addresses and caches, which never leave the machine.
pub(crate) const LOCAL: &str = ".local";
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const OPERATIONS: &str = "operations.jsonl";
pub(crate) const JOURNAL: &str = "calls.jsonl";
