//! llama.cpp, in the process and behind a real llama-server.

#![cfg(feature = "embedded")]

mod converting;
mod daemon;
mod families;
mod hub;
mod notebook;
mod ollama;
mod real;
mod replies;
mod reproducible;
#[path = "../support/mod.rs"]
mod support;
mod thinking;
mod tools;
mod toy;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use support::{Exits, Ran, all_files, assert_valid_batch, batch_files, json_lines, llmcalc, side_file};

/// A scratch folder with its own Hugging Face cache, and no way to the real Hub.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.ask(&["What is 2 + 2?"]);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Sets the questions of the next runs.
    fn ask(&self, questions: &[&str]) {
        let operations: Vec<_> =
            questions.iter().map(|text| json!({"operation": text, "result": 4})).collect();
        fs::write(self.path("operations.json"), Value::from(operations).to_string()).unwrap();
    }

    /// `llmcalc run` with the developer's Hugging Face settings.
    fn run_online(&self) -> Command {
        let mut command = llmcalc(self.0.path());
        // Tests run side by side, and llama.cpp's threads spin while they wait for each other.
        command.args(["run", "operations.json"]).env("LLMCALC_THREADS", "1");
        command
    }

    fn run(&self, model: &str) -> Command {
        let mut command = self.run_online();
        for name in ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_ASSETS_CACHE", "HF_TOKEN_PATH"] {
            command.env_remove(name);
        }
        command.env("HF_HOME", self.path("hf")).env("HF_HUB_OFFLINE", "1");
        command.args(["--model", model, "--modes", "llm-only"]);
        command
    }

    /// Runs `command` to success, checks every line against its schema, and takes the batch away.
    #[track_caller]
    fn batch(&self, command: &mut Command) -> Batch {
        let folder = self.path("batches");
        let _ = fs::remove_dir_all(&folder);
        let ran = command.exits(0);
        let [file] = &batch_files(&folder)[..] else { panic!("not one batch:\n{}", ran.stderr) };
        assert_valid_batch(file);
        let mut records = json_lines(file);
        records.sort_by_key(|record| record["experiment_id"].to_string());
        let mut calls = json_lines(&side_file(file, "calls.jsonl"));
        calls.retain(|line| line["type"] == "call");
        let manifest = serde_json::from_slice(&fs::read(side_file(file, "manifest.json")).unwrap()).unwrap();
        Batch { ran, records, calls, manifest }
    }

    /// The one converted file in this desk's cache whose name ends in `quantization`.
    fn converted(&self, quantization: &str) -> PathBuf {
        let mut files = all_files(&self.path("hf/assets/llmcalc/models"));
        files.retain(|file| file.to_string_lossy().ends_with(&format!("-{quantization}.gguf")));
        assert_eq!(files.len(), 1, "{files:?}");
        files.remove(0)
    }
}

struct Batch {
    ran: Ran,
    /// In the order of the questions.
    records: Vec<Value>,
    calls: Vec<Value>,
    manifest: Value,
}

impl Batch {
    fn column(&self, name: &str) -> Value {
        self.records.iter().map(|record| record[name].clone()).collect()
    }
}

fn digest<D: sha2::Digest>(bytes: &[u8]) -> String {
    D::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
