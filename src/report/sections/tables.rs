//! The tables that every report has.

use super::wording::{self, NONE, brief, count, name, percent};
use super::{Entry, Form, Table, TableRow};
use crate::analysis::Summary;
use crate::analysis::score::{Breakdown, Score};
use crate::analysis::statistics::Estimate;
use crate::text::dollars;

impl Entry {
    pub(crate) fn count(number: u64, field: &'static str, value: &str) -> Self {
        Self { filter: (number > 0).then(|| (field, value.into())), ..Self::new(count(number)) }
    }
}

pub(super) fn out_of(share: f64, questions: u64) -> String {
    format!("{} of {}", percent(share), count(questions))
}

pub(super) fn scores(summary: &Summary) -> Vec<Table> {
    vec![accuracy(summary), repeats(summary)]
}

pub(super) fn details(summary: &Summary) -> Vec<Table> {
    [provenance, failures, mistakes, errors].map(|table| table(summary)).into()
}

/// A table with a row for each score that `entries` has entries for, from the best setup down.
pub(super) fn of_scores<'a>(
    summary: &'a Summary,
    about: (&str, &'static str, Form),
    columns: &[impl AsRef<str>],
    entries: impl Fn(&'a Score) -> Option<Vec<Entry>>,
) -> Table {
    of_setups(summary.ranked(), about, columns, entries)
}

fn of_setups<'a>(
    setups: Vec<Vec<(usize, &'a Score)>>,
    (title, caption, form): (&str, &'static str, Form),
    columns: &[impl AsRef<str>],
    entries: impl Fn(&'a Score) -> Option<Vec<Entry>>,
) -> Table {
    let rows = setups.into_iter().flatten().filter_map(|(index, score)| {
        Some(TableRow {
            group: name(&score.label),
            name: wording::mode(score.mode).into(),
            score: index,
            entries: entries(score)?,
        })
    });
    let columns = columns.iter().map(|column| column.as_ref().into()).collect();
    Table { title: title.into(), caption, form, stub: ["setup", "mode"], columns, rows: rows.collect() }
}

impl Table {
    /// Without the columns and the rows that have no figure.
    pub(super) fn trimmed(self) -> Self {
        let mut table = self.without_empty_columns();
        table.rows.retain(|row| row.entries.iter().any(|entry| entry.text != NONE));
        table
    }

    pub(crate) fn without_empty_columns(mut self) -> Self {
        for at in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row.entries[at].text == NONE) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.entries.remove(at)));
            }
        }
        self
    }
}

fn accuracy(summary: &Summary) -> Table {
    let caption = "Unreadable answers and errors of the model's doing count against \
                   accuracy; infrastructure errors do not. A baseline is shown where the accuracy does not beat it.";
    let columns = [
        "accuracy",
        "95% interval",
        "right",
        "wrong",
        "unreadable",
        "model errors",
        "infra. errors",
        "no better than",
    ];
    let mut table = of_scores(summary, ("Accuracy", caption, Form::Figures), &columns, |score| {
        let share = Entry::of(score.accuracy, |accuracy| out_of(accuracy.value, score.questions));
        Some(vec![
            Entry { filter: Some(("all", String::new())), ..share },
            Entry::of(score.accuracy, wording::interval),
            Entry::count(score.right, "verdict", "right"),
            Entry::count(score.wrong, "verdict", "wrong"),
            Entry::count(score.unreadable, "verdict", "unreadable"),
            Entry::count(score.model_errors, "verdict", "model_error"),
            Entry::count(score.infrastructure_errors, "verdict", "infrastructure_error"),
            Entry::of(score.unbeaten_baseline, wording::baseline),
        ])
    });
    if summary.scores.iter().all(|score| score.unbeaten_baseline.is_none()) {
        table.columns.pop();
        table.rows.iter_mut().for_each(|row| drop(row.entries.pop()));
    }
    table
}

