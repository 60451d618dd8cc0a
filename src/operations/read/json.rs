//! JSON: a list of objects, one object a line, an object around the list, or an object of columns.

use std::borrow::Cow;

use super::cell::{Cell, Members};
use super::collector::{Collector, Fatal, Place};
use super::input::Text;
use super::layout::{self, Layout};
use super::limits;
use super::scanner::{Mark, Scanner};
use crate::text::excerpt;

/// Whether `text` starts as JSON does, and not as a table whose title is in brackets.
pub(super) fn is_json(text: &mut Text) -> Result<bool, Fatal> {
    let mut scanner = Scanner::new(text)?;
    Ok(scanner.eat(b'{')?
        || (scanner.eat(b'[')? && !scanner.peek()?.is_some_and(|byte| byte.is_ascii_alphabetic())))
}

pub(super) fn read(mut text: Text, collector: &mut Collector) -> Result<(), Fatal> {
    let mut reader = Reader { scanner: Scanner::new(&mut text)?, collector, last: None, buffer: Vec::new() };
    if reader.scanner.peek()? == Some(b'{') {
        let start = reader.scanner.mark();
        let members = reader.members()?;
        let one_line = reader.scanner.mark().line == start.line;
        let alone = reader.scanner.peek()?.is_none();
        match members {
            Some(members) if alone && !reader.is_operation(&members) => {
                return reader.unwrap(members, start, 0);
            }
            members => {
                reader.scanner.go_to(start)?;
                let one_line = if members.is_some() { one_line } else { reader.looks_like_lines()? };
                reader.scanner.go_to(start)?;
                return reader.sequence(one_line);
            }
        }
    }
    while reader.scanner.peek()? == Some(b'[') {
        reader.list()?;
    }
    match reader.scanner.peek()? {
        Some(_) => Err(reader.scanner.fail("there is text after the list's closing bracket; remove it")),
        None => Ok(()),
    }
}

/// A member of an object that may be too large to hold.
struct Member {
    name: String,
    value: Mark,
    /// The first two tokens of the value, if it is a list or an object.
    opening: [Option<u8>; 2],
}

struct Reader<'a, 'b> {
    scanner: Scanner<'a>,
    collector: &'a mut Collector<'b>,
    /// The layout of the row before, which the next one nearly always shares.
    last: Option<Layout>,
    buffer: Vec<u8>,
}

impl Reader<'_, '_> {
    /// Passes an object and lists its members; `None` if it is broken.
    fn members(&mut self) -> Result<Option<Vec<Member>>, Fatal> {
        let mut members = Vec::new();
        self.scanner.eat(b'{')?;
        while !self.scanner.eat(b'}')? {
            if self.scanner.peek()? != Some(b'"') {
                return Ok(None);
            }
            self.next_value(false)?;
            let Ok(name) = serde_json::from_slice(&self.buffer) else { return Ok(None) };
            if !self.scanner.eat(b':')? {
                return Ok(None);
            }
            let (first, value) = (self.scanner.peek()?, self.scanner.mark());
            let mut opening = [None; 2];
            if let Some(bracket @ (b'[' | b'{')) = first {
                self.scanner.eat(bracket)?;
                opening = [first, self.scanner.peek()?];
                self.scanner.go_to(value)?;
            }
            self.scanner.value(None, false)?;
            members.push(Member { name, value, opening });
            if members.len() > limits::OPERATIONS {
                return Err(limits::TOO_MANY.into());
            }
            self.scanner.eat(b',')?;
        }
        Ok(Some(members))
    }

    /// Whether an object is one operation, however faulty, rather than something that holds them.
    fn is_operation(&self, members: &[Member]) -> bool {
        let plain: Vec<_> =
            members.iter().filter(|member| member.opening[0].is_none()).map(|member| &member.name).collect();
        let has_list = members.iter().any(|member| member.opening == [Some(b'['), Some(b'{')]);
        let needed = if has_list { 2 } else { 1 };
        !members.is_empty()
            && (plain.len() == members.len() || layout::recognised(&plain, self.collector.options) >= needed)
    }

    /// Whether the line after a broken first object starts another.
    fn looks_like_lines(&mut self) -> Result<bool, Fatal> {
        self.scanner.skip_line()?;
        Ok(matches!(self.scanner.peek()?, Some(b'{') | None))
    }

