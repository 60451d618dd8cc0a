//! What a batch with a spending cap has spent and has in flight, for other processes to see.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Batch;
use super::local::open_shared;
use crate::error::{Error, Result};

/// An account is padded to this length and written in place, which a full disk cannot prevent.
const LENGTH: usize = 255;

/// In US dollars.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Account {
    pub(crate) billed: f64,
    /// For calls whose bill never came.
    pub(crate) assumed: f64,
    /// The most that the calls in flight can cost.
    pub(crate) reserved: f64,
    /// How many of them have no known bound.
    pub(crate) unbounded: usize,
    /// What is assumed for them if the process dies.
    pub(crate) at_risk: f64,
}

impl Account {
    pub(crate) fn spent(&self) -> f64 {
        self.billed + self.assumed
    }

    pub(crate) fn has_calls_in_flight(&self) -> bool {
        self.reserved > 0.0 || self.unbounded > 0
    }

    /// The account once its process has died.
    pub(crate) fn closed(self) -> Self {
        Self { billed: self.billed, assumed: self.assumed + self.at_risk, ..Self::default() }
    }
}

/// The lock on a folder's accounts. Its file grows by a byte whenever a process begins to spend, which tells
/// the others to look for new batches.
pub(crate) struct Ledger {
    path: PathBuf,
    lock: File,
}

impl Ledger {
    /// Opens that of the folder that `batch` is in, and tells the other processes.
    pub(crate) fn join(batch: &Batch) -> Result<Self> {
        let path = batch.local_file("spent").with_file_name("spent.lock");
        let ledger = Self { lock: open_shared(&path)?, path };
        ledger.locked(|joined| {
            ledger.lock.set_len(joined + 1).map_err(|cause| Error::writing(&ledger.path, cause))
        })?;
        Ok(ledger)
    }

    /// Does `work`, during which no account changes. It is given how often a process has joined.
    pub(crate) fn locked<T>(&self, work: impl FnOnce(u64) -> Result<T>) -> Result<T> {
        let fail = |cause| Error::writing(&self.path, cause);
        self.lock.lock().map_err(fail)?;
        let done = self.lock.metadata().map_err(fail).and_then(|file| work(file.len()));
        self.lock.unlock().map_err(fail)?;
        done
    }
}

/// One batch's account, open for writing while the [`Ledger`] is locked.
pub(crate) struct AccountFile {
    path: PathBuf,
    file: File,
}

impl AccountFile {
    pub(crate) fn open(batch: &Batch) -> Result<Self> {
        let path = batch.local_file("spent");
        Ok(Self { file: open_shared(&path)?, path })
    }

    pub(crate) fn write(&mut self, account: &Account) -> Result<()> {
        let line = format!("{:LENGTH$}\n", serde_json::json!(account).to_string());
        let written = self.file.rewind().and_then(|()| self.file.write_all(line.as_bytes()));
        written.map_err(|cause| Error::writing(&self.path, cause))
    }
}

impl Batch {
    /// Empty if the batch has never run under a cap on this machine.
    pub(crate) fn account(&self) -> Account {
        let bytes = fs::read(self.local_file("spent")).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}
