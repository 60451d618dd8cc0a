//! Mocks of OpenAI-compatible services. Each answers rightly, and rejects what its documentation or
//! its source says that it rejects. All are at a loopback address, as if behind a proxy.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Request, Response, Server};
use super::openrouter::right_message;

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

pub fn completion(model: &str, message: Value) -> Response {
    let finish_reason = if message["tool_calls"].is_array() { "tool_calls" } else { "stop" };
    let usage = json!({"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25});
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
    Response::json(200, &json!({"model": model, "choices": [choice], "usage": usage}))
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

/// After `completion_create_params.py` of openai-python.
pub fn openai(request: &Request) -> Response {
    if !is_chat(request) {
        let models = listing(&["gpt-4o-mini", "gpt-5.1", "gpt-5.1-2025-11-13", "o4-mini"], "system");
        return Response::json(if request.path == "/v1/models" { 200 } else { 404 }, &models);
    }
    let body = request.json();
    let model = body["model"].as_str().unwrap();
    let (can_reason, effort) = (model != "gpt-4o-mini", &body["reasoning_effort"]);
    let in_turn = tool_turns(&body).find_map(|turn| stranger(turn, &["role", "content", "tool_calls"]));
    if let Some(name) = stranger(&body, &STANDARD).or(in_turn) {
        return invalid(&format!("Unknown parameter: '{name}'."), Some(name), Some("unknown_parameter"));
    }
    let unsupported = [
        ("max_tokens", can_reason && !body["max_tokens"].is_null()),
        (
            "temperature",
            can_reason && effort != "none" && body["temperature"].as_f64().is_some_and(|t| t != 1.0),
        ),
        ("reasoning_effort", (!can_reason && !effort.is_null()) || (model == "o4-mini" && effort == "none")),
    ];
    if let Some((name, _)) = unsupported.into_iter().find(|(_, is_so)| *is_so) {
        let message = format!("Unsupported parameter: '{name}' is not supported with this model.");
        return invalid(&message, Some(name), Some("unsupported_parameter"));
    }
    completion(&format!("{}-2025-11-13", model.trim_end_matches("-2025-11-13")), right_message(request))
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
        return Response::json(200, &listing(&["models/gemini-3-flash", "models/gemini-3-pro"], "google"));
    } else if !is_chat(request) {
        return rejection(404, "Not found");
    }
    let (body, signature) = (request.json(), json!({"google": {"thought_signature": "c2lnbmVk"}}));
    let model = body["model"].as_str().unwrap().trim_start_matches("models/");
    if let Some(name) = stranger(&body, &STANDARD).or(body.get("seed").map(|_| "seed")) {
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

/// Anthropic's compatible endpoint. Its list of models takes no bearer key.
pub fn anthropic(request: &Request) -> Response {
    if !is_chat(request) || !request.headers.contains_key("authorization") {
        let error = json!({"type": "authentication_error", "message": "Invalid bearer token"});
        return Response::json(401, &json!({"type": "error", "error": error}));
    }
    let body = request.json();
    if let Some(budget) = body["thinking"]["budget_tokens"].as_u64() {
        if budget < 1024 || body["max_tokens"].as_u64().is_none_or(|limit| limit <= budget) {
            return invalid("`max_tokens` must be greater than `thinking.budget_tokens`.", None, None);
        } else if body["temperature"].as_f64().is_some_and(|temperature| temperature != 1.0) {
            return invalid("`temperature` may only be set to 1 when thinking is enabled.", None, None);
        }
    }
    completion(&format!("{}-20251001", body["model"].as_str().unwrap()), right_message(request))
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
