//! What a report is made of, whatever its format.

use super::wording::NONE;

#[derive(Default)]
pub(crate) struct Section {
    /// Plain sentences.
    pub(crate) findings: Vec<String>,
    pub(crate) tables: Vec<Table>,
    /// The one that says most comes first.
    pub(crate) figures: Vec<Figure>,
    /// The labels of setups about which its findings say enough, so that the usual ones are left out.
    pub(crate) covers: Vec<String>,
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

#[derive(Default)]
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
}

pub(crate) enum Figure {
    Bars(BarChart),
    /// Drawn from the summary's heatmaps, if it has any of that kind.
    Heatmap(View),
}

impl Figure {
    /// As `--figure` calls it.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Bars(chart) => chart.name,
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
    pub(crate) groups: Vec<(String, Vec<Bar>)>,
}

pub(crate) struct Bar {
    pub(crate) name: &'static str,
    /// Which of the two colours it has.
    pub(crate) series: usize,
    pub(crate) share: Option<f64>,
    pub(crate) interval: Option<[f64; 2]>,
    /// Stands after the percentage, or in its place.
    pub(crate) note: String,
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
