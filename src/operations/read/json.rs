//! JSON: a list of objects, one object a line, an object around the list, or an object of columns.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::cell::{Cell, Members};
use super::collector::{Collector, Fatal, Place};
use super::layout::{self, Layout};
use super::limits;
use super::nested::chat;
use crate::text::excerpt;

/// How deep in other objects the list of operations may lie.
const MAX_WRAPPERS: usize = 3;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a constant pattern")
}

/// Whether `text` starts as JSON does, and not as a table whose title is in brackets.
pub(super) fn is_json(text: &str) -> bool {
    regex(r"\A(\s|[/#`].*\n)*(\{|\[\s*([^A-Za-z\s]|\z))").is_match(text)
}

/// `text` without what people add to JSON by hand: comments, code fences, and a comma too many or too
/// few. A file that was joined from several may also have byte-order marks, and one from Python `NaN`,
/// which becomes text. Every line keeps its number.
fn tidied(text: &str) -> Cow<'_, str> {
    if Deserializer::from_str(text).into_iter::<IgnoredAny>().all(|value| value.is_ok()) {
        return text.into();
    }
    let outside_strings = |pattern: &str| regex(&format!(r#"("(?:[^"\\\n]|\\.)*"?)|{pattern}"#));
    let strays = outside_strings(r"(NaN|-?Infinity)|[/#`].*|\x{feff}");
    let text = strays.replace_all(text, |found: &Captures| match found.get(2) {
        Some(word) => format!("\"{}\"", word.as_str()),
        None => found.get(1).map_or("", |string| string.as_str()).into(),
    });
    let commas = outside_strings(r"(\}\s*\{)|(\[)?\s*,[\s,]*([}\]])?");
    let tidy = commas.replace_all(&text, |found: &Captures| match (found.get(1), found.get(2)) {
        (Some(string), _) => string.as_str().into(),
        (_, Some(adjacent)) => adjacent.as_str().replacen('}', "},", 1),
        _ if found.get(3).or(found.get(4)).is_some() => found[0].replace(',', ""),
        _ => format!(",{}", found[0].replace(',', "")),
    });
    tidy.into_owned().into()
}

pub(super) fn read(text: &str, collector: &mut Collector) -> Result<(), Fatal> {
    let text = &*tidied(text);
    let mut reader = Reader { text, collector, last: None, counted: (0, 1) };
    let mut rest = text.trim();
    if rest.starts_with('{') {
        return match serde_json::from_str(rest) {
            Ok(only) if !reader.is_operation(&only) => reader.unwrap(rest, &only, 0),
            _ => reader.rows(rest, false).map(drop),
        };
    }
    while rest.starts_with('[') {
        rest = reader.list(rest)?.trim_start();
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
    /// The layout of the row before, which the next one nearly always shares.
    last: Option<Layout>,
    /// An offset in the text and its line, from which later lines are counted.
    counted: (usize, u32),
}

/// The members that are lists or objects, each as its name and its JSON.
fn nested<'m>(object: &'m Members) -> Vec<(&'m str, &'m str)> {
    let members = object.names.iter().zip(&object.cells);
    members
        .filter_map(
            |(name, cell)| if let Cell::Nested(json) = cell { Some((&**name, &**json)) } else { None },
        )
        .collect()
}

/// What follows the bracket, if `json` is a list.
fn items(json: &str) -> Option<&str> {
    json.strip_prefix('[').map(str::trim_start)
}

fn is_list_of_objects(json: &str) -> bool {
    items(json).is_some_and(|items| items.starts_with('{'))
}

fn names<'m>(members: &[(&'m str, &str)]) -> Vec<&'m str> {
    members.iter().map(|(name, _)| *name).collect()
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

    /// Whether an object is one operation, however faulty, rather than something that holds them.
    fn is_operation(&self, object: &Members) -> bool {
        let members = object.names.iter().zip(&object.cells);
        let plain: Vec<_> =
            members.filter(|(_, cell)| !matches!(cell, Cell::Nested(_))).map(|(name, _)| name).collect();
        let needed = if nested(object).iter().any(|(_, json)| is_list_of_objects(json)) { 2 } else { 1 };
        let recognised = layout::recognised(&plain, self.collector.options);
        (!plain.is_empty() && (plain.len() == object.names.len() || recognised >= needed))
            || object.cells.iter().any(|cell| chat(cell).is_some())
    }

    /// How many of the two fields of an operation the object at the start of `json` has.
    fn score(&self, json: &str) -> usize {
        let first = Deserializer::from_str(json).into_iter::<Members>().flatten().next();
        first.map_or(0, |first| layout::recognised(&first.names, self.collector.options))
    }

    /// Reads the operations in `object`, whose text is `json`.
    fn unwrap(&mut self, json: &str, object: &Members, depth: usize) -> Result<(), Fatal> {
        let (options, members) = (self.collector.options, nested(object));
        let is_wanted =
            |name: &str| options.sheet.as_ref().is_none_or(|sheet| sheet.eq_ignore_ascii_case(name));
        let mut lists = members.clone();
        lists.retain(|(name, json)| is_list_of_objects(json) && is_wanted(name));
        let best = lists.iter().map(|(_, list)| self.score(&list[1..])).max();
        if best != Some(2) && layout::recognised(&names(&members), options) == 2 {
            return self.columns(&members);
        }
        lists.retain(|(_, list)| Some(self.score(&list[1..])) == best);
        match lists[..] {
            [(_, list)] => return self.list(list).map(drop),
            [_, _, ..] => {
                let names = layout::listed(&names(&lists));
                return Err(format!("there are several lists ({names}); choose one with --sheet").into());
            }
            [] if object.names.is_empty() || members.iter().any(|(_, json)| items(json) == Some("]")) => {
                return Ok(());
            }
            [] => {}
        }
        let objects: Vec<_> =
            members.iter().map(|(_, json)| *json).filter(|json| json.starts_with('{')).collect();
        for json in objects.iter().filter(|_| depth < MAX_WRAPPERS) {
            let inner = serde_json::from_str(json).unwrap_or_default();
            if objects.len() == object.names.len() && self.is_operation(&inner) && self.score(json) == 2 {
                return objects.iter().zip(1..).try_for_each(|(json, item)| self.row(json, Some(item)));
            }
            if nested(&inner).iter().any(|(_, json)| is_list_of_objects(json)) {
                return self.unwrap(json, &inner, depth + 1);
            }
        }
        let cure = match &options.sheet {
            Some(name) => format!("none is a list called \"{name}\""),
            None => format!("none is a list of operations such as [{EXAMPLE}]"),
        };
        let cause = format!("the object's fields are {}, and {cure}", layout::listed(&object.names));
        Err(Fatal::at(Place::Line(self.line(json)), cause))
    }

    /// Reads what pandas writes by default: a list, or an object keyed by row, for each field.
    fn columns(&mut self, columns: &[(&str, &str)]) -> Result<(), Fatal> {
        let layout = Layout::new(&names(columns), self.collector.options)?;
        self.collector.adopt(&layout);
        let mut parsed = Vec::new();
        for (_, json) in columns {
            let list = serde_json::from_str::<Vec<_>>(json).ok();
            let list = list.map(|values| Members {
                names: Vec::new(),
                cells: values.into_iter().map(Cell::from_json).collect(),
            });
            parsed.push(list.unwrap_or_else(|| serde_json::from_str(json).unwrap_or_default()));
        }
        let (keys, count): (&[Cow<str>], _) = (&parsed[0].names, parsed[0].cells.len());
        if let Some(odd) =
            parsed.iter().position(|column| column.names != keys || column.cells.len() != count)
        {
            let (first, odd) = (layout.name(0), layout.name(odd));
            return Err(format!(
                "{first} and {odd} do not have the same rows; write a list such as [{EXAMPLE}]"
            )
            .into());
        }
        (0..count).try_for_each(|row| {
            let cells: Vec<_> =
                parsed.iter_mut().map(|column| std::mem::take(&mut column.cells[row])).collect();
            self.collector.row(Place::Row(row as u32 + 1), &layout, &cells)
        })
    }

    /// Reads the list that `json` starts with, and returns what follows it.
    fn list<'t>(&mut self, json: &'t str) -> Result<&'t str, Fatal> {
        self.rows(&json[1..], true)?.strip_prefix(']').ok_or_else(|| {
            let cause =
                "the list that starts here is never closed, so the file may be cut short; restore its end";
            Fatal::at(Place::Line(self.line(json)), cause)
        })
    }

    /// Reads objects up to a list's closing bracket or the end of the text, and returns what is left.
    fn rows<'t>(&mut self, mut rest: &'t str, in_list: bool) -> Result<&'t str, Fatal> {
        for item in 1.. {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            if rest.is_empty() || (in_list && rest.starts_with(']')) {
                break;
            }
            let length = match Deserializer::from_str(rest).into_iter::<&RawValue>().next() {
                Some(Err(cause)) => broken_length(rest, &cause),
                value => value.and_then(Result::ok).map_or(rest.len(), |value| value.get().len()),
            };
            self.row(&rest[..length], in_list.then_some(item))?;
            rest = &rest[length..];
        }
        Ok(rest)
    }

    /// Reads `json` as an operation. `item` is its number in a list.
    fn row(&mut self, json: &str, item: Option<u32>) -> Result<(), Fatal> {
        let line = self.line(json);
        let place = |line| item.map_or(Place::Line(line), |item| Place::Item { line, item });
        if json.len() > limits::ROW_BYTES {
            return Err(Fatal::at(Place::Line(line), limits::ROW_TOO_LARGE));
        }
        let json = json.trim_end_matches(|c: char| c.is_whitespace() || c == ',');
        let Members { names, cells } = match serde_json::from_str(json) {
            Ok(members) => members,
            Err(cause) => {
                let place = place(line + cause.line().saturating_sub(1) as u32);
                return self.collector.problem(place, broken(&cause, json.as_bytes()));
            }
        };
        if cells.iter().all(Cell::is_blank) {
            return Ok(());
        }
        let layout = match self.last.take().filter(|layout| layout.names == names) {
            Some(layout) => Ok(layout),
            None => {
                Layout::new(&names, self.collector.options).inspect(|layout| self.collector.adopt(layout))
            }
        };
        match layout {
            Ok(layout) => self.collector.row(place(line), self.last.insert(layout), &cells),
            Err(cause) if layout::lacks_result(&names, self.collector.options) => {
                self.collector.no_result(place(line), cause)
            }
            Err(cause) => self.collector.problem(place(line), cause),
        }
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
fn broken(cause: &serde_json::Error, json: &[u8]) -> String {
    if cause.is_data() || !matches!(json.first(), Some(b'{' | b'[')) {
        return format!(
            "found `{}` where an object such as {EXAMPLE} belongs",
            excerpt(&String::from_utf8_lossy(json), 40)
        );
    }
    let line = json.split(|byte| *byte == b'\n').nth(cause.line().saturating_sub(1)).unwrap_or_default();
    let rest = String::from_utf8_lossy(line.get(cause.column().saturating_sub(1)..).unwrap_or_default());
    let message = cause.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    if cause.is_eof() {
        "the JSON stops short; close its quotes and brackets".into()
    } else if rest.starts_with(['\'', '“', '”']) {
        format!("the JSON is broken at `{}`; write plain double quotes", excerpt(&rest, 30))
    } else {
        format!("the JSON is broken at `{}` ({message}); correct it", excerpt(&rest, 30))
    }
}
