//! Costs on services that state none: the price, the cap that rests on it, and the estimate before a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::dialects::keyed;
use crate::support::http::{Request, Response};
use crate::support::openrouter::right_message;
use crate::support::services::{self, Service, is_chat, listing, right, unknown};
use crate::support::{Exits, assert_valid_batch};
use crate::{Lab, tallies};

/// A mock's call has 20 tokens in and 5 out, and gpt-4o-mini costs $0.15 and $0.60 a million.
const MINI: f64 = (20.0 * 0.15 + 5.0 * 0.6) / 1e6;
const FLAGS: &str = "--modes llm-only --max-tokens 20";

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 1e-6, "{value} is not {expected}");
}

/// The right reply, with further members.
fn reply_with(request: &Request, edit: impl Fn(&mut Value)) -> Response {
    let choice = json!({"message": right_message(request), "finish_reason": "stop"});
    let mut reply = json!({"choices": [choice], "usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}});
    edit(&mut reply);
    Response::json(200, &reply)
}

#[test]
fn the_cap_holds_by_the_tables_price_which_is_pinned_and_never_reaches_a_record() {
    let (lab, service) = (Lab::solving(100), Service::start(services::openai));
    let estimate =
        keyed(&lab, &service, &format!("--model gpt-4o-mini {FLAGS} --dry-run --json")).exits(0).json();
    assert!(estimate["models"][0]["highest_cost"].as_f64() > Some(100.0 * MINI), "{estimate}");
    keyed(&lab, &service, &format!("--model gpt-4o-mini {FLAGS} --max-cost 0.0001"))
        .exits(3)
        .says("is reached");
    assert_eq!(service.take_chats().len(), (0.0001 / MINI).ceil() as usize);
    let price = &lab.manifest(0)["price"];
    assert_eq!(
        json!([price["prompt"], price["source"]]),
        json!([1.5e-7, "genai-prices 0.2.1: openai/gpt-4o-mini"])
    );

    let mut manifest = lab.manifest(0);
    manifest["price"]["prompt"] = 1.5e-6.into();
    std::fs::write(lab.side_folders()[0].join("manifest.json"), manifest.to_string()).unwrap();
    lab.command("resume --max-cost 1").env("OWN", "own-key").exits(0).says("The resume makes 83 calls");
    let assumed = 17.0 * MINI + 83.0 * (20.0 * 1.5e-6 + 5.0 * 6e-7);
    assert_near(&lab.status()[0]["assumed_cost"], assumed);
    assert!(lab.records().iter().all(|record| record["llm_only_cost"].is_null()));
    assert_valid_batch(&lab.files()[0]);

    lab.command("export --out dataset").exits(0);
    for path in ["batches", "dataset"] {
        let score = &lab.report(path)["scores"][0];
        assert_eq!(json!([score["cost"], score["cost_is_estimated"]]), json!([null, true]));
        assert_near(&score["cost_per_right_answer"], assumed / 100.0);
    }
    assert!(lab.command("report --markdown").exits(0).stdout.contains("estimated"));
    assert_near(&lab.ask("answers --where x=100").0["assumed_cost"], MINI);
}

#[test]
fn with_no_price_a_cap_is_refused_until_one_is_given() {
    let (lab, service) = (Lab::solving(30), Service::start(unknown(right)));
    lab.run_on(&service.server, &format!("{FLAGS} --max-cost 1")).exits(2).says("--price IN,OUT");
    assert!(service.take_chats().len() == 1 && lab.side_folders().is_empty());
    for wrong in ["1", "1,x", "1,-2", "1,nan"] {
        lab.run_on(&service.server, &format!("--price {wrong}")).exits(2).says("such as 0.15,0.6");
    }
    lab.run_on(&service.server, &format!("{FLAGS} --max-cost 1 --price 1000,16000"))
        .exits(3)
        .says("is reached");
    assert_eq!((service.take_chats().len(), &lab.manifest(0)["price"]["source"]), (10, &json!("--price")));
    lab.command("resume --max-cost 2 --price 2000,32000").exits(3);
    lab.command("resume --max-cost 3").exits(3);
    assert_eq!(service.take_chats().len(), 5 + 5);
    lab.command("resume --price 0,0 --max-cost 4").exits(0);
    assert_eq!(tallies(&lab.report("")), json!([[30, 30]]));
}

#[test]
fn a_resume_refuses_a_cap_that_it_could_not_keep() {
    let calls = AtomicUsize::new(0);
    let service = Service::start(unknown(move |request| match calls.fetch_add(1, Ordering::SeqCst) {
        2 => Response::bytes(402, ""),
        _ => right(request),
    }));
    let lab = Lab::solving(5);
    lab.run_on(&service.server, &format!("{FLAGS} --concurrency 1")).exits(3);
    lab.command("resume --max-cost 1").exits(2).says("--price IN,OUT");
    assert_eq!(service.take_chats().len(), 3);
    lab.command("resume").exits(0);
}

#[test]
fn a_server_that_states_its_costs_needs_no_price_and_the_users_own_needs_none() {
    let stating =
        Service::start(unknown(|request| reply_with(request, |reply| reply["usage"]["cost"] = 0.01.into())));
    let lab = Lab::solving(30);
    lab.run_on(&stating.server, &format!("{FLAGS} --max-cost 0.05")).exits(3).says("is reached");
    lab.command("resume --max-cost 0.1").exits(3).says("is reached");
    assert_eq!((lab.records().len(), &lab.status()[0]["assumed_cost"]), (10, &Value::Null));

    let (lab, own) = (Lab::solving(30), Service::start(services::open_server("vllm")));
    assert!(!lab.run_on(&own.server, "--max-cost 0.05").exits(0).stderr.contains('$'));
}

#[test]
fn a_reply_is_priced_with_its_reasoning_at_the_tier_that_answered() {
    for (answered, a_million_out) in [("flex", 1.0), ("default", 2.0)] {
        let service = Service::start(move |request| match is_chat(request) {
            false => Response::json(200, &listing(&["gpt-5-mini"], "system")),
            true => reply_with(request, |reply| {
                reply["service_tier"] = answered.into();
                reply["usage"]["total_tokens"] = 625.into();
            }),
        });
        let lab = Lab::solving(1);
        keyed(&lab, &service, "--modes llm-only --service-tier flex").exits(0);
        assert_eq!(service.take_chats()[0]["service_tier"], "flex");
        assert_near(&lab.status()[0]["assumed_cost"], (20.0 / 8.0 + 605.0) * a_million_out / 1e6);
    }
}

#[test]
fn calls_that_are_turned_away_use_up_none_of_the_cap() {
    let calls = Arc::new(AtomicUsize::new(0));
    let service = Service::start(move |request| {
        match is_chat(request).then(|| calls.fetch_add(1, Ordering::SeqCst) % 3) {
            Some(0) => Response::json(429, &json!({"error": {"message": "Rate limit reached"}})),
            Some(1) => Response::bytes(503, ""),
            _ => services::openai(request),
        }
    });
    let lab = Lab::solving(10);
    keyed(&lab, &service, "--model gpt-4o-mini --modes llm-only --concurrency 1 --max-cost 0.00003").exits(3);
    lab.command("resume --max-cost 0.00007").env("OWN", "own-key").exits(0);
    assert_near(&lab.status()[0]["assumed_cost"], 10.0 * MINI);
}

#[test]
fn every_paid_run_opens_with_its_estimate() {
    let lab = Lab::solving(10);
    lab.run("").exits(0).says("The run makes 30 calls for 1 model. Its estimated cost is $0.000");
    lab.command("study digits --model acme/small --limit 2").exits(0).says("Its estimated cost is $");
    let service = Service::start(unknown(right));
    keyed(&lab, &service, "").exits(0).says("tiny has no known price");
}

#[cfg(unix)]
#[test]
fn on_a_terminal_a_run_that_may_pass_five_dollars_asks_first() {
    let Some(python) = crate::support::program("LLMCALC_TEST_PYTHON") else { return };
    // A full reply of this model costs six cents.
    let (dear, piped) = ("run ops.json --model acme/dear", "run - --model acme/dear");
    for (words, typed, expected) in [
        (dear, "\n", json!([true, 3, 0])),
        (dear, "\u{3}", json!([true, 130, 0])),
        (dear, "y\n", json!([true, 0, 90])),
        (piped, "yes\n", json!([true, 0, 90])),
        ("study tables --model acme/dear", "n\n", json!([true, 3, 0])),
        (&format!("{dear} --max-cost 9"), "n\n", json!([false, 0, 90])),
        (&format!("{dear} --max-tokens 100"), "n\n", json!([false, 0, 90])),
    ] {
        let lab = Lab::solving(30);
        let command =
            crate::in_shell(if words == piped { "exec <ops.json" } else { "exec" }, &lab.command(words));
        let mut shell = crate::in_shell("exec \"$PYTHON\" -B \"$SCRIPT\" \"$TYPED\"", &command);
        shell.env("PYTHON", &python).env("SCRIPT", crate::support::repository("tests/run/keyboard.py"));
        let seen = shell.env("TYPED", typed).exits(0).json();
        assert_eq!(json!([seen["asked"], seen["code"], lab.mock.chat_count()]), expected, "{words}: {seen}");
        assert_eq!(lab.side_folders().is_empty(), lab.mock.chat_count() == 0);
    }
}
