//! Learning when a request really left, so that latency leaves out our own queue and the handshake.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

/// The moment at which an open connection took a request's body.
#[derive(Clone, Default)]
pub(crate) struct SentAt(Arc<OnceLock<Instant>>);

impl SentAt {
    pub(crate) fn get(&self) -> Option<Instant> {
        self.0.get().copied()
    }

    pub(super) fn body(self, bytes: Bytes) -> reqwest::Body {
        reqwest::Body::wrap(Stamped { bytes: Some(bytes), sent_at: self })
    }
}

struct Stamped {
    bytes: Option<Bytes>,
    sent_at: SentAt,
}

impl Body for Stamped {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.sent_at.0.get_or_init(Instant::now);
        Poll::Ready(self.bytes.take().map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.bytes.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64))
    }
}
