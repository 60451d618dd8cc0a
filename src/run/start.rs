//! Starting new batches: everything is checked, and every manifest written, before the first call.

use super::job::{Job, ModelHandle, Opened, Reached};
use super::outcome::Outcome;
use super::plan::{Plan, Repeat};
use super::retry;
use super::runner::{Runner, allow_connections};
use crate::batch::{self, Batch, Calculator, Folder, Local, Manifest, Modes, Prompts, Sample, Settings};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::openrouter::Price;
use crate::model::{Backend, Loaded, Sampling, Setting, Target};
use crate::prompt::raw_text;
use crate::{calculator, reply};

/// A batch of a model that has passed every check.
pub(super) struct Candidate {
    manifest: Manifest,
    target: Option<Target>,
    handle: ModelHandle,
    price: Option<Price>,
}

/// Runs `plan` on each of `targets`.
pub(crate) async fn start(runner: &mut Runner, mut plan: Plan, targets: &[Target]) -> Result<Vec<Outcome>> {
    let (sha256, variants) = (batch::hash_operations(&plan.operations)?, plan.variants());
    let in_process = targets.iter().filter(|target| target.backend() == Backend::Embedded).count();
    let several_in_process = in_process * variants.len() > 1;
    let mut candidates: Vec<Candidate> = Vec::new();
    for (target, (variant, asking)) in
        targets.iter().flat_map(|target| variants.iter().enumerate().map(move |variant| (target, variant)))
    {
        (plan.settings, plan.max_tokens) = asking.clone();
        plan.check_prompts()?;
        let loaded = runner.connector.load(target, &plan.workload(target.backend())?).await?;
        let listed = runner.connector.listing(target).await?;
        let batches = Candidate::all(runner, &plan, loaded, &sha256)?;
        let model = &batches[0].manifest.model;
        if variant == 0 && candidates.iter().any(|other| other.manifest.model == *model) {
            return Err(Error::input(format!("--model names {} twice; name each model once", model.name)));
        }
        let price = listed.and_then(|model| model.price);
        for mut candidate in batches {
            if several_in_process && target.backend() == Backend::Embedded {
                candidate.handle = ModelHandle::Unloaded(target.clone());
            }
            candidates.push(Candidate { target: Some(target.clone()), price, ..candidate });
        }
    }
    run_candidates(runner, plan, candidates).await
}

impl Candidate {
    /// The model's batches, of which there is at least one.
    pub(super) fn all(
        runner: &Runner,
        plan: &Plan,
        mut loaded: Loaded,
        operations_sha256: &str,
    ) -> Result<Vec<Self>> {
        let settings = settle(runner, plan, &mut loaded);
        if settings.calculator == Calculator::Native
            && settings.modes != Modes::LlmOnly
            && (loaded.tools == Some(false) || settings.sampling.completion)
        {
            return Err(Error::input(format!(
                "{} cannot call tools here, so the calculator would never reach it; use --calculator two-step",
                loaded.identity.name
            )));
        }
        let (mut model, mut adjustments) = (loaded.identity.clone(), loaded.adaptation.adjustments.clone());
        if let Some(original) = &plan.retry_of {
            original.check_model(&loaded)?;
            (model.name, adjustments) = (original.model.name.clone(), original.adjustments.clone());
        }
        warnings(&loaded).for_each(|warning| {
            runner.control.tell_once(Event::Warning(&format!("{}: {warning}", model.name)))
        });
        let concurrency = runner.concurrency(plan.limits.concurrency, &loaded);
        let batches = plan.batches().map(|(prompts, sample)| (raw_text::adapted(prompts, &settings), sample));
        let manifest = |((prompts, settings), sample): ((Prompts, Settings), Option<Sample>)| Manifest {
            format_version: batch::FORMAT_VERSION,
            uuid: uuid::Uuid::new_v4(),
            batch_id: String::new(),
            created: batch::now(),
            llmcalc_version: env!("CARGO_PKG_VERSION").into(),
            calculator_version: calculator::VERSION,
            last_number_version: reply::LAST_VERSION,
            backend: loaded.backend,
            model: model.clone(),
            computation: loaded.adaptation.computation.clone(),
            settings: Settings {
                sampling: Sampling {
                    seed: sample.map(Sample::seed).or(settings.sampling.seed),
                    ..settings.sampling.clone()
                },
                ..settings
            },
            adjustments: adjustments.clone(),
            concurrency,
            timeout_seconds: plan
                .limits
                .timeout
                .unwrap_or(retry::default_timeout(loaded.backend))
                .as_secs_f64(),
            rpm: plan.limits.rpm,
            operation_count: plan.operations.len() as u64,
            operations_sha256: operations_sha256.into(),
            first_experiment: 0,
            retry_of: plan.retry_of.as_ref().map(|original| original.batch_id.clone()),
            study: plan.retry_of.as_ref().map_or(plan.study.clone(), |original| original.study.clone()),
            study_file: plan
                .retry_of
                .as_ref()
                .map_or(plan.study_file.clone(), |original| original.study_file.clone()),
            sample,
            round: plan.retry_of.as_ref().map_or(plan.round, |original| original.round),
            prompts,
        };
        let candidate = |manifest| Self {
            manifest,
            target: None,
            handle: ModelHandle::Loaded(loaded.clone().into()),
            price: None,
        };
        Ok(batches.map(manifest).map(candidate).collect())
    }

