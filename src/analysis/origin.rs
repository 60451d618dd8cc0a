//! Where answers come from: the batches, their retries, and the settings that keep them apart.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::batch::{self, Batch, CalculatorFault, Damaged, Listing, Manifest};
use crate::error::{Error, Result};
use crate::text::{excerpt, hex};

/// One batch of the report.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct BatchInfo {
    pub(crate) id: String,
    pub(crate) records: u64,
    /// How many records it has when finished, if its manifest is at hand.
    pub(crate) operations: Option<u64>,
    pub(crate) settings_id: Option<String>,
    pub(crate) retry_of: Option<String>,
    /// The most calls at once, in its first run or any resume.
    pub(crate) concurrency: Option<usize>,
    #[serde(skip)]
    pub(super) ignored_settings: Vec<String>,
    /// The index of the first batch in its chain of retries.
    #[serde(skip)]
    pub(super) family: usize,
    /// How many retries lead from that batch to this one.
    #[serde(skip)]
    pub(super) depth: u32,
    /// Whether it retries another batch of the report, or is retried by one.
    #[serde(skip)]
    pub(super) is_in_retry: bool,
}

/// The batches at `paths`, of which there must be one, and those that cannot be read.
pub(super) fn find(paths: &[PathBuf]) -> Result<(Vec<Batch>, Vec<Damaged>)> {
    let Listing { batches, damaged } = batch::find(paths)?;
    if batches.is_empty() {
        Damaged::all(&damaged)?;
        let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        return Err(Error::input(format!(
            "{}: there is no batch here; name a batch or its folder, or start one with `llmcalc run`",
            paths.join(", ")
        )));
    }
    Ok((batches, damaged))
}

/// What is known of each source before its records are read.
pub(super) fn batches(sources: &[Batch]) -> Result<Vec<BatchInfo>> {
    let parents: Vec<_> = (0..sources.len()).map(|index| parent(sources, index)).collect();
    let described = sources.iter().enumerate().map(|(index, source)| {
        // The bound ends a chain that edited manifests have made a circle.
        let chain = std::iter::successors(Some(index), |at| parents[*at]).take(sources.len());
        let (depth, family) = chain.enumerate().last().unwrap_or((0, index));
        let manifest = source.manifest.as_ref();
        Ok(BatchInfo {
            id: source.id.clone(),
            records: 0,
            operations: manifest.map(|manifest| manifest.operation_count),
            settings_id: manifest.map(Manifest::settings_id),
            retry_of: manifest.and_then(|manifest| manifest.retry_of.clone()),
            concurrency: source.concurrency()?,
            ignored_settings: manifest
                .map(|manifest| {
                    manifest.adjustments.ignored_settings.iter().map(|setting| setting.name()).collect()
                })
                .unwrap_or_default(),
            family,
            depth: depth as u32,
            is_in_retry: depth > 0 || parents.contains(&Some(index)),
        })
    });
    described.collect()
}

/// The batch that `sources[index]` retries. Two machines can give one id, so a neighbour goes first.
fn parent(sources: &[Batch], index: usize) -> Option<usize> {
    let own = sources[index].manifest.as_ref()?;
    let id = own.retry_of.as_ref()?;
    let candidates = (0..sources.len()).filter(|at| {
        let fits = |other: &Manifest| {
            other.batch_id == *id && other.model.name == own.model.name && asking(other) == asking(own)
        };
        *at != index && sources[*at].manifest.as_ref().is_some_and(fits)
    });
    candidates.min_by_key(|at| sources[*at].path.parent() != sources[index].path.parent())
}

/// How a batch asked. Which modes it ran is left out, since one mode does not touch the other, and so is
/// `logprobs`, which changes no answer.
fn asking(manifest: &Manifest) -> Map<String, Value> {
    let mut text = json!(manifest.prompts);
    text.sort_all_objects();
    let mut settings = Map::new();
    settings.insert("prompt".into(), json!(manifest.prompts.name));
    settings.insert("prompt_hash".into(), json!(hex(&Sha256::digest(text.to_string())[..4])));
    if let Value::Object(rest) = json!(manifest.shared_settings()) {
        settings.extend(rest.into_iter().filter(|(name, _)| name != "modes" && name != "logprobs"));
    }
    settings.extend(manifest.round.map(|_| ("adaptive".into(), true.into())));
    settings
}

/// What tells apart two runs of one name that were asked alike.
const SERVING: [&str; 4] = ["study", "backend", "weights", "revision"];
/// The same, of the fields that a manifest has only where they apply.
const ADJUSTMENTS: [&str; 2] = ["dialect", "template_variables"];

/// Everything in a batch's side files that keeps it apart from others of the same model.
pub(super) fn settings(source: &Batch) -> Result<Option<Map<String, Value>>> {
    let Some(manifest) = &source.manifest else { return Ok(None) };
    let weights = manifest.model.sha256.as_ref().map(|hash| hash.chars().take(12).collect::<String>());
    // A repository's commit moves with its card, while the hash of the weights does not.
    let revision = manifest.model.revision.clone().filter(|_| weights.is_none()).or(source.snapshot()?);
    let serving = [json!(manifest.study), json!(manifest.backend), json!(weights), json!(revision)];
    let mut settings = asking(manifest);
    settings.extend(SERVING.into_iter().map(String::from).zip(serving));
    if let Value::Object(adjustments) = json!(manifest.adjustments) {
        settings.extend(adjustments.into_iter().filter(|(name, _)| ADJUSTMENTS.contains(&name.as_str())));
    }
    Ok(Some(settings))
}

