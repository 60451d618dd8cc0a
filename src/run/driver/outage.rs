//! Telling an outage from the faults of single questions, and riding it out.
//!
//! An error of the infrastructure is recorded only once the service has answered a later call. While
//! that is in doubt, one probe at a time is sent: a call that has failed, or a test question that
//! shows whether the fault lies with those calls.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::Driver;
use super::state::{Asked, Held, Open, Outage, Waiting};
use crate::batch::Mode;
use crate::events::Event;
use crate::http::backoff;
use crate::model::{Action, Failure};
use crate::prompt::Question;
use crate::run::clock::Stopwatch;
use crate::text::duration;

/// An outage is suspected when this many calls fail with no reply in between, provided that no more than
/// that are still in flight. It is also suspected when `MOST_HELD` failures wait to be recorded, which
/// catches one mode that always fails while the other works.
const FAILURES_IN_A_ROW: usize = 4;
const MOST_HELD: usize = 20;
/// Every eighth probe is the test question. The others repeat a failed call, so their replies are of use.
const TEST_EVERY: u32 = 8;

impl Driver<'_> {
    /// Counts a failure outside an outage, and begins one if there have been enough.
    pub(super) fn suspect(&mut self, failure: &Failure, mode: Mode, counts: bool) {
        self.failures_in_a_row += usize::from(counts);
        if self.outage.is_some() {
            return;
        }
        if self.failures_in_a_row >= FAILURES_IN_A_ROW.max(self.in_flight.len()) {
            self.doubt(failure.clone(), mode);
            if failure.action == Action::Reconnect && !self.has_answered() {
                self.stop(failure.detail.clone(), false);
            } else if failure.action != Action::RetryOnce {
                // Calls that may each be billed in full wait for the test question instead.
                self.blame_outage(None);
                self.delay_probe(failure);
            }
        } else if self.held.len() >= MOST_HELD {
            self.doubt_for_held();
        }
    }

    /// Lets the test question decide on the held calls.
    pub(super) fn doubt_for_held(&mut self) {
        if let Some(Held { open, failure, .. }) = self.held.first() {
            self.doubt(failure.clone(), open.step.mode());
        }
    }

    fn doubt(&mut self, failure: Failure, mode: Mode) {
        let (stopwatch, due) = (Stopwatch::start(&self.control.clock), Some(Instant::now()));
        self.outage = Some(Outage { stopwatch, failure, mode, calls: None, failed_probes: 0, due });
    }

    /// Blames the outage for every failure so far, so that those calls are asked again and not recorded.
    /// `open` is a call that has just failed.
    pub(super) fn blame_outage(&mut self, open: Option<Box<Open>>) {
        let Some(outage) = &mut self.outage else { return };
        let waiting = std::mem::take(&mut self.waiting).into_values().map(|Waiting { open, .. }| open);
        let held = self.held.extract_if(.., |held| !held.is_rejected()).map(|held| held.open);
        outage.calls.get_or_insert_default().extend(waiting.chain(held).chain(open));
        self.slots_kept = 0;
    }

    fn delay_probe(&mut self, failure: &Failure) {
        let Some(outage) = &mut self.outage else { return };
        let wait = backoff(self.policy.delay, outage.failed_probes + 1).max(failure.wait.unwrap_or_default());
        let left = self.policy.max_outage.saturating_sub(outage.stopwatch.awake());
        // The last probe leaves when the time is up, unless the service has asked for a wait.
        outage.due = Some(Instant::now() + if failure.wait.is_some() { wait } else { wait.min(left) });
    }

    fn has_answered(&self) -> bool {
        self.history.answered.contains(&true)
    }

    /// A service that has never answered gets no more probes than a call gets retries.
    fn is_out_of_patience(&self, outage: &Outage) -> bool {
        outage.stopwatch.awake() >= self.policy.max_outage
            || (!self.has_answered() && outage.failed_probes >= self.policy.retries)
    }

    /// Sends the next probe if it is due, and otherwise says when it will be.
    pub(super) fn probe(&mut self, now: Instant) -> Option<Instant> {
        let outage = self.outage.as_ref()?;
        if outage.due? > now {
            return outage.due;
        }
        let tests = outage.failed_probes % TEST_EVERY == 3
            || outage.failure.action == Action::RetryOnce
            || self.is_out_of_patience(outage);
        let call = outage.calls.as_ref().and_then(VecDeque::front).filter(|_| !tests);
        let (mode, is_call) = (outage.mode, call.is_some());
        let request = call.map_or_else(
            || self.script.request(self.manifest.settings.first_step(mode), Question::test(), &[]),
            |open| open.request.clone(),
        );
        let reservation = match self.admit(&request, now) {
            Ok(reservation) => reservation,
            Err(wake) => return wake,
        };
        let outage = self.outage.as_mut()?;
        outage.due = None;
        let call = outage.calls.as_mut().filter(|_| is_call).and_then(VecDeque::pop_front);
        self.send(call.map_or_else(|| Asked::Test(mode, Box::new(request)), Asked::Call), reservation, true);
        None
    }

    /// Waits on, or stops the batch if the last probe, which is the test question, has failed too.
    pub(super) fn probe_failed(&mut self, failure: &Failure, was_test: bool) {
        self.blame_outage(None);
        let Some(outage) = &self.outage else { return };
        let (waited, is_first) = (outage.stopwatch.awake(), outage.failed_probes == 0);
        let limit = self.policy.max_outage;
        let is_hopeless = failure.wait.is_some_and(|wait| waited + wait > limit);
        if is_hopeless || (was_test && self.is_out_of_patience(outage)) {
            let reason = if self.has_answered() {
                format!(
                    "every call has failed for {} ({failure}); resume when the service is back",
                    duration(waited)
                )
            } else {
                format!("every call fails ({failure}); check the model, or resume when the service is back")
            };
            return self.stop(reason, false);
        }
        if is_first && self.has_answered() {
            self.history.progress.is_waiting = true;
            self.control.tell(Event::Warning(&format!(
                "{}: the service is down ({failure}); waiting for it for up to {} (--max-outage)",
                self.manifest.model.name,
                duration(limit)
            )));
        }
        if let Some(outage) = &mut self.outage {
            (outage.failure, outage.failed_probes) = (failure.clone(), outage.failed_probes + 1);
        }
        self.delay_probe(failure);
    }

    /// The service has answered a probe. The calls that the outage failed get all their retries again.
    pub(super) fn end_outage(&mut self) {
        let Some(outage) = self.outage.take() else { return };
        if let Some(calls) = outage.calls {
            calls.into_iter().rev().for_each(|open| self.ready.push_front(open));
            self.ready.iter_mut().for_each(|open| open.tries.renew());
        }
        if std::mem::take(&mut self.history.progress.is_waiting) {
            let waited = duration(outage.stopwatch.awake().max(Duration::from_secs(1)));
            self.control.tell(Event::Note(&format!(
                "{}: the service is back after {waited}",
                self.manifest.model.name
            )));
        }
    }
}
