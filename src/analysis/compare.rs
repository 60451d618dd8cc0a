//! Paired comparisons: mode against mode, model against model, and one form of a problem against another.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::answers::{Answer, Answers, Group};
use super::origin::differences_in_asking;
use super::questions::Name;
use super::statistics::{holm, mcnemar, share};
use super::verdict::Verdict;
use crate::batch::Mode;
use crate::error::{Error, Result};

/// The most values that a compared tag may have, since each is tested against each.
const MAX_VALUES: usize = 20;

/// What a comparison varies. The comparisons of one kind are one family for Holm's correction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Mode,
    Model,
    Tag,
}

/// One exact McNemar test.
#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) kind: Kind,
    pub(crate) a: Side,
    pub(crate) b: Side,
    #[serde(flatten)]
    pub(crate) counts: Counts,
    pub(crate) p: f64,
    pub(crate) p_holm: f64,
    /// The prompts and settings in which the sides are known to differ.
    pub(crate) different_settings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Side {
    pub(crate) label: String,
    pub(crate) mode: Mode,
    /// Its value of the compared tag.
    pub(crate) value: Option<String>,
    /// Over the pairs.
    pub(crate) accuracy: f64,
}

/// The two-by-two table of paired answers.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Counts {
    pub(crate) pairs: u64,
    pub(crate) both_right: u64,
    pub(crate) only_a: u64,
    pub(crate) only_b: u64,
    pub(crate) neither: u64,
}

impl Counts {
    pub(crate) fn of(pairs: impl Iterator<Item = (Verdict, Verdict)>) -> Self {
        let mut counts = Self::default();
        for (a, b) in pairs {
            counts.pairs += 1;
            *match (a == Verdict::Right, b == Verdict::Right) {
                (true, true) => &mut counts.both_right,
                (true, false) => &mut counts.only_a,
                (false, true) => &mut counts.only_b,
                (false, false) => &mut counts.neither,
            } += 1;
        }
        counts
    }

    pub(crate) fn accuracies(&self) -> [Option<f64>; 2] {
        [self.only_a, self.only_b].map(|only| share((self.both_right + only) as f64, self.pairs))
    }
}

/// Every comparison that has a pair.
pub(super) fn comparisons(answers: &Answers, tag: Option<&str>) -> Result<Vec<Comparison>> {
    let mut all = Vec::new();
    for (at, a) in answers.groups.iter().enumerate() {
        for b in &answers.groups[at + 1..] {
            let kind = match (a.setup == b.setup, a.mode == b.mode) {
                (true, _) => Kind::Mode,
                (false, true) => Kind::Model,
                (false, false) => continue,
            };
            all.extend(comparison(answers, kind, [(a, None), (b, None)], Counts::of(shared(a, b))));
        }
        let Some(tag) = tag else { continue };
        let values: BTreeSet<_> = a.rows.iter().filter_map(|row| row.question.compared).collect();
        if values.len() > MAX_VALUES {
            return Err(Error::input(format!(
                "--compare {tag}: the tag has {} values, and at most {MAX_VALUES} can be compared; name one such as notation or variant",
                values.len()
            )));
        }
        let mut values = Vec::from_iter(values);
        values.sort_by_key(|value| answers.names.text(*value));
        for (at, first) in values.iter().enumerate() {
            for second in &values[at + 1..] {
                let pairs = forms(a, |row| row.question.compared, [*first, *second]);
                let counts = Counts::of(pairs.iter().map(|(a, b)| (a.verdict(), b.verdict())));
                all.extend(comparison(answers, Kind::Tag, [(a, Some(*first)), (a, Some(*second))], counts));
            }
        }
    }
    all.sort_by_key(|comparison| comparison.kind as u8);
    for family in all.chunk_by_mut(|a, b| a.kind == b.kind) {
        let corrected = holm(&family.iter().map(|comparison| comparison.p).collect::<Vec<_>>());
        family.iter_mut().zip(corrected).for_each(|(comparison, p)| comparison.p_holm = p);
    }
    Ok(all)
}

