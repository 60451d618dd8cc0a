//! Counting where a batch stands, from its files or as its lines are written.

use std::collections::BTreeSet;

use super::journal::{Entry, Stop};
use super::{Batch, Fault, Faults};
use crate::error::Result;
use crate::events::Progress;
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

    pub(crate) fn count_entry(&mut self, entry: &Entry) {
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

impl Batch {
    /// Where the batch stands, and why it last stopped if it has not been resumed since.
    pub(crate) fn status(&self) -> Result<(Progress, Option<Stop>)> {
        let mut progress = Progress::of(self);
        let (mut models, mut faults) = (BTreeSet::new(), Faults::new(Some(self)));
        for record in self.records()? {
            let record = record?;
            progress.count_record(faults.of(&record)?);
            if self.manifest.is_none() {
                add(&mut progress.cost, record.llm_only_cost);
                add(&mut progress.cost, record.llm_with_calculator_cost);
                models.insert(record.model);
            }
        }
        if self.manifest.is_none() {
            progress.model = Vec::from_iter(models).join(", ");
        }
        let mut stopped = None;
        for entry in self.journal()? {
            let entry = entry?;
            progress.count_entry(&entry);
            match entry {
                Entry::Start(_) => stopped = None,
                Entry::Stop(stop) => stopped = Some(stop),
                _ => {}
            }
        }
        Ok((progress, stopped))
    }
}
