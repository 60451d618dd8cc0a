//! Each built-in study's screen and page, with one model and with nine.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use serde_json::json;

use crate::Lab;
use crate::support::http::{Request, Response};
use crate::support::openrouter::{right_message, solve};
use crate::support::services::{self, Service};
use crate::support::{Exits, program, repository};

/// From the worst to the best, which is last in the alphabet too.
const MODELS: [&str; 9] = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "owl"];

fn name(model: &str) -> String {
    format!("{model}-Instruct-360M:Q4_K_M")
}

/// vLLM, with models that are right more often the later they are listed, and the shorter the numbers are.
fn zoo(request: &Request) -> Response {
    if request.path == "/v1/models" {
        return Response::json(
            200,
            &services::listing(&MODELS.map(name).each_ref().map(String::as_str), "vllm"),
        );
    } else if !services::is_chat(request) {
        return services::open_server("vllm")(request);
    }
    let (body, mut message) = (request.json(), right_message(request));
    let model = body["model"].as_str().unwrap();
    let skill = MODELS.iter().position(|own| model.starts_with(own)).unwrap();
    let turns = body["messages"].as_array().unwrap();
    let asked = turns.iter().rfind(|turn| turn["role"] == "user").unwrap()["content"].as_str().unwrap();
    let question = asked.lines().rfind(|line| line.ends_with('=')).unwrap_or(asked.lines().next().unwrap());
    let (sum, value) = solve(question);
    let mut hasher = DefaultHasher::new();
    (asked, body["thinking_token_budget"].as_u64()).hash(&mut hasher);
    let is_right = sum.find(' ').unwrap() as u64 * 2 + hasher.finish() % 8 < 6 + 2 * skill as u64;
    let value = if is_right { value } else { format!("{value}1") };
    let shown = asked.split_once(" and got ").and_then(|(_, rest)| rest.split_once(". "));
    let last = turns.last().unwrap();
    let is_expression =
        turns[0]["role"] == "system" && turns[0]["content"].as_str().unwrap().contains("expression");
    if let Some((shown, _)) = shown {
        message["content"] = if is_right && skill > 4 { value.into() } else { shown.into() };
    } else if last["role"] == "assistant" {
        message["content"] = ".".into();
    } else if body.to_string().contains("<start>") {
        message["content"] = format!("<start>{value}</start>").into();
    } else if !is_expression && !body["tools"].is_array() {
        message["content"] = format!("{sum} = {value}").into();
    }
    if body["chat_template_kwargs"]["thinking"] == true && body["thinking_token_budget"] != 0 {
        message["reasoning"] = "Let me see.".into();
    }
    services::completion(model, message)
}

/// Runs `study` with one model, with six and with nine, and reads each screen and the pages.
fn read(study: &str, flags: &str) {
    let (lab, service) = (Lab::solving(0), Service::start(zoo));
    for (count, more) in [(1, "--html 1.html --png 1.png"), (6, ""), (9, "--html 9.html --png 9.png")] {
        let mut command =
            lab.command(&format!("study {study} {flags} {more} --base-url {}/v1", service.server.url()));
        let models = MODELS[9 - count..].iter().map(|model| name(model));
        let screen = command.args(models.clone().flat_map(|model| ["--model".into(), model])).exits(0).stdout;
        lab.write(&format!("{count}.txt"), &screen);
        assert!(screen.lines().count() <= 40 + 2 * count.saturating_sub(6), "{screen}");
        assert!(screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
        assert!(
            models.into_iter().all(|model| screen.contains(model.trim_end_matches(":Q4_K_M"))),
            "{screen}"
        );
    }
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let Some(chromium) = program("LLMCALC_TEST_CHROMIUM") else { return };
    let mut browser = Command::new(python);
    browser.arg(repository("tests/run/pages.py")).arg(chromium).args([study, &json!(MODELS).to_string()]);
    browser.current_dir(lab.path("")).exits(0);
}

macro_rules! studies {
    ($($study:ident $flags:literal,)*) => {
        $(#[test] fn $study() { read(stringify!($study), $flags) })*

        #[test]
        fn every_study_is_here() {
            let list = Lab::solving(0).command("study --list").exits(0).stdout;
            let names: Vec<_> = list.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
            assert_eq!(Vec::from_iter(names.into_iter().filter(|name| !name.is_empty())), [$(stringify!($study)),*]);
        }
    };
}

studies! {
    tables "--sample 1 --limit 120",
    whitespace "--sample 20",
    digits "--sample 2",
    prompts "--sample 2",
    languages "--sample 2",
    bases "--sample 4",
    limit "--calls 20 --max-digits 16",
    trust "--sample 1",
    tools "--sample 1",
    thinking "--sample 2",
    slips "--sample 1",
    stories "--sample 1 --limit 36",
}
