//! Reports on what `generate`, `run` and `export` really write.

use std::fs;

use serde_json::json;

use crate::fixture::{Folder, ask, assert_has};
use crate::support::faults::Fault;
use crate::support::openrouter::{OpenRouter, Play, Step};
use crate::support::{Exits, llmcalc};

#[test]
fn a_run_and_its_retry_score_the_same_as_jsonl_and_as_parquet() {
    let mock = OpenRouter::playing(|chat| match chat.step {
        Step::LlmOnly if chat.question.contains("2 +") && chat.repeat == 0 => Play::Fail(Fault::Down(502)),
        Step::LlmOnly if chat.question.contains("3 +") => Play::say("It is 1000."),
        _ => Play::Solve,
    });
    let folder = Folder::new();
    let run = |line: &str| mock.llmcalc(folder.path()).args(line.split(' ')).exits(0);
    run("generate table --operator add --notation digits --range 1..4 --out table.json");
    run("run table.json --model acme/small --retries 0 --concurrency 2");
    let first = folder.json(&[]);
    assert_has(
        &first["scores"],
        json!([{"right": 8, "wrong": 4, "infrastructure_errors": 4}, {"right": 16}]),
    );

    run(&format!("run --retry-errors {}", first["batches"][0]["id"].as_str().unwrap()));
    let whole = folder.json(&[]);
    let expected = json!({
        "scores": [{"questions": 16, "answers": 16, "right": 12}, {"answers": 16, "provenance": {"computed": 16}}],
        "comparisons": [{"kind": "mode", "pairs": 16, "only_a": 0, "only_b": 4, "p": 0.125}],
        "heatmaps": [{"panels": [{"grid": ["1101", "1101", "1101", "1101"]}, {"right": 16}]}],
    });
    assert_has(&whole, expected);

    run("export --out dataset");
    assert_eq!(folder.json(&["dataset"]), whole);
}

#[test]
fn a_lone_parquet_file_does_not_blame_the_model_for_digits_that_it_lost() {
    let big = "123456789012345678901234567890";
    let folder = Folder::of(&[
        ask("The big one", big).alone(big),
        ask("What is 3^40?", "12157665459056928801").alone("12157665459056928801"),
        ask("What is 10^20?", "1e20").alone("100000000000000000001"),
    ]);
    llmcalc(folder.path()).args(["export", "--out", "dataset"]).exits(0);
    fs::copy(folder.path().join("dataset/data/a.parquet"), folder.path().join("lone.parquet")).unwrap();
    assert_has(&folder.json(&["lone.parquet"])["scores"], json!([{"right": 2, "wrong": 1}]));
}

#[test]
fn a_notation_that_the_user_names_is_compared_under_that_name() {
    let folder = Folder::new();
    let form = |question: &str, notation: &str| json!({"operation": question, "result": 33, "tags": {"notation": notation, "pair": 1}});
    let operations = json!([form("What is 16 + 17?", "digits"), form("What is 0x10 + 0x11?", "hex")]);
    fs::write(folder.path().join("ops.json"), operations.to_string()).unwrap();
    let mock = OpenRouter::playing(|_| Play::say("33"));
    mock.llmcalc(folder.path()).args("run ops.json --model acme/small --modes llm-only".split(' ')).exits(0);
    let expected = json!([{"kind": "tag", "a": {"value": "digits"}, "b": {"value": "hex"}, "pairs": 1}]);
    assert_has(&folder.json(&["--compare", "notation"])["comparisons"], expected);
}
