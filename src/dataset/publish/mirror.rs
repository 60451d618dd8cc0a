//! What a publication must know of the dataset on the Hub. No file is fetched twice.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;

use crate::batch::{Batch, EDITIONS, Edition, JOURNAL, MANIFEST, META, OPERATIONS};
use crate::dataset::own_columns::{self, Names};
use crate::dataset::snapshot::Snapshot;
use crate::dataset::summary::{Footer, LAYOUT, Summary};
use crate::dataset::{BATCHES, records_name, side_name};
use crate::error::{Error, Result};
use crate::files::create_parent;
use crate::hub::upload::{Content, Remote, Repository};
use crate::panics::contained;

/// Enough of a Parquet file's end to hold its footer, as a rule.
const TAIL: u64 = 64 << 10;
const READS_AT_ONCE: usize = 8;

/// The files at one commit, by their paths.
pub(super) type Tree = BTreeMap<String, Remote>;

/// Copies of the Hub's files, at the same paths in a folder here.
pub(super) struct Mirror<'a> {
    pub(super) repository: &'a Repository,
    /// The dataset's.
    pub(super) name: String,
    pub(super) folder: &'a Path,
    /// The hash of each copy, by its path in the dataset.
    saved: HashMap<String, String>,
    /// By the hash of the file on the Hub.
    pub(super) footers: HashMap<String, Footer>,
    columns: HashMap<String, Names>,
}

/// The questions that the dataset has.
#[derive(Default)]
pub(super) struct Holdings {
    /// The batches whose side files are only there. Their manifests and operations can be read.
    pub(super) batches: Vec<Batch>,
    pub(super) editions: Vec<Edition>,
    /// The user's own columns in each batch, by its id, and in the whole dataset.
    pub(super) columns_of: HashMap<String, Names>,
    pub(super) columns: Names,
}

impl<'a> Mirror<'a> {
    pub(super) fn new(repository: &'a Repository, name: String, folder: &'a Path) -> Self {
        Self {
            repository,
            name,
            folder,
            saved: HashMap::new(),
            footers: HashMap::new(),
            columns: HashMap::new(),
        }
    }

    pub(super) fn place(&self, path: &str) -> String {
        format!("{path} in {}", self.name)
    }

    /// `local` are the batches in the folder `batches` here, and `summaries` those of the Hub's Parquet files.
    pub(super) async fn holdings(
        &mut self,
        tree: &Tree,
        local: &[Snapshot],
        batches: &Path,
        summaries: &BTreeMap<String, Summary>,
    ) -> Result<Holdings> {
        let mut holdings = Holdings::default();
        let here: HashMap<_, _> =
            local.iter().map(|snapshot| (&*snapshot.batch.id, &snapshot.batch)).collect();
        for id in raw_batches(tree) {
            let Some(list) = tree.get(&side_name(id, OPERATIONS)) else { continue };
            let twin = here.get(id).filter(|batch| batch.manifest.is_some());
            let columns = self.columns_in(list, twin.map(|batch| batch.side_file(OPERATIONS))).await?;
            holdings.columns.extend(columns.iter().cloned());
            holdings.columns_of.insert(id.into(), columns);
            if twin.is_some() {
                continue;
            }
            let records = self.folder.join(records_name(id));
            match summaries.get(id).filter(|summary| summary.layout == LAYOUT) {
                Some(summary) => {
                    self.save(list, None).await?;
                    holdings.batches.push_mut(Batch::at(&records)).manifest.clone_from(&summary.manifest);
                }
                None => holdings.batches.extend(Batch::open(&self.save_batch(id, tree).await?)),
            }
        }
        let folder = format!("{BATCHES}/{META}/{EDITIONS}");
        for (path, file) in tree {
            let twin = || Some(batches.join(path.strip_prefix(BATCHES)?.trim_start_matches('/')));
            if named_in(&folder, ".json", path).is_some() {
                self.save(file, twin()).await?;
            } else if named_in(&folder, ".jsonl", path).is_some() {
                self.save(file, twin()).await?;
                holdings.columns.extend(self.columns_in(file, None).await?);
            }
        }
        holdings.editions = Edition::all_in(&self.folder.join(BATCHES))?;
        Ok(holdings)
    }

