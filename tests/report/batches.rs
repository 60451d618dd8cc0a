//! Which answers are pooled, paired, replaced and kept apart.

use std::fs;

use serde_json::json;

use crate::fixture::{Case, Folder, ask, assert_has, assert_says, sum};
use crate::support::Exits;

fn sums(right: usize, all: usize) -> Vec<Case> {
    (0..all).map(|n| sum(n, n < right)).collect()
}

#[test]
fn running_the_same_questions_twice_does_not_narrow_an_interval() {
    let folder = Folder::of(&sums(6, 10));
    let once = folder.json(&[])["scores"][0]["accuracy"].clone();
    folder.batch("b", "acme/small", &sums(6, 10), json!({}));
    assert_has(&folder.json(&[])["scores"], json!([{"questions": 10, "answers": 20, "accuracy": once}]));
    assert_says(&folder.text(&[]), "asked more than once");

    let restarted = Folder::new();
    restarted.foreign("theirs", &[("m", &sums(8, 10)), ("m", &sums(4, 10))]);
    assert_has(&restarted.json(&[])["scores"], json!([{"questions": 10, "answers": 20, "accuracy": once}]));
}

#[test]
fn questions_are_matched_by_text_result_and_occurrence_and_never_by_id() {
    let folder = Folder::new();
    let third = || ask("1 / 3", "1/3");
    let ours = [
        sum(1, true),
        sum(1, false),
        third().alone("0.33"),
        ask("2 + 2", 4).alone(4),
        ask("3 + 3", 6).alone(6),
    ];
    folder.batch("a", "ours", &ours, json!({}));
    let theirs = [
        ask("2 + 2", 5).alone(5),
        ask("3+3", 6).alone(6),
        third().alone(1),
        sum(1, true),
        sum(1, false),
        sum(1, true),
    ];
    folder.foreign("b", &[("theirs", &theirs)]);
    let expected = json!({
        "scores": [{"questions": 5}, {"questions": 6}],
        "comparisons": [{"kind": "model", "pairs": 3, "both_right": 1, "only_a": 1, "only_b": 0, "neither": 1}],
    });
    assert_has(&folder.json(&[]), expected);
}

#[test]
fn a_chain_of_retries_stands_in_for_the_failures() {
    let twin = |id: &str, right| sum(1, right).stating("id", id);
    let timeout = |case: Case| case.failed("timeout");
    let folder =
        Folder::of(&[twin("x", true), timeout(twin("y", true)), timeout(sum(2, true).stating("id", "z"))]);
    folder.batch(
        "b",
        "acme/small",
        &[timeout(twin("y", true)), sum(2, true).stating("id", "z")],
        json!({"retry_of": "a"}),
    );
    folder.batch("c", "acme/small", &[twin("y", false)], json!({"retry_of": "b"}));
    let whole = json!([{"questions": 3, "answers": 3, "right": 2, "wrong": 1, "infrastructure_errors": 0}]);
    assert_has(&folder.json(&[])["scores"], whole.clone());
    assert_has(&folder.json(&["batches/c.jsonl", "batches/a.jsonl", "batches/b.jsonl"])["scores"], whole);
    assert_says(&folder.text(&["batches/c.jsonl"]), "c retries b, which is not in this report");
}

#[test]
fn a_retry_that_fails_loses_no_answer_that_the_first_run_had() {
    let error = "llm_with_calculator_error";
    let folder = Folder::of(&[sum(1, true).with(error, "timeout")]);
    folder.batch(
        "b",
        "acme/small",
        &[sum(1, true).failed("timeout").aided("1000 + 7", 1007, 1007)],
        json!({"retry_of": "a"}),
    );
    assert_has(&folder.json(&[])["scores"], json!([{"answers": 1, "right": 1}, {"answers": 1, "right": 1}]));
}

