//! The penalties on repeated tokens that a server may add by itself. They act at temperature 0 too, and
//! fall on digits that a model is only copying.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sampling;

/// A penalty on repeated tokens, by the name of its request field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Penalty {
    #[serde(rename = "presence_penalty")]
    Presence,
    #[serde(rename = "frequency_penalty")]
    Frequency,
    #[serde(rename = "repetition_penalty")]
    Repetition,
    /// The same as `repetition_penalty`, under llama.cpp's name.
    #[serde(rename = "repeat_penalty")]
    Repeat,
    /// llama.cpp's penalty on repeated sequences.
    #[serde(rename = "dry_multiplier")]
    Dry,
}

impl Penalty {
    pub(super) const ALL: [Self; 5] =
        [Self::Presence, Self::Frequency, Self::Repetition, Self::Repeat, Self::Dry];

    pub(crate) fn field(self) -> &'static str {
        match self {
            Self::Presence => "presence_penalty",
            Self::Frequency => "frequency_penalty",
            Self::Repetition => "repetition_penalty",
            Self::Repeat => "repeat_penalty",
            Self::Dry => "dry_multiplier",
        }
    }

    /// The value at which it does nothing.
    pub(super) fn neutral(self) -> f64 {
        if matches!(self, Self::Repetition | Self::Repeat) { 1.0 } else { 0.0 }
    }

    /// Those of `penalties` that `--extra-body` does not set.
    pub(super) fn unset(penalties: &[Self], sampling: &Sampling) -> Vec<Self> {
        let is_set = |field| sampling.extra_body.as_ref().is_some_and(|extra| extra.contains_key(field));
        penalties.iter().copied().filter(|penalty| !is_set(penalty.field())).collect()
    }
}
