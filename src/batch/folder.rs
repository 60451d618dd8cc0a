//! Adding batches to a folder, each with an id and a range of experiment ids of its own.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::journal::Entry;
use super::{
    Batch, JOURNAL, LOCAL, Lines, Local, MANIFEST, META, Manifest, Mark, OPERATIONS, Writer,
    experiment_number, jsonl_files, local, read, staging,
};
use crate::error::{Error, Result};
use crate::files;
use crate::operations::Operation;
use crate::text::hex;

pub(crate) const GIT_RULES: &str = ".gitattributes";
pub(super) const ID_FORMAT: &str = "batch_%Y_%m_%d_%H%M%S";

/// A batches folder in which no other process starts a batch until this is dropped.
pub(crate) struct Folder {
    path: PathBuf,
    /// Those with side files, oldest first.
    batches: Vec<Batch>,
    /// The highest experiment number that a batch holds or has reserved.
    highest: u64,
    /// The ids that are taken, without their marks.
    taken: HashSet<String>,
    /// The second of the last id that was reserved.
    reserved_until: DateTime<Utc>,
    _lock: File,
}

impl Folder {
    /// Makes the folder if need be, and waits for its lock.
    pub(crate) fn lock(path: &Path) -> Result<Self> {
        let lock_path = path.join(LOCAL).join("folder.lock");
        let lock = local::open_shared(&lock_path)?;
        lock.lock().map_err(|cause| Error::writing(&lock_path, cause))?;
        staging::discard(path)?;
        keep_line_ends(path, &[])?;
        let (mut batches, mut highest) = (Vec::new(), 0);
        let mut taken = HashSet::new();
        for records in jsonl_files(path)? {
            taken.insert(unmarked(&read::stem(&records)).to_owned());
            // Neither another program's batch nor a damaged one is a reason to refuse a new run.
            let batch = Batch::open(&records).ok().filter(|batch| batch.manifest.is_some());
            highest = highest.max(match batch.as_ref().and_then(|batch| batch.manifest.as_ref()) {
                Some(manifest) => (manifest.first_experiment + manifest.operation_count).saturating_sub(1),
                None => highest_in(&records)?,
            });
            batches.extend(batch);
        }
        Ok(Self {
            path: path.into(),
            batches,
            highest,
            taken,
            reserved_until: DateTime::UNIX_EPOCH,
            _lock: lock,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Those that have side files and can be opened, oldest first.
    pub(crate) fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// Gives `manifest` its batch id, which is the present second or the next free one, and its
    /// range of experiment ids.
    pub(crate) fn reserve(&mut self, manifest: &mut Manifest) -> Result<()> {
        let end = self.highest.checked_add(manifest.operation_count + 1).ok_or_else(|| {
            Error::input(format!(
                "{}: a batch here has the highest experiment id there is; use another folder",
                self.path.display()
            ))
        })?;
        (manifest.first_experiment, self.highest) = (self.highest + 1, end - 1);
        self.reserved_until = self.free_second(self.reserved_until.max(Utc::now()));
        manifest.batch_id = self.take_id(self.reserved_until, Mark::of_manifest(manifest))?;
        Ok(())
    }

    /// `time`, or the next second that no batch has for its id.
    fn free_second(&self, mut time: DateTime<Utc>) -> DateTime<Utc> {
        let is_taken = |id: String| self.taken.contains(&id) || self.path.join(META).join(id).exists();
        while is_taken(time.format(ID_FORMAT).to_string()) {
            time += TimeDelta::seconds(1);
        }
        time
    }

    /// Takes the id of `time`, or of the next second that is free.
    pub(super) fn take_id(&mut self, time: DateTime<Utc>, mark: Option<Mark>) -> Result<String> {
        let mut id = self.free_second(time).format(ID_FORMAT).to_string();
        self.taken.insert(id.clone());
        if let Some(mark) = mark {
            id = format!("{id}_{}", mark.ending());
        }
        let staged = staging::place(&self.path, &id);
        fs::create_dir_all(&staged).map_err(|cause| Error::writing(&staged, cause))?;
        Ok(id)
    }

    /// Writes the side files of a reserved batch. It exists, and may be written, after [`Self::commit`].
    pub(crate) fn create(
        &self,
        manifest: Manifest,
        operations: &[&Operation],
        local: &Local,
    ) -> Result<Writer> {
        let (id, place) = (manifest.batch_id.clone(), staging::place(&self.path, &manifest.batch_id));
        let mut batch = Batch::at(&read::records_path(&self.path, &id));
        batch.manifest = Some(manifest);
        let claim = batch.claim()?;
        write_operations(&place.join(OPERATIONS), operations.iter().copied())?;
        let journal = local.cap().map(|cap| format!("{}\n", serde_json::json!(Entry::Cap(cap))));
        if let Some(journal) = &journal {
            files::write_bytes(&place.join(JOURNAL), journal.as_bytes())?;
        }
        batch.set_local(local)?;
        // A batch that had this id and was deleted may have left its account.
        let _ = fs::remove_file(batch.local_file("spent"));
        files::write_json(&place.join(MANIFEST), &batch.manifest)?;
        Ok(Writer::of_new(batch, claim, journal.map_or(0, |journal| journal.len() as u64)))
    }

    /// Gives a reserved batch the journal of calls that were made elsewhere.
    pub(crate) fn stage_journal(&self, batch_id: &str, entries: &[Entry]) -> Result<()> {
        let path = staging::place(&self.path, batch_id).join(JOURNAL);
        files::write_whole(&path, |file| {
            let written = entries.iter().try_for_each(|entry| files::write_json_line(file, entry));
            written.map_err(|cause| Error::writing(&path, cause))
        })
    }

    /// Brings all the batches that were created into being, in one step.
    pub(crate) fn commit(&self) -> Result<()> {
        staging::commit(&self.path)
    }
}

/// A batch's id without its mark.
pub(super) fn unmarked(id: &str) -> &str {
    let stripped = Mark::of_id(id).and_then(|mark| id.strip_suffix(&mark.ending())?.strip_suffix('_'));
    stripped.unwrap_or(id)
}

pub(super) fn write_operations<'a>(
    path: &Path,
    operations: impl IntoIterator<Item = &'a Operation>,
) -> Result<()> {
    files::write_whole(path, |file| {
        each_line(operations, |line| file.write_all(line)).map_err(|cause| Error::writing(path, cause))
    })
}

/// Writes the manifest of `batch` into `folder`, with `changes`. It goes as JSON, which keeps any field that this
/// release does not know.
pub(super) fn copy_manifest<const N: usize>(
    batch: &Batch,
    folder: &Path,
    changes: [(&str, Value); N],
) -> Result<()> {
    let path = batch.side_file(MANIFEST);
    let bytes = fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
    let mut fields: Map<_, _> =
        serde_json::from_slice(&bytes).map_err(|cause| Error::reading(&path, cause))?;
    fields.extend(changes.map(|(name, value)| (name.into(), value)));
    files::write_json(&folder.join(MANIFEST), &fields)
}

/// The highest experiment number in a file of records. Lines that cannot be read are passed over.
fn highest_in(records: &Path) -> Result<u64> {
    #[derive(serde::Deserialize)]
    struct Key {
        experiment_id: String,
    }
    let keys = Lines::open(records)?.parsed(|line| super::parse_line::<Key>(line)).flatten();
    Ok(keys.filter_map(|key| experiment_number(&key.experiment_id)).max().unwrap_or(0))
}

/// Tells git not to change the line ends of batches in `folder`, nor of files that match `more`,
/// unless the folder has rules of its own.
pub(crate) fn keep_line_ends(folder: &Path, more: &[&str]) -> Result<()> {
    let path = folder.join(GIT_RULES);
    let patterns = ["*.jsonl", MANIFEST, "edition_*.json", GIT_RULES].into_iter().chain(more.iter().copied());
    let rules: String = patterns.map(|pattern| format!("{pattern} -text\n")).collect();
    if path.exists() { Ok(()) } else { files::write_bytes(&path, rules.as_bytes()) }
}

/// The SHA-256 of the `operations.jsonl` that `operations` make.
pub(crate) fn hash_operations<'a>(operations: impl IntoIterator<Item = &'a Operation>) -> Result<String> {
    let mut hash = Sha256::new();
    each_line(operations, |line| {
        hash.update(line);
        Ok(())
    })
    .map_err(|cause| Error::failed(format!("cannot write the operations: {cause}")))?;
    Ok(hex(&hash.finalize()))
}

fn each_line<'a>(
    operations: impl IntoIterator<Item = &'a Operation>,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut line = Vec::new();
    for operation in operations {
        line.clear();
        files::write_json_line(&mut line, operation)?;
        take(&line)?;
    }
    Ok(())
}

