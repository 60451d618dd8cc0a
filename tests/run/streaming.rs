//! A streamed reply is recorded as a whole one is, and one that was cut never is.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::Exits;
use crate::support::faults::Fault;
use crate::support::http::{Response, Server};
use crate::support::openrouter::{Play, padded, right_message};
use crate::support::services::{Service, is_chat, listing, right, unknown};
use crate::support::stream::events;
use crate::{Lab, question};

fn streamed(chats: &[Value]) -> Vec<bool> {
    chats.iter().map(|chat| chat["stream"] == true).collect()
}

#[test]
fn the_records_and_the_journal_are_the_same_with_and_without_streaming() {
    for style in ["two-step", "native"] {
        let [with, without] = ["on", "off"].map(|switch| {
            let lab = Lab::new(3, |_| {
                Play::edit(|reply| {
                    reply["choices"][0]["message"]["reasoning"] = "Hm, 7 × 100…".into();
                })
            });
            lab.run(&format!("--calculator {style} --concurrency 1")).env("LLMCALC_STREAM", switch).exits(0);
            lab.assert_all_right(3);
            assert!(
                lab.mock
                    .chats()
                    .iter()
                    .all(|chat| (chat.request.json()["stream"] == true) == (switch == "on"))
            );
            let mut lines = [lab.records(), lab.journal("call")].concat();
            let is_timeless = |name: &str| {
                !name.contains("latency") && !["timestamp", "started", "batch_id"].contains(&name)
            };
            for line in &mut lines {
                line.as_object_mut().unwrap().retain(|name, _| is_timeless(name));
            }
            lines
        });
        assert_eq!(with, without);
    }
}

#[test]
fn a_cut_stream_is_never_an_answer() {
    for fault in [Fault::CutStream, Fault::CutStreamWithDone, Fault::BrokenStream, Fault::ErrorInsideStream] {
        let lab = Lab::new(
            2,
            move |chat| if chat.question == question(0) { Play::Fail(fault) } else { Play::Solve },
        );
        lab.run("--modes llm-only --concurrency 1 --retries 2").exits(0);
        assert_eq!(lab.records()[0]["llm_only_answer"], Value::Null, "{fault:?}");
        assert_eq!(lab.status()[0]["infrastructure_errors"], 1, "{fault:?}");
    }
}

#[test]
fn a_stream_is_taken_only_with_its_usage_wherever_it_ends() {
    let choice = json!({"message": {"content": "It is 700"}, "finish_reason": "stop"});
    let all = events(&json!({"choices": [choice], "usage": {"completion_tokens": 3}}), true).unwrap();
    for count in 1..=all.len() {
        let part = all[..count].concat();
        let lab = Lab::new(1, move |chat| match chat.repeat {
            0 => Play::Respond(padded(vec![part.clone().into_bytes()], true)),
            _ => Play::Solve,
        });
        lab.run("--modes llm-only").exits(0);
        let has_usage = count >= all.len() - 1;
        assert_eq!(lab.records()[0]["llm_only_answer"] == "It is 700", has_usage, "after {count} events");
    }
}

#[test]
fn a_server_that_ignores_or_rejects_streaming_still_works() {
    let lab = Lab::solving(2);
    lab.run_on(&Server::never_streaming(unknown(right)), "").exits(0);
    lab.assert_all_right(2);

    let unverified = json!({"message": "Your organization must be verified to stream this model.", "param": "stream", "code": "unsupported_value"});
    for (field, status, error) in [
        ("stream", 400, unverified),
        ("stream", 501, json!({"message": "Streaming is not implemented"})),
        ("stream", 400, json!({"message": "Bad request"})),
        ("stream_options", 400, json!({"message": "Unrecognized request argument supplied: stream_options"})),
    ] {
        let service = Service::start(unknown(move |request| match request.json().get(field) {
            Some(_) => Response::json(status, &json!({"error": error})),
            None => right(request),
        }));
        let lab = Lab::solving(2);
        lab.run_on(&service.server, "--concurrency 1 --retries 0").exits(0);
        lab.assert_all_right(2);
        assert!(service.take_chats().len() <= 2 + 6);
        assert_eq!(lab.journal("call")[0]["reply"].get("refused_penalties"), None);
        // Without `stream_options`, its first stream has shown that it leaves the usage out.
        assert_eq!(lab.records()[1]["llm_only_total_tokens"], 25);
    }
}

