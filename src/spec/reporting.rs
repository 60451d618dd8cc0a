//! The part of a spec that says how answers are judged and shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tolerance;
use super::values::{Assignment, Invalid, assignments, assignments_schema, number_or_text, within};
use crate::reply::Rule;
use crate::several::{Several, several};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Reporting {
    /// Which number of a reply is its answer. With several rules, the first gives the accuracy.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Rule>")]
    pub(crate) rule: Vec<Rule>,
    /// How far an answer may be from the result, such as 0.01 or "0.5%", in place of the rules on rounding.
    #[schemars(schema_with = "number_or_text")]
    pub(crate) tolerance: Option<Tolerance>,
    /// Which answers to take, such as `{ level = "hard" }`.
    #[serde(rename = "where", deserialize_with = "assignments")]
    #[schemars(schema_with = "assignments_schema")]
    pub(crate) conditions: Vec<Assignment>,
    /// The tag whose values are tested against each other, on the forms of each problem.
    pub(crate) compare: Option<String>,
    /// The one value of that tag that each other is tested against.
    pub(crate) reference: Option<String>,
    /// The tags, settings or columns to give accuracy by.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) by: Vec<String>,
    /// The tag, setting or column to draw accuracy against.
    pub(crate) x: Option<String>,
    /// The one whose value the questions share that are not independent.
    pub(crate) cluster: Option<String>,
    /// The setup that each other is compared with, such as `"step=0"`.
    #[serde(deserialize_with = "assignments")]
    #[schemars(schema_with = "assignments_schema")]
    pub(crate) baseline: Vec<Assignment>,
    /// The points of accuracy that a setup may lose against it.
    pub(crate) max_drop: Option<f64>,
    /// The figure to draw by default, as `--figure` calls it.
    pub(crate) figure: Option<String>,
    /// A further section of the report.
    pub(crate) analysis: Option<Analysis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Analysis {
    /// Draws the questions as tables of x and y, under each rule.
    Tables,
    /// Tests originals against twins, on the pairs in which both follow the tagged format.
    Whitespace,
    /// Sets how often the calculator is called beside the accuracy alone, by operand length.
    Tools,
    /// Draws accuracy against the thinking budget, by operand length.
    Thinking,
    /// Counts the failures that have a false equation, and those of them that the inline calculator puts right.
    Slips,
    /// Tests each story against its bare sum, by the length of its numbers.
    Stories,
}

impl Reporting {
    /// The most rules that one answer is read by.
    pub(crate) const MAX_RULES: usize = 3;

    pub(super) fn check(&self) -> Result<(), Invalid> {
        if self.rule.len() > Self::MAX_RULES {
            return Err(Invalid::new("rule", "takes three of stated, last, first and tagged at most"));
        }
        if self.baseline.len() > 1 {
            return Err(Invalid::new("baseline", "takes one name and value, such as \"step=0\""));
        }
        within("max_drop", &self.max_drop, 0.0..=100.0)?;
        if self.analysis == Some(Analysis::Whitespace) && !self.rule.contains(&Rule::Tagged) {
            return Err(Invalid::new(
                "analysis",
                "whitespace counts the replies that follow the tagged format; add rule = \"tagged\"",
            ));
        }
        Ok(())
    }
}
