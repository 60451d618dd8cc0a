//! Asking again, into a new batch, what the infrastructure failed.

use std::collections::BTreeSet;
use std::path::Path;

use super::destination::Destination;
use super::plan::{Plan, Repeat};
use super::retry::Limits;
use super::retry::Policy;
use crate::batch::{self, Batch, Reader};
use crate::error::{Error, Result};
use crate::model::Target;

/// The plan that asks again what the infrastructure failed in the batch `id`, and where to send it.
pub(crate) fn retry_plan(
    folder: &Path,
    id: &str,
    destination: &Destination,
    mut limits: Limits,
    repeat: Repeat,
) -> Result<(Plan, Target)> {
    let batch = Batch::find(folder, id)?;
    let manifest = batch.own_manifest()?.clone();
    batch.verify_operations()?;
    let mut failed = BTreeSet::new();
    for observation in Reader::new(&batch).observations()? {
        let observation = observation?;
        if observation.faults()?.iter().flatten().any(|fault| !fault.is_models_doing()) {
            failed.extend(observation.index);
        }
    }
    if repeat == Repeat::Refuse {
        for retry in batch::list(folder)?.batches {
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
