//! What a report is made of, whatever its format.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::Figure;
use super::wording::{NONE, count};
use crate::analysis::Scored;
use crate::analysis::paired::{Pair, PairedTest};

#[derive(Default)]
pub(crate) struct Section {
    /// The answer to a study's own question, with a row for each model. It comes before all else.
    pub(crate) results: Vec<Table>,
    /// The few things that a reader wants next.
    pub(crate) highlights: Vec<Highlight>,
    /// What changes the meaning of those.
    pub(crate) warnings: Vec<String>,
    /// Those of the tables that flags have asked for.
    pub(crate) requested: Vec<Table>,
    /// Plain sentences.
    pub(crate) findings: Vec<String>,
    pub(crate) tables: Vec<Table>,
    /// The one that says most comes first.
    pub(crate) figures: Vec<Figure>,
    /// The name of the figure that a page opens with.
    pub(crate) lead: &'static str,
    /// The labels of setups about which its findings say enough, so that the usual ones are left out.
    pub(crate) covers: Vec<String>,
}

pub(crate) struct Highlight {
    /// The question that it answers.
    pub(crate) topic: &'static str,
    pub(crate) answer: String,
    pub(crate) detail: String,
}

#[derive(Clone)]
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
    /// Text and not figures, with every row shown.
    List,
}

#[derive(Clone)]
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

    /// The same entry, which opens `replies` in a page, if there are any.
    pub(crate) fn opening(self, replies: &Replies) -> Self {
        let has_any = !replies.keys.as_ref().is_some_and(Vec::is_empty);
        Self { filter: has_any.then(|| ("replies", json!(replies).to_string())), ..self }
    }

    /// How many pairs `test` has, and how many favour each side. A page opens them from the answers of
    /// `scores`, judged by their rule number `rule`. `forms` are the pairs, if they are not of one question.
    /// With `if_read`, answers without a number do not count. `sides` are what the page calls the two.
    pub(crate) fn pairs(
        test: &PairedTest,
        scores: [usize; 2],
        (rule, if_read): (usize, bool),
        forms: &[Pair],
        sides: [&str; 2],
    ) -> [Self; 3] {
        let keys = (!forms.is_empty()).then(|| Vec::from_iter(forms.iter().map(Pair::page_keys)));
        let all = json!({"scores": scores, "rule": rule, "ifRead": if_read, "keys": keys, "sides": sides})
            .to_string();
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

/// The answers behind a figure, as a page finds them.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Replies {
    scores: Vec<usize>,
    /// Each is a field of the page's answers, and its value.
    conditions: Vec<(&'static str, String)>,
    /// Of the questions, unless any will do.
    keys: Option<Vec<u64>>,
    /// The number of the rule that gives their verdicts.
    rule: usize,
}

impl Replies {
    pub(crate) fn of(score: usize) -> Self {
        Self::of_all(&[score])
    }

    pub(crate) fn of_all(scores: &[usize]) -> Self {
        Self { scores: scores.into(), ..Self::default() }
    }

    pub(crate) fn with(mut self, field: &'static str, value: impl ToString) -> Self {
        self.conditions.push((field, value.to_string()));
        self
    }

    /// The same, or all of them for `None`.
    pub(crate) fn with_some(self, field: &'static str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |replies, value| replies.with(field, value))
    }

    pub(crate) fn to<'a>(self, questions: impl IntoIterator<Item = Scored<'a>>) -> Self {
        Self { keys: Some(questions.into_iter().map(|scored| scored.page_key()).collect()), ..self }
    }

    /// To those of `questions` that have any `share`.
    pub(crate) fn counted_in(self, questions: &[Scored<'_>], share: impl Fn(Scored<'_>) -> f64) -> Self {
        self.to(questions.iter().copied().filter(|scored| share(*scored) > 0.0))
    }

    /// To the questions of any of `others`.
    pub(crate) fn among<'a>(self, others: impl Iterator<Item = &'a Self>) -> Self {
        let keys: BTreeSet<_> = others.flat_map(|other| other.keys.iter().flatten().copied()).collect();
        Self { keys: Some(Vec::from_iter(keys)), ..self }
    }

    pub(crate) fn by_rule(self, rule: usize) -> Self {
        Self { rule, ..self }
    }
}
