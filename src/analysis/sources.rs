//! Where answers come from: the batches, their studies, and which of them stand in for others.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::batch::{self, Batch, Catalog, Damaged, Listing, Manifest, Mode, StoredStudy};
use crate::error::{Error, Result};
use crate::run::Selected;
use crate::spec::Spec;

/// The batches to score.
pub(crate) struct Sources {
    pub(crate) batches: Vec<Batch>,
    /// Those that cannot be opened.
    pub(super) damaged: Vec<Damaged>,
    pub(crate) catalog: Arc<Catalog>,
    /// The study of each batch.
    pub(crate) studies: Vec<Option<Arc<Spec>>>,
    /// If only the answers that a study asks for are to be taken.
    pub(super) selection: Option<Vec<Selected>>,
}

impl Sources {
    /// The batches at `paths`, of which there must be one. `read_study` reads the study of each.
    pub(crate) fn find(paths: &[PathBuf], read_study: fn(&StoredStudy) -> Option<Spec>) -> Result<Self> {
        let Listing { batches, damaged } = batch::find(paths)?;
        if batches.is_empty() {
            Damaged::all(&damaged)?;
            let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            return Err(Error::input(format!(
                "{}: there is no batch here; name a batch or its folder, or start one with `llmcalc run`",
                paths.join(", ")
            )));
        }
        Ok(Self { damaged, ..Self::of(batches, read_study)? })
    }

    pub(crate) fn of(batches: Vec<Batch>, read_study: fn(&StoredStudy) -> Option<Spec>) -> Result<Self> {
        let catalog = Arc::new(Catalog::of(&batches)?);
        let (mut studies, mut read) = (Vec::new(), HashMap::new());
        for batch in &batches {
            let stored = batch.manifest.as_ref().and_then(|manifest| catalog.study(manifest));
            studies.push(stored.and_then(|stored| {
                read.entry(stored).or_insert_with_key(|stored| read_study(stored).map(Arc::new)).clone()
            }));
        }
        Ok(Self { batches, damaged: Vec::new(), catalog, studies, selection: None })
    }

    /// The answers that `study` asks for, as it describes their questions.
    pub(crate) fn selected(selection: Vec<Selected>, catalog: Arc<Catalog>, study: Arc<Spec>) -> Self {
        let mut batches: Vec<_> =
            selection.iter().flat_map(|one| &one.picks).map(|pick| pick.batch.clone()).collect();
        batches.sort_by(|a, b| a.id.cmp(&b.id));
        batches.dedup_by(|a, b| a.id == b.id);
        let studies = vec![Some(study); batches.len()];
        Self { batches, damaged: Vec::new(), catalog, studies, selection: Some(selection) }
    }

    /// Whether all the answers of its batches are taken.
    pub(crate) fn is_whole(&self) -> bool {
        self.selection.is_none()
    }

    /// What is known of each batch before its records are read.
    pub(super) fn infos(&self) -> Result<Vec<BatchInfo>> {
        let parents: Vec<_> = (0..self.batches.len()).map(|index| self.parent(index)).collect();
        let (mut infos, mut seeds) = (Vec::new(), HashMap::new());
        for (index, batch) in self.batches.iter().enumerate() {
            // The bound ends a chain that edited manifests have made a circle.
            let chain = std::iter::successors(Some(index), |at| parents[*at]).take(self.batches.len());
            let (depth, original) = chain.enumerate().last().unwrap_or((0, index));
            let manifest = batch.manifest.as_ref();
            let seed = manifest.and_then(Manifest::seed_in_force);
            let edition = self.batches[original]
                .manifest
                .as_ref()
                .and_then(|original| self.catalog.own_edition(original));
            infos.push(BatchInfo {
                id: batch.id.clone(),
                records: 0,
                operations: manifest.map(|manifest| manifest.operation_count),
                settings_id: manifest.map(Manifest::settings_id),
                retry_of: manifest.and_then(|manifest| manifest.retry_of.clone()),
                concurrency: batch.concurrency()?,
                list: match edition {
                    _ if self.selection.is_some() => 0,
                    Some(edition) => self.list_of_edition(edition),
                    None => original,
                },
                draw: seed.map_or(original, |seed| *seeds.entry(seed).or_insert(original)),
                depth: depth as u32,
                sample: manifest.map_or(0, Manifest::sample_index),
                fills: manifest.is_some_and(|manifest| manifest.edition.is_some()),
                is_contested: false,
            });
        }
        self.mark_contested(&mut infos);
        Ok(infos)
    }

    /// Lists are numbered by their batches, and then by their editions.
    pub(super) fn list_of_edition(&self, edition: usize) -> usize {
        self.batches.len() + edition
    }

    /// The batch that the one at `index` retries. Two machines can give one id, so a neighbour goes first.
    fn parent(&self, index: usize) -> Option<usize> {
        let own = self.batches[index].manifest.as_ref()?;
        let id = own.retry_of.as_ref()?;
        let setups = |manifest: &Manifest| Mode::BOTH.map(|mode| self.catalog.setup(manifest, mode));
        let is_original = |other: &'_ Manifest| {
            own.uuid != other.uuid && other.batch_id == *id && setups(other) == setups(own)
        };
        let candidates =
            (0..self.batches.len()).filter(|at| self.batches[*at].manifest.as_ref().is_some_and(is_original));
        candidates.min_by_key(|at| self.batches[*at].path.parent() != self.batches[index].path.parent())
    }

    fn mark_contested(&self, infos: &mut [BatchInfo]) {
        let model = |index: usize| self.batches[index].manifest.as_ref().map(|manifest| &manifest.model.name);
        let (mut counts, mut filled) = (HashMap::<_, usize>::new(), HashSet::new());
        for (index, info) in infos.iter().enumerate() {
            *counts.entry((model(index), info.draw)).or_default() += 1;
            filled.extend(info.fills.then(|| model(index)));
        }
        for (index, info) in infos.iter_mut().enumerate() {
            info.is_contested = counts[&(model(index), info.draw)] > 1 || filled.contains(&model(index));
        }
    }
}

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
    /// The same for batches whose questions were cut from one list.
    #[serde(skip)]
    pub(super) list: usize,
    /// The same for batches whose answers to a question are one sample: they have one seed, or one retries the other.
    #[serde(skip)]
    pub(super) draw: usize,
    /// How many retries lead to it from the batch that began their chain.
    #[serde(skip)]
    pub(super) depth: u32,
    /// Its place among the samples of `--repeats`.
    #[serde(skip)]
    pub(super) sample: u32,
    /// Whether it asked only for what its folder lacked, which includes what the infrastructure had failed.
    #[serde(skip)]
    pub(super) fills: bool,
    /// Whether another batch may stand in for some of its answers, or it for theirs.
    #[serde(skip)]
    pub(super) is_contested: bool,
}
