//! The prompts of a batch, as its manifest states them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The messages of every call, with the placeholders `{question}`, `{expression}` and `{result}`.
/// `{result}` is what the calculator computed, never the operation's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Prompts {
    /// `plain`, `few-shot`, `tagged`, `show-work` or `custom`.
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
