//! Batches to order, and ways to look at what came of them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{self, Exits, Ran};

pub(crate) const FIRST: &str = "batch_2026_06_26_120000";
pub(crate) const SECOND: &str = "batch_2026_06_27_120000";
pub(crate) const THIRD: &str = "batch_2026_06_28_120000";

/// A user's folder.
pub(crate) struct Place(tempfile::TempDir);

/// A batch that is yet to be written. Each of its lines is JSON.
pub(crate) struct Draft {
    pub(crate) id: String,
    pub(crate) manifest: Value,
    pub(crate) operations: Vec<Value>,
    pub(crate) records: Vec<Value>,
    pub(crate) journal: Vec<Value>,
}

/// A number that is written as these very digits.
pub(crate) fn digits(text: &str) -> Value {
    format!("digits:{text}:digits").into()
}

pub(crate) fn jsonl(lines: &[Value]) -> String {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    text.replace("\"digits:", "").replace(":digits\"", "")
}

/// A call's line in the journal.
pub(crate) fn call(number: usize, step: &str, reply: Value, calculations: Value) -> Value {
    json!({
        "type": "call", "experiment_id": format!("arith_{number:06}"), "step": step, "started": "2026-06-26T12:00:00Z",
        "attempts": 1, "latency_seconds": 0.3, "error": null, "reply": reply, "calculations": calculations,
        "messages": [{"role": "user", "content": "?"}],
    })
}

impl Draft {
    /// A finished batch in which `model` doubles 1 to `count` without a fault.
    pub(crate) fn new(id: &str, model: &str, count: usize) -> Self {
        let turn = |content: &str| json!([{"role": "user", "content": content}]);
        let manifest = json!({
            "format_version": 1, "uuid": uuid::Uuid::new_v4(), "batch_id": id, "created": "2026-06-26T12:00:00Z",
            "llmcalc_version": "0.1.0", "calculator_version": 1, "last_number_version": 1, "backend": "openrouter",
            "model": {"name": model},
            "settings": {"modes": "both", "calculator": "two-step", "max_rounds": 4, "temperature": 0.0, "max_tokens": 64},
            "concurrency": 1, "timeout_seconds": 60.0, "first_experiment": 1,
            "prompts": {
                "name": "custom", "llm_only": turn("Answer: {question}"), "expression": turn("Only the \"expression\":\n{question}"),
                "final_answer": turn("{question} It is {result}."), "native": turn("Use the tool: {question}"), "tool": {},
            },
        });
        let mut draft = Self {
            id: id.into(),
            manifest,
            operations: Vec::new(),
            records: Vec::new(),
            journal: Vec::new(),
        };
        for n in 1..=count {
            let (operation, question, result) = (format!("op_{n:06}"), format!("What is {n} × 2?"), 2 * n);
            draft.operations.push(json!({"id": operation, "operation": question, "result": result.to_string(), "tags": {"x": n}}));
            draft.records.push(json!({
                "experiment_id": format!("arith_{n:06}"), "batch_id": id, "timestamp": "2026-06-26T12:00:00Z",
                "operation_id": operation, "question": question, "correct_result": result, "model": model,
                "llm_only_answer": format!("It is {result}."), "llm_only_result": result, "llm_only_latency_seconds": 0.3,
                "llm_only_cost": null, "llm_only_prompt_tokens": 10, "llm_only_completion_tokens": 4,
                "llm_only_total_tokens": 14, "llm_only_error": null,
                "llm_with_calculator_answer": format!("So {result}."), "llm_with_calculator_result": result,
                "llm_with_calculator_latency_seconds": 0.65, "llm_with_calculator_cost": null,
                "llm_with_calculator_prompt_tokens": 30, "llm_with_calculator_completion_tokens": 8,
                "llm_with_calculator_total_tokens": 38, "llm_with_calculator_error": null,
                "llm_with_calculator_calculator_expression": format!("{n} * 2"), "llm_with_calculator_calculator_result": result,
                "difference": 0, "latency_difference_seconds": -0.35, "cost_difference": null,
            }));
            let reply = json!({"content": "…", "finish_reason": "stop", "usage": {}, "provider": "Acme"});
            draft.journal.extend([
                call(n, "llm_only", reply.clone(), json!([])),
                call(
                    n,
                    "expression",
                    reply.clone(),
                    json!([{"expression": "2", "result": result.to_string(), "approximate": false}]),
                ),
                call(n, "final_answer", reply, json!([])),
            ]);
        }
        draft
    }

