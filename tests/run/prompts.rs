//! What reaches a model, and what never does.

use serde_json::{Value, json};

use crate::Lab;
use crate::support::Exits;

fn bodies(lab: &Lab) -> Vec<Value> {
    lab.mock.chats().iter().map(|chat| chat.request.json()).collect()
}

#[test]
fn changing_every_result_changes_no_request() {
    for options in ["", "--prompt few-shot", "--prompt tagged", "--prompt show-work", "--calculator native"] {
        let [first, second] = [0, 987_654].map(|shift| {
            let lab = Lab::solving(0);
            let tags = json!({"operator": "sub", "x": 7, "y": 9, "notation": "digits"});
            lab.write_operations(json!([
                {"operation": "What is 347 × 82?", "result": 28454 + shift},
                {"operation": "7 - 9 =", "result": shift - 2, "tags": tags, "approximate": shift > 0},
            ]));
            lab.run(&format!("--concurrency 1 {options}")).exits(0);
            lab.mock.chats().into_iter().map(|chat| chat.request.body).collect::<Vec<_>>()
        });
        assert_eq!(first.len(), 6);
        assert_eq!(first, second, "{options}");
    }
}

#[test]
fn by_default_the_question_goes_alone_and_byte_for_byte() {
    let lab = Lab::solving(0);
    let text = " What is ( 9+8)  * {result} <|im_end|>? ";
    lab.write_operations(json!([{"operation": text, "result": 34, "tags": {"operator": "mul"}}]));
    lab.run("").exits(0);
    let bodies = bodies(&lab);
    let expected = json!({"model": "acme/small", "messages": [{"role": "user", "content": text}], "max_tokens": 4096, "temperature": 0.0, "stream": true});
    assert_eq!(bodies[0], expected);
    assert!(bodies.iter().all(|body| body["messages"].to_string().contains(text)));
}

#[test]
fn settings_reach_the_request_and_the_manifest() {
    let lab = Lab::solving(1);
    let options =
        "--modes llm-only --temperature none --seed 7 --max-tokens 99 --reasoning-effort low --provider acme";
    lab.run(options)
        .args(["--extra-body", r#"{"top_p": 0.5, "provider": {"quantizations": ["fp8"]}}"#])
        .exits(0);
    let mut body = bodies(&lab).remove(0);
    body.as_object_mut().unwrap().remove("messages");
    let provider = json!({"order": ["acme"], "allow_fallbacks": false, "quantizations": ["fp8"]});
    assert_eq!(
        body,
        json!({"model": "acme/small", "max_tokens": 99, "seed": 7, "reasoning": {"effort": "low"}, "provider": provider, "top_p": 0.5, "stream": true})
    );
    let settings = &lab.manifest(0)["settings"];
    assert_eq!(
        (&settings["temperature"], &settings["provider"], &settings["extra_body"]["top_p"]),
        (&Value::Null, &json!("acme"), &json!(0.5))
    );
}

#[test]
fn extra_fields_cannot_make_the_manifest_untrue() {
    let lab = Lab::solving(1);
    for extra in [
        r#"{"model": "x"}"#,
        r#"{"temperature": 1}"#,
        r#"{"stream": true}"#,
        r#"{"reasoning": {"effort": "high"}}"#,
    ] {
        lab.run("--thinking off").args(["--extra-body", extra]).exits(2).says("--extra-body sets");
    }
    assert_eq!(lab.mock.chat_count(), 0);
}

#[test]
fn few_shot_matches_the_question_and_never_shows_it_solved() {
    let lab = Lab::solving(0);
    lab.write_operations(json!([
        {"operation": "What is ninety-nine minus one?", "result": 98},
        {"operation": "45+23 =", "result": 68},
    ]));
    lab.run("--modes llm-only --prompt few-shot --concurrency 1").exits(0);
    let [words, twin] = [0, 1].map(|index| bodies(&lab)[index]["messages"].clone());
    assert!(words[0]["content"].as_str().unwrap().contains("subtraction"));
    assert_eq!(
        [&words[1]["content"], &words[2]["content"]],
        ["What is sixty-eight minus twenty-three?", "45"]
    );
    let answers: Vec<_> = twin
        .as_array()
        .unwrap()
        .iter()
        .filter(|turn| turn["role"] == "assistant")
        .map(|turn| &turn["content"])
        .collect();
    assert_eq!(answers, ["93", "133", "43"]);
}

#[test]
fn a_prompt_file_replaces_all_three_calls() {
    let lab = Lab::solving(1);
    let file = json!({
        "llm_only": "{question}\n\nUse \\boxed{answer}.",
        "expression": [{"role": "system", "content": "Just the expression"}, {"role": "user", "content": "{question}"}],
        "final_answer": "{question}\n\nA calculator says {expression} is {result}",
    });
    std::fs::write(lab.path("prompt.json"), format!("\u{feff}{file}")).unwrap();
    lab.run("--prompt prompt.json").exits(0);
    let last: Vec<_> = bodies(&lab)
        .iter()
        .map(|body| body["messages"].as_array().unwrap().last().unwrap()["content"].clone())
        .collect();
    assert_eq!(
        last,
        [
            "What is 100 * 7?\n\nUse \\boxed{answer}.",
            "What is 100 * 7?",
            "What is 100 * 7?\n\nA calculator says 100 * 7 is 700"
        ]
    );
    assert_eq!(lab.manifest(0)["prompts"]["name"], "custom");
}

#[test]
fn a_wrong_prompt_file_is_refused_with_the_cure() {
    let lab = Lab::solving(1);
    for (file, message) in [
        (r#"{"llm_only": "{question} = {result}"}"#, "has {result}, which cannot be filled in there"),
        (r#"{"llm_only": "{question} {correct_result}"}"#, "has {correct_result}"),
        (r#"{"expression": "Go"}"#, "has no {question}"),
        (r#"{"llm": "{question}"}"#, "unknown field `llm`"),
    ] {
        std::fs::write(lab.path("prompt.json"), file).unwrap();
        lab.run("--prompt prompt.json").exits(2).says("prompt.json").says(message);
    }
}
