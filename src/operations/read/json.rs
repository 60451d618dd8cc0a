//! JSON: a list of objects, one object a line, an object of columns, or objects around any of these.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::cell::{Cell, Members};
use super::collector::{Collector, Fatal, Place};
use super::layout::{self, Layout};
use super::nested::chat;
use super::search::{self, Found, Member};
use super::{context, limits, lines, loose, regex};
use crate::text::excerpt;

/// Whether `text` starts as JSON does, and not as a table whose title is in brackets.
pub(super) fn is_json(text: &str) -> bool {
    regex(r"\A(\s|[/#`].*\n|/\*(?s:.*?)\*/)*(\{|\[\s*([^A-Za-z\s]|\z))").is_match(text)
}

pub(super) fn read(text: &str, collector: &mut Collector) -> Result<(), Fatal> {
    let is_strict = Deserializer::from_str(text).into_iter::<IgnoredAny>().all(|value| value.is_ok());
    let text: &str = &if is_strict { Cow::from(text) } else { loose::strict(text, false).into() };
    let mut reader = Reader { text, collector, sheet: None, last: None, counted: (0, 1) };
    let mut rest = text.trim();
    if rest.starts_with('{') && serde_json::from_str::<IgnoredAny>(rest).is_ok() {
        reader.sheet = reader.collector.options.sheet.as_deref();
        return reader.value(rest, None, 0);
    }
    if rest.starts_with('{') {
        return reader.rows(rest, false, 1).map(drop);
    }
    while rest.starts_with('[') {
        rest = reader.list(rest, 1)?.trim_start();
    }
    if rest.is_empty() {
        return Ok(());
    }
    Err(Fatal::at(
        Place::Line(reader.line(rest)),
        "there is text after the list's closing bracket; remove it",
    ))
}

struct Reader<'a, 'b> {
    text: &'a str,
    collector: &'a mut Collector<'b>,
    /// The list that was asked for, while the reader is outside it.
    sheet: Option<&'b str>,
    /// The layout of the row before, which the next one nearly always shares.
    last: Option<Layout>,
    /// An offset in the text and its line, from which later lines are counted.
    counted: (usize, u32),
}

