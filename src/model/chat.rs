//! What goes into a call and what comes out, whatever the backend.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::logprobs::LogprobsFlaw;
use super::{Adjustments, Penalty, Sampling, TokenLogprob};
use crate::reply::reasoning;

/// One turn of a conversation, in the shape of the OpenAI chat API.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    /// The text of the turn.
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tool_call_id: Option<String>,
    /// The provider's own record of its reasoning, which must go back to it unedited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub(crate) reasoning_details: Option<Box<RawValue>>,
    /// Other fields that go back to the server as they came, such as `reasoning_content`.
    #[serde(flatten, skip_deserializing)]
    #[schemars(skip)]
    pub(crate) state: Map<String, Value>,
}

impl Message {
    pub(crate) fn new(role: &str, content: impl Into<String>) -> Self {
        Self {
            role: role.into(),
            content: content.into(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            reasoning_details: None,
            state: Map::new(),
        }
    }
}

/// A model's request to run a tool.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) function: Function,
    /// Gemini's signature of the thoughts behind the call, which must go back to it unedited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extra_content: Option<Value>,
}

/// The tool that a model named, and its arguments as JSON text.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) arguments: String,
}

/// What a model is asked.
#[derive(Debug, Clone)]
pub struct Request {
    pub(crate) messages: Vec<Message>,
    pub(crate) sampling: Arc<Sampling>,
    pub(crate) adjustments: Arc<Adjustments>,
    /// The tools on offer, as the JSON array of the chat API.
    pub(crate) tools: Option<Arc<RawValue>>,
    /// Whether its last message ends in the start of the reply, which the model is to go on with.
    pub(crate) continues: bool,
    pub(crate) watch: Option<Watch>,
}

/// Says of a reply so far whether the rest of it would be dropped, so that a backend may stop there.
#[derive(Clone)]
pub(crate) struct Watch(
    #[cfg_attr(not(feature = "embedded"), expect(dead_code, reason = "only the engine can stop a reply"))]
    pub(crate) Arc<dyn Fn(&Reply) -> bool + Send + Sync>,
);

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Watch")
    }
}

impl Request {
    /// The conversation so far.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The text to continue, if this is a completion and no chat.
    pub(crate) fn text(&self) -> Option<&str> {
        self.messages.first().filter(|_| self.sampling.completion).map(|only| &*only.content)
    }

    /// What is put at the end of reasoning that a `budget` cuts short, and is no part of the reply. Without it, a
    /// model goes on with its working in its answer.
    pub(crate) fn budget_message(&self, budget: u32) -> &'static str {
        match (budget, &self.tools) {
            (0, _) => "",
            (_, None) => "\n\nTime is up, so I will give my final answer now.\n",
            (_, Some(_)) => "\n\nTime is up, so I will act on this now.\n",
        }
    }

    /// The most tokens that the reply may take.
    pub fn max_tokens(&self) -> u32 {
        self.sampling.max_tokens
    }

    /// The sampling temperature, unless it is left to the model.
    pub fn temperature(&self) -> Option<f64> {
        self.sampling.temperature
    }

    /// The sampling seed, if one was given.
    pub fn seed(&self) -> Option<i64> {
        self.sampling.seed
    }

    /// Whether the model should think first, unless that is left to the model.
    pub fn thinking(&self) -> Option<bool> {
        self.sampling.thinking
    }
}

/// What a model answered.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// The reply's text, unchanged.
    pub content: String,
    /// Reasoning that arrived apart from the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// As in the chat API: `stop`, `length` if the token limit cut the reply, or `content_filter`.
    /// A reply with a reason that is not known to mean a whole one is never graded.
    pub finish_reason: Option<String>,
    /// Tokens and cost, as reported.
    pub usage: Usage,
    /// The company that served the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) provider: Option<String>,
    /// The model that OpenRouter says answered, or a server's dated name for the snapshot that did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    /// The grade of service that answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) service_tier: Option<String>,
    /// Those of the manifest's `neutral_penalties` that the server does not take, and that were left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) refused_penalties: Vec<Penalty>,
    /// The service's id for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) generation_id: Option<String>,
    /// The model's reason for declining, where it arrived apart from the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub(crate) reasoning_details: Option<Box<RawValue>>,
    /// What goes back to the model with it: with the results of its tool calls, or when it is continued.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(crate) state: Map<String, Value>,
    /// With `--logprobs`, its tokens. They may include its reasoning, and the token that ended it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) logprobs: Vec<TokenLogprob>,
    /// Whether the server stopped it for repeating itself, and gave no finish reason.
    #[serde(skip)]
    pub(crate) looped: bool,
    /// Set by a backend that can time the call more closely than its caller, without its queue.
    #[serde(skip)]
    pub(crate) latency: Option<Duration>,
}

