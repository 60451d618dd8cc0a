//! What the other batches and the editions of a dataset say of one batch: its setups, its study, and the newest
//! results and tags of its questions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{BATCHES, side_name};
use crate::batch::{Batch, Catalog, Edition, List, Manifest, Mode, OPERATIONS, SentTags, hash_operations};
use crate::error::Result;
use crate::operations::Operation;
use crate::text::{fingerprint, hex};

/// How a batch stands in its dataset. Its Parquet files are written again when this changes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Description {
    /// In the order of [`Mode::BOTH`].
    pub(super) setup_ids: [Option<String>; 2],
    pub(super) study: Option<Study>,
    /// A hash of `corrected`, unless that is empty.
    corrections: Option<String>,
    /// By their indices: the operations whose results or tags have changed since the batch began.
    #[serde(skip)]
    pub(super) corrected: Arc<BTreeMap<usize, Operation>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Study {
    pub(super) name: String,
    /// As a TOML file, in which `operations.jsonl` stands for the file at `questions`.
    pub(super) text: Option<String>,
    /// A path in the dataset.
    pub(super) questions: String,
    /// The same for files with the same questions.
    pub(super) list: String,
}

impl Description {
    /// Whether the two have the same results, tags and study. Setups can take a batch's journal to tell.
    pub(super) fn has_edits_of(&self, other: &Self) -> bool {
        self.study == other.study && self.corrections == other.corrections
    }
}

/// Describes the batches of one dataset.
pub(super) struct Describer {
    pub(super) catalog: Catalog,
    /// Batches of the same questions have the same corrections.
    known: HashMap<(String, SentTags, Vec<usize>), Description>,
}

impl Describer {
    pub(super) fn new(batches: &[Batch], editions: &[Edition]) -> Self {
        Self { catalog: Catalog::new(batches, editions.into()), known: HashMap::new() }
    }

    pub(super) fn describe(&mut self, batch: &Batch) -> Result<Description> {
        let Some(manifest) = &batch.manifest else { return Ok(Description::default()) };
        let setup_id =
            |mode| manifest.settings.modes.has(mode).then(|| self.catalog.setup(manifest, mode).short());
        let setup_ids = Mode::BOTH.map(setup_id);
        Ok(Description {
            setup_ids,
            study: self.study(batch, manifest),
            ..self.corrections(batch, manifest)?
        })
    }

    fn study(&self, batch: &Batch, manifest: &Manifest) -> Option<Study> {
        let study = self.catalog.study(manifest)?;
        let (questions, list) = match self.catalog.study_edition(manifest) {
            Some(edition) => {
                let [(_, name), _] = edition.files();
                (format!("{BATCHES}/{name}"), edition.id())
            }
            None => (side_name(&batch.id, OPERATIONS), manifest.operations_sha256.clone()),
        };
        Some(Study { name: study.name, text: study.text, questions, list })
    }

    fn corrections(&mut self, batch: &Batch, manifest: &Manifest) -> Result<Description> {
        if self.catalog.lists.all().len() <= 1 {
            return Ok(Description::default());
        }
        let sent = manifest.fewest_sent_tags();
        let key = (
            List::of_batch(batch, manifest).name,
            sent.clone(),
            self.catalog.later_editions(manifest).into(),
        );
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let mut corrected = BTreeMap::new();
        for (index, described) in self.catalog.described(batch, &sent)?.enumerate() {
            let described = described?;
            if described.has_new_result || described.has_new_tags {
                corrected.insert(index, described.operation);
            }
        }
        let hash = hash_operations(corrected.values())?;
        let corrections = (!corrected.is_empty()).then(|| hex(&Sha256::digest(hash)[..8]));
        let description = Description { corrections, corrected: corrected.into(), ..Description::default() };
        self.known.insert(key, description.clone());
        Ok(description)
    }
}

/// Those of `editions` that belong in a dataset of `batches`: the ones that a batch was cut from, and the ones that
/// have no other questions than the batches. The rest may hold questions that are not to go out.
pub(super) fn editions_for(batches: &[Batch], editions: Vec<Edition>) -> Result<Vec<Edition>> {
    if editions.is_empty() {
        return Ok(editions);
    }
    let (mut lists, mut questions, mut cut_from) = (HashSet::new(), HashSet::new(), HashSet::new());
    for (batch, manifest) in batches.iter().filter_map(|batch| Some((batch, batch.manifest.as_ref()?))) {
        cut_from.extend(manifest.edition.as_ref());
        if lists.insert(&manifest.operations_sha256) {
            questions.extend(batch.operations()?.flatten().map(|operation| fingerprint(operation.question)));
        }
    }
    let mut belonging = Vec::new();
    for edition in editions {
        let is_known = |operation: Operation| questions.contains(&fingerprint(operation.question));
        if cut_from.contains(&edition.id())
            || List::of_edition(&edition).operations()?.flatten().all(is_known)
        {
            belonging.push(edition);
        }
    }
    Ok(belonging)
}
