//! Finding batches, ours or another program's, and reading them a line at a time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::journal::Entry;
use super::lines::{self, Lines};
use super::{JOURNAL, MANIFEST, META, Manifest, OPERATIONS, Record, staging};
use crate::error::{Error, Result};
use crate::model::Backend;
use crate::operations::Operation;

/// A file of records, and its side files if it has any.
#[derive(Debug, Clone)]
pub(crate) struct Batch {
    /// The file's name without its extension.
    pub(crate) id: String,
    /// The records. A batch of ours gets this file with its first record.
    pub(crate) path: PathBuf,
    /// `None` for another program's batch, or a copy that came without its side files.
    pub(crate) manifest: Option<Manifest>,
}

impl Batch {
    /// Opens the batch whose records are, or will be, at `path`.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut batch = Self { id, path: path.into(), manifest: None };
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

    /// The batch `id` in the same folder, of which nothing is read.
    pub(crate) fn sibling(&self, id: &str) -> Self {
        Self { id: id.into(), path: records_path(self.folder(), id), manifest: None }
    }

    /// Where the side file `name` is.
    pub(crate) fn side_file(&self, name: &str) -> PathBuf {
        self.path.with_file_name(META).join(&self.id).join(name)
    }

    /// The records, in completion order. A torn last line is passed over.
    pub(crate) fn records(&self) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
        let mut lines = Lines::open(&self.path)?;
        Ok(std::iter::from_fn(move || lines.next_with(Record::parse)))
    }

    /// The operations with their exact results and tags, in [`Manifest::operation_index`] order.
    pub(crate) fn operations(&self) -> Result<impl Iterator<Item = Result<Operation>> + use<>> {
        let mut lines = Lines::open(&self.side_file(OPERATIONS))?;
        Ok(std::iter::from_fn(move || lines.next_with(|line| lines::parse(line))))
    }

    /// The journal's entries of the types that this version knows.
    pub(crate) fn journal(&self) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
        let mut lines = Lines::open(&self.side_file(JOURNAL))?;
        Ok(std::iter::from_fn(move || lines.next_with(Entry::parse)).filter_map(Result::transpose))
    }

    /// The dated name that a server gave the model in its first reply, such as `gpt-5-2025-08-07`.
    pub(crate) fn snapshot(&self) -> Result<Option<String>> {
        if self.manifest.as_ref().is_some_and(|manifest| manifest.backend == Backend::Server) {
            for entry in self.journal()? {
                if let Entry::Call(call) = entry?
                    && let Some(reply) = call.reply
                {
                    return Ok(reply.model);
                }
            }
        }
        Ok(None)
    }

    /// Whether every operation has its record. Without a manifest, nothing is left that could be asked.
    pub(crate) fn is_finished(&self) -> Result<bool> {
        let Some(manifest) = &self.manifest else { return Ok(true) };
        Ok(Lines::count(&self.path)? >= manifest.operation_count)
    }
}

/// Reads a JSONL batch, ours or another program's, a record at a time. A torn last line is passed over.
///
/// # Errors
///
/// If the file or its manifest cannot be read. A line that is no record gives an error that names
/// it, and reading can go on after that.
pub fn read_batch(path: impl AsRef<Path>) -> Result<Box<dyn Iterator<Item = Result<Record>> + Send>> {
    Ok(Box::new(Batch::open(path.as_ref())?.records()?))
}

/// The batches of a folder, oldest first, including those that have no record yet.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) batches: Vec<Batch>,
    /// Those that cannot be opened. Work goes on without them, and ends with their errors.
    pub(crate) damaged: Vec<Damaged>,
}

#[derive(Debug)]
pub(crate) struct Damaged {
    pub(crate) id: String,
    pub(crate) error: Error,
}

impl Listing {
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

pub(crate) fn list(folder: &Path) -> Result<Listing> {
    if !folder.is_dir() {
        return Err(no_folder(folder));
    }
    let mut listing = Listing::default();
    for id in ids(folder)?.into_keys() {
        match Batch::named(folder, &id) {
            Ok(batch) => listing.batches.push(batch),
            Err(error) => listing.damaged.push(Damaged { id, error }),
        }
    }
    Ok(listing)
}

pub(crate) fn no_folder(folder: &Path) -> Error {
    Error::input(format!(
        "{}: there is no such folder; name the one that holds your batches, or start one with `llmcalc run`",
        folder.display()
    ))
}

pub(super) fn records_path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.jsonl"))
}

/// The ids of the batches in `folder`, each with whether it has a folder of side files.
pub(super) fn ids(folder: &Path) -> Result<BTreeMap<String, bool>> {
    staging::settle(folder)?;
    let files = visible_names(folder)?.into_iter();
    let mut ids: BTreeMap<_, _> =
        files.filter_map(|name| Some((name.strip_suffix(".jsonl")?.to_owned(), false))).collect();
    let meta = folder.join(META);
    if meta.is_dir() {
        for id in visible_names(&meta)? {
            if let Some(has_side) = ids.get_mut(&id) {
                *has_side = true;
            } else if meta.join(&id).join(MANIFEST).is_file() {
                ids.insert(id, true);
            }
        }
    }
    Ok(ids)
}

fn visible_names(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let names = entries.map_err(|cause| Error::reading(folder, cause))?.into_iter();
    Ok(names
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
        .collect())
}
