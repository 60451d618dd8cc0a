//! A row's result, and settling across a file whether `1,234` is over a thousand or about one.

use serde_json::value::RawValue;

use super::cell::Cell;
use super::result::{self, Reading, Written};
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
    /// The index of each operation whose result has two readings, and its text.
    waiting: Vec<(usize, Box<str>)>,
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
        let text = cell.spelled();
        let no_number = || quoted(&text, result::diagnose(&text));
        let written = match cell {
            Cell::Damaged(what) => return Err(what.to_string()),
            _ if cell.is_blank() => return Err("empty; write the result or remove the row".into()),
            // Some sets list the accepted answers, and have one.
            Cell::Nested(json) => {
                let [only] = serde_json::from_str::<[&RawValue; 1]>(json).map_err(|_| no_number())?;
                return self.read(&Cell::from_json(only), index, operation);
            }
            Cell::Text(_) | Cell::Untyped(_) => self.read_text(&text, index)?,
            _ => Some(Written::plain(&text).ok_or_else(no_number)?),
        };
        let Some(written) = written else { return Ok(None) };
        self.has_whole |= written.places == 0;
        written.assign(operation);
        lost_digits(cell, operation)
    }

    fn read_text(&mut self, text: &str, index: usize) -> Result<Option<Written>, String> {
        let after_working = text.rsplit_once("####").map(|(_, last)| last.trim());
        let after_working = after_working.filter(|last| !last.is_empty() && !last.starts_with('#'));
        let fixed = self.expectation == Expectation::Point || after_working.is_some();
        let mark = self.given.or(fixed.then_some(DecimalMark::Point));
        let text = after_working.unwrap_or(text);
        Ok(Some(match (result::read(text).map_err(|cause| quoted(text, cause))?, mark) {
            (Reading::Certain(written), _) => written,
            (Reading::Needs(needed, written), _) if mark.is_none_or(|mark| mark == needed) => {
                self.see(needed);
                written
            }
            (Reading::Needs(DecimalMark::Comma, _), _) => {
                return Err(quoted(text, "write a number such as 12.5, or pass --decimal-mark comma"));
            }
            (Reading::Needs(DecimalMark::Point, _), _) => {
                return Err(quoted(text, "write a number such as 12,5, or leave out --decimal-mark comma"));
            }
            (Reading::Either { point, .. }, Some(DecimalMark::Point)) => point,
            (Reading::Either { comma, .. }, Some(DecimalMark::Comma)) => comma,
            (Reading::Either { .. }, None) => {
                self.waiting.push((index, text.trim().into()));
                return Ok(None);
            }
        }))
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
        let readings = |text: &str| match result::read(text) {
            Ok(Reading::Either { point, comma }) => {
                Some([(DecimalMark::Point, point), (DecimalMark::Comma, comma)])
            }
            _ => None,
        };
        let mut waiting = std::mem::take(&mut self.waiting);
        if self.seen.len() != 1 {
            waiting.retain(|(index, text)| {
                let operation = &mut operations[*index];
                let Some(truth) = Recomputed::of(&operation.question) else { return true };
                let mut both = readings(text).into_iter().flatten();
                let Some((mark, written)) =
                    both.find(|(_, written)| truth.allows(&written.value, written.places))
                else {
                    return true;
                };
                self.see(mark);
                written.assign(operation);
                false
            });
        }
        // A file that writes 156 would not write 3.75 as 3,750.
        if self.seen.is_empty()
            && self.has_whole
            && waiting.iter().any(|(_, text)| text.contains(',') && text.ends_with('0'))
        {
            self.see(DecimalMark::Point);
        }
        waiting.retain(|(index, text)| {
            let mark = match self.seen[..] {
                [only] => only,
                [] if self.expectation == Expectation::LikelyPoint && !text.contains(',') => {
                    DecimalMark::Point
                }
                _ => return true,
            };
            let chosen = readings(text).into_iter().flatten().find(|(needed, _)| *needed == mark);
            chosen.map(|(_, written)| written.assign(&mut operations[*index])).is_none()
        });
        waiting.into_iter().filter_map(move |(index, text)| {
            let [(_, point), (_, comma)] = readings(&text)?;
            let cause = format!(
                "the result \"{}\" is ambiguous: pass --decimal-mark point if it means {}, or --decimal-mark comma if {}",
                excerpt(&text, 40),
                point.value,
                comma.value
            );
            Some((index, cause))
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
    let cure = "store the results as text, or mark this one approximate";
    match Recomputed::of(&operation.question) {
        Some(truth) if !truth.allows(&operation.result, 0) && truth.shortens_to(&operation.result) => {
            Err(quoted(
                &text,
                &format!("its last digits are lost, as a spreadsheet or a float loses them; {cure}"),
            ))
        }
        None if may_be_short => {
            Ok(Some(quoted(&text, &format!("its last digits may have been lost in saving; {cure}"))))
        }
        _ => Ok(None),
    }
}
