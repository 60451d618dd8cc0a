//! `--baseline` and `--max-drop`: each setup against one, and whether it got worse.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::answers::{Answers, Group};
use super::compare::{pair, shared};
use super::paired::PairedTest;
use super::selection::accepts;
use super::setups::Setup;
use super::statistics::{Clusters, Decision, Estimate};
use super::sweep::chosen_differences;
use crate::batch::Mode;
use crate::error::{Error, Result};
use crate::spec::Assignment;
use crate::text::excerpt;

/// One setup against its baseline, in one mode.
#[derive(Debug, Serialize)]
pub(crate) struct BaselineTest {
    pub(crate) label: String,
    pub(crate) mode: Mode,
    pub(crate) baseline: String,
    pub(crate) pairs: u64,
    /// Its accuracy less the baseline's. `None` without pairs.
    pub(crate) difference: Option<Estimate>,
    pub(crate) p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Decision>,
    /// About how many in all, where it is undecided.
    pub(crate) questions_to_settle: Option<u64>,
    /// The questions on which it did worse, and those on which it did better.
    pub(crate) lost: Vec<String>,
    pub(crate) gained: Vec<String>,
    /// The baseline's, and its own.
    #[serde(skip)]
    pub(crate) scores: [usize; 2],
    #[serde(skip)]
    pub(crate) test: Option<PairedTest>,
}

pub(super) fn no_baseline(baseline: &Assignment, values: impl IntoIterator<Item = String>) -> Error {
    let values = Vec::from_iter(BTreeSet::from_iter(values)).join(", ");
    let cure = if values.is_empty() {
        "name the model, the label, a run tag or a setting".into()
    } else {
        format!("{} has the values {}", baseline.name, excerpt(&values, 400))
    };
    Error::input(format!("--baseline {baseline} is no setup of this report; {cure}"))
}

/// `texts` has each question by its key, and `max_drop` is in points.
pub(super) fn tests(
    answers: &Answers,
    baseline: &Assignment,
    max_drop: Option<f64>,
    texts: &HashMap<u64, String>,
) -> Result<Vec<BaselineTest>> {
    let value = |setup: &Setup| match &*baseline.name {
        "label" => Some(setup.label.clone()),
        name => setup.value(name),
    };
    let is_baseline = |setup: &Setup| value(setup).is_some_and(|value| accepts(baseline, &value));
    let (bases, others): (Vec<_>, Vec<_>) =
        answers.all().filter(|(_, group, _)| !group.is_apart).partition(|(.., setup)| is_baseline(setup));
    if bases.is_empty() {
        return Err(no_baseline(baseline, answers.setups.iter().filter_map(value)));
    } else if others.is_empty() {
        return Err(Error::input(format!(
            "--baseline {baseline} leaves no other setup to compare with it; add its batches, or name one setup by its label"
        )));
    }
    let mut tests = Vec::new();
    for &(score, group, setup) in &others {
        let is_shared = |group: &Group| bases.iter().any(|(_, base, _)| base.mode == group.mode);
        if !is_shared(group) && others.iter().any(|(_, own, _)| own.setup == group.setup && is_shared(own)) {
            continue;
        }
        // Of several baselines, the one that is most like it counts.
        let distance = |(_, base, other): &&(usize, &Group, &Setup)| {
            let models = [other.base_model() != setup.base_model(), other.model != setup.model];
            (base.mode != group.mode, models, chosen_differences(&[setup, other]).len())
        };
        let mut nearest = Vec::from_iter(&bases);
        nearest.sort_by_key(distance);
        if nearest.get(1).is_some_and(|next| distance(next) == distance(&nearest[0])) {
            return Err(Error::input(format!(
                "--baseline {baseline} names both {} and {}; name one with label=, or leave one out with --where",
                nearest[0].2.label, nearest[1].2.label
            )));
        }
        let &(base_score, base, base_setup) = nearest[0];
        let sides: Vec<_> = shared(base, group).filter(|_| base.mode == group.mode).collect();
        let changes = || sides.iter().map(|[old, new]| (old.question, new.right(0) - old.right(0)));
        let flipped = |sign: f64| {
            let questions = changes().filter(|(_, change)| change * sign > 1e-9);
            let mut texts: Vec<_> =
                questions.filter_map(|(question, _)| texts.get(&question.key).cloned()).collect();
            texts.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
            texts
        };
        let clusters: Clusters = changes().map(|(question, change)| (question.cluster(), change)).collect();
        let verdict = max_drop.map(|points| clusters.decide(points / 100.0));
        let test = PairedTest::of(&Vec::from_iter(sides.iter().copied().map(pair)));
        tests.push(BaselineTest {
            label: setup.label.clone(),
            mode: group.mode,
            baseline: base_setup.label.clone(),
            pairs: sides.len() as u64,
            difference: test.as_ref().map(|test| test.difference),
            p: test.as_ref().map(|test| test.p),
            verdict,
            questions_to_settle: max_drop
                .filter(|_| verdict == Some(Decision::Undecided))
                .and_then(|points| clusters.questions_to_decide(points / 100.0)),
            lost: flipped(-1.0),
            gained: flipped(1.0),
            scores: [base_score, score],
            test,
        });
    }
    Ok(tests)
}
