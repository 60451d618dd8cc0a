//! A batch on its way to running, whether it is new or taken up again: its files, its history and its cap.

use std::collections::HashSet;
use std::sync::Arc;

use super::control::Control;
use super::driver::{Course, Driver, Task, Tasks};
use super::money::{Budget, Pricing, Tariff};
use super::outcome::Outcome;
use super::record;
use super::retry::{Policy, Tries};
use crate::batch::journal::{self, Entry, Step};
use crate::batch::{self, Batch, Folder, History, Local, Manifest, Writer};
use crate::error::{Error, Result};
use crate::model::{Loaded, Request, Target};
use crate::operations::Operation;
use crate::prompt::Script;
use crate::spec::Limits;
use crate::{calculator, reply};

/// A model that has been reached, and found fit for its batch.
#[derive(Clone)]
pub(super) struct Reached {
    pub(super) handle: ModelHandle,
    pub(super) concurrency: usize,
    pub(super) pricing: Pricing,
    fingerprint: Option<String>,
}

/// Models that take memory or connections are loaded one at a time, and the others wait as targets.
#[derive(Clone)]
pub(super) enum ModelHandle {
    Loaded(Arc<Loaded>),
    Unloaded(Target),
}

impl Reached {
    pub(super) fn new(loaded: impl Into<Arc<Loaded>>, concurrency: usize) -> Self {
        let loaded = loaded.into();
        let fingerprint = loaded.identity.fingerprint.clone();
        let pricing = Pricing { billing: loaded.billing, price: loaded.price.clone() };
        Self { handle: ModelHandle::Loaded(loaded), concurrency, pricing, fingerprint }
    }

    /// Lets go of a model that is not asked side by side with others.
    pub(super) fn unload(&mut self, target: Option<&Target>) {
        if let Some(target) = target.filter(|target| !target.backend().capabilities().is_parallel) {
            self.handle = ModelHandle::Unloaded(target.clone());
        }
    }
}

/// A batch that is claimed, with what its files say.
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
        operations: &[&Operation],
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
        if local.run.is_empty() {
            local.run.push(manifest.run.clone().unwrap_or_else(|| writer.batch().id.clone()));
        }
        Ok(Self { manifest, local, writer, history })
    }

    pub(super) fn with_model(self, mut model: Reached, limits: &Limits) -> Job {
        let Self { manifest, mut local, writer, history } = self;
        local.remember(limits);
        model.pricing.pin(history.price.as_ref().or(manifest.price.as_ref()));
        local.fingerprint = model.fingerprint.clone().or(local.fingerprint);
        let policy = Policy::new(limits, &manifest, &local);
        Job { writer, manifest, local, history, model, policy, only: None, budget: None }
    }
}

/// A batch that is claimed and has its model.
pub(super) struct Job {
    pub(super) writer: Writer,
    pub(super) manifest: Manifest,
    pub(super) local: Local,
    pub(super) history: History,
    pub(super) model: Reached,
    pub(super) policy: Policy,
    /// The indices of the operations to ask, unless all are wanted.
    pub(super) only: Option<HashSet<usize>>,
    pub(super) budget: Option<Arc<Budget>>,
}

impl Job {
    pub(super) fn is_finished(&self) -> bool {
        self.history.progress.is_finished()
    }

    /// Stores the limits of a batch that was taken up.
    pub(super) fn store_limits(&mut self) -> Result<()> {
        if !self.history.resumed {
            return Ok(());
        }
        self.writer.batch().set_local(&self.local)?;
        match self.local.cap() {
            Some(cap) if !self.is_finished() && self.history.cap.as_ref() != Some(&cap) => {
                self.writer.journal(&Entry::Cap(cap))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn stopped(self, error: &Error) -> Outcome {
        Outcome::stopped(self.history.progress, self.writer.batch().path.clone(), error)
    }

    /// Runs until the batch is finished or must stop. Whatever ended by then is in its files.
    pub(super) async fn run(mut self, loaded: &Loaded, control: &Control) -> Outcome {
        let batch = self.writer.batch().clone();
        let purse = self.budget.as_ref().map(|budget| budget.purse(&batch)).transpose();
        let (purse, operations) = match purse.and_then(|purse| Ok((purse, batch.operations()?))) {
            Ok(opened) => opened,
            Err(error) => return self.stopped(&error),
        };
        let mut tasks = Recording {
            manifest: &self.manifest,
            writer: &mut self.writer,
            operations: Box::new(operations.enumerate()),
            only: self.only,
        };
        let course = Course {
            manifest: &self.manifest,
            policy: self.policy,
            concurrency: self.model.concurrency,
            purse,
            tariff: Tariff::new(self.model.pricing, &self.history.progress),
            history: self.history,
        };
        let (History { progress, has_calls, .. }, stop) =
            Driver::run(course, &mut tasks, loaded, control).await;

        let Some(stop) = stop.filter(|_| !progress.is_finished()) else {
            return match self.writer.sync() {
                Ok(()) => Outcome::ended(progress, batch.path),
                Err(error) => Outcome::stopped(progress, batch.path, &error),
            };
        };
        let reason = if stop.names_a_file { "a file could not be written or read" } else { &stop.reason };
        let line = journal::Stop { time: batch::now(), reason: reason.into(), permanent: stop.permanent };
        // If this line cannot be written, only the reason is lost.
        let _ = self.writer.journal(&Entry::Stop(line));
        let remove = stop.permanent && !has_calls;
        let closed = if remove { self.writer.remove() } else { self.writer.sync() };
        Outcome {
            removed: remove && closed.is_ok(),
            is_resumable: !stop.permanent,
            ..Outcome::stopped(progress, batch.path, &stop.reason)
        }
    }
}

/// A batch's questions. They are read from its side file as they are needed, so memory does not grow with it.
struct Recording<'a> {
    manifest: &'a Manifest,
    writer: &'a mut Writer,
    operations: Box<dyn Iterator<Item = (usize, Result<Operation>)> + Send>,
    only: Option<HashSet<usize>>,
}

impl Tasks for Recording<'_> {
    fn next(&mut self, history: &mut History) -> Result<Option<Task>> {
        for (position, operation) in &mut self.operations {
            let is_wanted = self.only.as_ref().is_none_or(|only| only.contains(&position));
            if is_wanted && !history.recorded.contains(&position) {
                let (calls, tries) = Tries::replay(history.begun.remove(&position).unwrap_or_default());
                return Ok(Some(Task { position, operation: operation?, calls, tries }));
            }
        }
        Ok(None)
    }

    fn next_call(&mut self, task: &Task, script: &Script) -> Option<(Step, Request)> {
        let step = script.next_step(task.position, &task.calls)?;
        Some((step, script.request(step, (&task.operation).into(), &task.calls)))
    }

    fn finish(&mut self, task: Task, history: &mut History) -> Result<()> {
        let record = record::record(self.manifest, task.position, task.operation, &task.calls);
        self.writer.record(&record)?;
        history.progress.count_record(record.faults());
        Ok(())
    }

    fn journal(&mut self, entry: &Entry) -> Result<()> {
        self.writer.journal(entry)
    }
}