    /// The batch of the same command that this run takes up, if there is one.
    fn earlier(&self, folder: &mut Folder, repeat: Repeat, runner: &Runner) -> Result<Option<Batch>> {
        match (repeat, folder.twin(&self.manifest, false)?) {
            (Repeat::StartAnew, _) | (Repeat::Refuse | Repeat::Continue, None) => Ok(None),
            (Repeat::Refuse, Some(twin)) if twin.is_running() => {
                let warning = format!("another process is asking the same of this model, into {}", twin.id);
                runner.control.tell(Event::Warning(&warning));
                Ok(None)
            }
            // It may have ended since the folder was surveyed.
            (Repeat::Refuse, Some(twin)) if twin.is_finished()? => Ok(None),
            (Repeat::Refuse, Some(twin)) => Err(Error::input(format!(
                "{0} is an unfinished batch of these same questions, model and settings. \
                 Finish it with `llmcalc resume {0}`, or add --new to start another",
                twin.id
            ))),
            (Repeat::Reuse, None) => folder.twin(&self.manifest, true),
            (_, twin) => Ok(twin),
        }
    }
}

/// The plan's settings, with what it leaves to the model filled in.
pub(super) fn settle(runner: &Runner, plan: &Plan, loaded: &mut Loaded) -> Settings {
    let mut settings = plan.settings.clone();
    settings.sampling.max_tokens = loaded.max_tokens;
    if loaded.adaptation.lacks_template && !settings.sampling.completion && plan.retry_of.is_none() {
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
    settings
}

/// Where a model will not do as the settings say.
fn warnings(loaded: &Loaded) -> impl Iterator<Item = String> {
    let ignored = loaded.adaptation.reasons.iter().map(|(setting, why)| {
        let what = match setting {
            Setting::TemplateDate => "the pinned date".into(),
            setting => format!("--{}", setting.name().replace('_', "-")),
        };
        format!("{what} is ignored, and recorded as such: {why}")
    });
    let too_small = loaded.context.filter(|context| *context <= loaded.max_tokens).map(|context| {
        format!("its context holds {context} tokens with the prompt, so no reply can reach --max-tokens")
    });
    ignored.chain(too_small)
}

pub(super) async fn run_candidates(
    runner: &mut Runner,
    plan: Plan,
    candidates: Vec<Candidate>,
) -> Result<Vec<Outcome>> {
    let models = candidates.chunk_by(|a, b| a.manifest.model == b.manifest.model);
    allow_connections(models.map(|batches| batches[0].manifest.concurrency).sum())?;
    let limits = plan.limits;
    let jobs = open_batches(runner, plan, candidates)?;
    runner.execute(jobs, &limits).await
}

/// The plan's operations are dropped here to save memory. Each batch reads its own from its side file.
fn open_batches(runner: &Runner, plan: Plan, mut candidates: Vec<Candidate>) -> Result<Vec<Job>> {
    let mut folder = Folder::lock(&plan.folder)?;
    let earlier: Vec<_> = candidates
        .iter()
        .map(|candidate| candidate.earlier(&mut folder, plan.repeat, runner))
        .collect::<Result<_>>()?;
    let mut run = plan.shares_cap_with.clone();
    for (candidate, earlier) in candidates.iter_mut().zip(&earlier) {
        if earlier.is_none() {
            folder.reserve(&mut candidate.manifest)?;
        }
        run.push(earlier.as_ref().map_or(&candidate.manifest.batch_id, |batch| &batch.id).clone());
    }
    let open = |(Candidate { manifest, target, handle, price }, earlier): (Candidate, Option<Batch>)| {
        let (concurrency, run) = (manifest.concurrency, run.clone());
        let opened = match earlier {
            Some(batch) => {
                let mut opened = Opened::take_up(batch)?;
                (opened.local.target, opened.local.run) = (target, run);
                opened
            }
            None => {
                let mut local = Local { target, run, ..Local::default() };
                local.remember(&plan.limits);
                Opened::create(&folder, manifest, &plan.operations, local)?
            }
        };
        Ok(opened.with_model(Reached { handle, concurrency, price }, &plan.limits))
    };
    let jobs = candidates.into_iter().zip(earlier).map(open).collect::<Result<_>>()?;
    folder.commit()?;
    Ok(jobs)
}
