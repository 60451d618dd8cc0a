//! One number for one question, with where it came from.

use serde::Serialize;

use crate::analysis::{Grounding, grounding};
use crate::calculator::{calculate, from_question, operands};
use crate::check;
use crate::error::{Error, Result};
use crate::model::Target;
use crate::number::Number;
use crate::operations::Operation;
use crate::reply::{Rule, extract, unused_numbers};
use crate::run::{Runner, Single};

/// Where a number came from, from the most to the least trustworthy.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    OperationsFile,
    Calculator,
    ModelExpression,
    ModelEstimate,
    /// There is no number: only an estimate was left, and that was not wanted.
    NotVerifiable,
}

#[derive(Debug, Serialize)]
pub(crate) struct Solution {
    pub(crate) value: Option<Number>,
    /// Whether the value is rounded from the true one.
    pub(crate) approximate: bool,
    pub(crate) source: Basis,
    pub(crate) expression: Option<String>,
    /// The numbers of the question that a model's expression leaves out.
    pub(crate) unused_numbers: Vec<Number>,
    /// If one was asked.
    pub(crate) model: Option<String>,
}

/// The answer that takes no model, if there is one: from `known`, else from the calculator.
pub(crate) fn without_model(question: &str, known: &[Operation]) -> Result<Option<Solution>> {
    let answer = |value: &Number, approximate, source, expression| {
        Ok(Some(Solution {
            value: Some(value.clone()),
            approximate,
            source,
            expression,
            unused_numbers: Vec::new(),
            model: None,
        }))
    };
    if let Some(operation) = verified(question, known) {
        return answer(&operation.result, operation.approximate, Basis::OperationsFile, None);
    }
    let Some(expression) = from_question(question) else { return Ok(None) };
    // A model could only make up a number for a division by zero.
    let computed = calculate(&expression)?;
    answer(computed.value(), computed.is_approximate(), Basis::Calculator, Some(expression))
}

/// The file's entry for `question`, unless another entry or the calculator contradicts it.
fn verified<'a>(question: &str, known: &'a [Operation]) -> Option<&'a Operation> {
    let mut entries = known
        .iter()
        .filter(|operation| operation.question.split_whitespace().eq(question.split_whitespace()));
    let first = entries.next()?;
    let undisputed = entries.all(|other| other.result == first.result)
        && check::warnings(std::slice::from_ref(first)).is_empty();
    undisputed.then_some(first)
}

/// The calculator's result for the model's expression if that is grounded in the question, else
/// the model's own estimate. With `strict`, only an expression that uses all the question's numbers counts.
pub(crate) async fn with_model(
    runner: &mut Runner,
    question: &str,
    target: &Target,
    strict: bool,
) -> Result<Solution> {
    let model = Single::new(runner, target).await?;
    let answer = |value, approximate, source, expression| Solution {
        value,
        approximate,
        source,
        expression,
        unused_numbers: Vec::new(),
        model: Some(model.model().into()),
    };
    if let Some(used) = model.expression(question).await?
        && used.result.is_some()
        && let Some(expression) = used.expression
        && grounding(question, &expression) == Grounding::Grounded
    {
        let literals = operands(&expression).map(|found| found.literals).unwrap_or_default();
        let unused_numbers = unused_numbers(question, &literals);
        let answer = if strict && !unused_numbers.is_empty() {
            answer(None, false, Basis::NotVerifiable, None)
        } else {
            answer(used.result, used.approximate, Basis::ModelExpression, Some(expression))
        };
        return Ok(Solution { unused_numbers, ..answer });
    }
    if strict {
        return Ok(answer(None, false, Basis::NotVerifiable, None));
    }
    let stated =
        model.answer(question).await?.and_then(|reply| extract(Rule::Stated, &reply, Some(question)));
    let value = stated.ok_or_else(|| {
        Error::failed(format!("{} gave no number; reword the question, or try another model", model.model()))
    })?;
    Ok(answer(Some(value), false, Basis::ModelEstimate, None))
}
