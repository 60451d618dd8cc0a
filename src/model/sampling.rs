//! The settings of a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text::json_name;

/// The settings that go out with every call of a batch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Sampling {
    /// Null if left to the model's default.
    pub(crate) temperature: Option<f64>,
    /// Only the likeliest tokens whose probabilities add up to this are drawn from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) top_p: Option<f64>,
    /// Only so many of the likeliest tokens are drawn from; 0 is all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) top_k: Option<u32>,
    /// No token is drawn whose probability is below this share of the likeliest one's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) min_p: Option<f64>,
    /// Null if an imported log does not say.
    #[serde(with = "zero_as_null")]
    #[schemars(with = "Option<u32>")]
    pub(crate) max_tokens: u32,
    pub(crate) seed: Option<i64>,
    /// Null if left to the model's default.
    pub(crate) thinking: Option<bool>,
    pub(crate) reasoning_effort: Option<String>,
    /// After so many tokens of reasoning the model must answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) thinking_budget: Option<u32>,
    /// The OpenRouter provider that calls were pinned to.
    pub(crate) provider: Option<String>,
    /// The grade of service that was asked for, such as `flex`. The journal has the one that answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) service_tier: Option<String>,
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

/// No call is made with a limit of 0 tokens, so that stands for one which is not known.
mod zero_as_null {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(count: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        std::num::NonZeroU32::new(*count).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        Option::deserialize(deserializer).map(Option::unwrap_or_default)
    }
}

/// A setting that a backend may ignore, or choose itself. It has the name of its field in a manifest.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setting {
    Temperature,
    TopP,
    TopK,
    MinP,
    Seed,
    Thinking,
    ReasoningEffort,
    TemplateDate,
    ServiceTier,
}

impl Setting {
    /// The limits on which tokens are drawn, each with the value that llama.cpp gives it by default.
    pub(crate) const SAMPLERS: [(Self, f64); 3] =
        [(Self::TopP, 0.95), (Self::TopK, 40.0), (Self::MinP, 0.05)];

    pub(crate) fn name(self) -> String {
        json_name(self)
    }
}

impl Sampling {
    /// The value of `setting`, or null.
    pub(crate) fn get(&self, setting: Setting) -> Value {
        json!(self)[setting.name()].take()
    }

    /// Gives `setting` a `value`, unless that is of the wrong type. Null unsets it.
    pub(crate) fn set(&mut self, setting: Setting, value: Value) {
        let mut fields = json!(self);
        fields[setting.name()] = value;
        if let Ok(changed) = serde_json::from_value(fields) {
            *self = changed;
        }
    }

    /// Where the first of the stop texts begins in `text`.
    pub(crate) fn first_stop(&self, text: &str) -> Option<usize> {
        self.stop.iter().filter(|stop| !stop.is_empty()).filter_map(|stop| text.find(stop)).min()
    }

    /// The effort, unless it is `none`, which only says that thinking is off.
    pub(super) fn effort_level(&self) -> Option<&str> {
        self.reasoning_effort.as_deref().filter(|effort| *effort != "none")
    }

    /// The service tier that is asked for, by its flag or in `extra_body`.
    pub(super) fn tier(&self) -> Option<&str> {
        self.service_tier.as_deref().or(self.extra("service_tier").as_str())
    }

    /// A field of `extra_body`, or null.
    pub(super) fn extra(&self, name: &str) -> &Value {
        self.extra_body.as_ref().and_then(|extra| extra.get(name)).unwrap_or(&Value::Null)
    }
}
