//! The samples of lm-evaluation-harness: `samples_TASK_STAMP.jsonl`, beside the `results_STAMP.json` that names the
//! model.

use std::collections::HashMap;

use chrono::DateTime;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Fields, Log, LoggedCall, id_text, parse, row, verdict};
use crate::error::{Error, Result};
use crate::model::{Message, Reply, Sampling};
use crate::operations::{Input, ReadOptions};

/// The part of a line that must keep every digit. A question has a line for each of its task's filters.
#[derive(Deserialize)]
struct Question {
    doc: Fields,
    target: Box<RawValue>,
}

pub(super) fn is_samples(text: &str) -> bool {
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    parse::<Fields>(first).is_ok_and(|line| line.contains_key("doc_id") && line.contains_key("resps"))
}

pub(super) fn read(input: &Input, text: &str, options: &ReadOptions) -> Result<Log> {
    let mut log = Log::new(input, "lm-eval");
    let (task, results) = task_and_results(input)?;
    let (mut table, mut calls, mut numbers) = (String::new(), Vec::<Vec<LoggedCall>>::new(), HashMap::new());
    // The table has a line for each of the file's, so that an error names the right one.
    for (line, place) in text.lines().zip(1..) {
        let refuse = |problem: &str| Error::input(format!("{}:{place}: {problem}", input.name));
        if !line.trim().is_empty() {
            let damaged = |cause| refuse(&format!("the line is damaged ({cause}); restore it or remove it"));
            let Question { mut doc, target } = parse(line).map_err(damaged)?;
            let sample: Value = parse(line).map_err(damaged)?;
            let doc_id = id_text(&sample["doc_id"]);
            let number = *numbers.entry(doc_id.clone()).or_insert(calls.len());
            if number == calls.len() {
                let (messages, sampling) = request(&sample["arguments"]);
                let replies = replies(&sample["resps"]).ok_or_else(|| {
                    refuse("its task scores by log-likelihood, so no model wrote a reply; import a generate_until task")
                })?;
                let call = |reply| LoggedCall { messages: messages.clone(), ..LoggedCall::new(Ok(reply)) };
                calls.push(replies.into_iter().map(call).collect());
                log.sampling = sampling;
                doc.retain(|name, value| {
                    value.get() != target.get() || options.result_field.as_ref() == Some(name)
                });
                doc.insert("target".into(), target);
                table += &row(doc, &format!("{}-{doc_id}", task.as_deref().unwrap_or("doc")), number);
            }
            // With repeats, a score may be that of a vote among the replies.
            if let [only] = &mut calls[number][..] {
                only.verdicts.extend(verdicts(&sample));
            }
        }
        table.push('\n');
    }
    describe(&mut log, task.as_deref(), &results);
    log.add_rows(&table, &calls, results["model_name"].as_str().filter(|name| !name.is_empty()), options)?;
    Ok(log)
}

/// The task in the file's name, and the results with the same stamp, or null.
fn task_and_results(input: &Input) -> Result<(Option<String>, Value)> {
    let stem = input.path.file_stem().unwrap_or_default().to_string_lossy();
    let Some((task, stamp)) = stem.strip_prefix("samples_").and_then(|rest| rest.rsplit_once('_')) else {
        return Ok((None, Value::Null));
    };
    let path = input.path.with_file_name(format!("results_{stamp}.json"));
    if !path.exists() {
        return Ok((Some(task.into()), Value::Null));
    }
    let results = parse(&Input::open(&path)?.text(&ReadOptions::default())?).map_err(|cause| {
        Error::input(format!(
            "{}: {cause}; restore the file, or move it away and give --model",
            path.display()
        ))
    })?;
    Ok((Some(task.into()), results))
}

/// Takes single fields of `results`, since others hold the server's address and its key.
fn describe(log: &mut Log, task: Option<&str>, results: &Value) {
    let config = &results["configs"][task.unwrap_or_default()];
    log.origin.version = results["lm_eval_version"].as_str().map(String::from);
    log.time = results["date"].as_f64().and_then(|seconds| DateTime::from_timestamp(seconds as i64, 0));
    log.tags.extend(task.map(|task| ("task".into(), task.into())));
    log.tags.extend(config["num_fewshot"].as_u64().map(|shots| ("shots".into(), shots.to_string())));
    for (from, name) in [
        (config, "description"),
        (config, "doc_to_text"),
        (results, "system_instruction"),
        (results, "chat_template_sha"),
        (results, "fewshot_as_multiturn"),
    ] {
        // A function is logged with its address in memory, which differs from run to run.
        let is_told = |value: &&Value| {
            !value.is_null() && !value.as_str().is_some_and(|it| it.starts_with("<function"))
        };
        log.origin.settings.extend(from.get(name).filter(is_told).map(|value| (name.into(), value.clone())));
    }
    log.sampling.completion &= results["chat_template_sha"].is_null();
}

/// `None` unless they are all text.
fn replies(responses: &Value) -> Option<Vec<Reply>> {
    let [repeats] = &responses.as_array()?[..] else { return None };
    let reply = |text: &Value| Some(Reply { content: text.as_str()?.into(), ..Reply::default() });
    repeats.as_array().map_or_else(|| Some(vec![reply(repeats)?]), |all| all.iter().map(reply).collect())
}

/// Older releases log the arguments as a list.
fn request(arguments: &Value) -> (Vec<Message>, Sampling) {
    let argument = |at: usize| {
        arguments.get(0).map_or(&arguments["gen_args_0"][format!("arg_{at}")], |first| &first[at])
    };
    let (prompt, given) = (argument(0), argument(1));
    // What goes to a chat API is logged as JSON text in a list.
    let chat = prompt[0].as_str().and_then(|json| serde_json::from_str(json).ok());
    let messages = chat.or_else(|| Some(vec![Message::new("user", prompt.as_str()?)]));
    let count = |name: &str| u32::try_from(given[name].as_u64()?).ok();
    let sampling = Sampling {
        temperature: given["temperature"].as_f64().or((given["do_sample"] == json!(false)).then_some(0.0)),
        top_p: given["top_p"].as_f64(),
        top_k: count("top_k"),
        min_p: given["min_p"].as_f64(),
        max_tokens: ["max_gen_toks", "max_new_tokens", "max_tokens"].into_iter().find_map(count).unwrap_or(0),
        stop: Vec::deserialize(&given["until"]).unwrap_or_default(),
        completion: prompt.is_string(),
        ..Sampling::default()
    };
    (messages.unwrap_or_default(), sampling)
}

/// Each is named for its metric and its filter, as in lm-eval's results.
fn verdicts(sample: &Value) -> Vec<(String, bool)> {
    let metrics = Vec::deserialize(&sample["metrics"]).unwrap_or_else(|_| vec!["exact_match"]);
    let filter = sample["filter"].as_str().filter(|filter| *filter != "none");
    let name = |metric: &str| filter.map_or(metric.into(), |filter| format!("{metric},{filter}"));
    metrics
        .into_iter()
        .filter_map(|metric| Some((name(metric), verdict(&sample[metric].to_string())?)))
        .collect()
}
