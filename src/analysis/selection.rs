//! The names that flags may give, and `--where`: which answers to take by them.
//!
//! A name is a tag of the question, or else a run tag or a setting, or else a column of the answers table.

use std::collections::BTreeSet;

use super::rows::Row;
use crate::batch::Mode;
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::Operator;
use crate::spec::Assignment;
use crate::text::excerpt;

/// How many of a name's values are kept, to show in an error.
const SHOWN: usize = 12;

pub(super) fn accepts(condition: &Assignment, value: &str) -> bool {
    let wanted = &*condition.value;
    match &*condition.name {
        "operator" => Operator::named(wanted).name() == value,
        "mode" => {
            wanted == value
                || [("llm-only", "llm_only"), ("calculator", "llm_with_calculator")]
                    .contains(&(wanted, value))
        }
        _ => {
            wanted == value
                || [("on", "true"), ("off", "false")].contains(&(wanted, value))
                || Number::parse(wanted).is_some_and(|wanted| Number::parse(value) == Some(wanted))
        }
    }
}

pub(super) fn is_tag(name: &str) -> bool {
    !matches!(name, "model" | "mode")
}

/// Whether the value of `name` may be known only once an answer has been judged.
pub(super) fn is_column(name: &str) -> bool {
    is_tag(name) && name != "operator" && Row::COLUMNS.iter().any(|column| column.name == name)
}

pub(super) fn unknown_name(flag: &str, name: &str) -> Error {
    Error::input(format!("--{flag} {}: {}", excerpt(name, 60), lacking(name)))
}

fn lacking(name: &str) -> String {
    format!(
        "no answer has a value for \"{}\"; name a tag, a setting or a column that `llmcalc answers --json` shows",
        excerpt(name, 60)
    )
}

/// Applies conditions, and remembers what it has met so that it can explain a slip.
pub(super) struct Selector<'a> {
    conditions: &'a [Assignment],
    /// For each condition: whether it has held, and some of the values that its name has had.
    met: Vec<(bool, BTreeSet<String>)>,
}

impl<'a> Selector<'a> {
    pub(super) fn new(conditions: &'a [Assignment]) -> Self {
        Self { conditions, met: vec![Default::default(); conditions.len()] }
    }

    pub(super) fn selects_tags(&mut self, tag: impl Fn(&str) -> Option<String>) -> bool {
        self.selects(|name| is_tag(name) && !is_column(name), tag)
    }

    pub(super) fn selects_columns(&mut self, value: impl Fn(&str) -> Option<String>) -> bool {
        self.selects(is_column, value)
    }

    pub(super) fn selects_run(&mut self, model: &str, mode: Mode) -> bool {
        self.selects(
            |name| !is_tag(name),
            |name| Some(if name == "model" { model } else { mode.name() }.into()),
        )
    }

    fn selects(&mut self, applies: fn(&str) -> bool, value: impl Fn(&str) -> Option<String>) -> bool {
        let mut outcomes = Vec::new();
        for (condition, (has_held, seen)) in self.conditions.iter().zip(&mut self.met) {
            if applies(&condition.name) {
                let value = value(&condition.name);
                let holds = value.as_ref().is_some_and(|value| accepts(condition, value));
                *has_held |= holds;
                if seen.len() < SHOWN {
                    seen.extend(value);
                }
                outcomes.push((&condition.name, holds));
            }
        }
        outcomes.iter().all(|(name, _)| outcomes.contains(&(name, true)))
    }

    /// An error for a condition that nothing has met. Those on columns count only if answers `were_judged`.
    pub(super) fn finish(&self, were_judged: bool) -> Result<()> {
        let mut conditions = self.conditions.iter().zip(&self.met);
        let unmet = conditions.find(|(it, (has_held, _))| !has_held && (were_judged || !is_column(&it.name)));
        let Some((Assignment { name, value }, (_, seen))) = unmet else { return Ok(()) };
        let values: Vec<_> = seen.iter().map(|value| excerpt(value, 60)).collect();
        let cure = match values.len() {
            0 => lacking(name),
            SHOWN => format!("{name} has values such as {}", values.join(", ")),
            _ => format!("{name} has the values {}", values.join(", ")),
        };
        Err(Error::input(format!("--where {name}={value} selects nothing: {cure}")))
    }
}
