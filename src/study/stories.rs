//! The analysis of the stories study: what large numbers cost inside a story, and in the same sum asked bare.

use serde::Serialize;
use serde_json::json;

use crate::analysis::compare::pair;
use crate::analysis::statistics::Estimate;
use crate::analysis::{Answers, PairedTest, Scored, Tally, by_length};
use crate::report::sections::wording::{amount, change, count, name, outcome, p_value, percent};
use crate::report::sections::{
    Cell, Curve, CurveChart, Entry, Figure, Form, Guide, Point, Replies, Scale, Section, Table, TableRow,
    grid,
};
use crate::spec::Analysis;

const VARIANTS: [&str; 2] = ["bare", "story"];

/// One setup's problems with numbers of one length, or all of them.
#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    digits: Option<u16>,
    accuracy_bare: Option<Estimate>,
    accuracy_story: Option<Estimate>,
    /// Side a is the bare sum, and b the story.
    test: PairedTest,
    #[serde(skip)]
    score: usize,
    #[serde(skip)]
    replies: [Replies; 2],
}

impl<'a> Row<'a> {
    fn of(label: &'a str, score: usize, digits: Option<u16>, twins: &[[Scored<'_>; 2]]) -> Option<Self> {
        let pairs: Vec<_> = twins.iter().copied().map(pair).collect();
        let [accuracy_bare, accuracy_story] = PairedTest::sides(&pairs);
        let replies = [0, 1].map(|side| Replies::of(score).to(twins.iter().map(|sides| sides[side])));
        Some(Self {
            label,
            digits,
            accuracy_bare,
            accuracy_story,
            test: PairedTest::of(&pairs)?,
            score,
            replies,
        })
    }

    fn length(&self) -> String {
        self.digits.map_or("all".into(), |digits| amount(digits.into(), "digit"))
    }
}

/// The section, and its rows as JSON.
pub(super) fn analyse(answers: &Answers) -> (Section, serde_json::Value) {
    // For each setup: the whole, and then each length.
    let mut setups = Vec::<Vec<_>>::new();
    for (score, group, setup) in answers.for_analysis(Analysis::Stories) {
        let twins = answers.variants(group, VARIANTS);
        let lengths = by_length(&twins, |sides| sides[0]);
        let parts = lengths.iter().map(|(digits, part)| (Some(*digits), part));
        let rows = std::iter::once((None, &twins)).chain(parts);
        setups.push(rows.filter_map(|(digits, part)| Row::of(&setup.label, score, digits, part)).collect());
    }
    setups.retain(|rows| !rows.is_empty());
    setups.sort_by(|a, b| b[0].test.accuracies[1].total_cmp(&a[0].test.accuracies[1]));
    PairedTest::correct(setups.iter_mut().flatten().map(|row| &mut row.test).collect());
    let section = Section {
        results: Vec::from_iter(result(&setups)),
        findings: setups.iter().map(|rows| finding(rows)).collect(),
        tables: vec![table(&setups)],
        figures: vec![Figure::Curves(chart(&setups))],
        ..Section::default()
    };
    (section, json!(Vec::from_iter(setups.iter().flatten())))
}

fn result(setups: &[Vec<Row<'_>>]) -> Option<Table> {
    let mut cells = Vec::new();
    for row in setups.iter().flat_map(|rows| &rows[usize::from(rows.len() > 1)..]) {
        cells.extend((0..2).map(|side| Cell {
            row: name(row.label),
            column: row.digits.map_or(VARIANTS[side].into(), |digits| format!("{digits} {}", VARIANTS[side])),
            score: row.score,
            tally: Tally::with_share(row.test.counts.pairs, row.test.accuracies[side]),
            replies: row.replies[side].clone(),
        }));
    }
    grid("Accuracy by digits, bare and inside a story".into(), "setup", &cells)
}

fn finding(rows: &[Row<'_>]) -> String {
    let Row { label, test, .. } = &rows[0];
    let [bare, story] = test.accuracies.map(percent);
    let mut finding = format!(
        "{} got {story} of the stories right, and {bare} of the same sums asked bare ({}).",
        name(label),
        outcome(test.difference, test.p_holm)
    );
    if let [_, short, .., long] = rows {
        let [bare, story] =
            [0, 1].map(|side| [short, long].map(|row| percent(row.test.accuracies[side])).join(" to "));
        finding += &format!(
            " From {} to {}, accuracy went from {story} in stories, and from {bare} bare.",
            short.length(),
            long.length()
        );
    }
    finding
}

fn table(setups: &[Vec<Row<'_>>]) -> Table {
    let row = |row: &Row<'_>| {
        let mut entries =
            vec![Entry::new(count(row.test.counts.pairs)), Entry::new(count(row.test.clusters))];
        let sides = row.test.accuracies.iter().zip(&row.replies);
        entries.extend(sides.map(|(accuracy, replies)| Entry::new(percent(*accuracy)).opening(replies)));
        entries.extend([change(row.test.difference), p_value(row.test.p_holm)].map(Entry::new));
        TableRow { group: name(row.label), name: row.length(), score: row.score, entries }
    };
    Table {
        title: "What the story changes".into(),
        caption: "The change is in points, with its 95% interval. The problems of one story count as one piece of evidence.",
        form: Form::Figures,
        stub: ["setup", "length"],
        columns: ["problems", "stories", "right bare", "right in a story", "change", "p"]
            .map(String::from)
            .into(),
        rows: setups.iter().flatten().map(row).collect(),
    }
}

fn chart(setups: &[Vec<Row<'_>>]) -> CurveChart {
    let panel = |rows: &Vec<Row<'_>>| {
        let point = |row: &Row<'_>, side: usize| {
            Some(Point::new(
                row.digits?,
                [row.accuracy_bare, row.accuracy_story][side]?,
                row.replies[side].clone(),
            ))
        };
        let curves = (0..2).map(|side| rows.iter().filter_map(|row| point(row, side)).collect::<Curve>());
        (name(rows[0].label), curves.collect())
    };
    CurveChart {
        name: "stories",
        title: "What large numbers cost inside a story".into(),
        caption: "The share of right answers. Whiskers are 95% intervals.".into(),
        across: "digits of the large numbers".into(),
        scale: Scale::Whole,
        guide: Guide::Levels(&[]),
        series: vec!["the sum asked bare".into(), "the same sum inside a story".into()],
        panels: setups.iter().map(panel).collect(),
    }
}
