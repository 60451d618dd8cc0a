//! What earlier runs of a batch left behind.

use std::collections::HashMap;

use super::retry::Tries;
use crate::batch::journal::{Call, Cap, Entry};
use crate::batch::{Batch, Faults, Manifest};
use crate::error::{Error, Result};
use crate::events::Progress;
use crate::model::ErrorCode;

/// What a batch's files say has been done.
#[derive(Default)]
pub(super) struct Past {
    pub(super) resumed: bool,
    pub(super) progress: Progress,
    /// Which operations have their record; empty for a new batch.
    pub(super) recorded: Vec<bool>,
    /// The questions that were begun and have no record, by position.
    pub(super) begun: HashMap<usize, (Vec<Call>, Tries)>,
    /// Whether a call has ever been answered, in each mode.
    pub(super) answered: [bool; 2],
    /// Whether any call has ended, or any attempt been billed.
    pub(super) has_calls: bool,
    /// The dated model that has answered so far, on a server that names one.
    pub(super) snapshot: Option<String>,
    /// The last one that the journal names.
    pub(super) cap: Option<Cap>,
}

impl Past {
    pub(super) fn none(batch: &Batch) -> Self {
        Self { progress: Progress::of(batch), ..Self::default() }
    }

    /// The caller holds the batch's lock.
    pub(super) fn read(batch: &Batch, manifest: &Manifest) -> Result<Self> {
        let count = batch.verify_operations()?;
        let mut past = Self {
            resumed: true,
            recorded: vec![false; count],
            snapshot: batch.snapshot()?,
            ..Self::none(batch)
        };
        let mut faults = Faults::new(Some(batch));
        for record in batch.records()? {
            let record = record?;
            let place = manifest
                .operation_index(&record.experiment_id)
                .and_then(|index| past.recorded.get_mut(index));
            if place.is_none_or(|recorded| std::mem::replace(recorded, true)) {
                return Err(Error::input(format!(
                    "{}: {} is there twice, or belongs to another batch; `llmcalc check` names the line to remove",
                    batch.path.display(),
                    record.experiment_id
                )));
            }
            past.progress.count_record(faults.of(&record)?);
            past.has_calls = true;
        }
        for entry in batch.journal()? {
            let entry = entry?;
            past.progress.count_entry(&entry);
            match entry {
                Entry::Call(call) => {
                    past.has_calls = true;
                    past.answered[call.step.mode() as usize] |= call.reply.is_some();
                    if let Some((calls, tries)) = past.open(manifest, &call.experiment_id) {
                        calls.push(*call);
                        *tries = Tries::default();
                    }
                }
                Entry::Attempt(attempt) => {
                    past.has_calls |= attempt.cost.is_some_and(|cost| cost > 0.0);
                    if let Some((_, tries)) = past.open(manifest, &attempt.experiment_id) {
                        tries.failed += 1;
                        tries.spent.extend(
                            ErrorCode::of(&attempt.error).filter(|code| *code == ErrorCode::EmptyResponse),
                        );
                    }
                }
                Entry::Cap(cap) => past.cap = Some(cap),
                Entry::Start(_) | Entry::Probe(_) | Entry::Stop(_) => {}
            }
        }
        Ok(past)
    }

    fn open(&mut self, manifest: &Manifest, experiment_id: &str) -> Option<&mut (Vec<Call>, Tries)> {
        let index = manifest
            .operation_index(experiment_id)
            .filter(|index| self.recorded.get(*index) == Some(&false))?;
        Some(self.begun.entry(index).or_default())
    }
}
