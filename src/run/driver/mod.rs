//! Driving the calls of one batch, or of its replay, to their end: which call starts when. What happens as each ends is in `completion`.

mod completion;
mod money;
mod outage;
mod probes;
mod speed;
mod state;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::Instant;

use self::outage::Health;
use self::speed::Speedometer;
use self::state::{Asked, Completed, Held, Open, Waiting};
pub(super) use self::state::{Task, Tasks};
use super::clock::Stopwatch;
use super::control::{Control, Stop};
use super::money::{Purse, Reservation, Tariff};
use super::pace::Window;
use super::retry::{self, Policy};
use crate::batch::journal::{self, Entry};
use crate::batch::{self, History, Manifest};
use crate::error::Result;
use crate::events::Event;
use crate::model::{Computation, Loaded, Model, Request};
use crate::prompt::Script;

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// How many calls start before the driver lets them run. If hundreds started at once, each would wait for
/// the others to connect, and that wait would be recorded as latency.
const BURST: usize = 8;
/// How many calls may wait for a retry, for each slot, before no new question begins.
const WAITING_PER_SLOT: usize = 4;

/// How the calls are to be made.
pub(super) struct Course<'a> {
    pub(super) manifest: &'a Manifest,
    pub(super) policy: Policy,
    pub(super) concurrency: usize,
    pub(super) purse: Option<Purse>,
    pub(super) tariff: Tariff,
    pub(super) history: History,
}

pub(super) struct Driver<'a> {
    control: &'a Control,
    tasks: &'a mut dyn Tasks,
    manifest: &'a Manifest,
    model: Arc<dyn Model>,
    script: Script,
    policy: Policy,
    purse: Option<Purse>,
    tariff: Tariff,
    window: Window,
    history: History,
    ready: VecDeque<Box<Open>>,
    in_flight: JoinSet<Completed>,
    waiting: BTreeMap<(Instant, usize), Waiting>,
    slots_kept: usize,
    held: Vec<Held>,
    health: Health,
    /// The calls that an outage has failed, to be asked again.
    parked: VecDeque<Box<Open>>,
    stopwatch: Stopwatch,
    /// Replies in this run, in each mode.
    replies: [u64; 2],
    /// How many of them the token limit cut off.
    cut_off: [u64; 2],
    paused_until: Option<Instant>,
    stop: Option<Stop>,
    warned: Vec<String>,
    reported: Instant,
    speedometer: Option<Speedometer>,
}

impl<'a> Driver<'a> {
    /// Makes the calls of `tasks` until they are done, or else says why it stopped.
    pub(super) async fn run(
        course: Course<'a>,
        tasks: &'a mut dyn Tasks,
        loaded: &Loaded,
        control: &'a Control,
    ) -> (History, Option<Stop>) {
        let Course { manifest, policy, concurrency, purse, tariff, history } = course;
        if let Some(Computation { device, obstacle, .. }) = &loaded.adaptation.computation {
            let outcome = obstacle.as_ref().map_or(", reproducibly".into(), |why| {
                format!("; replies can differ between runs, because {why}")
            });
            control.tell_once(Event::Note(&format!("Computing on {device}{outcome}.")));
        }
        if let Some(warning) = manifest.computed_otherwise(loaded) {
            control.tell(Event::Warning(&warning));
        }
        let has_answered = history.answered.contains(&true);
        let mut driver = Self {
            control,
            script: Script::new(&manifest.prompts, &manifest.settings, &manifest.adjustments),
            tasks,
            manifest,
            model: loaded.model.clone(),
            policy,
            purse,
            tariff,
            window: Window::new(concurrency),
            history,
            ready: VecDeque::new(),
            in_flight: JoinSet::new(),
            waiting: BTreeMap::new(),
            slots_kept: 0,
            held: Vec::new(),
            health: Health::new(policy, has_answered),
            parked: VecDeque::new(),
            stopwatch: Stopwatch::start(&control.clock),
            replies: [0; 2],
            cut_off: [0; 2],
            paused_until: None,
            stop: None,
            warned: Vec::new(),
            reported: Instant::now(),
            speedometer: loaded.tokens_written.clone().map(Speedometer::new),
        };
        driver.drive(loaded.adaptation.computation.clone()).await;
        driver.report(true);
        (driver.history, driver.stop)
    }

    async fn drive(&mut self, computation: Option<Computation>) {
        let mut changes = self.control.changes();
        let start = journal::Start {
            time: batch::now(),
            llmcalc_version: env!("CARGO_PKG_VERSION").into(),
            concurrency: self.window.most(),
            resumed: self.history.resumed,
            computation,
            price: self
                .tariff
                .pricing
                .price
                .clone()
                .filter(|price| Some(price) != self.manifest.price.as_ref()),
            assumed_cost: self.purse.as_ref().map(|purse| purse.lost).filter(|lost| *lost > 0.0),
        };
        let written = self.journal(&Entry::Start(start));
        self.stop_on(written);
        self.report(false);
        loop {
            changes.mark_unchanged();
            let wake = self.launch();
            if self.in_flight.is_empty() {
                if self.stop.is_some() {
                    return;
                }
                if !self.health.is_in_doubt() && self.ready.is_empty() && self.waiting.is_empty() {
                    if self.held.is_empty() {
                        return;
                    }
                    let released = self.release_at_end();
                    self.stop_on(released);
                    continue;
                }
            }
            tokio::select! {
                biased;
                Some(completed) = self.in_flight.join_next() => {
                    match completed {
                        Ok(completed) => {
                            let stored = self.complete(completed);
                            self.stop_on(stored);
                        }
                        Err(_) => self.stop("the model's code panicked".into(), false),
                    }
                }
                () = until(wake) => {}
                () = until(self.speedometer.as_ref().map(Speedometer::due)) => self.report(false),
                _ = changes.changed() => {}
            }
            if self.reported.elapsed() >= REPORT_INTERVAL {
                self.report(false);
            }
        }
    }

