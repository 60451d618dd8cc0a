//! The one chat client that OpenRouter and other servers share.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::{Method, Url};
use serde_json::Value;

use super::faults::Fault;
use super::{Action, Backend, Call, ErrorCode, Failure, Model, Reply, Request, wire};
use crate::http::{self, Fetched, Http, Key, SentAt, Transport};

/// Many times the longest reply that any model writes.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_LISTING_BYTES: usize = 64 << 20;
const LISTING_DEADLINE: Duration = Duration::from_secs(20);

/// An OpenAI-compatible API, and the key for it.
pub(super) struct Api {
    http: Http,
    /// Ends in a slash.
    pub(super) base: Url,
    pub(super) key: Option<Key>,
}

impl Api {
    pub(super) fn new(base: Url, key: Option<Key>) -> Self {
        Self { http: Http::default(), base, key }
    }

    fn url(&self, path: &str) -> Url {
        self.base.join(path).unwrap_or_else(|_| self.base.clone())
    }

    /// The status and the JSON at `path`, which is null for any other body.
    pub(super) async fn get(&self, path: &str) -> Result<(u16, Value), Transport> {
        let request = http::Request::new(Method::GET, self.url(path));
        let fetched =
            self.http.fetch(request, self.key.as_ref(), MAX_LISTING_BYTES, LISTING_DEADLINE).await?;
        Ok((fetched.status.as_u16(), serde_json::from_slice(&fetched.body).unwrap_or_default()))
    }
}

/// One model behind an [`Api`].
pub(super) struct Remote {
    api: Arc<Api>,
    backend: Backend,
    chat: Url,
    /// What requests call the model. On a server it may be a path.
    id: String,
    name: String,
    /// What a server called the model in its first reply.
    served: OnceLock<String>,
}

impl Remote {
    pub(super) fn new(api: Arc<Api>, backend: Backend, id: &str, name: &str) -> Self {
        let chat = api.url("chat/completions");
        Self { api, backend, chat, id: id.into(), name: name.into(), served: OnceLock::new() }
    }

    async fn call(&self, request: &Request) -> Result<Reply, Failure> {
        let body = wire::request_body(&self.id, request, self.backend)
            .map_err(|cause| Failure::new(ErrorCode::BadRequest, Action::Record, cause.to_string()))?;
        let mut outgoing = http::Request::new(Method::POST, self.chat.clone()).body("application/json", body);
        if self.backend == Backend::OpenRouter {
            outgoing = outgoing.header("x-openrouter-metadata", "enabled");
        }
        let (began, sent_at) = (Instant::now(), SentAt::default());
        outgoing.sent_at = Some(sent_at.clone());
        let response = self
            .api
            .http
            .send(outgoing, self.api.key.as_ref())
            .await
            .map_err(|cause| self.unanswered(&cause))?;
        let fetched = http::read_whole(response, MAX_REPLY_BYTES).await;
        let latency = sent_at.get().unwrap_or(began).elapsed();
        let fetched = fetched.map_err(|cause| {
            let action =
                if matches!(cause, Transport::TooLarge(_)) { Action::RetryOnce } else { Action::Retry };
            Failure::new(ErrorCode::BadResponse, action, http::scrub(&cause.to_string(), None))
        })?;
        Ok(Reply { latency: Some(latency), ..self.read(&fetched, request)? })
    }

    fn unanswered(&self, cause: &Transport) -> Failure {
        let detail = http::scrub(&cause.to_string(), None);
        if !matches!(cause, Transport::Connect(_)) {
            return Failure::new(ErrorCode::NetworkError, Action::Retry, detail);
        }
        let openrouter = self.backend == Backend::OpenRouter;
        let cure = if openrouter { "check the network" } else { "start the server again" };
        let failure = Failure::new(ErrorCode::NetworkError, Action::Reconnect, format!("{detail}; {cure}"));
        Failure { cost: openrouter.then_some(0.0), ..failure }
    }

    fn read(&self, fetched: &Fetched, request: &Request) -> Result<Reply, Failure> {
        let key = self.api.key.as_ref();
        let mut body = Cow::Borrowed(std::str::from_utf8(&fetched.body).unwrap_or("not UTF-8"));
        if let Some(key) = key.filter(|key| key.appears_in(&body)) {
            body = key.remove_from(&body).into();
        }
        let response: Value = serde_json::from_str(&body).unwrap_or_default();
        let (status, headers) = (fetched.status.as_u16(), &fetched.headers);
        if let Some(failure) =
            (Fault { status, headers, response: &response, backend: self.backend, key }).failure()
        {
            return Err(failure);
        }
        if !response["choices"][0].is_object() {
            let detail = match response {
                Value::Null if body.trim().is_empty() => "the body holds only padding",
                Value::Null => "the body is not whole JSON",
                _ => "the response has no choices",
            };
            let cost = wire::usage(&response["usage"]).cost;
            return Err(Failure { cost, ..Failure::new(ErrorCode::BadResponse, Action::Retry, detail) });
        }
        let mut reply = wire::reply(&response, &body, request);
        // A server's name for its model may be a path, so it is compared and never stored.
        if let Some(served) = reply.model.take_if(|_| self.backend == Backend::Server)
            && *self.served.get_or_init(|| served.clone()) != served
        {
            return Err(Failure::stop(
                "the server now answers with another model; load the batch's model again",
            ));
        }
        Ok(reply)
    }
}

impl Model for Remote {
    fn name(&self) -> &str {
        &self.name
    }

    fn complete<'a>(&'a self, request: &'a Request) -> Call<'a> {
        Box::pin(self.call(request))
    }
}
