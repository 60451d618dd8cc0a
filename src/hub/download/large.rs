//! Waiting on large files without blocking the runtime: for another program's lock, and for a hash.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::Digest;

use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::create_parent;
use crate::text::hex;

/// Takes the lock that `path` stands for, until the file is dropped. `work` names what it guards.
pub(crate) async fn lock(path: &Path, work: &str, listener: &Listener) -> Result<File> {
    let open = || create_parent(path).and_then(|()| File::options().create(true).append(true).open(path));
    let file = open().map_err(|cause| Error::writing(path, cause))?;
    // As the official client does, so that colleagues can share a cache. Only the file's owner may do this.
    #[cfg(unix)]
    let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o664));
    let mut note = Some(format!("Waiting for another program that is {work}"));
    // A file system without locks gives another error. The hash check then still catches a clash.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if let Some(note) = note.take() {
            listener(Event::Note(&note));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(file)
}

/// The hash of `start` followed by `files`, made off the runtime's thread. `progress` gets each count
/// of bytes so far.
pub(crate) async fn hash_files<D: Digest + Send + 'static>(
    start: D,
    files: Vec<PathBuf>,
    progress: impl Fn(u64) + Send + 'static,
) -> Result<String> {
    let (hash, hashed) = tokio::sync::oneshot::channel();
    let work = move |is_wanted: &dyn Fn() -> bool| {
        let (mut digest, mut buffer, mut done) = (start, vec![0; 4 << 20], 0);
        for path in &files {
            let mut file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
            // A runtime that shuts down waits for this task, which must not delay an interrupt.
            while is_wanted() {
                let count = file.read(&mut buffer).map_err(|cause| Error::reading(path, cause))?;
                if count == 0 {
                    break;
                }
                digest.update(&buffer[..count]);
                done += count as u64;
                progress(done);
            }
        }
        Ok(hex(&digest.finalize()))
    };
    tokio::task::spawn_blocking(move || {
        let result = work(&|| !hash.is_closed());
        hash.send(result)
    });
    hashed.await.map_err(|_| Error::failed("hashing a model file was cut short; run the command again"))?
}
