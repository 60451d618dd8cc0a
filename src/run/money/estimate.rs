//! What a run would send and cost, found without a chat call.

use std::collections::HashMap;

use serde::Serialize;

use crate::batch::journal::Step;
use crate::batch::{AskingId, Manifest, Mode};
use crate::error::Result;
use crate::model::Message;
use crate::operations::Operation;
use crate::prompt::Script;
use crate::run::inventory::Wanted;
use crate::run::start::Run;

/// A short answer without reasoning.
const TYPICAL_REPLY_TOKENS: u64 = 40;
/// Digits make for short tokens.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_MESSAGE: usize = 5;
/// Prompts are sized on so many operations, spread over the file.
const SAMPLE: usize = 2000;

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
        let (manifest, price) = (&draft.manifest, draft.model.price.as_ref());
        let model = draft.target.as_ref().map_or(&*manifest.model.name, |target| target.label());
        if estimate.models.last().is_none_or(|last| last.model != model) {
            let cost = price.map(|_| 0.0);
            estimate.models.push(ModelEstimate {
                model: model.into(),
                calls: 0,
                max_tokens: 0,
                estimated_cost: cost,
                highest_cost: cost,
            });
        }
        estimate.reused += reused as u64;
        let max_tokens = manifest.settings.sampling.max_tokens;
        for mode in manifest.settings.modes.each() {
            let tokens = estimate.take_in(manifest, mode, operations);
            let answers = lacking[mode as usize] as u64;
            let usual_calls = if mode == Mode::LlmOnly { 1 } else { 2 };
            let (calls, most_calls) =
                (answers * usual_calls, answers * manifest.settings.most_calls(mode) as u64);
            estimate.calls += calls;
            let Some(sum) = estimate.models.last_mut() else { return };
            sum.calls += calls;
            sum.max_tokens = sum.max_tokens.max(max_tokens);
            if let (Some(price), Some(usual), Some(highest)) =
                (price, &mut sum.estimated_cost, &mut sum.highest_cost)
            {
                *usual += price
                    .of((tokens * calls as f64) as u64, calls * TYPICAL_REPLY_TOKENS.min(max_tokens.into()));
                *highest += price.of((tokens * most_calls as f64) as u64, most_calls * u64::from(max_tokens));
            }
        }
    }
}

impl Estimate {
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
