//! Making batches of the replies that another tool has logged. A file for each format gives a [`Log`], and
//! [`store`] adds what the folder lacks of it.

mod inspect;
mod lm_eval;
mod store;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

pub(crate) use self::store::{Imported, store};
use crate::batch::Origin;
use crate::error::{Error, Result};
use crate::model::{ErrorCode, Message, Reply, Sampling};
use crate::operations::{self, Input, Operation, ReadOptions};
use crate::text::hex;

/// What one file has.
pub(crate) struct Log {
    /// What messages call it.
    name: String,
    origin: Origin,
    /// When its run began.
    time: Option<DateTime<Utc>>,
    sampling: Sampling,
    /// They become run tags.
    tags: BTreeMap<String, String>,
    answers: Vec<Logged>,
    pub(crate) warnings: Vec<String>,
}

/// One answer in a log.
struct Logged {
    model: Option<String>,
    operation: Operation,
    call: LoggedCall,
}

#[derive(Clone)]
struct LoggedCall {
    /// Another tool's words for a failure may hold an address or a key, so only its kind is kept.
    outcome: std::result::Result<Reply, ErrorCode>,
    /// As they were sent, if the log has them.
    messages: Vec<Message>,
    started: Option<DateTime<Utc>>,
    latency_seconds: Option<f64>,
    assumed_cost: Option<f64>,
    /// Whether each of the tool's scorers called the reply right. No batch holds these.
    verdicts: Vec<(String, bool)>,
}

impl LoggedCall {
    fn new(outcome: std::result::Result<Reply, ErrorCode>) -> Self {
        Self {
            outcome,
            messages: Vec::new(),
            started: None,
            latency_seconds: None,
            assumed_cost: None,
            verdicts: Vec::new(),
        }
    }
}

impl Log {
    /// Reads a table if `options` name its field of replies, and else a log of lm-evaluation-harness or Inspect.
    pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let input = Input::open(path)?;
        if options.answer_field.is_some() {
            return table::read(&input, options);
        }
        let unknown = || {
            Error::input(format!(
                "{}: this is no log of Inspect, and no samples_*.jsonl as `lm_eval --log_samples` writes them; \
                 for a table, name the field that holds the replies with --answer-field",
                input.name
            ))
        };
        if let Some(log) = inspect::read_archive(&input, options)? {
            return Ok(log);
        }
        let text = input.text(options).map_err(|_| unknown())?;
        if lm_eval::is_samples(&text) {
            lm_eval::read(&input, &text, options)
        } else if inspect::is_log(&text) {
            inspect::read_json(&input, &text, options)
        } else {
            Err(unknown())
        }
    }

    /// One that has nothing yet.
    fn new(input: &Input, tool: &str) -> Self {
        let file = Path::new(&input.name).file_name().unwrap_or_default().to_string_lossy().into();
        Self {
            name: input.name.clone(),
            origin: Origin {
                tool: tool.into(),
                version: None,
                file,
                sample: 0,
                settings: Default::default(),
            },
            time: None,
            sampling: Sampling::default(),
            tags: BTreeMap::new(),
            answers: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Has the one reader of tables find the questions and the results in `table`, which is JSON made of [`row`]s,
    /// and gives each the `calls` with its row's number.
    fn add_rows(
        &mut self,
        table: &str,
        calls: &[Vec<LoggedCall>],
        model: Option<&str>,
        options: &ReadOptions,
    ) -> Result<()> {
        let mut options = options.clone();
        options.answer_field = Some(ROW_NUMBER.into());
        options.result_field.get_or_insert_with(|| "target".into());
        let loaded = operations::read_json(&self.name, table, &options)?;
        self.warnings.extend(loaded.warnings);
        for (operation, row) in loaded.operations.into_iter().zip(loaded.replies) {
            let own = row.text.and_then(|number| calls.get(number.parse::<usize>().ok()?));
            for call in own.into_iter().flatten().cloned() {
                self.answers.push(Logged {
                    model: model.map(without_path),
                    operation: operation.clone(),
                    call,
                });
            }
        }
        Ok(())
    }

    /// Gives all its answers to `model` if one is named, and adds `tags` to its run tags.
    pub(crate) fn describe(&mut self, model: Option<&str>, tags: impl Iterator<Item = (String, String)>) {
        self.tags.extend(tags);
        if let Some(model) = model {
            self.answers.iter_mut().for_each(|answer| answer.model = Some(model.into()));
        }
        if self.answers.iter().all(|answer| answer.model.is_some()) {
            return;
        }
        // A name that comes from the replies pools no two models, whatever their files are called.
        let mut hash = Sha256::new();
        for Logged { operation, call, .. } in &self.answers {
            let reply = call.outcome.as_ref().ok().map(|reply| &reply.content);
            hash.update(json!([operation.question, reply]).to_string());
        }
        let name = format!("unnamed-{}", hex(&hash.finalize()[..4]));
        for answer in &mut self.answers {
            answer.model.get_or_insert_with(|| name.clone());
        }
        self.warnings.push(format!(
            "{}: it does not say which model replied, so that is called {name}; to name it, give --model",
            self.name
        ));
    }
}

/// The logs that `path` stands for: those anywhere in a folder, the samples beside lm-eval's results, or else itself.
pub(crate) fn logs_at(path: &Path) -> Result<Vec<PathBuf>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let own = name(path);
    let stamp = own.strip_prefix("results_").and_then(|rest| rest.strip_suffix(".json"));
    let folder = match stamp {
        _ if path.is_dir() => path,
        Some(_) => &Path::new(".").join(path).with_file_name(""),
        None => return Ok(vec![path.into()]),
    };
    let is_log = |name: &str| match stamp {
        Some(stamp) => name.starts_with("samples_") && name.ends_with(&format!("_{stamp}.jsonl")),
        // The names of Inspect's logs begin with their date.
        None => {
            (name.starts_with("samples_") && name.ends_with(".jsonl"))
                || name.ends_with(".eval")
                || (name.starts_with(|c: char| c.is_ascii_digit()) && name.ends_with(".json"))
        }
    };
    let mut logs = Vec::new();
    let depth = if stamp.is_some() { 1 } else { usize::MAX };
    for entry in WalkDir::new(folder).max_depth(depth).sort_by_file_name() {
        let file = entry.map_err(|cause| Error::reading(folder, cause))?.into_path();
        if is_log(&name(&file)) {
            logs.push(file);
        }
    }
    match logs[..] {
        [] if path.is_dir() => Err(Error::input(format!(
            "{}: there is no samples_*.jsonl of lm-eval in it, and no log of Inspect; name a file",
            path.display()
        ))),
        [] => Ok(vec![path.into()]),
        _ => Ok(logs),
    }
}

