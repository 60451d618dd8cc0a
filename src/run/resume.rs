//! Finishing batches that exist.

use std::collections::BTreeSet;

use chrono::Utc;

use super::destination::Destination;
use super::job::{Job, ModelHandle, Opened, Reached};
use super::outcome::Outcome;
use super::retry::Limits;
use super::retry::Policy;
use super::runner::{Runner, allow_connections};
use crate::batch::{Batch, History};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Event;
use crate::model::{Backend, Setting, Target};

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
    // Waiting for one server must not hold up batches that are elsewhere.
    let server = |batch: &Batch| match batch.local().ok()?.target? {
        Target::Server { base_url, .. } => Some(base_url),
        _ => None,
    };
    let on_one_server = batches.windows(2).all(|pair| server(&pair[0]) == server(&pair[1]));
    for batch in batches {
        let may_wait = on_one_server && first_error.is_none();
        match take_up(runner, batch.clone(), destination, limits, unload, may_wait).await {
            Ok(job) => jobs.push(job),
            Err(error) => {
                let progress = History::of(&batch).unwrap_or_else(|_| History::empty(&batch)).progress;
                let is_resumable = error.kind() != ErrorKind::Input;
                outcomes.push(Outcome { is_resumable, ..Outcome::stopped(progress, batch.path, &error) });
                first_error.get_or_insert(error);
            }
        }
    }
    if let Some(error) = first_error.filter(|_| jobs.is_empty()) {
        let reasons: Vec<_> = outcomes.into_iter().filter_map(|outcome| outcome.stopped).collect();
        return Err(Error::new(error.kind(), reasons.join("\n")));
    }
    allow_connections(jobs.iter().map(|job| job.model.concurrency).sum())?;
    // A cap given anew makes one run of them all.
    if limits.max_cost.is_some() {
        let all: BTreeSet<_> = jobs.iter().flat_map(|job| job.local.run.clone()).collect();
        jobs.iter_mut().for_each(|job| job.local.run = all.iter().cloned().collect());
    }
    outcomes.extend(runner.execute(jobs, &limits).await?);
    outcomes.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(outcomes)
}

async fn take_up(
    runner: &mut Runner,
    batch: Batch,
    destination: &Destination,
    limits: Limits,
    unload: bool,
    may_wait: bool,
) -> Result<Job> {
    let id = batch.id.clone();
    let mut opened = Opened::take_up(batch)?;
    let Opened { manifest, local, history, .. } = &mut opened;
    let target = destination.target(manifest, local)?;
    let wanted = limits.concurrency.unwrap_or(manifest.concurrency);
    let mut workload = manifest.workload(wanted);
    if may_wait && history.answered.contains(&true) && local.target.as_ref() == Some(&target) {
        workload.max_outage = Policy::new(&limits, manifest, local).max_outage;
    }
    let loaded = runner.connector.load(&target, &workload).await?;
    // The snapshot that has answered so far is the batch's model, whatever its alias means now.
    if history.snapshot.as_ref() != Some(&loaded.identity.name) {
        manifest.check_model(&loaded)?;
    }
    if manifest.adjustments.ignores(Setting::TemplateDate)
        && manifest.adjustments.template_date != Some(Utc::now().date_naive())
    {
        let warning = format!(
            "{id} began on another day, and the server's chat template puts today's date in each prompt"
        );
        runner.control.tell(Event::Warning(&warning));
    }
    if local.target.is_none() && limits.max_cost.is_none() {
        match local.max_cost {
            Some(cap) => runner.control.tell(Event::Note(&format!("{id} keeps its cap of ${cap}"))),
            None if manifest.backend == Backend::OpenRouter => runner.control.tell(Event::Warning(&format!(
                "{id} comes from elsewhere and names no spending cap; to set one, press Ctrl-C and give --max-cost"
            ))),
            None => {}
        }
    }
    let price = runner.connector.listing(&target).await?.and_then(|model| model.price);
    let concurrency = runner.concurrency(Some(wanted), &loaded);
    let handle = if unload && loaded.backend == Backend::Embedded {
        ModelHandle::Unloaded(target.clone())
    } else {
        ModelHandle::Loaded(loaded.into())
    };
    local.target = Some(target);
    if local.run.is_empty() {
        local.run.push(id);
    }
    Ok(opened.with_model(Reached { handle, concurrency, price }, &limits))
}
