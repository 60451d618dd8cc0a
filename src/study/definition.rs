//! What a study consists of.

use std::path::Path;

use serde_json::Value;

use crate::analysis::sections::Section;
use crate::analysis::{Answers, Scoring, Summary};
use crate::batch::Modes;
use crate::error::Result;
use crate::experiment::{Plan, Repeat, prompts};
use crate::operations::Operation;

/// Which questions a study asks, how it asks them, and what it adds to a report. Every study asks in
/// the LLM-only mode, with thinking off.
pub(crate) struct Study {
    /// On the command line and in manifests.
    pub(crate) name: &'static str,
    pub(crate) help: Help,
    pub(super) questions: fn(Choices) -> Result<Vec<Operation>>,
    pub(super) prompt: &'static str,
    pub(super) max_tokens: u32,
    pub(super) scoring: Scoring,
    /// Its section, and any results that `--json` gives under its name. It is called for every report,
    /// also one that has none of its batches.
    pub(super) analyse: fn(&Summary, &Answers) -> (Section, Option<Value>),
}

/// What `--help` says of a study.
pub(crate) struct Help {
    pub(crate) about: &'static str,
    /// The flags of an example.
    pub(crate) example: &'static str,
    pub(crate) sample: &'static str,
    /// Of `--operations`, if it can start from the user's questions.
    pub(crate) operations: Option<&'static str>,
    /// Of its figure, if it has one. `--figure` calls that by the study's name.
    pub(crate) figure: Option<&'static str>,
}

/// What a user can choose about a study's questions.
pub(crate) struct Choices {
    pub(crate) sample: Option<usize>,
    pub(crate) seed: u64,
    pub(crate) operations: Option<Vec<Operation>>,
}

impl Study {
    pub(crate) fn plan(&self, folder: &Path, choices: Choices) -> Result<Plan> {
        let mut plan = Plan::new(folder.into(), (self.questions)(choices)?, prompts::named(self.prompt)?);
        plan.settings.modes = Modes::LlmOnly;
        plan.settings.sampling.thinking = Some(false);
        Ok(Plan {
            max_tokens: Some(self.max_tokens),
            repeat: Repeat::Reuse,
            study: Some(self.name.into()),
            ..plan
        })
    }
}
