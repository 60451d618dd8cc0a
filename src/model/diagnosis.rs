//! What each error from OpenRouter or another server means, and what to do about it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::ending::MALFORMED_CALL;
use super::wire::{self, text};
use super::{Action, Backend, ErrorCode, Failure, LOOPED, responses};
use crate::http::{self, Key};
use crate::text::excerpt;

/// Errors that are the model's doing, by the server's words. Asking again would give a model that
/// failed more chances than the others, and leaving them out would raise its accuracy.
const MODEL_FAULTS: [(&[&str], ErrorCode, &str); 4] = [
    (&["token repeat limit reached"], ErrorCode::Truncated, LOOPED),
    (&["max_tokens or model output limit was reached"], ErrorCode::Truncated, ""),
    (
        &["error parsing tool call", "failed to parse tool call", "failed to call a function"],
        ErrorCode::BadExpression,
        MALFORMED_CALL,
    ),
    (
        &[
            "failed to parse input at pos",
            "output that does not match the expected",
            "unexpected tokens remaining in message header",
            "model produced invalid content",
        ],
        ErrorCode::EmptyResponse,
        "the model broke its own output format, so the server found no answer",
    ),
];

/// Request fields that a server may not take, each with the cure.
const FIELDS: [(&str, &str); 21] = [
    ("chat_template_kwargs", "leave out --thinking"),
    ("max_tokens", "check --max-tokens"),
    ("temperature", "run with --temperature none"),
    ("top_p", "leave out --top-p"),
    ("top_k", "leave out --top-k"),
    ("min_p", "leave out --min-p"),
    ("seed", "leave out --seed and --repeats"),
    ("reasoning", "choose another --reasoning-effort, or leave out that and --thinking"),
    ("thinking", "leave out --thinking and --reasoning-effort"),
    ("tools", "use --calculator two-step"),
    ("logprobs", "leave out --logprobs"),
    ("top_logprobs", "leave out --logprobs"),
    ("stop", "leave out --stop"),
    ("service_tier", "choose another --service-tier, or leave it out"),
    ("presence_penalty", OWN_FIELD),
    ("frequency_penalty", OWN_FIELD),
    ("repetition_penalty", OWN_FIELD),
    ("repeat_penalty", OWN_FIELD),
    ("dry_multiplier", OWN_FIELD),
    ("stream_options", OWN_FIELD),
    ("stream", OWN_FIELD),
];
/// llmcalc's own request does without such a field once it is rejected.
const OWN_FIELD: &str = "check --extra-body";
/// How servers say that they do not take a field, or its value.
const REJECTIONS: [&str; 13] = [
    "unsupported",
    "not support",
    "not available",
    "not implemented",
    "unknown",
    "unrecognized",
    "not permitted",
    "not allowed",
    "deprecated",
    "may only",
    "instead of",
    "invalid reasoning",
    "invalid value",
];

/// A response that may hold an error, at any of the places where one can be.
pub(super) struct Diagnosis<'a> {
    status: u16,
    headers: &'a HeaderMap,
    /// Null if the body is not JSON.
    response: &'a Value,
    backend: Backend,
    key: Option<&'a Key>,
}

impl<'a> Diagnosis<'a> {
    pub(super) fn new(
        status: u16,
        headers: &'a HeaderMap,
        response: &'a Value,
        backend: Backend,
        key: Option<&'a Key>,
    ) -> Self {
        // Gemini wraps an error in an array.
        Self { status, headers, response: response.get(0).unwrap_or(response), backend, key }
    }

    /// The failure that the response reports, if it reports one.
    pub(super) fn failure(&self) -> Option<Failure> {
        let choice = &self.response["choices"][0];
        let mut failure = if !self.error().is_null() || !(200..300).contains(&self.status) {
            self.classify()
        } else if choice["finish_reason"] != "error" {
            return None;
        } else if choice["native_finish_reason"] == "MALFORMED_FUNCTION_CALL" {
            Failure::new(ErrorCode::BadExpression, Action::Record, MALFORMED_CALL)
        } else {
            Failure::new(ErrorCode::ServerError, Action::Retry, "the reply ended in an error with no details")
        };
        // OpenRouter does not bill errors.
        failure.cost = wire::usage(&self.response["usage"]).cost.or(self.is_openrouter().then_some(0.0));
        failure.was_turned_away = !(200..300).contains(&self.status)
            && failure.code != ErrorCode::Timeout
            && !failure.code.is_models_doing();
        failure.provider =
            text(&self.error()["metadata"]["provider_name"]).or_else(|| wire::provider(self.response));
        failure.wait = self.wait();
        failure.status = Some(self.code());
        Some(failure)
    }

    fn is_openrouter(&self) -> bool {
        self.backend == Backend::OpenRouter
    }

    fn error(&self) -> &Value {
        match &self.response["error"] {
            // vLLM and SGLang may put the error's fields at the top.
            Value::Null if self.response["object"] == "error" => self.response,
            Value::Null => &self.response["choices"][0]["error"],
            error => error,
        }
    }

