//! What a run would send and cost, found without a chat call.

use serde::Serialize;

use crate::batch::journal::Step;
use crate::batch::{Calculator, Mode};
use crate::error::Result;
use crate::model::{Backend, Message, Target};
use crate::run::plan::Plan;
use crate::run::runner::Runner;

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
    /// For all models together, if nothing fails and a native calculator is used once.
    pub(crate) calls: u64,
    /// The messages of each call, for the first operation.
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) models: Vec<ModelEstimate>,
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

impl Estimate {
    /// Takes in the calls and costs of `part`, which is for the same models.
    pub(crate) fn add(&mut self, part: Self) {
        if self.models.is_empty() {
            *self = part;
            return;
        }
        self.calls += part.calls;
        for (sum, part) in self.models.iter_mut().zip(part.models) {
            (sum.calls, sum.max_tokens) = (sum.calls + part.calls, sum.max_tokens.max(part.max_tokens));
            sum.estimated_cost = sum.estimated_cost.zip(part.estimated_cost).map(|(a, b)| a + b);
            sum.highest_cost = sum.highest_cost.zip(part.highest_cost).map(|(a, b)| a + b);
        }
    }
}

/// Sizes `plan`. It loads no model, and asks OpenRouter for its list of prices only.
pub(crate) async fn estimate(runner: &mut Runner, mut plan: Plan, targets: &[Target]) -> Result<Estimate> {
    let mut whole = Estimate::default();
    for asking in plan.variants() {
        (plan.settings, plan.max_tokens) = asking;
        whole.add(estimate_one(runner, &plan, targets).await?);
    }
    Ok(whole)
}

/// The same without its sweep.
async fn estimate_one(runner: &mut Runner, plan: &Plan, targets: &[Target]) -> Result<Estimate> {
    plan.check_prompts()?;
    let scripts: Vec<_> = plan.prompts.iter().map(|prompts| plan.script(prompts)).collect();
    let steps = plan.steps();
    let operations = plan.operations.len();
    let sample: Vec<_> = plan.operations.iter().step_by(operations.div_ceil(SAMPLE).max(1)).collect();
    let questions =
        scripts.iter().flat_map(|script| sample.iter().map(move |operation| (script, *operation)));
    let requests = questions.flat_map(|(script, operation)| {
        steps.iter().map(move |step| script.request(*step, operation.into(), &[]))
    });
    let sampled_tokens: usize = requests
        .map(|request| {
            let tools = request.tools.as_ref().map_or(0, |tools| tools.get().len());
            let bytes = tools + request.messages.iter().map(|message| message.content.len()).sum::<usize>();
            bytes / BYTES_PER_TOKEN + request.messages.len() * TOKENS_PER_MESSAGE
        })
        .sum();
    let prompt_tokens = (sampled_tokens * operations / sample.len().max(1)) as u64 * u64::from(plan.samples);
    let asked = (operations * plan.batches().count()) as u64;
    let calls = asked * steps.len() as u64;
    let native =
        plan.settings.calculator == Calculator::Native && plan.settings.modes.has(Mode::LlmWithCalculator);
    let most_calls =
        calls + if native { asked * u64::from(plan.settings.max_rounds.saturating_sub(2)) } else { 0 };

    let mut models = Vec::new();
    for target in targets {
        let workload = plan.workload(target.backend())?;
        let listed = runner.connector.listing(target).await?;
        let unlisted = workload.max_tokens(target.backend() != Backend::Embedded, None);
        let max_tokens = listed.as_ref().map_or(unlisted, |model| model.max_tokens(&workload));
        let price = listed.and_then(|model| model.price);
        let typical = TYPICAL_REPLY_TOKENS.min(max_tokens.into());
        models.push(ModelEstimate {
            model: target.label().into(),
            calls,
            max_tokens,
            estimated_cost: price.map(|price| price.of(prompt_tokens, calls * typical)),
            highest_cost: price
                .map(|price| price.of(prompt_tokens / calls.max(1), max_tokens.into()) * most_calls as f64),
        });
    }
    let prompts = plan.prompts.iter().zip(sample.first().into_iter().cycle()).flat_map(|(prompts, first)| {
        let calls = plan.conversations(prompts, (*first).into()).into_iter();
        calls.map(|(step, messages)| Prompt { prompt: prompts.name.clone(), step, messages })
    });
    Ok(Estimate {
        operations: operations as u64,
        calls: calls * targets.len() as u64,
        prompts: prompts.collect(),
        models,
    })
}
