//! What a run would send and cost, found without a chat call.

use std::collections::HashMap;

use serde::Serialize;

use super::Pricing;
use crate::batch::journal::Step;
use crate::batch::{AskingId, Manifest, Mode};
use crate::error::Result;
use crate::model::Message;
use crate::operations::Operation;
use crate::prompt::Script;
use crate::run::inventory::Wanted;
use crate::run::job::Job;
use crate::run::start::Run;
use crate::text::counted;

/// A short answer without reasoning.
const TYPICAL_REPLY_TOKENS: u64 = 40;
/// Digits make for short tokens.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_MESSAGE: usize = 5;
/// Prompts are sized on so many operations, spread over the file.
const SAMPLE: usize = 2000;
/// US dollars a token, as the larger hosted models charge for a reply.
const DEAR: f64 = 10.0 / 1e6;

/// What a run would do.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Estimate {
    pub(crate) operations: u64,
    /// Those that remain, for all models together, if nothing fails and a native calculator is used once.
    pub(crate) calls: u64,
    /// The answers that the folder has already.
    pub(crate) reused: u64,
    /// The messages of each call, for the first operation.
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) models: Vec<ModelEstimate>,
    /// The mean of the prompt tokens of one call.
    #[serde(skip)]
    prompt_tokens: HashMap<AskingId, f64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Prompt {
    /// The name of the prompt that it is part of.
    pub(crate) prompt: String,
    pub(crate) step: Step,
    pub(crate) messages: Vec<Message>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ModelEstimate {
    pub(crate) model: String,
    pub(crate) calls: u64,
    pub(crate) max_tokens: u32,
    /// US dollars at the list price if replies are short; `None` without a price.
    pub(crate) estimated_cost: Option<f64>,
    /// The same if every reply, in every round, runs to the token limit.
    pub(crate) highest_cost: Option<f64>,
    /// The same at a high price, which stands in for one that is unknown.
    #[serde(skip)]
    pub(super) cost_if_dear: f64,
    #[serde(skip)]
    is_paid: bool,
}

impl Run {
    /// What asking the `wanted` questions of all its drafts would take.
    pub(crate) fn estimate(&mut self, wanted: &mut Wanted) -> Result<Estimate> {
        let mut estimate = Estimate { operations: wanted.operations.len() as u64, ..Estimate::default() };
        for index in 0..self.drafts.len() {
            let gap = self.gap(index, wanted)?;
            let lacking =
                Mode::BOTH.map(|mode| gap.lacking.iter().filter(|lacks| lacks[mode as usize]).count());
            self.add_to(&mut estimate, index, &wanted.operations, lacking, gap.reused);
        }
        Ok(estimate)
    }

    /// Counts the draft at `index`, which lacks so many answers in each mode to questions like `operations`.
    pub(crate) fn add_to(
        &self,
        estimate: &mut Estimate,
        index: usize,
        operations: &[Operation],
        lacking: [usize; 2],
        reused: usize,
    ) {
        let draft = &self.drafts[index];
        // A dry run may not have learnt the model's name.
        let model = match &draft.target {
            Some(target) if self.is_dry => target.label(),
            _ => &draft.manifest.model.name,
        };
        estimate.add(model, &draft.manifest, &draft.model.pricing, operations, lacking);
        estimate.reused += reused as u64;
    }
}

impl Estimate {
    /// What finishing `jobs` would take.
    pub(in crate::run) fn of_jobs(jobs: &[Job]) -> Result<Self> {
        let mut estimate = Self::default();
        for Job { writer, manifest, history, model, .. } in jobs {
            let operations = writer.batch().operations()?.take(SAMPLE).collect::<Result<Vec<_>>>()?;
            let left = manifest.operation_count.saturating_sub(history.progress.records) as usize;
            estimate.add(&manifest.model.name, manifest, &model.pricing, &operations, [left; 2]);
        }
        Ok(estimate)
    }

    /// The models that have calls to make, and are expected to bill them.
    pub(super) fn paid(&self) -> impl Iterator<Item = &ModelEstimate> {
        self.models.iter().filter(|model| model.is_paid && model.calls > 0)
    }

    pub(crate) fn is_paid(&self) -> bool {
        self.paid().next().is_some()
    }

    /// How many answers are reused, to end a sentence.
    pub(crate) fn reuse(&self) -> String {
        match self.reused {
            0 => String::new(),
            reused => format!(", with {} reused from the folder", counted(reused, "answer")),
        }
    }

    fn add(
        &mut self,
        model: &str,
        manifest: &Manifest,
        pricing: &Pricing,
        operations: &[Operation],
        lacking: [usize; 2],
    ) {
        let price = pricing.price.as_ref();
        let index = self.models.iter().position(|known| known.model == model).unwrap_or(self.models.len());
        if index == self.models.len() {
            let cost = price.map(|_| 0.0);
            self.models.push(ModelEstimate {
                model: model.into(),
                calls: 0,
                max_tokens: 0,
                estimated_cost: cost,
                highest_cost: cost,
                cost_if_dear: 0.0,
                is_paid: pricing.is_paid(),
            });
        }
        let max_tokens = manifest.settings.sampling.max_tokens;
        for mode in manifest.settings.modes.each() {
            let tokens = self.take_in(manifest, mode, operations);
            let answers = lacking[mode as usize] as u64;
            let calls = answers * if mode == Mode::LlmOnly { 1 } else { 2 };
            let most_calls = answers * manifest.settings.most_calls(mode) as u64;
            let most_tokens = most_calls.saturating_mul(max_tokens.into());
            self.calls += calls;
            let sum = &mut self.models[index];
            sum.calls += calls;
            sum.max_tokens = sum.max_tokens.max(max_tokens);
            sum.cost_if_dear += DEAR * most_tokens as f64;
            if let (Some(price), Some(usual), Some(highest)) =
                (price, &mut sum.estimated_cost, &mut sum.highest_cost)
            {
                *usual += price
                    .of((tokens * calls as f64) as u64, calls * TYPICAL_REPLY_TOKENS.min(max_tokens.into()));
                *highest += price.at_most((tokens * most_calls as f64) as u64, most_tokens);
            }
        }
    }

    /// Adds the messages of `manifest` in `mode` if they are new, and returns the tokens of one of its prompts.
    fn take_in(&mut self, manifest: &Manifest, mode: Mode, operations: &[Operation]) -> f64 {
        *self.prompt_tokens.entry(manifest.asking(mode)).or_insert_with(|| {
            let script = Script::new(&manifest.prompts, &manifest.settings, &manifest.adjustments);
            let (mut tokens, mut requests) = (0, 0);
            for step in manifest.settings.steps(mode) {
                for operation in operations.iter().step_by(operations.len().div_ceil(SAMPLE).max(1)) {
                    let request = script.request(*step, operation.into(), &[]);
                    let tools = request.tools.as_ref().map_or(0, |tools| tools.get().len());
                    let bytes =
                        tools + request.messages.iter().map(|message| message.content.len()).sum::<usize>();
                    tokens += bytes / BYTES_PER_TOKEN + request.messages.len() * TOKENS_PER_MESSAGE;
                    requests += 1;
                    if !self
                        .prompts
                        .iter()
                        .any(|shown| shown.prompt == manifest.prompts.name && shown.step == *step)
                    {
                        self.prompts.push(Prompt {
                            prompt: manifest.prompts.name.clone(),
                            step: *step,
                            messages: request.messages,
                        });
                    }
                }
            }
            tokens as f64 / f64::from(requests.max(1))
        })
    }
}
