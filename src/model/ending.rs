//! How a reply ended, and whether that makes it a whole answer.

use super::{Action, ErrorCode, Failure, Reply, Sampling};
use crate::text::excerpt;

/// The detail of a `truncated` error that no higher token limit would cure.
pub(crate) const LOOPED: &str = "the server stopped a reply that kept repeating itself";
/// The detail of an `empty_response` error that is the infrastructure's doing.
pub(crate) const NOTHING_GENERATED: &str = "no token was generated";
pub(crate) const MALFORMED_CALL: &str = "the model wrote a malformed tool call";
/// The finish reason of a reply that was stopped for the inline calculator.
pub(crate) const FALSE_EQUATION: &str = "false_equation";

/// What a finish reason means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Whole,
    TokenLimit,
    Looped,
    /// The caller stopped it, and will have it continued.
    Stopped,
    Refused,
    MalformedCall,
    /// The server gave up on the call.
    Aborted,
    Unknown,
}

impl Ending {
    pub(super) fn of(finish_reason: &str) -> Self {
        let reason = finish_reason.to_ascii_lowercase();
        // Gemini adds its own reason after a colon, as in `content_filter: RECITATION`.
        match reason.split(':').next().unwrap_or_default() {
            _ if reason.contains("malformed_function_call") => Self::MalformedCall,
            "stop" | "tool_calls" | "function_call" | "tool_use" | "end_turn" | "stop_sequence" | "eos"
            | "eos_token" | "complete" => Self::Whole,
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => Self::TokenLimit,
            FALSE_EQUATION => Self::Stopped,
            "repetition" => Self::Looped,
            "content_filter" | "refusal" | "safety" | "sensitive" | "recitation" | "prohibited_content" => {
                Self::Refused
            }
            "abort" | "aborted" | "cancelled" | "error" | "insufficient_system_resource" => Self::Aborted,
            _ => Self::Unknown,
        }
    }
}

impl Reply {
    fn ending(&self) -> Ending {
        let unstated = if self.looped { Ending::Looped } else { Ending::Whole };
        self.finish_reason.as_deref().map_or(unstated, Ending::of)
    }

    /// Ends the reply where it would have ended if the service had heeded the stop texts. Its usage stays
    /// as it was billed.
    pub(super) fn cut_at_stop(&mut self, sampling: &Sampling) {
        let Some(end) = sampling.first_stop(&self.content) else { return };
        self.content.truncate(end);
        self.tool_calls.clear();
        if matches!(self.ending(), Ending::Whole | Ending::TokenLimit | Ending::Looped) {
            self.finish_reason = Some("stop".into());
        }
    }

    /// The failure that this reply stands for, if something other than the model may have cut it short.
    pub(crate) fn interruption(&self) -> Option<Failure> {
        let reason = || excerpt(self.finish_reason.as_deref().unwrap_or_default(), 60);
        let failure = match self.ending() {
            Ending::Aborted => {
                Failure::passing(format!("the server broke off the reply (finish reason {})", reason()))
            }
            Ending::Unknown => Failure::new(
                ErrorCode::BadResponse,
                Action::RetryOnce,
                format!("the finish reason {} is not known to mean a whole reply", reason()),
            ),
            _ => return None,
        };
        Some(failure.instead_of(self))
    }

    /// Why the reply is no whole answer, as an error's code and detail.
    pub(crate) fn flaw(&self) -> Option<(ErrorCode, &'static str)> {
        Some(match self.ending() {
            Ending::Stopped => return None,
            Ending::TokenLimit => (ErrorCode::Truncated, ""),
            Ending::Looped => (ErrorCode::Truncated, LOOPED),
            Ending::Refused => (ErrorCode::Refused, ""),
            Ending::MalformedCall => (ErrorCode::BadExpression, MALFORMED_CALL),
            _ if self.refusal.is_some() => (ErrorCode::Refused, ""),
            _ if self.nothing_was_generated() => (ErrorCode::EmptyResponse, NOTHING_GENERATED),
            _ if self.content.trim().is_empty() && self.tool_calls.is_empty() => {
                (ErrorCode::EmptyResponse, "")
            }
            _ => return None,
        })
    }

    /// Whether the model never got to write: no text, no token, and no reason for stopping.
    pub(crate) fn nothing_was_generated(&self) -> bool {
        self.finish_reason.is_none() && self.usage.completion_tokens == Some(0) && !self.has_output()
    }

    pub(super) fn has_output(&self) -> bool {
        !self.content.is_empty() || self.reasoning.is_some() || !self.tool_calls.is_empty()
    }

    /// Whether the text ends in one short piece 30 times over, which is where Ollama gives up.
    pub(super) fn ends_in_a_loop(&self) -> bool {
        let text = if self.content.is_empty() { self.reasoning.as_deref() } else { Some(&*self.content) };
        let text = text.unwrap_or_default().as_bytes();
        (1..=32).any(|length| {
            let mut pieces = text.rchunks_exact(length);
            pieces.next().is_some_and(|last| pieces.take_while(|piece| *piece == last).count() >= 29)
        })
    }
}
