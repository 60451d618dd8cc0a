//! A summary put into sentences, tables and figures, which `report/` then renders.

mod findings;
mod section;
mod tables;
pub(crate) mod wording;

pub(crate) use self::section::{Bar, BarChart, Entry, Figure, Form, Section, Table, TableRow, View};
pub(crate) use self::tables::distinct;
use super::Summary;
use crate::batch::Mode;

/// The sections of `studies`, followed by what every report has.
pub(crate) fn whole(summary: &Summary, studies: Vec<Section>) -> Section {
    let mut whole = Section { findings: findings::findings(summary, &studies), ..Section::default() };
    let heatmaps = [View::Digits, View::Tables, View::Full].map(Figure::Heatmap);
    let figures = heatmaps.into_iter().chain([Figure::Bars(accuracy(summary))]).collect();
    for section in studies.into_iter().chain([Section {
        tables: tables::tables(summary),
        figures,
        ..Section::default()
    }]) {
        whole.tables.extend(section.tables.into_iter().filter(|table| !table.rows.is_empty()));
        for figure in section.figures {
            if whole.figures.iter().all(|earlier| earlier.name() != figure.name()) {
                whole.figures.push(figure);
            }
        }
    }
    whole
}

fn accuracy(summary: &Summary) -> BarChart {
    let groups = summary.scores.chunk_by(|a, b| a.label == b.label).map(|scores| {
        let bars = scores.iter().map(|score| Bar {
            name: wording::mode(score.mode),
            series: usize::from(score.mode == Mode::LlmWithCalculator),
            share: score.accuracy.map(|accuracy| accuracy.value),
            interval: score.accuracy.map(|accuracy| [accuracy.low, accuracy.high]),
            note: if score.questions == 0 {
                "no answers".into()
            } else {
                format!("of {}", wording::count(score.questions))
            },
        });
        (wording::name(&scores[0].label), bars.collect())
    });
    let caption = format!("{}. Whiskers are 95% Wilson intervals.", wording::scope(summary));
    BarChart { name: "accuracy", title: "Accuracy by model and mode", caption, groups: groups.collect() }
}
