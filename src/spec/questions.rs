//! The part of a spec that says which questions to ask.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::source::{Shared, operators, sampled};
use super::values::{Invalid, within};
use super::{Source, Spec};
use crate::error::{Error, Result};
use crate::operations::{Operation, Operator, generate, positional_id};
use crate::several::{Several, several};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub(crate) struct Questions {
    /// Take N questions at random: for each y of a table, for each length or operator of other generators, and
    /// else in all
    #[arg(long, value_name = "N")]
    pub(crate) sample: Option<u32>,
    /// Ask only the first N questions
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u64>,
    /// The seed of the generators, of the sample and of the faults.
    #[arg(skip)]
    pub(crate) seed: Option<u64>,
    /// Whether each question gets a twin with other spaces around its operators.
    #[arg(skip)]
    pub(crate) whitespace_twins: bool,
    /// Where the questions come from, in order.
    #[arg(skip)]
    #[serde(rename = "questions")]
    pub(crate) sources: Vec<Source>,
    /// In place of `questions`.
    #[arg(skip)]
    pub(crate) search: Option<SearchKeys>,
}

/// A search for the length of operands at which a model breaks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub(crate) struct SearchKeys {
    /// For a search such as limit: add, sub, mul, div or mod; repeat it for several [default: add]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    operator: Vec<String>,
    /// The most calls of a search, for each setup, mode and operator [default: 300]
    #[arg(long, value_name = "N")]
    calls: Option<u32>,
    /// The longest operands that a search asks [default: 60]
    #[arg(long, value_name = "N")]
    max_digits: Option<u32>,
}

/// The same, with its defaults.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    pub(crate) operators: Vec<Operator>,
    pub(crate) calls: usize,
    pub(crate) max_digits: u16,
    pub(crate) seed: u64,
}

impl Search {
    pub(crate) const MAX_DIGITS: u16 = 60;
}

impl Spec {
    /// Puts `flags` in place of what its search says. `--limit` and `--sample` are its calls too.
    pub(crate) fn overlay_search(&mut self, flags: SearchKeys) -> Result<()> {
        let Questions { search, sample, limit, .. } = &mut self.questions;
        let Some(search) = search else {
            if flags == SearchKeys::default() {
                return Ok(());
            }
            return Err(Error::input(
                "--operator, --calls and --max-digits are for a study that searches, such as limit; for other questions, edit the file that --print gives",
            ));
        };
        self.origin
            .flags
            .extend(super::without_unset(serde_json::json!(flags)).into_iter().map(|(key, _)| key));
        let limit = limit.take().map(|limit| limit.try_into().unwrap_or(u32::MAX));
        search.calls = flags.calls.or(limit).or(sample.take()).or(search.calls);
        search.max_digits = flags.max_digits.or(search.max_digits);
        if !flags.operator.is_empty() {
            search.operator = flags.operator;
        }
        Ok(())
    }

    /// Its search, if it has one.
    pub(crate) fn search(&self) -> Result<Option<Search>> {
        let Some(keys) = &self.questions.search else { return Ok(None) };
        let checked = || {
            if !self.questions.sources.is_empty() || self.questions.whitespace_twins {
                return Err(Invalid::new("search", "makes its own questions; give it no others"));
            }
            if self.asking.repeats > Some(1) || !self.asking.fault.is_empty() {
                return Err(Invalid::new(
                    "search",
                    "takes neither repeats nor faults; for more answers, raise its calls",
                ));
            }
            within("calls", &keys.calls, 1..=100_000)?;
            within("max_digits", &keys.max_digits, 1..=100)
        };
        checked().map_err(|invalid| self.origin.error(invalid))?;
        let named = operators(&keys.operator, &[Operator::Add])
            .map_err(|error| self.origin.at("operator", 0, error))?;
        Ok(Some(Search {
            operators: Operator::BASIC.into_iter().filter(|operator| named.contains(operator)).collect(),
            calls: keys.calls.unwrap_or(300) as usize,
            max_digits: keys.max_digits.map_or(Search::MAX_DIGITS, |most| most as u16),
            seed: self.questions.seed.unwrap_or(0),
        }))
    }

    /// The questions of its sources, or else `given`, before any limit. A generator may stop after `most`. What
    /// reading a file finds is added to `warnings`.
    pub(super) fn operations(
        &self,
        given: Vec<Operation>,
        most: usize,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Operation>> {
        let Questions { sample, seed, whitespace_twins, sources, .. } = &self.questions;
        let (sample, seed) = (sample.map(|sample| sample as usize), seed.unwrap_or(0));
        let mut all = sampled(given, sample, seed);
        let shared =
            Shared { folder: self.origin.folder_of("questions"), reading: &self.reading, sample, seed, most };
        for (index, source) in sources.iter().enumerate() {
            let operations = source.operations(&shared, warnings);
            let operations = operations.map_err(|error| self.origin.at("questions", index, error))?;
            if all.is_empty() { all = operations } else { all.extend(operations) }
        }
        if sources.len() > 1 {
            for (index, operation) in all.iter_mut().enumerate() {
                operation.id = positional_id(index);
            }
        }
        let refuse = |problem: &str| Err(self.origin.at("questions", 0, Error::input(problem)));
        if all.is_empty() {
            return refuse("there are no questions; add [[questions]] with a file or a generator");
        }
        if *whitespace_twins {
            all = generate::whitespace_twins(&all, seed)?;
        }
        if all.is_empty() {
            return refuse("none of its questions has an operator to put spaces around");
        }
        Ok(all)
    }
}
