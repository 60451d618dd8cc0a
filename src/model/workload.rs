//! What a batch is about to ask of a model.

use std::time::Duration;

use super::{Device, Message, Sampling};
use crate::error::{Error, Result};

/// The default token limit for a model that may think, and for one that is known not to.
const THINKING_TOKENS: u32 = 4096;
const ANSWER_TOKENS: u32 = 512;
/// The part of a small context that a default token limit leaves to the prompt, or else half of it.
const PROMPT_TOKENS: u32 = 1024;

/// What will be asked of a model.
#[derive(Debug, Clone)]
pub(crate) struct Workload {
    /// Its token limit is not used: the one below is, or else the model's default.
    pub(crate) sampling: Sampling,
    pub(crate) max_tokens: Option<u32>,
    pub(crate) concurrency: Option<usize>,
    /// Without it, a model in the process runs on a GPU if there is one.
    pub(crate) device: Option<Device>,
    /// How long to wait for a server that is down, because it has answered this batch before.
    pub(crate) max_outage: Duration,
    /// The messages of each kind of call, with which a chat template is tried out.
    pub(crate) conversations: Vec<Vec<Message>>,
    /// Whether any of its calls offers a tool.
    pub(crate) uses_tools: bool,
    /// Whether any has the model go on with a reply of its own.
    pub(crate) continues_replies: bool,
    /// Whether it is for a batch that exists. Its manifest then says how its settings are sent.
    pub(crate) has_begun: bool,
    /// Whether the model may be sent a test question, which a dry run forbids.
    pub(crate) may_call: bool,
    /// Whether a cap needs the cost of its calls, and the user has given no price.
    pub(crate) needs_cost: bool,
}

impl Workload {
    /// The token limit for a model with this `context`.
    pub(crate) fn max_tokens(&self, may_think: bool, context: Option<u32>) -> u32 {
        let usual = if may_think { THINKING_TOKENS } else { ANSWER_TOKENS };
        let budget = self.sampling.thinking_budget;
        let usual = budget.map_or(usual, |budget| usual.max(budget.saturating_add(2 * ANSWER_TOKENS)));
        let room = context.map_or(usual, |context| context - PROMPT_TOKENS.min(context / 2));
        self.max_tokens.unwrap_or(usual.min(room))
    }

    /// Refuses `--logprobs` for a `model` that gives none.
    pub(super) fn refuse_logprobs(&self, model: &str, why: &str) -> Result<()> {
        self.refuse_if(self.sampling.logprobs, || {
            Error::input(format!("{model} gives no log-probabilities: {why}. Run it without --logprobs"))
        })
    }

    /// Refuses `--thinking-budget` for a `model` that would not keep to it.
    pub(crate) fn refuse_budget(&self, model: &str, why: &str) -> Result<()> {
        match self.sampling.thinking_budget {
            Some(budget) => Err(Error::input(format!(
                "{model} cannot be held to a thinking budget of {budget}: {why}. Give another --thinking-budget, or `unlimited`"
            ))),
            None => Ok(()),
        }
    }

    /// Refuses `--calculator inline` for a `model` that would start its reply anew. Any model continues a completion.
    pub(super) fn refuse_continuing(&self, model: &str) -> Result<()> {
        if !self.continues_replies || self.sampling.completion {
            return Ok(());
        }
        Err(Error::input(format!(
            "{model} cannot continue an assistant's message here, as --calculator inline needs. That works in the process, \
             on llama-server, and on vLLM or SGLang while thinking is off; otherwise use --calculator two-step"
        )))
    }

    /// Refuses settings that cannot work, unless their batch has begun and so must stay resumable.
    pub(super) fn refuse_if(&self, cannot_work: bool, error: impl FnOnce() -> Error) -> Result<()> {
        if cannot_work && !self.has_begun { Err(error()) } else { Ok(()) }
    }
}