    pub(crate) fn write(&self, place: &Place) {
        self.write_first(self.records.len(), place);
    }

    /// Writes the batch as it stood after `count` records.
    pub(crate) fn write_first(&self, count: usize, place: &Place) {
        let (meta, operations) = (format!("batches/.meta/{}", self.id), jsonl(&self.operations));
        let mut manifest = self.manifest.clone();
        manifest["operation_count"] = self.operations.len().into();
        manifest["operations_sha256"] =
            Sha256::digest(&operations).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
        place.write(&format!("{meta}/manifest.json"), manifest.to_string());
        place.write(&format!("{meta}/operations.jsonl"), operations);
        let calls = self.journal.len() * count / self.records.len();
        place.write(&format!("{meta}/calls.jsonl"), jsonl(&self.journal[..calls]));
        place.write(&format!("batches/{}.jsonl", self.id), jsonl(&self.records[..count]));
    }

    /// Writes the records alone, as another program would.
    pub(crate) fn write_foreign(&self, place: &Place) {
        place.write(&format!("batches/{}.jsonl", self.id), jsonl(&self.records));
    }
}

impl Place {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn with(draft: &Draft) -> Self {
        let place = Self::new();
        draft.write(&place);
        place
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn append(&self, name: &str, text: &str) {
        fs::File::options().append(true).open(self.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn llmcalc(&self, arguments: &[&str]) -> Command {
        let mut command = support::llmcalc(self.0.path());
        command.args(arguments);
        command
    }

    /// Exports to `dataset`, with JSON output.
    #[track_caller]
    pub(crate) fn export(&self, flags: &[&str], code: i32) -> Ran {
        self.llmcalc(&["export", "--out", "dataset", "--json"]).args(flags).exits(code)
    }

    /// Every file under `folder`, with its bytes and the time when it was written.
    pub(crate) fn files(&self, folder: &str) -> BTreeMap<String, (Vec<u8>, SystemTime)> {
        let root = self.path(folder);
        let entry = |path: PathBuf| {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            (name, (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap()))
        };
        support::all_files(&root).into_iter().map(entry).collect()
    }

    /// The rows of a batch's file in the export's `data` or `details`.
    pub(crate) fn rows(&self, table: &str, id: &str) -> Vec<Value> {
        parquet_rows(&self.path(&format!("dataset/{table}/{id}.parquet")))
    }
}

fn parquet_rows(path: &Path) -> Vec<Value> {
    let value = |field: &Field| match field {
        Field::Null => Value::Null,
        Field::Bool(flag) => json!(flag),
        Field::Long(integer) | Field::TimestampMillis(integer) => json!(integer),
        Field::Double(double) => json!(double),
        Field::Str(text) => json!(text),
        other => panic!("no column has the type of {other:?}"),
    };
    let file = SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap();
    let rows = file.get_row_iter(None).unwrap().map(Result::unwrap);
    rows.map(|row| row.get_column_iter().map(|(name, field)| (name.clone(), value(field))).collect())
        .collect()
}

/// The state of each batch in a command's JSON.
pub(crate) fn states(ran: &Ran) -> Vec<String> {
    ran.json()["batches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|batch| batch["state"].as_str().unwrap().into())
        .collect()
}

/// Asserts that `row` has the fields of `expected`.
#[track_caller]
pub(crate) fn assert_has(row: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(row.get(name), Some(value), "{name}");
    }
}
