//! Where questions come from: a file, or a generator with its options.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Invalid, within};
use crate::error::{Error, Result};
use crate::operations::generate::{self, Digits, Expressions, Family, Sums, TableOptions, Template};
use crate::operations::{self, Notation, Operation, Operator, ReadOptions};
use crate::several::{Several, several};
use crate::text::json_name;

/// An operations file, or a generator with the options of `llmcalc generate`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Source {
    /// Its path from the study file's folder.
    pub(super) file: Option<String>,
    question_field: Option<String>,
    result_field: Option<String>,
    /// The fields that go before each question, beside those with the usual names.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    context_field: Vec<String>,
    generator: Option<Generator>,
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    operator: Vec<String>,
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    notation: Vec<String>,
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Family>")]
    function: Vec<Family>,
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    language: Vec<String>,
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<u8>")]
    base: Vec<u8>,
    /// The least and the greatest operand of a table.
    range: Option<[i32; 2]>,
    count: Option<usize>,
    digits: Option<u32>,
    min_digits: Option<u32>,
    max_digits: Option<u32>,
    same_length: bool,
    separators: bool,
    decimals: Option<u32>,
    swapped: bool,
    operands: Option<u32>,
    /// A template's question, with a name in braces for each of its values.
    text: Option<String>,
    /// An expression in those names.
    result: Option<String>,
    /// The least and the greatest of each.
    values: BTreeMap<String, [i64; 2]>,
    /// Further values, which are drawn with each of `sizes` for their number of digits.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    sized: Vec<String>,
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<u32>")]
    sizes: Vec<u32>,
    /// Values that are computed from the drawn ones, such as `{ total = "a * b" }`.
    derived: BTreeMap<String, String>,
    /// Comparisons that each instance must meet, such as `"a % b = 0"`.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    conditions: Vec<String>,
    /// Whether each instance is also asked as its bare sum.
    bare: bool,
    /// Tags for each of its questions, in place of any of the same names.
    tags: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Generator {
    Table,
    Digits,
    Expression,
    Function,
    Languages,
    Bases,
    Template,
}

/// What all of a spec's sources share.
pub(super) struct Shared<'a> {
    /// Where its files are.
    pub(super) folder: &'a Path,
    pub(super) reading: &'a ReadOptions,
    pub(super) sample: Option<usize>,
    pub(super) seed: u64,
    /// A generator may stop after so many.
    pub(super) most: usize,
}

/// The operators with these `names`, or else `usual`.
pub(super) fn operators(names: &[String], usual: &[Operator]) -> Result<Vec<Operator>> {
    let named = names.iter().map(|name| match Operator::named(name) {
        Operator::Other(name) => {
            Err(Error::input(format!("there is no operator {name}; take add, sub, mul, div or mod")))
        }
        known => Ok(known),
    });
    if names.is_empty() { Ok(usual.into()) } else { named.collect() }
}

