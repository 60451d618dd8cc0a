//! Which answers a folder has already.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use uuid::Uuid;

use crate::batch::{
    self, AskingId, Batch, Catalog, Keys, List, Manifest, Mode, QuestionKey, Reader, SentTags,
};
use crate::error::Result;
use crate::operations::Operation;

/// The batches of a folder, by their setups. What it has read of them is kept when it is brought up to date.
pub(crate) struct Inventory {
    /// Those with side files, oldest first.
    batches: Vec<Batch>,
    pub(crate) catalog: Arc<Catalog>,
    /// The indices of the batches, by their model's name, their asking in one mode and their sample.
    by_asking: HashMap<(String, AskingId, u32), Vec<usize>>,
    askings: HashMap<Uuid, [AskingId; 2]>,
    keys: HashMap<(String, SentTags), Arc<[QuestionKey]>>,
    /// Of finished batches.
    states: HashMap<Uuid, Arc<[[State; 2]]>>,
}

/// What a batch has for one of its operations in one mode.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Unrecorded,
    /// By the infrastructure.
    Failed,
    Answered,
}

/// The questions that are wanted.
pub(crate) struct Wanted {
    pub(crate) operations: Arc<Vec<Operation>>,
    /// The index of each, by its key.
    indices: HashMap<SentTags, Arc<HashMap<QuestionKey, usize>>>,
}

impl Wanted {
    pub(crate) fn new(operations: Vec<Operation>) -> Self {
        Self { operations: Arc::new(operations), indices: HashMap::new() }
    }

    pub(super) fn indices(&mut self, sent: &SentTags) -> Arc<HashMap<QuestionKey, usize>> {
        let indices = self.indices.entry(sent.clone()).or_insert_with(|| {
            let mut keys = Keys::new(sent);
            Arc::new(self.operations.iter().map(|operation| keys.next(operation)).zip(0..).collect())
        });
        indices.clone()
    }
}

/// Where the best record for a wanted question is: the newest that has an answer, or else the newest.
#[derive(Clone, Copy)]
struct Held {
    batch: usize,
    row: usize,
    state: State,
}

/// What a folder lacks of a draft's answers.
pub(super) struct Gap {
    /// For each wanted question, whether it lacks an answer in each mode.
    pub(super) lacking: Vec<[bool; 2]>,
    /// How many answers it has.
    pub(super) reused: usize,
    /// The batches in which the infrastructure failed some of those that it lacks.
    pub(super) failed_in: Vec<Batch>,
}

/// The answers that stand for one draft.
pub(crate) struct Selected {
    pub(crate) manifest: Manifest,
    pub(crate) operations: Arc<Vec<Operation>>,
    pub(crate) picks: Vec<Pick>,
}

/// The answers that are taken from one batch.
pub(crate) struct Pick {
    pub(crate) batch: Batch,
    /// For some modes: the index of the wanted question that each of the batch's operations stands for.
    pub(crate) rows: Vec<(Vec<Mode>, Vec<Option<usize>>)>,
}

impl Inventory {
    pub(crate) fn of(batches: &[Batch]) -> Result<Self> {
        let mut inventory = Self {
            batches: Vec::new(),
            catalog: Arc::new(Catalog::of(&[])?),
            by_asking: HashMap::new(),
            askings: HashMap::new(),
            keys: HashMap::new(),
            states: HashMap::new(),
        };
        inventory.update(batches)?;
        Ok(inventory)
    }

    /// Brings it up to date with `folder`, which need not exist, without locking that.
    pub(super) fn look_at(&mut self, folder: &Path) -> Result<()> {
        let batches = if folder.is_dir() { batch::list(folder)?.batches } else { Vec::new() };
        self.update(&batches)
    }

    pub(super) fn update(&mut self, batches: &[Batch]) -> Result<()> {
        self.batches = batches.iter().filter(|batch| batch.manifest.is_some()).cloned().collect();
        self.catalog = Arc::new(Catalog::of(&self.batches)?);
        self.by_asking.clear();
        for (index, batch) in self.batches.iter().enumerate() {
            let manifest = batch.own_manifest()?;
            let askings = self
                .askings
                .entry(manifest.uuid)
                .or_insert_with(|| Mode::BOTH.map(|mode| manifest.asking(mode)));
            for mode in manifest.settings.modes.each() {
                let key = (manifest.model.name.clone(), askings[mode as usize], manifest.sample_index());
                self.by_asking.entry(key).or_default().push(index);
            }
        }
        Ok(())
    }

    pub(super) fn batches(&self) -> impl DoubleEndedIterator<Item = (&Batch, &Manifest)> {
        self.batches.iter().filter_map(|batch| Some((batch, batch.manifest.as_ref()?)))
    }

