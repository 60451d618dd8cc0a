//! The right to write a batch, which one process has at a time.
//!
//! A process locks one file of its own in `.local/`, and writes that file's name into the `.lock` of each batch
//! that it claims. So thousands of claims take one open file, and all of them end when the process dies.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use uuid::Uuid;

use super::Batch;
use super::local::open_shared;
use crate::error::{Error, Result};

/// It ends when it is dropped.
pub(super) struct Claim {
    path: PathBuf,
    _process: Arc<Process>,
}

/// The file that this process keeps locked in one folder.
struct Process {
    id: Uuid,
    path: PathBuf,
    _lock: File,
}

impl Process {
    /// The one for the folder of the file `claim`.
    fn beside(claim: &Path) -> Result<Arc<Self>> {
        static BY_FOLDER: Mutex<BTreeMap<PathBuf, Weak<Process>>> = Mutex::new(BTreeMap::new());
        let mut all = BY_FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.entry(claim.with_file_name("")).or_default();
        if let Some(process) = known.upgrade() {
            return Ok(process);
        }
        let id = Uuid::new_v4();
        let path = Self::path(claim, id);
        let lock = open_shared(&path)?;
        lock.lock().map_err(|cause| Error::writing(&path, cause))?;
        let process = Arc::new(Self { id, path, _lock: lock });
        *known = Arc::downgrade(&process);
        Ok(process)
    }

    fn path(claim: &Path, id: Uuid) -> PathBuf {
        claim.with_file_name(format!("{id}.process"))
    }

    /// Whether the process that `content`, of the file `claim`, names is alive. A dead one's file is removed.
    fn is_alive(claim: &Path, content: &str) -> bool {
        let Ok(id) = content.parse() else { return false };
        let path = Self::path(claim, id);
        let is_locked = File::open(&path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
        if !is_locked {
            let _ = fs::remove_file(path);
        }
        is_locked
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = File::options().write(true).truncate(true).open(&self.path);
    }
}

impl Batch {
    /// Whether a process is writing the batch, or will in its turn.
    pub(crate) fn is_running(&self) -> bool {
        let path = self.local_file("lock");
        fs::read_to_string(&path).is_ok_and(|content| Process::is_alive(&path, &content))
    }

    pub(super) fn claim(&self) -> Result<Claim> {
        let path = self.local_file("lock");
        let (process, mut file) = (Process::beside(&path)?, open_shared(&path)?);
        let fail = |cause| Error::writing(&path, cause);
        file.lock().map_err(fail)?;
        let mut content = Vec::new();
        file.read_to_end(&mut content).map_err(fail)?;
        if Process::is_alive(&path, &String::from_utf8_lossy(&content)) {
            return Err(Error::failed(format!(
                "{} is being written by another process; wait for that one, or stop it",
                self.id
            )));
        }
        file.set_len(0).and_then(|()| file.rewind()).map_err(fail)?;
        file.write_all(process.id.to_string().as_bytes()).map_err(fail)?;
        Ok(Claim { path, _process: process })
    }
}
