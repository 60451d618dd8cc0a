//! Taking up batches that exist: finishing them, or asking their failed questions again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::budget::Budget;
use super::past::Past;
use super::retry::Policy;
use super::run::{Job, Limits, Outcome, Runner, Seat, allow_connections};
use super::start::{Plan, Repeat};
use crate::batch::{self, Batch, Local, Manifest, Mode, Writer};
use crate::error::{Error, Result};
use crate::events::Progress;
use crate::model::openrouter::{self, Price};
use crate::model::{Backend, ErrorCode, Target};
use crate::{calculator, extract};

/// Flags that say where a batch's model is now.
#[derive(Debug, Clone, Default)]
pub(crate) struct Destination {
    pub(crate) model: Option<String>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
}

impl Destination {
    /// From the flags and `.local/`. A manifest may come from anyone, so it never says where to send.
    fn target(&self, manifest: &Manifest, local: &Local) -> Result<Target> {
        let Self { model, base_url, api_key_env } = self.clone();
        match local.target.clone() {
            Some(Target::Server { base_url: known, api_key_env: known_key, model: known_model }) => {
                Ok(Target::Server {
                    // The old server's key does not go to a new address unasked.
                    api_key_env: api_key_env
                        .or(known_key.filter(|_| base_url.as_ref().is_none_or(|new| *new == known))),
                    base_url: base_url.unwrap_or(known),
                    model: model.or(known_model),
                })
            }
            Some(Target::OpenRouter { model: known, base_url: proxy }) if base_url.is_none() => {
                Ok(Target::OpenRouter {
                    model: model.unwrap_or(known),
                    base_url: openrouter::address_override().or(proxy),
                })
            }
            Some(target) if model.is_none() && base_url.is_none() => Ok(target),
            _ if model.is_some() || base_url.is_some() => {
                Target::new(model.as_deref(), base_url.as_deref(), api_key_env.as_deref())
            }
            _ => Err(Error::input(match manifest.backend {
                Backend::Custom => format!(
                    "{} was begun by a program with a model of its own; run that program again",
                    manifest.batch_id
                ),
                backend => format!(
                    "{} has no entry in .local/ that says where {} is; name the batch and give {}",
                    manifest.batch_id,
                    manifest.model.name,
                    if backend == Backend::Server { "--base-url" } else { "--model" }
                ),
            })),
        }
    }
}

/// The batch of ours that a user means by `id`, which may also be its file's name.
pub(crate) fn find(folder: &Path, id: &str) -> Result<(Batch, Manifest)> {
    let name = Path::new(id).file_name().and_then(|name| name.to_str()).unwrap_or(id);
    let name = name.strip_suffix(".jsonl").unwrap_or(name);
    if !folder.join(batch::META).join(name).is_dir() && !folder.join(format!("{name}.jsonl")).is_file() {
        return Err(Error::input(format!(
            "{} has no batch {name}; `llmcalc status` lists the batches",
            folder.display()
        )));
    }
    let batch = Batch::named(folder, name)?;
    let manifest = batch.manifest.clone().ok_or_else(|| {
        Error::input(format!("{name} has no manifest, so its prompts and settings are unknown; start a batch with `llmcalc run`"))
    })?;
    Ok((batch, manifest))
}

/// Finishes `batches`. One that cannot be taken up does not keep the others from running.
pub(crate) async fn resume(
    runner: &mut Runner,
    batches: Vec<Batch>,
    destination: &Destination,
    limits: Limits,
) -> Result<Vec<Outcome>> {
    let in_process = |batch: &&Batch| {
        batch.manifest.as_ref().is_some_and(|manifest| manifest.backend == Backend::Embedded)
    };
    let unload = batches.iter().filter(in_process).count() > 1;
    let (mut jobs, mut outcomes, mut first_error) = (Vec::new(), Vec::new(), None);
    for batch in batches {
        match take_up(runner, batch.clone(), destination, limits, unload).await {
            Ok(job) => jobs.push(job),
            Err(error) => {
                let progress = batch.status().map_or_else(|_| Progress::of(&batch), |(progress, _)| progress);
                outcomes.push(Outcome::stopped(progress, batch.path, &error));
                first_error.get_or_insert(error);
            }
        }
    }
    if let Some(error) = first_error.filter(|_| jobs.is_empty()) {
        let reasons: Vec<_> = outcomes.into_iter().filter_map(|outcome| outcome.stopped).collect();
        return Err(Error::new(error.kind(), reasons.join("\n")));
    }
    allow_connections(jobs.iter().map(|(job, _)| job.concurrency).sum())?;
    runner
        .control
        .set_rpm(limits.rpm.or(jobs.iter().filter_map(|(job, _)| job.manifest.rpm).reduce(f64::min)));
    let jobs = with_budgets(jobs, limits.max_cost.is_some())?;
    outcomes.extend(runner.execute(jobs).await);
    outcomes.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(outcomes)
}

