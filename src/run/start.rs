//! A run: every model is reached and checked, and every manifest written, before the first call. The one
//! exception is in `postponed`.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::destination::Destination;
use super::draft::{self, Draft};
use super::edit;
use super::ids::Ids;
use super::inventory::{Gap, Inventory, Selected, Wanted};
use super::job::{Job, Opened};
use super::money::Pricing;
use super::outcome::Outcome;
use super::postponed::Postponed;
use super::runner::Runner;
use crate::batch::{self, AskingId, Batch, Folder, History, Local, Manifest, Modes, SentTags, StoredStudy};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{Setting, Target};
use crate::operations::Operation;
use crate::prompt;
use crate::spec::{Arm, Limits};
use crate::text::counted;

/// What to do about the answers that the folder has already.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    /// Ask everything, unless the same command has left a batch unfinished.
    Refuse,
    /// Ask everything.
    StartAnew,
    /// Ask everything, or finish the batch that the same command has left unfinished.
    Continue,
    /// Ask only for those that it lacks.
    Fill,
}

/// The models and arms of one command, and the folder that their batches go to.
pub(crate) struct Run {
    folder: PathBuf,
    pub(super) limits: Limits,
    pub(crate) repeat: Repeat,
    /// Whether no call will be made, so that a model is reached only to find its answers in the folder.
    pub(super) is_dry: bool,
    /// The study file or the operations file that its questions came from.
    source: Option<String>,
    pub(crate) drafts: Vec<Draft>,
    postponed: Vec<Postponed>,
    /// The setups and samples that `drafts` have.
    setups: HashSet<(String, Option<String>, AskingId, u32)>,
    /// How many models have been loaded that take memory or connections.
    loads: usize,
    pub(crate) inventory: Inventory,
    ids: Ids,
    /// What its batches have for their `run`, and all that shares their cap. Both are set by its first batches.
    cap: Option<(String, Vec<String>)>,
}

/// What a draft's part in a run comes to.
struct Share<'a> {
    draft: &'a Draft,
    /// Unfinished batches, each with the operations that it is to ask, or `None` for all.
    taken_up: Vec<(Batch, Option<HashSet<usize>>)>,
    /// New batches, each with the indices of its questions.
    new: Vec<(Modes, Vec<usize>)>,
    failed_in: Vec<Batch>,
}

impl Run {
    pub(crate) fn new(
        folder: &Path,
        limits: Limits,
        repeat: Repeat,
        is_dry: bool,
        source: Option<String>,
    ) -> Result<Self> {
        let mut inventory = Inventory::of(&[])?;
        inventory.look_at(folder)?;
        Ok(Self {
            folder: folder.into(),
            limits,
            repeat,
            is_dry,
            source,
            drafts: Vec::new(),
            postponed: Vec::new(),
            setups: HashSet::new(),
            loads: 0,
            inventory,
            ids: Ids::default(),
            cap: None,
        })
    }

    /// Reaches each of `targets`, and adds a draft for each sample of each of `arms`.
    pub(crate) async fn add_all(
        &mut self,
        runner: &mut Runner,
        targets: &[Target],
        arms: &[Arm],
    ) -> Result<()> {
        let is_in_process = |target: &Target| target.backend().capabilities().is_in_process;
        if self.limits.device.is_some() && !targets.iter().any(is_in_process) {
            return Err(Error::input(
                "--device applies to models in the process only; run other models without it",
            ));
        }
        let mut models = Vec::new();
        for target in targets {
            let stand_ins = if self.is_dry { None } else { self.stand_ins(target).await };
            let (is_postponed, first) = (stand_ins.is_some(), self.drafts.len());
            let drafts = match stand_ins {
                Some(drafts) => drafts,
                None => self.reach(runner, target, arms).await?,
            };
            let model = &drafts[0].manifest.model;
            if models.contains(model) {
                return Err(Error::input(format!(
                    "--model names {} twice; name each model once",
                    model.name
                )));
            }
            models.push(model.clone());
            self.add(runner, drafts);
            if is_postponed {
                self.postponed.push(Postponed {
                    target: target.clone(),
                    arms: arms.into(),
                    drafts: first..self.drafts.len(),
                });
            }
        }
        self.settle_prices()
    }

    /// Once all drafts are added: gives them the user's price, and refuses a cap that could not be kept.
    pub(super) fn settle_prices(&mut self) -> Result<()> {
        Pricing::give(&self.limits, self.drafts.iter_mut().map(|draft| &mut draft.model.pricing).collect());
        for Draft { manifest, model, .. } in &mut self.drafts {
            manifest.price.clone_from(&model.pricing.price);
            if self.limits.max_cost.is_some() && !self.is_dry {
                model.pricing.check_cap(&manifest.model.name)?;
            }
        }
        Ok(())
    }

