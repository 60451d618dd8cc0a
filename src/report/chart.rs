//! Heatmaps laid out as tiles of cells, ready to be drawn in any medium.

use std::collections::BTreeMap;

use crate::analysis::{Heatmap, MapKind, Panel, Summary, Tally, operator_order};
use crate::batch::Mode;
use crate::reply::Rule;
use crate::report::sections::{View, wording};

pub(super) struct Chart<'a> {
    pub(super) view: View,
    pub(super) rule: Rule,
    /// The index of its heatmap in the summary.
    pub(super) heatmap: usize,
    pub(super) bands: Vec<Band<'a>>,
}

/// The tiles of one setup in one mode.
pub(super) struct Band<'a> {
    pub(super) label: String,
    /// Unless the whole chart is of the LLM-only mode.
    pub(super) mode: Option<&'static str>,
    /// Over all its tiles, by each rule; the chart's own comes first.
    pub(super) accuracies: Vec<(Rule, f64)>,
    pub(super) tiles: Vec<Tile<'a>>,
}

pub(super) struct Tile<'a> {
    pub(super) panel: &'a Panel,
    /// The index of the panel in its heatmap.
    pub(super) index: usize,
    /// By each rule; the chart's own comes first.
    pub(super) accuracies: Vec<(Rule, f64)>,
    /// In a table, y is the sum of its column's value and its row's. Elsewhere they are x and y.
    pub(super) columns: Axis,
    pub(super) rows: Axis,
    /// The share that was right, row by row.
    pub(super) cells: Vec<Option<f32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub(super) struct Axis {
    pub(super) first: i64,
    pub(super) step: i64,
    pub(super) count: usize,
}

impl Axis {
    fn over([least, most]: [i64; 2]) -> Self {
        Self { first: least, step: 1, count: (most - least + 1) as usize }
    }

    pub(super) fn value(&self, index: usize) -> i64 {
        self.first + self.step * index as i64
    }
}

impl Chart<'_> {
    pub(super) fn tiles(&self) -> impl Iterator<Item = &Tile<'_>> {
        self.bands.iter().flat_map(|band| &band.tiles)
    }

    /// How to read a tile.
    pub(super) fn caption(&self) -> String {
        let sizes = || self.tiles().flat_map(|tile| &tile.panel.cells).map(|cell| cell.tally.questions);
        let (least, most) = (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0));
        let from = if least < most { format!("{} to ", wording::count(least)) } else { String::new() };
        let cells = match self.view {
            View::Tables => format!(
                "Each cell is one y (its row plus its column), shaded by the share right among {from}{} of x.",
                wording::amount(most, "value")
            ),
            View::Full => "Each cell is one question, with x across and y down.".into(),
            View::Digits => format!(
                "Each cell is the percentage right of {from}{}, with the digits of x across and of y down.",
                wording::amount(most, "question")
            ),
        };
        let has_baseline = self.tiles().any(|tile| baseline(tile).is_some());
        cells
            + if has_baseline {
                " Where an accuracy does not beat a trivial way of answering, such as copying x, that way's score is under it."
            } else {
                ""
            }
    }
}

impl Band<'_> {
    pub(super) fn title(&self) -> String {
        self.mode.map_or(self.label.clone(), |mode| format!("{}, {mode}", self.label))
    }
}

/// Such as `45% stated` and `47% first`, or `45% right` where there is one rule.
pub(super) fn scores(accuracies: &[(Rule, f64)], decimals: usize) -> Vec<String> {
    let name = |rule: Rule| if accuracies.len() > 1 { rule.name() } else { "right" };
    accuracies
        .iter()
        .map(|(rule, share)| format!("{}% {}", wording::points(*share, decimals), name(*rule)))
        .collect()
}

/// Such as `copy x: 49.7%`, if the tile's accuracy does not beat that.
pub(super) fn baseline(tile: &Tile<'_>) -> Option<String> {
    let baseline = tile.panel.unbeaten_baseline?;
    Some(format!("{} {}", wording::short_guess(baseline), wording::percent(baseline.accuracy)))
}

impl Tile<'_> {
    pub(super) fn cell(&self, column: usize, row: usize) -> Option<f64> {
        self.cells.get(row * self.columns.count + column).copied().flatten().map(f64::from)
    }
}

/// The charts of `view`, one for each rule, with the report's own first.
pub(super) fn charts(summary: &Summary, view: View) -> Vec<Chart<'_>> {
    let kind = if view == View::Digits { MapKind::Digits } else { MapKind::Table };
    let maps = summary.heatmaps.iter().enumerate().filter(|(_, map)| map.kind == kind);
    maps.map(|(index, map)| chart(summary, view, index, map))
        .filter(|chart| !chart.bands.is_empty())
        .collect()
}

/// The charts of `view` that together show each score once, by its own rule.
pub(super) fn main_charts(summary: &Summary, view: View) -> Vec<Chart<'_>> {
    let mut charts = charts(summary, view);
    for chart in &mut charts {
        chart.bands.retain(|band| summary.scores[band.tiles[0].panel.score].rule == chart.rule);
    }
    charts.retain(|chart| !chart.bands.is_empty());
    charts
}

