//! One reply as it is written: its next token, its thinking budget, and its end.
//!
//! A reply under a shorter budget is the same up to where that budget runs out. So a call notes those places, and
//! once its own reply is whole it goes back to each, with the reasoning still in the cache.

use std::sync::Arc;
use std::time::Duration;

use super::dialogue::{Dialogue, Layout, Stage};
use super::native::Token;
use super::sample::{Sampler, logprob};
use super::stop::Stop;
use crate::model::{FALSE_EQUATION, Failure, Reply, Request, TokenLogprob, Usage, Watch};

/// A reply's state, apart from its tokens. Those are passed with the prompt's before them.
pub(super) struct Generation {
    request: Request,
    layout: Layout,
    prompt_length: usize,
    /// The most tokens of the call, with the prompt's.
    room: usize,
    /// How many tokens were put in to end the reasoning. They count as the prompt's.
    inserted: usize,
    sampler: Sampler,
    stop: Stop,
    logprobs: Vec<TokenLogprob>,
    /// Whether the model computed something that is not a number.
    is_broken: bool,
    /// Whether the request's watch has stopped it.
    pub(super) is_interrupted: bool,
    /// Whether its reasoning is over for good.
    is_answering: bool,
    /// The shorter budgets that it has not reached, the longest first.
    shorter_budgets: Vec<u32>,
    forks: Vec<Fork>,
}

/// Where a shorter budget ran out.
pub(super) struct Fork {
    pub(super) budget: u32,
    /// Of the tokens, with the prompt's.
    pub(super) length: usize,
    /// How long the call had taken.
    pub(super) latency: Duration,
    stop: Stop,
    logprob_count: usize,
}

impl Generation {
    /// A call has `room` for so many tokens.
    pub(super) fn new(
        dialogue: &Dialogue,
        request: &Request,
        prompt: &[Token],
        layout: Layout,
        room: usize,
    ) -> Self {
        Self {
            request: request.clone(),
            layout,
            prompt_length: prompt.len(),
            room,
            inserted: 0,
            sampler: Sampler::new(dialogue.model(), &request.sampling, prompt),
            stop: Stop::new(request.sampling.clone()),
            logprobs: Vec::new(),
            is_broken: false,
            is_interrupted: false,
            is_answering: false,
            shorter_budgets: Vec::new(),
            forks: Vec::new(),
        }
    }

    pub(super) fn fork_at(&mut self, mut budgets: Vec<u32>) {
        budgets.sort_by(|a, b| b.cmp(a));
        self.shorter_budgets = budgets;
    }

    /// Appends the token that `logits` choose, and returns whether the reply goes on.
    pub(super) fn advance(
        &mut self,
        dialogue: &Dialogue,
        logits: &[f32],
        tokens: &mut Vec<Token>,
        latency: Duration,
    ) -> bool {
        let Some(token) = self.sampler.next(logits) else {
            self.is_broken = true;
            return false;
        };
        tokens.push(token);
        if self.request.sampling.logprobs {
            self.logprobs.push(logprob(logits, token, |token| dialogue.piece(token)));
        }
        self.stop.watch(|| dialogue.piece(token));
        if dialogue.ends_reply(token) || self.stop.is_reached {
            return false;
        }
        self.is_interrupted = self.is_stopped_by_watch(dialogue, tokens);
        if self.is_interrupted {
            return false;
        }
        if self.has_room(tokens) {
            self.keep_budget(dialogue, tokens, latency);
        }
        self.has_room(tokens)
    }

    /// The watch reads the whole reply, so it looks less often as that grows.
    fn is_stopped_by_watch(&self, dialogue: &Dialogue, tokens: &[Token]) -> bool {
        let written = self.written(tokens);
        let is_due = written.is_multiple_of((written.next_power_of_two() / 64).max(8));
        let reply = || dialogue.reply(&tokens[self.prompt_length..], self.budget_message(), self.layout);
        self.request.watch.as_ref().is_some_and(|Watch(watch)| is_due && watch(&reply()))
    }

    pub(super) fn has_room(&self, tokens: &[Token]) -> bool {
        tokens.len() < self.room && self.written(tokens) < self.request.max_tokens() as usize
    }

