//! Riding out an outage: what the driver does as its [`Health`](super::outage::Health) says.

use std::time::Duration;

use tokio::time::Instant;

use super::Driver;
use super::outage::{Patience, Probe, Suspicion};
use super::state::{Asked, Held, Open, Waiting};
use crate::batch::Mode;
use crate::events::Event;
use crate::model::Failure;
use crate::prompt::Question;
use crate::text::duration;

/// An outage is also suspected when so many failures wait to be recorded, which catches one mode that always
/// fails while the other works.
const MOST_HELD: usize = 20;

impl Driver<'_> {
    /// Takes in a failure, which `counts` if it is a new sign of an outage.
    pub(super) fn suspect(&mut self, failure: &Failure, mode: Mode, counts: bool) {
        match self.health.failed(failure, mode, counts, self.in_flight.len(), self.stopwatch.awake()) {
            Suspicion::Blame => self.blame_outage(None),
            Suspicion::Unreachable => self.stop(failure.detail.clone(), false),
            Suspicion::None if !self.health.is_in_doubt() && self.held.len() >= MOST_HELD => {
                self.doubt_for_held()
            }
            Suspicion::None | Suspicion::Doubt => {}
        }
    }

    /// Lets the test question decide on the held calls.
    pub(super) fn doubt_for_held(&mut self) {
        if let Some(Held { open, failure, .. }) = self.held.first() {
            self.health.doubt(failure, open.step.mode(), self.stopwatch.awake());
        }
    }

    /// Blames the outage for every failure so far, so that those calls are asked again and not recorded.
    /// `open` is a call that has just failed.
    pub(super) fn blame_outage(&mut self, open: Option<Box<Open>>) {
        if !self.health.is_in_doubt() {
            return;
        }
        self.health.blame();
        let waiting = std::mem::take(&mut self.waiting).into_values().map(|Waiting { open, .. }| open);
        let held = self.held.extract_if(.., |held| !held.is_rejected()).map(|held| held.open);
        self.parked.extend(waiting.chain(held).chain(open));
        self.slots_kept = 0;
    }

    /// Sends the next probe if it is due, and otherwise says when it will be.
    pub(super) fn probe(&mut self, now: Instant) -> Option<Instant> {
        let asked = match self.health.next_probe(!self.parked.is_empty(), self.stopwatch.awake()) {
            Probe::Wait(wait) => return wait.map(|wait| now + wait),
            Probe::Call => Asked::Call(self.parked.pop_front()?),
            Probe::Test(mode) => {
                let request = self.script.request(self.script.first_step(mode), Question::test(), &[]);
                Asked::Test(mode, Box::new(request))
            }
        };
        match self.admit(asked.request(), now) {
            Ok(reservation) => {
                self.health.probe_sent();
                self.send(asked, reservation, true);
                None
            }
            Err(wake) => {
                if let Asked::Call(open) = asked {
                    self.parked.push_front(open);
                }
                wake
            }
        }
    }

    pub(super) fn probe_failed(&mut self, failure: &Failure, was_test: bool) {
        self.blame_outage(None);
        match self.health.probe_failed(failure, was_test, self.stopwatch.awake()) {
            Patience::Lasts => {}
            Patience::Begins => {
                self.history.progress.is_waiting = true;
                self.control.tell(Event::Warning(&format!(
                    "{}: the service is down ({failure}); waiting for it for up to {} (--max-outage)",
                    self.manifest.model.name,
                    duration(self.policy.max_outage)
                )));
            }
            Patience::Ends(waited) if self.health.has_answered() => {
                let waited = duration(waited);
                self.stop(
                    format!(
                        "every call has failed for {waited} ({failure}); resume when the service is back"
                    ),
                    false,
                );
            }
            Patience::Ends(_) => {
                self.stop(
                    format!(
                        "every call fails ({failure}); check the model, or resume when the service is back"
                    ),
                    false,
                );
            }
        }
    }

    /// The service has answered a probe. The calls that the outage failed get all their retries again.
    pub(super) fn end_outage(&mut self) {
        let Some(waited) = self.health.end_outage(self.stopwatch.awake()) else { return };
        while let Some(open) = self.parked.pop_back() {
            self.ready.push_front(open);
        }
        self.ready.iter_mut().for_each(|open| open.task.tries.renew());
        if self.history.progress.is_waiting {
            self.history.progress.is_waiting = false;
            let waited = duration(waited.max(Duration::from_secs(1)));
            self.control.tell(Event::Note(&format!(
                "{}: the service is back after {waited}",
                self.manifest.model.name
            )));
        }
    }
}
