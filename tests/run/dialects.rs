//! Each kind of server is recognised by what it says, and asked in its own way.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::Lab;
use crate::support::http::{Request, Response};
use crate::support::openrouter::right_message;
use crate::support::services::{self, Service, completion, is_chat, listing};
use crate::support::{Exits, Ran, assert_valid_batch};

pub(crate) fn keyed(lab: &Lab, service: &Service, flags: &str) -> Command {
    let mut command = lab.run_on(&service.server, &format!("--api-key-env OWN {flags}"));
    command.env("OWN", "own-key");
    command
}

/// A run in which every answer was right and no call was rejected.
struct Clean {
    ran: Ran,
    manifest: Value,
    first_chat: Value,
    first_reply: Value,
}

/// Runs in both calculator styles, and gives the second run.
#[track_caller]
fn clean(service: &Service, flags: &str) -> Clean {
    let [_, native] = ["two-step", "native"].map(|style| {
        let lab = Lab::solving(2);
        service.take_chats();
        let ran = keyed(&lab, service, &format!("--calculator {style} {flags}")).exits(0);
        lab.assert_all_right(2);
        assert_eq!(lab.records()[0]["llm_with_calculator_calculator_result"], 700);
        assert_valid_batch(&lab.files()[0]);
        let mut chats = service.take_chats();
        assert_eq!(chats.len(), 6);
        let first_reply = lab.journal("call")[0]["reply"].clone();
        Clean { ran, manifest: lab.manifest(0), first_chat: chats.remove(0), first_reply }
    });
    native
}

#[test]
fn openais_reasoning_models_get_their_own_token_limit_and_no_temperature() {
    let service = Service::start(services::openai);
    let run = clean(&service, "--model o4-mini --reasoning-effort low");
    run.ran.says("--temperature is ignored");
    assert_eq!(run.manifest["ignored_settings"], json!(["temperature"]));
    assert_eq!(run.manifest["dialect"], "openai");
    assert_eq!(run.first_chat["max_completion_tokens"], 4096);
    assert_eq!(run.first_chat["reasoning_effort"], "low");
    assert_eq!(run.first_reply["model"], "o4-mini-2025-11-13");

    for flags in ["gpt-5.1 --thinking off", "gpt-5.1", "gpt-5.4", "gpt-5.6 --thinking off"] {
        let run = clean(&service, &format!("--model {flags}"));
        assert_eq!(
            [&run.first_chat["temperature"], &run.manifest["ignored_settings"]],
            [&json!(0.0), &Value::Null]
        );
    }
    let run = clean(&service, "--model gpt-5.1 --thinking on");
    assert_eq!(run.manifest["ignored_settings"], json!(["temperature"]));
    keyed(&Lab::solving(1), &service, "--model gpt-5.4 --logprobs").exits(0);
    keyed(&Lab::solving(1), &service, "--model o4-mini --stop END").exits(0);
    service.take_chats();
    let run = clean(&service, "--model gpt-4o-mini --thinking on");
    assert_eq!(run.manifest["ignored_settings"], json!(["thinking"]));

    let lab = Lab::solving(50);
    keyed(&lab, &service, "--model o4-mini --thinking off")
        .exits(3)
        .says("choose another --reasoning-effort");
    assert!(lab.side_folders().is_empty() && service.take_chats().len() <= 8);
}

#[test]
fn a_proxy_that_hides_openai_behind_its_own_name_is_learned_from_its_rejections() {
    let service = Service::start(|request| {
        if !is_chat(request) {
            return Response::json(200, &listing(&["production"], "me"));
        }
        let body = String::from_utf8_lossy(&request.body).replace("production", "gpt-5.1");
        services::openai(&Request { body: body.into(), ..request.clone() })
    });
    let lab = Lab::solving(2);
    keyed(&lab, &service, "--thinking off --concurrency 1").exits(0);
    lab.assert_all_right(2);
    assert_eq!(service.take_chats().len(), 6 + 3);
    keyed(&lab, &service, "--thinking on").exits(3).says("--temperature none");
}

#[test]
fn a_batch_stops_when_its_alias_moves_to_another_snapshot() {
    let calls = AtomicUsize::new(0);
    let service = Service::start(move |request| {
        if !is_chat(request) || request.json()["model"] != "gpt-5.1" {
            return services::openai(request);
        }
        let date = if calls.fetch_add(1, Ordering::SeqCst) < 2 { "2025-11-13" } else { "2026-03-01" };
        completion(&format!("gpt-5.1-{date}"), right_message(request))
    });
    let lab = Lab::solving(4);
    keyed(&lab, &service, "--model gpt-5.1 --modes llm-only --concurrency 1").exits(3).says("another model");
    lab.command("resume").env("OWN", "own-key").exits(3).says("resume with --model gpt-5.1-2025-11-13");
    assert_eq!(lab.records().len(), 2);
    lab.command("resume --model gpt-5.1-2025-11-13").env("OWN", "own-key").exits(0);

    keyed(&lab, &service, "--model gpt-5.1 --modes llm-only").exits(0);
    let setups = &lab.command("report --json").exits(0).json()["setups"];
    let revisions = [0, 1].map(|index| &setups[index]["settings"]["revision"]);
    assert_eq!(revisions, ["gpt-5.1-2025-11-13", "gpt-5.1-2026-03-01"]);
}

