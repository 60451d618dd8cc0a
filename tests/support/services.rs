//! Mocks of OpenAI-compatible services. Each answers rightly, and rejects what its documentation or
//! its source says that it rejects. All are at a loopback address, as if behind a proxy.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Request, Response, Server};
use super::openrouter::{right_message, solve};
use super::stream;

/// The fields that OpenAI's API defines, of those that llmcalc could send.
const STANDARD: [&str; 10] = [
    "stream",
    "stream_options",
    "model",
    "messages",
    "temperature",
    "seed",
    "tools",
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
];

/// A mock that keeps the bodies of the chat calls that it gets.
pub struct Service {
    pub server: Server,
    chats: Arc<Mutex<Vec<Value>>>,
}

impl Service {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let chats = Arc::<Mutex<Vec<Value>>>::default();
        let log = chats.clone();
        let server = Server::start(move |request| {
            if is_chat(request) {
                log.lock().unwrap().push(request.json());
            }
            handler(request)
        });
        Self { server, chats }
    }

    /// The chat calls since the last time that this was asked.
    pub fn take_chats(&self) -> Vec<Value> {
        std::mem::take(&mut self.chats.lock().unwrap())
    }
}

pub fn is_chat(request: &Request) -> bool {
    request.path == "/v1/chat/completions"
}

pub fn listing(ids: &[&str], owner: &str) -> Value {
    let data: Vec<_> = ids.iter().map(|id| json!({"id": id, "object": "model", "owned_by": owner})).collect();
    json!({"object": "list", "data": data})
}

/// A server of no known kind, whose one model is `tiny`.
pub fn unknown(chat: impl Fn(&Request) -> Response + Send + Sync) -> impl Fn(&Request) -> Response {
    move |request| {
        if is_chat(request) { chat(request) } else { Response::json(200, &listing(&["tiny"], "me")) }
    }
}

/// The right reply, from the model that was asked.
pub fn right(request: &Request) -> Response {
    completion(request.json()["model"].as_str().unwrap(), right_message(request))
}

pub fn completion(model: &str, message: Value) -> Response {
    Response::json(200, &reply(model, message))
}

fn reply(model: &str, message: Value) -> Value {
    let finish_reason = if message["tool_calls"].is_array() { "tool_calls" } else { "stop" };
    let usage = json!({"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25});
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
    json!({"model": model, "choices": [choice], "usage": usage})
}

fn invalid(message: &str, param: Option<&str>, code: Option<&str>) -> Response {
    let error = json!({"message": message, "type": "invalid_request_error", "param": param, "code": code});
    Response::json(400, &json!({"error": error}))
}

/// The first field of `object` that is not one of `known`.
fn stranger<'a>(object: &'a Value, known: &[&str]) -> Option<&'a str> {
    object.as_object()?.keys().map(String::as_str).find(|name| !known.contains(name))
}

/// The assistant's turns that called a tool.
fn tool_turns(body: &Value) -> impl Iterator<Item = &Value> {
    body["messages"].as_array().unwrap().iter().filter(|message| message["tool_calls"].is_array())
}

