//! What became of one answer. A failed call is never a wrong answer.

use std::ops::Range;

use serde::Serialize;

use super::rightness::{Match, Reference};
use super::written::Written;
use crate::batch::{Fault, ModeFields};
use crate::model::ErrorCode;
use crate::number::Number;
use crate::reply::tool_call::ends_in_call;
use crate::reply::{self, Rule};

/// The five outcomes that reports count apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// The rule finds a number, and it is right
    Right,
    /// The rule finds another number
    Wrong,
    /// The rule finds no number
    Unreadable,
    /// The reply was cut off, empty or refused, or its expression was unusable
    #[value(alias = "model-error")]
    ModelError,
    /// The call failed, which no accuracy counts
    #[value(alias = "infrastructure-error")]
    InfrastructureError,
}

/// An answer as one rule reads it.
pub(super) struct Reading {
    pub(super) verdict: Verdict,
    pub(super) number: Option<Written>,
    /// Whether it is right only because a quotient or a function's value may be shortened.
    pub(super) is_shortened: bool,
    /// The number's bytes in the reply.
    pub(super) span: Option<Range<usize>>,
}

impl Reading {
    pub(super) fn of(
        fields: &ModeFields<'_>,
        fault: Option<Fault>,
        rule: Rule,
        reference: &Reference<'_>,
    ) -> Self {
        let find = |answer| reply::find(rule, answer, reference.asked());
        let (found, otherwise) = match fault {
            // A model may write a tool call even where it was offered no tool.
            None if fields.answer.is_some_and(ends_in_call) => (None, Verdict::Unreadable),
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
        let span = found.as_ref().map(|found| found.span.clone());
        let number = found.map(|found| Written {
            value: found.value,
            decimals: found.decimals,
            is_percent: found.is_percent,
        });
        let number = number.or_else(|| bare.cloned().map(Written::plain));
        let Some(written) = &number else {
            return Self { verdict: otherwise, number, is_shortened: false, span };
        };
        let how = reference.judge(written);
        let verdict = if how.is_some() { Verdict::Right } else { Verdict::Wrong };
        Self { verdict, number, is_shortened: how == Some(Match::Shortened), span }
    }

    /// Whether `stated` and `last` take different numbers, where this is the reading of one of them.
    pub(super) fn differs_between_rules(
        &self,
        fields: &ModeFields<'_>,
        rule: Rule,
        reference: &Reference<'_>,
    ) -> bool {
        let other = match rule {
            Rule::Stated => Rule::Last,
            Rule::Last => Rule::Stated,
            _ => return false,
        };
        let other = Self::of(fields, None, other, reference);
        self.value() != other.value()
    }

    pub(super) fn value(&self) -> Option<&Number> {
        self.number.as_ref().map(|written| &written.value)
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
}
