//! From messages to a prompt's tokens, and from a reply's tokens to its text.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use llama_cpp_sys_2::{
    LLAMA_TOKEN_ATTR_CONTROL as CONTROL, LLAMA_TOKEN_ATTR_LSTRIP as STRIPS_BEFORE,
    LLAMA_TOKEN_ATTR_RSTRIP as STRIPS_AFTER, LLAMA_TOKEN_ATTR_UNKNOWN as UNKNOWN,
};
use regex::{Captures, Regex};

use super::native::{Token, Weights};
use super::reasoning::Markers;
use super::tokenize::Tokenizer;
use crate::model::template::Template;
use crate::model::{Adaptation, Reply, Request, Setting, Usage, Workload};
use crate::reply::tool_call::calls_in;

/// For the unfinished chat batches of a model without a template, as in llama-server. New ones are completions.
const CHATML: &str = "{% for message in messages %}\
    {{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}\
    {% endfor %}{{ '<|im_start|>assistant\n' }}";

/// While a template is rendered, each control token that a message spells out is replaced by its
/// number between two of these. Unicode reserves the character for such uses.
const HIDDEN: &str = "\u{fdd0}";

/// No marker that opens reasoning is longer, so a reply with so many bytes of answer reasons no more.
const LONGEST_MARKER: usize = 64;

pub(super) struct Prompt {
    pub(super) tokens: Vec<Token>,
    pub(super) layout: Layout,
}

/// What a prompt says about the parts of its reply.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// Whether the reply starts inside the model's reasoning.
    opens_reasoning: bool,
    has_tools: bool,
    /// Whether the reply is a part of one that is put together, so that nothing of it may be trimmed away.
    is_part: bool,
}

/// How far a reply has come.
pub(super) enum Stage {
    /// It is reasoning, and has been for so many tokens.
    Reasoning {
        tokens: usize,
    },
    Answering,
    /// It is in the middle of a character, or perhaps of a marker.
    Unsettled,
}

/// A reply's bytes, with its control tokens spelled out.
struct Spelled {
    bytes: Vec<u8>,
    /// The bytes of each token.
    tokens: Vec<Range<usize>>,
    controls: Vec<Range<usize>>,
}

impl Spelled {
    /// How many tokens have bytes of `parts`, once `trim` has taken white space off each.
    fn count(&self, parts: &[Range<usize>], trim: fn(&[u8]) -> &[u8]) -> usize {
        let count = |part: &Range<usize>| {
            let text = &self.bytes[part.clone()];
            let start = part.end - text.trim_ascii_start().len();
            let end = start + trim(text).len();
            self.tokens.iter().filter(|token| token.start.max(start) < token.end.min(end)).count()
        };
        parts.iter().map(count).sum()
    }
}

/// A model's way of writing a conversation.
pub(super) struct Dialogue<'a> {
    model: &'a Weights,
    template: Template,
    markers: Markers,
    controls: HashMap<String, Token>,
    /// Matches the text of any control token, and `HIDDEN`.
    control_text: Regex,
    has_template: bool,
    tokenizer: Tokenizer<'a>,
}

impl<'a> Dialogue<'a> {
    pub(super) fn new(model: &'a Weights) -> Result<Self, String> {
        let tokens = (0..model.token_count() as i32).map(Token);
        let controls = tokens.filter(|token| model.has(*token, CONTROL | UNKNOWN));
        let mut controls: HashMap<_, _> = controls.map(|token| (model.spelling(token), token)).collect();
        controls.remove("");
        let mut texts: Vec<_> = controls.keys().map(String::as_str).chain([HIDDEN]).collect();
        texts.sort_by_key(|text| Reverse(text.len()));
        let control_text = Regex::new(&texts.into_iter().map(regex::escape).collect::<Vec<_>>().join("|"))
            .map_err(|_| "it has too many control tokens")?;

        let own = model.chat_template();
        let source = own.as_deref().unwrap_or(CHATML);
        let [bos, eos] =
            model.bos_and_eos().map(|token| token.map(|token| model.spelling(token)).unwrap_or_default());
        let template = Template::new(source, &bos, &eos)
            .map_err(|cause| format!("its chat template does not work: {cause}"))?;
        let (markers, has_template) = (Markers::of_template(source), own.is_some());
        let tokenizer = Tokenizer::new(model);
        Ok(Self { model, template, markers, controls, control_text, has_template, tokenizer })
    }

