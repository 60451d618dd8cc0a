//! What the answers so far say of how accuracy falls with length.
//!
//! Accuracy is taken to follow a logistic curve. It starts at 1 less a rate of lapses, is half of that at
//! a threshold, and falls over a width. The posterior is held on a grid of those three.

use std::sync::LazyLock;

use crate::analysis::ByOperator;
use crate::analysis::statistics::Estimate;

/// The accuracies whose lengths are looked for.
pub(super) const LEVELS: [f64; 2] = [0.9, 0.5];
/// Each with its prior weight. A model with a tenth or more is above 90% at no length.
const LAPSES: [(f64, f64); 8] = [
    (0.0, 0.25),
    (0.01, 0.2),
    (0.025, 0.2),
    (0.045, 0.17),
    (0.07, 0.11),
    (0.12, 0.04),
    (0.2, 0.02),
    (0.32, 0.01),
];
/// The chance of a right answer far past the threshold, so that one lucky answer rules nothing out.
const LUCK: f64 = 0.002;
/// Likelihoods are tabled for up to so many widths on each side of the threshold, in so many steps a width.
const REACH: f64 = 12.0;
const STEPS: f64 = 32.0;
/// Half of the grid's usual step in thresholds, by which an interval is widened.
const GRAIN: f64 = 0.08;

#[derive(Clone, Copy)]
struct Curve {
    threshold: f64,
    width: f64,
    lapse: f64,
}

impl Curve {
    fn accuracy(self, digits: f64) -> f64 {
        LUCK + (1.0 - self.lapse - LUCK) / (1.0 + ((digits - self.threshold) / self.width).exp())
    }

    /// The length at which it falls to `level`, or 0 if it is never above that.
    fn limit(self, level: f64) -> f64 {
        let odds = (1.0 - self.lapse - level) / (level - LUCK);
        if odds > 0.0 { (self.threshold + self.width * odds.ln()).max(0.0) } else { 0.0 }
    }
}

/// A threshold and a width, with the log of its weight under each of [`LAPSES`].
#[derive(Clone)]
struct GridPoint {
    threshold: f64,
    width: f64,
    weights: [f64; LAPSES.len()],
}

/// Each doubling of the threshold is about as likely as the next, and so is each doubling of the width.
static PRIOR: LazyLock<Vec<GridPoint>> = LazyLock::new(|| {
    let steps = [(-20..200, 0.1), (100..300, 0.2), (120..300, 0.5)];
    let thresholds =
        steps.into_iter().flat_map(|(range, step)| range.map(move |at| (f64::from(at) * step, step)));
    let cells = thresholds.flat_map(|(threshold, step): (f64, f64)| {
        (0..24).map(move |at| {
            let width = 0.08 * 1.25f64.powi(at);
            let doubt = if width > 1.0 + 0.4 * threshold.max(0.0) { 0.15 } else { 1.0 };
            GridPoint {
                threshold,
                width,
                weights: LAPSES.map(|(_, weight)| (weight * doubt * step / (threshold + 5.0)).ln()),
            }
        })
    });
    cells.collect()
});

/// By the distance past the threshold and then by lapse, the logs of the chances of a right and a wrong answer.
static LIKELIHOODS: LazyLock<Vec<[[f64; 2]; LAPSES.len()]>> = LazyLock::new(|| {
    let at = |step: u32| {
        LAPSES.map(|(lapse, _)| {
            let right = Curve { threshold: REACH, width: 1.0, lapse }.accuracy(f64::from(step) / STEPS);
            [right.ln(), (1.0 - right).ln()]
        })
    };
    (0..=(2.0 * REACH * STEPS) as u32).map(at).collect()
});

/// The curves that the answers leave possible, in the order of their thresholds, with weights that sum to 1.
pub(super) struct Posterior(Vec<(Curve, f64)>);

