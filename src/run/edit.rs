//! Finding what a command says anew of the batches that a folder has, which becomes an edition.

use std::collections::{HashMap, HashSet};

use super::inventory::{Inventory, Wanted};
use crate::batch::{Batch, Edition, List, Manifest, ModelVersion, SentTags, StoredStudy};
use crate::error::Result;
use crate::spec::Spec;

/// How a batch's questions, as they are described now, compare with the wanted ones.
#[derive(Default)]
struct Overlap {
    questions: usize,
    shared: usize,
    has_other_result: bool,
    has_other_tags: bool,
    lacks_tags: bool,
}

impl Overlap {
    fn of(inventory: &Inventory, batch: &Batch, sent: &SentTags, wanted: &mut Wanted) -> Result<Self> {
        let (indices, mut overlap) = (wanted.indices(sent), Self::default());
        // A damaged batch is no reason to refuse a new run.
        for old in inventory.catalog.described(batch, sent)?.map_while(Result::ok) {
            overlap.questions += 1;
            let Some(index) = indices.get(&old.key) else { continue };
            let (old, new) = (old.operation, &wanted.operations[*index]);
            overlap.shared += 1;
            overlap.has_other_result |= (&old.result, old.approximate) != (&new.result, new.approximate);
            overlap.has_other_tags |= old.tags != new.tags;
            overlap.lacks_tags |= old.tags.updated_by(&new.tags) != old.tags;
        }
        Ok(overlap)
    }
}

/// The edition for a command that asks the `wanted` questions as `drafts` do, and whether it says anything new.
///
/// It is a later edition of the batches that have mostly the same questions, and either one of its setups or
/// the same `source`.
pub(super) fn edition(
    inventory: &Inventory,
    drafts: &[&Manifest],
    wanted: &mut Wanted,
    study: Option<&StoredStudy>,
    source: Option<&str>,
) -> Result<(Edition, bool)> {
    let catalog = &inventory.catalog;
    let (mut alike, mut models) = (HashSet::new(), Vec::new());
    for draft in drafts {
        for batch in inventory.batches_like(draft) {
            let manifest = batch.own_manifest()?;
            alike.insert(manifest.uuid);
            if let (None, Some(version)) = (catalog.version(manifest), draft.model.version()) {
                let seen = ModelVersion {
                    backend: draft.backend,
                    name: draft.model.name.clone(),
                    version: version.into(),
                };
                if !models.contains(&seen) {
                    models.push(seen);
                }
            }
        }
    }

    let mut is_new = !models.is_empty();
    let (mut batches, mut overlaps, mut studies) = (Vec::new(), HashMap::new(), HashSet::new());
    for (batch, manifest) in inventory.batches() {
        let key = (
            List::of_batch(batch, manifest).name,
            manifest.fewest_sent_tags(),
            catalog.later_editions(manifest),
        );
        if !overlaps.contains_key(&key) {
            overlaps.insert(key.clone(), Overlap::of(inventory, batch, &key.1, wanted)?);
        }
        let overlap = &overlaps[&key];
        is_new |= overlap.has_other_result || overlap.lacks_tags;
        let has_same_source =
            || source.is_some() && batch.local().is_ok_and(|local| local.source.as_deref() == source);
        let is_mostly_shared = 2 * overlap.shared > overlap.questions.min(wanted.operations.len());
        if is_mostly_shared && (alike.contains(&manifest.uuid) || has_same_source()) {
            batches.push(manifest.uuid);
            is_new |= overlap.has_other_tags;
            studies.insert(catalog.study(manifest));
        }
    }
    if let Some(study) = study {
        is_new |= studies.iter().any(|old| old.as_ref().is_none_or(|old| is_reported_otherwise(old, study)));
    }

    let edition = Edition {
        study: study.map(|study| study.name.clone()),
        study_file: study.and_then(|study| study.text.clone()),
        batches,
        models,
        ..catalog.next_edition()
    };
    Ok((edition, is_new))
}

/// Whether a report, or the resume of a search, would tell the two apart.
fn is_reported_otherwise(old: &StoredStudy, new: &StoredStudy) -> bool {
    let gist = |study: &StoredStudy| {
        let spec = Spec::parse(study.text.as_ref()?, study.name.as_ref()).ok()?;
        Some((spec.reporting, spec.questions.search))
    };
    old.name != new.name || (old.text.is_some() && gist(old) != gist(new))
}
