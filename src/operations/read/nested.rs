//! Questions and results inside a field: in a chat's messages, or in an object.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use super::cell::{Cell, Members};
use super::{layout, loose};

/// The JSON of a list or an object. A table holds one as text, which pandas writes as Python does.
pub(super) fn json<'c>(cell: &'c Cell) -> Option<Cow<'c, str>> {
    if let Cell::Nested(json) = cell {
        return Some((**json).into());
    }
    let text = cell.text()?.trim();
    let inside = text.strip_prefix(['[', '{'])?.trim_start();
    inside.starts_with(['"', '\'', '{', '[', ']', '}']).then(|| loose::strict(text, true).into())
}

/// The member of an object, or the item of a list, that `choose` picks by the names.
fn member(cell: &Cell, choose: impl Fn(&[Cow<str>]) -> Option<usize>) -> Option<Cell<'static>> {
    let json = json(cell)?;
    let Members { names, mut cells } = Members::of(&json)?;
    Some(cells.swap_remove(choose(&names)?).into_owned())
}

/// What `path` leads to inside `cell`. A member that is not there is empty.
pub(super) fn at<'c, 'a>(cell: &'c Cell<'a>, path: &[String]) -> Cow<'c, Cell<'a>> {
    path.iter().fold(Cow::Borrowed(cell), |cell, name| {
        Cow::Owned(member(&cell, |names| names.iter().position(|own| own == name)).unwrap_or_default())
    })
}

/// The member of an object that has one of the usual names for a result. Some sets list the accepted
/// answers, and have one.
pub(super) fn result(cell: &Cell) -> Option<Cell<'static>> {
    member(cell, |names| if names == ["0"] { Some(0) } else { layout::result_among(names) })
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
