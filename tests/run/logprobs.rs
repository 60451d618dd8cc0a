//! `--logprobs`, from the request to the page.

use std::process::Command;

use serde_json::{Value, json};

use crate::Lab;
use crate::support::http::{Request, Response};
use crate::support::openrouter::solve;
use crate::support::services::{self, Service, is_chat, listing};
use crate::support::{Exits, assert_valid_batch, program, repository};

/// A server with a token for each character. On every third question the second digit is wrong, and
/// mostly less sure.
fn with_logprobs(request: &Request) -> Response {
    if request.method == "GET" {
        return Response::json(200, &listing(&["tiny"], "acme"));
    }
    let body = request.json();
    let (expression, value) =
        solve(body["prompt"].as_str().or(body["messages"][0]["content"].as_str()).unwrap());
    let x: usize = expression.split(' ').next().unwrap().parse().unwrap();
    let (mut text, is_wrong) =
        (Vec::from_iter(format!("<b>{value}").chars().map(String::from)), x.is_multiple_of(3));
    let mut shares = vec![1.0f64; text.len()];
    let right = text.get(4).cloned().unwrap_or_default();
    if text.len() > 4 {
        shares[4] = if is_wrong { 0.4 } else { 0.6 } + 0.05 * (x % 7) as f64;
        text[4] = ((right.parse::<usize>().unwrap() + usize::from(is_wrong)) % 10).to_string();
    }
    let other = if is_wrong { &right } else { "</script>" };
    let logs = Vec::from_iter(shares.iter().map(|share| share.ln()));
    let choice = if is_chat(request) {
        assert_eq!([&body["logprobs"], &body["top_logprobs"]], [&json!(true), &json!(5)]);
        let entry = |(token, log): (&String, &f64)| {
            let top = json!([{"token": other, "logprob": 0.25f64.ln(), "bytes": null}, {"token": token, "logprob": log}]);
            json!({"token": token, "logprob": log, "bytes": token.as_bytes(), "top_logprobs": top})
        };
        json!({"message": {"content": text.concat()}, "finish_reason": "stop", "logprobs": {"content": Value::from_iter(text.iter().zip(&logs).map(entry))}})
    } else {
        assert_eq!(body["logprobs"], 5);
        let top = vec![json!({other: 0.25f64.ln()}); logs.len()];
        json!({"text": text.concat(), "finish_reason": "stop", "logprobs": {"tokens": text, "token_logprobs": logs, "top_logprobs": top}})
    };
    Response::json(200, &json!({"choices": [choice]}))
}

#[test]
fn confidence_is_the_probability_of_the_numbers_tokens_in_chat_and_in_completions() {
    let service = Service::start(with_logprobs);
    for flags in ["", "--completion"] {
        let lab = Lab::solving(1);
        lab.run_on(&service.server, &format!("--modes llm-only --logprobs {flags}")).exits(0);
        assert_valid_batch(&lab.files()[0]);
        let row = lab.command("answers --json").exits(0).json();
        assert!((row["confidence"].as_f64().unwrap() - 0.7).abs() < 1e-12, "{row}");
        let kept = &lab.journal("call")[0]["reply"]["logprobs"][4];
        assert_eq!(
            [&kept["token"], &kept["top_logprobs"].as_array().unwrap().last().unwrap()["token"]],
            ["0", "</script>"]
        );
    }
}

#[test]
fn the_auroc_is_scikit_learns_and_the_page_marks_the_first_wrong_digit() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let Some(chromium) = program("LLMCALC_TEST_CHROMIUM") else { return };
    let (lab, service) = (Lab::solving(40), Service::start(with_logprobs));
    lab.run_on(&service.server, "--modes llm-only --logprobs").exits(0);
    lab.command("answers --out answers.parquet").exits(0);
    let report =
        lab.command("report --json --html report.html --figure calibration --svg figure.svg").exits(0);
    std::fs::write(lab.path("report.json"), report.stdout).unwrap();
    Command::new(python)
        .arg(repository("tests/run/logprobs.py"))
        .arg(chromium)
        .current_dir(lab.path(""))
        .exits(0);
}

