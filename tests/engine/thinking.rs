//! Thinking budgets, in the process and behind llama-server.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::support::{Exits, llmcalc};
use crate::toy::{END, END_THINK, FILE, THINK, Toy};

#[test]
fn a_model_that_would_think_for_ever_answers_once_its_budget_is_spent() {
    let controls = "<|endoftext|> <|im_start|> <|im_end|> <think> </think>";
    let script = ["<think>", "hm", "</think>", "4", "<|im_end|>"];
    let Some(mut toy) = Toy::of_family("Qwen-Qwen3-0.6B", controls, &script) else { return };
    toy.always(256, 256);
    let desk = toy.as_file_on_desk();
    let Some(server) = Daemon::llama_server(&["--model", desk.path(FILE).to_str().unwrap()]) else { return };
    for model in [["--model", FILE], ["--base-url", &server.url()]] {
        for budget in [0, 5] {
            let flags = format!("--modes llm-only --max-tokens 200 --thinking-budget {budget}");
            let batch = desk.batch(desk.run_online().args(model).args(flags.split(' ')));
            let reasoning = batch.calls[0]["reply"]["reasoning"].as_str().unwrap_or_default();
            assert_eq!(reasoning.trim(), "hm".repeat(budget), "{model:?}");
            assert_eq!(batch.records[0]["llm_only_answer"], "4");
        }
    }
}

#[test]
fn a_model_that_cannot_think_is_refused_a_budget() {
    let desk = Toy::scripted("{{ messages[-1].content }}", &["<|done|>"], &["4", "<|done|>"]).on_desk();
    desk.run("./toy").args(["--thinking-budget", "5"]).exits(2).says("it does not think");
}

#[test]
fn a_sweep_has_the_replies_of_separate_runs_and_reasons_only_once() {
    // It reasons in random letters for a random time, and answers in random digits.
    let mut toy = Toy::saying(&[THINK]);
    let (letters, digits) = (usize::from(b'a')..=usize::from(b'l'), usize::from(b'1')..=usize::from(b'3'));
    for letter in letters.clone() {
        letters.clone().chain([END_THINK]).for_each(|next| toy.allow(letter, next));
        toy.allow(THINK, letter);
    }
    for digit in digits.clone() {
        digits.clone().chain([END]).for_each(|next| toy.allow(digit, next));
        toy.allow(END_THINK, digit);
    }
    let desk = toy.on_desk();
    desk.ask(&["1 + 3", "2 + 2", "3 + 1", "4 + 0", "0 + 4", "5 - 1"]);
    let budgets = ["0", "3", "10", "unlimited"];
    let ask = |folder: &str, budgets: &[&str]| {
        let mut command = desk.run("./toy");
        command.args([
            "--temperature",
            "1",
            "--seed",
            "3",
            "--max-tokens",
            "200",
            "--verbose",
            "--batches",
            folder,
        ]);
        command.args(budgets.iter().flat_map(|budget| ["--thinking-budget", budget]));
        command.exits(0).stderr.matches("reply after").count()
    };
    assert_eq!(ask("together", &budgets), 6);
    assert_eq!(budgets.map(|budget| ask("apart", &[budget])), [6; 4]);
    let [together, apart] = ["together", "apart"].map(|folder| {
        let lines = llmcalc(&desk.path("")).args(["answers", "--json", folder]).exits(0).stdout;
        let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let seen = ["answer", "reasoning", "reasoning_tokens", "prompt_tokens", "completion_tokens"];
        BTreeMap::from_iter(rows.map(|row| {
            let budget = row["settings"]["thinking_budget"].as_u64();
            assert!(budget.is_none() || row["reasoning_tokens"].as_u64() <= budget);
            ((budget, row["question"].to_string()), json!(seen.map(|name| row.get(name).unwrap())))
        }))
    });
    assert_eq!((together.len(), &together), (24, &apart));
    let lengths: Vec<_> =
        apart.iter().filter(|(key, _)| key.0.is_none()).map(|(_, seen)| seen[2].as_u64()).collect();
    assert!(
        lengths.iter().any(|it| *it < Some(10)) && lengths.iter().any(|it| *it > Some(10)),
        "{lengths:?}"
    );
}
