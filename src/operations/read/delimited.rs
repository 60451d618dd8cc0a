//! CSV, TSV and their relatives.

use std::io::{self, Read, Seek};

use super::ReadOptions;
use super::cell::Cell;
use super::collector::{Collector, Fatal, Place};
use super::input::{self, Text};
use super::limits;
use super::marks::Habit;
use super::table::{NoHeader, TOP_ROWS, Table, TopRow};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is searched for in this many bytes.
const TOP_BYTES: usize = 1 << 18;
/// Follows the text. No UTF-8 has this byte, so a cell that holds it has a quote that never closed.
const END: &[u8] = b"\n\xff\n";

#[derive(Clone, Copy)]
struct Dialect {
    separator: u8,
    /// Whether a space follows each separator, and so belongs to no cell.
    spaced: bool,
}

pub(super) fn read(mut text: Text, collector: &mut Collector) -> Result<(), Fatal> {
    let Some((dialect, table)) = sniff(&input::head(&mut text, TOP_BYTES)?, collector.options)? else {
        return Ok(());
    };
    collector.adopt(&table.layout);
    collector.marks.habit = if dialect.separator == b';' { Habit::Either } else { Habit::LikelyPoint };
    text.rewind()?;
    let (mut rows, width) = (Rows::new(text, dialect), table.layout.names.len());
    let separator = char::from(dialect.separator);
    while let Some(place) = rows.advance()? {
        if table.is_above_data(place) {
            continue;
        }
        let swallowed_rows = |cell: &str| {
            cell.split_once('\n').is_some_and(|(first, _)| first.contains(separator))
                && cell.matches('"').count() % 2 == 1
        };
        if rows.cells().skip(width).any(|cell| !cell.trim().is_empty()) {
            let cause = format!(
                "this row has more cells than the header; put quotes around a cell that has {separator:?} in it"
            );
            collector.problem(place, cause)?;
        } else if rows.cells().any(|cell| swallowed_rows(&cell)) {
            collector.problem(place, UNCLOSED.into())?;
        } else {
            table.row(place, &rows.cells().take(width).map(Cell::Untyped).collect::<Vec<_>>(), collector)?;
        }
    }
    Ok(())
}

const UNCLOSED: &str = "a quote opens in this row and is not closed; close it or remove it";

/// The dialect under which the top of the file has a header. `None` for a file with nothing in it.
fn sniff(head: &[u8], options: &ReadOptions) -> Result<Option<(Dialect, Table)>, Fatal> {
    let whole_lines = head.iter().rposition(|byte| *byte == b'\n').filter(|_| head.len() == TOP_BYTES);
    let head = &head[..whole_lines.unwrap_or(head.len())];
    let mut nearest: Option<NoHeader> = None;
    for separator in SEPARATORS {
        let mut dialect = Dialect { separator, spaced: false };
        let top = top_rows(head, dialect);
        let mut found = Table::find(&top, options);
        if let Some(Ok(table)) = &found
            && is_spaced(table, &top)
        {
            dialect.spaced = true;
            found = Table::find(&top_rows(head, dialect), options);
        }
        match found {
            Some(Ok(table)) => return Ok(Some((dialect, table))),
            Some(Err(miss)) if nearest.as_ref().is_none_or(|best| miss.nearness > best.nearness) => {
                nearest = Some(miss)
            }
            _ => {}
        }
    }
    match nearest {
        Some(_) if head.contains(&0) => {
            Err("this is not text; save the operations as JSON, CSV, xlsx or Parquet, with text in UTF-8"
                .into())
        }
        Some(miss) => Err(miss.fatal),
        None if head.contains(&b'"') => Err(Fatal::at(Place::Line(1), UNCLOSED)),
        None => Ok(None),
    }
}

/// A padded header is not enough to go by, because a question's own first space must stay.
fn is_spaced(table: &Table, top: &[TopRow]) -> bool {
    let column = table.layout.question;
    let rows = top.iter().filter(|(place, _)| column > 0 && !table.is_above_data(*place));
    let questions = rows.filter_map(|(_, cells)| cells.get(column)).filter(|question| !question.is_empty());
    table.layout.names[1..].iter().chain(questions).all(|cell| cell.starts_with(' '))
}

fn top_rows(head: &[u8], dialect: Dialect) -> Vec<TopRow> {
    let (mut rows, mut top) = (Rows::new(head, dialect), Vec::new());
    while let Ok(Some(place)) = rows.advance()
        && top.len() < TOP_ROWS
    {
        if rows.cells().any(|cell| !cell.trim().is_empty()) {
            top.push((place, rows.cells().take(limits::FIELDS + 1).map(Into::into).collect()));
        }
    }
    top
}

struct Rows<R> {
    reader: csv::Reader<Feed<io::Chain<R, &'static [u8]>>>,
    record: csv::ByteRecord,
}

impl<R: Read> Rows<R> {
    fn new(text: R, dialect: Dialect) -> Self {
        let feed = Feed { text: text.chain(END), dialect, allowance: 0, previous: b'\n', quoted: false };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(dialect.separator).has_headers(false).flexible(true);
        Self { reader: builder.from_reader(feed), record: csv::ByteRecord::new() }
    }

    /// Moves to the next row, and gives the line on which it starts.
    fn advance(&mut self) -> Result<Option<Place>, Fatal> {
        let next_line = self.reader.position().line() as u32;
        self.reader.get_mut().allowance = limits::ROW_BYTES;
        match self.reader.read_byte_record(&mut self.record) {
            Err(_) if self.reader.get_ref().allowance == 0 => {
                return Err(Fatal::at(Place::Line(next_line), limits::ROW_TOO_LARGE));
            }
            outcome => outcome.map_err(io::Error::from)?,
        };
        let bytes = self.record.as_slice();
        let end = self.reader.position().line() as u32 - memchr::memchr_iter(b'\n', bytes).count() as u32;
        match bytes {
            [0xff] => Ok(None),
            _ if bytes.ends_with(END) => Err(Fatal::at(Place::Line(end), UNCLOSED)),
            _ => Ok(Some(Place::Line(end - 1))),
        }
    }

    fn cells(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.record.iter().map(String::from_utf8_lossy)
    }
}

/// Does for the CSV parser what it cannot: limits a row's length, and drops the space after a separator.
struct Feed<R> {
    text: R,
    dialect: Dialect,
    allowance: usize,
    previous: u8,
    quoted: bool,
}

impl<R: Read> Read for Feed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.allowance == 0 {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let length = self.text.read(buffer)?;
            self.allowance = self.allowance.saturating_sub(length);
            if !self.dialect.spaced || length == 0 {
                return Ok(length);
            }
            let mut kept = 0;
            for at in 0..length {
                let byte = buffer[at];
                // An inch mark in the middle of a cell opens nothing.
                self.quoted ^= byte == b'"' && (self.quoted || !self.previous.is_ascii_alphanumeric());
                if self.quoted || byte != b' ' || self.previous != self.dialect.separator {
                    buffer[kept] = byte;
                    kept += 1;
                }
                self.previous = byte;
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
