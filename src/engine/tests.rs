//! The engine on the real SmolLM2-135M-Instruct, below the level of a batch.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::native::{Token, Weights};
use super::sample::Sampler;
use super::schedule::{Decoder, Job, Scheduler};
use super::setup::{Settings, prepare};
use super::threads::Threads;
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

/// How the same calls are put to the model.
struct Traffic {
    concurrency: usize,
    step_tokens: usize,
    threads: u16,
    is_reversed: bool,
    is_fast: bool,
}

/// By call, a hash of the bits of all its logits, while it samples a reply of the given length.
fn logits(file: &Path, calls: &[(Vec<Token>, usize)], traffic: &Traffic) -> BTreeMap<usize, u64> {
    let sampling =
        serde_json::json!({"temperature": 0.8, "max_tokens": 600, "seed": 5, "fast": traffic.is_fast});
    let workload = Workload {
        sampling: serde_json::from_value(sampling).unwrap(),
        max_tokens: Some(600),
        concurrency: Some(traffic.concurrency),
        max_outage: Default::default(),
        conversations: Vec::new(),
        uses_tools: false,
        has_begun: true,
        may_call: false,
        needs_cost: false,
    };
    let settings = Settings { file: file.into(), workload, threads: Threads::new(traffic.threads, true) };
    let model = Weights::load(file, 0, traffic.is_fast).unwrap();
    let (_, context, _, ready) = prepare(&model, &settings, 0).unwrap();
    assert_eq!(ready.computation.reproducible, !traffic.is_fast);
    let mut scheduler = Scheduler::new(context, traffic.concurrency, traffic.step_tokens);
    for turn in 0..calls.len() {
        let index = if traffic.is_reversed { calls.len() - 1 - turn } else { turn };
        let sampler = Sampler::new(&model, &settings.workload.sampling, &calls[index].0);
        scheduler.add(Job::new(calls[index].0.clone(), (index, sampler, DefaultHasher::new())));
    }
    let mut hashes = BTreeMap::new();
    while !scheduler.is_idle() {
        let ended = scheduler.step(|context, row, job| {
            let (index, sampler, hasher) = &mut job.task;
            context.logits(row).iter().for_each(|logit| hasher.write_u32(logit.to_bits()));
            job.tokens.push(sampler.next(context.logits(row)).unwrap());
            job.tokens.len() - job.prompt_length < calls[*index].1
        });
        hashes.extend(ended.unwrap().into_iter().map(|job| (job.task.0, job.task.2.finish())));
    }
    hashes
}

/// Calls that share prefixes of all lengths, and one with a long prompt or a long reply.
fn calls(long: (usize, usize)) -> Vec<(Vec<Token>, usize)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tokens = |count: usize| Vec::from_iter((0..count).map(|_| Token(random.i32(100..9000))));
    let stem = tokens(40);
    let mut calls: Vec<_> = (0..12)
        .map(|index| ([&stem[..index * 7 % 40], &tokens(1 + index % 5)].concat(), 1 + index * 5 % 9))
        .collect();
    calls.insert(5, ([&stem[..20], &tokens(long.0)].concat(), long.1));
    calls
}

const ALONE: Traffic =
    Traffic { concurrency: 1, step_tokens: 128, threads: 1, is_reversed: false, is_fast: false };
const CROWDED: Traffic =
    Traffic { concurrency: 9, step_tokens: 77, threads: 2, is_reversed: true, is_fast: false };

#[test]
fn logits_depend_on_their_own_call_alone_bit_for_bit() {
    for (quantization, long) in [
        ("Q8_0", (540, 530)),
        ("Q4_0", (540, 8)),
        ("Q4_K_M", (540, 8)),
        ("F16", (540, 8)),
        ("BF16", (540, 8)),
    ] {
        let (file, calls) = (converted(quantization), calls(long));
        assert_eq!(logits(&file, &calls, &ALONE), logits(&file, &calls, &CROWDED), "{quantization}");
    }
    // The comparison can fail: unpadded, a lone token takes another kernel.
    let (file, calls) = (converted("Q4_K_M"), calls((1, 2)));
    assert_ne!(
        logits(&file, &calls, &Traffic { is_fast: true, ..ALONE }),
        logits(&file, &calls, &Traffic { is_fast: true, ..CROWDED })
    );
}