#[test]
fn batches_with_different_settings_are_kept_apart_and_named() {
    let folder = Folder::of(&sums(4, 4));
    folder.batch("b", "acme/small", &sums(1, 4), json!({"temperature": 0.7}));
    let prompts = json!({"name": "plain", "llm_only": [{"role": "user", "content": "Quick: {question}"}],
                         "expression": [], "final_answer": [], "native": [], "tool": {}});
    folder.batch("c", "acme/small", &sums(2, 4), json!({"prompts": prompts}));
    let report = folder.json(&[]);
    assert_has(&report["scores"], json!([{"right": 4}, {"right": 1}, {"right": 2}]));
    let label = |at: usize| report["scores"][at]["label"].as_str().unwrap();
    assert!(label(1).contains("temperature 0.7") && label(2).contains("prompt_hash") && label(0) != label(2));
    assert_has(&report["comparisons"][0], json!({"different_settings": ["temperature"]}));
    assert_says(&folder.text(&[]), "differ in prompts or settings, so they are scored apart");
}

#[test]
fn modes_that_ran_as_separate_batches_are_still_paired() {
    let folder = Folder::new();
    folder.batch("a", "m", &[sum(1, false)], json!({"modes": "llm-only"}));
    folder.batch(
        "b",
        "m",
        &[ask("What is 1000 + 7?", 1007).aided("1000+7", 1007, 1007)],
        json!({"modes": "calculator"}),
    );
    assert_has(&folder.json(&[])["comparisons"], json!([{"kind": "mode", "pairs": 1, "only_b": 1}]));
}

#[test]
fn pooling_batches_of_unknown_settings_is_announced() {
    let folder = Folder::new();
    folder.foreign("a", &[("m", &sums(1, 2)), ("n", &sums(2, 2))]);
    folder.foreign("b", &[("m", &[sum(9, true)])]);
    assert_has(
        &folder.json(&[])["scores"],
        json!([{"model": "m", "questions": 3}, {"model": "n", "questions": 2}]),
    );
    assert_says(&folder.text(&[]), "m pools 2 batches without side files");
}

#[test]
fn an_unfinished_batch_is_reported_as_far_as_it_goes() {
    let folder = Folder::of(&[sum(1, true), ask("1 + 1", 2)]);
    fs::write(
        folder.path().join("batches/a.jsonl"),
        folder.read("batches/a.jsonl") + r#"{"experiment_id":"ari"#,
    )
    .unwrap();
    assert_has(&folder.json(&[])["scores"], json!([{"questions": 1}]));
    assert_says(&folder.text(&[]), "a is unfinished: 1 of 2 records");
    assert_says(&Folder::of(&[ask("1 + 1", 2)]).text(&["--html", "r.html"]), "no answers to score yet");
}

#[test]
fn latencies_taken_concurrently_are_said_to_be_even_after_a_resume() {
    let folder = Folder::of(&[sum(1, true).with("llm_only_latency_seconds", 0.5)]);
    assert!(!folder.text(&[]).contains("concurrency"));
    let start =
        json!({"type": "start", "time": "", "llmcalc_version": "0.1.0", "concurrency": 16, "resumed": true});
    fs::write(folder.path().join("batches/.meta/a/calls.jsonl"), format!("{start}\n")).unwrap();
    for arguments in [&[][..], &["--markdown"], &["--json"]] {
        assert_says(&folder.text(arguments), "concurrency up to 16");
    }
}

#[test]
fn bad_input_names_the_place_and_the_cure() {
    let folder = Folder::new();
    folder.report(&[]).exits(2).says("batches");
    fs::create_dir(folder.path().join("empty")).unwrap();
    folder.report(&["--batches", "empty"]).exits(2).says("empty: there is no batch here").says("llmcalc run");
    fs::write(folder.path().join("broken.jsonl"), "{\"question\": 1}\n").unwrap();
    folder.report(&["broken.jsonl"]).exits(2).says("broken.jsonl:1:");
    folder.report(&["--html", "broken.jsonl"]).exits(2).says("not a batch");
}
