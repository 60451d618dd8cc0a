//! Running several batches together.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join;

use super::connect::Connector;
use super::control::Control;
use super::destination::Destination;
use super::job::{Job, ModelHandle, Reached};
use super::money::{Budget, Consent};
use super::outcome::Outcome;
use super::sweep;
use crate::batch::{Batch, Local};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::model::{Billing, Device, Loaded, Sampling, Target, Workload};
use crate::spec::Limits;
use crate::text::counted;

/// The open files of a process beside those of its batches, and of a batch beside its connections.
const OTHER_FILES: usize = 128;
const FILES_OF_BATCH: usize = 6;

/// A model, with the settings, the concurrency and the device that it is loaded for.
type Purpose = (Target, Sampling, Option<usize>, Option<Device>);

/// Reaches models and runs their batches.
pub(crate) struct Runner {
    pub(crate) control: Arc<Control>,
    /// Without it, nobody is there to be asked before a large bill.
    pub(crate) consent: Option<Consent>,
    pub(super) connector: Connector,
    /// The last model that was loaded for a batch that exists, with what it was loaded for.
    pub(super) last_loaded: Option<(Purpose, Arc<Loaded>)>,
    /// By what shares each.
    budgets: HashMap<Vec<String>, Arc<Budget>>,
    /// How many models can be asked side by side.
    lanes: usize,
}

impl Runner {
    pub(crate) fn new(listener: Listener) -> Self {
        Self {
            control: Arc::new(Control::new(listener.clone())),
            consent: None,
            connector: Connector::new(listener),
            last_loaded: None,
            budgets: HashMap::new(),
            lanes: 1,
        }
    }

