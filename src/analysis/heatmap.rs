//! Accuracy by operand: the maps of times tables, and of digits by digits.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::answers::{Answer, Answers, Group, Scored};
use super::baseline::Baseline;
use super::questions::{Name, Question};
use super::slices::{Slice, Tally, operator_order};
use crate::batch::Mode;
use crate::reply::Rule;
use crate::spec::Analysis;

/// The most values of y that a table may span.
pub(super) const MAX_SPAN: i64 = 1024;
/// The most values of x or y that a full map may span.
const MAX_GRID_SPAN: i64 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MapKind {
    /// A cell for each right operand.
    Table,
    /// A cell for each length of x and length of y.
    Digits,
}

/// The panels of one kind, by one rule.
#[derive(Debug, Serialize)]
pub(crate) struct Heatmap {
    pub(crate) kind: MapKind,
    pub(crate) rule: Rule,
    pub(crate) panels: Vec<Panel>,
}

/// One setup in one mode, on one operator in one notation.
#[derive(Debug, Serialize)]
pub(crate) struct Panel {
    pub(crate) label: String,
    pub(crate) mode: Mode,
    pub(crate) operator: String,
    pub(crate) notation: Option<String>,
    #[serde(flatten)]
    pub(crate) tally: Tally,
    /// The best trivial way of answering, if the accuracy does not beat it.
    pub(crate) unbeaten_baseline: Option<Baseline>,
    /// The least and the greatest of the operands, or of their lengths.
    pub(crate) x: [i32; 2],
    pub(crate) y: [i32; 2],
    pub(crate) cells: Vec<Cell>,
    /// A table's full map: a string for each y with a character for each x, which is `1` for right,
    /// `0` for not right, `~` where repeats disagree, and `.` where there is no answer.
    pub(crate) grid: Option<Vec<String>>,
    /// The index of its score in the summary.
    pub(crate) score: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Cell {
    /// Null in a table, whose cells hold every x.
    pub(crate) x: Option<i32>,
    pub(crate) y: i32,
    #[serde(flatten)]
    pub(crate) tally: Tally,
}

/// An operator and a notation.
type Column = (Name, Option<Name>);
/// The questions of a panel, each with its x and y.
type Points<'a> = Vec<(i32, i32, Scored<'a>)>;

fn column(row: &Answer) -> Option<Column> {
    Some((row.question.operator?, row.question.notation))
}

/// The heatmaps that the answers have the shape for.
pub(super) fn heatmaps(answers: &Answers) -> Vec<Heatmap> {
    let mut maps = Vec::<Heatmap>::new();
    for (score, group) in answers.groups.iter().enumerate() {
        let setup = &answers.setups[group.setup];
        let mut add =
            |kind, (operator, notation): Column, points: &Points<'_>, (slot, rule): (usize, Rule)| {
                let (tally, cells) = cells(kind, points, slot);
                let (x, y) =
                    (range(points.iter().map(|point| point.0)), range(points.iter().map(|point| point.1)));
                let panel = Panel {
                    label: setup.label.clone(),
                    mode: group.mode,
                    operator: answers.names.text(operator).into(),
                    notation: notation.map(|name| answers.names.text(name).into()),
                    tally,
                    unbeaten_baseline: Slice::of(&Vec::from_iter(points.iter().map(|point| point.2)), slot)
                        .unbeaten_baseline,
                    x,
                    y,
                    cells,
                    grid: (kind == MapKind::Table).then(|| grid(points, slot, x, y)).flatten(),
                    score,
                };
                match maps.iter_mut().find(|map| (map.kind, map.rule) == (kind, rule)) {
                    Some(map) => map.panels.push(panel),
                    None => maps.push(Heatmap { kind, rule, panels: vec![panel] }),
                }
            };
        for (kind, column, points) in panels(group, setup.wants(Analysis::Tables)) {
            let rules = if kind == MapKind::Table { group.rules.len() } else { 1 };
            for rule in group.rules.iter().copied().enumerate().take(rules) {
                add(kind, column, &points, rule);
            }
        }
    }
    maps.sort_by_key(|map| map.kind as u8);
    for map in &mut maps {
        map.panels.sort_by(|a, b| {
            (a.score, operator_order(&a.operator), &a.notation).cmp(&(
                b.score,
                operator_order(&b.operator),
                &b.notation,
            ))
        });
    }
    maps
}