fn chart<'a>(summary: &'a Summary, view: View, heatmap: usize, map: &'a Heatmap) -> Chart<'a> {
    let shifts = shifts(map);
    let shift = |panel: &Panel| if view == View::Tables { shifts[panel.operator.as_str()] } else { 0 };
    let extent = |panel: &Panel| [panel.x.map(i64::from), panel.y.map(|y| i64::from(y) - shift(panel))];
    // Tiles share their axes, unless that would leave them mostly empty.
    let union = map
        .panels
        .iter()
        .map(extent)
        .reduce(|a, b| [0, 1].map(|at| [a[at][0].min(b[at][0]), a[at][1].max(b[at][1])]));
    let shared = union.filter(|[x, y]| match view {
        View::Tables => y[1] - y[0] < 200,
        View::Digits => (x[1] - x[0]).max(y[1] - y[0]) < 20,
        View::Full => false,
    });
    let mut bands = BTreeMap::<usize, Vec<Tile<'a>>>::new();
    for (index, panel) in map.panels.iter().enumerate() {
        let [x, y] = shared.unwrap_or(extent(panel));
        let Some((columns, rows, cells)) = cells(view, panel, x, y, shift(panel)) else { continue };
        let accuracies = accuracies(summary, map, panel.score, |other| {
            other.operator == panel.operator && other.notation == panel.notation
        });
        bands.entry(panel.score).or_default().push(Tile { panel, index, accuracies, columns, rows, cells });
    }
    let one_mode = map.panels.iter().all(|panel| panel.mode == Mode::LlmOnly);
    let bands = bands.into_iter().map(|(index, mut tiles)| {
        let score = &summary.scores[index];
        tiles.sort_by_key(|tile| (&tile.panel.notation, operator_order(&tile.panel.operator)));
        let label = wording::name(&score.label);
        let mode = (!one_mode).then(|| wording::mode(score.mode));
        Band { label, mode, accuracies: accuracies(summary, map, index, |_| true), tiles }
    });
    Chart { view, rule: map.rule, heatmap, bands: bands.collect() }
}

/// For each operator, 1 if its rows run from 1 to 10, as they do where y cannot be 0; else 0.
fn shifts(map: &Heatmap) -> BTreeMap<&str, i64> {
    let mut ranges = BTreeMap::<&str, [i32; 2]>::new();
    for Panel { operator, y, .. } in &map.panels {
        let range = ranges.entry(operator).or_insert(*y);
        *range = [range[0].min(y[0]), range[1].max(y[1])];
    }
    ranges
        .into_iter()
        .map(|(operator, [least, most])| (operator, i64::from(least % 10 != 0 && most % 10 == 0)))
        .collect()
}

fn cells(
    view: View,
    panel: &Panel,
    x: [i64; 2],
    y: [i64; 2],
    shift: i64,
) -> Option<(Axis, Axis, Vec<Option<f32>>)> {
    if view == View::Full {
        let share = |mark| ['0', '~', '1'].iter().position(|known| *known == mark).map(|at| at as f32 / 2.0);
        return Some((
            Axis::over(x),
            Axis::over(y),
            panel.grid.as_ref()?.iter().flat_map(|row| row.chars().map(share)).collect(),
        ));
    }
    let (columns, rows) = if view == View::Tables {
        let across = if y[1] - y[0] < 200 { 10 } else { 25 };
        let [first, last] = y.map(|y| y.div_euclid(across));
        let rows = Axis { first: first * across, step: across, count: (last - first + 1) as usize };
        (Axis { first: shift, step: 1, count: across as usize }, rows)
    } else {
        (Axis::over(x), Axis::over(y))
    };
    let mut cells = vec![None; columns.count * rows.count];
    for cell in &panel.cells {
        let down = i64::from(cell.y) - rows.first;
        let at = match cell.x {
            Some(x) => down * columns.count as i64 + i64::from(x) - columns.first,
            None => down - shift,
        };
        cells[at as usize] = Some(cell.tally.share() as f32);
    }
    Some((columns, rows, cells))
}

/// The accuracy of a score over the panels that `within` picks, by `map`'s rule and then the others.
fn accuracies(
    summary: &Summary,
    map: &Heatmap,
    score: usize,
    within: impl Fn(&Panel) -> bool,
) -> Vec<(Rule, f64)> {
    let others = summary.heatmaps.iter().filter(|other| other.kind == map.kind && other.rule != map.rule);
    let accuracy = |map: &Heatmap| {
        let tallies =
            map.panels.iter().filter(|panel| panel.score == score && within(panel)).map(|panel| panel.tally);
        let sum = tallies
            .reduce(|a, b| Tally { questions: a.questions + b.questions, right: a.right + b.right })?;
        Some((map.rule, sum.share()))
    };
    std::iter::once(map).chain(others).filter_map(accuracy).collect()
}

/// The colour of an accuracy. Viridis is ordered by lightness, so it survives colour blindness and grey print.
pub(super) fn colour(share: f64) -> colorous::Color {
    colorous::VIRIDIS.eval_continuous(share)
}

/// Whether text on that colour should be dark.
pub(super) fn is_light(share: f64) -> bool {
    share > 0.45
}