/// One model under one set of prompts and settings. Only the batches of one setup are pooled.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Setup {
    /// The model's name, and what sets this setup apart if the model has others. Unique.
    pub(crate) label: String,
    pub(crate) model: String,
    /// Null for batches without side files.
    pub(crate) settings: Option<Map<String, Value>>,
    pub(crate) batches: Vec<String>,
    /// The most calls at once in any of its batches.
    pub(crate) concurrency: Option<usize>,
    /// The settings that were asked for and were not in force.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) ignored_settings: BTreeSet<String>,
}

impl Setup {
    pub(crate) fn study(&self) -> Option<&str> {
        self.settings.as_ref()?.get("study")?.as_str()
    }

    pub(crate) fn fault(&self) -> Option<CalculatorFault> {
        CalculatorFault::deserialize(self.settings.as_ref()?.get("fault")?).ok()
    }

    /// Whether a search chose its questions.
    pub(crate) fn is_adaptive(&self) -> bool {
        self.settings.as_ref().is_some_and(|settings| settings.contains_key("adaptive"))
    }

    /// Whether it is the same model as `other`, with the same settings but for those in `except`.
    pub(crate) fn is_like(&self, other: &Self, except: &[&str]) -> bool {
        let are_known = self.settings.is_some() && other.settings.is_some();
        are_known
            && self.model == other.model
            && differences(&[self, other]).iter().all(|name| except.contains(name))
    }
}

/// The names of the settings in which `setups` differ, as far as they are known.
fn differences<'a>(setups: &[&'a Setup]) -> Vec<&'a str> {
    let known: Vec<_> = setups.iter().filter_map(|setup| setup.settings.as_ref()).collect();
    let Some(first) = known.first() else { return Vec::new() };
    let differs = |name: &&str| known.iter().any(|other| other.get(*name) != first.get(*name));
    // Some settings are left out at their defaults, so the first setup need not have them all.
    let mut seen = BTreeSet::new();
    let all = known.iter().flat_map(|settings| settings.keys()).map(String::as_str);
    let mut names: Vec<_> = all.filter(|name| seen.insert(*name)).filter(differs).collect();
    let prompts: BTreeSet<_> = known.iter().map(|settings| settings["prompt"].as_str()).collect();
    let texts: BTreeSet<_> = known.iter().map(|settings| settings["prompt_hash"].as_str()).collect();
    names.retain(|name| *name != "prompt_hash" || texts.len() > prompts.len());
    names
}

/// The same, without what differs between any two models.
pub(super) fn differences_in_asking<'a>(setups: &[&'a Setup]) -> Vec<&'a str> {
    differences(setups)
        .into_iter()
        .filter(|name| !SERVING.contains(name) && !ADJUSTMENTS.contains(name))
        .collect()
}

/// Names the setups of each model that has several by what differs, and returns those models. A faulty
/// calculator is always named.
pub(super) fn label(setups: &mut [Setup]) -> Vec<String> {
    let mut by_model = HashMap::<_, Vec<usize>>::new();
    for (index, setup) in setups.iter().enumerate() {
        by_model.entry((setup.model.clone(), setup.fault())).or_default().push(index);
    }
    by_model.retain(|_, indices| indices.len() > 1);
    for indices in by_model.values() {
        let siblings: Vec<_> = indices.iter().map(|at| &setups[*at]).collect();
        let names = differences(&siblings);
        let mut marks: Vec<_> = siblings.iter().map(|setup| mark(setup, &names, &siblings)).collect();
        if marks.iter().collect::<BTreeSet<_>>().len() < marks.len() {
            marks = marks.iter().zip(1..).map(|(mark, number)| format!("{mark} #{number}")).collect();
        }
        for (at, mark) in indices.iter().zip(marks) {
            setups[*at].label = format!("{} ({mark})", setups[*at].model);
        }
    }
    for setup in setups {
        setup.label.extend(setup.fault().map(|fault| format!(", shown {}", fault.described())));
    }
    by_model.into_keys().map(|(model, _)| model).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Such as `prompt tagged, temperature 0.7`: enough of `names` to tell `setup` from its siblings.
fn mark(setup: &Setup, names: &[&str], siblings: &[&Setup]) -> String {
    let Some(settings) = &setup.settings else { return "settings unknown".into() };
    if let Some(study) = setup.study()
        && siblings.iter().filter(|other| other.study() == Some(study)).count() == 1
    {
        return format!("{study} study");
    }
    let mut others: Vec<_> = siblings.iter().filter_map(|other| other.settings.as_ref()).collect();
    let mut parts = Vec::new();
    for name in names {
        let before = others.len();
        others.retain(|other| other.get(*name) == settings.get(*name));
        if others.len() < before {
            let value = match settings.get(*name).unwrap_or(&Value::Null) {
                Value::Null => "unset".into(),
                Value::String(text) => excerpt(text, 40),
                other => excerpt(&other.to_string(), 40),
            };
            parts.push(format!("{name} {value}"));
        }
    }
    if parts.is_empty() {
        format!("prompt {}", settings["prompt"].as_str().unwrap_or_default())
    } else {
        parts.join(", ")
    }
}
