//! Intervals, paired tests and percentiles.
//!
//! The unit of evidence is the cluster: one problem, in all its forms and with all their repeats.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::factorial::ln_binomial;

/// The standard normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;
/// The same for a power of 80%.
const Z_POWER: f64 = 0.841_621_233_572_914;

/// Up to this many clusters that differ, the sign-flip test counts every case.
const MOST_EXACT: usize = 150;
/// Differences are then taken to this fraction of a question, unless a coarser one fits them all.
const FINEST: usize = 60;

/// The level below which a p-value is called significant.
pub(crate) const SIGNIFICANCE: f64 = 0.05;

/// A figure with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

/// What paired differences show about a drop in accuracy.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    /// A drop beyond the margin is ruled out.
    Pass,
    /// It is not, and some drop is shown.
    Worse,
    Undecided,
}

/// A value for each question, summed by cluster.
pub(crate) struct Clusters {
    /// Each cluster's sum, and how many questions it has.
    parts: Vec<(f64, f64)>,
    questions: f64,
    total: f64,
}

impl FromIterator<(u64, f64)> for Clusters {
    /// From each question's cluster and value.
    fn from_iter<I: IntoIterator<Item = (u64, f64)>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let sum = |cluster: &[(u64, f64)]| cluster.iter().map(|(_, value)| value).sum();
        let parts: Vec<_> =
            values.chunk_by(|a, b| a.0 == b.0).map(|cluster| (sum(cluster), cluster.len() as f64)).collect();
        Self {
            total: parts.iter().map(|(sum, _)| sum).sum::<f64>() + 0.0,
            questions: values.len() as f64,
            parts,
        }
    }
}

impl Clusters {
    pub(crate) fn count(&self) -> u64 {
        self.parts.len() as u64
    }

    /// The squared deviations of the clusters' sums from what `mean` would give them.
    fn spread(&self, mean: f64) -> f64 {
        self.parts.iter().map(|(sum, size)| (sum - mean * size).powi(2)).sum()
    }

    /// How many independent questions they are worth if the questions of a cluster always agree.
    fn fewest(&self) -> f64 {
        self.questions.powi(2) / self.parts.iter().map(|(_, size)| size * size).sum::<f64>()
    }

    /// The mean of values from 0 to 1, with Wilson's interval at the effective number of questions.
    pub(crate) fn accuracy(&self) -> Option<Estimate> {
        let value = share(self.total, self.questions as u64)?.min(1.0);
        // A few wrong answers can hide how much a cluster's answers agree, so that is judged with two
        // more clusters: one all right, and one all wrong.
        let size = self.questions / self.parts.len() as f64;
        let all = self.questions + 2.0 * size;
        let mean = (self.total + size) / all;
        let spread = self.spread(mean) + (size * mean).powi(2) + (size * (1.0 - mean)).powi(2);
        // As Korn and Graubard do, it allows for judging that from few clusters.
        // This is the first term of Student's quantile over the normal one.
        let allowance = (1.0 + (Z * Z + 1.0) / (4.0 * self.parts.len() as f64)).powi(-2);
        let n = (allowance * self.questions * all * mean * (1.0 - mean) / spread)
            .max(self.fewest())
            .min(self.questions);
        let scale = 1.0 + Z * Z / n;
        let centre = (value + Z * Z / (2.0 * n)) / scale;
        let half = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
        let low = if value == 0.0 { 0.0 } else { centre - half };
        let high = if value == 1.0 { 1.0 } else { centre + half };
        Some(Estimate { value, low, high })
    }

    /// The centre and the standard error of Bonett and Price's interval for values from -1 to 1. It adds
    /// one cluster for each side, which keeps its coverage when few pairs differ.
    fn adjusted(&self) -> (f64, f64) {
        let size = self.questions / self.parts.len() as f64;
        let n = self.questions + 2.0 * size;
        let centre = self.total / n;
        let added = (size - centre * size).powi(2) + (size + centre * size).powi(2);
        (centre, (self.spread(centre) + added).sqrt() / n)
    }

    /// The mean of paired differences.
    pub(crate) fn difference(&self) -> Option<Estimate> {
        let (value, (centre, error)) = (share(self.total, self.questions as u64)?, self.adjusted());
        Some(Estimate {
            value,
            low: (centre - Z * error).min(value).max(-1.0),
            high: (centre + Z * error).max(value).min(1.0),
        })
    }