impl Posterior {
    /// From each length that was asked, with how many answers were right and how many were not.
    pub(super) fn of(answers: impl IntoIterator<Item = (u16, [f64; 2])>) -> Self {
        let mut cells = PRIOR.clone();
        for (digits, [right, wrong]) in answers {
            let table = Vec::from_iter(
                LIKELIHOODS.iter().map(|row| row.map(|logs| right * logs[0] + wrong * logs[1])),
            );
            for cell in &mut cells {
                let past = ((f64::from(digits) - cell.threshold) / cell.width).clamp(-REACH, REACH);
                let row = &table[((past + REACH) * STEPS + 0.5) as usize];
                cell.weights.iter_mut().zip(row).for_each(|(weight, more)| *weight += more);
            }
        }
        let top = cells.iter().flat_map(|cell| cell.weights).fold(f64::MIN, f64::max);
        let mut curves = Vec::new();
        for GridPoint { threshold, width, weights } in cells {
            let likely = LAPSES.into_iter().zip(weights).filter(|(_, weight)| *weight > top - 16.0);
            curves.extend(
                likely.map(|((lapse, _), weight)| (Curve { threshold, width, lapse }, (weight - top).exp())),
            );
        }
        let total: f64 = curves.iter().map(|(_, weight)| weight).sum();
        curves.iter_mut().for_each(|(_, weight)| *weight /= total);
        Self(curves)
    }

    /// The length at which accuracy falls to `level`: the median, and the central 95%.
    pub(super) fn limit(&self, level: f64) -> Estimate {
        let mut limits = Vec::from_iter(self.0.iter().map(|(curve, weight)| (curve.limit(level), *weight)));
        limits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let found = quantiles(&limits, [0.025, 0.5, 0.975]);
        Estimate { value: found[1], low: (found[0] - GRAIN).max(0.0), high: found[2] + GRAIN }
    }

    /// The chance that accuracy is above `level` at this length.
    pub(super) fn holds(&self, level: f64, digits: u16) -> f64 {
        let above = self.0.iter().filter(|(curve, _)| curve.accuracy(digits.into()) > level);
        above.map(|(_, weight)| weight).sum()
    }

    fn spread(&self, count: usize) -> Vec<Curve> {
        quantiles(&self.0, (0..count).map(|at| (at as f64 + 0.5) / count as f64))
    }

    /// The expected accuracy at each of `lengths`.
    pub(super) fn accuracies(&self, lengths: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
        let curves = self.spread(500);
        let mean =
            |digits| curves.iter().map(|curve| curve.accuracy(digits)).sum::<f64>() / curves.len() as f64;
        lengths.map(|digits| [digits, mean(digits)]).collect()
    }

    /// The lengths of `count` further questions. Each takes one of the possible curves, and goes where an
    /// answer tells most of that curve's limits: three in four where it is at 50%, and one where it is near 90%.
    pub(super) fn next(&self, count: usize, longest: u16) -> Vec<u16> {
        let length = |(at, curve): (usize, Curve)| {
            // A limit between two lengths sends some questions to each.
            let rounding = (0.5 + at as f64 * 0.618_034).fract();
            ((curve.limit(if at % 4 == 1 { 0.88 } else { 0.5 }) + rounding) as u16).clamp(1, longest)
        };
        self.spread(count).into_iter().enumerate().map(length).collect()
    }
}

/// The answers to one operator, as [`Posterior::of`] takes them.
pub(super) fn counts(part: &ByOperator) -> impl Iterator<Item = (u16, [f64; 2])> {
    part.by_digits.iter().map(|(digits, slice)| {
        (*digits, [slice.tally.right, slice.tally.questions as f64 - slice.tally.right])
    })
}

/// The items at which the running sum of the weights passes each of the rising `shares`.
fn quantiles<T: Copy>(weighted: &[(T, f64)], shares: impl IntoIterator<Item = f64>) -> Vec<T> {
    let (mut at, mut below) = (0, 0.0);
    let item = |share| {
        while at + 1 < weighted.len() && below + weighted[at].1 < share {
            (at, below) = (at + 1, below + weighted[at].1);
        }
        weighted[at].0
    };
    shares.into_iter().map(item).collect()
}
