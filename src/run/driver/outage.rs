//! Telling an outage from the faults of single questions.
//!
//! An error of the infrastructure is recorded only once the service has answered a later call. While
//! that is in doubt, one probe at a time is sent: a call that has failed, or a test question that
//! shows whether the fault lies with those calls.

use std::time::Duration;

use crate::batch::Mode;
use crate::http::backoff;
use crate::model::{Action, Failure};
use crate::run::retry::Policy;

/// An outage is suspected when this many calls fail with no reply in between, provided that no more than
/// that are still in flight.
const FAILURES_IN_A_ROW: usize = 4;
/// Every eighth probe is the test question. The others repeat a failed call, so their replies are of use.
const TEST_EVERY: u32 = 8;
const FIRST_TEST: u32 = 3;

/// Whether a service works, as far as its failures show. It does no I/O and reads no clock: each `now` is
/// how long the process has been awake since some fixed moment.
pub(super) struct Health {
    policy: Policy,
    /// Whether the service has ever answered this batch. One that has not is not waited for.
    has_answered: bool,
    failures_in_a_row: usize,
    outage: Option<Outage>,
}

/// A time in which the service is not known to work.
struct Outage {
    began: Duration,
    /// The last one.
    failure: Failure,
    mode: Mode,
    /// Whether failures are put down to it, and so use up no retries. Until then it is only suspected.
    is_blamed: bool,
    failed_probes: u32,
    /// When the next probe leaves; `None` while one is in flight.
    due: Option<Duration>,
}

/// What a failure outside an outage leads to.
#[derive(Debug, PartialEq)]
pub(super) enum Suspicion {
    None,
    /// The test question is to decide.
    Doubt,
    /// The failures so far are the outage's.
    Blame,
    /// Nothing has ever answered at this address.
    Unreachable,
}

#[derive(Debug, PartialEq)]
pub(super) enum Probe {
    /// For this long, or else until the probe in flight has ended.
    Wait(Option<Duration>),
    /// A call that has failed.
    Call,
    Test(Mode),
}

/// What follows a probe that failed.
#[derive(Debug, PartialEq)]
pub(super) enum Patience {
    /// The outage is now certain, and will be waited out.
    Begins,
    Lasts,
    /// After this long.
    Ends(Duration),
}

impl Health {
    pub(super) fn new(policy: Policy, has_answered: bool) -> Self {
        Self { policy, has_answered, failures_in_a_row: 0, outage: None }
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered
    }