#[test]
fn litellms_cost_is_taken_from_its_header_or_from_its_stream() {
    for is_recent in [true, false] {
        let service = Service::start(unknown(move |request| {
            let is_streamed = request.json()["stream"] == true;
            let mut usage = json!({"prompt_tokens": 20, "completion_tokens": 5});
            if is_streamed
                && is_recent
                && request.headers.contains_key("x-litellm-include-cost-in-streaming-usage")
            {
                usage["cost"] = 0.003.into();
            }
            let choice = json!({"message": right_message(request), "finish_reason": "stop"});
            Response::json(200, &json!({"choices": [choice], "usage": usage}))
                .header("x-litellm-response-cost", if is_streamed { "0.0" } else { "3e-03" })
        }));
        let lab = Lab::solving(2);
        lab.run_on(&service.server, "--modes llm-only --concurrency 1").exits(0);
        assert_eq!(lab.records()[0]["llm_only_cost"], json!(is_recent.then_some(0.003)));
        assert_eq!(lab.records()[1]["llm_only_cost"], 0.003);
        assert_eq!(streamed(&service.take_chats()), [true, is_recent]);
    }
}

#[test]
fn ollama_is_asked_for_whole_replies_until_a_gateway_cuts_one() {
    let calls = AtomicUsize::new(0);
    let service = Service::start(move |request| {
        if !is_chat(request) {
            return Response::json(200, &listing(&["tiny"], "library"));
        }
        let is_long = calls.fetch_add(1, Ordering::SeqCst) > 0;
        if is_long && request.json()["stream"] != true { Fault::Down(524).response() } else { right(request) }
    });
    let lab = Lab::solving(3);
    lab.run_on(&service.server, "--modes llm-only").exits(0);
    assert_eq!(streamed(&service.take_chats()), [false, false, true, true]);
}

#[test]
fn a_call_that_a_gateway_gives_up_after_a_long_silence_is_tried_twice_and_may_have_been_billed() {
    let faults = [Fault::Down(524), Fault::Down(504), Fault::NoResponse];
    let lab = Lab::new(4, move |chat| match (0..3).find(|index| chat.question == question(*index)) {
        Some(index) => Play::Fail(faults[index]).after(5100),
        None => Play::Solve,
    });
    lab.run("--modes llm-only").exits(0);
    let attempts = lab.journal("attempt");
    assert_eq!(attempts.len(), 3 * 2);
    assert!(attempts.iter().all(|attempt| attempt["assumed_cost"].as_f64() > Some(0.0)), "{attempts:?}");
}

#[test]
fn a_server_that_stays_on_the_line_after_its_last_event_does_not_hold_up_the_call() {
    let sockets = Arc::new(Mutex::new(Vec::new()));
    let server = Server::start(unknown(move |_| {
        let sockets = sockets.clone();
        Response::Raw(Box::new(move |socket| {
            let reply = json!({"choices": [{"message": {"content": "700"}, "finish_reason": "stop"}]});
            let text = format!("HTTP/1.1 200 OK\r\n\r\n{}", events(&reply, false).unwrap().concat());
            sockets.lock().unwrap().push(socket.try_clone()?);
            std::io::Write::write_all(socket, text.as_bytes())
        }))
    }));
    let lab = Lab::solving(1);
    lab.run_on(&server, "--modes llm-only --timeout 20").exits(0);
    assert_eq!(lab.records()[0]["llm_only_result"], 700);
}
