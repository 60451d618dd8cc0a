//! Checking batches.

use serde_json::{Value, json};

use crate::support::openrouter::OpenRouter;
use crate::support::{Exits, batch_files};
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
        "stdin: a batch of 2 records, ok; without side files, its completeness is unknown\n"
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

/// A folder with a batch of ours, whose results are whole, fractional, huge and beyond a double.
struct Run {
    folder: Folder,
    records: String,
    meta: String,
}

impl Run {
    fn new(flags: &str) -> Self {
        let operations = format!(
            "question,answer\nWhat is 347 * 82?,28454\nWhat is 1 / 3?,1/3\nWhat is 123456789012 * 987654321?,121932631124487120852\nWhat is 1 + 1?,1{}1\n",
            "0".repeat(400)
        );
        let folder = Folder::with("ops.csv", operations);
        let arguments = format!("run ops.csv --model acme/small --concurrency 1 {flags}");
        OpenRouter::start().llmcalc(folder.path()).args(arguments.split_whitespace()).exits(0);
        let id = batch_files(&folder.path().join("batches"))[0].file_stem().unwrap().display().to_string();
        Self { folder, records: format!("batches/{id}.jsonl"), meta: format!("batches/.meta/{id}") }
    }

    /// Asserts what `check` says while `file` is changed by `edit`.
    #[track_caller]
    fn with(&self, file: &str, edit: impl Fn(&str) -> String, code: i32, message: &str) {
        let before = self.folder.read(file);
        self.folder.write(file, edit(&before));
        self.folder.run("check batches", code).says(message);
        self.folder.write(file, before);
    }
}

#[test]
fn our_batches_and_their_exports_pass_without_a_word() {
    for flags in ["", "--modes llm-only", "--modes calculator --calculator native"] {
        let Run { folder, .. } = Run::new(flags);
        folder.run("export --out dataset", 0);
        let document = folder.run("check batches dataset --json", 0).json();
        assert_eq!(crate::column(&document["batches"], "records"), ["4"; 3]);
        assert_eq!(document["warnings"], json!([]));
    }
}

#[test]
fn a_record_must_agree_with_the_side_files() {
    let run = Run::new("");
    for (old, new, message) in [
        ("347 * 82?", "347 * 83?", r#"jsonl:1: "question" is not that of line 1"#),
        (
            r#""correct_result":28454"#,
            r#""correct_result":28455"#,
            r#"jsonl:1: "correct_result" is not that"#,
        ),
        ("op_000002", "op_000009", r#"jsonl:2: "operation_id" is not that"#),
        ("arith_000003", "arith_000009", r#"jsonl:3: "experiment_id" arith_000009 is outside"#),
        ("arith_000003", "arith_000001", r#"jsonl:3: "experiment_id" arith_000001 is used on line 1 too"#),
        ("acme/small", "acme/large", r#"jsonl:1: "model" is "acme/large", but the manifest has"#),
        (
            r#""llm_only_answer":""#,
            r#""llm_only_answer":"Well, "#,
            r#"jsonl:1: "llm_only_answer" is not the reply"#,
        ),
        (
            r#""correct_result":28454"#,
            r#""correct_result":"28454""#,
            r#"jsonl:1: "correct_result" is a string"#,
        ),
    ] {
        run.with(&run.records, |text| text.replacen(old, new, 1), 2, message);
    }
}

#[test]
fn damage_to_a_side_file_is_a_problem() {
    let run = Run::new("");
    let [operations, journal, manifest] =
        ["operations.jsonl", "calls.jsonl", "manifest.json"].map(|name| format!("{}/{name}", run.meta));
    run.with(&operations, |text| text.replace("op_000004", "op_4"), 2, "operations.jsonl: it has changed");
    run.with(&journal, |text| format!("{{\n{text}"), 2, "calls.jsonl:1: ");
    run.with(&manifest, |text| text[..20].into(), 2, "manifest.json: ");
    std::fs::remove_file(run.folder.path().join(manifest)).unwrap();
    run.folder.run("check batches", 2).says("manifest.json: it is missing");
}

#[test]
fn an_unfinished_batch_is_only_a_warning() {
    let run = Run::new("");
    run.with(&run.records, |text| text[..text.len() - 9].into(), 0, "unfinished, with 3 of 4 records");
    run.with(&format!("{}/calls.jsonl", run.meta), |_| String::new(), 0, "lacks the calls behind 8 answers");
    std::fs::remove_file(run.folder.path().join(&run.records)).unwrap();
    run.folder.run("check batches", 0).says("unfinished, with 0 of 4 records");
}
