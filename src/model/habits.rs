//! What a server has shown of itself in its responses, and how the next request is put because of it.

use super::responses::{REASONING, TOOLS_IN_CHAT};
use super::{Penalty, Request};

/// Set to `off`, it keeps replies from being streamed.
const STREAM_VARIABLE: &str = "LLMCALC_STREAM";

/// Request fields that a call can do without, beside the penalties. They have another name, or change no answer.
const DISPENSABLE: [&str; 6] =
    [TOOLS_IN_CHAT, "max_tokens", "chat_template_kwargs", "stream", "stream_options", "stop"];

#[derive(Clone, Default)]
pub(super) struct Habits {
    /// The dispensable fields that it does not take.
    refused: Vec<&'static str>,
    pub(super) has_answered: bool,
    /// Whether any reply has had a finish reason.
    pub(super) states_endings: bool,
    /// Whether its kind is known to leave something out of its streams.
    pub(super) streams_badly: bool,
    /// Whether any stream has come with its finish reason, usage and cost, and whether any has not.
    has_streamed_well: bool,
    has_streamed_badly: bool,
    /// Whether a gateway has given up on a silent call, which is worse than anything that a stream lacks.
    pub(super) cuts_silent_calls: bool,
}

impl Habits {
    pub(super) fn new(streams_badly: bool) -> Self {
        let mut habits = Self { streams_badly, ..Self::default() };
        if std::env::var(STREAM_VARIABLE).is_ok_and(|value| value == "off") {
            habits.refuse("stream");
        }
        habits
    }

    pub(super) fn refuses(&self, field: &str) -> bool {
        self.refused.contains(&field)
    }

    pub(super) fn can_do_without(&self, field: &str) -> bool {
        let is_penalty = Penalty::ALL.iter().any(|penalty| penalty.field() == field);
        (is_penalty || DISPENSABLE.contains(&field)) && !self.refuses(field)
    }

    pub(super) fn refuse(&mut self, field: &'static str) {
        if !self.refuses(field) {
            self.refused.push(field);
        }
    }

    /// Whether `request` goes to the Responses API. A conversation that began there stays there, through a
    /// resume too.
    pub(super) fn needs_responses(&self, request: &Request) -> bool {
        let has_begun = || request.messages.iter().any(|message| message.state.contains_key(REASONING));
        request.tools.is_some() && (self.refuses(TOOLS_IN_CHAT) || has_begun())
    }

    /// Servers leave tokens out of a stream's log-probabilities, so those are asked for whole.
    pub(super) fn streams(&self, request: &Request) -> bool {
        let loses_something = self.streams_badly
            || (self.has_streamed_badly && !self.has_streamed_well)
            || request.sampling.logprobs;
        !self.refuses("stream") && (self.cuts_silent_calls || !loses_something)
    }

    /// Notes whether a stream had all that a whole reply has. After one that had, a lack is an accident.
    pub(super) fn note_stream(&mut self, was_good: bool) {
        self.has_streamed_well |= was_good;
        self.has_streamed_badly |= !was_good;
    }

    /// The fields to leave out, a set at a time, if a server rejects `request` and names none.
    pub(super) fn suspects(&self, request: &Request) -> Vec<Vec<&'static str>> {
        if self.has_answered {
            return Vec::new();
        }
        let penalties = request.adjustments.neutral_penalties.iter().map(|penalty| penalty.field());
        let penalties: Vec<_> = penalties.filter(|field| !self.refuses(field)).collect();
        match (self.streams(request), penalties.is_empty()) {
            (false, true) => Vec::new(),
            (false, false) => vec![penalties],
            (true, true) => vec![vec!["stream"]],
            (true, false) => vec![penalties.clone(), vec!["stream"], [penalties, vec!["stream"]].concat()],
        }
    }
}
