//! Studies: their files, and the analyses that a file can ask for.

mod definition;
mod file;
mod limit;
mod questions;
mod tables;
mod trust;
mod whitespace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(crate) use self::definition::{BUILT_IN, Study};
use self::file::Analysis;
pub(crate) use self::file::File;
use crate::analysis::{self, Options, Rows, Summary};
use crate::batch;
use crate::error::Result;
use crate::report::sections::{self, Section};
use crate::run::Outcome;

/// The studies of the batches at `paths`, each as its latest batch has it, or else as it is built in.
fn studies_at(paths: &[PathBuf]) -> Result<HashMap<String, Study>> {
    let mut texts = HashMap::new();
    for manifest in batch::find(paths)?.batches.into_iter().filter_map(|batch| batch.manifest) {
        let Some(name) = manifest.study else { continue };
        let built_in = BUILT_IN.iter().find(|(own, _)| *own == name).map(|(_, text)| String::from(*text));
        // A later release may write a study that this one cannot read. Its batches still open.
        let stored = manifest.study_file.filter(|text| Study::parse(text, name.as_ref()).is_ok());
        texts.extend(stored.or(built_in).map(|text| (name, text)));
    }
    texts
        .into_iter()
        .map(|(name, text)| Study::parse(&text, name.as_ref()).map(|study| (name, study)))
        .collect()
}

fn with_scoring(options: Options, studies: &HashMap<String, Study>) -> Result<Options> {
    let scoring = studies.iter().map(|(name, study)| Ok((name.clone(), study.scoring()?)));
    Ok(Options { studies: scoring.collect::<Result<_>>()?, ..options })
}

/// The answers in the batches at `paths`, judged as [`report`] judges them.
pub(crate) fn answers(paths: &[PathBuf], options: Options) -> Result<Rows> {
    Rows::open(paths, with_scoring(options, &studies_at(paths)?)?)
}

/// Scores the batches at `paths`, each as its study wants if it has one. A `current` study counts in
/// place of what its batches have kept of it.
pub(crate) fn report(
    paths: &[PathBuf],
    options: Options,
    current: Option<Study>,
) -> Result<(Summary, Section)> {
    let mut studies = studies_at(paths)?;
    studies.extend(current.map(|study| (study.name.clone(), study)));
    let mut options = with_scoring(options, &studies)?;
    // What one study wants to show would only get in the way among other batches.
    let only = options.studies.values().next().filter(|_| studies.len() == 1).cloned().unwrap_or_default();
    if options.by.is_empty() {
        options.by = only.by;
    }
    let (mut summary, answers) = analysis::summarize(paths, &options)?;
    let with = |analysis| {
        Vec::from_iter(
            studies
                .iter()
                .filter(|(_, study)| study.file.analysis == Some(analysis))
                .map(|(name, _)| &**name),
        )
    };
    let (spaces, effects) = whitespace::analyse(&summary, &answers, &with(Analysis::Whitespace));
    let longest = |study: Option<&str>| studies.get(study?)?.file.search.as_ref()?.max_digits;
    let ((searches, limits), (faults, trust)) = (limit::analyse(&answers, longest), trust::analyse(&answers));
    let parts = vec![tables::section(&summary, &answers, &with(Analysis::Tables)), spaces, searches, faults];
    summary.studies.extend([
        ("whitespace".into(), effects),
        ("limits".into(), limits),
        ("trust".into(), trust),
    ]);
    let mut whole = sections::whole(&summary, parts);
    whole.figures.sort_by_key(|figure| Some(figure.name()) != only.figure.as_deref());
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
