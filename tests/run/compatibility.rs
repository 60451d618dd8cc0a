//! Batches of every released format stay readable and resumable. The fixtures are never edited or
//! made again: a new format version gets a folder of its own beside them.

use serde_json::json;

use crate::support::services::{self, Service};
use crate::support::{Exits, all_files, assert_valid_batch, repository};
use crate::{Lab, read};

/// A lab whose batches are a copy of a fixture. Its `local/` is `.local/`, which git would ignore.
fn lab_with(fixture: &str) -> Lab {
    let (lab, source) = (Lab::solving(1), repository("tests/fixtures").join(fixture));
    for file in all_files(&source) {
        let name = file.strip_prefix(&source).unwrap();
        let name =
            name.strip_prefix("local").map_or(name.into(), |name| std::path::Path::new(".local").join(name));
        let copy = lab.path("batches").join(name);
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::copy(file, copy).unwrap();
    }
    lab
}

#[test]
fn a_finished_batch_of_format_1_opens_whole_in_every_command() {
    let lab = lab_with("format-1/finished");
    assert_valid_batch(&lab.files()[0]);
    let status = &lab.status()[0];
    let counts =
        ["records", "model_errors", "infrastructure_errors", "failed_attempts"].map(|name| &status[name]);
    assert_eq!(
        (counts, &status["state"]),
        ([&json!(5), &json!(1), &json!(1), &json!(3)], &json!("finished"))
    );
    let records: Vec<_> = llmcalc::read_batch(&lab.files()[0]).unwrap().map(Result::unwrap).collect();
    let large = records.iter().find(|record| record.operation_id == "op_000003").unwrap();
    assert_eq!(large.llm_with_calculator_calculator_result, "121932631137021071359549253925".parse().ok());

    lab.command("check batches").exits(0);
    lab.command("export --out dataset").exits(0);
    for path in ["batches", "dataset"] {
        let scores = &lab.command(&format!("report --json {path}")).exits(0).json()["scores"];
        assert_eq!([&scores[0]["accuracy"]["value"], &scores[1]["accuracy"]["value"]], [1.0, 0.8]);
        assert_eq!([&scores[0]["questions"], &scores[1]["questions"]], [4, 5]);
    }
    lab.command("run --retry-errors batch_2026_12_25_133957 --model openai/gpt-4o-mini").exits(0);
    assert_eq!(
        (&lab.records()[5]["experiment_id"], &lab.records()[5]["question"]),
        (&json!("arith_000006"), &json!("What is 2 / 7?"))
    );
}

#[test]
fn unfinished_batches_of_format_1_resume_where_they_stopped() {
    let lab = lab_with("format-1/unfinished");
    let before: Vec<_> = lab.files().iter().map(|file| read(file)).collect();
    lab.command("resume").exits(0);
    // Each lacked the last call of its third question, and two more questions.
    assert_eq!(lab.mock.chat_count(), 2 * (1 + 2 * 3));
    for (file, before) in lab.files().iter().zip(before) {
        assert!(read(file).starts_with(&before) && read(file).lines().count() == 5);
        assert_valid_batch(file);
    }
    assert!(lab.records().iter().all(|record| record["llm_with_calculator_error"].is_null()));
    let seeds = lab
        .mock
        .chats()
        .into_iter()
        .filter(|chat| chat.model == "acme/small")
        .map(|chat| chat.request.json()["seed"].clone());
    assert_eq!(seeds.collect::<Vec<_>>(), [7; 7]);
    let used = lab.journal("call").into_iter().filter(|line| line["calculations"].is_array());
    let versions: Vec<_> = used.map(|line| line["calculations"][0]["calculator_version"].as_u64()).collect();
    assert_eq!(versions, [None, None, None, Some(3), Some(3)]);
    lab.command("check batches").exits(0);
}

#[test]
fn an_unfinished_batch_of_format_2_resumes_in_its_dialect() {
    let (lab, service) = (lab_with("format-2/unfinished"), Service::start(services::openai));
    lab.command(&format!("resume --base-url {}/v1 --model o4-mini", service.server.url())).exits(0);
    lab.assert_all_right(3);
    let chats = service.take_chats();
    assert!(chats.len() == 5 && chats.iter().all(|chat| chat["reasoning_effort"] == "low"));
    assert_valid_batch(&lab.files()[0]);
    lab.command("check batches").exits(0);
}

