//! Adding batches to a folder, each with an id and a range of experiment ids of its own.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};
use sha2::{Digest, Sha256};

use super::index::Index;
use super::{Batch, LOCAL, Lines, Local, MANIFEST, META, Manifest, OPERATIONS, Writer, local, read};
use crate::error::{Error, Result};
use crate::files;
use crate::operations::Operation;
use crate::text::hex;

/// A batches folder in which no other process starts a batch until this is dropped.
pub(crate) struct Folder {
    path: PathBuf,
    index: Index,
    highest: u64,
    _lock: File,
}

impl Folder {
    /// Makes the folder if need be, and waits for its lock.
    pub(crate) fn lock(path: &Path) -> Result<Self> {
        let lock_path = path.join(LOCAL).join("folder.lock");
        let lock = local::open_lock(&lock_path)?;
        lock.lock().map_err(|cause| Error::writing(&lock_path, cause))?;
        let index = Index::survey(path)?;
        Ok(Self { path: path.into(), highest: index.highest(), index, _lock: lock })
    }

    /// The newest batch, finished or not, that the same command as `manifest`'s made.
    pub(crate) fn twin(&mut self, manifest: &Manifest, finished: bool) -> Result<Option<Batch>> {
        let found = self.index.twin(&manifest.fingerprint(), finished)?;
        found.map(|id| Batch::named(&self.path, id)).transpose()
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
        let meta = self.path.join(META);
        fs::create_dir_all(&meta).map_err(|cause| Error::writing(&meta, cause))?;
        let mut time = Utc::now();
        loop {
            manifest.batch_id = time.format("batch_%Y_%m_%d_%H%M%S").to_string();
            time += TimeDelta::seconds(1);
            if !self.index.has(&manifest.batch_id) {
                match fs::create_dir(meta.join(&manifest.batch_id)) {
                    Ok(()) => return Ok(()),
                    Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                    Err(cause) => return Err(Error::writing(&meta, cause)),
                }
            }
        }
    }

    /// Writes the side files of a reserved batch. The manifest comes last: with it, the batch exists.
    pub(crate) fn create(
        &self,
        manifest: Manifest,
        operations: &[Operation],
        local: &Local,
    ) -> Result<Writer> {
        let id = manifest.batch_id.clone();
        let batch = Batch { path: read::records_path(&self.path, &id), id, manifest: Some(manifest) };
        let lock = batch.lock()?;
        let path = batch.side_file(OPERATIONS);
        files::write_whole(&path, |file| {
            each_line(operations, |line| file.write_all(line)).map_err(|cause| Error::writing(&path, cause))
        })?;
        batch.set_local(local)?;
        files::write_json(&batch.side_file(MANIFEST), &batch.manifest)?;
        Writer::new(batch, lock)
    }
}

/// The SHA-256 of the `operations.jsonl` that `operations` make.
pub(crate) fn hash_operations(operations: &[Operation]) -> Result<String> {
    let mut hash = Sha256::new();
    each_line(operations, |line| {
        hash.update(line);
        Ok(())
    })
    .map_err(|cause| Error::failed(format!("cannot write the operations: {cause}")))?;
    Ok(hex(&hash.finalize()))
}

fn each_line(operations: &[Operation], mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut line = Vec::new();
    for operation in operations {
        line.clear();
        serde_json::to_writer(&mut line, operation)?;
        line.push(b'\n');
        take(&line)?;
    }
    Ok(())
}

impl Batch {
    /// What [`hash_operations`] gives for `operations.jsonl` as it is now, and how many lines that has.
    pub(crate) fn stored_operations(&self) -> Result<(String, u64)> {
        let (mut lines, mut hash, mut count) = (Lines::open(&self.side_file(OPERATIONS))?, Sha256::new(), 0);
        // By line, so that git's change of line endings on Windows is no damage.
        while let Some(line) = lines.next_line()? {
            hash.update(line);
            hash.update(b"\n");
            count += 1;
        }
        Ok((hex(&hash.finalize()), count))
    }

    /// Makes sure that `operations.jsonl` is still what the manifest says, and counts its lines.
    pub(crate) fn verify_operations(&self) -> Result<usize> {
        let (manifest, (hash, count)) = (self.own_manifest()?, self.stored_operations()?);
        if hash != manifest.operations_sha256 || count != manifest.operation_count {
            return Err(Error::input(format!(
                "{}: the file is missing or has changed since the batch began; restore it from a copy",
                self.side_file(OPERATIONS).display()
            )));
        }
        Ok(count as usize)
    }
}
