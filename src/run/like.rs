//! Taking the questions and the ways of asking from batches: for another model, or for the same ones again.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::destination::Destination;
use super::runner::Runner;
use super::start::Run;
use crate::batch::{self, Batch, Catalog, List, Manifest, Mode, SentTags};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::Target;
use crate::operations::Operation;
use crate::prompt;
use crate::spec::Arm;

/// What some batches asked, and how.
pub(crate) struct Like {
    pub(crate) arms: Vec<Arm>,
    pub(crate) operations: Vec<Operation>,
    /// What the user should know of it.
    pub(crate) warnings: Vec<String>,
}

/// `name` is an id in `folder`, a batch's file, or a folder or an export whose batches all asked alike.
pub(crate) fn like(folder: &Path, name: &str) -> Result<Like> {
    let batches = named_batches(folder, name)?;
    let catalog = Catalog::of(&batches)?;
    let (mut arms, mut askers) = (Vec::new(), HashMap::new());
    for batch in batches.iter().rev() {
        if batch.own_manifest()?.source.is_some() {
            return Err(Error::input(format!(
                "{0} was imported, so not all of its prompts and settings are known; `llmcalc run {0}` asks its questions with your own",
                batch.path.display()
            )));
        }
        // These describe the batch's model, and how that was reached.
        let mut manifest = Manifest { tags: Default::default(), ..batch.own_manifest()?.clone() };
        manifest.settings.sampling.fast = false;
        manifest.settings = manifest.given_settings();
        manifest.adjustments = Default::default();
        manifest.prompts = prompt::worded(&manifest.prompts, false);
        for mode in manifest.settings.modes.each() {
            let (asking, first) = *askers.entry(mode).or_insert((manifest.asking(mode), batch));
            if asking != manifest.asking(mode) {
                let [first, other] = [first, batch].map(|batch| batch.path.display());
                return Err(Error::input(format!(
                    "{name}: its batches did not all ask alike; name one, such as {other} or {first}"
                )));
            }
        }
        // The rounds of a search are asked as they stand, and no further ones.
        let study = if manifest.round.is_some() { None } else { catalog.study(batch.own_manifest()?) };
        add_arm(&mut arms, Arm::of(&manifest, study));
    }
    let mut warnings = Vec::new();
    for Arm { settings, .. } in &mut arms {
        if let Some(provider) = settings.sampling.provider.take() {
            warnings.push(format!("{name} was pinned to the provider {provider}, which is left open here"));
        }
        if let Some(fault) = settings.fault {
            warnings.push(format!(
                "as in {name}, the model is shown the calculator's results with {}",
                fault.described()
            ));
        }
        if let Some(extra) = &settings.sampling.extra_body {
            warnings.push(format!(
                "as in {name}, each request has the further fields {}",
                serde_json::json!(extra)
            ));
        }
    }
    warnings.dedup();
    Ok(Like { arms, operations: all_questions(&batches, &catalog)?, warnings })
}

/// Adds `arm`, or widens one that differs only in its modes, its samples or its study.
fn add_arm(arms: &mut Vec<Arm>, arm: Arm) {
    let core = |arm: &Arm| {
        let mut settings = arm.settings.clone();
        settings.modes = batch::Modes::Both;
        settings.sampling.seed.get_or_insert(0);
        (arm.prompts.clone(), settings, arm.tags.clone())
    };
    match arms.iter_mut().find(|known| core(known) == core(&arm)) {
        Some(known) => {
            let has = |mode| known.settings.modes.has(mode) || arm.settings.modes.has(mode);
            known.settings.modes = batch::Modes::of(has).unwrap_or(arm.settings.modes);
            known.samples = known.samples.max(arm.samples);
        }
        None => arms.push(arm),
    }
}

/// Each question of `batches` once, as it is described now, in the order in which they came.
fn all_questions(batches: &[Batch], catalog: &Catalog) -> Result<Vec<Operation>> {
    let manifests = || batches.iter().filter_map(|batch| batch.manifest.as_ref());
    let sent: SentTags =
        manifests().flat_map(|manifest| Mode::BOTH.map(|mode| manifest.sent_tags(mode))).flatten().collect();
    let (mut operations, mut lists, mut keys, mut ids) =
        (Vec::new(), HashSet::new(), HashSet::new(), HashSet::new());
    let mut clashes = Vec::new();
    for (batch, manifest) in batches.iter().filter_map(|batch| Some((batch, batch.manifest.as_ref()?))) {
        if !lists.insert(List::of_batch(batch, manifest).name) {
            continue;
        }
        batch.verify_operations()?;
        for described in catalog.described(batch, &sent)? {
            let described = described?;
            if keys.insert(described.key) {
                if !ids.insert(described.operation.id.clone()) {
                    clashes.push(operations.len());
                }
                operations.push(described.operation);
            }
        }
    }
    // Before format 4, and in merged folders, one id may name several questions.
    let free = (operations.len()..).map(crate::operations::positional_id).filter(|id| !ids.contains(id));
    for (index, id) in clashes.into_iter().zip(free) {
        operations[index].id = id;
    }
    Ok(operations)
}

