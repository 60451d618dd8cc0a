//! Whose doing the error in a record is.

use super::{Mode, Record};
use crate::model::{ErrorCode, LOOPED, NOTHING_GENERATED};

/// Why a mode failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Coded(ErrorCode),
    /// `truncated` because the reply went round in a loop, and not by the token limit.
    Looped,
    /// `empty_response` because the server generated nothing.
    NothingGenerated,
    /// No error was recorded, but the answer is a tool call that was never run.
    CallNotRun,
    /// In another program's wording.
    Worded {
        models_doing: bool,
    },
}

/// Words that put another program's error down to the infrastructure, whatever else it says.
const INFRASTRUCTURE_WORDS: [&str; 7] =
    ["timeout", "timed out", "connect", "http", "rate limit", "status", "server"];
/// Words that otherwise put it down to the model.
const MODEL_WORDS: [&str; 12] = [
    "empty",
    "truncat",
    "max tokens",
    "token limit",
    "refus",
    "content filter",
    "expression",
    "calculator",
    "evaluat",
    "syntax",
    "by zero",
    "no number",
];

impl Fault {
    pub(crate) fn of(error: Option<&str>) -> Option<Self> {
        let error = error.filter(|error| !error.trim().is_empty())?;
        if let Some(code) = ErrorCode::of(error) {
            return Some(match code {
                ErrorCode::Truncated if error.ends_with(LOOPED) => Self::Looped,
                ErrorCode::EmptyResponse if error.ends_with(NOTHING_GENERATED) => Self::NothingGenerated,
                code => Self::Coded(code),
            });
        }
        let text = error.to_lowercase().replace(['_', '-'], " ");
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        Some(Self::Worded { models_doing: !has(&INFRASTRUCTURE_WORDS) && has(&MODEL_WORDS) })
    }

    pub(crate) fn is_models_doing(self) -> bool {
        match self {
            Self::Coded(code) => code.is_models_doing(),
            Self::Looped => true,
            Self::NothingGenerated | Self::CallNotRun => false,
            Self::Worded { models_doing } => models_doing,
        }
    }

    /// `None` for another program's wording.
    pub(crate) fn code(self) -> Option<ErrorCode> {
        match self {
            Self::Coded(code) => Some(code),
            Self::Looped => Some(ErrorCode::Truncated),
            Self::NothingGenerated => Some(ErrorCode::EmptyResponse),
            Self::CallNotRun => Some(ErrorCode::BadResponse),
            Self::Worded { .. } => None,
        }
    }
}

impl Record {
    /// The fault of each mode, as far as the record alone tells.
    pub(crate) fn faults(&self) -> [Option<Fault>; 2] {
        Mode::BOTH.map(|mode| Fault::of(self.mode(mode).error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_programs_errors_are_the_infrastructures_unless_they_say_otherwise() {
        for (error, models_doing) in [
            ("Connection refused", false),
            ("HTTP 502: empty body", false),
            ("KeyError: 'choices'", false),
            ("calculator_error: invalid syntax", true),
            ("Empty reply", true),
            ("The model refused", true),
        ] {
            assert_eq!(Fault::of(Some(error)), Some(Fault::Worded { models_doing }), "{error}");
        }
        assert_eq!(Fault::of(Some("")), None);
    }
}
