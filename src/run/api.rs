//! The library's way to run an experiment, on a caller's own model.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::draft::Draft;
use super::inventory::Wanted;
use super::outcome::conclusion;
use super::runner::Runner;
use super::start::{Repeat, Run};
use crate::batch::{self, Modes};
use crate::error::{Error, Result};
use crate::model::{Backend, Loaded, Model};
use crate::operations::Operation;
use crate::spec::{Arm, Limits, Spec, Temperature};

const MAX_TOKENS: u32 = 4096;

/// Questions to put to a [`Model`], alone and with the calculator, and the settings to do it with.
///
/// The crate's front page has an example.
#[derive(Debug, Clone)]
#[must_use]
pub struct Experiment {
    operations: Vec<Operation>,
    folder: PathBuf,
    spec: Spec,
}

impl Experiment {
    /// Both modes, the plain prompt, temperature 0 and one call at a time, into `batches`.
    pub fn new(operations: Vec<Operation>) -> Self {
        Self { operations, folder: "batches".into(), spec: Spec::default() }
    }

    /// The folder that gets the batch.
    pub fn batches(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// Which modes to ask in.
    pub fn modes(mut self, modes: Modes) -> Self {
        self.spec.asking.modes = vec![modes];
        self
    }

    /// As `run --prompt`: `plain`, `few-shot`, `tagged`, `show-work`, or the path of a prompt file.
    pub fn prompt(mut self, name: impl Into<String>) -> Self {
        self.spec.asking.prompt = vec![name.into()];
        self
    }

    /// The sampling temperature; `None` leaves it to the model.
    pub fn temperature(mut self, temperature: Option<f64>) -> Self {
        self.spec.asking.temperature = vec![Temperature(temperature)];
        self
    }

    /// The most tokens in a reply; 4,096 by default.
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.spec.asking.max_tokens = vec![max_tokens];
        self
    }

    /// The sampling seed.
    pub fn seed(mut self, seed: i64) -> Self {
        self.spec.asking.sampling_seed = Some(seed);
        self
    }

    /// Whether the model should think first; by default that is left to it.
    pub fn thinking(mut self, on: bool) -> Self {
        self.spec.asking.thinking = vec![on];
        self
    }

    /// The most calls at once.
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.spec.limits.concurrency = Some(calls.clamp(1, batch::MAX_CONCURRENCY));
        self
    }

    /// How long one call may take; ten minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.spec.limits.timeout = Some(timeout.as_secs_f64().min(Limits::MOST));
        self
    }

    /// How long to wait once a model that has answered fails every call; 30 minutes by default.
    /// Meanwhile the model gets one call at a time, of which some are the test question "What is 1 + 1?".
    pub fn max_outage(mut self, length: Duration) -> Self {
        self.spec.limits.max_outage = Some(length.as_secs_f64().min(Limits::MOST));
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
        let plan = self.spec.clone().expand(&[Arm::default()], self.operations.clone())?;
        let mut runner = Runner::new(Arc::new(|_| {}));
        let mut run = Run::new(&self.folder, self.spec.limits, Repeat::Continue, false, None)?;
        for arm in plan.arms.iter().flatten() {
            let mut loaded =
                Loaded::new(model.clone(), Backend::Custom, arm.max_tokens.unwrap_or(MAX_TOKENS));
            loaded.tools = Some(false);
            run.add(&runner, Draft::all(&runner, arm, loaded, &self.spec.limits)?);
        }
        let mut outcomes = run.ask_all(&mut runner, &mut Wanted::new(plan.operations)).await?;
        conclusion(&outcomes, &runner.control, "run the experiment again")?;
        outcomes.pop().map(|outcome| outcome.path).ok_or_else(|| Error::failed("no batch was begun"))
    }
}
