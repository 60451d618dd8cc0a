//! Files here and on the Hub, and whether they hold the same bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use reqwest::header::RANGE;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::Repository;
use super::request::{Attempt, MAX_REPLY, PATIENCE};
use crate::error::{Error, Result};
use crate::http::{self, Fetched, Request, Transport};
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

    /// Hands `take` the first `length` bytes, in pieces whose lengths but the last are multiples of three.
    pub(super) fn each_piece(&self, length: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
        let (mut file, mut buffer) = (self.open(0..length)?, vec![0; length.min(3 << 16) as usize]);
        while file.limit() > 0 {
            let piece = &mut buffer[..file.limit().min(3 << 16) as usize];
            file.read_exact(piece).map_err(|cause| Error::reading(&self.path, cause))?;
            take(piece);
        }
        Ok(())
    }

    fn hash(&self, length: u64, mut hasher: impl Digest) -> Result<String> {
        self.each_piece(length, |piece| hasher.update(piece))?;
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
            false => self.hash(remote.length, Sha1::new_with_prefix(format!("blob {}\0", remote.length)))?,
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
            self.download(remote, 0..content.length, |hash: &mut Sha256, piece| hash.update(piece)).await?;
        Ok(hex(&start.finalize()) == content.sha256()?)
    }

    /// Some of a file's bytes.
    pub(crate) async fn read(&self, remote: &Remote, range: Range<u64>) -> Result<Vec<u8>> {
        if range.end - range.start > MAX_REPLY as u64 {
            return Err(self.failure(&format!("read {}", remote.path), "it is too large to be llmcalc's"));
        }
        self.download(remote, range, |bytes: &mut Vec<u8>, piece| bytes.extend(piece)).await
    }

    /// Copies a file to `path`, a part at a time.
    pub(crate) async fn save(&self, remote: &Remote, path: &Path) -> Result<()> {
        let unwritable = |cause| Error::writing(path, cause);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unwritable)?;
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
        let (task, mut sink) = (format!("read {}", remote.path), S::default());
        if range.is_empty() {
            return Ok(sink);
        }
        let mut segments = vec!["datasets", &self.name.owner, &self.name.name, "resolve", &remote.commit];
        segments.extend(remote.path.split('/'));
        let mut request =
            Request::new(Method::GET, self.url(&segments)).header("accept-encoding", "identity");
        if range != (0..remote.length) {
            let bytes = format!("bytes={}-{}", range.start, range.end - 1).parse().ok();
            request.headers.extend(bytes.map(|bytes| (RANGE, bytes)));
        }
        let attempt = async || {
            sink = S::default();
            Ok(self.stream(request.clone(), &range, |piece| feed(&mut sink, piece)).await)
        };
        self.expect_success(&task, &self.persist(&task, attempt).await?)?;
        Ok(sink)
    }

    async fn stream(&self, request: Request, range: &Range<u64>, mut take: impl FnMut(&[u8])) -> Attempt {
        let mut response = in_time(self.hub.http.send(request, self.hub.token.as_ref())).await??;
        let status = response.status();
        if !status.is_success() {
            return in_time(http::read_whole(response, MAX_REPLY)).await?;
        }
        // A server that ignores the range sends the file from its start.
        let mut at = if status == StatusCode::PARTIAL_CONTENT { range.start } else { 0 };
        while at < range.end {
            let piece =
                in_time(response.chunk()).await??.ok_or(Transport::Broken("the file ended early".into()))?;
            let within = |offset: u64| offset.saturating_sub(at).min(piece.len() as u64) as usize;
            take(&piece[within(range.start)..within(range.end)]);
            at += piece.len() as u64;
        }
        Ok(Fetched { status, headers: Default::default(), body: Vec::new() })
    }
}

pub(super) async fn in_time<T>(work: impl Future<Output = T>) -> std::result::Result<T, Transport> {
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| Transport::Deadline(PATIENCE))
}
