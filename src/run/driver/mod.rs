//! Driving one batch to its end: which call starts when. What happens as each ends is in `completion`.

mod completion;
mod money;
mod outage;
mod state;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::Instant;

use self::state::{Asked, Completed, Held, Open, Outage, Waiting};
use super::clock::Stopwatch;
use super::control::{Control, Stop};
use super::job::Job;
use super::money::Budget;
use super::money::{Reservation, Tariff};
use super::outcome::Outcome;
use super::pace::Window;
use super::record;
use super::retry::{self, Policy, Tries};
use crate::batch::History;
use crate::batch::journal::{self, Call, Entry};
use crate::batch::{self, Manifest, Writer};
use crate::error::Result;
use crate::events::Event;
use crate::model::{Backend, Computation, Loaded, Model, Request};
use crate::operations::Operation;
use crate::prompt::Script;

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// How many calls start before the driver lets them run. If hundreds started at once, each would wait for
/// the others to connect, and that wait would be recorded as latency.
const BURST: usize = 8;
/// How many calls may wait for a retry, for each slot, before no new question begins.
const WAITING_PER_SLOT: usize = 4;

pub(super) struct Driver<'a> {
    control: &'a Control,
    writer: Writer,
    manifest: Manifest,
    model: Arc<dyn Model>,
    script: Script,
    policy: Policy,
    budget: Option<Budget>,
    tariff: Tariff,
    window: Window,
    history: History,
    operations: Box<dyn Iterator<Item = (usize, Result<Operation>)> + Send>,
    ready: VecDeque<Box<Open>>,
    in_flight: JoinSet<Completed>,
    waiting: BTreeMap<(Instant, usize), Waiting>,
    slots_kept: usize,
    held: Vec<Held>,
    failures_in_a_row: usize,
    outage: Option<Outage>,
    /// Replies in this run, in each mode.
    replies: [u64; 2],
    /// How many of them the token limit cut off.
    cut_off: [u64; 2],
    paused_until: Option<Instant>,
    stop: Option<Stop>,
    warned: Vec<String>,
    reported: Instant,
}

impl<'a> Driver<'a> {
    /// Runs `job` until it is finished or must stop. Whatever ended by then is in its files.
    pub(super) async fn run(job: Job, loaded: Loaded, control: &'a Control) -> Outcome {
        let batch = job.writer.batch();
        let path = batch.path.clone();
        let operations = match batch.operations() {
            Ok(operations) => Box::new(operations.enumerate()),
            Err(error) => return Outcome::stopped(job.history.progress, path, &error),
        };
        if let Some(Computation { device, obstacle, .. }) = &loaded.adaptation.computation {
            let outcome = obstacle.as_ref().map_or(", reproducibly".into(), |why| {
                format!("; replies can differ between runs, because {why}")
            });
            control.tell_once(Event::Note(&format!("Computing on {device}{outcome}.")));
        }
        if let Some(warning) = job.manifest.computed_otherwise(&loaded) {
            control.tell(Event::Warning(&warning));
        }
        let mut driver = Self {
            control,
            script: Script::new(&job.manifest.prompts, &job.manifest.settings, &job.manifest.adjustments),
            writer: job.writer,
            manifest: job.manifest,
            model: loaded.model,
            policy: job.policy,
            budget: job.budget,
            tariff: Tariff::new(job.model.price, &job.history.progress),
            window: Window::new(job.model.concurrency),
            history: job.history,
            operations,
            ready: VecDeque::new(),
            in_flight: JoinSet::new(),
            waiting: BTreeMap::new(),
            slots_kept: 0,
            held: Vec::new(),
            failures_in_a_row: 0,
            outage: None,
            replies: [0; 2],
            cut_off: [0; 2],
            paused_until: None,
            stop: None,
            warned: Vec::new(),
            reported: Instant::now(),
        };
        driver.drive(loaded.adaptation.computation).await;
        driver.finish()
    }

    async fn drive(&mut self, computation: Option<Computation>) {
        let mut changes = self.control.changes();
        let start = journal::Start {
            time: batch::now(),
            llmcalc_version: env!("CARGO_PKG_VERSION").into(),
            concurrency: self.window.most(),
            resumed: self.history.resumed,
            computation,
            assumed_cost: self.budget.as_ref().map(|budget| budget.lost).filter(|lost| *lost > 0.0),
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
                if self.outage.is_none() && self.ready.is_empty() && self.waiting.is_empty() {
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
        if self.stop.is_none() && self.outage.is_some() {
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
            let Some(open) = self.ready.pop_front().filter(|_| self.stop.is_none()) else { break };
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
        gate.into_iter().chain(retry).min().filter(|_| self.stop.is_none())
    }

    /// Lets a call start if the pace and the cap allow it, and otherwise says when to ask again.
    fn admit(
        &mut self,
        request: &Request,
        now: Instant,
    ) -> std::result::Result<Reservation, Option<Instant>> {
        let free =
            self.manifest.backend == Backend::OpenRouter && self.manifest.model.name.ends_with(":free");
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
            open.tries.started.get_or_insert_with(batch::now);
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
            && let Some((position, operation)) = self.operations.next()
        {
            if !self.history.recorded.contains(&position) {
                let (calls, tries) = Tries::replay(self.history.begun.remove(&position).unwrap_or_default());
                self.advance(position, operation?, calls, tries)?;
            }
        }
        Ok(())
    }

    /// Queues a question's next call, or writes its record.
    fn advance(
        &mut self,
        position: usize,
        operation: Operation,
        calls: Vec<Call>,
        tries: Tries,
    ) -> Result<()> {
        if let Some(step) = self.script.next_step(position, &calls) {
            let request = self.script.request(step, (&operation).into(), &calls);
            self.ready.push_back(Box::new(Open {
                position,
                operation,
                calls,
                step,
                request,
                tries,
                was_suspected: false,
            }));
            return Ok(());
        }
        let record = record::record(&self.manifest, self.experiment_id(position), operation, &calls);
        self.writer.record(&record)?;
        self.history.progress.count_record(record.faults());
        Ok(())
    }

    fn experiment_id(&self, position: usize) -> String {
        batch::experiment_id(self.manifest.first_experiment + position as u64)
    }

    fn journal(&mut self, entry: &Entry) -> Result<()> {
        self.history.add(entry);
        self.writer.journal(entry)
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
        self.control.tell(Event::Batch { progress: &self.history.progress, ended });
    }

    fn finish(mut self) -> Outcome {
        self.report(true);
        let path = self.writer.batch().path.clone();
        let stop = self.stop.take().filter(|_| !self.history.progress.is_finished());
        if let Some(stop) = &stop {
            let reason = if stop.names_a_file { "a file could not be written or read" } else { &stop.reason };
            // If this line cannot be written, only the reason is lost.
            let line = journal::Stop { time: batch::now(), reason: reason.into(), permanent: stop.permanent };
            let _ = self.journal(&Entry::Stop(line));
        }
        let remove = stop.as_ref().is_some_and(|stop| stop.permanent) && !self.history.has_calls;
        let closed = if remove { self.writer.remove() } else { self.writer.sync() };
        match (stop, closed) {
            (None, Ok(())) => Outcome::finished(self.history.progress, path),
            (Some(stop), closed) => Outcome {
                removed: remove && closed.is_ok(),
                is_resumable: !stop.permanent,
                ..Outcome::stopped(self.history.progress, path, &stop.reason)
            },
            (None, Err(error)) => Outcome::stopped(self.history.progress, path, &error),
        }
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