/// The panels that the questions of `group` have the shape for. Tables that are `declared` need fewer questions.
fn panels(group: &Group, are_declared: bool) -> Vec<(MapKind, Column, Points<'_>)> {
    let (tables, mut panels) = (tables(group, are_declared), Vec::new());
    let table = |row: &Answer| tables.get(&(row.list, column(row)?)).copied();
    for (column, points) in points(group, |row| table(row).and(row.question.operands)) {
        // Tables of far-apart ranges make no one panel.
        if span(range(points.iter().map(|point| point.1))) <= MAX_SPAN {
            panels.push((MapKind::Table, column, points));
        }
    }
    let lengths =
        |row: &Answer| if table(row) == Some(Coverage::Regular) { None } else { row.question.digits };
    for (column, points) in points(group, |row| lengths(row).map(|(x, y)| (x.into(), y.into()))) {
        if fills_a_digits_map(&points) {
            panels.push((MapKind::Digits, column, points));
        }
    }
    panels
}

/// The kinds of map that answers to `questions`, in the order of their keys, will have.
pub(super) fn kinds(questions: Vec<Question>, are_tables: bool) -> Vec<MapKind> {
    let mut group = Group::new(0, Mode::LlmOnly, Vec::new(), false);
    group.rows = questions.into_iter().map(Answer::to).collect();
    panels(&group, are_tables).into_iter().map(|(kind, ..)| kind).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// Made as a table: its questions say nothing more in a map of digits.
    Regular,
    /// Random operands that happen to cover a range.
    Scattered,
}

/// Which operators of which batches are tables: those whose y cover most of a short range.
fn tables(group: &Group, is_declared: bool) -> HashMap<(u32, Column), Coverage> {
    let mut counts = HashMap::<(u32, Column), HashMap<i32, u64>>::new();
    for row in &group.rows {
        if let Some((column, (_, y))) = column(row).zip(row.question.operands) {
            let of_y = counts.entry((row.list, column)).or_default();
            if of_y.len() as i64 <= MAX_SPAN {
                *of_y.entry(y).or_default() += 1;
            }
        }
    }
    let tables = counts.into_iter().filter_map(|(key, of_y)| {
        let (span, values) = (span(range(of_y.keys().copied())), of_y.len() as i64);
        let (least, most) = (*of_y.values().min()?, *of_y.values().max()?);
        let enough = values >= 20 || (values >= 3 && least >= 2);
        let is_table = span <= MAX_SPAN && (is_declared || (enough && 5 * values >= 4 * span));
        is_table.then_some((
            key,
            if is_declared || least == most { Coverage::Regular } else { Coverage::Scattered },
        ))
    });
    tables.collect()
}

/// The questions to which `place` gives an x and a y, by operator and notation.
fn points(group: &Group, place: impl Fn(&Answer) -> Option<(i32, i32)>) -> HashMap<Column, Points<'_>> {
    let mut points = HashMap::<_, Points<'_>>::new();
    for scored in group.questions() {
        if let Some((column, (x, y))) = scored.rows().iter().find_map(|row| column(row).zip(place(row))) {
            points.entry(column).or_default().push((x, y, scored));
        }
    }
    points
}

/// Whether the questions fill enough of a grid of lengths to draw it: every cell, or half of them with
/// three questions each on average.
fn fills_a_digits_map(points: &Points<'_>) -> bool {
    let filled = cells(MapKind::Digits, points, 0).1.len() as i64;
    let (x, y) = (range(points.iter().map(|point| point.0)), range(points.iter().map(|point| point.1)));
    let area = span(x) * span(y);
    span(x).min(span(y)) >= 2 && (filled == area || (2 * filled >= area && points.len() as i64 >= 3 * filled))
}

fn cells(kind: MapKind, points: &Points<'_>, rule: usize) -> (Tally, Vec<Cell>) {
    let (mut whole, mut cells) = (Tally::default(), BTreeMap::<_, Tally>::new());
    for (x, y, scored) in points {
        let right = scored.right(rule);
        whole.add(right);
        cells.entry((*y, (kind == MapKind::Digits).then_some(*x))).or_default().add(right);
    }
    (whole, cells.into_iter().map(|((y, x), tally)| Cell { x, y, tally }).collect())
}

fn grid(points: &Points<'_>, rule: usize, xs: [i32; 2], ys: [i32; 2]) -> Option<Vec<String>> {
    if span(xs).max(span(ys)) > MAX_GRID_SPAN {
        return None;
    }
    let mut grid = vec![vec!['.'; span(xs) as usize]; span(ys) as usize];
    for (x, y, scored) in points {
        let mark = match scored.right(rule) {
            1.0 => '1',
            0.0 => '0',
            _ => '~',
        };
        let cell = &mut grid[(y - ys[0]) as usize][(x - xs[0]) as usize];
        *cell = if [mark, '.'].contains(cell) { mark } else { '~' };
    }
    Some(grid.into_iter().map(String::from_iter).collect())
}

fn range(values: impl Iterator<Item = i32>) -> [i32; 2] {
    values.fold([i32::MAX, i32::MIN], |[least, most], value| [least.min(value), most.max(value)])
}

fn span([least, most]: [i32; 2]) -> i64 {
    i64::from(most) - i64::from(least) + 1
}
