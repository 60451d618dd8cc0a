//! Running several batches together.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::{join, join_all};

use super::connect::Connector;
use super::control::Control;
use super::driver::Driver;
use super::job::{self, Job, ModelHandle};
use super::outcome::Outcome;
use super::retry::Limits;
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::model::{Backend, Loaded};
use crate::text::counted;

/// Reaches models and runs their batches.
pub(crate) struct Runner {
    pub(crate) control: Arc<Control>,
    pub(super) connector: Connector,
}

impl Runner {
    pub(crate) fn new(listener: Listener) -> Self {
        Self { control: Arc::new(Control::new(listener.clone())), connector: Connector::new(listener) }
    }

    /// Runs OpenRouter's models side by side, and the others in turn, as they share their hardware.
    /// One model's batches go in turn too, so that its concurrency holds.
    pub(super) async fn execute(&mut self, mut jobs: Vec<Job>, limits: &Limits) -> Result<Vec<Outcome>> {
        job::fund(&mut jobs)?;
        let rates = jobs.iter().filter(|job| !job.is_finished()).filter_map(|job| job.manifest.rpm);
        self.control.set_rpm(limits.rpm.or(rates.reduce(f64::min)));
        self.control.begin_calls();
        let (mut outcomes, mut side_by_side, mut in_turn) =
            (Vec::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for job in jobs {
            match &job.model.handle {
                _ if job.is_finished() => {
                    outcomes.push(Outcome::finished(job.history.progress, job.writer.batch().path.clone()));
                }
                ModelHandle::Loaded(loaded) if loaded.backend == Backend::OpenRouter => {
                    let loaded = Loaded::clone(loaded);
                    side_by_side.entry(job.manifest.model.name.clone()).or_default().push((job, loaded));
                }
                _ => in_turn.push(job),
            }
        }
        let local = async {
            let mut outcomes = Vec::new();
            for job in in_turn {
                outcomes.push(match load(&job, &mut self.connector, &self.control).await {
                    Ok(loaded) => Driver::run(job, loaded, &self.control).await,
                    Err(error) => {
                        Outcome::stopped(job.history.progress, job.writer.batch().path.clone(), &error)
                    }
                });
            }
            outcomes
        };
        let remote = side_by_side.into_values().map(async |batches| {
            let mut outcomes = Vec::new();
            for (job, loaded) in batches {
                outcomes.push(Driver::run(job, loaded, &self.control).await);
            }
            outcomes
        });
        let (remote, local) = join(join_all(remote), local).await;
        outcomes.extend(remote.into_iter().flatten().chain(local));
        outcomes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(outcomes)
    }

    /// How many calls to make at once, if the user or the batch asks for `wanted`.
    pub(super) fn concurrency(&self, wanted: Option<usize>, loaded: &Loaded) -> usize {
        let wanted = wanted.unwrap_or(loaded.concurrency).max(1);
        let Some(slots) = loaded.slots.filter(|slots| wanted > *slots) else { return wanted };
        self.control.tell(Event::Warning(&format!(
            "{} takes {} at once, and the queueing of more would count as latency, so the concurrency is {slots}",
            loaded.identity.name,
            counted(slots, "call")
        )));
        slots
    }
}

async fn load(job: &Job, connector: &mut Connector, control: &Control) -> Result<Loaded> {
    match &job.model.handle {
        ModelHandle::Loaded(loaded) => Ok(Loaded::clone(loaded)),
        ModelHandle::Unloaded(_) if let Some(stop) = control.halt_for(job.manifest.backend) => {
            Err(Error::stopped(stop.reason))
        }
        ModelHandle::Unloaded(target) => {
            let loaded = connector.load(target, &job.manifest.workload(job.model.concurrency)).await?;
            job.manifest.check_model(&loaded)?;
            Ok(loaded)
        }
    }
}

/// Makes sure that the process may open a connection for each of `calls`.
pub(super) fn allow_connections(calls: usize) -> Result<()> {
    let needed = calls as u64 + 128;
    // A connection that is being opened while another comes free stays open too.
    if let Some(limit) = rlimit::increase_nofile_limit(needed * 2).ok().filter(|limit| *limit < needed) {
        return Err(Error::input(format!(
            "{calls} calls at once need {needed} open files, and the system allows {limit}; lower --concurrency, or raise `ulimit -Hn`"
        )));
    }
    // Linux pauses a process that has threads for many milliseconds each time its table of open
    // files doubles. Growing the table now keeps those pauses out of the first calls' latencies.
    #[cfg(target_os = "linux")]
    if let Ok(file) = std::fs::File::open("/dev/null") {
        drop((0..calls + 16).map_while(|_| file.try_clone().ok()).collect::<Vec<_>>());
    }
    Ok(())
}
