//! Which tokens to compute next: continuous batching over a tree of shared prefixes.
//!
//! Each sequence of the KV cache is a slot. A job starts by sharing the longest prefix
//! that any slot holds, which costs nothing, so together the slots form a prefix tree. A slot
//! whose job has ended keeps its tokens until a newer job needs the slot or the room.

mod lookup;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tracing::trace;

use super::native::Token;
use super::sizes::Sizes;

/// Slots beyond those of running jobs. They keep prefixes that are not in use at the moment.
pub(super) const SPARE_SLOTS: usize = 7;
/// How much of a reply stays cached, for a next turn that repeats it. More slows attention down.
const KEPT_REPLY_TOKENS: usize = 48;
/// Weighing a slot compares it with every other, so only this many of the longest idle ones are weighed at once.
const WEIGHED_SLOTS: usize = 40;

/// One token of a step.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) token: Token,
    pub(super) position: usize,
    pub(super) slot: usize,
    /// Whether the next token is to be chosen after this one. Other tokens skip the output layer.
    pub(super) predicts: bool,
}

/// Why a step was not computed.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    /// The cache is unchanged.
    #[error("its cache has no room")]
    Full,
    #[error("{0}")]
    Failed(String),
}

/// A model with its KV cache.
pub(super) trait Decoder {
    fn decode(&mut self, entries: &[Entry]) -> Result<(), Refusal>;
    /// The score of each token that could follow `row` of the last step. Empty if it has none.
    fn logits(&self, row: usize) -> &[f32];
    /// Gives the empty slot `to` the first `length` tokens of `from`.
    fn share_prefix(&mut self, from: usize, to: usize, length: usize);
    /// Drops what `slot` holds after its first `length` tokens.
    fn cut(&mut self, slot: usize, length: usize);
    /// Whether the tokens of `slot` can be shared and cut. A recurrent model has no state for each
    /// token, and one with a sliding window forgets the first tokens of a long sequence. If a slot
    /// was divisible before a step, that step's tokens can be cut in any case.
    fn is_divisible(&self, slot: usize) -> bool;
}

/// A prompt, and the reply so far.
pub(super) struct Job<T> {
    pub(super) tokens: Vec<Token>,
    pub(super) prompt_length: usize,
    pub(super) task: T,
    /// Whether a later job will start with most of its reply, which then stays cached.
    pub(super) will_be_continued: bool,
    /// When it took its slot, and how long it had held one before.
    started: Instant,
    earlier: Duration,
    /// How many of its tokens it has kept, if it has taken some back in this step.
    rewound_to: Option<usize>,
}

impl<T> Job<T> {
    pub(super) fn new(prompt: Vec<Token>, task: T) -> Self {
        let prompt_length = prompt.len();
        Self {
            tokens: prompt,
            prompt_length,
            task,
            started: Instant::now(),
            earlier: Duration::ZERO,
            rewound_to: None,
            will_be_continued: false,
        }
    }

    pub(super) fn reply(&self) -> &[Token] {
        &self.tokens[self.prompt_length..]
    }

    /// Takes back all but its first `length` tokens. It needs another before it can go on.
    pub(super) fn rewind(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.rewound_to = Some(length);
    }

    /// How long it has held a slot.
    pub(super) fn latency(&self) -> Duration {
        self.earlier + self.started.elapsed()
    }
}

struct Slot<T> {
    /// What the cache holds for it.
    held: Vec<Token>,
    job: Option<Job<T>>,
    /// The step in which it last ran or shared its tokens.
    used: u64,
}

impl<T> Slot<T> {
    /// How many tokens its job needs computed before the next one can be chosen.
    fn backlog(&self) -> usize {
        self.job.as_ref().map_or(0, |job| job.tokens.len() - self.held.len())
    }
}

pub(super) struct Scheduler<D, T> {
    decoder: D,
    slots: Vec<Slot<T>>,
    waiting: VecDeque<Job<T>>,
    concurrency: usize,
    /// How many jobs may run now: fewer than `concurrency` after the cache has been full.
    allowed: usize,
    step_tokens: usize,
    small_step_tokens: usize,
    steps: u64,
}

impl<D: Decoder, T> Scheduler<D, T> {
    /// `decoder` must have been made for these `sizes`, with `SPARE_SLOTS` more sequences than calls.
    pub(super) fn new(decoder: D, Sizes { concurrency, step_tokens, small_step_tokens, .. }: Sizes) -> Self {
        let slot = |_| Slot { held: Vec::new(), job: None, used: 0 };
        let slots = (0..concurrency + SPARE_SLOTS).map(slot).collect();
        let waiting = VecDeque::new();
        Self {
            decoder,
            slots,
            waiting,
            concurrency,
            allowed: concurrency,
            step_tokens,
            small_step_tokens,
            steps: 0,
        }
    }

    /// `job` must have a token, and must fit in the cache alone until it ends.
    pub(super) fn add(&mut self, job: Job<T>) {
        self.waiting.push_back(job);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running() == 0
    }

