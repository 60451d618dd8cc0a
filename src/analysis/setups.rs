//! Pooling answers by their setup, and showing the setups of the two modes side by side.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::answers::Group;
use super::labels::differences;
use super::options::Judging;
use super::sweep::split_quantization;
use crate::batch::{Calculator, CalculatorFault, Catalog, Manifest, Mark, Mode, SetupId};
use crate::prompt;
use crate::spec::{Analysis, Spec};
use crate::text::hex;

/// The settings that tell apart two runs of one name that were asked alike.
pub(super) const SERVING: [&str; 8] = [
    "study",
    "backend",
    "weights",
    "revision",
    "dialect",
    "template_variables",
    "penalties_in_force",
    "wording",
];

/// A row of a report: a model's setup in each mode in which it was asked.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Setup {
    /// The model's name, and what sets this setup apart if the model has others. Unique.
    pub(crate) label: String,
    pub(crate) model: String,
    /// For people to read, and null for batches without side files. Nothing is pooled or paired by them.
    pub(crate) settings: Option<Map<String, Value>>,
    pub(crate) batches: Vec<String>,
    /// The most calls at once in any of its batches.
    pub(crate) concurrency: Option<usize>,
    /// The settings that were asked for and were not in force.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) ignored_settings: BTreeSet<String>,
    /// The server's own penalties that could not be turned off, each with its value.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) penalties_in_force: BTreeSet<String>,
    /// Whether `llmcalc run` asked it, as its side files show, and so can ask it again.
    #[serde(skip)]
    pub(crate) can_be_rerun: bool,
    /// The most calls that one answer can take, in each mode.
    #[serde(skip)]
    pub(crate) most_calls: [usize; 2],
    /// Without side files, or without that mode, it has none.
    #[serde(skip)]
    pub(super) calculator: Option<Calculator>,
    #[serde(skip)]
    pub(super) run_tags: BTreeMap<String, String>,
    /// That of its newest batch that has one.
    #[serde(skip)]
    pub(crate) study: Option<Arc<Spec>>,
    #[serde(skip)]
    pub(super) mark: Option<Mark>,
    #[serde(skip)]
    pub(super) judging: Judging,
    /// For each mode: the setup that it has, or that would go with the one it has.
    #[serde(skip)]
    ids: [Key; 2],
}

/// What the answers of a group share.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Setup(SetupId),
    /// Without side files, no more is known.
    Model(String, Option<Mark>, Mode),
}

impl Setup {
    /// That of the records of `model` in the batch `batch_id`, which has no side files.
    pub(super) fn without_side_files(model: &str, batch_id: &str, judging: Judging) -> Self {
        let mark = Mark::of_id(batch_id);
        Self {
            label: model.into(),
            model: model.into(),
            settings: None,
            batches: vec![batch_id.into()],
            concurrency: None,
            ignored_settings: BTreeSet::new(),
            penalties_in_force: BTreeSet::new(),
            can_be_rerun: false,
            most_calls: [1, 2],
            calculator: None,
            run_tags: BTreeMap::new(),
            study: None,
            mark,
            judging,
            ids: Mode::BOTH.map(|mode| Key::Model(model.into(), mark, mode)),
        }
    }

    /// The same for a batch that was asked as `manifest` says.
    pub(super) fn asked_as(self, manifest: &Manifest, catalog: &Catalog, study: Option<Arc<Spec>>) -> Self {
        let ids = Mode::BOTH
            .map(|mode| Key::Setup(SetupId { model: self.model.clone(), ..catalog.setup(manifest, mode) }));
        let name = study.as_ref().and_then(|study| study.head.name.clone()).or(manifest.study.clone());
        Self {
            settings: Some(shown_settings(manifest, catalog.version(manifest), name)),
            ignored_settings: manifest
                .adjustments
                .ignored_settings
                .iter()
                .map(|setting| setting.name())
                .collect(),
            penalties_in_force: manifest.adjustments.penalties().into_iter().collect(),
            can_be_rerun: manifest.source.is_none(),
            most_calls: Mode::BOTH.map(|mode| manifest.settings.most_calls(mode)),
            calculator: manifest.settings.calculator_in_use(),
            run_tags: manifest.tags.clone(),
            study,
            mark: Mark::of_manifest(manifest),
            ids,
            ..self
        }
    }

    /// The value of one of its `settings`, or null.
    pub(crate) fn setting(&self, name: &str) -> &Value {
        self.settings.as_ref().and_then(|settings| settings.get(name)).unwrap_or(&Value::Null)
    }

    /// What it has for a name that a flag gives.
    pub(crate) fn value(&self, name: &str) -> Option<String> {
        setup_value(&self.model, self.settings.as_ref(), name)
    }

    /// Its model's name without the quantisation.
    pub(crate) fn base_model(&self) -> &str {
        split_quantization(&self.model).0
    }

    pub(super) fn study_name(&self) -> Option<&str> {
        self.setting("study").as_str()
    }

    /// Whether its study asks for `analysis`.
    pub(crate) fn wants(&self, analysis: Analysis) -> bool {
        self.study.as_ref().is_some_and(|study| study.reporting.analysis == Some(analysis))
    }

    pub(crate) fn fault(&self) -> Option<CalculatorFault> {
        self.mark?.fault()
    }

    /// Whether a search chose its questions.
    pub(crate) fn is_adaptive(&self) -> bool {
        self.mark == Some(Mark::Search)
    }

