//! How to score.

use super::axis::is_measure;
use crate::error::{Error, Result};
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
    /// What to group accuracy by.
    pub(crate) by: Vec<String>,
    /// What to draw accuracy against.
    pub(crate) x: Option<String>,
    /// What the questions share that are not independent.
    pub(crate) cluster: Option<String>,
    /// The setup that each other is compared with.
    pub(crate) baseline: Option<Assignment>,
    /// In points of accuracy.
    pub(crate) max_drop: Option<f64>,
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
    /// Each name that an answer is to be sorted by, with the flag that gives it.
    pub(super) fn sorting(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let by = self.by.iter().map(|name| ("by", name.as_str()));
        let x = self.x.as_deref().filter(|name| !is_measure(name)).map(|name| ("x", name));
        by.chain(x).chain(self.cluster.as_deref().map(|name| ("cluster", name)))
    }

    /// Refuses options that contradict each other.
    pub(super) fn check(&self) -> Result<()> {
        match self.max_drop {
            Some(points) if !(0.0..=100.0).contains(&points) => Err(Error::input(
                "--max-drop is in points of accuracy, from 0 to 100; write 2 for two in a hundred",
            )),
            Some(_) if self.baseline.is_none() => Err(Error::input(
                "--max-drop needs a setup to compare with; name one, as in --baseline step=0",
            )),
            _ => Ok(()),
        }
    }

    /// The names of [`Self::sorting`], and those of its conditions.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.sorting().map(|(_, name)| name).chain(self.conditions.iter().map(|it| it.name.as_str()))
    }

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
