//! What services put in a reply in ways of their own: token counts, costs, errors and text past a stop.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::Lab;
use crate::support::Exits;
use crate::support::http::Response;
use crate::support::openrouter::{Play, right_message};
use crate::support::services::{Service, completion, is_chat, listing};

/// The record and the journalled reply of one question, from a server that reports this usage.
fn counted(usage: Value) -> (Value, Value) {
    let service = Service::start(move |request| {
        if !is_chat(request) {
            return Response::json(200, &listing(&["tiny"], "me"));
        }
        let choice = json!({"message": {"content": "700"}, "finish_reason": "stop"});
        Response::json(200, &json!({"choices": [choice], "usage": usage}))
    });
    let lab = Lab::solving(1);
    lab.run_on(&service.server, "--modes llm-only").exits(0);
    (lab.records().remove(0), lab.journal("call")[0]["reply"].clone())
}

#[test]
fn the_replys_tokens_include_its_reasoning_wherever_a_service_counts_that() {
    let details = json!({"reasoning_tokens": 600});
    let gemini = json!({"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 625});
    let mut xai = gemini.clone();
    xai["completion_tokens_details"] = details.clone();
    let mut openai = xai.clone();
    openai["completion_tokens"] = 605.into();
    let without_total = json!({"completion_tokens": 5, "completion_tokens_details": details});
    for usage in [gemini, xai, openai, without_total] {
        let (record, reply) = counted(usage.clone());
        assert_eq!(record["llm_only_completion_tokens"], 605, "{usage}");
        assert_eq!(reply["usage"]["reasoning_tokens"], 600, "{usage}");
    }
    let (_, reply) = counted(json!({"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}));
    assert_eq!(reply["usage"].get("reasoning_tokens"), None);
}

#[test]
fn xais_ticks_are_the_cost() {
    let (record, _) =
        counted(json!({"prompt_tokens": 20, "completion_tokens": 5, "cost_in_usd_ticks": 30_000_000}));
    assert_eq!(record["llm_only_cost"], 0.003);
}

#[test]
fn a_reply_that_ran_past_a_stop_text_ends_there_and_is_whole() {
    let lab = Lab::new(1, |_| {
        Play::edit(|reply| {
            reply["choices"][0]["message"]["content"] = " 700\n\nQuestion: 2 + 2\nAnswer: 4".into();
            reply["choices"][0]["finish_reason"] = "length".into();
        })
    });
    lab.run(r"--modes llm-only --stop Answer: --stop \n\n").exits(0);
    let record = &lab.records()[0];
    assert_eq!(record["llm_only_answer"], " 700");
    assert_eq!([&record["llm_only_result"], &record["llm_only_error"]], [&json!(700), &Value::Null]);
}

#[test]
fn a_spent_budget_at_a_proxy_stops_the_batch_and_a_full_flex_tier_is_waited_for() {
    let failing_once = |status: u16, error: Value| {
        let has_failed = AtomicBool::new(false);
        Service::start(move |request| match is_chat(request) {
            false => Response::json(200, &listing(&["tiny"], "me")),
            true if has_failed.swap(true, Ordering::SeqCst) => completion("tiny", right_message(request)),
            true => Response::json(status, &json!({"error": error})),
        })
    };
    let message = "Budget has been exceeded! Current cost: 12.34, Max budget: 12";
    let litellm = failing_once(422, json!({"message": message, "type": "budget_exceeded", "code": "422"}));
    let lab = Lab::solving(1);
    let ran = lab.run_on(&litellm.server, "").exits(3);
    assert!(!ran.says("budget at the proxy is spent").stderr.contains("12.34"));
    lab.command("resume").exits(0);
    lab.assert_all_right(1);

    let groq =
        failing_once(498, json!({"message": "Flex tier capacity exceeded", "code": "capacity_exceeded"}));
    let lab = Lab::solving(1);
    lab.run_on(&groq.server, "").exits(0);
    lab.assert_all_right(1);
    assert!(lab.journal("attempt")[0]["error"].as_str().unwrap().starts_with("rate_limited"));
}
