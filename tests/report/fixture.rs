//! Batches written directly, so that each test says exactly what was answered.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Exits, llmcalc};

/// One question and what became of it.
#[derive(Clone)]
pub(crate) struct Case {
    operation: Value,
    fields: Value,
    calculation: Option<Value>,
}

pub(crate) fn ask(question: &str, result: impl ToString) -> Case {
    Case {
        operation: json!({"operation": question, "result": result.to_string()}),
        fields: json!({}),
        calculation: None,
    }
}

/// The `n`th of many different sums, answered rightly or wrongly in the LLM-only mode.
pub(crate) fn sum(n: usize, right: bool) -> Case {
    ask(&format!("What is {} + 7?", 1000 * n), 1000 * n + 7).alone(1000 * n + if right { 7 } else { 8 })
}

impl Case {
    pub(crate) fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields[field] = value.into();
        self
    }

    /// Sets a field of the operation.
    pub(crate) fn stating(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.operation[field] = value.into();
        self
    }

    pub(crate) fn alone(self, answer: impl ToString) -> Self {
        self.with("llm_only_answer", answer.to_string())
    }

    pub(crate) fn failed(self, error: &str) -> Self {
        self.with("llm_only_error", error)
    }

    pub(crate) fn aided(self, expression: &str, result: impl Into<Value>, answer: impl ToString) -> Self {
        self.with("llm_with_calculator_calculator_expression", expression)
            .with("llm_with_calculator_calculator_result", result)
            .with("llm_with_calculator_answer", answer.to_string())
    }

    /// Puts the calculator's exact result in the journal.
    pub(crate) fn journalled(self, result: &str) -> Self {
        let expression = &self.fields["llm_with_calculator_calculator_expression"];
        Self {
            calculation: Some(json!({"expression": expression, "result": result, "approximate": false})),
            ..self
        }
    }

    fn id(&self, index: usize) -> Value {
        self.operation.get("id").cloned().unwrap_or(json!(format!("op_{:06}", index + 1)))
    }

    fn record(&self, batch: &str, model: &str, index: usize) -> Value {
        let result = self.operation["result"].as_str().unwrap();
        let number = |text: &str| text.parse::<f64>().unwrap();
        let mut record = json!({
            "experiment_id": format!("arith_{:06}", index + 1),
            "batch_id": batch,
            "timestamp": "2026-06-26T12:00:00Z",
            "operation_id": self.id(index),
            "question": self.operation["operation"],
            "correct_result": result.split_once('/').map_or_else(|| number(result), |(a, b)| number(a) / number(b)),
            "model": model,
        });
        record.as_object_mut().unwrap().extend(self.fields.as_object().unwrap().clone());
        record
    }
}

/// A scratch folder with a `batches` folder in it.
pub(crate) struct Folder(TempDir);

fn write_lines(path: &Path, lines: impl Iterator<Item = Value>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, lines.map(|line| format!("{line}\n")).collect::<String>()).unwrap();
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with one batch.
    pub(crate) fn of(cases: &[Case]) -> Self {
        let folder = Self::new();
        folder.batch("a", "acme/small", cases, json!({}));
        folder
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path().join(file)).unwrap()
    }

    /// Another program's file: the batches of these models, one after the other, with no side files.
    pub(crate) fn foreign(&self, id: &str, runs: &[(&str, &[Case])]) {
        let records = runs
            .iter()
            .flat_map(|(model, cases)| cases.iter().enumerate().map(|(at, case)| case.record(id, model, at)));
        write_lines(&self.path().join(format!("batches/{id}.jsonl")), records);
    }

    /// A batch with side files. `changes` replaces fields of its manifest or its settings. A case
    /// without any answer has no record yet.
    pub(crate) fn batch(&self, id: &str, model: &str, cases: &[Case], changes: Value) {
        let mut manifest = json!({
            "format_version": 1, "uuid": uuid::Uuid::new_v4(), "batch_id": id, "created": "2026-06-26T12:00:00Z",
            "llmcalc_version": "0.1.0", "calculator_version": 1, "last_number_version": 1,
            "backend": "server", "model": {"name": model},
            "settings": {"modes": "both", "calculator": "two-step", "max_rounds": 5, "temperature": 0.0, "max_tokens": 64},
            "concurrency": 1, "timeout_seconds": 60, "operation_count": cases.len(), "operations_sha256": "",
            "first_experiment": 1,
            "prompts": {"name": "plain", "llm_only": [], "expression": [], "final_answer": [], "native": [], "tool": {}},
        });
        for (name, value) in changes.as_object().unwrap() {
            let within = if manifest["settings"].get(name).is_some() {
                &mut manifest["settings"]
            } else {
                &mut manifest
            };
            within[name] = value.clone();
        }
        let side = |name: &str| self.path().join(format!("batches/.meta/{id}/{name}"));
        let numbered = || cases.iter().enumerate();
        write_lines(&side("manifest.json"), [manifest].into_iter());
        write_lines(
            &side("operations.jsonl"),
            numbered().map(|(at, case)| case.clone().stating("id", case.id(at)).operation),
        );
        let calls = numbered().filter(|(_, case)| case.calculation.is_some()).map(|(at, case)| {
            json!({"type": "call", "experiment_id": format!("arith_{:06}", at + 1), "step": "expression",
                   "started": "", "attempts": 1, "calculations": [case.calculation]})
        });
        write_lines(&side("calls.jsonl"), calls);
        // Records come in completion order, which is not the operations'.
        let answered = numbered().rev().filter(|(_, case)| case.fields != json!({}));
        write_lines(
            &self.path().join(format!("batches/{id}.jsonl")),
            answered.map(|(at, case)| case.record(id, model, at)),
        );
    }

    pub(crate) fn report(&self, arguments: &[&str]) -> Command {
        let mut command = llmcalc(self.path());
        command.arg("report").args(arguments);
        command
    }

    /// The rows of `answers --json`.
    #[track_caller]
    pub(crate) fn answers(&self, arguments: &str) -> Vec<Value> {
        let ran =
            llmcalc(self.path()).args(["answers", "--json"]).args(arguments.split_whitespace()).exits(0);
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The whole report.
    #[track_caller]
    pub(crate) fn text(&self, arguments: &[&str]) -> String {
        self.report(arguments).arg("--full").exits(0).stdout
    }

    /// What is printed by default.
    #[track_caller]
    pub(crate) fn screen(&self, arguments: &[&str]) -> String {
        self.report(arguments).exits(0).stdout
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        self.report(arguments).arg("--json").exits(0).json()
    }
}

