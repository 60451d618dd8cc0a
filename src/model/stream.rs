//! Putting a streamed reply together into the response that would have come without streaming.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sse_core::{SseDecoder, SseEvent};

use super::wire;

/// The events so far.
pub(super) struct Stream {
    decoder: SseDecoder,
    whole: Event<Box<RawValue>>,
    /// Whether the server has said `[DONE]`.
    pub(super) is_done: bool,
    /// Whether an event could not be read, so that part of the reply is missing.
    is_damaged: bool,
}

/// One event, or all of them added up. Values stay untyped, since `wire` decides what they mean. Most come
/// again with every token, so they are left as `Json` text, which an event only borrows.
#[derive(Default, Deserialize, Serialize)]
struct Event<Json> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service_tier: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_fingerprint: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    openrouter_metadata: Option<Json>,
    choices: Option<Vec<Choice>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_id: Option<Json>,
    // Some servers put an error's fields at the top.
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Json>,
    /// The Responses API sends all of it so far, in the first event and in the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<Json>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Choice {
    #[serde(rename(deserialize = "delta"))]
    message: Option<Box<Delta>>,
    #[serde(skip_serializing_if = "Value::is_null")]
    text: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    logprobs: Value,
    finish_reason: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    native_finish_reason: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    error: Value,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Delta {
    content: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    reasoning: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    reasoning_content: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    refusal: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    extra_content: Value,
    tool_calls: Option<Vec<ToolCall>>,
    reasoning_details: Option<Vec<Value>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct ToolCall {
    index: Value,
    id: Value,
    function: Option<Function>,
    extra_content: Value,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Function {
    name: Value,
    arguments: Value,
}

impl Stream {
    /// Whether a body that begins with this byte is a stream. Servers label streams in many ways, but
    /// these begin with a comment, `data`, `event`, `id`, `retry` or a byte order mark.
    pub(super) fn begins_with(byte: u8) -> bool {
        b":deir\xef".contains(&byte)
    }

    pub(super) fn new(largest_event: usize) -> Self {
        Self {
            decoder: SseDecoder::with_limit(NonZeroUsize::new(largest_event).unwrap_or(NonZeroUsize::MIN)),
            whole: Event::default(),
            is_done: false,
            is_damaged: false,
        }
    }

    /// Takes the next part of the body, which may end anywhere.
    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while !self.is_done
            && let Some(event) = self.decoder.next(&mut bytes)
        {
            match event {
                Ok(SseEvent::Message(message)) => self.take(message.data.trim()),
                Ok(SseEvent::Retry(_)) => {}
                Err(_) => self.is_damaged = true,
            }
        }
    }

    fn take(&mut self, data: &str) {
        if data == "[DONE]" {
            self.is_done = true;
        } else if data.starts_with('{') {
            match serde_json::from_str(&wire::mended(data.into())) {
                Ok(event) => self.whole.add(event),
                Err(_) => self.is_damaged = true,
            }
        }
    }

    /// Whether the server has sent all that it meant to. Some never say `[DONE]`, and a gateway may say it
    /// for a reply that broke off, so it takes two of that, the finish reason and the usage.
    pub(super) fn is_complete(&self) -> bool {
        let response = self.whole.response.as_ref().and_then(|json| json.get().parse::<Value>().ok());
        if let Some(status) = response.unwrap_or_default()["status"].as_str() {
            return !matches!(status, "queued" | "in_progress");
        }
        let choice = self.whole.choices.iter().flatten().next();
        let has_ended = choice.is_some_and(|choice| !choice.finish_reason.is_null());
        let signs = [self.is_done, has_ended, self.whole.usage.is_some()];
        !self.is_damaged && signs.into_iter().filter(|sign| *sign).count() >= 2
    }

    /// The response, as JSON.
    pub(super) fn response(&self) -> Vec<u8> {
        serde_json::to_vec(&self.whole).unwrap_or_default()
    }
}

impl Event<Box<RawValue>> {
    fn add(&mut self, event: Event<&RawValue>) {
        for (field, json) in [
            (&mut self.id, event.id),
            (&mut self.model, event.model),
            (&mut self.provider, event.provider),
            (&mut self.service_tier, event.service_tier),
            (&mut self.system_fingerprint, event.system_fingerprint),
            (&mut self.openrouter_metadata, event.openrouter_metadata),
            (&mut self.usage, event.usage),
            (&mut self.error, event.error),
            (&mut self.user_id, event.user_id),
            (&mut self.response, event.response),
        ] {
            let known = field.as_deref().map(RawValue::get);
            if json.is_some_and(|json| json.get() != r#""""# && known != Some(json.get())) {
                *field = json.map(RawValue::to_owned);
            }
        }
        if let Some(error) =
            [event.object, event.r#type].into_iter().flatten().find(|json| json.get() == r#""error""#)
        {
            self.object = Some(error.to_owned());
            self.code = event.code.map(RawValue::to_owned);
            self.message = event.message.map(RawValue::to_owned);
        }
        if let Some(choice) = event.choices.into_iter().flatten().next() {
            self.choices.get_or_insert_with(|| vec![Choice::default()])[0].add(choice);
        }
    }
}

impl Choice {
    fn add(&mut self, choice: Self) {
        if let Some(delta) = choice.message {
            self.message.get_or_insert_default().add(*delta);
        }
        append(&mut self.text, choice.text);
        append(&mut self.logprobs, choice.logprobs);
        // An event that only brings the usage must not turn a bad ending into a good one.
        if self.finish_reason.is_null() || choice.finish_reason != "stop" {
            update(&mut self.finish_reason, choice.finish_reason);
            update(&mut self.native_finish_reason, choice.native_finish_reason);
        }
        update(&mut self.error, choice.error);
    }
}

impl Delta {
    fn add(&mut self, delta: Self) {
        append(&mut self.content, delta.content);
        append(&mut self.reasoning, delta.reasoning);
        append(&mut self.reasoning_content, delta.reasoning_content);
        append(&mut self.refusal, delta.refusal);
        for piece in delta.tool_calls.into_iter().flatten() {
            let calls = self.tool_calls.get_or_insert_default();
            match calls.iter_mut().rfind(|call| call.index == piece.index) {
                Some(call) if !call.is_followed_by(&piece) => call.add(piece),
                _ => calls.push(piece),
            }
        }
        // Gemini may send a call's signature by itself.
        match self.tool_calls.iter_mut().flatten().next() {
            Some(call) if call.extra_content.is_null() => call.extra_content = delta.extra_content,
            _ => update(&mut self.extra_content, delta.extra_content),
        }
        for piece in delta.reasoning_details.into_iter().flatten() {
            add_detail(self.reasoning_details.get_or_insert_default(), piece);
        }
    }
}

impl ToolCall {
    /// Whether `piece` begins another call, though it has this one's index. Gemini gives all calls the
    /// same index, or none.
    fn is_followed_by(&self, piece: &Self) -> bool {
        let is_named = piece.function.as_ref().is_some_and(|function| is_given(&function.name));
        let has_other_id = is_given(&self.id) && is_given(&piece.id) && self.id != piece.id;
        let arguments = self.function.as_ref().and_then(|function| function.arguments.as_str());
        let is_finished = || arguments.is_some_and(|json| serde_json::from_str::<Value>(json).is_ok());
        is_named && (has_other_id || (!is_given(&piece.id) && piece.index.is_null() && is_finished()))
    }

    fn add(&mut self, piece: Self) {
        update(&mut self.id, piece.id);
        update(&mut self.extra_content, piece.extra_content);
        if let Some(Function { name, arguments }) = piece.function {
            let function = self.function.get_or_insert_default();
            update(&mut function.name, name);
            append(&mut function.arguments, arguments);
        }
    }
}

/// OpenRouter sends a block of reasoning in pieces, and its signature last. It must get the block back in
/// one piece. Only the type tells blocks apart, since all pieces have the index 0.
fn add_detail(details: &mut Vec<Value>, piece: Value) {
    let continues = |last: &&mut Value| {
        let has_other_id = is_given(&last["id"]) && is_given(&piece["id"]) && last["id"] != piece["id"];
        matches!(piece["type"].as_str(), Some("reasoning.text" | "reasoning.summary"))
            && last["type"] == piece["type"]
            && !has_other_id
            && !is_given(&last["signature"])
    };
    match (details.last_mut().filter(continues), piece) {
        (Some(Value::Object(last)), Value::Object(piece)) => {
            for (name, value) in piece {
                let add = if name == "text" || name == "summary" { append } else { update };
                add(last.entry(name).or_insert(Value::Null), value);
            }
        }
        (_, piece) => details.push(piece),
    }
}

fn is_given(value: &Value) -> bool {
    !value.is_null() && value != ""
}

/// For a field that comes whole. Its last value counts.
fn update(field: &mut Value, value: Value) {
    if is_given(&value) {
        *field = value;
    }
}

/// For a field that comes in pieces.
fn append(field: &mut Value, piece: Value) {
    match (field, piece) {
        (_, Value::Null) => {}
        (field, Value::Number(number)) => append(field, number.to_string().into()),
        (Value::String(text), Value::String(more)) => text.push_str(&more),
        (Value::Array(list), Value::Array(more)) => list.extend(more),
        (Value::Object(fields), Value::Object(more)) => {
            for (name, piece) in more {
                append(fields.entry(name).or_insert(Value::Null), piece);
            }
        }
        // Mistral changes between text and lists of parts within one reply.
        (Value::Array(parts), text) => parts.push(text),
        (field @ Value::String(_), Value::Array(parts)) => {
            *field = [field.take()].into_iter().chain(parts).collect();
        }
        (field, piece) => *field = piece,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The message that these deltas add up to, when they arrive a byte at a time.
    fn message(deltas: &[Value]) -> Value {
        let mut stream = Stream::new(1 << 20);
        for delta in deltas {
            let event = format!(": wait\r\n\r\ndata:{}\r\n\r\n", json!({"choices": [{"delta": delta}]}));
            event.bytes().for_each(|byte| stream.feed(&[byte]));
        }
        serde_json::from_slice::<Value>(&stream.response()).unwrap()["choices"][0]["message"].take()
    }

    #[test]
    fn tool_calls_are_told_apart_by_their_indices_or_else_by_their_ids() {
        let call = |index: Option<u8>, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
        let (first, second) = (Some(0), Some(1));
        for deltas in [
            [call(first, "a", "f", "[1"), call(second, "a", "f", "[2]"), call(first, "", "", "]")],
            [call(first, "a", "f", "[1"), call(first, "a", "f", "]"), call(first, "b", "f", "[2]")],
            [call(None, "a", "f", "[1]"), call(None, "b", "f", "[2"), call(None, "", "", "]")],
            [call(None, "", "f", "[1"), call(None, "", "", "]"), call(None, "", "f", "[2]")],
        ] {
            let calls = message(&deltas)["tool_calls"].take();
            let functions: Value =
                calls.as_array().unwrap().iter().map(|call| call["function"].clone()).collect();
            assert_eq!(
                functions,
                json!([{"name": "f", "arguments": "[1]"}, {"name": "f", "arguments": "[2]"}])
            );
        }
    }

    #[test]
    fn a_block_of_reasoning_is_one_piece_again() {
        let piece =
            |name: &str, value: &str| json!({"reasoning_details": [{"type": "reasoning.text", name: value}]});
        let pieces =
            [piece("text", "17 ×"), piece("text", " 23"), piece("signature", "s"), piece("text", "So")];
        assert_eq!(
            message(&pieces)["reasoning_details"],
            json!([{"type": "reasoning.text", "text": "17 × 23", "signature": "s"}, {"type": "reasoning.text", "text": "So"}])
        );
    }

    #[test]
    fn text_and_parts_keep_their_order() {
        let part = json!({"type": "text", "text": "9"});
        let deltas = [json!({"content": "3"}), json!({"content": [part]}), json!({"content": 1})];
        assert_eq!(message(&deltas)["content"], json!(["3", part, "1"]));
    }
}
