//! The tables that every report has.

use super::wording::{self, NONE, brief, count, name, p_value, percent};
use super::{Entry, Form, Table, TableRow};
use crate::analysis::compare::{Comparison, Kind};
use crate::analysis::score::{Breakdown, Score};
use crate::analysis::{Summary, Tally, operator_order};
use crate::text::dollars;

impl Entry {
    fn count(number: u64, field: &'static str, value: &str) -> Self {
        Self { filter: (number > 0).then(|| (field, value.into())), ..Self::new(count(number)) }
    }

    fn heat(tally: Option<Tally>, field: &'static str, value: String) -> Self {
        let heat = tally.map(|tally| tally.share());
        Self {
            heat,
            filter: heat.map(|_| (field, value)),
            ..Self::of(tally, |tally| out_of(tally.share(), tally.questions))
        }
    }
}

fn out_of(share: f64, questions: u64) -> String {
    format!("{} of {}", percent(share), count(questions))
}

pub(super) fn tables(summary: &Summary) -> Vec<Table> {
    let mut tables = vec![accuracy(summary)];
    tables.extend([Kind::Mode, Kind::Model, Kind::Tag].map(|kind| comparisons(summary, kind)));
    let rest = [provenance, failures, mistakes, errors, by_operator, by_digits, spending];
    tables.extend(rest.map(|table| table(summary)));
    tables
}

/// A table with a row for each score that `entries` has entries for.
fn of_scores(
    summary: &Summary,
    (title, caption, form): (&str, &'static str, Form),
    columns: &[impl AsRef<str>],
    entries: impl Fn(&Score) -> Option<Vec<Entry>>,
) -> Table {
    let rows = summary.scores.iter().enumerate().filter_map(|(index, score)| {
        Some(TableRow {
            group: name(&score.label),
            name: wording::mode(score.mode).into(),
            score: index,
            entries: entries(score)?,
        })
    });
    let columns = columns.iter().map(|column| column.as_ref().into()).collect();
    Table { title: title.into(), caption, form, stub: ["model", "mode"], columns, rows: rows.collect() }
}

impl Table {
    /// Without the columns that no row has a figure for.
    fn trimmed(mut self) -> Self {
        for at in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row.entries[at].text == NONE) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.entries.remove(at)));
            }
        }
        self.rows.retain(|row| row.entries.iter().any(|entry| entry.text != NONE));
        self
    }
}

fn accuracy(summary: &Summary) -> Table {
    let caption = "Intervals are Wilson's. Unreadable answers and errors of the model's doing count against \
                   accuracy; infrastructure errors do not.";
    let columns =
        ["accuracy", "95% interval", "right", "wrong", "unreadable", "model errors", "infra. errors"];
    of_scores(summary, ("Accuracy", caption, Form::Figures), &columns, |score| {
        let share = Entry::of(score.accuracy, |accuracy| out_of(accuracy.value, score.questions));
        Some(vec![
            Entry { filter: Some(("all", String::new())), ..share },
            Entry::of(score.accuracy, wording::interval),
            Entry::count(score.right, "verdict", "right"),
            Entry::count(score.wrong, "verdict", "wrong"),
            Entry::count(score.unreadable, "verdict", "unreadable"),
            Entry::count(score.model_errors, "verdict", "model_error"),
            Entry::count(score.infrastructure_errors, "verdict", "infrastructure_error"),
        ])
    })
}

fn spending(summary: &Summary) -> Table {
    let caption =
        "Per question, summed over the mode's calls. Tokens are means. Cost is as the provider reported it.";
    let columns =
        ["median latency", "p95 latency", "tokens in", "tokens out", "total cost", "cost per right answer"];
    let table = of_scores(summary, ("Time and cost", caption, Form::Figures), &columns, |score| {
        let latency = score.latency_seconds.as_ref();
        Some(vec![
            Entry::of(latency.map(|latency| latency.median), wording::seconds),
            Entry::of(latency.map(|latency| latency.p95), wording::seconds),
            Entry::of(score.mean_tokens.prompt, brief),
            Entry::of(score.mean_tokens.completion, brief),
            Entry::of(score.cost, dollars),
            Entry::of(score.cost_per_right_answer, dollars),
        ])
    });
    table.trimmed()
}

fn mistakes(summary: &Summary) -> Table {
    let caption = "Each wrong number counts under the first kind that fits.";
    of_breakdowns(summary, ("Kinds of mistake", caption, Form::Counts), "mistake", |score| {
        Some(&score.mistakes).filter(|_| score.wrong > 0)
    })
}

