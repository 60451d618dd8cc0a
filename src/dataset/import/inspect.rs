//! Inspect's logs: a `.eval` archive with a member for each sample, or the same as one `.json`.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufReader, Read};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};
use zip::ZipArchive;

use super::{Fields, Log, LoggedCall, id_text, parse, row, verdict};
use crate::error::{Error, Result};
use crate::model::{ErrorCode, Message, Reply, Sampling, Usage};
use crate::operations::{Input, ReadOptions};

/// The most bytes that one member may unpack to.
const MEMBER_BYTES: u64 = 1 << 30;
/// Longer metadata is no label, but such as a worked solution.
const LONGEST_TAG: usize = 60;

#[derive(Deserialize)]
struct Document {
    eval: Value,
    #[serde(default)]
    plan: Value,
    samples: Option<Vec<Sample>>,
}

/// Inspect's format is not frozen, so only what is needed is read, and most of it loosely.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sample {
    id: Value,
    epoch: u32,
    input: Value,
    target: Value,
    messages: Vec<Value>,
    output: Value,
    scores: Option<BTreeMap<String, Value>>,
    metadata: Option<Map<String, Value>>,
    started_at: Option<DateTime<Utc>>,
    limit: Value,
    invalidation: Value,
    attachments: HashMap<String, String>,
}

fn damaged(input: &Input, cause: impl std::fmt::Display) -> Error {
    Error::input(format!(
        "{}: the log is damaged ({cause}); copy it again, or mend it with `inspect log`",
        input.name
    ))
}

pub(super) fn is_log(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(rename = "eval")]
        _eval: IgnoredAny,
    }
    parse::<Outline>(text).is_ok()
}

pub(super) fn read_json(input: &Input, text: &str, options: &ReadOptions) -> Result<Log> {
    read(input, parse(text).map_err(|cause| damaged(input, cause))?, options)
}

/// `None` unless it is an archive of Inspect's.
pub(super) fn read_archive(input: &Input, options: &ReadOptions) -> Result<Option<Log>> {
    let file = File::open(&input.path).map_err(|cause| Error::reading(&input.path, cause))?;
    let mut archive = match ZipArchive::new(BufReader::new(file)) {
        Ok(archive) => archive,
        Err(cause) if input.name.ends_with(".eval") => return Err(damaged(input, cause)),
        Err(_) => return Ok(None),
    };
    // A log has no header until its run has ended.
    let start =
        ["header.json", "_journal/start.json"].into_iter().find_map(|name| archive.index_for_name(name));
    let Some(start) = start else { return Ok(None) };
    let mut document: Document = member(&mut archive, start).map_err(|cause| damaged(input, cause))?;
    let mut samples = Vec::new();
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).and_then(|name| name.ok()).unwrap_or_default().into_owned();
        if name.starts_with("samples/") && name.ends_with(".json") {
            samples.push(
                member(&mut archive, index).map_err(|cause| damaged(input, format!("{name}: {cause}")))?,
            );
        }
    }
    document.samples = Some(samples);
    read(input, document, options).map(Some)
}

fn member<T: DeserializeOwned>(archive: &mut ZipArchive<BufReader<File>>, index: usize) -> io::Result<T> {
    Ok(parse(&io::read_to_string(archive.by_index(index)?.take(MEMBER_BYTES))?)?)
}

fn read(input: &Input, Document { eval, plan, samples }: Document, options: &ReadOptions) -> Result<Log> {
    let mut samples = samples.unwrap_or_default();
    samples.retain(|sample| sample.invalidation.is_null());
    samples.sort_by_cached_key(|sample| (sample.epoch, sample.id.as_i64(), sample.id.to_string()));
    if samples.is_empty() {
        return Err(Error::input(format!("{}: the log has no samples; write one with them", input.name)));
    }
    if samples.iter().flat_map(|sample| &sample.messages).any(|message| message["role"] == "tool") {
        return Err(Error::input(format!(
            "{}: its model used tools, so it answered neither alone nor with llmcalc's calculator; to score the final \
             replies all the same, save them as a table, and import that with --answer-field",
            input.name
        )));
    }
    let task = eval["task"].as_str().and_then(|task| task.rsplit('/').next()).unwrap_or("task");
    let mut log = Log::new(input, "inspect");
    log.origin.version = eval["packages"]["inspect_ai"].as_str().map(String::from);
    log.time = eval["created"].as_str().and_then(|time| time.parse().ok());
    log.sampling = sampling([&plan["config"], &eval["model_generate_config"]]);
    log.tags.insert("task".into(), task.into());
    let rows = samples.iter().enumerate().map(|(number, sample)| {
        let id = id_text(&sample.id);
        row(sample.fields(), &format!("{task}-{id}"), number)
    });
    let table = format!("[{}]", Vec::from_iter(rows).join(","));
    let calls: Vec<_> = samples.iter().map(|sample| vec![sample.call()]).collect();
    log.add_rows(&table, &calls, eval["model"].as_str(), options)?;
    Ok(log)
}

