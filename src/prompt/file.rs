//! Prompt files, and their placeholders.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::batch::journal::Step;
use crate::batch::{Case, Prompts, Turn};
use crate::error::{Error, Result};
use crate::operations::Operator;
use crate::text::json_name;

pub(crate) const PLACEHOLDERS: [&str; 3] = ["{question}", "{expression}", "{result}"];
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Any of the calls, each one user message or a list of messages.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    llm_only: Option<Messages>,
    expression: Option<Messages>,
    final_answer: Option<Messages>,
    native: Option<Messages>,
    /// The same again, by `TAG=VALUE`.
    #[serde(default)]
    when: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of {\"role\", \"content\"} objects")]
enum Messages {
    One(String),
    Many(Vec<Turn>),
}

impl File {
    /// The messages that it gives, by call. The tags that they name are added to `tags`.
    fn calls(self, tags: &mut BTreeSet<String>) -> std::result::Result<Vec<(Step, Vec<Turn>)>, String> {
        let all = [
            (Step::LlmOnly, self.llm_only),
            (Step::Expression, self.expression),
            (Step::FinalAnswer, self.final_answer),
            (Step::Native, self.native),
        ];
        let given = all.into_iter().filter_map(|(step, messages)| Some((step, messages?)));
        let checked = given.map(|(step, messages)| {
            let turns = match messages {
                Messages::One(content) => vec![Turn { role: "user".into(), content }],
                Messages::Many(turns) => turns,
            };
            check(&turns, step, tags).map_err(|problem| format!("\"{}\" {problem}", json_name(step)))?;
            Ok((step, turns))
        });
        checked.collect()
    }
}

/// The prompts of the file at `path`. The calls that it leaves out are those of `usual`.
pub(crate) fn read(path: &Path, usual: Prompts) -> Result<Prompts> {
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
    prompts_of(file, usual).map_err(wrong)
}

/// The same for a file's content.
pub(crate) fn from_json(content: Value, usual: Prompts) -> std::result::Result<Prompts, String> {
    prompts_of(serde_json::from_value(content).map_err(|cause| cause.to_string())?, usual)
}

fn prompts_of(mut file: File, usual: Prompts) -> std::result::Result<Prompts, String> {
    let mut prompts = Prompts { name: file.name.take().unwrap_or("custom".into()), ..usual };
    for (condition, calls) in std::mem::take(&mut file.when) {
        let wrong = |problem: String| format!("\"when\", \"{condition}\": {problem}");
        let (tag, value) = condition
            .split_once('=')
            .ok_or_else(|| wrong("write a tag and a value, such as operator=add".into()))?;
        let (tag, value) = (tag.trim(), value.trim());
        let value = if tag == "operator" { Operator::named(value).name().into() } else { value.to_owned() };
        let calls: File = serde_json::from_value(calls).map_err(|cause| wrong(cause.to_string()))?;
        if calls.name.is_some() || !calls.when.is_empty() {
            return Err(wrong("it takes only the messages of calls, such as \"llm_only\"".into()));
        }
        let calls = calls.calls(&mut prompts.tags).map_err(wrong)?.into_iter();
        prompts.cases.extend(calls.map(|(step, turns)| Case {
            tag: tag.into(),
            value: value.clone(),
            step,
            turns,
        }));
    }
    for (step, turns) in file.calls(&mut prompts.tags)? {
        *match step {
            Step::LlmOnly => &mut prompts.llm_only,
            Step::Expression => &mut prompts.expression,
            Step::FinalAnswer => &mut prompts.final_answer,
            Step::Native => &mut prompts.native,
        } = turns;
    }
    Ok(prompts)
}

fn check(turns: &[Turn], step: Step, tags: &mut BTreeSet<String>) -> std::result::Result<(), String> {
    let (required, allowed) = if step == Step::FinalAnswer {
        ("{result}", &PLACEHOLDERS[..])
    } else {
        ("{question}", &PLACEHOLDERS[..1])
    };
    let mut has_tags = false;
    for Turn { role, content } in turns {
        if !["system", "user", "assistant"].contains(&role.as_str()) {
            return Err(format!("has the role \"{role}\"; use system, user or assistant"));
        }
        if let Some(unknown) = placeholders(content).find(|found| !allowed.contains(found)) {
            return Err(format!(
                "has {unknown}, which cannot be filled in there; use {} or {{tags.NAME}}",
                allowed.join(", ")
            ));
        }
        has_tags |= tags_in(content).next().is_some();
        tags.extend(tags_in(content).map(String::from));
    }
    // Tags can ask the question in another form: "{tags.x} plus {tags.y}".
    if turns.iter().any(|turn| turn.content.contains(required)) || (has_tags && step != Step::FinalAnswer) {
        return Ok(());
    }
    Err(format!("has no {required}; put it where the model should read it"))
}

/// The name in the `{tags.NAME}` that `text` starts with, and what follows it.
pub(crate) fn tag_placeholder(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix("{tags.")?;
    let (name, rest) = inside.split_at(inside.find(['{', '}', '\n'])?);
    Some((name, rest.strip_prefix('}')?))
}

pub(crate) fn tags_in(content: &str) -> impl Iterator<Item = &str> {
    content.match_indices('{').filter_map(|(start, _)| Some(tag_placeholder(&content[start..])?.0))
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
