//! `manifest.json`: what a batch asked, of which model, and how.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Mode, Prompts, experiment_number};
use crate::error::{Error, Result};
use crate::model::{Backend, Identity, Sampling};
use crate::text::hex;

/// The version of the side files that this release writes, and the newest that it reads.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// What a batch asked, of which model, and how. It is written once, before the first call.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Manifest {
    pub(crate) format_version: u32,
    /// Tells apart batches from different machines that got the same id.
    #[schemars(with = "String")]
    pub(crate) uuid: uuid::Uuid,
    pub(crate) batch_id: String,
    /// In UTC.
    pub(crate) created: String,
    pub(crate) llmcalc_version: String,
    pub(crate) calculator_version: u32,
    pub(crate) last_number_version: u32,
    pub(crate) backend: Backend,
    pub(crate) model: Identity,
    pub(crate) settings: Settings,
    /// The most calls at once in the first run. The journal has it for each resume.
    pub(crate) concurrency: usize,
    pub(crate) timeout_seconds: f64,
    /// The cap on calls a minute, if any.
    pub(crate) rpm: Option<f64>,
    /// How many lines `operations.jsonl` has, and so how many records a finished batch has.
    pub(crate) operation_count: u64,
    /// Of `operations.jsonl`.
    pub(crate) operations_sha256: String,
    /// The number in the first operation's `experiment_id`. The others follow in order.
    pub(crate) first_experiment: u64,
    /// The batch whose infrastructure errors this one asks again. Operations keep their ids.
    pub(crate) retry_of: Option<String>,
    /// `tables` or `whitespace`, if the batch is part of that study.
    pub(crate) study: Option<String>,
    pub(crate) prompts: Prompts,
}

/// The settings that shape answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Settings {
    pub(crate) modes: Modes,
    pub(crate) calculator: Calculator,
    /// The most calls in one conversation with the `native` calculator.
    pub(crate) max_rounds: u32,
    #[serde(flatten)]
    pub(crate) sampling: Sampling,
}

/// Which modes a run asks in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Modes {
    /// The model answers alone.
    LlmOnly,
    /// The model answers with the calculator.
    Calculator,
    /// Every question is asked both ways.
    Both,
}

impl Modes {
    pub(crate) fn has(self, mode: Mode) -> bool {
        !matches!((self, mode), (Self::LlmOnly, Mode::LlmWithCalculator) | (Self::Calculator, Mode::LlmOnly))
    }
}

/// How the calculator is offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Calculator {
    /// One call asks for an expression, and a second gives its result.
    TwoStep,
    /// As a tool, through the API's tool calls.
    Native,
}

impl Manifest {
    /// Reads the bytes of the manifest at `path`.
    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let path = path.display();
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{path}: {cause}; restore the file from a copy"))
        };
        let Version { format_version } = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        if format_version > FORMAT_VERSION {
            return Err(Error::input(format!(
                "{path}: format version {format_version} is newer than this llmcalc reads ({FORMAT_VERSION}); upgrade llmcalc"
            )));
        }
        let manifest: Self = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        match manifest.first_experiment.checked_add(manifest.operation_count) {
            Some(_) => Ok(manifest),
            None => Err(damaged(&"its range of experiment ids is impossible")),
        }
    }

    /// A short id that batches share exactly when their prompts and settings are the same.
    ///
    /// Exports publish it, so a field added later must be left out while it has its default.
    pub(crate) fn settings_id(&self) -> String {
        let mut json = serde_json::json!([self.prompts, self.settings]);
        json.sort_all_objects();
        hex(&Sha256::digest(json.to_string())[..6])
    }

    /// The line of `operations.jsonl`, counted from 0, that a record belongs to.
    pub(crate) fn operation_index(&self, experiment_id: &str) -> Option<usize> {
        let index = experiment_number(experiment_id)?.checked_sub(self.first_experiment)?;
        usize::try_from(index).ok().filter(|_| index < self.operation_count)
    }
}