    /// Takes out the jobs that `unwanted` picks, running or not.
    pub(super) fn remove(&mut self, unwanted: impl Fn(&T) -> bool) -> Vec<Job<T>> {
        let (gone, kept): (VecDeque<_>, _) = self.waiting.drain(..).partition(|job| unwanted(&job.task));
        self.waiting = kept;
        let mut gone = Vec::from(gone);
        for slot in 0..self.slots.len() {
            if self.slots[slot].job.as_ref().is_some_and(|job| unwanted(&job.task)) {
                gone.extend(self.release(slot));
            }
        }
        gone
    }

    /// Computes one batch, and returns the jobs that have ended. `next` gets each job that is due
    /// a token, with its row of the batch. It appends that and perhaps more, or returns false to end the job.
    pub(super) fn step(
        &mut self,
        mut next: impl FnMut(&D, usize, &mut Job<T>) -> bool,
    ) -> Result<Vec<Job<T>>, String> {
        self.steps += 1;
        self.admit();
        let mut may_guess = true;
        let entries = loop {
            let mut entries = self.plan();
            if may_guess {
                self.add_guesses(&mut entries);
            }
            match self.decoder.decode(&entries) {
                Ok(()) => break entries,
                Err(Refusal::Full) if may_guess => may_guess = false,
                Err(Refusal::Full) => self.make_room()?,
                Err(Refusal::Failed(reason)) => return Err(reason),
            }
        };
        let predicting = entries.iter().filter(|entry| entry.predicts);
        trace!("computed {} tokens, and predicted after {}", entries.len(), predicting.count());
        let mut ended = Vec::new();
        for (row, entry) in entries.iter().enumerate() {
            let Slot { held, job, .. } = &mut self.slots[entry.slot];
            // Only a guess can fail this: it was wrong, or one before it was, or its job has ended.
            let is_next = |job: &&mut Job<T>| job.tokens.get(entry.position) == Some(&entry.token);
            let Some(job) = job.as_mut().filter(is_next).filter(|_| held.len() == entry.position) else {
                self.decoder.cut(entry.slot, held.len());
                continue;
            };
            held.push(entry.token);
            if held.len() < job.tokens.len() {
                continue;
            }
            let goes_on = next(&self.decoder, row, job);
            if let Some(length) = job.rewound_to.take() {
                self.cut(entry.slot, if self.decoder.is_divisible(entry.slot) { length } else { 0 });
            }
            if !goes_on {
                ended.extend(self.release(entry.slot));
            }
        }
        Ok(ended)
    }

    fn running(&self) -> usize {
        self.slots.iter().filter(|slot| slot.job.is_some()).count()
    }

    /// Starts waiting jobs, in their order, while the step has room.
    fn admit(&mut self) {
        let mut backlog: usize = self.slots.iter().map(Slot::backlog).sum();
        let (mut passed, mut running, mut free) = (0, self.running(), Vec::new());
        let mut divisible: Vec<_> = (0..self.slots.len()).map(|at| self.decoder.is_divisible(at)).collect();
        while backlog < self.step_tokens && running < self.allowed {
            let Some(job) = self.waiting.get(passed) else { break };
            // The last token is always computed, for its prediction.
            let wanted = &job.tokens[..job.tokens.len() - 1];
            let donors = || self.slots.iter().enumerate().filter(|(at, _)| divisible[*at]);
            let (length, donor) = longest_shared(wanted, donors().map(|(at, slot)| (at, &*slot.held)));
            // A longer prefix that another job is about to compute is worth waiting a step for.
            let mut others = donors().filter_map(|(_, slot)| slot.job.as_ref());
            if others.any(|other| shares_more(wanted, &other.tokens, length)) {
                passed += 1;
                continue;
            }
            if free.is_empty() {
                free = self.ranked(|_| true);
            }
            let Some(at) = self.take_least_useful(&mut free) else { break };
            let Some(mut job) = self.waiting.remove(passed) else { break };
            self.cut(at, if at == donor { length } else { 0 });
            if at != donor && length > 0 {
                self.decoder.share_prefix(donor, at, length);
                self.slots[donor].used = self.steps;
            }
            job.started = Instant::now();
            self.slots[at] = Slot { held: job.tokens[..length].to_vec(), job: Some(job), used: self.steps };
            (backlog, running, divisible[at]) =
                (backlog + self.slots[at].backlog(), running + 1, self.decoder.is_divisible(at));
        }
    }

    /// A token for each job that is writing, and then as much of the prompts as the step takes.
    fn plan(&self) -> Vec<Entry> {
        let running = self.slots.iter().enumerate();
        let mut running: Vec<_> =
            running.filter_map(|(at, slot)| Some((at, slot, slot.job.as_ref()?))).collect();
        running.sort_by_key(|(_, slot, job)| (slot.backlog() > 1, job.started));
        let entries = running.into_iter().flat_map(|(at, slot, job)| {
            (slot.held.len()..job.tokens.len()).map(move |position| Entry {
                token: job.tokens[position],
                position,
                slot: at,
                predicts: position + 1 == job.tokens.len(),
            })
        });
        entries.take(self.step_tokens).collect()
    }

