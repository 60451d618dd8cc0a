//! What one model's calls can cost: the list price, corrected by the bills that were seen.
//!
//! These figures serve the spending cap and `assumed_cost`, and never reach a record.

use std::time::Duration;

use super::Pricing;
use crate::events::Progress;
use crate::model::{Action, Billing, Failure, Price, Reply, Request};

/// What a call that is about to start puts at stake.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::run) struct Reservation {
    /// The most that it can cost. It is unknown until this run has seen a reply, because OpenRouter lists
    /// one provider's price and a dearer one may answer.
    pub(in crate::run) bound: Option<f64>,
    /// What is assumed if the process dies before it ends.
    pub(in crate::run) if_lost: f64,
}

#[derive(Debug)]
pub(in crate::run) struct Tariff {
    pub(in crate::run) pricing: Pricing,
    /// The highest ratio of a bill to the price of its tokens.
    markup: f64,
    /// The highest bill, earlier runs included.
    largest: Option<f64>,
    /// The longest latency in seconds, likewise.
    longest: f64,
    has_learned: bool,
}

impl Tariff {
    pub(in crate::run) fn new(pricing: Pricing, history: &Progress) -> Self {
        Self {
            markup: if pricing.price.as_ref().is_some_and(|price| !price.is_zero()) { 1.0 } else { 0.0 },
            largest: history.largest_cost,
            longest: history.longest_latency,
            has_learned: pricing.is_free() && pricing.billing != Billing::Stated,
            pricing,
        }
    }

    /// Without the markup. Where the price is unknown or zero, only the ratio of the two kinds of token matters.
    fn listed(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        match &self.pricing.price {
            Some(price) if !price.is_zero() => price.at_most(prompt_tokens, completion_tokens),
            _ => prompt_tokens as f64 + 8.0 * completion_tokens as f64,
        }
    }

    /// The most that these tokens can cost.
    fn of(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        (self.markup * self.listed(prompt_tokens, completion_tokens)).max(self.largest.unwrap_or(0.0))
    }

    /// The cost if the reply runs to the token limit. The prompt is counted as a token for each byte, and
    /// 100 more for the chat template, which is always enough.
    fn worst(&self, request: &Request) -> f64 {
        let bytes =
            serde_json::to_vec(&(&request.messages, request.tools.as_deref())).map_or(0, |json| json.len());
        self.of(bytes as u64 + 100, request.max_tokens().into())
    }

    pub(in crate::run) fn reservation(&self, request: &Request) -> Reservation {
        let worst = self.worst(request);
        Reservation { bound: self.has_learned.then_some(worst), if_lost: self.largest.unwrap_or(worst) }
    }

    /// The price of the reply's tokens, for a service that states no costs.
    fn priced(&self, reply: &Reply) -> Option<f64> {
        let price: &Price =
            self.pricing.price.as_ref().filter(|_| self.pricing.billing != Billing::Stated)?;
        let (prompt, completion) = tokens(reply)?;
        Some(price.at_tier(reply.service_tier.as_deref(), prompt, completion))
    }

    pub(in crate::run) fn learn(&mut self, reply: &Reply, took: Duration) {
        self.has_learned |= self.pricing.price.is_some() && self.pricing.billing != Billing::Stated;
        let Some(cost) = reply.usage.cost.or_else(|| self.priced(reply)) else { return };
        self.has_learned = true;
        self.largest = Some(self.largest.unwrap_or(0.0).max(cost));
        self.longest = self.longest.max(took.as_secs_f64());
        let listed = tokens(reply).map_or(0.0, |(prompt, completion)| self.listed(prompt, completion));
        if listed > 0.0 {
            self.markup = self.markup.max(cost / listed);
        }
    }

    /// What an attempt that came without its cost is assumed to have cost. `None` if nothing is known of the
    /// model's prices.
    pub(in crate::run) fn assumed(
        &self,
        request: &Request,
        outcome: &Result<Reply, Failure>,
        took: Duration,
    ) -> Option<f64> {
        Some(match outcome {
            Err(failure) if failure.was_turned_away => 0.0,
            _ if self.pricing.price.is_none() && self.largest.is_none() => return None,
            Ok(reply) => match (self.priced(reply), tokens(reply)) {
                (Some(priced), _) => priced,
                (None, Some((prompt, completion))) => self.of(prompt, completion),
                (None, None) => self.worst(request),
            },
            Err(failure) if failure.action == Action::RetryOnce => self.worst(request),
            Err(_) => self.broken_off(request, took),
        })
    }

    /// The assumed cost of a call whose connection broke: that of the dearest call so far. If it `took`
    /// twice as long as the slowest call so far, it is twice that, and so on up to `worst`.
    fn broken_off(&self, request: &Request, took: Duration) -> f64 {
        let (worst, excess) = (self.worst(request), (took.as_secs_f64() / self.longest.max(0.1)).max(1.0));
        self.largest.map_or(worst, |largest| worst.min(largest * excess))
    }
}

/// Those of the prompt and those of the reply. Some servers report zeros where they have not counted.
fn tokens(reply: &Reply) -> Option<(u64, u64)> {
    reply.usage.prompt_tokens.zip(reply.usage.completion_tokens).filter(|counts| *counts != (0, 0))
}
