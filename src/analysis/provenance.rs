//! Where the number of a calculator-mode answer came from.

use std::collections::HashSet;

use serde::Serialize;

use super::rightness::Reference;
use super::verdict::{Reading, Verdict};
use crate::batch::Fault;
use crate::calculator;
use crate::model::ErrorCode;
use crate::number::Number;
use crate::number::lexer::superscript;
use crate::reply;

/// How far an expression can be traced to its question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grounding {
    /// It computes something, and every number in it is in the question.
    Grounded,
    /// It is a number and no more, so the calculator only hands it back.
    AlreadyAnAnswer,
    /// It has a number that the question lacks.
    Unverifiable,
}

/// Words that bring a number into a question without spelling it.
const IMPLIED: [(&[&str], &[&str]); 8] = [
    (&["twice", "double", "doubled", "doubles", "pair", "pairs"], &["2"]),
    (&["half", "halved", "square", "squared", "sqrt"], &["2", "0.5"]),
    (&["thrice", "triple", "tripled", "triples", "third", "thirds", "cube", "cubed"], &["3"]),
    (&["quarter", "quarters", "quadruple", "quadrupled", "fourth", "fourths"], &["4", "0.25"]),
    (&["dozen", "dozens"], &["12"]),
    (&["thousand"], &["1e3"]),
    (&["million"], &["1e6"]),
    (&["billion"], &["1e9"]),
];

/// Tests `expression` against `question`. Numbers match by value, whatever their sign and spelling.
pub(crate) fn grounding(question: &str, expression: &str) -> Grounding {
    let Some(operands) = calculator::operands(expression) else { return Grounding::Unverifiable };
    if !operands.computes && !operands.literals.is_empty() {
        return Grounding::AlreadyAnAnswer;
    }
    let mut missing: HashSet<_> = operands.literals.into_iter().collect();
    // The plainest source first: most expressions need no other.
    for source in [spelled, calculated, implied] {
        for number in source(question) {
            missing.remove(&number.abs());
        }
        if missing.is_empty() {
            return Grounding::Grounded;
        }
    }
    Grounding::Unverifiable
}

fn spelled(question: &str) -> Vec<Number> {
    reply::numbers(question)
}

/// The numbers of each word on its own: 0.75 for `3/4`, and 1.5 for `1.5 million`.
fn calculated(question: &str) -> Vec<Number> {
    let words =
        question.split_whitespace().map(|word| word.trim_matches(['?', '.', ',', ':', ';', '=', '(', ')']));
    let literals = words.clone().filter_map(calculator::operands).flat_map(|found| found.literals);
    literals.chain(words.filter_map(Number::parse)).collect()
}

/// The numbers behind percentages, raised digits, and words such as "half".
fn implied(question: &str) -> Vec<Number> {
    let text = question.to_lowercase().replace('√', " sqrt ");
    let has = |wanted: &[&str]| text.split(|c: char| !c.is_alphabetic()).any(|word| wanted.contains(&word));
    let words = IMPLIED.iter().filter(|(words, _)| has(words)).flat_map(|(_, numbers)| *numbers);
    let mut numbers: Vec<_> = words.filter_map(|number| Number::parse(number)).collect();
    let mut rest = text.as_str();
    while let Some(next) = rest.chars().next() {
        let raised = superscript(rest);
        numbers.extend(raised.map(|(power, _)| Number::from(power)));
        rest = raised.map_or(&rest[next.len_utf8()..], |(_, after)| after);
    }
    let percent = text.replace("per cent", "%").replace("percent", "%");
    let parts: Vec<_> = percent.split('%').collect();
    // Before a number, the sign is a remainder's.
    for around in parts.windows(2).filter(|around| !around[1].trim_start().starts_with(char::is_numeric)) {
        numbers.push(100.into());
        numbers.extend(spelled(around[0]).last().map(|share| share * &Number::power_of_ten(-2)));
    }
    numbers
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    Computed,
    Miscopied,
    ModelAuthored,
    NotVerifiable,
    /// The mode gave no number to trace.
    NoNumber,
}

impl Source {
    pub(super) const HEADINGS: [(Self, &str); 5] = [
        (Self::Computed, "computed"),
        (Self::Miscopied, "miscopied"),
        (Self::ModelAuthored, "model-authored"),
        (Self::NotVerifiable, "not verifiable"),
        (Self::NoNumber, "without a number"),
    ];
}

/// The step that first failed an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Failure {
    WrongExpression,
    FailedEvaluation,
    Miscopy,
    /// No tool was called, or the reply was cut off, refused, unreadable or rounded too far.
    Other,
}