    /// How far the mean of paired differences is above `-margin`, and its standard error if the truth were there. Then
    /// there would be that many more losses, which is why the error that was seen is too small.
    fn above(&self, margin: f64) -> (f64, f64) {
        let mean = self.total / self.questions;
        let lead = mean + margin;
        (lead, (self.spread(mean) / self.questions.powi(2) + lead.max(0.0) / self.fewest()).sqrt())
    }

    pub(crate) fn decide(&self, margin: f64) -> Decision {
        let Some(difference) = self.difference() else { return Decision::Undecided };
        let (lead, error) = self.above(margin);
        if lead > Z * error && difference.low > -margin {
            Decision::Pass
        } else if difference.value < 0.0 && self.p() < SIGNIFICANCE {
            Decision::Worse
        } else {
            Decision::Undecided
        }
    }

    /// How many questions would give a decision 4 times in 5, if the differences went on as they are.
    pub(crate) fn questions_to_decide(&self, margin: f64) -> Option<u64> {
        let to_pass = self.above(margin);
        let to_fail = (-self.difference()?.value, self.adjusted().1);
        let growth = [to_pass, to_fail]
            .into_iter()
            .filter(|(lead, _)| *lead > 1e-9)
            .map(|(lead, error)| ((Z + Z_POWER) * error / lead).powi(2))
            .reduce(f64::min)?;
        Some((self.questions * growth).ceil().max(self.questions + 1.0) as u64)
    }

    pub(crate) fn sensitivity(&self) -> Sensitivity {
        Sensitivity { error: self.adjusted().1, clusters: self.fewest() }
    }

    /// The two-sided p-value of paired differences: the chance of a sum this far from zero if each
    /// cluster were as likely to favour either side. Where they all weigh the same, that is McNemar's
    /// exact test.
    pub(crate) fn p(&self) -> f64 {
        let sums: Vec<_> = self.parts.iter().map(|(sum, _)| *sum).filter(|sum| sum.abs() > 1e-9).collect();
        if sums.iter().all(|sum| (sum.abs() - sums[0].abs()).abs() < 1e-9) {
            let ahead = sums.iter().filter(|sum| **sum > 0.0).count();
            return mcnemar(ahead as u64, (sums.len() - ahead) as u64);
        }
        if sums.len() > MOST_EXACT {
            let deviation = sums.iter().map(|sum| sum * sum).sum::<f64>().sqrt();
            let least = sums.iter().map(|sum| sum.abs()).fold(f64::MAX, f64::min);
            return (2.0 * Normal::standard().sf((self.total.abs() - least) / deviation)).min(1.0);
        }
        let largest = sums.iter().map(|sum| sum.abs()).fold(1.0, f64::max);
        let fits = |scale: &f64| sums.iter().all(|sum| (sum * scale - (sum * scale).round()).abs() < 1e-6);
        let scale = (1..=FINEST).map(|scale| scale as f64).find(fits).unwrap_or(FINEST as f64);
        let scale = scale.min(10.0 * FINEST as f64 / largest);
        let weight = |sum: &f64| (sum.abs() * scale).round() as usize;
        let side = |sign: f64| sums.iter().filter(|sum| **sum * sign > 0.0).map(weight).sum::<usize>();
        // The chance of each total up to that of the side that is behind.
        let mut chances = vec![0.0; side(1.0).min(side(-1.0)) + 1];
        chances[0] = 1.0;
        for weight in sums.iter().map(weight) {
            for total in (0..chances.len()).rev() {
                chances[total] =
                    (chances[total] + total.checked_sub(weight).map_or(0.0, |rest| chances[rest])) / 2.0;
            }
        }
        (2.0 * chances.iter().sum::<f64>()).min(1.0)
    }
}

/// What decides how small a difference a paired test can find.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sensitivity {
    error: f64,
    clusters: f64,
}

impl Sensitivity {
    /// The difference that is found 4 times in 5 by one of `tests` that share the 5% level. `None` if
    /// there are too few pairs to find any.
    pub(crate) fn detectable(self, tests: usize) -> Option<f64> {
        let z = Normal::standard().inverse_cdf(1.0 - SIGNIFICANCE / 2.0 / tests.max(1) as f64) + Z_POWER;
        // A difference brings pairs that differ, however few were seen.
        Some((z * self.error + 1.0 / self.clusters).max(z * z / self.clusters)).filter(|least| *least <= 1.0)
    }
}

/// `part / whole`, which does not exist for an empty whole.
pub(crate) fn share(part: f64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}

