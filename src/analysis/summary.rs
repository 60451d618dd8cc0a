//! The summary of a set of batches, which is also the `--json` document.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};

use super::answers::{Answers, Group};
use super::compare::{self, Comparison, Kind};
use super::evidence::Evidence;
use super::heatmap::{self, Heatmap};
use super::load::load;
use super::options::Options;
use super::origin::{self, BatchInfo, Setup};
use super::score::Score;
use crate::batch::{self, Damaged, Fault, Listing};
use crate::error::{Error, Result};
use crate::number::Number;
use crate::text::counted;

/// Everything that a report says. `docs/reports.md` describes its JSON, which only ever gains fields.
#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub(crate) records: u64,
    pub(crate) tolerance: Option<Number>,
    pub(crate) compare: Option<String>,
    pub(crate) scores: Vec<Score>,
    pub(crate) comparisons: Vec<Comparison>,
    /// The results of studies, under their names.
    #[serde(flatten)]
    pub(crate) studies: Map<String, Value>,
    /// What a reader must know to take the figures rightly.
    pub(crate) notes: Vec<String>,
    pub(crate) setups: Vec<Setup>,
    pub(crate) batches: Vec<BatchInfo>,
    pub(crate) heatmaps: Vec<Heatmap>,
    /// For each score, if [`Options::evidence`] asked for it.
    #[serde(skip)]
    pub(crate) evidence: Vec<Evidence>,
    /// The batches that are left out.
    #[serde(skip)]
    pub(crate) damaged: Vec<Damaged>,
}

/// Scores the batches at `paths`: JSONL or Parquet files, or folders of them.
pub(crate) fn summarize(paths: &[PathBuf], options: &Options) -> Result<(Summary, Answers)> {
    let Listing { batches: sources, damaged } = batch::find(paths)?;
    if sources.is_empty() {
        Damaged::all(&damaged)?;
        let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        return Err(Error::input(format!(
            "{}: there is no batch here; name a batch or its folder, or start one with `llmcalc run`",
            paths.join(", ")
        )));
    }
    let studies = sources.iter().filter_map(|batch| batch.manifest.as_ref()?.study.as_deref());
    let compare =
        options.compare.as_deref().or(studies.filter_map(|study| options.scoring(Some(study)).compare).min());
    let (mut answers, spool) = load(&sources, options, compare)?;
    let kept_apart = origin::label(&mut answers.setups);
    let comparisons = compare::comparisons(&answers, compare)?;
    let score = |group: &Group| Score::of(group, &answers.setups[group.setup], &answers.names);
    let scores: Vec<_> = answers.groups.iter().map(score).collect();

    let left_out =
        damaged.iter().map(|batch| format!("{} is left out, because its manifest cannot be read.", batch.id));
    let mut notes: Vec<_> = left_out.chain(batch_notes(&answers)).collect();
    notes.extend(pooling_notes(&answers, &kept_apart, &scores, &comparisons));
    notes.extend(answer_notes(&answers));
    if let Some(tag) =
        options.compare.as_ref().filter(|_| !comparisons.iter().any(|test| test.kind == Kind::Tag))
    {
        notes.push(format!(
            "--compare {tag} found no pairs: it takes questions that differ in the tag \"{tag}\" and share a \"pair\" tag."
        ));
    }
    let summary = Summary {
        records: answers.batches.iter().map(|batch| batch.records).sum(),
        tolerance: options.tolerance.clone(),
        compare: compare.map(String::from),
        scores,
        comparisons,
        studies: Map::new(),
        notes,
        setups: answers.setups.clone(),
        batches: answers.batches.clone(),
        heatmaps: heatmap::heatmaps(&answers, options),
        evidence: spool
            .map(|spool| spool.collect(&answers.groups, &answers.names))
            .transpose()?
            .unwrap_or_default(),
        damaged,
    };
    Ok((summary, answers))
}