    pub(crate) fn has_cap(&self) -> bool {
        self.limits.max_cost.is_some()
    }

    /// The drafts of `arms` on `target`, of which there is at least one.
    pub(super) async fn reach(
        &mut self,
        runner: &mut Runner,
        target: &Target,
        arms: &[Arm],
    ) -> Result<Vec<Draft>> {
        let mut drafts: Vec<Draft> = Vec::new();
        for alike in arms.chunk_by(draft::share_workload) {
            let mut workload = draft::workload(alike, &self.limits);
            workload.may_call = !self.is_dry;
            target.backend().check(&workload.sampling)?;
            if !target.backend().capabilities().is_parallel {
                self.loads += 1;
            }
            self.unload(&mut drafts);
            runner.connector.listing(target).await?;
            let is_known = || {
                self.inventory.batches().any(|(_, manifest)| target.may_be(manifest.backend, &manifest.model))
            };
            let mut loaded = None;
            if !self.is_dry || is_known() {
                match runner.connector.load(target, &workload).await {
                    Err(error) if self.is_dry => {
                        let warning =
                            format!("{error}. So none of its answers in the folder are counted as reused");
                        runner.control.tell_once(Event::Warning(&warning));
                    }
                    outcome => loaded = Some(outcome?),
                }
            }
            let loaded = match loaded {
                Some(loaded) => loaded,
                None => runner.connector.stand_in(target, &workload).await?,
            };
            for arm in alike {
                for mut draft in Draft::all(runner, arm, loaded.clone(), &self.limits)? {
                    draft.target = Some(target.clone());
                    drafts.push(draft);
                }
            }
        }
        self.unload(&mut drafts);
        Ok(drafts)
    }

    /// Of several models, each is loaded again in its turn.
    fn unload(&mut self, drafts: &mut [Draft]) {
        if self.loads > 1 {
            for Draft { target, model, .. } in self.drafts.iter_mut().chain(drafts) {
                model.unload(target.as_ref());
            }
        }
    }

    /// Adds `drafts`, without the modes in which an earlier one sends the same requests.
    pub(super) fn add(&mut self, runner: &Runner, drafts: Vec<Draft>) {
        for mut draft in drafts {
            let manifest = &mut draft.manifest;
            if self.repeat == Repeat::Fill {
                self.keep_wording(manifest);
            }
            let (model, asked) = (&manifest.model, manifest.settings.modes);
            let modes = Modes::of(|mode| {
                let version = model.version().map(String::from);
                asked.has(mode)
                    && self.setups.insert((
                        model.name.clone(),
                        version,
                        manifest.asking(mode),
                        manifest.sample_index(),
                    ))
            });
            if modes != Some(asked) {
                let note = format!(
                    "{}: some ways of asking send the same requests, which are made only once",
                    model.name
                );
                runner.control.tell_once(Event::Note(&note));
            }
            let Some(modes) = modes else { continue };
            manifest.settings.modes = modes;
            // The answers of one setup keep their prompt, on whatever day they are asked for.
            if manifest.adjustments.template_date.is_some()
                && !manifest.adjustments.ignores(Setting::TemplateDate)
            {
                let mut earlier = self
                    .inventory
                    .batches_like(manifest)
                    .into_iter()
                    .filter_map(|batch| batch.manifest.as_ref());
                let date = earlier.find_map(|earlier| earlier.adjustments.template_date);
                manifest.adjustments.template_date = date.or(manifest.adjustments.template_date);
            }
            self.drafts.push(draft);
        }
    }

    /// A setup that the folder has is filled up in its own wording, so that none of its answers is paid for again.
    fn keep_wording(&self, draft: &mut Manifest) {
        let is_in_folder = |manifest: &Manifest| {
            let mut aided = manifest.clone();
            aided.settings.modes = Modes::Calculator;
            !self.inventory.batches_like(&aided).is_empty()
        };
        let wordings = [false, true].map(|thinks| prompt::worded(&draft.prompts, thinks));
        for prompts in wordings {
            let other = Manifest { prompts, ..draft.clone() };
            if other.prompts != draft.prompts && is_in_folder(&other) && !is_in_folder(draft) {
                *draft = other;
            }
        }
    }

