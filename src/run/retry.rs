//! One attempt at a call, and whether a failed one is worth another.

use std::time::Duration;

use super::clock::Stopwatch;
use crate::batch::journal::{Call, Entry};
use crate::batch::{Local, Manifest};
use crate::http::backoff;
use crate::model::{Action, ErrorCode, Failure, Model, Reply, Request};
use crate::spec::Limits;

/// With faults on 30% of attempts, twelve attempts lose one call in two million.
pub(super) const DEFAULT_RETRIES: u32 = 11;
pub(super) const DEFAULT_DELAY: Duration = Duration::from_millis(250);
pub(super) const DEFAULT_MAX_OUTAGE: Duration = Duration::from_secs(30 * 60);
/// A service that asks for a longer wait stops the batch instead.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

impl Local {
    /// `limits`, with those that it remembers where they say nothing.
    pub(crate) fn limits(&self, limits: Limits) -> Limits {
        Limits {
            retries: limits.retries.or(self.retries),
            retry_delay: limits.retry_delay.or(self.retry_delay_seconds),
            max_outage: limits.max_outage.or(self.max_outage_seconds),
            ..limits
        }
    }

    /// Keeps the limits that the manifest does not, for the next resume.
    pub(super) fn remember(&mut self, limits: &Limits) {
        self.max_cost = limits.max_cost.or(self.max_cost);
        self.device = limits.device.or(self.device);
        self.retries = limits.retries.or(self.retries);
        self.retry_delay_seconds = limits.retry_delay.or(self.retry_delay_seconds);
        self.max_outage_seconds = limits.max_outage.or(self.max_outage_seconds);
    }
}

/// How long a call may take, and how often it is tried again.
#[derive(Debug, Clone, Copy)]
pub(super) struct Policy {
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    pub(super) delay: Duration,
    /// How long a service that has answered before is waited for.
    pub(super) max_outage: Duration,
}

/// Makes one attempt, which `stopwatch` times. The reply has its latency, to the microsecond.
pub(super) async fn attempt(
    model: &dyn Model,
    request: &Request,
    timeout: Duration,
    stopwatch: &Stopwatch,
) -> Result<Reply, Failure> {
    let mut reply = tokio::select! {
        biased;
        outcome = model.complete(request) => outcome?,
        () = stopwatch.reach(timeout) => {
            let detail = format!("no whole reply within {} s", timeout.as_secs_f64());
            return Err(Failure::new(ErrorCode::Timeout, Action::RetryOnce, detail));
        }
    };
    let latency = reply.latency.unwrap_or_else(|| stopwatch.awake());
    reply.latency = Some(Duration::from_micros(latency.as_micros() as u64));
    reply.usage.cost = reply.usage.cost.filter(|cost| *cost == 0.0 || (cost.is_normal() && *cost > 0.0));
    reply.interruption().map_or(Ok(reply), Err)
}

/// The failed attempts at one call.
#[derive(Debug, Default)]
pub(super) struct Tries {
    /// When the first attempt began.
    pub(super) started: Option<String>,
    /// Those of earlier runs included.
    pub(super) failed: u32,
    /// The kinds of failure that have had their one retry.
    pub(super) spent: Vec<ErrorCode>,
    retried: u32,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Again(Duration),
    GiveUp,
    Stop { reason: String, permanent: bool, account: bool },
}

impl Tries {
    /// A question's calls in the journal, and the failed attempts at its next one.
    pub(super) fn replay(entries: Vec<Entry>) -> (Vec<Call>, Self) {
        let (mut calls, mut tries) = (Vec::new(), Self::default());
        for entry in entries {
            if let Entry::Call(call) = entry {
                calls.push(*call);
                tries = Self::default();
            } else if let Entry::Attempt(attempt) = entry {
                tries.failed += 1;
                tries
                    .spent
                    .extend(ErrorCode::of(&attempt.error).filter(|code| *code == ErrorCode::EmptyResponse));
            }
        }
        (calls, tries)
    }

    pub(super) fn may_retry_once(&self, code: ErrorCode, policy: Policy) -> bool {
        policy.retries > 0 && !self.spent.contains(&code)
    }

    /// Restores the retries after an outage. The single retry of a timeout or an empty reply stays used,
    /// because each such attempt may be billed in full.
    pub(super) fn renew(&mut self) {
        self.retried = 0;
    }

    /// The verdict on a failure that uses up no retry.
    pub(super) fn in_outage(&mut self, failure: &Failure, policy: Policy) -> Verdict {
        self.failed += 1;
        Self::default().after(failure, Policy { retries: 1, ..policy })
    }

    pub(super) fn after(&mut self, failure: &Failure, policy: Policy) -> Verdict {
        let stop = |permanent, account| Verdict::Stop { reason: failure.detail.clone(), permanent, account };
        self.failed += 1;
        let failures = match failure.action {
            Action::StopModel { permanent } => return stop(permanent, false),
            Action::StopAccount => return stop(false, true),
            Action::RetryOnce if self.may_retry_once(failure.code, policy) => {
                self.spent.push(failure.code);
                1
            }
            Action::Retry | Action::SlowDown | Action::Pause | Action::Reconnect
                if self.retried < policy.retries =>
            {
                self.retried += 1;
                self.retried
            }
            _ => return Verdict::GiveUp,
        };
        let delay = match failure.wait {
            Some(wait) if wait > LONGEST_WAIT => {
                let minutes = wait.as_secs().div_ceil(60);
                let reason = format!("{failure}; the service asks for a wait of {minutes} minutes");
                return Verdict::Stop { reason, permanent: false, account: false };
            }
            Some(wait) => backoff(policy.delay, failures).max(wait + backoff(policy.delay, 1) / 2),
            None => backoff(policy.delay, failures),
        };
        tracing::debug!("retry {failures} in {:.3} s, after {failure}", delay.as_secs_f64());
        Verdict::Again(delay)
    }
}

impl Policy {
    /// As `limits` say, else as the batch began, else the defaults.
    pub(super) fn new(limits: &Limits, manifest: &Manifest, local: &Local) -> Self {
        let duration = |seconds: Option<f64>| Duration::try_from_secs_f64(seconds?.min(Limits::MOST)).ok();
        let timeout = limits.timeout.or(manifest.timeout_seconds);
        Self {
            timeout: duration(timeout).unwrap_or(manifest.backend.capabilities().timeout),
            retries: local.retries.unwrap_or(DEFAULT_RETRIES),
            delay: duration(local.retry_delay_seconds).unwrap_or(DEFAULT_DELAY),
            max_outage: duration(limits.max_outage.or(local.max_outage_seconds))
                .unwrap_or(DEFAULT_MAX_OUTAGE),
        }
    }
}