#[test]
fn gemini_gets_its_thought_signature_back_and_its_errors_are_read() {
    let service = Service::start(services::gemini);
    for name in ["gemini-2.5-flash", "models/gemini-2.5-flash"] {
        let run = clean(&service, &format!("--model {name} --seed 1 --thinking off"));
        assert_eq!(run.manifest["model"]["name"], "gemini-2.5-flash");
        assert_eq!(run.manifest["ignored_settings"], json!(["seed"]));
        assert_eq!(run.first_chat["reasoning_effort"], "none");
    }
    let run = clean(&service, "--model gemini-3-pro --thinking off");
    run.ran.says("cannot stop thinking");
    assert_eq!(run.manifest["ignored_settings"], json!(["thinking"]));
    let run = clean(&service, "--model gemini-3.6-flash");
    assert_eq!(
        [&run.manifest["ignored_settings"], &run.first_chat["temperature"]],
        [&json!(["temperature"]), &Value::Null]
    );
    let lab = Lab::solving(1);
    keyed(&lab, &service, r#"--model gemini-3-pro --extra-body {"store":true}"#)
        .exits(3)
        .says("Cannot find field");
    assert!(lab.records().is_empty());
}

#[test]
fn deepseek_gets_its_reasoning_back_and_has_its_own_switch() {
    let service = Service::start(services::deepseek);
    let run = clean(&service, "--model deepseek-v4-flash");
    assert_eq!(run.first_reply["reasoning"], "Maybe 5.\n");
    assert_eq!(run.manifest["ignored_settings"], json!(["temperature"]));
    let run = clean(&service, "--model deepseek-v4-flash --thinking off");
    assert_eq!([&run.first_reply["reasoning"], &run.manifest["ignored_settings"]], [&Value::Null; 2]);
}

#[test]
fn the_state_of_a_tool_call_outlives_a_resume() {
    type Mock = fn(&Request) -> Response;
    for (mock, model) in [(services::deepseek as Mock, "deepseek-v4-pro"), (services::gemini, "gemini-3-pro")]
    {
        let calls = AtomicUsize::new(0);
        let service = Service::start(move |request| {
            let is_second = is_chat(request) && calls.fetch_add(1, Ordering::SeqCst) == 1;
            if is_second { Response::bytes(402, "") } else { mock(request) }
        });
        let lab = Lab::solving(1);
        keyed(&lab, &service, &format!("--model {model} --modes calculator --calculator native")).exits(3);
        lab.command("resume").env("OWN", "own-key").exits(0);
        assert_eq!(lab.records()[0]["llm_with_calculator_result"], 700);
        assert_eq!(service.take_chats().len(), 3);
    }
}

#[test]
fn anthropic_needs_no_list_of_models_and_thinks_within_the_token_limit() {
    let service = Service::start(services::anthropic);
    let run = clean(&service, "--model claude-haiku-4-5 --seed 1");
    assert_eq!(run.first_reply["model"], "claude-haiku-4-5-20251001");
    assert_eq!(run.manifest["ignored_settings"], json!(["seed"]));
    let run = clean(&service, "--model claude-haiku-4-5 --thinking on");
    assert_eq!(run.first_chat["thinking"], json!({"type": "enabled", "budget_tokens": 3072}));

    let lab = Lab::solving(1);
    keyed(&lab, &service, "--model claude-haiku-4-5 --thinking on --max-tokens 999")
        .exits(2)
        .says("raise --max-tokens");
    lab.run_on(&service.server, "--model claude-haiku-4-5").exits(3).says("--api-key-env");
}

#[test]
fn vllm_and_sglang_get_a_token_limit_that_fits_and_the_switch_that_the_template_reads() {
    for (owner, engine) in [("vllm", "vLLM 0.32.0"), ("sglang", "SGLang")] {
        let service = Service::start(services::open_server(owner));
        let run = clean(&service, "--thinking on");
        assert_eq!([&run.manifest["settings"]["max_tokens"], &run.manifest["concurrency"]], [1024, 32]);
        assert_eq!(run.manifest["model"]["engine"], engine);
        assert_eq!(
            run.first_chat["chat_template_kwargs"],
            json!({"enable_thinking": true, "thinking": true})
        );
        keyed(&Lab::solving(1), &service, "--max-tokens 2048").exits(2).says("holds 2048 tokens");
    }
    let run = clean(&Service::start(services::open_server("vllm")), "--reasoning-effort high");
    assert_eq!(run.manifest["ignored_settings"], json!(["reasoning_effort"]));
}

#[test]
fn ollama_is_known_through_a_proxy_that_passes_on_its_chat_api_alone() {
    let service = Service::start(|request| match request.path.as_str() {
        "/v1/models" => Response::json(200, &listing(&["qwen3:8b", "qwen3:latest"], "library")),
        _ if is_chat(request) => completion("qwen3:latest", right_message(request)),
        _ => Response::bytes(404, ""),
    });
    let run = clean(&service, "--model qwen3 --thinking off");
    assert_eq!(run.manifest["concurrency"], 1);
    let sent =
        ["model", "reasoning_effort", "chat_template_kwargs"].map(|name| run.first_chat[name].as_str());
    assert_eq!(sent, [Some("qwen3:latest"), Some("none"), None]);
}

#[test]
fn current_claude_models_get_no_temperature_and_their_own_switch_with_no_test_question() {
    let service = Service::start(services::anthropic);
    for (flags, thinking, ignored) in [
        ("claude-opus-4-8", Value::Null, json!(["temperature"])),
        ("claude-sonnet-5 --thinking on", Value::Null, json!(["temperature"])),
        ("claude-sonnet-5 --thinking off", json!({"type": "disabled"}), json!(["temperature"])),
        ("claude-sonnet-5-5 --thinking off", json!({"type": "between_tools"}), json!(["temperature"])),
        ("claude-opus-5-5 --thinking off", Value::Null, json!(["temperature", "thinking"])),
    ] {
        let run = clean(&service, &format!("--model {flags}"));
        assert_eq!(
            [&run.first_chat["thinking"], &run.manifest["ignored_settings"]],
            [&thinking, &ignored],
            "{flags}"
        );
    }
    let gateway = Service::start(|request| match is_chat(request) {
        true => services::anthropic(request),
        false => Response::json(200, &listing(&["anthropic/claude-opus-4.8"], "openai")),
    });
    assert_eq!(clean(&gateway, "").manifest["ignored_settings"], json!(["temperature"]));
}

#[test]
fn mistral_gets_its_own_seed_and_its_complaints_are_read() {
    let service = Service::start(services::mistral);
    let run = clean(&service, "--model mistral-small-latest --seed 3 --thinking on");
    assert_eq!(
        [&run.first_chat["random_seed"], &run.first_chat["reasoning_effort"]],
        [&json!(3), &json!("high")]
    );
    assert_eq!(run.first_reply["usage"]["total_tokens"], 25);
    let run = clean(&service, "--model ministral-8b-latest --thinking off");
    assert_eq!(run.manifest["ignored_settings"], json!(["thinking"]));
    let lab = Lab::solving(1);
    keyed(&lab, &service, "--model mistral-small-latest --logprobs")
        .exits(2)
        .says("logprobs: Extra inputs are not permitted");

    let hidden = Service::start(services::unknown(services::mistral));
    keyed(&lab, &hidden, "--thinking off").exits(0);
    keyed(&lab, &hidden, "--seed 3").exits(3).says("seed: Extra inputs are not permitted; leave out --seed");
}

#[test]
fn lm_studios_thinking_is_recorded_as_ignored() {
    let service = Service::start(|request| match is_chat(request) {
        true => services::right(request),
        false => Response::json(200, &listing(&["qwen/qwen3.5-9b"], "organization_owner")),
    });
    let run = clean(&service, "--thinking off");
    assert_eq!(run.manifest["ignored_settings"], json!(["thinking"]));
    assert_eq!(
        [&run.first_chat["chat_template_kwargs"], &run.first_chat["repeat_penalty"]],
        [&Value::Null, &json!(1.0)]
    );
}

#[test]
fn openais_newer_models_reason_with_tools_through_the_responses_api_and_through_a_resume() {
    for flags in ["gpt-5.6 --seed 1", "gpt-5.4 --reasoning-effort high --seed 1"] {
        let calls = AtomicUsize::new(0);
        let service = Service::start(move |request| {
            let is_second = request.path == "/v1/responses" && calls.fetch_add(1, Ordering::SeqCst) == 1;
            if is_second { Response::bytes(402, "") } else { services::openai(request) }
        });
        let lab = Lab::solving(2);
        keyed(&lab, &service, &format!("--calculator native --concurrency 1 --model {flags}")).exits(3);
        lab.command("resume").env("OWN", "own-key").exits(0);
        lab.assert_all_right(2);
        assert_valid_batch(&lab.files()[0]);
        assert_eq!(lab.records()[0]["llm_with_calculator_completion_tokens"], 2 * 65);
        assert_eq!(lab.manifest(0)["ignored_settings"], json!(["temperature", "seed"]));
    }
    let proxy = Service::start(|request| match request.path.as_str() {
        "/v1/responses" => Response::bytes(404, ""),
        _ => services::openai(request),
    });
    keyed(&Lab::solving(1), &proxy, "--model gpt-5.6 --calculator native")
        .exits(3)
        .says("--calculator two-step");
}
