//! What each Parquet file says of itself in its footer.
//!
//! It marks the file as llmcalc's, tells whether it is up to date, and is all that the card needs,
//! so a dataset on the Hub can be described without downloading it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader};
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::description::Description;
use super::snapshot::Snapshot;
use crate::batch::{Manifest, Mark};
use crate::error::{Error, Result};
use crate::panics::contained;

const KEY: &str = "llmcalc";

/// Raised when the Parquet files change in any way, so that older ones are written again.
pub(super) const LAYOUT: u32 = 3;

/// The facts about one batch that the card states.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) layout: u32,
    /// Of the batch that the file was made from.
    pub(super) fingerprint: String,
    /// Of the first record. Another program's file can have any name.
    pub(super) batch_id: String,
    /// The rows of each model.
    pub(super) models: BTreeMap<String, u64>,
    /// The earliest timestamp, in milliseconds.
    pub(super) began: Option<i64>,
    pub(super) manifest: Option<Manifest>,
    #[serde(default)]
    pub(super) description: Description,
    #[serde(default)]
    pub(super) contents: Contents,
    /// Its first record that is short enough to show, as JSON.
    #[serde(default)]
    pub(super) example: Option<String>,
}

impl Summary {
    pub(super) fn rows(&self) -> u64 {
        self.models.values().fold(0, |sum, rows| sum.saturating_add(*rows))
    }

    pub(super) fn mark(&self) -> Option<Mark> {
        self.manifest.as_ref().map_or_else(|| Mark::of_id(&self.batch_id), Mark::of_manifest)
    }

    pub(super) fn is_retry(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.retry_of.is_some())
    }

    pub(super) fn is_faulty(&self) -> bool {
        self.mark().and_then(Mark::fault).is_some()
    }

    pub(super) fn is_made_from(&self, snapshot: &Snapshot, description: &Description) -> bool {
        let own = &self.description;
        let is_described_alike = own.setup_ids == description.setup_ids && own.has_edits_of(description);
        self.layout == LAYOUT && self.fingerprint == snapshot.fingerprint && is_described_alike
    }

    pub(super) fn to_note(&self) -> KeyValue {
        KeyValue::new(KEY.into(), serde_json::to_string(self).ok())
    }
}

/// Whose a file is.
#[derive(Debug, Clone)]
pub(super) enum Footer {
    Ours(Box<Summary>),
    Foreign,
    /// It is no whole Parquet file.
    Unreadable,
}

impl Footer {
    /// `None` if there is no such file.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
        match contained(|| ParquetMetaDataReader::new().parse_and_finish(&file)) {
            Some(Ok(metadata)) => Self::of(&metadata, &path.display().to_string()).map(Some),
            _ => Ok(Some(Self::Unreadable)),
        }
    }

    pub(super) fn of(metadata: &ParquetMetaData, place: &str) -> Result<Self> {
        let file = metadata.file_metadata();
        let note = file.key_value_metadata().into_iter().flatten().find(|note| note.key == KEY);
        let Some(json) = note.and_then(|note| note.value.as_deref()) else { return Ok(Self::Foreign) };
        match serde_json::from_str::<Summary>(json).ok().filter(|summary| summary.layout <= LAYOUT) {
            // Some programs carry the note over into a file with a selection of the rows.
            Some(summary) if summary.rows() != file.num_rows().unsigned_abs() => Ok(Self::Foreign),
            Some(summary) => Ok(Self::Ours(Box::new(summary))),
            None => Err(Error::input(format!("{place}: a newer llmcalc wrote it; upgrade llmcalc"))),
        }
    }

    pub(super) fn summary(&self) -> Option<&Summary> {
        match self {
            Self::Ours(summary) => Some(summary),
            _ => None,
        }
    }

    /// Whether the file may be replaced by one made from `snapshot`, and if not, why. `has_raw` says
    /// whether the dataset has a raw batch of that name. The caller has then compared that with the
    /// snapshot already.
    pub(super) fn may_replace(
        &self,
        snapshot: &Snapshot,
        has_raw: bool,
    ) -> std::result::Result<(), &'static str> {
        let uuid = |manifest: &Option<Manifest>| manifest.as_ref().map(|manifest| manifest.uuid);
        match self {
            Self::Ours(_) | Self::Unreadable if has_raw => Ok(()),
            Self::Ours(old) if old.fingerprint == snapshot.fingerprint => Ok(()),
            Self::Ours(old)
                if old.manifest.is_some() && uuid(&old.manifest) == uuid(&snapshot.batch.manifest) =>
            {
                if old.rows() <= snapshot.rows {
                    Ok(())
                } else {
                    Err("it has more rows than the batch has here")
                }
            }
            Self::Ours(_) => Err("it was made from another batch of the same name"),
            Self::Foreign | Self::Unreadable => Err("llmcalc did not write it"),
        }
    }

    pub(super) fn is_made_from(&self, snapshot: &Snapshot, description: &Description) -> bool {
        self.summary().is_some_and(|summary| summary.is_made_from(snapshot, description))
    }
}
