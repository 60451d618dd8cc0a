//! Model files from the Hub, fetched into its cache.

mod cache;
mod large;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, HeaderMap, RANGE};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use sha2::{Digest, Sha256};

pub(crate) use self::cache::{Repository, Revision, assets, files_under, is_inside, is_offline};
use self::cache::{is_hash, link_blob};
pub(crate) use self::large::{hash_files, lock};
use super::retry::{Attempt, AttemptError, Retries, TransientError};
use super::{Hub, MAX_REPLY, git_hasher, setting};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::create_parent;
use crate::http::{self, MAX_REDIRECTS, Request, within};
use crate::text::excerpt;

/// Failures in a row, with no byte gained, before a request is given up.
const ATTEMPTS: u32 = 4;
/// The most bytes in one request. The Hub's storage refuses to send a very large file whole.
const LONGEST_RANGE: u64 = 10 << 30;

/// What the Hub says of a file's content.
struct Blob {
    /// SHA-256 for a large file, and git's SHA-1 for the rest.
    hash: String,
    size: u64,
}

impl Hub {
    /// The newest commit of `repository`, and its files.
    pub(crate) async fn model_revision(
        &self,
        repository: &Repository,
        listener: &Listener,
    ) -> Result<Revision> {
        #[derive(Deserialize)]
        struct Listing {
            sha: String,
            siblings: Vec<Sibling>,
        }
        #[derive(Deserialize)]
        struct Sibling {
            rfilename: String,
        }
        let url = self.url(format!("api/models/{}/revision/main", repository.id).split('/'));
        let list = async || {
            let request = Request::new(Method::GET, url.clone());
            let fetched = self.http.fetch(request, self.token.as_ref(), MAX_REPLY, patience()).await?;
            self.check_status(fetched.status, &fetched.headers, repository)?;
            let listing = serde_json::from_slice::<Listing>(&fetched.body).ok();
            listing.filter(|listing| is_hash(&listing.sha)).ok_or_else(|| unlike_the_hub(&repository.id))
        };
        let listing = retries(&repository.id, listener).persist(|| 0, list).await?;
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
        let url = self.url(format!("{}/resolve/{commit}/{file}", repository.id).split('/'));
        let retries = retries(&name, listener);
        let blob = retries.persist(|| 0, || self.describe_blob(url.clone(), repository)).await?;
        let (whole, lock_path) = repository.blob(&blob.hash);
        let _lock = lock(&lock_path, &format!("downloading {name}"), listener).await?;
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
                while !retries
                    .persist(length, || self.append(&url, &blob, &part, repository, &progress))
                    .await?
                {}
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

    /// Asks for a file's hash and size. The Hub gives them with its redirect to storage, or else in the
    /// final response.
    async fn describe_blob(&self, mut url: Url, repository: &Repository) -> Attempt<Blob> {
        for _ in 0..=MAX_REDIRECTS {
            let request = Request::new(Method::HEAD, url).header("accept-encoding", "identity");
            let response = within(patience(), self.http.send_once(request, self.token.as_ref())).await?;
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

    /// Adds the next range of `blob` to `part`, and says whether that is then whole. It asks the Hub
    /// each time, because the storage addresses that the Hub redirects to expire.
    async fn append(
        &self,
        url: &Url,
        blob: &Blob,
        part: &Path,
        repository: &Repository,
        progress: &impl Fn(u64),
    ) -> Attempt<bool> {
        let unwritable = |cause| AttemptError::Permanent(Error::writing(part, cause));
        create_parent(part).map_err(unwritable)?;
        let mut file = File::options().create(true).append(true).open(part).map_err(unwritable)?;
        let mut done = file.metadata().map_err(unwritable)?.len();
        if done >= blob.size {
            return Ok(true);
        }
        let mut request = Request::new(Method::GET, url.clone()).header("accept-encoding", "identity");
        let (range, mut end) = next_range(done, blob.size);
        request.headers.extend(range.parse().ok().map(|range| (RANGE, range)));
        let mut response = within(patience(), self.http.send(request, self.token.as_ref())).await?;
        self.check_status(response.status(), response.headers(), repository)?;
        let range = response.headers().get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
        let continues = range.is_none_or(|range| range.starts_with(&format!("bytes {done}-")));
        if response.status() != StatusCode::PARTIAL_CONTENT || !continues {
            file.set_len(0).map_err(unwritable)?;
            (done, end) = (0, blob.size);
        }
        while done < end {
            let chunk = http::next_chunk(&mut response, patience()).await?;
            file.write_all(&chunk).map_err(unwritable)?;
            done += chunk.len() as u64;
            progress(done.min(blob.size));
        }
        file.sync_data().map_err(unwritable)?;
        Ok(done >= blob.size)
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
            408 | 429 | 500.. => AttemptError::Transient(TransientError::answered(
                format!("the Hub answered {status}"),
                status,
                headers,
            )),
            _ if is_gated => AttemptError::Permanent(Error::input(format!(
                "{id} is gated; accept its terms on its Hugging Face page, and {token}"
            ))),
            401 | 403 | 404 => AttemptError::Permanent(Error::input(format!(
                "{id}: the Hub answered {status}; check the name, and if the model is private or gated, {token}"
            ))),
            _ => AttemptError::Permanent(Error::failed(format!(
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
            hash_files(git_hasher(self.size), files, |_| ()).await
        };
        Ok(hash? == self.hash)
    }
}

/// The `Range` header for a file of `size` bytes of which `done` are here, and where that range ends.
fn next_range(done: u64, size: u64) -> (String, u64) {
    match done.checked_add(LONGEST_RANGE).filter(|end| *end < size) {
        Some(end) => (format!("bytes={done}-{}", end - 1), end),
        None => (format!("bytes={done}-"), size),
    }
}

fn retries<'a>(name: &'a str, listener: &'a Listener) -> Retries<'a> {
    Retries { subject: name, task: "download it", attempts: ATTEMPTS, listener }
}

/// How long the Hub may stay silent.
fn patience() -> Duration {
    let seconds = setting("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.trim().parse::<u32>().ok());
    Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(30).into())
}

fn unlike_the_hub(id: &str) -> AttemptError {
    AttemptError::Permanent(Error::failed(format!(
        "{id}: the reply is not one that the Hugging Face Hub gives; check any proxy or HF_ENDPOINT"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_very_large_file_is_asked_for_in_ranges_that_leave_no_gap() {
        let size = 15 << 30;
        assert_eq!(next_range(0, size), ("bytes=0-10737418239".into(), 10 << 30));
        assert_eq!(next_range(10 << 30, size), ("bytes=10737418240-".into(), size));
    }
}