impl Reply {
    /// The names in `state` of the markers that a model in the process wrote before its reasoning and its content.
    pub(crate) const BEFORE_REASONING: &str = "before_reasoning";
    pub(crate) const BEFORE_CONTENT: &str = "before_content";

    /// A complete reply with this text and no reported usage.
    pub fn new(content: impl Into<String>) -> Self {
        Self { content: content.into(), finish_reason: Some("stop".into()), ..Self::default() }
    }

    /// Leaves out the `start` that it was to go on with, which some servers give back.
    pub(super) fn drop_echo(&mut self, start: &Message) {
        let reasoning = start.state.get("reasoning_content").and_then(Value::as_str).unwrap_or_default();
        let rest = |text: &str, start: &str| {
            let rest = text.trim_start().strip_prefix(start.trim()).filter(|_| !start.trim().is_empty());
            // The start may end in a space that was put in.
            rest.map(|rest| rest.strip_prefix(&start[start.trim_end().len()..]).unwrap_or(rest).to_owned())
        };
        if let Some(rest) = rest(&self.content, &start.content) {
            self.content = rest;
        }
        if let Some(rest) = self.reasoning.as_deref().and_then(|text| rest(text, reasoning)) {
            self.reasoning = Some(rest).filter(|rest| !rest.is_empty());
        }
    }

    /// Its reasoning, whether that arrived apart from the content or in it.
    pub(crate) fn thoughts(&self) -> Vec<&str> {
        let apart = self.reasoning.as_deref().map(str::trim).filter(|text| !text.is_empty());
        apart.into_iter().chain(reasoning::inline(&self.content)).collect()
    }

    /// Whether the model reasoned, though a service may show only a count of the tokens.
    pub(crate) fn shows_reasoning(&self) -> bool {
        self.usage.reasoning_tokens > Some(0) || !self.thoughts().is_empty()
    }

    /// For a reply that was asked for with its log-probabilities.
    pub(crate) fn logprobs_flaw(&self) -> Option<LogprobsFlaw> {
        LogprobsFlaw::of(&self.logprobs, &self.content)
    }
}

/// What a call used, as reported. What was not reported is `None`, never zero or an estimate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens in the request.
    pub prompt_tokens: Option<u64>,
    /// Tokens in the reply, reasoning included.
    pub completion_tokens: Option<u64>,
    /// Both together.
    pub total_tokens: Option<u64>,
    /// The part of the reply's tokens that was reasoning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// US dollars.
    pub cost: Option<f64>,
}

impl Usage {
    /// With the reasoning in `completion_tokens`, where a service left it out. Gemini and xAI count it in
    /// the total alone. Counts that hold it already stay as they are.
    pub(crate) fn with_reasoning(mut self) -> Self {
        let written = self.completion_tokens.unwrap_or(0);
        let reasoning = self.reasoning_tokens.unwrap_or(0);
        let left_out = match self.total_tokens.zip(self.prompt_tokens) {
            Some((total, prompt)) => total.saturating_sub(prompt).saturating_sub(written),
            None if self.completion_tokens.is_some() && reasoning > written => reasoning,
            None => 0,
        };
        if left_out > 0 {
            if reasoning == 0 && self.completion_tokens.is_some() {
                self.reasoning_tokens = Some(left_out);
            }
            self.completion_tokens = Some(written + left_out);
        }
        self
    }
}