/// The batches that `name` means, without retries, which have only some of the questions.
fn named_batches(folder: &Path, name: &str) -> Result<Vec<Batch>> {
    let mut batches = if Path::new(name).exists() {
        batch::find(&[name.into()])?.batches
    } else {
        vec![Batch::find(folder, name)?]
    };
    if let [only] = &batches[..] {
        let Some(manifest) = &only.manifest else {
            return Err(Error::input(format!(
                "{0} has no side files, so its prompts and settings are unknown; `llmcalc run {0}` asks its questions with your own",
                only.path.display()
            )));
        };
        if let Some(original) = &manifest.retry_of {
            return Err(Error::input(format!(
                "{} only retries some questions of {original}; name that batch",
                only.id
            )));
        }
    }
    batches.retain(|batch| batch.manifest.as_ref().is_some_and(|manifest| manifest.retry_of.is_none()));
    if batches.is_empty() {
        return Err(Error::input(format!("{name}: there is no batch with side files here; name one")));
    }
    Ok(batches)
}

/// The batch with the id `name` in `folder`, or the one at that path.
pub(crate) fn named_batch(folder: &Path, name: &str) -> Result<Batch> {
    if !Path::new(name).exists() {
        return Batch::find(folder, name);
    }
    let mut batches = batch::find(&[name.into()])?.batches;
    if batches.len() > 1 {
        batches.retain(|batch| batch.manifest.as_ref().is_some_and(|manifest| manifest.retry_of.is_none()));
    }
    batches
        .pop()
        .ok_or_else(|| Error::input(format!("{name}: there is no batch with side files here; name one")))
}

/// The setups that a folder has, apart from those of searches, and all its questions.
#[derive(Default)]
pub(crate) struct Setups {
    /// Each model's newest batch, and the indices of its arms.
    models: Vec<(Batch, Vec<usize>)>,
    pub(crate) arms: Vec<Arm>,
    pub(crate) operations: Vec<Operation>,
    /// The names of the models that have batches with other run tags than their newest.
    outdated: Vec<String>,
}

impl Setups {
    /// With `base_url`, only those of the models that were asked there by name.
    pub(crate) fn of(folder: &Path, base_url: Option<&str>) -> Result<Self> {
        let mut batches = if folder.is_dir() { batch::list(folder)?.whole()? } else { Vec::new() };
        batches.retain(|batch| {
            batch.manifest.as_ref().is_some_and(|it| it.retry_of.is_none() && it.round.is_none())
        });
        let catalog = Catalog::of(&batches)?;
        let mut by_model = Vec::<(&Batch, Vec<Arm>)>::new();
        let mut outdated = Vec::new();
        for batch in batches.iter().rev() {
            let is_there = |target| matches!(target, Target::Server { base_url: own, model: Some(_), .. } if Some(&*own) == base_url);
            if base_url.is_some() && !batch.local()?.target.is_some_and(is_there) {
                continue;
            }
            let manifest = batch.own_manifest()?;
            if manifest.source.is_some() {
                continue;
            }
            let model = |manifest: &Manifest| {
                (manifest.backend, manifest.model.name.clone(), catalog.version(manifest).map(String::from))
            };
            let known = by_model
                .iter()
                .position(|(newest, _)| newest.manifest.as_ref().map(model) == Some(model(manifest)));
            let (newest, arms) = match known {
                Some(index) => &mut by_model[index],
                None => by_model.push_mut((batch, Vec::new())),
            };
            if newest.own_manifest()?.tags == manifest.tags {
                add_arm(arms, Arm::of(manifest, catalog.study(manifest)));
            } else if !outdated.contains(&manifest.model.name) {
                outdated.push(manifest.model.name.clone());
            }
        }
        let mut setups = Self { operations: all_questions(&batches, &catalog)?, outdated, ..Self::default() };
        for (newest, arms) in by_model.into_iter().rev() {
            let indices = (setups.arms.len()..).take(arms.len()).collect();
            setups.models.push((newest.clone(), indices));
            setups.arms.extend(arms.into_iter().rev());
        }
        Ok(setups)
    }
}

impl Run {
    /// Adds each model of `setups` with what a spec has made of its arms, which is `expanded`. A model that is no
    /// longer to be had is passed over. Returns the errors of those that could not be reached.
    pub(crate) async fn add_setups(
        &mut self,
        runner: &mut Runner,
        setups: &Setups,
        expanded: &[Vec<Arm>],
        destination: &Destination,
    ) -> Result<Vec<Error>> {
        for name in &setups.outdated {
            let warning = format!(
                "{name} is asked only under its newest run tags, since the others may stand for other weights"
            );
            runner.control.tell(Event::Warning(&warning));
        }
        let mut errors = Vec::new();
        for (newest, indices) in &setups.models {
            let manifest = newest.own_manifest()?;
            let arms: Vec<_> = indices.iter().flat_map(|index| expanded[*index].clone()).collect();
            let reached = match destination.target(manifest, &newest.local()?) {
                Ok(target) => self.reach(runner, &target, &arms).await,
                Err(error) => Err(error),
            };
            match reached {
                Ok(drafts) if self.is_same_model(&drafts[0].manifest, manifest) => self.add(runner, drafts),
                Ok(_) => {
                    let warning = format!(
                        "the model of {} has been replaced by another, so its setups are left as they are",
                        newest.id
                    );
                    runner.control.tell(Event::Warning(&warning));
                }
                Err(error) => errors.push(error),
            }
        }
        self.settle_prices()?;
        Ok(errors)
    }

    fn is_same_model(&self, now: &Manifest, then: &Manifest) -> bool {
        let versions = self.inventory.catalog.version(now).zip(self.inventory.catalog.version(then));
        now.model.name == then.model.name && versions.is_none_or(|(now, then)| now == then)
    }
}
