//! The built-in prompts, and prompt files.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::few_shot;
use crate::batch::{Prompts, Turn};
use crate::error::{Error, Result};

pub(super) const PLACEHOLDERS: [&str; 3] = ["{question}", "{expression}", "{result}"];
pub(super) const TOOL_NAME: &str = "calculate";

const TAGGED: &str = "Reply with only the final number, in this exact format: <start>number</start>";
const SHOW_WORK: &str = "Work it out step by step, then end with a line of the form \"Answer: number\".";
const WITH_RESULT: &str = "{question}\n\nA calculator computed {expression} and got {result}.";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The built-in prompts of that name, or those in the file at that path.
pub(crate) fn named(name: &str) -> Result<Prompts> {
    let with = |instruction: &str| {
        let mut prompts = plain();
        prompts.llm_only = vec![user(&format!("{{question}}\n\n{instruction}"))];
        prompts.final_answer = vec![user(&format!("{WITH_RESULT} Use that result. {instruction}"))];
        prompts.native = vec![prompts.native.remove(0), prompts.llm_only[0].clone()];
        prompts
    };
    let prompts = match name {
        "plain" => plain(),
        "few-shot" => Prompts { examples: few_shot::sets(), ..plain() },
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
        "show-work" => with(SHOW_WORK),
        path if Path::new(path).exists() => return from_file(path.as_ref()),
        other => {
            return Err(Error::input(format!(
                "--prompt {other}: there is no such file; name one, or plain, few-shot, tagged or show-work"
            )));
        }
    };
    Ok(Prompts { name: name.into(), ..prompts })
}

/// The question alone, and the least that makes a small model use a calculator: told only to write
/// an expression, it solves the problem instead, so that call has examples.
pub(super) fn plain() -> Prompts {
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
        native: vec![
            turn("system", "Use the calculate tool for all arithmetic, then give the final answer."),
            user("{question}"),
        ],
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
    }
}

fn turn(role: &str, content: &str) -> Turn {
    Turn { role: role.into(), content: content.into() }
}

fn user(content: &str) -> Turn {
    turn("user", content)
}

/// A prompt file: any of the calls, each one user message or a list of messages.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    llm_only: Option<Messages>,
    expression: Option<Messages>,
    final_answer: Option<Messages>,
    native: Option<Messages>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of {\"role\", \"content\"} objects")]
enum Messages {
    One(String),
    Many(Vec<Turn>),
}

fn from_file(path: &Path) -> Result<Prompts> {
    let wrong = |message: String| Error::input(format!("{}: {message}", path.display()));
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(wrong("a prompt file may take 1 MiB at most; check the path".into()));
    }
    let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    if damaged {
        return Err(wrong("the file is not UTF-8; save it as that".into()));
    }
    let file: File = serde_json::from_str(&text).map_err(|cause| {
        wrong(format!("{cause}; write JSON such as {{\"llm_only\": \"Be brief. {{question}}\"}}"))
    })?;

    let mut prompts = Prompts { name: "custom".into(), ..plain() };
    for (call, given, turns, required) in [
        ("llm_only", file.llm_only, &mut prompts.llm_only, "{question}"),
        ("expression", file.expression, &mut prompts.expression, "{question}"),
        ("final_answer", file.final_answer, &mut prompts.final_answer, "{result}"),
        ("native", file.native, &mut prompts.native, "{question}"),
    ] {
        *turns = match given {
            Some(Messages::One(content)) => vec![user(&content)],
            Some(Messages::Many(turns)) => turns,
            None => continue,
        };
        let allowed = if call == "final_answer" { &PLACEHOLDERS[..] } else { &PLACEHOLDERS[..1] };
        check(turns, required, allowed).map_err(|problem| wrong(format!("\"{call}\" {problem}")))?;
    }
    Ok(prompts)
}

fn check(turns: &[Turn], required: &str, allowed: &[&str]) -> std::result::Result<(), String> {
    for Turn { role, content } in turns {
        if !["system", "user", "assistant"].contains(&role.as_str()) {
            return Err(format!("has the role \"{role}\"; use system, user or assistant"));
        }
        if let Some(unknown) = placeholders(content).find(|found| !allowed.contains(found)) {
            return Err(format!(
                "has {unknown}, which cannot be filled in there; use {}",
                allowed.join(", ")
            ));
        }
    }
    if turns.iter().any(|turn| turn.content.contains(required)) {
        return Ok(());
    }
    Err(format!("has no {required}; put it where the model should read it"))
}

/// What looks like a placeholder: a word in braces, unless it is the argument of a LaTeX command.
fn placeholders(content: &str) -> impl Iterator<Item = &str> {
    content.match_indices('{').filter_map(|(start, _)| {
        let length = content[start + 1..].find(|c: char| !c.is_ascii_alphabetic() && c != '_')?;
        let found =
            content.get(start..start + length + 2).filter(|found| length > 1 && found.ends_with('}'))?;
        let latex = content[..start].ends_with(|c: char| c.is_ascii_alphabetic() || "}^_".contains(c));
        (!latex || PLACEHOLDERS.contains(&found)).then_some(found)
    })
}
