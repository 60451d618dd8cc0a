//! What a report's figures are made of, before they are drawn.

use super::Replies;
use crate::analysis::statistics::Estimate;

/// The names of the figures, and what each shows.
pub(crate) const FIGURES: [(&str, &str); 16] = [
    ("accuracy", "Accuracy by model and mode, with intervals"),
    ("groups", "Accuracy by what --by names, with intervals"),
    ("x", "Accuracy against what --x names"),
    ("length", "Accuracy by the length of the operands, as curves with intervals"),
    ("tables", "Models against operator and notation, with a cell for each right operand"),
    ("tables-full", "The same tables, with a cell for each x and y"),
    ("digits", "Digits of x by digits of y"),
    ("whitespace", "Accuracy on the original and the distorted questions"),
    ("limit", "The curves that a search has fitted, with the points that it asked"),
    ("trust", "How often a faulty calculator's result was copied"),
    ("tools", "How often the calculator was called, beside the accuracy alone"),
    ("thinking", "Accuracy by thinking budget and operand length"),
    ("slips", "Accuracy alone, and with each false equation mended"),
    ("stories", "Accuracy on sums asked bare and inside a story, by the length of their numbers"),
    ("calibration", "Accuracy by the model's confidence, for batches with --logprobs"),
    ("confidence", "The model's confidence at each digit, for the same"),
];

pub(crate) enum Figure {
    Bars(BarChart),
    Curves(CurveChart),
    /// Drawn from the summary's heatmaps, if it has any of that kind.
    Heatmap(View),
}

impl Figure {
    /// As `--figure` calls it.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Bars(chart) => chart.name,
            Self::Curves(chart) => chart.name,
            Self::Heatmap(View::Tables) => "tables",
            Self::Heatmap(View::Full) => "tables-full",
            Self::Heatmap(View::Digits) => "digits",
        }
    }
}

/// Accuracies, in groups that each have a label.
pub(crate) struct BarChart {
    pub(crate) name: &'static str,
    pub(crate) title: String,
    pub(crate) caption: String,
    /// What the bars are shares of.
    pub(crate) axis: &'static str,
    pub(crate) groups: Vec<BarGroup>,
}

pub(crate) struct BarGroup {
    pub(crate) label: String,
    /// Stands beside the label.
    pub(crate) remark: String,
    pub(crate) bars: Vec<Bar>,
}

pub(crate) struct Bar {
    pub(crate) name: String,
    /// Which of the two colours it has.
    pub(crate) series: usize,
    pub(crate) accuracy: Option<Estimate>,
    /// A trivial way of answering that it does not beat.
    pub(crate) baseline: Option<f64>,
    /// Stands after the percentage, or in its place.
    pub(crate) note: String,
    pub(crate) replies: Replies,
}

/// Accuracy against a number, as a curve for each series in each panel.
pub(crate) struct CurveChart {
    pub(crate) name: &'static str,
    pub(crate) title: String,
    pub(crate) caption: String,
    /// What the number is.
    pub(crate) across: String,
    pub(crate) scale: Scale,
    pub(crate) guide: Guide,
    pub(crate) series: Vec<String>,
    /// Each with its title, and the points of each series in their order.
    pub(crate) panels: Vec<(String, Vec<Curve>)>,
}

/// The most curves that can be told apart.
pub(crate) const MAX_CURVES: usize = 12;

/// Keeps the first of `series`, which are the best, and returns what a caption must say of the rest.
pub(crate) fn keep_best<T>(series: &mut Vec<T>) -> String {
    let all = series.len();
    series.truncate(MAX_CURVES);
    if all > MAX_CURVES { format!(" These are the best {MAX_CURVES} of {all}.") } else { String::new() }
}

/// How the numbers lie along a chart.
pub(crate) enum Scale {
    Whole,
    /// Each whole number from 0 stands for one of these.
    Named(Vec<String>),
    /// Any numbers, which are written so. If they span two powers of ten, the scale is logarithmic.
    Numbers(fn(f64) -> String),
}

/// The dashed lines in a panel.
#[derive(Clone, Copy)]
pub(crate) enum Guide {
    Levels(&'static [f64]),
    /// Where the share equals the whole number, which is a percentage.
    Diagonal,
    /// Through the points that are the best.
    Frontier,
}

#[derive(Default)]
pub(crate) struct Curve {
    pub(crate) points: Vec<Point>,
    /// A line to draw in place of the one that joins the points.
    pub(crate) fit: Vec<[f64; 2]>,
}

pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) accuracy: Estimate,
    pub(crate) replies: Replies,
    pub(crate) is_best: bool,
}

impl Point {
    pub(crate) fn new(x: impl Into<f64>, accuracy: Estimate, replies: Replies) -> Self {
        Self { x: x.into(), accuracy, replies, is_best: false }
    }
}

impl FromIterator<Point> for Curve {
    fn from_iter<I: IntoIterator<Item = Point>>(points: I) -> Self {
        Self { points: Vec::from_iter(points), fit: Vec::new() }
    }
}

/// The ways to show a heatmap.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum View {
    /// A cell for each y, in rows of ten.
    Tables,
    /// A cell for each x and y.
    Full,
    /// A cell for each length of x and of y.
    Digits,
}

impl View {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Tables => "Accuracy on the arithmetic tables",
            Self::Full => "The tables, question by question",
            Self::Digits => "Accuracy by the lengths of the operands",
        }
    }
}
