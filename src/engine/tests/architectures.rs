//! Our kernels against llama.cpp's own, on each kind of attention that people's models have.

use llama_cpp_sys_2 as sys;

use super::random::Random;
use super::{ALONE, CROWDED, calls, obstacle};
use crate::engine::native::{Kernels, Token};
use crate::engine::schedule::{Decoder, Entry};
use crate::engine::trial::{Trial, median_gap};

/// Each type of weights, and how far rounding may take our logits from llama.cpp's, as a share of their spread.
const TYPES: [(sys::llama_ftype, f64); 3] = [
    (sys::LLAMA_FTYPE_ALL_F32, 0.005),
    (sys::LLAMA_FTYPE_MOSTLY_Q8_0, 0.08),
    (sys::LLAMA_FTYPE_MOSTLY_Q4_K_M, 0.08),
];

/// `lacking` are the same model without one feature each. They show that a kernel which left it out would fail.
fn check(random: &Random, lacking: &[Random]) {
    let calls = calls((60, 30));
    for (kind, tolerance) in TYPES {
        let model = random.load(kind, 1);
        let theirs = ALONE.logits(&model, Kernels::LlamaCpp, &calls);
        let [alone, crowded] = [ALONE, CROWDED].map(|traffic| traffic.logits(&model, Kernels::Own, &calls));
        let gap = median_gap(&alone, &theirs);
        // With no gap at all, our kernels would not have run.
        assert!(0.0 < gap && gap < tolerance, "type {kind}: {gap}");
        assert!(alone == crowded, "type {kind}");
        assert_eq!(obstacle(&model).is_some(), model.is_recurrent(), "type {kind}: {:?}", obstacle(&model));
        for (index, other) in lacking.iter().enumerate() {
            let gap = median_gap(&ALONE.logits(&other.load(kind, 1), Kernels::Own, &calls), &theirs);
            assert!(gap > 2.0 * tolerance, "type {kind}, without feature {index}: {gap}");
        }
    }
}

#[test]
fn qwen3() {
    check(&Random::qwen3(), &[]);
}

#[test]
fn qwen3_with_experts() {
    check(&Random::qwen3_experts(), &[]);
}

#[test]
fn gemma2_with_its_window_and_its_cap() {
    check(&Random::gemma2(), &[Random::gemma2().without_window(), Random::gemma2().without_cap()]);
}

#[test]
fn gemma3_with_its_window() {
    check(&Random::gemma3(), &[Random::gemma3().without_window()]);
}

#[test]
fn gemma4_with_its_window_and_its_shared_cache() {
    check(&Random::gemma4(), &[Random::gemma4().without_window()]);
}

#[test]
fn gpt_oss_with_its_window_and_its_sinks() {
    check(&Random::gpt_oss(), &[Random::gpt_oss().without_window(), Random::gpt_oss().without_sinks()]);
}

#[test]
fn latent_attention() {
    check(&Random::mla(), &[]);
}

#[test]
fn a_hybrid() {
    check(&Random::hybrid(), &[]);
}

#[test]
fn experts_in_mxfp4_and_in_an_iq_type_are_reproducible() {
    for kind in [sys::LLAMA_FTYPE_MOSTLY_MXFP4_MOE, sys::LLAMA_FTYPE_MOSTLY_IQ3_S] {
        let (model, calls) = (Random::gpt_oss().load(kind, 1), calls((60, 30)));
        let [alone, crowded] = [ALONE, CROWDED].map(|traffic| traffic.logits(&model, Kernels::Own, &calls));
        assert!(alone == crowded && obstacle(&model).is_none(), "type {kind}");
        assert!(median_gap(&alone, &ALONE.logits(&model, Kernels::LlamaCpp, &calls)) < 0.08, "type {kind}");
    }
}

#[test]
fn kernels_that_fail_the_trial_give_way_to_those_of_llama_cpp() {
    let [model, other] = [1, 2].map(|seed| Random::qwen3().load(sys::LLAMA_FTYPE_ALL_F32, seed));
    let (mut context, obstacle) = ALONE.set_up(&model, &Trial::new(&other, &ALONE.threads()).unwrap());
    assert!(obstacle.unwrap().contains("disagreed with llama.cpp's"));
    let calls = [(vec![Token(7)], vec![Token(8)])];
    context.decode(&[Entry { token: Token(7), position: 0, slot: 0, predicts: true }]).unwrap();
    assert!(context.logits(0) == ALONE.logits(&model, Kernels::LlamaCpp, &calls)[0]);
    assert!(context.logits(0) != ALONE.logits(&model, Kernels::Own, &calls)[0]);
}

#[test]
fn a_token_takes_in_the_cache_what_its_layers_keep() {
    // The numbers of the keys and values of all layers, of two bytes each.
    for (random, numbers) in [
        (Random::qwen3(), 2 * 2 * (128 + 128)),
        (Random::gemma4().without_window(), 2 * (64 + 64) + 2 * (128 + 128)),
        (Random::mla(), 2 * (256 + 32)),
        (Random::hybrid(), 2 * (64 + 64)),
    ] {
        let model = random.load(sys::LLAMA_FTYPE_ALL_F32, 1);
        let bytes = Trial::new(&model, &ALONE.threads()).unwrap().token_bytes;
        // llama.cpp counts a few bytes for each cell's position.
        assert!((2 * numbers..2 * numbers + 32).contains(&bytes), "{bytes} for {numbers} numbers");
    }
}

#[test]
fn suppressed_tokens_cannot_be_written() {
    let model = Random::gemma4().suppressing(vec![3, 249, 9999, -1]).load(sys::LLAMA_FTYPE_ALL_F32, 1);
    assert_eq!(obstacle(&model), None);
    for logits in CROWDED.logits(&model, Kernels::Own, &calls((1, 1))) {
        let ruled_out: Vec<_> =
            (0..logits.len()).filter(|token| logits[*token] == f32::NEG_INFINITY).collect();
        assert_eq!(ruled_out, [3, 249]);
    }
}
