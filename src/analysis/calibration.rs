//! Whether a model's confidence tells its right answers from its wrong ones.

use std::collections::BTreeMap;

use serde::Serialize;

use super::answers::Group;
use super::statistics::{Clusters, Estimate, auroc, mean};
use super::verdict::Verdict;

/// Confidence is split into so many equal parts.
const BINS: f64 = 10.0;
/// How many digits of a number are looked at.
const MOST_DIGITS: usize = 40;

/// Over the answers that have a number, and tokens for it.
#[derive(Debug, Serialize)]
pub(crate) struct Calibration {
    pub(crate) answers: u64,
    /// The chance that a right answer has more confidence than a wrong one. It takes both to have any.
    pub(crate) auroc: Option<Estimate>,
    #[serde(flatten)]
    pub(crate) means: Means,
    pub(crate) bins: Vec<Bin>,
    pub(crate) by_position: Vec<Position>,
}

/// The mean probability in right answers, and in wrong ones.
#[derive(Debug, Serialize)]
pub(crate) struct Means {
    pub(crate) when_right: Option<Estimate>,
    pub(crate) when_wrong: Option<Estimate>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Bin {
    pub(crate) answers: u64,
    /// Their mean.
    pub(crate) confidence: f64,
    pub(crate) accuracy: Estimate,
}

#[derive(Debug, Serialize)]
pub(crate) struct Position {
    /// 1 for the digit that is written first.
    pub(crate) digit: u16,
    #[serde(flatten)]
    pub(crate) means: Means,
}

impl Means {
    fn of([wrong, right]: &[Vec<f64>; 2]) -> Self {
        Self { when_right: mean(right), when_wrong: mean(wrong) }
    }
}

impl Calibration {
    pub(super) fn of(group: &Group) -> Option<Self> {
        let (mut wholes, mut positions) = (<[Vec<f64>; 2]>::default(), Vec::<[Vec<f64>; 2]>::new());
        let mut bins = BTreeMap::<u8, (f64, Vec<(u64, f64)>)>::new();
        for row in group.rows.iter().filter(|_| !group.is_apart) {
            let Some(confidence) = group.confidences.get(&row.number) else { continue };
            let is_right = row.verdict() == Verdict::Right;
            wholes[usize::from(is_right)].push(confidence.whole);
            let (sum, outcomes) = bins.entry((confidence.whole * BINS).min(BINS - 1.0) as u8).or_default();
            *sum += confidence.whole;
            outcomes.push((row.question.cluster(), f64::from(is_right)));
            positions
                .resize_with(confidence.digits.len().min(MOST_DIGITS).max(positions.len()), Default::default);
            for (position, digit) in positions.iter_mut().zip(&confidence.digits) {
                position[usize::from(is_right)].push((*digit).into());
            }
        }
        let bin = |(sum, outcomes): (f64, Vec<_>)| {
            let answers = outcomes.len() as u64;
            Some(Bin {
                answers,
                confidence: sum / answers as f64,
                accuracy: Clusters::from_iter(outcomes).accuracy()?,
            })
        };
        (!bins.is_empty()).then(|| Self {
            answers: (wholes[0].len() + wholes[1].len()) as u64,
            auroc: auroc(&wholes[1], &wholes[0]),
            means: Means::of(&wholes),
            bins: bins.into_values().filter_map(bin).collect(),
            by_position: (1..)
                .zip(&positions)
                .map(|(digit, both)| Position { digit, means: Means::of(both) })
                .collect(),
        })
    }
}
