//! The real SmolLM2-135M-Instruct, which is downloaded on first use into the usual cache.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::support::{Exits, llmcalc};
use crate::toy::Toy;
use crate::{Batch, Desk};

pub(crate) const MODEL: &str = "hf:HuggingFaceTB/SmolLM2-135M-Instruct";
const NAME: &str = "SmolLM2-135M-Instruct:Q8_0";
const QUESTIONS: [&str; 3] =
    ["What is the capital of France?", "What is 347 × 82?", "What is  15% of 1,240?"];

static IN_PROCESS: LazyLock<Batch> = LazyLock::new(|| ask(&["--model", MODEL]));

pub(crate) fn ask(model: &[&str]) -> Batch {
    let desk = Desk::new();
    desk.ask(&QUESTIONS);
    desk.batch(desk.run_online().args(model).args(["--max-tokens", "24"]))
}

/// What holds however the model is reached.
pub(crate) fn check(batch: &Batch, name: &str) {
    assert_eq!(batch.column("model"), json!([name, name, name]));
    assert!(batch.records[0]["llm_only_answer"].as_str().unwrap().contains("Paris"), "{}", batch.records[0]);
    let product = &batch.records[1];
    assert_eq!(product["llm_with_calculator_calculator_result"], 28454, "{product}");
    assert!(product["llm_with_calculator_result"].is_number(), "{product}");
    for record in &batch.records {
        for mode in ["llm_only", "llm_with_calculator"] {
            let field = |name: &str| &record[format!("{mode}_{name}")];
            let [prompt, reply, total] = ["prompt_tokens", "completion_tokens", "total_tokens"]
                .map(|name| field(name).as_u64().unwrap());
            assert!(prompt > 10 && reply > 0 && total == prompt + reply, "{record}");
            assert!(field("latency_seconds").as_f64().unwrap() > 0.0, "{record}");
            assert_eq!(field("cost"), &Value::Null);
        }
    }
}

#[test]
fn the_real_model_answers_in_both_modes_in_the_process() {
    check(&IN_PROCESS, NAME);
    assert_eq!(IN_PROCESS.records[1]["llm_with_calculator_result"], 28454);
    assert_eq!(IN_PROCESS.manifest["backend"], "embedded");
    assert_eq!(IN_PROCESS.manifest["model"]["repository"], MODEL["hf:".len()..]);
}

/// The GGUF file that the model was converted to.
pub(crate) fn converted() -> &'static str {
    let note = IN_PROCESS.ran.stderr.lines().find_map(|line| line.split_once("The converted model is "));
    note.unwrap().1
}

#[test]
fn a_real_llama_server_gives_the_converted_file_the_same_name_and_tokens() {
    let Some(server) =
        Daemon::llama_server(&["--model", converted(), "--parallel", "2", "--ctx-size", "2048"])
    else {
        return;
    };
    let url = server.url();
    let served = ask(&["--base-url", &url]);
    check(&served, NAME);
    assert_eq!(served.manifest["backend"], "server");
    assert_eq!(served.column("llm_only_prompt_tokens"), IN_PROCESS.column("llm_only_prompt_tokens"));
    // Another build rounds differently, so only some replies are the same. Those must count alike.
    let pairs = served.calls.iter().flat_map(|one| IN_PROCESS.calls.iter().map(move |other| (one, other)));
    let same = pairs.filter(|(one, other)| {
        one["messages"] == other["messages"] && one["reply"]["content"] == other["reply"]["content"]
    });
    let mut ended = 0;
    for (one, other) in same {
        assert_eq!(one["reply"]["usage"], other["reply"]["usage"], "{one}");
        ended += usize::from(one["reply"]["finish_reason"] == "stop");
    }
    assert!(ended > 0, "no whole reply was the same");
    Desk::new().run_online().args(["--base-url", &url, "--model", "another-model"]).exits(2).says(NAME);
}

