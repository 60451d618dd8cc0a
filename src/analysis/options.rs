//! How to score.

use crate::reply::Rule;
use crate::spec::{Assignment, Reporting, Spec, Tolerance};

#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    /// By default a study's own, and otherwise `stated`.
    pub(crate) rule: Option<Rule>,
    /// In place of the rules on rounding. By default a study's own.
    pub(crate) tolerance: Option<Tolerance>,
    /// A tag whose values are compared pair by pair. By default a study's own.
    pub(crate) compare: Option<String>,
    /// Which answers to take. Of the conditions on one name, any may hold.
    pub(crate) conditions: Vec<Assignment>,
    /// What to group accuracy by: `model`, `mode` and tags.
    pub(crate) by: Vec<String>,
    /// Whether to keep questions and raw answers for a page.
    pub(crate) evidence: bool,
}

/// How the answers of a batch are judged.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Judging {
    /// Each answer is read by all of them, and the first gives the accuracy.
    pub(super) rules: Vec<Rule>,
    pub(super) tolerance: Option<Tolerance>,
}

impl Options {
    /// For a batch of `study`.
    pub(super) fn judging(&self, study: Option<&Spec>) -> Judging {
        let own = study.map(|study| &study.reporting);
        let others = own.into_iter().flat_map(|own| &own.rule).filter(|rule| Some(**rule) != self.rule);
        let mut rules: Vec<_> = self.rule.iter().chain(others).copied().take(Reporting::MAX_RULES).collect();
        if rules.is_empty() {
            rules.push(Rule::Stated);
        }
        Judging { rules, tolerance: self.tolerance.clone().or_else(|| own?.tolerance.clone()) }
    }
}
