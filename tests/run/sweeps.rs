//! Several prompts, prompts with tags, repeats, and asking like another batch.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Lab;
use crate::support::faults::Fault;
use crate::support::openrouter::Play;
use crate::support::{Exits, assert_valid_batch, json_lines};

fn saying_seven(operations: Value) -> Lab {
    let lab = Lab::new(0, |_| Play::say("7"));
    lab.write_operations(operations);
    lab
}

/// The last message of each call so far, sorted.
fn sent(lab: &Lab) -> Vec<String> {
    let last = |messages: &Value| {
        messages.as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    };
    let mut sent: Vec<_> =
        lab.mock.chats().iter().map(|chat| last(&chat.request.json()["messages"])).collect();
    sent.sort();
    sent
}

#[test]
fn equations_end_with_the_open_one_and_never_solve_it() {
    let lab = saying_seven(json!([{"operation": "What is 45 + 23?", "result": 68}]));
    lab.run("--modes llm-only --prompt equations").exits(0);
    let expected = "Here are solved addition equations:\n7 + 86 = 93\n59 + 74 = 133\n31 + 12 = 43\n\nSolve the next one. Reply with just the result.\n45 + 23 =";
    assert_eq!(sent(&lab), [expected]);
}

#[test]
fn a_prompt_takes_tags_and_differs_by_their_values() {
    let lab = saying_seven(json!([
        {"operation": "3 + 4", "result": 7},
        {"operation": "9 - 2", "result": 7, "tags": {"who": "{result} {tags.who}"}},
    ]));
    let prompt = json!({"name": "mine", "llm_only": "{tags.who}: {question}", "when": {"operator=+": {"llm_only": "Add {tags.y} to {tags.x}."}}});
    std::fs::write(lab.path("p.json"), prompt.to_string()).unwrap();
    lab.run("--modes llm-only --prompt p.json --prompt plain").exits(0);
    assert_eq!(sent(&lab), ["3 + 4", "9 - 2", "Add 4 to 3.", "{result} {tags.who}: 9 - 2"]);
    lab.files().iter().for_each(|file| assert_valid_batch(file));
    let test = &lab.command("report --json").exits(0).json()["comparisons"][0];
    assert_eq!(
        json!([test["a"]["label"], test["b"]["label"], test["pairs"]]),
        json!(["acme/small (prompt mine)", "acme/small (prompt plain)", 2])
    );
}

#[test]
fn a_tag_that_is_missing_or_is_the_result_is_refused_before_any_call() {
    let lab = saying_seven(json!([
        {"operation": "3 + 4", "result": 7, "output": "3 + 4 = 7", "level": "easy"},
        {"operation": "3 + 5", "result": 8, "output": "3 + 5 = 8"},
    ]));
    for (tag, complaint) in [("level", "op_000002 has no such tag"), ("output", "must not reach a model")] {
        std::fs::write(
            lab.path("p.json"),
            json!({"llm_only": format!("{{question}} {{tags.{tag}}}")}).to_string(),
        )
        .unwrap();
        lab.run("--prompt p.json").exits(2).says(complaint);
    }
    lab.run("--prompt plain --prompt plain").exits(2).says("twice");
    assert_eq!(lab.mock.chat_count(), 0);
}

#[test]
fn repeats_have_seeds_of_their_own_and_are_one_setup_with_their_retries() {
    let lab = Lab::new(4, |chat| {
        if chat.question.contains("101") && chat.repeat == 1 {
            Play::Fail(Fault::Down(502))
        } else {
            Play::Solve
        }
    });
    let flags = "--modes llm-only --temperature 0.7 --seed 5 --repeats 3 --retries 0";
    assert_eq!(lab.run(&format!("{flags} --dry-run --json")).exits(0).json()["calls"], 12);
    lab.run(flags).exits(0);
    let failed = lab.manifest(1)["batch_id"].as_str().unwrap().to_owned();
    lab.command(&format!("run --retry-errors {failed}")).exits(0);
    let seeds = |batch| lab.manifest(batch)["settings"]["seed"].as_i64().unwrap();
    let sent: BTreeSet<_> =
        lab.mock.chats().iter().filter_map(|chat| chat.request.json()["seed"].as_i64()).collect();
    assert_eq!((sent.len(), seeds(0), seeds(3)), (3, 5, seeds(1)));
    assert_eq!(sent, (0..3).map(seeds).collect());
    let scores = &lab.command("report --json").exits(0).json()["scores"];
    assert_eq!(
        json!([scores[1], scores[0]["label"], scores[0]["right"], scores[0]["repeats"]["k"]]),
        json!([null, "acme/small", 12, 3])
    );
}

#[test]
fn like_adds_a_model_to_an_export_on_the_same_terms() {
    let lab = Lab::solving(0);
    lab.write_operations(json!([{"operation": "What is 6 * 7?", "result": 42, "tags": {"level": "easy"}}]));
    lab.run("--prompt show-work --temperature 0.3 --max-tokens 99 --batches theirs").exits(0);
    lab.command("export --batches theirs --out dataset").exits(0);
    let parquet = std::fs::read_dir(lab.path("dataset/data")).unwrap().next().unwrap().unwrap().path();
    for like in [&parquet, &lab.path("dataset")] {
        lab.command("run --model acme/large --like").arg(like).exits(0);
    }
    let report = lab.command("report --json dataset batches").exits(0).json();
    let ids: BTreeSet<_> =
        report["batches"].as_array().unwrap().iter().map(|batch| batch["settings_id"].to_string()).collect();
    assert_eq!((ids.len(), &report["unpaired"]), (1, &json!([])));
    let tags =
        |batch: usize| json_lines(&lab.side_folders()[batch].join("operations.jsonl"))[0]["tags"].clone();
    assert_eq!(tags(0), json!({"level": "easy"}));

    // As an operations file, a batch gives none of its model's answers away as tags.
    lab.command("run --model acme/small").arg(&parquet).exits(0).says("--like");
    assert_eq!(tags(2), Value::Null);
    lab.command("run --model acme/large --like batches").exits(2).says("did not all ask alike");
}
