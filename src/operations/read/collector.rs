//! From rows of cells to operations, keeping every problem on the way.

use std::collections::HashSet;
use std::io;

use super::cell::Cell;
use super::decimal_mark::MarkResolver;
use super::fields::Fields;
use super::layout::{Field, Layout, listed};
use super::{ReadOptions, RowReply, context, limits};
use crate::error::Error;
use crate::operations::{Findings, Operation, positional_id, repeats};
use crate::text::excerpt;

/// Reading stops after this many problems: the file is of some other kind.
const MOST_PROBLEMS: usize = 100_000;

/// Tags that number the rows which share an id.
const INSTANCES: [&str; 7] =
    ["instance", "variant", "perturbation_type", "language", "lang", "seed", "group"];

/// Where a row is, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Line(u32),
    /// In a JSON list, all of which may be on one line.
    Item {
        line: u32,
        item: u32,
    },
    Row(u32),
}

impl Place {
    fn in_words(self) -> String {
        match self {
            Self::Line(line) => format!("line {line}"),
            Self::Item { item, .. } => format!("item {item}"),
            Self::Row(row) => format!("row {row}"),
        }
    }
}

/// A problem past which a file cannot be read.
#[derive(Debug)]
pub(super) struct Fatal {
    place: Option<Place>,
    cause: String,
}

impl Fatal {
    pub(super) fn at(place: Place, cause: impl Into<String>) -> Self {
        Self { place: Some(place), cause: cause.into() }
    }

    pub(super) fn in_file(self, name: &str) -> Error {
        Error::input(located(name, self.place, &self.cause))
    }
}

impl From<String> for Fatal {
    fn from(cause: String) -> Self {
        Self { place: None, cause }
    }
}

impl From<&str> for Fatal {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<io::Error> for Fatal {
    fn from(cause: io::Error) -> Self {
        format!("cannot read it: {cause}").into()
    }
}

/// What a file held.
#[derive(Debug)]
pub(crate) struct Loaded {
    /// At least one. Each has an id of its own, unless there are replies.
    pub(crate) operations: Vec<Operation>,
    /// One for each operation, if the options name their field.
    pub(crate) replies: Vec<RowReply>,
    /// What was left out or chosen on the way.
    pub(crate) warnings: Vec<String>,
}

/// What the objects around a row give it.
#[derive(Default)]
pub(super) struct Parent {
    pub(super) context: String,
    /// The names that lead to the row's list, where there are several lists.
    pub(super) group: Vec<String>,
}

/// The operations of one file so far.
pub(super) struct Collector<'a> {
    name: String,
    pub(super) options: &'a ReadOptions,
    pub(super) parent: Parent,
    /// The names from `--context-field` that no row has had yet.
    missing: Vec<&'a str>,
    pub(super) mark_resolver: MarkResolver,
    /// With a stand-in for each result that is faulty or not yet settled.
    operations: Vec<Operation>,
    replies: Vec<RowReply>,
    places: Vec<Place>,
    has_ids: bool,
    /// How many rows have no usable result.
    unreadable: usize,
    problems: Vec<(Place, String)>,
    warnings: Findings,
    doubts: Vec<String>,
    bytes: u64,
    long_digits: u64,
}

impl<'a> Collector<'a> {
    pub(super) fn new(name: &str, options: &'a ReadOptions) -> Self {
        Self {
            name: name.into(),
            options,
            parent: Parent::default(),
            missing: options
                .context_fields
                .iter()
                .map(|name| name.trim())
                .filter(|name| *name != "none")
                .collect(),
            mark_resolver: MarkResolver::new(options.decimal_mark),
            operations: Vec::new(),
            replies: Vec::new(),
            places: Vec::new(),
            has_ids: false,
            unreadable: 0,
            problems: Vec::new(),
            warnings: Findings::default(),
            doubts: Vec::new(),
            bytes: 0,
            long_digits: 0,
        }
    }

    pub(super) fn warn(&mut self, message: &str) {
        self.warnings.add(|| located(&self.name, None, message));
    }

    pub(super) fn warn_at(&mut self, place: Place, message: &str) {
        self.warnings.add(|| located(&self.name, Some(place), message));
    }

    /// Passes on a layout's doubts, each once.
    pub(super) fn adopt(&mut self, layout: &Layout) {
        layout.doubts.iter().for_each(|doubt| self.warn_once(doubt));
    }

    fn warn_once(&mut self, doubt: &str) {
        if self.doubts.len() < limits::FIELDS && !self.doubts.iter().any(|known| known == doubt) {
            self.doubts.push(doubt.into());
            self.warn(doubt);
        }
    }

