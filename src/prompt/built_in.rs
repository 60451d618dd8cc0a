//! The built-in prompts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::few_shot;
use crate::batch::{Prompts, Turn};

pub(crate) const BUILT_IN: [&str; 6] =
    ["plain", "few-shot", "equations", "tagged", "tagged-zero-shot", "show-work"];
pub(crate) const TOOL_NAME: &str = "calculate";

const TAGGED: &str = "Reply with only the final number, in this exact format: <start>number</start>";
const SHOW_WORK: &str = "Work it out step by step, then end with a line of the form \"Answer: number\".";
const WITH_RESULT: &str = "{question}\n\nA calculator computed {expression} and got {result}.";
const USE_TOOL: &str = "Use the calculate tool for all arithmetic, then give the final answer.";
const EXPRESSION_IN_ONE_MESSAGE: &str = "{question}\n\nWrite the arithmetic expression that a calculator needs to answer \
    the question. Do not solve it. Reply with the expression only.";

/// The built-in prompts of that name.
pub(crate) fn built_in(name: &str) -> Option<Prompts> {
    let with = |instruction: &str| {
        let mut prompts = plain();
        prompts.llm_only = vec![user(&format!("{{question}}\n\n{instruction}"))];
        prompts.final_answer = vec![user(&format!("{WITH_RESULT} Use that result. {instruction}"))];
        prompts.native = vec![prompts.native.remove(0), prompts.llm_only[0].clone()];
        prompts
    };
    let prompts = match name {
        "plain" => plain(),
        "few-shot" => Prompts { examples: few_shot::sets(few_shot::FEW_SHOT), ..plain() },
        // Without seeing the format used once, small models hardly ever follow it.
        "tagged" => Prompts {
            llm_only: vec![
                turn("system", TAGGED),
                user("What is 140 + 17?"),
                turn("assistant", "<start>157</start>"),
                user("{question}"),
            ],
            ..with(TAGGED)
        },
        "tagged-zero-shot" => with(TAGGED),
        "equations" => {
            Prompts { examples: few_shot::sets(few_shot::EQUATIONS), as_equations: true, ..plain() }
        }
        "show-work" => with(SHOW_WORK),
        _ => return None,
    };
    Some(Prompts { name: name.into(), ..prompts })
}

/// The question alone, and the least that makes a small model use a calculator: told only to write
/// an expression, it solves the problem instead, so that call has examples.
pub(crate) fn plain() -> Prompts {
    Prompts {
        name: "plain".into(),
        llm_only: vec![user("{question}")],
        expression: vec![
            turn(
                "system",
                "Write the arithmetic expression that a calculator needs to answer the question. Do not solve it. Reply with the expression only.",
            ),
            user("What is (6,193 + 408) times 57?"),
            turn("assistant", "(6193 + 408) * 57"),
            user("A crate holds 38 jars. Of 14 full crates, 61 jars break. How many jars are left?"),
            turn("assistant", "38 * 14 - 61"),
            user("{question}"),
        ],
        final_answer: vec![user(&format!(
            "{WITH_RESULT} Give the final answer to the question in one short sentence."
        ))],
        native: vec![turn("system", USE_TOOL), user("{question}")],
        tool: json!({"type": "function", "function": {
            "name": TOOL_NAME,
            "description": "Evaluate an arithmetic expression exactly.",
            "parameters": {
                "type": "object",
                "properties": {"expression": {"type": "string", "description": "For example (a + b) * c, in numbers."}},
                "required": ["expression"],
            },
        }}),
        examples: BTreeMap::new(),
        as_equations: false,
        tags: BTreeSet::new(),
        cases: Vec::new(),
    }
}

/// `prompts` with the built-in calls of the calculator mode worded for a model that `thinks`, or for one that does not.
///
/// A system message can replace a model's instructions to think, and it copies examples that show no reasoning.
/// So a model that thinks gets one message, as it does alone. Messages of the user's own stay as they are.
pub(crate) fn worded(prompts: &Prompts, thinks: bool) -> Prompts {
    let mut prompts = prompts.clone();
    let expressions = [plain().expression, vec![user(EXPRESSION_IN_ONE_MESSAGE)]];
    if expressions.contains(&prompts.expression) {
        prompts.expression.clone_from(&expressions[usize::from(thinks)]);
    }
    let instruction = format!("\n\n{USE_TOOL}");
    let question = match &prompts.native[..] {
        [system, question] if *system == turn("system", USE_TOOL) => Some(&*question.content),
        [only] => only.content.strip_suffix(&instruction),
        _ => None,
    };
    match question {
        Some(question) if thinks => prompts.native = vec![user(&format!("{question}{instruction}"))],
        Some(question) => prompts.native = vec![turn("system", USE_TOOL), user(question)],
        None => {}
    }
    prompts
}

fn turn(role: &str, content: &str) -> Turn {
    Turn { role: role.into(), content: content.into() }
}

fn user(content: &str) -> Turn {
    turn("user", content)
}
