//! How to score.

use std::collections::HashMap;

use super::selection::Condition;
use super::tolerance::Tolerance;
use crate::reply::Rule;

#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    /// By default a study's own, and otherwise `stated`.
    pub(crate) rule: Option<Rule>,
    /// In place of the rules on rounding.
    pub(crate) tolerance: Option<Tolerance>,
    /// A tag whose values are compared pair by pair. By default a study's own.
    pub(crate) compare: Option<String>,
    /// Which answers to take.
    pub(crate) conditions: Vec<Condition>,
    /// What to group accuracy by: `model`, `mode` and tags.
    pub(crate) by: Vec<String>,
    /// Whether to keep questions and raw answers for a page.
    pub(crate) evidence: bool,
    /// By the name that a study's manifests have.
    pub(crate) studies: HashMap<String, Scoring>,
}

/// How a study wants its batches scored.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scoring {
    /// Two at most. Each answer is read by all of them, and the first gives the accuracy.
    pub(crate) rules: Vec<Rule>,
    /// The tag whose values are compared.
    pub(crate) compare: Option<String>,
    /// The one value of that tag that each other is compared with.
    pub(crate) reference: Option<String>,
    /// What a report of it alone is grouped by, and the figure that comes first.
    pub(crate) by: Vec<String>,
    pub(crate) figure: Option<String>,
    /// Whether its questions are drawn as tables of x and y, however few were sampled.
    pub(crate) is_table: bool,
}

impl Options {
    pub(super) fn scoring(&self, study: Option<&str>) -> Scoring {
        study.and_then(|study| self.studies.get(study)).cloned().unwrap_or_default()
    }

    /// The rule that scores batches of `study`, followed by any others that it shows.
    pub(super) fn rules(&self, study: Option<&str>) -> Vec<Rule> {
        let others = self.scoring(study).rules.into_iter().filter(|rule| Some(*rule) != self.rule);
        let rules: Vec<_> = self.rule.into_iter().chain(others).collect();
        if rules.is_empty() { vec![Rule::Stated] } else { rules }
    }
}
