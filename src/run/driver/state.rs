//! The states that a call passes through, and the state of an outage.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::batch::Mode;
use crate::batch::journal::{Call, Step};
use crate::model::{Action, Failure, Reply, Request};
use crate::operations::Operation;
use crate::run::clock::Stopwatch;
use crate::run::money::Reservation;
use crate::run::retry::Tries;

/// A question that has been begun, with its next call.
pub(super) struct Open {
    pub(super) position: usize,
    pub(super) operation: Operation,
    pub(super) calls: Vec<Call>,
    pub(super) step: Step,
    pub(super) request: Request,
    pub(super) tries: Tries,
    /// Whether one of its failures has counted towards suspecting an outage. Each call counts once, or a
    /// question that always fails would pass for an outage.
    pub(super) was_suspected: bool,
}

/// What an attempt is for.
pub(super) enum Asked {
    Call(Box<Open>),
    /// The test question, whose reply is not kept.
    Test(Mode, Box<Request>),
}

impl Asked {
    pub(super) fn request(&self) -> &Request {
        match self {
            Self::Call(open) => &open.request,
            Self::Test(_, request) => request,
        }
    }
}

/// An attempt that has ended.
pub(super) struct Completed {
    pub(super) asked: Asked,
    pub(super) is_probe: bool,
    pub(super) began: Instant,
    /// How long it took, and how long the process stood still meanwhile.
    pub(super) took: Duration,
    pub(super) paused: Duration,
    pub(super) reservation: Reservation,
    pub(super) outcome: std::result::Result<Reply, Failure>,
}

/// A call that waits for its retry. After a rate limit it keeps its slot meanwhile.
pub(super) struct Waiting {
    pub(super) open: Box<Open>,
    pub(super) keeps_slot: bool,
}

/// A call that the infrastructure failed for good. It is recorded once the model answers a later
/// call in that mode, which shows that the fault is the question's and no outage.
pub(super) struct Held {
    pub(super) open: Box<Open>,
    pub(super) failure: Failure,
    pub(super) since: Instant,
}

impl Held {
    /// Whether the service turned it down, which is no sign of an outage.
    pub(super) fn is_rejected(&self) -> bool {
        self.failure.action == Action::Record
    }
}

/// A time in which the service is not known to work.
pub(super) struct Outage {
    pub(super) stopwatch: Stopwatch,
    /// The last one.
    pub(super) failure: Failure,
    pub(super) mode: Mode,
    /// `None` while the outage is only suspected. Once it is blamed for the failures, the calls to ask
    /// again.
    pub(super) calls: Option<VecDeque<Box<Open>>>,
    pub(super) failed_probes: u32,
    /// When the next probe leaves; `None` while one is in flight.
    pub(super) due: Option<Instant>,
}

impl Outage {
    /// Whether failures are put down to it, and so use up no retries.
    pub(super) fn is_blamed(&self) -> bool {
        self.calls.is_some()
    }
}