    /// Reads the operations in the object at `start`.
    fn unwrap(&mut self, members: Vec<Member>, start: Mark, depth: usize) -> Result<(), Fatal> {
        let options = self.collector.options;
        let mut lists = Vec::new();
        for member in &members {
            let wanted = options.sheet.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&member.name));
            if member.opening == [Some(b'['), Some(b'{')] && wanted {
                lists.push((self.first_row_score(member)?, member));
            }
        }
        let best = lists.iter().map(|(score, _)| *score).max();
        let columns: Vec<_> = members.iter().filter(|member| member.opening[0].is_some()).collect();
        let names: Vec<_> = columns.iter().map(|member| &member.name).collect();
        if best != Some(2) && layout::recognised(&names, options) == 2 {
            return self.columns(&columns);
        }
        let lists: Vec<_> =
            lists.iter().filter(|(score, _)| Some(*score) == best).map(|(_, list)| *list).collect();
        let objects: Vec<_> = members.iter().filter(|member| member.opening[0] == Some(b'{')).collect();
        let all_names = || layout::listed(&members.iter().map(|member| &member.name).collect::<Vec<_>>());
        match (&lists[..], &objects[..]) {
            ([list], _) => {
                self.scanner.go_to(list.value)?;
                self.list()
            }
            ([_, _, ..], _) => {
                let names = layout::listed(&lists.iter().map(|list| &list.name).collect::<Vec<_>>());
                Err(format!("there are several lists ({names}); choose one with --sheet").into())
            }
            _ if members.is_empty()
                || members.iter().any(|member| member.opening == [Some(b'['), Some(b']')]) =>
            {
                Ok(())
            }
            ([], _) => {
                for object in objects.iter().take(limits::NESTING).filter(|_| depth < 3) {
                    self.scanner.go_to(object.value)?;
                    let Some(inner) = self.members()? else { continue };
                    if objects.len() == members.len()
                        && self.is_operation(&inner)
                        && self.first_row_score(object)? == 2
                    {
                        return self.keyed_rows(&members);
                    }
                    if inner.iter().any(|member| member.opening == [Some(b'['), Some(b'{')]) {
                        return self.unwrap(inner, object.value, depth + 1);
                    }
                }
                let cure = match &options.sheet {
                    Some(name) => format!("none is a list called \"{name}\""),
                    None => format!("none is a list of operations such as [{EXAMPLE}]"),
                };
                Err(Fatal::at(
                    Place::Line(start.line),
                    format!("the object's fields are {}, and {cure}", all_names()),
                ))
            }
        }
    }

    /// How much the object that is `member`, or that opens it, looks like an operation.
    fn first_row_score(&mut self, member: &Member) -> Result<usize, Fatal> {
        self.scanner.go_to(member.value)?;
        self.scanner.eat(b'[')?;
        let names: Vec<_> =
            self.members()?.unwrap_or_default().into_iter().map(|member| member.name).collect();
        Ok(layout::recognised(&names, self.collector.options))
    }

    fn keyed_rows(&mut self, members: &[Member]) -> Result<(), Fatal> {
        members.iter().zip(1..).try_for_each(|(member, item)| {
            self.scanner.go_to(member.value)?;
            self.row(Place::Item { line: member.value.line, item }, false).map(drop)
        })
    }

    /// Reads what pandas writes by default: a list, or an object keyed by row, for each field.
    fn columns(&mut self, columns: &[&Member]) -> Result<(), Fatal> {
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let layout = Layout::new(&names, self.collector.options)?;
        self.collector.adopt(&layout);
        let mut texts = Vec::new();
        for column in columns {
            self.scanner.go_to(column.value)?;
            texts.push(self.scanner.whole_value()?);
        }
        let mut parsed = Vec::new();
        for (column, text) in columns.iter().zip(&texts) {
            let members = match column.opening[0] {
                Some(b'{') => serde_json::from_slice::<Members>(text),
                _ => serde_json::from_slice::<Vec<_>>(text).map(|values| Members {
                    names: Vec::new(),
                    cells: values.into_iter().map(Cell::from_json).collect(),
                }),
            };
            parsed.push(
                members.map_err(|cause| Fatal::at(Place::Line(column.value.line), broken(&cause, text)))?,
            );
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

    fn list(&mut self) -> Result<(), Fatal> {
        let start = self.scanner.mark();
        self.scanner.eat(b'[')?;
        for item in 1.. {
            while self.scanner.eat(b',')? {}
            if self.scanner.eat(b']')? {
                return Ok(());
            }
            if self.scanner.peek()?.is_none() {
                break;
            }
            self.row(Place::Item { line: self.scanner.mark().line, item }, false)?;
        }
        let cause =
            "the list that starts here is never closed, so the file may be cut short; restore its end";
        Err(Fatal::at(Place::Line(start.line), cause))
    }

    /// Reads objects to the end of the file.
    fn sequence(&mut self, one_line: bool) -> Result<(), Fatal> {
        while self.scanner.peek()?.is_some() {
            let line = self.scanner.mark().line;
            if !self.row(Place::Line(line), one_line)? && one_line {
                self.scanner.skip_line()?;
            }
            self.scanner.eat(b',')?;
        }
        Ok(())
    }

    fn next_value(&mut self, one_line: bool) -> Result<(), Fatal> {
        self.buffer.clear();
        self.scanner.value(Some(&mut self.buffer), one_line)
    }

    /// Reads the next value as an operation, and says whether it was an object at all.
    fn row(&mut self, place: Place, one_line: bool) -> Result<bool, Fatal> {
        self.next_value(one_line)?;
        if let Some(open) =
            self.buffer.strip_suffix(b"}").map(<[u8]>::trim_ascii_end).filter(|open| open.ends_with(b","))
        {
            self.buffer.remove(open.len() - 1);
        }
        let Members { names, cells } = match serde_json::from_slice(&self.buffer) {
            Ok(members) => members,
            Err(cause) => {
                let place = place.lines_later(cause.line().saturating_sub(1) as u32);
                self.collector.problem(place, broken(&cause, &self.buffer))?;
                return Ok(false);
            }
        };
        if cells.iter().all(Cell::is_blank) {
            return Ok(true);
        }
        let layout = match self.last.take().filter(|layout| layout.names == names) {
            Some(layout) => Ok(layout),
            None => {
                Layout::new(&names, self.collector.options).inspect(|layout| self.collector.adopt(layout))
            }
        };
        match layout {
            Ok(layout) => self.collector.row(place, self.last.insert(layout), &cells)?,
            Err(cause) => self.collector.problem(place, cause)?,
        }
        Ok(true)
    }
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
    } else if rest.starts_with("NaN") || rest.starts_with("Infinity") {
        "NaN and Infinity are not numbers; write one such as 12.5, or remove the row".into()
    } else if rest.starts_with(['\'', '“', '”']) {
        format!("the JSON is broken at `{}`; write plain double quotes", excerpt(&rest, 30))
    } else {
        format!("the JSON is broken at `{}` ({message}); correct it", excerpt(&rest, 30))
    }
}
