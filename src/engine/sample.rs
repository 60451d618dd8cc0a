//! Choosing a reply's next token.

use sha2::{Digest, Sha256};

use super::native::{Chain, Token, Weights, vectorised};
use crate::model::logprobs::ALTERNATIVES;
use crate::model::{Sampling, Setting, TokenLogprob};

/// How one call chooses its tokens.
pub(super) enum Sampler {
    Greedy,
    Random(Chain),
}

impl Sampler {
    /// What the request leaves open is as in llama-server: the model file's setting, else its own.
    pub(super) fn new(model: &Weights, sampling: &Sampling, prompt: &[Token]) -> Self {
        let temperature = sampling.temperature.unwrap_or_else(|| default(model, "temp", 0.8)) as f32;
        // Dividing by less than this overflows, and would choose the likeliest token anyway.
        if temperature < 1e-6 {
            return Self::Greedy;
        }
        let seed = sampling.seed.map_or_else(|| fastrand::u32(..), |seed| mixed(seed, prompt));
        let [top_p, top_k, min_p] =
            Setting::SAMPLERS.map(|(sampler, usual)| default(model, &sampler.name(), usual));
        let top_p = sampling.top_p.unwrap_or(top_p);
        let top_k = sampling.top_k.map_or(top_k, f64::from);
        let min_p = sampling.min_p.unwrap_or(min_p);
        Self::Random(Chain::new(top_k as i32, top_p as f32, min_p as f32, temperature, seed))
    }

    /// `None` if the model computed no usable numbers.
    pub(super) fn next(&mut self, logits: &[f32]) -> Option<Token> {
        let likeliest = vectorised(
            #[inline(always)]
            |_| likeliest(logits),
        )?;
        match self {
            Self::Greedy => Some(likeliest),
            Self::Random(chain) => chain.draw(logits),
        }
    }
}

/// The model file's value of the sampling setting `name`, or else `usual`.
pub(super) fn default(model: &Weights, name: &str, usual: f64) -> f64 {
    let text = model.setting(&format!("general.sampling.{name}"));
    text.and_then(|text| text.parse().ok()).unwrap_or(usual)
}

/// `chosen` and its likeliest alternatives, by the model's own probabilities, before any temperature.
pub(super) fn logprob(logits: &[f32], chosen: Token, piece: impl Fn(Token) -> Vec<u8>) -> TokenLogprob {
    let mut best = Vec::<usize>::new();
    for (at, logit) in logits.iter().enumerate() {
        if best.get(ALTERNATIVES - 1).is_none_or(|last| *logit > logits[*last]) && logit.is_finite() {
            best.insert(best.partition_point(|other| logits[*other] >= *logit), at);
            best.truncate(ALTERNATIVES);
        }
    }
    let top = best.first().map_or(0.0, |at| logits[*at]);
    let total = logits.iter().map(|logit| f64::from((logit - top).exp())).sum::<f64>().ln();
    // Further decimals would only lengthen the journal.
    let of = |at: usize| ((f64::from(logits[at] - top) - total) * 1e7).round() / 1e7;
    let token = |at: usize, others| TokenLogprob::new(piece(Token(at as i32)), of(at), others);
    token(chosen.0 as usize, best.into_iter().map(|at| token(at, Vec::new())).collect())
}

/// A seed for one prompt. With the same seed for all, every reply of a batch would make the same
/// lucky or unlucky draws.
fn mixed(seed: i64, prompt: &[Token]) -> u32 {
    let start = Sha256::new().chain_update(seed.to_le_bytes());
    let hash = prompt.iter().fold(start, |hash, token| hash.chain_update(token.0.to_le_bytes())).finalize();
    // llama.cpp takes the highest value for "no seed".
    u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]) >> 1
}

/// The first of the highest. It is written so that it is vectorised.
#[inline(always)]
fn likeliest(logits: &[f32]) -> Option<Token> {
    const LANES: usize = 32;
    const CHUNK: usize = 2048;
    let higher = |a: f32, b: f32| if a > b { a } else { b };
    let (mut chunk, mut top, mut sums) = (0, f32::NEG_INFINITY, [0.0f32; LANES]);
    for (index, logits) in logits.chunks(CHUNK).enumerate() {
        let (groups, rest) = logits.as_chunks::<LANES>();
        let mut highest = [top; LANES];
        for group in groups {
            for lane in 0..LANES {
                highest[lane] = higher(highest[lane], group[lane]);
                sums[lane] += group[lane];
            }
        }
        sums[0] += rest.iter().sum::<f32>();
        let highest = highest.iter().chain(rest).copied().fold(top, higher);
        if highest > top {
            (chunk, top) = (index, highest);
        }
    }
    // A sum is no number if any of its terms is none.
    if !top.is_finite() || sums.iter().any(|sum| sum.is_nan()) {
        return None;
    }
    let at = chunk * CHUNK + logits[chunk * CHUNK..].iter().position(|logit| *logit == top)?;
    Some(Token(at as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_probabilities_are_those_of_the_softmax() {
        let logits = [1.0f32, 2.0, 8.0, 4.0, 0.0, 2.0, 2.0, 1.0].map(|share| share.ln() + 300.0);
        let found = logprob(&logits, Token(7), |token| token.0.to_string().into());
        let parts =
            |token: &TokenLogprob| (token.token.parse().unwrap(), (20.0 * token.probability()).round() as u8);
        assert_eq!(parts(&found), (7, 1));
        assert!(found.top_logprobs.iter().map(parts).eq([(2, 8), (3, 4), (1, 2), (5, 2), (6, 2)]));
    }

    #[test]
    fn the_first_of_the_highest_is_taken_unless_any_is_no_number() {
        let with = |changes: &[(usize, f32)]| {
            let mut logits = vec![-7.0; 5000];
            changes.iter().for_each(|(at, logit)| logits[*at] = *logit);
            likeliest(&logits).map(|token| token.0)
        };
        assert_eq!(
            [
                with(&[]),
                with(&[(5, -9.0), (4999, -0.5)]),
                with(&[(1, f32::NEG_INFINITY), (2600, 2.0), (2601, 2.0), (4500, 2.0)])
            ],
            [0, 4999, 2600].map(Some)
        );
        assert_eq!(
            [
                with(&[(3, 1.0), (900, -f32::NAN)]),
                with(&[(4999, f32::NAN)]),
                with(&[(3, f32::INFINITY)]),
                likeliest(&[]).map(|token| token.0)
            ],
            [None; 4]
        );
    }
}
