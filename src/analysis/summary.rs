//! The summary of a set of batches, which is also the `--json` document.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use serde_json::{Map, Value};

use super::answers::{Answers, Group};
use super::axis::Axis;
use super::compare::{self, Comparison, Kind, Unpaired};
use super::evidence::{Evidence, Spool};
use super::gate::{self, BaselineTest};
use super::heatmap::{self, Heatmap};
use super::labels;
use super::load::{Judged, Pass, load};
use super::notes::{self, Notes};
use super::options::Options;
use super::score::Score;
use super::setups::Setup;
use super::slices::{self, Grouped};
use super::sources::{BatchInfo, Sources};
use super::sweep::Sweep;
use crate::batch::{Damaged, Mode};
use crate::error::Result;
use crate::spec::{Spec, Tolerance};

/// Everything that a report says. `docs/fields.md` describes its JSON, which only ever gains fields.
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
    pub(crate) x: Option<Axis>,
    /// Those of `--baseline`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) verdicts: Vec<BaselineTest>,
    pub(crate) max_drop: Option<f64>,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) unpaired: Vec<Unpaired>,
    /// The results of studies, under their names.
    #[serde(flatten)]
    pub(crate) studies: Map<String, Value>,
    pub(crate) notes: Notes,
    pub(crate) setups: Vec<Setup>,
    pub(crate) batches: Vec<BatchInfo>,
    pub(crate) heatmaps: Vec<Heatmap>,
    /// For each score, if [`Options::evidence`] asked for it.
    #[serde(skip)]
    pub(crate) evidence: Vec<Evidence>,
    #[serde(skip)]
    pub(crate) sweep: Sweep,
    /// The batches that are left out.
    #[serde(skip)]
    pub(crate) damaged: Vec<Damaged>,
}

impl Summary {
    /// The scores of each setup, with their indices, from the best setup to the worst. They are ranked in
    /// the [leading mode](Self::leading_mode), for one set of questions after another. Those that are set apart are
    /// left out.
    pub(crate) fn ranked(&self) -> Vec<Vec<(usize, &Score)>> {
        self.every_setup().into_iter().filter(|scores| !scores[0].1.set_apart).collect()
    }

    /// The same with those.
    pub(crate) fn every_setup(&self) -> Vec<Vec<(usize, &Score)>> {
        let all: Vec<_> = self.scores.iter().enumerate().collect();
        let mut setups: Vec<_> = all.chunk_by(|a, b| a.1.label == b.1.label).map(Vec::from).collect();
        let mode = self.leading_mode();
        let accuracy = |scores: &[(usize, &Score)], mode| {
            let score = scores.iter().find(|(_, score)| score.mode == mode && !score.is_mostly_cut_off());
            score.and_then(|(_, score)| score.accuracy).map_or(-1.0, |accuracy| accuracy.value)
        };
        let set = |scores: &[(usize, &Score)]| scores[0].1.question_set;
        setups.sort_by(|a, b| {
            let by = |mode| accuracy(b, mode).total_cmp(&accuracy(a, mode));
            set(a).cmp(&set(b)).then(by(mode)).then(by(Mode::LlmOnly)).then(by(Mode::LlmWithCalculator))
        });
        setups
    }

    pub(crate) fn setup_of(&self, score: &Score) -> &Setup {
        self.setups.iter().find(|setup| setup.label == score.label).expect("each score has a setup")
    }

    /// Whether some setups were asked other questions than the rest.
    pub(crate) fn has_question_sets(&self) -> bool {
        self.scores.iter().any(Score::has_other_questions)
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
    options.check()?;
    let (compare, reference) = compared(sources.studies.iter().flatten().map(AsRef::as_ref), options);
    let mut spool = options.evidence.then(Spool::new).transpose()?;
    let mut texts = HashMap::new();
    let mut keep_text = |judged: &Judged<'_>| {
        if options.baseline.is_some() {
            texts.entry(judged.answer.question.key).or_insert_with(|| judged.record.question.clone());
        }
        spool.as_mut().map_or(Ok(()), |spool| spool.add(judged))
    };
    let mut answers = load(sources, options, compare, Pass::Keep(&mut keep_text))?;
    let kept_apart = labels::label(&mut answers.setups);
    let comparisons = compare::comparisons(&answers, compare, reference, options.evidence)?;
    let unpaired = compare::unpaired(&answers, &comparisons);
    let score =
        |(group, set): (&Group, usize)| Score::of(group, &answers.setups[group.setup], &answers.names, set);
    let scores: Vec<_> =
        answers.groups.iter().zip(compare::question_sets(&answers.groups)).map(score).collect();
    let mut ranked: Vec<_> =
        answers.all().filter(|(_, group, _)| !group.is_apart).map(|(.., setup)| setup).collect();
    ranked.dedup_by_key(|setup| &setup.label);

    let mut notes = Notes::default();
    notes::of_damage(&mut notes, &answers);
    if sources.is_whole() {
        notes::of_batches(&mut notes, &answers);
    }
    let tolerances: HashSet<_> = answers.setups.iter().map(|setup| &setup.judging.tolerance).collect();
    let tolerance = if tolerances.len() == 1 {
        answers.setups[0].judging.tolerance.clone()
    } else {
        options.tolerance.clone()
    };
    for Setup { label, judging, .. } in &answers.setups {
        if let (Some(own), None) = (&judging.tolerance, &tolerance) {
            notes.warn_of(label, &format!("{{}} is judged with its study's tolerance of {own}."));
        }
    }
    notes::of_pooling(&mut notes, &answers, &kept_apart, &scores, &comparisons);
    notes::of_unpaired(&mut notes, &unpaired);
    notes::of_thinking(&mut notes, &answers);
    notes::of_answers(&mut notes, &answers);
    if let Some(tag) =
        options.compare.as_ref().filter(|_| !comparisons.iter().any(|test| test.kind == Kind::Tag))
    {
        notes.warn(format!(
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
        groups: slices::grouped(&answers, &options.by),
        x: options.x.as_ref().map(|name| Axis::of(name, &answers, &scores)).transpose()?,
        verdicts: match &options.baseline {
            Some(baseline) => gate::tests(&answers, baseline, options.max_drop, &texts)?,
            None => Vec::new(),
        },
        max_drop: options.max_drop,
        sweep: Sweep::of(&ranked),
        scores,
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
