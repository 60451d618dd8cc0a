//! The summary of a set of batches, which is also the `--json` document.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::{Map, Value};

use super::answers::{Answers, Group};
use super::calls::Thought;
use super::compare::{self, Comparison, Kind, Unpaired};
use super::evidence::{Evidence, Spool};
use super::heatmap::{self, Heatmap};
use super::labels;
use super::load::{Judged, Pass, load};
use super::options::Options;
use super::score::Score;
use super::setups::Setup;
use super::slices::{self, Grouped};
use super::sources::{BatchInfo, Sources};
use crate::batch::{Damaged, Fault, Mode};
use crate::error::Result;
use crate::spec::{Spec, Tolerance};
use crate::text::counted;

/// Everything that a report says. `docs/reports.md` describes its JSON, which only ever gains fields.
#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub(crate) records: u64,
    pub(crate) tolerance: Option<Tolerance>,
    pub(crate) compare: Option<String>,
    /// Each `NAME=VALUE` that selected the answers.
    pub(crate) selection: Vec<String>,
    pub(crate) scores: Vec<Score>,
    /// Those of `--by`.
    pub(crate) groups: Vec<Grouped>,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) unpaired: Vec<Unpaired>,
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

impl Summary {
    /// The scores of each setup, with their indices, from the best setup to the worst. They are ranked in
    /// the [leading mode](Self::leading_mode). Those that are set apart are left out.
    pub(crate) fn ranked(&self) -> Vec<Vec<(usize, &Score)>> {
        self.every_setup().into_iter().filter(|scores| !scores[0].1.set_apart).collect()
    }

    /// The same with those.
    pub(crate) fn every_setup(&self) -> Vec<Vec<(usize, &Score)>> {
        let all: Vec<_> = self.scores.iter().enumerate().collect();
        let mut setups: Vec<_> = all.chunk_by(|a, b| a.1.label == b.1.label).map(Vec::from).collect();
        let mode = self.leading_mode();
        let accuracy = |scores: &[(usize, &Score)]| {
            let score = scores.iter().find(|(_, score)| score.mode == mode && !score.is_mostly_cut_off());
            score.and_then(|(_, score)| score.accuracy).map_or(-1.0, |accuracy| accuracy.value)
        };
        setups.sort_by(|a, b| accuracy(b).total_cmp(&accuracy(a)));
        setups
    }

    /// The mode that most setups were run in, and else the one without the calculator.
    pub(crate) fn leading_mode(&self) -> Mode {
        let count =
            |mode: &Mode| self.scores.iter().filter(|score| score.mode == *mode && !score.set_apart).count();
        Mode::BOTH.into_iter().rev().max_by_key(count).unwrap_or(Mode::LlmOnly)
    }
}

/// The tag whose values are compared, and the one value that the others are compared with.
pub(super) fn compared<'a>(
    studies: impl Iterator<Item = &'a Spec>,
    options: &'a Options,
) -> (Option<&'a str>, Option<&'a str>) {
    let own = studies.filter_map(|study| {
        Some((study.reporting.compare.as_deref()?, study.reporting.reference.as_deref()))
    });
    let wanted = options.compare.as_deref();
    let (tag, reference) = own.filter(|(tag, _)| wanted.is_none_or(|wanted| wanted == *tag)).min().unzip();
    (wanted.or(tag), reference.flatten())
}

pub(crate) fn summarize(sources: &Sources, options: &Options) -> Result<(Summary, Answers)> {
    let (compare, reference) = compared(sources.studies.iter().flatten().map(AsRef::as_ref), options);
    let mut spool = options.evidence.then(Spool::new).transpose()?;
    let mut keep_text = |judged: &Judged<'_>| spool.as_mut().map_or(Ok(()), |spool| spool.add(judged));
    let mut answers = load(sources, options, compare, Pass::Keep(&mut keep_text))?;
    let kept_apart = labels::label(&mut answers.setups);
    let comparisons = compare::comparisons(&answers, compare, reference, options.evidence)?;
    let unpaired = compare::unpaired(&answers, &comparisons);
    let score = |group: &Group| Score::of(group, &answers.setups[group.setup], &answers.names);
    let scores: Vec<_> = answers.groups.iter().map(score).collect();

    let mut notes = damage_notes(&answers);
    if sources.is_whole() {
        notes.extend(batch_notes(&answers));
    }
    let tolerances: HashSet<_> = answers.setups.iter().map(|setup| &setup.judging.tolerance).collect();
    let tolerance = if tolerances.len() == 1 {
        answers.setups[0].judging.tolerance.clone()
    } else {
        options.tolerance.clone()
    };
    for Setup { label, judging, .. } in &answers.setups {
        if let (Some(own), None) = (&judging.tolerance, &tolerance) {
            notes.push(format!("{label} is judged with its study's tolerance of {own}."));
        }
    }
    notes.extend(pooling_notes(&answers, &kept_apart, &scores, &comparisons));
    notes.extend(unpaired_notes(&unpaired));
    notes.extend(thinking_notes(&answers));
    notes.extend(answer_notes(&answers));
    if let Some(tag) =
        options.compare.as_ref().filter(|_| !comparisons.iter().any(|test| test.kind == Kind::Tag))
    {
        notes.push(format!(
            "--compare {tag} found no pairs: it takes questions that differ in the tag \"{tag}\" and share a \"pair\" tag."
        ));
    }
    let summary = Summary {
        records: match &sources.selection {
            Some(selection) => selection.iter().map(|selected| selected.operations.len() as u64).sum(),
            None => answers.batches.iter().map(|batch| batch.records).sum(),
        },
        tolerance,
        compare: compare.map(String::from),
        selection: options.conditions.iter().map(ToString::to_string).collect(),
        scores,
        groups: slices::grouped(&answers, &options.by)?,
        comparisons,
        unpaired,
        studies: Map::new(),
        notes,
        setups: answers.setups.clone(),
        batches: answers.batches.clone(),
        heatmaps: heatmap::heatmaps(&answers),
        evidence: spool
            .map(|spool| spool.collect(&answers.groups, &answers.names))
            .transpose()?
            .unwrap_or_default(),
        damaged: answers.damaged.clone(),
    };
    Ok((summary, answers))
}

