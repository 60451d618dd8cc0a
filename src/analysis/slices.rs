//! Accuracy on parts of the questions: by operator, length, carries, digit, or whatever `--by` names.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use super::answers::{Answers, Group, Scored};
use super::baseline::{Baseline, baselines};
use super::digits::Places;
use super::questions::{Names, Question};
use super::selection::is_tag;
use super::statistics::{Clusters, Estimate};
use super::sweep::position;
use crate::batch::Mode;
use crate::operations::Operator;

/// How many questions, and how many of them were right. Repeats that disagree make fractions.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    pub(crate) questions: u64,
    pub(crate) right: f64,
}

impl Tally {
    pub(crate) fn with_share(questions: u64, share: f64) -> Self {
        Self { questions, right: share * questions as f64 }
    }

    pub(crate) fn add(&mut self, right: f64) {
        self.questions += 1;
        self.right += right;
    }

    pub(crate) fn share(&self) -> f64 {
        self.right / self.questions.max(1) as f64
    }
}

/// Sorts the five operators of the tables as they are taught, and any others after them.
pub(crate) fn operator_order(operator: &str) -> (usize, &str) {
    (Operator::BASIC.iter().position(|known| known.name() == operator).unwrap_or(usize::MAX), operator)
}

/// The accuracy on some questions.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Slice {
    #[serde(flatten)]
    pub(crate) tally: Tally,
    pub(crate) accuracy: Option<Estimate>,
    /// The best trivial way of answering, if the accuracy does not beat it.
    pub(crate) unbeaten_baseline: Option<Baseline>,
}

impl Slice {
    /// By the group's rule number `rule`.
    pub(super) fn of(questions: &[Scored<'_>], rule: usize) -> Self {
        let mut tally = Tally::default();
        let shares = questions.iter().map(|scored| (scored.question.cluster(), scored.right(rule)));
        let accuracy = shares.inspect(|(_, right)| tally.add(*right)).collect::<Clusters>().accuracy();
        Self { tally, accuracy, unbeaten_baseline: baselines(questions, accuracy).1 }
    }
}

/// The ways in which every score is broken down. A `without_` field has the questions that its list lacks.
#[derive(Debug, Serialize)]
pub(crate) struct Slices {
    pub(crate) by_digits: Vec<ByDigits>,
    pub(crate) without_digits: Slice,
    pub(crate) by_operator: Vec<ByOperator>,
    pub(crate) without_operator: Slice,
    pub(crate) by_carries: Vec<ByCarries>,
    pub(crate) without_carries: Slice,
    /// Whole results, digit by digit.
    pub(crate) by_position: Vec<ByPosition>,
    pub(crate) without_position: Slice,
}

#[derive(Debug, Serialize)]
pub(crate) struct ByDigits {
    /// The length of the longer operand.
    pub(crate) digits: u16,
    #[serde(flatten)]
    pub(crate) slice: Slice,
}

#[derive(Debug, Serialize)]
pub(crate) struct ByOperator {
    pub(crate) operator: String,
    /// Its questions by the length of the longer operand.
    #[serde(skip)]
    pub(crate) by_digits: Vec<(u16, Slice)>,
    #[serde(flatten)]
    pub(crate) slice: Slice,
}

#[derive(Debug, Serialize)]
pub(crate) struct ByCarries {
    pub(crate) carries: u8,
    #[serde(flatten)]
    pub(crate) slice: Slice,
}

/// Of the results that have a digit there, how many answers have it right.
#[derive(Debug, Serialize)]
pub(crate) struct ByPosition {
    /// 0 for the units.
    pub(crate) position: usize,
    #[serde(flatten)]
    pub(crate) tally: Tally,
}

/// The mean over `questions` of a share of each one's answers.
pub(crate) fn mean_of(questions: &[Scored<'_>], share: impl Fn(Scored<'_>) -> f64) -> Option<Estimate> {
    questions
        .iter()
        .map(|scored| (scored.question.cluster(), share(*scored)))
        .collect::<Clusters>()
        .accuracy()
}

/// The sum of each question's `share`. Adding zero keeps an empty sum from being `-0`.
pub(crate) fn sum_of(questions: &[Scored<'_>], share: impl Fn(Scored<'_>) -> f64) -> f64 {
    questions.iter().copied().map(share).sum::<f64>() + 0.0
}

/// `items` by the length of the longer operand of their `question`, without those that have none.
pub(crate) fn by_length<'a, T: Copy>(
    items: &[T],
    question: impl Fn(T) -> Scored<'a>,
) -> BTreeMap<u16, Vec<T>> {
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for item in items {
        if let Some((x, y)) = question(*item).question.digits {
            parts.entry(x.max(y)).or_default().push(*item);
        }
    }
    parts
}

