//! What counts as the same model, the same setup and the same question.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::Exits;
use crate::support::http::{Request, Response};
use crate::support::openrouter::{Play, right_message};
use crate::support::services::{Service, completion, is_chat, listing};
use crate::{Lab, each, tallies};

/// What a kind of server says of version `v` of its model.
type Description = fn(&str, usize) -> Option<Value>;

const SERVERS: [Description; 4] = [
    |path, v| match path {
        "/v1/models" => Some(listing(&["tiny:latest"], "library")),
        "/api/ps" => Some(json!({"models": [{"name": "tiny:latest", "digest": format!("{v}").repeat(64)}]})),
        _ => None,
    },
    |path, v| {
        (path == "/v1/models")
            .then(|| json!({"data": [{"id": "tiny", "owned_by": "vllm", "root": format!("/runs/step-{v}")}]}))
    },
    |path, v| match path {
        "/props" => Some(json!({"model_path": format!("/runs/step-{v}/model.gguf"), "total_slots": 1})),
        "/v1/models" => Some(listing(&["model.gguf"], "llamacpp")),
        _ => None,
    },
    |path, v| {
        let model = json!({"id": "acme/small", "canonical_slug": format!("acme/small-202{v}")});
        (path == "/api/v1/models").then(|| json!({"data": [model]}))
    },
];

/// Version 1 is always wrong, and refuses every call after the first `calls`. Any later one is right.
fn changing(describe: Description, version: Arc<AtomicUsize>, calls: usize) -> Service {
    let made = AtomicUsize::new(0);
    Service::start(move |request: &Request| match version.load(Ordering::SeqCst) {
        v if !request.path.ends_with("/chat/completions") => {
            describe(&request.path, v).map_or(Response::bytes(404, ""), |body| Response::json(200, &body))
        }
        1 if made.fetch_add(1, Ordering::SeqCst) >= calls => Response::bytes(402, ""),
        1 => completion(request.json()["model"].as_str().unwrap(), json!({"content": "1"})),
        _ => completion(request.json()["model"].as_str().unwrap(), right_message(request)),
    })
}

#[test]
fn another_model_behind_the_same_name_is_asked_anew_and_never_pooled() {
    for (kind, describe) in SERVERS.into_iter().enumerate() {
        for (calls, code) in [(4, 0), (2, 3)] {
            let (lab, version) = (Lab::solving(4), Arc::new(AtomicUsize::new(1)));
            let service = changing(describe, version.clone(), calls);
            lab.write("s.toml", "[[questions]]\nfile = \"ops.json\"");
            let study = || {
                let (mut command, url) =
                    (lab.command("study s.toml --json --concurrency 1"), service.server.url());
                match kind {
                    3 => command
                        .args(["--model", "acme/small"])
                        .env("OPENROUTER_BASE_URL", format!("{url}/api/v1")),
                    _ => command.args(["--base-url", &format!("{url}/v1")]),
                };
                command
            };
            study().exits(code);
            version.store(2, Ordering::SeqCst);
            assert_eq!(tallies(&study().exits(0).says("4 calls").json()), json!([[4, 4]]), "server {kind}");
            study().exits(0).says(" 0 calls");
            assert_eq!(tallies(&lab.report("")), json!([[0, calls], [4, 4]]), "server {kind}");
        }
    }
}

#[test]
fn a_run_tag_sets_apart_what_the_server_does_not() {
    let service = Service::start(|request| match is_chat(request) {
        true => completion("tiny", right_message(request)),
        false => Response::json(200, &listing(&["tiny"], "me")),
    });
    let lab = Lab::solving(2);
    for (step, calls) in [(1000, 2), (2000, 2), (2000, 0)] {
        lab.run_on(&service.server, &format!("--fill --modes llm-only --tag step={step}")).exits(0);
        assert_eq!(service.take_chats().len(), calls);
    }
    assert_eq!(each(&lab.report("")["scores"], "label"), json!(["tiny (step 1000)", "tiny (step 2000)"]));
    assert_eq!(tallies(&lab.report("--where step=2000")), json!([[2, 2]]));
}

/// The model is right if it is told to be careful.
fn told_by_a_tag(rows: &[(usize, &str)]) -> Lab {
    let lab = Lab::new(0, |chat| {
        if String::from_utf8_lossy(&chat.request.body).contains("careful") {
            Play::Solve
        } else {
            Play::say("1")
        }
    });
    lab.write("p.json", json!({"llm_only": "{question}\n\nBe {tags.tone}."}).to_string());
    write_rows(&lab, rows);
    lab
}

fn write_rows(lab: &Lab, rows: &[(usize, &str)]) {
    let row = |(i, tone): &(usize, &str)| json!({"operation": crate::question(*i), "result": (100 + i) * 7, "tone": tone});
    lab.write_operations(rows.iter().map(row).collect());
}

#[test]
fn a_tag_that_the_prompt_sends_is_part_of_the_question() {
    let lab = told_by_a_tag(&[(0, "quick"), (1, "quick")]);
    let run = "run ops.json --model acme/small --modes llm-only --prompt p.json --fill";
    lab.ask(run);
    write_rows(&lab, &[(0, "careful"), (1, "quick")]);
    assert_eq!(lab.ask(run).1, 1);
    let score = &lab.report("")["scores"][0];
    assert_eq!(json!([score["questions"], score["repeats"]]), json!([3, null]));
    assert_eq!(tallies(&lab.report("--where tone=careful")), json!([[1, 1]]));
}

#[test]
fn questions_under_two_values_of_such_a_tag_pair_rightly_in_any_order() {
    let mut rows = [(0, "quick"), (0, "careful"), (1, "quick"), (1, "careful")];
    let lab = told_by_a_tag(&rows);
    lab.run("--modes llm-only --prompt p.json").exits(0);
    rows.reverse();
    write_rows(&lab, &rows);
    lab.ask("run ops.json --model acme/large --modes llm-only --prompt p.json");
    let test = &lab.report("")["comparisons"][0];
    assert_eq!(json!([test["pairs"], test["only_a"], test["only_b"]]), json!([4, 0, 0]));
}

#[test]
fn the_same_seeds_count_once() {
    let lab = Lab::solving(2);
    for _ in 0..2 {
        lab.run("--modes llm-only --temperature 1 --repeats 3").exits(0);
    }
    let report = lab.report("");
    assert_eq!((tallies(&report), &report["scores"][0]["repeats"]["k"]), (json!([[6, 6]]), &json!(3)));
}

#[test]
fn a_setting_that_a_mode_does_not_use_keeps_no_modes_from_pairing() {
    let lab = Lab::solving(3);
    lab.run("--modes llm-only").exits(0);
    lab.run("--modes calculator --calculator native").exits(0);
    let report = lab.report("");
    assert_eq!(json!([report["comparisons"][0]["pairs"], report["unpaired"]]), json!([3, []]));
}

#[test]
fn samplers_reach_the_request_and_the_manifest_and_make_a_setup_of_their_own() {
    let service = Service::start(crate::support::services::open_server("vllm"));
    let lab = Lab::solving(1);
    for flags in ["--top-p 0.9 --top-k 20 --min-p 0.05", "--top-p 0.5"] {
        lab.run_on(&service.server, &format!("--fill --modes llm-only --temperature 1 {flags}")).exits(0);
    }
    for given in [&service.take_chats()[0], &lab.manifest(0)["settings"]] {
        assert_eq!(json!([given["top_p"], given["top_k"], given["min_p"]]), json!([0.9, 20, 0.05]));
    }
    assert_eq!(tallies(&lab.report("")), json!([[1, 1], [1, 1]]));
}
