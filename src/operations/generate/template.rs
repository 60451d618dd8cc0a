//! Word problems: a story with numbers drawn into its blanks, and its result computed from them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use sha2::{Digest, Sha256};

use super::random::Random;
use super::{distinct, patience, push, within_limit};
use crate::calculator::calculate;
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::{Operation, Tags};
use crate::text::{excerpt, hex};

/// So many draws in a row may fail the conditions.
const MOST_REJECTED: usize = 100_000;

/// Each sign of a condition, with the orders of its two sides for which it holds.
const COMPARISONS: [(&str, &[Ordering]); 7] = [
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("==", &[Ordering::Equal]),
    ("=", &[Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Za-z_][0-9A-Za-z_]*").expect("a constant pattern"));

/// A story, and how its numbers are drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Template<'a> {
    /// With a name in braces for each value.
    pub(crate) text: &'a str,
    /// An expression in those names.
    pub(crate) result: &'a str,
    /// The least and the greatest of each.
    pub(crate) values: &'a BTreeMap<String, [i64; 2]>,
    /// Further values, which have each of `sizes` for their number of digits in turn.
    pub(crate) sized: &'a [String],
    pub(crate) sizes: &'a [u32],
    /// Values that are computed from the drawn ones, each by its expression.
    pub(crate) derived: &'a BTreeMap<String, String>,
    /// Comparisons that an instance must meet.
    pub(crate) conditions: &'a [String],
    /// Whether each instance is followed by its `result` as a question, with no story.
    pub(crate) bare: bool,
    /// For each size.
    pub(crate) count: usize,
    pub(crate) seed: u64,
}

/// The values of one instance.
struct Values<'a>(BTreeMap<&'a str, Number>);

impl Values<'_> {
    /// `expression` with each name replaced by its value.
    fn put_into(&self, expression: &str) -> String {
        let value = |name: &Captures<'_>| match self.0.get(&name[0]).map(Number::to_string) {
            Some(value) if value.contains(['-', '/']) => format!("({value})"),
            value => value.unwrap_or_else(|| name[0].into()),
        };
        NAME.replace_all(expression.trim(), value).into()
    }

    fn evaluate(&self, expression: &str) -> Result<Number> {
        let fails = |why: &dyn std::fmt::Display| {
            Error::input(format!("\"{}\" fails: {why}", excerpt(expression, 80)))
        };
        let names: String = self.0.iter().map(|(name, value)| format!("{name} = {value}; ")).collect();
        let computed = calculate(&format!("{names}{expression}")).map_err(|error| fails(&error))?;
        if computed.is_approximate() {
            return Err(fails(&"its value is irrational; round it, and have the text ask for that"));
        }
        Ok(computed.value().clone())
    }

    fn meet(&self, condition: &str) -> Result<bool> {
        let found = COMPARISONS.iter().find_map(|(sign, orders)| Some((condition.split_once(sign)?, orders)));
        let ((left, right), orders) = found.ok_or_else(|| {
            Error::input(format!(
                "\"{}\" compares nothing; write such as \"a % b = 0\" or \"a > b\"",
                excerpt(condition, 80)
            ))
        })?;
        Ok(orders.contains(&self.evaluate(left)?.cmp(&self.evaluate(right)?)))
    }

    fn fill(&self, text: &str) -> String {
        let fill = |text: String, (name, value): (&&str, &Number)| {
            text.replace(&format!("{{{name}}}"), &value.to_string())
        };
        self.0.iter().fold(text.trim().to_owned(), fill)
    }
}

