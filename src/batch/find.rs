//! From the paths that a user names to the batches in them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::read::{ids, is_parquet, records_path, stem};
use super::{BATCHES, Batch, DATA};
use crate::error::{Error, Result};

/// Batches, oldest first, including those that have no record yet.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) batches: Vec<Batch>,
    /// Those that cannot be opened. Work goes on without them, and ends with their errors.
    pub(crate) damaged: Vec<Damaged>,
}

#[derive(Debug, Clone)]
pub(crate) struct Damaged {
    pub(crate) id: String,
    pub(crate) error: Error,
}

impl Listing {
    fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            match Batch::open(&path) {
                Ok(batch) => self.batches.push(batch),
                Err(error) => self.damaged.push(Damaged { id: stem(&path), error }),
            }
        }
    }

    /// The batches, for work that cannot do without any of them.
    pub(crate) fn whole(self) -> Result<Vec<Batch>> {
        Damaged::all(&self.damaged).map(|()| self.batches)
    }
}

impl Damaged {
    /// An error with a line for each of `damaged`, if there are any.
    pub(crate) fn all(damaged: &[Self]) -> Result<()> {
        let lines: Vec<_> = damaged.iter().map(|batch| batch.error.to_string()).collect();
        damaged.first().map_or(Ok(()), |first| Err(Error::new(first.error.kind(), lines.join("\n"))))
    }
}

/// The JSONL batches in `folder`.
pub(crate) fn list(folder: &Path) -> Result<Listing> {
    let mut listing = Listing::default();
    listing.add(jsonl_files(folder)?);
    Ok(listing)
}

/// The batches in `paths`, each of which is a JSONL or Parquet file, a folder of them, or an export.
///
/// A batch that is there twice comes once: the copy with more records, else the one that `merge` gave a
/// free id, else the first.
pub(crate) fn find(paths: &[PathBuf]) -> Result<Listing> {
    let mut all = Listing::default();
    for path in paths {
        all.add(files_at(path)?);
    }
    let (mut batches, mut indices) = (Vec::<Batch>::new(), HashMap::new());
    for batch in all.batches {
        let index = *indices.entry(identity(&batch)).or_insert(batches.len());
        let Some(earlier) = batches.get_mut(index) else {
            batches.push(batch);
            continue;
        };
        if earlier.path != batch.path && (batch.count()?, &batch.id) > (earlier.count()?, &earlier.id) {
            *earlier = batch;
        }
    }
    // A retry names its original as its own folder does, and the copy that was kept may have another id.
    for at in 0..batches.len() {
        let kept = original(&batches[at]).and_then(|original| indices.get(&identity(&original)));
        let id = kept.and_then(|kept| Some(batches[*kept].manifest.as_ref()?.batch_id.clone()));
        if let (Some(manifest), Some(id)) = (&mut batches[at].manifest, id) {
            manifest.retry_of = Some(id);
        }
    }
    all.damaged.sort_by(|a, b| a.id.cmp(&b.id));
    all.damaged.dedup_by(|a, b| a.id == b.id);
    Ok(Listing { batches, damaged: all.damaged })
}

/// The batch beside `retry` that it retries.
fn original(retry: &Batch) -> Option<Batch> {
    let id = retry.manifest.as_ref()?.retry_of.as_ref()?;
    Batch::open(&retry.path.with_file_name(format!("{id}.{}", retry.path.extension()?.display()))).ok()
}

/// What tells one batch from another, wherever it lies, in whichever format and under whichever id.
fn identity(batch: &Batch) -> String {
    if let Some(manifest) = &batch.manifest {
        return manifest.uuid.to_string();
    }
    let Some(first) = batch.records().ok().and_then(|mut records| records.next()?.ok()) else {
        return format!("{} {:?}", batch.id, batch.path.canonicalize());
    };
    let latencies = [first.llm_only_latency_seconds, first.llm_with_calculator_latency_seconds];
    let texts = [&batch.id, &first.batch_id, &first.experiment_id, &first.model, &first.question];
    format!("{texts:?} {latencies:.6?}")
}

/// The files of records that a user means by `path`.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() && (path.exists() || path.extension().is_some()) {
        // A batch of ours may have its side files and no record yet.
        return if path.exists() { Ok(()) } else { Batch::open(path).map(drop) }.map(|()| vec![path.into()]);
    }
    let (data, raw) = (path.join(DATA), path.join(BATCHES));
    let mut exported = parquet_files(&data)?;
    if !exported.is_empty() {
        exported.extend(if raw.is_dir() { jsonl_files(&raw)? } else { Vec::new() });
        exported.sort_by_key(|path| stem(path));
        return Ok(exported);
    }
    let in_folder = |folder: &Path| Ok([jsonl_files(folder)?, parquet_files(folder)?].concat());
    let own = in_folder(path)?;
    match [raw, data].iter().find(|inner| own.is_empty() && inner.is_dir()) {
        Some(inner) => in_folder(inner),
        None => Ok(own),
    }
}

/// Where the records of each batch in `folder` are, or will be.
pub(crate) fn jsonl_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Err(Error::input(format!(
            "{}: there is no such folder; name the one that holds your batches, or start one with `llmcalc run`",
            folder.display()
        )));
    }
    Ok(ids(folder)?.iter().map(|id| records_path(folder, id)).collect())
}

/// The visible Parquet files in `folder`, by name. A folder that does not exist has none.
pub(crate) fn parquet_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|cause| Error::reading(folder, cause))?;
    paths.retain(|path| is_parquet(path) && !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}
