//! Files here and on the Hub, and whether they hold the same bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use reqwest::header::RANGE;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Repository;
use super::request::PATIENCE;
use crate::error::{Error, Result};
use crate::files::create_parent;
use crate::http::{self, Request, within};
use crate::hub::{MAX_REPLY, git_hasher};
use crate::text::hex;

/// The first `length` bytes of a file here. The file may be growing.
#[derive(Debug, Clone)]
pub(crate) struct Content {
    pub(crate) path: PathBuf,
    pub(crate) length: u64,
}

/// A file on the Hub, at one commit.
#[derive(Debug, Clone)]
pub(crate) struct Remote {
    pub(crate) path: String,
    pub(crate) length: u64,
    /// The SHA-256 of a file in large-file storage, and git's SHA-1 of any other.
    pub(crate) hash: String,
    large: bool,
    commit: String,
}

#[derive(Deserialize)]
pub(super) struct TreeEntry {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    #[serde(default)]
    size: u64,
    #[serde(default)]
    oid: String,
    lfs: Option<Pointer>,
}

#[derive(Deserialize)]
struct Pointer {
    oid: String,
    size: u64,
}

impl TreeEntry {
    pub(super) fn file(self, commit: &str) -> Option<Remote> {
        let large = self.lfs.is_some();
        let (hash, length) = self.lfs.map_or((self.oid, self.size), |pointer| (pointer.oid, pointer.size));
        (self.kind == "file").then(|| Remote { path: self.path, length, hash, large, commit: commit.into() })
    }
}

impl Content {
    pub(super) fn open(&self, range: Range<u64>) -> Result<io::Take<File>> {
        let mut file = File::open(&self.path).map_err(|cause| Error::reading(&self.path, cause))?;
        file.seek(SeekFrom::Start(range.start)).map_err(|cause| Error::reading(&self.path, cause))?;
        Ok(file.take(range.end - range.start))
    }

    /// Hands `take` the first `length` bytes, in chunks whose lengths but the last are multiples of three.
    pub(super) fn each_chunk(&self, length: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
        let (mut file, mut buffer) = (self.open(0..length)?, vec![0; length.min(3 << 16) as usize]);
        while file.limit() > 0 {
            let chunk = &mut buffer[..file.limit().min(3 << 16) as usize];
            file.read_exact(chunk).map_err(|cause| Error::reading(&self.path, cause))?;
            take(chunk);
        }
        Ok(())
    }

    fn hash(&self, length: u64, mut hasher: impl Digest) -> Result<String> {
        self.each_chunk(length, |chunk| hasher.update(chunk))?;
        Ok(hex(&hasher.finalize()))
    }

    pub(super) fn sha256(&self) -> Result<String> {
        self.hash(self.length, Sha256::new())
    }

    /// Whether all of `remote` is the beginning of this, or all of this. Nothing is downloaded.
    pub(crate) fn starts_with(&self, remote: &Remote) -> Result<bool> {
        let hash = match remote.large {
            _ if remote.length > self.length => return Ok(false),
            true => self.hash(remote.length, Sha256::new())?,
            false => self.hash(remote.length, git_hasher(remote.length))?,
        };
        Ok(hash == remote.hash)
    }
}

impl Repository {
    /// Whether the shorter of the two is the beginning of the longer.
    pub(crate) async fn agree(&self, content: &Content, remote: &Remote) -> Result<bool> {
        if remote.length <= content.length {
            return content.starts_with(remote);
        }
        let start =
            self.download(remote, 0..content.length, |hash: &mut Sha256, chunk| hash.update(chunk)).await?;
        Ok(hex(&start.finalize()) == content.sha256()?)
    }

    /// Some of a file's bytes.
    pub(crate) async fn read(&self, remote: &Remote, range: Range<u64>) -> Result<Vec<u8>> {
        if range.end - range.start > MAX_REPLY as u64 {
            return Err(self.failure(&format!("read {}", remote.path), "it is too large to be llmcalc's"));
        }
        self.download(remote, range, |bytes: &mut Vec<u8>, chunk| bytes.extend(chunk)).await
    }

    /// Copies a file to `path`, a part at a time.
    pub(crate) async fn save(&self, remote: &Remote, path: &Path) -> Result<()> {
        let unwritable = |cause| Error::writing(path, cause);
        create_parent(path).map_err(unwritable)?;
        let mut file = File::create(path).map_err(unwritable)?;
        for start in (0..remote.length).step_by(MAX_REPLY) {
            let part = self.read(remote, start..remote.length.min(start + MAX_REPLY as u64)).await?;
            file.write_all(&part).map_err(unwritable)?;
        }
        Ok(())
    }

    /// Feeds `range` of a file to a sink, which starts afresh with each attempt.
    async fn download<S: Default>(
        &self,
        remote: &Remote,
        range: Range<u64>,
        feed: impl Fn(&mut S, &[u8]),
    ) -> Result<S> {
        if range.is_empty() {
            return Ok(S::default());
        }
        let task = format!("read {}", remote.path);
        let mut segments = vec!["datasets", &self.name.owner, &self.name.name, "resolve", &remote.commit];
        segments.extend(remote.path.split('/'));
        let mut request =
            Request::new(Method::GET, self.hub.url(segments)).header("accept-encoding", "identity");
        if range != (0..remote.length) {
            let bytes = format!("bytes={}-{}", range.start, range.end - 1).parse().ok();
            request.headers.extend(bytes.map(|bytes| (RANGE, bytes)));
        }
        let attempt = async || {
            let send = self.hub.http.send(request.clone(), self.hub.token.as_ref());
            let mut response = within(PATIENCE, send).await?;
            if !response.status().is_success() {
                let refusal = within(PATIENCE, http::read_whole(response, MAX_REPLY)).await?;
                return Err(self.refusal(&task, &self.settled(refusal)?).into());
            }
            // A server that ignores the range sends the file from its start.
            let mut at = if response.status() == StatusCode::PARTIAL_CONTENT { range.start } else { 0 };
            let mut sink = S::default();
            while at < range.end {
                let chunk = http::next_chunk(&mut response, PATIENCE).await?;
                let inside = |offset: u64| offset.saturating_sub(at).min(chunk.len() as u64) as usize;
                feed(&mut sink, &chunk[inside(range.start)..inside(range.end)]);
                at += chunk.len() as u64;
            }
            Ok(sink)
        };
        self.persist(&task, attempt).await
    }
}
