//! What CSV files and sheets share: finding the header, and passing over rows that are no operations.

use super::ReadOptions;
use super::cell::Cell;
use super::collector::{Collector, Fatal, Place};
use super::layout::{self, Layout};
use super::result;

/// How many rows with something in them are searched for the header.
pub(super) const TOP_ROWS: usize = 50;

/// A row near the top, as text.
pub(super) type TopRow = (Place, Vec<String>);

/// The names of a table's columns, and where they stand.
pub(super) struct Header {
    pub(super) layout: Layout,
    /// `None` for two columns of questions and results without names.
    place: Option<Place>,
}

/// Why no header was found, and how near the best row came to being one.
pub(super) struct NoHeader {
    pub(super) nearness: (usize, usize),
    pub(super) fatal: Fatal,
}

fn width(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

impl Header {
    /// Finds the header among the `top` rows. `None` if there are no rows.
    pub(super) fn find(top: &[TopRow], options: &ReadOptions) -> Option<Result<Self, NoHeader>> {
        let score = |(_, cells): &TopRow| layout::recognised(cells, options);
        // Of two such rows, the upper one names groups of columns.
        let header = top.iter().skip_while(|row| score(row) < 2).take_while(|row| score(row) == 2).last();
        let is_pair = |(_, cells): &TopRow| {
            width(cells) == 2 && result::read(&cells[0]).is_err() && result::read(&cells[1]).is_ok()
        };
        let row = header.or_else(|| top.iter().rev().max_by_key(|row| (score(row), width(&row.1))))?;
        let headless = header.is_none() && top.iter().all(is_pair);
        let layout = if headless {
            Layout::new(&["question", "result"], options)
        } else {
            Layout::new(&row.1[..width(&row.1)], options)
        };
        Some(match layout {
            Ok(layout) => Ok(Self { layout, place: (!headless).then_some(row.0) }),
            Err(cause) => {
                Err(NoHeader { nearness: (score(row), width(&row.1)), fatal: Fatal::at(row.0, cause) })
            }
        })
    }

    pub(super) fn is_written(&self) -> bool {
        self.place.is_some()
    }

    pub(super) fn is_above_data(&self, place: Place) -> bool {
        self.place.is_some_and(|header| place <= header)
    }

    /// Takes a row that is no wider than the header.
    pub(super) fn row(&self, place: Place, cells: &[Cell], collector: &mut Collector) -> Result<(), Fatal> {
        let text = |at: usize| cells.get(at).and_then(Cell::text).unwrap_or_default().trim();
        let Layout { question, result, ref names, .. } = self.layout;
        let repeats_header =
            [question, result].iter().all(|&at| text(at).eq_ignore_ascii_case(names[at].trim()));
        let is_fence = text(0) == "```" && cells.iter().skip(1).all(Cell::is_blank);
        if self.is_above_data(place) || repeats_header || is_fence {
            return Ok(());
        }
        let is_total = |at: usize| {
            let label = text(at).trim_end_matches(':');
            ["total", "totals", "grand total", "sum"].iter().any(|total| total.eq_ignore_ascii_case(label))
        };
        if is_total(question) || (text(question).is_empty() && (0..cells.len()).any(is_total)) {
            collector.warn_at(place, "this row is a total, and is left out");
            return Ok(());
        }
        collector.row(place, &self.layout, cells)
    }
}
