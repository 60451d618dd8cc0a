//! Random choices that rest only on SHA-256 and the ChaCha8 stream, both of which are fixed for good.

use std::collections::HashMap;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

pub(super) struct Random(ChaCha8Rng);

impl Random {
    /// The stream for one `purpose`. Asking for more of one thing then changes nothing else.
    pub(super) fn new(seed: u64, purpose: &str) -> Self {
        Self(ChaCha8Rng::from_seed(Sha256::digest(format!("{seed} {purpose}")).into()))
    }

    /// A number from 0 up to but without `bound`, each as likely.
    pub(super) fn below(&mut self, bound: u64) -> u64 {
        let fair = u64::MAX - u64::MAX % bound;
        loop {
            let draw = self.0.next_u64();
            if draw < fair {
                return draw % bound;
            }
        }
    }

    pub(super) fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len() as u64) as usize]
    }

    /// `count` decimal digits, the first of which is at least `least`.
    pub(super) fn digits(&mut self, count: u32, least: u64) -> String {
        let mut digit = |least| char::from(b'0' + (least + self.below(10 - least)) as u8);
        (0..count).map(|place| digit(if place == 0 { least } else { 0 })).collect()
    }

    /// The numbers below `bound` in a shuffled order, at a cost that grows only with those taken.
    pub(super) fn shuffled(mut self, bound: u64) -> impl Iterator<Item = u64> {
        let mut moved = HashMap::new();
        (0..bound).map(move |next| {
            let chosen = next + self.below(bound - next);
            let displaced = moved.get(&next).copied().unwrap_or(next);
            moved.insert(chosen, displaced).unwrap_or(chosen)
        })
    }
}
