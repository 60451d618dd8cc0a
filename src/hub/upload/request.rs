//! Requests to the Hub and its storage: trying again, waiting out rate limits, and wording refusals.

use std::time::Duration;

use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Repository;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::http::{self, Fetched, Request, Transport};
use crate::hub;
use crate::text::excerpt;

/// How long a request may go without any sign of life.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);
pub(super) const MAX_REPLY: usize = 64 << 20;
const ATTEMPTS: u32 = 6;
/// The Hub's limits are per five minutes, apart from the one on commits, which is per hour.
const LONGEST_WAIT: Duration = Duration::from_secs(360);

pub(super) type Attempt = std::result::Result<Fetched, Transport>;

pub(super) fn post(url: Url, body: &Value) -> Request {
    Request::new(Method::POST, url).body("application/json", body.to_string())
}

impl Repository {
    /// Sends a request that is safe to repeat, with the token if it goes to the Hub.
    pub(super) async fn ask(&self, task: &str, request: Request) -> Result<Fetched> {
        let token = self.hub.token.as_ref();
        self.persist(task, async || {
            Ok(self.hub.http.fetch(request.clone(), token, MAX_REPLY, PATIENCE).await)
        })
        .await
    }

    /// Repeats `attempt` while it fails in a way that may pass. `task` completes "cannot …".
    pub(super) async fn persist(
        &self,
        task: &str,
        mut attempt: impl AsyncFnMut() -> Result<Attempt>,
    ) -> Result<Fetched> {
        let mut failures = 0;
        loop {
            match attempt().await? {
                Ok(reply) if !self.may_pass(&reply) => return Ok(reply),
                failed => {
                    failures += 1;
                    self.wait(task, &failed, failures).await?;
                }
            }
        }
    }

    pub(super) fn may_pass(&self, reply: &Fetched) -> bool {
        match reply.status.as_u16() {
            409 => self.complaint(reply).contains("conflicting operation"),
            status => matches!(status, 408 | 429 | 500 | 502..=504),
        }
    }

    /// Waits before the next attempt, or gives up.
    pub(super) async fn wait(&self, task: &str, failed: &Attempt, failures: u32) -> Result<()> {
        let (cause, asked) = match failed {
            Ok(reply) => (self.complaint(reply), hub::asked_wait(reply.status, &reply.headers)),
            Err(cause) => (cause.to_string(), None),
        };
        let limited = failed.as_ref().is_ok_and(|reply| reply.status == StatusCode::TOO_MANY_REQUESTS);
        let attempts = if matches!(failed, Err(Transport::Connect(_))) { 3 } else { ATTEMPTS };
        let wait = asked.unwrap_or_else(|| http::backoff(Duration::from_millis(500), failures));
        if failures >= attempts || wait > LONGEST_WAIT {
            let when = match asked.map(|wait| wait.as_secs().div_ceil(60)) {
                Some(minutes @ 2..) => format!("in {minutes} minutes"),
                _ => "later".into(),
            };
            let failure = self.failure(task, &format!("{cause}; run the same command again {when}"));
            return Err(if limited { Error::stopped(failure.to_string()) } else { failure });
        }
        let seconds = wait.as_secs_f64().ceil();
        (self.listener)(Event::Note(&format!("Cannot {task} yet ({cause}); trying again in {seconds} s")));
        tokio::time::sleep(wait).await;
        Ok(())
    }

    pub(super) fn failure(&self, task: &str, cause: &str) -> Error {
        Error::failed(format!("{}: cannot {task}: {cause}", self.page()))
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
        let cure = match reply.status.as_u16() {
            200..300 => return Ok(()),
            401 => "the token is wrong or has expired, so set HF_TOKEN or run `hf auth login`".into(),
            402 | 403 => format!(
                "check that the token may write to {}, and that the account has room",
                self.name.owner
            ),
            _ => "check the name, and HF_ENDPOINT if it is set".into(),
        };
        Err(self.failure(task, &format!("{}; {cure}", self.complaint(reply))))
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
