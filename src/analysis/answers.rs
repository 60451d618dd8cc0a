//! The compact form in which answers are held: about a hundred bytes each, and no text.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;

use super::calls::Thought;
use super::digits::Places;
use super::mistake::Mistake;
use super::provenance::{Aid, Trust};
use super::questions::{Name, Names, Question, ResultKey, page_key};
use super::setups::{Key, Setup};
use super::sources::BatchInfo;
use super::tokens::Confidence;
use super::verdict::Verdict;
use super::working::Sum;
use crate::batch::{Calculator, Damaged, Fault, Mode};
use crate::number::Number;
use crate::reply::Rule;
use crate::spec::{Analysis, Reporting};

/// Every answer in the batches, judged.
pub(crate) struct Answers {
    pub(super) batches: Vec<BatchInfo>,
    pub(super) setups: Vec<Setup>,
    /// By setup, then by mode. None is empty.
    pub(super) groups: Vec<Group>,
    pub(super) names: Names,
    /// Records that have no correct result to score against.
    pub(super) unscorable: u64,
    /// Answers that a later batch stands in for.
    pub(super) replaced: u64,
    /// Records whose question has a newer result than their batch has.
    pub(super) corrected: u64,
    /// The lines and batches that could not be read, and are left out.
    pub(super) damaged: Vec<Damaged>,
}

impl Answers {
    /// Each group, with its index and its setup.
    pub(crate) fn all(&self) -> impl Iterator<Item = (usize, &Group, &Setup)> {
        self.groups.iter().enumerate().map(|(index, group)| (index, group, &self.setups[group.setup]))
    }

    /// The index of the newest batch that has answers in `group`.
    pub(crate) fn last_batch(group: &Group) -> Option<usize> {
        group.rows.iter().map(|row| row.batch as usize).max()
    }

    /// The operator and the longer operand's length of each question of `group`, scored or not.
    pub(crate) fn lengths<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = (&'a str, u16)> {
        group.rows.chunk_by(|a, b| a.question.key == b.question.key).filter_map(|repeats| {
            let Question { operator, digits, .. } = repeats[0].question;
            Some((self.names.text(operator?), digits.map(|(x, y)| x.max(y))?))
        })
    }

    /// The answers that the model of `aided` gave alone, when it was otherwise asked alike.
    pub(crate) fn alone_for(&self, aided: &Group) -> Option<&Group> {
        self.groups.iter().find(|other| other.mode == Mode::LlmOnly && other.goes_with(aided))
    }

    /// The setups of the studies that ask for `analysis`, if they have `calculator`: each with its answers alone and in
    /// that mode, and the indices of those groups.
    pub(crate) fn paired_with_alone(
        &self,
        analysis: Analysis,
        calculator: Calculator,
    ) -> impl Iterator<Item = ([usize; 2], &Setup, [&Group; 2])> {
        self.for_analysis(analysis).filter_map(move |(index, aided, setup)| {
            let has_it = aided.mode == Mode::LlmWithCalculator && setup.calculator == Some(calculator);
            let alone = self.alone_for(aided).filter(|_| has_it)?;
            Some(([self.groups.element_offset(alone)?, index], setup, [alone, aided]))
        })
    }

    pub(crate) fn operator_of(&self, scored: Scored<'_>) -> Option<&str> {
        scored.question.operator.map(|name| self.names.text(name))
    }

    /// The groups of the studies that ask for `analysis`.
    pub(crate) fn for_analysis(&self, analysis: Analysis) -> impl Iterator<Item = (usize, &Group, &Setup)> {
        self.all().filter(move |(_, group, setup)| !group.is_apart && setup.wants(analysis))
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
    /// The same for answers whose questions' tags come from one list.
    pub(super) list: u32,
    /// By each of its group's rules. What follows goes by the first.
    pub(crate) verdicts: [Verdict; Reporting::MAX_RULES],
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
    /// Whether that is worked out from a price.
    pub(super) is_cost_assumed: bool,
    /// Prompt, completion, total and reasoning.
    pub(super) tokens: [Tokens; 4],
    pub(super) thought: Thought,
    pub(crate) tool_calls: u16,
    /// In its reply and its reasoning, of those that could be checked.
    pub(super) equations: u32,
    pub(crate) false_equations: u32,
}

impl Answer {
    /// One of which only its question is known.
    pub(super) fn to(question: Question) -> Self {
        let unknown = Measure::new(None);
        Self {
            question,
            number: 0,
            batch: 0,
            list: 0,
            verdicts: [Verdict::Unreadable; Reporting::MAX_RULES],
            rules_differ: false,
            is_shortened: false,
            fault: None,
            value: None,
            places: Places::of(None, &Number::ZERO),
            right_in_base_10: None,
            mistake: None,
            aid: None,
            trust: None,
            absolute_error: unknown,
            relative_error: unknown,
            latency: unknown,
            cost: unknown,
            is_cost_assumed: false,
            tokens: [Tokens(None); 4],
            thought: Thought::Never,
            tool_calls: 0,
            equations: 0,
            false_equations: 0,
        }
    }

    pub(super) fn verdict(&self) -> Verdict {
        self.verdicts[0]
    }

