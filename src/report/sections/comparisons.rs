//! The tables of paired tests.

use super::wording::{self, name, p_value, percent, points};
use super::{Entry, Form, Table, TableRow};
use crate::analysis::Summary;
use crate::analysis::compare::{Comparison, Kind};
use crate::analysis::statistics::SIGNIFICANCE;

/// With more setups than this, each is shown against the best and against its neighbours only.
const MOST_SETUPS: usize = 10;

macro_rules! caption {
    ($more:literal) => {
        concat!(
            "McNemar's exact test, or with repeats or several forms of a problem the sign-flip test on problems. ",
            "\"Only A\" counts the pairs in which A did better. Differences are in points, with 95% intervals. ",
            "A test that finds nothing may have missed a difference below that in the last column. ",
            $more
        )
    };
}

pub(super) fn tables(summary: &Summary) -> Vec<Table> {
    [Kind::Mode, Kind::Model, Kind::Tag].map(|kind| table(summary, kind)).into()
}

fn table(summary: &Summary, kind: Kind) -> Table {
    // Each score's place among those of its mode.
    let (ranked, mut places, mut next) = (summary.ranked(), vec![0; summary.scores.len()], [0usize; 2]);
    let mut order: Vec<_> = ranked.iter().flatten().collect();
    let accuracy = |index: usize| summary.scores[index].accuracy.map_or(-1.0, |accuracy| accuracy.value);
    if kind == Kind::Model {
        order.sort_by(|a, b| accuracy(b.0).total_cmp(&accuracy(a.0)));
    }
    for (index, score) in order {
        places[*index] = next[score.mode as usize];
        next[score.mode as usize] += 1;
    }
    let places = |found: &Comparison| {
        let [a, b] = [&found.a, &found.b].map(|side| places[side.score]);
        (a.min(b), a.max(b))
    };
    let is_cut = kind == Kind::Model && ranked.len() > MOST_SETUPS;
    let mut shown: Vec<_> = summary.comparisons.iter().filter(|found| found.kind == kind).collect();
    shown.retain(|found| {
        !is_cut || matches!(places(found), (better, worse) if better == 0 || worse == better + 1)
    });
    shown.sort_by_key(|found| places(found).0);
    let (title, stub) = match kind {
        Kind::Mode => ("McNemar test: alone (A) against calculator (B)".into(), ["setup", ""]),
        Kind::Model => {
            (format!("McNemar test: {0} against {0}", wording::noun(summary)), ["A against B", "mode"])
        }
        Kind::Tag => (
            format!("McNemar test: {}", name(summary.compare.as_deref().unwrap_or_default())),
            ["setup", "A / B"],
        ),
    };
    let table = Table {
        title,
        caption: match is_cut {
            true => caption!(
                "With more than 10, each is shown against the best and against its neighbours. Holm's correction covers all pairs, which --json has."
            ),
            false => caption!("Holm's correction covers the rows of this table."),
        },
        form: Form::Figures,
        stub,
        columns: [
            "pairs",
            "A",
            "B",
            "only A",
            "only B",
            "change from A to B",
            "p",
            "Holm p",
            "may miss under",
        ]
        .map(String::from)
        .into(),
        rows: shown.into_iter().map(|found| row(summary, found)).collect(),
    };
    table.trimmed()
}

fn row(summary: &Summary, Comparison { kind, a, b, test, forms, .. }: &Comparison) -> TableRow {
    let (label, mode) = (name(&a.label), wording::mode(a.mode));
    let sides = [a, b].map(|side| wording::form(summary, side));
    let values = sides.join(" / ");
    let has_both_modes = || summary.scores.iter().filter(|score| score.label == a.label).count() > 1;
    let (group, name) = match kind {
        Kind::Mode if a.label == b.label => (label, String::new()),
        Kind::Mode => (format!("{label} (A) against {} (B)", name(&b.label)), String::new()),
        Kind::Model => (format!("{label} (A) against {} (B)", name(&b.label)), mode.into()),
        Kind::Tag if has_both_modes() => (label, format!("{values}, {mode}")),
        Kind::Tag => (label, values),
    };
    let [pairs, only_a, only_b] =
        Entry::pairs(test, [a.score, b.score], (0, false), forms, sides.each_ref().map(String::as_str));
    let [a, b] = test.accuracies.map(|accuracy| Entry::new(percent(accuracy)));
    let rest = [wording::change(test.difference), p_value(test.p), p_value(test.p_holm)].map(Entry::new);
    let reach = (test.p_holm >= SIGNIFICANCE).then_some(test.detectable_difference);
    let reach = Entry::of(reach, |least| least.map_or("any".into(), |least| points(least, 1)));
    let entries = [pairs, a, b, only_a, only_b].into_iter().chain(rest).chain([reach]).collect();
    TableRow { group, name, score: 0, entries }
}