    /// The user's own columns in a list of operations.
    async fn columns_in(&mut self, list: &Remote, twin: Option<PathBuf>) -> Result<Names> {
        if !self.columns.contains_key(&list.hash) {
            let columns = own_columns::in_file(&self.save(list, twin).await?)?;
            self.columns.insert(list.hash.clone(), columns);
        }
        Ok(self.columns[&list.hash].clone())
    }

    /// Copies all the files of a batch, and returns the path of its records.
    pub(super) async fn save_batch(&mut self, id: &str, tree: &Tree) -> Result<PathBuf> {
        let names = [MANIFEST, OPERATIONS, JOURNAL].map(|name| side_name(id, name));
        for file in names.iter().chain([&records_name(id)]).filter_map(|name| tree.get(name)) {
            self.save(file, None).await?;
        }
        Ok(self.folder.join(records_name(id)))
    }

    /// Copies `file`, from `twin` or an earlier copy if that has the same bytes.
    async fn save(&mut self, file: &Remote, twin: Option<PathBuf>) -> Result<PathBuf> {
        let path = self.folder.join(&file.path);
        if self.saved.get(&file.path) == Some(&file.hash) {
            return Ok(path);
        }
        let earlier =
            self.saved.iter().find(|(_, hash)| **hash == file.hash).map(|(name, _)| self.folder.join(name));
        match earlier.or(twin.filter(|twin| is_copy_of(file, twin))) {
            Some(source) => {
                let copied = create_parent(&path).and_then(|()| std::fs::copy(source, &path));
                copied.map_err(|cause| Error::writing(&path, cause))?;
            }
            None => self.repository.save(file, &path).await?,
        }
        self.saved.insert(file.path.clone(), file.hash.clone());
        Ok(path)
    }

    pub(super) async fn fetch_footers(&mut self, files: impl Iterator<Item = &Remote>) -> Result<()> {
        let unknown = files.filter(|file| !self.footers.contains_key(&file.hash));
        let reads = unknown.map(async |file| Ok::<_, Error>((file.hash.clone(), self.footer(file).await?)));
        let footers: Vec<_> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
        self.footers.extend(footers);
        Ok(())
    }

    async fn footer(&self, file: &Remote) -> Result<Footer> {
        let mut wanted = TAIL.min(file.length);
        loop {
            let tail = Bytes::from(self.repository.read(file, file.length - wanted..file.length).await?);
            let mut reader = ParquetMetaDataReader::new();
            match contained(|| reader.try_parse_sized(&tail, file.length).and_then(|()| reader.finish())) {
                Some(Ok(metadata)) => return Footer::of(&metadata, &self.place(&file.path)),
                Some(Err(ParquetError::NeedMoreData(more)))
                    if (wanted + 1..=file.length).contains(&(more as u64)) =>
                {
                    wanted = more as u64;
                }
                // Files arrive on the Hub whole, so this is no damaged file of llmcalc's.
                _ => return Ok(Footer::Foreign),
            }
        }
    }
}

fn is_copy_of(file: &Remote, path: &Path) -> bool {
    let content = Content { path: path.into(), length: file.length };
    path.metadata().is_ok_and(|here| here.len() == file.length) && content.starts_with(file).unwrap_or(false)
}

/// The ids of the batches whose records are in `tree`.
pub(super) fn raw_batches(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.keys().filter_map(|path| named_in(BATCHES, ".jsonl", path))
}

/// The name of `path` without its ending, if it is a visible file in `folder` with this ending.
pub(super) fn named_in<'a>(folder: &str, ending: &str, path: &'a str) -> Option<&'a str> {
    let id = path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(ending)?;
    (!id.is_empty() && !id.starts_with('.') && !id.contains(['/', '\\'])).then_some(id)
}
