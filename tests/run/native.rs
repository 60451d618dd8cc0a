//! The calculator as a tool.

use serde_json::{Value, json};

use crate::Lab;
use crate::support::openrouter::{Play, Step};
use crate::support::{Exits, assert_valid_batch};

const NATIVE: &str = "--modes calculator --calculator native";

fn calling(calls: Value) -> Play {
    Play::edit(move |reply| {
        reply["choices"][0]["message"]["content"] = Value::Null;
        reply["choices"][0]["message"]["tool_calls"] = calls;
    })
}

fn call(id: Value, arguments: Value) -> Value {
    json!({"id": id, "function": {"name": "calculate", "arguments": arguments}})
}

#[test]
fn rounds_go_back_unedited_and_the_record_holds_the_last_expression() {
    let lab = Lab::new(1, |chat| match chat.step {
        Step::Native(0) => {
            calling(json!([call(json!(""), json!("{oops")), call(json!(null), json!({"expression": "1/0"}))]))
        }
        Step::Native(1) => calling(json!([
            call(json!("a"), json!(r#"{"expression": "50*2"}"#)),
            call(json!("a"), json!({"expression": "100*7"}))
        ])),
        _ => Play::Solve,
    });
    lab.run(NATIVE).exits(0);
    let record = &lab.records()[0];
    assert_eq!(record["llm_with_calculator_error"], Value::Null);
    assert_eq!(record["llm_with_calculator_calculator_expression"], "100*7");
    assert_eq!(
        [&record["llm_with_calculator_calculator_result"], &record["llm_with_calculator_result"]],
        [700, 700]
    );
    assert_eq!(lab.journal("call")[1]["calculations"][0]["expression"], "50*2");

    let body = lab.mock.chats()[2].request.json();
    let results: Vec<_> =
        body["messages"].as_array().unwrap().iter().filter(|turn| turn["role"] == "tool").collect();
    assert!(results[..2].iter().all(|turn| turn["content"].as_str().unwrap().starts_with("error: ")));
    assert_eq!([&results[2]["content"], &results[3]["content"]], ["100", "700"]);
    assert_eq!(
        results
            .iter()
            .map(|turn| turn["tool_call_id"].to_string())
            .collect::<std::collections::HashSet<_>>()
            .len(),
        4
    );
    assert_valid_batch(&lab.files()[0]);
}

#[test]
fn a_model_that_never_calls_the_tool_has_null_calculator_fields_and_no_error() {
    let lab = Lab::new(1, |_| Play::say("700"));
    lab.run(NATIVE).exits(0);
    let record = &lab.records()[0];
    assert_eq!(record["llm_with_calculator_result"], 700);
    for field in ["error", "calculator_expression", "calculator_result"] {
        assert_eq!(record[format!("llm_with_calculator_{field}")], Value::Null);
    }
}

#[test]
fn a_model_that_never_stops_calling_meets_the_limit() {
    let lab = Lab::new(1, |_| calling(json!([call(json!("x"), json!({"expression": "1+1"}))])));
    lab.run(&format!("{NATIVE} --max-rounds 3")).exits(0);
    assert_eq!(lab.mock.chat_count(), 3);
    assert_eq!(lab.records()[0]["llm_with_calculator_error"], "tool_limit: no answer after 3 rounds");
    assert_eq!(lab.records()[0]["llm_with_calculator_result"], Value::Null);
}

#[test]
fn a_resume_takes_up_the_conversation_where_it_stopped() {
    let lab = Lab::new(1, |chat| match (chat.step, chat.repeat) {
        (Step::Native(1), 0) => Play::Fail(crate::support::faults::Fault::NoCredit),
        _ => Play::Solve,
    });
    lab.run(NATIVE).exits(3);
    lab.command("resume").exits(0);
    let chats = lab.mock.chats();
    assert_eq!((chats.len(), &chats[1].request.body), (3, &chats[2].request.body));
    assert_eq!(lab.records()[0]["llm_with_calculator_result"], 700);
}

#[test]
fn a_model_without_tools_is_refused_before_any_call() {
    let lab = Lab::solving(1);
    lab.run(&format!("{NATIVE} --model acme/toolless")).exits(2).says("acme/toolless cannot call tools");
    assert_eq!((lab.mock.chat_count(), lab.side_folders().len()), (0, 0));
}
