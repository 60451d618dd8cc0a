//! Trying a model out on a few tokens, before the first call.

use tracing::debug;

use super::native::{Context, Kernels, Token, Weights};
use super::schedule::{Decoder, Entry};
use super::sizes::Sizes;
use super::threads::Threads;

/// The tokens of a trial. llama.cpp changes its kernels at eight.
const LENGTH: usize = 9;
/// Its tokens are those of a plain text, on which a model's scores are least moved by rounding.
const TEXT: &str = "What is 12 times 34? It is 408.";
/// How far our scores may be from llama.cpp's, as a share of their spread. The two round differently,
/// which comes to less than 0.1 on real models, and a broken kernel comes to 1 or more.
const TOLERANCE: f64 = 0.3;

/// What llama.cpp makes of the trial with its own kernels.
pub(super) struct Trial {
    entries: Vec<Entry>,
    logits: Vec<Vec<f32>>,
    /// What a token takes in the cache.
    pub(super) token_bytes: usize,
}

/// How our kernels did in the trial.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Finding {
    /// They agree with llama.cpp's, and a token's scores do not depend on the other tokens of its step.
    Reproducible,
    /// They agree, but llama.cpp computes a part that it rounds by the size of each step.
    Uneven,
    Disagreeing,
}

impl Trial {
    pub(super) fn new(model: &Weights, threads: &Threads) -> Result<Self, String> {
        let tokens = model.tokenize(TEXT, true, false).into_iter().chain([Token(0)]).cycle().take(LENGTH);
        let entry = |(position, token)| Entry { token, position, slot: 0, predicts: true };
        let entries: Vec<_> = tokens.enumerate().map(entry).collect();
        let mut context =
            Context::new(model, Sizes::of_one_step(LENGTH), threads.clone(), Kernels::LlamaCpp)?;
        let logits = logits(&mut context, &entries)?;
        // Layers differ in what they keep, so the size is measured: that of all tokens, less that of one.
        context
            .decode(&[Entry { slot: 1, predicts: false, ..entries[0] }])
            .map_err(|refusal| refusal.to_string())?;
        let token_bytes = context.slot_bytes(0).saturating_sub(context.slot_bytes(1)) / (LENGTH - 1);
        Ok(Self { entries, logits, token_bytes })
    }

    /// Repeats the trial in a `context` with our kernels, which must be empty, and is so again afterwards.
    pub(super) fn repeat(&self, context: &mut Context<'_>) -> Result<Finding, String> {
        let ours = logits(context, &self.entries)?;
        let mut is_reproducible = context.is_even() && context.is_divisible(0);
        if is_reproducible {
            context.cut(0, LENGTH - 1);
            let bits = |logits: &[f32]| Vec::from_iter(logits.iter().map(|logit| logit.to_bits()));
            is_reproducible =
                bits(&logits(context, &self.entries[LENGTH - 1..])?[0]) == bits(&ours[LENGTH - 1]);
        }
        context.cut(0, 0);
        let gap = median_gap(&ours, &self.logits);
        debug!("llmcalc's kernels differ from llama.cpp's by {gap:.4} of the scores' spread");
        Ok(if gap > TOLERANCE {
            Finding::Disagreeing
        } else if is_reproducible {
            Finding::Reproducible
        } else {
            Finding::Uneven
        })
    }
}

/// Computes `entries` as one step, and returns the scores after each.
fn logits(context: &mut Context<'_>, entries: &[Entry]) -> Result<Vec<Vec<f32>>, String> {
    context.decode(entries).map_err(|refusal| refusal.to_string())?;
    Ok((0..entries.len()).map(|row| context.logits(row).to_vec()).collect())
}

/// How far the rows of `ours` are from those of `theirs`. It is the median, because rounding can tip a
/// token's choice of experts, which then moves that token's scores far.
pub(super) fn median_gap(ours: &[Vec<f32>], theirs: &[Vec<f32>]) -> f64 {
    let mut gaps: Vec<_> = ours.iter().zip(theirs).map(|(ours, theirs)| gap(ours, theirs)).collect();
    gaps.sort_by(f64::total_cmp);
    gaps[gaps.len() / 2]
}

/// The spread of the differences, as a share of the spread of `theirs`. A shift of all scores changes no
/// probability, and does not count. Nor do scores that are no numbers in `theirs`, as in a damaged file.
fn gap(ours: &[f32], theirs: &[f32]) -> f64 {
    let pairs = || ours.iter().zip(theirs).filter(|(_, theirs)| theirs.is_finite());
    let difference = spread(&Vec::from_iter(pairs().map(|(ours, theirs)| f64::from(ours - theirs))));
    if difference.is_nan() {
        return f64::INFINITY;
    }
    difference / spread(&Vec::from_iter(pairs().map(|(_, theirs)| f64::from(*theirs)))).max(1e-3)
}

/// The standard deviation, which is 0 for no numbers.
fn spread(numbers: &[f64]) -> f64 {
    let count = numbers.len().max(1) as f64;
    let mean = numbers.iter().sum::<f64>() / count;
    (numbers.iter().map(|number| (number - mean).powi(2)).sum::<f64>() / count).sqrt()
}

#[cfg(test)]
mod tests {
    use super::gap;

    #[test]
    fn a_gap_leaves_out_shifts_and_suppressed_tokens_but_not_our_own_failures() {
        let theirs = [1.0, -1.0, f32::NEG_INFINITY];
        assert_eq!(gap(&[8.0, 6.0, f32::NEG_INFINITY], &theirs), 0.0);
        assert_eq!(gap(&[1.5, -1.5, f32::NEG_INFINITY], &theirs), 0.5);
        assert_eq!(gap(&[1.0, f32::NAN, f32::NEG_INFINITY], &theirs), f64::INFINITY);
        assert_eq!(gap(&[f32::NAN; 2], &[f32::NAN; 2]), 0.0);
    }
}
