//! Finishing batches that exist.

use std::collections::BTreeSet;

use chrono::Utc;

use super::destination::Destination;
use super::job::{Job, Opened};
use super::money::{Estimate, Pricing};
use super::outcome::Outcome;
use super::retry::Policy;
use super::runner::Runner;
use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{Setting, Target};
use crate::spec::Limits;

/// Finishes `batches`. One that cannot be taken up does not keep the others from running.
pub(crate) async fn resume(
    runner: &mut Runner,
    batches: Vec<Batch>,
    destination: &Destination,
    limits: Limits,
) -> Result<Vec<Outcome>> {
    let manifests = batches.iter().filter_map(|batch| batch.manifest.as_ref());
    let unload = manifests.filter(|manifest| !manifest.backend.capabilities().is_parallel).count() > 1;
    let (mut jobs, mut outcomes, mut first_error) = (Vec::new(), Vec::new(), None);
    // Waiting for one server must not hold up batches that are elsewhere.
    let server = |batch: &Batch| match batch.local().ok()?.target? {
        Target::Server { base_url, .. } => Some(base_url),
        _ => None,
    };
    let on_one_server = batches.windows(2).all(|pair| server(&pair[0]) == server(&pair[1]));
    for batch in batches {
        let may_wait = on_one_server && first_error.is_none();
        match take_up(runner, batch.clone(), destination, limits, may_wait).await {
            Ok(mut job) => {
                if unload {
                    job.model.unload(job.local.target.as_ref());
                }
                jobs.push(job);
            }
            Err(error) => {
                outcomes.push(Outcome::unreached(&batch, &error));
                first_error.get_or_insert(error);
            }
        }
    }
    if let Some(error) = first_error.filter(|_| jobs.is_empty()) {
        let reasons: Vec<_> = outcomes.into_iter().filter_map(|outcome| outcome.stopped).collect();
        return Err(Error::new(error.kind(), reasons.join("\n")));
    }
    Pricing::give(&limits, jobs.iter_mut().map(|job| &mut job.model.pricing).collect());
    for job in jobs.iter().filter(|job| job.local.max_cost.is_some()) {
        job.model.pricing.check_cap(&job.manifest.model.name)?;
    }
    let estimate = Estimate::of_jobs(&jobs)?;
    if estimate.is_paid() {
        let has_cap = jobs.iter().all(|job| job.local.max_cost.is_some() || !job.model.pricing.is_paid());
        runner.open("The resume makes", &estimate, has_cap).await?;
    }
    runner.allow_connections(jobs.iter().map(|job| job.model.concurrency))?;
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
    may_wait: bool,
) -> Result<Job> {
    let id = batch.id.clone();
    let mut opened = Opened::take_up(batch.clone())?;
    let Opened { manifest, local, history, .. } = &mut opened;
    let has_answered = history.answered.contains(&true);
    let patience = (may_wait && has_answered).then(|| Policy::new(&limits, manifest, local).max_outage);
    let (target, model) = runner.reach_again(&batch, local, destination, &limits, patience).await?;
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
            None if manifest.backend.capabilities().has_account => runner.control.tell(Event::Warning(&format!(
                "{id} comes from elsewhere and names no spending cap; to set one, press Ctrl-C and give --max-cost"
            ))),
            None => {}
        }
    }
    local.target = Some(target);
    Ok(opened.with_model(model, &limits))
}
