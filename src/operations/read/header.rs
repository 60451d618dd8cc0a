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
    nearness: (usize, usize),
    fatal: Fatal,
}

/// Those of these sheets or dialects that have a header, or else the fault of the one that came nearest.
pub(super) fn best<T>(tried: Vec<(T, Result<Header, NoHeader>)>) -> Result<Vec<(T, Header)>, Fatal> {
    let mut found = Vec::new();
    let mut misses = Vec::new();
    for (source, outcome) in tried {
        match outcome {
            Ok(header) => found.push((source, header)),
            Err(miss) => misses.push(miss),
        }
    }
    // A cover sheet's labels and figures pass for two columns without names, and so do cells cut at a comma.
    if found.iter().any(|(_, header)| header.place.is_some()) {
        found.retain(|(_, header)| header.place.is_some());
    }
    match misses.into_iter().rev().max_by_key(|miss| miss.nearness) {
        Some(nearest) if found.is_empty() => Err(nearest.fatal),
        _ => Ok(found),
    }
}

fn width(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

/// The comma of `500*6=3,000`, or of a result after another separator, parts no cells.
fn is_cut(cell: &str) -> bool {
    let before = cell.trim_end_matches(|c: char| c.is_ascii_digit());
    before.len() < cell.len()
        && before.trim_end_matches([' ', '-', '$', '\\']).ends_with(['\t', ';', '|', '='])
}

impl Header {
    /// Finds the header among the `top` rows. `None` if there are no rows.
    pub(super) fn find(top: &[TopRow], options: &ReadOptions) -> Option<Result<Self, NoHeader>> {
        let score = |(_, cells): &TopRow| layout::recognised(cells, options);
        // Of two such rows, the upper one names groups of columns.
        let header = top.iter().skip_while(|row| score(row) < 2).take_while(|row| score(row) == 2).last();
        let is_pair = |(_, cells): &TopRow| {
            width(cells) == 2
                && !is_cut(&cells[0])
                && result::plain(&cells[0]).is_err()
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
        let place = (!headless).then_some(row.0);
        let last_title = if headless { titles.last().map(|title| title.0) } else { None };
        let miss = |cause| NoHeader { nearness: (score(row), width(&row.1)), fatal: Fatal::at(row.0, cause) };
        Some(layout.map(|layout| Self { layout, place, last_title }).map_err(miss))
    }

    pub(super) fn is_above_data(&self, place: Place) -> bool {
        self.place.is_some_and(|header| place <= header)
    }

    /// Takes a row that is no wider than the header.
    pub(super) fn row(&self, place: Place, cells: &[Cell], collector: &mut Collector) -> Result<(), Fatal> {
        let text = |at: usize| cells.get(at).and_then(Cell::text).unwrap_or_default().trim();
        let Layout { question, result, names, .. } = &self.layout;
        let repeats_header =
            [question.at, result.at].iter().all(|&at| text(at).eq_ignore_ascii_case(names[at].trim()));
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
        if is_total(question.at) || (text(question.at).is_empty() && (0..cells.len()).any(is_total)) {
            collector.warn_at(place, "this row is a total, and is left out");
            return Ok(());
        }
        collector.row(place, &self.layout, cells)
    }
}
