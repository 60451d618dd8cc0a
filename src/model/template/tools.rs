//! Tools in a chat template: what it makes of them, and their calls as it expects them.

use chrono::Utc;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Error, Value};
use serde_json::json;

use super::{Template, invalid};
use crate::model::adjustments::date_variables;
use crate::model::chat::Function;
use crate::model::{Message, ToolCall};
use crate::reply::tool_call::shows_known_format;

/// What a template does with tools.
pub(crate) struct ToolSupport {
    /// Whether it offers them to the model, in a format that can be read without a server.
    #[cfg_attr(not(feature = "embedded"), expect(dead_code, reason = "a server states this itself"))]
    pub(crate) has_known_format: bool,
    /// Whether the model sees the calls of its earlier turns.
    pub(crate) shows_calls: bool,
}

const TEST_TOOL: &str = "tool_under_test";
const TEST_ARGUMENT: &str = "argument under test";

impl Template {
    /// `None` if it rejects a conversation with a tool call.
    pub(crate) fn tool_support(&self) -> Option<ToolSupport> {
        let prompt = self.render_calls(1).ok()?;
        Some(ToolSupport {
            has_known_format: prompt.contains(TEST_TOOL) && shows_known_format(&prompt),
            shows_calls: prompt.contains(TEST_ARGUMENT),
        })
    }

    /// The prompt after a turn with so many calls, and their results.
    fn render_calls(&self, count: usize) -> Result<String, Error> {
        let call = |index| ToolCall {
            id: format!("call0000{index}"),
            kind: "function".into(),
            function: Function {
                name: TEST_TOOL.into(),
                arguments: json!({"text": TEST_ARGUMENT}).to_string(),
            },
            extra_content: None,
        };
        let calls: Vec<_> = (0..count).map(call).collect();
        let mut messages = vec![Message::new("user", "Call it.")];
        messages.push(Message { tool_calls: calls.clone(), ..Message::new("assistant", "") });
        for call in calls {
            messages.push(Message { tool_call_id: Some(call.id), ..Message::new("tool", "Done.") });
        }
        let text = json!({"type": "string", "description": "Any text."});
        let parameters = json!({"type": "object", "properties": {"text": text}, "required": ["text"]});
        let function = json!({"name": TEST_TOOL, "description": "A tool.", "parameters": parameters});
        let mut variables = date_variables(Utc::now().date_naive());
        variables.insert("tools".into(), json!([{"type": "function", "function": function}]));
        self.render_as_given(messages, &variables, None)
    }

    /// Gives each call a turn of its own, followed by its result, if the template shows only one call in a turn.
    pub(super) fn with_calls_apart(&self, messages: Vec<Message>) -> Vec<Message> {
        let has_several = messages.iter().any(|message| message.tool_calls.len() > 1);
        if !has_several || self.render_calls(2).is_ok_and(|prompt| prompt.matches(TEST_ARGUMENT).count() != 1)
        {
            return messages;
        }
        let mut apart = Vec::new();
        let mut waiting = Vec::new();
        for mut message in messages {
            let is_its_call = |call: &mut ToolCall| Some(&call.id) == message.tool_call_id.as_ref();
            for call in waiting.extract_if(.., is_its_call) {
                apart.push(Message { tool_calls: vec![call], ..Message::new("assistant", "") });
            }
            waiting.extend(message.tool_calls.drain(message.tool_calls.len().min(1)..));
            apart.push(message);
        }
        apart
    }
}

/// A call with its arguments as an object, which is how templates take them.
pub(super) fn call_for_template(ToolCall { id, kind, function, .. }: &ToolCall) -> serde_json::Value {
    let arguments = serde_json::from_str::<serde_json::Map<_, _>>(&function.arguments).unwrap_or_default();
    json!({"id": id, "type": kind, "function": {"name": function.name, "arguments": arguments}})
}

/// JSON as Python writes it, on which models were trained: with spaces, and with no escapes for HTML.
pub(super) fn tojson(value: Value, options: Kwargs) -> Result<Value, Error> {
    let indent = options.get::<Option<usize>>("indent")?;
    let spaces = " ".repeat(indent.unwrap_or(0).min(16));
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(spaces.as_bytes());
    serde::Serialize::serialize(&value, &mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        .map_err(|cause| invalid(cause.to_string()))?;
    let text = String::from_utf8_lossy(&bytes);
    // No line break stands inside a string of JSON.
    let text = if indent.is_some() { text.into_owned() } else { text.replace(",\n", ", ").replace('\n', "") };
    Ok(Value::from(Serde(text)))
}
