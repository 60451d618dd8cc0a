//! The analysis of the thinking study: accuracy against the thinking budget, by operand length.

use serde::Serialize;
use serde_json::json;

use crate::analysis::statistics::Estimate;
use crate::analysis::{Answers, Group, Scored, Setup, Tally, by_length, mean_of};
use crate::batch::Mode;
use crate::report::sections::wording::{self, amount, brief, count, listed, name, percent};
use crate::report::sections::{
    Cell, Curve, CurveChart, Entry, Figure, Form, Guide, MAX_CURVES, Point, Replies, Scale, Section, Table,
    TableRow, distinct, grid,
};
use crate::spec::Analysis;

/// One setup's questions of one length, or all of them.
#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    mode: Mode,
    /// Null if it is unlimited.
    thinking_budget: Option<u64>,
    digits: Option<u16>,
    questions: u64,
    accuracy: Option<Estimate>,
    /// Null if the backend does not count them.
    mean_reasoning_tokens: Option<f64>,
    #[serde(skip)]
    score: usize,
}

/// The setups that differ only in their budget, from the shortest.
struct Sweep<'a> {
    name: String,
    first: (&'a Setup, Mode),
    /// For each, the whole and then each length.
    arms: Vec<Vec<Row<'a>>>,
}

/// Sorts budgets with the unlimited one last.
fn order(budget: Option<u64>) -> u64 {
    budget.unwrap_or(u64::MAX)
}

fn spelled(budget: u64) -> String {
    if budget == order(None) { "unlimited".into() } else { count(budget) }
}

fn rows<'a>(score: usize, group: &Group, setup: &'a Setup) -> Vec<Row<'a>> {
    let row = |digits, questions: &[Scored<'_>]| {
        let answers = questions.iter().flat_map(Scored::rows).filter(|row| row.is_scored());
        let tokens: Vec<_> = answers.filter_map(|row| row.reasoning_tokens()).collect();
        Row {
            label: &setup.label,
            mode: group.mode,
            thinking_budget: setup.setting("thinking_budget").as_u64(),
            digits,
            questions: questions.len() as u64,
            accuracy: mean_of(questions, |scored| scored.right(0)),
            mean_reasoning_tokens: (!tokens.is_empty())
                .then(|| tokens.iter().sum::<u64>() as f64 / tokens.len() as f64),
            score,
        }
    };
    let questions: Vec<_> = group.asked().collect();
    let lengths =
        by_length(&questions, |scored| scored).into_iter().map(|(digits, part)| row(Some(digits), &part));
    std::iter::once(row(None, &questions)).chain(lengths).collect()
}

fn sweeps(answers: &Answers) -> Vec<Sweep<'_>> {
    let mut sweeps: Vec<Sweep<'_>> = Vec::new();
    let thinking =
        answers.for_analysis(Analysis::Thinking).filter(|(.., setup)| *setup.setting("thinking") != false);
    for (score, group, setup) in thinking {
        let is_its = |sweep: &Sweep<'_>| {
            sweep.first.1 == group.mode && sweep.first.0.is_like(setup, &["thinking_budget"])
        };
        let sweep = match sweeps.iter().position(is_its) {
            Some(index) => &mut sweeps[index],
            None => {
                sweeps.push_mut(Sweep { name: String::new(), first: (setup, group.mode), arms: Vec::new() })
            }
        };
        sweep.arms.push(rows(score, group, setup));
        sweep.arms.sort_by_key(|rows| order(rows[0].thinking_budget));
    }
    let firsts: Vec<_> = sweeps.iter().map(|sweep| sweep.first).collect();
    for sweep in &mut sweeps {
        let (setup, mode) = sweep.first;
        let siblings: Vec<_> =
            firsts.iter().filter(|(_, its)| *its == mode).map(|(setup, _)| *setup).collect();
        sweep.name = name(&setup.label_among(&siblings, "thinking_budget"));
        if siblings.len() < firsts.len() {
            sweep.name += &format!(", {}", wording::mode(mode));
        }
    }
    sweeps
}

/// The section, and its rows as JSON.
pub(super) fn analyse(answers: &Answers) -> (Section, serde_json::Value) {
    let sweeps = sweeps(answers);
    let rows: Vec<_> = sweeps.iter().flat_map(|sweep| &sweep.arms).flatten().collect();
    let section = Section {
        results: Vec::from_iter(result(&sweeps)),
        findings: sweeps.iter().map(finding).collect(),
        tables: vec![table(&sweeps, &rows)],
        figures: vec![Figure::Curves(chart(&sweeps, &rows))],
        covers: rows.iter().map(|row| row.label.into()).collect(),
        ..Section::default()
    };
    (section, json!(rows))
}

