//! Estimates, the cap and the price list.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Exits;
use crate::support::faults::Fault;
use crate::support::http::Response;
use crate::support::openrouter::Play;
use crate::{Lab, dice, finish, spawn, wait_until};

#[track_caller]
fn assert_near_cap(lab: &Lab, cap: f64, least_share: f64) {
    let (bill, one_call) = lab.mock.bill();
    assert!(bill <= cap + one_call && bill >= cap * least_share, "billed {bill} under a cap of {cap}");
}

#[test]
fn a_dry_run_shows_prompts_calls_and_cost_and_sends_no_chat_call() {
    let lab = Lab::solving(10);
    let text = lab.run("--dry-run").env_remove("OPENROUTER_API_KEY").exits(0).stdout;
    assert!(text.contains("user: What is 100 * 7?") && text.contains("30 calls"), "{text}");
    let estimate = lab.run("--dry-run --json --model openrouter/auto").exits(0).json();
    assert_eq!((&estimate["calls"], &estimate["models"][1]["estimated_cost"]), (&json!(60), &Value::Null));
    assert!(lab.mock.chat_count() == 0 && !lab.path("batches").exists());

    lab.run("").exits(0);
    let [likely, highest] =
        ["estimated_cost", "highest_cost"].map(|name| estimate["models"][0][name].as_f64().unwrap());
    let bill = lab.mock.bill().0;
    assert!(likely < bill * 3.0 && likely > bill / 3.0 && highest > bill, "{likely} for {bill}");
}

#[test]
fn the_cap_holds_over_models_and_resumes() {
    let lab = Lab::new(100, |_| Play::Solve.after(2));
    lab.run("--model acme/large --model openrouter/auto --concurrency 32 --max-tokens 20 --max-cost 0.002")
        .exits(3)
        .says("higher --max-cost");
    assert_near_cap(&lab, 0.002, 0.999);
    let calls = lab.mock.chat_count();
    lab.command("resume").exits(3).says("the cap of $0.002");
    assert_eq!(lab.mock.chat_count(), calls);
    lab.command("resume --max-cost 0.005").exits(3);
    assert_near_cap(&lab, 0.005, 0.999);
    lab.command("resume --max-cost 5").exits(0);
    lab.assert_all_right(300);
    assert!(lab.mock.chats().iter().any(|chat| chat.at_once > 3));
}

#[test]
fn the_cap_counts_billed_attempts_that_failed_and_bills_that_never_came() {
    let lab = Lab::new(300, |chat| match dice(chat, 0) {
        ..0.15 => Play::Fail(Fault::CutJson),
        ..0.3 => Play::say(""),
        ..0.45 => Play::edit(|reply| reply["usage"] = Value::Null),
        _ => Play::Solve.after(2),
    });
    lab.run("--concurrency 32 --max-tokens 20 --max-cost 0.004").exits(3);
    assert_near_cap(&lab, 0.004, 0.2);
    lab.command("resume --max-cost 0.008").exits(3);
    assert_near_cap(&lab, 0.008, 0.2);
}

#[test]
fn the_cap_holds_when_a_provider_charges_far_above_the_list() {
    let reply = json!({"choices": [{"message": {"content": "7"}}], "usage": {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.01}});
    let lab = Lab::new(100, move |_| Play::Respond(Response::json(200, &reply)).after(5));
    lab.run("--model acme/large --concurrency 32 --max-cost 0.05").exits(3);
    assert_eq!(lab.mock.chat_count(), 5);
}

#[test]
fn a_second_of_dropped_connections_does_not_use_up_the_cap_and_is_shown_apart() {
    let began = OnceLock::new();
    let lab = Lab::new(200, move |chat| {
        let is_down =
            chat.number >= 100 && began.get_or_init(Instant::now).elapsed() < Duration::from_secs(1);
        if is_down { Play::Fail(Fault::NoResponse) } else { Play::Solve.after(2) }
    });
    // A full reply of this model costs six cents.
    let ran = lab
        .command("run ops.json --model acme/dear --concurrency 64 --max-cost 1 --retry-delay 0.01")
        .exits(0);
    lab.assert_all_right(200);
    let status = &lab.status()[0];
    let [billed, assumed] = ["cost", "assumed_cost"].map(|name| status[name].as_f64().unwrap());
    assert!(billed < lab.mock.bill().0 && lab.mock.bill().0 <= billed + assumed, "{status}");
    for shown in [ran.stdout, lab.command("status").exits(0).stdout] {
        assert!(shown.contains(" billed and $") && shown.contains(" assumed"), "{shown}");
    }
}

