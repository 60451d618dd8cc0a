//! The scheduler against a stand-in model, whose next token depends on all that its slot holds.

use std::collections::HashSet;

use super::*;

#[derive(Default)]
struct Fake {
    /// For each slot its cells, as a number that a shared cell has everywhere and a token.
    slots: Vec<Vec<(usize, Token)>>,
    capacity: usize,
    /// Slots longer than this cannot be shared or cut.
    window: usize,
    /// Which slots were divisible before the last step, and how long they were.
    before: Vec<(bool, usize)>,
    predictions: Vec<Option<Token>>,
    computed: usize,
    steps: Vec<usize>,
}

/// It mostly counts on in a circle, so that guesses are often right and often wrong.
fn predict(tokens: impl Iterator<Item = Token>) -> Token {
    let (hash, last) = tokens.fold((7, 0), |(hash, _), token| ((hash * 31 + token.0) % 10_007, token.0));
    Token(if hash % 4 == 0 { hash } else { (last + 1) % 5 })
}

impl Decoder for Fake {
    fn decode(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
        assert!(!entries.is_empty());
        let cells: HashSet<_> = self.slots.iter().flatten().map(|(cell, _)| cell).collect();
        if cells.len() + entries.len() > self.capacity {
            return Err(Refusal::Full);
        }
        self.predictions.clear();
        self.before =
            (0..self.slots.len()).map(|slot| (self.is_divisible(slot), self.slots[slot].len())).collect();
        for entry in entries {
            let slot = &mut self.slots[entry.slot];
            assert_eq!(entry.position, slot.len());
            slot.push((self.computed, entry.token));
            self.computed += 1;
            self.predictions.push(entry.predicts.then(|| predict(slot.iter().map(|(_, token)| *token))));
        }
        self.steps.push(entries.len());
        Ok(())
    }

    fn logits(&self, _: usize) -> &[f32] {
        &[]
    }

    fn share_prefix(&mut self, from: usize, to: usize, length: usize) {
        assert!(self.is_divisible(from) && self.slots[to].is_empty());
        self.slots[to] = self.slots[from][..length].to_vec();
    }

    fn cut(&mut self, slot: usize, length: usize) {
        let is_of_last_step = || self.before[slot].0 && length >= self.before[slot].1;
        assert!(length == 0 || self.is_divisible(slot) || is_of_last_step());
        self.slots[slot].truncate(length);
    }

    fn is_divisible(&self, slot: usize) -> bool {
        self.slots[slot].len() <= self.window
    }
}

/// A task is the length of its reply.
fn scheduler(concurrency: usize, step: usize, capacity: usize, window: usize) -> Scheduler<Fake, usize> {
    let slots = vec![Vec::new(); concurrency + SPARE_SLOTS];
    let sizes = Sizes { concurrency, ..Sizes::of_one_step(step) };
    Scheduler::new(Fake { slots, capacity, window, ..Fake::default() }, sizes)
}

fn step(scheduler: &mut Scheduler<Fake, usize>) -> Vec<Job<usize>> {
    let ended = scheduler.step(|fake, row, job| {
        job.tokens.push(fake.predictions[row].unwrap());
        job.reply().len() < job.task
    });
    ended.unwrap()
}

/// Keeps as many calls in flight as a run does, and checks each reply against the model asked alone.
fn run(scheduler: &mut Scheduler<Fake, usize>, calls: &[(Vec<i32>, usize)]) {
    let mut jobs =
        calls.iter().map(|(prompt, reply)| Job::new(prompt.iter().map(|id| Token(*id)).collect(), *reply));
    let (mut free, mut answered) = (scheduler.concurrency, 0);
    while answered < calls.len() {
        jobs.by_ref().take(free).for_each(|job| scheduler.add(job));
        let ended = step(scheduler);
        for job in &ended {
            let mut alone = job.tokens[..job.prompt_length].to_vec();
            (0..job.task).for_each(|_| alone.push(predict(alone.iter().copied())));
            assert_eq!(job.tokens, alone);
        }
        free = ended.len();
        answered += free;
    }
    assert!(scheduler.is_idle());
}