    /// Starts every call that may start now. Returns when a retry or the rate limit will allow the next.
    fn launch(&mut self) -> Option<Instant> {
        if self.stop.is_none() {
            self.stop = self.control.halt_for(self.manifest.backend);
        }
        let now = Instant::now();
        while let Some(due) = self.waiting.first_entry().filter(|first| first.key().0 <= now) {
            let Waiting { open, keeps_slot } = due.remove();
            self.slots_kept -= usize::from(keeps_slot);
            self.ready.push_front(open);
        }
        if self.stop.is_none() && self.health.is_in_doubt() {
            return self.probe(now);
        }
        let (mut gate, full_burst) = (None, self.in_flight.len() + BURST);
        while self.stop.is_none()
            && self.in_flight.len() < self.window.size()
            && self.in_flight.len() + self.slots_kept < self.window.most()
        {
            if self.ready.is_empty() && self.waiting.len() < self.window.most() * WAITING_PER_SLOT {
                let begun = self.begin_question();
                self.stop_on(begun);
            }
            if self.stop.is_some() {
                break;
            }
            let Some(open) = self.ready.pop_front() else { break };
            let is_full = self.in_flight.len() == full_burst;
            match if is_full { Err(Some(now)) } else { self.admit(&open.request, now) } {
                Ok(reservation) => self.send(Asked::Call(open), reservation, false),
                Err(wake) => {
                    self.ready.push_front(open);
                    gate = wake;
                    break;
                }
            }
        }
        let retry = self.waiting.first_key_value().map(|((due, _), _)| *due);
        if self.stop.is_some() { None } else { gate.into_iter().chain(retry).min() }
    }

    /// Lets a call start if the pace and the cap allow it, and otherwise says when to ask again.
    fn admit(
        &mut self,
        request: &Request,
        now: Instant,
    ) -> std::result::Result<Reservation, Option<Instant>> {
        let free = self.manifest.backend.is_rationed(&self.manifest.model.name);
        let gate = self.paused_until.filter(|until| *until > now).or_else(|| self.control.opens(free, now));
        if gate.is_some() {
            return Err(gate);
        }
        let reservation = self.reserve(request, now)?;
        self.control.count_call(free, now);
        Ok(reservation)
    }

    fn send(&mut self, mut asked: Asked, reservation: Reservation, is_probe: bool) {
        if let Asked::Call(open) = &mut asked {
            open.task.tries.started.get_or_insert_with(batch::now);
        }
        let (model, timeout, began) = (self.model.clone(), self.policy.timeout, Instant::now());
        let stopwatch = Stopwatch::start(&self.control.clock);
        self.in_flight.spawn(async move {
            let outcome = retry::attempt(&*model, asked.request(), timeout, &stopwatch).await;
            let (took, paused) = (stopwatch.awake(), stopwatch.paused());
            Completed { asked, is_probe, began, took, paused, reservation, outcome }
        });
    }

    /// Makes the next question that needs a call ready, if there is one.
    fn begin_question(&mut self) -> Result<()> {
        while self.ready.is_empty()
            && let Some(task) = self.tasks.next(&mut self.history)?
        {
            self.advance(task)?;
        }
        Ok(())
    }

    /// Queues a question's next call, or finishes it.
    fn advance(&mut self, task: Task) -> Result<()> {
        let Some((step, request)) = self.tasks.next_call(&task, &self.script) else {
            return self.tasks.finish(task, &mut self.history);
        };
        self.ready.push_back(Box::new(Open { task, step, request, was_suspected: false }));
        Ok(())
    }

    fn journal(&mut self, entry: &Entry) -> Result<()> {
        self.history.add(entry);
        self.tasks.journal(entry)
    }

    /// Starts no more calls. The first reason stands.
    fn stop(&mut self, reason: String, permanent: bool) {
        self.stop.get_or_insert(Stop { permanent, ..Stop::new(reason) });
    }

    /// A file that cannot be written or read stops every batch: more calls would be paid and lost.
    fn stop_on(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            let stop = Stop { names_a_file: true, ..Stop::new(error.to_string()) };
            self.control.halt(stop.clone());
            self.stop.get_or_insert(stop);
        }
    }

    fn warn_once(&mut self, warning: &str) {
        if !self.warned.iter().any(|earlier| earlier == warning) {
            self.warned.push(warning.into());
            self.control.tell(Event::Warning(&format!("{}: {warning}", self.manifest.model.name)));
        }
    }

    fn report(&mut self, ended: bool) {
        self.reported = Instant::now();
        self.history.progress.tokens_per_second =
            self.speedometer.as_mut().and_then(|meter| meter.read(self.reported));
        self.control.tell(Event::Batch { progress: &self.history.progress, ended });
    }
}

/// Waits for `wake`. A timer would round a moment that has come up to the next millisecond.
async fn until(wake: Option<Instant>) {
    match wake {
        Some(wake) if wake <= Instant::now() => tokio::task::yield_now().await,
        Some(wake) => tokio::time::sleep_until(wake).await,
        None => std::future::pending().await,
    }
}
