//! Paired comparisons: mode against mode, model against model, and one form of a problem against another.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::answers::{Answer, Answers, Group, Scored};
use super::labels::differences_in_asking;
use super::paired::{Pair, PairedTest};
use super::questions::{Name, Question};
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

#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) kind: Kind,
    pub(crate) a: Side,
    pub(crate) b: Side,
    #[serde(flatten)]
    pub(crate) test: PairedTest,
    /// The prompts and settings in which the sides are known to differ.
    pub(crate) different_settings: Vec<String>,
    /// Between modes: the pairs whose answers state different numbers, unless both are right.
    pub(crate) changed_answers: Option<u64>,
    /// The pairs, if they are of different questions and a page is to show them.
    #[serde(skip)]
    pub(crate) forms: Vec<Pair>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Side {
    pub(crate) label: String,
    pub(crate) mode: Mode,
    /// Its value of the compared tag.
    pub(crate) value: Option<String>,
    /// Over the pairs.
    pub(crate) accuracy: f64,
    /// The index of its score.
    #[serde(skip)]
    pub(crate) score: usize,
}

/// Every comparison that has a pair. If `tag` has the value `reference`, its others are compared with that alone.
/// With `evidence`, those by tag keep their pairs.
pub(super) fn comparisons(
    answers: &Answers,
    tag: Option<&str>,
    reference: Option<&str>,
    evidence: bool,
) -> Result<Vec<Comparison>> {
    let mut all = Vec::new();
    for (at, a) in answers.groups.iter().enumerate().filter(|(_, group)| !group.is_apart) {
        for (other, b) in answers.groups.iter().enumerate().filter(|(_, group)| !group.is_apart) {
            let kind = if a.mode == b.mode && at < other && a.key != b.key {
                Kind::Model
            } else if a.mode < b.mode && a.goes_with(b) {
                Kind::Mode
            } else {
                continue;
            };
            all.extend(comparison(
                answers,
                kind,
                [(at, None), (other, None)],
                &Vec::from_iter(shared(a, b).map(pair)),
            ));
        }
        let Some(tag) = tag else { continue };
        let values: BTreeSet<_> = a.rows.iter().filter_map(|row| row.question.compared).collect();
        check_values(tag, values.len())?;
        let mut values = Vec::from_iter(values);
        let is_reference = |value: &Name| Some(answers.names.text(*value)) == reference;
        values.sort_by_key(|value| (!is_reference(value), answers.names.text(*value)));
        let firsts = if values.first().is_some_and(is_reference) { 1 } else { values.len() };
        for (next, first) in (1..).zip(&values[..firsts]) {
            for second in &values[next..] {
                let pairs = Vec::from_iter(
                    forms(a, |row| row.question.compared, [*first, *second]).into_iter().map(pair),
                );
                let found = comparison(answers, Kind::Tag, [(at, Some(*first)), (at, Some(*second))], &pairs);
                all.extend(
                    found.map(|found| Comparison {
                        forms: if evidence { pairs } else { Vec::new() },
                        ..found
                    }),
                );
            }
        }
    }
    all.sort_by_key(|comparison| comparison.kind as u8);
    for family in all.chunk_by_mut(|a, b| a.kind == b.kind) {
        PairedTest::correct(family.iter_mut().map(|comparison| &mut comparison.test).collect());
    }
    Ok(all)
}

/// Refuses to compare a `tag` that has too many `values`.
pub(super) fn check_values(tag: &str, values: usize) -> Result<()> {
    if values > MAX_VALUES {
        return Err(Error::input(format!(
            "--compare {tag}: the tag has {values} values, and at most {MAX_VALUES} can be compared; name one such as notation or variant"
        )));
    }
    Ok(())
}

