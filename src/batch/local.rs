//! What a resume needs and a published batch must not hold: where the model is. The limits of its run are here too.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::journal::Cap;
use super::{Batch, LOCAL};
use crate::error::{Error, Result};
use crate::files;
use crate::model::{Device, Target};

/// A batch's file in `.local/`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Local {
    /// Of the batch, so that another one that comes to have its id is not sent here.
    pub(crate) uuid: uuid::Uuid,
    pub(crate) target: Option<Target>,
    /// That of the model, as it was last seen from this machine.
    pub(crate) fingerprint: Option<String>,
    /// The study file or the operations file that its questions came from.
    pub(crate) source: Option<String>,
    /// What shares `max_cost`, this batch included: each is a manifest's `run`, or a batch's id.
    pub(crate) run: Vec<String>,
    pub(crate) max_cost: Option<f64>,
    pub(crate) retries: Option<u32>,
    pub(crate) retry_delay_seconds: Option<f64>,
    pub(crate) max_outage_seconds: Option<f64>,
    pub(crate) device: Option<Device>,
}

impl Local {
    pub(crate) fn cap(&self) -> Option<Cap> {
        self.max_cost.map(|max_cost| Cap { max_cost, run: self.run.clone() })
    }
}

impl Batch {
    pub(crate) fn local_file(&self, ending: &str) -> PathBuf {
        self.path.with_file_name(LOCAL).join(format!("{}.{ending}", self.id))
    }

    /// Empty for a batch that came from another machine.
    pub(crate) fn local(&self) -> Result<Local> {
        let path = self.local_file("json");
        let local: Local = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|cause| {
                Error::input(format!(
                    "{}: {cause}; delete the file, and name the model with --model or --base-url",
                    path.display()
                ))
            })?,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Local::default(),
            Err(cause) => return Err(Error::reading(&path, cause)),
        };
        let ours = self.manifest.as_ref().is_some_and(|manifest| manifest.uuid == local.uuid);
        Ok(if ours { local } else { Local::default() })
    }

    pub(crate) fn set_local(&self, local: &Local) -> Result<()> {
        let uuid = self.manifest.as_ref().map(|manifest| manifest.uuid).unwrap_or_default();
        files::write_json(&self.local_file("json"), &Local { uuid, ..local.clone() })
    }
}

/// Opens a file in `.local/` that processes share, making that folder, with a file that keeps it out of git.
pub(super) fn open_shared(path: &Path) -> Result<File> {
    let ignore = path.with_file_name(".gitignore");
    if !ignore.metadata().is_ok_and(|file| file.len() > 0) {
        files::write_bytes(&ignore, b"*\n")?;
    }
    File::options()
        .create(true)
        .read(true)
        .write(true)
        .truncate(false)
        .open(path)
        .map_err(|cause| Error::writing(path, cause))
}
