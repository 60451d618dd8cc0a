//! `--base-url`, against scripted servers. `tests/engine` has the real llama-server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server};
use crate::support::{Exits, all_files};
use crate::{Lab, read};

const FILE: &str = "/home/someone/models/Tiny-1B-Q4_K_M.gguf";

fn reply(model: &str) -> Response {
    Response::json(
        200,
        &json!({"model": model, "choices": [{"finish_reason": "stop", "message": {"content": "7 * 100"}}]}),
    )
}

/// Like llama-server with two slots, which is still loading at first.
fn llama_server(chat: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Server {
    let requests = AtomicUsize::new(0);
    Server::start(move |request| match request.path.as_str() {
        _ if requests.fetch_add(1, Ordering::SeqCst) < 2 => {
            Response::json(503, &json!({"error": {"code": 503, "message": "Loading model"}}))
        }
        "/props" => Response::json(
            200,
            &json!({"model_path": FILE, "total_slots": 2, "chat_template_caps": {"supports_tools": false}}),
        ),
        "/v1/models" => Response::json(200, &json!({"data": [{"id": FILE}]})),
        _ => chat(request),
    })
}

#[test]
fn it_waits_for_the_load_matches_the_slots_and_records_the_model_that_is_loaded() {
    let (lab, bodies) = (Lab::solving(2), Arc::new(Mutex::new(Vec::new())));
    let log = bodies.clone();
    let server = llama_server(move |request| {
        log.lock().unwrap().push(request.json());
        reply(FILE)
    });
    lab.run_on(&server, "--concurrency 9 --thinking off")
        .exits(0)
        .says("waiting for the server")
        .says("the concurrency is 2");
    assert_eq!(
        (&lab.records()[0]["model"], &lab.records()[0]["llm_only_cost"]),
        (&json!("Tiny-1B:Q4_K_M"), &Value::Null)
    );
    assert_eq!(lab.manifest(0)["concurrency"], 2);
    assert_eq!(bodies.lock().unwrap()[0]["chat_template_kwargs"], json!({"enable_thinking": false}));
    assert!(all_files(&lab.path("batches/.meta")).iter().all(|file| !read(file).contains("someone")));
}

#[test]
fn a_name_that_contradicts_the_loaded_model_is_refused() {
    let (lab, server) = (Lab::solving(1), llama_server(|_| reply(FILE)));
    for name in ["gpt-4o", "Tiny-1B:Q8_0", "Tiny"] {
        lab.run_on(&server, &format!("--model {name}")).exits(2).says("the server has Tiny-1B:Q4_K_M");
    }
    lab.run_on(&server, "--calculator native").exits(2).says("cannot call tools");
    assert!(lab.records().is_empty());
    for name in ["tiny-1b", "Tiny-1B:Q4_K_M", "owner/Tiny-1B", "Tiny-1B-Q4_K_M"] {
        lab.run_on(&server, &format!("--model {name}")).exits(0);
    }
}

#[test]
fn a_server_that_changes_its_model_stops_the_batch() {
    let calls = AtomicUsize::new(0);
    let (lab, server) = (
        Lab::solving(4),
        llama_server(move |_| reply(if calls.fetch_add(1, Ordering::SeqCst) < 2 { FILE } else { "other" })),
    );
    lab.run_on(&server, "--modes llm-only --concurrency 1").exits(3).says("another model");
    assert_eq!(lab.records().len(), 2);
}

#[test]
fn a_server_with_several_models_needs_a_name_and_gets_its_own_key() {
    let lab = Lab::solving(1);
    let server = Server::start(|request| match request.path.as_str() {
        _ if request.headers.get("authorization").is_none_or(|key| key != "Bearer own-key") => {
            Response::bytes(401, "")
        }
        "/v1/models" => {
            Response::json(200, &json!({"data": [{"id": "qwen3:latest"}, {"id": "/data/models/Big-70B"}]}))
        }
        "/v1/chat/completions" => reply(request.json()["model"].as_str().unwrap()),
        _ => Response::bytes(404, ""),
    });
    lab.run_on(&server, "--model qwen3").exits(3).says("--api-key-env");
    let keyed = |more: &str, code| {
        lab.run_on(&server, &format!("--api-key-env OWN {more}")).env("OWN", "own-key").exits(code)
    };
    keyed("", 2).says("choose with --model");
    keyed("--model qwen3 --model big-70b", 0);
    assert_eq!([&lab.records()[0]["model"], &lab.records()[1]["model"]], ["qwen3:latest", "Big-70B"]);
}

#[test]
fn a_resume_finds_a_server_that_has_moved() {
    let (lab, old) = (Lab::solving(2), llama_server(|_| Response::bytes(401, "")));
    lab.run_on(&old, "").exits(3);
    old.stop();
    lab.command("resume").exits(3).says("start the server");
    let new = llama_server(|_| reply(FILE));
    lab.command(&format!("resume --base-url {}/v1", new.url())).exits(0);
    assert_eq!(lab.records().len(), 2);
}

#[test]
fn a_server_that_only_chats_takes_the_users_word_with_a_warning() {
    let lab = Lab::solving(1);
    let hang_up = || crate::support::faults::Fault::NoResponse.response();
    let server =
        Server::start(move |request| if request.method == "POST" { reply("any") } else { hang_up() });
    lab.run_on(&server, "").exits(2).says("name one with --model");
    lab.run_on(&server, "--model mine").exits(0).says("recorded unchecked");
    assert_eq!(lab.records()[0]["model"], "mine");
}

#[test]
fn a_name_that_looks_like_a_file_goes_to_the_server_that_was_named() {
    let (lab, server) = (Lab::solving(1), llama_server(|_| reply(FILE)));
    std::fs::write(lab.path("Other-Q8_0.gguf"), "GGUF").unwrap();
    for name in ["Other-Q8_0.gguf", "./Other-Q8_0.gguf", "hf:acme/other"] {
        lab.run_on(&server, &format!("--model {name}")).exits(2).says("leave out --base-url");
    }
    for name in ["Tiny-1B-Q4_K_M.gguf", FILE] {
        lab.run_on(&server, &format!("--model {name}")).exits(0);
    }
    assert_eq!([&lab.manifest(0)["backend"], &lab.manifest(1)["backend"]], ["server"; 2]);
}
