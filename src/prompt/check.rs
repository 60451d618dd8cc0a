//! Refusing a prompt that would not do what it says with the questions at hand.

use std::collections::HashMap;

use super::file::{EQUATION, placeholders};
use super::{Question, Script};
use crate::batch::journal::Step;
use crate::batch::{Case, Prompts, Settings};
use crate::error::{Error, Result};
use crate::model::Adjustments;
use crate::operations::{Operation, Shape};
use crate::reply::{Rule, extract, numbers};
use crate::text::{excerpt, fingerprint};

/// `operations` are all those of the source, however few of them are to be asked.
pub(crate) fn check(prompts: &Prompts, settings: &Settings, operations: &[Operation]) -> Result<()> {
    if operations.is_empty() || !depends_on_questions(prompts) {
        return Ok(());
    }
    let script = Script::new(prompts, settings, &Adjustments::default());
    let steps: Vec<_> =
        settings.modes.each().flat_map(|mode| settings.steps(mode)).map(|step| step.prompted_as()).collect();
    let checked = || {
        for case in prompts.cases.iter().filter(|case| steps.contains(&case.step)) {
            check_case(&script, case, operations)?;
        }
        for step in &steps {
            check_placeholders(&script, *step, operations)?;
        }
        for tag in &prompts.tags {
            check_is_no_result(tag, operations)?;
        }
        settings
            .modes
            .each()
            .try_for_each(|mode| check_forms_differ(&script, script.first_step(mode), operations))
    };
    checked().map_err(|problem| Error::input(format!("the prompt {} {problem}", excerpt(&prompts.name, 40))))
}

/// Whether `prompts` take more of a question than its text.
pub(crate) fn depends_on_questions(prompts: &Prompts) -> bool {
    let mut turns = [&prompts.llm_only, &prompts.expression, &prompts.final_answer, &prompts.native]
        .into_iter()
        .flatten();
    !prompts.tags.is_empty() || !prompts.cases.is_empty() || turns.any(|turn| turn.content.contains(EQUATION))
}

type Checked = std::result::Result<(), String>;

fn check_case(script: &Script, case: &Case, operations: &[Operation]) -> Checked {
    if operations.iter().any(|operation| script.case(case.step, operation.into()) == Some(case)) {
        return Ok(());
    }
    let written: Vec<_> = case.conditions().map(|(tag, value)| format!("{tag}={value}")).collect();
    let unmet = case.conditions().find_map(|(tag, value)| {
        let mut values: Vec<_> =
            operations.iter().filter_map(|operation| Question::from(operation).tag(tag)).collect();
        values.sort();
        values.dedup();
        match values.as_slice() {
            [] => Some(format!("no question has the tag {tag}")),
            _ if values.iter().any(|known| known == value) => None,
            _ => Some(format!("{tag} has the values {}", excerpt(&values.join(", "), 200))),
        }
    });
    let why = unmet.unwrap_or_else(|| "no question meets it that no earlier entry takes".into());
    Err(format!("has \"when\" for {}, but {why}; correct it or remove it", excerpt(&written.join(", "), 200)))
}

fn check_placeholders(script: &Script, step: Step, operations: &[Operation]) -> Checked {
    for operation in operations {
        let (question, id) = (Question::from(operation), || excerpt(&operation.id, 40));
        if let Some(tag) = script.sent_tags(step, question).find(|tag| question.tag(tag).is_none()) {
            return Err(format!(
                "has {{tags.{tag}}}, but the operation {} has no such tag; add it, or change the prompt",
                id()
            ));
        }
        let mut all = script.turns(step, question).iter().flat_map(|turn| placeholders(&turn.content));
        if all.any(|found| found == EQUATION) && question.equation().is_none() {
            return Err(format!(
                "has {EQUATION}, but the operation {} is no sum such as \"What is 7 + 0?\"; use {{question}} for it",
                id()
            ));
        }
    }
    Ok(())
}

/// An operand is the result now and then, and so is one of the numbers to choose from. A tag is taken for a copy
/// of the result if it often gives a result that the question does not show, or if it is nearly always the result.
fn check_is_no_result(tag: &str, operations: &[Operation]) -> Checked {
    if ["x", "y"].contains(&tag) {
        return Ok(());
    }
    let is_result = |operation: &&Operation| {
        let text = operation.tags.text(tag).unwrap_or_default();
        extract(Rule::Stated, &text, None).as_ref() == Some(&operation.result)
    };
    let copies: Vec<_> = operations.iter().filter(is_result).collect();
    let revealed =
        copies.iter().filter(|operation| !numbers(&operation.question).contains(&operation.result)).count();
    let all = operations.len();
    if revealed * 4 > all || (all > 1 && copies.len() * 10 >= all * 9) {
        return Err(format!(
            "sends the tag \"{tag}\", which holds the correct result of {} of {all} questions, and that must not reach a model; take it out of the prompt",
            copies.len()
        ));
    }
    Ok(())
}

/// Two forms of a problem would be tested against each other, so they must not send the same messages.
fn check_forms_differ(script: &Script, step: Step, operations: &[Operation]) -> Checked {
    let mut senders = HashMap::<u64, &Operation>::new();
    for operation in operations {
        let Shape { pair, x, operator, y, .. } = Shape::of(&operation.question, &operation.tags);
        let operands = x.zip(operator).zip(y);
        if pair.is_none() && operands.is_none() {
            continue;
        }
        let messages = script.request(step, operation.into(), &[]).messages;
        let sent: Vec<_> = messages.iter().map(|message| &message.content).collect();
        let first = *senders.entry(fingerprint((pair, operands, sent))).or_insert(operation);
        if first.question != operation.question {
            return Err(format!(
                "sends the same messages for \"{}\" and \"{}\"; use {{question}} or {EQUATION}, or give each form its own under \"when\"",
                excerpt(&first.question, 60),
                excerpt(&operation.question, 60)
            ));
        }
    }
    Ok(())
}