impl<'a> Template<'a> {
    fn check(&self) -> Result<()> {
        if self.sized.is_empty() != self.sizes.is_empty() {
            return Err(Error::input(
                "sized and sizes go together, as in sized = [\"a\"] and sizes = [2, 4, 6]",
            ));
        }
        let names: Vec<_> = self.values.keys().chain(self.sized).chain(self.derived.keys()).collect();
        let is_in =
            |expression: &str, name: &str| NAME.find_iter(expression).any(|found| found.as_str() == name);
        for name in &names {
            let is_bad_range =
                |[least, greatest]: &[i64; 2]| least > greatest || greatest.abs_diff(*least) == u64::MAX;
            let problem = if self.values.get(*name).is_some_and(is_bad_range) {
                "write its least and its greatest, such as [12, 980]"
            } else if names.iter().filter(|other| *other == name).count() > 1 {
                "it is given twice; keep one"
            } else if self.text.contains(&format!("{{{name}}}")) {
                continue;
            } else if is_in(self.result, name) || !self.derived.values().any(|derived| is_in(derived, name)) {
                "the text never shows it; put its name there in braces, or remove it"
            } else {
                continue;
            };
            return Err(Error::input(format!("the value {}: {problem}", excerpt(name, 40))));
        }
        let filled = Values(names.iter().map(|name| (name.as_str(), Number::ZERO)).collect()).fill(self.text);
        let mut blanks = filled.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let is_name = |blank: &&str| {
            blank.starts_with(char::is_alphabetic) && blank.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        match blanks.find(is_name).filter(|_| !self.text.contains('\\')) {
            Some(blank) => Err(Error::input(format!(
                "the text has {{{}}}; give it a range under values",
                excerpt(blank, 40)
            ))),
            None => Ok(()),
        }
    }

    /// The values of an instance and its result, unless the draw fails a condition.
    fn draw(
        &self,
        ranges: &BTreeMap<&'a str, [i64; 2]>,
        random: &mut Random,
    ) -> Result<Option<(Values<'a>, Number)>> {
        let mut draw = |[least, greatest]: [i64; 2]| {
            least.wrapping_add_unsigned(random.below(greatest.abs_diff(least) + 1))
        };
        let mut values = Values(ranges.iter().map(|(name, range)| (*name, draw(*range).into())).collect());
        let derived =
            self.derived.iter().map(|(name, expression)| Ok((name.as_str(), values.evaluate(expression)?)));
        let derived: Vec<_> = derived.collect::<Result<_>>()?;
        values.0.extend(derived);
        for condition in self.conditions {
            if !values.meet(condition)? {
                return Ok(None);
            }
        }
        let result = values.evaluate(self.result)?;
        Ok(Some((values, result)))
    }

    /// Appends its instances of one size.
    fn add(&self, size: Option<u32>, operations: &mut Vec<Operation>) -> Result<()> {
        let mut ranges: BTreeMap<_, _> =
            self.values.iter().map(|(name, range)| (name.as_str(), *range)).collect();
        let story = hex(&Sha256::digest(self.text.trim())[..4]);
        let mut tags = Tags::default().with(&[("template", &format!("t{story}"))]);
        if let Some(size) = size {
            let range = [10_i64.pow(size - 1), 10_i64.pow(size) - 1];
            ranges.extend(self.sized.iter().map(|name| (name.as_str(), range)));
            tags = tags.with(&[("x_digits", &size.to_string()), ("y_digits", &size.to_string())]);
        }
        let mut random = Random::new(self.seed, &format!("template {} {ranges:?}", self.text));
        let (mut seen, mut misses, mut rejected) = (HashSet::new(), 0, 0);
        while seen.len() < self.count {
            let why = match self.draw(&ranges, &mut random) {
                Ok(Some((values, result))) if seen.insert(values.fill(self.text)) => {
                    self.push(&values, result, &tags, operations);
                    (misses, rejected) = (0, 0);
                    continue;
                }
                Ok(None) if rejected < MOST_REJECTED => {
                    rejected += 1;
                    continue;
                }
                Ok(None) => {
                    "the conditions are met too rarely; loosen them, or compute a value under derived".into()
                }
                Ok(Some(_)) => "widen the ranges, or lower count".into(),
                Err(error) => error.to_string(),
            };
            misses += 1;
            if misses > patience(seen.len()) {
                return Err(Error::input(format!(
                    "only {} different instances were found; {why}",
                    seen.len()
                )));
            }
        }
        Ok(())
    }

    fn push(&self, values: &Values<'_>, result: Number, tags: &Tags, operations: &mut Vec<Operation>) {
        let story = values.fill(self.text);
        if !self.bare {
            return push(operations, story, result, tags.clone());
        }
        let pair = format!("p{}", hex(&Sha256::digest(&story)[..8]));
        for (variant, question) in
            [("story", story), ("bare", format!("What is {}?", values.put_into(self.result)))]
        {
            push(operations, question, result.clone(), tags.with(&[("variant", variant), ("pair", &pair)]));
        }
    }
}

/// Distinct instances. A smaller count gives the first ones of a larger, at each size.
pub(crate) fn instances(template: Template<'_>) -> Result<Vec<Operation>> {
    let forms = template.sizes.len().max(1) * if template.bare { 2 } else { 1 };
    within_limit(template.count as u128 * forms as u128, "lower count")?;
    template.check()?;
    let mut operations = Vec::new();
    if template.sizes.is_empty() {
        template.add(None, &mut operations)?;
    }
    for size in distinct(template.sizes) {
        template.add(Some(*size), &mut operations)?;
    }
    Ok(operations)
}
