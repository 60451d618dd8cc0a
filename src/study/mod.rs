//! Studies: the built-in ones, conducting one, and the analyses that a study can ask for.

mod built_in;
mod conduct;
mod limit;
mod slips;
mod stories;
mod tables;
mod thinking;
mod tools;
mod trust;
mod whitespace;

use std::path::PathBuf;

use self::built_in::read_stored;
pub(crate) use self::built_in::{BUILT_IN, open};
pub(crate) use self::conduct::Study;
pub(crate) use self::limit::{finish_searches, unfinished_searches};
use crate::analysis::{self, Options, Sources, Summary};
use crate::error::Result;
use crate::report::sections::{self, Section};
use crate::spec::Reporting;

/// The batches at `paths`, each with its study if it has one.
pub(crate) fn sources(paths: &[PathBuf]) -> Result<Sources> {
    Sources::find(paths, read_stored)
}

/// `options`, with what a study wants to show where they say nothing.
fn with_defaults(mut options: Options, study: &Reporting) -> Options {
    if options.by.is_empty() {
        options.by.clone_from(&study.by);
    }
    if options.conditions.is_empty() {
        options.conditions.clone_from(&study.conditions);
    }
    options.x = options.x.or(study.x.clone());
    options.cluster = options.cluster.or(study.cluster.clone());
    options.baseline = options.baseline.or(study.baseline.first().cloned());
    options.max_drop = options.max_drop.or(study.max_drop);
    options
}

pub(crate) fn report(sources: &Sources, options: Options) -> Result<(Summary, Section)> {
    // What one study wants to show would only get in the way among others.
    let studies = || sources.studies.iter().flatten();
    let newest =
        studies().next_back().filter(|newest| studies().all(|study| study.head.name == newest.head.name));
    let mut only = newest.map(|study| study.reporting.clone()).unwrap_or_default();
    if sources.studies.iter().any(|study| study.as_ref().is_none_or(|study| study.reporting != only)) {
        only = Reporting { conditions: Vec::new(), baseline: Vec::new(), max_drop: None, ..only };
    }
    let (mut summary, answers) = analysis::summarize(sources, &with_defaults(options, &only))?;
    if sources.is_whole() && summary.selection.is_empty() {
        for (_, label) in limit::unfinished_in(&answers) {
            summary.notes.warn_of(label, "The search of {} is unfinished. Finish it with llmcalc resume.");
        }
    }
    let analyses = [
        ("whitespace", whitespace::analyse(&summary, &answers)),
        ("limits", limit::analyse(&answers)),
        ("trust", trust::analyse(&answers)),
        ("tools", tools::analyse(&answers)),
        ("thinking", thinking::analyse(&answers)),
        ("slips", slips::analyse(&answers)),
        ("stories", stories::analyse(&answers)),
    ];
    let mut parts = vec![tables::section(&summary, &answers)];
    for (name, (section, json)) in analyses {
        summary.studies.insert(name.into(), json);
        parts.push(section);
    }
    let whole = sections::whole(&summary, parts, only.figure.as_deref());
    Ok((summary, whole))
}