/// A share with the normal interval for its standard `error`.
fn around(value: f64, error: f64) -> Estimate {
    Estimate { value, low: (value - Z * error).max(0.0), high: (value + Z * error).min(1.0) }
}

/// The mean of probabilities. One alone says nothing of the others.
pub(super) fn mean(values: &[f64]) -> Option<Estimate> {
    let (value, n) = (share(values.iter().sum(), values.len() as u64)?, values.len() as f64);
    let spread: f64 = values.iter().map(|one| (one - value).powi(2)).sum();
    Some(around(value, if n > 1.0 { (spread / (n - 1.0) / n).sqrt() } else { 1.0 }))
}

/// The chance that one of `higher` is above one of `lower`, where a tie counts half. The interval is Hanley
/// and McNeil's, at an area that is kept off 0 and 1, where it would have no width.
pub(super) fn auroc(higher: &[f64], lower: &[f64]) -> Option<Estimate> {
    let mut lower = lower.to_vec();
    lower.sort_unstable_by(f64::total_cmp);
    let halves =
        |one: &f64| lower.partition_point(|other| other < one) + lower.partition_point(|other| other <= one);
    let value =
        share(higher.iter().map(halves).sum::<usize>() as f64, 2 * (higher.len() * lower.len()) as u64)?;
    let (m, n) = (higher.len() as f64, lower.len() as f64);
    let a = (value * m.min(n) + 0.5) / (m.min(n) + 1.0);
    let variance =
        a * (1.0 - a) + (m - 1.0) * (a / (2.0 - a) - a * a) + (n - 1.0) * (2.0 * a * a / (1.0 + a) - a * a);
    Some(around(value, (variance / (m * n)).sqrt()))
}

