//! The question, id, rounding mark and tags of one row.

use std::borrow::Cow;
use std::collections::HashSet;

use super::cell::{Cell, DATE, Members};
use super::layout::Layout;
use super::{nested, result};
use crate::operations::Tags;
use crate::reply::numbers;
use crate::text::excerpt;

/// A field with no other role is a tag only up to this length. Beyond it, it is prose.
const LONGEST_LABEL: usize = 100;

pub(super) struct Fields<'a> {
    pub(super) layout: &'a Layout,
    pub(super) cells: &'a [Cell<'a>],
}

impl<'a> Fields<'a> {
    pub(super) fn cell(&self, position: usize) -> &'a Cell<'a> {
        self.cells.get(position).unwrap_or(&Cell::Empty)
    }

    fn filled(&self, position: Option<usize>) -> Option<(usize, &'a Cell<'a>)> {
        position.map(|at| (at, self.cell(at))).filter(|(_, cell)| !cell.is_blank())
    }

    fn wrong(&self, position: usize, wanted: &str) -> String {
        match (self.layout.name(position), self.cell(position)) {
            (name, Cell::Damaged(what)) => format!("{name} is {what}"),
            (name, cell) => format!("{name} is `{}`; write {wanted}", excerpt(&cell.spelled(), 40)),
        }
    }

    /// The cell that has the result.
    pub(super) fn result(&self) -> Cow<'a, Cell<'a>> {
        let cell = nested::at(self.cell(self.layout.result), &self.layout.paths[1]);
        nested::result(&cell).map_or(cell, Cow::Owned)
    }

    /// The question, and whether a chat's other messages were left out of it.
    pub(super) fn question(&self, keep_wrappers: bool) -> Result<(String, bool), String> {
        let cell = nested::at(self.cell(self.layout.question), &self.layout.paths[0]);
        let chat = nested::chat(&cell);
        let own = match &chat {
            Some(chat) => Some(&*chat.question),
            None if cell.is_blank() => None,
            None => {
                Some(cell.text().ok_or_else(|| self.wrong(self.layout.question, "the question as text"))?)
            }
        };
        let text = |position| {
            let part = self.filled(position);
            part.map(|(at, cell)| cell.text().ok_or_else(|| self.wrong(at, "the question as text")))
                .transpose()
        };
        let question: Cow<str> = match (text(self.layout.body)?, own) {
            (Some(instruction), Some(input))
                if !input.contains(char::is_alphabetic)
                    && self.layout.is_instructed()
                    && repeats(instruction, input) =>
            {
                instruction.into()
            }
            (Some(body), Some(question)) => {
                let spaced = body.ends_with(char::is_whitespace) || question.starts_with(char::is_whitespace);
                [body, if spaced { "" } else { " " }, question].concat().into()
            }
            (body, question) => question.or(body).unwrap_or_default().into(),
        };
        let name = || self.layout.name(self.layout.question);
        match unwrapped(&question).filter(|_| !keep_wrappers).unwrap_or(&question) {
            "" => Err(format!("{} is empty; write the question or remove the row", name())),
            "#NAME?" | "#VALUE!" | "#REF!" | "#DIV/0!" | "#ERROR!" => Err(format!(
                "{} is {question}, because a spreadsheet took it for a formula; format the column as text and type it again",
                name()
            )),
            short
                if short.len() < 10
                    && short.contains(char::is_alphabetic)
                    && matches!(self.cell(self.layout.question), Cell::Untyped(_))
                    && result::is_date(short) =>
            {
                Err(format!("{} is \"{}\": {DATE}", name(), excerpt(short, 40)))
            }
            question => Ok((question.into(), chat.as_ref().is_some_and(|chat| chat.has_more))),
        }
    }