#[test]
fn a_model_without_them_is_named_before_any_question_is_asked() {
    let lab = Lab::solving(3);
    lab.run("--logprobs").exits(2).says("acme/small gives no log-probabilities");
    assert_eq!(lab.mock.chat_count(), 0);
    type Handler = fn(&Request) -> Response;
    let hosted: [(Handler, _); 3] = [
        (services::openai, "o4-mini"),
        (services::anthropic, "claude-haiku-4-5"),
        (services::deepseek, "deepseek-reasoner"),
    ];
    for (handler, model) in hosted {
        let service = Service::start(handler);
        let mut command =
            lab.run_on(&service.server, &format!("--api-key-env OWN --model {model} --logprobs"));
        command.env("OWN", "own-key").exits(2).says(&format!("{model} gives no log-probabilities"));
        assert!(service.take_chats().is_empty());
    }
    let silent = Service::start(|request| match is_chat(request) {
        true => services::completion("tiny", json!({"content": "2"})),
        false => Response::json(200, &listing(&["tiny"], "acme")),
    });
    lab.run_on(&silent.server, "--logprobs").exits(2).says("tiny gives no log-probabilities");
    assert_eq!(Vec::from_iter(silent.take_chats().iter().map(|chat| chat["max_tokens"].clone())), [16]);
    assert!(lab.side_folders().is_empty());
}

/// A server that answers "It is 700", with these entries for its tokens.
fn with_entries(entries: Value) -> Service {
    Service::start(move |request| {
        if !is_chat(request) {
            return Response::json(200, &listing(&["tiny"], "acme"));
        }
        let message = json!({"content": "It is 700"});
        let choice = json!({"message": message, "finish_reason": "stop", "logprobs": {"content": entries}});
        Response::json(200, &json!({"choices": [choice]}))
    })
}

#[test]
fn stand_ins_for_probabilities_are_kept_and_warned_of_and_give_no_confidence() {
    let alone = |token: &str, logprob: f64| json!({"token": token, "logprob": logprob, "top_logprobs": []});
    let first = json!({"token": "It", "logprob": -0.5, "top_logprobs": [{"token": "It", "logprob": -0.5}]});
    let drafted = json!([first, alone(" is", 0.0), alone(" 700", 0.0)]);
    let deepseek = json!([alone("It", 0.0), alone(" is", -9999.0), alone(" 700", 0.0)]);
    for entries in [drafted, deepseek] {
        let (lab, service) = (Lab::solving(1), with_entries(entries));
        lab.run_on(&service.server, "--modes llm-only --logprobs").exits(0).says("no measurement");
        assert_eq!(lab.journal("call")[0]["reply"]["logprobs"][2]["logprob"], 0.0);
        let row = lab.command("answers --json").exits(0).json();
        assert_eq!([&row["value"], &row["confidence"]], [&json!("700"), &Value::Null]);
    }
}

/// After `_format_top_logprobs` and `generate_response` of mlx_lm's server.
#[test]
fn mlx_lms_tokens_are_found_among_the_likeliest_at_temperature_0() {
    let entry = |written: &str| {
        let top =
            json!([{"token": "Ġ8", "logprob": 0.1f64.ln()}, {"token": written, "logprob": 0.8f64.ln()}]);
        json!({"token": top[0]["token"], "logprob": top[0]["logprob"], "top_logprobs": top})
    };
    let (lab, service) = (Lab::solving(1), with_entries(["It", "Ġis", "Ġ7", "00"].map(entry).into()));
    lab.run_on(&service.server, "--modes llm-only --logprobs").exits(0);
    let row = lab.command("answers --json").exits(0).json();
    assert!((row["confidence"].as_f64().unwrap() - 0.64).abs() < 1e-12, "{row}");
    lab.run_on(&service.server, "--modes llm-only --logprobs --temperature 1")
        .exits(0)
        .says("not of the tokens in its text");
}