fn result(sweeps: &[Sweep<'_>]) -> Option<Table> {
    let mut arms: Vec<_> =
        sweeps.iter().flat_map(|sweep| sweep.arms.iter().map(move |rows| (sweep, &rows[0]))).collect();
    arms.sort_by_key(|(_, whole)| order(whole.thinking_budget));
    let cell = |(sweep, whole): (&Sweep<'_>, &Row<'_>)| {
        Some(Cell {
            row: sweep.name.clone(),
            column: spelled(order(whole.thinking_budget)),
            score: whole.score,
            tally: Tally::with_share(whole.questions, whole.accuracy?.value),
            replies: Replies::of(whole.score),
        })
    };
    grid(
        "Accuracy by the most tokens of reasoning".into(),
        "model",
        &Vec::from_iter(arms.into_iter().filter_map(cell)),
    )
}

fn finding(sweep: &Sweep<'_>) -> String {
    let part = |rows: &Vec<Row<'_>>| {
        let Row { thinking_budget, accuracy, mean_reasoning_tokens, .. } = rows[0];
        let budget = match (thinking_budget, mean_reasoning_tokens) {
            (Some(0), _) => "no reasoning".into(),
            (Some(budget), _) => format!("up to {}", amount(budget, "token")),
            (None, Some(mean)) => format!("no budget ({} tokens on average)", brief(mean)),
            (None, None) => "no budget".into(),
        };
        Some(format!("{} with {budget}", percent(accuracy?.value)))
    };
    format!("{} got {}.", sweep.name, listed(&Vec::from_iter(sweep.arms.iter().filter_map(part))))
}

fn table(sweeps: &[Sweep<'_>], all: &[&Row<'_>]) -> Table {
    let lengths = distinct(all.iter().map(|row| row.digits));
    let line = |sweep: &Sweep<'_>, rows: &[Row<'_>]| {
        let entry = |digits: &Option<u16>| {
            let row = rows.iter().find(|row| row.digits == *digits)?;
            let tokens = row.mean_reasoning_tokens.map(|mean| format!(" ({})", count(mean.round() as u64)));
            Some(Entry {
                text: percent(row.accuracy?.value) + &tokens.unwrap_or_default(),
                heat: Some(row.accuracy?.value),
                filter: Some(digits.map_or(("all", String::new()), |digits| ("length", digits.to_string()))),
            })
        };
        let entries = lengths.iter().map(|digits| entry(digits).unwrap_or(Entry::new(wording::NONE.into())));
        let budget = spelled(order(rows[0].thinking_budget));
        TableRow { group: sweep.name.clone(), name: budget, score: rows[0].score, entries: entries.collect() }
    };
    Table {
        title: "Accuracy by thinking budget".into(),
        caption: "The mean tokens of reasoning are in brackets, where the backend counts them. A reply that meets \
                  the token limit counts as wrong.",
        form: Form::Whole,
        stub: ["setup", "budget"],
        columns: lengths
            .iter()
            .map(|digits| digits.map_or("all".into(), |n| amount(n.into(), "digit")))
            .collect(),
        rows: sweeps.iter().flat_map(|sweep| sweep.arms.iter().map(move |rows| line(sweep, rows))).collect(),
    }
}

fn chart(sweeps: &[Sweep<'_>], all: &[&Row<'_>]) -> CurveChart {
    let budgets = distinct(all.iter().map(|row| order(row.thinking_budget)));
    let mut lengths = distinct(all.iter().map(|row| row.digits));
    // The whole stands for the lengths where there are none, or too many to tell apart.
    let is_by_length = (2..=MAX_CURVES + 1).contains(&lengths.len());
    lengths.retain(|digits| digits.is_some() == is_by_length);
    let panel = |sweep: &Sweep<'_>| {
        let curve = |digits: &Option<u16>| {
            let rows = sweep.arms.iter().flatten().filter(|row| row.digits == *digits);
            let place =
                |row: &Row<'_>| budgets.iter().position(|budget| *budget == order(row.thinking_budget));
            let replies = |row: &Row<'_>| Replies::of(row.score).with_some("length", row.digits);
            rows.filter_map(|row| Some(Point::new(place(row)? as f64, row.accuracy?, replies(row))))
                .collect::<Curve>()
        };
        (sweep.name.clone(), lengths.iter().map(curve).collect())
    };
    let series = |digits: &Option<u16>| {
        digits.map_or("all questions".into(), |digits| format!("{digits}-digit operands"))
    };
    CurveChart {
        name: "thinking",
        title: "Accuracy by tokens of reasoning".into(),
        caption: "The model had to answer once its budget was spent. Whiskers are 95% intervals.".into(),
        across: "most tokens of reasoning".into(),
        scale: Scale::Named(budgets.iter().copied().map(spelled).collect()),
        guide: Guide::Levels(&[]),
        series: lengths.iter().map(series).collect(),
        panels: sweeps.iter().map(panel).collect(),
    }
}