/// A slice for each value of `key`, and one for the questions that have none.
fn split<K: Ord>(questions: &[Scored<'_>], key: impl Fn(&Question) -> Option<K>) -> (Vec<(K, Slice)>, Slice) {
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for scored in questions {
        parts.entry(key(scored.question)).or_default().push(*scored);
    }
    let rest = Slice::of(&parts.remove(&None).unwrap_or_default(), 0);
    (parts.into_iter().filter_map(|(key, part)| Some((key?, Slice::of(&part, 0)))).collect(), rest)
}

impl Slices {
    pub(super) fn of(questions: &[Scored<'_>], names: &Names) -> Self {
        let (digits, without_digits) = split(questions, |question| question.digits.map(|(x, y)| x.max(y)));
        let (operators, without_operator) =
            split(questions, |question| Some(operator_order(names.text(question.operator?))));
        let lengths_of = |name: &str| {
            let is_its = |question: &Question| question.operator == names.find(name);
            let own: Vec<_> = questions.iter().copied().filter(|scored| is_its(scored.question)).collect();
            split(&own, |question| question.digits.map(|(x, y)| x.max(y))).0
        };
        let (carries, without_carries) = split(questions, |question| question.carries);
        let (mut positions, mut unplaced) = ([Tally::default(); Places::MOST], Vec::new());
        for scored in questions {
            let count = scored.rows()[0].places.count();
            unplaced.extend((count == 0).then_some(*scored));
            for (place, tally) in positions[..count].iter_mut().enumerate() {
                tally.add(scored.share(|row| row.places.is_right(place)));
            }
        }
        let positions = positions.into_iter().enumerate().filter(|(_, tally)| tally.questions > 0);
        Self {
            by_digits: digits.into_iter().map(|(digits, slice)| ByDigits { digits, slice }).collect(),
            without_digits,
            by_operator: operators
                .into_iter()
                .map(|((_, name), slice)| ByOperator {
                    operator: name.into(),
                    by_digits: if Operator::BASIC.contains(&Operator::named(name)) {
                        lengths_of(name)
                    } else {
                        Vec::new()
                    },
                    slice,
                })
                .collect(),
            without_operator,
            by_carries: carries.into_iter().map(|(carries, slice)| ByCarries { carries, slice }).collect(),
            without_carries,
            by_position: positions.map(|(position, tally)| ByPosition { position, tally }).collect(),
            without_position: Slice::of(&unplaced, 0),
        }
    }
}

impl Answers {
    /// All that `group` was asked, even where that gives no accuracy.
    pub(crate) fn by_operator(&self, group: &Group) -> Vec<ByOperator> {
        Slices::of(&Vec::from_iter(group.asked()), &self.names).by_operator
    }
}

/// One group of `--by`.
#[derive(Debug, Serialize)]
pub(crate) struct Grouped {
    /// The setup, or under `--by model` the model; `None` where the models are pooled.
    pub(crate) label: Option<String>,
    /// `None` where the modes are pooled.
    pub(crate) mode: Option<Mode>,
    /// Its value of each tag as text, or null for the questions that lack the tag.
    pub(crate) tags: Map<String, Value>,
    /// How many answers count.
    pub(crate) answers: u64,
    #[serde(flatten)]
    pub(crate) slice: Slice,
    /// The scores that it draws on.
    #[serde(skip)]
    pub(crate) scores: Vec<usize>,
}

/// The groups of the names in `by`. Setups and modes stay apart, unless only one of `model` and `mode` is named.
pub(super) fn grouped(answers: &Answers, by: &[String]) -> Vec<Grouped> {
    let [by_model, by_mode] = ["model", "mode"].map(|wanted| by.iter().any(|name| name == wanted));
    let mut parts = BTreeMap::<_, (Vec<Scored<'_>>, Vec<usize>)>::new();
    for (score, group) in answers.groups.iter().enumerate().filter(|_| !by.is_empty()) {
        let setup = &answers.setups[group.setup];
        let label = if by_model && !by_mode {
            Some(&setup.model)
        } else {
            Some(&setup.label).filter(|_| by_model || !by_mode)
        };
        let mode = Some(group.mode).filter(|_| by_mode || !by_model);
        for scored in group.questions_by(|question| question.grouped) {
            // Values are in the order of the file, and not of the alphabet: easy, medium, hard.
            let (questions, scores) = parts.entry((label, mode, scored.question.grouped)).or_default();
            questions.push(scored);
            scores.extend((scores.last() != Some(&score)).then_some(score));
        }
    }
    let tags = || by.iter().filter(|name| is_tag(name));
    let groups = parts.into_iter().map(|((label, mode, values), (questions, scores))| {
        let values: Option<Vec<Value>> =
            values.and_then(|name| serde_json::from_str(answers.names.text(name)).ok());
        let rows = questions.iter().flat_map(|scored| scored.rows());
        Grouped {
            label: label.cloned(),
            mode,
            tags: tags().cloned().zip(values.unwrap_or_default()).collect(),
            answers: rows.filter(|row| row.is_scored()).count() as u64,
            slice: Slice::of(&questions, 0),
            scores,
        }
    });
    let mut groups: Vec<_> = groups.collect();
    let place =
        |group: &Grouped| group.tags.iter().next().and_then(|(name, value)| position(name, value.as_str()?));
    for part in groups.chunk_by_mut(|a, b| (&a.label, a.mode) == (&b.label, b.mode)) {
        part.sort_by(|a, b| place(a).unwrap_or(f64::MAX).total_cmp(&place(b).unwrap_or(f64::MAX)));
    }
    groups
}
