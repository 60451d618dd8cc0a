//! The prompts of a batch, as its manifest states them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::journal::Step;

/// The messages of every call, with the placeholders `{question}`, `{equation}`, `{expression}` and `{result}`.
/// `{result}` is what the calculator computed, never the operation's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Prompts {
    /// That of a built-in prompt, the one that its file gives, or `custom`.
    pub(crate) name: String,
    /// The one call of the LLM-only mode.
    pub(crate) llm_only: Vec<Turn>,
    /// The call that asks for an expression.
    pub(crate) expression: Vec<Turn>,
    /// The call that gives the calculator's result and asks for the answer.
    pub(crate) final_answer: Vec<Turn>,
    /// The first call when the calculator is offered as a tool.
    pub(crate) native: Vec<Turn>,
    /// That tool's definition.
    pub(crate) tool: Value,
    /// For `few-shot`: what goes before `llm_only`, by `operator/notation`, or `other` for the rest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) examples: BTreeMap<String, ExampleSet>,
    /// Whether the examples and the question are equations in one message, in place of `llm_only`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) as_equations: bool,
    /// The tags that are filled in, each as `{tags.NAME}`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) tags: BTreeSet<String>,
    /// Other messages for some questions. For each call, the first that applies counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) cases: Vec<Case>,
}

impl Prompts {
    /// The messages of `step` where no case applies.
    pub(crate) fn turns(&self, step: Step) -> &[Turn] {
        match step {
            Step::LlmOnly | Step::Inline => &self.llm_only,
            Step::Expression => &self.expression,
            Step::FinalAnswer => &self.final_answer,
            Step::Native => &self.native,
        }
    }

    /// The tags that are filled into the messages of `step`, or that choose them or their examples.
    pub(super) fn tags_of(&self, step: Step) -> Vec<String> {
        let step = step.prompted_as();
        let cases = || self.cases.iter().filter(|case| case.step == step);
        let turns = || self.turns(step).iter().chain(cases().flat_map(|case| &case.turns));
        let is_filled =
            |name: &&String| turns().any(|turn| turn.content.contains(&format!("{{tags.{name}}}")));
        let mut tags: Vec<_> = self.tags.iter().filter(is_filled).cloned().collect();
        tags.extend(cases().flat_map(Case::conditions).map(|(tag, _)| tag.to_owned()));
        if step == Step::LlmOnly && !self.examples.is_empty() {
            tags.extend(["operator".into(), "notation".into()]);
        }
        tags
    }
}

/// The messages of one call, for the questions whose `tag` has this `value`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Case {
    pub(crate) tag: String,
    pub(crate) value: String,
    /// Further tags, each with the value that it must have.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) and: BTreeMap<String, String>,
    pub(crate) step: Step,
    pub(crate) turns: Vec<Turn>,
}

impl Case {
    /// Each tag, with the value that it must have.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = std::iter::once((&self.tag, &self.value)).chain(&self.and);
        all.map(|(tag, value)| (&**tag, &**value))
    }
}

/// One message of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Turn {
    pub(crate) role: String,
    pub(crate) content: String,
}

/// A system message and solved examples. The first three that are not the question itself are sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ExampleSet {
    pub(crate) instruction: String,
    pub(crate) examples: Vec<Example>,
}

/// A solved example, sent as a user's turn and an assistant's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Example {
    pub(crate) question: String,
    pub(crate) answer: String,
}
