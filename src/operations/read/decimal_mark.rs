//! A row's result, and settling across a file whether `1,234` is over a thousand or about one.

use std::borrow::Cow;

use super::cell::Cell;
use super::result::{self, Reading, Written};
use super::{latex, nested};
use crate::number::lexer::DecimalMark;
use crate::operations::Operation;
use crate::operations::verify::Recomputed;
use crate::text::excerpt;

/// The decimal mark that is usual in a file of this format.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Expectation {
    /// JSON and Parquet, which programs write.
    Point,
    /// Tables, where `1.234` has a decimal point unless the file shows otherwise.
    LikelyPoint,
    /// Tables with semicolons, which are the sign of a spreadsheet that uses decimal commas.
    Either,
}

/// What a file has shown of its decimal mark, and the results that wait for it.
pub(super) struct MarkResolver {
    pub(super) expectation: Expectation,
    given: Option<DecimalMark>,
    seen: Vec<DecimalMark>,
    /// Whether some result is written without decimals, which shows that the file does not pad them.
    has_whole: bool,
    waiting: Vec<Waiting>,
}

/// A result with two readings.
struct Waiting {
    /// Its operation's.
    index: usize,
    text: Box<str>,
    readings: [(DecimalMark, Written); 2],
}

fn quoted(text: &str, cause: &str) -> String {
    format!("\"{}\": {cause}", excerpt(text.trim(), 40))
}

impl Written {
    fn assign(self, operation: &mut Operation) {
        (operation.result, operation.written_places) = (self.value, self.places);
    }
}

impl MarkResolver {
    pub(super) fn new(given: Option<DecimalMark>) -> Self {
        Self {
            expectation: Expectation::Point,
            given,
            seen: Vec::new(),
            has_whole: false,
            waiting: Vec::new(),
        }
    }

    /// Gives the operation at `index` its result, now or in [`Self::settle`]. An error says what
    /// the cell is instead, and so does a doubt, which does not stop the reading.
    pub(super) fn read(
        &mut self,
        cell: &Cell,
        index: usize,
        operation: &mut Operation,
    ) -> Result<Option<String>, String> {
        // `{"answer": ["9"]}` has two layers.
        let cell = (0..3).fold(Cow::Borrowed(cell), |cell, _| nested::result(&cell).map_or(cell, Cow::Owned));
        let text = cell.spelled();
        let no_number = || quoted(&text, result::diagnose(&text));
        let may_be_list = self.given.is_none() && result::may_be_list(&text);
        let written = match &*cell {
            Cell::Damaged(what) => return Err(what.to_string()),
            _ if cell.is_blank() => return Err("empty; write the result or remove the row".into()),
            // Programs write a minus sign, and only spreadsheets brackets.
            _ if may_be_list && self.expectation == Expectation::Point && text.contains('(') => {
                return Err(no_number());
            }
            Cell::Text(_) | Cell::Untyped(_) => self.read_text(&text, index)?,
            _ => Some(Written::plain(&text).ok_or_else(no_number)?),
        };
        if let Some(written) = written {
            self.has_whole |= written.places == 0;
            written.assign(operation);
        }
        if may_be_list {
            return Ok(Some(quoted(&text, "it is read as one number; remove the row if it is a list")));
        }
        if self.expectation == Expectation::Point && text.starts_with('(') && !text.contains(['/', '\\']) {
            return Ok(Some(quoted(
                &text,
                "its brackets are read as a minus sign; remove them if they are none",
            )));
        }
        lost_digits(&cell, operation)
    }

