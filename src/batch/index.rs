//! A cache of what a new run must know about the batches already in a folder, so that starting one
//! reads none of them again. Deleting it loses nothing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Batch, LOCAL, Lines, MANIFEST, META, experiment_number, read};
use crate::error::Result;

/// What is known about one batch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Known {
    /// The size and time of the records, or without any, of the manifest.
    stamp: (u64, u128),
    /// The highest experiment number that it holds or has reserved.
    pub(super) highest: u64,
    /// Of our batches.
    pub(super) fingerprint: Option<String>,
    pub(super) finished: bool,
}

/// Every batch in `folder` by id. The caller holds the folder's lock.
pub(super) fn survey(folder: &Path) -> Result<BTreeMap<String, Known>> {
    let cache = folder.join(LOCAL).join("index.json");
    let mut cached: BTreeMap<String, Known> =
        fs::read(&cache).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let (mut index, mut changed) = (BTreeMap::new(), false);
    for id in read::ids(folder)? {
        let records = read::records_path(folder, &id);
        let stamp = stamp(&records)
            .or_else(|| stamp(&folder.join(META).join(&id).join(MANIFEST)))
            .unwrap_or_default();
        let known = match cached.remove(&id).filter(|known| known.stamp == stamp) {
            Some(known) => known,
            None => {
                changed = true;
                examine(&records, stamp)?
            }
        };
        index.insert(id, known);
    }
    if changed && let Ok(json) = serde_json::to_vec(&index) {
        // A cache that is torn or missing is made again.
        let _ = fs::write(&cache, json);
    }
    Ok(index)
}

fn stamp(path: &Path) -> Option<(u64, u128)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos()))
}

fn examine(records: &Path, stamp: (u64, u128)) -> Result<Known> {
    #[derive(Deserialize)]
    struct Id<'a> {
        #[serde(borrow)]
        experiment_id: Cow<'a, str>,
    }
    if let Ok(batch) = Batch::open(records)
        && let Some(manifest) = &batch.manifest
    {
        let highest = (manifest.first_experiment + manifest.operation_count).saturating_sub(1);
        return Ok(Known {
            stamp,
            highest,
            fingerprint: Some(manifest.fingerprint()),
            finished: batch.is_finished()?,
        });
    }
    // Another program's batch, or a damaged one: neither is a reason to refuse a new run.
    let mut highest = 0;
    let mut lines = Lines::open(records)?;
    while let Ok(Some(line)) = lines.next_line() {
        let number =
            serde_json::from_slice::<Id>(line).ok().and_then(|id| experiment_number(&id.experiment_id));
        highest = highest.max(number.unwrap_or(0));
    }
    Ok(Known { stamp, highest, fingerprint: None, finished: true })
}