/// After `completion_create_params.py` of openai-python. `gpt-5.1` and `gpt-5.4` reason only when asked.
pub fn openai(request: &Request) -> Response {
    if request.path == "/v1/responses" {
        return responses(request);
    } else if !is_chat(request) {
        let names =
            ["gpt-4o-mini", "gpt-5.1", "gpt-5.1-2025-11-13", "gpt-5.4", "gpt-5.6", "gpt-9", "o4-mini"];
        return Response::json(
            if request.path == "/v1/models" { 200 } else { 404 },
            &listing(&names, "system"),
        );
    }
    let body = request.json();
    let model = body["model"].as_str().unwrap().trim_end_matches("-2025-11-13");
    let (can_reason, effort) = (model != "gpt-4o-mini", &body["reasoning_effort"]);
    let reasons =
        effort.as_str().map_or(matches!(model, "gpt-5.6" | "gpt-9" | "o4-mini"), |effort| effort != "none");
    let in_turn = tool_turns(&body).find_map(|turn| stranger(turn, &["role", "content", "tool_calls"]));
    let known =
        [&STANDARD[..], &["presence_penalty", "frequency_penalty", "logprobs", "top_logprobs", "stop"]]
            .concat();
    if let Some(name) = stranger(&body, &known).or(in_turn) {
        return invalid(&format!("Unknown parameter: '{name}'."), Some(name), Some("unknown_parameter"));
    }
    let unsupported = [
        ("max_tokens", can_reason && !body["max_tokens"].is_null()),
        ("temperature", reasons && body["temperature"].as_f64().is_some_and(|t| t != 1.0)),
        ("reasoning_effort", (!can_reason && !effort.is_null()) || (model == "o4-mini" && effort == "none")),
        ("stop", reasons && !body["stop"].is_null()),
    ];
    if let Some((name, _)) = unsupported.into_iter().find(|(_, is_so)| *is_so) {
        let message = format!("Unsupported parameter: '{name}' is not supported with this model.");
        return invalid(&message, Some(name), Some("unsupported_parameter"));
    }
    if reasons && matches!(model, "gpt-5.4" | "gpt-5.6") && body["tools"].is_array() {
        let message = format!(
            "Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. \
             To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        );
        return invalid(&message, Some("reasoning_effort"), None);
    }
    completion(&format!("{model}-2025-11-13"), right_message(request))
}

/// After `response_create_params.py` and `response.py` of openai-python. It calls the calculator once.
fn responses(request: &Request) -> Response {
    let body = request.json();
    let known = ["model", "input", "tools", "max_output_tokens", "reasoning", "store", "include", "stream"];
    let tool_fields = ["type", "name", "description", "parameters", "strict"];
    if let Some(name) = stranger(&body, &known).or(stranger(&body["tools"][0], &tool_fields)) {
        return invalid(&format!("Unknown parameter: '{name}'."), Some(name), Some("unknown_parameter"));
    }
    let input = body["input"].as_array().unwrap();
    let question = input.iter().rfind(|item| item["role"] == "user").unwrap()["content"].as_str().unwrap();
    let thought = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": question});
    let arguments = json!({"expression": solve(question).0}).to_string();
    let call = json!({"type": "function_call", "call_id": "call_1", "name": body["tools"][0]["name"], "arguments": arguments});
    let output = match &input[..] {
        [.., first, second, result]
            if *first == thought && *second == call && result["call_id"] == "call_1" =>
        {
            json!([{"type": "message", "content": [{"type": "output_text", "text": result["output"]}]}])
        }
        [.., last] if last["role"] == "user" => json!([thought, call]),
        _ => {
            return invalid(
                "A function call was provided without its required 'reasoning' item.",
                None,
                None,
            );
        }
    };
    let model = format!("{}-2025-11-13", body["model"].as_str().unwrap());
    let usage = json!({"input_tokens": 20, "output_tokens": 65, "total_tokens": 85, "output_tokens_details": {"reasoning_tokens": 60}});
    let whole = json!({"id": "resp_1", "model": model, "status": "completed", "error": null, "output": output, "usage": usage});
    if !stream::is_wanted(request) {
        return Response::json(200, &whole);
    }
    let events = [
        json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
        json!({"type": "response.output_text.delta", "delta": "7"}),
        json!({"type": "response.completed", "response": whole}),
    ];
    Response::bytes(
        200,
        events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).concat(),
    )
}

/// Google's compatible endpoint.
pub fn gemini(request: &Request) -> Response {
    let rejection = |code: u16, message: &str| {
        Response::json(
            code,
            &json!([{"error": {"code": code, "message": message, "status": "INVALID_ARGUMENT"}}]),
        )
    };
    if request.path == "/v1/models" {
        let names = ["models/gemini-2.5-flash", "models/gemini-3-pro", "models/gemini-3.6-flash"];
        return Response::json(200, &listing(&names, "google"));
    } else if !is_chat(request) {
        return rejection(404, "Not found");
    }
    let (body, signature) = (request.json(), json!({"google": {"thought_signature": "c2lnbmVk"}}));
    let model = body["model"].as_str().unwrap().trim_start_matches("models/");
    let known = [&STANDARD[..], &["extra_body"]].concat();
    if let Some(name) = stranger(&body, &known).or(body.get("seed").map(|_| "seed")) {
        return rejection(
            400,
            &format!("Invalid JSON payload received. Unknown name \"{name}\": Cannot find field."),
        );
    } else if tool_turns(&body).any(|turn| turn["tool_calls"][0]["extra_content"] != signature) {
        return rejection(400, "Function call is missing a thought_signature in functionCall parts.");
    } else if model == "gemini-3-pro" && body["reasoning_effort"] == "none" {
        return rejection(400, "Thinking can't be disabled for this model.");
    }
    let mut message = right_message(request);
    if message["tool_calls"].is_array() {
        message["tool_calls"][0]["extra_content"] = signature;
    }
    completion(model, message)
}

/// It passes over fields that it does not know, and thinks unless its own field says otherwise.
pub fn deepseek(request: &Request) -> Response {
    if !is_chat(request) {
        let models = listing(&["deepseek-v4-flash", "deepseek-v4-pro"], "deepseek");
        return Response::json(if request.path == "/v1/models" { 200 } else { 404 }, &models);
    }
    let (body, thought) = (request.json(), "Maybe 5.\n");
    let thinks = body["thinking"]["type"] != "disabled";
    if thinks && tool_turns(&body).any(|turn| turn["reasoning_content"] != thought) {
        return invalid(
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            None,
            None,
        );
    }
    let mut message = right_message(request);
    message["reasoning_content"] = json!(thinks.then_some(thought));
    completion(body["model"].as_str().unwrap(), message)
}

