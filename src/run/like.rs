//! Asking another model what a batch asked.

use std::path::Path;

use super::plan::Plan;
use crate::batch::{self, Batch, Manifest};
use crate::error::{Error, Result};

/// The plan that asks the questions of the batch `name` with its prompts and settings, into `folder`, and
/// what the user should know of it. `name` is an id in `folder`, a batch's file, or a folder or an export
/// whose batches all asked alike.
pub(crate) fn plan_like(folder: &Path, name: &str) -> Result<(Plan, Vec<String>)> {
    let batch = named_batch(folder, name)?;
    // A retry has only some of the questions.
    if let Some(original) = batch.manifest.as_ref().and_then(|manifest| manifest.retry_of.as_ref()) {
        return Err(Error::input(format!(
            "{} only retries some questions of {original}; name that batch",
            batch.id
        )));
    }
    let Some(manifest) = batch.manifest.clone() else {
        return Err(Error::input(format!(
            "{0} has no side files, so its prompts and settings are unknown; `llmcalc run {0}` asks its questions with your own",
            batch.path.display()
        )));
    };
    batch.verify_operations()?;
    let (mut settings, mut warnings) = (manifest.shared_settings(), Vec::new());
    settings.sampling.fast = false;
    if let Some(provider) = settings.sampling.provider.take() {
        warnings.push(format!("{} was pinned to the provider {provider}, which is left open here", batch.id));
    }
    if let Some(fault) = settings.fault {
        warnings.push(format!(
            "as in {}, the model is shown the calculator's results with {}",
            batch.id,
            fault.described()
        ));
    }
    if let Some(extra) = &settings.sampling.extra_body {
        warnings.push(format!(
            "as in {}, each request has the further fields {}",
            batch.id,
            serde_json::json!(extra)
        ));
    }
    let operations = batch.operations()?.collect::<Result<_>>()?;
    let plan = Plan {
        max_tokens: Some(settings.sampling.max_tokens),
        settings,
        round: manifest.round,
        study: manifest.study,
        study_file: manifest.study_file,
        ..Plan::new(folder.into(), operations, manifest.prompts)
    };
    Ok((plan, warnings))
}

/// The batch with the id `name` in `folder`, or the one at that path.
pub(crate) fn named_batch(folder: &Path, name: &str) -> Result<Batch> {
    if Path::new(name).exists() { only_batch(Path::new(name)) } else { Batch::find(folder, name) }
}

fn only_batch(path: &Path) -> Result<Batch> {
    let mut batches = batch::find(&[path.into()])?.batches;
    if batches.len() > 1 {
        batches.retain(|batch| batch.manifest.as_ref().is_some_and(|manifest| manifest.retry_of.is_none()));
    }
    let asking = |manifest: &Manifest| (manifest.operations_sha256.clone(), manifest.settings_id());
    let differs =
        |batch: &&Batch| batch.manifest.as_ref().map(asking) != batches[0].manifest.as_ref().map(asking);
    if let Some(other) = batches.iter().find(differs) {
        return Err(Error::input(format!(
            "{}: its batches did not all ask alike; name one, such as {} or {}",
            path.display(),
            batches[0].path.display(),
            other.path.display()
        )));
    }
    batches.pop().ok_or_else(|| {
        Error::input(format!("{}: there is no batch with side files here; name one", path.display()))
    })
}