/// A table with a column for each kind in the breakdowns. `field` is what a page selects answers by.
fn of_breakdowns(
    summary: &Summary,
    about: (&str, &'static str, Form),
    field: &'static str,
    of: fn(&Score) -> Option<&Breakdown>,
) -> Table {
    let kinds = summary.scores.iter().find_map(of).into_iter().flat_map(|kinds| &kinds.0);
    of_scores(summary, about, &kinds.map(|(_, heading, _)| heading).collect::<Vec<_>>(), |score| {
        Some(of(score)?.0.iter().map(|(name, _, count)| Entry::count(*count, field, name)).collect())
    })
}

fn errors(summary: &Summary) -> Table {
    let caption = "Errors are medians over the wrong numbers. The length is that of the longer operand.";
    let columns = ["median error", "median relative error", "above 90% up to"];
    let table = of_scores(summary, ("Size of the errors", caption, Form::Figures), &columns, |score| {
        Some(vec![
            Entry::of(score.median_absolute_error, brief),
            Entry::of(score.median_relative_error, |error| brief((100.0 * error).min(f64::MAX)) + "%"),
            Entry::of(score.reliable_digits, |digits| match digits {
                0 => "no length".into(),
                _ => wording::amount(digits.into(), "digit"),
            }),
        ])
    });
    table.trimmed()
}

fn provenance(summary: &Summary) -> Table {
    let caption = "Computed: the calculator's result, from an expression whose numbers are in the question, though \
                   perhaps the wrong expression. Miscopied: the model changed the result. Model-authored: the \
                   expression was already an answer, or there was none. Not verifiable: it has numbers that the \
                   question lacks.";
    let about = ("Where the calculator mode's numbers came from", caption, Form::Counts);
    of_breakdowns(summary, about, "source", |score| {
        Some(&score.provenance.as_ref().filter(|_| score.scored() > 0)?.sources)
    })
}

fn failures(summary: &Summary) -> Table {
    let caption = "Answers that are not right, by the step that failed first, and the accuracy had the calculator's \
                   own result been the answer.";
    let about = ("Where the calculator mode failed", caption, Form::Figures);
    let mut table = of_breakdowns(summary, about, "failure", |score| {
        Some(&score.provenance.as_ref().filter(|_| score.scored() > 0)?.failures)
    });
    table.columns.push("calculator's own accuracy".into());
    for row in &mut table.rows {
        let own = summary.scores[row.score]
            .provenance
            .as_ref()
            .and_then(|provenance| provenance.calculator_accuracy);
        row.entries.push(Entry::of(own, |own| percent(own.value)));
    }
    table
}

/// The most columns in a breakdown. The JSON has them all.
const MAX_COLUMNS: usize = 16;

fn by_operator(summary: &Summary) -> Table {
    let parts = summary.scores.iter().flat_map(|score| &score.by_operator);
    let operators = distinct(parts.map(|part| operator_order(&part.operator)));
    let columns: Vec<_> = operators.iter().map(|(_, operator)| wording::operator(operator).0).collect();
    let about = ("Accuracy by operator", "From the tags, or else as the question reads.", Form::Detail);
    of_scores(summary, about, &columns, |score| {
        let tally =
            |operator| score.by_operator.iter().find(|part| part.operator == operator).map(|part| part.tally);
        let entries = operators
            .iter()
            .map(|(_, operator)| Entry::heat(tally(*operator), "operator", (*operator).into()));
        (operators.len() > 1 && !score.by_operator.is_empty()).then(|| entries.collect())
    })
}

fn by_digits(summary: &Summary) -> Table {
    let lengths = distinct(summary.scores.iter().flat_map(|score| &score.by_digits).map(|part| part.digits));
    let columns: Vec<_> = lengths.iter().map(|digits| wording::amount((*digits).into(), "digit")).collect();
    let about = ("Accuracy by operand length", "By the length of the longer operand.", Form::Detail);
    of_scores(summary, about, &columns, |score| {
        let tally = |digits| score.by_digits.iter().find(|part| part.digits == digits).map(|part| part.tally);
        let entries = lengths.iter().map(|digits| Entry::heat(tally(*digits), "length", digits.to_string()));
        (lengths.len() > 1 && !score.by_digits.is_empty()).then(|| entries.collect())
    })
}

/// The first few in order, each once.
pub(crate) fn distinct<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.collect::<std::collections::BTreeSet<_>>().into_iter().take(MAX_COLUMNS).collect()
}

fn comparisons(summary: &Summary, kind: Kind) -> Table {
    let row = |test: &Comparison| {
        let (label, mode) = (name(&test.a.label), wording::mode(test.a.mode));
        let [a, b] = [&test.a, &test.b].map(|side| name(side.value.as_deref().unwrap_or_default()));
        let has_both_modes = summary.scores.iter().filter(|score| score.label == test.a.label).count() > 1;
        let (group, name) = match kind {
            Kind::Mode => (label, String::new()),
            Kind::Model => (format!("{label} (A) against {} (B)", name(&test.b.label)), mode.into()),
            Kind::Tag if has_both_modes => (label, format!("{a} / {b}, {mode}")),
            Kind::Tag => (label, format!("{a} / {b}")),
        };
        let counts = test.counts;
        let texts = [
            count(counts.pairs),
            percent(test.a.accuracy),
            percent(test.b.accuracy),
            count(counts.only_a),
            count(counts.only_b),
            p_value(test.p),
            p_value(test.p_holm),
        ];
        TableRow { group, name, score: 0, entries: texts.map(Entry::new).into() }
    };
    let (title, stub) = match kind {
        Kind::Mode => ("McNemar test: LLM only (A) against calculator (B)".into(), ["model", ""]),
        Kind::Model => ("McNemar test: model against model".into(), ["models", "mode"]),
        Kind::Tag => (
            format!("McNemar test: {}", name(summary.compare.as_deref().unwrap_or_default())),
            ["model", "A / B"],
        ),
    };
    Table {
        title,
        caption: "Exact McNemar test on the pairs in which only one side was right. Holm's correction covers the rows \
                  of this table.",
        form: Form::Figures,
        stub,
        columns: ["pairs", "A", "B", "only A", "only B", "p", "Holm p"].map(String::from).into(),
        rows: summary.comparisons.iter().filter(|test| test.kind == kind).map(row).collect(),
    }
}
