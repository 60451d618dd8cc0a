//! What the journal adds to an answer: the model's reasoning, and its uses of the calculator.

use crate::batch::journal::{Calculation, Call, Step};
use crate::batch::{Mode, Transcript};
use crate::model::Reply;
use crate::reply::reasoning;

/// The calls behind one answer. There are none if the journal is missing, or was known to add nothing.
#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    /// Those of both modes.
    pub(super) all: &'a [Call],
    pub(super) mode: Mode,
}

/// Which of an answer's replies had reasoning.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Thought {
    Never,
    /// Only after the first, and so not while the model planned its calculation.
    Later,
    AtFirst,
}

impl<'a> Calls<'a> {
    pub(super) fn each(self) -> impl DoubleEndedIterator<Item = &'a Call> {
        self.all.iter().filter(move |call| call.step.mode() == self.mode)
    }

    fn replies(self) -> impl Iterator<Item = &'a Reply> {
        self.each().filter_map(|call| call.reply.as_ref())
    }

    pub(super) fn calculations(self) -> impl Iterator<Item = &'a Calculation> {
        self.each().flat_map(|call| &call.calculations)
    }

    pub(super) fn tool_calls(self) -> usize {
        self.replies().map(|reply| reply.tool_calls.len()).sum()
    }

    /// The stretches of it in all the replies, or without them, those that stand in the `answer` itself.
    pub(super) fn reasoning(self, answer: Option<&str>) -> Vec<String> {
        let in_answer = || reasoning::inline(answer.unwrap_or_default()).into_iter().map(String::from);
        match self.each().next().map(|call| call.step) {
            Some(Step::Inline) => {
                let apart = Transcript::of(self.all).reasoning.trim().to_owned();
                std::iter::once(apart).filter(|text| !text.is_empty()).chain(in_answer()).collect()
            }
            Some(_) => self.replies().flat_map(Reply::thoughts).map(String::from).collect(),
            None => in_answer().collect(),
        }
    }

    /// The sum over the replies that have a count.
    pub(super) fn reasoning_tokens(self) -> Option<u64> {
        self.replies().filter_map(|reply| reply.usage.reasoning_tokens).reduce(u64::saturating_add)
    }

    pub(super) fn thought(self, has_reasoning: bool) -> Thought {
        match self.replies().position(Reply::shows_reasoning) {
            Some(1..) => Thought::Later,
            Some(0) => Thought::AtFirst,
            None if has_reasoning => Thought::AtFirst,
            None => Thought::Never,
        }
    }

    /// The cost of the replies, by their price where they have no bill. A cap assumes the worst of a reply
    /// without token counts, which is no estimate.
    pub(super) fn assumed_cost(self) -> Option<f64> {
        let mut sum = None;
        for call in self.each() {
            let Some(usage) = call.reply.as_ref().map(|reply| reply.usage) else { continue };
            let is_counted = usage.prompt_tokens > Some(0) && usage.completion_tokens.is_some();
            *sum.get_or_insert(0.0) += usage.cost.or(call.assumed_cost.filter(|_| is_counted))?;
        }
        sum
    }
}
