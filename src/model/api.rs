//! An OpenAI-compatible API, for the requests that are not chat calls.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde_json::Value;

use super::wire;
use crate::http::{self, Http, Key, Transport};

const MAX_BYTES: usize = 64 << 20;
pub(super) const DEADLINE: Duration = Duration::from_secs(20);

/// An API's address, and the key for it.
pub(super) struct Api {
    pub(super) http: Http,
    /// Ends in a slash.
    pub(super) base: Url,
    pub(super) key: Option<Key>,
}

/// A whole response.
pub(super) struct JsonResponse {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    /// Null if it is not JSON.
    pub(super) body: Value,
}

impl Api {
    pub(super) fn new(base: Url, key: Option<Key>) -> Self {
        Self { http: Http::default(), base, key }
    }

    pub(super) fn url(&self, path: &str) -> Url {
        self.base.join(path).unwrap_or_else(|_| self.base.clone())
    }

    /// The way to a server's own `path`, which lies beside `/v1` and not in it.
    pub(super) fn at_root(&self, path: &str) -> String {
        if self.base.path().ends_with("/v1/") { format!("../{path}") } else { path.into() }
    }

    pub(super) async fn get(&self, path: &str) -> Result<JsonResponse, Transport> {
        self.ask(self.url(path), None, DEADLINE).await
    }

    /// Posts `body`, or without one, gets `url`.
    pub(super) async fn ask(
        &self,
        url: Url,
        body: Option<Value>,
        deadline: Duration,
    ) -> Result<JsonResponse, Transport> {
        let request = match body {
            Some(body) => http::Request::new(Method::POST, url).body("application/json", body.to_string()),
            None => http::Request::new(Method::GET, url),
        };
        let fetched = self.http.fetch(request, self.key.as_ref(), MAX_BYTES, deadline).await?;
        let body = serde_json::from_str(&wire::decode(&fetched.body)).unwrap_or_default();
        Ok(JsonResponse { status: fetched.status.as_u16(), headers: fetched.headers, body })
    }

    /// What the server says at its own `path`; null if it has no such path or fails.
    pub(super) async fn optional(&self, path: &str, body: Option<Value>, deadline: Duration) -> Value {
        let answer = self.ask(self.url(&self.at_root(path)), body, deadline).await.ok();
        answer.filter(|answer| answer.status == 200).map(|answer| answer.body).unwrap_or_default()
    }
}
