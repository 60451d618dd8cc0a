//! Word problems: a story with numbers drawn into its blanks, and its result computed from them.

use std::collections::{BTreeMap, HashSet};

use sha2::{Digest, Sha256};

use super::random::Random;
use super::{patience, push, within_limit};
use crate::calculator::calculate;
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::{Operation, Tags};
use crate::text::{excerpt, hex};

/// A story, and how its numbers are drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Template<'a> {
    /// With a name in braces for each value.
    pub(crate) text: &'a str,
    /// An expression in those names.
    pub(crate) result: &'a str,
    /// The least and the greatest of each.
    pub(crate) values: &'a BTreeMap<String, [i64; 2]>,
    pub(crate) count: usize,
    pub(crate) seed: u64,
}

impl Template<'_> {
    fn check(&self) -> Result<()> {
        for (name, [least, greatest]) in self.values {
            let problem = if least > greatest || greatest.abs_diff(*least) == u64::MAX {
                "write its least and its greatest, such as [12, 980]"
            } else if !self.text.contains(&format!("{{{name}}}")) {
                "the text never shows it; put its name there in braces, or remove it"
            } else {
                continue;
            };
            return Err(Error::input(format!("the value {}: {problem}", excerpt(name, 40))));
        }
        let filled = self.filled(&Vec::from_iter(self.values.keys().map(|name| (name, 0))));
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

    fn filled(&self, drawn: &[(&String, i64)]) -> String {
        let fill = |text: String, (name, value): &(&String, i64)| {
            text.replace(&format!("{{{name}}}"), &value.to_string())
        };
        drawn.iter().fold(self.text.trim().to_owned(), fill)
    }
}

/// The value of `expression`, in which each name stands for what was `drawn`.
fn evaluate(expression: &str, drawn: &[(&String, i64)]) -> Result<Number> {
    let names: String = drawn.iter().map(|(name, value)| format!("{name} = {value}; ")).collect();
    let computed = calculate(&format!("{names}{expression}"))?;
    if computed.is_approximate() {
        return Err(Error::input("its value is irrational; round it, and have the text ask for that"));
    }
    Ok(computed.value().clone())
}

/// Distinct instances. A smaller count gives the first ones of a larger.
pub(crate) fn instances(template: Template<'_>) -> Result<Vec<Operation>> {
    within_limit(template.count as u128, "lower count")?;
    template.check()?;
    let mut random = Random::new(template.seed, &format!("template {} {:?}", template.text, template.values));
    let name = hex(&Sha256::digest(template.text.trim())[..4]);
    let tags = Tags::default().with(&[("template", &format!("t{name}"))]);
    let (mut operations, mut seen, mut misses) = (Vec::new(), HashSet::new(), 0);
    while operations.len() < template.count {
        let mut draw = |[least, greatest]: [i64; 2]| {
            least.wrapping_add_unsigned(random.below(greatest.abs_diff(least) + 1))
        };
        let drawn: Vec<_> = template.values.iter().map(|(name, range)| (name, draw(*range))).collect();
        let question = template.filled(&drawn);
        let why = match evaluate(template.result, &drawn) {
            Ok(result) if seen.insert(question.clone()) => {
                push(&mut operations, question, result, tags.clone());
                misses = 0;
                continue;
            }
            Ok(_) => "widen the ranges, or lower count".into(),
            Err(error) => format!("the result \"{}\" fails: {error}", excerpt(template.result, 80)),
        };
        misses += 1;
        if misses > patience(operations.len()) {
            return Err(Error::input(format!(
                "only {} different instances were found; {why}",
                operations.len()
            )));
        }
    }
    Ok(operations)
}