/// Anthropic's compatible endpoint. Its list of models takes no bearer key. Every model but Haiku 4.5 is
/// of a generation that takes no temperature.
pub fn anthropic(request: &Request) -> Response {
    if !is_chat(request) || !request.headers.contains_key("authorization") {
        let error = json!({"type": "authentication_error", "message": "Invalid bearer token"});
        return Response::json(401, &json!({"type": "error", "error": error}));
    }
    let body = request.json();
    let (model, kind) = (body["model"].as_str().unwrap(), body["thinking"]["type"].as_str());
    let refusal = match (model, kind) {
        ("claude-haiku-4-5", _) => None,
        _ if !body["temperature"].is_null() => Some("`temperature` is deprecated for this model."),
        (_, Some("adaptive")) => {
            Some("Adaptive thinking is not available via the OpenAI compatibility endpoint.")
        }
        ("claude-opus-4-7", Some("enabled")) => {
            Some(r#""thinking.type.enabled" is not supported for this model."#)
        }
        ("claude-opus-5-5", Some(_)) => Some(r#""thinking.type.disabled" is not supported for this model."#),
        ("claude-sonnet-5-5" | "claude-next", Some("disabled")) => Some(
            r#"To turn thinking off, send "thinking": {"type": "between_tools"} instead of {"type": "disabled"}."#,
        ),
        _ => None,
    };
    if let Some(message) = refusal {
        return invalid(message, None, None);
    }
    if let Some(budget) = body["thinking"]["budget_tokens"].as_u64() {
        if budget < 1024 || body["max_tokens"].as_u64().is_none_or(|limit| limit <= budget) {
            return invalid("`max_tokens` must be greater than `thinking.budget_tokens`.", None, None);
        } else if body["temperature"].as_f64().is_some_and(|temperature| temperature != 1.0) {
            return invalid("`temperature` may only be set to 1 when thinking is enabled.", None, None);
        }
    }
    completion(&format!("{model}-20251001"), right_message(request))
}

/// After `chatcompletionrequest.py` and `basemodelcard.py` of Mistral's client.
pub fn mistral(request: &Request) -> Response {
    if !is_chat(request) {
        let mut models = listing(&["mistral-small-latest", "ministral-8b-latest"], "mistralai");
        models["data"][0]["reasoning_efforts"] = json!(["none", "high"]);
        models["data"][1]["capabilities"] = json!({"reasoning": false});
        return Response::json(if request.path == "/v1/models" { 200 } else { 404 }, &models);
    }
    let body = request.json();
    let known = [
        "model",
        "messages",
        "temperature",
        "max_tokens",
        "stream",
        "random_seed",
        "tools",
        "reasoning_effort",
    ];
    if let Some(name) = stranger(&body, &known) {
        let complaint = json!({"type": "extra_forbidden", "loc": ["body", name], "msg": "Extra inputs are not permitted", "input": body[name]});
        let error =
            json!({"object": "error", "message": {"detail": [complaint]}, "type": "invalid_request_error"});
        return Response::json(422, &error);
    }
    let reply = reply(body["model"].as_str().unwrap(), right_message(request));
    // Its streams have the usage unasked.
    let events = stream::events(&reply, true).filter(|_| stream::is_wanted(request));
    Response::bytes(200, events.map_or(reply.to_string(), |events| events.concat()))
}

/// vLLM or SGLang, by the `owner` that it lists, with a context of 2,048 tokens and a template
/// that reads `thinking`. SGLang cannot tokenize messages.
pub fn open_server(owner: &'static str) -> impl Fn(&Request) -> Response {
    move |request| match request.path.as_str() {
        "/v1/models" => {
            let mut models = listing(&["ibm-granite/granite-3.3-2b-instruct"], owner);
            models["data"][0]["max_model_len"] = 2048.into();
            Response::json(200, &models)
        }
        "/version" if owner == "vllm" => Response::json(200, &json!({"version": "0.32.0"})),
        "/tokenize" if owner == "vllm" => {
            let thinks = request.json()["chat_template_kwargs"]["thinking"] == true;
            Response::json(200, &json!({"tokens": [1, 2, u8::from(thinks)]}))
        }
        _ if !is_chat(request) => Response::json(404, &json!({"detail": "Not Found"})),
        _ if request.json()["max_tokens"].as_u64().unwrap() + request.body.len() as u64 / 4 > 2048 => {
            invalid("This model's maximum context length is 2048 tokens.", Some("max_tokens"), None)
        }
        _ => completion(request.json()["model"].as_str().unwrap(), right_message(request)),
    }
}
