//! Questions and results inside a field: in a chat's messages, or in an object.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::cell::{Cell, Members};
use super::layout;

/// The JSON of a list or an object. A table holds one as text, which pandas writes as Python does.
fn json<'c>(cell: &'c Cell) -> Option<Cow<'c, str>> {
    static PYTHON: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?s)'((?:[^'\\]|\\.)*)'|"(?:[^"\\]|\\.)*"|None|True|False|\}\s+\{"#).ok()
    });
    let text = match cell {
        Cell::Nested(json) => return Some((**json).into()),
        _ => cell.text()?.trim(),
    };
    ["{\"", "{'", "[{"].iter().any(|start| text.starts_with(start)).then_some(())?;
    Some(PYTHON.as_ref()?.replace_all(text, |found: &Captures| match (found.get(1), &found[0]) {
        (Some(inside), _) => format!(
            "\"{}\"",
            inside.as_str().replace("\\'", "'").replace('"', "\\\"").replace("\\x", "\\u00")
        ),
        (_, "None") => "null".into(),
        (_, word @ ("True" | "False")) => word.to_lowercase(),
        (_, text) => if text.starts_with('}') { "},{" } else { text }.into(),
    }))
}

/// The member `name` of an object, or the item of a list that has that index.
fn member(cell: &Cell, name: &str) -> Option<Cell<'static>> {
    let json = json(cell)?;
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(&json) {
        return Some(Cell::from_json(items.get(name.parse::<usize>().ok()?)?).into_owned());
    }
    let Members { names, mut cells } = serde_json::from_str(&json).ok()?;
    Some(cells.swap_remove(names.iter().position(|own| own == name)?).into_owned())
}

/// What `path` leads to inside `cell`. A member that is not there is empty.
pub(super) fn at<'c, 'a>(cell: &'c Cell<'a>, path: &[String]) -> Cow<'c, Cell<'a>> {
    path.iter().fold(Cow::Borrowed(cell), |cell, name| Cow::Owned(member(&cell, name).unwrap_or_default()))
}

/// The member of an object that has one of the usual names for a result.
pub(super) fn result(cell: &Cell) -> Option<Cell<'static>> {
    let json = json(cell)?;
    let Members { names, mut cells } = serde_json::from_str(&json).ok()?;
    Some(cells.swap_remove(layout::result_among(&names)?).into_owned())
}

/// A question in the form of a chat.
pub(super) struct Chat {
    /// The user's last message.
    pub(super) question: String,
    /// Whether it has other messages too.
    pub(super) has_more: bool,
}

pub(super) fn chat(cell: &Cell) -> Option<Chat> {
    #[derive(Deserialize)]
    struct Message {
        #[serde(alias = "from")]
        role: String,
        #[serde(alias = "value")]
        content: Value,
    }
    let messages: Vec<Message> = serde_json::from_str(&json(cell)?).ok()?;
    let asking = messages.iter().rfind(|message| matches!(&*message.role, "user" | "human"));
    // OpenAI's evals also put a lone question in the system's message.
    let question = match &asking
        .or(messages.first().filter(|only| messages.len() == 1 && only.role == "system"))?
        .content
    {
        Value::Array(parts) => {
            parts.iter().map(|part| part["text"].as_str()).collect::<Option<Vec<_>>>()?.join("\n")
        }
        content => content.as_str()?.into(),
    };
    Some(Chat { question, has_more: messages.len() > 1 })
}
