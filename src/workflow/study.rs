//! The ready-made studies: which questions each asks, and with which settings.

use std::path::{Path, PathBuf};

use crate::batch::{self, Modes};
use crate::error::Result;
use crate::experiment::{Outcome, Plan, Repeat, prompts};
use crate::operations::Operation;
use crate::operations::generate::{self, Expressions, TableOptions};

/// Room for a model that repeats the question before its answer.
const TABLES_TOKENS: u32 = 32;
const WHITESPACE_TOKENS: u32 = 50;

/// The five operators in digits and in words, with `sample` values of x for each y.
pub(crate) fn tables(folder: &Path, sample: Option<usize>, seed: u64) -> Result<Plan> {
    let operations = generate::table(&TableOptions { sample, seed, ..TableOptions::default() })?;
    plan("tables", folder, operations, "few-shot", TABLES_TOKENS)
}

/// `originals`, or else generated expressions, each with a twin that is spaced differently.
/// `sample` takes so many of them, evenly spread.
pub(crate) fn whitespace(
    folder: &Path,
    originals: Option<Vec<Operation>>,
    sample: Option<usize>,
    seed: u64,
) -> Result<Plan> {
    let all = originals
        .map_or_else(|| generate::expressions(&Expressions { seed, ..Expressions::default() }), Ok)?;
    let count = sample.map_or(all.len(), |sample| sample.min(all.len()));
    let originals: Vec<_> = (0..count).map(|index| all[index * all.len() / count].clone()).collect();
    plan("whitespace", folder, generate::whitespace_twins(&originals, seed)?, "tagged", WHITESPACE_TOKENS)
}

fn plan(
    study: &'static str,
    folder: &Path,
    operations: Vec<Operation>,
    prompt: &str,
    max_tokens: u32,
) -> Result<Plan> {
    let mut plan = Plan::new(folder.into(), operations, prompts::named(prompt)?);
    plan.settings.modes = Modes::LlmOnly;
    plan.settings.sampling.thinking = Some(false);
    Ok(Plan { max_tokens: Some(max_tokens), repeat: Repeat::Reuse, study: Some(study), ..plan })
}

/// The files that a study's report reads: its batches, and those that retry their errors.
pub(crate) fn files(folder: &Path, outcomes: &[Outcome]) -> Result<Vec<PathBuf>> {
    let mut ids: Vec<_> = outcomes.iter().map(|outcome| outcome.progress.batch_id.clone()).collect();
    let mut files = Vec::new();
    // A retry is younger than the batch that it names, so one pass finds chains too.
    for batch in batch::list(folder)?.batches {
        let retried = batch.manifest.as_ref().and_then(|manifest| manifest.retry_of.as_ref());
        if ids.contains(&batch.id) || retried.is_some_and(|original| ids.contains(original)) {
            ids.push(batch.id);
            files.push(batch.path);
        }
    }
    Ok(files)
}
