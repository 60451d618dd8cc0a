//! From the paths that a user names to the batches in them, whether JSONL or Parquet.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use super::read::{Records, row_count};
use super::{BATCHES, DATA, DETAILS};
use crate::batch::{self, Batch, Damaged, Lines, Record};
use crate::error::{Error, Result};

/// The records of one batch.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    /// The file's name without its extension.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// The batch whose manifest, operations and journal belong to these records. It has a manifest.
    pub(crate) side: Option<Batch>,
}

/// What tells one batch from another, wherever it lies and in whichever format.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Uuid(String, uuid::Uuid),
    /// The name, and the key, model, question and latencies of the first record.
    FirstRecord([String; 6]),
    Path(PathBuf),
}

impl Source {
    fn jsonl(batch: Batch) -> Self {
        Self {
            name: batch.id.clone(),
            path: batch.path.clone(),
            side: Some(batch).filter(|batch| batch.manifest.is_some()),
        }
    }

    fn parquet(path: &Path) -> Result<Self> {
        let name = stem(path);
        let raw = neighbour(path, BATCHES, &format!("{name}.jsonl"));
        let side = raw.map(|raw| Batch::open(&raw)).transpose()?.filter(|batch| batch.manifest.is_some());
        Ok(Self { name, path: path.into(), side })
    }

    pub(crate) fn is_parquet(&self) -> bool {
        has_parquet_name(&self.path)
    }

    /// The records, in the file's order. Those of an export have every digit, from its `details/`.
    pub(crate) fn records(&self) -> Result<Box<dyn Iterator<Item = Result<Record>> + Send>> {
        if self.is_parquet() {
            let details = neighbour(&self.path, DETAILS, &format!("{}.parquet", self.name));
            return Ok(Box::new(Records::open(&self.path, details, self.side.is_none())?));
        }
        Ok(Box::new(Batch { id: self.name.clone(), path: self.path.clone(), manifest: None }.records()?))
    }

    fn identity(&self) -> Identity {
        if let Some(manifest) = self.side.as_ref().and_then(|side| side.manifest.as_ref()) {
            return Identity::Uuid(self.name.clone(), manifest.uuid);
        }
        match self.records().ok().and_then(|mut records| records.next()?.ok()) {
            Some(first) => Identity::FirstRecord([
                self.name.clone(),
                first.batch_id,
                first.experiment_id,
                first.model,
                first.question,
                format!(
                    "{:.6?}",
                    [first.llm_only_latency_seconds, first.llm_with_calculator_latency_seconds]
                ),
            ]),
            None => Identity::Path(self.path.canonicalize().unwrap_or_else(|_| self.path.clone())),
        }
    }

    fn count(&self) -> Result<u64> {
        if self.is_parquet() { row_count(&self.path) } else { Lines::count(&self.path) }
    }
}

/// The batches in some paths, and those in their folders that cannot be opened.
#[derive(Default)]
pub(crate) struct Sources {
    pub(crate) found: Vec<Source>,
    pub(crate) damaged: Vec<Damaged>,
}

impl Sources {
    /// The batches, for work that cannot do without any of them.
    pub(crate) fn whole(self) -> Result<Vec<Source>> {
        Damaged::all(&self.damaged).map(|()| self.found)
    }

    fn add_jsonl(&mut self, folder: &Path) -> Result<()> {
        let listing = batch::list(folder)?;
        self.found.extend(listing.batches.into_iter().map(Source::jsonl));
        self.damaged.extend(listing.damaged);
        Ok(())
    }

    fn add_parquet(&mut self, files: &[PathBuf]) {
        for file in files {
            match Source::parquet(file) {
                Ok(source) => self.found.push(source),
                Err(error) => self.damaged.push(Damaged { id: stem(file), error }),
            }
        }
    }
}

/// The batches in `paths`, each of which is a JSONL or Parquet file, a folder of them, or an export.
///
/// A batch that is there twice comes once: the copy with more records, or else the first.
pub(crate) fn sources(paths: &[PathBuf]) -> Result<Sources> {
    let (mut found, mut damaged) = (Vec::<Source>::new(), Vec::new());
    let mut places = HashMap::<Identity, usize>::new();
    for path in paths {
        let expanded = expand(path)?;
        damaged.extend(expanded.damaged);
        for source in expanded.found {
            match places.entry(source.identity()) {
                Entry::Occupied(place) => {
                    let earlier = &mut found[*place.get()];
                    if earlier.path != source.path && source.count()? > earlier.count()? {
                        *earlier = source;
                    }
                }
                Entry::Vacant(place) => {
                    place.insert(found.len());
                    found.push(source);
                }
            }
        }
    }
    damaged.sort_by(|a, b| a.id.cmp(&b.id));
    damaged.dedup_by(|a, b| a.id == b.id);
    Ok(Sources { found, damaged })
}