    /// Whether it is the same model as `other`, with the same settings but for those in `except`.
    pub(crate) fn is_like(&self, other: &Self, except: &[&str]) -> bool {
        let are_known = self.settings.is_some() && other.settings.is_some();
        let is_excepted = |name: &&str| *name == "study" || except.contains(name);
        are_known && self.model == other.model && differences(&[self, other]).iter().all(is_excepted)
    }
}

/// The text of a run tag or a setting, of the `model`, or of its `quantization`.
pub(super) fn setup_value(model: &str, settings: Option<&Map<String, Value>>, name: &str) -> Option<String> {
    let setting = |name: &str| settings.and_then(|settings| settings.get(name)).unwrap_or(&Value::Null);
    match (name, setting(name)) {
        ("model", _) => Some(model.into()),
        ("quantization", Value::Null) => split_quantization(model).1.map(String::from),
        ("thinking_budget", Value::Null) if *setting("thinking") == true => Some("unlimited".into()),
        (_, Value::Null) => None,
        (_, Value::String(text)) => Some(text.clone()),
        (_, Value::Number(number)) => Some(number.to_string().trim_end_matches(".0").into()),
        (_, other) => Some(other.to_string()),
    }
}

pub(super) fn shown_settings(
    manifest: &Manifest,
    version: Option<&str>,
    study: Option<String>,
) -> Map<String, Value> {
    // A prompt is the same one in its wording for a model that thinks.
    let usual = prompt::worded(&manifest.prompts, false);
    let mut prompts = json!(usual);
    prompts.sort_all_objects();
    let mut settings: Map<_, _> =
        manifest.tags.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    settings.insert("prompt".into(), json!(manifest.prompts.name));
    settings.insert("prompt_hash".into(), json!(hex(&Sha256::digest(prompts.to_string())[..4])));
    if let Value::Object(rest) = json!(manifest.distinctive_settings()) {
        settings.extend(rest.into_iter().filter(|(name, _)| name != "modes" && name != "logprobs"));
    }
    if manifest.round.is_some() {
        settings.insert("adaptive".into(), true.into());
    }
    let weights = manifest.model.sha256.as_ref().map(|hash| hash.chars().take(12).collect::<String>());
    let revision = if weights.is_some() { None } else { version };
    settings.insert("study".into(), json!(study));
    settings.insert("backend".into(), json!(manifest.backend));
    settings.insert("weights".into(), json!(weights));
    settings.insert("revision".into(), json!(revision));
    if let Value::Object(adjustments) = json!(manifest.adjustments) {
        settings.extend(adjustments.into_iter().filter(|(name, _)| SERVING.contains(&name.as_str())));
    }
    if usual != manifest.prompts {
        settings.insert("wording".into(), "for thinking".into());
    }
    settings
}

/// The setups so far, with their answers.
#[derive(Default)]
pub(super) struct Pool {
    pub(super) setups: Vec<Setup>,
    /// Two for each setup, in the order of [`Mode::BOTH`].
    pub(super) groups: Vec<Group>,
    /// The answers of one setup are pooled, unless their studies judge them by different rules.
    indices: HashMap<(Key, Judging), usize>,
}

impl Pool {
    /// Takes in the answers in `mode` of the one batch of `new`, and returns the index of their group.
    pub(super) fn join(&mut self, new: &Setup, mode: Mode) -> usize {
        let (own, other) = (mode as usize, 1 - mode as usize);
        let key = (new.ids[own].clone(), new.judging.clone());
        let index = match self.indices.get(&key) {
            Some(index) => *index,
            None => 2 * self.row_for(new, mode) + own,
        };
        self.indices.insert(key, index);
        let group = &mut self.groups[index];
        group.key = Some(new.ids[own].clone());
        group.partners.insert(new.ids[other].clone());

        let row = &mut self.setups[index / 2];
        row.ids[own] = new.ids[own].clone();
        row.most_calls[own] = new.most_calls[own];
        if mode == Mode::LlmWithCalculator {
            row.calculator = new.calculator;
        }
        // The newest batch names the prompt and the study, if it describes both modes of the row.
        if row.ids[other] == new.ids[other] && (new.study.is_some() || row.study.is_none()) {
            row.settings.clone_from(&new.settings);
            row.study.clone_from(&new.study);
        }
        if !row.batches.ends_with(&new.batches) {
            row.batches.extend(new.batches.iter().cloned());
        }
        row.concurrency = row.concurrency.max(new.concurrency);
        row.ignored_settings.extend(new.ignored_settings.iter().cloned());
        index
    }

    /// The row for a setup that has none yet: one that has the other mode and goes with it, or else a new one.
    fn row_for(&mut self, new: &Setup, mode: Mode) -> usize {
        let likeness = |index: &usize| {
            let row = &self.setups[*index];
            let is_free = self.groups[2 * index + mode as usize].key.is_none();
            let may_share = is_free && row.mark == new.mark && row.judging == new.judging;
            if may_share { row.ids.iter().zip(&new.ids).filter(|(a, b)| a == b).count() } else { 0 }
        };
        if let Some(index) =
            (0..self.setups.len()).rev().max_by_key(likeness).filter(|index| likeness(index) > 0)
        {
            return index;
        }
        let group = |mode| Group::new(self.setups.len(), mode, new.judging.rules.clone(), new.mark.is_some());
        self.groups.extend(Mode::BOTH.map(group));
        self.setups.push(new.clone());
        self.setups.len() - 1
    }
}
