//! A mock of OpenRouter, which solves `x op y` questions and can play any of its failures.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::faults::{Fault, error};
use super::http::{Request, Response, Server};
use super::stream;

pub const KEY: &str = "sk-or-v1-5ec2e75ec2e75ec2e75ec2e75ec2e7";
pub const USER_ID: &str = "user_2mockAccountId9";
/// Dollars a token, for every model with a price.
pub const PRICES: (f64, f64) = (1.5e-7, 6e-7);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    LlmOnly,
    Expression,
    FinalAnswer,
    /// With how many rounds went before.
    Native(usize),
}

/// One chat request, as the mock understood it.
#[derive(Clone, Debug)]
pub struct Chat {
    pub model: String,
    pub question: String,
    pub step: Step,
    /// How often this model was asked this step of this question before.
    pub repeat: usize,
    /// How many chat requests came before.
    pub number: usize,
    /// How many were being answered when it arrived, itself included.
    pub at_once: usize,
    pub at: Instant,
    pub request: Request,
}

/// What the mock does with a request.
pub enum Play {
    /// The right reply for the step.
    Solve,
    Say(String),
    /// The right reply, edited before it is sent.
    Edit(Box<dyn FnOnce(&mut Value)>),
    Fail(Fault),
    After(Duration, Box<Play>),
    Respond(Response),
}

impl Play {
    pub fn say(text: &str) -> Self {
        Self::Say(text.into())
    }

    pub fn edit(change: impl FnOnce(&mut Value) + 'static) -> Self {
        Self::Edit(Box::new(change))
    }

    pub fn after(self, milliseconds: u64) -> Self {
        Self::After(Duration::from_millis(milliseconds), Box::new(self))
    }
}

#[derive(Default)]
struct State {
    chats: Vec<Chat>,
    repeats: HashMap<(String, String, Step), usize>,
    at_once: usize,
    bill: f64,
    largest_bill: f64,
}

pub struct OpenRouter {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl OpenRouter {
    /// One that gets everything right.
    pub fn start() -> Self {
        Self::playing(|_| Play::Solve)
    }

    pub fn playing(script: impl Fn(&Chat) -> Play + Send + Sync + 'static) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| match request.path.as_str() {
            "/api/v1/models" => Response::json(200, &listing()),
            "/api/v1/chat/completions" => {
                let chat = arrive(request, &mut shared.lock().unwrap());
                let response = refusal(&chat).unwrap_or_else(|| perform(script(&chat), &chat, &shared));
                shared.lock().unwrap().at_once -= 1;
                response
            }
            "/api/v1/models/acme/large/endpoints" => Response::json(200, &endpoints()),
            _ => error(404, "Not found", json!({})),
        });
        Self { server, state }
    }

    pub fn url(&self) -> String {
        format!("{}/api/v1", self.server.url())
    }

    /// The real binary, pointed at the mock.
    pub fn llmcalc(&self, folder: &Path) -> Command {
        let mut command = super::llmcalc(folder);
        command.env("OPENROUTER_BASE_URL", self.url()).env("OPENROUTER_API_KEY", KEY);
        command
    }

    /// How often the test question that probes an outage was asked.
    pub fn test_questions(&self) -> usize {
        self.state.lock().unwrap().chats.iter().filter(|chat| chat.question == "What is 1 + 1?").count()
    }

    pub fn chats(&self) -> Vec<Chat> {
        self.state.lock().unwrap().chats.clone()
    }

    pub fn chat_count(&self) -> usize {
        self.state.lock().unwrap().chats.len()
    }

    /// All that was billed, and the most for one call.
    pub fn bill(&self) -> (f64, f64) {
        let state = self.state.lock().unwrap();
        (state.bill, state.largest_bill)
    }
}

