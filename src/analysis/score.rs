//! The figures of one model in one mode.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::answers::{Answer, Group, Measure};
use super::baseline::{Baseline, baselines};
use super::calibration::Calibration;
use super::calls::Thought;
use super::mistake::Mistake;
use super::provenance::{Failure, Source};
use super::questions::Names;
use super::repeats::Repeats;
use super::setups::Setup;
use super::slices::{Slice, Slices};
use super::statistics::{Clusters, Estimate, percentile, share};
use super::verdict::Verdict;
use super::working::Working;
use crate::batch::{Fault, Mode};
use crate::model::ErrorCode;
use crate::reply::Rule;
use crate::text::json_name;

/// The accuracy that a model must stay above for an operand length to count as reliable.
const RELIABLE: f64 = 0.9;

/// The figures of one setup in one mode.
#[derive(Debug, Serialize)]
pub(crate) struct Score {
    pub(crate) label: String,
    pub(crate) model: String,
    pub(crate) mode: Mode,
    pub(crate) rule: Rule,
    /// The denominator: distinct questions with an answer that the infrastructure did not fail.
    pub(crate) questions: u64,
    /// The sum of the five counts below. Each repeat of a question is one answer.
    pub(crate) answers: u64,
    pub(crate) right: u64,
    pub(crate) wrong: u64,
    pub(crate) unreadable: u64,
    pub(crate) model_errors: u64,
    pub(crate) infrastructure_errors: u64,
    pub(crate) accuracy: Option<Estimate>,
    /// The right answers that are a quotient or a function's value, rounded or cut unasked.
    pub(crate) shortened: u64,
    /// The answers from which `stated` and `last` take different numbers; `None` under another rule.
    pub(crate) rules_differ: Option<u64>,
    /// By error code, with `other` for another program's wording.
    pub(crate) errors: BTreeMap<&'static str, u64>,
    pub(crate) latency_seconds: Option<Latency>,
    pub(crate) mean_tokens: MeanTokens,
    /// The answers for which the model is known to have reasoned.
    pub(crate) with_reasoning: u64,
    /// US dollars, as the service reported them.
    pub(crate) cost: Option<f64>,
    /// US dollars worked out from the price, for the answers whose cost was not reported.
    pub(crate) assumed_cost: Option<f64>,
    /// From the two together.
    pub(crate) cost_per_right_answer: Option<f64>,
    /// Whether any of that is assumed.
    pub(crate) cost_is_estimated: bool,
    /// Of the wrong answers.
    pub(crate) median_absolute_error: Option<f64>,
    pub(crate) median_relative_error: Option<f64>,
    /// The operand length up to which accuracy stays above 90%; 0 if it never is.
    pub(crate) reliable_digits: Option<u16>,
    pub(crate) mistakes: Breakdown,
    pub(crate) working: Working,
    pub(crate) provenance: Option<Provenance>,
    /// The scored answers to questions whose result is negative, and the share of them that lack only the sign.
    pub(crate) negative_results: u64,
    pub(crate) dropped_minus_share: Option<f64>,
    /// The answers to questions in other bases that are not right and would be in base 10; `None` without such questions.
    pub(crate) right_in_base_10: Option<u64>,
    pub(crate) baselines: Vec<Baseline>,
    /// The best of those, if the accuracy does not beat it.
    pub(crate) unbeaten_baseline: Option<Baseline>,
    pub(crate) repeats: Option<Repeats>,
    pub(crate) confidence: Option<Calibration>,
    /// Whether it has no accuracy because a search chose its questions, or its calculator was faulty.
    pub(crate) set_apart: bool,
    /// The same for scores on the same questions, give or take a tenth. Only those may be ranked.
    pub(crate) question_set: usize,
    #[serde(flatten)]
    pub(crate) slices: Slices,
    /// Of the answers that have one, whether reported or assumed.
    #[serde(skip)]
    pub(crate) mean_cost: Option<f64>,
    /// The answers that count against the model because the token limit cut them off.
    #[serde(skip)]
    pub(crate) cut_off: u64,
    /// The rules by which its answers were read, `rule` first.
    #[serde(skip)]
    pub(crate) rules: Vec<Rule>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Latency {
    pub(crate) median: f64,
    pub(crate) p95: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct MeanTokens {
    pub(crate) prompt: Option<f64>,
    pub(crate) completion: Option<f64>,
    pub(crate) total: Option<f64>,
    /// A part of `completion`.
    pub(crate) reasoning: Option<f64>,
}

/// Where the numbers of the calculator mode came from.
#[derive(Debug, Serialize)]
pub(crate) struct Provenance {
    #[serde(flatten)]
    pub(crate) sources: Breakdown,
    /// The answers for which the model was free to do without the calculator, and did.
    pub(crate) without_call: u64,
    /// Had the calculator's own result been taken as the answer, over the other answers.
    pub(crate) calculator_accuracy: Option<Estimate>,
    /// Those of them that are not right, by the step that failed first.
    pub(crate) failures: Breakdown,
}

/// How many answers are of each kind: the kind's name in JSON, its heading in tables, and the count.
#[derive(Debug)]
pub(crate) struct Breakdown(pub(crate) Vec<(String, &'static str, u64)>);

impl Breakdown {
    pub(super) fn of<T: Copy + PartialEq + Serialize>(
        rows: &[Answer],
        kinds: &[(T, &'static str)],
        kind_of: impl Fn(&Answer) -> Option<T>,
    ) -> Self {
        let part = |(kind, heading): &(T, &'static str)| {
            (json_name(kind), *heading, count(rows, |row| kind_of(row) == Some(*kind)))
        };
        Self(kinds.iter().map(part).collect())
    }
}

impl Serialize for Breakdown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, _, count)| (name, count)))
    }
}

impl Score {
    pub(super) fn of(group: &Group, setup: &Setup, names: &Names, question_set: usize) -> Self {
        let questions: Vec<_> = group.questions().collect();
        let (whole, slices) = (Slice::of(&questions, 0), Slices::of(&questions, names));
        let reliable = slices.by_digits.iter().take_while(|part| part.slice.tally.share() > RELIABLE).last();
        let reliable_digits = (!slices.by_digits.is_empty()).then(|| reliable.map_or(0, |part| part.digits));

        let rows = &group.rows;
        let verdicts = |verdict| count(rows, |row| row.verdict() == verdict);
        let mut latencies = measured(rows, |row| row.latency);
        let [prompt, completion, total, reasoning] = [0, 1, 2, 3].map(|kind| mean_tokens(rows, kind));
        let cost = sum_of_costs(rows, |row| !row.is_cost_assumed);
        let assumed_cost = sum_of_costs(rows, |row| row.is_cost_assumed);
        let whole_cost = sum_of_costs(rows, |_| true);
        let negative_results = count(rows, |row| row.is_scored() && row.question.is_negative);
        let paid_right = count(rows, |row| row.verdict() == Verdict::Right && row.cost.get().is_some());
        Self {
            label: setup.label.clone(),
            model: setup.model.clone(),
            mode: group.mode,
            rule: group.rules[0],
            questions: whole.tally.questions,
            answers: rows.len() as u64,
            right: verdicts(Verdict::Right),
            wrong: verdicts(Verdict::Wrong),
            unreadable: verdicts(Verdict::Unreadable),
            model_errors: verdicts(Verdict::ModelError),
            infrastructure_errors: verdicts(Verdict::InfrastructureError),
            accuracy: whole.accuracy,
            shortened: count(rows, |row| row.is_shortened),
            rules_differ: matches!(group.rules[0], Rule::Stated | Rule::Last)
                .then(|| count(rows, |row| row.rules_differ)),
            errors: errors(rows),
            latency_seconds: percentile(&mut latencies, 0.5)
                .zip(percentile(&mut latencies, 0.95))
                .map(|(median, p95)| Latency { median, p95 }),
            mean_tokens: MeanTokens { prompt, completion, total, reasoning },
            with_reasoning: count(rows, |row| row.is_scored() && row.thought != Thought::Never),
            cost,
            assumed_cost,
            cost_per_right_answer: whole_cost.and_then(|cost| share(cost, paid_right)).map(without_noise),
            mean_cost: whole_cost
                .and_then(|cost| share(cost, count(rows, |row| row.cost.get().is_some())))
                .map(without_noise),
            question_set,
            cost_is_estimated: assumed_cost.is_some(),
            median_absolute_error: percentile(&mut measured(rows, |row| row.absolute_error), 0.5),
            median_relative_error: percentile(&mut measured(rows, |row| row.relative_error), 0.5),
            reliable_digits,
            mistakes: Breakdown::of(rows, &Mistake::HEADINGS, |row| row.mistake),
            working: Working::of(group),
            provenance: (group.mode == Mode::LlmWithCalculator && !group.is_apart)
                .then(|| Provenance::of(group)),
            negative_results,
            dropped_minus_share: share(
                count(rows, |row| row.mistake == Some(Mistake::DroppedMinus)) as f64,
                negative_results,
            ),
            right_in_base_10: rows
                .iter()
                .filter_map(|row| row.right_in_base_10)
                .map(u64::from)
                .reduce(|a, b| a + b),
            baselines: baselines(&questions, whole.accuracy).0,
            unbeaten_baseline: whole.unbeaten_baseline,
            repeats: Repeats::of(&questions),
            confidence: Calibration::of(group),
            set_apart: group.is_apart,
            slices,
            cut_off: count(rows, |row| {
                row.fault == Some(Fault::Coded(ErrorCode::Truncated)) && row.verdict() == Verdict::ModelError
            }),
            rules: group.rules.clone(),
        }
    }

