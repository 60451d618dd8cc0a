//! What a batch's questions are, counted as its records go by.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::own_columns::is_ready_made;
use crate::operations::{Operator, Shape, Tags};

/// The questions of one batch, each as often as it was asked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    /// The same for batches of the same texts, in any order.
    pub(super) hash: u64,
    /// How many there are with each basic operator, and of any other kind.
    pub(super) kinds: BTreeMap<String, u64>,
    /// The least and the most digits of a longer operand.
    pub(super) lengths: Option<[u32; 2]>,
    /// How many are in the files that come with llmcalc.
    pub(super) ready_made: u64,
}

impl Contents {
    pub(super) fn count(&mut self, question: &str, tags: &Tags) {
        let shape = Shape::of(question, tags);
        let is_worded = || {
            question.split_whitespace().filter(|word| word.starts_with(char::is_alphabetic)).nth(6).is_some()
        };
        // The user's own names of operators are tags, which may not be meant to go out.
        let kind = match &shape.operator {
            None | Some(Operator::Other(_)) if is_worded() => "word problems",
            None | Some(Operator::Other(_)) => "other expressions",
            Some(Operator::Add) => "additions",
            Some(Operator::Sub) => "subtractions",
            Some(Operator::Mul) => "multiplications",
            Some(Operator::Div) => "divisions",
            Some(Operator::Mod) => "remainders",
        };
        self.hash = self.hash.wrapping_add(XxHash64::oneshot(0, question.as_bytes()));
        *self.kinds.entry(kind.into()).or_default() += 1;
        self.widen(shape.x_digits.max(shape.y_digits).map(|digits| [digits; 2]));
        self.ready_made += u64::from(is_ready_made(question));
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.hash = self.hash.wrapping_add(other.hash);
        for (kind, count) in other.kinds {
            *self.kinds.entry(kind).or_default() += count;
        }
        self.widen(other.lengths);
        self.ready_made += other.ready_made;
    }

    pub(super) fn total(&self) -> u64 {
        self.kinds.values().fold(0, |sum, count| sum.saturating_add(*count))
    }

    fn widen(&mut self, lengths: Option<[u32; 2]>) {
        self.lengths = self.lengths.into_iter().chain(lengths).reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]);
    }
}
