//! Tool calls that stand in a reply's text: running them, and showing them to the model again.

use super::chat::Function;
use super::{Message, Reply, Request, ToolCall};
use crate::reply::tool_call::{self, Written, calls_in};

impl ToolCall {
    /// The call at `index` in the reply to `request`. Some providers take only ids of nine letters and digits.
    pub(super) fn new(request: &Request, index: usize, function: Function) -> Self {
        let id = format!("call{:03}{index:02}", request.messages.len());
        Self { id, kind: "function".into(), function, extra_content: None }
    }
}

impl Reply {
    /// Takes the calls in its text for its own, if tools were on offer. The text stays as it was written.
    /// Returns whether it has a call in a format that is not known.
    pub(crate) fn read_calls_in_text(&mut self, request: &Request) -> bool {
        if request.tools.is_none() || !self.tool_calls.is_empty() || self.flaw().is_some() {
            return false;
        }
        match calls_in(&self.content) {
            Some(Written::Calls(calls, _)) => {
                for (index, call) in calls.into_iter().enumerate() {
                    let function = Function { name: call.name, arguments: call.arguments };
                    self.tool_calls.push(ToolCall::new(request, index, function));
                }
                false
            }
            other => other == Some(Written::UnknownFormat),
        }
    }

    /// This reply with its calls, as the model is to see it again. The calls are in its text too, unless the chat
    /// template is known to show them itself, or a server that parsed them is trusted to.
    pub(crate) fn as_message(&self, template_shows_calls: Option<bool>) -> Message {
        let content = match (calls_in(&self.content), template_shows_calls) {
            (Some(Written::Calls(_, span)), Some(true)) => self.content[..span.start].trim_end().to_owned(),
            (Some(Written::Calls(_, span)), _) => self.content[..span.end].to_owned(),
            (_, Some(false)) => {
                let calls = self.tool_calls.iter().map(|call| &call.function);
                let texts: Vec<_> =
                    calls.map(|call| tool_call::as_text(&call.name, &call.arguments)).collect();
                format!("{}\n{}", self.content, texts.join("\n")).trim_start().to_owned()
            }
            _ => self.content.clone(),
        };
        Message {
            tool_calls: self.tool_calls.clone(),
            reasoning_details: self.reasoning_details.clone(),
            state: self.state.clone(),
            ..Message::new("assistant", content)
        }
    }
}
