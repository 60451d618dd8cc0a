//! Tables that answer one question at a glance: a row for each model, and a column for each value of something.

use itertools::Itertools;

use super::wording::{self, NONE, amount, count, name, percent, points};
use super::{Entry, Form, Replies, Table, TableRow};
use crate::analysis::slices::Grouped;
use crate::analysis::{Summary, Tally, operator_order};

/// A table with more is no answer at a glance.
const MOST_COLUMNS: usize = 16;
/// With more than this, a cell has only its percentage.
const MOST_WITH_COUNTS: usize = 4;

/// One accuracy in a [`grid`].
pub(crate) struct Cell {
    pub(crate) row: String,
    pub(crate) column: String,
    pub(crate) score: usize,
    pub(crate) tally: Tally,
    pub(crate) replies: Replies,
}

/// Rows and columns are in the order of their first cells. `None` if there are too many columns.
pub(crate) fn grid(title: String, stub: &'static str, cells: &[Cell]) -> Option<Table> {
    let columns: Vec<_> =
        cells.iter().map(|cell| cell.column.clone()).unique().take(MOST_COLUMNS + 1).collect();
    if columns.len() > MOST_COLUMNS {
        return None;
    }
    let sizes = || cells.iter().map(|cell| cell.tally.questions);
    let (least, most) = (sizes().min()?, sizes().max()?);
    let has_counts = least < most && columns.len() <= MOST_WITH_COUNTS;
    let entry = |Cell { tally, replies, .. }: &Cell| {
        let text = match has_counts {
            true => format!("{} of {}", percent(tally.share()), count(tally.questions)),
            false => points(tally.share(), 0) + "%",
        };
        Entry { heat: Some(tally.share()), ..Entry::new(text) }.opening(replies)
    };
    let row = |first: &Cell| {
        let find =
            |column: &String| cells.iter().find(|cell| cell.row == first.row && cell.column == *column);
        let entries = columns.iter().map(|column| find(column).map_or(Entry::new(NONE.into()), entry));
        TableRow {
            group: first.row.clone(),
            name: String::new(),
            score: first.score,
            entries: entries.collect(),
        }
    };
    let from = if least < most { format!("{} to ", count(least)) } else { String::new() };
    Some(Table {
        title: if has_counts {
            title
        } else {
            format!("{title}, on {from}{} each", amount(most, "question"))
        },
        caption: "",
        form: Form::Whole,
        stub: [stub, ""],
        rows: cells.iter().unique_by(|cell| &cell.row).map(row).collect(),
        columns,
    })
}

/// A grid with a row for each of `scores`, from the best down, whose `parts` are each a place in the order of the
/// columns, a heading, a tally and its replies.
fn of_scores<K: Ord>(
    summary: &Summary,
    title: String,
    parts: impl Fn(usize) -> Vec<(K, String, Tally, Replies)>,
) -> Option<Table> {
    let mut cells = Vec::new();
    for (index, score) in summary.ranked().into_iter().flatten() {
        for (place, column, tally, replies) in parts(index) {
            cells.push((
                place,
                Cell { row: wording::score(summary, score), column, score: index, tally, replies },
            ));
        }
    }
    let rows: Vec<_> = cells.iter().map(|(_, cell)| cell.row.clone()).collect();
    cells.sort_by(|a, b| a.0.cmp(&b.0));
    let mut table = grid(title, "setup", &Vec::from_iter(cells.into_iter().map(|(_, cell)| cell)))?;
    table.rows.sort_by_key(|row| rows.iter().position(|name| *name == row.group));
    Some(table)
}

/// For the scores that are `wanted`.
pub(crate) fn by_operator(summary: &Summary, wanted: &[usize]) -> Option<Table> {
    of_scores(summary, "Accuracy by operator".into(), |score| {
        let parts = summary.scores[score].slices.by_operator.iter().filter(|_| wanted.contains(&score));
        Vec::from_iter(parts.map(|part| {
            let replies = Replies::of(score).with("operator", &part.operator);
            (operator_order(&part.operator), wording::operator(&part.operator).0, part.slice.tally, replies)
        }))
    })
}

pub(super) fn by_length(summary: &Summary) -> Option<Table> {
    of_scores(summary, "Accuracy by digits of the longer operand".into(), |score| {
        Vec::from_iter(summary.scores[score].slices.by_digits.iter().map(|part| {
            (
                part.digits,
                part.digits.to_string(),
                part.slice.tally,
                Replies::of(score).with("length", part.digits),
            )
        }))
    })
}

pub(super) fn group_replies(group: &Grouped) -> Replies {
    let values = serde_json::Value::from_iter(group.tags.values().cloned());
    Replies::of_all(&group.scores).with_some("group", (!group.tags.is_empty()).then_some(values))
}

/// The groups of `--by`, unless they pool setups or modes.
pub(super) fn by_group(summary: &Summary) -> Option<Table> {
    let first =
        summary.groups.first().filter(|it| it.label.is_some() && it.mode.is_some() && !it.tags.is_empty())?;
    let tags: Vec<_> = first.tags.keys().map(|tag| wording::spaced(tag)).collect();
    of_scores(summary, format!("Accuracy by {}", wording::listed(&tags)), |score| {
        let groups = summary.groups.iter().filter(|group| group.scores == [score]).enumerate();
        Vec::from_iter(groups.map(|(place, group)| {
            (place, wording::tag_values(&group.tags).join(", "), group.slice.tally, group_replies(group))
        }))
    })
}

/// The same, if a row for each group would fill half of a screen.
pub(super) fn shorter_groups(summary: &Summary) -> Option<Table> {
    by_group(summary).filter(|_| summary.groups.len() > 16)
}

/// Several models, each under the values of the one setting that varies.
pub(super) fn by_setting(summary: &Summary) -> Option<Table> {
    let setting =
        summary.sweep.only().filter(|_| summary.sweep.has_models && !summary.has_question_sets())?;
    let mut cells = Vec::new();
    for (index, score) in wording::in_sweep_order(summary).into_iter().flatten() {
        let setup = summary.setup_of(score);
        let Some(accuracy) = score.accuracy else { continue };
        cells.push(Cell {
            row: wording::with_mode(summary, name(setup.base_model()), score.mode),
            column: setup.value(setting).map_or("unset".into(), |value| name(&value)),
            score: index,
            tally: Tally::with_share(score.questions, accuracy.value),
            replies: Replies::of(index),
        });
    }
    let table = grid(format!("Accuracy by {}", wording::spaced(setting)), "model", &cells)?;
    // Two setups must not fall into one cell.
    let shown = table.rows.iter().flat_map(|row| &row.entries).filter(|entry| entry.heat.is_some()).count();
    (shown == cells.len()).then_some(table)
}
