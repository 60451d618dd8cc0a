//! The spending cap.
//!
//! A call starts only while the money spent, plus the most that the calls in flight can cost, is
//! under the cap. The bill therefore passes the cap by one call at most. The figures here are
//! bounds for that decision, and never reach a record.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::openrouter::Price;
use crate::model::{Request, Usage};

/// One cap, shared by the batches of a run.
#[derive(Debug)]
pub(super) struct Budget {
    pub(super) cap: f64,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    spent: f64,
    reserved: f64,
    in_flight: usize,
    /// Calls in flight whose cost has no known bound.
    unbounded: usize,
}

#[derive(Debug, PartialEq)]
pub(super) enum Admission {
    Go,
    /// Until a call in flight has ended.
    Wait,
    Spent,
}

impl Budget {
    pub(super) fn new(cap: f64, spent: f64) -> Self {
        Self { cap, state: Mutex::new(State { spent, ..State::default() }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks to start a call that costs at most `bound`. After `Go`, the caller must [`Self::settle`].
    pub(super) fn admit(&self, bound: Option<f64>) -> Admission {
        let mut state = self.state();
        // Float noise must not let one more call through at exactly the cap.
        let cap = self.cap * (1.0 - 1e-9);
        if state.spent >= cap {
            return Admission::Spent;
        }
        if state.unbounded > 0 || state.spent + state.reserved >= cap {
            return Admission::Wait;
        }
        state.in_flight += 1;
        state.reserved += bound.unwrap_or(0.0);
        state.unbounded += usize::from(bound.is_none());
        Admission::Go
    }

    pub(super) fn settle(&self, bound: Option<f64>, charge: f64) {
        let mut state = self.state();
        state.in_flight -= 1;
        state.reserved = if state.in_flight == 0 { 0.0 } else { state.reserved - bound.unwrap_or(0.0) };
        state.unbounded -= usize::from(bound.is_none());
        state.spent += charge;
    }
}

/// What one model's calls can cost: the list price, corrected by the bills that were seen.
#[derive(Debug)]
pub(super) struct Tariff {
    listed: Option<Price>,
    /// The highest ratio of a bill to the price of its tokens.
    markup: f64,
    /// The highest bill; `None` until a reply has come with one.
    largest: Option<f64>,
}

impl Tariff {
    /// Stands in for a price that is unknown or zero. Only the ratio matters, as `markup` scales it.
    const NOMINAL: Price = Price { prompt: 1.0, completion: 8.0 };

    pub(super) fn new(listed: Option<Price>) -> Self {
        let paid = listed.is_some_and(|price| price.of(1, 1) > 0.0);
        Self { listed, markup: if paid { 1.0 } else { 0.0 }, largest: None }
    }

    fn price(&self) -> Price {
        self.listed.filter(|price| price.of(1, 1) > 0.0).unwrap_or(Self::NOMINAL)
    }

    fn of(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        (self.markup * self.price().of(prompt_tokens, completion_tokens)).max(self.largest.unwrap_or(0.0))
    }

    /// A token takes at least a byte, and a chat template adds some of its own.
    fn worst(&self, request: &Request) -> f64 {
        let bytes =
            serde_json::to_vec(&(&request.messages, request.tools.as_deref())).map_or(0, |json| json.len());
        self.of(bytes as u64 + 100, request.max_tokens().into())
    }

    /// The most that `request` can cost. Until a real bill has been seen there is no bound, because
    /// the list gives one provider's price only.
    pub(super) fn bound(&self, request: &Request) -> Option<f64> {
        self.largest.map(|_| self.worst(request))
    }

    pub(super) fn learn(&mut self, usage: &Usage) {
        let Some(cost) = usage.cost else { return };
        self.largest = Some(self.largest.unwrap_or(0.0).max(cost));
        if let Some((prompt, completion)) = usage.prompt_tokens.zip(usage.completion_tokens) {
            let priced = self.price().of(prompt, completion);
            if priced > 0.0 {
                self.markup = self.markup.max(cost / priced);
            }
        }
    }

    /// What to count for an attempt: its bill, else the most that it can have cost, if that is known.
    pub(super) fn charge(&self, request: &Request, usage: &Usage) -> Option<f64> {
        usage.cost.or_else(|| {
            let tokens = usage.prompt_tokens.zip(usage.completion_tokens);
            let most = tokens
                .map_or_else(|| self.worst(request), |(prompt, completion)| self.of(prompt, completion));
            (self.listed.is_some() || self.largest.is_some()).then_some(most)
        })
    }
}
