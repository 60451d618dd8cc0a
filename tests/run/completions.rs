//! Raw text for base models, through `/v1/completions`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::Lab;
use crate::support::http::{Response, Server};
use crate::support::services::listing;
use crate::support::{Exits, assert_valid_batch};

/// A server that continues any text with " 700", after `completion.py` of openai-python, and the bodies that it got.
pub(crate) fn continuing() -> (Server, Arc<Mutex<Vec<Value>>>) {
    let bodies = Arc::<Mutex<Vec<Value>>>::default();
    let log = bodies.clone();
    let server = Server::start(move |request| match request.path.as_str() {
        "/v1/models" => Response::json(200, &listing(&["base"], "someone")),
        "/v1/completions" => {
            log.lock().unwrap().push(request.json());
            let choice = json!({"index": 0, "text": " 700", "finish_reason": "stop", "logprobs": null});
            Response::json(200, &json!({"object": "text_completion", "model": "base", "choices": [choice]}))
        }
        _ => Response::json(404, &json!({})),
    });
    (server, bodies)
}

#[test]
fn a_prompt_files_string_is_sent_as_it_stands() {
    let (lab, (server, bodies)) = (Lab::solving(1), continuing());
    std::fs::write(lab.path("p.json"), r#"{"llm_only": " Q: {question}\nA:"}"#).unwrap();
    lab.run_on(&server, r"--completion --prompt p.json --modes llm-only --stop \n --stop Q: --max-tokens 9")
        .exits(0);
    let expected = json!({"model": "base", "prompt": " Q: What is 100 * 7?\nA:", "temperature": 0.0, "max_tokens": 9, "stop": ["\n", "Q:"]});
    let [body] = &bodies.lock().unwrap().clone()[..] else { panic!("not one call") };
    expected.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&body[name], value));
    assert_eq!(lab.records()[0]["llm_only_result"], 700);
    assert_valid_batch(&lab.files()[0]);
}

#[test]
fn every_built_in_prompt_has_a_text_form_that_ends() {
    for prompt in ["plain", "few-shot", "equations", "tagged", "tagged-zero-shot", "show-work"] {
        let (lab, (server, bodies)) = (Lab::solving(1), continuing());
        lab.run_on(&server, &format!("--completion --prompt {prompt}")).exits(0);
        let bodies = bodies.lock().unwrap();
        assert_eq!(bodies.len(), 3, "{prompt}");
        for body in bodies.iter() {
            let text = body["prompt"].as_str().unwrap();
            assert!(
                text.contains("100 * 7") && (text.ends_with("\nAnswer:") || text.ends_with("\n100 * 7 =")),
                "{text}"
            );
            assert!(body["stop"][0].is_string() && body["messages"].is_null(), "{body}");
        }
    }
}

#[test]
fn a_chat_can_have_stop_texts_and_a_completion_cannot_have_tools() {
    let lab = Lab::solving(1);
    lab.run("--modes llm-only --stop END").exits(0);
    assert_eq!(lab.mock.chats()[0].request.json()["stop"], json!(["END"]));
    lab.run("--completion --calculator native").exits(2).says("two-step");
}