impl Batch {
    /// The same batch with other `operations`. They and its manifest are written into `folder`.
    pub(crate) fn with_operations(&self, operations: &[Operation], folder: &Path) -> Result<Self> {
        let hash = hash_operations(operations)?;
        write_operations(&folder.join(OPERATIONS), operations)?;
        copy_manifest(self, folder, [("operations_sha256", hash.as_str().into())])?;
        let mut batch = self.clone();
        batch.manifest = Some(Manifest { operations_sha256: hash, ..self.own_manifest()?.clone() });
        batch.stand_ins = Some(folder.into());
        Ok(batch)
    }

    /// What [`hash_operations`] gives for `operations.jsonl` as it is now, and how many lines that has.
    fn stored_operations(&self) -> Result<(String, u64)> {
        let (mut lines, mut hash, mut count) = (Lines::open(&self.side_file(OPERATIONS))?, Sha256::new(), 0);
        // By line, so that git's change of line endings on Windows is no damage.
        while let Some(line) = lines.next_line()? {
            hash.update(line);
            hash.update(b"\n");
            count += 1;
        }
        Ok((hex(&hash.finalize()), count))
    }

    /// Makes sure that `operations.jsonl` is still what the manifest says.
    pub(crate) fn verify_operations(&self) -> Result<()> {
        let (manifest, (hash, count)) = (self.own_manifest()?, self.stored_operations()?);
        if hash != manifest.operations_sha256 || count != manifest.operation_count {
            return Err(Error::input(format!(
                "{}: it has changed since the batch began, or is missing; restore it from a copy",
                self.side_file(OPERATIONS).display()
            )));
        }
        Ok(())
    }
}