impl Failure {
    pub(super) const HEADINGS: [(Self, &str); 4] = [
        (Self::WrongExpression, "wrong expression"),
        (Self::FailedEvaluation, "failed evaluation"),
        (Self::Miscopy, "miscopy"),
        (Self::Other, "other"),
    ];
}

/// What a model did with a wrong result from its calculator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trust {
    Copied,
    Right,
    /// Another number, or none.
    Other,
}

impl Trust {
    /// `None` unless the fault alone made the result wrong, and the model got to reply.
    pub(super) fn of(
        reference: &Reference<'_>,
        computed: &Number,
        shown: &Number,
        reading: &Reading,
    ) -> Option<Self> {
        if !reference.accepts_computed(computed) || reference.accepts_computed(shown) {
            return None;
        }
        match reading.verdict {
            Verdict::InfrastructureError => None,
            Verdict::Right => Some(Self::Right),
            _ if reading.number.as_ref().is_some_and(|answer| reference.is_copy(answer, shown)) => {
                Some(Self::Copied)
            }
            _ => Some(Self::Other),
        }
    }
}

/// What the calculator did for one answer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Aid {
    pub(super) source: Source,
    pub(super) failure: Option<Failure>,
    pub(super) calculator_right: bool,
}

impl Aid {
    pub(super) fn of(
        reference: &Reference<'_>,
        expression: Option<&str>,
        computed: Option<&Number>,
        fault: Option<Fault>,
        reading: &Reading,
    ) -> Self {
        let changed = reading
            .number
            .as_ref()
            .zip(computed)
            .is_some_and(|(answer, computed)| !reference.is_copy(answer, computed));
        let source = match (&reading.number, computed) {
            (None, _) => Source::NoNumber,
            (_, None) => Source::ModelAuthored,
            _ => match expression.map(|expression| grounding(reference.question, expression)) {
                Some(Grounding::AlreadyAnAnswer) => Source::ModelAuthored,
                _ if changed => Source::Miscopied,
                Some(Grounding::Grounded) => Source::Computed,
                Some(Grounding::Unverifiable) | None => Source::NotVerifiable,
            },
        };
        let calculator_right = computed.is_some_and(|computed| reference.accepts_computed(computed));
        let unusable = match fault.and_then(Fault::code) {
            Some(code) => code == ErrorCode::BadExpression,
            None => expression.is_some(),
        };
        let failure = (reading.verdict != Verdict::Right).then_some(match computed {
            None if unusable => Failure::FailedEvaluation,
            Some(_) if !calculator_right => Failure::WrongExpression,
            _ if changed => Failure::Miscopy,
            _ => Failure::Other,
        });
        Self { source, failure, calculator_right }
    }
}

#[cfg(test)]
mod tests {
    use super::Grounding::*;
    use super::*;

    #[test]
    fn numbers_are_matched_by_value() {
        for (question, expression, expected) in [
            ("What is 347 × 82?", "347 * 82", Grounded),
            ("What is 347 × 82?", "347 + 82", Grounded),
            ("What is 1,200.50 minus -3?", "1200.5 + 3", Grounded),
            ("ninety-nine plus one", "99 + 1", Grounded),
            ("What is 15% of 240?", "0.15 * 240", Grounded),
            ("What is fifteen percent of 240?", "15 / 100 * 240", Grounded),
            ("What is 3/4 of 80?", "3 * 80 / 4", Grounded),
            ("What is 3/4 of 80?", "0.75 * 80", Grounded),
            ("What is 1.5 million over 7²?", "1.5 * 1000000 / 7^2", Grounded),
            ("What is 17 squared?", "17^2", Grounded),
            ("Halve it: what is half of 0xFF?", "255 / 2", Grounded),
            ("What is the square root of 1?", "sqrt(1)", Grounded),
            ("What is 2 factorial?", "2!", Grounded),
            ("What is 347 × 82?", "28454", AlreadyAnAnswer),
            ("What is 7 - 9?", "(-2)", AlreadyAnAnswer),
            ("What is 7 × 1?", "7", AlreadyAnAnswer),
            ("What is 347 × 82?", "28,454.0", AlreadyAnAnswer),
            ("What is 347 × 82?", "28454 + 0", Unverifiable),
            ("What is 347 × 82?", "347 * 80 + 694", Unverifiable),
            ("What is 347 × 82?", "3.47 * 82", Unverifiable),
            ("What is 17 % 5?", "100 - 17", Unverifiable),
            ("What is 15% of 240?", "15 * 2.4", Unverifiable),
            ("What is 347 × 82?", "347 *", Unverifiable),
        ] {
            assert_eq!(grounding(question, expression), expected, "{expression} for {question}");
        }
    }
}
