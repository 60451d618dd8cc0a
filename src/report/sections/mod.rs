//! A summary put into sentences, tables and figures, which every format then renders.

mod axis;
mod breakdowns;
mod charts;
mod comparisons;
mod confidence;
mod figures;
mod findings;
mod gate;
mod highlights;
mod results;
mod section;
mod tables;
mod warnings;
pub(crate) mod wording;
mod working;

pub(crate) use self::breakdowns::distinct;
pub(crate) use self::charts::{
    Bar, BarChart, BarGroup, Curve, CurveChart, FIGURES, Figure, Guide, MAX_CURVES, Point, Scale, View,
    keep_best,
};
pub(crate) use self::results::{Cell, by_operator, grid};
pub(crate) use self::section::{Entry, Form, Highlight, Replies, Section, Table, TableRow};
use crate::analysis::Summary;

/// The sections of `studies`, followed by what every report has. `figure` is the one that their file prefers.
pub(crate) fn whole(summary: &Summary, studies: Vec<Section>, figure: Option<&str>) -> Section {
    let has_result = |study: &&Section| study.results.iter().any(|table| !table.rows.is_empty());
    let own_figure =
        studies.iter().find(has_result).and_then(|study| study.figures.first()).map(Figure::name);
    let preferred = summary.x.as_ref().map(|_| "x").or(figure).or(own_figure);
    let mut whole = Section {
        results: [gate::verdicts(summary), axis::table(summary)].into_iter().flatten().collect(),
        highlights: highlights::highlights(summary),
        warnings: warnings::warnings(summary),
        findings: findings::findings(summary, &studies),
        ..Section::default()
    };
    let (groups, flipped) = (breakdowns::groups(summary), gate::flipped(summary));
    if figure != Some("groups") {
        whole.requested.extend(results::shorter_groups(summary).or(groups.first().cloned()));
    }
    whole.requested.extend(gate::first_flipped(summary));
    let results = match figure {
        _ if own_figure.is_some() || summary.x.is_some() => None,
        Some("groups") => results::by_group(summary).or(groups.first().cloned()),
        Some("length") => results::by_length(summary),
        _ => results::by_setting(summary),
    };
    let confidence = confidence::section(summary);
    whole.findings.extend(confidence.findings);
    let tables = [
        tables::scores(summary),
        groups,
        Vec::from_iter(flipped),
        comparisons::tables(summary),
        confidence.tables,
        tables::details(summary),
        working::tables(summary),
        breakdowns::tables(summary),
        tables::spending(summary),
    ];
    let figures = axis::chart(summary).map(Figure::Curves).into_iter().chain(figures::figures(summary));
    let own = Section {
        results: Vec::from_iter(results),
        tables: tables.into_iter().flatten().collect(),
        figures: figures.chain(confidence.figures).collect(),
        ..Section::default()
    };
    for section in studies.into_iter().chain([own]) {
        whole.results.extend(section.results.into_iter().filter(|table| !table.rows.is_empty()));
        whole.tables.extend(section.tables.into_iter().filter(|table| !table.rows.is_empty()));
        for figure in section.figures {
            if whole.figures.iter().all(|earlier| earlier.name() != figure.name()) {
                whole.figures.push(figure);
            }
        }
    }
    whole.figures.sort_by_key(|figure| Some(figure.name()) != preferred);
    whole.lead = preferred.and(whole.figures.first()).map_or("accuracy", Figure::name);
    for table in [&mut whole.results, &mut whole.requested, &mut whole.tables].into_iter().flatten() {
        if table.stub[0] == "setup" {
            table.stub[0] = wording::noun(summary);
        }
    }
    whole
}
