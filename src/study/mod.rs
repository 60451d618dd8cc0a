//! The ready-made studies. Each is a file here, and an entry in [`STUDIES`].

mod definition;
mod tables;
mod whitespace;

use std::path::{Path, PathBuf};

pub(crate) use self::definition::{Choices, Study};
use crate::analysis::sections::{self, Section};
use crate::analysis::{self, Options, Rows, Summary};
use crate::batch;
use crate::error::Result;
use crate::experiment::Outcome;

pub(crate) static STUDIES: [&Study; 2] = [&tables::TABLES, &whitespace::WHITESPACE];

fn with_studies(options: Options) -> Options {
    Options { studies: STUDIES.iter().map(|study| (study.name, study.scoring)).collect(), ..options }
}

/// The answers in the batches at `paths`, judged as [`report`] judges them.
pub(crate) fn answers(paths: &[PathBuf], options: Options) -> Result<Rows> {
    Rows::open(paths, with_studies(options))
}

/// Scores the batches at `paths`, each as its study wants if it has one.
pub(crate) fn report(paths: &[PathBuf], options: Options) -> Result<(Summary, Section)> {
    let (mut summary, answers) = analysis::summarize(paths, &with_studies(options))?;
    let mut parts = Vec::new();
    for study in STUDIES {
        let (section, results) = (study.analyse)(&summary, &answers);
        summary.studies.extend(results.map(|results| (study.name.into(), results)));
        parts.push(section);
    }
    let whole = sections::whole(&summary, parts);
    Ok((summary, whole))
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