#[test]
fn the_cap_holds_when_the_batches_of_a_run_are_resumed_by_processes_of_their_own() {
    let lab =
        Lab::new(
            200,
            |chat| if chat.number == 0 { Play::Fail(Fault::NoCredit) } else { Play::Solve.after(5) },
        );
    lab.run("--model acme/large --model openai/gpt-4o-mini --max-tokens 20 --max-cost 0.004").exits(3);
    let resume = |row: &Value| spawn(lab.command(&format!("resume {}", row["batch_id"].as_str().unwrap())));
    for child in lab.status().iter().map(resume).collect::<Vec<_>>() {
        finish(child, 3).says("the cap of $0.004 is reached");
    }
    assert_near_cap(&lab, 0.004, 0.999);
}

#[test]
fn calls_in_flight_at_a_kill_count_against_the_cap_once() {
    let lab = Lab::new(200, |chat| Play::Solve.after(if (30..38).contains(&chat.number) { 1000 } else { 0 }));
    let mut child = spawn(lab.run("--modes llm-only --max-tokens 20 --max-cost 0.001"));
    wait_until(|| lab.mock.chat_count() == 38);
    child.kill().and_then(|()| child.wait()).unwrap();
    std::thread::sleep(Duration::from_millis(1200));
    for _ in 0..2 {
        lab.command("resume").exits(3).says(" assumed");
        assert_near_cap(&lab, 0.001, 0.999);
        assert!((lab.status()[0]["assumed_cost"].as_f64().unwrap() / lab.mock.bill().1 - 8.0).abs() < 1e-6);
    }
}

#[test]
fn a_copy_without_its_local_folder_keeps_its_latest_cap() {
    let lab = Lab::solving(200);
    let without_local = || std::fs::remove_dir_all(lab.path("batches/.local")).unwrap();
    lab.run("--model acme/large --max-tokens 20 --max-cost 0.001").exits(3);
    let resume = format!("resume {} --model acme/small", lab.manifest(0)["batch_id"].as_str().unwrap());
    without_local();
    lab.command(&resume).exits(3).says("keeps its cap of $0.001");
    assert_near_cap(&lab, 0.001, 0.999);
    lab.command(&format!("{resume} --max-cost 0.002")).exits(3);
    without_local();
    lab.command(&resume).exits(3).says("the cap of $0.002 is reached");
    assert_near_cap(&lab, 0.002, 0.999);
}

#[test]
fn a_cap_that_cannot_be_kept_stops_the_batch() {
    let lab = Lab::new(9, |_| Play::edit(|reply| reply["usage"] = Value::Null));
    lab.command("run ops.json --model openrouter/auto --max-cost 1").exits(3).says("cannot be kept");
    assert_eq!(lab.mock.chat_count(), 1);
}

#[test]
fn a_model_that_cannot_run_is_caught_before_anything_is_spent() {
    let lab = Lab::solving(1);
    lab.run("--model openai/gpt4o-mini").exits(3).says("did you mean openai/gpt-4o-mini?");
    lab.run("--model acme/thinker --thinking off").exits(3).says("reasoning is mandatory");
    assert_eq!(lab.mock.chat_count(), 0);
    lab.run("--model acme/large:nitro --model acme/small:free").exits(0);
}

#[test]
fn models_lists_prices_and_tool_support() {
    let lab = Lab::solving(0);
    let listed = lab.command("models TOOLLESS --json").exits(0).json();
    assert_eq!(
        listed,
        json!({"models": [{"id": "acme/toolless", "prompt_price": 1.5e-7, "completion_price": 6e-7, "tools": false}]})
    );
    let table = lab.command("models").exits(0).stdout;
    let row = |name: &str| {
        table
            .lines()
            .find(|line| line.starts_with(name))
            .unwrap()
            .split_whitespace()
            .skip(1)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (row("acme/large"), row("openrouter/auto")),
        (vec!["$0.150", "$0.600", "yes"], vec!["unknown", "unknown", "yes"])
    );
}
