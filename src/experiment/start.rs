//! Starting new batches: everything is checked, and every manifest written, before the first call.

use std::path::PathBuf;

use super::job::{Job, Limits, Opened, Reached, Seat};
use super::outcome::Outcome;
use super::retry;
use super::run::{Runner, allow_connections};
use crate::batch::{self, Batch, Calculator, Folder, Local, Manifest, Modes, Prompts, Settings};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::openrouter::Price;
use crate::model::{self, Backend, Loaded, Sampling, Target};
use crate::operations::Operation;
use crate::{calculator, extract};

/// What to ask, and how.
pub(crate) struct Plan {
    pub(crate) folder: PathBuf,
    pub(crate) operations: Vec<Operation>,
    pub(crate) prompts: Prompts,
    /// Their `max_tokens` is replaced by the one below, or by the backend's default.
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

    /// The settings for one backend, refusing those that it would drop.
    pub(super) fn settings_for(&self, backend: Backend) -> Result<Settings> {
        let mut settings = self.settings.clone();
        let sampling = &mut settings.sampling;
        // Elsewhere the default leaves room for reasoning.
        sampling.max_tokens =
            self.max_tokens.unwrap_or(if backend == Backend::Embedded { 512 } else { 4096 });
        if sampling.provider.is_some() && backend != Backend::OpenRouter {
            return Err(Error::input("--provider applies to OpenRouter only; run other models without it"));
        }
        if backend == Backend::Embedded
            && (sampling.reasoning_effort.is_some() || sampling.extra_body.is_some())
        {
            return Err(Error::input(
                "the in-process engine takes neither --reasoning-effort nor --extra-body; leave them out, or use llama-server",
            ));
        }
        model::check_extra_body(sampling, backend)?;
        Ok(settings)
    }
}

/// A model that has passed every check.
pub(super) struct Candidate {
    manifest: Manifest,
    target: Option<Target>,
    seat: Seat,
    price: Option<Price>,
}

/// Runs `plan` on each of `targets`.
pub(crate) async fn start(runner: &mut Runner, plan: Plan, targets: &[Target]) -> Result<Vec<Outcome>> {
    let sha256 = batch::hash_operations(&plan.operations)?;
    let several_in_process =
        targets.iter().filter(|target| target.backend() == Backend::Embedded).count() > 1;
    let mut candidates: Vec<Candidate> = Vec::new();
    for target in targets {
        let settings = plan.settings_for(target.backend())?;
        let loaded =
            runner.connector.load(target, plan.limits.concurrency, settings.sampling.max_tokens).await?;
        let listed = runner.connector.listing(target).await?;
        if settings.sampling.thinking == Some(false)
            && listed.as_ref().is_some_and(|model| model.reasoning_is_mandatory)
        {
            return Err(Error::stopped(format!(
                "reasoning is mandatory for {}, so thinking cannot be off; choose another model, or run without --thinking off",
                loaded.identity.name
            )));
        }
        let mut candidate = Candidate::new(runner, &plan, loaded, &sha256)?;
        if candidates.iter().any(|other| other.manifest.model == candidate.manifest.model) {
            return Err(Error::input(format!(
                "--model names {} twice; name each model once",
                candidate.manifest.model.name
            )));
        }
        if several_in_process && target.backend() == Backend::Embedded {
            candidate.seat = Seat::Unloaded(target.clone());
        }
        candidates.push(Candidate {
            target: Some(target.clone()),
            price: listed.and_then(|model| model.price),
            ..candidate
        });
    }
    run_candidates(runner, plan, candidates).await
}

impl Candidate {
    pub(super) fn new(runner: &Runner, plan: &Plan, loaded: Loaded, operations_sha256: &str) -> Result<Self> {
        let settings = plan.settings_for(loaded.backend)?;
        if settings.calculator == Calculator::Native
            && settings.modes != Modes::LlmOnly
            && loaded.tools == Some(false)
        {
            return Err(Error::input(format!(
                "{} cannot call tools here, so the calculator would never reach it; use --calculator two-step",
                loaded.identity.name
            )));
        }
        if let Some(original) = &plan.retry_of {
            original.check_model(&loaded)?;
        }
        let manifest = Manifest {
            format_version: batch::FORMAT_VERSION,
            uuid: uuid::Uuid::new_v4(),
            batch_id: String::new(),
            created: batch::now(),
            llmcalc_version: env!("CARGO_PKG_VERSION").into(),
            calculator_version: calculator::VERSION,
            last_number_version: extract::LAST_VERSION,
            backend: loaded.backend,
            model: loaded.identity.clone(),
            settings,
            concurrency: runner.concurrency(plan.limits.concurrency, &loaded),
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
            study: plan
                .retry_of
                .as_ref()
                .map_or(plan.study.map(Into::into), |original| original.study.clone()),
            prompts: plan.prompts.clone(),
        };
        Ok(Self { manifest, target: None, seat: Seat::Loaded(loaded), price: None })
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

pub(super) async fn run_candidates(
    runner: &mut Runner,
    plan: Plan,
    candidates: Vec<Candidate>,
) -> Result<Vec<Outcome>> {
    allow_connections(candidates.iter().map(|candidate| candidate.manifest.concurrency).sum())?;
    let limits = plan.limits;
    let jobs = open_batches(runner, plan, candidates)?;
    runner.execute(jobs, &limits).await
}

/// The plan's operations end here: a batch reads its own back as it goes.
fn open_batches(runner: &Runner, plan: Plan, mut candidates: Vec<Candidate>) -> Result<Vec<Job>> {
    let mut folder = Folder::lock(&plan.folder)?;
    let earlier: Vec<_> = candidates
        .iter()
        .map(|candidate| candidate.earlier(&mut folder, plan.repeat, runner))
        .collect::<Result<_>>()?;
    let mut run = Vec::new();
    for (candidate, earlier) in candidates.iter_mut().zip(&earlier) {
        if earlier.is_none() {
            folder.reserve(&mut candidate.manifest)?;
        }
        run.push(earlier.as_ref().map_or(&candidate.manifest.batch_id, |batch| &batch.id).clone());
    }
    let open = |(Candidate { manifest, target, seat, price }, earlier): (Candidate, Option<Batch>)| {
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
        Ok(opened.with_model(Reached { seat, concurrency, price }, &plan.limits))
    };
    candidates.into_iter().zip(earlier).map(open).collect()
}