fn comparison(
    answers: &Answers,
    kind: Kind,
    sides: [(&Group, Option<Name>); 2],
    counts: Counts,
) -> Option<Comparison> {
    let setups = sides.map(|(group, _)| &answers.setups[group.setup]);
    let side = |at: usize| {
        Some(Side {
            label: setups[at].label.clone(),
            mode: sides[at].0.mode,
            value: sides[at].1.map(|value| answers.names.text(value).into()),
            accuracy: counts.accuracies()[at]?,
        })
    };
    let (a, b, p) = (side(0)?, side(1)?, mcnemar(counts.only_a, counts.only_b));
    let different_settings = differences_in_asking(&setups).into_iter().map(String::from).collect();
    Some(Comparison { kind, a, b, counts, p, p_holm: p, different_settings })
}

/// The verdicts on the questions that both groups answered.
fn shared<'a>(a: &'a Group, b: &'a Group) -> impl Iterator<Item = (Verdict, Verdict)> + 'a {
    let mut others = b.questions().map(|scored| scored.first).peekable();
    a.questions().filter_map(move |scored| {
        let key = scored.first.question.key;
        while others.next_if(|other| other.question.key < key).is_some() {}
        Some((scored.first.verdict(), others.next_if(|other| other.question.key == key)?.verdict()))
    })
}

/// Pairs the forms of each problem that have the two `values`. A question is in one pair at most.
///
/// A `pair` tag may mean something else in another file, so forms are first paired within their
/// batch. Those left over are paired across batches, if their results agree too.
fn forms(
    group: &Group,
    value: impl Fn(&Answer) -> Option<Name>,
    values: [Name; 2],
) -> Vec<(&Answer, &Answer)> {
    let is_form =
        |row: &&Answer| row.question.pair.is_some() && value(row).is_some_and(|own| values.contains(&own));
    let mut rows: Vec<_> = group.rows.iter().filter(is_form).collect();
    let (mut pairs, mut used) = (Vec::new(), HashSet::new());
    let scopes: [fn(&Answer) -> u32; 2] = [|row| row.family, |row| row.question.result];
    for scope in scopes {
        rows.retain(|row| !used.contains(&row.question.key));
        // Within a problem, forms go by their other tags, so that like meets like where it has several.
        rows.sort_unstable_by_key(|row| {
            (
                scope(row),
                row.question.pair,
                row.question.notation,
                row.question.variant,
                row.question.key,
                row.number,
            )
        });
        for problem in rows.chunk_by(|a, b| (scope(a), a.question.pair) == (scope(b), b.question.pair)) {
            let [a, b] = values.map(|wanted| {
                let mut side: Vec<_> =
                    problem.iter().copied().filter(|row| value(row) == Some(wanted)).collect();
                side.dedup_by(|later, kept| {
                    let repeat = later.question.key == kept.question.key;
                    if repeat && !kept.is_scored() {
                        *kept = *later;
                    }
                    repeat
                });
                side
            });
            for (a, b) in a.into_iter().zip(b) {
                let keys = [a.question.key, b.question.key];
                if a.is_scored() && b.is_scored() && !keys.iter().any(|key| used.contains(key)) {
                    used.extend(keys);
                    pairs.push((a, b));
                }
            }
        }
    }
    pairs
}

impl Answers {
    /// The pairs of answers in `group` to two variants of one problem.
    pub(crate) fn variants<'a>(
        &self,
        group: &'a Group,
        variants: [&str; 2],
    ) -> Vec<(&'a Answer, &'a Answer)> {
        let [Some(a), Some(b)] = variants.map(|variant| self.names.find(variant)) else { return Vec::new() };
        forms(group, |row| row.question.variant, [a, b])
    }
}
