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
    /// The last of the lone cells above such columns.
    last_title: Option<Place>,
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
            // The comma of `500*6=3,000`, or of a result after another separator, parts no cells.
            let is_cut = || {
                cells[0]
                    .trim_end_matches(|c: char| c.is_ascii_digit())
                    .trim_end_matches([' ', '-'])
                    .ends_with(['\t', ';', '|', '='])
                    && cells[0].ends_with(|c: char| c.is_ascii_digit())
            };
            width(cells) == 2
                && !is_cut()
                && result::read(&cells[0]).is_err()
                && result::read(&cells[1]).is_ok()
        };
        let row = header.or_else(|| top.iter().rev().max_by_key(|row| (score(row), width(&row.1))))?;
        let is_title = |(_, cells): &&TopRow| width(cells) == 1 && !cells[0].contains(['?', '=']);
        let (titles, body) = top.split_at(top.iter().take_while(is_title).count());
        let headless = header.is_none()
            && body.first().is_some_and(is_pair)
            && body.iter().all(|(_, cells)| width(cells) <= 2)
            && 2 * body.iter().filter(|row| is_pair(row)).count() > body.len();
        let layout = if headless {
            Layout::new(&["question", "result"], options)
        } else {
            Layout::new(&row.1[..width(&row.1)], options)
        };
        Some(match layout {
            Ok(layout) => Ok(Self {
                layout,
                place: (!headless).then_some(row.0),
                last_title: titles.last().filter(|_| headless).map(|title| title.0),
            }),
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
        if self.last_title.is_some_and(|title| place <= title) {
            collector.warn_at(place, "this row is taken for a title, and is left out");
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