    pub(super) fn id(&self) -> Result<Option<String>, String> {
        match self.filled(self.layout.id) {
            None => Ok(None),
            Some((at, Cell::Nested(_) | Cell::Damaged(_) | Cell::Bool(_))) => {
                Err(self.wrong(at, "a name or a number"))
            }
            Some((_, Cell::Double(id))) if id.is_nan() => Ok(None),
            Some((_, cell)) => Ok(Some(cell.spelled().trim().into())),
        }
    }

    pub(super) fn approximate(&self) -> Result<bool, String> {
        let Some((at, cell)) = self.filled(self.layout.approximate) else { return Ok(false) };
        match &*cell.spelled().trim().to_lowercase() {
            "true" | "yes" | "1" | "1.0" | "wahr" | "vrai" => Ok(true),
            "false" | "no" | "0" | "0.0" | "falsch" | "faux" | "nan" => Ok(false),
            _ => Err(self.wrong(at, "true or false")),
        }
    }

    /// The members of the `tags` field, and then the short fields that have no other role.
    pub(super) fn tags(&self) -> Tags {
        let field = self.filled(self.layout.tags).map(|(_, cell)| cell);
        if let Some(object @ Cell::Nested(json)) = field
            && json.starts_with('{')
            && self.layout.others.is_empty()
        {
            return Tags::from_object(&object.json().unwrap_or_default());
        }
        let spelled = field.map(Cell::spelled).unwrap_or_default();
        // pandas writes an object to CSV in Python's notation.
        let is_python = spelled.starts_with("{'") && !spelled.contains('"');
        let json = if is_python { python_to_json(&spelled).into() } else { spelled };
        let members =
            json.trim_start().starts_with('{').then(|| serde_json::from_str::<Members>(&json).ok()).flatten();
        let mut tags: Vec<(&str, Cow<str>)> = match &members {
            Some(members) => {
                let pairs = members.names.iter().zip(&members.cells);
                pairs.filter_map(|(name, cell)| Some((&**name, cell.json()?))).collect()
            }
            None => {
                let name = self.layout.tags.map(|at| self.layout.names[at].trim());
                name.zip(field.and_then(Cell::json)).into_iter().collect()
            }
        };
        for &at in &self.layout.others {
            let (name, cell) = (self.layout.names[at].trim(), self.cell(at));
            let name = name.strip_prefix("tags.").unwrap_or(name);
            if !matches!(cell, Cell::Nested(_))
                && !cell.is_blank()
                && tags.iter().all(|(taken, _)| *taken != name)
            {
                tags.extend(cell.json().filter(|json| json.len() <= LONGEST_LABEL).map(|json| (name, json)));
            }
        }
        Tags::from_json(tags.iter().map(|(name, json)| (*name, &**json)))
    }
}

fn python_to_json(dictionary: &str) -> String {
    let parts = dictionary.split('\'').enumerate().map(|(at, part)| match at % 2 {
        0 => part.replace("True", "true").replace("False", "false").replace("None", "null"),
        _ => part.into(),
    });
    parts.collect::<Vec<_>>().join("\"")
}

/// Whether `instruction` already has every number of `input`, and so is the whole question.
fn repeats(instruction: &str, input: &str) -> bool {
    let (said, given): (HashSet<_>, _) = (numbers(instruction).into_iter().collect(), numbers(input));
    given.len() > 1 && given.iter().all(|number| said.contains(number))
}

/// What is inside `Q: … A:` or `Question: … Answer:`. Text with solved examples in it stays whole.
fn unwrapped(text: &str) -> Option<&str> {
    let text = text.trim();
    [("Q:", "A:"), ("Question:", "Answer:")].into_iter().find_map(|(opening, closing)| {
        let (start, rest) = text.split_at_checked(opening.len())?;
        let (inside, end) = rest.split_at_checked(rest.len().checked_sub(closing.len())?)?;
        let wrapped = start.eq_ignore_ascii_case(opening)
            && end.eq_ignore_ascii_case(closing)
            && !inside.ends_with(char::is_alphabetic)
            && !inside.contains(start);
        wrapped.then(|| inside.trim())
    })
}
