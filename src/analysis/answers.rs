//! The compact form in which answers are held: about a hundred bytes each, and no text.

use std::collections::HashMap;
use std::num::NonZeroU32;

use super::digits::Places;
use super::mistake::Mistake;
use super::origin::{BatchInfo, Setup};
use super::provenance::{Aid, Trust};
use super::questions::{Names, Question, ResultKey};
use super::tokens::Confidence;
use super::verdict::Verdict;
use crate::batch::{Fault, Mode};
use crate::reply::Rule;

/// The most rules that one answer is read by: the user's choice, and two of a study.
pub(super) const MAX_RULES: usize = 3;

/// Every answer in the batches, judged.
pub(crate) struct Answers {
    pub(super) batches: Vec<BatchInfo>,
    pub(super) setups: Vec<Setup>,
    /// By setup, then by mode. None is empty.
    pub(super) groups: Vec<Group>,
    pub(super) names: Names,
    /// Records that have no correct result to score against.
    pub(super) unscorable: u64,
    /// Answers that a retry stands in for.
    pub(super) replaced: u64,
}

impl Answers {
    /// Each group, with its index and its setup.
    pub(crate) fn all(&self) -> impl Iterator<Item = (usize, &Group, &Setup)> {
        self.groups.iter().enumerate().map(|(index, group)| (index, group, &self.setups[group.setup]))
    }

    /// The same for the batches of `studies`.
    pub(crate) fn of_studies<'a>(
        &'a self,
        studies: &'a [&str],
    ) -> impl Iterator<Item = (usize, &'a Group, &'a Setup)> {
        self.all().filter(move |(_, group, setup)| {
            !group.is_apart && setup.study().is_some_and(|study| studies.contains(&study))
        })
    }
}

/// One answer: one record in one mode.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Answer {
    pub(super) question: Question,
    /// Counts the rows in the order in which they were read.
    pub(super) number: u32,
    /// The index of its batch.
    pub(super) batch: u32,
    /// The index of the batch that its own retries, through any chain; else the same as `batch`.
    pub(super) family: u32,
    /// By each of its group's rules. What follows goes by the first.
    pub(crate) verdicts: [Verdict; MAX_RULES],
    /// Whether `stated` and `last` read it differently, if one of them scores it.
    pub(super) rules_differ: bool,
    /// Whether it is right only because a quotient or a function's value may be shortened.
    pub(super) is_shortened: bool,
    pub(super) fault: Option<Fault>,
    /// The number that was read.
    pub(super) value: Option<ResultKey>,
    pub(super) places: Places,
    /// For a question in another base: whether it is not right, and would be if the digits were decimal.
    pub(super) right_in_base_10: Option<bool>,
    pub(super) mistake: Option<Mistake>,
    pub(super) aid: Option<Aid>,
    pub(crate) trust: Option<Trust>,
    pub(super) absolute_error: Measure,
    pub(super) relative_error: Measure,
    pub(super) latency: Measure,
    pub(super) cost: Measure,
    /// Prompt, completion and total.
    pub(super) tokens: [Tokens; 3],
}

impl Answer {
    pub(super) fn verdict(&self) -> Verdict {
        self.verdicts[0]
    }

    pub(crate) fn is_scored(&self) -> bool {
        self.verdict() != Verdict::InfrastructureError
    }
}

/// An `Option<f64>` in half the space.
#[derive(Debug, Clone, Copy)]
pub(super) struct Measure(f64);

impl Measure {
    pub(super) fn new(value: Option<f64>) -> Self {
        Self(value.unwrap_or(f64::NAN))
    }

    pub(super) fn get(self) -> Option<f64> {
        Some(self.0).filter(|value| value.is_finite())
    }
}

/// An optional count of tokens in four bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tokens(Option<NonZeroU32>);

impl Tokens {
    pub(super) fn new(count: Option<u64>) -> Self {
        Self(count.map(|count| NonZeroU32::MIN.saturating_add(count.try_into().unwrap_or(u32::MAX))))
    }

