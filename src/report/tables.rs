//! The report's tables as text, which the terminal, Markdown and HTML each lay out in their way.

use super::wording::{self, NONE, brief, count, name, p_value, percent};
use crate::analysis::{Comparison, Kind, MapKind, Score, Summary, Tally, operator_order};
use crate::text::dollars;

pub(super) struct Table {
    pub(super) title: String,
    /// How to read it.
    pub(super) caption: &'static str,
    pub(super) form: Form,
    /// The headings of what the rows' `group` and `name` are.
    pub(super) stub: [&'static str; 2],
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Figures,
    /// Counts of the parts of a whole, which read well as a list.
    Counts,
    /// Too much for the terminal.
    Detail,
}

pub(super) struct Row {
    pub(super) group: String,
    pub(super) name: String,
    /// The index of the score whose answers the entries filter.
    pub(super) score: usize,
    pub(super) entries: Vec<Entry>,
}

#[derive(Default)]
pub(super) struct Entry {
    pub(super) text: String,
    /// An accuracy to colour it by.
    pub(super) heat: Option<f64>,
    /// The field and the value that select the answers behind it.
    pub(super) filter: Option<(&'static str, String)>,
}

impl Entry {
    fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    fn of<T>(value: Option<T>, write: impl FnOnce(T) -> String) -> Self {
        Self::new(value.map_or(NONE.into(), write))
    }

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

/// Every table that has something to say, the studies' first.
pub(super) fn tables(summary: &Summary) -> Vec<Table> {
    let mut tables = vec![whitespace(summary), accuracy(summary), operators_by_rule(summary)];
    tables.extend([Kind::Mode, Kind::Model, Kind::Tag].map(|kind| comparisons(summary, kind)));
    let rest = [provenance, failures, mistakes, errors, by_operator, by_digits, spending];
    tables.extend(rest.map(|table| table(summary)));
    tables.retain(|table| !table.rows.is_empty());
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
        Some(Row {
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
    let columns =
        ["dropped minus", "off by a power of ten", "wrong in one digit", "right leading digits", "other"];
    of_scores(summary, ("Kinds of mistake", caption, Form::Counts), &columns, |score| {
        let kinds = &score.mistakes;
        (score.wrong > 0).then(|| {
            vec![
                Entry::count(kinds.dropped_minus, "mistake", "dropped_minus"),
                Entry::count(kinds.power_of_ten, "mistake", "power_of_ten"),
                Entry::count(kinds.one_digit, "mistake", "one_digit"),
                Entry::count(kinds.leading_digits, "mistake", "leading_digits"),
                Entry::count(kinds.other, "mistake", "other"),
            ]
        })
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
    let columns = ["computed", "miscopied", "model-authored", "not verifiable", "without a number"];
    of_scores(
        summary,
        ("Where the calculator mode's numbers came from", caption, Form::Counts),
        &columns,
        |score| {
            let sources = score.provenance.as_ref().filter(|_| score.scored() > 0)?;
            Some(vec![
                Entry::count(sources.computed, "source", "computed"),
                Entry::count(sources.miscopied, "source", "miscopied"),
                Entry::count(sources.model_authored, "source", "model_authored"),
                Entry::count(sources.not_verifiable, "source", "not_verifiable"),
                Entry::count(sources.no_number, "source", "no_number"),
            ])
        },
    )
}

fn failures(summary: &Summary) -> Table {
    let caption = "Answers that are not right, by the step that failed first, and the accuracy had the calculator's \
                   own result been the answer.";
    let columns = ["wrong expression", "failed evaluation", "miscopy", "other", "calculator's own accuracy"];
    of_scores(summary, ("Where the calculator mode failed", caption, Form::Figures), &columns, |score| {
        let provenance = score.provenance.as_ref()?;
        let (failures, own) = (&provenance.failures, provenance.calculator_accuracy?);
        Some(vec![
            Entry::count(failures.wrong_expression, "failure", "wrong_expression"),
            Entry::count(failures.failed_evaluation, "failure", "failed_evaluation"),
            Entry::count(failures.miscopy, "failure", "miscopy"),
            Entry::count(failures.other, "failure", "other"),
            Entry::new(percent(own.value)),
        ])
    })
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

fn distinct<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.collect::<std::collections::BTreeSet<_>>().into_iter().take(MAX_COLUMNS).collect()
}

/// The tables study's scores under each of its rules.
fn operators_by_rule(summary: &Summary) -> Table {
    let maps = || summary.heatmaps.iter().filter(|map| map.kind == MapKind::Table);
    let panels = || {
        let all = maps().flat_map(|map| map.panels.iter().map(move |panel| (map.rule, panel)));
        all.filter(|(_, panel)| summary.scores[panel.score].rules.len() > 1)
    };
    let operators = distinct(panels().map(|(_, panel)| operator_order(&panel.operator)));
    let mut rows = Vec::new();
    for (index, score) in summary.scores.iter().enumerate() {
        for notation in
            distinct(panels().filter(|(_, panel)| panel.score == index).map(|(_, panel)| &panel.notation))
        {
            for rule in &score.rules {
                let entries = operators.iter().map(|(_, operator)| {
                    let found = panels().find(|(own, panel)| {
                        (own, panel.score, &panel.notation, panel.operator.as_str())
                            == (rule, index, notation, *operator)
                    });
                    let heat = found.map(|(_, panel)| panel.tally.share());
                    Entry { heat, ..Entry::of(heat, percent) }
                });
                let row = format!("{}, {}", notation.as_deref().unwrap_or("any"), rule.name());
                rows.push(Row {
                    group: name(&score.label),
                    name: row,
                    score: index,
                    entries: entries.collect(),
                });
            }
        }
    }
    Table {
        title: "Tables by rule".into(),
        caption: "The stated rule takes the number that a reply gives as its answer, and first takes the first number in it.",
        form: Form::Detail,
        stub: ["model", "notation, rule"],
        columns: operators.iter().map(|(_, operator)| wording::operator(operator).0).collect(),
        rows,
    }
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
        Row { group, name, score: 0, entries: texts.map(Entry::new).into() }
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

fn whitespace(summary: &Summary) -> Table {
    let rows = summary.whitespace.iter().map(|row| {
        let entries = vec![
            Entry::of(row.format_share, percent),
            Entry::new(if row.population == 0 { "empty".into() } else { count(row.population) }),
            Entry::of(row.original_accuracy, percent),
            Entry::of(row.distorted_accuracy, percent),
            Entry::of(row.p, p_value),
            Entry::of(row.significant, |significant| if significant { "yes" } else { "no" }.into()),
        ];
        Row { group: name(&row.label), name: String::new(), score: 0, entries }
    });
    Table {
        title: "Whitespace study".into(),
        caption: "The format is <start>number</start>, over all replies received. The population is the pairs with both \
                  answers in that format; the accuracies and the exact McNemar test are over it.",
        form: Form::Figures,
        stub: ["model", ""],
        columns: ["follows format", "population", "original accuracy", "distorted accuracy", "p", "p < 0.05"]
            .map(String::from)
            .into(),
        rows: rows.collect(),
    }
}
