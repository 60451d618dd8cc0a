//! One paired test: its counts, its difference and its p-value.

use serde::Serialize;

use super::answers::Scored;
use super::questions::page_key;
use super::statistics::{Clusters, Estimate, Sensitivity, holm};

/// One question on two sides, or two forms of one problem.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pair {
    cluster: u64,
    keys: [u64; 2],
    /// The share of each side's answers that is right.
    shares: [f64; 2],
}

impl Pair {
    pub(crate) fn new(sides: [Scored<'_>; 2], shares: [f64; 2]) -> Self {
        Self { cluster: sides[0].question.cluster(), keys: sides.map(|side| side.question.key), shares }
    }

    /// Its two questions, as a page knows them.
    pub(crate) fn page_keys(&self) -> [u64; 2] {
        self.keys.map(page_key)
    }
}

/// Pairs by which side did better. Without repeats, that is McNemar's two-by-two table.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Counts {
    pub(crate) pairs: u64,
    /// Ties in which at least half of the answers are right.
    pub(crate) both_right: u64,
    pub(crate) only_a: u64,
    pub(crate) only_b: u64,
    pub(crate) neither: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct PairedTest {
    #[serde(flatten)]
    pub(crate) counts: Counts,
    /// The problems that the pairs are forms of.
    pub(crate) clusters: u64,
    /// The accuracy of b less that of a.
    pub(crate) difference: Estimate,
    pub(crate) p: f64,
    pub(crate) p_holm: f64,
    /// The difference that would be found 4 times in 5; `None` if there are too few pairs to find any.
    pub(crate) detectable_difference: Option<f64>,
    /// Of each side, over the pairs.
    #[serde(skip)]
    pub(crate) accuracies: [f64; 2],
    /// Whether some question's answers disagree, so that a side can do better without being right.
    #[serde(skip)]
    pub(crate) has_repeats: bool,
    #[serde(skip)]
    pub(crate) sensitivity: Sensitivity,
}

impl PairedTest {
    /// `None` if there are no pairs.
    pub(crate) fn of(pairs: &[Pair]) -> Option<Self> {
        let mut counts = Counts { pairs: pairs.len() as u64, ..Counts::default() };
        for Pair { shares: [a, b], .. } in pairs {
            *match a - b {
                1e-9.. => &mut counts.only_a,
                ..-1e-9 => &mut counts.only_b,
                _ if *a >= 0.5 => &mut counts.both_right,
                _ => &mut counts.neither,
            } += 1;
        }
        let clusters: Clusters =
            pairs.iter().map(|pair| (pair.cluster, pair.shares[1] - pair.shares[0])).collect();
        let (difference, p, sensitivity) = (clusters.difference()?, clusters.p(), clusters.sensitivity());
        Some(Self {
            counts,
            clusters: clusters.count(),
            difference,
            p,
            p_holm: p,
            detectable_difference: sensitivity.detectable(1),
            accuracies: [0, 1]
                .map(|side| pairs.iter().map(|pair| pair.shares[side]).sum::<f64>() / pairs.len() as f64),
            has_repeats: pairs.iter().flat_map(|pair| pair.shares).any(|share| share.fract() != 0.0),
            sensitivity,
        })
    }

    /// The accuracy of each side of `pairs`, with its interval.
    pub(crate) fn sides(pairs: &[Pair]) -> [Option<Estimate>; 2] {
        [0, 1].map(|side| {
            pairs.iter().map(|pair| (pair.cluster, pair.shares[side])).collect::<Clusters>().accuracy()
        })
    }

    /// Makes `family` share the 5% level, by Holm's correction.
    pub(crate) fn correct(mut family: Vec<&mut Self>) {
        let corrected = holm(&family.iter().map(|test| test.p).collect::<Vec<_>>());
        let tests = family.len();
        for (test, p) in family.iter_mut().zip(corrected) {
            (test.p_holm, test.detectable_difference) = (p, test.sensitivity.detectable(tests));
        }
    }
}
