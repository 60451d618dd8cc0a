//! What a batch with a spending cap has spent and has in flight, for other processes to see.

use std::fs::{self, File};
use std::io::{Seek, Write};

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

    /// The account once its process has died.
    pub(crate) fn closed(self) -> Self {
        Self { billed: self.billed, assumed: self.assumed + self.at_risk, ..Self::default() }
    }
}

/// The right to write one batch's account.
pub(crate) struct Ledger {
    batch: Batch,
    account: File,
    /// One for all of the folder's accounts.
    lock: File,
}

impl Ledger {
    pub(crate) fn open(batch: &Batch) -> Result<Self> {
        let path = batch.local_file("spent");
        let (account, lock) = (open_shared(&path)?, open_shared(&path.with_file_name("spent.lock"))?);
        Ok(Self { batch: batch.clone(), account, lock })
    }

    /// Stores what `decide` returns, if anything. No account changes while it reads the others.
    pub(crate) fn update(&mut self, decide: impl FnOnce() -> Option<Account>) -> Result<()> {
        let written = self.lock.lock().and_then(|()| {
            let Some(account) = decide() else { return Ok(()) };
            let line = format!("{:LENGTH$}\n", serde_json::to_string(&account)?);
            self.account.rewind().and_then(|()| self.account.write_all(line.as_bytes()))
        });
        written
            .and(self.lock.unlock())
            .map_err(|cause| Error::writing(&self.batch.local_file("spent"), cause))
    }
}

impl Batch {
    /// Empty if the batch has never run under a cap on this machine.
    pub(crate) fn account(&self) -> Account {
        let bytes = fs::read(self.local_file("spent")).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}
