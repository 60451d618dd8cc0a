//! A batch on its way to running, whether it is new or taken up again: its lock, its history and its cap.

use super::money::Budget;
use super::retry::{Limits, Policy};
use crate::batch::History;
use crate::batch::journal::Entry;
use crate::batch::{Batch, Folder, Local, Manifest, Writer};
use crate::error::{Error, Result};
use crate::model::openrouter::Price;
use crate::model::{Loaded, Target};
use crate::operations::Operation;
use crate::{calculator, reply};

/// A model that has been reached, and found fit for its batch.
pub(super) struct Reached {
    pub(super) handle: ModelHandle,
    pub(super) concurrency: usize,
    pub(super) price: Option<Price>,
}

/// Only one in-process model is in memory at a time: the others wait as targets.
pub(super) enum ModelHandle {
    Loaded(Box<Loaded>),
    Unloaded(Target),
}

/// A batch that is locked, with what its files say.
pub(super) struct Opened {
    pub(super) manifest: Manifest,
    pub(super) local: Local,
    writer: Writer,
    pub(super) history: History,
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
        Ok(Self { manifest, local, history: History::empty(writer.batch()), writer })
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
        let (history, mut local) = (History::for_resume(writer.batch())?, writer.batch().local()?);
        // A copy of the folder may have come without `.local/`.
        if let (None, Some(cap)) = (local.max_cost, history.cap.clone()) {
            (local.max_cost, local.run) = (Some(cap.max_cost), cap.run);
        }
        Ok(Self { manifest, local, writer, history })
    }

    pub(super) fn with_model(self, model: Reached, limits: &Limits) -> Job {
        let Self { manifest, mut local, writer, history } = self;
        local.remember(limits);
        let policy = Policy::new(limits, &manifest, &local);
        Job { writer, manifest, local, history, model, policy, budget: None }
    }
}

/// A batch that is locked and has its model.
pub(super) struct Job {
    pub(super) writer: Writer,
    pub(super) manifest: Manifest,
    pub(super) local: Local,
    pub(super) history: History,
    pub(super) model: Reached,
    pub(super) policy: Policy,
    pub(super) budget: Option<Budget>,
}

impl Job {
    pub(super) fn is_finished(&self) -> bool {
        self.history.progress.is_finished()
    }
}

/// Stores the limits of the jobs that were taken up, and gives each job the lowest cap in its run.
pub(super) fn fund(jobs: &mut [Job]) -> Result<()> {
    let caps: Vec<_> =
        jobs.iter().filter(|job| !job.is_finished()).filter_map(|job| job.local.cap()).collect();
    for job in jobs {
        if job.history.resumed {
            job.writer.batch().set_local(&job.local)?;
        }
        if job.is_finished() {
            continue;
        }
        if let Some(cap) =
            job.local.cap().filter(|cap| job.history.resumed && job.history.cap.as_ref() != Some(cap))
        {
            job.writer.journal(&Entry::Cap(cap))?;
        }
        let of_run = caps.iter().filter(|cap| cap.run == job.local.run).map(|cap| cap.max_cost);
        if let Some(cap) = of_run.reduce(f64::min) {
            job.budget = Some(Budget::open(cap, job.writer.batch(), &job.history.progress, &job.local.run)?);
        }
    }
    Ok(())
}