fn listing() -> Value {
    let model = |id: &str, (prompt, completion): (f64, f64), parameters: &[&str]| {
        let pricing = json!({"prompt": prompt.to_string(), "completion": completion.to_string()});
        json!({"id": id, "canonical_slug": format!("{id}-2026"), "pricing": pricing, "supported_parameters": parameters})
    };
    let all = ["max_tokens", "temperature", "seed", "reasoning", "tools"];
    let mut thinker = model("acme/thinker", PRICES, &["max_tokens", "reasoning", "tools"]);
    thinker["reasoning"] =
        json!({"mandatory": true, "supported_efforts": ["low", "high"], "supports_max_tokens": true});
    thinker["top_provider"] = json!({"max_completion_tokens": 3000});
    json!({"data": [
        model("openai/gpt-4o-mini", PRICES, &all),
        model("acme/small", PRICES, &all),
        model("acme/large", PRICES, &[&all[..], &["repetition_penalty"]].concat()),
        model("acme/large:batch", PRICES, &all),
        model("acme/dear", (PRICES.0, 25.0 * PRICES.1), &all),
        model("acme/small:free", (0.0, 0.0), &all),
        model("acme/toolless", PRICES, &all[..2]),
        model("openrouter/auto", (-1.0, -1.0), &all),
        thinker,
    ]})
}

fn endpoints() -> Value {
    let endpoint = |name: &str, parameters: &[&str]| json!({"provider_name": name, "tag": name.to_lowercase(), "supported_parameters": parameters});
    let (exact, lax) = (endpoint("Acme", &["temperature", "seed"]), endpoint("Lax", &["temperature"]));
    let flex = json!({"provider_name": "Acme", "tag": "acme/flex", "supported_parameters": ["seed"]});
    json!({"data": {"endpoints": [exact, lax, flex]}})
}

/// The message that a model which gets everything right sends for `request`.
pub fn right_message(request: &Request) -> Value {
    let mut reply = success(&arrive(request, &mut State::default()), None);
    let mut message = reply["choices"][0]["message"].take();
    message.as_object_mut().unwrap().retain(|name, _| !name.starts_with("reasoning"));
    message
}

fn arrive(request: &Request, state: &mut State) -> Chat {
    let body = request.json();
    let messages = body["messages"].as_array().unwrap();
    let asked =
        messages.iter().rfind(|message| message["role"] == "user").unwrap()["content"].as_str().unwrap();
    let step = if body["tools"].is_array() || messages.iter().any(|message| message["role"] == "tool") {
        Step::Native(messages.iter().filter(|message| message["role"] == "assistant").count())
    } else if asked.contains("A calculator") {
        Step::FinalAnswer
    } else if asked.contains("Write the arithmetic expression")
        || (messages[0]["role"] == "system"
            && messages[0]["content"].as_str().unwrap().contains("expression"))
    {
        Step::Expression
    } else {
        Step::LlmOnly
    };
    let (model, question) =
        (body["model"].as_str().unwrap().to_owned(), asked.split("\n\n").next().unwrap().to_owned());
    let repeats = state.repeats.entry((model.clone(), question.clone(), step)).or_default();
    let repeat = std::mem::replace(repeats, *repeats + 1);
    state.at_once += 1;
    let (number, at_once) = (state.chats.len(), state.at_once);
    let chat =
        Chat { model, question, step, repeat, number, at_once, at: Instant::now(), request: request.clone() };
    state.chats.push(chat.clone());
    chat
}

/// What the service refuses whatever the script says.
fn refusal(chat: &Chat) -> Option<Response> {
    let body = chat.request.json();
    if chat.request.headers.get("authorization") != Some(&format!("Bearer {KEY}")) {
        return Some(Fault::BadKey.response());
    }
    if body["max_tokens"].is_null() {
        return Some(Fault::NoCredit.response());
    }
    let Step::Native(1..) = chat.step else { return None };
    let messages = body["messages"].as_array().unwrap();
    let asked = messages.iter().rposition(|message| message["role"] == "assistant").unwrap();
    let issued = messages[asked]["tool_calls"].as_array().unwrap().iter().map(|call| &call["id"]);
    let answered = messages[asked + 1..].iter().map(|message| &message["tool_call_id"]);
    let faithful = body["tools"].is_array()
        && issued.eq(answered)
        && messages[asked]["reasoning_details"] == reasoning_details(chat);
    (!faithful).then(|| error(400, "The tool turn differs from what was issued", json!({})))
}

fn reasoning_details(chat: &Chat) -> Value {
    json!([{"type": "reasoning.encrypted", "data": chat.question, "format": "google-gemini-v1", "index": 0}])
}