/// The two-sided p-value of the exact McNemar test, from the two discordant counts.
fn mcnemar(only_a: u64, only_b: u64) -> f64 {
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

    /// A study of `problems`, each in `forms` forms that are asked `repeats` times of two models. A model
    /// is sure or lost on a share `tied` of the problems, and otherwise right by chance, `accuracies` of the time.
    fn simulate(
        random: &mut fastrand::Rng,
        (problems, forms, repeats, tied): Design,
        accuracies: [f64; 2],
    ) -> [Clusters; 2] {
        let (mut first, mut differences) = (Vec::new(), Vec::new());
        for problem in 0..problems {
            let is_tied = random.f64() < tied;
            let chances =
                accuracies.map(|chance| if is_tied { f64::from(random.f64() < chance) } else { chance });
            for _ in 0..forms {
                let [a, b] = chances.map(|chance| {
                    (0..repeats).filter(|_| random.f64() < chance).count() as f64 / f64::from(repeats)
                });
                first.push((problem, a));
                differences.push((problem, b - a));
            }
        }
        [first, differences].map(Clusters::from_iter)
    }

    type Design = (u64, u32, u32, f64);
    const DESIGNS: [Design; 7] = [
        (25, 1, 1, 0.0),
        (30, 2, 1, 0.9),
        (40, 6, 1, 0.5),
        (100, 2, 1, 0.3),
        (30, 1, 5, 0.6),
        (50, 2, 3, 0.8),
        (250, 3, 1, 0.7),
    ];

    /// In how many of a thousand studies `holds`. The standard error at 95% is 7.
    fn per_thousand(design: Design, accuracies: [f64; 2], holds: impl Fn(&[Clusters; 2]) -> bool) -> usize {
        let mut random = fastrand::Rng::with_seed(7);
        (0..1000).filter(|_| holds(&simulate(&mut random, design, accuracies))).count()
    }

    #[test]
    fn intervals_cover_the_truth_whatever_the_clusters() {
        let covers = |estimate: Option<Estimate>, truth| {
            estimate.is_some_and(|it| (it.low..=it.high).contains(&truth))
        };
        for (design, [a, b]) in
            DESIGNS.into_iter().flat_map(|design| [[0.5, 0.65], [0.9, 0.95]].map(|both| (design, both)))
        {
            let accuracy = per_thousand(design, [a, b], |[first, _]| covers(first.accuracy(), a));
            let difference = per_thousand(design, [a, b], |[_, both]| covers(both.difference(), b - a));
            assert!(
                accuracy.min(difference) >= 935 && accuracy.max(difference) < 999,
                "{design:?} at {a}: {accuracy}, {difference}"
            );
        }
    }

    #[test]
    fn tests_keep_their_level_where_counting_questions_would_not() {
        for design in DESIGNS {
            let rejected = per_thousand(design, [0.6, 0.6], |[_, both]| both.p() < SIGNIFICANCE);
            assert!((10..=62).contains(&rejected), "{design:?}: {rejected}");
        }
        // Perfect twins, each counted as a question of its own.
        let twice =
            |both: &Clusters, side| 2 * both.parts.iter().filter(|(sum, _)| *sum == side).count() as u64;
        let naive = per_thousand((100, 1, 1, 0.0), [0.6, 0.6], |[_, both]| {
            mcnemar(twice(both, 1.0), twice(both, -1.0)) < SIGNIFICANCE
        });
        assert!(naive > 100, "{naive}");
    }

    #[test]
    fn the_detectable_difference_is_found_four_times_in_five() {
        for design in [(100, 1, 1, 0.0), (100, 2, 3, 0.6), (250, 3, 1, 0.7)] {
            let [_, pilot] = simulate(&mut fastrand::Rng::with_seed(1), design, [0.5, 0.5]);
            let half = pilot.sensitivity().detectable(1).unwrap() / 2.0;
            let found = per_thousand(design, [0.5 - half, 0.5 + half], |[_, both]| both.p() < SIGNIFICANCE);
            assert!((730..=900).contains(&found), "{design:?}: {found}");
        }
        assert_eq!(
            Clusters::from_iter((0..5).map(|problem| (problem, 0.0))).sensitivity().detectable(1),
            None
        );
    }

    /// The differences of `problems` in `forms` forms that flip together, each lost or gained with these chances.
    fn flips(random: &mut fastrand::Rng, problems: u64, forms: usize, lost: f64, gained: f64) -> Clusters {
        let problem = |problem| {
            let draw = random.f64();
            vec![(problem, f64::from(draw > 1.0 - gained) - f64::from(draw < lost)); forms]
        };
        (0..problems).flat_map(problem).collect()
    }

    #[test]
    fn a_model_at_the_margin_passes_at_most_one_time_in_twenty() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut most, mut most_by_interval) = (0, 0);
        for (margin, gained) in
            [0.02, 0.05, 0.1].into_iter().flat_map(|it| [0.0, 0.02, 0.15].map(|gained| (it, gained)))
        {
            for (problems, forms) in [(15, 1), (27, 1), (54, 1), (86, 1), (140, 1), (400, 1), (54, 3)] {
                let studies = Vec::from_iter(
                    (0..1000).map(|_| flips(&mut random, problems, forms, margin + gained, gained)),
                );
                most = most.max(studies.iter().filter(|it| it.decide(margin) == Decision::Pass).count());
                let by_interval = studies.iter().filter(|it| it.difference().unwrap().low > -margin).count();
                most_by_interval = most_by_interval.max(by_interval);
            }
            let studies = DESIGNS.map(|design| {
                per_thousand(design, [0.8, 0.8 - margin], |[_, both]| both.decide(margin) == Decision::Pass)
            });
            most = studies.into_iter().fold(most, usize::max);
        }
        println!("of 1,000 studies, at most {most} pass; by the interval alone, {most_by_interval}");
        assert!((10..=50).contains(&most) && most_by_interval > 50, "{most}, {most_by_interval}");
    }

    #[test]
    fn as_many_questions_as_an_undecided_test_asks_for_mostly_settle_it() {
        let mut random = fastrand::Rng::with_seed(7);
        for (lost, gained) in [(0, 0), (5, 5), (8, 3)] {
            let change = |at| f64::from(at >= 100 - gained) - f64::from(at < lost);
            let pilot: Clusters = (0..100).map(|at| (at, change(at))).collect();
            assert_eq!(pilot.decide(0.03), Decision::Undecided);
            let needed = pilot.questions_to_decide(0.03).unwrap();
            let studies =
                (0..200).map(|_| flips(&mut random, needed, 1, lost as f64 / 100.0, gained as f64 / 100.0));
            assert!(studies.filter(|it| it.decide(0.03) != Decision::Undecided).count() >= 150, "{needed}");
        }
    }

    #[test]
    fn holm_never_lets_a_larger_p_overtake_a_smaller() {
        assert_eq!(holm(&[0.5, 0.125, 0.15625, 0.75]), [1.0, 0.5, 0.5, 1.0]);
    }

    #[test]
    fn nothing_has_no_interval_and_no_median() {
        assert_eq!(Clusters::from_iter([]).accuracy(), None);
        assert_eq!(percentile(&mut [], 0.5), None);
        assert_eq!(percentile(&mut [4.0, 1.0, 3.0, 2.0], 0.5), Some(2.5));
    }
}
