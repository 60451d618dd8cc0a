//! `manifest.json`: what a batch asked, of which model, and how.

use std::collections::BTreeMap;
use std::path::Path;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::journal::Step;
use super::{Mode, Prompts, StoredStudy, experiment_number};
use crate::error::{Error, Result};
use crate::model::{Adjustments, Backend, Computation, Device, Identity, Loaded, Price, Sampling, Workload};
use crate::text::{excerpt, hex};

/// The version of the side files that this release writes, and the newest that it reads.
pub(crate) const FORMAT_VERSION: u32 = 5;

/// The most calls at once that a batch may ask for.
pub(crate) const MAX_CONCURRENCY: usize = 65_536;

/// What a batch asked, of which model, and how. It is written once, before the first call.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Manifest {
    /// The version of the format of the side files.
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
    /// The log that it was imported from. `created` is then when that log's run began, if it says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<Origin>,
    /// For a model in the process, in the first run. The journal has it for each resume.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) computation: Option<Computation>,
    /// What the user said of the run, such as the step of a checkpoint.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) tags: BTreeMap<String, String>,
    /// As they were asked for. Those in `ignored_settings` were not in force.
    pub(crate) settings: Settings,
    #[serde(flatten)]
    pub(crate) adjustments: Adjustments,
    /// The model's list price when the batch began, by which calls without a bill are assumed to cost. The journal
    /// has it for a resume with another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) price: Option<Price>,
    /// The most calls at once in the first run, unless it was imported. The journal has it for each resume.
    pub(crate) concurrency: Option<usize>,
    pub(crate) timeout_seconds: Option<f64>,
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
    /// The edition that it has a part of the questions of: those that the folder lacked an answer to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) edition: Option<String>,
    /// The same for the batches that one command made, which share its spending cap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    /// The name of the study that the batch is part of.
    pub(crate) study: Option<String>,
    /// That study as a TOML file, with the flags that it was run with. Questions that came from a file
    /// are those of `operations.jsonl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) study_file: Option<String>,
    /// Its place among the samples of `--repeats`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sample: Option<Sample>,
    /// Its place in a search, from 1. A search chooses its questions by the earlier answers, so the share
    /// that is right is no accuracy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) round: Option<u32>,
    pub(crate) prompts: Prompts,
}

/// Another tool's log, or a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Origin {
    /// `lm-eval`, `inspect` or `table`.
    pub(crate) tool: String,
    pub(crate) version: Option<String>,
    /// Its name, without its folder.
    pub(crate) file: String,
    /// Which of its replies to each question the batch has, from 0.
    pub(crate) sample: u32,
    /// What else it says of how the model was asked, in the tool's own terms.
    pub(crate) settings: BTreeMap<String, serde_json::Value>,
}

/// One of several batches that differ only in their seeds, and count as one setup.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Sample {
    /// From 0.
    pub(crate) index: u32,
    /// The seed that those of all the samples come from.
    pub(crate) base_seed: i64,
}

impl Sample {
    /// The first sample has the base seed itself. Adding the index would make the samples of one seed
    /// those of the next. Every server takes 31 bits.
    pub(crate) fn seed(self) -> i64 {
        let hash = Sha256::digest(format!("{} {}", self.base_seed, self.index));
        let derived = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) >> 1;
        if self.index == 0 { self.base_seed } else { derived.into() }
    }
}

/// The settings that shape answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Settings {
    pub(crate) modes: Modes,
    pub(crate) calculator: Calculator,
    /// The most calls in one conversation with the `native` calculator, and the most corrections by the `inline` one.
    pub(crate) max_rounds: u32,
    /// What is made wrong in each result that the model is shown. Records keep the true one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<CalculatorFault>,
    /// With the result itself, it settles which digit changes, and how.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fault_seed: Option<u64>,
    #[serde(flatten)]
    pub(crate) sampling: Sampling,
}

