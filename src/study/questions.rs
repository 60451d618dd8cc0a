//! A study's questions, from its generators and files.

use std::ops::RangeInclusive;
use std::path::Path;

use super::file::{Generator, Source};
use crate::error::{Error, Result};
use crate::operations::generate::{self, Digits, Expressions, Family, Sums, TableOptions};
use crate::operations::{self, Notation, Operation, Operator, ReadOptions};
use crate::text::json_name;

/// What all of a study's sources share.
pub(super) struct Shared<'a> {
    /// Where its files are.
    pub(super) folder: &'a Path,
    pub(super) reading: &'a ReadOptions,
    pub(super) sample: Option<usize>,
    pub(super) seed: u64,
}

/// `value`, or else `usual`, if it is within `range`.
pub(super) fn within(key: &str, value: Option<u32>, usual: u32, range: RangeInclusive<u32>) -> Result<u32> {
    let wrong = || Error::input(format!("{key} must be from {} to {}", range.start(), range.end()));
    Some(value.unwrap_or(usual)).filter(|value| range.contains(value)).ok_or_else(wrong)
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
            _ => return Err(Error::input("give either a file or a generator")),
        };
        let given = serde_json::json!(self);
        let mut keys = given
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, _)| &**key);
        match keys.find(|key| !allowed.split(' ').chain(["generator", "tags"]).any(|known| known == *key)) {
            Some(key) => {
                let kind = self
                    .generator
                    .map_or("a file".into(), |generator| format!("the generator {}", json_name(generator)));
                Err(Error::input(format!("{kind} has no {key}; it takes {}", allowed.replace(' ', ", "))))
            }
            None => Ok(()),
        }
    }

    fn notations(&self) -> Result<Vec<Notation>> {
        let named = self.notation.iter().map(|name| {
            let found =
                [Notation::Digits, Notation::Words].into_iter().find(|notation| notation.name() == name);
            found.ok_or_else(|| Error::input(format!("there is no notation {name}; take digits or words")))
        });
        if self.notation.is_empty() { Ok(vec![Notation::Digits]) } else { named.collect() }
    }

    /// Its questions. What reading a file finds is added to `warnings`.
    pub(super) fn operations(
        &self,
        shared: &Shared<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Operation>> {
        self.check_keys()?;
        let Shared { sample, seed, .. } = *shared;
        let count = |usual| within("count", self.count, usual, 1..=5_000_000).map(|count| count as usize);
        let sums = || -> Result<Sums> {
            let (operators, digits) =
                (operators(&self.operator, &[Operator::Add])?, within("digits", self.digits, 2, 1..=3)?);
            Ok(Sums { operators, digits, count: sample.unwrap_or(count(100)?), seed })
        };
        let mut all = match self.generator {
            None => {
                let mut reading = shared.reading.clone();
                reading.question_field = reading.question_field.or(self.question_field.clone());
                reading.result_field = reading.result_field.or(self.result_field.clone());
                if reading.context_fields.is_empty() {
                    reading.context_fields.clone_from(&self.context_field);
                }
                let path = self.file.as_deref().unwrap_or_default();
                let read = operations::read(
                    &if path == "-" { path.into() } else { shared.folder.join(path) },
                    &reading,
                )?;
                warnings.extend(read.warnings);
                spread(read.operations, sample)
            }
            Some(Generator::Table) => {
                let (operators, notations) =
                    (operators(&self.operator, &Operator::BASIC)?, self.notations()?);
                generate::table(&TableOptions {
                    operators,
                    notations,
                    range: self.range.map(|[least, most]| least..=most),
                    sample,
                    seed,
                })?
            }
            Some(Generator::Digits) => generate::digits(&Digits {
                operators: operators(&self.operator, &[Operator::Mul])?,
                min_digits: within("min_digits", self.min_digits, 1, 1..=100)?,
                max_digits: within("max_digits", self.max_digits, 5, 1..=100)?,
                same_length: self.same_length == Some(true),
                count: sample.unwrap_or(count(10)?),
                separators: self.separators == Some(true),
                decimals: within("decimals", self.decimals, 0, 0..=50)?,
                swapped: self.swapped == Some(true),
                seed,
            })?,
            Some(Generator::Expression) => {
                let (operands, digits) = (
                    within("operands", self.operands, 3, 2..=30)?,
                    within("digits", self.digits, 1, 1..=30)?,
                );
                let operators = operators(&self.operator, &Expressions::default().operators)?;
                spread(
                    generate::expressions(&Expressions {
                        count: count(100)?,
                        operands,
                        digits,
                        operators,
                        seed,
                    })?,
                    sample,
                )
            }
            Some(Generator::Function) => {
                let every = [Family::Power, Family::Root, Family::Factorial, Family::Log, Family::Trig];
                let families = if self.function.is_empty() { &every[..] } else { &self.function };
                spread(
                    generate::functions(families, self.count.map(|_| count(1)).transpose()?, seed)?,
                    sample,
                )
            }
            Some(Generator::Languages) if self.language.is_empty() => {
                generate::languages(&sums()?, &generate::language_codes())?
            }
            Some(Generator::Languages) => generate::languages(&sums()?, &self.language)?,
            Some(Generator::Bases) => generate::bases(
                &sums()?,
                if self.base.is_empty() { &[2, 8, 9, 10, 11, 16] } else { &self.base },
            )?,
        };
        let tags: Vec<_> = self.tags.iter().map(|(name, text)| (&**name, &**text)).collect();
        for operation in all.iter_mut().filter(|_| !tags.is_empty()) {
            operation.tags = operation.tags.with(&tags);
        }
        Ok(all)
    }
}

/// `sample` of `all`, evenly spread.
fn spread(all: Vec<Operation>, sample: Option<usize>) -> Vec<Operation> {
    let Some(count) = sample.filter(|sample| *sample < all.len()) else { return all };
    (0..count).map(|index| all[index * all.len() / count].clone()).collect()
}