fn repeats(summary: &Summary) -> Table {
    let caption = "Over the questions with at least k scored answers: whether the commonest number is right, whether any of \
                   k answers is, and whether all k are. 95% intervals are in brackets.";
    let columns = ["k", "questions", "majority vote", "pass@k", "all k right"];
    of_scores(summary, ("Repeats", caption, Form::Figures), &columns, |score| {
        let repeats = score.repeats.as_ref()?;
        let share = |it: Estimate| {
            format!("{} ({}–{})", percent(it.value), wording::points(it.low, 0), wording::points(it.high, 0))
        };
        let shares = [repeats.majority, repeats.pass_at_k, repeats.all_k_right].map(share);
        Some(
            [repeats.k as u64, repeats.questions]
                .map(count)
                .into_iter()
                .chain(shares)
                .map(Entry::new)
                .collect(),
        )
    })
}

pub(super) fn spending(summary: &Summary) -> Vec<Table> {
    let caption = match summary.scores.iter().any(|score| score.cost_is_estimated) {
        false => {
            "Per question, summed over the mode's calls. Tokens are means. Cost is as the provider reported it."
        }
        true => {
            "Per question, summed over the mode's calls. Tokens are means. An estimated cost is worked out from \
                 the tokens and the price; any other is as the provider reported it."
        }
    };
    let columns = [
        "median latency",
        "p95 latency",
        "tokens in",
        "tokens out",
        "of them reasoning",
        "answers that reasoned",
        "total cost",
        "cost per right answer",
    ];
    let has_reasoning = summary.scores.iter().any(|score| score.with_reasoning > 0);
    let table =
        of_setups(summary.every_setup(), ("Time and cost", caption, Form::Figures), &columns, |score| {
            let latency = score.latency_seconds.as_ref();
            let total = score.cost.into_iter().chain(score.assumed_cost).reduce(|a, b| a + b);
            let dollars = |amount| dollars(amount) + if score.cost_is_estimated { " estimated" } else { "" };
            Some(vec![
                Entry::of(latency.map(|latency| latency.median), wording::seconds),
                Entry::of(latency.map(|latency| latency.p95), wording::seconds),
                Entry::of(score.mean_tokens.prompt, brief),
                Entry::of(score.mean_tokens.completion, brief),
                Entry::of(score.mean_tokens.reasoning.filter(|_| has_reasoning), brief),
                Entry::of(has_reasoning.then_some(score.with_reasoning), count),
                Entry::of(total, dollars),
                Entry::of(score.cost_per_right_answer.filter(|_| !score.set_apart), dollars),
            ])
        });
    vec![table.trimmed()]
}

fn mistakes(summary: &Summary) -> Table {
    let caption = "Each wrong number counts under the first kind that fits.";
    of_breakdowns(summary, ("Kinds of mistake", caption, Form::Counts), "mistake", |score| {
        Some(&score.mistakes).filter(|_| score.wrong > 0)
    })
}

/// A table with a column for each kind in the breakdowns. `field` is what a page selects answers by.
pub(super) fn of_breakdowns(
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
    let caption = "Errors are medians over the wrong numbers. The length is that of the longer operand. Dropped \
                   minus signs are a share of the answers whose result is negative.";
    let columns = ["median error", "median relative error", "above 90%", "dropped minus"];
    let table = of_scores(summary, ("Size of the errors", caption, Form::Figures), &columns, |score| {
        Some(vec![
            Entry::of(score.median_absolute_error, brief),
            Entry::of(score.median_relative_error, |error| brief((100.0 * error).min(f64::MAX)) + "%"),
            Entry::of(wording::reliability(score), String::from),
            Entry::of(score.dropped_minus_share, |share| out_of(share, score.negative_results)),
        ])
    });
    table.trimmed()
}

fn provenance(summary: &Summary) -> Table {
    let caption = "Computed: the calculator's result, from an expression whose numbers are in the question or are earlier results, though \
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
                   own result been the answer. Both leave out the answers for which the model chose not to use it.";
    let about = ("Where the calculator mode failed", caption, Form::Figures);
    let mut table = of_breakdowns(summary, about, "failure", |score| {
        Some(
            &score
                .provenance
                .as_ref()
                .filter(|provenance| provenance.calculator_accuracy.is_some())?
                .failures,
        )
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