impl Settings {
    /// The kinds of call that `mode` makes, in their order.
    pub(crate) fn steps(&self, mode: Mode) -> &'static [Step] {
        match (mode, self.calculator) {
            (Mode::LlmOnly, _) => &[Step::LlmOnly],
            (Mode::LlmWithCalculator, Calculator::TwoStep) => &[Step::Expression, Step::FinalAnswer],
            (Mode::LlmWithCalculator, Calculator::Native) => &[Step::Native],
            (Mode::LlmWithCalculator, Calculator::Inline) => &[Step::Inline],
        }
    }

    /// The calculator, if any of its calls has one.
    pub(crate) fn calculator_in_use(&self) -> Option<Calculator> {
        self.modes.has(Mode::LlmWithCalculator).then_some(self.calculator)
    }

    /// Whether any of its calls offers a tool.
    pub(crate) fn uses_tools(&self) -> bool {
        self.calculator_in_use() == Some(Calculator::Native)
    }

    /// Whether any of its calls has the model go on with a reply of its own.
    pub(crate) fn continues_replies(&self) -> bool {
        self.calculator_in_use() == Some(Calculator::Inline)
    }

    /// The most calls that one answer in `mode` can take.
    pub(crate) fn most_calls(&self, mode: Mode) -> usize {
        match self.steps(mode) {
            [Step::Native] => self.max_rounds as usize,
            [Step::Inline] => self.max_rounds as usize + 1,
            steps => steps.len(),
        }
    }
}

/// Which modes a run asks in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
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
    /// Those for which `has` holds; `None` if it holds for neither.
    pub(crate) fn of(has: impl FnMut(Mode) -> bool) -> Option<Self> {
        match Mode::BOTH.map(has) {
            [true, true] => Some(Self::Both),
            [true, false] => Some(Self::LlmOnly),
            [false, true] => Some(Self::Calculator),
            [false, false] => None,
        }
    }

    pub(crate) fn only(mode: Mode) -> Self {
        match mode {
            Mode::LlmOnly => Self::LlmOnly,
            Mode::LlmWithCalculator => Self::Calculator,
        }
    }

    pub(crate) fn each(self) -> impl Iterator<Item = Mode> + Clone {
        Mode::BOTH.into_iter().filter(move |mode| self.has(*mode))
    }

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
    /// The model works as it does alone. At a false equation the exact value replaces its own, and it goes on.
    Inline,
}

/// A way in which a calculator's result is made wrong on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CalculatorFault {
    /// One digit is another.
    Digit,
    /// It is ten times too large or too small.
    Power,
    /// It has the other sign.
    Sign,
}

impl CalculatorFault {
    /// What the model is shown, for a sentence.
    pub(crate) fn described(self) -> &'static str {
        match self {
            Self::Digit => "a wrong digit",
            Self::Power => "a wrong power of ten",
            Self::Sign => "a wrong sign",
        }
    }
}

