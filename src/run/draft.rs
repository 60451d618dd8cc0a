//! Reaching a model, and settling how each arm will be put to it.

use super::destination::Destination;
use super::job::{ModelHandle, Reached};
use super::runner::Runner;
use crate::batch::{self, Batch, Manifest, Prompts, Settings};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{Loaded, Message, Sampling, Setting, Target, Workload};
use crate::prompt::{self, Question, raw_text};
use crate::spec::{Arm, Limits};
use crate::{calculator, reply};

/// One sample of one arm on one model, which has passed every check.
#[derive(Clone)]
pub(crate) struct Draft {
    /// What its batches will have, but for their ids, their questions and perhaps a mode.
    pub(crate) manifest: Manifest,
    /// `None` for a library caller's own model.
    pub(super) target: Option<Target>,
    pub(super) model: Reached,
}

/// What `arms`, which differ in nothing that goes out with every call, will ask of a model.
pub(super) fn workload(arms: &[Arm], limits: &Limits) -> Workload {
    let mut sampling = arms[0].settings.sampling.clone();
    if arms[0].samples > 1 {
        sampling.seed.get_or_insert(0);
    }
    let conversations = if sampling.completion {
        // No template will see a completion, but one is tried out all the same.
        vec![vec![Message::new("user", Question::test().text)]]
    } else {
        arms.iter()
            .flat_map(|arm| arm.conversations(Question::test()))
            .map(|(_, messages)| messages)
            .collect()
    };
    Workload {
        sampling,
        max_tokens: arms[0].max_tokens,
        concurrency: limits.concurrency,
        device: limits.device,
        max_outage: Default::default(),
        conversations,
        uses_tools: arms.iter().any(|arm| arm.settings.uses_tools()),
        continues_replies: arms.iter().any(|arm| arm.settings.continues_replies()),
        has_begun: false,
        may_call: true,
        needs_cost: limits.max_cost.is_some() && limits.price.is_none(),
    }
}

/// Whether one [`workload`] serves both.
pub(super) fn share_workload(a: &Arm, b: &Arm) -> bool {
    a.settings.sampling == b.settings.sampling
        && a.max_tokens == b.max_tokens
        && (a.samples > 1) == (b.samples > 1)
}

/// The arm's prompts and settings as they suit the model, with what it leaves to the model filled in.
pub(super) fn settle(runner: &Runner, arm: &Arm, loaded: &mut Loaded) -> (Prompts, Settings) {
    let mut settings = arm.settings.clone();
    settings.sampling.max_tokens = loaded.max_tokens;
    if loaded.adaptation.lacks_template && !settings.sampling.completion {
        let name = &loaded.identity.name;
        let note =
            format!("{name} has no chat template, so it is given text to continue, as with --completion");
        runner.control.tell_once(Event::Warning(&note));
        settings.sampling.completion = true;
    }
    if settings.sampling.completion {
        loaded.adaptation = std::mem::take(&mut loaded.adaptation).without_template(&settings.sampling);
    }
    loaded.adaptation.fill_in(&mut settings.sampling);
    raw_text::adapted(&prompt::worded(&arm.prompts, loaded.adaptation.thinks(&settings.sampling)), &settings)
}

/// Refuses a thinking budget that could never come into force.
fn check_budget(model: &str, sampling: &Sampling) -> Result<()> {
    let why = match sampling.thinking_budget {
        Some(_) if sampling.completion => "a completion has no reasoning to end; leave it out".into(),
        Some(budget) if budget >= sampling.max_tokens => format!(
            "a reply has at most {} tokens, which leaves none for the answer; lower it, or raise --max-tokens",
            sampling.max_tokens
        ),
        _ => return Ok(()),
    };
    Err(Error::input(format!("{model} cannot take this --thinking-budget: {why}")))
}

impl Draft {
    /// One for each sample of `arm`.
    pub(super) fn all(runner: &Runner, arm: &Arm, mut loaded: Loaded, limits: &Limits) -> Result<Vec<Self>> {
        let (prompts, settings) = settle(runner, arm, &mut loaded);
        let name = &loaded.identity.name;
        check_budget(name, &settings.sampling)?;
        if settings.uses_tools() && (loaded.tools == Some(false) || settings.sampling.completion) {
            return Err(Error::input(format!(
                "{name} cannot call tools here, so the calculator would never reach it; use --calculator two-step"
            )));
        }
        for warning in warnings(&loaded) {
            runner.control.tell_once(Event::Warning(&format!("{name}: {warning}")));
        }
        let concurrency = runner.concurrency(limits.concurrency, &loaded);
        let timeout = loaded.backend.timeout(&settings.sampling);
        let manifest = Manifest {
            computation: loaded.adaptation.computation.clone(),
            tags: arm.tags.clone(),
            adjustments: loaded.adaptation.adjustments.clone(),
            concurrency: Some(concurrency),
            timeout_seconds: limits.timeout.or(Some(timeout.as_secs_f64())),
            rpm: limits.rpm,
            study: arm.study.as_ref().map(|study| study.name.clone()),
            study_file: arm.study.as_ref().and_then(|study| study.text.clone()),
            round: arm.round,
            ..Manifest::new(loaded.backend, loaded.identity.clone(), settings, prompts)
        };
        let model = Reached::new(loaded, concurrency);
        let mut drafts = Vec::new();
        for sample in arm.each_sample() {
            let mut manifest = Manifest { sample, ..manifest.clone() };
            if let Some(sample) = sample {
                manifest.settings.sampling.seed = Some(sample.seed());
            }
            drafts.push(Self { manifest, target: None, model: model.clone() });
        }
        Ok(drafts)
    }

    /// For further batches that ask just as `batch` did, of its model.
    pub(super) async fn again(
        runner: &mut Runner,
        batch: &Batch,
        destination: &Destination,
        limits: &Limits,
    ) -> Result<Self> {
        let (target, mut model) =
            runner.reach_again(batch, &batch.local()?, destination, limits, None).await?;
        let earlier = batch.own_manifest()?.clone();
        model.pricing.pin(earlier.price.as_ref());
        let mut manifest = Manifest {
            format_version: batch::FORMAT_VERSION,
            batch_id: String::new(),
            llmcalc_version: env!("CARGO_PKG_VERSION").into(),
            calculator_version: calculator::VERSION,
            last_number_version: reply::LAST_VERSION,
            concurrency: Some(model.concurrency),
            timeout_seconds: limits.timeout.or(earlier.timeout_seconds),
            rpm: limits.rpm.or(earlier.rpm),
            retry_of: None,
            edition: None,
            ..earlier
        };
        if let ModelHandle::Loaded(loaded) = &model.handle {
            manifest.computation.clone_from(&loaded.adaptation.computation);
            manifest.model.engine.clone_from(&loaded.identity.engine);
        }
        Ok(Self { manifest, target: Some(target), model })
    }
}

/// Where a model will not do as the settings say.
fn warnings(loaded: &Loaded) -> Vec<String> {
    let mut warnings = Vec::new();
    for (setting, why) in &loaded.adaptation.reasons {
        let what = match setting {
            Setting::TemplateDate => "the pinned date".into(),
            setting => format!("--{}", setting.name().replace('_', "-")),
        };
        warnings.push(format!("{what} is ignored, and recorded as such: {why}"));
    }
    if let Some(context) = loaded.context.filter(|context| *context <= loaded.max_tokens) {
        warnings.push(format!(
            "its context holds {context} tokens with the prompt, so no reply can reach --max-tokens"
        ));
    }
    warnings
}
