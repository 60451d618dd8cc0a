//! Reading a chat response.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::chat::Function;
use super::{Reply, Request, ToolCall, Usage, logprobs};
use crate::number::decimal_sum;
use crate::reply::tool_call::calls_in;

/// A response's body as JSON text. Half of a character, whether bytes or a lone surrogate such as
/// `\ud83d`, becomes U+FFFD: a tokenizer can split a character, and the rest of the reply is good.
pub(super) fn decode(body: &[u8]) -> Cow<'_, str> {
    mended(String::from_utf8_lossy(body))
}

/// The same for JSON that is text already.
pub(super) fn mended(text: Cow<'_, str>) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a constant pattern")
    });
    if !text.contains("\\u") {
        return text;
    }
    let mend = |escape: &Captures<'_>| escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned();
    ESCAPE.replace_all(&text, mend).into_owned().into()
}

/// The reply in a successful response, which is given both parsed and as text.
pub(super) fn reply(response: &Value, body: &str, request: &Request, returned: &[&str]) -> Reply {
    let choice = &response["choices"][0];
    let message = &choice["message"];
    let tool_calls = tool_calls(&message["tool_calls"], request);
    let content = parts(&message["content"], |kind| !matches!(kind, "thinking" | "reasoning"));
    let has_call = !tool_calls.is_empty() || (request.tools.is_some() && calls_in(&content).is_some());
    let returned = returned.iter().filter(|name| has_call && !message[name].is_null());
    let state = returned.map(|name| ((*name).into(), message[name].clone())).collect();
    Reply {
        logprobs: logprobs::read(&choice["logprobs"], &content, &request.sampling),
        content,
        reasoning: text(&message["reasoning"]).or_else(|| text(&message["reasoning_content"])).or_else(
            || {
                let thinking =
                    message["content"].as_array()?.iter().map(|part| parts(&part["thinking"], |_| true));
                Some(thinking.collect::<String>()).filter(|thinking| !thinking.is_empty())
            },
        ),
        finish_reason: text(&choice["finish_reason"]),
        usage: usage(&response["usage"]),
        provider: provider(response),
        model: text(&response["model"]),
        service_tier: text(&response["service_tier"]),
        refused_penalties: Vec::new(),
        generation_id: text(&response["id"]),
        refusal: text(&message["refusal"]),
        reasoning_details: if has_call { reasoning_details(body) } else { None },
        tool_calls,
        state,
        looped: false,
        latency: None,
    }
}

/// A string that is not empty.
pub(super) fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// Content that is a string, or an array of parts of which those of a `wanted` type count.
fn parts(content: &Value, wanted: fn(&str) -> bool) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Array(parts) => parts
            .iter()
            .filter(|part| part["type"].as_str().is_none_or(wanted))
            .filter_map(|part| part["text"].as_str().or(part.as_str()))
            .collect(),
        _ => String::new(),
    }
}

pub(super) fn usage(usage: &Value) -> Usage {
    // A trillion is not a real count, and could overflow sums and Parquet's integers.
    let count = |value: &Value| {
        value.as_f64().filter(|n| (0.0..1e12).contains(n) && n.fract() == 0.0).map(|n| n as u64)
    };
    let dollars = |value: &Value| value.as_f64().filter(|cost| (0.0..1e9).contains(cost));
    // xAI counts in ticks, of which a dollar has ten billion.
    let ticks = usage["cost_in_usd_ticks"].as_u64().map(|ticks| ticks as f64 / 1e10);
    let mut cost = dollars(&usage["cost"]).or(ticks);
    if usage["is_byok"] == true {
        let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]);
        cost = cost.zip(upstream).and_then(|(fee, upstream)| decimal_sum([fee, upstream]));
    }
    Usage {
        prompt_tokens: count(&usage["prompt_tokens"]),
        completion_tokens: count(&usage["completion_tokens"]),
        total_tokens: count(&usage["total_tokens"]),
        reasoning_tokens: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
        cost,
    }
    .with_reasoning()
}

/// Who answered: the undocumented `provider`, else the endpoint that the routing metadata marks.
pub(super) fn provider(response: &Value) -> Option<String> {
    text(&response["provider"]).or_else(|| {
        let metadata = &response["openrouter_metadata"];
        let available = metadata["endpoints"]["available"].as_array();
        let chosen = available.and_then(|all| all.iter().find(|endpoint| endpoint["selected"] == true));
        text(&chosen.or_else(|| metadata["attempts"].as_array()?.last()).unwrap_or(metadata)["provider"])
    })
}

fn tool_calls(calls: &Value, request: &Request) -> Vec<ToolCall> {
    let Some(calls) = calls.as_array().filter(|_| request.tools.is_some()) else { return Vec::new() };
    let mut seen = HashSet::new();
    let read = |(index, call): (usize, &Value)| {
        let function = Function {
            name: text(&call["function"]["name"]).unwrap_or_default(),
            arguments: match &call["function"]["arguments"] {
                Value::String(json) if !json.is_empty() => json.clone(),
                object @ Value::Object(_) => object.to_string(),
                _ => "{}".into(),
            },
        };
        let numbered = ToolCall::new(request, index, function);
        ToolCall {
            id: text(&call["id"]).filter(|id| seen.insert(id.clone())).unwrap_or(numbered.id),
            extra_content: Some(call["extra_content"].clone()).filter(|extra| !extra.is_null()),
            ..numbered
        }
    };
    calls.iter().enumerate().map(read).collect()
}

/// The first choice's `reasoning_details`, unedited but for line breaks between its tokens.
fn reasoning_details(body: &str) -> Option<Box<RawValue>> {
    #[derive(Deserialize)]
    struct Response<'a> {
        #[serde(borrow)]
        choices: Vec<Choice<'a>>,
    }
    #[derive(Deserialize)]
    struct Choice<'a> {
        #[serde(borrow)]
        message: Details<'a>,
    }
    #[derive(Deserialize)]
    struct Details<'a> {
        #[serde(borrow)]
        reasoning_details: Option<&'a RawValue>,
    }
    let response: Response = serde_json::from_str(body).ok()?;
    RawValue::from_string(
        response.choices.first()?.message.reasoning_details?.get().replace(['\n', '\r'], ""),
    )
    .ok()
}