    /// The indices of the batches that have the setup and the sample of `draft` in `mode`, oldest first.
    fn indices_like(&self, draft: &Manifest, mode: Mode) -> Vec<usize> {
        let key = (draft.model.name.clone(), draft.asking(mode), draft.sample_index());
        let version = self.catalog.version(draft);
        let is_alike = |manifest: &Manifest| {
            manifest.backend == draft.backend
                && self.catalog.version(manifest).is_none_or(|own| Some(own) == version)
        };
        let indices = self.by_asking.get(&key).into_iter().flatten().copied();
        indices.filter(|index| self.batches[*index].manifest.as_ref().is_some_and(is_alike)).collect()
    }

    /// The batches that have a setup of `draft`, with its sample.
    pub(super) fn batches_like(&self, draft: &Manifest) -> Vec<&Batch> {
        let mut indices: Vec<_> =
            draft.settings.modes.each().flat_map(|mode| self.indices_like(draft, mode)).collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| &self.batches[index]).collect()
    }

    /// The same in one mode, without those that lack something that `draft` asks to keep.
    fn usable(&self, draft: &Manifest, mode: Mode) -> Vec<usize> {
        let has_logprobs = |manifest: &Manifest| manifest.settings.sampling.logprobs;
        let mut indices = self.indices_like(draft, mode);
        indices.retain(|index| {
            !has_logprobs(draft) || self.batches[*index].manifest.as_ref().is_some_and(has_logprobs)
        });
        indices
    }

    /// For each operation of a batch, the index of the wanted question that it is in `mode`.
    fn places(&mut self, batch: usize, mode: Mode, wanted: &mut Wanted) -> Result<Vec<Option<usize>>> {
        let manifest = self.batches[batch].own_manifest()?;
        let (list, sent) = (List::of_batch(&self.batches[batch], manifest), manifest.sent_tags(mode));
        let indices = wanted.indices(&sent);
        let name = (list.name.clone(), sent);
        if !self.keys.contains_key(&name) {
            self.keys.insert(name.clone(), self.catalog.lists.keys(&list, &name.1)?.into());
        }
        Ok(self.keys[&name].iter().map(|key| indices.get(key).copied()).collect())
    }

    fn states(&mut self, batch: usize) -> Result<Arc<[[State; 2]]>> {
        let batch = &self.batches[batch];
        let manifest = batch.own_manifest()?;
        if let Some(states) = self.states.get(&manifest.uuid) {
            return Ok(states.clone());
        }
        batch.verify_operations()?;
        let mut states = vec![[State::Unrecorded; 2]; manifest.operation_count as usize];
        for observation in Reader::new(batch).observations()? {
            let observation = observation?;
            if let Some(index) = observation.index {
                let has_failed =
                    observation.faults()?.map(|fault| fault.is_some_and(|fault| !fault.is_models_doing()));
                states[index] =
                    has_failed.map(|has_failed| if has_failed { State::Failed } else { State::Answered });
            }
        }
        let states: Arc<[_]> = states.into();
        if states.iter().all(|[state, _]| *state != State::Unrecorded) {
            self.states.insert(manifest.uuid, states.clone());
        }
        Ok(states)
    }

    fn held(
        &mut self,
        draft: &Manifest,
        mode: Mode,
        wanted: &mut Wanted,
        with_retries: bool,
    ) -> Result<Vec<Option<Held>>> {
        let mut held = vec![None::<Held>; wanted.operations.len()];
        for batch in self.usable(draft, mode) {
            if !with_retries && self.batches[batch].own_manifest()?.retry_of.is_some() {
                continue;
            }
            let places = self.places(batch, mode, wanted)?;
            if places.iter().all(Option::is_none) {
                continue;
            }
            for (row, (place, states)) in places.into_iter().zip(self.states(batch)?.iter()).enumerate() {
                let (Some(place), state) = (place, states[mode as usize]) else { continue };
                let has_answer = held[place].is_some_and(|held| held.state == State::Answered);
                if state == State::Answered || (state == State::Failed && !has_answer) {
                    held[place] = Some(Held { batch, row, state });
                }
            }
        }
        Ok(held)
    }

    /// A failed call is no answer. A search goes on without it all the same, since asking it again would change
    /// the rounds that were chosen after it.
    pub(super) fn gap(&mut self, draft: &Manifest, wanted: &mut Wanted) -> Result<Gap> {
        let mut lacking = vec![[false; 2]; wanted.operations.len()];
        let (mut reused, mut failed_in) = (0, HashSet::new());
        for mode in draft.settings.modes.each() {
            for (lacks, held) in lacking.iter_mut().zip(self.held(draft, mode, wanted, true)?) {
                match held {
                    Some(Held { state: State::Failed, batch, .. }) if draft.round.is_none() => {
                        failed_in.insert(batch);
                        lacks[mode as usize] = true;
                    }
                    Some(_) => reused += 1,
                    None => lacks[mode as usize] = true,
                }
            }
        }
        Ok(Gap {
            lacking,
            reused,
            failed_in: failed_in.into_iter().map(|batch| self.batches[batch].clone()).collect(),
        })
    }

    /// The unfinished batches that ask as `draft` does, in no other mode, newest first.
    fn unfinished(&mut self, draft: &Manifest) -> Result<Vec<usize>> {
        let usable = Mode::BOTH
            .map(|mode| if draft.settings.modes.has(mode) { self.usable(draft, mode) } else { Vec::new() });
        let mut found = Vec::new();
        for index in usable.concat() {
            let mut modes = self.batches[index].own_manifest()?.settings.modes.each();
            let is_alike = modes.all(|mode| usable[mode as usize].contains(&index));
            if is_alike && !found.contains(&index) && !self.batches[index].is_finished()? {
                found.push(index);
            }
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        Ok(found)
    }

    /// The unfinished batches that can close a part of `gap`, each with the operations that it is to ask. Those
    /// are taken out of `gap`.
    pub(super) fn take_up(
        &mut self,
        draft: &Manifest,
        wanted: &mut Wanted,
        gap: &mut Gap,
    ) -> Result<Vec<(Batch, HashSet<usize>)>> {
        let mut taken = Vec::new();
        for batch in self.unfinished(draft)? {
            let modes: Vec<_> = self.batches[batch].own_manifest()?.settings.modes.each().collect();
            let places: Vec<_> =
                modes.iter().map(|mode| self.places(batch, *mode, wanted)).collect::<Result<_>>()?;
            let mut rows = HashSet::new();
            for (row, [state, _]) in self.states(batch)?.iter().enumerate() {
                let each = || modes.iter().zip(&places).map(|(mode, places)| (*mode as usize, places[row]));
                if *state == State::Unrecorded
                    && each().all(|(mode, place)| place.is_some_and(|place| gap.lacking[place][mode]))
                {
                    for (mode, place) in each() {
                        gap.lacking[place.unwrap_or_default()][mode] = false;
                    }
                    rows.insert(row);
                }
            }
            if !rows.is_empty() {
                taken.push((self.batches[batch].clone(), rows));
            }
        }
        Ok(taken)
    }

    /// The newest unfinished batch that has just the modes of `draft` and the wanted questions.
    pub(super) fn twin(&mut self, draft: &Manifest, wanted: &mut Wanted) -> Result<Option<Batch>> {
        for batch in self.unfinished(draft)? {
            let manifest = self.batches[batch].own_manifest()?;
            let is_alike = manifest.settings.modes == draft.settings.modes && manifest.retry_of.is_none();
            let mode = draft.settings.modes.each().next().unwrap_or(Mode::LlmOnly);
            if is_alike
                && manifest.operation_count == wanted.operations.len() as u64
                && self.places(batch, mode, wanted)?.iter().all(Option::is_some)
            {
                return Ok(Some(self.batches[batch].clone()));
            }
        }
        Ok(None)
    }

    /// The record that stands for each wanted answer of `draft`; `None` if some have none.
    pub(crate) fn select(
        &mut self,
        draft: &Manifest,
        wanted: &mut Wanted,
        with_retries: bool,
    ) -> Result<Option<Selected>> {
        let mut rows = std::collections::BTreeMap::<usize, Vec<(Vec<Mode>, Vec<Option<usize>>)>>::new();
        for mode in draft.settings.modes.each() {
            let mut by_batch = HashMap::<usize, Vec<Option<usize>>>::new();
            for (place, held) in self.held(draft, mode, wanted, with_retries)?.into_iter().enumerate() {
                let Some(Held { batch, row, .. }) = held else { return Ok(None) };
                let places = by_batch.entry(batch).or_default();
                places.resize(places.len().max(row + 1), None);
                places[row] = Some(place);
            }
            for (batch, places) in by_batch {
                let parts = rows.entry(batch).or_default();
                match parts.first_mut() {
                    Some((modes, same)) if *same == places => modes.push(mode),
                    _ => parts.push((vec![mode], places)),
                }
            }
        }
        let picks =
            rows.into_iter().map(|(batch, rows)| Pick { batch: self.batches[batch].clone(), rows }).collect();
        Ok(Some(Selected { manifest: draft.clone(), operations: wanted.operations.clone(), picks }))
    }
}
