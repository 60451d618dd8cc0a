//! The engine below the level of a batch, on the real SmolLM2-135M-Instruct and on random models.

mod architectures;
mod random;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::native::{Context, Kernels, Token, Weights};
use super::schedule::{Decoder, Job, Scheduler};
use super::setup::{Settings, on_processor};
use super::sizes::Sizes;
use super::threads::Threads;
use super::trial::Trial;
use super::{slow_build_warning, source};
use crate::events::Listener;
use crate::model::Workload;

const MODEL: &str = "hf:HuggingFaceTB/SmolLM2-135M-Instruct";

#[test]
fn only_instructions_that_are_present_and_unused_are_warned_of() {
    assert_eq!(slow_build_warning(&["AVX"], "linux x86_64 CPU AVX"), None);
    let warning = slow_build_warning(&["AVX", "AVX2"], "linux x86_64 CPU SSE3 AVX2_OTHER AVX").unwrap();
    assert!(warning.contains("without AVX2, which") && warning.contains("target-cpu=native"));
}

fn converted(quantization: &str) -> PathBuf {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener: Listener = Arc::new(|_| {});
    runtime.block_on(source::find(&format!("{MODEL}:{quantization}"), &listener)).unwrap().file
}

/// A prompt, and the reply that the model is made to give.
type Call = (Vec<Token>, Vec<Token>);

/// How the same calls are put to the model.
struct Traffic {
    sizes: Sizes,
    threads: u16,
    is_reversed: bool,
}

const SIZES: Sizes =
    Sizes { concurrency: 1, call_tokens: 1200, step_tokens: 128, small_step_tokens: 0, cache_tokens: 2400 };
const ALONE: Traffic = Traffic { sizes: SIZES, threads: 1, is_reversed: false };
const CROWDED: Traffic = Traffic {
    sizes: Sizes { concurrency: 9, step_tokens: 77, small_step_tokens: 6, ..SIZES },
    threads: 2,
    is_reversed: true,
};

impl Traffic {
    fn threads(&self) -> Threads {
        Threads::new(self.threads, true)
    }

    /// A context as a run sets it up after this `trial`, and what keeps it from being reproducible.
    fn set_up<'a>(&self, model: &'a Weights, trial: &Trial) -> (Context<'a>, Option<&'static str>) {
        let workload = Workload {
            sampling: Default::default(),
            max_tokens: None,
            concurrency: None,
            device: None,
            max_outage: Default::default(),
            conversations: Vec::new(),
            uses_tools: false,
            continues_replies: false,
            has_begun: true,
            may_call: false,
            needs_cost: false,
        };
        let settings =
            Settings { file: "".into(), workload, threads: self.threads(), tokens_written: Arc::default() };
        on_processor(model, &settings, self.sizes, trial).unwrap()
    }

    /// The logits before each token of each reply, in the order of `calls`.
    fn logits(&self, model: &Weights, kernels: Kernels, calls: &[Call]) -> Vec<Vec<f32>> {
        let context = Context::new(model, self.sizes, self.threads(), kernels).unwrap();
        let mut scheduler = Scheduler::new(context, self.sizes);
        for turn in 0..calls.len() {
            let index = if self.is_reversed { calls.len() - 1 - turn } else { turn };
            scheduler.add(Job::new(calls[index].0.clone(), index));
        }
        let mut logits = vec![Vec::new(); calls.len()];
        while !scheduler.is_idle() {
            let step = scheduler.step(|context, row, job| {
                let reply = &calls[job.task].1;
                logits[job.task].push(context.logits(row).to_vec());
                job.tokens.push(reply[job.reply().len()]);
                job.reply().len() < reply.len()
            });
            step.unwrap();
        }
        logits.concat()
    }
}

fn load(file: &Path) -> Weights {
    Weights::load(file, 0, false).unwrap()
}

fn obstacle(model: &Weights) -> Option<&'static str> {
    CROWDED.set_up(model, &Trial::new(model, &CROWDED.threads()).unwrap()).1
}

/// Calls that share prefixes of all lengths, and one with a prompt and a reply of these `lengths`. That
/// reply has few different tokens, so that some guesses at it are right.
fn calls(lengths: (usize, usize)) -> Vec<Call> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tokens =
        |count: usize, kinds: i32| Vec::from_iter((0..count).map(|_| Token(20 + random.i32(0..kinds))));
    let stem = tokens(40, 200);
    let mut calls: Vec<_> = (0..12)
        .map(|index| {
            ([&stem[..index * 7 % 40], &tokens(1 + index % 5, 200)].concat(), tokens(1 + index * 5 % 9, 200))
        })
        .collect();
    calls.insert(5, ([&stem[..20], &tokens(lengths.0, 200)].concat(), tokens(lengths.1, 2)));
    calls
}

#[test]
fn logits_depend_on_their_own_call_alone_bit_for_bit() {
    for (quantization, lengths) in [
        ("Q8_0", (540, 530)),
        ("Q4_0", (540, 8)),
        ("Q4_K_M", (540, 30)),
        ("F16", (540, 8)),
        ("BF16", (540, 8)),
    ] {
        let (model, calls) = (load(&converted(quantization)), calls(lengths));
        assert_eq!(obstacle(&model), None, "{quantization}");
        let [alone, crowded] = [ALONE, CROWDED].map(|traffic| traffic.logits(&model, Kernels::Own, &calls));
        assert!(alone == crowded, "{quantization}");
    }
    // The comparison can fail.
    let (model, calls) = (load(&converted("Q4_K_M")), calls((1, 2)));
    assert!(
        ALONE.logits(&model, Kernels::LlamaCpp, &calls) != CROWDED.logits(&model, Kernels::LlamaCpp, &calls)
    );
}
