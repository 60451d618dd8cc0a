//! Finding batches, ours or another program's, and reading them a line at a time.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::journal::{self, Entry};
use super::lines::{self, Lines};
use super::{
    BATCHES, DATA, DETAILS, FAULTY, JOURNAL, MANIFEST, META, Manifest, OPERATIONS, Record, parquet, staging,
};
use crate::error::{Error, Result};
use crate::model::Reply;
use crate::operations::Operation;

/// A file of records in JSONL or Parquet, and its side files if it has any.
#[derive(Debug, Clone)]
pub(crate) struct Batch {
    /// The file's name without its extension.
    pub(crate) id: String,
    /// The records. A batch of ours gets this file with its first record.
    pub(crate) path: PathBuf,
    /// `None` for another program's batch, or a copy that came without its side files.
    pub(crate) manifest: Option<Manifest>,
    side_files: PathBuf,
    /// The folder with a manifest and operations that stand in for its own.
    pub(super) stand_ins: Option<PathBuf>,
}

impl Batch {
    /// The batch whose records are at `path`, of which nothing is read. A Parquet file in an export has
    /// the side files of the export's raw batch.
    pub(crate) fn at(path: &Path) -> Self {
        let id = stem(path);
        let raw = is_parquet(path).then(|| in_export(path, BATCHES, &format!("{id}.jsonl"))).flatten();
        let side_files = raw.as_deref().unwrap_or(path).with_file_name(META).join(&id);
        Self { id, path: path.into(), manifest: None, side_files, stand_ins: None }
    }

    /// Opens the batch whose records are, or will be, at `path`.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut batch = Self::at(path);
        let manifest = batch.side_file(MANIFEST);
        match fs::read(&manifest) {
            Ok(bytes) => batch.manifest = Some(Manifest::parse(&bytes, &manifest)?),
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                fs::metadata(path).map_err(|cause| Error::reading(path, cause))?;
            }
            Err(cause) => return Err(Error::reading(&manifest, cause)),
        }
        Ok(batch)
    }

    /// Opens the batch named `id` in `folder`.
    pub(crate) fn named(folder: &Path, id: &str) -> Result<Self> {
        Self::open(&records_path(folder, id))
    }

    /// The batch of ours that a user means by `id`, which may also be its file's name.
    pub(crate) fn find(folder: &Path, id: &str) -> Result<Self> {
        let name = Path::new(id).file_name().and_then(|name| name.to_str()).unwrap_or(id);
        let name = name.strip_suffix(".jsonl").unwrap_or(name);
        staging::settle(folder)?;
        if !folder.join(META).join(name).is_dir() && !records_path(folder, name).is_file() {
            return Err(Error::input(format!(
                "{} has no batch {name}; `llmcalc status` lists the batches",
                folder.display()
            )));
        }
        let batch = Self::named(folder, name)?;
        batch.own_manifest()?;
        Ok(batch)
    }

    /// The manifest, for work that another program's batch does not allow.
    pub(crate) fn own_manifest(&self) -> Result<&Manifest> {
        self.manifest.as_ref().ok_or_else(|| {
            Error::input(format!(
                "{} has no manifest, so its prompts and settings are unknown; start a batch with `llmcalc run`",
                self.id
            ))
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The batches folder that has its side files. For an export's Parquet, that is the export's `batches/`.
    pub(crate) fn raw_folder(&self) -> &Path {
        self.side_files.ancestors().nth(2).unwrap_or(Path::new(""))
    }

    /// Where the side file `name` is.
    pub(crate) fn side_file(&self, name: &str) -> PathBuf {
        match &self.stand_ins {
            Some(folder) if name != JOURNAL => folder.join(name),
            _ => self.side_files.join(name),
        }
    }

    pub(crate) fn is_parquet(&self) -> bool {
        is_parquet(&self.path)
    }

    /// The records as lines of JSON. Those of an export's Parquet have every digit, from its `details/`.
    pub(crate) fn lines(&self) -> Result<Lines> {
        if !self.is_parquet() {
            return Lines::open(&self.path);
        }
        let details = in_export(&self.path, DETAILS, &format!("{}.parquet", self.id));
        Ok(Lines::of_rows(&self.path, parquet::Rows::open(&self.path, details, self.manifest.is_none())?))
    }

    /// The records, in completion order. A torn last line is passed over.
    pub(crate) fn records(&self) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
        let can_be_rebuilt = self.manifest.is_some() && !self.is_parquet();
        let with_cure = move |error: Error| match can_be_rebuilt {
            true => Error::new(
                error.kind(),
                format!("{error}, or let `llmcalc resume` rebuild it from the journal"),
            ),
            false => error,
        };
        Ok(self.lines()?.parsed(Record::parse).map(move |record| record.map_err(with_cure)))
    }

    /// How many records it has.
    pub(crate) fn count(&self) -> Result<u64> {
        if self.is_parquet() { parquet::row_count(&self.path) } else { self.lines()?.count() }
    }

    /// The operations with their exact results and tags, in [`Manifest::operation_index`] order.
    pub(crate) fn operations(&self) -> Result<impl Iterator<Item = Result<Operation>> + use<>> {
        Ok(Lines::open(&self.side_file(OPERATIONS))?.parsed(|line| lines::parse(line)))
    }

    /// The journal's entries of the types that this version knows.
    pub(crate) fn journal(&self) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
        Ok(Lines::open(&self.side_file(JOURNAL))?.parsed(Entry::parse).filter_map(Result::transpose))
    }

    /// The most calls at once, in its first run or any resume.
    pub(crate) fn concurrency(&self) -> Result<Option<usize>> {
        let Some(manifest) = &self.manifest else { return Ok(None) };
        let (mut lines, mut most) = (Lines::open(&self.side_file(JOURNAL))?, manifest.concurrency);
        while let Some(line) = lines.next_line()? {
            if journal::kind(line).is_ok_and(|kind| kind == "start")
                && let Ok(Some(Entry::Start(start))) = Entry::parse(line)
            {
                most = most.max(Some(start.concurrency));
            }
        }
        Ok(most)
    }

    /// The dated name that a server gave the model in its first reply, such as `gpt-5-2025-08-07`.
    pub(crate) fn snapshot(&self) -> Option<String> {
        if !self.manifest.as_ref()?.backend.capabilities().names_snapshots {
            return None;
        }
        self.first_reply()?.model
    }

    pub(crate) fn first_reply(&self) -> Option<Reply> {
        self.journal().ok()?.map_while(Result::ok).find_map(|entry| match entry {
            Entry::Call(call) => call.reply,
            _ => None,
        })
    }

    /// Whether every operation has its record. Without a manifest, nothing is left that could be asked.
    pub(crate) fn is_finished(&self) -> Result<bool> {
        let Some(manifest) = &self.manifest else { return Ok(true) };
        Ok(self.count()? >= manifest.operation_count)
    }
}