fn batch_notes(answers: &Answers) -> Vec<String> {
    let mut notes = Vec::new();
    for BatchInfo { id, records, operations, retry_of, depth, .. } in &answers.batches {
        if let Some(operations) = operations.filter(|operations| records < operations) {
            notes.push(format!(
                "{id} is unfinished: {records} of {operations} records. Finish it with llmcalc resume."
            ));
        }
        if let Some(original) = retry_of.as_ref().filter(|_| *depth == 0) {
            notes.push(format!(
                "{id} retries {original}, which is not in this report with the same settings, so it stands in for nothing."
            ));
        }
    }
    let bare: Vec<_> = answers.batches.iter().filter(|batch| batch.operations.is_none()).collect();
    if let Some(first) = bare.first() {
        let others = if bare.len() > 1 { format!(" and {} more", bare.len() - 1) } else { String::new() };
        notes.push(format!("Without side files, the completeness of {}{others} is unknown.", first.id));
    }
    if answers.replaced > 0 {
        notes.push(format!(
            "Retry batches stand in for {} that they asked again.",
            counted(answers.replaced, "answer")
        ));
    }
    notes
}

fn pooling_notes(
    answers: &Answers,
    kept_apart: &[String],
    scores: &[Score],
    tests: &[Comparison],
) -> Vec<String> {
    let mut notes = Vec::new();
    for model in kept_apart {
        notes
            .push(format!("The batches of {model} differ in prompts or settings, so they are scored apart."));
    }
    for Setup { label, batches, .. } in answers.setups.iter().filter(|setup| setup.settings.is_none()) {
        if batches.len() > 1 {
            notes.push(format!(
                "{label} pools {} without side files, whose prompts and settings are unknown and may differ.",
                counted(batches.len(), "batch")
            ));
        }
    }
    for Setup { label, ignored_settings, .. } in
        answers.setups.iter().filter(|setup| !setup.ignored_settings.is_empty())
    {
        let names = Vec::from_iter(ignored_settings.iter().map(String::as_str)).join(", ");
        notes.push(format!(
            "These settings were not in force for {label}, whose backend ignores them: {names}."
        ));
    }
    let mut different: Vec<_> =
        tests.iter().flat_map(|test| &test.different_settings).map(String::as_str).collect();
    different.sort_unstable();
    different.dedup();
    if !different.is_empty() {
        notes.push(format!(
            "Some of the compared runs were not asked alike: they differ in {}.",
            different.join(", ")
        ));
    }
    if scores.iter().any(|score| score.scored() > score.questions) {
        notes.push(
            "Some questions were asked more than once. Each counts once: accuracy takes the mean of its answers, and \
             paired tests the first."
                .into(),
        );
    }
    notes
}

fn answer_notes(answers: &Answers) -> Vec<String> {
    let mut notes = Vec::new();
    if answers.unscorable > 0 {
        notes.push(format!(
            "Left out for want of a correct result: {}.",
            counted(answers.unscorable, "record")
        ));
    }
    let rows = || answers.groups.iter().flat_map(|group| &group.rows);
    let differ = rows().filter(|row| row.rules_differ).count() as u64;
    if differ > 0 {
        notes.push(format!(
            "The rules stated and last take different numbers from {} of {}.",
            differ,
            counted(rows().count() as u64, "answer")
        ));
    }
    let worded =
        |models_doing| rows().filter(|row| row.fault == Some(Fault::Worded { models_doing })).count();
    let (model, infrastructure) = (worded(true), worded(false));
    if model + infrastructure > 0 {
        notes.push(format!(
            "Errors in another program's wording were sorted by their words: {model} as the model's doing, \
             {infrastructure} as the infrastructure's."
        ));
    }
    if let Some(most) =
        answers.setups.iter().filter_map(|setup| setup.concurrency).max().filter(|most| *most > 1)
    {
        notes.push(format!(
            "Latencies were taken with concurrency up to {most}, so they are not a lone call's. \
             Run with --concurrency 1 to measure that."
        ));
    }
    notes
}