/// The first of `configs` that has a setting gives it.
fn sampling(configs: [&Value; 2]) -> Sampling {
    let get = |name: &str| configs.iter().map(|config| &config[name]).find(|value| !value.is_null());
    let count = |name: &str| u32::try_from(get(name)?.as_u64()?).ok();
    Sampling {
        temperature: get("temperature").and_then(Value::as_f64),
        top_p: get("top_p").and_then(Value::as_f64),
        top_k: count("top_k"),
        max_tokens: count("max_tokens").unwrap_or(0),
        reasoning_effort: get("reasoning_effort").and_then(Value::as_str).map(String::from),
        thinking_budget: count("reasoning_tokens"),
        stop: get("stop_seqs").and_then(|stop| Vec::deserialize(stop).ok()).unwrap_or_default(),
        ..Sampling::default()
    }
}

impl Sample {
    /// A long text may stand among the attachments.
    fn resolved<'a>(&'a self, text: &'a Value) -> Option<&'a str> {
        let text = text.as_str()?;
        let attached = text.strip_prefix("attachment://").and_then(|hash| self.attachments.get(hash));
        Some(attached.map_or(text, String::as_str))
    }

    /// Content is a text, or a list of parts.
    fn text(&self, content: &Value) -> String {
        let parts = content.as_array().into_iter().flatten().filter_map(|part| self.resolved(&part["text"]));
        self.resolved(content).map_or_else(|| Vec::from_iter(parts).join("\n"), String::from)
    }

    fn reasoning(&self, content: &Value) -> Option<String> {
        let parts = content.as_array()?.iter();
        let readable = |part: &'_ Value| if part["redacted"] == true { "summary" } else { "reasoning" };
        let texts: Vec<_> = parts.filter_map(|part| self.resolved(&part[readable(part)])).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    /// Its question is the user's last message, if it is a chat.
    fn fields(&self) -> Fields {
        let asking =
            self.input.as_array().and_then(|chat| chat.iter().rfind(|message| message["role"] == "user"));
        let question = self.text(asking.map_or(&self.input, |message| &message["content"]));
        let mut tags = self.metadata.clone().unwrap_or_default();
        tags.retain(|_, value| {
            !value.is_array() && !value.is_object() && value.to_string().len() <= LONGEST_TAG
        });
        let fields = [("input", json!(question)), ("target", self.target.clone()), ("tags", tags.into())];
        fields
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), to_raw_value(&value).ok()?)))
            .collect()
    }

    fn call(&self) -> LoggedCall {
        let is_generated = |message: &&Value| message["source"] == "generate";
        // The output's time and tokens are those of the last call alone.
        let whole =
            if self.messages.iter().filter(is_generated).count() > 1 { &Value::Null } else { &self.output };
        let sent = self.messages.iter().take_while(|message| !is_generated(message));
        let message = |message: &Value| {
            Message::new(message["role"].as_str().unwrap_or_default(), self.text(&message["content"]))
        };
        let scores = self.scores.iter().flatten();
        let verdicts =
            scores.filter_map(|(name, score)| Some((name.clone(), verdict(&score["value"].to_string())?)));
        LoggedCall {
            outcome: self.outcome(&whole["usage"]),
            messages: sent.map(message).collect(),
            started: self.started_at,
            latency_seconds: whole["time"].as_f64().filter(|seconds| *seconds >= 0.0),
            // Inspect works it out from a table of prices.
            assumed_cost: whole["usage"]["total_cost"].as_f64(),
            verdicts: verdicts.collect(),
        }
    }

    fn outcome(&self, usage: &Value) -> std::result::Result<Reply, ErrorCode> {
        let Some(choice) = self.output["choices"].get(0) else {
            return Err(match self.limit["type"].as_str() {
                Some("token" | "context") => ErrorCode::Truncated,
                Some("time" | "working") => ErrorCode::Timeout,
                _ => ErrorCode::ServerError,
            });
        };
        let content = &choice["message"]["content"];
        let prompt = ["input_tokens", "input_tokens_cache_read", "input_tokens_cache_write"];
        Ok(Reply {
            content: self.text(content),
            reasoning: self.reasoning(content),
            finish_reason: choice["stop_reason"]
                .as_str()
                .filter(|reason| *reason != "unknown")
                .map(String::from),
            usage: Usage {
                prompt_tokens: prompt
                    .iter()
                    .filter_map(|name| usage[name].as_u64())
                    .reduce(u64::saturating_add),
                completion_tokens: usage["output_tokens"].as_u64(),
                total_tokens: usage["total_tokens"].as_u64(),
                reasoning_tokens: usage["reasoning_tokens"].as_u64(),
                cost: None,
            },
            ..Reply::default()
        })
    }
}
