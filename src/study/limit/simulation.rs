//! Searches on simulated models, whose limits are known.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::posterior::{LEVELS, Posterior};
use super::rounds::next_round;

const CALLS: usize = 300;
const LONGEST: u16 = 60;
const WIDTHS: [f64; 4] = [0.3, 0.6, 1.2, 2.5];

struct Model {
    threshold: f64,
    width: f64,
    lapse: f64,
    random: fastrand::Rng,
    answers: BTreeMap<u16, [f64; 2]>,
}

impl Model {
    fn new(seed: u64, width: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (threshold, lapse) = (2.0 + 38.0 * random.f64(), 0.05 * random.f64());
        Self { threshold, width, lapse, random, answers: BTreeMap::new() }
    }

    fn limit(&self, level: f64) -> f64 {
        (self.threshold + self.width * ((1.0 - self.lapse) / level - 1.0).ln()).max(0.0)
    }

    fn ask(&mut self, lengths: impl IntoIterator<Item = u16>) -> Posterior {
        for digits in lengths {
            let right =
                (1.0 - self.lapse) / (1.0 + ((f64::from(digits) - self.threshold) / self.width).exp());
            self.answers.entry(digits).or_default()[usize::from(self.random.f64() >= right)] += 1.0;
        }
        Posterior::of(self.answers.clone())
    }

    /// Returns the calls that it took too.
    fn search(&mut self) -> (Posterior, usize) {
        let (mut posterior, mut asked) = (self.ask([]), 0);
        loop {
            let lengths = next_round(&posterior, asked, CALLS, LONGEST);
            if lengths.is_empty() {
                return (posterior, asked);
            }
            asked += lengths.len();
            posterior = self.ask(lengths);
        }
    }
}

/// The coverage at each level, and the median error of the 50% length, over `count` models of each of `widths`.
fn measure(widths: &[f64], count: u64, ask: impl Fn(&mut Model) -> Posterior + Sync) -> ([f64; 2], f64) {
    let models =
        widths.iter().flat_map(|width| (0..count).map(|seed| Model::new(seed + width.to_bits(), *width)));
    let outcome = |mut model: Model| {
        let posterior = ask(&mut model);
        let pairs = LEVELS.map(|level| (posterior.limit(level), model.limit(level)));
        (
            pairs.map(|(found, truth)| (found.low..=found.high).contains(&truth)),
            (pairs[1].0.value - pairs[1].1).abs(),
        )
    };
    let mut all: Vec<_> = Vec::from_iter(models).into_par_iter().map(outcome).collect();
    all.sort_by(|a, b| a.1.total_cmp(&b.1));
    (
        [0, 1].map(|at| all.iter().filter(|one| one.0[at]).count() as f64 / all.len() as f64),
        all[all.len() / 2].1,
    )
}

#[test]
fn intervals_cover_the_limits_and_the_error_is_under_half_a_digit() {
    let (coverage, error) = measure(&WIDTHS, 10, |model| model.search().0);
    assert!(coverage.iter().all(|share| *share >= 0.9) && error < 0.5, "{coverage:?} {error}");
}

#[test]
fn a_search_ends_early_on_a_model_that_never_breaks_or_never_holds() {
    for (threshold, holds) in [(1000.0, true), (-1000.0, false)] {
        let (posterior, calls) = Model { threshold, lapse: 0.0, ..Model::new(0, 1.0) }.search();
        assert!(calls < CALLS / 2, "{calls}");
        let [first, half] = LEVELS.map(|level| posterior.limit(level));
        assert!(if holds { first.low > LONGEST.into() } else { half.high < 1.0 }, "{first:?} {half:?}");
    }
}

#[test]
#[ignore = "it prints the table in docs/statistics.md"]
fn against_an_even_grid() {
    for widths in WIDTHS.chunks(1) {
        let (coverage, error) = measure(widths, 100, |model| model.search().0);
        let grid = |each: &usize| {
            measure(widths, 100, |model| model.ask((1..=LONGEST).cycle().take(each * usize::from(LONGEST)))).1
        };
        let mut sizes = std::iter::successors(Some(20), |each| Some(each * 5 / 4));
        let calls = sizes.find(|each| grid(each) <= error).unwrap() * usize::from(LONGEST);
        assert!(calls > CALLS);
        println!("{widths:?}: coverage {coverage:?}, error {error:.3}, an even grid needs {calls} calls");
    }
}