    pub(super) fn warn_unused(&mut self, name: &str) {
        let cure = "if the questions need it, and it gives no result away, pass --context-field";
        self.warn_once(&format!("{} is left out of the questions; {cure}", listed(&[name])));
    }

    /// The text of these `fields`, but for what `question` has already, and the positions of those used.
    pub(super) fn context(
        &mut self,
        fields: &[Field],
        cells: &[Cell],
        question: &str,
    ) -> (String, Vec<usize>) {
        let mut text = String::new();
        let mut used = Vec::new();
        for field in fields {
            let Some(paragraph) = context::paragraph(field, cells) else { continue };
            self.missing.retain(|name| *name != field.name);
            used.push(field.at);
            if !question.starts_with(paragraph.trim_end()) {
                text += &paragraph;
            }
        }
        (text, used)
    }

    /// Notes a row that has no usable result: as a problem, unless such rows are to be left out.
    pub(super) fn no_result(&mut self, place: Place, cause: String) -> Result<(), Fatal> {
        self.unreadable += 1;
        if !self.options.skip_unreadable {
            return self.problem(place, format!("{cause} (--skip-unreadable leaves such rows out)"));
        }
        self.warn_at(place, &format!("left out, because {}", cause.split("; ").next().unwrap_or(&cause)));
        Ok(())
    }

    pub(super) fn problem(&mut self, place: Place, cause: String) -> Result<(), Fatal> {
        if self.problems.len() >= MOST_PROBLEMS {
            return Err(Fatal::at(place, "reading stopped here, after too many problems"));
        }
        self.problems.push((place, cause));
        Ok(())
    }

    /// Takes a row, which may be shorter than its layout.
    pub(super) fn row(&mut self, place: Place, layout: &Layout, cells: &[Cell]) -> Result<(), Fatal> {
        if cells.iter().all(Cell::is_blank) {
            return Ok(());
        }
        let row = Fields { layout, cells };
        let index = self.operations.len();
        let mut causes = Vec::new();
        let question = row.question(self.options.keep_wrappers).map_err(|cause| causes.push(cause));
        let (question, has_more) = question.unwrap_or_default();
        if has_more {
            self.warn_once("each question is the user's last message, and the chat's other messages are left out; give instructions with --prompt");
        }
        let id = row.id().map_err(|cause| causes.push(cause)).unwrap_or_default();
        self.has_ids |= id.is_some();
        // A row that is left out keeps its number, so that mending it changes no other id.
        let id = id.unwrap_or_else(|| positional_id(index + self.unreadable));
        let mut operation = Operation::new(id, question, 0.into());
        operation.approximate = row.approximate().map_err(|cause| causes.push(cause)).unwrap_or_default();
        let reply = layout
            .reply
            .as_ref()
            .and_then(|reply| reply.read(cells).map_err(|cause| causes.push(cause)).ok());
        match self.mark_resolver.read(&layout.result.of(cells), index, &mut operation) {
            Ok(None) => {}
            Ok(Some(doubt)) => self.warn_at(place, &format!("{} is {doubt}", layout.result.quoted())),
            Err(cause) => {
                if !self.options.skip_unreadable {
                    causes.into_iter().try_for_each(|cause| self.problem(place, cause))?;
                }
                return self.no_result(place, format!("{} is {cause}", layout.result.quoted()));
            }
        }
        causes.into_iter().try_for_each(|cause| self.problem(place, cause))?;
        let (context, used) = self.context(&layout.contexts, cells, &operation.question);
        operation.question = [&*self.parent.context, &context, &operation.question].concat();
        row.unused(&used).iter().for_each(|name| self.warn_unused(name));
        operation.tags = row.tags(&used);
        if !self.parent.group.is_empty() && operation.tags.text("group").is_none() {
            operation.tags = operation.tags.with(&[("group", &self.parent.group.join("/"))]);
        }
        self.charge(place, &operation)?;
        self.operations.push(operation);
        self.replies.extend(reply);
        self.places.push(place);
        Ok(())
    }