/// Reads a batch in JSONL or Parquet, ours or another program's, a record at a time. A torn last line is passed over.
///
/// # Errors
///
/// If the file or its manifest cannot be read. A line that is no record gives an error that names
/// it, and reading can go on after that.
pub fn read_batch(path: impl AsRef<Path>) -> Result<Box<dyn Iterator<Item = Result<Record>> + Send>> {
    Ok(Box::new(Batch::open(path.as_ref())?.records()?))
}

pub(super) fn records_path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.jsonl"))
}

/// The ids of the batches in `folder`, including those that have side files and no record yet.
pub(super) fn ids(folder: &Path) -> Result<BTreeSet<String>> {
    staging::settle(folder)?;
    let files =
        visible_names(folder)?.into_iter().filter_map(|name| Some(name.strip_suffix(".jsonl")?.to_owned()));
    let meta = folder.join(META);
    let begun = if meta.is_dir() { visible_names(&meta)? } else { Vec::new() };
    Ok(files.chain(begun.into_iter().filter(|id| meta.join(id).join(MANIFEST).is_file())).collect())
}

fn visible_names(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let names = entries.map_err(|cause| Error::reading(folder, cause))?.into_iter();
    Ok(names
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
        .collect())
}

pub(super) fn is_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"))
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// For a file in an export's `data/`, the file `name` in its `folder`, if there is one.
fn in_export(file: &Path, folder: &str, name: &str) -> Option<PathBuf> {
    // Only the folder is resolved: in the Hub's cache, files are links into a store.
    let data = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
    let above = data.parent().filter(|above| above.ends_with(FAULTY));
    let mut places =
        [Some(&*data), above].into_iter().flatten().map(|place| place.with_file_name(folder).join(name));
    places.find(|path| data.ends_with(DATA) && path.is_file())
}