#[test]
fn log_probabilities_in_the_process_are_near_those_of_a_real_llama_server() {
    let Some(server) = Daemon::llama_server(&["--model", converted()]) else { return };
    for flags in [&[][..], &["--completion"]] {
        let [own, served] = [["--model", MODEL], ["--base-url", &server.url()]].map(|model| {
            let desk = Desk::new();
            let asking = ["--logprobs", "--modes", "llm-only", "--prompt", "few-shot"];
            let batch = desk.batch(desk.run_online().args(model).args(asking).args(flags));
            assert_eq!(batch.calls[0]["reply"]["logprobs"][0]["top_logprobs"].as_array().unwrap().len(), 5);
            llmcalc(&desk.path("")).args(["answers", "--json"]).exits(0).json()
        });
        let [ours, theirs] = [&own, &served].map(|row| row["confidence"].as_f64().unwrap());
        assert!(
            own["value"] == served["value"] && ours < 1.0 && (ours - theirs).abs() < 0.08,
            "{own} {served}"
        );
    }
}

#[test]
fn a_real_llama_servers_own_penalties_are_turned_off() {
    let penalties = ["--presence-penalty", "20", "--repeat-penalty", "20", "--dry-multiplier", "20"];
    let Some(server) = Daemon::llama_server(&[&["--model", converted()], &penalties[..]].concat()) else {
        return;
    };
    let copy = |flags: &[&str]| {
        let desk = Desk::new();
        desk.ask(&["7777 7777 7777 7777 7777"]);
        fs::write(desk.path("raw.json"), r#"{"llm_only": "{question}"}"#).unwrap();
        let asking = ["--completion", "--prompt", "raw.json", "--modes", "llm-only", "--max-tokens", "5"];
        let batch =
            desk.batch(desk.run_online().args(["--base-url", &server.url()]).args(asking).args(flags));
        batch.calls[0]["reply"]["content"].clone()
    };
    assert_eq!(copy(&[]), " 7777");
    // A null leaves a penalty to the server.
    for own in ["presence_penalty", "repeat_penalty", "dry_multiplier"] {
        assert_ne!(copy(&["--extra-body", &json!({own: null}).to_string()]), " 7777", "{own}");
    }
}

#[test]
fn a_real_llama_server_with_a_draft_model_gives_no_confidence() {
    let draft = ["--model-draft", converted(), "--spec-type", "draft-simple", "--spec-draft-p-min", "0"];
    let Some(server) =
        Daemon::llama_server(&[&["--model", converted(), "--ctx-size", "1024"], &draft[..]].concat())
    else {
        return;
    };
    let desk = Desk::new();
    desk.ask(&["What is 347 × 82?"]);
    let asking = ["--logprobs", "--modes", "llm-only", "--prompt", "few-shot", "--max-tokens", "24"];
    desk.batch(desk.run_online().args(["--base-url", &server.url()]).args(asking)).ran.says("draft model");
    let row = llmcalc(&desk.path("")).args(["answers", "--json"]).exits(0).json();
    assert!(row["value"].is_string() && row["confidence"].is_null(), "{row}");
}

#[test]
fn a_real_llama_servers_stream_is_recorded_as_its_whole_reply_is() {
    let toy =
        Toy::scripted("{{ messages[-1].content }}", &["<|im_end|>"], &["It is ", "4", " now", "<|im_end|>"]);
    let desk = Desk::new();
    fs::write(desk.path("toy.gguf"), toy.gguf()).unwrap();
    let Some(server) = Daemon::llama_server(&["--model", desk.path("toy.gguf").to_str().unwrap()]) else {
        return;
    };
    for flags in [&[][..], &["--completion"], &["--max-tokens", "2"]] {
        let [streamed, whole] = ["on", "off"].map(|switch| {
            let mut command = desk.run_online();
            command.args(["--base-url", &server.url(), "--modes", "llm-only"]).args(flags);
            let mut reply = desk.batch(command.env("LLMCALC_STREAM", switch)).calls[0]["reply"].take();
            reply["generation_id"].take();
            reply
        });
        assert!(streamed == whole && whole["usage"]["completion_tokens"].is_u64(), "{streamed} {whole}");
    }
}
