//! Where a batch stands, counted from its files or as its lines are written.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::journal::{Cap, Entry, Stop};
use super::{Batch, Fault, Reader};
use crate::error::{Error, Result};
use crate::events::Progress;
use crate::model::Price;
use crate::text::spending;

impl Progress {
    /// Of a batch in which nothing has been counted yet.
    pub(crate) fn of(batch: &Batch) -> Self {
        let manifest = batch.manifest.as_ref();
        Self {
            batch_id: batch.id.clone(),
            model: manifest.map(|manifest| manifest.model.name.clone()).unwrap_or_default(),
            operations: manifest.map(|manifest| manifest.operation_count),
            ..Self::default()
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.operations.is_none_or(|operations| self.records >= operations)
    }

    pub(crate) fn count_record(&mut self, faults: [Option<Fault>; 2]) {
        self.records += 1;
        for fault in faults.into_iter().flatten() {
            if fault.is_models_doing() {
                self.model_errors += 1;
            } else {
                self.infrastructure_errors += 1;
            }
        }
    }

    fn count_entry(&mut self, entry: &Entry) {
        let (cost, assumed) = match entry {
            Entry::Call(call) => {
                self.calls += 1;
                let Some(reply) = &call.reply else { return };
                self.largest_cost = self.largest_cost.into_iter().chain(reply.usage.cost).reduce(f64::max);
                self.longest_latency = self.longest_latency.max(call.latency_seconds.unwrap_or(0.0));
                (reply.usage.cost, call.assumed_cost)
            }
            Entry::Attempt(attempt) => {
                self.failed_attempts += 1;
                add(&mut self.failed_attempts_cost, attempt.cost);
                (attempt.cost, attempt.assumed_cost)
            }
            Entry::Probe(probe) => (probe.cost, probe.assumed_cost),
            Entry::Start(start) => return add(&mut self.assumed_cost, start.assumed_cost),
            Entry::Cap(_) | Entry::Stop(_) => return,
        };
        add(&mut self.cost, cost);
        add(&mut self.assumed_cost, assumed);
        self.unknown_costs += u64::from(cost.is_none());
        self.unassessed_costs += u64::from(cost.or(assumed).is_none());
    }

    /// What has been billed, and apart from it what is assumed.
    pub(crate) fn spending(&self) -> Option<String> {
        spending(self.cost, self.assumed_cost)
    }
}

/// Adds in whole trillionths of a dollar, which keeps float noise out of a long sum.
fn add(sum: &mut Option<f64>, cost: Option<f64>) {
    if let Some(cost) = cost {
        *sum = Some(((sum.unwrap_or(0.0) + cost) * 1e12).round() / 1e12);
    }
}

/// What has been done in a batch.
#[derive(Default)]
pub(crate) struct History {
    pub(crate) progress: Progress,
    /// Why it last stopped, unless it has been resumed since.
    pub(crate) stop: Option<Stop>,
    /// The last one that the journal names.
    pub(crate) cap: Option<Cap>,
    /// The price in its last run, if that was not the manifest's.
    pub(crate) price: Option<Price>,
    /// Whether a call has ever been answered, in each mode.
    pub(crate) answered: [bool; 2],
    /// Whether any call has ended, or anything been billed.
    pub(crate) has_calls: bool,
    /// Whether any reply has had a tool call that could be read.
    pub(crate) has_tool_calls: bool,
    /// Whether it was read for a resume. Only then is the rest filled in.
    pub(crate) resumed: bool,
    /// The indices of the operations that have their record.
    pub(crate) recorded: HashSet<usize>,
    /// The calls and failed attempts for each operation that was begun and has no record.
    pub(crate) begun: HashMap<usize, Vec<Entry>>,
    /// The dated model that has answered so far, on a server that names one.
    pub(crate) snapshot: Option<String>,
}

impl History {
    pub(crate) fn empty(batch: &Batch) -> Self {
        Self { progress: Progress::of(batch), ..Self::default() }
    }

    pub(crate) fn of(batch: &Batch) -> Result<Self> {
        Self::empty(batch).read(batch)
    }

    /// The caller holds the batch's lock.
    pub(crate) fn for_resume(batch: &Batch) -> Result<Self> {
        batch.verify_operations()?;
        Self { resumed: true, snapshot: batch.snapshot(), ..Self::empty(batch) }.read(batch)
    }

    fn read(mut self, batch: &Batch) -> Result<Self> {
        let (reader, mut models) = (Reader::new(batch), BTreeSet::new());
        for observation in reader.observations()? {
            let observation = observation?;
            self.progress.count_record(observation.faults()?);
            self.has_calls = true;
            let record = observation.record;
            if self.resumed && observation.index.is_none_or(|index| !self.recorded.insert(index)) {
                return Err(Error::input(format!(
                    "{}: {} is there twice, or belongs to another batch; `llmcalc check` names the line to remove",
                    batch.path.display(),
                    record.experiment_id
                )));
            }
            if batch.manifest.is_none() {
                add(&mut self.progress.cost, record.llm_only_cost);
                add(&mut self.progress.cost, record.llm_with_calculator_cost);
                models.insert(record.model);
            }
        }
        let Some(manifest) = &batch.manifest else {
            self.progress.model = Vec::from_iter(models).join(", ");
            return Ok(self);
        };
        for entry in batch.journal()? {
            let entry = entry?;
            self.add(&entry);
            let index = match &entry {
                Entry::Call(call) => manifest.operation_index(&call.experiment_id),
                Entry::Attempt(attempt) => manifest.operation_index(&attempt.experiment_id),
                _ => None,
            };
            if let Some(index) = index.filter(|index| self.resumed && !self.recorded.contains(index)) {
                self.begun.entry(index).or_default().push(entry);
            }
        }
        Ok(self)
    }

    /// Takes in the journal's next entry.
    pub(crate) fn add(&mut self, entry: &Entry) {
        self.progress.count_entry(entry);
        self.has_calls |= self.progress.calls > 0 || self.progress.cost.is_some_and(|cost| cost > 0.0);
        match entry {
            Entry::Call(call) => {
                self.answered[call.step.mode() as usize] |= call.reply.is_some();
                self.has_tool_calls |= call.reply.as_ref().is_some_and(|reply| !reply.tool_calls.is_empty());
            }
            Entry::Start(start) => {
                self.stop = None;
                self.price.clone_from(&start.price);
            }
            Entry::Stop(stop) => self.stop = Some(stop.clone()),
            Entry::Cap(cap) => self.cap = Some(cap.clone()),
            Entry::Attempt(_) | Entry::Probe(_) => {}
        }
    }
}