    /// Whether only probes may be sent.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.outage.is_some()
    }

    pub(super) fn is_blamed(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.is_blamed)
    }

    pub(super) fn answered(&mut self) {
        self.has_answered = true;
        self.failures_in_a_row = 0;
    }

    /// Takes in a failure, which `counts` if it is a new sign of an outage, while so many calls are `in_flight`.
    pub(super) fn failed(
        &mut self,
        failure: &Failure,
        mode: Mode,
        counts: bool,
        in_flight: usize,
        now: Duration,
    ) -> Suspicion {
        self.failures_in_a_row += usize::from(counts);
        if self.is_in_doubt() || self.failures_in_a_row < FAILURES_IN_A_ROW.max(in_flight) {
            return Suspicion::None;
        }
        self.doubt(failure, mode, now);
        match failure.action {
            Action::Reconnect if !self.has_answered => Suspicion::Unreachable,
            // Calls that may each be billed in full are not sent as probes.
            Action::RetryOnce => Suspicion::Doubt,
            _ => {
                self.blame();
                self.delay_probe(now);
                Suspicion::Blame
            }
        }
    }

    /// Lets the test question decide whether `failure` was the service's.
    pub(super) fn doubt(&mut self, failure: &Failure, mode: Mode, now: Duration) {
        let failure = failure.clone();
        self.outage =
            Some(Outage { began: now, failure, mode, is_blamed: false, failed_probes: 0, due: Some(now) });
    }

    pub(super) fn blame(&mut self) {
        if let Some(outage) = &mut self.outage {
            outage.is_blamed = true;
        }
    }

    /// What to send now, if there is a call that has failed or if there is none.
    pub(super) fn next_probe(&self, has_call: bool, now: Duration) -> Probe {
        let Some(outage @ Outage { due: Some(due), .. }) = &self.outage else { return Probe::Wait(None) };
        if *due > now {
            return Probe::Wait(Some(*due - now));
        }
        let needs_test = outage.failed_probes % TEST_EVERY == FIRST_TEST
            || outage.failure.action == Action::RetryOnce
            || self.is_out_of_patience(outage, now);
        if has_call && !needs_test { Probe::Call } else { Probe::Test(outage.mode) }
    }

    pub(super) fn probe_sent(&mut self) {
        if let Some(outage) = &mut self.outage {
            outage.due = None;
        }
    }

    /// Patience ends only with a failed test question, or with a wait that the service asks for and that is too long.
    pub(super) fn probe_failed(&mut self, failure: &Failure, was_test: bool, now: Duration) -> Patience {
        let Some(outage) = &self.outage else { return Patience::Lasts };
        let (waited, is_first) = (now.saturating_sub(outage.began), outage.failed_probes == 0);
        let is_hopeless = failure.wait.is_some_and(|wait| waited + wait > self.policy.max_outage);
        if is_hopeless || (was_test && self.is_out_of_patience(outage, now)) {
            return Patience::Ends(waited);
        }
        if let Some(outage) = &mut self.outage {
            outage.failure = failure.clone();
            outage.failed_probes += 1;
        }
        self.delay_probe(now);
        if is_first && self.has_answered { Patience::Begins } else { Patience::Lasts }
    }

    /// The service has answered a probe. Returns how long the outage lasted, if failures were put down to it.
    pub(super) fn end_outage(&mut self, now: Duration) -> Option<Duration> {
        let outage = self.outage.take()?;
        outage.is_blamed.then(|| now.saturating_sub(outage.began))
    }

    /// A service that has never answered gets no more probes than a call gets retries.
    fn is_out_of_patience(&self, outage: &Outage, now: Duration) -> bool {
        now.saturating_sub(outage.began) >= self.policy.max_outage
            || (!self.has_answered && outage.failed_probes >= self.policy.retries)
    }

    fn delay_probe(&mut self, now: Duration) {
        let Some(outage) = &mut self.outage else { return };
        let wait = backoff(self.policy.delay, outage.failed_probes + 1);
        // The last probe leaves when the time is up, unless the service has asked for a wait.
        outage.due = Some(match outage.failure.wait {
            Some(asked) => now + wait.max(asked),
            None => (now + wait).min(outage.began + self.policy.max_outage),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorCode;

    const SECOND: Duration = Duration::from_secs(1);

    fn health(has_answered: bool) -> Health {
        Health::new(
            Policy { timeout: SECOND, retries: 5, delay: SECOND, max_outage: 600 * SECOND },
            has_answered,
        )
    }

    fn failure(action: Action) -> Failure {
        Failure::new(ErrorCode::ServerError, action, "")
    }

    /// What the last of `count` failures leads to.
    fn fail(health: &mut Health, action: Action, count: usize, in_flight: usize) -> Option<Suspicion> {
        (0..count)
            .map(|_| health.failed(&failure(action), Mode::LlmOnly, true, in_flight, Duration::ZERO))
            .fold(None, |_, last| Some(last))
    }

    /// Fails every probe, and returns them with how long that went on.
    fn wait_out(health: &mut Health) -> (Vec<Probe>, Duration) {
        let (mut now, mut probes) = (Duration::ZERO, Vec::new());
        loop {
            match health.next_probe(true, now) {
                Probe::Wait(wait) => now += wait.unwrap(),
                probe => {
                    health.probe_sent();
                    assert_eq!(health.next_probe(true, now), Probe::Wait(None));
                    let patience = health.probe_failed(&failure(Action::Retry), probe != Probe::Call, now);
                    probes.push(probe);
                    if let Patience::Ends(waited) = patience {
                        return (probes, waited);
                    }
                }
            }
        }
    }

    #[test]
    fn failures_are_an_outage_only_in_a_row_and_once_few_calls_are_left_in_flight() {
        let mut health = health(true);
        assert_eq!(fail(&mut health, Action::Retry, 3, 0), Some(Suspicion::None));
        health.answered();
        assert_eq!(fail(&mut health, Action::Retry, 6, 7), Some(Suspicion::None));
        assert!(!health.is_in_doubt());
        assert_eq!(fail(&mut health, Action::Retry, 1, 7), Some(Suspicion::Blame));
        assert_eq!(health.end_outage(9 * SECOND), Some(9 * SECOND));
        assert!(!health.is_in_doubt());
    }

    #[test]
    fn a_service_that_has_answered_is_waited_for_until_the_time_is_up() {
        let mut health = health(true);
        fail(&mut health, Action::Reconnect, 4, 0);
        let (probes, waited) = wait_out(&mut health);
        let tests: Vec<_> = (0..12).filter(|at| probes[*at] != Probe::Call).collect();
        assert_eq!((tests, waited), (vec![3, 11], 600 * SECOND));
        assert_eq!(probes.last(), Some(&Probe::Test(Mode::LlmOnly)));
    }

    #[test]
    fn one_that_has_never_answered_is_not() {
        assert_eq!(fail(&mut health(false), Action::Reconnect, 4, 0), Some(Suspicion::Unreachable));
        let mut health = health(false);
        fail(&mut health, Action::Retry, 4, 0);
        assert_eq!(wait_out(&mut health).0.len(), 6);
    }

    #[test]
    fn calls_that_may_be_billed_in_full_are_no_probes() {
        let mut health = health(true);
        assert_eq!(fail(&mut health, Action::RetryOnce, 4, 0), Some(Suspicion::Doubt));
        assert_eq!(health.next_probe(true, Duration::ZERO), Probe::Test(Mode::LlmOnly));
        assert_eq!(health.end_outage(SECOND), None);
    }

    #[test]
    fn a_stated_wait_is_obeyed_unless_it_is_too_long() {
        let mut health = health(true);
        fail(&mut health, Action::Retry, 4, 0);
        let mut waiting = failure(Action::Retry);
        waiting.wait = Some(500 * SECOND);
        assert_eq!(health.probe_failed(&waiting, false, SECOND), Patience::Begins);
        assert_eq!(health.next_probe(true, SECOND), Probe::Wait(Some(500 * SECOND)));
        assert_eq!(health.probe_failed(&waiting, false, 501 * SECOND), Patience::Ends(501 * SECOND));
    }
}