    /// Goes by `limit_source`, then `error_type`, then `code`, then the HTTP status.
    fn classify(&self) -> Failure {
        use {Action::*, ErrorCode::*};
        let metadata = &self.error()["metadata"];
        let (code, message) = (self.code(), self.message());
        let says = |phrase: &str| message.to_lowercase().contains(phrase);
        let detail = format!("{code} {message}").trim_end().to_owned();
        let passing = |code, action| Failure::new(code, action, &detail);
        // The service's own words about an account can hold its name and its spending.
        let account = |cure: &str| {
            let action = if self.is_openrouter() { StopAccount } else { StopModel { permanent: false } };
            Failure::new(BadRequest, action, cure)
        };
        let model = |permanent, cure: &str| {
            Failure::new(BadRequest, StopModel { permanent }, format!("{detail}; {cure}"))
        };
        let key_cap = || account("the key is valid, but has reached its spending cap; raise the key's limit");
        let daily = || {
            account(&format!("the daily quota for free models is used up; it resets {}", self.reset_time()))
        };

        if let Some((_, code, detail)) =
            MODEL_FAULTS.iter().find(|(words, ..)| words.iter().any(|words| says(words)))
        {
            return Failure::new(*code, Record, *detail);
        }
        match metadata["limit_source"].as_str().unwrap_or_default() {
            "openrouter_in_flight_budget" => return passing(RateLimited, Pause),
            "openrouter_key_limit" => return key_cap(),
            "openrouter_free_tier_daily" => return daily(),
            "openrouter_workspace_budget" | "openrouter_guardrail_budget" => {
                let reset = self.reset_time();
                return account(&format!(
                    "the organisation's budget is spent; raise it, or wait until it resets {reset}"
                ));
            }
            "openrouter_credits" if metadata["reason"] == "weight_exceeds_budget" => {
                return account(
                    "one request exceeds the account's budget; add credit, or start anew with a lower --max-tokens",
                );
            }
            _ => {}
        }
        if self.error()["type"] == "budget_exceeded" {
            return account("the key's budget at the proxy is spent; raise it, or wait until it resets");
        }
        let flagged = matches!(self.kind(), "content_policy_violation" | "refusal" | "content_filter")
            || !metadata["reasons"].is_null()
            || !metadata["patterns"].is_null();
        match code {
            _ if flagged => passing(Refused, Record),
            401 if self.is_openrouter() => {
                account("OpenRouter refused the key (401); set OPENROUTER_API_KEY to a valid one")
            }
            401 => account(
                "the server refused the key (401); name a variable that holds a valid one with --api-key-env",
            ),
            402 | 403 if says("key limit exceeded") => key_cap(),
            402 if http::retry_after(self.headers).is_some() && metadata["limit_source"].is_null() => {
                passing(RateLimited, Pause)
            }
            402 => account(
                "the account has too little credit (402); add credit, or start anew with a lower --max-tokens",
            ),
            403 => model(false, "get access to this model, or choose another"),
            429 if says("free-models-per-day") => daily(),
            429 if says("free-models-per-min") => passing(RateLimited, Pause),
            // Groq answers 498 while its flex tier is full.
            429 | 498 => passing(RateLimited, SlowDown),
            400 if says("not a valid model") => model(true, "`llmcalc models` lists the valid names"),
            400 if says("reasoning is mandatory") => {
                model(true, "leave out --thinking off, or choose another model")
            }
            400 if says("enable-auto-tool-choice") => {
                model(false, "start the server with those flags, or use --calculator two-step")
            }
            400 if self.refers_to_responses() => {
                let detail =
                    format!("400 this model takes no tools in a chat while it reasons; {}", responses::CURE);
                let failure = Failure::new(BadRequest, StopModel { permanent: true }, detail);
                Failure { rejected_field: Some(responses::TOOLS_IN_CHAT), ..failure }
            }
            400 | 422 if let Some((field, cure)) = self.rejected_field(&message) => {
                Failure { rejected_field: Some(field), ..model(true, cure) }
            }
            500 | 501 if let Some((field @ "stream", _)) = self.rejected_field(&message) => {
                Failure { rejected_field: Some(field), ..passing(ServerError, Retry) }
            }
            404 if says("no endpoints found") => model(
                true,
                "no provider fits: check --provider, --calculator, --max-tokens and --temperature",
            ),
            404 if self.is_openrouter() => model(true, "`llmcalc models` lists the valid names"),
            404 | 405 | 300..400 => model(
                false,
                "check --model, and that --base-url is the API's root, which usually ends in /v1",
            ),
            500 if says("context size has been exceeded") => passing(ServerError, SlowDown),
            408 | 504 | 524 => passing(Timeout, Retry),
            400..500 if !matches!(code, 409 | 425 | 499) => passing(BadRequest, Record),
            _ => passing(ServerError, Retry),
        }
    }