fn expand(path: &Path) -> Result<Sources> {
    let mut sources = Sources::default();
    if !path.is_dir() {
        if has_parquet_name(path) {
            fs::metadata(path).map_err(|cause| Error::reading(path, cause))?;
            sources.add_parquet(&[path.into()]);
            return Ok(sources);
        }
        if path.extension().is_none() && !path.exists() {
            return Err(batch::no_folder(path));
        }
        match Batch::open(path) {
            Err(error) if path.is_file() => sources.damaged.push(Damaged { id: stem(path), error }),
            opened => sources.found.push(Source::jsonl(opened?)),
        }
        return Ok(sources);
    }
    let (data, raw) = (path.join(DATA), path.join(BATCHES));
    let exported = parquet_files(&data)?;
    if exported.is_empty() {
        let own = in_folder(path)?;
        let is_empty = own.found.is_empty() && own.damaged.is_empty();
        let mut inner = [raw, data].into_iter().filter(|folder| is_empty && folder.is_dir());
        return inner.next().map_or(Ok(own), |folder| in_folder(&folder));
    }
    sources.add_parquet(&exported);
    if raw.is_dir() {
        sources.add_jsonl(&raw)?;
    }
    sources.found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(sources)
}

fn in_folder(folder: &Path) -> Result<Sources> {
    let mut sources = Sources::default();
    sources.add_jsonl(folder)?;
    sources.add_parquet(&parquet_files(folder)?);
    Ok(sources)
}

/// The visible Parquet files in `folder`, by name. A folder that does not exist has none.
pub(super) fn parquet_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|cause| Error::reading(folder, cause))?;
    paths.retain(|path| has_parquet_name(path) && !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn has_parquet_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"))
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// For a file in an export's `data/`, the file `name` in its `folder`, if there is one.
fn neighbour(file: &Path, folder: &str, name: &str) -> Option<PathBuf> {
    // Only the folder is resolved: in the Hub's cache, files are links into a store.
    let data = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
    Some(data.with_file_name(folder).join(name)).filter(|path| data.ends_with(DATA) && path.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::{Options, export};
    use crate::events::Listener;
    use crate::number::Number;

    #[test]
    fn an_export_reads_back_with_every_digit_and_each_batch_comes_once() {
        let results = ["7", "-0.1", "123456789012345678901234567891", "0.12345678901234567890123"];
        let record = |n: usize| Record {
            experiment_id: batch::experiment_id(n as u64),
            timestamp: "2026-06-26T12:00:00Z".into(),
            question: "7 × 8".into(),
            correct_result: Number::parse(results[n % 4]),
            llm_with_calculator_result: results.get(n % 5).and_then(|text| Number::parse(text)),
            llm_only_cost: Some(0.3),
            llm_with_calculator_total_tokens: Some(n as u64),
            ..Record::default()
        };
        let write = |path: &Path, count: usize| {
            let lines = (0..count).map(|n| serde_json::to_string(&record(n)).unwrap() + "\n");
            crate::files::write_bytes(path, lines.collect::<String>().as_bytes()).unwrap();
        };
        let folder = tempfile::tempdir().unwrap();
        let [batches, out] = ["batches", "out"].map(|name| folder.path().join(name));
        write(&batches.join("a.jsonl"), 2500);
        let silent: Listener = std::sync::Arc::new(|_| {});
        export(
            &Options { batches: batches.clone(), include_unfinished: false, license: None },
            &out,
            &silent,
        )
        .unwrap();

        let paths = [out.clone(), out.join(DATA), out.join("data/a.parquet"), batches.clone()];
        for named in paths.chunks(1).chain([&paths[..]]) {
            let [source] = &sources(named).unwrap().found[..] else { panic!("{named:?}") };
            assert_eq!(source.is_parquet(), named[0] != batches);
            assert!(source.records().unwrap().map(Result::unwrap).eq((0..2500).map(record)));
        }
        write(&out.join("batches/a.jsonl"), 2501);
        write(&out.join("batches/b.jsonl"), 1);
        let counts = sources(&[out]).unwrap().found.into_iter().map(|source| source.count().unwrap());
        assert!(counts.eq([2501, 1]));
    }
}