const ROW_NUMBER: &str = "row number";

/// The fields of a row of a table. They stay JSON text, so that a long number keeps its digits.
type Fields = BTreeMap<String, Box<RawValue>>;

fn row(mut fields: Fields, id: &str, number: usize) -> String {
    for (name, value) in [("id", json!(id)), (ROW_NUMBER, number.into())] {
        fields.extend(serde_json::value::to_raw_value(&value).map(|json| (name.into(), json)));
    }
    serde_json::to_string(&fields).unwrap_or_default()
}

fn id_text(id: &serde_json::Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}

/// Python writes `NaN` into JSON too.
fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&operations::strict_json(json)))
}

/// Whether a score calls a reply right, unless it is partial or no verdict at all.
fn verdict(score: &str) -> Option<bool> {
    match &*score.trim().trim_matches('"').to_lowercase() {
        "1" | "1.0" | "true" | "c" | "yes" | "correct" | "right" | "pass" => Some(true),
        "0" | "0.0" | "false" | "i" | "n" | "no" | "incorrect" | "wrong" | "fail" => Some(false),
        _ => None,
    }
}

/// A local model is often named by its folder, and no batch holds a path.
fn without_path(model: &str) -> String {
    let parts: Vec<_> = model.trim_end_matches(['/', '\\']).split(['/', '\\']).collect();
    let is_path = model.contains('\\') || parts.iter().any(|part| ["", ".", "..", "~"].contains(part));
    // Two runs may each have a `checkpoint-500`.
    let own = if parts[parts.len() - 1].starts_with("checkpoint") { 2 } else { 1 };
    if is_path { parts[parts.len().saturating_sub(own)..].join("/") } else { model.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_keeps_its_name_and_loses_its_path() {
        for (logged, name) in [
            ("openrouter/acme/small", "openrouter/acme/small"),
            ("/home/ann/models/small/", "small"),
            ("hf//home/ann/small", "small"),
            (r"C:\models\small", "small"),
            ("./runs/lora/checkpoint-500", "lora/checkpoint-500"),
        ] {
            assert_eq!(without_path(logged), name);
        }
    }
}
