//! What a report is made of, whatever its format.

use serde_json::json;

use super::wording::{NONE, count};
use crate::analysis::paired::{Pair, PairedTest};
use crate::analysis::statistics::Estimate;

#[derive(Default)]
pub(crate) struct Section {
    /// The few things that a reader wants first.
    pub(crate) highlights: Vec<Highlight>,
    /// Plain sentences.
    pub(crate) findings: Vec<String>,
    pub(crate) tables: Vec<Table>,
    /// The one that says most comes first.
    pub(crate) figures: Vec<Figure>,
    /// The labels of setups about which its findings say enough, so that the usual ones are left out.
    pub(crate) covers: Vec<String>,
}

pub(crate) struct Highlight {
    /// The question that it answers.
    pub(crate) topic: &'static str,
    pub(crate) answer: String,
    pub(crate) detail: String,
}

pub(crate) struct Table {
    pub(crate) title: String,
    /// How to read it.
    pub(crate) caption: &'static str,
    pub(crate) form: Form,
    /// The headings of what the rows' `group` and `name` are.
    pub(crate) stub: [&'static str; 2],
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<TableRow>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Figures,
    /// Figures that were asked for, so that a terminal shows every row.
    Whole,
    /// Counts of the parts of a whole, which read well as a list.
    Counts,
    /// Too much for the terminal.
    Detail,
    /// Text and not figures, with every row shown.
    List,
}

pub(crate) struct TableRow {
    pub(crate) group: String,
    pub(crate) name: String,
    /// The index of the score whose answers the entries filter.
    pub(crate) score: usize,
    pub(crate) entries: Vec<Entry>,
}

#[derive(Default, Clone)]
pub(crate) struct Entry {
    pub(crate) text: String,
    /// An accuracy to colour it by.
    pub(crate) heat: Option<f64>,
    /// The field and the value that select the answers behind it.
    pub(crate) filter: Option<(&'static str, String)>,
}

impl Entry {
    pub(crate) fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    pub(crate) fn of<T>(value: Option<T>, write: impl FnOnce(T) -> String) -> Self {
        Self::new(value.map_or(NONE.into(), write))
    }

    /// How many pairs `test` has, and how many favour each side. A page opens them from the answers of
    /// `scores`, judged by their rule number `rule`. `forms` are the pairs, if they are not of one question.
    /// With `if_read`, answers without a number do not count.
    pub(crate) fn pairs(
        test: &PairedTest,
        scores: [usize; 2],
        (rule, if_read): (usize, bool),
        forms: &[Pair],
    ) -> [Self; 3] {
        let keys = (!forms.is_empty()).then(|| Vec::from_iter(forms.iter().map(Pair::page_keys)));
        let all = json!({"scores": scores, "rule": rule, "ifRead": if_read, "keys": keys}).to_string();
        let entry = |number, field, value| Self {
            filter: (number > 0).then_some((field, value)),
            ..Self::new(count(number))
        };
        let counts = test.counts;
        [
            entry(counts.pairs, "pairs", all),
            entry(counts.only_a, "ahead", "0".into()),
            entry(counts.only_b, "ahead", "1".into()),
        ]
    }
}

/// The names of the figures, and what each shows.
pub(crate) const FIGURES: [(&str, &str); 14] = [
    ("accuracy", "Accuracy by model and mode, with intervals"),
    ("groups", "Accuracy by what --by names, with intervals"),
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
    pub(crate) title: &'static str,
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
}

/// Accuracy against a whole number, as a curve for each series in each panel.
pub(crate) struct CurveChart {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    pub(crate) caption: String,
    /// What the whole number is.
    pub(crate) across: &'static str,
    /// What each whole number from 0 stands for, unless it stands for itself.
    pub(crate) ticks: Vec<String>,
    pub(crate) guide: Guide,
    pub(crate) series: Vec<String>,
    /// Each with its title, and the points of each series in their order.
    pub(crate) panels: Vec<(String, Vec<Curve>)>,
}

/// The most curves that can be told apart.
pub(crate) const MAX_CURVES: usize = 7;

/// The dashed lines in a panel.
#[derive(Clone, Copy)]
pub(crate) enum Guide {
    Levels(&'static [f64]),
    /// Where the share equals the whole number, which is a percentage.
    Diagonal,
}

#[derive(Default)]
pub(crate) struct Curve {
    pub(crate) points: Vec<(u16, Estimate)>,
    /// A line to draw in place of the one that joins the points.
    pub(crate) fit: Vec<[f64; 2]>,
}

impl FromIterator<(u16, Estimate)> for Curve {
    fn from_iter<I: IntoIterator<Item = (u16, Estimate)>>(points: I) -> Self {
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