async fn take_up(
    runner: &mut Runner,
    batch: Batch,
    destination: &Destination,
    limits: Limits,
    unload: bool,
) -> Result<(Job, Local)> {
    let (batch, manifest) = find(batch.path.parent().unwrap_or(Path::new("")), &batch.id)?;
    if manifest.calculator_version > calculator::VERSION
        || manifest.last_number_version > extract::LAST_VERSION
    {
        return Err(Error::input(format!(
            "{} was begun with a newer calculator or last-number rule; upgrade llmcalc",
            batch.id
        )));
    }
    let writer = Writer::open(batch)?;
    let past = Past::read(writer.batch(), &manifest)?;
    let mut local = writer.batch().local()?;
    let target = destination.target(&manifest, &local)?;
    let wanted = Some(limits.concurrency.unwrap_or(manifest.concurrency));
    manifest.check_backend(target.backend())?;
    let loaded = runner.connector.load(&target, wanted, manifest.settings.sampling.max_tokens).await?;
    manifest.check_model(&loaded)?;
    let price = runner.connector.listing(&target).await?.and_then(|model| model.price);
    let concurrency = runner.concurrency(wanted, &loaded);
    let model = if unload && loaded.backend == Backend::Embedded {
        Seat::Unloaded(target.clone())
    } else {
        Seat::Loaded(loaded)
    };
    local.target = Some(target);
    local.remember(&limits);
    if local.run.is_empty() {
        local.run.push(manifest.batch_id.clone());
    }
    let policy = Policy::new(&limits, &manifest, &local);
    Ok((Job { writer, manifest, past, model, concurrency, policy, price, budget: None }, local))
}

/// Gives each job the cap of its run, less what all of that run's batches have spent. A cap given
/// anew makes one run of them all.
fn with_budgets(mut jobs: Vec<(Job, Local)>, new_cap: bool) -> Result<Vec<Job>> {
    if new_cap {
        let all: BTreeSet<_> = jobs.iter().flat_map(|(_, local)| local.run.clone()).collect();
        jobs.iter_mut().for_each(|(_, local)| local.run = all.iter().cloned().collect());
    }
    let mut budgets = BTreeMap::new();
    for (job, local) in &jobs {
        job.writer.batch().set_local(local)?;
        let Some(cap) = local.max_cost.filter(|_| !budgets.contains_key(&local.run)) else { continue };
        let mut spent = 0.0;
        for id in &local.run {
            if let Some((job, _)) = jobs.iter().find(|(job, _)| job.manifest.batch_id == *id) {
                spent += spent_on(&job.past.progress, &job.manifest, job.price);
            } else if let Ok((batch, manifest)) =
                find(job.writer.batch().path.parent().unwrap_or(Path::new("")), id)
            {
                spent += spent_on(&batch.status()?.0, &manifest, None);
            }
        }
        budgets.insert(local.run.clone(), Arc::new(Budget::new(cap, spent)));
    }
    Ok(jobs.into_iter().map(|(job, local)| Job { budget: budgets.get(&local.run).cloned(), ..job }).collect())
}

/// What a batch has cost at most. A call without a bill counts as a full reply at the list price,
/// or as a whole question if that is more.
pub(super) fn spent_on(progress: &Progress, manifest: &Manifest, price: Option<Price>) -> f64 {
    let known = progress.cost.unwrap_or(0.0);
    let full = price.map_or(0.0, |price| price.of(1000, manifest.settings.sampling.max_tokens.into()));
    known + progress.unknown_costs as f64 * full.max(known / progress.records.max(1) as f64)
}

/// The plan that asks again what the infrastructure failed in the batch `id`, and where to send it.
pub(crate) fn retry_plan(
    folder: &Path,
    id: &str,
    destination: &Destination,
    mut limits: Limits,
    repeat: Repeat,
) -> Result<(Plan, Target)> {
    let (batch, manifest) = find(folder, id)?;
    batch.verify_operations()?;
    let mut failed = BTreeSet::new();
    for record in batch.records()? {
        let record = record?;
        let errors = Mode::BOTH.map(|mode| record.mode(mode).error);
        if errors
            .into_iter()
            .flatten()
            .any(|error| !ErrorCode::of(error).is_some_and(ErrorCode::is_models_doing))
        {
            failed.extend(manifest.operation_index(&record.experiment_id));
        }
    }
    if repeat == Repeat::Refuse {
        for retry in batch::list(folder)? {
            if retry.manifest.as_ref().is_some_and(|other| other.retry_of.as_ref() == Some(&batch.id)) {
                let (next, id) =
                    (if retry.is_finished()? { "run --retry-errors" } else { "resume" }, &retry.id);
                return Err(Error::input(format!(
                    "{id} already retries {}; go on with `llmcalc {next} {id}`, or add --new to pay for them again",
                    batch.id
                )));
            }
        }
    }
    let operations = batch.operations()?.enumerate().filter(|(index, _)| failed.contains(index));
    let operations = operations.map(|(_, operation)| operation).collect::<Result<_>>()?;
    let local = batch.local()?;
    let target = destination.target(&manifest, &local)?;
    manifest.check_backend(target.backend())?;
    let policy = Policy::new(&limits, &manifest, &local);
    limits.concurrency = limits.concurrency.or(Some(manifest.concurrency));
    limits.rpm = limits.rpm.or(manifest.rpm);
    limits.timeout = Some(policy.timeout);
    let plan = Plan {
        settings: manifest.settings.clone(),
        max_tokens: Some(manifest.settings.sampling.max_tokens),
        limits,
        repeat,
        retry_of: Some(manifest.clone()),
        ..Plan::new(folder.into(), operations, manifest.prompts)
    };
    Ok((plan, target))
}
