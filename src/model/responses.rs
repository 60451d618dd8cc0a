//! OpenAI's Responses API, through which alone its newer models reason with tools. A chat request is put
//! in its terms, and its response in those of a chat, so that all else stays the same.

use serde_json::{Map, Value, json};

/// What a server that refers to this API does not take.
pub(super) const TOOLS_IN_CHAT: &str = "tools in a chat";
pub(super) const CURE: &str = "run with --thinking off, or with --calculator two-step";
/// The field of a message that holds the model's encrypted reasoning, which must go back to it unedited.
pub(super) const REASONING: &str = "reasoning_items";

/// The body that asks what the body of a `chat` request does.
pub(super) fn body(chat: &[u8]) -> serde_json::Result<Vec<u8>> {
    let mut body = Map::new();
    for (name, value) in serde_json::from_slice::<Map<String, Value>>(chat)? {
        let (name, value) = match name.as_str() {
            "messages" => ("input", list(&value).iter().flat_map(items).collect()),
            "tools" => ("tools", list(&value).iter().map(tool).collect()),
            "max_tokens" | "max_completion_tokens" => ("max_output_tokens", value),
            "reasoning_effort" => ("reasoning", json!({"effort": value})),
            // A stream has its usage unasked, and llmcalc applies the stop texts itself.
            "stream_options" | "stop" => continue,
            name => (name, value),
        };
        body.insert(name.into(), value);
    }
    body.insert("store".into(), false.into());
    body.insert("include".into(), json!(["reasoning.encrypted_content"]));
    serde_json::to_vec(&body)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Unlike a chat, this API holds arguments to their schema unless it is told not to.
fn tool(tool: &Value) -> Value {
    let function = &tool["function"];
    json!({
        "type": "function",
        "name": function["name"],
        "description": function["description"],
        "parameters": function["parameters"],
        "strict": false,
    })
}

fn items(message: &Value) -> Vec<Value> {
    if message["role"] == "tool" {
        let output = &message["content"];
        return vec![
            json!({"type": "function_call_output", "call_id": message["tool_call_id"], "output": output}),
        ];
    }
    let (mut items, calls) = (list(&message[REASONING]).to_vec(), list(&message["tool_calls"]));
    if calls.is_empty() || message["content"] != "" {
        items.push(json!({"role": message["role"], "content": message["content"]}));
    }
    for call in calls {
        let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
        items.push(
            json!({"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments}),
        );
    }
    items
}

/// The chat response that says what `body` does. A stream has the response inside its last event.
pub(super) fn as_chat(body: Value) -> Value {
    let response =
        if body["response"].is_object() && body["error"].is_null() { &body["response"] } else { &body };
    if !response["output"].is_array() || body["object"] == "error" {
        return body;
    }
    let of_type =
        |kind: &'static str| list(&response["output"]).iter().filter(move |item| item["type"] == kind);
    let parts = || of_type("message").flat_map(|message| list(&message["content"]));
    let joined = |field: &str| parts().filter_map(|part| part[field].as_str()).collect::<String>();
    let call = |call: &Value| json!({"id": call["call_id"], "function": {"name": call["name"], "arguments": call["arguments"]}});
    let calls: Vec<_> = of_type("function_call").map(call).collect();
    let finish_reason = match (response["status"].as_str(), response["incomplete_details"]["reason"].as_str())
    {
        (Some("completed"), _) if calls.is_empty() => Some("stop"),
        (Some("completed"), _) => Some("tool_calls"),
        (_, Some("max_output_tokens")) => Some("length"),
        (status, reason) => reason.or(status),
    };
    let message = json!({
        "content": joined("text"),
        "refusal": joined("refusal"),
        "tool_calls": calls,
        REASONING: of_type("reasoning").collect::<Vec<_>>(),
    });
    let usage = &response["usage"];
    json!({
        "id": response["id"],
        "model": response["model"],
        "service_tier": response["service_tier"],
        "error": response["error"],
        "choices": [{"message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": usage["input_tokens"],
            "completion_tokens": usage["output_tokens"],
            "total_tokens": usage["total_tokens"],
            "completion_tokens_details": usage["output_tokens_details"],
            "cost": usage["cost"],
        },
    })
}