/// The expression in a question of the form `x op y`, and its value.
pub fn solve(question: &str) -> (String, String) {
    let text = question.replace(',', "");
    let numbers: Vec<i128> =
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect();
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let (x, y) = (*numbers.first().unwrap_or(&0), *numbers.get(1).unwrap_or(&1));
    let (sign, value) = match () {
        _ if has(&["*", "×", "times"]) => ("*", x.saturating_mul(y).to_string()),
        _ if has(&["/", "÷", "divided"]) && y != 0 => ("/", (x as f64 / y as f64).to_string()),
        _ if has(&["mod"]) && y != 0 => ("mod", (x % y).to_string()),
        _ if has(&[" - ", "−", "minus"]) => ("-", (x - y).to_string()),
        _ => ("+", x.saturating_add(y).to_string()),
    };
    (format!("{x} {sign} {y}"), value)
}

fn success(chat: &Chat, text: Option<String>) -> Value {
    let (expression, value) = solve(&chat.question);
    let tagged = String::from_utf8_lossy(&chat.request.body).contains("<start>");
    let mut message = json!({"role": "assistant", "refusal": null, "reasoning": null});
    match (text, chat.step) {
        (Some(text), _) => message["content"] = text.into(),
        (None, Step::Expression) => message["content"] = expression.into(),
        (None, Step::Native(0)) => {
            let function =
                json!({"name": "calculate", "arguments": json!({"expression": expression}).to_string()});
            message["tool_calls"] = json!([{"id": "call_1", "type": "function", "function": function}]);
        }
        (None, _) if tagged => message["content"] = format!("<start>{value}</start>").into(),
        (None, _) => message["content"] = format!("The answer is {value}.").into(),
    }
    let body = chat.request.json();
    let prompt = 15 + json!([body["messages"], body["tools"]]).to_string().len() / 4;
    let completion = 1 + message["content"].as_str().map_or(9, str::len) / 3;
    message["reasoning_details"] = reasoning_details(chat);
    let paid = if chat.model.ends_with(":free") { 0.0 } else { 1.0 };
    let cost = (paid * (prompt as f64 * PRICES.0 + completion as f64 * PRICES.1) * 1e12).round() / 1e12;
    json!({
        "id": format!("gen-{}", chat.number), "object": "chat.completion", "model": chat.model, "provider": "Acme",
        "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
        "usage": {
            "prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion,
            "cost": cost, "is_byok": false, "cost_details": {"upstream_inference_cost": cost},
        },
    })
}

fn perform(play: Play, chat: &Chat, state: &Mutex<State>) -> Response {
    let charge = |reply: &Value| {
        let (mut state, cost) = (state.lock().unwrap(), reply["usage"]["cost"].as_f64().unwrap());
        (state.bill, state.largest_bill) = (state.bill + cost, state.largest_bill.max(cost));
    };
    let (mut reply, change) = match play {
        Play::Solve => (success(chat, None), None),
        Play::Say(text) => (success(chat, Some(text)), None),
        Play::Edit(change) => (success(chat, None), Some(change)),
        Play::Fail(fault) => {
            if fault.is_billed() {
                charge(&success(chat, None));
            }
            return fault.response();
        }
        Play::After(wait, play) => {
            std::thread::sleep(wait);
            return perform(*play, chat, state);
        }
        Play::Respond(response) => return response,
    };
    charge(&reply);
    change.into_iter().for_each(|change| change(&mut reply));
    // Indented, so that raw parts of it hold line breaks.
    let body = format!("{reply:#}");
    if chat.number.is_multiple_of(8) {
        let events = stream::events(&reply, true).filter(|_| stream::is_wanted(&chat.request));
        return padded(events.unwrap_or(vec![body]).into_iter().map(String::into_bytes).collect(), true);
    }
    Response::bytes(200, format!("\n \n{body}"))
}

/// A 200 whose chunked body starts with whitespace, and ends properly or not at all.
pub fn padded(chunks: Vec<Vec<u8>>, ends: bool) -> Response {
    Response::Raw(Box::new(move |socket| {
        socket.write_all(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n  \n\r\n",
        )?;
        for chunk in chunks {
            socket.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), &chunk, b"\r\n"].concat())?;
        }
        if ends { socket.write_all(b"0\r\n\r\n") } else { Ok(()) }
    }))
}