    pub(super) fn get(self) -> Option<u64> {
        self.0.map(|stored| u64::from(stored.get() - 1))
    }
}

/// The answers of one model, under one set of settings, in one mode.
pub(crate) struct Group {
    /// The index of its [`Setup`].
    pub(super) setup: usize,
    pub(crate) mode: Mode,
    /// The report's rule for it, then any that its study adds.
    pub(crate) rules: Vec<Rule>,
    /// Once settled: by question, and each question's repeats in the order of their batches.
    pub(crate) rows: Vec<Answer>,
    /// Whether its share of right answers is no accuracy of the model's: a search chose its questions,
    /// or its calculator was faulty.
    pub(super) is_apart: bool,
    /// By the number of the answer.
    pub(super) confidences: HashMap<u32, Confidence>,
}

/// One question that has an answer to score.
#[derive(Clone, Copy)]
pub(crate) struct Scored<'a> {
    pub(super) question: &'a Question,
    repeats: &'a [Answer],
}

impl<'a> Scored<'a> {
    /// `None` unless one of `repeats` is scored.
    fn of(repeats: &'a [Answer]) -> Option<Self> {
        Some(Self { question: &repeats.iter().find(|row| row.is_scored())?.question, repeats })
    }

    /// The share that is right by rule number `rule`, of the answers in which that rule finds a number.
    pub(crate) fn right_if_read(&self, rule: usize) -> Option<f64> {
        let read = self.share(|row| matches!(row.verdicts[rule], Verdict::Right | Verdict::Wrong));
        (read > 0.0).then(|| self.right(rule) / read)
    }

    /// The share of its scored answers for which `holds` is true.
    pub(super) fn share(&self, holds: impl Fn(&Answer) -> bool) -> f64 {
        let scored = || self.repeats.iter().filter(|row| row.is_scored());
        scored().filter(|row| holds(row)).count() as f64 / scored().count() as f64
    }

    /// The share that is right by the group's rule number `rule`.
    pub(crate) fn right(&self, rule: usize) -> f64 {
        self.share(|row| row.verdicts[rule] == Verdict::Right)
    }

    pub(crate) fn rows(&self) -> &'a [Answer] {
        self.repeats
    }
}

impl Group {
    /// Sorts the answers by question, and replaces each one that a retry batch asked again. `depth` gives
    /// a batch's place in its chain of retries, from 0 for the original. Returns how many were replaced.
    pub(super) fn settle(&mut self, depth: impl Fn(u32) -> u32) -> u64 {
        self.rows.sort_unstable_by_key(|row| (row.question.key, row.family, row.number));
        let before = self.rows.len();
        self.rows.dedup_by(|later, kept| {
            let same = (later.question.key, later.family) == (kept.question.key, kept.family);
            let retried = same && depth(later.batch).max(depth(kept.batch)) > 0;
            let standing = |row: &Answer| (row.is_scored(), depth(row.batch), row.number);
            if retried && standing(later) > standing(kept) {
                *kept = *later;
            }
            retried
        });
        (before - self.rows.len()) as u64
    }

    /// The questions that have an answer to score, in the order of their keys.
    pub(crate) fn asked(&self) -> impl Iterator<Item = Scored<'_>> {
        self.rows.chunk_by(|a, b| a.question.key == b.question.key).filter_map(Scored::of)
    }

    /// Those that count towards an accuracy.
    pub(super) fn questions(&self) -> impl Iterator<Item = Scored<'_>> {
        self.asked().take_while(|_| !self.is_apart)
    }

    /// Its own answers to the question of `other`.
    pub(crate) fn same_as(&self, other: Scored<'_>) -> Option<Scored<'_>> {
        self.question(other.question.key)
    }

    pub(super) fn question(&self, key: u64) -> Option<Scored<'_>> {
        let rest = &self.rows[self.rows.partition_point(|row| row.question.key < key)..];
        Scored::of(&rest[..rest.iter().take_while(|row| row.question.key == key).count()])
    }
}
