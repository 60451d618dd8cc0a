//! The analysis of the tools study: whether a model calls the calculator when it needs it.

use serde::Serialize;
use serde_json::json;

use crate::analysis::statistics::Estimate;
use crate::analysis::{Answers, Group, Scored, Setup, by_length, mean_of, sum_of};
use crate::batch::Calculator;
use crate::report::sections::wording::{amount, brief, count, name, percent};
use crate::report::sections::{
    Curve, CurveChart, Entry, Figure, Form, Guide, Point, Replies, Scale, Section, Table, TableRow,
};
use crate::spec::Analysis;

/// One setup's questions of one length, or all of them. With repeats, the counts are sums of shares.
#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    digits: Option<u16>,
    questions: u64,
    accuracy_alone: Option<Estimate>,
    call_rate: Option<Estimate>,
    accuracy_with_calculator: Option<Estimate>,
    /// It called, though it was right alone.
    needless_calls: f64,
    /// It did not call, though it was not right alone.
    missed_calls: f64,
    #[serde(skip)]
    score: usize,
    /// Alone and with the tool.
    #[serde(skip)]
    replies: [Replies; 2],
    /// Those of the needless calls, and of the missed ones.
    #[serde(skip)]
    misjudged: [Replies; 2],
}

/// A setup that was offered the tool, and its answers alone.
struct Offered<'a> {
    /// Alone and with the tool.
    scores: [usize; 2],
    setup: &'a Setup,
    aided: &'a Group,
    alone: &'a Group,
}

