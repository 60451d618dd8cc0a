//! What is made from model files once, and kept: their hashes, and their conversions.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{choice, convert};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::write_bytes;
use crate::hub::download::{assets, hash_files};
use crate::text::hex;

/// Hashing less than this takes no time worth a progress bar.
const SLOW_BYTES: u64 = 1 << 30;

/// The SHA-256 of a GGUF file, or of all its parts in order. It is made once for each state of a file.
pub(super) async fn sha256(file: &Path, listener: &Listener) -> Result<String> {
    let files: Vec<_> = choice::parts(&file.to_string_lossy()).into_iter().map(PathBuf::from).collect();
    let note = assets().join("hashes").join(short_hash(&state(&files)?));
    if let Some(hash) = fs::read_to_string(&note).ok().filter(|hash| hash.len() == 64) {
        return Ok(hash);
    }
    let total = files.iter().filter_map(|file| fs::metadata(file).ok()).map(|file| file.len()).sum();
    let listener = listener.clone();
    let progress = move |done| {
        if total >= SLOW_BYTES {
            listener(Event::Bytes { task: "Hashing the model", done, total });
        }
    };
    let hash = hash_files(Sha256::new(), files, progress).await?;
    // A cache that cannot be written costs time at the next start, and nothing else.
    let _ = write_bytes(&note, hash.as_bytes());
    Ok(hash)
}

/// Text that changes whenever one of `files` does.
pub(super) fn state(files: &[PathBuf]) -> Result<String> {
    let line = |file: &PathBuf| {
        let found = fs::metadata(file)?;
        // A copy can keep the time of the last write, but not that of the last change of any kind.
        #[cfg(unix)]
        let changed = std::os::unix::fs::MetadataExt::ctime(&found);
        #[cfg(not(unix))]
        let changed = found.created().ok();
        Ok(format!("{:?} {} {:?} {changed:?}\n", fs::canonicalize(file)?, found.len(), found.modified()?))
    };
    files.iter().map(|file| line(file).map_err(|cause: std::io::Error| Error::reading(file, cause))).collect()
}

/// Where the model `name` is kept in `quantization`. `origin` is any text that stands for its weights.
pub(super) fn converted(name: &str, quantization: &str, origin: &str) -> PathBuf {
    let folder = format!("{name}-{}", short_hash(&format!("{} {origin}", convert::VERSION)));
    assets().join("models").join(folder).join(format!("{name}-{quantization}.gguf"))
}

fn short_hash(text: &str) -> String {
    hex(&Sha256::digest(text)[..8])
}
