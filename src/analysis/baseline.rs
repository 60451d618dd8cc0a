//! What a model would score by doing no arithmetic at all.

use serde::Serialize;

use super::answers::Scored;
use super::statistics::Estimate;

/// The accuracy of always giving one kind of answer.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Baseline {
    pub(crate) kind: Guess,
    pub(crate) accuracy: f64,
    /// The commonest result, if it is a small whole number.
    pub(crate) result: Option<i32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Guess {
    CopyX,
    CopyY,
    CommonestResult,
}

/// The three baselines on `questions`, and the best of them if `accuracy` does not beat it: if that
/// lies within the interval or above it. To be right once is no way of answering, and does not count.
pub(super) fn baselines(
    questions: &[Scored<'_>],
    accuracy: Option<Estimate>,
) -> (Vec<Baseline>, Option<Baseline>) {
    let Some(accuracy) = accuracy else { return (Vec::new(), None) };
    let copied =
        |operand: usize| questions.iter().filter(|scored| scored.question.equals_operand[operand]).count();
    let mut results: Vec<_> = questions.iter().map(|scored| scored.question.result).collect();
    results.sort_unstable();
    let commonest = results.chunk_by(|a, b| a == b).rev().max_by_key(|same| same.len()).unwrap_or_default();
    let counts = [
        (Guess::CopyX, copied(0), None),
        (Guess::CopyY, copied(1), None),
        (Guess::CommonestResult, commonest.len(), commonest.first().and_then(|result| result.value())),
    ];
    let baseline =
        |(kind, count, result)| Baseline { kind, accuracy: count as f64 / questions.len() as f64, result };
    let best = counts.into_iter().rev().max_by_key(|(_, count, _)| *count).filter(|(_, count, _)| *count > 1);
    (counts.map(baseline).into(), best.map(baseline).filter(|best| best.accuracy >= accuracy.low))
}
