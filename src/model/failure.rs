//! Why a call failed, whose doing that was, and what to do about it.

use std::fmt::{self, Display};
use std::time::Duration;

use super::Reply;

/// The stable first word of an `*_error` field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ErrorCode {
    Truncated,
    EmptyResponse,
    Refused,
    BadExpression,
    ToolLimit,
    Timeout,
    RateLimited,
    ServerError,
    NetworkError,
    BadResponse,
    BadRequest,
}

impl ErrorCode {
    pub(crate) const ALL: [Self; 11] = [
        Self::Truncated,
        Self::EmptyResponse,
        Self::Refused,
        Self::BadExpression,
        Self::ToolLimit,
        Self::Timeout,
        Self::RateLimited,
        Self::ServerError,
        Self::NetworkError,
        Self::BadResponse,
        Self::BadRequest,
    ];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Truncated => "truncated",
            Self::EmptyResponse => "empty_response",
            Self::Refused => "refused",
            Self::BadExpression => "bad_expression",
            Self::ToolLimit => "tool_limit",
            Self::Timeout => "timeout",
            Self::RateLimited => "rate_limited",
            Self::ServerError => "server_error",
            Self::NetworkError => "network_error",
            Self::BadResponse => "bad_response",
            Self::BadRequest => "bad_request",
        }
    }

    /// The code of an `*_error` field; `None` for another program's wording.
    pub(crate) fn of(error: &str) -> Option<Self> {
        let code = error.split_once(':').map_or(error, |(code, _)| code);
        Self::ALL.into_iter().find(|known| known.as_str() == code)
    }

    /// The model's doing counts against accuracy. The infrastructure's leaves the denominator.
    pub(crate) fn is_models_doing(self) -> bool {
        matches!(
            self,
            Self::Truncated | Self::EmptyResponse | Self::Refused | Self::BadExpression | Self::ToolLimit
        )
    }

    /// The text of an `*_error` field.
    pub(crate) fn with(self, detail: &str) -> String {
        if detail.is_empty() { self.as_str().into() } else { format!("{}: {detail}", self.as_str()) }
    }
}

/// What the caller should do about a [`Failure`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    /// Try again a bounded number of times, then record the error.
    Retry,
    /// Try again once, because the attempt may have been billed in full.
    RetryOnce,
    /// Too many calls: make fewer at once, and try again.
    SlowDown,
    /// As `SlowDown`, and the wait holds for all of the model's calls.
    Pause,
    /// Nothing takes the connection, which is never the fault of a question.
    Reconnect,
    /// Record the error for this question.
    Record,
    /// Stop this model's batch. A permanent fault needs another command, not a resume.
    StopModel { permanent: bool },
    /// Stop every batch that uses the same account.
    StopAccount,
}

/// A call that gave no reply.
#[derive(Debug, Clone)]
pub struct Failure {
    pub(crate) code: ErrorCode,
    /// It is stored and published, so it holds no key, account id, path or address. For a stop it
    /// includes the cure.
    pub(crate) detail: String,
    pub(crate) action: Action,
    /// The wait that the service asked for.
    pub(crate) wait: Option<Duration>,
    /// What the attempt cost, if that is known: zero for one that is not billed.
    pub(crate) cost: Option<f64>,
    /// Whether the request never got to the model, so that no service bills it.
    pub(crate) was_turned_away: bool,
    pub(crate) provider: Option<String>,
    /// The request field that the server does not take.
    pub(super) rejected_field: Option<&'static str>,
    /// The HTTP status that the server's error stands for.
    pub(super) status: Option<u64>,
}

impl Failure {
    /// A fault that may pass. The call is tried again, and in the end recorded as `server_error`.
    /// If every call fails so, that is an outage, which is waited out and not recorded.
    /// `detail` is stored in the batch.
    pub fn passing(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::ServerError, Action::Retry, detail)
    }

    /// A fault of the setup. The batch stops, records nothing for the question, and can be resumed.
    pub fn stop(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::ServerError, Action::StopModel { permanent: false }, detail)
    }

    pub(crate) fn new(code: ErrorCode, action: Action, detail: impl Into<String>) -> Self {
        Self {
            code,
            detail: detail.into(),
            action,
            wait: None,
            cost: None,
            was_turned_away: false,
            provider: None,
            rejected_field: None,
            status: None,
        }
    }

    /// This failure in place of a reply that cannot be used, with what that reply cost.
    pub(crate) fn instead_of(self, reply: &Reply) -> Self {
        Self { cost: reply.usage.cost, provider: reply.provider.clone(), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.code.with(&self.detail))
    }
}

impl std::error::Error for Failure {}
