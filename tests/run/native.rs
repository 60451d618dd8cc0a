//! The calculator as a tool.

use serde_json::{Value, json};

use crate::support::openrouter::{Play, Step, solve};
use crate::support::{Exits, assert_valid_batch};
use crate::{Lab, each, read};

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
    let provenance = &lab.report("")["scores"][0]["provenance"];
    assert_eq!(json!([provenance["without_call"], provenance["calculator_accuracy"]]), json!([1, null]));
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

const IN_TEXT: &str =
    "<tool_call>\n{\"name\": \"calculate\", \"arguments\": {\"expression\": \"100 * 7\"}}\n</tool_call>";

#[test]
fn a_call_that_the_server_leaves_in_the_text_is_run_and_shown_to_the_model_again() {
    let lab = Lab::new(1, |chat| if chat.step == Step::Native(0) { Play::say(IN_TEXT) } else { Play::Solve });
    lab.run(NATIVE).exits(0);
    let messages = &lab.mock.chats()[1].request.json()["messages"];
    assert_eq!([&messages[2]["content"], &messages[3]["content"]], [IN_TEXT, "700"]);
    let answer = &lab.answers("")[0];
    assert_eq!(
        json!([answer["outcome"], answer["provenance"], answer["tool_calls"], answer["expressions"]]),
        json!(["right", "computed", 1, ["100 * 7"]])
    );
    assert_valid_batch(&lab.files()[0]);
    lab.command("check batches").exits(0);
}

#[test]
fn a_call_in_an_unknown_format_stops_the_batch_and_is_no_answer() {
    let lab = Lab::new(1, |chat| match (chat.step, chat.repeat) {
        (Step::Native(0), 0) => Play::say("<invoke name=\"calculate\">100 * 7</invoke>"),
        _ => Play::Solve,
    });
    lab.run(NATIVE).exits(3).says("the server does not parse this model's tool calls");
    assert!(lab.records().is_empty());
    lab.command("resume").exits(0);
    assert_eq!(lab.records()[0]["llm_with_calculator_result"], 700);
}

#[test]
fn a_garbled_call_is_the_models_error_and_a_call_without_a_tool_is_unreadable() {
    let lab =
        Lab::new(1, |chat| Play::say(if chat.step == Step::LlmOnly { IN_TEXT } else { &IN_TEXT[..72] }));
    lab.run("--calculator native").exits(0);
    assert_eq!(each(&lab.answers("").into(), "outcome"), json!(["unreadable", "model_error"]));
}

#[test]
fn a_stored_answer_that_is_a_call_is_not_graded() {
    let lab = Lab::new(1, |_| Play::say("700"));
    lab.run(NATIVE).exits(0);
    for file in [lab.files().remove(0), lab.side_folders()[0].join("calls.jsonl")] {
        std::fs::write(&file, read(&file).replace(":\"700\"", &format!(":{}", json!(IN_TEXT)))).unwrap();
    }
    assert_eq!(lab.answers("")[0]["outcome"], "infrastructure_error");
    assert!(lab.report("")["notes"].to_string().contains("a tool call that was never run"));
}

#[test]
fn a_chain_is_computed_only_if_each_number_is_the_questions_or_an_earlier_result() {
    let lab = Lab::new(0, |chat| {
        let chain = match &chat.question[..1] {
            "A" => ["12 * 34", "408 + 56"],
            "B" => ["12 * 34", "400 + 64"],
            _ => ["400 + 8", "408 + 56"],
        };
        match chat.step {
            Step::Native(round @ 0..2) => {
                calling(json!([call(json!("a"), json!({"expression": chain[round]}))]))
            }
            _ => Play::say("464"),
        }
    });
    let asked = |name| json!({"operation": format!("{name}: what is 12 * 34 + 56?"), "result": 464});
    lab.write_operations(["A", "B", "C"].map(asked).into());
    lab.run(&format!("{NATIVE} --concurrency 1")).exits(0);
    assert_eq!(
        each(&lab.answers("").into(), "provenance"),
        json!(["computed", "not_verifiable", "not_verifiable"])
    );
}

#[test]
fn the_tools_study_counts_needless_calls_and_missed_ones() {
    // It is right alone up to 3 digits, and calls from 2 to 6.
    let lab = Lab::new(0, |chat| {
        let digits = solve(&chat.question).0.find(' ').unwrap();
        match (chat.step, digits) {
            (Step::Native(_), 2..=6) | (Step::LlmOnly, ..=3) => Play::Solve,
            (_, 1) => Play::Say(solve(&chat.question).1),
            _ => Play::say("-1"),
        }
    });
    let (report, _) = lab.ask("study tools --model acme/small --sample 2 --svg tools.svg");
    let rows = &report["tools"];
    assert_eq!(each(rows, "digits"), json!([null, 1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(each(rows, "needless_calls"), json!([8., 0., 4., 4., 0., 0., 0., 0., 0.]));
    assert_eq!(each(rows, "missed_calls"), json!([8., 0., 0., 0., 0., 0., 0., 4., 4.]));
    assert_eq!([&rows[0]["call_rate"]["value"], &rows[0]["accuracy_alone"]["value"]], [0.625, 0.375]);
    assert!(read(&lab.path("tools.svg")).contains("called the calculator"));
    lab.command("study tools --model acme/small --calculator two-step")
        .exits(2)
        .says("the native calculator");
}
