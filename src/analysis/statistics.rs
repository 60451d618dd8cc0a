//! Intervals, paired tests and percentiles.

use serde::Serialize;
use statrs::function::factorial::ln_binomial;

/// The standard normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// The level below which a p-value is called significant.
pub(crate) const SIGNIFICANCE: f64 = 0.05;

/// A share with its 95% Wilson interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

/// The Wilson score interval. `successes` has a fraction where repeats of a question disagree.
pub(super) fn wilson(successes: f64, trials: u64) -> Option<Estimate> {
    let value = share(successes, trials)?;
    let n = trials as f64;
    let scale = 1.0 + Z * Z / n;
    let centre = (value + Z * Z / (2.0 * n)) / scale;
    let half = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
    let low = if value == 0.0 { 0.0 } else { centre - half };
    let high = if value == 1.0 { 1.0 } else { centre + half };
    Some(Estimate { value, low, high })
}

/// `part / whole`, which does not exist for an empty whole.
pub(crate) fn share(part: f64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}

/// The two-sided p-value of the exact McNemar test, from the two discordant counts.
pub(crate) fn mcnemar(only_a: u64, only_b: u64) -> f64 {
    let (n, smaller) = (only_a + only_b, only_a.min(only_b));
    if only_a.abs_diff(only_b) <= 1 {
        return 1.0;
    }
    // The binomial tail as a multiple of its largest term, which keeps it in range at any size.
    let (mut term, mut tail) = (1.0, 1.0);
    for k in (1..=smaller).rev() {
        term *= k as f64 / (n - k + 1) as f64;
        tail += term;
    }
    let ln_largest = ln_binomial(n, smaller) - n as f64 * std::f64::consts::LN_2;
    (ln_largest + (2.0 * tail).ln()).exp().min(1.0)
}

/// Holm's step-down correction of one family of p-values, in the order given.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let mut corrected = vec![0.0; p_values.len()];
    let mut floor = 0f64;
    for (rank, index) in order.into_iter().enumerate() {
        floor = floor.max((p_values[index] * (p_values.len() - rank) as f64).min(1.0));
        corrected[index] = floor;
    }
    corrected
}

/// The value below which `fraction` of `values` lie, interpolated linearly. Reorders `values`.
pub(super) fn percentile(values: &mut [f64], fraction: f64) -> Option<f64> {
    let position = values.len().checked_sub(1)? as f64 * fraction;
    let (_, below, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let next = above.iter().copied().reduce(f64::min).unwrap_or(*below);
    Some(*below + (next - *below) * position.fract())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mcnemar_is_the_doubled_binomial_tail() {
        for (a, b, p) in [(0, 0, 1.0), (3, 3, 1.0), (4, 3, 1.0), (0, 6, 2.0 / 64.0), (9, 1, 22.0 / 1024.0)] {
            assert!((mcnemar(a, b) - p).abs() < 1e-12, "{a} {b}");
        }
        // scipy.stats.binomtest(499_000, 1_000_000).pvalue
        assert!((mcnemar(499_000, 501_000) / 0.045_608_299_865_389_6 - 1.0).abs() < 1e-6);
    }

    #[test]
    fn holm_never_lets_a_larger_p_overtake_a_smaller() {
        assert_eq!(holm(&[0.5, 0.125, 0.15625, 0.75]), [1.0, 0.5, 0.5, 1.0]);
    }

    #[test]
    fn nothing_has_no_interval_and_no_median() {
        assert_eq!(wilson(0.0, 0), None);
        assert_eq!(percentile(&mut [], 0.5), None);
        assert_eq!(percentile(&mut [4.0, 1.0, 3.0, 2.0], 0.5), Some(2.5));
    }
}