impl Reader<'_, '_> {
    /// The line on which `part` of the text starts.
    fn line(&mut self, part: &str) -> u32 {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        let (from, line) = if offset < self.counted.0 { (0, 1) } else { self.counted };
        self.counted =
            (offset, line + memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..offset]).count() as u32);
        self.counted.1
    }

    /// Reads the list that `json` starts with, and returns what follows it.
    fn list<'t>(&mut self, json: &'t str, depth: usize) -> Result<&'t str, Fatal> {
        self.rows(&json[1..], true, depth)?.strip_prefix(']').ok_or_else(|| {
            let cause =
                "the list that starts here is never closed, so the file may be cut short; restore its end";
            Fatal::at(Place::Line(self.line(json)), cause)
        })
    }

    /// Reads objects up to a list's closing bracket or the end of the text, and returns what is left.
    fn rows<'t>(&mut self, mut rest: &'t str, in_list: bool, depth: usize) -> Result<&'t str, Fatal> {
        for item in 1.. {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            if rest.is_empty() || (in_list && rest.starts_with(']')) {
                break;
            }
            let length = match Deserializer::from_str(rest).into_iter::<&RawValue>().next() {
                Some(Err(cause)) => broken_length(rest, &cause),
                value => value.and_then(Result::ok).map_or(rest.len(), |value| value.get().len()),
            };
            if length > limits::ROW_BYTES {
                return Err(Fatal::at(Place::Line(self.line(rest)), limits::ROW_TOO_LARGE));
            }
            self.value(&rest[..length], in_list.then_some(item), depth)?;
            rest = &rest[length..];
        }
        Ok(rest)
    }

    /// Reads `json` as an operation, or as an object around some. `item` is its number in a list.
    fn value(&mut self, json: &str, item: Option<u32>, depth: usize) -> Result<(), Fatal> {
        let options = self.collector.options;
        let line = self.line(json);
        let place = |line| item.map_or(Place::Line(line), |item| Place::Item { line, item });
        let json = json.trim_end_matches(|c: char| c.is_whitespace() || c == ',');
        let object = match serde_json::from_str(json).or_else(|cause| lines::in_json(json).ok_or(cause)) {
            Ok(object) => object,
            Err(cause) => {
                let place = place(line + cause.line().saturating_sub(1) as u32);
                return self.collector.problem(place, broken(&cause, json));
            }
        };
        let Members { names, cells } = &object;
        if cells.iter().all(Cell::is_blank) {
            return Ok(());
        }
        let known = self.last.take().filter(|layout| layout.names == *names);
        let is_new = known.is_none();
        let layout = known.map_or_else(|| Layout::new(names, options), Ok);
        // Around the whole file, a `prompt` and `results` may be a note and the list.
        let is_row = layout.as_ref().is_ok_and(|layout| {
            let question = layout.question.of(cells);
            let has_result = depth > 0 || layout.result.of(cells).nested().is_none();
            (question.nested().is_none() && has_result) || chat(&question).is_some()
        });
        if !is_row && depth < search::MAX_DEPTH && self.unwrap(&object, depth, layout.is_ok())? {
            return Ok(());
        }
        match layout {
            Ok(layout) => {
                if is_new {
                    self.collector.adopt(&layout);
                }
                self.collector.row(place(line), self.last.insert(layout), cells)
            }
            Err(cause) if layout::lacks_result(names, options) => {
                self.collector.no_result(place(line), cause)
            }
            Err(cause) => self.collector.problem(place(line), cause),
        }
    }

    /// Reads the operations inside `object`, if it has any. With `has_layout`, it may be one itself.
    fn unwrap(&mut self, object: &Members, depth: usize, has_layout: bool) -> Result<bool, Fatal> {
        let options = self.collector.options;
        let Some(Found { members: inner, are_columns }) =
            search::find(object, self.sheet, options, depth, has_layout)?
        else {
            return Ok(false);
        };
        let outer_context = self.collector.parent.context.len();
        let outer_groups = self.collector.parent.group.len();
        self.inherit(object, &inner, depth);
        if are_columns {
            self.columns(&search::names(object, &inner), &inner)?;
        } else {
            for (&(at, json), item) in inner.iter().zip(1..) {
                let name = &object.names[at];
                let is_group = inner.len() > 1 && !search::is_operation(json, options);
                self.collector.parent.group.extend(is_group.then(|| excerpt(name, 100)));
                let sheet = self.sheet.take_if(|sheet| name.eq_ignore_ascii_case(sheet));
                if json.starts_with('[') {
                    self.list(json, depth + 1)?;
                } else {
                    self.value(json, Some(item), depth + 1)?;
                }
                self.sheet = self.sheet.or(sheet);
                self.collector.parent.group.truncate(outer_groups);
            }
        }
        self.collector.parent.context.truncate(outer_context);
        Ok(true)
    }

    /// Takes the context of the operations in `inner` from the other members of `object`.
    fn inherit(&mut self, object: &Members, inner: &[Member], depth: usize) {
        let options = self.collector.options;
        let is_inner = |at: usize| inner.binary_search_by_key(&at, |(at, _)| *at).is_ok();
        // A member that holds other operations has their results in it.
        let holds =
            |cell: &Cell| cell.nested().is_some_and(|json| search::has_operations(json, options, depth));
        let mut fields = context::fields(&object.names, options);
        fields.retain(|field| !is_inner(field.at) && !holds(&object.cells[field.at]));
        let (text, used) = self.collector.context(&fields, &object.cells, "");
        self.collector.parent.context += &text;
        for (at, (name, cell)) in object.names.iter().zip(&object.cells).enumerate() {
            // pandas describes its columns in a `schema`.
            let is_left_out =
                !is_inner(at) && !used.contains(&at) && self.sheet.is_none() && name != "schema";
            if is_left_out && (context::is_substantial(cell) || holds(cell)) {
                self.collector.warn_unused(name);
            }
        }
    }

    /// Reads what pandas writes by default: a list, or an object keyed by row, for each field.
    fn columns(&mut self, names: &[&str], columns: &[Member]) -> Result<(), Fatal> {
        let layout = Layout::new(names, self.collector.options)?;
        self.collector.adopt(&layout);
        let mut columns: Vec<_> =
            columns.iter().map(|(_, json)| Members::of(json).unwrap_or_default()).collect();
        if let Some(odd) = columns.iter().position(|column| column.names != columns[0].names) {
            let both = layout::listed(&[names[0], names[odd]]);
            return Err(format!("{both} do not have the same rows; write a list such as [{EXAMPLE}]").into());
        }
        (0..columns[0].cells.len()).try_for_each(|row| {
            let cells: Vec<_> =
                columns.iter_mut().map(|column| std::mem::take(&mut column.cells[row])).collect();
            self.collector.row(Place::Row(row as u32 + 1), &layout, &cells)
        })
    }
}

/// The length of the broken value at the start of `json`, which is taken to reach to the next row or
/// the end of its list. Going on from there finds the file's other problems in the same pass.
fn broken_length(json: &str, cause: &serde_json::Error) -> usize {
    static NEXT: LazyLock<Regex> = LazyLock::new(|| regex(r"[,\n]\s*(\{|\]\s*\z)|\}\s*(\]\s*\z)"));
    let before: usize = json.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
    let fault = json.floor_char_boundary((before + cause.column()).saturating_sub(1));
    let from = json.ceil_char_boundary(json[..fault].trim_end().len().max(1));
    let next = NEXT.captures_at(json, from).and_then(|found| found.get(1).or(found.get(2)));
    next.map_or(json.len(), |next| next.start())
}

const EXAMPLE: &str = r#"{"operation": "What is 2 + 2?", "result": 4}"#;

/// Why `json` is not the object that it should be.
fn broken(cause: &serde_json::Error, json: &str) -> String {
    if cause.is_data() || !json.starts_with(['{', '[']) {
        return format!("found `{}` where an object such as {EXAMPLE} belongs", excerpt(json, 40));
    }
    let line = json.split('\n').nth(cause.line().saturating_sub(1)).unwrap_or_default();
    let rest = excerpt(&line[line.floor_char_boundary(cause.column().saturating_sub(1))..], 30);
    let message = cause.to_string();
    let cure = match rest.chars().next() {
        _ if cause.is_eof() => return "the JSON stops short; close its quotes and brackets".into(),
        Some('\'' | '“' | '”') => "write plain double quotes",
        Some('/') => "put quotes around a fraction, as in \"3/4\"",
        _ => "correct it",
    };
    format!(
        "the JSON is broken at `{rest}` ({}); {cure}",
        message.split(" at line ").next().unwrap_or_default()
    )
}