    /// Fills a small step up with guesses at how its replies go on.
    fn add_guesses(&self, entries: &mut Vec<Entry>) {
        let each = (self.small_step_tokens / entries.len().max(1)).saturating_sub(1);
        if each == 0 {
            return;
        }
        for last in entries
            .clone()
            .into_iter()
            .filter(|entry| entry.predicts && self.decoder.is_divisible(entry.slot))
        {
            let tokens = self.slots[last.slot].job.as_ref().map_or(&[][..], |job| &job.tokens);
            let guesses = lookup::guesses(tokens, each).iter().zip(last.position + 1..);
            entries.extend(guesses.map(|(token, position)| Entry { token: *token, position, ..last }));
        }
    }

    /// Frees part of a full cache: what an ended job left, or else all of the newest job, which
    /// goes back to the head of the queue and is computed again later.
    fn make_room(&mut self) -> Result<(), String> {
        if let Some(at) = self.take_least_useful(&mut self.ranked(|slot| !slot.held.is_empty())) {
            self.cut(at, 0);
            return Ok(());
        }
        let starts = self.slots.iter().enumerate();
        let newest = starts.filter_map(|(at, slot)| Some((slot.job.as_ref()?.started, at))).max();
        let (_, at) = newest.filter(|_| self.running() > 1).ok_or("one call has filled the whole cache")?;
        self.cut(at, 0);
        if let Some(mut job) = self.slots[at].job.take() {
            job.earlier = job.latency();
            self.waiting.push_front(job);
        }
        self.allowed = self.running();
        Ok(())
    }

    /// What the loss of a slot costs: more if it holds many tokens that no other holds, and was used lately.
    fn worth(&self, at: usize) -> f64 {
        let (slot, others) =
            (&self.slots[at], self.slots.iter().enumerate().filter(|(other, _)| *other != at));
        let (elsewhere, _) = longest_shared(&slot.held, others.map(|(other, slot)| (other, &*slot.held)));
        (slot.held.len() - elsewhere) as f64 / (self.steps - slot.used + 1) as f64
    }

    /// The slots without a job that `eligible` picks, with their worth, the least last.
    fn ranked(&self, eligible: impl Fn(&Slot<T>) -> bool) -> Vec<(f64, usize)> {
        let free = self.slots.iter().enumerate().filter(|(_, slot)| slot.job.is_none() && eligible(slot));
        let mut free: Vec<_> = free.map(|(at, slot)| (slot.used, at)).collect();
        free.sort_unstable();
        let mut ranked: Vec<_> =
            free.into_iter().take(WEIGHED_SLOTS).map(|(_, at)| (self.worth(at), at)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        ranked
    }

    /// A slot gains worth when others go, so the last is weighed again before it is taken.
    fn take_least_useful(&self, ranked: &mut Vec<(f64, usize)>) -> Option<usize> {
        loop {
            let (then, at) = ranked.pop()?;
            let now = self.worth(at);
            if now <= then {
                return Some(at);
            }
            ranked.insert(ranked.partition_point(|(worth, _)| *worth > now), (now, at));
        }
    }

    fn release(&mut self, at: usize) -> Option<Job<T>> {
        let job = self.slots[at].job.take()?;
        let kept =
            if job.will_be_continued { job.tokens.len() } else { job.prompt_length + KEPT_REPLY_TOKENS };
        self.cut(at, if self.decoder.is_divisible(at) { kept } else { 0 });
        self.slots[at].used = self.steps;
        self.allowed = self.concurrency.min(self.allowed + 1);
        Some(job)
    }

    fn cut(&mut self, at: usize, length: usize) {
        if length < self.slots[at].held.len() {
            self.decoder.cut(at, length);
            self.slots[at].held.truncate(length);
        }
    }
}

/// Whether `a` and `b` share more than their first `length` tokens. Prompts mostly differ near their
/// ends, so it looks backwards.
fn shares_more(a: &[Token], b: &[Token], length: usize) -> bool {
    a.get(..=length).zip(b.get(..=length)).is_some_and(|(a, b)| a.iter().rev().eq(b.iter().rev()))
}

/// The length of the longest prefix of `tokens` that one of `others` has, and the first that has it.
fn longest_shared<'a>(
    tokens: &[Token],
    others: impl Iterator<Item = (usize, &'a [Token])>,
) -> (usize, usize) {
    others.fold((0, 0), |best, (at, other)| match shares_more(tokens, other, best.0) {
        true => (best.0 + tokens.iter().zip(other).skip(best.0).take_while(|(a, b)| a == b).count(), at),
        false => best,
    })
}

#[cfg(test)]
mod tests;
