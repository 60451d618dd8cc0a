//! Models that think: budgets, the wording of their prompts, and their reasoning in reports.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::http::{Request, Response};
use crate::support::openrouter::{Chat, Play, Step, right_message, solve};
use crate::support::services::{self, Service};
use crate::support::{Exits, assert_valid_batch};
use crate::{Lab, each, read};

const ALONE: &str = "--modes llm-only";

const GRANITE: &str = "ibm-granite/granite-3.3-2b-instruct";

fn run_on(lab: &Lab, service: &Service, flags: &str) -> Command {
    let mut command = lab.run_on(&service.server, &format!("--api-key-env OWN {flags}"));
    command.env("OWN", "own-key");
    command
}

fn after_thinking(reasoning: &'static str, tokens: u64) -> Play {
    Play::edit(move |reply| {
        reply["choices"][0]["message"]["reasoning"] = reasoning.into();
        reply["usage"]["completion_tokens_details"] = json!({"reasoning_tokens": tokens});
    })
}

#[test]
fn each_service_that_has_a_budget_gets_it_in_its_own_field() {
    let lab = Lab::solving(1);
    lab.command(&format!("run ops.json --model acme/thinker --thinking-budget 200 {ALONE}")).exits(0);
    assert_eq!(lab.mock.chats()[0].request.json()["reasoning"], json!({"max_tokens": 200}));
    assert_eq!(lab.manifest(0)["settings"]["thinking_budget"], 200);
    assert_valid_batch(&lab.files()[0]);
    for (service, model, field) in [
        (Service::start(services::anthropic), "claude-haiku-4-5", "/thinking/budget_tokens"),
        (
            Service::start(services::gemini),
            "gemini-2.5-flash",
            "/extra_body/google/thinking_config/thinking_budget",
        ),
        (Service::start(services::open_server("vllm")), GRANITE, "/thinking_token_budget"),
    ] {
        run_on(&lab, &service, &format!("--model {model} --thinking-budget 1100 --max-tokens 1500 {ALONE}"))
            .exits(0);
        assert_eq!(service.take_chats().last().unwrap().pointer(field), Some(&json!(1100)), "{model}");
    }
    assert_eq!(each(&lab.records().into(), "llm_only_result"), json!([700, 700, 700, 700]));
}

#[test]
fn a_budget_that_would_not_be_kept_is_refused_before_any_batch() {
    let lab = Lab::solving(1);
    lab.run("--thinking-budget 200").exits(2).says("does not list it as taking one");
    lab.run("--thinking-budget 200 --thinking off").exits(2).says("while thinking is off");
    lab.run("--thinking-budget lots").exits(2).says("or unlimited");
    let thinker = "run ops.json --model acme/thinker --thinking-budget 200 --max-tokens 200";
    lab.command(thinker).exits(2).says("leaves none for the answer");
    let thinks_on = |request: &Request| match services::is_chat(request) {
        true => services::completion("granite", json!({"content": "", "reasoning": "Let me see. First"})),
        false => services::open_server("vllm")(request),
    };
    for (service, model, why) in [
        (Service::start(services::openai), "o4-mini", "not known to take one"),
        (Service::start(services::unknown(services::right)), "tiny", "not known to take one"),
        (Service::start(services::anthropic), "claude-haiku-4-5", "least is 1024"),
        (Service::start(services::anthropic), "claude-opus-4-7", "from 4.7 on"),
        (Service::start(services::gemini), "gemini-3-pro", "from version 3 on"),
        (Service::start(services::open_server("sglang")), GRANITE, "SGLang"),
        (Service::start(thinks_on), GRANITE, "think on past the budget"),
    ] {
        run_on(&lab, &service, &format!("--model {model} --thinking-budget 200")).exits(2).says(why);
    }
    assert_eq!((lab.mock.chat_count(), lab.side_folders().len()), (0, 0));
}

/// The roles in each first request of the calculator mode.
fn roles(lab: &Lab) -> Vec<Value> {
    let chats =
        lab.mock.chats().into_iter().filter(|chat| matches!(chat.step, Step::Expression | Step::Native(0)));
    chats.map(|chat| each(&chat.request.json()["messages"], "role")).collect()
}

#[test]
fn a_model_that_thinks_gets_one_message_with_the_calculator_as_it_does_alone() {
    let both = "--calculator two-step --calculator native";
    for flags in ["--model acme/thinker", "--model acme/small --thinking on"] {
        let lab = Lab::solving(1);
        lab.command(&format!("run ops.json {flags} {both}")).exits(0);
        assert_eq!(roles(&lab), [json!(["user"]), json!(["user"])]);
    }
    let lab = Lab::solving(1);
    lab.run(both).exits(0);
    assert_eq!(each(&json!(lab.records()), "llm_with_calculator_result"), json!([700, 700]));
    assert!(roles(&lab).iter().all(|roles| roles[0] == "system"));
}