    /// Whether OpenAI says that tools need its other API. The scrubbed message has lost that path.
    fn refers_to_responses(&self) -> bool {
        let words = self.error()["message"].as_str().unwrap_or_default();
        !self.is_openrouter() && words.contains("tools") && words.contains("/v1/responses")
    }

    /// The field that a server of its own does not take, with the cure. On OpenRouter, the next
    /// provider may take it.
    fn rejected_field(&self, message: &str) -> Option<(&'static str, &'static str)> {
        let words = format!("{} {message}", self.kind().replace('_', " ")).to_lowercase();
        if !REJECTIONS.iter().any(|phrase| words.contains(phrase)) {
            return None;
        }
        // A message may go on to name the fields that would do, so its first one counts.
        let named = self.error()["param"].as_str().unwrap_or(&words);
        let mut names = named.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let found = names.find_map(|name| FIELDS.into_iter().find(|(field, _)| name.starts_with(field)));
        found.filter(|(field, _)| !self.is_openrouter() || *field == "stream")
    }

    /// The error's type by name, wherever the server put it.
    fn kind(&self) -> &str {
        let error = self.error();
        [&error["metadata"]["error_type"], &error["code"], &error["type"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default()
    }

    /// The HTTP status that the error stands for.
    fn code(&self) -> u64 {
        let number = |value: &Value| {
            value.as_u64().or_else(|| value.as_str()?.parse().ok()).filter(|n| (300..600).contains(n))
        };
        match self.kind() {
            "authentication" | "invalid_api_key" => 401,
            // Gemini answers 400 to a wrong key.
            _ if self.error()["message"]
                .as_str()
                .is_some_and(|words| words.contains("pass a valid API key")) =>
            {
                401
            }
            _ if self.error()["type"] == "budget_exceeded" => 402,
            "payment_required" | "insufficient_quota" => 402,
            "permission_denied" => 403,
            "rate_limit_exceeded" => 429,
            "provider_unavailable" | "provider_overloaded" => {
                number(&self.error()["code"]).filter(|n| *n >= 500).unwrap_or(502)
            }
            _ => number(&self.error()["code"])
                .or(number(&self.error()["http_status"]))
                .unwrap_or(self.status.into()),
        }
    }

    /// The server's words, fit to be published.
    fn message(&self) -> String {
        let error = self.error();
        let mut message = text(&error["message"])
            .or_else(|| text(error))
            .or_else(|| text(&self.response["detail"]))
            .or_else(|| [&error["message"], error, self.response].into_iter().find_map(complaints))
            .unwrap_or_default();
        match &error["metadata"]["raw"] {
            Value::Null => {}
            raw => message = format!("{message}: {}", text(raw).unwrap_or_else(|| raw.to_string())),
        }
        for id in
            [self.response, error, &error["metadata"]].into_iter().filter_map(|place| text(&place["user_id"]))
        {
            message = message.replace(&id, "[removed]");
        }
        excerpt(&http::scrub(&message, self.key), 300)
    }

    /// A header, which OpenRouter may also put inside the error.
    fn header(&self, name: &str) -> Option<f64> {
        let inside = || {
            let headers = self.error()["metadata"]["headers"].as_object()?;
            let (_, value) = headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
            value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
        };
        self.headers.get(name).and_then(|value| value.to_str().ok()?.trim().parse().ok()).or_else(inside)
    }

    /// When a limit resets. Epoch times come in milliseconds or in seconds.
    fn reset(&self) -> Option<DateTime<Utc>> {
        let stated = [&self.error()["metadata"]["resets_at"], &self.error()["resets_at"]];
        if let Some(time) = stated.iter().find_map(|time| DateTime::parse_from_rfc3339(time.as_str()?).ok()) {
            return Some(time.to_utc());
        }
        let epoch =
            self.header("x-ratelimit-reset").or_else(|| stated.iter().find_map(|time| time.as_f64()))?;
        DateTime::from_timestamp_millis(if epoch > 1e11 { epoch } else { epoch * 1e3 } as i64)
    }

    fn reset_time(&self) -> String {
        self.reset().map_or_else(
            || "at the start of its next period".into(),
            |time| format!("at {}", time.format("%F %R UTC")),
        )
    }

    fn wait(&self) -> Option<Duration> {
        http::retry_after(self.headers)
            .or_else(|| Duration::try_from_secs_f64(self.header("retry-after")?).ok())
            .or_else(|| (self.reset().filter(|_| self.code() == 429)? - Utc::now()).to_std().ok())
    }
}

/// What pydantic found wrong with a request, without the parts of the request that it repeats.
fn complaints(report: &Value) -> Option<String> {
    let complaint = |entry: &Value| {
        let path = entry["loc"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let field = path.filter(|part| *part != "body").collect::<Vec<_>>().join(".");
        format!("{field}: {}", entry["msg"].as_str().unwrap_or_default())
    };
    Some(report["detail"].as_array()?.iter().map(complaint).collect::<Vec<_>>().join("; "))
}
