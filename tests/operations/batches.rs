//! Checking batches.

use serde_json::{Value, json};

use crate::{Folder, checked, refused, warnings};

/// A valid record, with `changes`.
fn record(number: u32, changes: Value) -> Value {
    let mut record = json!({
        "experiment_id": format!("arith_{number:06}"), "batch_id": "batch_2026_06_26_120000",
        "timestamp": "2026-06-26T12:00:00Z", "operation_id": format!("op_{number:06}"),
        "question": "What is 347 × 82?", "correct_result": 28454, "model": "acme/small",
    });
    for (mode, result, latency, cost) in
        [("llm_only", 28450, 1.08, 0.1), ("llm_with_calculator", 28454, 1.43, 0.3)]
    {
        let fields = json!({
            "answer": result.to_string(), "result": result, "latency_seconds": latency, "cost": cost,
            "prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12, "error": null,
        });
        for (name, value) in fields.as_object().unwrap() {
            record[format!("{mode}_{name}")] = value.clone();
        }
    }
    let rest = json!({
        "llm_with_calculator_calculator_expression": "347 * 82", "llm_with_calculator_calculator_result": 28454,
        "difference": -4, "latency_difference_seconds": -0.35, "cost_difference": -0.2,
    });
    for (name, value) in [&rest, &changes].into_iter().flat_map(|fields| fields.as_object().unwrap()) {
        record[name] = value.clone();
    }
    record
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[test]
fn a_batch_is_known_by_its_content() {
    let batch = lines(&[record(1, json!({})), record(2, json!({}))]);
    let expected =
        json!({"operations": [], "warnings": [], "batches": [{"file": "ops", "records": 2, "ok": true}]});
    assert_eq!(checked(&batch, ""), expected);
    assert_eq!(
        Folder::new().pipe(batch.as_bytes(), "check -", 0).stdout,
        "stdin: a batch of 2 records, ok\n"
    );
    assert_eq!(checked(&batch, "--result-field correct_result")["operations"][1]["result"], "28454");
}

#[test]
fn each_fault_is_named_with_its_line() {
    let mut incomplete = record(7, json!({}));
    incomplete.as_object_mut().unwrap().remove("llm_only_cost");
    let batch = lines(&[
        record(1, json!({"difference": 4})),
        record(2, json!({"latency_difference_seconds": -0.36})),
        record(3, json!({"llm_only_cost": null})),
        record(4, json!({"llm_only_total_tokens": "many", "model": null})),
        record(5, json!({"correct": true})),
        record(1, json!({})),
        incomplete,
        record(8, json!({"difference": null})),
    ]);
    refused(batch + "\n{\"experiment_id\n")
        .says(r#"ops:1: "difference" is 4, but the two modes give -4"#)
        .says(r#"ops:2: "latency_difference_seconds" is -0.36, but the two modes give -0.35"#)
        .says(r#"ops:3: "cost_difference" is -0.2, but the two modes give null"#)
        .says(r#"ops:4: "model" cannot be null"#)
        .says(r#""llm_only_total_tokens" cannot be "many""#)
        .says(r#"ops:5: unknown: "correct""#)
        .says(r#"ops:6: "experiment_id" arith_000001 is a duplicate of the record on line 1"#)
        .says(r#"ops:7: missing: "llm_only_cost""#)
        .says(r#"ops:8: "difference" is null"#)
        .says("ops:10: the line is not a JSON object");
}

#[test]
fn what_other_programs_may_do_is_at_most_a_warning() {
    let mut sorted = record(2, json!({}));
    sorted.sort_all_objects();
    let batch = lines(&[
        record(1, json!({"latency_difference_seconds": 1.08 - 1.43, "cost_difference": 0.1 - 0.3})),
        sorted,
        record(1, json!({"model": "acme/large"})),
        record(3, json!({"llm_only_result": "HUGE", "difference": "LESS"})),
    ]);
    let huge = 10u128.pow(30);
    let document = checked(
        batch.replace("\"HUGE\"", &huge.to_string()).replace("\"LESS\"", &(huge - 28454).to_string()),
        "",
    );
    for (line, word) in (1..).zip(["float noise", "order", "used on line 1", "bare integer"]) {
        assert!(
            matches!(warnings(&document, word)[..], [only] if only.starts_with(&format!("ops:{line}: "))),
            "{document}"
        );
    }
}

#[test]
fn a_torn_last_line_is_a_warning() {
    Folder::with("batch_1.jsonl", "{\"experi")
        .run("check .", 0)
        .says("batch_1.jsonl:1: the last line is cut short");
    let document = checked(lines(&[record(1, json!({}))]) + "{\"experiment_id\": \"ar", "");
    assert_eq!(warnings(&document, "ops:2: the last line is cut short").len(), 1);
}
