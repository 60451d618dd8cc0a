//! Model files from the Hub, kept in the cache that the official client uses, and in its layout.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, HeaderMap, RANGE};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::upload::RepositoryName;
use super::{Hub, home, setting};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::write_bytes;
use crate::http::{self, Request, Transport};
use crate::text::{excerpt, hex};

/// Failures in a row, with no byte gained, before a request is given up.
const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MAX_LISTING_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 5;

/// Whether `HF_HUB_OFFLINE` confines us to the cache.
pub(crate) fn is_offline() -> bool {
    setting("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// Our part of the Hugging Face cache for files that are made from downloaded ones.
pub(crate) fn assets() -> PathBuf {
    setting("HF_ASSETS_CACHE").map_or_else(|| home().join("assets"), PathBuf::from).join("llmcalc")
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
            let cache = setting("HF_HUB_CACHE").or_else(|| setting("HUGGINGFACE_HUB_CACHE"));
            let cache = cache.map_or_else(|| home().join("hub"), PathBuf::from);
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

/// Takes the lock that `path` stands for, until the file is dropped. `work` names what it guards.
pub(crate) async fn lock(path: &Path, work: &str, listener: &Listener) -> Result<File> {
    let open = || create_parent(path).and_then(|()| File::options().create(true).append(true).open(path));
    let file = open().map_err(|cause| Error::writing(path, cause))?;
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

/// What the Hub says of a file's content.
struct Blob {
    /// SHA-256 for a large file, and git's SHA-1 for the rest.
    hash: String,
    size: u64,
}

/// Why an attempt failed.
enum Fault {
    /// It may pass, perhaps after the wait that the Hub asked for.
    Passing(String, Option<Duration>),
    Lasting(Error),
}

impl From<Transport> for Fault {
    fn from(cause: Transport) -> Self {
        Self::Passing(cause.to_string(), None)
    }
}

type Attempt<T> = std::result::Result<T, Fault>;

impl Hub {
    /// The newest commit of `repository`, and its files.
    pub(crate) async fn model_revision(&self, repository: &Repository) -> Result<Revision> {
        #[derive(Deserialize)]
        struct Listing {
            sha: String,
            siblings: Vec<Sibling>,
        }
        #[derive(Deserialize)]
        struct Sibling {
            rfilename: String,
        }
        let url = self.address_of(&format!("api/models/{}/revision/main", repository.id));
        let list = async || {
            let request = Request::new(Method::GET, url.clone());
            let fetched =
                self.http.fetch(request, self.token.as_ref(), MAX_LISTING_BYTES, patience()).await?;
            self.check_status(fetched.status, &fetched.headers, repository)?;
            let listing = serde_json::from_slice::<Listing>(&fetched.body).ok();
            listing.filter(|listing| is_hash(&listing.sha)).ok_or_else(|| unlike_the_hub(&repository.id))
        };
        let listing = persist(&repository.id, || 0, list).await?;
        let files = listing.siblings.into_iter().map(|file| file.rfilename).filter(|file| is_inside(file));
        Ok(Revision { commit: listing.sha, files: files.collect() })
    }

    /// Puts `file` in the snapshot of `commit`, unless it is there. A download that was cut off goes on
    /// where it stopped, and the file gets its name only once its hash is right.
    pub(crate) async fn download(
        &self,
        repository: &Repository,
        commit: &str,
        file: &str,
        listener: &Listener,
    ) -> Result<()> {
        let link = repository.snapshot(commit).join(file);
        if link.is_file() {
            return Ok(());
        }
        let name = format!("{}/{}", repository.id, excerpt(file, 200));
        let url = self.address_of(&format!("{}/resolve/{commit}/{file}", repository.id));
        let blob = persist(&name, || 0, async || self.describe_blob(url.clone(), repository).await).await?;
        let lock_path = repository.locks.join(format!("{}.lock", blob.hash));
        let _lock = lock(&lock_path, &format!("downloading {name}"), listener).await?;
        let whole = repository.folder.join("blobs").join(&blob.hash);
        if link.is_file() {
            return Ok(());
        }
        if !whole.is_file() {
            let part = whole.with_extension("incomplete");
            let task = format!("Downloading {}", excerpt(file, 200));
            let progress = |done| listener(Event::Bytes { task: &task, done, total: blob.size });
            let length = || fs::metadata(&part).map_or(0, |part| part.len());
            // The damage may be in what an earlier run left, so a second try starts from nothing.
            for is_last_try in [false, true] {
                persist(&name, length, async || self.append(&url, &blob, &part, repository, &progress).await)
                    .await?;
                if blob.is_in(&part).await? {
                    break;
                }
                fs::remove_file(&part).map_err(|cause| Error::writing(&part, cause))?;
                if is_last_try {
                    return Err(Error::failed(format!(
                        "{name}: the download does not have the hash that the Hub gave, and was deleted; \
                         check any proxy or HF_ENDPOINT, and run the command again"
                    )));
                }
            }
            fs::rename(&part, &whole).map_err(|cause| Error::writing(&whole, cause))?;
        }
        link_blob(&whole, &link, file).map_err(|cause| Error::writing(&link, cause))
    }

    fn address_of(&self, path: &str) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path.split('/'));
        }
        url
    }

    /// The Hub's last word on a file is in the reply that sends us elsewhere, or else in the final one.
    async fn describe_blob(&self, mut url: Url, repository: &Repository) -> Attempt<Blob> {
        for _ in 0..=MAX_REDIRECTS {
            let request = Request::new(Method::HEAD, url).header("accept-encoding", "identity");
            let response = in_time(self.http.send_once(request, self.token.as_ref())).await?;
            let headers = response.headers();
            let header = |name: &str| headers.get(name)?.to_str().ok();
            let target = http::redirect_target(&response);
            match target.clone().filter(|_| header("x-linked-etag").is_none()) {
                Some(target) => url = target,
                None => {
                    if target.is_none() {
                        self.check_status(response.status(), headers, repository)?;
                    }
                    let hash = header("x-linked-etag").or_else(|| header("etag"));
                    let hash = hash.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
                    let own_size = || header(CONTENT_LENGTH.as_str()).filter(|_| target.is_none());
                    let size = header("x-linked-size").or_else(own_size).and_then(|size| size.parse().ok());
                    let found = hash.filter(|hash| is_hash(hash)).zip(size);
                    let blob = found.map(|(hash, size)| Blob { hash: hash.into(), size });
                    return blob.ok_or_else(|| unlike_the_hub(&repository.id));
                }
            }
        }
        Err(unlike_the_hub(&repository.id))
    }

    /// Adds to `part` what it lacks of `blob`. It asks the Hub each time, because the storage
    /// addresses that the Hub redirects to expire.
    async fn append(
        &self,
        url: &Url,
        blob: &Blob,
        part: &Path,
        repository: &Repository,
        progress: &impl Fn(u64),
    ) -> Attempt<()> {
        let unwritable = |cause| Fault::Lasting(Error::writing(part, cause));
        create_parent(part).map_err(unwritable)?;
        let mut file = File::options().create(true).append(true).open(part).map_err(unwritable)?;
        let mut done = file.metadata().map_err(unwritable)?.len();
        if done >= blob.size {
            return Ok(());
        }
        let mut request = Request::new(Method::GET, url.clone()).header("accept-encoding", "identity");
        if let (1.., Ok(range)) = (done, format!("bytes={done}-").parse()) {
            request.headers.insert(RANGE, range);
        }
        let mut response = in_time(self.http.send(request, self.token.as_ref())).await?;
        self.check_status(response.status(), response.headers(), repository)?;
        let range = response.headers().get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
        let continues = range.is_none_or(|range| range.starts_with(&format!("bytes {done}-")));
        if response.status() != StatusCode::PARTIAL_CONTENT || !continues {
            file.set_len(0).map_err(unwritable)?;
            done = 0;
        }
        while done < blob.size {
            let chunk = in_time(async { Ok(response.chunk().await?) }).await?;
            let chunk = chunk.ok_or_else(|| Fault::Passing("the file ended early".into(), None))?;
            file.write_all(&chunk).map_err(unwritable)?;
            done += chunk.len() as u64;
            progress(done.min(blob.size));
        }
        file.sync_data().map_err(unwritable)
    }

    fn check_status(&self, status: StatusCode, headers: &HeaderMap, repository: &Repository) -> Attempt<()> {
        let id = &repository.id;
        let token = match self.token {
            Some(_) => "check that your token may read it (`hf auth login` renews one)",
            None => "set HF_TOKEN",
        };
        let is_gated = headers.get("x-error-code").is_some_and(|code| code == "GatedRepo");
        Err(match status.as_u16() {
            200..=299 => return Ok(()),
            408 | 429 | 500.. => {
                Fault::Passing(format!("the Hub answered {status}"), super::asked_wait(status, headers))
            }
            _ if is_gated => Fault::Lasting(Error::input(format!(
                "{id} is gated; accept its terms on its Hugging Face page, and {token}"
            ))),
            401 | 403 | 404 => Fault::Lasting(Error::input(format!(
                "{id}: the Hub answered {status}; check the name, and if the model is private or gated, {token}"
            ))),
            _ => Fault::Lasting(Error::failed(format!(
                "{id}: the Hub answered {status}; check any proxy or HF_ENDPOINT, and run the command again"
            ))),
        })
    }
}

impl Blob {
    async fn is_in(&self, path: &Path) -> Result<bool> {
        let files = vec![path.to_owned()];
        let hash = if self.hash.len() == 64 {
            hash_files(Sha256::new(), files, |_| ()).await
        } else {
            hash_files(Sha1::new_with_prefix(format!("blob {}\0", self.size)), files, |_| ()).await
        };
        Ok(hash? == self.hash)
    }
}

/// Repeats `attempt` while its faults may pass. Failures are forgiven when `gained` reaches a new high.
async fn persist<T, F: Future<Output = Attempt<T>>>(
    name: &str,
    gained: impl Fn() -> u64,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let (mut failures, mut highest) = (0, gained());
    loop {
        let (cause, wait) = match attempt().await {
            Ok(value) => return Ok(value),
            Err(Fault::Lasting(error)) => return Err(error),
            Err(Fault::Passing(cause, wait)) => (cause, wait),
        };
        failures = if gained() > highest { 1 } else { failures + 1 };
        highest = highest.max(gained());
        if failures == ATTEMPTS || wait.is_some_and(|wait| wait > LONGEST_WAIT) {
            return Err(Error::failed(format!(
                "{name}: cannot download it: {cause}; check the network and run the command again, \
                 which keeps what has arrived"
            )));
        }
        tokio::time::sleep(wait.unwrap_or_else(|| http::backoff(FIRST_WAIT, failures))).await;
    }
}

/// How long the Hub may stay silent.
fn patience() -> Duration {
    let seconds = setting("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.trim().parse::<u32>().ok());
    Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(30).into())
}

async fn in_time<T>(work: impl Future<Output = std::result::Result<T, Transport>>) -> Attempt<T> {
    let limit = patience();
    Ok(tokio::time::timeout(limit, work).await.unwrap_or(Err(Transport::Deadline(limit)))?)
}

fn unlike_the_hub(id: &str) -> Fault {
    Fault::Lasting(Error::failed(format!(
        "{id}: the reply is not one that the Hugging Face Hub gives; check any proxy or HF_ENDPOINT"
    )))
}

/// Gives `blob` the name `link`, which is `file` inside a snapshot.
fn link_blob(blob: &Path, link: &Path, file: &str) -> io::Result<()> {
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

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Hashes become file names, so nothing else may pass for one.
fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether `name`, joined to a folder, stays inside it on every system.
pub(crate) fn is_inside(name: &str) -> bool {
    name.split('/').all(|part| !matches!(part, "" | "." | "..")) && !name.contains(['\\', ':', '\0'])
}
