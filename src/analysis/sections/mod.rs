//! A summary put into sentences, tables and figures, which `report/` then renders.

mod breakdowns;
mod comparisons;
mod figures;
mod findings;
mod highlights;
mod section;
mod tables;
pub(crate) mod wording;

pub(crate) use self::breakdowns::distinct;
pub(crate) use self::section::{
    Bar, BarChart, BarGroup, Curve, CurveChart, Entry, FIGURES, Figure, Form, Highlight, Section, Table,
    TableRow, View,
};
use super::Summary;

/// The sections of `studies`, followed by what every report has.
pub(crate) fn whole(summary: &Summary, studies: Vec<Section>) -> Section {
    let (highlights, findings) = (highlights::highlights(summary), findings::findings(summary, &studies));
    let mut whole = Section { highlights, findings, ..Section::default() };
    let tables = [
        tables::scores(summary),
        breakdowns::groups(summary),
        comparisons::tables(summary),
        tables::details(summary),
        breakdowns::tables(summary),
        tables::spending(summary),
    ];
    let own = Section {
        tables: tables.into_iter().flatten().collect(),
        figures: figures::figures(summary),
        ..Section::default()
    };
    for section in studies.into_iter().chain([own]) {
        whole.tables.extend(section.tables.into_iter().filter(|table| !table.rows.is_empty()));
        for figure in section.figures {
            if whole.figures.iter().all(|earlier| earlier.name() != figure.name()) {
                whole.figures.push(figure);
            }
        }
    }
    whole
}
