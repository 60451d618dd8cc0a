//! The spec: what a user asks for. Flags, a study file and the library all make one, and [`Spec::expand`] turns
//! it into the questions and the ways of asking them.
//!
//! A field of one of its parts is a flag, a key of a study file and a keyword in Python. Its comment is the flag's
//! help, and its description in the study file's JSON Schema.

mod arm;
mod asking;
mod expand;
mod file;
mod limits;
mod questions;
mod reporting;
mod source;
mod tolerance;
mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) use self::arm::Arm;
pub(crate) use self::asking::Asking;
use self::file::Origin;
pub(crate) use self::limits::Limits;
pub(crate) use self::questions::{Questions, Search, SearchKeys};
pub(crate) use self::reporting::{Analysis, Reporting};
pub(crate) use self::source::Source;
pub(crate) use self::tolerance::Tolerance;
pub(crate) use self::values::{Assignment, Temperature};
use crate::error::{Error, Result};
use crate::operations::ReadOptions;
use crate::several::{Several, several};

/// A study: its questions, how they are asked, and how the answers are reported. Each model is asked in
/// every combination of the values that are lists.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Spec {
    #[serde(flatten)]
    pub(crate) head: Head,
    #[serde(flatten)]
    pub(crate) asking: Asking,
    #[serde(flatten)]
    pub(crate) reporting: Reporting,
    #[serde(flatten)]
    pub(crate) limits: Limits,
    #[serde(flatten)]
    pub(crate) reading: ReadOptions,
    #[serde(flatten)]
    pub(crate) questions: Questions,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Head {
    /// What batches and reports call the study. By default, the file's name.
    pub(crate) name: Option<String>,
    /// What it finds out, in a line.
    pub(crate) about: Option<String>,
    /// The models to ask, as `--model` names them. No key gives an address, so that no file can say where a
    /// user's API key goes.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) model: Vec<String>,
}

impl Spec {
    pub(crate) fn is_study(&self) -> bool {
        self.head.name.is_some()
    }

    /// Puts what `flags` give in place of what its file says.
    pub(crate) fn overlay(mut self, mut flags: Self) -> Result<Self> {
        // JSON, in which the two are merged, would lose a value such as NaN.
        for spec in [&self, &flags] {
            spec.check_values().map_err(|invalid| spec.origin.error(invalid))?;
        }
        // These two say one thing together.
        if !flags.asking.thinking.is_empty() || !flags.asking.reasoning_effort.is_empty() {
            self.asking.thinking.clear();
            self.asking.reasoning_effort.clear();
        }
        if flags.asking.forbids_thinking() {
            self.asking.thinking_budget.clear();
        } else if !flags.asking.thinking_budget.is_empty() && self.asking.forbids_thinking() {
            self.asking.thinking.clear();
            self.asking.reasoning_effort.clear();
        }
        // Run tags add to the study's, and its own rules go on being shown.
        if !flags.asking.tag.is_empty() {
            flags.asking.tag.splice(..0, self.asking.tag.clone());
        }
        if let [chosen] = flags.reporting.rule[..] {
            flags.reporting.rule.extend(self.reporting.rule.iter().filter(|rule| **rule != chosen));
        }
        let given = flags.given();
        self.origin.flags = given.keys().cloned().collect();
        let mut keys = self.given();
        keys.extend(given);
        let merged = serde_json::from_value(keys.into()).map_err(|cause| Error::input(cause.to_string()))?;
        Ok(Self { origin: self.origin, ..merged })
    }

    /// The keys that it gives a value.
    fn given(&self) -> Map<String, Value> {
        let mut keys = without_unset(json!(self));
        if !self.questions.sources.is_empty() {
            let sources =
                self.questions.sources.iter().map(|source| Value::from(without_unset(json!(source))));
            keys.insert("questions".into(), sources.collect());
        }
        if let Some(search) = &self.questions.search {
            keys.insert("search".into(), without_unset(json!(search)).into());
        }
        keys
    }
}

/// The members of `object` that are neither null, false nor empty.
fn without_unset(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else { return Map::new() };
    members.retain(|_, value| ![Value::Null, json!(false), json!([]), json!({})].contains(value));
    members
}
