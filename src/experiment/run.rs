//! Running several batches together: what they share, and how the whole ends.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::future::{join, join_all};
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::Instant;

use super::budget::Budget;
use super::driver::Driver;
use super::pace::Pace;
use super::past::Past;
use super::retry::Policy;
use crate::batch::{Manifest, Writer};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{Event, Listener, Progress};
use crate::model::openrouter::Price;
use crate::model::{Backend, Connector, Loaded, Target};
use crate::text::counted;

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
}

/// A batch that is locked and ready to run.
pub(crate) struct Job {
    pub(super) writer: Writer,
    pub(super) manifest: Manifest,
    pub(super) past: Past,
    pub(super) model: Seat,
    pub(super) concurrency: usize,
    pub(super) policy: Policy,
    pub(super) price: Option<Price>,
    pub(super) budget: Option<Arc<Budget>>,
}

/// A job's model. Only one in-process model is in memory at a time: the others wait as targets.
pub(super) enum Seat {
    Loaded(Loaded),
    Unloaded(Target),
}

/// How a batch's run ended.
#[derive(Debug, Serialize)]
pub(crate) struct Outcome {
    #[serde(flatten)]
    pub(crate) progress: Progress,
    #[serde(serialize_with = "crate::files::serialize_path")]
    pub(crate) path: PathBuf,
    pub(crate) finished: bool,
    /// Why it stopped early, with the cure.
    pub(crate) stopped: Option<String>,
    /// Whether it was deleted, having met a permanent fault before any reply.
    pub(crate) removed: bool,
}

impl Outcome {
    pub(crate) fn finished(progress: Progress, path: PathBuf) -> Self {
        Self { progress, path, finished: true, stopped: None, removed: false }
    }

    pub(super) fn stopped(progress: Progress, path: PathBuf, reason: &dyn Display) -> Self {
        Self {
            finished: progress.is_finished(),
            progress,
            path,
            stopped: Some(reason.to_string()),
            removed: false,
        }
    }
}

/// Why a batch starts no more calls.
#[derive(Debug, Clone)]
pub(super) struct Stop {
    pub(super) reason: String,
    /// Whether a resume would meet the same fault.
    pub(super) permanent: bool,
    /// Such a reason stays out of the journal, which holds no paths.
    pub(super) names_a_file: bool,
}

impl Stop {
    pub(super) fn new(reason: String) -> Self {
        Self { reason, permanent: false, names_a_file: false }
    }
}

/// What the batches of a run share, and the means to interrupt them.
pub(crate) struct Control {
    listener: Listener,
    changed: watch::Sender<()>,
    calling: AtomicBool,
    interrupted: AtomicBool,
    halted: OnceLock<Stop>,
    account_halted: OnceLock<Stop>,
    /// The user's cap on all calls, and OpenRouter's on those to free models.
    paces: Mutex<(Option<Pace>, Pace)>,
}

impl Control {
    /// Lets no new call start. Says whether calls have begun, and so whether to wait for the run.
    pub(crate) fn interrupt(&self) -> bool {
        self.interrupted.store(true, Ordering::SeqCst);
        self.halt(Stop::new("interrupted".into()));
        self.calling.load(Ordering::SeqCst)
    }

    pub(crate) fn was_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.listener)(event);
    }

    pub(super) fn halt(&self, stop: Stop) {
        self.halted.get_or_init(|| stop);
        self.announce_change();
    }

    pub(super) fn halt_account(&self, reason: String) {
        self.account_halted.get_or_init(|| Stop::new(reason));
        self.announce_change();
    }

    pub(super) fn halt_for(&self, backend: Backend) -> Option<Stop> {
        self.halted.get().or(self.account_halted.get().filter(|_| backend == Backend::OpenRouter)).cloned()
    }

    pub(super) fn announce_change(&self) {
        self.changed.send_replace(());
    }

    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    fn paces(&self) -> MutexGuard<'_, (Option<Pace>, Pace)> {
        self.paces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn set_rpm(&self, rpm: Option<f64>) {
        self.paces().0 = rpm.map(Pace::per_minute);
    }

    /// When the next call may start, if it has to wait.
    pub(super) fn opens(&self, free_model: bool, now: Instant) -> Option<Instant> {
        let (all, free) = &*self.paces();
        all.iter().chain(free_model.then_some(free)).filter_map(|pace| pace.opens(now)).max()
    }

    pub(super) fn count_call(&self, free_model: bool, now: Instant) {
        let (all, free) = &mut *self.paces();
        all.iter_mut().chain(free_model.then_some(free)).for_each(|pace| pace.count(now));
    }
}

