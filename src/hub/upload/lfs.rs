//! Large-file storage. Its addresses are signed, and never get the token.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use reqwest::header::ETAG;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{PATIENCE, post};
use super::{BRANCH, Content, Repository};
use crate::error::Result;
use crate::events::Event;
use crate::http::{self, Fetched, Request, Transport};
use crate::hub::MAX_REPLY;

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
/// Signed addresses expire, so they are asked for shortly before they are used.
const OBJECTS_AT_ONCE: usize = 16;

/// A file that goes to storage.
pub(super) struct Object<'a> {
    pub(super) name: &'a str,
    pub(super) content: &'a Content,
    pub(super) sha256: String,
}

#[derive(Deserialize)]
struct Instructions {
    objects: Vec<Instruction>,
}

#[derive(Deserialize)]
struct Instruction {
    oid: String,
    actions: Option<Actions>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Actions {
    upload: Option<Action>,
    verify: Option<Action>,
}

#[derive(Deserialize)]
struct Action {
    href: String,
    header: Option<BTreeMap<String, Value>>,
}

impl Object<'_> {
    fn json(&self) -> Value {
        json!({"oid": self.sha256, "size": self.content.length})
    }
}

impl Repository {
    /// Sends the objects that the storage does not have yet.
    pub(super) async fn store(&self, objects: &[Object<'_>]) -> Result<()> {
        let total = objects.iter().map(|object| object.content.length).sum();
        let progress = |done| (self.listener)(Event::Bytes { task: "Uploading", done, total });
        let git = format!("{}.git", self.name.name);
        let url = self.hub.url(["datasets", &self.name.owner, &git, "info", "lfs", "objects", "batch"]);
        let mut done = 0;
        for group in objects.chunks(OBJECTS_AT_ONCE) {
            let task = "prepare the upload";
            let body = json!({
                "operation": "upload",
                "transfers": ["basic", "multipart"],
                "hash_algo": "sha256",
                "ref": {"name": BRANCH},
                "objects": group.iter().map(Object::json).collect::<Vec<_>>(),
            });
            let Instructions { objects } =
                self.json(task, &self.ask(task, lfs_post(url.clone(), &body)).await?)?;
            for object in group {
                let instruction = objects.iter().find(|instruction| instruction.oid == object.sha256);
                self.store_one(object, instruction, &|sent| progress(done + sent)).await?;
                done += object.content.length;
                progress(done);
            }
        }
        Ok(())
    }

    async fn store_one(
        &self,
        object: &Object<'_>,
        instruction: Option<&Instruction>,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let task = &format!("upload {}", object.name);
        let odd = |what: &str| self.failure(task, &format!("{what}; run the same command again later"));
        let address = |href: &str| {
            self.hub.endpoint.join(href).map_err(|_| odd("the Hub named no valid address for it"))
        };
        let instruction = instruction.ok_or_else(|| odd("the Hub did not say where it goes"))?;
        if let Some(error) = &instruction.error {
            let said = self.cleaned(error["message"].as_str().unwrap_or("refused"));
            return Err(self.failure(task, &format!("{said}; check the account's storage limits")));
        }
        let Some(Actions { upload: Some(upload), verify }) = &instruction.actions else { return Ok(()) };
        let (length, header) = (object.content.length, upload.header.clone().unwrap_or_default());
        if let Some(size) = header.get("chunk_size") {
            let size = size.as_u64().or_else(|| size.as_str()?.parse().ok()).filter(|size| *size > 0);
            let hrefs: BTreeMap<u64, _> =
                header.iter().filter_map(|(key, href)| Some((key.parse().ok()?, href.as_str()?))).collect();
            let size = size.filter(|size| length.div_ceil(*size) == hrefs.len() as u64);
            let size = size.ok_or_else(|| odd("the parts that the Hub asks for do not add up to it"))?;
            let mut parts = Vec::new();
            for (index, href) in (0..).zip(hrefs.values()) {
                let range = index * size..length.min((index + 1) * size);
                let reply = self.put(task, address(href)?, object.content, range, progress).await?;
                let etag = reply.headers.get(ETAG).and_then(|etag| etag.to_str().ok());
                parts.push(
                    json!({"partNumber": index + 1, "etag": etag.ok_or_else(|| odd("a part got no ETag"))?}),
                );
            }
            let request = lfs_post(address(&upload.href)?, &json!({"oid": object.sha256, "parts": parts}));
            self.stored(task, self.fetch(task, request, None).await?)?;
        } else {
            self.put(task, address(&upload.href)?, object.content, 0..length, progress).await?;
        }
        match verify {
            Some(verify) => self
                .expect_success(task, &self.ask(task, post(address(&verify.href)?, &object.json())).await?),
            None => Ok(()),
        }
    }

    async fn put(
        &self,
        task: &str,
        url: Url,
        content: &Content,
        range: Range<u64>,
        progress: &dyn Fn(u64),
    ) -> Result<Fetched> {
        let attempt = async || {
            let sent = Arc::new(AtomicU64::new(0));
            let body = reqwest::Body::wrap(Slice { file: content.open(range.clone())?, sent: sent.clone() });
            let response = self.hub.http.send_streamed(Request::new(Method::PUT, url.clone()), body);
            let exchange = async { http::read_whole(response.await?, MAX_REPLY).await };
            self.settled(while_moving(exchange, &sent, |sent| progress(range.start + sent)).await?)
        };
        self.stored(task, self.persist(task, attempt).await?)
    }

    /// The storage knows nothing of the token, so its refusals have another cure than the Hub's.
    fn stored(&self, task: &str, reply: Fetched) -> Result<Fetched> {
        if reply.status.is_success() {
            return Ok(reply);
        }
        Err(self.failure(
            task,
            &format!("the storage said {}; run the same command again", self.complaint(&reply)),
        ))
    }
}

fn lfs_post(url: Url, body: &Value) -> Request {
    Request::new(Method::POST, url).header("accept", MEDIA_TYPE).body(MEDIA_TYPE, body.to_string())
}

/// Waits for an upload of any size, as long as bytes keep going out.
async fn while_moving(
    exchange: impl Future<Output = std::result::Result<Fetched, Transport>>,
    sent: &AtomicU64,
    progress: impl Fn(u64),
) -> std::result::Result<Fetched, Transport> {
    let (mut exchange, mut seen, mut moved) = (pin!(exchange), 0, Instant::now());
    while moved.elapsed() < PATIENCE {
        progress(seen);
        if let Ok(outcome) = tokio::time::timeout(Duration::from_millis(200), &mut exchange).await {
            return outcome;
        }
        let now = sent.load(Ordering::Relaxed);
        if now != seen {
            (seen, moved) = (now, Instant::now());
        }
    }
    Err(Transport::Deadline(PATIENCE))
}

/// A request's body that is read from a file as it goes out.
struct Slice {
    file: io::Take<File>,
    sent: Arc<AtomicU64>,
}

impl http_body::Body for Slice {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let mut chunk = vec![0; self.file.limit().min(256 << 10) as usize];
        if chunk.is_empty() {
            return Poll::Ready(None);
        }
        self.sent.fetch_add(chunk.len() as u64, Ordering::Relaxed);
        Poll::Ready(Some(self.file.read_exact(&mut chunk).map(|()| Frame::data(chunk.into()))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.file.limit())
    }
}
