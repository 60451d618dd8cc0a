//! What several samples of each question show: majority vote, pass@k and all-k-right.

use std::collections::BTreeMap;

use serde::Serialize;

use super::answers::{Answer, Scored};
use super::statistics::{Clusters, Estimate};
use super::verdict::Verdict;

#[derive(Debug, Serialize)]
pub(crate) struct Repeats {
    /// The commonest number of scored answers among the questions that have several.
    pub(crate) k: usize,
    /// Those with at least `k`, which the figures are over.
    pub(crate) questions: u64,
    /// The number that most of a question's answers give is right. A tie counts in part.
    pub(crate) majority: Estimate,
    /// At least one of `k` answers is right.
    pub(crate) pass_at_k: Estimate,
    pub(crate) all_k_right: Estimate,
}

fn samples<'a>(scored: &Scored<'a>) -> impl Iterator<Item = &'a Answer> {
    scored.rows().iter().filter(|row| row.is_scored())
}

impl Repeats {
    /// `None` if no question was answered twice.
    pub(super) fn of(questions: &[Scored<'_>]) -> Option<Self> {
        let mut sizes = BTreeMap::<usize, u64>::new();
        for size in questions.iter().map(|scored| samples(scored).count()).filter(|size| *size > 1) {
            *sizes.entry(size).or_default() += 1;
        }
        let k = *sizes.iter().max_by_key(|(_, questions)| **questions)?.0;
        let enough = || questions.iter().filter(|scored| samples(scored).count() >= k);
        let mean = |value: &dyn Fn(&Scored<'_>) -> f64| {
            enough().map(|scored| (scored.question.cluster(), value(scored))).collect::<Clusters>().accuracy()
        };
        // The chance that `k` answers, drawn without replacement, are all right or all not.
        let all = |scored: &Scored<'_>, right: bool| {
            let (size, such) = (
                samples(scored).count(),
                samples(scored).filter(|row| (row.verdict() == Verdict::Right) == right).count(),
            );
            (0..k).map(|drawn| such.saturating_sub(drawn) as f64 / (size - drawn) as f64).product::<f64>()
        };
        Some(Self {
            k,
            questions: enough().count() as u64,
            majority: mean(&majority)?,
            pass_at_k: mean(&|scored| 1.0 - all(scored, false))?,
            all_k_right: mean(&|scored| all(scored, true))?,
        })
    }
}

/// An answer with no number casts no vote.
fn majority(scored: &Scored<'_>) -> f64 {
    let mut votes: Vec<_> =
        samples(scored).filter_map(|row| Some((row.value?, row.verdict() == Verdict::Right))).collect();
    votes.sort_unstable();
    let parties = || votes.chunk_by(|a, b| a == b);
    let most = parties().map(<[_]>::len).max().unwrap_or(0);
    let winners = || parties().filter(|party| party.len() == most);
    winners().filter(|party| party[0].1).count() as f64 / winners().count().max(1) as f64
}