    /// Counts an operation against the limits, which a packed file can pass while it is small.
    fn charge(&mut self, place: Place, operation: &Operation) -> Result<(), Fatal> {
        let bytes = operation.id.len() + operation.question.len() + operation.tags.json().map_or(0, str::len);
        self.bytes += bytes as u64;
        if operation.result.to_i64().is_none() {
            let ratio = operation.result.ratio();
            let digits = ratio.numer().bits().max(ratio.denom().bits()) * 3 / 10;
            self.long_digits += if digits > limits::LONG_RESULT { digits } else { 0 };
        }
        if bytes > limits::ROW_BYTES {
            Err(Fatal::at(place, limits::ROW_TOO_LARGE))
        } else if self.bytes > limits::FILE_BYTES {
            Err(limits::FILE_TOO_LARGE.into())
        } else if self.operations.len() == limits::OPERATIONS {
            Err(limits::TOO_MANY.into())
        } else if self.long_digits > limits::LONG_DIGITS {
            Err("its very long results pass the limit of 10,000,000 digits in all; split the file".into())
        } else {
            Ok(())
        }
    }

    /// Where ids repeat and a tag such as `instance` tells the rows apart, adds that to every id.
    fn extend_repeated_ids(&mut self) {
        let extended = |tag: &&str| {
            let id = |operation: &Operation| Some(format!("{}-{}", operation.id, operation.tags.text(tag)?));
            let ids: Vec<_> = self.operations.iter().map(id).collect::<Option<_>>()?;
            (ids.iter().collect::<HashSet<_>>().len() == ids.len()).then_some(ids)
        };
        let ids = INSTANCES.iter().find_map(extended).into_iter().flatten();
        self.operations.iter_mut().zip(ids).for_each(|(operation, id)| operation.id = id);
    }

    fn find_repeated_ids(&mut self) {
        if repeats(&self.operations, Operation::id).is_empty() {
            return;
        }
        self.extend_repeated_ids();
        for (first, again) in repeats(&self.operations, Operation::id).into_iter().take(MOST_PROBLEMS) {
            let (id, first) = (excerpt(&self.operations[again].id, 40), self.places[first].in_words());
            let cause = format!("{first} has the id \"{id}\" too; give each its own, or remove the ids");
            self.problems.push((self.places[again], cause));
        }
    }

    /// The operations, or an error that lists every problem. `outcome` is how reading ended.
    pub(super) fn finish(mut self, outcome: Result<(), Fatal>) -> Result<Loaded, Error> {
        if outcome.is_ok() {
            for (index, cause) in self.mark_resolver.settle(&mut self.operations).take(MOST_PROBLEMS) {
                self.problems.push((self.places[index], cause));
            }
            // A question comes again with each reply to it.
            if self.has_ids && self.options.answer_field.is_none() {
                self.find_repeated_ids();
            }
        }
        self.problems.sort_by_key(|(place, _)| *place);
        let mut problems = Findings::default();
        for same in self.problems.chunk_by(|(_, a), (_, b)| a == b) {
            // A fault of the whole file would otherwise fill the screen.
            if let [(place, cause), .., (last, _)] = same
                && same.len() > 20
            {
                let cause =
                    format!("{cause} (and {} more like it, up to {})", same.len() - 1, last.in_words());
                problems.add(|| located(&self.name, Some(*place), &cause));
            } else {
                same.iter()
                    .for_each(|(place, cause)| problems.add(|| located(&self.name, Some(*place), cause)));
            }
        }
        let mut messages = problems.into_messages("problems");
        messages.extend(outcome.err().map(|fatal| located(&self.name, fatal.place, &fatal.cause)));
        if messages.is_empty() {
            let fault = match self.missing.first() {
                _ if self.operations.is_empty() && self.unreadable > 0 => {
                    "no row has a usable result; name the right field with --result-field"
                }
                _ if self.operations.is_empty() => {
                    "it is empty: there is no operation in it; `llmcalc init` writes an example to start from"
                }
                Some(name) => {
                    &format!("no row has anything in a field called \"{name}\"; correct --context-field")
                }
                None if self.options.answer_field.is_some()
                    && self.replies.iter().all(|reply| reply.text.is_none()) =>
                {
                    "no row has a reply in the field that --answer-field names; correct that name"
                }
                None => {
                    self.operations.shrink_to_fit();
                    return Ok(Loaded {
                        operations: self.operations,
                        replies: self.replies,
                        warnings: self.warnings.into_messages("warnings"),
                    });
                }
            };
            messages.push(located(&self.name, None, fault));
        }
        match &messages[..] {
            [only] => Err(Error::input(only)),
            all => Err(Error::input(format!("{} has these problems:\n{}", self.name, all.join("\n")))),
        }
    }
}

fn located(name: &str, place: Option<Place>, message: &str) -> String {
    match place {
        None => format!("{name}: {message}"),
        Some(Place::Line(line)) => format!("{name}:{line}: {message}"),
        Some(Place::Item { line, item }) => format!("{name}:{line}: item {item}: {message}"),
        Some(Place::Row(row)) => format!("{name}: row {row}: {message}"),
    }
}
