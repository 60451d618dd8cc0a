//! The commands that call models, and the library: the real thing against scripted servers.

#[path = "../support/mod.rs"]
mod support;

mod ask;
mod compatibility;
mod completions;
mod dialects;
mod durability;
mod endings;
mod failures;
mod folder;
mod growing;
mod histories;
mod identity;
mod import;
mod inline;
mod library;
mod limit;
mod logprobs;
mod money;
mod moving;
mod native;
mod outages;
mod pages;
mod penalties;
mod prices;
mod prompts;
mod python;
mod records;
mod replay;
mod replies;
mod secrets;
mod server;
mod settings;
mod signals;
mod specs;
mod stories;
mod streaming;
mod studies;
mod study_files;
mod sweeps;
mod thinking;
mod trace;
mod trials;
mod trust;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::http::Server;
use support::openrouter::{Chat, OpenRouter, Play};
use support::{Exits, Ran, batch_files, json_lines};

/// A scratch folder with `ops.json`, and a mock OpenRouter.
struct Lab {
    folder: tempfile::TempDir,
    mock: OpenRouter,
}

/// The text of question `index`, whose result is `(100 + index) * 7`.
fn question(index: usize) -> String {
    format!("What is {} * 7?", 100 + index)
}

impl Lab {
    fn new(questions: usize, script: impl Fn(&Chat) -> Play + Send + Sync + 'static) -> Self {
        let lab = Self { folder: tempfile::tempdir().unwrap(), mock: OpenRouter::playing(script) };
        lab.write_operations(
            (0..questions).map(|i| json!({"operation": question(i), "result": (100 + i) * 7})).collect(),
        );
        lab
    }

    fn solving(questions: usize) -> Self {
        Self::new(questions, |_| Play::Solve)
    }

    fn write_operations(&self, operations: Value) {
        std::fs::write(self.path("ops.json"), operations.to_string()).unwrap();
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// What a command with `--json` prints, and how many calls it made.
    #[track_caller]
    fn ask(&self, words: &str) -> (Value, usize) {
        let before = self.mock.chat_count();
        (self.command(words).arg("--json").exits(0).json(), self.mock.chat_count() - before)
    }

    #[track_caller]
    fn report(&self, more: &str) -> Value {
        self.ask(&format!("report {more}")).0
    }

    /// The rows of `answers`.
    #[track_caller]
    fn answers(&self, more: &str) -> Vec<Value> {
        let lines = self.command(&format!("answers --json {more}")).exits(0).stdout;
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The binary with these words for arguments.
    fn command(&self, words: &str) -> Command {
        let mut command = self.mock.llmcalc(self.folder.path());
        command.args(words.split_whitespace());
        command
    }

    /// `run` on `acme/small`, with short waits between retries.
    fn run(&self, more: &str) -> Command {
        self.command(&format!("run ops.json --model acme/small --retry-delay 0.002 {more}"))
    }

    /// `run` on the API at `/v1` of `server`.
    fn run_on(&self, server: &Server, more: &str) -> Command {
        self.command(&format!("run ops.json --retry-delay 0.002 --base-url {}/v1 {more}", server.url()))
    }

    fn files(&self) -> Vec<PathBuf> {
        batch_files(&self.path("batches"))
    }

    /// The records of every batch, by experiment id.
    fn records(&self) -> Vec<Value> {
        let mut records: Vec<_> = self.files().iter().flat_map(|file| json_lines(file)).collect();
        records.sort_by_key(|record| record["experiment_id"].to_string());
        records
    }

    /// The folders of side files, oldest first.
    fn side_folders(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path("batches/.meta")).into_iter().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        folders.retain(|folder| !folder.ends_with("editions"));
        folders.sort();
        folders
    }

    /// The first batch's journal lines of one type.
    fn journal(&self, kind: &str) -> Vec<Value> {
        json_lines(&self.side_folders()[0].join("calls.jsonl"))
            .into_iter()
            .filter(|line| line["type"] == kind)
            .collect()
    }

    fn manifest(&self, batch: usize) -> Value {
        serde_json::from_slice(&std::fs::read(self.side_folders()[batch].join("manifest.json")).unwrap())
            .unwrap()
    }

    fn status(&self) -> Vec<Value> {
        self.command("status --json").exits(0).json()["batches"].as_array().unwrap().clone()
    }

    /// Asserts that each of `count` questions has one record, right in both modes.
    #[track_caller]
    fn assert_all_right(&self, count: usize) {
        let records = self.records();
        assert_eq!(records.len(), count);
        for (index, record) in records.iter().enumerate() {
            assert_eq!(record["experiment_id"], format!("arith_{:06}", index + 1));
            for mode in ["llm_only", "llm_with_calculator"] {
                assert_eq!(record[format!("{mode}_error")], Value::Null);
                assert_eq!(record[format!("{mode}_result")], record["correct_result"]);
            }
        }
    }
}

/// The values of one field in a list of objects.
fn each(list: &Value, name: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}

/// For each score of a report, how many answers are right and how many it has.
fn tallies(report: &Value) -> Value {
    report["scores"]
        .as_array()
        .unwrap()
        .iter()
        .map(|score| json!([score["right"], score["answers"]]))
        .collect()
}

/// `command` as the last words of a shell's `script`.
fn in_shell(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{script} \"$@\""), "sh"]).arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap());
    shell
}

/// Starts `command` as from a terminal, even if the tests themselves run under `nohup`.
fn spawn(mut command: Command) -> Child {
    #[cfg(unix)]
    #[allow(unsafe_code, reason = "a child inherits an ignored signal, and no shell can undo that")]
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        });
    }
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn finish(child: Child, code: i32) -> Ran {
    Ran::from(&child.wait_with_output().unwrap(), code)
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "the condition never came true");
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// A number from 0 to 1 that depends only on which attempt at which call this is.
fn dice(chat: &Chat, salt: u64) -> f64 {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let mut hasher = DefaultHasher::new();
    (salt, &chat.model, &chat.question, chat.step, chat.repeat).hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

/// A passing fault on this share of attempts.
fn flaky(share: f64) -> impl Fn(&Chat) -> Play {
    use support::faults::Fault::*;
    let faults = [
        Down(500),
        Down(503),
        Down(524),
        Indiscreet,
        ProviderRateLimit(None),
        ErrorInside200,
        ErrorInsideChoice,
        ErrorWithoutDetails,
        PaddingOnly,
        CutJson,
        CutConnection,
        CutStream,
        CutStreamWithDone,
        BrokenStream,
        ErrorInsideStream,
        NoResponse,
    ];
    move |chat| {
        if dice(chat, 0) < share {
            Play::Fail(faults[(dice(chat, 1) * faults.len() as f64) as usize])
        } else {
            Play::Solve
        }
    }
}
