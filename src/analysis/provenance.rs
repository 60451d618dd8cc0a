//! Where the number of a calculator-mode answer came from.

use std::collections::HashSet;

use serde::Serialize;

use super::calls::Calls;
use super::rightness::Reference;
use super::verdict::{Reading, Verdict};
use super::written::Written;
use crate::batch::{Calculator, Fault};
use crate::calculator;
use crate::model::ErrorCode;
use crate::number::Number;
use crate::number::lexer::superscript;
use crate::reply;

/// How far an expression can be traced to its question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grounding {
    /// It computes something, and every number in it is in the question, or is an earlier result of that kind.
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
    grounding_after(question, expression, &[])
}

/// The same where the calculator has shown the model `earlier` results, which it may have rounded.
fn grounding_after(question: &str, expression: &str, earlier: &[Number]) -> Grounding {
    let Some(operands) = calculator::operands(expression) else { return Grounding::Unverifiable };
    let is_bare = !operands.computes && !operands.literals.is_empty();
    let mut missing: HashSet<_> = operands.literals.into_iter().collect();
    missing.retain(|literal| {
        !earlier.iter().any(|result| Written::plain(literal.clone()).stands_for(&result.abs()))
    });
    if is_bare && !missing.is_empty() {
        return Grounding::AlreadyAnAnswer;
    }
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
    /// The reply was cut off, refused, unreadable or rounded too far.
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

/// The use of the calculator that a record states.
#[derive(Clone, Copy)]
pub(super) struct Used<'a> {
    pub(super) expression: Option<&'a str>,
    pub(super) result: Option<&'a Number>,
    pub(super) calculator: Calculator,
}

/// Each result in `calls`, and how far it can be traced. The model saw only those of its earlier replies.
fn chain<'a>(question: &str, calls: Calls<'a>) -> Vec<(&'a Number, Grounding)> {
    let mut chain: Vec<(&Number, Grounding)> = Vec::new();
    for call in calls.each() {
        let grounded = chain.iter().filter(|(_, grounding)| *grounding == Grounding::Grounded);
        let earlier: Vec<_> = grounded.map(|(result, _)| (*result).clone()).collect();
        for used in &call.calculations {
            if let (Some(expression), Some(result)) = (&used.expression, &used.result) {
                chain.push((result, grounding_after(question, expression, &earlier)));
            }
        }
    }
    chain
}

/// What the calculator did for one answer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Aid {
    pub(super) source: Source,
    pub(super) failure: Option<Failure>,
    pub(super) was_used: bool,
    /// `None` unless it was asked for the answer.
    pub(super) calculator_right: Option<bool>,
}

impl Aid {
    pub(super) fn of(
        reference: &Reference<'_>,
        last: Used<'_>,
        calls: Calls<'_>,
        fault: Option<Fault>,
        reading: &Reading,
    ) -> Self {
        let is_copied =
            |result: &Number| reading.number.as_ref().is_some_and(|answer| reference.is_copy(answer, result));
        let is_optional = last.calculator != Calculator::TwoStep;
        let chain = if is_optional { chain(reference.question, calls) } else { Vec::new() };
        // A model may go on to check the result that it then gives.
        let mut copied: Vec<_> = chain.iter().filter(|(result, _)| is_copied(result)).collect();
        copied.sort_by_key(|(_, grounding)| *grounding == Grounding::Grounded);
        if last.calculator == Calculator::Inline {
            // A correction is a step on the way, so any other number is the model's own, and no miscopy.
            let source = match copied.pop() {
                _ if reading.number.is_none() => Source::NoNumber,
                Some((_, Grounding::Grounded)) => Source::Computed,
                Some(_) => Source::NotVerifiable,
                None => Source::ModelAuthored,
            };
            return Self {
                source,
                failure: None,
                was_used: last.expression.is_some(),
                calculator_right: None,
            };
        }
        let (computed, traced) = match copied.pop().or(chain.last().filter(|_| last.result.is_some())) {
            Some((result, traced)) => (Some(*result), Some(*traced)),
            None => {
                (last.result, last.expression.map(|expression| grounding(reference.question, expression)))
            }
        };
        let changed = reading.number.is_some() && computed.is_some_and(|computed| !is_copied(computed));
        let source = match (&reading.number, computed, traced) {
            (None, ..) => Source::NoNumber,
            (_, None, _) | (.., Some(Grounding::AlreadyAnAnswer)) => Source::ModelAuthored,
            _ if changed => Source::Miscopied,
            (.., Some(Grounding::Grounded)) => Source::Computed,
            _ => Source::NotVerifiable,
        };
        let code = fault.and_then(Fault::code);
        let unusable = code.map_or(last.expression.is_some(), |code| code == ErrorCode::BadExpression);
        let was_used = !is_optional || unusable || last.expression.is_some() || calls.tool_calls() > 0;
        if !was_used {
            return Self { source, failure: None, was_used, calculator_right: None };
        }
        let calculator_right = computed.is_some_and(|computed| reference.accepts_computed(computed));
        let failure = (reading.verdict != Verdict::Right).then_some(match computed {
            None if unusable => Failure::FailedEvaluation,
            Some(_) if !calculator_right => Failure::WrongExpression,
            _ if changed => Failure::Miscopy,
            _ => Failure::Other,
        });
        Self { source, failure, was_used, calculator_right: Some(calculator_right) }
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