fn damage_notes(answers: &Answers) -> Vec<String> {
    let note = |Damaged { id, .. }: &Damaged| match answers.batches.iter().find(|batch| batch.id == *id) {
        None => format!("{id} is left out, because its manifest cannot be read."),
        Some(BatchInfo { records: 0, .. }) => format!("{id} is left out, because it cannot be read."),
        Some(_) => format!("The damaged lines of {id} are left out."),
    };
    let mut notes: Vec<_> = answers.damaged.iter().map(note).collect();
    notes.dedup();
    notes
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
        let only_retries = answers.batches.iter().all(|batch| batch.depth > 0 || !batch.fills)
            && answers.batches.iter().any(|batch| batch.depth > 0);
        let which = if only_retries { "Retry" } else { "Later" };
        notes.push(format!(
            "{which} batches stand in for {} that they asked again.",
            counted(answers.replaced, "answer")
        ));
    }
    if answers.corrected > 0 {
        let records = counted(answers.corrected, "record");
        notes.push(format!("The result in {records} has been corrected since, and the newest counts."));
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
    for setup in answers.setups.iter().filter(|setup| !setup.ignored_settings.is_empty()) {
        let mut siblings = answers.setups.iter().filter(|other| other.model == setup.model);
        let is_shared = siblings.all(|other| other.ignored_settings == setup.ignored_settings);
        let note = format!(
            "These settings were not in force for {}, whose backend ignores them: {}.",
            if is_shared { &setup.model } else { &setup.label },
            Vec::from_iter(setup.ignored_settings.iter().map(String::as_str)).join(", ")
        );
        notes.extend((!notes.contains(&note)).then_some(note));
    }
    for setup in answers.setups.iter().filter(|setup| !setup.penalties_in_force.is_empty()) {
        notes.push(format!(
            "{} ran under its server's own penalty on repeated tokens, which could not be turned off and can change digits: {}.",
            setup.label,
            Vec::from_iter(setup.penalties_in_force.iter().map(String::as_str)).join(", ")
        ));
    }
    if answers.setups.iter().any(Setup::is_adaptive) {
        notes.push("A search asks where a model is unsure, so its share of right answers is no accuracy, and none is given.".into());
    }
    if answers.setups.iter().any(|setup| setup.fault().is_some()) {
        notes.push(
            "Answers to a faulty calculator are in no accuracy, and in no test against ordinary ones.".into(),
        );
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
    if scores.iter().any(|score| score.scored() > score.questions && !score.set_apart) {
        notes.push(
            "Some questions were asked more than once. Each counts once: accuracy and paired tests take the mean of \
             all its answers."
                .into(),
        );
    }
    notes
}

/// A sentence for each reason, which names the first two setups that it applies to.
fn unpaired_notes(unpaired: &[Unpaired]) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    unpaired.iter().for_each(|setups| by_reason.entry(setups.reason).or_default().push(setups));
    let note = |(reason, all): (&str, Vec<&Unpaired>)| {
        let more = if all.len() > 1 {
            format!(" The same goes for {} of setups.", counted(all.len() - 1, "more pair"))
        } else {
            String::new()
        };
        format!("{} and {} cannot be paired: {reason}.{more}", all[0].a, all[0].b)
    };
    by_reason.into_iter().map(note).collect()
}

/// Where a model did not think as it was meant to, so that its modes may differ in more than the calculator.
fn thinking_notes(answers: &Answers) -> Vec<String> {
    let mut notes = Vec::new();
    for (index, setup) in answers.setups.iter().enumerate() {
        let groups =
            answers.groups.iter().filter(|group| group.setup == index && group.asked().next().is_some());
        let has = |group: &Group, thought| group.rows.iter().any(|row| row.thought == thought);
        let (thinking, silent): (Vec<_>, Vec<_>) = groups.partition(|group| has(group, Thought::AtFirst));
        let is_on = *setup.setting("thinking") == true
            && *setup.setting("thinking_budget") != 0
            && !setup.ignored_settings.contains("thinking");
        let label = &setup.label;
        notes.extend(match silent.last() {
            Some(group) if has(group, Thought::Later) => Some(format!(
                "{label} never reasoned before it used the calculator, though it did afterwards, so its modes did not think alike."
            )),
            Some(group) if !thinking.is_empty() => Some(format!(
                "Thinking was on for {label}, but no reply had any reasoning in the mode {}, so its modes did not think alike.",
                group.mode.name()
            )),
            Some(_) if is_on => Some(format!("Thinking was on for {label}, but no reply had any reasoning.")),
            _ => None,
        });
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
            "The rules stated and last take different numbers from {} of {}. To read them, use llmcalc answers --rules-differ.",
            differ,
            counted(rows().count() as u64, "answer")
        ));
    }
    let shortened = rows().filter(|row| row.is_shortened).count() as u64;
    if shortened > 0 {
        notes.push(format!(
            "Right only because a quotient or a function's value may be rounded or cut: {}. To require every digit, use --tolerance 0.",
            counted(shortened, "answer")
        ));
    }
    let unrun = rows().filter(|row| row.fault == Some(Fault::CallNotRun)).count();
    if unrun > 0 {
        notes.push(format!(
            "The reply is a tool call that was never run in {}, which count as the infrastructure's errors.",
            counted(unrun, "answer")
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
