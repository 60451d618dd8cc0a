//! The batches and editions as they go to the Hub: without those of the user's own columns that are to stay here.

use std::collections::HashSet;
use std::path::Path;

use super::mirror::Holdings;
use crate::batch::{Batch, Catalog, Edition, List, Manifest};
use crate::dataset::description::editions_for;
use crate::dataset::own_columns::{Columns, Names, OwnColumns, listed};
use crate::dataset::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::operations::{Operation, generate};

pub(super) struct Outgoing {
    pub(super) snapshots: Vec<Snapshot>,
    /// Those that the Hub lacks.
    pub(super) editions: Vec<Edition>,
}

impl Outgoing {
    /// Of the batches `local` in the folder `batches`. Whatever has to be written anew goes into `scratch`.
    pub(super) fn new(
        local: &[Snapshot],
        batches: &Path,
        hub: &Holdings,
        named: Option<&Columns>,
        scratch: &Path,
    ) -> Result<Self> {
        let whole = Self { snapshots: local.into(), editions: Vec::new() };
        let (mut own, mut new, mut editions) = (OwnColumns::default(), Names::new(), Vec::new());
        for (batch, manifest) in with_side_files(local) {
            let columns = own.of(&List::of_batch(batch, manifest))?;
            if !hub.columns_of.contains_key(&batch.id) {
                new.extend(columns);
            }
        }
        let local_editions = Edition::all_in(batches)?;
        for edition in editions_for(&whole.dataset_batches(hub), local_editions.clone())? {
            let columns = own.of(&List::of_edition(&edition))?;
            if hub.editions.iter().all(|known| known.created != edition.created) {
                new.extend(columns);
                editions.push(edition);
            }
        }
        let allowed = allowed_columns(named, &own.all(), &new, &hub.columns)?;

        let mut outgoing = whole;
        for snapshot in &mut outgoing.snapshots {
            let Some(manifest) = &snapshot.batch.manifest else { continue };
            // A batch on the Hub never changes.
            let kept = hub.columns_of.get(&snapshot.batch.id).unwrap_or(&allowed);
            let list = List::of_batch(&snapshot.batch, manifest);
            let withheld = &own.of(&list)? - kept;
            if !withheld.is_empty() {
                refuse_if_sent(&snapshot.batch, manifest, &withheld)?;
                let folder = scratch.join(&snapshot.batch.id);
                *snapshot =
                    Snapshot::take(snapshot.batch.with_operations(&without(&list, &withheld)?, &folder)?)?;
            }
        }
        let manifests = outgoing.dataset_batches(hub).into_iter().filter_map(|batch| batch.manifest);
        let sent: Names = manifests.flat_map(|manifest| manifest.all_sent_tags()).collect();
        for edition in editions {
            let list = List::of_edition(&edition);
            let withheld = &(&own.of(&list)? - &allowed) - &sent;
            outgoing.editions.push(match withheld.is_empty() {
                true => edition,
                false => edition.write(scratch, &without(&list, &withheld)?)?,
            });
        }
        if named.is_some() && !allowed.is_empty() {
            let here = Catalog::new(&Vec::from_iter(local.iter().map(|it| it.batch.clone())), local_editions);
            outgoing.add_columns(local, &here, hub, &allowed, scratch)?;
        }
        Ok(outgoing)
    }

    /// All that the dataset will have.
    pub(super) fn dataset_batches(&self, hub: &Holdings) -> Vec<Batch> {
        hub.batches.iter().chain(self.snapshots.iter().map(|snapshot| &snapshot.batch)).cloned().collect()
    }

    pub(super) fn dataset_editions(&self, hub: &Holdings) -> Vec<Edition> {
        [&hub.editions[..], &self.editions].concat()
    }

    /// Adds editions that give the `allowed` columns to the batches that went to the Hub without them. `here`
    /// describes the `local` batches with all their columns.
    fn add_columns(
        &mut self,
        local: &[Snapshot],
        here: &Catalog,
        hub: &Holdings,
        allowed: &Names,
        scratch: &Path,
    ) -> Result<()> {
        let (batches, mut lists) = (self.dataset_batches(hub), HashSet::new());
        let mut there = Catalog::new(&batches, self.dataset_editions(hub));
        for (whole, published) in local.iter().zip(self.snapshots.clone()) {
            let Some(manifest) = &whole.batch.manifest else { continue };
            if !hub.columns_of.contains_key(&whole.batch.id) || !lists.insert(&manifest.operations_sha256) {
                continue;
            }
            let (sent, mut operations, mut has_gained) = (manifest.fewest_sent_tags(), Vec::new(), false);
            for (whole, published) in
                here.described(&whole.batch, &sent)?.zip(there.described(&published.batch, &sent)?)
            {
                let (whole, published) = (whole?.operation, published?.operation);
                let is_lacking = |name: &str| allowed.contains(name) && published.tags.text(name).is_none();
                let tags = published.tags.updated_by(&whole.tags.only(is_lacking));
                has_gained |= tags != published.tags;
                operations.push(Operation { tags, ..published });
            }
            if has_gained {
                self.editions.push(there.next_edition().write(scratch, &operations)?);
                there = Catalog::new(&batches, self.dataset_editions(hub));
            }
        }
        Ok(())
    }
}

fn with_side_files(snapshots: &[Snapshot]) -> impl Iterator<Item = (&Batch, &Manifest)> {
    snapshots.iter().filter_map(|snapshot| Some((&snapshot.batch, snapshot.batch.manifest.as_ref()?)))
}

/// The columns that may go out, of `all` that are here. `new` are those of the files that the Hub lacks, and
/// `published` those that it has.
fn allowed_columns(named: Option<&Columns>, all: &Names, new: &Names, published: &Names) -> Result<Names> {
    match named {
        None if new.is_subset(published) => Ok(published.clone()),
        None => Err(Error::input(format!(
            "the questions have columns of your own, which would be published as tags: {}. Nothing was sent; \
             name those that may go out with --columns A,B, or give --columns all or --columns none",
            listed(new.difference(published))
        ))),
        Some(Columns::All) => Ok(all.clone()),
        Some(Columns::Only(names)) => {
            let is_known = |name: &&String| {
                all.contains(*name) || published.contains(*name) || generate::TAGS.contains(&name.as_str())
            };
            match names.iter().find(|name| !is_known(name)) {
                None => Ok(names.clone()),
                Some(name) => Err(Error::input(format!(
                    "--columns names {}, which is no column of yours; the questions have {}",
                    listed([name]),
                    if all.is_empty() { "none".into() } else { listed(all) }
                ))),
            }
        }
    }
}

fn refuse_if_sent(batch: &Batch, manifest: &Manifest, withheld: &Names) -> Result<()> {
    let sent = &manifest.all_sent_tags() & withheld;
    if sent.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "{}: its prompt takes {}, so its calls show that column. Nothing was sent; name it with --columns, or move the batch away",
        batch.path.display(),
        listed(&sent)
    )))
}

fn without(list: &List, withheld: &Names) -> Result<Vec<Operation>> {
    let strip = |operation: Operation| Operation {
        tags: operation.tags.only(|name| !withheld.contains(name)),
        ..operation
    };
    list.operations()?.map(|operation| operation.map(strip)).collect()
}