    /// Adds a draft that asks just as `batch` did, with the study that it has now.
    pub(crate) async fn add_again(
        &mut self,
        runner: &mut Runner,
        batch: &Batch,
        destination: &Destination,
    ) -> Result<&mut Draft> {
        if !batch.own_manifest()?.backend.capabilities().is_parallel {
            self.loads += 1;
        }
        self.unload(&mut []);
        let mut draft = Draft::again(runner, batch, destination, &self.limits).await?;
        if let Some(StoredStudy { name, text }) = self.inventory.catalog.study(batch.own_manifest()?) {
            draft.manifest.study = Some(name);
            draft.manifest.study_file = text;
        }
        self.unload(std::slice::from_mut(&mut draft));
        let index = self.drafts.len();
        self.drafts.push(draft);
        self.settle_prices()?;
        Ok(&mut self.drafts[index])
    }

    /// What a run would ask of the draft at `index`, and what it would reuse.
    pub(super) fn gap(&mut self, index: usize, wanted: &mut Wanted) -> Result<Gap> {
        let draft = &self.drafts[index].manifest;
        if self.repeat == Repeat::Fill {
            return self.inventory.gap(draft, wanted);
        }
        let lacks = batch::Mode::BOTH.map(|mode| draft.settings.modes.has(mode));
        Ok(Gap { lacking: vec![lacks; wanted.operations.len()], reused: 0, failed_in: Vec::new() })
    }

    /// Says so if the folder has answers that are about to be paid for again.
    pub(crate) fn warn_of_repeats(&mut self, runner: &Runner, wanted: &mut Wanted) {
        let gaps = self.drafts.iter().filter_map(|draft| self.inventory.gap(&draft.manifest, wanted).ok());
        let held: usize = gaps.map(|gap| gap.reused).sum();
        if held > 0 {
            let answers = counted(held, "answer");
            let warning = format!(
                "the folder has {answers} of this run already; to ask only for what it lacks, add --fill"
            );
            runner.control.tell(Event::Warning(&warning));
        }
    }

    pub(crate) async fn ask_all(&mut self, runner: &mut Runner, wanted: &mut Wanted) -> Result<Vec<Outcome>> {
        self.ask(runner, &Vec::from_iter(0..self.drafts.len()), wanted).await
    }

    /// Asks the `wanted` questions of the drafts at `indices`. They get their ids in the folder.
    pub(crate) async fn ask(
        &mut self,
        runner: &mut Runner,
        indices: &[usize],
        wanted: &mut Wanted,
    ) -> Result<Vec<Outcome>> {
        let is_asked =
            |postponed: &mut Postponed| indices.iter().any(|index| postponed.drafts.contains(index));
        let later: Vec<_> = self.postponed.extract_if(.., is_asked).collect();
        let is_ready = |index: &usize| !later.iter().any(|postponed| postponed.drafts.contains(index));
        let ready: Vec<_> = indices.iter().copied().filter(is_ready).collect();
        let mut outcomes =
            if ready.is_empty() { Vec::new() } else { self.ask_now(runner, &ready, wanted).await? };
        for postponed in later {
            if runner.control.halt_for(postponed.target.backend()).is_some() {
                let warning = format!(
                    "{} was not begun, so a resume will not ask it; give the same command again, for `run` with --fill",
                    postponed.target.label()
                );
                runner.control.tell(Event::Warning(&warning));
                continue;
            }
            let own: Vec<_> =
                indices.iter().copied().filter(|index| postponed.drafts.contains(index)).collect();
            self.catch_up(runner, postponed).await?;
            outcomes.extend(self.ask_now(runner, &own, wanted).await?);
        }
        Ok(outcomes)
    }

    async fn ask_now(
        &mut self,
        runner: &mut Runner,
        indices: &[usize],
        wanted: &mut Wanted,
    ) -> Result<Vec<Outcome>> {
        runner.allow_connections(indices.iter().map(|index| self.drafts[*index].model.concurrency))?;
        let jobs = self.open_batches(runner, indices, wanted)?;
        let outcomes = runner.execute(jobs, &self.limits).await?;
        self.inventory.look_at(&self.folder)?;
        Ok(outcomes)
    }

    /// The answers that stand for all its drafts, once they have been asked for.
    pub(crate) fn selection(&mut self, wanted: &mut Wanted) -> Result<Vec<Selected>> {
        (0..self.drafts.len()).map(|index| self.select(index, wanted)).collect()
    }

    pub(crate) fn select(&mut self, index: usize, wanted: &mut Wanted) -> Result<Selected> {
        let draft = &self.drafts[index].manifest;
        self.inventory.select(draft, wanted, true)?.ok_or_else(|| {
            Error::stopped(format!(
                "{} now stands for another version of the model, whose answers are not pooled with the old one's; \
                 give the same command again to ask it the other questions too",
                draft.model.name
            ))
        })
    }