    fn read_text(&mut self, text: &str, index: usize) -> Result<Option<Written>, String> {
        let after_working = text.rsplit_once("####").map(|(_, last)| last.trim());
        let after_working = after_working.filter(|last| !last.is_empty() && !last.contains(['#', '\n']));
        let fixed = self.expectation == Expectation::Point || after_working.is_some();
        let mark = self.given.or(fixed.then_some(DecimalMark::Point));
        let text = match latex::boxed(after_working.unwrap_or(text))[..] {
            [] => after_working.unwrap_or(text),
            [only] => &format!("${only}$"),
            _ => return Err(quoted(text, "a solution with several boxed results; keep one")),
        };
        let Reading { point, comma } = result::read(text).map_err(|cause| quoted(text, cause))?;
        match (point, comma, mark) {
            (Some(point), Some(comma), None) if point != comma => {
                let readings = [(DecimalMark::Point, point), (DecimalMark::Comma, comma)];
                self.waiting.push(Waiting { index, text: text.trim().into(), readings });
                Ok(None)
            }
            (None, _, Some(DecimalMark::Point)) => {
                Err(quoted(text, "write a number such as 12.5, or pass --decimal-mark comma"))
            }
            (_, None, Some(DecimalMark::Comma)) => {
                Err(quoted(text, "write a number such as 12,5, or leave out --decimal-mark comma"))
            }
            (point, comma, _) => {
                if point.is_none() || comma.is_none() {
                    self.see(if point.is_some() { DecimalMark::Point } else { DecimalMark::Comma });
                }
                Ok(if mark == Some(DecimalMark::Comma) { comma } else { point.or(comma) })
            }
        }
    }

    fn see(&mut self, mark: DecimalMark) {
        if !self.seen.contains(&mark) {
            self.seen.push(mark);
        }
    }

    /// Settles the waiting results: by the file's other results if they agree on a mark, else by
    /// the question's own value. Gives the index and cause of each that nothing settles.
    pub(super) fn settle(
        &mut self,
        operations: &mut [Operation],
    ) -> impl Iterator<Item = (usize, String)> + use<> {
        let mut waiting = std::mem::take(&mut self.waiting);
        if self.seen.len() != 1 {
            waiting.retain(|Waiting { index, readings, .. }| {
                let Some(truth) = Recomputed::of(&operations[*index].question) else { return true };
                let is_true = |(_, written): &&(_, Written)| truth.allows(&written.value, written.places);
                let Some((mark, written)) = readings.iter().find(is_true) else { return true };
                self.see(*mark);
                written.clone().assign(&mut operations[*index]);
                false
            });
        }
        // A file that writes 156 would not write 3.75 as 3,750.
        let is_padded = |Waiting { text, .. }: &Waiting| text.contains(',') && text.ends_with('0');
        if self.seen.is_empty() && self.has_whole && waiting.iter().any(is_padded) {
            self.see(DecimalMark::Point);
        }
        waiting.retain(|Waiting { index, text, readings: [(_, point), (_, comma)] }| {
            let written = match self.seen[..] {
                [DecimalMark::Point] => point,
                [DecimalMark::Comma] => comma,
                [] if self.expectation == Expectation::LikelyPoint && !text.contains(',') => point,
                _ => return true,
            };
            written.clone().assign(&mut operations[*index]);
            false
        });
        waiting.into_iter().map(|Waiting { index, text, readings: [(_, point), (_, comma)] }| {
            let cure = format!(
                "pass --decimal-mark point if it means {}, or --decimal-mark comma if {}",
                point.value, comma.value
            );
            (index, format!("the result \"{}\" is ambiguous: {cure}", excerpt(&text, 40)))
        })
    }
}

/// A spreadsheet keeps 15 digits of a number, and saves only 6 of a long one to CSV.
fn lost_digits(cell: &Cell, operation: &Operation) -> Result<Option<String>, String> {
    let suspect_from = match cell {
        Cell::Untyped(text) if text.contains(['e', 'E']) => 1e11,
        Cell::Untyped(_) | Cell::Double(_) => 1e15,
        _ => return Ok(None),
    };
    if operation.approximate || operation.result.to_f64().abs() < suspect_from {
        return Ok(None);
    }
    let text = cell.spelled();
    let may_be_short = matches!(cell, Cell::Double(_)) || text.contains(['e', 'E']);
    if !may_be_short && text.trim().trim_end_matches('0').trim_start_matches('-').len() > 15 {
        return Ok(None);
    }
    let said =
        |what| quoted(&text, &format!("{what}; store the results as text, or mark this one approximate"));
    match Recomputed::of(&operation.question) {
        Some(truth) if !truth.allows(&operation.result, 0) && truth.shortens_to(&operation.result) => {
            Err(said("its last digits are lost, as a spreadsheet or a float loses them"))
        }
        None if may_be_short => Ok(Some(said("its last digits may have been lost in saving"))),
        _ => Ok(None),
    }
}
