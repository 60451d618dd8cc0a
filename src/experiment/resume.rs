//! Finishing batches that exist.

use std::collections::BTreeSet;

use chrono::Utc;

use super::destination::Destination;
use super::job::{Job, Limits, Opened, Reached, Seat};
use super::outcome::Outcome;
use super::run::{Runner, allow_connections};
use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::events::{Event, Progress};
use crate::model::{Backend, Setting};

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
) -> Result<Job> {
    let id = batch.id.clone();
    let mut opened = Opened::take_up(batch)?;
    let Opened { manifest, local, past, .. } = &mut opened;
    let target = destination.target(manifest, local)?;
    let wanted = limits.concurrency.unwrap_or(manifest.concurrency);
    let loaded = runner.connector.load(&target, &manifest.needs(wanted)).await?;
    // The snapshot that has answered so far is the batch's model, whatever its alias means now.
    if past.snapshot.as_ref() != Some(&loaded.identity.name) {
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
    let price = runner.connector.listing(&target).await?.and_then(|model| model.price);
    let concurrency = runner.concurrency(Some(wanted), &loaded);
    let seat = if unload && loaded.backend == Backend::Embedded {
        Seat::Unloaded(target.clone())
    } else {
        Seat::Loaded(loaded)
    };
    local.target = Some(target);
    if local.run.is_empty() {
        local.run.push(id);
    }
    Ok(opened.with_model(Reached { seat, concurrency, price }, &limits))
}