impl<'a> Offered<'a> {
    /// The whole, and then each length.
    fn rows(&self) -> Vec<Row<'a>> {
        let paired: Vec<_> =
            self.aided.asked().filter(|scored| self.alone.same_as(*scored).is_some()).collect();
        let lengths = by_length(&paired, |scored| scored)
            .into_iter()
            .map(|(digits, part)| self.row(Some(digits), &part));
        std::iter::once(self.row(None, &paired)).chain(lengths).collect()
    }

    fn row(&self, digits: Option<u16>, questions: &[Scored<'_>]) -> Row<'a> {
        let could = |scored: Scored<'_>| self.alone.same_as(scored).map_or(0.0, |alone| alone.right(0));
        let called = |scored: Scored<'_>| scored.share(|row| row.tool_calls > 0);
        let needless = |scored: Scored<'_>| called(scored) * could(scored);
        let missed = |scored: Scored<'_>| (1.0 - called(scored)) * (1.0 - could(scored));
        Row {
            label: &self.setup.label,
            digits,
            questions: questions.len() as u64,
            accuracy_alone: mean_of(questions, could),
            call_rate: mean_of(questions, called),
            accuracy_with_calculator: mean_of(questions, |scored| scored.right(0)),
            needless_calls: sum_of(questions, needless),
            missed_calls: sum_of(questions, missed),
            score: self.scores[1],
            replies: self.scores.map(|score| Replies::of(score).with_some("length", digits)),
            misjudged: [
                Replies::of_all(&self.scores).counted_in(questions, needless),
                Replies::of_all(&self.scores).counted_in(questions, missed),
            ],
        }
    }
}

/// The section, and its rows as JSON.
pub(super) fn analyse(answers: &Answers) -> (Section, serde_json::Value) {
    let offered = answers.paired_with_alone(Analysis::Tools, Calculator::Native);
    let offered =
        offered.map(|(scores, setup, [alone, aided])| Offered { scores, setup, aided, alone }.rows());
    let setups: Vec<_> = offered.filter(|rows| rows[0].questions > 0).collect();
    let section = Section {
        results: vec![result(&setups)],
        findings: setups.iter().map(|rows| finding(&rows[0])).collect(),
        tables: vec![table(&setups)],
        figures: vec![Figure::Curves(chart(&setups))],
        ..Section::default()
    };
    (section, json!(Vec::from_iter(setups.iter().flatten())))
}

fn share(estimate: Option<Estimate>) -> f64 {
    estimate.map_or(0.0, |estimate| estimate.value)
}

fn result(setups: &[Vec<Row<'_>>]) -> Table {
    let row = |whole: &Row<'_>| {
        let entries = vec![
            Entry::new(percent(share(whole.accuracy_alone))).opening(&whole.replies[0]),
            Entry::new(percent(share(whole.call_rate))).opening(&whole.replies[1]),
            Entry::new(brief(whole.needless_calls)).opening(&whole.misjudged[0]),
            Entry::new(brief(whole.missed_calls)).opening(&whole.misjudged[1]),
        ];
        TableRow { group: name(whole.label), name: String::new(), score: whole.score, entries }
    };
    Table {
        title: "Does the model call the calculator when it needs it?".into(),
        caption: "Needless: it was right alone. Missed: it was not, and made no call.",
        form: Form::Whole,
        stub: ["setup", ""],
        columns: ["right alone", "called", "needless calls", "missed calls"].map(String::from).into(),
        rows: setups.iter().map(|rows| row(&rows[0])).collect(),
    }
}

fn finding(whole: &Row<'_>) -> String {
    let could = share(whole.accuracy_alone) * whole.questions as f64;
    let [could, could_not] =
        [could, whole.questions as f64 - could].map(|sum| brief((sum * 1e6).round() / 1e6));
    format!(
        "{} called the calculator for {} of {}. It missed the call for {} of the {could_not} that it got wrong alone, \
         and called needlessly for {} of the {could} that it got right alone.",
        name(whole.label),
        percent(share(whole.call_rate)),
        amount(whole.questions, "question"),
        brief(whole.missed_calls),
        brief(whole.needless_calls),
    )
}

fn table(setups: &[Vec<Row<'_>>]) -> Table {
    let row = |row: &Row<'_>| {
        let filter = row.digits.map_or(("all", String::new()), |digits| ("length", digits.to_string()));
        let mut entries = vec![Entry { filter: Some(filter), ..Entry::new(count(row.questions)) }];
        let shares = [row.accuracy_alone, row.call_rate, row.accuracy_with_calculator];
        entries.extend(shares.map(|estimate| Entry::new(percent(share(estimate)))));
        entries.extend([row.needless_calls, row.missed_calls].map(|sum| Entry::new(brief(sum))));
        let length = row.digits.map_or("all".into(), |digits| amount(digits.into(), "digit"));
        TableRow { group: name(row.label), name: length, score: row.score, entries }
    };
    let columns =
        ["questions", "right alone", "called", "right when offered", "needless calls", "missed calls"];
    Table {
        title: "When the model called the calculator".into(),
        caption: "A call is needless if the model got that question right alone, and missed if it did not and made none.",
        form: Form::Whole,
        stub: ["setup", "length"],
        columns: columns.map(String::from).into(),
        rows: setups.iter().flatten().map(row).collect(),
    }
}

fn chart(setups: &[Vec<Row<'_>>]) -> CurveChart {
    let panel = |rows: &Vec<Row<'_>>| {
        let curve = |mode: usize, of: fn(&Row<'_>) -> Option<Estimate>| {
            rows.iter()
                .filter_map(|row| Some(Point::new(row.digits?, of(row)?, row.replies[mode].clone())))
                .collect::<Curve>()
        };
        let curves = vec![curve(0, |row| row.accuracy_alone), curve(1, |row| row.call_rate)];
        (name(rows[0].label), curves)
    };
    CurveChart {
        name: "tools",
        title: "Does the model call the calculator when it needs it?".into(),
        caption: "A model that knows its limits calls more often as its accuracy alone falls. Whiskers are 95% intervals."
            .into(),
        across: "digits of the longer operand".into(),
        scale: Scale::Whole,
        guide: Guide::Levels(&[]),
        series: vec!["right without a calculator".into(), "called the calculator when it had one".into()],
        panels: setups.iter().map(panel).collect(),
    }
}