/// A 10 × 20 table, asked after each of `kinds` prefixes of 70 tokens in turn.
fn table(kinds: i32) -> Vec<(Vec<i32>, usize)> {
    let prompt = |kind: i32, x, y| [vec![kind; 70], vec![x, 100, y, 101, 102]].concat();
    let cells = (0..10).flat_map(|x| (0..20).map(move |y| (x, y)));
    cells.flat_map(|(x, y)| (0..kinds).map(move |kind| (prompt(kind, x, y), 3 + y as usize % 7))).collect()
}

#[test]
fn every_shared_prefix_is_computed_exactly_once() {
    for (concurrency, kinds) in [(1, 1), (1, 3), (4, 3), (32, 1), (32, 3)] {
        let calls = table(kinds);
        let prefixes =
            calls.iter().flat_map(|(prompt, _)| (1..=prompt.len()).map(|length| &prompt[..length]));
        let least =
            prefixes.collect::<HashSet<_>>().len() + calls.iter().map(|(_, reply)| reply - 1).sum::<usize>();
        let mut scheduler = scheduler(concurrency, 60, usize::MAX, usize::MAX);
        run(&mut scheduler, &calls);
        assert_eq!(scheduler.decoder.computed, least, "{concurrency} at once, {kinds} prefixes");
    }
}

#[test]
fn a_slot_is_filled_again_as_soon_as_its_job_ends() {
    let mut calls = vec![(vec![0], 50)];
    calls.extend((1..=25).map(|id| (vec![id], 2)));
    let mut scheduler = scheduler(2, 60, usize::MAX, usize::MAX);
    run(&mut scheduler, &calls);
    assert_eq!(scheduler.decoder.steps, [2; 50]);
}

#[test]
fn a_second_turn_starts_from_the_first_turns_reply() {
    let mut scheduler = scheduler(1, 60, usize::MAX, usize::MAX);
    scheduler.add(Job::new(vec![Token(1); 20], 5));
    let first = std::iter::repeat_with(|| step(&mut scheduler).pop()).flatten().next().unwrap();
    scheduler.add(Job::new([first.tokens, vec![Token(2); 3]].concat(), 1));
    step(&mut scheduler);
    assert_eq!(scheduler.decoder.steps, [20, 1, 1, 1, 1, 4]);
}

#[test]
fn an_abandoned_job_is_computed_no_further() {
    let mut scheduler = scheduler(2, 60, usize::MAX, usize::MAX);
    for (id, reply) in [(1, 1000), (2, 3), (3, 1000)] {
        scheduler.add(Job::new(vec![Token(id)], reply));
    }
    step(&mut scheduler);
    assert_eq!(scheduler.remove(|reply| *reply == 1000).len(), 2);
    while !scheduler.is_idle() {
        step(&mut scheduler);
    }
    assert_eq!(scheduler.decoder.steps, [2, 1, 1]);
}

#[test]
fn replies_are_right_whatever_the_cache_can_hold_or_share() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let call = |random: &mut fastrand::Rng| {
            ((0..random.usize(1..20)).map(|_| random.i32(0..5) / 4).collect(), random.usize(1..=60))
        };
        let calls: Vec<_> = (0..30).map(|_| call(&mut random)).collect();
        let (capacity, window) = (random.usize(80..300), [0, 12, usize::MAX][random.usize(..3)]);
        let mut scheduler = scheduler(random.usize(1..12), random.usize(1..30), capacity, window);
        scheduler.small_step_tokens = random.usize(..12);
        run(&mut scheduler, &calls);
    }
}

#[test]
fn right_guesses_save_steps_and_only_small_steps_have_any() {
    let steps = |concurrency: i32, small_step_tokens| {
        let mut scheduler = scheduler(concurrency as usize, 60, usize::MAX, usize::MAX);
        scheduler.small_step_tokens = small_step_tokens;
        run(&mut scheduler, &Vec::from_iter((0..concurrency).map(|id| (vec![id], 300))));
        scheduler.decoder.steps
    };
    let (plain, guessing) = (steps(1, 0), steps(1, 4));
    assert_eq!((plain.len(), guessing.iter().max()), (300, Some(&4)));
    assert!(guessing.len() < 250, "{}", guessing.len());
    assert_eq!(steps(3, 4), [3; 300]);
}