/// Asserts that `actual` has the fields of `expected`, at any depth, whatever else it has.
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(all), Value::Object(some)) => {
                some.iter().all(|(name, value)| all.get(name).is_some_and(|own| has(own, value)))
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| has(a, b))
            }
            (Value::Number(a), Value::Number(b)) => (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-9,
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "expected {expected:#}\nin {actual:#}");
}

/// Asserts that `text` has `wanted`, however it is wrapped and aligned.
#[track_caller]
pub(crate) fn assert_says(text: &str, wanted: &str) {
    assert!(
        text.split_whitespace().collect::<Vec<_>>().join(" ").contains(wanted),
        "no {wanted:?} in:\n{text}"
    );
}

/// The tables study on `xs` by `ys`, in digits and words. `answer` gets the operator, the notation,
/// x, y and the result.
pub(crate) fn tables(xs: &[i64], ys: i64, answer: impl Fn(&str, &str, i64, i64, i64) -> String) -> Vec<Case> {
    let mut cases = Vec::new();
    for (operator, first) in [("add", 0), ("sub", 0), ("mul", 0), ("div", 1), ("mod", 1)] {
        for notation in ["digits", "words"] {
            for (x, y) in (first..first + ys).flat_map(|y| xs.iter().map(move |x| (*x, y))) {
                let result = match operator {
                    "add" => x + y,
                    "sub" => x - y,
                    "mul" => x * y,
                    "div" => x / y,
                    _ => x % y,
                };
                let tags = json!({"operator": operator, "x": x, "y": y, "notation": notation, "pair": format!("{operator}:{x}:{y}")});
                let case = ask(&format!("{x} {operator} {y}, in {notation}"), result).stating("tags", tags);
                cases.push(case.alone(answer(operator, notation, x, y, result)));
            }
        }
    }
    cases
}

/// A run of one model on 120 questions in both modes, with every kind of outcome. It is right up to
/// `skill` digits and mostly wrong beyond, and `seed` makes a repeat differ.
pub(crate) fn mixed(skill: u32, seed: u64) -> Vec<Case> {
    let (mut numbers, mut random) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(seed));
    let mut case = |n: u32| {
        let (digits, level) = (1 + n % 5, ["easy", "hard"][usize::from(n % 5 > 1)]);
        let [x, y] = [0; 2].map(|_| numbers.i64(10i64.pow(digits - 1) + 1..10i64.pow(digits)));
        let (sign, result) = [("+", x + y), ("-", x - y), ("*", x * y)][n as usize % 3];
        let question = if n >= 110 {
            format!("Ann works out {x} {sign} {y} in her head. What does she get?")
        } else {
            format!("What is {x} {sign} {y}?")
        };
        let is_right = random.f64() < if digits <= skill { 0.99 } else { 0.5 / f64::from(digits - skill) };
        let guess = if is_right {
            result
        } else {
            [x, result.abs() + i64::from(result >= 0), result + 10][random.usize(..3)]
        };
        let case =
            ask(&question, result).stating("tags", json!({"level": level})).alone(format!("It is {guess}."));
        let case = case.with("llm_only_latency_seconds", random.f64()).with("llm_only_cost", 1e-4);
        let case = match random.u32(..40) {
            0 => case.failed("timeout: no reply in 60 s"),
            1 if digits > skill => case.alone("I do not know."),
            2 if digits > skill => case.failed("truncated"),
            _ => case,
        };
        match n >= 116 {
            true => case.aided(&format!("{x} + {y} + {y}"), x + 2 * y, x + 2 * y),
            false => case.aided(&format!("{x} {sign} {y}"), result, format!("{result}, in 1 step")),
        }
    };
    (0..120).map(&mut case).collect()
}

pub(crate) const LONG_NAME: &str =
    "hf:an-organisation-with-a-long-name/Arithmetic-Specialist-70B-Instruct-v2-GGUF:Q4_K_M";

/// Three models, the worst first. The best was asked three times, once in another order.
pub(crate) fn three_models() -> Folder {
    let folder = Folder::new();
    folder.batch("a", "acme/tiny", &mixed(0, 1), json!({}));
    folder.batch("b", "acme/small", &mixed(2, 2), json!({}));
    for (id, seed) in [("c", 3), ("d", 4), ("e", 5)] {
        let mut cases = mixed(4, seed);
        if id == "d" {
            fastrand::Rng::with_seed(seed).shuffle(&mut cases);
        }
        folder.batch(id, LONG_NAME, &cases, json!({}));
    }
    folder
}
