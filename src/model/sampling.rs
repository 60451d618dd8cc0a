//! The settings of a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The settings that go out with every call of a batch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Sampling {
    /// Null if left to the model's default.
    pub(crate) temperature: Option<f64>,
    pub(crate) max_tokens: u32,
    pub(crate) seed: Option<i64>,
    /// Null if left to the model's default.
    pub(crate) thinking: Option<bool>,
    pub(crate) reasoning_effort: Option<String>,
    /// The OpenRouter provider that calls were pinned to.
    pub(crate) provider: Option<String>,
    /// Further fields of the request body.
    pub(crate) extra_body: Option<Map<String, Value>>,
    /// Whether the model continues raw text, with no chat template.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) completion: bool,
    /// A reply ends before the first of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) stop: Vec<String>,
    /// Whether a model in the process may use kernels whose rounding depends on the other calls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) fast: bool,
    /// Whether the journal keeps each token of a reply with its probability.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) logprobs: bool,
}

impl Sampling {
    /// The effort, unless it is `none`, which only says that thinking is off.
    pub(super) fn effort_level(&self) -> Option<&str> {
        self.reasoning_effort.as_deref().filter(|effort| *effort != "none")
    }

    /// A field of `extra_body`, or null.
    pub(super) fn extra(&self, name: &str) -> &Value {
        self.extra_body.as_ref().and_then(|extra| extra.get(name)).unwrap_or(&Value::Null)
    }
}
