//! `--verbose` and `LLMCALC_LOG`.

use serde_json::json;

use crate::support::Exits;
use crate::support::faults::{Fault, KEY_HASH};
use crate::support::http::{Response, Server};
use crate::support::openrouter::{KEY, Play, USER_ID};
use crate::{Lab, question};

#[test]
fn the_trace_has_each_request_response_and_retry_and_no_key() {
    let lab = Lab::new(1, |chat| match chat.repeat {
        0 => Play::Fail(Fault::Indiscreet),
        1 => Play::Fail(Fault::CutConnection),
        2 => Play::Fail(Fault::NoResponse),
        _ => Play::say(&format!("\u{9b}2J\u{202e} Your key is {KEY}, so 700")),
    });
    let ran = lab.run("--modes llm-only --verbose --json").exits(0);
    assert_eq!(ran.json()["batches"][0]["records"], 1);
    ran.says(&format!("#1 GET {}/models\n", lab.mock.url()));
    ran.says(&format!("#3 POST {}/chat/completions: {{", lab.mock.url())).says(&question(0));
    ran.says("#3 502 Bad Gateway after ").says("#4 failed after ").says("#5 failed after ");
    ran.says("retry 1 in ").says("retry 3 in ").says("#6 200 OK after ");
    ran.says("\\u{9b}2J\\u{202e} Your key is [key], so 700");
    for secret in [KEY, USER_ID, KEY_HASH, "\u{9b}", "\u{202e}"] {
        assert!(!ran.stderr.contains(secret), "{secret} in {}", ran.stderr);
    }
}

#[test]
fn a_key_of_any_shape_is_removed_before_a_body_is_cut() {
    let (lab, key) = (Lab::solving(1), "plain/looking+secret");
    let server = Server::start(move |_| {
        let text = json!({"echo": format!("{}{key}", "x".repeat(3980))}).to_string();
        Response::bytes(200, text.replace('/', "\\/"))
    });
    let mut run = lab.run_on(&server, "--model m --api-key-env MINE --retries 0 --verbose");
    let stderr = String::from_utf8(run.env("MINE", key).output().unwrap().stderr).unwrap();
    assert!(stderr.contains("xx[key]") && !stderr.contains("xxplain"), "{stderr}");
}

#[test]
fn the_variable_says_how_much_is_traced() {
    let lab = Lab::new(1, |_| Play::say(&format!("{}the end is 700", "far ".repeat(2000))));
    let traced = |level: &str| lab.run("--modes llm-only").env("LLMCALC_LOG", level).exits(0).stderr;
    for level in ["", "off", "llmcalc::engine=trace"] {
        assert!(!traced(level).contains("POST"), "{level}");
    }
    for (level, is_whole) in [("1", false), ("debug", false), ("trace", true), ("llmcalc::http=trace", true)]
    {
        let stderr = traced(level);
        assert!(stderr.contains("far far") && stderr.contains("the end") == is_whole, "{level}: {stderr}");
        assert!(!stderr.contains("hyper"), "{stderr}");
    }
    lab.run("").env("LLMCALC_LOG", "loud").exits(2).says("LLMCALC_LOG is \"loud\"; write debug");
}

#[test]
fn the_flag_goes_before_or_after_any_command() {
    let lab = Lab::solving(0);
    for words in ["--verbose calc 6*7", "calc --verbose 6*7", "calc 6*7 --verbose"] {
        assert_eq!(lab.command(words).exits(0).stdout, "42\n");
    }
}
