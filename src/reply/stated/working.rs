//! What a reply has worked out so far.

use std::collections::{HashMap, HashSet};

use super::candidate::Candidate;
use super::reply::Reply;
use crate::number::Number;
use crate::reply::equation::Role;
use crate::reply::question::Question;

/// Numbers count by their size here, since the `-3` of one step is often the `- 3` of the next.
pub(super) struct Working {
    /// For each operand in the whole reply, the last token that has it.
    last_uses: HashMap<Number, usize>,
    results: HashSet<Number>,
    latest: Option<Number>,
    /// How well the unit of the latest claim fits the question.
    latest_fit: usize,
}

impl Working {
    pub(super) fn new(reply: &Reply<'_, '_>) -> Self {
        let sizes = reply
            .places(0..reply.tokens.len())
            .filter_map(|place| Some((place.kind().number()?, place.index)));
        let operands = sizes.filter(|(_, index)| reply.role(*index) == Role::Operand);
        let last_uses = operands.filter_map(|(mention, index)| Some((mention.size()?, index))).collect();
        Self { last_uses, results: HashSet::new(), latest: None, latest_fit: 0 }
    }

    /// Takes in a statement's outcomes, and the number that it puts forward.
    pub(super) fn add(
        &mut self,
        outcomes: Vec<Number>,
        claimed: Option<&Candidate<'_, '_>>,
        question: &Question<'_>,
    ) {
        self.results.extend(outcomes);
        if let Some(claimed) = claimed {
            self.results.extend(claimed.size.clone());
            self.latest.clone_from(&claimed.size);
            self.latest_fit = claimed.fit(question);
        }
    }

    pub(super) fn latest_fit(&self) -> usize {
        self.latest_fit
    }

    pub(super) fn is_empty(&self) -> bool {
        self.results.is_empty()
    }

    pub(super) fn has(&self, candidate: &Candidate<'_, '_>) -> bool {
        candidate.size.as_ref().is_some_and(|size| self.results.contains(size))
    }

    pub(super) fn has_any(&self, sizes: &[Number]) -> bool {
        sizes.iter().any(|size| self.results.contains(size))
    }

    pub(super) fn has_just_come_to(&self, candidate: &Candidate<'_, '_>) -> bool {
        self.latest.is_some() && self.latest == candidate.size
    }

    /// Whether the reply goes on to compute with `candidate`.
    pub(super) fn is_used(&self, candidate: &Candidate<'_, '_>) -> bool {
        let last_use = candidate.size.as_ref().and_then(|size| self.last_uses.get(size));
        last_use.is_some_and(|last_use| *last_use > candidate.place.index)
    }
}
