//! The library's way to run an experiment, on a caller's own model.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::outcome::conclusion;
use super::plan::{Plan, Repeat, default_settings};
use super::retry::Limits;
use super::runner::Runner;
use super::start::{Candidate, run_candidates};
use crate::batch::{self, Modes, Settings};
use crate::error::{Error, Result};
use crate::model::{Adaptation, Backend, Identity, Loaded, Model};
use crate::operations::Operation;
use crate::prompt;

/// Questions to put to a [`Model`], alone and with the calculator, and the settings to do it with.
///
/// The crate's front page has an example.
#[derive(Debug, Clone)]
#[must_use]
pub struct Experiment {
    operations: Vec<Operation>,
    folder: PathBuf,
    prompt: String,
    settings: Settings,
    limits: Limits,
}

impl Experiment {
    /// Both modes, the plain prompt, temperature 0 and one call at a time, into `batches`.
    pub fn new(operations: Vec<Operation>) -> Self {
        Self {
            operations,
            folder: "batches".into(),
            prompt: "plain".into(),
            settings: default_settings(),
            limits: Limits::default(),
        }
    }

    /// The folder that gets the batch.
    pub fn batches(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// Which modes to ask in.
    pub fn modes(mut self, modes: Modes) -> Self {
        self.settings.modes = modes;
        self
    }

    /// As `run --prompt`: `plain`, `few-shot`, `tagged`, `show-work`, or the path of a prompt file.
    pub fn prompt(mut self, name: impl Into<String>) -> Self {
        self.prompt = name.into();
        self
    }

    /// The sampling temperature; `None` leaves it to the model.
    pub fn temperature(mut self, temperature: Option<f64>) -> Self {
        self.settings.sampling.temperature = temperature;
        self
    }

    /// The most tokens in a reply; 4,096 by default.
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.settings.sampling.max_tokens = max_tokens;
        self
    }

    /// The sampling seed.
    pub fn seed(mut self, seed: i64) -> Self {
        self.settings.sampling.seed = Some(seed);
        self
    }

    /// Whether the model should think first; by default that is left to it.
    pub fn thinking(mut self, on: bool) -> Self {
        self.settings.sampling.thinking = Some(on);
        self
    }

    /// The most calls at once.
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.limits.concurrency = Some(calls.min(batch::MAX_CONCURRENCY));
        self
    }

    /// How long one call may take; ten minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// How long to wait once a model that has answered fails every call; 30 minutes by default.
    /// Meanwhile the model gets one call at a time, of which some are the test question "What is 1 + 1?".
    pub fn max_outage(mut self, length: Duration) -> Self {
        self.limits.max_outage = Some(length);
        self
    }

    /// Asks `model` every question, and returns the path of the finished batch.
    ///
    /// If the folder has an unfinished batch of the same questions, model name and settings, this
    /// finishes that one, and repeats no call that had ended. It needs a Tokio runtime with timers.
    ///
    /// # Errors
    ///
    /// [`Input`](crate::ErrorKind::Input) if there are no operations, two share an id, or a setting
    /// is wrong. [`Stopped`](crate::ErrorKind::Stopped) if the model or the disk stopped the batch:
    /// call `run` again to go on. [`Failed`](crate::ErrorKind::Failed) if the batch cannot be begun.
    pub async fn run(&self, model: Arc<dyn Model>) -> Result<PathBuf> {
        let mut ids = HashSet::new();
        if let Some(twice) = self.operations.iter().find(|operation| !ids.insert(operation.id())) {
            return Err(Error::input(format!(
                "two operations have the id \"{}\"; give each its own",
                twice.id()
            )));
        }
        if ids.is_empty() {
            return Err(Error::input("there are no operations; give at least one"));
        }
        if self.settings.sampling.temperature.is_some_and(|temperature| !(0.0..=2.0).contains(&temperature)) {
            return Err(Error::input("the temperature must be between 0 and 2"));
        }
        let plan = Plan {
            settings: self.settings.clone(),
            max_tokens: Some(self.settings.sampling.max_tokens),
            limits: self.limits,
            repeat: Repeat::Continue,
            ..Plan::new(self.folder.clone(), self.operations.clone(), prompt::named(&self.prompt)?)
        };
        let identity = Identity::named(model.name());
        let loaded = Loaded {
            model,
            backend: Backend::Custom,
            identity,
            former_name: None,
            concurrency: 1,
            slots: None,
            tools: Some(false),
            context: None,
            max_tokens: self.settings.sampling.max_tokens,
            adaptation: Adaptation::default(),
        };
        let mut runner = Runner::new(Arc::new(|_| {}));
        plan.check_prompts()?;
        let candidates = Candidate::all(&runner, &plan, loaded, &batch::hash_operations(&plan.operations)?)?;
        let mut outcomes = run_candidates(&mut runner, plan, candidates).await?;
        conclusion(&outcomes, &runner.control, "run the experiment again")?;
        outcomes.pop().map(|outcome| outcome.path).ok_or_else(|| Error::failed("no batch was begun"))
    }
}
