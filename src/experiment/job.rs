//! A batch on its way to running, whether it is new or taken up again: its lock, its past and its cap.

use std::time::Duration;

use super::budget::Budget;
use super::past::Past;
use super::retry::Policy;
use crate::batch::journal::Entry;
use crate::batch::{Batch, Folder, Local, Manifest, Writer};
use crate::error::{Error, Result};
use crate::model::openrouter::Price;
use crate::model::{Loaded, Target};
use crate::operations::Operation;
use crate::{calculator, reply};

/// The settings that shape a run and not its answers, so a resume may change them. What is left
/// out is as the batch began, or else the default.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) concurrency: Option<usize>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) rpm: Option<f64>,
    pub(crate) max_cost: Option<f64>,
    pub(crate) retries: Option<u32>,
    pub(crate) retry_delay: Option<Duration>,
    pub(crate) max_outage: Option<Duration>,
}

impl Local {
    /// Keeps the limits that the manifest does not, for the next resume.
    pub(super) fn remember(&mut self, limits: &Limits) {
        self.max_cost = limits.max_cost.or(self.max_cost);
        self.retries = limits.retries.or(self.retries);
        self.retry_delay_seconds =
            limits.retry_delay.map(|delay| delay.as_secs_f64()).or(self.retry_delay_seconds);
        self.max_outage_seconds =
            limits.max_outage.map(|length| length.as_secs_f64()).or(self.max_outage_seconds);
    }
}

/// A model that has been reached, and found fit for its batch.
pub(super) struct Reached {
    pub(super) handle: ModelHandle,
    pub(super) concurrency: usize,
    pub(super) price: Option<Price>,
}

/// Only one in-process model is in memory at a time: the others wait as targets.
pub(super) enum ModelHandle {
    Loaded(Loaded),
    Unloaded(Target),
}

/// A batch that is locked, with what its files say.
pub(super) struct Opened {
    pub(super) manifest: Manifest,
    pub(super) local: Local,
    writer: Writer,
    pub(super) past: Past,
}

impl Opened {
    /// Writes the side files of a batch that `folder` has reserved and is yet to commit.
    pub(super) fn create(
        folder: &Folder,
        manifest: Manifest,
        operations: &[Operation],
        local: Local,
    ) -> Result<Self> {
        let writer = folder.create(manifest.clone(), operations, &local)?;
        Ok(Self { manifest, local, past: Past::none(writer.batch()), writer })
    }

    /// Takes over a batch that exists, unless this version would finish it by other rules than it began with.
    pub(super) fn take_up(batch: Batch) -> Result<Self> {
        let manifest = batch.own_manifest()?.clone();
        if manifest.calculator_version > calculator::VERSION
            || manifest.last_number_version > reply::LAST_VERSION
        {
            return Err(Error::input(format!(
                "{} was begun with a newer calculator or last-number rule; upgrade llmcalc",
                batch.id
            )));
        }
        let writer = Writer::open(batch)?;
        let (past, mut local) = (Past::read(writer.batch(), &manifest)?, writer.batch().local()?);
        // A copy of the folder may have come without `.local/`.
        if let (None, Some(cap)) = (local.max_cost, past.cap.clone()) {
            (local.max_cost, local.run) = (Some(cap.max_cost), cap.run);
        }
        Ok(Self { manifest, local, writer, past })
    }

    pub(super) fn with_model(self, model: Reached, limits: &Limits) -> Job {
        let Self { manifest, mut local, writer, past } = self;
        local.remember(limits);
        let policy = Policy::new(limits, &manifest, &local);
        Job { writer, manifest, local, past, model, policy, budget: None }
    }
}

/// A batch that is locked and has its model.
pub(super) struct Job {
    pub(super) writer: Writer,
    pub(super) manifest: Manifest,
    pub(super) local: Local,
    pub(super) past: Past,
    pub(super) model: Reached,
    pub(super) policy: Policy,
    pub(super) budget: Option<Budget>,
}

impl Job {
    pub(super) fn is_finished(&self) -> bool {
        self.past.progress.is_finished()
    }
}

/// Stores the limits of the jobs that were taken up, and gives each job the lowest cap in its run.
pub(super) fn fund(jobs: &mut [Job]) -> Result<()> {
    let caps: Vec<_> =
        jobs.iter().filter(|job| !job.is_finished()).filter_map(|job| job.local.cap()).collect();
    for job in jobs {
        if job.past.resumed {
            job.writer.batch().set_local(&job.local)?;
        }
        if job.is_finished() {
            continue;
        }
        if let Some(cap) =
            job.local.cap().filter(|cap| job.past.resumed && job.past.cap.as_ref() != Some(cap))
        {
            job.writer.journal(&Entry::Cap(cap))?;
        }
        let of_run = caps.iter().filter(|cap| cap.run == job.local.run).map(|cap| cap.max_cost);
        if let Some(cap) = of_run.reduce(f64::min) {
            job.budget = Some(Budget::open(cap, job.writer.batch(), &job.past.progress, &job.local.run)?);
        }
    }
    Ok(())
}
