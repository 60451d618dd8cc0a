//! The one chat client that OpenRouter and other servers share.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use reqwest::{Method, Url};
use serde_json::Value;

use super::api::Api;
use super::delivery::{Delivery, Form};
use super::diagnosis::Diagnosis;
use super::dialect::{self, Dialect};
use super::ending::Ending;
use super::habits::Habits;
use super::{
    Action, Backend, Call, ErrorCode, Failure, Model, Reply, Request, Usage, names, responses, wire,
};
use crate::http::{self, SentAt, Transport};

/// A call that was given up after so long a silence may have run on at the model, and be billed in full.
const LONG_SILENCE: Duration = Duration::from_secs(5);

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
    habits: Mutex<Habits>,
    /// Whether the server does not list the model, and might answer with another in its place.
    pub(super) may_be_gone: bool,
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
            habits: Mutex::new(Habits::new(dialect.streams_badly)),
            may_be_gone: false,
        }
    }

    /// Where its calls go, and for which model.
    pub(super) fn destination(&self) -> String {
        format!("{} {}", self.chat, self.id)
    }

    /// The same server's model of another name.
    pub(super) fn sibling(&self, id: &str) -> Self {
        let habits = Mutex::new(self.habits().clone());
        Self { habits, ..Self::new(self.api.clone(), self.backend, self.dialect, id, id) }
    }

    pub(super) fn habits(&self) -> MutexGuard<'_, Habits> {
        self.habits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A rejected request costs nothing, so it is sent again at once without a field that it can do without.
    async fn call(&self, request: &Request) -> Result<Reply, Failure> {
        if self.may_be_gone && !request.adjustments.unlisted_name {
            return Err(Failure::stop("the server no longer lists the batch's model; load that model again"));
        }
        loop {
            let habits = self.habits().clone();
            let failure = match self.attempt(request, &habits).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let is_rejection = failure.code == ErrorCode::BadRequest && failure.action == Action::Record;
            match failure.rejected_field {
                Some(field) if habits.can_do_without(field) => self.habits().refuse(field),
                None if is_rejection && self.backend == Backend::Server => {
                    return self.without_suspects(request, &habits).await.unwrap_or(Err(failure));
                }
                _ => return Err(failure),
            }
        }
    }

    /// What becomes of `request` without the fields that a server may mean by a rejection that names none.
    async fn without_suspects(&self, request: &Request, habits: &Habits) -> Option<Result<Reply, Failure>> {
        for fields in habits.suspects(request) {
            let mut plainer = habits.clone();
            fields.iter().for_each(|field| plainer.refuse(field));
            match self.attempt(request, &plainer).await {
                Ok(reply) => {
                    fields.iter().for_each(|field| self.habits().refuse(field));
                    return Some(Ok(reply));
                }
                Err(failure) if failure.code == ErrorCode::BadRequest => {}
                Err(failure) => return Some(Err(failure)),
            }
        }
        None
    }

    async fn attempt(&self, request: &Request, habits: &Habits) -> Result<Reply, Failure> {
        let is_for_responses = habits.needs_responses(request);
        let (url, body) = match self.body(request, habits) {
            body if is_for_responses => {
                (self.api.url("responses"), body.and_then(|chat| responses::body(&chat)))
            }
            body if request.sampling.completion => (self.completions.clone(), body),
            body => (self.chat.clone(), body),
        };
        let body =
            body.map_err(|cause| Failure::new(ErrorCode::BadRequest, Action::Record, cause.to_string()))?;
        let mut outgoing = http::Request::new(Method::POST, url).body("application/json", body);
        if self.backend == Backend::OpenRouter {
            outgoing = outgoing.header("x-openrouter-metadata", "enabled");
        } else if habits.streams(request) {
            outgoing = outgoing.header("x-litellm-include-cost-in-streaming-usage", "true");
        }
        let (began, sent_at) = (Instant::now(), SentAt::default());
        outgoing.sent_at = Some(sent_at.clone());
        let response = self.api.http.send(outgoing, self.api.key.as_ref()).await;
        let sent = sent_at.get().unwrap_or(began);
        let delivery = match response {
            Ok(response) => Delivery::receive(response, sent).await,
            Err(cause) => return Err(self.after_silence(self.unanswered(&cause), sent.elapsed())),
        };
        if is_for_responses && matches!(delivery.status, 404 | 405) {
            let detail = format!(
                "this model reasons with tools only through the Responses API, which the server lacks; {}",
                responses::CURE
            );
            return Err(Failure::new(ErrorCode::BadRequest, Action::StopModel { permanent: true }, detail));
        }
        match self.read(&delivery, request, is_for_responses) {
            Ok(reply) => {
                let mut refused_penalties = request.adjustments.neutral_penalties.clone();
                refused_penalties.retain(|penalty| habits.refuses(penalty.field()));
                Ok(Reply { latency: Some(delivery.latency), refused_penalties, ..reply })
            }
            Err(failure) => Err(self.after_silence(failure, delivery.silence)),
        }
    }

    fn body(&self, request: &Request, habits: &Habits) -> serde_json::Result<Vec<u8>> {
        let adjustments = &request.adjustments;
        let (mut dialect, sampling) = match self.backend {
            // Some of a model's providers may take a setting that others ignore.
            Backend::OpenRouter => (*self.dialect, std::borrow::Cow::Borrowed(&*request.sampling)),
            // A batch goes on in the dialect that it began in.
            _ => (*dialect::named(adjustments.dialect.as_deref()), adjustments.in_force(&request.sampling)),
        };
        dialect.budget = self.dialect.budget;
        dialect.budget_message = self.dialect.budget_message;
        // OpenAI's models reject it behind any proxy.
        if habits.refuses("max_tokens") {
            dialect.token_limit = dialect::OPENAI.token_limit;
        }
        if request.sampling.completion {
            dialect.token_limit = dialect::GENERIC.token_limit;
        }
        // Most hosted services reject it.
        if habits.refuses("chat_template_kwargs") {
            dialect.options = dialect::OPENAI.options;
        }
        super::body::request_body(&self.id, request, &sampling, &dialect, habits)
    }

    /// A gateway gives up on a call that is silent for long, with a timeout or by hanging up. That is as
    /// our own timeout: another try would mostly end in the same way, and be billed again.
    fn after_silence(&self, mut failure: Failure, silence: Duration) -> Failure {
        let is_cut =
            matches!(failure.code, ErrorCode::Timeout | ErrorCode::NetworkError | ErrorCode::BadResponse)
                && failure.action == Action::Retry;
        if is_cut && silence >= LONG_SILENCE {
            failure.action = Action::RetryOnce;
            failure.cost = failure.cost.filter(|cost| *cost > 0.0);
        }
        if is_cut && (silence >= LONG_SILENCE || failure.code == ErrorCode::Timeout) {
            self.habits().cuts_silent_calls = true;
        }
        failure
    }

    fn unanswered(&self, cause: &Transport) -> Failure {
        let detail = http::scrub(&cause.to_string(), None);
        if !matches!(cause, Transport::Connect(_)) {
            return Failure::new(ErrorCode::NetworkError, Action::Retry, detail);
        }
        let openrouter = self.backend == Backend::OpenRouter;
        let cure = if openrouter { "check the network" } else { "start the server again" };
        let failure = Failure::new(ErrorCode::NetworkError, Action::Reconnect, format!("{detail}; {cure}"));
        Failure { cost: openrouter.then_some(0.0), was_turned_away: true, ..failure }
    }

    fn read(
        &self,
        delivery: &Delivery,
        request: &Request,
        is_from_responses: bool,
    ) -> Result<Reply, Failure> {
        let key = self.api.key.as_ref();
        let mut body = wire::decode(&delivery.body);
        if let Some(key) = key.filter(|key| key.appears_in(&body)) {
            body = key.remove_from(&body).into();
        }
        let mut response: Value = serde_json::from_str(&body).unwrap_or_default();
        let mut returned = self.dialect.returned;
        if is_from_responses {
            response = responses::as_chat(response);
            returned = &[responses::REASONING];
        }
        // A completion has its text where a chat reply has a message.
        if let Some(choice) = response
            .pointer_mut("/choices/0")
            .filter(|choice| request.sampling.completion && choice["text"].is_string())
        {
            choice["message"] = serde_json::json!({"content": choice["text"].take()});
        }
        let diagnosis = Diagnosis::new(delivery.status, &delivery.headers, &response, self.backend, key);
        let reported = diagnosis.failure();
        // A stream may report an error and then break off.
        if let Some(cause) = &delivery.broken
            && (reported.is_none() || delivery.form == Form::Whole)
        {
            let action =
                if matches!(cause, Transport::TooLarge(_)) { Action::RetryOnce } else { Action::Retry };
            return Err(Failure::new(ErrorCode::BadResponse, action, http::scrub(&cause.to_string(), None)));
        }
        if let Some(failure) = reported {
            return Err(failure);
        }
        let mut reply = wire::reply(&response, &body, request, returned);
        reply.usage.cost = reply.usage.cost.or(delivery.stated_cost());
        if delivery.form != Form::Whole {
            self.check_stream(&reply, &response, delivery)?;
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
            let cost = reply.usage.cost;
            return Err(Failure { cost, ..Failure::new(ErrorCode::BadResponse, Action::Retry, detail) });
        }
        self.check_ending(&mut reply, &response, delivery.form)?;
        self.habits().has_answered = true;
        if let Some(start) =
            request.messages.last().filter(|_| request.continues && !request.sampling.completion)
        {
            reply.drop_echo(start);
        }
        reply.cut_at_stop(&request.sampling);
        if let Some(budget) = request.sampling.thinking_budget {
            reply.reasoning =
                reply.reasoning.map(|text| text.replace(request.budget_message(budget).trim_end(), ""));
        }
        if self.backend == Backend::Server {
            reply.model = reply.model.map(|served| self.snapshot(served)).transpose()?.flatten();
        }
        Ok(reply)
    }

    /// Refuses a stream that was cut, and learns whether this server's streams are as good as whole replies.
    fn check_stream(&self, reply: &Reply, response: &Value, delivery: &Delivery) -> Result<(), Failure> {
        let is_ollama = dialect::is_ollama(self.dialect, response);
        let has_cost = reply.usage.cost.is_some() || !delivery.is_from_litellm();
        let has_all = reply.finish_reason.is_some() && reply.usage.completion_tokens.is_some() && has_cost;
        let mut habits = self.habits();
        habits.streams_badly |= is_ollama;
        if delivery.broken.is_none() {
            habits.note_stream(has_all && delivery.form == Form::Stream);
        }
        // Ollama ends the stream without a word where it stops a loop.
        if delivery.form == Form::Stream || (is_ollama && reply.ends_in_a_loop()) {
            return Ok(());
        }
        let failure =
            Failure::new(ErrorCode::BadResponse, Action::Retry, "the stream ended before the reply did");
        Err(failure.instead_of(reply))
    }

    /// A reply without a finish reason is whole only from a server that never gives one, and never as a stream.
    fn check_ending(&self, reply: &mut Reply, response: &Value, form: Form) -> Result<(), Failure> {
        if reply.finish_reason.is_some() {
            self.habits().states_endings = true;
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
        } else if self.habits().states_endings || form != Form::Whole {
            let detail = "the reply has no finish reason, so it may have been cut";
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