    pub(crate) fn reasoning_tokens(&self) -> Option<u64> {
        self.tokens[3].get()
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
    /// `None` until it has a batch.
    pub(super) key: Option<Key>,
    /// The setups that its batches have in the other mode, or would have.
    pub(super) partners: HashSet<Key>,
    /// The report's rule for it, then any that its study adds.
    pub(crate) rules: Vec<Rule>,
    /// Once settled: by question, and each question's repeats in the order of their batches.
    pub(crate) rows: Vec<Answer>,
    /// Whether its share of right answers is no accuracy of the model's: a search chose its questions,
    /// or its calculator was faulty.
    pub(super) is_apart: bool,
    /// By the number of the answer.
    pub(super) confidences: HashMap<u32, Confidence>,
    pub(super) sums: Vec<Sum>,
    /// Whether `--by` and `--x` may part the repeats of a question.
    is_sorted_by_columns: bool,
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
        Some(Self { question: &repeats.iter().rfind(|row| row.is_scored())?.question, repeats })
    }

    /// The share that is right by rule number `rule`, of the answers in which that rule finds a number.
    pub(crate) fn right_if_read(&self, rule: usize) -> Option<f64> {
        let read = self.share(|row| matches!(row.verdicts[rule], Verdict::Right | Verdict::Wrong));
        (read > 0.0).then(|| self.right(rule) / read)
    }

    /// The share of its scored answers for which `holds` is true.
    pub(crate) fn share(&self, holds: impl Fn(&Answer) -> bool) -> f64 {
        let scored = || self.repeats.iter().filter(|row| row.is_scored());
        scored().filter(|row| holds(row)).count() as f64 / scored().count() as f64
    }

    /// The share that is right by the group's rule number `rule`.
    pub(crate) fn right(&self, rule: usize) -> f64 {
        self.share(|row| row.verdicts[rule] == Verdict::Right)
    }

    /// Its question, as a page knows it.
    pub(crate) fn page_key(&self) -> u64 {
        page_key(self.question.key)
    }

    pub(crate) fn rows(&self) -> &'a [Answer] {
        self.repeats
    }
}

impl Group {
    pub(super) fn new(setup: usize, mode: Mode, rules: Vec<Rule>, is_apart: bool) -> Self {
        Self {
            setup,
            mode,
            key: None,
            partners: HashSet::new(),
            rules,
            rows: Vec::new(),
            is_apart,
            confidences: HashMap::new(),
            sums: Vec::new(),
            is_sorted_by_columns: false,
        }
    }

    /// Sorts the answers by question, and leaves out each one that another stands in for. Returns how many.
    pub(super) fn settle(&mut self, batches: &[BatchInfo]) -> u64 {
        let batch = |row: &Answer| &batches[row.batch as usize];
        let before = self.rows.len();
        // One sample counts once: its last answer that can be scored.
        self.rows.sort_unstable_by_key(|row| (row.question.key, batch(row).draw, row.number));
        self.rows.dedup_by(|later, kept| {
            let is_same_sample = later.question.key == kept.question.key
                && later.batch != kept.batch
                && batch(later).draw == batch(kept).draw;
            let standing = |row: &Answer| (row.is_scored(), batch(row).depth, row.number);
            if is_same_sample && standing(later) > standing(kept) {
                *kept = *later;
            }
            is_same_sample
        });
        // A failed call is no sample, so it gives way to the batch that asked again.
        let mut asked_again = HashSet::new();
        for repeats in self.rows.chunk_by(|a, b| a.question.key == b.question.key) {
            for failed in repeats.iter().filter(|row| !row.is_scored()) {
                let asks_again = |row: &Answer| {
                    row.number > failed.number
                        && batch(row).fills
                        && batch(row).sample == batch(failed).sample
                };
                if repeats.iter().any(asks_again) {
                    asked_again.insert(failed.number);
                }
            }
        }
        self.rows.retain(|row| !asked_again.contains(&row.number));
        (before - self.rows.len()) as u64
    }

    /// Leaves out the answers that a condition on a column rejects, now that it is known which ones stand.
    pub(super) fn select_by_columns(&mut self) {
        self.rows.retain(|row| row.question.is_selected);
        self.rows.sort_by_key(|row| (row.question.key, row.question.grouped, row.question.along));
        self.is_sorted_by_columns = true;
    }

    /// Its [questions](Self::questions), each once for every `value` that its answers have.
    pub(super) fn questions_by(
        &self,
        value: fn(&Question) -> Option<Name>,
    ) -> impl Iterator<Item = Scored<'_>> {
        let is_same = move |a: &Answer, b: &Answer| {
            !self.is_sorted_by_columns || value(&a.question) == value(&b.question)
        };
        self.questions().flat_map(move |scored| scored.repeats.chunk_by(is_same)).filter_map(Scored::of)
    }

    /// Whether `other` is the same model, asked alike in the other mode.
    pub(crate) fn goes_with(&self, other: &Self) -> bool {
        let names = |a: &Self, b: &Self| b.key.as_ref().is_some_and(|key| a.partners.contains(key));
        names(self, other) || names(other, self)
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
