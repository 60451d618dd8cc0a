//! The analysis of the tables study: maps of x by y, and accuracy under each rule.

use crate::analysis::{Answers, MapKind, Summary, operator_order};
use crate::report::sections::{
    Entry, Figure, Form, Section, Table, TableRow, View, by_operator, distinct, wording,
};
use crate::spec::Analysis;

pub(super) fn section(summary: &Summary, answers: &Answers) -> Section {
    let scores: Vec<_> = answers.for_analysis(Analysis::Tables).map(|(score, ..)| score).collect();
    if scores.is_empty() {
        return Section::default();
    }
    let figures = [View::Tables, View::Full].map(Figure::Heatmap).into();
    let results = Vec::from_iter(by_operator(summary, &scores));
    Section { results, tables: vec![by_rule(summary, &scores)], figures, ..Section::default() }
}

/// The accuracy of each of `scores` on each operator, for each notation and rule.
fn by_rule(summary: &Summary, scores: &[usize]) -> Table {
    let maps = summary.heatmaps.iter().filter(|map| map.kind == MapKind::Table);
    let panels = maps.flat_map(|map| map.panels.iter().map(move |panel| (map.rule, panel)));
    let panels: Vec<_> = panels.filter(|(_, panel)| scores.contains(&panel.score)).collect();
    let operators = distinct(panels.iter().map(|(_, panel)| operator_order(&panel.operator)));
    let mut rows = Vec::new();
    for &score in scores {
        let own = || panels.iter().filter(|(_, panel)| panel.score == score);
        for notation in distinct(own().map(|(_, panel)| &panel.notation)) {
            for rule in &summary.scores[score].rules {
                let entries = operators.iter().map(|(_, operator)| {
                    let found = own().find(|(by, panel)| {
                        by == rule && panel.notation == *notation && panel.operator == *operator
                    });
                    let heat = found.map(|(_, panel)| panel.tally.share());
                    Entry { heat, ..Entry::of(heat, wording::percent) }
                });
                let name = format!("{}, {}", notation.as_deref().unwrap_or("any"), rule.name());
                rows.push(TableRow {
                    group: wording::name(&summary.scores[score].label),
                    name,
                    score,
                    entries: entries.collect(),
                });
            }
        }
    }
    Table {
        title: "Tables by rule".into(),
        caption: "The stated rule takes the number that a reply gives as its answer, and first takes the first number in it.",
        form: Form::Figures,
        stub: ["setup", "notation, rule"],
        columns: operators.iter().map(|(_, operator)| wording::operator(operator).0).collect(),
        rows,
    }
}
