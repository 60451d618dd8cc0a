//! What reports need to know of a question.

use std::collections::{HashMap, HashSet};
use std::num::{NonZeroU32, NonZeroU64};

use serde_json::Value;

use super::digits::carries;
use super::options::Options;
use super::selection::{Selector, is_column, is_tag, unknown_name};
use super::setups::setup_value;
use crate::batch::{QuestionIds, Record};
use crate::error::Result;
use crate::number::Number;
use crate::operations::{Operator, Shape, Tags};
use crate::text::fingerprint;

#[derive(Debug, Clone, Copy)]
pub(super) struct Question {
    /// From [`QuestionIds`].
    pub(super) key: u64,
    /// A hash of what the forms of one problem share: the `pair` tag, or else operator and operands.
    pub(super) pair: Option<NonZeroU64>,
    /// A hash of what `--cluster` names, or else of the tag `template`, which the instances of one story share.
    family: Option<NonZeroU64>,
    /// A hash of its text alone.
    pub(super) text: u32,
    pub(super) result: ResultKey,
    /// Its values of what `--by` names, as a JSON list.
    pub(super) grouped: Option<Name>,
    /// Its value of what `--x` names.
    pub(super) along: Option<Name>,
    /// Whether `--where` selects it.
    pub(super) is_selected: bool,
    pub(super) is_negative: bool,
    /// Whether its result is its `x`, and whether it is its `y`.
    pub(super) equals_operand: [bool; 2],
    /// The carries of an addition, or the borrows of a subtraction.
    pub(super) carries: Option<u8>,
    pub(super) operator: Option<Name>,
    pub(super) notation: Option<Name>,
    pub(super) variant: Option<Name>,
    /// Its value of the tag that `--compare` names.
    pub(super) compared: Option<Name>,
    /// `x` and `y`, where both are small integers.
    pub(super) operands: Option<(i32, i32)>,
    /// The lengths of `x` and `y`.
    pub(super) digits: Option<(u16, u16)>,
}

impl Question {
    /// What it shares with the other forms of its problem, or with the other instances of its story.
    pub(super) fn cluster(&self) -> u64 {
        self.family.or(self.pair).map_or(self.key, NonZeroU64::get)
    }
}

/// A number in four bytes: itself if it is a small integer, and else a hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ResultKey(pub(super) i32);

impl ResultKey {
    const HASHES: i32 = 1 << 30;

    pub(super) fn of(number: &Number) -> Self {
        let small = number.to_i64().and_then(|small| i32::try_from(small).ok());
        let hash = || Self::HASHES | (fingerprint(number) >> 34) as i32;
        Self(small.filter(|small| *small < Self::HASHES).unwrap_or_else(hash))
    }

    pub(super) fn value(self) -> Option<i32> {
        (self.0 < Self::HASHES).then_some(self.0)
    }
}

/// A tag's value, as its number in [`Names`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Name(NonZeroU32);

/// The tag values met so far.
#[derive(Default)]
pub(super) struct Names {
    numbers: HashMap<String, Name>,
    texts: Vec<String>,
}

impl Names {
    pub(super) fn add(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let name = Name(NonZeroU32::MIN.saturating_add(self.texts.len() as u32));
            self.numbers.insert(text.into(), name);
            self.texts.push(text.into());
            name
        })
    }

    pub(super) fn find(&self, text: &str) -> Option<Name> {
        self.numbers.get(text).copied()
    }

    pub(super) fn text(&self, name: Name) -> &str {
        &self.texts[name.0.get() as usize - 1]
    }
}

/// Turns questions into [`Question`]s.
pub(super) struct Describer<'a> {
    pub(super) names: Names,
    compare: Option<&'a str>,
    pub(super) selector: Selector<'a>,
    options: &'a Options,
    /// The names that answers are sorted by, and that have had a value.
    seen: HashSet<&'a str>,
}

impl<'a> Describer<'a> {
    pub(super) fn new(options: &'a Options, compare: Option<&'a str>) -> Self {
        let selector = Selector::new(&options.conditions);
        Self { names: Names::default(), compare, selector, options, seen: HashSet::new() }
    }

