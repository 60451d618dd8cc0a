//! The question, id, rounding mark and tags of one row.

use std::borrow::Cow;
use std::collections::HashSet;

use super::cell::{Cell, DATE, Members};
use super::context::{self, LONGEST_LABEL};
use super::layout::{Field, Layout, key};
use super::{nested, result};
use crate::operations::Tags;
use crate::reply::numbers;
use crate::text::excerpt;

pub(super) struct Fields<'a> {
    pub(super) layout: &'a Layout,
    pub(super) cells: &'a [Cell<'a>],
}

fn wrong(field: &Field, cell: &Cell, wanted: &str) -> String {
    match cell {
        Cell::Damaged(what) => format!("{} is {what}", field.quoted()),
        _ => format!("{} is `{}`; write {wanted}", field.quoted(), excerpt(&cell.spelled(), 40)),
    }
}

impl<'a> Fields<'a> {
    fn filled(&self, field: &'a Option<Field>) -> Option<(&'a Field, &'a Cell<'a>)> {
        let field = field.as_ref()?;
        self.cells.get(field.at).filter(|cell| !cell.is_blank()).map(|cell| (field, cell))
    }

    /// The question, and whether a chat's other messages were left out of it.
    pub(super) fn question(&self, keep_wrappers: bool) -> Result<(String, bool), String> {
        let field = &self.layout.question;
        let cell = field.of(self.cells);
        let chat = nested::chat(&cell);
        let own = match &chat {
            Some(chat) => &chat.question,
            None if cell.is_blank() => "",
            None => cell.text().ok_or_else(|| wrong(field, &cell, "the question as text"))?,
        };
        let mut question = Cow::from(own);
        if let Some((body, cell)) = self.filled(&self.layout.body) {
            let listed = || cell.nested().and(context::paragraph(body, self.cells)).map(Cow::from);
            let start = cell
                .text()
                .map(Cow::from)
                .or_else(listed)
                .ok_or_else(|| wrong(body, cell, "the question as text"))?;
            let is_instructed = key(&body.name) == "instruction" && key(&field.name) == "input";
            let is_spaced = start.ends_with(char::is_whitespace) || own.starts_with(char::is_whitespace);
            question = if own.is_empty() || (is_instructed && repeats(&start, own)) {
                start
            } else {
                [&*start, if is_spaced { "" } else { " " }, own].concat().into()
            };
        }
        let inner = if keep_wrappers { None } else { unwrapped(&question) };
        let may_be_date = |text: &str| {
            text.len() < 10 && text.contains(char::is_alphabetic) && matches!(*cell, Cell::Untyped(_))
        };
        match inner.unwrap_or(&question) {
            "" => Err(format!("{} is empty; write the question or remove the row", field.quoted())),
            "#NAME?" | "#VALUE!" | "#REF!" | "#DIV/0!" | "#ERROR!" => Err(format!(
                "{} is {question}, because a spreadsheet took it for a formula; format the column as text and type it again",
                field.quoted()
            )),
            short if may_be_date(short) && result::is_date(short) => {
                Err(format!("{} is \"{short}\": {DATE}", field.quoted()))
            }
            question => Ok((question.into(), chat.as_ref().is_some_and(|chat| chat.has_more))),
        }
    }

    pub(super) fn id(&self) -> Result<Option<String>, String> {
        match self.filled(&self.layout.id) {
            None => Ok(None),
            Some((field, cell @ (Cell::Nested(_) | Cell::Damaged(_) | Cell::Bool(_)))) => {
                Err(wrong(field, cell, "a name or a number"))
            }
            Some((_, Cell::Double(id))) if id.is_nan() => Ok(None),
            Some((_, cell)) => Ok(Some(cell.spelled().trim().into())),
        }
    }

    pub(super) fn approximate(&self) -> Result<bool, String> {
        let Some((field, cell)) = self.filled(&self.layout.approximate) else { return Ok(false) };
        match &*cell.spelled().trim().to_lowercase() {
            "true" | "yes" | "1" | "1.0" | "wahr" | "vrai" => Ok(true),
            "false" | "no" | "0" | "0.0" | "falsch" | "faux" | "nan" => Ok(false),
            _ => Err(wrong(field, cell, "true or false")),
        }
    }

    /// The names and cells of the fields that have no role, and are not among those `used` as context.
    fn others(&self, used: &[usize]) -> impl Iterator<Item = (&'a str, &'a Cell<'a>)> {
        let others = self.layout.others.iter().filter(|at| !used.contains(at));
        others.filter_map(|&at| Some((self.layout.names[at].trim(), self.cells.get(at)?)))
    }

    /// The fields that a question may need, but lacks. Some may be beside it in the object that it is in.
    pub(super) fn unused(&self, used: &[usize]) -> Vec<String> {
        let Layout { question, result, contexts, .. } = self.layout;
        let others = self.others(used).filter(|(_, cell)| context::is_substantial(cell));
        let mut names: Vec<String> = others.map(|(name, _)| name.into()).collect();
        if let Some((_, path)) = question.path.split_last()
            && let Some((holder, _)) = question.name.rsplit_once('.')
            && let Some(json) = self
                .cells
                .get(question.at)
                .and_then(|cell| Some(nested::json(&nested::at(cell, path))?.into_owned()))
            && let Some(members) = Members::of(&json)
        {
            let beside = members.names.iter().zip(&members.cells);
            let beside = beside.filter(|(name, cell)| {
                context::is_substantial(cell) || context::USUAL.contains(&&*key(name))
            });
            names.extend(beside.map(|(name, _)| format!("{holder}.{name}")));
            names.retain(|name| {
                contexts.iter().chain([question, result]).all(|field| !field.is_chosen || field.name != *name)
            });
        }
        names
    }

    /// The members of the `tags` field, and then the short fields that have no other role.
    pub(super) fn tags(&self, used: &[usize]) -> Tags {
        let field = self.filled(&self.layout.tags);
        let object = field.and_then(|(_, cell)| nested::json(cell)).filter(|json| json.starts_with('{'));
        if let Some((_, cell @ Cell::Nested(_))) = field
            && object.is_some()
            && self.layout.others.is_empty()
        {
            return Tags::from_object(&cell.json().unwrap_or_default());
        }
        let members = object.as_deref().and_then(Members::of);
        let given: Vec<(&str, &Cell)> = match &members {
            Some(members) => members.names.iter().map(|name| &**name).zip(&members.cells).collect(),
            None => field.iter().map(|(field, cell)| (&*field.name, *cell)).collect(),
        };
        let mut tags: Vec<_> =
            given.into_iter().filter_map(|(name, cell)| Some((name, cell.json()?))).collect();
        for (name, cell) in self.others(used) {
            let name = name.strip_prefix("tags.").unwrap_or(name);
            if cell.nested().is_none() && !cell.is_blank() && tags.iter().all(|(taken, _)| *taken != name) {
                tags.extend(cell.json().filter(|json| json.len() <= LONGEST_LABEL).map(|json| (name, json)));
            }
        }
        Tags::from_json(tags.iter().map(|(name, json)| (*name, &**json)))
    }
}

/// Whether `instruction` already has every number of the expression `input`, and so is the whole question.
fn repeats(instruction: &str, input: &str) -> bool {
    let said: HashSet<_> = numbers(instruction).into_iter().collect();
    let given = numbers(input);
    !input.contains(char::is_alphabetic)
        && given.len() > 1
        && given.iter().all(|number| said.contains(number))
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