#[test]
fn a_setup_in_the_other_wording_is_filled_up_in_that_and_not_asked_anew() {
    let lab = Lab::solving(2);
    lab.run("--limit 1").exits(0);
    // As a release that had one wording would have stored it.
    let mut manifest = lab.manifest(0);
    manifest["settings"]["thinking"] = true.into();
    manifest["settings"]["max_tokens"] = 4096.into();
    std::fs::write(lab.side_folders()[0].join("manifest.json"), manifest.to_string()).unwrap();
    lab.run("--thinking on --fill").exits(0);
    assert_eq!(lab.mock.chat_count(), 6);
    assert_eq!(roles(&lab)[0], roles(&lab)[1]);
}

#[test]
fn reasoning_and_its_tokens_are_in_answers_and_the_report() {
    let lab = Lab::new(1, |chat| match chat.step {
        Step::LlmOnly => after_thinking("So 100 × 7 = 600. No, 700.", 3),
        Step::Expression => after_thinking("A product.", 1),
        _ => Play::say("<think>Copy it.</think>700"),
    });
    lab.run("--thinking on --tag step=5").exits(0);
    let answers = Value::from(lab.answers(""));
    assert_eq!(each(&answers, "reasoning"), json!(["So 100 × 7 = 600. No, 700.", "A product.\n\nCopy it."]));
    assert_eq!(each(&answers, "reasoning_tokens"), json!([3, 1]));
    assert_eq!(each(&answers, "first_false_equation"), json!(["100 × 7 = 600", null]));
    assert_eq!(
        json!([answers[0]["settings"]["thinking"], answers[0]["settings"]["step"]]),
        json!([true, "5"])
    );
    let report = lab.report("");
    let score = &report["scores"][0];
    assert_eq!(json!([score["with_reasoning"], score["mean_tokens"]["reasoning"]]), json!([1, 3.0]));
    assert_eq!(score["working"]["right_after_false_equation"], 1);
    assert!(!report["notes"].to_string().contains("think"), "{}", report["notes"]);
}

#[test]
fn a_report_says_where_thinking_was_on_and_the_model_did_not_think() {
    for (thinking, note) in [
        (&[][..], "but no reply had any reasoning."),
        (&[Step::LlmOnly], "no reply had any reasoning in the mode"),
        (&[Step::LlmOnly, Step::FinalAnswer], "never reasoned before it used the calculator"),
    ] {
        let script =
            |chat: &Chat| if thinking.contains(&chat.step) { after_thinking("Hm.", 1) } else { Play::Solve };
        let lab = Lab::new(1, script);
        lab.run("--thinking on").exits(0);
        assert!(lab.report("")["notes"].to_string().contains(note), "{note}");
    }
}

#[test]
fn the_thinking_study_has_accuracy_by_budget_and_length() {
    // It needs 100 tokens for each digit.
    let lab = Lab::new(0, |chat| {
        let needed = 100 * solve(&chat.question).0.find(' ').unwrap() as u64;
        let budget = chat.request.json()["reasoning"]["max_tokens"].as_u64().unwrap_or(needed);
        let mut message = right_message(&chat.request);
        if budget < needed {
            message["content"] = "1".into();
        }
        let usage = json!({"completion_tokens_details": {"reasoning_tokens": budget.min(needed)}});
        let choices = json!([{"finish_reason": "stop", "message": message}]);
        Play::Respond(Response::json(200, &json!({"choices": choices, "usage": usage})))
    });
    let budgets = "--thinking-budget unlimited --thinking-budget 0 --thinking-budget 300";
    let (report, calls) =
        lab.ask(&format!("study thinking --model acme/thinker --sample 1 {budgets} --svg it.svg"));
    let rows = report["thinking"].as_array().unwrap();
    let seen =
        |row: &Value| json!([row["thinking_budget"], row["accuracy"]["value"], row["mean_reasoning_tokens"]]);
    let wholes: Value = rows.iter().filter(|row| row["digits"].is_null()).map(seen).collect();
    assert_eq!((calls, wholes), (12, json!([[0, 0.0, 0.0], [300, 0.5, 275.0], [null, 1.0, 350.0]])));
    assert!(read(&lab.path("it.svg")).contains("unlimited"));
}