    /// Keeps what the `wanted` questions and the study say anew of the folder's batches, with no call.
    pub(crate) fn edit(&mut self, indices: &[usize], wanted: &mut Wanted) -> Result<()> {
        let folder = self.lock(wanted)?.0;
        self.write_edition(&folder, indices, wanted, false).map(drop)
    }

    /// Locks the folder, and gives the questions their ids. Also returns how many lost an id of the user's own.
    fn lock(&mut self, wanted: &mut Wanted) -> Result<(Folder, usize)> {
        let folder = Folder::lock(&self.folder)?;
        self.inventory.update(folder.batches())?;
        // A retry keeps the ids of its original.
        if self.drafts.iter().any(|draft| draft.manifest.retry_of.is_some()) {
            return Ok((folder, 0));
        }
        let sent: SentTags = self.drafts.iter().flat_map(|draft| draft.manifest.all_sent_tags()).collect();
        self.ids.update(&self.inventory.catalog, &sent)?;
        let renamed = self.ids.assign(Arc::make_mut(&mut wanted.operations).as_mut_slice(), &sent);
        Ok((folder, renamed))
    }

    /// Writes an edition if it `is_needed` or says something new, and returns its id.
    fn write_edition(
        &self,
        folder: &Folder,
        indices: &[usize],
        wanted: &mut Wanted,
        is_needed: bool,
    ) -> Result<Option<String>> {
        let drafts: Vec<_> = indices.iter().map(|index| &self.drafts[*index].manifest).collect();
        let studies: HashSet<_> = drafts.iter().map(|draft| draft.stored_study()).collect();
        // The setups of a whole folder may come from several studies, and then keep them.
        let study = if studies.len() == 1 { studies.into_iter().next().flatten() } else { None };
        let (edition, is_new) =
            edit::edition(&self.inventory, &drafts, wanted, study.as_ref(), self.source.as_deref())?;
        if !is_new && !is_needed {
            return Ok(None);
        }
        Ok(Some(edition.write(folder.path(), &wanted.operations)?.id()))
    }

    fn open_batches(&mut self, runner: &Runner, indices: &[usize], wanted: &mut Wanted) -> Result<Vec<Job>> {
        let (mut folder, renamed) = self.lock(wanted)?;
        if renamed > 0 {
            let ids = counted(renamed, "id");
            let warning = format!(
                "the folder has other questions under {ids} of the file, so these get other ids in its batches"
            );
            runner.control.tell(Event::Warning(&warning));
        }
        let drafts: Vec<_> = indices.iter().map(|index| self.drafts[*index].clone()).collect();
        let mut shares = Vec::new();
        for (index, draft) in indices.iter().zip(&drafts) {
            shares.push(self.share(runner, *index, draft, wanted)?);
        }
        let mut jobs = Vec::new();
        for Share { draft, taken_up, .. } in &mut shares {
            for (batch, only) in taken_up.drain(..) {
                let mut opened = Opened::take_up(batch)?;
                opened.local.target.clone_from(&draft.target);
                jobs.push(Job { only, ..opened.with_model(draft.model.clone(), &self.limits) });
            }
        }
        let (run, sharers) = self.share_cap(&jobs, &shares)?;
        for job in &mut jobs {
            job.local.run.clone_from(&sharers);
        }

        let all = wanted.operations.len();
        let is_cut = |share: &Share<'_>| {
            !share.failed_in.is_empty() || share.new.iter().any(|(_, rows)| rows.len() < all)
        };
        // A retry, and a later round of a search, say nothing new.
        let first = drafts.first().map(|draft| &draft.manifest);
        let is_search = first.is_some_and(|draft| draft.round.is_some());
        let says_nothing = first.is_some_and(|draft| draft.retry_of.is_some() || draft.round > Some(1));
        let is_needed = !is_search && shares.iter().any(is_cut);
        let edition =
            if says_nothing { None } else { self.write_edition(&folder, indices, wanted, is_needed)? };