    pub(super) fn model(&self) -> &'a Weights {
        self.model
    }

    /// Whether the template offers tools, and the model's calls can be read.
    pub(super) fn calls_tools(&self) -> bool {
        self.template.tool_support().is_some_and(|tools| tools.has_known_format)
    }

    /// What the template makes of a batch's settings.
    pub(super) fn adapt(&self, workload: &Workload) -> crate::Result<Adaptation> {
        let mut adaptation = self.template.adapt(workload)?;
        adaptation.lacks_template = !self.has_template;
        adaptation
            .note_samplers(|sampler, usual| Some(super::sample::default(self.model, &sampler.name(), usual)));
        Ok(adaptation)
    }

    /// Whether the model may reason before it answers. Some do though only their vocabulary shows it.
    pub(super) fn may_think(&self, workload: &Workload, adaptation: &Adaptation) -> bool {
        let is_off =
            workload.sampling.thinking == Some(false) && !adaptation.adjustments.ignores(Setting::Thinking);
        !is_off && (self.markers.are_declared || self.model.tokenize("</think>", false, true).len() == 1)
    }

    /// Only the template can write a control token: in a message, `<|im_end|>` is ten characters.
    pub(super) fn prompt(&self, request: &Request) -> Result<Prompt, minijinja::Error> {
        let is_part = request.continues || request.watch.is_some();
        if let Some(text) = request.text() {
            let layout = Layout { is_part, ..Layout::default() };
            return Ok(Prompt { tokens: self.model.tokenize(text, true, false), layout });
        }
        let mut hidden = Vec::new();
        let mut hide = |text: &mut String| {
            let number = |found: &Captures<'_>| {
                hidden.push(found[0].to_owned());
                format!("{HIDDEN}{}{HIDDEN}", hidden.len() - 1)
            };
            *text = self.control_text.replace_all(text, number).into_owned();
        };
        let mut messages = request.messages.clone();
        for message in &mut messages {
            hide(&mut message.content);
            for call in &mut message.tool_calls {
                hide(&mut call.function.arguments);
            }
            if let Some(serde_json::Value::String(reasoning)) = message.state.get_mut("reasoning_content") {
                hide(reasoning);
            }
        }
        let mut variables = request.adjustments.variables(&request.sampling);
        if let Some(tools) = &request.tools {
            variables.insert("tools".into(), serde_json::from_str(tools.get()).unwrap_or_default());
        }
        let start = messages.pop_if(|_| request.continues);
        let mut text = self.template.render(messages, &variables, request.adjustments.template_date)?;
        let mut opens_reasoning = self.markers.are_opened_by(&text);
        if let Some(start) = start {
            for name in [Reply::BEFORE_REASONING, "reasoning_content", Reply::BEFORE_CONTENT] {
                text += start.state.get(name).and_then(serde_json::Value::as_str).unwrap_or_default();
            }
            text += &start.content;
            opens_reasoning = start.content.is_empty();
        }

        let mut tokens = Vec::new();
        let mut start = 0;
        let mut before = None;
        let found = self.control_text.find_iter(&text);
        let controls =
            found.filter_map(|found| Some((found.range(), Some(*self.controls.get(found.as_str())?))));
        for (range, after) in controls.chain([(text.len()..text.len(), None)]) {
            let plain = revealed(self.between(before, &text[start..range.start], after), &hidden);
            if !plain.is_empty() {
                self.tokenizer.append(&plain, &mut tokens);
            }
            tokens.extend(after);
            (start, before) = (range.end, after);
        }
        if let [Some(bos), _] = self.model.bos_and_eos()
            && self.model.adds_bos()
            && tokens.first() != Some(&bos)
        {
            tokens.insert(0, bos);
        }
        let layout = Layout { opens_reasoning, has_tools: request.tools.is_some(), is_part };
        Ok(Prompt { tokens, layout })
    }

    /// `text` without the white space that the control tokens around it swallow.
    fn between<'t>(&self, before: Option<Token>, text: &'t str, after: Option<Token>) -> &'t str {
        let has =
            |token: Option<Token>, attribute| token.is_some_and(|token| self.model.has(token, attribute));
        let text = if has(before, STRIPS_AFTER) { text.trim_ascii_start() } else { text };
        if has(after, STRIPS_BEFORE) { text.trim_ascii_end() } else { text }
    }

    pub(super) fn piece(&self, token: Token) -> Vec<u8> {
        self.model.piece(token)
    }

    pub(super) fn ends_reply(&self, token: Token) -> bool {
        self.model.ends_reply(token)
    }

    fn spell(&self, tokens: &[Token]) -> Spelled {
        let mut spelled = Spelled { bytes: Vec::new(), tokens: Vec::new(), controls: Vec::new() };
        for &token in tokens.iter().filter(|token| !self.ends_reply(**token)) {
            let start = spelled.bytes.len();
            spelled.bytes.extend(self.piece(token));
            spelled.tokens.push(start..spelled.bytes.len());
            if self.model.has(token, CONTROL) {
                spelled.controls.push(start..spelled.bytes.len());
            }
        }
        spelled
    }

    pub(super) fn stage(&self, reply: &[Token], layout: Layout) -> Stage {
        let spelled = self.spell(reply);
        let parts = self.markers.split(&spelled.bytes, layout.opens_reasoning);
        let is_in_character = std::str::from_utf8(&spelled.bytes).is_err_and(|cut| cut.error_len().is_none());
        if parts.is_open && !is_in_character {
            Stage::Reasoning { tokens: spelled.count(&parts.reasoning, <[u8]>::trim_ascii_start) }
        } else if parts.answer.len() > LONGEST_MARKER {
            Stage::Answering
        } else {
            Stage::Unsettled
        }
    }

    /// What is put in a reply to end its reasoning. A model with tools stays free to call one.
    pub(super) fn end_of_reasoning(&self, message: &str, layout: Layout) -> Vec<Token> {
        let cue = if layout.has_tools { "" } else { self.markers.answer_cue };
        self.model.tokenize(&format!("{message}{}{cue}", self.markers.closing), false, true)
    }

    /// The reasoning and the answer in `tokens`. A `message` that was put in to end the reasoning is left out, and
    /// bytes that are no whole character become U+FFFD.
    pub(super) fn reply(&self, tokens: &[Token], message: &str, layout: Layout) -> Reply {
        let spelled = self.spell(tokens);
        let mut parts = self.markers.split(&spelled.bytes, layout.opens_reasoning);
        for part in &mut parts.reasoning {
            if spelled.bytes[part.clone()].ends_with(message.as_bytes()) {
                part.end -= message.len();
            }
        }
        let text = |part: &Range<usize>| without_controls(&spelled.bytes, part.clone(), &spelled.controls);
        let reasoning = parts.reasoning.iter().map(text).collect::<Vec<_>>().join("\n");
        let count = spelled.count(&parts.reasoning, <[u8]>::trim_ascii) as u64;
        let mut reply = Reply {
            content: text(&parts.answer),
            reasoning: Some(reasoning.trim().to_owned()).filter(|reasoning| !reasoning.is_empty()),
            usage: Usage {
                reasoning_tokens: (self.markers.are_declared || count > 0).then_some(count),
                ..Usage::default()
            },
            ..Reply::default()
        };
        if layout.is_part {
            let whole = parts
                .reasoning
                .first()
                .zip(parts.reasoning.last())
                .map(|(first, last)| first.start..last.end);
            let whole = whole.filter(|_| reply.reasoning.is_some()).unwrap_or(0..0);
            let markers = [
                (Reply::BEFORE_REASONING, 0..whole.start),
                (Reply::BEFORE_CONTENT, whole.end..parts.answer.start),
            ];
            for (name, marker) in markers.into_iter().filter(|(_, marker)| !marker.is_empty()) {
                reply.state.insert(name.into(), String::from_utf8_lossy(&spelled.bytes[marker]).into());
            }
            reply.reasoning = reply.reasoning.map(|_| reasoning);
        }
        // A tool call keeps its control tokens, by which it is read, and its reasoning goes back with it.
        let answer = String::from_utf8_lossy(&spelled.bytes[parts.answer]);
        if layout.has_tools && calls_in(&answer).is_some() {
            reply.content = answer.into_owned();
            reply.state.extend(reply.reasoning.clone().map(|text| ("reasoning_content".into(), text.into())));
        }
        reply
    }
}

/// A `part` of a reply with a line break in place of the control tokens inside it. If they were just
/// dropped, `5`, an unknown marker and `4` would read as 54.
fn without_controls(bytes: &[u8], part: Range<usize>, controls: &[Range<usize>]) -> String {
    let inside = controls.iter().filter(|control| part.start <= control.start && control.end <= part.end);
    let (mut pieces, mut start) = (Vec::new(), part.start);
    for control in inside.cloned().chain(std::iter::once(part.end..part.end)) {
        pieces.extend(Some(&bytes[start..control.start]).filter(|piece| !piece.is_empty()));
        start = control.end;
    }
    String::from_utf8_lossy(&pieces.join(&b'\n')).into_owned()
}

/// `text` with the hidden texts back in place of their numbers.
fn revealed(text: &str, hidden: &[String]) -> String {
    let parts = text.split(HIDDEN).enumerate().map(|(index, part)| {
        let number = part.parse::<usize>().ok().filter(|_| index % 2 == 1);
        number.and_then(|number| hidden.get(number)).map_or(part, String::as_str)
    });
    parts.collect()
}