impl Source {
    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        let cure = || Error::input(format!("{}: the path is not UTF-8; rename the file", path.display()));
        Ok(Self { file: Some(path.to_str().ok_or_else(cure)?.into()), ..Self::default() })
    }

    pub(crate) fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// Refuses a key that means nothing for this kind of source.
    fn check_keys(&self) -> Result<()> {
        let allowed = match (self.generator, &self.file) {
            (None, Some(_)) => "file question_field result_field context_field",
            (Some(Generator::Table), None) => "operator notation range",
            (Some(Generator::Digits), None) => {
                "operator count min_digits max_digits same_length separators decimals swapped"
            }
            (Some(Generator::Expression), None) => "operator count operands digits",
            (Some(Generator::Function), None) => "function count",
            (Some(Generator::Languages), None) => "operator count digits language",
            (Some(Generator::Bases), None) => "operator count digits base",
            (Some(Generator::Template), None) => {
                "text result values sized sizes derived conditions bare count"
            }
            _ => return Err(Error::input("give either a file or a generator")),
        };
        let is_known =
            |key: &&String| allowed.split(' ').chain(["generator", "tags"]).any(|known| known == *key);
        let given = super::without_unset(serde_json::json!(self));
        let Some(key) = given.keys().find(|key| !is_known(key)) else { return Ok(()) };
        let kind = self
            .generator
            .map_or("a file".into(), |generator| format!("the generator {}", json_name(generator)));
        Err(Error::input(format!("{kind} has no {key}; it takes {}", allowed.replace(' ', ", "))))
    }

    fn check_ranges(&self) -> std::result::Result<(), Invalid> {
        let most_digits = if self.generator == Some(Generator::Expression) { 30 } else { 3 };
        within("count", &self.count, 1..=5_000_000)?;
        within("digits", &self.digits, 1..=most_digits)?;
        within("min_digits", &self.min_digits, 1..=100)?;
        within("max_digits", &self.max_digits, 1..=100)?;
        within("sizes", &self.sizes, 1..=18)?;
        within("decimals", &self.decimals, 0..=50)?;
        within("operands", &self.operands, 2..=30)
    }

    fn notations(&self) -> Result<Vec<Notation>> {
        let mut notations = Vec::new();
        for name in &self.notation {
            notations.extend(match &**name {
                "digits" => &[Notation::Digits][..],
                "words" => &[Notation::Words],
                "both" => &[Notation::Digits, Notation::Words],
                _ => {
                    return Err(Error::input(format!(
                        "there is no notation {name}; take digits, words or both"
                    )));
                }
            });
        }
        Ok(if notations.is_empty() { vec![Notation::Digits] } else { notations })
    }

    /// Its questions. What reading a file finds is added to `warnings`.
    pub(super) fn operations(
        &self,
        shared: &Shared<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Operation>> {
        self.check_keys()?;
        self.check_ranges().map_err(|Invalid { key, problem }| Error::input(format!("{key} {problem}")))?;
        let mut all = match &self.file {
            Some(path) => sampled(self.read(path, shared, warnings)?, shared.sample, shared.seed),
            None => self.generated(shared.sample, shared.seed, shared.most)?,
        };
        if !self.tags.is_empty() {
            let tags: Vec<_> = self.tags.iter().map(|(name, text)| (&**name, &**text)).collect();
            for operation in &mut all {
                operation.tags = operation.tags.with(&tags);
            }
        }
        Ok(all)
    }

    fn read(&self, path: &str, shared: &Shared<'_>, warnings: &mut Vec<String>) -> Result<Vec<Operation>> {
        let mut reading = shared.reading.clone();
        reading.question_field = reading.question_field.or(self.question_field.clone());
        reading.result_field = reading.result_field.or(self.result_field.clone());
        if reading.context_fields.is_empty() {
            reading.context_fields.clone_from(&self.context_field);
        }
        let path = if path == "-" { path.into() } else { shared.folder.join(path) };
        let read = operations::read(&path, &reading)?;
        warnings.extend(read.warnings);
        Ok(read.operations)
    }

    /// The questions of its generator, which may stop after `most`.
    pub(crate) fn generated(&self, sample: Option<usize>, seed: u64, most: usize) -> Result<Vec<Operation>> {
        let sums = || -> Result<Sums> {
            let operators = operators(&self.operator, &[Operator::Add])?;
            Ok(Sums {
                operators,
                digits: self.digits.unwrap_or(2),
                count: sample.or(self.count).unwrap_or(100),
                seed,
            })
        };
        match self.generator {
            None => Ok(Vec::new()),
            Some(Generator::Table) => {
                let (operators, notations) =
                    (operators(&self.operator, &Operator::BASIC)?, self.notations()?);
                let range = self.range.map(|[least, greatest]| least..=greatest);
                generate::table(&TableOptions { operators, notations, range, sample, seed }, most)
            }
            Some(Generator::Digits) => {
                let options = Digits {
                    operators: operators(&self.operator, &[Operator::Mul])?,
                    min_digits: self.min_digits.unwrap_or(1),
                    max_digits: self.max_digits.unwrap_or(5),
                    same_length: self.same_length,
                    count: sample.or(self.count).unwrap_or(10),
                    separators: self.separators,
                    decimals: self.decimals.unwrap_or(0),
                    swapped: self.swapped,
                    seed,
                };
                generate::digits(&options, most)
            }
            // They come in a random order, and a smaller count gives the first ones of a larger.
            Some(Generator::Expression) => generate::expressions(&Expressions {
                count: self.count.unwrap_or(100).min(sample.unwrap_or(most)),
                operands: self.operands.unwrap_or(3),
                digits: self.digits.unwrap_or(1),
                operators: operators(&self.operator, &[Operator::Add, Operator::Sub, Operator::Mul])?,
                seed,
            }),
            // So do these, from each family in turn.
            Some(Generator::Function) => {
                let every = [Family::Power, Family::Root, Family::Factorial, Family::Log, Family::Trig];
                let families = if self.function.is_empty() { &every[..] } else { &self.function };
                let mut all = generate::functions(families, self.count, seed)?;
                all.truncate(sample.unwrap_or(most));
                Ok(all)
            }
            Some(Generator::Languages) if self.language.is_empty() => {
                generate::languages(&sums()?, &generate::language_codes())
            }
            Some(Generator::Languages) => generate::languages(&sums()?, &self.language),
            Some(Generator::Bases) if self.base.is_empty() => {
                generate::bases(&sums()?, &[2, 8, 9, 10, 11, 16])
            }
            Some(Generator::Bases) => generate::bases(&sums()?, &self.base),
            Some(Generator::Template) => {
                let (text, result) = self.text.as_ref().zip(self.result.as_ref()).ok_or_else(|| {
                    Error::input("a template needs a text, such as \"What is {a} times {b}?\", and a result, such as \"a * b\"")
                })?;
                let count = sample.or(self.count).unwrap_or(10).min(most);
                let Self { values, sized, sizes, derived, conditions, bare, .. } = self;
                generate::instances(Template {
                    text,
                    result,
                    values,
                    sized,
                    sizes,
                    derived,
                    conditions,
                    bare: *bare,
                    count,
                    seed,
                })
            }
        }
    }
}

pub(super) fn sampled(all: Vec<Operation>, sample: Option<usize>, seed: u64) -> Vec<Operation> {
    match sample {
        Some(count) => generate::sample(all, count, seed),
        None => all,
    }
}
