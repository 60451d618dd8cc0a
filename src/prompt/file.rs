//! Prompt files, and their placeholders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::built_in::{BUILT_IN, plain};
use crate::batch::journal::Step;
use crate::batch::{Case, Prompts, Turn};
use crate::error::{Error, Result};
use crate::files;
use crate::operations::Operator;
use crate::text::json_name;

pub(crate) const PLACEHOLDERS: [&str; 4] = ["{question}", EQUATION, "{expression}", "{result}"];
pub(super) const EQUATION: &str = "{equation}";

/// Any of the calls, each one user message or a list of messages.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    llm_only: Option<Messages>,
    expression: Option<Messages>,
    final_answer: Option<Messages>,
    native: Option<Messages>,
    /// The same again, by `TAG=VALUE`, or by several of those with commas between them.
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

/// The content of the prompt file at `path`, which is known to be sound.
pub(crate) fn read(path: &Path) -> Result<Value> {
    let wrong = |message: String| Error::input(format!("{}: {message}", path.display()));
    let text = files::read_text(path)?;
    let advised =
        |cause| wrong(format!("{cause}; write JSON such as {{\"llm_only\": \"Be brief. {{question}}\"}}"));
    prompts_of(serde_json::from_str(&text).map_err(advised)?, "custom").map_err(wrong)?;
    serde_json::from_str(&text).map_err(advised)
}

/// The prompts that a prompt file's `content` gives, under its own name or else `name`. The calls that it
/// leaves out are as in `plain`.
pub(crate) fn own(name: &str, content: Value) -> Result<Prompts> {
    let file = serde_json::from_value(content).map_err(|cause| Error::input(cause.to_string()))?;
    prompts_of(file, name).map_err(Error::input)
}

/// The tags and values of a key under `when`.
fn conditions(key: &str) -> Option<BTreeMap<String, String>> {
    let mut parts: Vec<_> = key.split([',', '&']).flat_map(|part| part.split(" and ")).collect();
    parts.retain(|part| !part.trim().is_empty());
    // Otherwise the comma belongs to a value.
    if !parts.iter().all(|part| part.contains('=')) {
        parts = vec![key];
    }
    let condition = |part: &str| {
        let (tag, value) = part.split_once('=')?;
        let (tag, value) = (tag.trim(), value.trim());
        let value = if tag == "operator" { Operator::named(value).name().into() } else { value.to_owned() };
        Some((tag.to_owned(), value))
    };
    let conditions: BTreeMap<_, _> = parts.iter().copied().map(condition).collect::<Option<_>>()?;
    (conditions.len() == parts.len()).then_some(conditions)
}

fn prompts_of(mut file: File, name: &str) -> std::result::Result<Prompts, String> {
    let mut prompts = Prompts { name: file.name.take().unwrap_or(name.into()), ..plain() };
    if BUILT_IN.contains(&&*prompts.name) {
        return Err(format!("\"{}\" is the name of a built-in prompt; give yours another", prompts.name));
    }
    for (key, calls) in std::mem::take(&mut file.when) {
        let wrong = |problem: String| format!("\"when\", \"{key}\": {problem}");
        let mut and = conditions(&key).unwrap_or_default();
        let (tag, value) = and.pop_first().ok_or_else(|| {
            wrong(
                "write each tag once, with a value, such as operator=add or operator=add, notation=words"
                    .into(),
            )
        })?;
        let calls: File = serde_json::from_value(calls).map_err(|cause| wrong(cause.to_string()))?;
        if calls.name.is_some() || !calls.when.is_empty() {
            return Err(wrong("it takes only the messages of calls, such as \"llm_only\"".into()));
        }
        let calls = calls.calls(&mut prompts.tags).map_err(wrong)?.into_iter();
        prompts.cases.extend(calls.map(|(step, turns)| Case {
            tag: tag.clone(),
            and: and.clone(),
            value: value.clone(),
            step,
            turns,
        }));
    }
    prompts.cases.sort_by_key(|case| std::cmp::Reverse(case.and.len()));
    for (step, turns) in file.calls(&mut prompts.tags)? {
        *match step {
            Step::LlmOnly | Step::Inline => &mut prompts.llm_only,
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
        ("{question}", &PLACEHOLDERS[..2])
    };
    let mut has_other_form = false;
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
        has_other_form |=
            tags_in(content).next().is_some() || placeholders(content).any(|found| found == EQUATION);
        tags.extend(tags_in(content).map(String::from));
    }
    // The question may be asked as "{equation}", or as "{tags.x} plus {tags.y}".
    if turns.iter().any(|turn| turn.content.contains(required))
        || (has_other_form && step != Step::FinalAnswer)
    {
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
pub(super) fn placeholders(content: &str) -> impl Iterator<Item = &str> {
    content.match_indices('{').filter_map(|(start, _)| {
        let length = content[start + 1..].find(|c: char| !c.is_ascii_alphabetic() && c != '_')?;
        let found =
            content.get(start..start + length + 2).filter(|found| length > 1 && found.ends_with('}'))?;
        (!is_latex_argument(&content[..start], found)).then_some(found)
    })
}

/// Whether `found`, a word in braces that follows `before`, is as in `\boxed{answer}` or `\begin{equation}`.
pub(super) fn is_latex_argument(before: &str, found: &str) -> bool {
    match found {
        EQUATION => before.ends_with("\\begin") || before.ends_with("\\end"),
        _ if PLACEHOLDERS.contains(&found) || tag_placeholder(found).is_some() => false,
        _ => before.ends_with(|c: char| c.is_ascii_alphabetic() || "}^_".contains(c)),
    }
}