/// Reaches models and runs their batches.
pub(crate) struct Runner {
    pub(crate) control: Arc<Control>,
    pub(super) connector: Connector,
}

impl Runner {
    pub(crate) fn new(listener: Listener) -> Self {
        let control = Control {
            listener: listener.clone(),
            changed: watch::Sender::new(()),
            calling: AtomicBool::new(false),
            interrupted: AtomicBool::new(false),
            halted: OnceLock::new(),
            account_halted: OnceLock::new(),
            paces: Mutex::new((None, Pace::free_models())),
        };
        Self { control: Arc::new(control), connector: Connector::new(listener) }
    }

    /// Runs OpenRouter's models side by side, and the others in turn, as they share their hardware.
    pub(super) async fn execute(&mut self, jobs: Vec<Job>) -> Vec<Outcome> {
        self.control.calling.store(true, Ordering::SeqCst);
        let (mut side_by_side, mut in_turn) = (Vec::new(), Vec::new());
        for job in jobs {
            match &job.model {
                Seat::Loaded(loaded) if loaded.backend == Backend::OpenRouter => {
                    let loaded = loaded.clone();
                    side_by_side.push(Driver::run(job, loaded, &self.control));
                }
                _ => in_turn.push(job),
            }
        }
        let local = async {
            let mut outcomes = Vec::new();
            for job in in_turn {
                outcomes.push(match take_seat(&job, &mut self.connector, &self.control).await {
                    Ok(loaded) => Driver::run(job, loaded, &self.control).await,
                    Err(error) => {
                        Outcome::stopped(job.past.progress, job.writer.batch().path.clone(), &error)
                    }
                });
            }
            outcomes
        };
        let (mut outcomes, local) = join(join_all(side_by_side), local).await;
        outcomes.extend(local);
        outcomes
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

async fn take_seat(job: &Job, connector: &mut Connector, control: &Control) -> Result<Loaded> {
    match &job.model {
        Seat::Loaded(loaded) => Ok(loaded.clone()),
        Seat::Unloaded(_) if let Some(stop) = control.halt_for(job.manifest.backend) => {
            Err(Error::stopped(stop.reason))
        }
        Seat::Unloaded(target) => {
            let loaded = connector
                .load(target, Some(job.concurrency), job.manifest.settings.sampling.max_tokens)
                .await?;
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

/// The end of a run as a whole: an error, with the way on, if any batch stopped early.
pub(crate) fn conclusion(outcomes: &[Outcome], control: &Control, resume: &str) -> Result<()> {
    let mut lines: Vec<_> = (outcomes.iter())
        .filter_map(|outcome| Some(format!("{}: {}", outcome.progress.model, outcome.stopped.as_ref()?)))
        .collect();
    if lines.is_empty() && !control.was_interrupted() {
        return Ok(());
    }
    if control.was_interrupted() {
        lines = vec!["interrupted".into()];
    }
    if outcomes.iter().any(|outcome| !outcome.finished && !outcome.removed) {
        lines.push(format!("Every answer so far is saved. To finish: {resume}"));
    }
    Err(Error::new(
        if control.was_interrupted() { ErrorKind::Interrupted } else { ErrorKind::Stopped },
        lines.join("\n"),
    ))
}
