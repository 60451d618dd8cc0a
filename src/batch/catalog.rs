//! What a set of batches, with their editions, say together: each batch's setups, study and questions as they
//! stand now.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use uuid::Uuid;

use super::questions::{Described, List, Lists};
use super::{Batch, Edition, FORMAT_VERSION, Manifest, Mode, SentTags, SetupId};
use crate::error::Result;
use crate::model::Backend;

pub(crate) struct Catalog {
    /// Oldest first.
    editions: Vec<Edition>,
    /// For each batch, the indices of the editions that name it.
    later_editions: HashMap<Uuid, Vec<usize>>,
    /// For each model's name, oldest first.
    sightings: HashMap<(Backend, String), Vec<Sighting>>,
    /// Of the batches that tell theirs.
    versions: HashMap<Uuid, String>,
    pub(crate) lists: Lists,
}

/// When a name stood for which version.
type Sighting = (DateTime<Utc>, String);

/// A study as it was stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct StoredStudy {
    pub(crate) name: String,
    /// As a TOML file. Early batches have the name alone.
    pub(crate) text: Option<String>,
}

impl Catalog {
    /// With the editions of their folders.
    pub(crate) fn of(batches: &[Batch]) -> Result<Self> {
        let ours = batches.iter().filter(|batch| batch.manifest.is_some());
        let mut editions = Vec::new();
        for folder in ours.map(Batch::raw_folder).collect::<BTreeSet<_>>() {
            editions.extend(Edition::all_in(folder)?);
        }
        Ok(Self::new(batches, editions))
    }

    pub(crate) fn new(batches: &[Batch], mut editions: Vec<Edition>) -> Self {
        let with_side_files = || batches.iter().filter_map(|batch| Some((batch, batch.manifest.as_ref()?)));
        editions.sort_by_key(|edition| edition.created);
        editions.dedup_by_key(|edition| edition.created);

        let mut sightings = HashMap::<_, Vec<_>>::new();
        let mut versions = HashMap::new();
        for (batch, manifest) in with_side_files() {
            let told = manifest.model.version().map(String::from);
            let version = if told.is_some() { told } else { batch.snapshot() };
            if let Some(version) = version {
                let model = (manifest.backend, manifest.model.name.clone());
                sightings.entry(model).or_default().push((manifest.time(), version.clone()));
                versions.insert(manifest.uuid, version);
            }
        }
        let mut later_editions = HashMap::<_, Vec<_>>::new();
        for (index, edition) in editions.iter().enumerate() {
            for uuid in &edition.batches {
                later_editions.entry(*uuid).or_default().push(index);
            }
            for seen in &edition.models {
                let model = (seen.backend, seen.name.clone());
                sightings.entry(model).or_default().push((edition.created, seen.version.clone()));
            }
        }
        sightings.values_mut().for_each(|seen| seen.sort_by_key(|(time, _)| *time));

        let of_batches = with_side_files().map(|(batch, manifest)| List::of_batch(batch, manifest));
        let of_editions = editions.iter().enumerate().map(|(index, edition)| {
            let mut list = List::of_edition(edition);
            list.edition = Some(index);
            list
        });
        let lists = Lists::new(of_batches.chain(of_editions).collect());
        Self { editions, later_editions, sightings, versions, lists }
    }

    /// An edition that says nothing yet, and is later than all that is here. Another machine's clock may have
    /// been ahead.
    pub(crate) fn next_edition(&self) -> Edition {
        let latest = self.lists.all().map(|list| list.time).max().unwrap_or_default();
        Edition {
            format_version: FORMAT_VERSION,
            created: Utc::now().trunc_subsecs(6).max(latest + TimeDelta::microseconds(1)),
            ..Edition::default()
        }
    }

    /// The version of a batch's model. One that tells none is taken to have the next version that was seen
    /// under its name, or else the last.
    pub(crate) fn version<'a>(&'a self, manifest: &'a Manifest) -> Option<&'a str> {
        let own = manifest.model.version().or(self.versions.get(&manifest.uuid).map(String::as_str));
        own.or_else(|| {
            let seen = self.sightings.get(&(manifest.backend, manifest.model.name.clone()))?;
            // A manifest with no id is of a batch that is yet to be made.
            let next =
                seen.iter().find(|(time, _)| *time >= manifest.time() && !manifest.batch_id.is_empty());
            next.or(seen.last()).map(|(_, version)| &**version)
        })
    }

    pub(crate) fn setup(&self, manifest: &Manifest, mode: Mode) -> SetupId {
        SetupId {
            backend: manifest.backend,
            model: manifest.model.name.clone(),
            version: self.version(manifest).map(String::from),
            asking: manifest.asking(mode),
        }
    }

    /// The index of the edition that the batch was cut from.
    pub(crate) fn own_edition(&self, manifest: &Manifest) -> Option<usize> {
        let id = manifest.edition.as_ref()?;
        self.editions.iter().position(|edition| edition.id() == *id)
    }

    /// The indices of the editions that name the batch, oldest first.
    pub(crate) fn later_editions(&self, manifest: &Manifest) -> &[usize] {
        self.later_editions.get(&manifest.uuid).map_or(&[], Vec::as_slice)
    }

    /// The edition that has the batch's study as it stands now, with all its questions, if the batch does not.
    pub(crate) fn study_edition(&self, manifest: &Manifest) -> Option<&Edition> {
        let mut later = self.later_editions(manifest).iter().map(|index| &self.editions[*index]);
        let own = || Some(&self.editions[self.own_edition(manifest)?]);
        later.rfind(|edition| edition.study.is_some()).or_else(own).filter(|edition| edition.study.is_some())
    }

    /// The batch's study as it stands now.
    pub(crate) fn study(&self, manifest: &Manifest) -> Option<StoredStudy> {
        match self.study_edition(manifest) {
            Some(edition) if edition.batches.contains(&manifest.uuid) => {
                Some(StoredStudy { name: edition.study.clone()?, text: edition.study_file.clone() })
            }
            _ => manifest.stored_study(),
        }
    }

    /// The operations of `batch` in their order, as they are now described. `sent` are the tags that are part
    /// of its questions.
    pub(crate) fn described<'a>(
        &'a self,
        batch: &Batch,
        sent: &'a SentTags,
    ) -> Result<impl Iterator<Item = Result<Described>> + use<'a>> {
        let manifest = batch.own_manifest()?;
        self.lists.described(&List::of_batch(batch, manifest), sent, self.later_editions(manifest))
    }
}
