//! A reply of the real model depends on its request alone, from the command down.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::Desk;
use crate::real::MODEL;
use crate::support::{Exits, batch_files, json_lines, llmcalc};
use crate::toy::Toy;

fn replies(records: &[Value], field: &str) -> Vec<String> {
    let mut all: Vec<_> =
        records.iter().map(|record| format!("{} {}", record["question"], record[field])).collect();
    all.sort();
    all
}

#[test]
fn sampled_replies_survive_another_order_one_mode_and_a_kill() {
    let desk = Desk::new();
    let questions: Vec<_> = (0..8).map(|n| format!("What is {} times {}?", 37 + 101 * n, 12 + n)).collect();
    let mut questions: Vec<_> = questions.iter().map(String::as_str).collect();
    let run = |more: &str| {
        let mut command = desk.run_online();
        command.args(["--model", MODEL]).args(format!("--max-tokens 12 --temperature 1 {more}").split(' '));
        command
    };
    desk.ask(&questions);
    let together = desk.batch(&mut run("--seed 4"));
    assert_eq!(together.manifest["computation"]["reproducible"], true);
    together.ran.says(", reproducibly.");
    let replay = ["replay", "batches", "--json", "--concurrency", "3"];
    let replay = llmcalc(&desk.path("")).args(replay).env("LLMCALC_THREADS", "2").exits(0).json();
    assert_eq!([&replay["same"], &replay["calls"]], [together.calls.len(); 2]);
    let wanted = replies(&together.records, "llm_only_answer");

    questions.reverse();
    desk.ask(&questions);
    let other = desk.batch(&mut run("--seed 5 --modes llm-only --fast"));
    // The flag changes something only on a processor with matrix instructions.
    let instructions = other.manifest["computation"]["instructions"].as_str().unwrap();
    let may_gain = instructions.split(' ').any(|name| ["AMX_INT8", "MATMUL_INT8", "SME"].contains(&name));
    assert_eq!(other.manifest["computation"]["obstacle"].as_str(), may_gain.then_some("--fast was given"));
    assert_ne!(replies(&other.records, "llm_only_answer"), wanted);

    let folder = desk.path("batches");
    std::fs::remove_dir_all(&folder).unwrap();
    let mut child = run("--seed 4 --modes llm-only --concurrency 1").stderr(Stdio::null()).spawn().unwrap();
    while batch_files(&folder).is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let resumed =
        llmcalc(&desk.path("")).args(["resume", "--concurrency", "4"]).env("LLMCALC_THREADS", "1").exits(0);
    resumed.says("asking");
    assert_eq!(replies(&json_lines(&batch_files(&folder)[0]), "llm_only_answer"), wanted);
}

#[test]
fn the_device_is_the_one_that_is_named() {
    let desk = Toy::new().on_desk();
    let batch = desk.batch(desk.run("./toy").args(["--device", "cpu"]));
    assert_eq!(batch.manifest["computation"]["reproducible"], true);
    if !cfg!(any(feature = "cuda", feature = "metal", feature = "vulkan", target_os = "macos")) {
        desk.run("./toy").args(["--device", "gpu"]).exits(2).says("finds no GPU");
        llmcalc(&desk.path("")).args(["replay", "batches", "--device", "gpu"]).exits(2).says("finds no GPU");
    }
}
