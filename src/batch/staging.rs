//! Making several batches appear at once.
//!
//! Their side files are written in a hidden folder, and one rename of that folder commits them all.
//! Moving each to its place comes after that, and whoever lists the batches next finishes it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::META;
use crate::error::{Error, Result};

const STAGED: &str = ".staged";
const COMMITTED: &str = ".committed";

/// Where the side files of the batch `id` wait in `folder`.
pub(super) fn place(folder: &Path, id: &str) -> PathBuf {
    folder.join(META).join(STAGED).join(id)
}

/// Whether a run was killed before its batches came into being, or is creating them now.
pub(crate) fn has_unborn(folder: &Path) -> bool {
    folder.join(META).join(STAGED).exists()
}

/// Drops what was never committed. The caller holds the folder's lock.
pub(super) fn discard(folder: &Path) -> Result<()> {
    let staged = folder.join(META).join(STAGED);
    unless_gone(fs::remove_dir_all(&staged)).map_err(|cause| Error::writing(&staged, cause))
}

/// The caller holds the folder's lock.
pub(super) fn commit(folder: &Path) -> Result<()> {
    let meta = folder.join(META);
    unless_gone(fs::rename(meta.join(STAGED), meta.join(COMMITTED)))
        .map_err(|cause| Error::writing(&meta, cause))?;
    settle(folder)
}

/// Moves committed side files to their places. Several processes may do so together.
pub(super) fn settle(folder: &Path) -> Result<()> {
    let (meta, committed) = (folder.join(META), folder.join(META).join(COMMITTED));
    let Ok(entries) = fs::read_dir(&committed) else { return Ok(()) };
    for entry in entries.flatten() {
        unless_gone(fs::rename(entry.path(), meta.join(entry.file_name())))
            .map_err(|cause| Error::writing(&meta, cause))?;
    }
    let _ = fs::remove_dir(committed);
    Ok(())
}

fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
