//! A chat response as server-sent events, after the streams of OpenAI and OpenRouter.

use serde_json::{Value, json};

use super::http::Request;

/// Whether `request` asks for a stream. With `LLMCALC_TEST_UNSTREAMED` set, the mocks pass over that.
pub fn is_wanted(request: &Request) -> bool {
    let asks = serde_json::from_slice::<Value>(&request.body).is_ok_and(|body| body["stream"] == true);
    asks && std::env::var_os("LLMCALC_TEST_UNSTREAMED").is_none()
}

/// The events of `response`, up to `[DONE]`. `None` if it has no choice with a message or a text.
pub fn events(response: &Value, with_usage: bool) -> Option<Vec<String>> {
    let mut last = response["choices"].get(0)?.as_object()?.clone();
    let mut choices = match (last.shift_remove("message"), last.shift_remove("text")) {
        (Some(message), _) => deltas(&message)?.into_iter().map(|delta| json!({"delta": delta})).collect(),
        (_, Some(text)) => Vec::from_iter(pieces(&text).into_iter().map(|text| json!({"text": text}))),
        _ => return None,
    };
    choices.push(last.into());
    let event = |choices: Value, usage: &Value| {
        let mut event = response.clone();
        event["choices"] = choices;
        event["usage"] = usage.clone();
        format!("data: {event}\n\n")
    };
    let mut events = vec![": PROCESSING\n\n".to_owned()];
    events.extend(choices.into_iter().map(|choice| event(json!([choice]), &Value::Null)));
    events.extend(with_usage.then(|| event(json!([]), &response["usage"])));
    events.push("data: [DONE]\n\n".into());
    Some(events)
}

/// A text in pieces of about a token, and anything else in one.
fn pieces(value: &Value) -> Vec<Value> {
    let letters = Vec::from_iter(value.as_str().unwrap_or_default().chars());
    if letters.is_empty() {
        return vec![value.clone()];
    }
    letters.chunks(4).map(|piece| String::from_iter(piece).into()).collect()
}

fn deltas(message: &Value) -> Option<Vec<Value>> {
    let mut deltas = vec![json!({"role": "assistant"})];
    for (name, value) in message.as_object()? {
        let Some(calls) = value.as_array().filter(|_| name == "tool_calls") else {
            deltas.extend(pieces(value).into_iter().map(|piece| json!({name: piece})));
            continue;
        };
        for (index, call) in calls.iter().enumerate() {
            let mut head = call.clone();
            head["index"] = index.into();
            let arguments = pieces(&head["function"]["arguments"].take());
            let rest =
                arguments.into_iter().map(|piece| json!({"index": index, "function": {"arguments": piece}}));
            deltas.extend([head].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
        }
    }
    Some(deltas)
}