pub(crate) fn pair(sides: [Scored<'_>; 2]) -> Pair {
    Pair::new(sides, sides.map(|side| side.right(0)))
}

/// `sides` are each a group's index, and its value of the compared tag.
fn comparison(
    answers: &Answers,
    kind: Kind,
    sides: [(usize, Option<Name>); 2],
    pairs: &[Pair],
) -> Option<Comparison> {
    let (test, groups) = (PairedTest::of(pairs)?, sides.map(|(score, _)| &answers.groups[score]));
    let setups = groups.map(|group| &answers.setups[group.setup]);
    let [a, b] = [0, 1].map(|at| Side {
        label: setups[at].label.clone(),
        mode: groups[at].mode,
        value: sides[at].1.map(|value| answers.names.text(value).into()),
        accuracy: test.accuracies[at],
        score: sides[at].0,
    });
    let different = if kind == Kind::Model { differences_in_asking(&setups, a.mode) } else { Vec::new() };
    let different_settings = different.into_iter().map(String::from).collect();
    let changed_answers =
        (kind == Kind::Mode).then(|| shared(groups[0], groups[1]).filter(has_changed).count() as u64);
    Some(Comparison { kind, a, b, test, different_settings, changed_answers, forms: Vec::new() })
}

/// With repeats, the first answer of each side counts.
fn has_changed(sides: &[Scored<'_>; 2]) -> bool {
    let [a, b] = sides.map(|side| side.rows().iter().find(|row| row.is_scored()));
    a.zip(b)
        .is_some_and(|(a, b)| a.value != b.value && [a, b].iter().any(|row| row.verdict() != Verdict::Right))
}

/// For each group, the number of its set of questions. Groups are in one set if they share nine in ten, and the set
/// that most groups have is 0.
pub(super) fn question_sets(groups: &[Group]) -> Vec<usize> {
    let (mut sets, mut numbers) = (Vec::<Vec<u64>>::new(), Vec::new());
    for group in groups {
        let mut keys: Vec<_> =
            group.rows.iter().filter(|_| !group.is_apart).map(|row| row.question.key).collect();
        keys.dedup();
        let is_alike = |set: &Vec<u64>| {
            10 * keys.iter().filter(|key| set.binary_search(key).is_ok()).count()
                >= 9 * keys.len().max(set.len())
        };
        let number = sets.iter().position(is_alike).unwrap_or(sets.len());
        if number == sets.len() {
            sets.push(keys);
        }
        numbers.push(number);
    }
    let mut order: Vec<_> = (0..sets.len()).collect();
    order.sort_by_cached_key(|set| {
        Reverse((!sets[*set].is_empty(), numbers.iter().filter(|own| *own == set).count(), sets[*set].len()))
    });
    numbers.iter().map(|own| order.iter().position(|set| set == own).unwrap_or(0)).collect()
}

/// The questions that both groups answered.
pub(super) fn shared<'a>(a: &'a Group, b: &'a Group) -> impl Iterator<Item = [Scored<'a>; 2]> {
    let mut others = b.questions().peekable();
    a.questions().filter_map(move |scored| {
        let key = scored.question.key;
        while others.next_if(|other| other.question.key < key).is_some() {}
        Some([scored, others.next_if(|other| other.question.key == key)?])
    })
}

/// Two setups between which there is no test.
#[derive(Debug, Serialize)]
pub(crate) struct Unpaired {
    pub(crate) a: String,
    pub(crate) b: String,
    pub(crate) reason: &'static str,
}

pub(super) fn unpaired(answers: &Answers, comparisons: &[Comparison]) -> Vec<Unpaired> {
    let setup = |side: &Side| answers.groups[side.score].setup;
    let paired: HashSet<_> = comparisons
        .iter()
        .map(|found| (setup(&found.a), setup(&found.b)))
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .collect();
    let setups: Vec<_> =
        answers.groups.chunk_by(|a, b| a.setup == b.setup).filter(|groups| !groups[0].is_apart).collect();
    let mut all = Vec::new();
    for (next, a) in (1..).zip(&setups) {
        for b in setups[next..].iter().filter(|b| !paired.contains(&(a[0].setup, b[0].setup))) {
            let share = |part: fn(&Question) -> u64| {
                let own: HashSet<_> =
                    a.iter().flat_map(|group| &group.rows).map(|row| part(&row.question)).collect();
                let others = || b.iter().flat_map(|group| &group.rows).map(|row| part(&row.question));
                // Two texts have the same hash once in 2^32 pairs. Sixteen times as many matches are no chance.
                let by_chance = own.len() as f64 * others().count() as f64 / 2f64.powi(32);
                others().filter(|other| own.contains(other)).count() as f64 > 16.0 * by_chance
            };
            let reason = if !a.iter().any(|a| b.iter().any(|b| a.mode == b.mode)) {
                "they were run in different modes"
            } else if a.iter().any(|a| b.iter().any(|b| a.key == b.key)) {
                "they are one setup, which their studies judge by different rules"
            } else if share(|question| question.key) {
                "each question that they share has no answer to score on one side"
            } else if share(|question| question.text.into()) {
                "their files give different results for the same questions"
            } else if share(Question::cluster) {
                "they have the same problems in different words, and questions are matched by their text"
            } else {
                "they were asked different questions"
            };
            let [a, b] = [a, b].map(|groups| answers.setups[groups[0].setup].label.clone());
            all.push(Unpaired { a, b, reason });
        }
    }
    all
}

/// Pairs the forms of each problem that have the two `values`. A question is in one pair at most.
///
/// A `pair` tag may mean something else in another file, so forms are first paired within their
/// list. Those left over are paired across lists, if their results agree too.
fn forms(group: &Group, value: impl Fn(&Answer) -> Option<Name>, values: [Name; 2]) -> Vec<[Scored<'_>; 2]> {
    let is_form =
        |row: &&Answer| row.question.pair.is_some() && value(row).is_some_and(|own| values.contains(&own));
    let mut rows: Vec<_> = group.rows.iter().filter(is_form).collect();
    let (mut pairs, mut used) = (Vec::new(), HashSet::new());
    let scopes: [fn(&Answer) -> u32; 2] = [|row| row.list, |row| row.question.result.0 as u32];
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
                    pairs.extend(group.question(keys[0]).zip(group.question(keys[1])).map(<[_; 2]>::from));
                }
            }
        }
    }
    pairs
}

impl Answers {
    /// The pairs of answers in `group` to two variants of one problem.
    pub(crate) fn variants<'a>(&self, group: &'a Group, variants: [&str; 2]) -> Vec<[Scored<'a>; 2]> {
        let [Some(a), Some(b)] = variants.map(|variant| self.names.find(variant)) else { return Vec::new() };
        forms(group, |row| row.question.variant, [a, b])
    }
}
