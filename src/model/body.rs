//! The body of a request for a chat reply or a completion.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::dialect::Dialect;
use super::habits::Habits;
use super::logprobs::ALTERNATIVES;
use super::{Adjustments, Message, Request, Sampling};

/// `sampling` is sent in place of the request's own.
pub(super) fn request_body(
    model: &str,
    request: &Request,
    sampling: &Sampling,
    dialect: &Dialect,
    habits: &Habits,
) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Body<'a> {
        model: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        messages: Option<&'a [Message]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        prompt: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        temperature: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        tools: Option<&'a RawValue>,
        #[serde(flatten)]
        options: Map<String, Value>,
    }
    let Sampling { max_tokens, temperature, seed, .. } = *sampling;
    let mut options = options(dialect, sampling, &request.adjustments);
    options.extend(seed.map(|seed| (dialect.seed.into(), seed.into())));
    if let Some((field, budget)) = dialect.budget_message.zip(sampling.thinking_budget) {
        options.insert(field.into(), request.budget_message(budget).into());
    }
    if request.continues && !sampling.completion {
        options.extend([
            ("continue_final_message".into(), true.into()),
            ("add_generation_prompt".into(), false.into()),
        ]);
    }
    for penalty in &request.adjustments.neutral_penalties {
        options.insert(penalty.field().into(), penalty.neutral().into());
    }
    if habits.streams(request) {
        options.insert("stream".into(), true.into());
        if !dialect.streams_usage_unasked {
            options.insert("stream_options".into(), json!({"include_usage": true}));
        }
    }
    options.retain(|name, _| !habits.refuses(name));
    options.insert(dialect.token_limit.into(), max_tokens.into());
    if let Some(extra) = &sampling.extra_body {
        merge(&mut options, extra);
    }
    let (prompt, tools) = (request.text(), request.tools.as_deref());
    let messages = prompt.is_none().then_some(&request.messages[..]);
    let mut body = Vec::with_capacity(1024);
    serde_json::to_writer(&mut body, &Body { model, messages, prompt, temperature, tools, options })?;
    Ok(body)
}

pub(super) fn options(
    dialect: &Dialect,
    sampling: &Sampling,
    adjustments: &Adjustments,
) -> Map<String, Value> {
    let Value::Object(mut options) = (dialect.options)(sampling, adjustments) else { return Map::new() };
    if let Some((fields, tokens)) = dialect.budget.zip(sampling.thinking_budget)
        && let Value::Object(fields) = fields(tokens)
    {
        options.extend(fields);
    }
    options.insert("top_p".into(), sampling.top_p.into());
    options.insert("top_k".into(), sampling.top_k.into());
    options.insert("min_p".into(), sampling.min_p.into());
    options.insert("service_tier".into(), sampling.service_tier.clone().into());
    options.retain(|_, value| !value.is_null());
    options.extend((!sampling.stop.is_empty()).then(|| ("stop".into(), sampling.stop.clone().into())));
    if sampling.logprobs && sampling.completion {
        options.insert("logprobs".into(), ALTERNATIVES.into());
    } else if sampling.logprobs {
        options.extend([("logprobs".into(), true.into()), ("top_logprobs".into(), ALTERNATIVES.into())]);
    }
    options
}

/// Lays `extra` over `options`, and returns the name of a field that both set, if there is one.
pub(super) fn merge<'a>(options: &mut Map<String, Value>, extra: &'a Map<String, Value>) -> Option<&'a str> {
    let mut clash = None;
    for (name, value) in extra {
        match (options.get_mut(name), value) {
            (Some(Value::Object(ours)), Value::Object(theirs)) => clash = clash.or(merge(ours, theirs)),
            _ => clash = options.insert(name.clone(), value.clone()).map(|_| name.as_str()).or(clash),
        }
    }
    clash
}
