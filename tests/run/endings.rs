//! Only a whole reply is graded as an answer, and each other one is put down to whoever caused it.

use serde_json::{Value, json};

use crate::support::Exits;
use crate::support::http::Response;
use crate::support::openrouter::Play;
use crate::support::services::{Service, is_chat, listing};
use crate::{Lab, question, read};

fn reply(content: &str, finish_reason: Value, tokens: u32) -> Value {
    let choice =
        json!({"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason});
    json!({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": tokens}})
}

/// What becomes of the second of three questions if a server always gives it this response: its
/// error's code, the attempts at it, and whether it stays in the denominator.
#[track_caller]
fn outcome(status: u16, body: impl ToString) -> (String, usize, bool) {
    let (lab, body) = (Lab::solving(3), body.to_string());
    let service = Service::start(move |request| match is_chat(request) {
        false => Response::json(200, &listing(&["tiny"], "me")),
        true if request.json()["messages"][0]["content"] == question(1) => {
            Response::bytes(status, body.clone())
        }
        true => Response::json(200, &reply("1", "stop".into(), 1)),
    });
    lab.run_on(&service.server, "--modes llm-only --concurrency 1 --retries 3").exits(0);
    let error = lab.records()[1]["llm_only_error"].as_str().unwrap_or_default().to_owned();
    let score = &lab.command("report --json").exits(0).json()["scores"][0];
    assert_eq!(score["accuracy"]["value"].as_f64().unwrap() > 0.0, error.is_empty(), "{error}");
    let attempts =
        service.take_chats().iter().filter(|chat| chat["messages"][0]["content"] == question(1)).count();
    (error.split(':').next().unwrap().into(), attempts, score["questions"] == 3)
}

#[test]
fn the_finish_reason_says_whether_a_right_number_is_an_answer() {
    for (reason, code, attempts, counts) in [
        (json!("stop"), "", 1, true),
        (json!("end_turn"), "", 1, true),
        (json!("eos_token"), "", 1, true),
        (json!("STOP"), "", 1, true),
        (json!("repetition"), "truncated", 1, true),
        (json!("content_filter: RECITATION"), "refused", 1, true),
        (json!("abort"), "server_error", 4, false),
        (json!("insufficient_system_resource"), "server_error", 4, false),
        (json!("preempted"), "bad_response", 2, false),
        (Value::Null, "bad_response", 2, false),
    ] {
        let found = outcome(200, reply("707", reason.clone(), 3));
        assert_eq!(found, (code.into(), attempts, counts), "{reason}");
    }
}

#[test]
fn a_model_that_loops_or_breaks_its_format_has_failed_and_is_asked_once() {
    let error = |message: &str| json!({"error": {"code": 500, "message": message, "type": "server_error"}});
    for (status, body, code) in [
        (200, reply(&format!("0.{}", "3".repeat(31)), Value::Null, 0), "truncated"),
        (500, error("prediction aborted, token repeat limit reached"), "truncated"),
        (500, error("Failed to parse input at pos 12: 707"), "empty_response"),
        (
            500,
            error("The model produced output that does not match the expected peg-native format"),
            "empty_response",
        ),
        (500, error("error parsing tool call: raw='{', err=unexpected end of JSON input"), "bad_expression"),
    ] {
        assert_eq!(outcome(status, &body), (code.into(), 1, true), "{body}");
    }
}

#[test]
fn a_response_without_a_message_or_a_token_is_the_infrastructures() {
    let bare = json!({"choices": [{"index": 0, "finish_reason": "stop"}]});
    assert_eq!(outcome(200, bare), ("bad_response".into(), 4, false));
    assert_eq!(outcome(200, reply("", Value::Null, 0)), ("empty_response".into(), 2, false));
    assert_eq!(outcome(200, reply("", "stop".into(), 0)), ("empty_response".into(), 2, true));
    assert_eq!(outcome(200, reply("", Value::Null, 7)), ("empty_response".into(), 2, true));
}

#[test]
fn a_reply_in_which_nothing_was_generated_is_asked_again_even_if_only_the_journal_tells() {
    let lab = Lab::new(2, |chat| match chat.repeat {
        0 | 1 if chat.question == question(0) => {
            Play::Respond(Response::json(200, &reply("", Value::Null, 0)))
        }
        _ => Play::Solve,
    });
    lab.run("--modes llm-only").exits(0).says("--retry-errors");
    let file = &lab.files()[0];
    std::fs::write(file, read(file).replace(": no token was generated", "")).unwrap();
    assert_eq!(lab.records()[0]["llm_only_error"], "empty_response");
    assert_eq!([&lab.status()[0]["model_errors"], &lab.status()[0]["infrastructure_errors"]], [0, 1]);
    assert_eq!(lab.command("report --json").exits(0).json()["scores"][0]["questions"], 1);
    lab.command(&format!("run --retry-errors {}", lab.manifest(0)["batch_id"].as_str().unwrap())).exits(0);
    assert_eq!(lab.records()[2]["llm_only_result"], 700);
}

#[test]
fn half_a_character_does_not_cost_the_answer() {
    for (text, kept) in [
        (r#""content": "707", "reasoning": "\ud83d""#, "707"),
        (r#""content": "\uDE00 \ud83d\ude00 \\ud83d 707""#, "\u{fffd} 😀 \\ud83d 707"),
    ] {
        let body = format!(r#"{{"choices": [{{"finish_reason": "stop", "message": {{{text}}}}}]}}"#);
        let lab = Lab::new(1, move |_| Play::Respond(Response::bytes(200, body.clone())));
        lab.run("--modes llm-only").exits(0);
        assert_eq!((&lab.records()[0]["llm_only_answer"], lab.mock.chat_count()), (&json!(kept), 1));
    }
}

#[test]
fn a_server_that_never_gives_a_finish_reason_keeps_working() {
    let lab = Lab::new(3, |_| Play::edit(|reply| reply["choices"][0]["finish_reason"] = Value::Null));
    lab.run("").exits(0);
    lab.assert_all_right(3);
}

#[test]
fn many_cut_replies_are_told_early_and_in_place_of_an_accuracy() {
    let cut = || {
        Play::edit(|reply| {
            reply["choices"][0] = json!({"finish_reason": "length", "message": {"reasoning": "Let me see"}});
        })
    };
    let lab = Lab::new(10, move |_| cut());
    lab.run("--max-tokens 64").exits(0).says("cut off at the limit of 64 tokens");
    assert!(lab.command("report").exits(0).stdout.contains("Raise --max-tokens"));
    let report = lab.command("report --full").exits(0).stdout.replace('\n', " ");
    assert!(report.contains("higher --max-tokens than 64") && !report.contains("got 0"), "{report}");

    let lab = Lab::new(20, move |chat| if chat.question == question(3) { cut() } else { Play::Solve });
    assert!(!lab.run("").exits(0).stderr.contains("--max-tokens"));
    assert!(!lab.command("report").exits(0).stdout.contains("--max-tokens"));
}