    /// Runs the models of a parallel backend side by side, and the others in turn, as they share their hardware.
    /// One model's batches go in turn too, so that its concurrency holds.
    pub(super) async fn execute(&mut self, jobs: Vec<Job>, limits: &Limits) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut unfinished) = (Vec::new(), Vec::new());
        for mut job in jobs {
            job.store_limits()?;
            match job.is_finished() {
                true => outcomes.push(Outcome::ended(job.history.progress, job.writer.batch().path.clone())),
                false => unfinished.push(job),
            }
        }
        self.fund(&mut unfinished)?;
        let control = self.control.clone();
        control.set_rpm(limits.rpm.or(unfinished.iter().filter_map(|job| job.manifest.rpm).reduce(f64::min)));
        control.begin_calls();

        let (mut side_by_side, mut in_turn) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for job in unfinished {
            match job.model.handle.clone() {
                ModelHandle::Loaded(loaded) if loaded.backend.capabilities().is_parallel => {
                    side_by_side.entry(job.manifest.model.name.clone()).or_default().push((job, loaded));
                }
                _ => in_turn.push(job),
            }
        }
        let lanes: Vec<_> =
            side_by_side.into_values().map(|batches| run_in_turn(batches, &control)).collect();
        let remote = futures_util::stream::iter(lanes).buffer_unordered(self.lanes).concat();
        let local = async {
            let mut outcomes = Vec::new();
            for job in sweep::longest_budget_first(in_turn) {
                outcomes.push(match self.load_for(&job).await {
                    Ok(loaded) => job.run(&loaded, &control).await,
                    Err(error) => job.stopped(&error),
                });
            }
            outcomes
        };
        let (remote, local) = join(remote, local).await;
        outcomes.extend(remote.into_iter().chain(local));
        outcomes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(outcomes)
    }

    /// Gives each job the lowest cap in its run.
    fn fund(&mut self, jobs: &mut [Job]) -> Result<()> {
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        for job in jobs {
            runs.entry(job.local.run.clone()).or_default().push(job);
        }
        for (sharers, jobs) in runs {
            let Some(cap) = jobs.iter().filter_map(|job| job.local.max_cost).reduce(f64::min) else {
                continue;
            };
            let budget =
                self.budgets.entry(sharers).or_insert_with_key(|sharers| Budget::new(sharers.clone()));
            budget.enroll(cap, jobs.iter().map(|job| (job.writer.batch(), &job.history.progress)))?;
            for job in jobs {
                job.budget = Some(budget.clone());
            }
        }
        Ok(())
    }

    async fn load_for(&mut self, job: &Job) -> Result<Arc<Loaded>> {
        match &job.model.handle {
            ModelHandle::Loaded(loaded) => Ok(loaded.clone()),
            ModelHandle::Unloaded(_) if let Some(stop) = self.control.halt_for(job.manifest.backend) => {
                Err(Error::stopped(stop.reason))
            }
            ModelHandle::Unloaded(target) => {
                let workload = job.manifest.workload(job.model.concurrency, job.local.device);
                let loaded = self.load_again(target, workload).await?;
                if job.history.snapshot.as_ref() != Some(&loaded.identity.name) {
                    job.manifest.check_model(&loaded, &job.local.fingerprint)?;
                }
                Ok(loaded)
            }
        }
    }

    async fn load_again(&mut self, target: &Target, workload: Workload) -> Result<Arc<Loaded>> {
        let sampling = Sampling { seed: None, thinking_budget: None, ..workload.sampling.clone() };
        let purpose = (target.clone(), sampling, workload.concurrency, workload.device);
        // Any other is let go first, so that two models are never in memory together.
        let loaded = match self.last_loaded.take().filter(|(known, _)| *known == purpose) {
            Some((_, loaded)) => loaded,
            None => Arc::new(self.connector.load(target, &workload).await?),
        };
        self.last_loaded = Some((purpose, loaded.clone()));
        Ok(loaded)
    }

    /// Reaches the model of `batch`, and refuses any other. A server that is down is waited for, for `patience`.
    pub(super) async fn reach_again(
        &mut self,
        batch: &Batch,
        local: &Local,
        destination: &Destination,
        limits: &Limits,
        patience: Option<Duration>,
    ) -> Result<(Target, Reached)> {
        let manifest = batch.own_manifest()?;
        let target = destination.target(manifest, local)?;
        let wanted = limits.concurrency.or(manifest.concurrency).unwrap_or(1);
        let mut workload = manifest.workload(wanted, limits.device.or(local.device));
        if local.target.as_ref() == Some(&target) {
            workload.max_outage = patience.unwrap_or_default();
        }
        let loaded = self.load_again(&target, workload).await?;
        // The snapshot that has answered so far is the batch's model, whatever its alias means now.
        if batch.snapshot().as_ref() != Some(&loaded.identity.name) {
            manifest.check_model(&loaded, &local.fingerprint)?;
        }
        let concurrency = self.concurrency(Some(wanted), &loaded);
        let mut reached = Reached::new(loaded, concurrency);
        // No test question is asked here. A batch that began under a cap with no price has passed one.
        let was_tried = local.max_cost.is_some() && manifest.price.is_none() && !reached.pricing.is_free();
        if batch.first_reply().map_or(was_tried, |reply| reply.usage.cost.is_some()) {
            reached.pricing.billing = Billing::Stated;
        }
        Ok((target, reached))
    }

    /// How many calls to make at once, if the user or the batch asks for `wanted`.
    pub(super) fn concurrency(&self, wanted: Option<usize>, loaded: &Loaded) -> usize {
        let wanted = wanted.unwrap_or(loaded.concurrency).max(1);
        let Some(slots) = loaded.slots.filter(|slots| wanted > *slots) else { return wanted };
        self.control.tell_once(Event::Warning(&format!(
            "{} takes {} at once, and the queueing of more would count as latency, so the concurrency is {slots}",
            loaded.identity.name,
            counted(slots, "call")
        )));
        slots
    }

    /// Makes sure that the process may open the connections of batches with these `concurrencies`, and settles how
    /// many of them can run side by side.
    pub(super) fn allow_connections(&mut self, concurrencies: impl Iterator<Item = usize>) -> Result<()> {
        let (batches, calls) =
            concurrencies.fold((0, 0), |(batches, most), calls| (batches + 1, calls.max(most)));
        // A connection that is being opened while another comes free stays open too.
        let of_lane = 2 * calls + FILES_OF_BATCH;
        let wanted = OTHER_FILES + of_lane * batches;
        let limit = rlimit::increase_nofile_limit(wanted as u64)
            .map_or(wanted, |limit| limit.try_into().unwrap_or(wanted));
        if limit < OTHER_FILES + calls {
            return Err(Error::input(format!(
                "{calls} calls at once need {} open files, and the system allows {limit}; lower --concurrency, or raise `ulimit -Hn`",
                OTHER_FILES + calls
            )));
        }
        self.lanes = ((limit - OTHER_FILES) / of_lane).max(1);
        // Linux pauses a process that has threads for many milliseconds each time its table of open
        // files doubles. Growing the table now keeps those pauses out of the first calls' latencies.
        #[cfg(target_os = "linux")]
        if let Ok(file) = std::fs::File::open("/dev/null") {
            let at_once = calls * batches.min(self.lanes).min(16) + 16;
            drop((0..at_once).map_while(|_| file.try_clone().ok()).collect::<Vec<_>>());
        }
        Ok(())
    }
}

async fn run_in_turn(batches: Vec<(Job, Arc<Loaded>)>, control: &Control) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for (job, loaded) in batches {
        outcomes.push(job.run(&loaded, control).await);
    }
    outcomes
}