    /// How many of `tokens` the model chose.
    fn written(&self, tokens: &[Token]) -> usize {
        tokens.len() - self.prompt_length - self.inserted
    }

    fn budget_message(&self) -> &'static str {
        self.budget().map_or("", |budget| self.request.budget_message(budget))
    }

    /// Ends the reasoning if its budget is spent, and notes where shorter ones are.
    pub(super) fn keep_budget(&mut self, dialogue: &Dialogue, tokens: &mut Vec<Token>, latency: Duration) {
        let reply = &tokens[self.prompt_length..];
        let Some(next) = self.shorter_budgets.last().copied().or(self.request.sampling.thinking_budget)
        else {
            return;
        };
        if self.is_answering || reply.len() < next as usize {
            return;
        }
        let spent = match dialogue.stage(reply, self.layout) {
            Stage::Reasoning { tokens } => tokens,
            Stage::Answering => return self.is_answering = true,
            Stage::Unsettled => return,
        };
        while let Some(budget) = self.shorter_budgets.pop_if(|budget| *budget as usize <= spent) {
            let (stop, logprob_count) = (self.stop.clone(), self.logprobs.len());
            self.forks.push(Fork { budget, length: tokens.len(), latency, stop, logprob_count });
        }
        if self.request.sampling.thinking_budget.is_some_and(|budget| budget as usize <= spent) {
            self.end_reasoning(dialogue, tokens);
        }
    }

    /// The sampler starts anew, so that the answer is the same however this place was reached.
    fn end_reasoning(&mut self, dialogue: &Dialogue, tokens: &mut Vec<Token>) {
        let mut ending = dialogue.end_of_reasoning(self.budget_message(), self.layout);
        ending.truncate(self.room - tokens.len());
        self.inserted += ending.len();
        tokens.extend(ending);
        self.sampler = Sampler::new(dialogue.model(), &self.request.sampling, tokens);
    }

    /// The shorter budgets that were never reached, under which the reply is the same.
    pub(super) fn take_unreached(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.shorter_budgets)
    }

    pub(super) fn take_last_fork(&mut self) -> Option<Fork> {
        self.forks.pop()
    }

    /// Goes on under the budget of `fork`. The `tokens` have been cut back to it.
    pub(super) fn resume_at(&mut self, fork: Fork, dialogue: &Dialogue, tokens: &mut Vec<Token>) {
        Arc::make_mut(&mut self.request.sampling).thinking_budget = Some(fork.budget);
        self.stop = fork.stop;
        self.logprobs.truncate(fork.logprob_count);
        self.is_answering = false;
        self.is_interrupted = false;
        self.inserted = 0;
        self.end_reasoning(dialogue, tokens);
    }

    pub(super) fn budget(&self) -> Option<u32> {
        self.request.sampling.thinking_budget
    }

    pub(super) fn reply(
        &self,
        dialogue: &Dialogue,
        tokens: &[Token],
        latency: Duration,
    ) -> Result<Reply, Failure> {
        if self.is_broken {
            let detail = "the model computed values that are not numbers, so its file is probably damaged; \
                          delete the file and get it again";
            return Err(Failure::stop(detail));
        }
        let written = &tokens[self.prompt_length..];
        let reply = dialogue.reply(written, self.budget_message(), self.layout);
        let is_whole =
            self.stop.is_reached || written.last().is_some_and(|token| dialogue.ends_reply(*token));
        let finish_reason = match (is_whole, self.is_interrupted) {
            (true, _) => "stop",
            (false, true) => FALSE_EQUATION,
            (false, false) => "length",
        };
        Ok(Reply {
            content: self.stop.cut(reply.content),
            finish_reason: Some(finish_reason.into()),
            usage: Usage {
                prompt_tokens: Some((self.prompt_length + self.inserted) as u64),
                completion_tokens: Some(self.written(tokens) as u64),
                total_tokens: Some(tokens.len() as u64),
                ..reply.usage
            },
            logprobs: self.logprobs.clone(),
            latency: Some(latency),
            ..reply
        })
    }
}
