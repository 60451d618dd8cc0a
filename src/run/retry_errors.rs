//! Asking again, into a new batch, what the infrastructure failed.

use std::collections::BTreeSet;
use std::path::Path;

use super::destination::Destination;
use super::runner::Runner;
use super::start::Run;
use crate::batch::{self, Batch, Reader};
use crate::error::{Error, Result};
use crate::operations::Operation;

/// The operations that the infrastructure failed in `batch`. Unless `anew`, a batch that has a retry is refused.
pub(crate) fn failed_operations(folder: &Path, batch: &Batch, anew: bool) -> Result<Vec<Operation>> {
    batch.verify_operations()?;
    let mut failed = BTreeSet::new();
    for observation in Reader::new(batch).observations()? {
        let observation = observation?;
        if observation.faults()?.iter().flatten().any(|fault| !fault.is_models_doing()) {
            failed.extend(observation.index);
        }
    }
    if !anew {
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
    operations.map(|(_, operation)| operation).collect()
}

impl Run {
    /// Adds the draft of a batch that retries `batch`.
    pub(crate) async fn add_retry(
        &mut self,
        runner: &mut Runner,
        batch: &Batch,
        destination: &Destination,
    ) -> Result<()> {
        self.add_again(runner, batch, destination).await?.manifest.retry_of = Some(batch.id.clone());
        Ok(())
    }
}
