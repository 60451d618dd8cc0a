//! Operations files: reading, checking and generating them, and checking batches.

mod batches;
mod binary;
mod check;
mod context;
mod generate;
mod json;
mod limits;
mod ready_made;
mod results;
mod shapes;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod whitespace;

use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use support::{Exits, Ran, llmcalc};

/// A scratch folder to run the command in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, content);
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// Runs `arguments`, which spaces separate, and asserts the exit code.
    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> Ran {
        llmcalc(self.path()).args(arguments.split_whitespace()).exits(code)
    }

    #[track_caller]
    fn pipe(&self, input: &[u8], arguments: &str, code: i32) -> Ran {
        let mut command = llmcalc(self.path());
        command
            .args(arguments.split_whitespace())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), input).unwrap();
        Ran::from(&child.wait_with_output().unwrap(), code)
    }
}

/// What `check --json` prints for a file called `ops` that holds `content`.
#[track_caller]
fn checked(content: impl AsRef<[u8]>, flags: &str) -> Value {
    Folder::with("ops", content).run(&format!("check ops --json {flags}"), 0).json()
}

/// What `check` says of a file called `ops` that it refuses.
#[track_caller]
fn refused(content: impl AsRef<[u8]>) -> Ran {
    Folder::with("ops", content).run("check ops", 2)
}

/// One field of each object in a list, as text.
fn column(list: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    list.as_array().unwrap().iter().map(|object| text(&object[field])).collect()
}

/// Each question and result of a `check --json` document, as `question => result`.
fn pairs(document: &Value) -> Vec<String> {
    let [questions, results] = ["operation", "result"].map(|field| column(&document["operations"], field));
    questions.iter().zip(results).map(|(question, result)| format!("{question} => {result}")).collect()
}

/// The warnings of a `check --json` document that have `word` in them.
fn warnings<'a>(document: &'a Value, word: &str) -> Vec<&'a str> {
    let all = document["warnings"].as_array().unwrap().iter().map(|warning| warning.as_str().unwrap());
    all.filter(|warning| warning.contains(word)).collect()
}

/// The tags of the operations in `content`, which `generate whitespace` passes on.
#[track_caller]
fn tags(content: impl AsRef<[u8]>) -> Vec<Value> {
    let twins = Folder::with("ops", content).run("generate whitespace ops", 0).json();
    let own = |operation: &Value| {
        let mut tags = operation["tags"].clone();
        tags.as_object_mut().unwrap().retain(|name, _| name != "variant" && name != "pair");
        tags
    };
    twins.as_array().unwrap().iter().step_by(2).map(own).collect()
}
