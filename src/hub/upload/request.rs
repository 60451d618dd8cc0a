//! Requests to the Hub and its storage: which failures may pass, and how refusals are worded.

use std::time::Duration;

use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Repository;
use crate::error::{Error, ErrorKind, Result};
use crate::http::{self, Fetched, Key, Request};
use crate::hub::MAX_REPLY;
use crate::hub::retry::{Attempt, AttemptError, Retries, TransientError};
use crate::text::excerpt;

/// How long a request may go without any sign of life.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);
const ATTEMPTS: u32 = 6;

pub(super) fn post(url: Url, body: &Value) -> Request {
    Request::new(Method::POST, url).body("application/json", body.to_string())
}

impl Repository {
    /// Sends a request that is safe to repeat, with the token if it goes to the Hub.
    pub(super) async fn ask(&self, task: &str, request: Request) -> Result<Fetched> {
        self.fetch(task, request, self.hub.token.as_ref()).await
    }

    pub(super) async fn fetch(&self, task: &str, request: Request, key: Option<&Key>) -> Result<Fetched> {
        let fetch = || self.hub.http.fetch(request.clone(), key, MAX_REPLY, PATIENCE);
        self.persist(task, async || self.settled(fetch().await?)).await
    }

    /// Repeats `attempt` while it fails in a way that may pass. `task` completes "cannot …".
    pub(super) async fn persist<T, F: Future<Output = Attempt<T>>>(
        &self,
        task: &str,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        self.retries(task).persist(|| 0, attempt).await
    }

    pub(super) fn retries<'a>(&'a self, task: &'a str) -> Retries<'a> {
        Retries { subject: self.page.as_str(), task, attempts: ATTEMPTS, listener: &self.listener }
    }

    /// `reply`, unless it is a failure that may pass.
    pub(super) fn settled(&self, reply: Fetched) -> Attempt<Fetched> {
        if self.may_pass(&reply) { Err(AttemptError::Transient(self.transient(&reply))) } else { Ok(reply) }
    }

    pub(super) fn transient(&self, reply: &Fetched) -> TransientError {
        let mut transient = TransientError::answered(self.complaint(reply), reply.status, &reply.headers);
        if reply.status == StatusCode::TOO_MANY_REQUESTS {
            transient.kind = ErrorKind::Stopped;
        }
        transient
    }

    pub(super) fn may_pass(&self, reply: &Fetched) -> bool {
        match reply.status.as_u16() {
            409 => self.complaint(reply).contains("conflicting operation"),
            status => matches!(status, 408 | 429 | 500 | 502..=504),
        }
    }

    pub(super) fn failure(&self, task: &str, cause: &str) -> Error {
        Error::failed(format!("{}: cannot {task}: {cause}", self.page))
    }

    /// The status and what the server said, without anything private.
    pub(super) fn complaint(&self, reply: &Fetched) -> String {
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let header = reply.headers.get("x-error-message").and_then(|value| value.to_str().ok());
        let said = [&body["error"], &body["errors"][0]["message"], &body["message"]]
            .into_iter()
            .find_map(Value::as_str);
        let status = reply.status.as_u16();
        match said.or(header).or(std::str::from_utf8(&reply.body).ok().filter(|text| !text.starts_with('<')))
        {
            Some(said) if !said.trim().is_empty() => format!("HTTP {status}: {}", self.cleaned(said)),
            _ => format!("HTTP {status}"),
        }
    }

    pub(super) fn cleaned(&self, said: &str) -> String {
        excerpt(&http::scrub(said, self.hub.token.as_ref()), 300)
    }

    pub(super) fn expect_success(&self, task: &str, reply: &Fetched) -> Result<()> {
        if reply.status.is_success() { Ok(()) } else { Err(self.refusal(task, reply)) }
    }

    pub(super) fn refusal(&self, task: &str, reply: &Fetched) -> Error {
        let cure = match reply.status.as_u16() {
            401 => "the token is wrong or has expired, so set HF_TOKEN or run `hf auth login`".into(),
            402 | 403 => format!(
                "check that the token may write to {}, and that the account has room",
                self.name.owner
            ),
            _ => "check the name, and HF_ENDPOINT if it is set".into(),
        };
        self.failure(task, &format!("{}; {cure}", self.complaint(reply)))
    }

    pub(super) fn json<T: DeserializeOwned>(&self, task: &str, reply: &Fetched) -> Result<T> {
        self.expect_success(task, reply)?;
        serde_json::from_slice(&reply.body).map_err(|cause| {
            let cause = self.cleaned(&cause.to_string());
            self.failure(
                task,
                &format!("the reply is not the Hub's ({cause}); check HF_ENDPOINT if it is set"),
            )
        })
    }
}
