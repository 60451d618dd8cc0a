//! What no list and no name settles is tried with a test question, before the manifest is written.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::Lab;
use crate::dialects::keyed;
use crate::support::Exits;
use crate::support::http::{Request, Response};
use crate::support::services::{self, Service, is_chat, listing, right};

fn test_questions(service: &Service) -> Vec<Value> {
    let mut chats = service.take_chats();
    chats.retain(|chat| chat["messages"][0]["content"] == "What is 1 + 1?");
    chats
}

/// A server with this list, on which only the name `working` works.
fn serving(models: Value, working: &'static str, chat: fn(&Request) -> Response) -> Service {
    Service::start(move |request| match request.path.as_str() {
        "/v1/models" => Response::json(200, &models),
        _ if is_chat(request) && request.json()["model"] == working => chat(request),
        _ => {
            let message = "The API deployment for this resource does not exist.";
            Response::json(404, &json!({"error": {"code": "DeploymentNotFound", "message": message}}))
        }
    })
}

#[test]
fn an_azure_deployment_is_tried_and_shows_what_it_takes_and_a_typo_leaves_no_batch() {
    let catalogue = json!({"data": [{"id": "gpt-4o-2024-11-20"}, {"id": "gpt-5-mini-2025-08-07"}]});
    let service = serving(catalogue, "production", |request| {
        let body = String::from_utf8_lossy(&request.body).replace("production", "o4-mini");
        services::openai(&Request { body: body.into(), ..request.clone() })
    });
    let lab = Lab::solving(2);
    keyed(&lab, &service, "--model prodution").exits(2).says("gpt-4o-2024-11-20").says("does not exist");
    assert!(service.take_chats().len() == 1 && lab.side_folders().is_empty());
    keyed(&lab, &service, "--model production --dry-run").exits(0);
    assert!(service.take_chats().is_empty());

    keyed(&lab, &service, "--model production").exits(0).says("--temperature is ignored");
    lab.assert_all_right(2);
    assert_eq!(lab.manifest(0)["ignored_settings"], json!(["temperature"]));
    assert_eq!(test_questions(&service).last().unwrap()["max_completion_tokens"], 16);
}

#[test]
fn a_pinned_provider_a_wildcard_and_a_bare_list_are_understood() {
    let router = json!({"data": [{"id": "mistralai/Small", "owned_by": "mistralai", "providers": [{"provider": "groq"}]}]});
    for (models, name, tests) in [
        (router, "mistralai/Small:groq", 0),
        (listing(&["acme/*"], "openai"), "acme/small", 1),
        (json!([{"id": "acme/small"}, {"id": "acme/large"}]), "acme/small", 0),
    ] {
        let (lab, service) = (Lab::solving(1), serving(models, name, right));
        let ran = keyed(&lab, &service, &format!("--model {name}")).exits(0);
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        assert_eq!([&lab.records()[0]["model"], &lab.manifest(0)["dialect"]], [&json!(name), &Value::Null]);
        assert_eq!(test_questions(&service).len(), tests, "{name}");
        keyed(&lab, &service, &format!("--model {name}x")).exits(2).says("correct --model");
    }
}

#[test]
fn a_server_that_answers_to_any_name_gets_none_that_it_does_not_list() {
    let is_replaced = Arc::new(AtomicBool::new(false));
    let flag = is_replaced.clone();
    let service = Service::start(move |request| match (is_chat(request), flag.load(Ordering::SeqCst)) {
        (false, is_replaced) => {
            Response::json(200, &listing(&[if is_replaced { "other" } else { "tiny" }], "me"))
        }
        (true, false) => Response::bytes(402, ""),
        (true, true) => right(request),
    });
    let lab = Lab::solving(1);
    lab.run_on(&service.server, "--model tiny").exits(3);
    is_replaced.store(true, Ordering::SeqCst);
    service.take_chats();
    lab.command("resume").exits(3).says("no longer lists the batch's model");
    assert!(service.take_chats().is_empty());
    lab.run_on(&service.server, "--model tiny --new")
        .exits(2)
        .says("the server has other, and it answers to any name");
    assert_eq!((lab.side_folders().len(), lab.records().len()), (1, 0));
}

#[test]
fn a_model_of_an_unknown_generation_says_what_it_takes_once_for_a_whole_sweep() {
    let (lab, service) = (Lab::solving(1), Service::start(services::openai));
    let study = "max_tokens = [100, 200, 300]\n[[questions]]\nfile = \"ops.json\"\n";
    std::fs::write(lab.path("sweep.toml"), study).unwrap();
    lab.command(&format!("study sweep.toml --model gpt-9 --base-url {}/v1", service.server.url())).exits(0);
    assert_eq!([0, 1, 2].map(|batch| lab.manifest(batch)["ignored_settings"][0] == "temperature"), [true; 3]);
    let temperatures =
        Value::from_iter(test_questions(&service).iter().map(|chat| chat["temperature"].clone()));
    assert_eq!(temperatures, json!([0.0, null]));
}

#[test]
fn claudes_switch_for_thinking_is_found_by_what_the_service_rejects() {
    let own = || Service::start(services::anthropic);
    // A gateway to Anthropic's own API, which takes `adaptive`.
    let gateway = Service::start(|request| {
        match is_chat(request) && request.json()["thinking"]["type"] == "adaptive" {
            true => right(request),
            false => services::anthropic(request),
        }
    });
    for (service, flags, kind) in [
        (gateway, "claude-opus-4-7 --thinking on", "adaptive"),
        (own(), "claude-opus-4-8 --thinking on", "enabled"),
        (own(), "claude-next --thinking off", "between_tools"),
    ] {
        let lab = Lab::solving(1);
        keyed(&lab, &service, &format!("--model {flags}")).exits(0);
        lab.assert_all_right(1);
        assert_eq!(service.take_chats().last().unwrap()["thinking"]["type"], kind);
        assert_eq!(lab.manifest(0)["ignored_settings"], json!(["temperature"]));
    }
    let lab = Lab::solving(1);
    keyed(&lab, &own(), "--model claude-opus-4-7 --thinking on").exits(2).says("through OpenRouter");
    assert!(lab.side_folders().is_empty());
}