    /// Notes where `question` goes under `--by`, `--x` and `--cluster`, by its `value` of each name.
    pub(super) fn sort(&mut self, question: &mut Question, value: impl Fn(&str) -> Option<String>) {
        let mut grouped = Vec::new();
        for (flag, name) in self.options.sorting() {
            let value = value(name);
            if value.is_some() {
                self.seen.insert(name);
            }
            match flag {
                "x" => question.along = value.map(|value| self.names.add(&value)),
                "cluster" => {
                    question.family = value.map(fingerprint).and_then(NonZeroU64::new).or(question.family)
                }
                _ if is_tag(name) => grouped.push(value),
                _ => {}
            }
        }
        question.grouped = (!grouped.is_empty()).then(|| self.names.add(&Value::from(grouped).to_string()));
    }

    /// An error for a name that has had no value. Columns count only if answers `were_judged`.
    pub(super) fn check_names(&self, were_judged: bool) -> Result<()> {
        let is_due = |name: &str| is_tag(name) && (were_judged || !is_column(name));
        match self.options.sorting().find(|(_, name)| is_due(name) && !self.seen.contains(name)) {
            Some((flag, name)) => Err(unknown_name(flag, name)),
            None => Ok(()),
        }
    }

    /// The question of a record that has no side files.
    pub(super) fn infer(&mut self, record: &Record, result: &Number, seen: &mut Occurrences) -> Question {
        let problem = QuestionIds::problem(&record.question, result);
        let occurrence =
            seen.of(fingerprint((&record.batch_id, &record.model, problem)), &record.operation_id);
        self.describe(
            fingerprint((problem, occurrence)),
            &record.question,
            result,
            &Tags::default(),
            |name| setup_value(&record.model, None, name),
        )
    }

    /// What its `setup` has for a name stands for a tag that the question lacks.
    pub(super) fn describe(
        &mut self,
        key: u64,
        text: &str,
        result: &Number,
        tags: &Tags,
        setup: impl Fn(&str) -> Option<String>,
    ) -> Question {
        let shape = Shape::of(text, tags);
        let mut name = |text: Option<&str>| text.map(|text| self.names.add(text));
        let operator = name(shape.operator.as_ref().map(Operator::name));
        let notation = name(shape.notation.as_deref());
        let variant = name(shape.variant.as_deref());
        let tag = |name: &str| shape.tag(name, tags).or_else(|| setup(name));
        let compared = name(self.compare.and_then(tag).as_deref());
        let both = shape.x.as_ref().zip(shape.y.as_ref());
        let pair = shape.pair.as_ref().map(fingerprint).or_else(|| Some(fingerprint((operator?, both?))));
        let small = |number: &Number| i32::try_from(number.to_i64()?).ok();
        let length = |digits: Option<u32>| u16::try_from(digits?).ok();
        let mut question = Question {
            key,
            pair: pair.and_then(NonZeroU64::new),
            family: tags.text("template").map(fingerprint).and_then(NonZeroU64::new),
            text: fingerprint(text) as u32,
            // Some batches keep only the nearest double.
            result: ResultKey::of(&if result.to_i64().is_some() {
                result.clone()
            } else {
                Number::from_f64(result.to_f64()).unwrap_or_else(|| result.clone())
            }),
            grouped: None,
            along: None,
            is_selected: self.selector.selects_tags(tag),
            is_negative: result.is_negative(),
            equals_operand: [&shape.x, &shape.y].map(|operand| operand.as_ref() == Some(result)),
            carries: carries(&shape),
            operator,
            notation,
            variant,
            compared,
            operands: both.and_then(|(x, y)| small(x).zip(small(y))),
            digits: length(shape.x_digits).zip(length(shape.y_digits)),
        };
        if question.is_selected {
            self.sort(&mut question, tag);
        }
        question
    }
}

/// Numbers the occurrences of questions in a file without side files. The same question under the
/// same `operation_id` is no new occurrence but a repeat, as when a program was started twice.
#[derive(Default)]
pub(super) struct Occurrences {
    /// By question: a hash of its first id, and how many ids it has had.
    questions: HashMap<u64, (u32, u32)>,
    /// By question and id, for the ids after the first.
    later: HashMap<u64, u32>,
}

impl Occurrences {
    fn of(&mut self, question: u64, id: &str) -> u32 {
        let (first, count) = self.questions.entry(question).or_insert((fingerprint(id) as u32, 1));
        if *first == fingerprint(id) as u32 {
            return 0;
        }
        *self.later.entry(fingerprint((question, id))).or_insert_with(|| {
            *count += 1;
            *count - 1
        })
    }
}

/// As much of a question's key as JavaScript holds exactly.
pub(super) fn page_key(key: u64) -> u64 {
    key >> 16
}
