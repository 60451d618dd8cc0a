//! Each request and its response in the trace. No header is shown, since that is where keys travel.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use reqwest::{Response, StatusCode};
use tracing::{Level, debug, enabled};

use super::key::{Key, scrub, without_credentials};
use super::{Request, Transport};
use crate::text::{TRACED_CHARS, counted, excerpt};

/// A request that is being traced. It travels with the response, to where the body is read.
#[derive(Clone)]
pub(super) struct Exchange {
    /// Tells its lines from those of the other requests in flight.
    number: u64,
    began: Instant,
    key: Option<Key>,
}

impl Exchange {
    /// Traces `request`; `None` if the trace is off.
    pub(super) fn begin(request: &Request, key: Option<&Key>) -> Option<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if !enabled!(Level::DEBUG) {
            return None;
        }
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let address = without_credentials(request.url.as_str(), key);
        let body = shown(request.body.as_deref().unwrap_or_default(), |text| without_credentials(text, key));
        debug!("#{number} {} {address}{body}", request.method);
        Some(Self { number, began: Instant::now(), key: key.cloned() })
    }

    pub(super) fn of(response: &Response) -> Option<&Self> {
        response.extensions().get()
    }

    /// Traces the response's status, or why there is none.
    pub(super) fn answered(self, outcome: &mut Result<Response, Transport>) {
        match outcome {
            Ok(response) => {
                self.say(&response.status().to_string(), "");
                response.extensions_mut().insert(self);
            }
            Err(cause) => self.failed(cause),
        }
    }

    /// Traces the response's body. That of a refusal may also name the account, which is left out.
    pub(super) fn read(&self, status: StatusCode, body: &[u8]) {
        let clean = if status.is_success() { without_credentials } else { scrub };
        self.say(&counted(body.len(), "byte"), &shown(body, |text| clean(text, self.key.as_ref())));
    }

    pub(super) fn failed(&self, cause: &Transport) {
        self.say("failed", &format!(": {}", without_credentials(&cause.to_string(), self.key.as_ref())));
    }

    fn say(&self, what: &str, rest: &str) {
        debug!("#{} {what} after {:.3} s{rest}", self.number, self.began.elapsed().as_secs_f64());
    }
}

/// `body` as the end of a line. It is cleaned before it is cut, so that no part of a key is left.
fn shown(body: &[u8], clean: impl Fn(&str) -> String) -> String {
    // JSON may write a slash with a backslash, which would hide a key or an address that has one.
    let text = String::from_utf8_lossy(body).trim().replace("\\/", "/");
    if text.is_empty() {
        return text;
    }
    format!(": {}", excerpt(&clean(&text), if enabled!(Level::TRACE) { usize::MAX } else { TRACED_CHARS }))
}
