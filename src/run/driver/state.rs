//! The states that a call passes through.

use std::time::Duration;

use tokio::time::Instant;

use crate::batch::journal::{Call, Entry, Step};
use crate::batch::{History, Mode};
use crate::error::Result;
use crate::model::{Action, Failure, Reply, Request};
use crate::operations::Operation;
use crate::prompt::Script;
use crate::run::money::Reservation;
use crate::run::retry::Tries;

/// The questions that a driver puts to a model, and what becomes of their calls.
pub(in crate::run) trait Tasks: Send {
    fn next(&mut self, history: &mut History) -> Result<Option<Task>>;

    /// The call that follows those of `task`; `None` once it has had all.
    fn next_call(&mut self, task: &Task, script: &Script) -> Option<(Step, Request)>;

    fn finish(&mut self, task: Task, history: &mut History) -> Result<()>;

    fn journal(&mut self, entry: &Entry) -> Result<()>;
}

/// A question that has been begun.
pub(in crate::run) struct Task {
    /// Among its batch's operations.
    pub(in crate::run) position: usize,
    pub(in crate::run) operation: Operation,
    /// Those that have ended.
    pub(in crate::run) calls: Vec<Call>,
    /// The failed attempts at its next one.
    pub(in crate::run) tries: Tries,
}

/// A task with its next call.
pub(super) struct Open {
    pub(super) task: Task,
    pub(super) step: Step,
    pub(super) request: Request,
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
