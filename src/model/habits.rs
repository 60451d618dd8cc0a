//! What a server has shown of itself in its responses, and how the next request is put because of it.
//! None of it changes an answer.

use super::Request;

/// Set to `off`, it keeps replies from being streamed.
const STREAM_VARIABLE: &str = "LLMCALC_STREAM";

/// Request fields that a call can do without: they have another name, or they do what llmcalc can do too.
const DISPENSABLE: [&str; 5] = ["max_tokens", "chat_template_kwargs", "stream", "stream_options", "stop"];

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
        DISPENSABLE.contains(&field) && !self.refuses(field)
    }

    pub(super) fn refuse(&mut self, field: &'static str) {
        if !self.refuses(field) {
            self.refused.push(field);
        }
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
        if self.has_answered || !self.streams(request) { Vec::new() } else { vec![vec!["stream"]] }
    }
}
