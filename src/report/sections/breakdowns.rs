//! Tables of accuracy on parts of the questions. Each accounts for every question.

use std::collections::BTreeSet;

use super::results::group_replies;
use super::tables::{of_scores, out_of};
use super::wording::{self, amount, name};
use super::{Entry, Form, Table, TableRow};
use crate::analysis::score::Score;
use crate::analysis::slices::{Grouped, Slice};
use crate::analysis::{Summary, Tally, operator_order};

/// The most columns in a breakdown. The JSON has them all.
const MAX_COLUMNS: usize = 16;

/// The first few in order, each once.
pub(crate) fn distinct<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.collect::<BTreeSet<_>>().into_iter().take(MAX_COLUMNS).collect()
}

impl Entry {
    fn heat(tally: Option<Tally>, filter: Option<(&'static str, String)>) -> Self {
        let tally = tally.filter(|tally| tally.questions > 0);
        Self {
            heat: tally.map(|tally| tally.share()),
            filter: tally.and(filter),
            ..Self::of(tally, |tally| out_of(tally.share(), tally.questions))
        }
    }
}

pub(super) fn tables(summary: &Summary) -> Vec<Table> {
    let operators = breakdown(
        summary,
        (
            "Accuracy by operator",
            "From the tags, or else as the question reads. A baseline is shown where the accuracy does not beat it.",
            "operator",
        ),
        |score| {
            score.slices.by_operator.iter().map(|part| (operator_order(&part.operator), part.slice)).collect()
        },
        |(_, operator)| (wording::operator(operator).0, (*operator).into()),
    );
    let without_baseline = |slice| Slice { unbeaten_baseline: None, ..slice };
    let lengths = breakdown(
        summary,
        ("Accuracy by operand length", "By the length of the longer operand.", "length"),
        |score| {
            score.slices.by_digits.iter().map(|part| (part.digits, without_baseline(part.slice))).collect()
        },
        |digits| (amount((*digits).into(), "digit"), digits.to_string()),
    );
    let carries = breakdown(
        summary,
        (
            "Accuracy by number of carries",
            "Of additions and subtractions of whole numbers, in which a borrow counts as a carry.",
            "carries",
        ),
        |score| {
            score.slices.by_carries.iter().map(|part| (part.carries, without_baseline(part.slice))).collect()
        },
        |carries| {
            (if *carries == 1 { "1 carry".into() } else { format!("{carries} carries") }, carries.to_string())
        },
    );
    vec![operators, lengths, carries, by_position(summary)]
}

/// A column for each value that `parts` give, and one for all other questions. `named` gives a value's
/// heading, and what a page selects the `field` of an answer by.
fn breakdown<'a, K: Ord + Copy>(
    summary: &'a Summary,
    (title, caption, field): (&str, &'static str, &'static str),
    parts: impl Fn(&'a Score) -> Vec<(K, Slice)>,
    named: impl Fn(&K) -> (String, String),
) -> Table {
    let values = distinct(summary.scores.iter().flat_map(&parts).map(|(value, _)| value));
    let (mut columns, selectors): (Vec<_>, Vec<_>) = values.iter().map(named).unzip();
    columns.push("other questions".into());
    let table = of_scores(summary, (title, caption, Form::Figures), &columns, |score| {
        let parts = Some(parts(score)).filter(|parts| !parts.is_empty())?;
        let mut rest = Tally::with_share(score.questions, score.accuracy?.value);
        let mut entries = Vec::new();
        for (value, selector) in values.iter().zip(&selectors) {
            let slice = parts.iter().find(|(own, _)| own == value).map(|(_, slice)| slice);
            let mut entry = Entry::heat(slice.map(|slice| slice.tally), Some((field, selector.clone())));
            if let Some(slice) = slice {
                rest = Tally {
                    questions: rest.questions - slice.tally.questions,
                    right: rest.right - slice.tally.right,
                };
                entry.text += &slice
                    .unbeaten_baseline
                    .map(|it| format!(" ({})", wording::baseline(it)))
                    .unwrap_or_default();
            }
            entries.push(entry);
        }
        // Subtracting doubles must not turn none right into a few.
        rest.right = (rest.right.max(0.0) * 1e6).round() / 1e6;
        entries.push(Entry::heat(
            Some(rest),
            Some(("other", serde_json::json!([field, selectors]).to_string())),
        ));
        Some(entries)
    });
    let mut table = table.trimmed();
    table.rows.retain(|_| table.columns.len() > 1);
    table
}

fn by_position(summary: &Summary) -> Table {
    let positions =
        distinct(summary.scores.iter().flat_map(|score| &score.slices.by_position).map(|part| part.position));
    let heading = |position: &usize| {
        ["units", "tens", "hundreds"].get(*position).map_or(format!("10^{position}"), |name| (*name).into())
    };
    let columns: Vec<_> = positions.iter().map(heading).chain(["other questions".into()]).collect();
    let caption = "Of the whole results that have a digit there, the share of answers with that digit right, whatever their \
                   sign. For the other questions it is the accuracy.";
    let table =
        of_scores(summary, ("Accuracy by digit of the result", caption, Form::Figures), &columns, |score| {
            let tallies =
                positions.iter().map(|position| Some(score.slices.by_position.get(*position)?.tally));
            let entries = tallies
                .chain([Some(score.slices.without_position.tally)])
                .map(|tally| Entry::heat(tally, None));
            (positions.len() > 1).then(|| entries.collect())
        });
    table.trimmed()
}

/// The groups of `--by`.
pub(super) fn groups(summary: &Summary) -> Vec<Table> {
    let Some(first) = summary.groups.first() else { return Vec::new() };
    let row = |group: &Grouped| {
        let values = wording::tag_values(&group.tags).into_iter();
        let parts: Vec<_> = values.chain(group.mode.map(|mode| wording::mode(mode).into())).collect();
        let entries = vec![
            Entry::heat(Some(group.slice.tally), None).opening(&group_replies(group)),
            Entry::of(group.slice.accuracy, wording::interval),
            Entry::of(group.slice.unbeaten_baseline, wording::baseline),
        ];
        let label = group.label.as_deref().map_or("all models".into(), name);
        TableRow { group: label, name: parts.join(", "), score: group.scores[0], entries }
    };
    let (ranked, mut groups) = (summary.ranked(), Vec::from_iter(&summary.groups));
    groups.sort_by_cached_key(|group| {
        ranked.iter().position(|scores| Some(&scores[0].1.label) == group.label.as_ref())
    });
    let mut names: Vec<_> = first.tags.keys().map(|tag| name(tag)).collect();
    names.extend(
        first.label.is_none().then(|| "mode".into()).or(first.mode.is_none().then(|| "model".into())),
    );
    let table = Table {
        title: format!(
            "Accuracy by {}",
            if names.is_empty() { "model and mode".into() } else { wording::listed(&names) }
        ),
        caption: match first.label.is_some() && first.mode.is_some() {
            true => "A baseline is shown where the accuracy does not beat it.",
            false => {
                "A question counts once for each model and mode that is pooled, and its answers are one cluster."
            }
        },
        form: Form::Whole,
        stub: ["setup", "group"],
        columns: ["accuracy", "95% interval", "no better than"].map(String::from).into(),
        rows: groups.into_iter().map(row).collect(),
    };
    vec![table.trimmed()]
}
