//! Batches that differ only in their thinking budget. In the process, the longest is asked first, and the model
//! writes the others' replies from its reasoning.

use std::cmp::Reverse;

use super::job::Job;
use crate::batch::{Manifest, Settings};

/// `jobs` in their order, but with the batches of each sweep together.
pub(super) fn longest_budget_first(jobs: Vec<Job>) -> Vec<Job> {
    let budget = |job: &Job| job.manifest.settings.sampling.thinking_budget;
    if jobs.iter().all(|job| budget(job).is_none()) {
        return jobs;
    }
    let mut sweeps: Vec<Vec<Job>> = Vec::new();
    for job in jobs {
        match sweeps.iter_mut().find(|sweep| share_reasoning(&sweep[0].manifest, &job.manifest)) {
            Some(sweep) => sweep.push(job),
            None => sweeps.push(vec![job]),
        }
    }
    for sweep in &mut sweeps {
        sweep.sort_by_key(|job| Reverse(budget(job).unwrap_or(u32::MAX)));
        sweep[0].manifest.adjustments.shorter_budgets = sweep[1..].iter().filter_map(budget).collect();
    }
    sweeps.into_iter().flatten().collect()
}

fn share_reasoning(a: &Manifest, b: &Manifest) -> bool {
    let unbudgeted = |settings: &Settings| {
        let mut settings = settings.clone();
        settings.sampling.thinking_budget = None;
        settings
    };
    a.backend.capabilities().is_in_process
        && (&a.model, &a.operations_sha256, &a.prompts) == (&b.model, &b.operations_sha256, &b.prompts)
        && unbudgeted(&a.settings) == unbudgeted(&b.settings)
}
