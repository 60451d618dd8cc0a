//! A cache of what a new run must know about the batches already in a folder. Deleting it loses nothing.
//!
//! A run lists the folder's names, which is how it learns of batches that were copied in or deleted.
//! A manifest never changes, so a batch of ours that the cache knows is not opened, nor even looked up.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Batch, LOCAL, Lines, MANIFEST, META, experiment_number, parse_line, read};
use crate::error::Result;

/// A file's size, and its time in nanoseconds.
type Stamp = (u64, u64);

/// What is known about one batch: a line of the cache, where a later line replaces an earlier one.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Known {
    id: String,
    /// Of the records, or without any, of the manifest.
    stamp: Stamp,
    /// The highest experiment number that it holds or has reserved.
    highest: u64,
    /// Of our batches.
    fingerprint: Option<String>,
    finished: bool,
}

/// The batches of a folder whose lock the caller holds.
pub(super) struct Index {
    folder: PathBuf,
    /// In the order of their ids.
    batches: Vec<Known>,
}

impl Index {
    pub(super) fn survey(folder: &Path) -> Result<Self> {
        let mut index = Self { folder: folder.into(), batches: Vec::new() };
        let text = fs::read(index.cache()).unwrap_or_default();
        let lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
        let mut cached = HashMap::with_capacity(lines.len());
        let readable = lines.iter().filter_map(|line| parse_line::<Known>(line).ok());
        cached.extend(readable.map(|known| (known.id.clone(), known)));
        let mut fresh = Vec::new();
        for (id, has_side) in read::ids(folder)? {
            let holds = |known: &Known| match known.fingerprint {
                Some(_) => has_side,
                None => !has_side && known.stamp == stamp(folder, &id),
            };
            let known = cached.remove(&id).filter(holds);
            fresh.extend(known.is_none().then_some(index.batches.len()));
            index.batches.push(known.map_or_else(|| examine(folder, id), Ok)?);
        }
        // A batch that is gone must be forgotten, because another may come to have its id.
        if !cached.is_empty()
            || lines.len() > 2 * index.batches.len()
            || text.last().is_some_and(|last| *last != b'\n')
        {
            let _ = fs::remove_file(index.cache());
            fresh = (0..index.batches.len()).collect();
        }
        index.store(&fresh);
        Ok(index)
    }

    pub(super) fn highest(&self) -> u64 {
        self.batches.iter().map(|known| known.highest).max().unwrap_or(0)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.batches.binary_search_by(|known| known.id.as_str().cmp(id)).is_ok()
    }

    /// The id of the newest batch with this fingerprint that is finished, or that is not.
    ///
    /// A finished batch stays so unless its file is cut, which is looked for in the newest alone.
    pub(super) fn twin(&mut self, fingerprint: &str, finished: bool) -> Result<Option<&str>> {
        let mut is_newest = true;
        for at in (0..self.batches.len()).rev() {
            let known = &self.batches[at];
            if known.fingerprint.as_deref() != Some(fingerprint) {
                continue;
            }
            if (std::mem::take(&mut is_newest) || !known.finished)
                && known.stamp != stamp(&self.folder, &known.id)
            {
                self.batches[at] = examine(&self.folder, known.id.clone())?;
                self.store(&[at]);
            }
            let known = &self.batches[at];
            if known.finished == finished && known.fingerprint.as_deref() == Some(fingerprint) {
                return Ok(Some(&self.batches[at].id));
            }
        }
        Ok(None)
    }

    fn cache(&self) -> PathBuf {
        self.folder.join(LOCAL).join("index.lines")
    }

    /// Appends the batches at these positions. What cannot be written is examined again next time.
    fn store(&self, positions: &[usize]) {
        let lines = positions.iter().filter_map(|at| serde_json::to_string(&self.batches[*at]).ok());
        let text: String = lines.map(|line| line + "\n").collect();
        if !text.is_empty() {
            let file = File::options().create(true).append(true).open(self.cache());
            let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
        }
    }
}

fn stamp(folder: &Path, id: &str) -> Stamp {
    let of = |path: PathBuf| {
        let metadata = fs::metadata(path).ok()?;
        let time = metadata.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        Some((metadata.len(), time.as_nanos() as u64))
    };
    of(read::records_path(folder, id))
        .or_else(|| of(folder.join(META).join(id).join(MANIFEST)))
        .unwrap_or_default()
}

fn examine(folder: &Path, id: String) -> Result<Known> {
    #[derive(Deserialize)]
    struct Id<'a> {
        #[serde(borrow)]
        experiment_id: Cow<'a, str>,
    }
    let (records, stamp) = (read::records_path(folder, &id), stamp(folder, &id));
    if let Ok(batch) = Batch::open(&records)
        && let Some(manifest) = &batch.manifest
    {
        let highest = (manifest.first_experiment + manifest.operation_count).saturating_sub(1);
        return Ok(Known {
            id,
            stamp,
            highest,
            fingerprint: Some(manifest.fingerprint()),
            finished: batch.is_finished()?,
        });
    }
    // Another program's batch, or a damaged one: neither is a reason to refuse a new run.
    let mut highest = 0;
    let mut lines = Lines::open(&records)?;
    while let Ok(Some(line)) = lines.next_line() {
        let number =
            serde_json::from_slice::<Id>(line).ok().and_then(|id| experiment_number(&id.experiment_id));
        highest = highest.max(number.unwrap_or(0));
    }
    Ok(Known { id, stamp, highest, fingerprint: None, finished: true })
}
