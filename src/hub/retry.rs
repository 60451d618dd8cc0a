//! Trying a request to the Hub again, and waiting out its rate limits.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use crate::error::{Error, ErrorKind, Result};
use crate::events::{Event, Listener};
use crate::http::{self, Transport};

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// The Hub's limits are per five minutes, apart from the one on commits, which is per hour.
const LONGEST_WAIT: Duration = Duration::from_secs(360);
/// A machine without a network should learn that soon.
const CONNECTS: u32 = 3;

pub(super) type Attempt<T> = std::result::Result<T, AttemptError>;

/// Why an attempt failed.
pub(super) enum AttemptError {
    Transient(TransientError),
    Permanent(Error),
}

/// A failure that may pass.
pub(super) struct TransientError {
    cause: String,
    /// The wait that the Hub asked for.
    asked: Option<Duration>,
    connected: bool,
    /// Of the error, if no attempt follows.
    pub(super) kind: ErrorKind,
}

impl TransientError {
    pub(super) fn answered(cause: String, status: StatusCode, headers: &HeaderMap) -> Self {
        Self { cause, asked: asked_wait(status, headers), connected: true, kind: ErrorKind::Failed }
    }

    pub(super) fn unanswered(cause: &Transport) -> Self {
        let connected = !matches!(cause, Transport::Connect(_));
        Self { cause: cause.to_string(), asked: None, connected, kind: ErrorKind::Failed }
    }
}

impl From<Transport> for AttemptError {
    fn from(cause: Transport) -> Self {
        Self::Transient(TransientError::unanswered(&cause))
    }
}

impl From<Error> for AttemptError {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

/// How often one task is tried. Its error reads "`subject`: cannot `task`: …".
pub(super) struct Retries<'a> {
    pub(super) subject: &'a str,
    pub(super) task: &'a str,
    pub(super) attempts: u32,
    pub(super) listener: &'a Listener,
}

impl Retries<'_> {
    /// Retries `attempt` after each transient error. `downloaded` says how many bytes are here so far.
    /// Whenever it grows, the count of failures starts again, so a download that breaks off often but
    /// makes progress is not given up.
    pub(super) async fn persist<T, F: Future<Output = Attempt<T>>>(
        &self,
        downloaded: impl Fn() -> u64,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let (mut failures, mut highest) = (0, downloaded());
        loop {
            let transient = match attempt().await {
                Ok(value) => return Ok(value),
                Err(AttemptError::Permanent(error)) => return Err(error),
                Err(AttemptError::Transient(transient)) => transient,
            };
            failures = if downloaded() > highest { 1 } else { failures + 1 };
            highest = highest.max(downloaded());
            self.wait(transient, failures).await?;
        }
    }

    /// Waits before the attempt that follows so many `failures`, or gives up.
    pub(super) async fn wait(&self, transient: TransientError, failures: u32) -> Result<()> {
        let (Self { subject, task, .. }, TransientError { cause, asked, connected, kind }) =
            (self, transient);
        let wait = asked.unwrap_or_else(|| http::backoff(FIRST_WAIT, failures));
        if failures >= if connected { self.attempts } else { CONNECTS } || wait > LONGEST_WAIT {
            let when = match asked.map(|wait| wait.as_secs().div_ceil(60)) {
                Some(minutes @ 2..) => format!("in {minutes} minutes"),
                _ if connected => "later".into(),
                _ => "once the network is back".into(),
            };
            let message = format!("{subject}: cannot {task}: {cause}; run the same command again {when}");
            return Err(Error::new(kind, message));
        }
        let seconds = wait.as_secs_f64().ceil();
        (self.listener)(Event::Note(&format!("Cannot {task} yet ({cause}); trying again in {seconds} s")));
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

/// How long the Hub asks a client to wait.
fn asked_wait(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let reset = (status == StatusCode::TOO_MANY_REQUESTS).then(|| limit_reset(headers));
    reset.flatten().or_else(|| http::retry_after(headers))
}

/// The wait until a used-up limit resets, and a second more. For `RateLimit: "api";r=0;t=55` it is 56
/// seconds.
fn limit_reset(headers: &HeaderMap) -> Option<Duration> {
    let limits = headers.get("ratelimit")?.to_str().ok()?.split(',');
    let resets = limits.filter_map(|limit| {
        let value =
            |name| limit.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u32>().ok());
        value("t=").filter(|_| value("r=").unwrap_or(0) == 0)
    });
    resets.max().map(|seconds| Duration::from_secs(u64::from(seconds) + 1))
}
