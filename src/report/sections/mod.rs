//! A summary put into sentences, tables and figures, which every format then renders.

mod breakdowns;
mod comparisons;
mod confidence;
mod figures;
mod findings;
mod highlights;
mod section;
mod tables;
pub(crate) mod wording;
mod working;

pub(crate) use self::breakdowns::distinct;
pub(crate) use self::section::{
    Bar, BarChart, BarGroup, Curve, CurveChart, Entry, FIGURES, Figure, Form, Guide, Highlight, MAX_CURVES,
    Section, Table, TableRow, View,
};
use crate::analysis::Summary;

/// As many as fit side by side.
const MOST_HIGHLIGHTS: usize = 4;

/// The sections of `studies`, followed by what every report has.
pub(crate) fn whole(summary: &Summary, studies: Vec<Section>) -> Section {
    let mut whole = Section {
        highlights: highlights::highlights(summary),
        findings: findings::findings(summary, &studies),
        ..Section::default()
    };
    let confidence = confidence::section(summary);
    whole.findings.extend(confidence.findings);
    let tables = [
        tables::scores(summary),
        breakdowns::groups(summary),
        comparisons::tables(summary),
        confidence.tables,
        tables::details(summary),
        working::tables(summary),
        breakdowns::tables(summary),
        tables::spending(summary),
    ];
    let own = Section {
        tables: tables.into_iter().flatten().collect(),
        figures: figures::figures(summary).into_iter().chain(confidence.figures).collect(),
        ..Section::default()
    };
    for section in studies.into_iter().chain([own]) {
        whole.highlights.extend(
            section.highlights.into_iter().take(MOST_HIGHLIGHTS.saturating_sub(whole.highlights.len())),
        );
        whole.tables.extend(section.tables.into_iter().filter(|table| !table.rows.is_empty()));
        for figure in section.figures {
            if whole.figures.iter().all(|earlier| earlier.name() != figure.name()) {
                whole.figures.push(figure);
            }
        }
    }
    whole
}