impl Manifest {
    /// That of a batch which begins now, and has no id and no questions yet.
    pub(crate) fn new(backend: Backend, model: Identity, settings: Settings, prompts: Prompts) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            uuid: uuid::Uuid::nil(),
            batch_id: String::new(),
            created: super::now(),
            llmcalc_version: env!("CARGO_PKG_VERSION").into(),
            calculator_version: crate::calculator::VERSION,
            last_number_version: crate::reply::LAST_VERSION,
            backend,
            model,
            source: None,
            computation: None,
            tags: BTreeMap::new(),
            settings,
            adjustments: Adjustments::default(),
            price: None,
            concurrency: None,
            timeout_seconds: None,
            rpm: None,
            operation_count: 0,
            operations_sha256: String::new(),
            first_experiment: 0,
            retry_of: None,
            edition: None,
            run: None,
            study: None,
            study_file: None,
            sample: None,
            round: None,
            prompts,
        }
    }

    /// What to tell someone who asks this batch's calls of `loaded`, if the batch was reproducible and
    /// that is computed otherwise.
    pub(crate) fn computed_otherwise(&self, loaded: &Loaded) -> Option<String> {
        let (then, now) = self
            .computation
            .as_ref()
            .filter(|then| then.reproducible)
            .zip(loaded.adaptation.computation.as_ref())?;
        (!then.agrees_with(now) || self.model.engine != loaded.identity.engine).then(|| {
            format!("{} began with another build or kind of processor ({}), so some replies here will differ from those there", self.batch_id, excerpt(&then.device, 80))
        })
    }

    /// The settings as the user gave them, which the samples of one run share.
    pub(crate) fn shared_settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        settings.sampling.seed = self.sample.map(|sample| sample.base_seed).or(settings.sampling.seed);
        settings
    }

    /// The same without the values that the backend chose.
    pub(crate) fn given_settings(&self) -> Settings {
        let mut settings = self.shared_settings();
        for setting in &self.adjustments.default_settings {
            settings.sampling.set(*setting, serde_json::Value::Null);
        }
        settings
    }

    /// The study as it was when the batch began.
    pub(crate) fn stored_study(&self) -> Option<StoredStudy> {
        Some(StoredStudy { name: self.study.clone()?, text: self.study_file.clone() })
    }

    pub(crate) fn time(&self) -> DateTime<Utc> {
        self.created.parse().unwrap_or_default()
    }

    /// Reads the bytes of the manifest at `path`.
    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let manifest: Self = parse_side_file(bytes, path)?;
        if manifest.first_experiment.checked_add(manifest.operation_count).is_none() {
            return Err(damaged(path, "its range of experiment ids is impossible"));
        }
        if manifest.concurrency > Some(MAX_CONCURRENCY) {
            return Err(damaged(path, "its concurrency is impossible"));
        }
        Ok(manifest)
    }

    /// A short id that batches share exactly when their prompts and settings are the same.
    ///
    /// Exports publish it, so a field added later must be left out while it has its default.
    pub(crate) fn settings_id(&self) -> String {
        let mut json = serde_json::json!([self.prompts, self.given_settings()]);
        json.sort_all_objects();
        hex(&Sha256::digest(json.to_string())[..6])
    }

    /// What the batch needs of its model in order to go on. A reproducible one stays on the processor.
    pub(crate) fn workload(&self, concurrency: usize, device: Option<Device>) -> Workload {
        let was_reproducible = self.computation.as_ref().is_some_and(|computation| computation.reproducible);
        let sampling = self.settings.sampling.clone();
        Workload {
            max_tokens: Some(sampling.max_tokens),
            sampling,
            concurrency: Some(concurrency),
            device: device.or(was_reproducible.then_some(Device::Cpu)),
            max_outage: Default::default(),
            conversations: Vec::new(),
            uses_tools: self.settings.uses_tools(),
            continues_replies: self.settings.continues_replies(),
            has_begun: true,
            may_call: false,
            needs_cost: false,
        }
    }

    /// Refuses to go on with the batch through another kind of backend.
    pub(crate) fn check_backend(&self, backend: Backend) -> Result<()> {
        if self.backend == backend {
            return Ok(());
        }
        let way = self.backend.capabilities().directions;
        Err(Error::input(format!("{} asked {} {way}", self.batch_id, self.model.name)))
    }

    /// Refuses to go on with the batch on another model, or on another version of it. The same weights have
    /// another path on another machine, so the `fingerprint` to compare is the one that was seen on this one.
    pub(crate) fn check_model(&self, loaded: &Loaded, fingerprint: &Option<String>) -> Result<()> {
        let (ours, theirs) = (&self.model, &loaded.identity);
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        // A repository's new commit is the same model if the file is the same.
        let has_changed = differ(&ours.sha256, &theirs.sha256)
            || (ours.sha256.is_none() && differ(&ours.revision, &theirs.revision))
            || differ(fingerprint, &theirs.fingerprint);
        let names = [Some(theirs.name.clone()), theirs.former_name(), loaded.former_name.clone()];
        let is_named_alike = names.iter().flatten().any(|name| *name == ours.name);
        if is_named_alike && !has_changed {
            return Ok(());
        }
        let other = if is_named_alike { "another version of it" } else { &theirs.name };
        Err(Error::input(format!(
            "{} is a batch of {}, and this is {other}; a batch holds one model, so name the original, or start anew with `llmcalc run`",
            self.batch_id, ours.name
        )))
    }

    /// Of the operation at `index`.
    pub(crate) fn experiment_id(&self, index: usize) -> String {
        super::experiment_id(self.first_experiment + index as u64)
    }

    /// The line of `operations.jsonl`, counted from 0, that a record belongs to.
    pub(crate) fn operation_index(&self, experiment_id: &str) -> Option<usize> {
        let index = experiment_number(experiment_id)?.checked_sub(self.first_experiment)?;
        usize::try_from(index).ok().filter(|_| index < self.operation_count)
    }
}

/// Reads a manifest or an edition, unless its format is too new.
pub(super) fn parse_side_file<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u32,
    }
    let Version { format_version } = serde_json::from_slice(bytes).map_err(|cause| damaged(path, cause))?;
    if format_version > FORMAT_VERSION {
        return Err(Error::input(format!(
            "{}: format version {format_version} is newer than this llmcalc reads ({FORMAT_VERSION}); upgrade llmcalc",
            path.display()
        )));
    }
    serde_json::from_slice(bytes).map_err(|cause| damaged(path, cause))
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("{}: {cause}; restore the file from a copy", path.display()))
}
