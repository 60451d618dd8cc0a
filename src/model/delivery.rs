//! Receiving the response to a call, whole or as a stream.

use std::time::{Duration, Instant};

use reqwest::Response;
use reqwest::header::HeaderMap;

use super::stream::Stream;
use crate::http::{self, Transport};

/// Many times the longest reply that any model writes.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// A stream wraps each token in some hundred bytes.
const MAX_STREAM_BYTES: usize = 16 * MAX_REPLY_BYTES;
/// How long a server gets to end its body after `[DONE]`, so that the connection can be used again.
const LINGER: Duration = Duration::from_millis(100);

/// A response, as far as it came.
pub(super) struct Delivery {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    /// A stream's events are put together, as if it had come whole.
    pub(super) body: Vec<u8>,
    pub(super) form: Form,
    /// Why the body broke off, if it did.
    pub(super) broken: Option<Transport>,
    /// From the moment at which the request left, to the last byte.
    pub(super) latency: Duration,
    /// The longest time in which nothing came.
    pub(super) silence: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Whole,
    Stream,
    /// A stream that ended before its reply did.
    CutStream,
}

/// The body so far. A server may send a whole one though it was asked for a stream.
#[derive(Default)]
struct Body {
    bytes: Vec<u8>,
    is_whole: bool,
    stream: Option<Stream>,
    length: usize,
}

impl Body {
    fn add(&mut self, chunk: &[u8]) -> Result<(), Transport> {
        if !self.is_whole
            && self.stream.is_none()
            && let Some(first) = chunk.trim_ascii_start().first()
        {
            self.is_whole = !Stream::begins_with(*first);
            self.stream = (!self.is_whole).then(|| Stream::new(MAX_REPLY_BYTES));
        }
        self.length += chunk.len();
        let limit = if self.stream.is_some() { MAX_STREAM_BYTES } else { MAX_REPLY_BYTES };
        if self.length > limit {
            return Err(Transport::TooLarge(limit));
        }
        match &mut self.stream {
            Some(stream) => stream.feed(chunk),
            None => self.bytes.extend_from_slice(chunk),
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.is_done)
    }
}

impl Delivery {
    /// Reads `response` to a request that was `sent` at that time. The caller sets the deadline.
    pub(super) async fn receive(mut response: Response, sent: Instant) -> Self {
        let mut body = Body { is_whole: !response.status().is_success(), ..Body::default() };
        let mut heard = Instant::now();
        let mut silence = heard - sent;
        let mut broken = None;
        while broken.is_none() && !body.is_done() {
            let chunk = response.chunk().await;
            let now = Instant::now();
            silence = silence.max(now - heard);
            heard = now;
            match chunk {
                Ok(Some(chunk)) => broken = body.add(&chunk).err(),
                Ok(None) => break,
                Err(cause) => broken = Some(cause.into()),
            }
        }
        if body.is_done() {
            let drain = async { while let Ok(Some(_)) = response.chunk().await {} };
            let _ = tokio::time::timeout(LINGER, drain).await;
        }
        let mut form = Form::Whole;
        if let Some(stream) = &mut body.stream {
            if broken.is_none() {
                // The last event may lack the empty line that ends it.
                stream.feed(b"\n\n");
            }
            form = if stream.is_complete() && broken.is_none() { Form::Stream } else { Form::CutStream };
            body.bytes = stream.response();
        }
        if body.bytes.len() > MAX_REPLY_BYTES {
            body.bytes.clear();
            broken = Some(Transport::TooLarge(MAX_REPLY_BYTES));
        }
        http::trace_body(&response, broken.as_ref().map_or(Ok(&body.bytes), Err));
        Self {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: body.bytes,
            form,
            broken,
            latency: heard - sent,
            silence,
        }
    }

    /// What LiteLLM's proxy says that the call cost. It gives 0 where it does not know, as for any stream.
    pub(super) fn stated_cost(&self) -> Option<f64> {
        let cost = self.headers.get("x-litellm-response-cost")?.to_str().ok()?.trim().parse().ok();
        cost.filter(|cost| *cost > 0.0 && *cost < 1e9 && self.form == Form::Whole)
    }

    pub(super) fn is_from_litellm(&self) -> bool {
        self.headers.keys().any(|name| name.as_str().starts_with("x-litellm-"))
    }
}
