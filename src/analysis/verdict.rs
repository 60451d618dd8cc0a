//! What became of one answer. A failed call is never a wrong answer.

use serde::Serialize;

use super::rightness::{Reference, Written};
use crate::batch::ModeFields;
use crate::extract::{self, Rule};
use crate::model::ErrorCode;
use crate::number::Number;

/// The five outcomes that reports count apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Right,
    Wrong,
    /// The reply came, and the rule finds no number in it.
    Unreadable,
    ModelError,
    /// The only outcome that leaves the denominator.
    InfrastructureError,
}

/// Why a mode failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Coded(ErrorCode),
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
    pub(super) fn of(error: Option<&str>) -> Option<Self> {
        let error = error.filter(|error| !error.trim().is_empty())?;
        if let Some(code) = ErrorCode::of(error) {
            return Some(Self::Coded(code));
        }
        let text = error.to_lowercase().replace(['_', '-'], " ");
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        Some(Self::Worded { models_doing: !has(&INFRASTRUCTURE_WORDS) && has(&MODEL_WORDS) })
    }

    pub(super) fn is_models_doing(self) -> bool {
        match self {
            Self::Coded(code) => code.is_models_doing(),
            Self::Worded { models_doing } => models_doing,
        }
    }
}

/// An answer as one rule reads it.
pub(super) struct Reading {
    pub(super) verdict: Verdict,
    number: Option<(Number, Option<u32>)>,
}

impl Reading {
    pub(super) fn of(
        fields: &ModeFields<'_>,
        fault: Option<Fault>,
        rule: Rule,
        reference: &Reference<'_>,
    ) -> Self {
        let find = |answer| extract::find(rule, answer, Some(reference.question));
        let (found, otherwise) = match fault {
            None => (fields.answer.and_then(find), Verdict::Unreadable),
            Some(Fault::Coded(ErrorCode::Truncated)) => {
                let complete = |answer| match rule {
                    Rule::Tagged => find(answer),
                    Rule::First => find(answer).filter(|found| ends_a_number(&answer[found.span.end..])),
                    _ => None,
                };
                (fields.answer.and_then(complete), Verdict::ModelError)
            }
            Some(fault) if fault.is_models_doing() => (None, Verdict::ModelError),
            Some(_) => (None, Verdict::InfrastructureError),
        };
        // Another program may have kept the number without the reply.
        let bare = fields.result.filter(|_| fault.is_none() && fields.answer.is_none());
        let number = found.map(|found| (found.value, found.decimals));
        let number = number.or_else(|| bare.map(|result| (result.clone(), result.decimal_places())));
        let mut reading = Self { verdict: otherwise, number };
        if let Some(written) = reading.written() {
            reading.verdict = if reference.accepts(written) { Verdict::Right } else { Verdict::Wrong };
        }
        reading
    }

    pub(super) fn written(&self) -> Option<Written<'_>> {
        self.number.as_ref().map(|(value, decimals)| Written { value, decimals: *decimals })
    }
}

/// Whether `rest`, all that came between a number and the cut, shows that the number had ended.
fn ends_a_number(rest: &str) -> bool {
    const JOINERS: [&str; 12] = ["", ",", "-", "/", "*", "x", "×", "·", "^", "and", "point", "over"];
    // Only a word that a space follows is known to be whole.
    let whole_words = rest.rsplit_once(char::is_whitespace).map_or("", |(whole, _)| whole);
    rest.contains('\n')
        || rest.starts_with([')', ']', '?', ';', '<', '$', '%', '"', '`'])
        || whole_words.split(char::is_whitespace).any(|word| !JOINERS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_at_the_cut_may_have_gone_on() {
        for rest in ["", ".", ",4", " ", " mill", "-t", " and tw", ", ", " × 10^", " 2/"] {
            assert!(!ends_a_number(rest), "{rest:?}");
        }
        for rest in ["\n", ". ", ". Th", " is the", ", which i", ")", "<|im"] {
            assert!(ends_a_number(rest), "{rest:?}");
        }
    }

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
