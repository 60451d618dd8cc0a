//! What one model's calls can cost: the list price, corrected by the bills that were seen.
//!
//! These figures serve the spending cap, and never reach a record.

use std::time::Duration;

use crate::events::Progress;
use crate::model::Price;
use crate::model::{Request, Usage};

/// What a call that is about to start puts at stake.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::run) struct Reservation {
    /// The most that it can cost. It is unknown until this run has seen a bill, because OpenRouter lists
    /// one provider's price and a dearer one may answer.
    pub(in crate::run) bound: Option<f64>,
    /// What is assumed if the process dies before it ends.
    pub(in crate::run) if_lost: f64,
}

#[derive(Debug)]
pub(in crate::run) struct Tariff {
    listed: Option<Price>,
    /// The highest ratio of a bill to the price of its tokens.
    markup: f64,
    /// The highest bill, earlier runs included.
    largest: Option<f64>,
    /// The longest latency in seconds, likewise.
    longest: f64,
    has_learned: bool,
}

impl Tariff {
    /// Stands in for a price that is unknown or zero. Only the ratio matters, as `markup` scales it.
    const NOMINAL: Price = Price { prompt: 1.0, completion: 8.0, source: String::new() };

    pub(in crate::run) fn new(listed: Option<Price>, history: &Progress) -> Self {
        let markup = if listed.as_ref().is_some_and(|price| price.of(1, 1) > 0.0) { 1.0 } else { 0.0 };
        Self {
            listed,
            markup,
            largest: history.largest_cost,
            longest: history.longest_latency,
            has_learned: false,
        }
    }

    /// Whether anything is known of the model's prices.
    pub(in crate::run) fn is_known(&self) -> bool {
        self.listed.is_some() || self.largest.is_some()
    }

    fn price(&self) -> Price {
        self.listed.clone().filter(|price| price.of(1, 1) > 0.0).unwrap_or(Self::NOMINAL)
    }

    fn of(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        (self.markup * self.price().of(prompt_tokens, completion_tokens)).max(self.largest.unwrap_or(0.0))
    }

    /// The cost if the reply runs to the token limit. The prompt is counted as a token for each byte, and
    /// 100 more for the chat template, which is always enough.
    pub(in crate::run) fn worst(&self, request: &Request) -> f64 {
        let bytes =
            serde_json::to_vec(&(&request.messages, request.tools.as_deref())).map_or(0, |json| json.len());
        self.of(bytes as u64 + 100, request.max_tokens().into())
    }

    pub(in crate::run) fn reservation(&self, request: &Request) -> Reservation {
        let worst = self.worst(request);
        Reservation { bound: self.has_learned.then_some(worst), if_lost: self.largest.unwrap_or(worst) }
    }

    pub(in crate::run) fn learn(&mut self, usage: &Usage, took: Duration) {
        let Some(cost) = usage.cost else { return };
        self.has_learned = true;
        self.largest = Some(self.largest.unwrap_or(0.0).max(cost));
        self.longest = self.longest.max(took.as_secs_f64());
        if let Some((prompt, completion)) = usage.prompt_tokens.zip(usage.completion_tokens) {
            let priced = self.price().of(prompt, completion);
            if priced > 0.0 {
                self.markup = self.markup.max(cost / priced);
            }
        }
    }

    /// The most that a reply without a bill can have cost.
    pub(in crate::run) fn unbilled(&self, request: &Request, usage: &Usage) -> f64 {
        let tokens = usage.prompt_tokens.zip(usage.completion_tokens);
        tokens.map_or_else(|| self.worst(request), |(prompt, completion)| self.of(prompt, completion))
    }

    /// The assumed cost of a call whose connection broke: that of the dearest call so far. If it `took`
    /// twice as long as the slowest call so far, it is twice that, and so on up to `worst`.
    pub(in crate::run) fn broken_off(&self, request: &Request, took: Duration) -> f64 {
        let (worst, excess) = (self.worst(request), (took.as_secs_f64() / self.longest.max(0.1)).max(1.0));
        self.largest.map_or(worst, |largest| worst.min(largest * excess))
    }
}
