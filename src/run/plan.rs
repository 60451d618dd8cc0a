//! What a new run is to ask, and how.

use std::path::PathBuf;

use super::retry::Limits;
use crate::batch::journal::Step;
use crate::batch::{Calculator, Manifest, Mode, Modes, Prompts, Sample, Settings};
use crate::error::{Error, Result};
use crate::model::{Adjustments, Backend, Message, Sampling, Workload};
use crate::operations::Operation;
use crate::prompt::raw_text;
use crate::prompt::{Question, Script};
use crate::reply::{Rule, extract};
use crate::text::excerpt;

/// What to ask, and how.
#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) folder: PathBuf,
    pub(crate) operations: Vec<Operation>,
    /// Each model gets a batch for each of these, and each sample.
    pub(crate) prompts: Vec<Prompts>,
    /// How many samples of each question.
    pub(crate) samples: u32,
    /// Their `max_tokens` is replaced by the one below, or by the model's default.
    pub(crate) settings: Settings,
    pub(crate) max_tokens: Option<u32>,
    pub(crate) limits: Limits,
    pub(crate) repeat: Repeat,
    /// The batch whose errors are asked again.
    pub(crate) retry_of: Option<Manifest>,
    pub(crate) study: Option<String>,
    pub(crate) study_file: Option<String>,
    /// Further settings and token limits, with each of which everything is asked again.
    pub(crate) sweep: Vec<(Settings, Option<u32>)>,
    /// Its place in a search.
    pub(crate) round: Option<u32>,
    /// The earlier batches whose spending counts against its cap.
    pub(crate) shares_cap_with: Vec<String>,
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
        top_p: None,
        top_k: None,
        min_p: None,
        max_tokens: 4096,
        seed: None,
        thinking: None,
        reasoning_effort: None,
        provider: None,
        extra_body: None,
        completion: false,
        stop: Vec::new(),
        fast: false,
        logprobs: false,
    };
    Settings {
        modes: Modes::Both,
        calculator: Calculator::TwoStep,
        max_rounds: 5,
        fault: None,
        fault_seed: None,
        sampling,
    }
}

fn steps(settings: &Settings) -> Vec<Step> {
    let first = settings.first_step(Mode::LlmWithCalculator);
    let aided = [first, if first == Step::Expression { Step::FinalAnswer } else { first }];
    [Step::LlmOnly].into_iter().chain(aided).filter(|step| settings.modes.has(step.mode())).collect()
}

impl Plan {
    pub(crate) fn new(folder: PathBuf, operations: Vec<Operation>, prompts: Prompts) -> Self {
        let (settings, limits) = (default_settings(), Limits::default());
        Self {
            folder,
            operations,
            prompts: vec![prompts],
            samples: 1,
            settings,
            max_tokens: None,
            limits,
            repeat: Repeat::Refuse,
            retry_of: None,
            study: None,
            study_file: None,
            sweep: Vec::new(),
            round: None,
            shares_cap_with: Vec::new(),
        }
    }

    /// All its settings and token limits, each of which can be put in place of its own.
    pub(crate) fn variants(&self) -> Vec<(Settings, Option<u32>)> {
        [(self.settings.clone(), self.max_tokens)].into_iter().chain(self.sweep.iter().cloned()).collect()
    }

    /// How many calls each model gets, if nothing fails and a native calculator is used once.
    pub(crate) fn calls(&self) -> usize {
        let steps: usize = self.variants().iter().map(|(settings, _)| steps(settings).len()).sum();
        steps * self.operations.len() * self.batches().count()
    }

    /// The script of `prompts`, as far as it is known without the model.
    pub(super) fn script(&self, prompts: &Prompts) -> Script {
        let (prompts, settings) = raw_text::adapted(prompts, &self.settings);
        Script::new(&prompts, &settings, &Adjustments::default())
    }

    /// What sets each of a model's batches apart.
    pub(super) fn batches(&self) -> impl Iterator<Item = (&Prompts, Option<Sample>)> {
        let sample = |index| match &self.retry_of {
            Some(original) => original.sample,
            None => (self.samples > 1)
                .then(|| Sample { index, base_seed: self.settings.sampling.seed.unwrap_or(0) }),
        };
        self.prompts
            .iter()
            .flat_map(move |prompts| (0..self.samples).map(move |index| (prompts, sample(index))))
    }

    /// Refuses a prompt that is named twice, or that names a tag which cannot be filled in or is the result.
    pub(super) fn check_prompts(&self) -> Result<()> {
        for (at, prompts) in self.prompts.iter().enumerate() {
            if self.prompts[..at].contains(prompts) {
                return Err(Error::input(format!(
                    "--prompt names {} twice; name each prompt once",
                    prompts.name
                )));
            }
            let (script, steps) = (self.script(prompts), self.steps());
            for operation in self.operations.iter().filter(|_| !prompts.tags.is_empty()) {
                let question = Question::from(operation);
                if let Some(tag) = steps
                    .iter()
                    .flat_map(|step| script.sent_tags(*step, question))
                    .find(|tag| question.tag(tag).is_none())
                {
                    return Err(Error::input(format!(
                        "the prompt has {{tags.{tag}}}, but the operation {} has no such tag; add it, or change the prompt",
                        excerpt(&operation.id, 40)
                    )));
                }
            }
            // An operand is the result now and then, but a tag that always is can only be a copy of it.
            let is_result = |tag: &&String| {
                let holds = |operation: &Operation| {
                    operation.tags.text(tag).is_some_and(|text| {
                        extract(Rule::Stated, &text, None).as_ref() == Some(&operation.result)
                    })
                };
                !["x", "y"].contains(&tag.as_str()) && self.operations.iter().all(holds)
            };
            if let Some(tag) = prompts.tags.iter().find(is_result) {
                return Err(Error::input(format!(
                    "the tag \"{tag}\" holds each question's correct result, which must not reach a model; take it out of the prompt"
                )));
            }
        }
        Ok(())
    }

    /// The calls of one question, if nothing fails and a native calculator is used once.
    pub(super) fn steps(&self) -> Vec<Step> {
        steps(&self.settings)
    }

    /// The messages that begin each kind of call for `question`.
    pub(super) fn conversations(&self, prompts: &Prompts, question: Question) -> Vec<(Step, Vec<Message>)> {
        let (script, mut steps) = (self.script(prompts), self.steps());
        steps.dedup();
        steps.into_iter().map(|step| (step, script.request(step, question, &[]).messages)).collect()
    }

    /// What the plan needs of a model on `backend`. It refuses settings that the backend would drop.
    pub(super) fn workload(&self, backend: Backend) -> Result<Workload> {
        let mut sampling = self.settings.sampling.clone();
        sampling.seed = sampling.seed.or((self.samples > 1).then_some(0));
        backend.check(&sampling)?;
        let conversations =
            self.prompts.iter().flat_map(|prompts| self.conversations(prompts, Question::test()));
        Ok(Workload {
            sampling,
            max_tokens: self.max_tokens,
            concurrency: self.limits.concurrency,
            max_outage: Default::default(),
            has_begun: false,
            may_call: true,
            conversations: match self.settings.sampling.completion {
                // No template will see a completion, but one is tried out all the same.
                true => vec![vec![Message::new("user", Question::test().text)]],
                false => conversations.map(|(_, messages)| messages).collect(),
            },
        })
    }
}
