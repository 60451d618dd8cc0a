//! What a new run is to ask, and how.

use std::path::PathBuf;

use super::conversation::{Question, Script};
use super::retry::Limits;
use crate::batch::journal::Step;
use crate::batch::{Calculator, Manifest, Mode, Modes, Prompts, Settings};
use crate::error::{Error, Result};
use crate::model::{self, Adjustments, Backend, Message, Needs, Sampling};
use crate::operations::Operation;

/// What to ask, and how.
pub(crate) struct Plan {
    pub(crate) folder: PathBuf,
    pub(crate) operations: Vec<Operation>,
    pub(crate) prompts: Prompts,
    /// Their `max_tokens` is replaced by the one below, or by the model's default.
    pub(crate) settings: Settings,
    pub(crate) max_tokens: Option<u32>,
    pub(crate) limits: Limits,
    pub(crate) repeat: Repeat,
    /// The batch whose errors are asked again.
    pub(crate) retry_of: Option<Manifest>,
    pub(crate) study: Option<&'static str>,
}

/// What to do where the same command has made a batch before.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    /// Refuse if that batch is unfinished.
    Refuse,
    /// Start another.
    StartAnew,
    /// Finish that batch if it is unfinished.
    Continue,
    /// As `Continue`, and a finished batch stands.
    Reuse,
}

/// Both modes, the two-step calculator, temperature 0, and the rest left to the model.
pub(crate) fn default_settings() -> Settings {
    let sampling = Sampling {
        temperature: Some(0.0),
        max_tokens: 4096,
        seed: None,
        thinking: None,
        reasoning_effort: None,
        provider: None,
        extra_body: None,
    };
    Settings { modes: Modes::Both, calculator: Calculator::TwoStep, max_rounds: 5, sampling }
}

impl Plan {
    pub(crate) fn new(folder: PathBuf, operations: Vec<Operation>, prompts: Prompts) -> Self {
        let (settings, limits) = (default_settings(), Limits::default());
        Self {
            folder,
            operations,
            prompts,
            settings,
            max_tokens: None,
            limits,
            repeat: Repeat::Refuse,
            retry_of: None,
            study: None,
        }
    }

    /// The calls of one question, if nothing fails and a native calculator is used once.
    pub(super) fn steps(&self) -> Vec<Step> {
        let first = self.settings.first_step(Mode::LlmWithCalculator);
        let aided = [first, if first == Step::Expression { Step::FinalAnswer } else { first }];
        [Step::LlmOnly].into_iter().chain(aided).filter(|step| self.settings.modes.has(step.mode())).collect()
    }

    /// The messages that begin each kind of call for `question`.
    pub(super) fn conversations(&self, question: Question) -> Vec<(Step, Vec<Message>)> {
        let (script, mut steps) =
            (Script::new(&self.prompts, &self.settings, &Adjustments::default()), self.steps());
        steps.dedup();
        steps.into_iter().map(|step| (step, script.request(step, question, &[]).messages)).collect()
    }

    /// What the plan needs of a model on `backend`. It refuses settings that the backend would drop.
    pub(super) fn needs(&self, backend: Backend) -> Result<Needs> {
        let sampling = self.settings.sampling.clone();
        if sampling.provider.is_some() && backend != Backend::OpenRouter {
            return Err(Error::input("--provider applies to OpenRouter only; run other models without it"));
        }
        if backend == Backend::Embedded && sampling.extra_body.is_some() {
            return Err(Error::input(
                "the in-process engine takes no --extra-body; leave it out, or use llama-server",
            ));
        }
        model::check_extra_body(&sampling, backend)?;
        let conversations = self.conversations(Question::test());
        Ok(Needs {
            sampling,
            max_tokens: self.max_tokens,
            concurrency: self.limits.concurrency,
            max_outage: Default::default(),
            conversations: conversations.into_iter().map(|(_, messages)| messages).collect(),
        })
    }
}