#[test]
fn an_unfinished_batch_of_format_3_resumes_with_its_tags_and_its_stop() {
    let (lab, (server, bodies)) = (lab_with("format-3/unfinished"), crate::completions::continuing());
    lab.command(&format!("resume --base-url {}/v1 --model base", server.url())).exits(0);
    let sent: Vec<_> =
        bodies.lock().unwrap().iter().map(|body| json!([body["prompt"], body["stop"]])).collect();
    assert_eq!(sent, [json!(["350 plus 350 makes", ["\n"]]), json!(["What is 7 * 100?", ["\n"]])]);
    assert_eq!(lab.command("report --json").exits(0).json()["scores"][0]["right"], 3);
    assert_valid_batch(&lab.files()[0]);
}

/// Real batches of a model in the process: a faulty calculator, a search's rounds, and repeats with log-probabilities.
#[test]
fn finished_batches_of_format_3_open_whole_and_exported() {
    let lab = lab_with("format-3/finished");
    lab.files().iter().for_each(|file| assert_valid_batch(file));
    lab.command("check batches").exits(0);
    assert_eq!(lab.command("export --out dataset --json").exits(0).json()["rows"], 20);
    for path in ["batches", "dataset"] {
        let report = lab.command(&format!("report --json {path}")).exits(0).json();
        let trust = &report["trust"]["rows"][0];
        assert_eq!(
            json!([trust["fault"], trust["right"], report["limits"][0]["questions"]]),
            json!(["sign", 2, 12])
        );
        let answers = lab.command(&format!("answers --json {path}")).exits(0).stdout;
        assert_eq!(answers.matches("\"confidence\":0.").count(), 4);
    }
}

/// A study that grew twice, with a corrected result, a new tag and another rule. Its cap stopped its last batch.
#[test]
fn an_unfinished_study_of_format_4_resumes_with_its_price_and_keeps_its_editions() {
    let (lab, service) =
        (lab_with("format-4/unfinished"), Service::start(services::unknown(services::right)));
    lab.command(&format!("resume --base-url {}/v1 --model tiny --max-cost 1", service.server.url())).exits(0);
    assert_eq!(crate::each(&service.take_chats().into(), "top_p"), json!([0.9]));
    lab.files().iter().for_each(|file| assert_valid_batch(file));
    lab.command("check batches").exits(0);
    lab.command("export --out dataset").exits(0);
    for path in ["batches", "dataset"] {
        let score = &lab.report(&format!("{path} --where level=easy --where step=2000"))["scores"][0];
        assert_eq!(json!([score["right"], score["rule"], score["assumed_cost"]]), json!([2, "first", 0.08]));
        assert_eq!(crate::tallies(&lab.report(path)), json!([[5, 5]]));
    }
}

/// Real replies of SmolLM3 with a tool, with the inline calculator and under a budget, and two imported logs.
#[test]
fn finished_batches_of_format_5_open_whole_and_exported() {
    let lab = lab_with("format-5/finished");
    lab.files().iter().for_each(|file| assert_valid_batch(file));
    lab.command("check batches").exits(0);
    lab.command("export --out dataset").exits(0);
    for path in ["batches", "dataset"] {
        assert_eq!(
            crate::tallies(&lab.report(path)),
            json!([[3, 3], [3, 3], [2, 3], [3, 3], [2, 4], [2, 5]])
        );
        let mended = lab.answers(&format!("{path} --where calculator=inline --where provenance=computed"));
        assert_eq!(crate::each(&mended.into(), "value"), json!(["14272771"]));
    }
}

#[test]
fn an_unfinished_batch_of_format_5_resumes_in_its_conversation_with_its_budget() {
    let lab = lab_with("format-5/unfinished");
    lab.command("resume --model acme/thinker").exits(0);
    let sent: Vec<_> = lab.mock.chats().iter().map(|chat| chat.request.json()).collect();
    assert_eq!(crate::each(&json!(sent), "reasoning"), json!([{"max_tokens": 200}]));
    assert_eq!(crate::each(&sent[0]["messages"], "role"), json!(["user", "assistant", "tool"]));
    assert_eq!(crate::tallies(&lab.report("")), json!([[2, 2]]));
    assert_valid_batch(&lab.files()[0]);
}
