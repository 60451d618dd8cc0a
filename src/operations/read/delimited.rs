//! CSV, TSV and their relatives.

use std::borrow::Cow;
use std::io::{self, Chain, Cursor, Read};

use memchr::memmem;
use regex::bytes::Regex;

use super::cell::Cell;
use super::collector::{Collector, Fatal, Place};
use super::decimal_mark::Expectation;
use super::header::{self, Header, TOP_ROWS, TopRow};
use super::{ReadOptions, limits, lines};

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
    /// Whether quotes enclose cells, and are not part of the text.
    quoting: bool,
}

pub(super) fn read(whole: &str, collector: &mut Collector) -> Result<(), Fatal> {
    let text = whole.as_bytes();
    let (dialect, header) = match sniff(text, collector.options) {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(()),
        Err(fatal) => return lines::read(whole, collector).unwrap_or(Err(fatal)),
    };
    collector.adopt(&header.layout);
    collector.mark_resolver.expectation =
        if dialect.separator == b';' { Expectation::Either } else { Expectation::LikelyPoint };
    let (mut rows, width) = (Rows::new(text, dialect), header.layout.names.len());
    let separator = char::from(dialect.separator);
    while let Some(place) = rows.advance()? {
        if header.is_above_data(place) {
            continue;
        }
        if rows.cells().skip(width).any(|cell| !cell.trim().is_empty()) {
            let cause = format!(
                "this row has more cells than the header; put quotes around a cell that has {separator:?} in it"
            );
            collector.problem(place, cause)?;
        } else if rows.has_run_on() {
            collector.problem(place, UNCLOSED.into())?;
        } else {
            header.row(place, &rows.cells().take(width).map(Cell::Untyped).collect::<Vec<_>>(), collector)?;
        }
    }
    Ok(())
}

const UNCLOSED: &str = "a quote opens in this row and is not closed; close it or remove it";

/// The dialect under which the top of the file has a header. `None` for a file with nothing in it.
fn sniff(text: &[u8], options: &ReadOptions) -> Result<Option<(Dialect, Header)>, Fatal> {
    let head = &text[..text.len().min(TOP_BYTES)];
    let whole_lines = head.iter().rposition(|byte| *byte == b'\n').filter(|_| head.len() == TOP_BYTES);
    let head = &head[..whole_lines.unwrap_or(head.len())];
    let mut tried = Vec::new();
    for separator in SEPARATORS {
        let mut dialect =
            Dialect { separator, spaced: false, quoting: separator != b'\t' || !has_bare_quote(text) };
        let top = top_rows(head, dialect);
        let mut found = Header::find(&top, options);
        if let Some(Ok(header)) = &found
            && is_spaced(header, &top)
        {
            dialect.spaced = true;
            found = Header::find(&top_rows(head, dialect), options);
        }
        tried.extend(found.map(|found| (dialect, found)));
    }
    if tried.is_empty() && head.contains(&b'"') {
        return Err(Fatal::at(Place::Line(1), UNCLOSED));
    }
    let not_text = "this is not text; save the operations as JSON, CSV, xlsx or Parquet, with text in UTF-8";
    let found =
        header::best(tried).map_err(|fatal| if head.contains(&0) { not_text.into() } else { fatal })?;
    Ok(found.into_iter().next())
}

/// Whether a tab-separated cell opens with a quotation and goes on after it, as no quoted cell does.
fn has_bare_quote(text: &[u8]) -> bool {
    Regex::new(r#"(?m)(^|\t)"([^"]|"")*" *"#).is_ok_and(|quoted| {
        quoted.find_iter(text).any(|cell| !matches!(text.get(cell.end()), None | Some(b'\t' | b'\n')))
    })
}

/// A padded header is not enough to go by, because a question's own first space must stay.
fn is_spaced(header: &Header, top: &[TopRow]) -> bool {
    let column = header.layout.question.at;
    let rows = top.iter().filter(|(place, _)| column > 0 && !header.is_above_data(*place));
    let questions = rows.filter_map(|(_, cells)| cells.get(column)).filter(|question| !question.is_empty());
    header.layout.names[1..].iter().chain(questions).all(|cell| cell.starts_with(' '))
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

type Text<'a> = Cursor<Cow<'a, [u8]>>;

struct Rows<'a> {
    reader: csv::Reader<Chain<Text<'a>, &'static [u8]>>,
    record: csv::ByteRecord,
}

impl<'a> Rows<'a> {
    fn new(text: &'a [u8], Dialect { separator, spaced, quoting }: Dialect) -> Self {
        let text = if spaced { without_padding(text, separator).into() } else { Cow::from(text) };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true).quoting(quoting);
        Self { reader: builder.from_reader(Cursor::new(text).chain(END)), record: csv::ByteRecord::new() }
    }

    /// Moves to the next row, and gives the line on which it starts.
    fn advance(&mut self) -> Result<Option<Place>, Fatal> {
        let start = self.reader.position().clone();
        self.reader.read_byte_record(&mut self.record).map_err(io::Error::from)?;
        if self.reader.position().byte() - start.byte() > limits::ROW_BYTES as u64 {
            return Err(Fatal::at(Place::Line(start.line() as u32), limits::ROW_TOO_LARGE));
        }
        let bytes = self.record.as_slice();
        let end = self.reader.position().line() as u32 - memchr::memchr_iter(b'\n', bytes).count() as u32;
        match bytes {
            [0xff] => Ok(None),
            _ if bytes.ends_with(END) => Err(Fatal::at(Place::Line(end), UNCLOSED)),
            _ => Ok(Some(Place::Line(end - 1))),
        }
    }

    /// Whether a cell of several lines is not written as CSV writes it: its quote closed in another row.
    fn has_run_on(&self) -> bool {
        let text = self.reader.get_ref().get_ref().0.get_ref();
        let start = self.record.position().map_or(0, |start| start.byte() as usize);
        let row = &text[start.min(text.len())..text.len().min(self.reader.position().byte() as usize)];
        let is_written =
            |cell: &str| memmem::find(row, format!("\"{}\"", cell.replace('"', "\"\"")).as_bytes()).is_some();
        self.cells()
            .any(|cell| cell.contains('\n') && !is_written(cell.trim_end_matches(' ')) && !is_written(&cell))
    }

    fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.record.iter().map(String::from_utf8_lossy)
    }
}

/// `text` without the one space after each separator, before which the CSV parser sees no quote.
fn without_padding(text: &[u8], separator: u8) -> Vec<u8> {
    let (mut previous, mut quoted) = (b'\n', false);
    let is_kept = |byte: &u8| {
        // An inch mark in the middle of a cell opens nothing.
        quoted ^= *byte == b'"' && (quoted || !previous.is_ascii_alphanumeric());
        std::mem::replace(&mut previous, *byte) != separator || quoted || *byte != b' '
    };
    text.iter().copied().filter(is_kept).collect()
}
