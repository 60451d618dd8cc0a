//! The one chat client that OpenRouter and other servers share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::{Method, Url};
use serde_json::Value;

use super::api::Api;
use super::diagnosis::Diagnosis;
use super::dialect::{self, Dialect};
use super::ending::Ending;
use super::{Action, Backend, Call, ErrorCode, Failure, Model, Reply, Request, Usage, names, wire};
use crate::http::{self, Fetched, SentAt, Transport};

/// Many times the longest reply that any model writes.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// One model behind an [`Api`].
pub(super) struct Remote {
    api: Arc<Api>,
    backend: Backend,
    dialect: &'static Dialect,
    chat: Url,
    completions: Url,
    /// What requests call the model. On a server it may be a path.
    id: String,
    name: String,
    /// What a server called the model in its first reply.
    served: OnceLock<String>,
    /// Whether any reply has had a finish reason.
    states_endings: AtomicBool,
    /// Whether the server has rejected `max_tokens`, as OpenAI's models do behind any proxy.
    rejects_max_tokens: AtomicBool,
    /// Whether it has rejected `chat_template_kwargs`, as most hosted services do.
    rejects_variables: AtomicBool,
}

impl Remote {
    pub(super) fn new(
        api: Arc<Api>,
        backend: Backend,
        dialect: &'static Dialect,
        id: &str,
        name: &str,
    ) -> Self {
        Self {
            chat: api.url("chat/completions"),
            completions: api.url("completions"),
            api,
            backend,
            dialect,
            id: id.into(),
            name: name.into(),
            served: OnceLock::new(),
            states_endings: AtomicBool::new(false),
            rejects_max_tokens: AtomicBool::new(false),
            rejects_variables: AtomicBool::new(false),
        }
    }

    /// A field that the server rejects, and that has another name, is sent again under that name.
    async fn call(&self, request: &Request) -> Result<Reply, Failure> {
        let url = if request.sampling.completion { &self.completions } else { &self.chat };
        loop {
            let [rename_limit, no_variables] =
                [&self.rejects_max_tokens, &self.rejects_variables].map(|flag| flag.load(Ordering::Relaxed));
            let (fetched, latency) = self.send(url, self.body(request, rename_limit, no_variables)?).await?;
            let failure = match self.read(&fetched, request) {
                Ok(reply) => return Ok(Reply { latency: Some(latency), ..reply }),
                Err(failure) => failure,
            };
            let learned = match failure.rejected_field {
                Some("max_tokens") if !rename_limit => &self.rejects_max_tokens,
                Some("chat_template_kwargs") if !no_variables => &self.rejects_variables,
                _ => return Err(failure),
            };
            learned.store(true, Ordering::Relaxed);
        }
    }

    fn body(&self, request: &Request, rename_limit: bool, no_variables: bool) -> Result<Vec<u8>, Failure> {
        let adjustments = &request.adjustments;
        let (mut dialect, sampling) = match self.backend {
            // Some of a model's providers may take a setting that others ignore.
            Backend::OpenRouter => (*self.dialect, std::borrow::Cow::Borrowed(&*request.sampling)),
            // A batch goes on in the dialect that it began in.
            _ => (*dialect::named(adjustments.dialect.as_deref()), adjustments.in_force(&request.sampling)),
        };
        if rename_limit {
            dialect.token_limit = dialect::OPENAI.token_limit;
        }
        if request.sampling.completion {
            dialect.token_limit = dialect::GENERIC.token_limit;
        }
        if no_variables {
            dialect.options = dialect::OPENAI.options;
        }
        super::body::request_body(&self.id, request, &sampling, &dialect)
            .map_err(|cause| Failure::new(ErrorCode::BadRequest, Action::Record, cause.to_string()))
    }

    /// The response, and how long it took from the moment the request left.
    async fn send(&self, url: &Url, body: Vec<u8>) -> Result<(Fetched, Duration), Failure> {
        let mut outgoing = http::Request::new(Method::POST, url.clone()).body("application/json", body);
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
        Ok((fetched, latency))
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
        let mut body = wire::decode(&fetched.body);
        if let Some(key) = key.filter(|key| key.appears_in(&body)) {
            body = key.remove_from(&body).into();
        }
        let mut response: Value = serde_json::from_str(&body).unwrap_or_default();
        // A completion has its text where a chat reply has a message.
        if let Some(choice) = response
            .pointer_mut("/choices/0")
            .filter(|choice| request.sampling.completion && choice["text"].is_string())
        {
            choice["message"] = serde_json::json!({"content": choice["text"].take()});
        }
        let (status, headers) = (fetched.status.as_u16(), &fetched.headers);
        if let Some(failure) = Diagnosis::new(status, headers, &response, self.backend, key).failure() {
            return Err(failure);
        }
        let choice = &response["choices"][0];
        // A filter or a token limit may leave no message, and the finish reason then says so.
        let is_explained =
            || choice["finish_reason"].as_str().is_some_and(|why| Ending::of(why) != Ending::Whole);
        if !choice["message"].is_object() && !is_explained() {
            let detail = match response {
                Value::Null if body.trim().is_empty() => "the body holds only padding",
                Value::Null => "the body is not whole JSON",
                _ if choice.is_object() => "the response has no message",
                _ => "the response has no choices",
            };
            let cost = wire::usage(&response["usage"]).cost;
            return Err(Failure { cost, ..Failure::new(ErrorCode::BadResponse, Action::Retry, detail) });
        }
        let mut reply = wire::reply(&response, &body, request, self.dialect.returned);
        self.check_ending(&mut reply, &response)?;
        reply.cut_at_stop(&request.sampling);
        if self.backend == Backend::Server {
            reply.model = reply.model.map(|served| self.snapshot(served)).transpose()?.flatten();
        }
        Ok(reply)
    }

    /// A reply without a finish reason is whole only from a server that never gives one.
    fn check_ending(&self, reply: &mut Reply, response: &Value) -> Result<(), Failure> {
        if reply.finish_reason.is_some() {
            self.states_endings.store(true, Ordering::Relaxed);
            return Ok(());
        }
        if !reply.has_output() {
            return Ok(());
        }
        let is_uncounted = reply.usage.completion_tokens == Some(0);
        if dialect::is_ollama(self.dialect, response) || (is_uncounted && reply.ends_in_a_loop()) {
            reply.looped = true;
            // Its zeros are no counts.
            if is_uncounted {
                reply.usage = Usage { cost: reply.usage.cost, ..Usage::default() };
            }
        } else if self.states_endings.load(Ordering::Relaxed) {
            let detail = "the reply has no finish reason, though this server's whole replies do";
            return Err(Failure::new(ErrorCode::BadResponse, Action::RetryOnce, detail).instead_of(reply));
        }
        Ok(())
    }

    /// What a server calls the model that answered, if that says more than the model's name, as
    /// `gpt-5-2025-08-07` does. A path or an address is compared and never stored.
    fn snapshot(&self, served: String) -> Result<Option<String>, Failure> {
        if *self.served.get_or_init(|| served.clone()) != served {
            return Err(Failure::stop(
                "the server now answers with another model; load the batch's model again",
            ));
        }
        let adds_nothing = served == self.id
            || names::is_name_for(&served, &self.id)
            || names::identity_of(&served).name != served
            || served.len() > 200
            || http::scrub(&served, None) != served;
        Ok(Some(served).filter(|_| !adds_nothing))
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
