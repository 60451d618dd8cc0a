//! A server's own penalties on repeated tokens are turned off, or else recorded.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::Lab;
use crate::support::http::Response;
use crate::support::services::{Service, is_chat, listing, open_server, right, unknown};
use crate::support::{Exits, assert_valid_batch};

fn penalties(chat: &Value) -> Value {
    let fields = chat.as_object().unwrap().iter().filter(|(name, _)| name.ends_with("_penalty"));
    fields.map(|(name, value)| (name.clone(), value.clone())).collect()
}

#[test]
fn they_are_sent_at_their_neutral_values_unless_the_user_sets_one() {
    let (lab, service) = (Lab::solving(1), Service::start(open_server("vllm")));
    lab.run_on(&service.server, r#"--extra-body {"frequency_penalty":0.5}"#).exits(0);
    let sent = json!({"presence_penalty": 0.0, "frequency_penalty": 0.5, "repetition_penalty": 1.0});
    assert_eq!(penalties(&service.take_chats()[0]), sent);
    assert_eq!(lab.manifest(0)["neutral_penalties"], json!(["presence_penalty", "repetition_penalty"]));

    lab.command("run ops.json --model acme/large").exits(0);
    assert_eq!(penalties(&lab.mock.chats()[0].request.json()), json!({"repetition_penalty": 1.0}));
}

#[test]
fn a_batch_that_began_without_them_goes_on_without_them() {
    let calls = AtomicUsize::new(0);
    let service = Service::start(unknown(move |request| {
        if calls.fetch_add(1, Ordering::SeqCst) == 0 { Response::bytes(402, "") } else { right(request) }
    }));
    let lab = Lab::solving(1);
    lab.run_on(&service.server, "--concurrency 1").exits(3);
    let mut manifest = lab.manifest(0);
    manifest.as_object_mut().unwrap().remove("neutral_penalties").unwrap();
    std::fs::write(lab.side_folders()[0].join("manifest.json"), manifest.to_string()).unwrap();
    service.take_chats();
    lab.command("resume").exits(0);
    assert_eq!(Vec::from_iter(service.take_chats().iter().map(penalties)), vec![json!({}); 3]);
}

#[test]
fn one_that_a_server_rejects_is_left_out_and_the_journal_says_so() {
    let all = json!(["presence_penalty", "frequency_penalty", "repetition_penalty"]);
    for (message, refused) in [
        ("property 'repetition_penalty' is unsupported", json!(["repetition_penalty"])),
        ("Invalid argument", all),
    ] {
        let service =
            Service::start(unknown(move |request| match request.json().get("repetition_penalty") {
                Some(_) => Response::json(400, &json!({"error": {"message": message}})),
                None => right(request),
            }));
        let lab = Lab::solving(2);
        lab.run_on(&service.server, "--concurrency 1").exits(0);
        lab.assert_all_right(2);
        assert_valid_batch(&lab.files()[0]);
        assert_eq!(service.take_chats().len(), 1 + 6);
        assert!(lab.journal("call").iter().all(|call| call["reply"]["refused_penalties"] == refused));
    }
}

#[test]
fn ollamas_repeat_penalty_is_recorded_where_it_has_one() {
    let qwen = "top_k                20\npresence_penalty     1.5\nrepeat_penalty       1";
    for (version, parameters, in_force) in [
        ("0.24.0", qwen, None),
        ("0.32.9", "", Some(1.1)),
        ("0.32.10", "", None),
        ("0.33.0-rc1", "repeat_penalty 1.05", Some(1.05)),
    ] {
        let service = Service::start(move |request| match request.path.as_str() {
            _ if is_chat(request) => right(request),
            "/v1/models" => Response::json(200, &listing(&["qwen3.6:latest"], "library")),
            "/api/version" => Response::json(200, &json!({"version": version})),
            "/api/show" => Response::json(200, &json!({"parameters": parameters})),
            _ => Response::bytes(404, ""),
        });
        let lab = Lab::solving(1);
        let ran = lab.run_on(&service.server, "").exits(0);
        let manifest = lab.manifest(0);
        assert_eq!(manifest["penalties_in_force"]["repeat_penalty"], json!(in_force), "{version}");
        assert_eq!(ran.stderr.contains("repeat_penalty"), in_force.is_some());
        assert_eq!(manifest["settings"]["top_k"], if parameters == qwen { 20 } else { 40 });
        assert_eq!(
            penalties(&service.take_chats()[0]),
            json!({"presence_penalty": 0.0, "frequency_penalty": 0.0})
        );
        assert_valid_batch(&lab.files()[0]);
        lab.command("export --out dataset").exits(0);
        for text in [lab.report("")["notes"].to_string(), crate::read(&lab.path("dataset/README.md"))] {
            assert_eq!(
                text.contains(&format!("repeat_penalty {}", in_force.unwrap_or(1.0))),
                in_force.is_some()
            );
        }
    }
}
