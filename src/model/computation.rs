//! What a model in the process is computed on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a model in the process is computed on, and whether its replies can be had again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Computation {
    /// The name of the processor or of the graphics cards.
    pub(crate) device: String,
    /// The system, the architecture, and the instructions that llama.cpp uses on the processor.
    pub(crate) instructions: String,
    /// The version of llmcalc's own kernels.
    pub(crate) kernels_version: u32,
    /// Whether a reply depends on its request alone, given the same model file, engine, `instructions`
    /// and `kernels_version`. Sampling also needs a seed.
    pub(crate) reproducible: bool,
    /// Why it does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) obstacle: Option<String>,
}

impl Computation {
    /// Whether both give the same replies.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.reproducible
            && other.reproducible
            && (&self.instructions, self.kernels_version) == (&other.instructions, other.kernels_version)
    }
}

/// Where a model in the process runs.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Device {
    Cpu,
    Gpu,
}
