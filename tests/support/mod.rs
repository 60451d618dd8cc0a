//! What the integration tests share.

#![allow(dead_code, unreachable_pub, reason = "each test binary uses its own part")]

pub mod faults;
pub mod http;
pub mod openrouter;
pub mod services;
pub mod stream;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

/// The real binary, in `folder`, with no key or proxy of the developer's.
pub fn llmcalc(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llmcalc"));
    command.current_dir(folder);
    let keys = ["OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"];
    for name in keys.into_iter().chain(["CLICOLOR_FORCE", "LLMCALC_LOG"]) {
        command.env_remove(name);
    }
    command
}

/// Lets `command` find the real binary by its name.
pub fn with_program_on_path(command: &mut Command) -> &mut Command {
    let folder = Path::new(env!("CARGO_BIN_EXE_llmcalc")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap();
    command
        .env("PATH", std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path))).unwrap())
}

/// What a command printed.
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn from(output: &Output, code: i32) -> Self {
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        assert_eq!(output.status.code(), Some(code), "stdout:\n{stdout}\nstderr:\n{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("stdout is JSON")
    }

    /// Asserts that stderr has `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }
}

pub trait Exits {
    /// Runs the command and asserts its exit code.
    fn exits(&mut self, code: i32) -> Ran;
}

impl Exits for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Ran {
        Ran::from(&self.output().expect("the command starts"), code)
    }
}

/// Presses Ctrl-C.
pub fn interrupt(child: &std::process::Child) {
    signal(child, "INT");
}

/// Sends the signal with this name.
pub fn signal(child: &std::process::Child, name: &str) {
    Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).exits(0);
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The lines of a JSONL file.
pub fn json_lines(path: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    text.lines().map(|line| serde_json::from_str(line).expect("the line is JSON")).collect()
}

/// Says that a test is skipped, past the test harness's capture of output.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let _ = writeln!(std::io::stderr(), "skipped {test}: {reason}");
}

/// A file of the public test data, which is kept beside the repository. Without it the test skips.
pub fn public_data(path: &str) -> Option<PathBuf> {
    let path = repository("../shared/data").join(path);
    if !path.exists() {
        skip("the public data is not in ../shared/data");
        return None;
    }
    Some(path)
}

/// A program or a folder that `scripts/test` provides, by its variable, such as `LLMCALC_TEST_PYTHON`.
/// Without it the test skips, or under `LLMCALC_TEST_STRICT` fails.
pub fn program(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).filter(|path| !path.is_empty());
    if path.is_none() {
        assert!(std::env::var_os("LLMCALC_TEST_STRICT").is_none(), "{variable} is not set");
        skip(&format!("{variable} is not set; scripts/test sets it"));
    }
    path.map(PathBuf::from)
}

/// Property tests take the same cases in every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// The record files in a batches folder, oldest first.
pub fn batch_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")).collect();
    files.sort();
    files
}

/// A side file of the batch whose records are at `records`.
pub fn side_file(records: &Path, name: &str) -> PathBuf {
    records.with_file_name(".meta").join(records.file_stem().unwrap()).join(name)
}

/// Every file under `folder`, hidden ones too.
pub fn all_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { all_files(&path) } else { vec![path] }).collect()
}

/// Asserts that the values under each name follow `schema/<name>.schema.json`, by Python's jsonschema.
#[track_caller]
fn assert_follow_schemas(values: &Value) {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, values.to_string()).unwrap();
    Command::new(python).arg(repository("tests/support/validate.py")).arg(file.path()).exits(0);
}

/// Asserts that each of `values` follows `schema/<name>.schema.json`.
#[track_caller]
pub fn assert_follow_schema(name: &str, values: &[Value]) {
    assert_follow_schemas(&json!({name: values}));
}

/// Asserts that a batch's records and side files follow their schemas.
#[track_caller]
pub fn assert_valid_batch(records: &Path) {
    let manifest = std::fs::read(side_file(records, "manifest.json")).unwrap();
    assert_follow_schemas(&json!({
        "record": json_lines(records),
        "journal": json_lines(&side_file(records, "calls.jsonl")),
        "operations": [json_lines(&side_file(records, "operations.jsonl"))],
        "manifest": [serde_json::from_slice::<Value>(&manifest).unwrap()],
    }));
}