    /// Such a score measures the token limit, and not the model's arithmetic.
    pub(crate) fn is_mostly_cut_off(&self) -> bool {
        self.cut_off * 2 > self.scored()
    }

    /// Whether it is ranked, and on other questions than most.
    pub(crate) fn has_other_questions(&self) -> bool {
        self.question_set > 0 && !self.set_apart
    }

    /// Whether it cost a fifth or more.
    pub(crate) fn is_often_cut_off(&self) -> bool {
        self.cut_off > 0 && self.cut_off * 5 >= self.scored()
    }

    /// How many answers count: those that the infrastructure did not fail.
    pub(crate) fn scored(&self) -> u64 {
        self.answers - self.infrastructure_errors
    }
}

impl Provenance {
    fn of(group: &Group) -> Self {
        let outcome = |row: &Answer| row.aid.and_then(|aid| aid.calculator_right);
        let right = group.questions().filter_map(|scored| {
            let used = scored.share(|row| outcome(row).is_some());
            (used > 0.0)
                .then(|| (scored.question.cluster(), scored.share(|row| outcome(row) == Some(true)) / used))
        });
        Self {
            sources: Breakdown::of(&group.rows, &Source::HEADINGS, |row| Some(row.aid?.source)),
            without_call: count(&group.rows, |row| row.aid.is_some_and(|aid| !aid.was_used)),
            calculator_accuracy: right.collect::<Clusters>().accuracy(),
            failures: Breakdown::of(&group.rows, &Failure::HEADINGS, |row| row.aid?.failure),
        }
    }
}

fn sum_of_costs(rows: &[Answer], counts: impl Fn(&Answer) -> bool) -> Option<f64> {
    let costs = rows.iter().filter(|row| counts(row)).filter_map(|row| row.cost.get());
    costs.reduce(|a, b| a + b).filter(|sum| sum.is_finite()).map(without_noise)
}

/// Dollars to twelve significant digits, which drops what summing doubles adds.
fn without_noise(dollars: f64) -> f64 {
    format!("{dollars:.11e}").parse().unwrap_or(dollars)
}

fn count(rows: &[Answer], holds: impl Fn(&Answer) -> bool) -> u64 {
    rows.iter().filter(|row| holds(row)).count() as u64
}

/// A mode that the infrastructure failed has the figures of only some of its calls, so it is left out.
fn measured(rows: &[Answer], measure: impl Fn(&Answer) -> Measure) -> Vec<f64> {
    rows.iter().filter(|row| row.is_scored()).filter_map(|row| measure(row).get()).collect()
}

fn mean_tokens(rows: &[Answer], kind: usize) -> Option<f64> {
    let counts = rows.iter().filter(|row| row.is_scored()).filter_map(|row| row.tokens[kind].get());
    let (sum, reported) = counts.fold((0, 0), |(sum, reported), tokens| (sum + tokens, reported + 1));
    share(sum as f64, reported)
}

fn errors(rows: &[Answer]) -> BTreeMap<&'static str, u64> {
    let mut errors = BTreeMap::new();
    for fault in rows.iter().filter_map(|row| row.fault) {
        *errors.entry(fault.code().map_or("other", ErrorCode::as_str)).or_default() += 1;
    }
    errors
}
