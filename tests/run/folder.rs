//! Batches side by side in one folder.

use std::collections::HashSet;

use serde_json::json;

use crate::support::Exits;
use crate::support::faults::Fault;
use crate::support::openrouter::Play;
use crate::{Lab, finish, read, spawn};

fn stopped_once() -> Lab {
    let lab = Lab::new(3, |chat| if chat.number == 4 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--concurrency 1").exits(3);
    lab
}

#[test]
fn runs_at_once_get_different_batch_ids_and_experiment_ids() {
    let lab = Lab::solving(10);
    let children: Vec<_> = (0..4).map(|_| spawn(lab.run("--model acme/large"))).collect();
    children.into_iter().for_each(|child| drop(finish(child, 0)));
    lab.assert_all_right(80);
    assert_eq!(
        lab.records().iter().map(|record| record["batch_id"].to_string()).collect::<HashSet<_>>().len(),
        8
    );
}

#[test]
fn ids_go_on_after_the_highest_in_any_batch_with_or_without_the_cache() {
    let lab = Lab::solving(2);
    lab.run("").exits(0);
    let mut foreign = lab.records()[0].clone();
    foreign["experiment_id"] = "arith_0999999".into();
    std::fs::write(lab.path("batches/other.jsonl"), format!("{foreign}\nnot json\n")).unwrap();
    lab.run("").exits(0);
    std::fs::remove_dir_all(lab.path("batches/.local")).unwrap();
    lab.run("").exits(0);
    assert_eq!(
        [&lab.manifest(1)["first_experiment"], &lab.manifest(2)["first_experiment"]],
        [1_000_000, 1_000_002]
    );
}

#[test]
fn the_same_command_over_an_unfinished_batch_names_resume() {
    let lab = stopped_once();
    lab.run("").exits(2).says("llmcalc resume batch_").says("--new");
    assert_eq!(lab.mock.chat_count(), 5);
    lab.run("--seed 1").exits(0);
    lab.run("--new").exits(0);
    lab.command("resume").exits(0);
    lab.assert_all_right(9);
    lab.run("").exits(0);
}

#[test]
fn a_manifest_never_decides_where_a_request_goes() {
    let lab = stopped_once();
    std::fs::remove_dir_all(lab.path("batches/.local")).unwrap();
    lab.command("resume").exits(2).says("give --model");
    lab.command("resume --model acme/large").exits(2).says("a batch holds one model");
    lab.command(&format!("resume --base-url {}", lab.mock.url())).exits(2).says("on OpenRouter");
    assert_eq!(lab.mock.chat_count(), 5);
    lab.command("resume --model acme/small").exits(0);
    lab.assert_all_right(3);
}

#[test]
fn status_has_a_row_for_our_batches_and_for_other_programs() {
    let lab = stopped_once();
    let mut foreign = lab.records()[0].clone();
    (foreign["model"], foreign["llm_only_cost"], foreign["llm_with_calculator_cost"]) =
        ("evil\u{1b}[2J".into(), json!(0.1), json!(0.2));
    std::fs::write(lab.path("batches/other.jsonl"), foreign.to_string()).unwrap();
    let rows = lab.status();
    assert_eq!([&rows[0]["records"], &rows[0]["operations"], &rows[1]["records"]], [1, 3, 1]);
    assert_eq!(rows[1]["cost"], 0.3);
    let table = lab.command("status").exits(0).stdout;
    assert!(table.contains("1/3") && table.contains("unfinished") && !table.contains('\u{1b}'), "{table}");
    assert_eq!(read(&lab.path("batches/.local/.gitignore")), "*\n");
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let lab = Lab::solving(2);
    lab.run("--model acme/small").exits(2).says("twice");
    lab.run("--concurrency 0").exits(2);
    lab.run("--timeout NaN").exits(2);
    lab.run("").env_remove("OPENROUTER_API_KEY").exits(2).says("OPENROUTER_API_KEY is not set");
    lab.command("resume").exits(2).says("no such folder");
    lab.write_operations(json!([{"operation": "1 + 1", "result": 2}, {"operation": "2 + 2"}]));
    lab.run("--limit 1").exits(2).says("ops.json");
    assert!(lab.mock.chat_count() == 0 && !lab.path("batches").exists());
}

#[cfg(not(feature = "embedded"))]
#[test]
fn a_build_without_the_engine_says_how_to_get_it() {
    Lab::solving(1).command("run").exits(2).says("--features embedded");
}