        let mut local = Local { source: self.source.clone(), run: sharers, ..Local::default() };
        local.remember(&self.limits);
        for share in &shares {
            for (modes, rows) in &share.new {
                let operations: Vec<&Operation> = rows.iter().map(|row| &wanted.operations[*row]).collect();
                let mut manifest = Manifest {
                    uuid: uuid::Uuid::new_v4(),
                    created: batch::now(),
                    operation_count: rows.len() as u64,
                    operations_sha256: batch::hash_operations(operations.iter().copied())?,
                    edition: if is_needed && is_cut(share) { edition.clone() } else { None },
                    run: Some(run.clone()),
                    ..share.draft.manifest.clone()
                };
                manifest.settings.modes = *modes;
                folder.reserve(&mut manifest)?;
                let local = Local { target: share.draft.target.clone(), ..local.clone() };
                let opened = Opened::create(&folder, manifest, &operations, local)?;
                jobs.push(opened.with_model(share.draft.model.clone(), &self.limits));
            }
        }
        folder.commit()?;
        jobs.sort_by(|a, b| a.manifest.batch_id.cmp(&b.manifest.batch_id));
        Ok(jobs)
    }

    fn share<'a>(
        &mut self,
        runner: &Runner,
        index: usize,
        draft: &'a Draft,
        wanted: &mut Wanted,
    ) -> Result<Share<'a>> {
        let mut gap = self.gap(index, wanted)?;
        let mut taken_up = Vec::new();
        match self.repeat {
            Repeat::StartAnew => {}
            Repeat::Fill => {
                let batches = self.inventory.take_up(&draft.manifest, wanted, &mut gap)?;
                taken_up.extend(batches.into_iter().map(|(batch, rows)| (batch, Some(rows))));
            }
            Repeat::Refuse | Repeat::Continue => match self.inventory.twin(&draft.manifest, wanted)? {
                None => {}
                Some(twin) if self.repeat == Repeat::Continue => {
                    taken_up.push((twin, None));
                    gap.lacking.clear();
                }
                Some(twin) if twin.is_running() => {
                    let warning =
                        format!("another process is asking the same of this model, into {}", twin.id);
                    runner.control.tell(Event::Warning(&warning));
                }
                // It may have ended since the folder was surveyed.
                Some(twin) if twin.is_finished()? => {}
                Some(twin) => {
                    return Err(Error::input(format!(
                        "{0} is an unfinished batch of these same questions, model and settings. \
                         Finish it with `llmcalc resume {0}`, or add --new to start another",
                        twin.id
                    )));
                }
            },
        }
        let mut new = Vec::new();
        for modes in [Modes::Both, Modes::LlmOnly, Modes::Calculator] {
            let lacks_just_these =
                |row: &usize| Modes::of(|mode| gap.lacking[*row][mode as usize]) == Some(modes);
            let rows: Vec<_> = (0..gap.lacking.len()).filter(lacks_just_these).collect();
            if !rows.is_empty() {
                new.push((modes, rows));
            }
        }
        Ok(Share { draft, taken_up, new, failed_in: gap.failed_in })
    }

    /// A run that goes on with an earlier one's work shares its cap: that of the batches which it finishes or
    /// whose failed calls it makes again, and that of all the rounds of a search.
    fn share_cap(&mut self, taken_up: &[Job], shares: &[Share<'_>]) -> Result<(String, Vec<String>)> {
        let mut sharers: BTreeSet<_> = taken_up.iter().flat_map(|job| job.local.run.clone()).collect();
        if let Some((run, known)) = &mut self.cap {
            sharers.extend(known.drain(..));
            known.extend(sharers);
            return Ok((run.clone(), known.clone()));
        }
        let searches =
            self.drafts.iter().filter(|draft| draft.manifest.round.is_some() && self.repeat == Repeat::Fill);
        let rounds: Vec<_> =
            searches.flat_map(|draft| self.inventory.batches_like(&draft.manifest)).collect();
        for batch in &rounds {
            // The cap that a search was last given holds for all its rounds.
            let mut local = batch.local()?;
            if self.limits.max_cost.is_some()
                && local.target.is_some()
                && local.max_cost != self.limits.max_cost
            {
                local.max_cost = self.limits.max_cost;
                batch.set_local(&local)?;
            }
        }
        if let (None, Some(last)) = (self.limits.max_cost, rounds.iter().max_by_key(|batch| &batch.id)) {
            self.limits.max_cost = last.local()?.max_cost.or(History::of(last)?.cap.map(|cap| cap.max_cost));
        }
        let unfinished = taken_up.iter().map(|job| job.writer.batch());
        let mut run = None;
        for batch in unfinished.chain(shares.iter().flat_map(|share| &share.failed_in)).chain(rounds) {
            let own = &batch.own_manifest()?.run;
            run = run.or(own.clone());
            sharers.insert(own.clone().unwrap_or_else(|| batch.id.clone()));
            sharers.extend(batch.local()?.run);
        }
        let run = run.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        sharers.insert(run.clone());
        Ok(self.cap.insert((run, sharers.into_iter().collect())).clone())
    }
}
