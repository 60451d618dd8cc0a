//! The cache that the official client uses, and in its layout.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::Result;
use crate::files::{create_parent, write_bytes};
use crate::hub::{RepositoryName, home, path_setting, setting};

/// Whether `HF_HUB_OFFLINE` confines us to the cache.
pub(crate) fn is_offline() -> bool {
    setting("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// Our part of the Hugging Face cache for files that are made from downloaded ones.
pub(crate) fn assets() -> PathBuf {
    path_setting("HF_ASSETS_CACHE").unwrap_or_else(|| home().join("assets")).join("llmcalc")
}

/// A model repository, and its place in the cache.
pub(crate) struct Repository {
    /// `OWNER/NAME`.
    pub(crate) id: String,
    folder: PathBuf,
    locks: PathBuf,
}

/// A commit, and the files that it has on the Hub or in the cache.
pub(crate) struct Revision {
    pub(crate) commit: String,
    pub(crate) files: Vec<String>,
}

impl Repository {
    /// `None` unless `id` has the form `OWNER/NAME`.
    pub(crate) fn new(id: &str) -> Option<Self> {
        let (owner, name) = id.split_once('/')?;
        id.parse::<RepositoryName>().is_ok().then(|| {
            let cache = path_setting("HF_HUB_CACHE").or_else(|| path_setting("HUGGINGFACE_HUB_CACHE"));
            let cache = cache.unwrap_or_else(|| home().join("hub"));
            let folder = format!("models--{owner}--{name}");
            Self { id: id.into(), locks: cache.join(".locks").join(&folder), folder: cache.join(folder) }
        })
    }

    /// The folder with the cached files of `commit`.
    pub(crate) fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// What the cache has of the commit that `main` was at when it was last downloaded from.
    pub(crate) fn cached(&self) -> Option<Revision> {
        let commit = fs::read_to_string(self.folder.join("refs/main")).ok()?.trim().to_owned();
        is_hash(&commit).then(|| Revision { files: files_under(&self.snapshot(&commit)), commit })
    }

    /// Makes `commit` the one that [`Self::cached`] gives.
    pub(crate) fn remember(&self, commit: &str) -> Result<()> {
        write_bytes(&self.folder.join("refs/main"), commit.as_bytes())
    }

    /// Where the content with this hash is kept, and the lock on downloading it.
    pub(super) fn blob(&self, hash: &str) -> (PathBuf, PathBuf) {
        (self.folder.join("blobs").join(hash), self.locks.join(format!("{hash}.lock")))
    }
}

/// The files in `folder` and one level down, where large models keep their parts, with `/` in names.
pub(crate) fn files_under(folder: &Path) -> Vec<String> {
    let names = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| !name.starts_with('.'))
    };
    let below =
        |name: &String| names(&folder.join(name)).map(|file| format!("{name}/{file}")).collect::<Vec<_>>();
    let all = names(folder).flat_map(|name| below(&name).into_iter().chain([name]));
    let mut files: Vec<_> = all.filter(|name| folder.join(name).is_file()).collect();
    files.sort();
    files
}

/// Gives `blob` the name `link`, which is `file` inside a snapshot.
pub(super) fn link_blob(blob: &Path, link: &Path, file: &str) -> io::Result<()> {
    create_parent(link)?;
    // A link whose blob was deleted is in the way.
    let _ = fs::remove_file(link);
    let up = "../".repeat(file.split('/').count() + 1);
    let target = Path::new(&up).join("blobs").join(blob.file_name().unwrap_or_default());
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(target, link);
    linked.or_else(|_| fs::hard_link(blob, link)).or_else(|_| fs::rename(blob, link))
}

/// Hashes become file names, so nothing else may pass for one.
pub(super) fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether `name`, joined to a folder, stays inside it on every system.
pub(crate) fn is_inside(name: &str) -> bool {
    name.split('/').all(|part| !matches!(part, "" | "." | "..")) && !name.contains(['\\', ':', '\0'])
}
