//! A row's result, and settling across a file whether `1,234` is a thousand or about one.

use serde_json::value::RawValue;

use super::cell::Cell;
use super::result::{self, DecimalMark, Reading, Written};
use crate::operations::Operation;
use crate::text::excerpt;

/// What a file has shown of its decimal mark.
pub(super) struct Marks {
    given: Option<DecimalMark>,
}

impl Marks {
    pub(super) fn new(given: Option<DecimalMark>) -> Self {
        Self { given }
    }

    /// Sets the operation's result from `cell`.
    pub(super) fn read(
        &mut self,
        cell: &Cell,
        index: usize,
        operation: &mut Operation,
    ) -> Result<Option<String>, String> {
        let wrong = |cause: &str| format!("\"{}\": {cause}", excerpt(cell.spelled().trim(), 40));
        let written = match cell {
            Cell::Nested(json) => match serde_json::from_str::<[&RawValue; 1]>(json) {
                Ok([only]) => return self.read(&Cell::from_json(only), index, operation),
                Err(_) => return Err(wrong(result::diagnose(json))),
            },
            Cell::Text(text) => {
                match (result::read(text.rsplit("####").next().unwrap_or(text)).map_err(wrong)?, self.given) {
                    (Reading::Either { comma, .. }, Some(DecimalMark::Comma)) => comma,
                    (
                        Reading::Certain(written)
                        | Reading::Needs(_, written)
                        | Reading::Either { point: written, .. },
                        _,
                    ) => written,
                }
            }
            cell => {
                Written::plain(&cell.spelled()).ok_or_else(|| wrong(result::diagnose(&cell.spelled())))?
            }
        };
        (operation.result, operation.written_places) = (written.value, written.places);
        Ok(None)
    }

    pub(super) fn settle(&mut self, _: &mut [Operation]) -> Vec<(usize, String)> {
        Vec::new()
    }
}
