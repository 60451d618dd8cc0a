//! The analysis of the slips study: how many failures have a false equation, and how many come right without it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use crate::analysis::statistics::Estimate;
use crate::analysis::{Answers, Group, Scored, Verdict, mean_of, operator_order, sum_of};
use crate::batch::Calculator;
use crate::report::sections::wording::{self, amount, brief, count, name, percent};
use crate::report::sections::{
    Bar, BarChart, BarGroup, Entry, Figure, Form, Replies, Section, Table, TableRow,
};
use crate::spec::Analysis;

/// One setup's questions with one value of the tag `operator`, or all of them. With repeats, the counts are sums of
/// shares.
#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    operator: Option<&'a str>,
    questions: u64,
    accuracy_alone: Option<Estimate>,
    accuracy_inline: Option<Estimate>,
    /// Not right alone.
    failures: f64,
    /// Those of them with a false equation.
    slips: f64,
    /// Those of these that are right with the inline calculator.
    mended: f64,
    #[serde(skip)]
    scores: [usize; 2],
    /// Those of the failures, of the slips, and of those that were mended.
    #[serde(skip)]
    replies: [Replies; 3],
}

impl Row<'_> {
    fn kind(&self) -> String {
        self.operator.map_or("all questions".into(), |operator| wording::operator(operator).0)
    }

    fn summed_up(&self) -> String {
        format!(
            "{} of {} failures had a slip, and {} came right",
            brief(self.slips),
            brief(self.failures),
            brief(self.mended)
        )
    }
}

/// The whole, and then each kind of question if there are several.
fn rows<'a>(
    answers: &'a Answers,
    label: &'a str,
    scores: [usize; 2],
    [alone, inline]: [&'a Group; 2],
) -> Vec<Row<'a>> {
    let row = |operator, questions: &[Scored<'_>]| {
        let slipped = |scored: Scored<'_>| {
            scored.share(|row| row.verdicts[0] != Verdict::Right && row.false_equations > 0)
        };
        let right_inline = |scored: Scored<'_>| inline.same_as(scored).map_or(0.0, |own| own.right(0));
        let shares: [&dyn Fn(Scored<'_>) -> f64; 3] =
            [&|scored| 1.0 - scored.right(0), &slipped, &|scored| slipped(scored) * right_inline(scored)];
        let [failures, slips, mended] = shares.map(|share| sum_of(questions, share));
        Row {
            label,
            operator,
            questions: questions.len() as u64,
            accuracy_alone: mean_of(questions, |scored| scored.right(0)),
            accuracy_inline: mean_of(questions, right_inline),
            failures,
            slips,
            mended,
            scores,
            replies: shares.map(|share| Replies::of_all(&scores).counted_in(questions, share)),
        }
    };
    let paired: Vec<_> = alone.asked().filter(|scored| inline.same_as(*scored).is_some()).collect();
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for scored in &paired {
        kinds
            .entry(operator_order(answers.operator_of(*scored).unwrap_or("other")))
            .or_default()
            .push(*scored);
    }
    let parts =
        kinds.iter().filter(|_| kinds.len() > 1).map(|((_, operator), part)| row(Some(*operator), part));
    std::iter::once(row(None, &paired)).chain(parts).collect()
}

/// The section, and its rows as JSON.
pub(super) fn analyse(answers: &Answers) -> (Section, serde_json::Value) {
    let setups = answers.paired_with_alone(Analysis::Slips, Calculator::Inline);
    let setups = setups.map(|(scores, setup, groups)| rows(answers, &setup.label, scores, groups));
    let setups: Vec<_> = setups.filter(|rows| rows[0].questions > 0).collect();
    let section = Section {
        results: vec![result(&setups)],
        findings: setups.iter().map(|rows| finding(&rows[0])).collect(),
        tables: vec![table(&setups)],
        figures: vec![Figure::Bars(chart(&setups))],
        ..Section::default()
    };
    (section, json!(Vec::from_iter(setups.iter().flatten())))
}

/// Its failures, its slips, and those of them that were mended.
fn counts(row: &Row<'_>) -> Vec<Entry> {
    let sums = [row.failures, row.slips, row.mended].into_iter();
    sums.zip(&row.replies).map(|(sum, replies)| Entry::new(brief(sum)).opening(replies)).collect()
}

fn result(setups: &[Vec<Row<'_>>]) -> Table {
    let row = |whole: &Row<'_>| TableRow {
        group: name(whole.label),
        name: String::new(),
        score: whole.scores[1],
        entries: counts(whole),
    };
    Table {
        title: "How many failures were slips in the working?".into(),
        caption: "A slip is a false equation. To mend it, its exact value is put in.",
        form: Form::Whole,
        stub: ["setup", ""],
        columns: ["failed alone", "with a slip", "right once mended"].map(String::from).into(),
        rows: setups.iter().map(|rows| row(&rows[0])).collect(),
    }
}

fn finding(whole: &Row<'_>) -> String {
    let (label, questions) = (name(whole.label), amount(whole.questions, "question"));
    if whole.failures == 0.0 {
        return format!("{label} failed none of {questions} alone, so there was no slip to mend.");
    }
    format!(
        "{label} failed {} of {questions} alone. {} of those failures ({}) had a false equation, and {} of them came \
         right once the inline calculator mended it.",
        brief(whole.failures),
        brief(whole.slips),
        percent(whole.slips / whole.failures),
        brief(whole.mended),
    )
}

fn table(setups: &[Vec<Row<'_>>]) -> Table {
    let row = |row: &Row<'_>| {
        let filter = row.operator.map_or(("all", String::new()), |operator| ("operator", operator.into()));
        let mut entries = vec![Entry { filter: Some(filter), ..Entry::new(count(row.questions)) }];
        entries.extend(counts(row));
        entries.extend(
            [row.accuracy_alone, row.accuracy_inline].map(|share| Entry::of(share, |it| percent(it.value))),
        );
        TableRow { group: name(row.label), name: row.kind(), score: row.scores[1], entries }
    };
    let columns = [
        "questions",
        "failed alone",
        "with a slip",
        "right once mended",
        "accuracy alone",
        "accuracy inline",
    ];
    Table {
        title: "What slips cost".into(),
        caption: "A slip is a false equation. The inline calculator puts the exact value in its place, and the model goes on.",
        form: Form::Whole,
        stub: ["setup", "questions"],
        columns: columns.map(String::from).into(),
        rows: setups.iter().flatten().map(row).collect(),
    }
}

fn chart(setups: &[Vec<Row<'_>>]) -> BarChart {
    let group = |row: &Row<'_>| {
        let bar = |(series, (name, accuracy)): (usize, (&str, _))| Bar {
            name: name.into(),
            series,
            accuracy,
            baseline: None,
            note: format!("of {}", count(row.questions)),
            replies: Replies::of(row.scores[series]).with_some("operator", row.operator),
        };
        let bars = [("alone", row.accuracy_alone), ("slips mended", row.accuracy_inline)];
        let label = format!("{}, {}", name(row.label), row.kind());
        BarGroup { label, remark: row.summed_up(), bars: bars.into_iter().enumerate().map(bar).collect() }
    };
    // Beside other models, each has room only for its whole.
    let shown = if setups.len() > 2 { 1 } else { usize::MAX };
    BarChart {
        name: "slips",
        title: "What slips in the working cost".into(),
        caption: "A slip is a false equation. To mend it, its exact value is put in, and the model goes on from there. \
                  Whiskers are 95% intervals."
            .into(),
        axis: wording::RIGHT,
        groups: setups.iter().flat_map(|rows| rows.iter().take(shown)).map(group).collect(),
    }
}
