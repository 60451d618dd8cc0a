//! `llmcalc replay`.

use serde_json::json;

use crate::Lab;
use crate::support::faults::Fault;
use crate::support::openrouter::{Play, Step};
use crate::support::{Exits, all_files};

fn files(lab: &Lab) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let mut files = all_files(lab.folder.path());
    files.sort();
    files.into_iter().map(|file| (file.clone(), std::fs::read(file).unwrap())).collect()
}

#[test]
fn a_replay_sends_the_same_requests_counts_what_differs_and_writes_nothing() {
    let lab = Lab::new(10, |chat| match (&*chat.question, chat.step, chat.repeat) {
        ("What is 103 * 7?", Step::Expression, 1) => Play::say("7 * 103"),
        ("What is 105 * 7?", Step::LlmOnly, 1..) => Play::Fail(Fault::Down(502)),
        _ => Play::Solve,
    });
    lab.run("--temperature 0.7 --seed 3").exits(0);
    let (before, billed) = (files(&lab), lab.mock.bill().0);
    let replay = lab.command("replay batches --json --max-cost 1 --retries 0").exits(0).json();
    assert_eq!(["calls", "same", "different", "failed"].map(|count| &replay[count]), [30, 28, 1, 1]);
    assert_eq!(
        replay["differences"],
        json!([{"experiment_id": "arith_000004", "step": "expression", "recorded": "103 * 7", "replayed": "7 * 103"}])
    );
    assert!((replay["cost"].as_f64().unwrap() - (lab.mock.bill().0 - billed)).abs() < 1e-9);
    let mut bodies: Vec<_> = lab.mock.chats().into_iter().map(|chat| chat.request.body).collect();
    let (first, second) = bodies.split_at_mut(30);
    first.sort();
    second.sort();
    assert_eq!(first, second);
    assert!(files(&lab) == before);
}

#[test]
fn a_replay_that_costs_money_needs_a_cap_and_keeps_it() {
    let lab = Lab::solving(100);
    lab.run("--max-tokens 20 --modes llm-only").exits(0);
    let billed = lab.mock.bill().0;
    lab.command("replay batches").exits(2).says("give --max-cost");
    assert_eq!(lab.mock.chat_count(), 100);
    let text = lab.command("replay batches --sample 7 --max-cost 1").exits(0).stdout;
    assert!(text.contains("7 of 7 replies are the same"), "{text}");

    let (before, cap) = (lab.mock.bill().0, billed / 4.0);
    lab.command(&format!("replay batches --max-cost {cap:.9}")).exits(3).says("is reached");
    let (bill, one_call) = lab.mock.bill();
    assert!((0.9 * cap..=cap + one_call).contains(&(bill - before)), "{} under {cap}", bill - before);
}

#[test]
fn fast_is_refused_where_it_would_mean_nothing() {
    let lab = Lab::solving(1);
    lab.run("--fast").exits(2).says("in the process only");
    lab.run("--device cpu").exits(2).says("--device applies to models in the process only");
    assert_eq!(lab.mock.chat_count(), 0);
}

#[test]
fn a_replay_during_an_outage_is_no_success() {
    let lab = Lab::new(3, |chat| if chat.number < 3 { Play::Solve } else { Play::Fail(Fault::Down(503)) });
    lab.run("--modes llm-only").exits(0);
    lab.command("replay batches --max-cost 1 --retries 1 --max-outage 0").exits(3).says("503");
}
