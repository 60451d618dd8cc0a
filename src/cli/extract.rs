//! `llmcalc extract`.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write};

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::output;
use crate::error::{Error, Result};
use crate::reply::{Rule, extract, extract_with_tags};

/// The most bytes in one reply, or in one line of JSON.
const MAX_INPUT: u64 = 64 << 20;

/// Take the number out of a model's reply, read from stdin.
///
/// It prints the number as an exact decimal or as a/b, or "null" if the rule finds none.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echo 'It is 3.14 (to 2 decimal places).' | llmcalc extract --rule stated"
)]
pub(super) struct Args {
    /// Which number to take
    #[arg(long, value_enum, default_value_t = Rule::Stated)]
    rule: Rule,

    /// The question that the reply answers, which helps the rule "stated"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "json")]
    question: Option<String>,

    /// Read one {"answer", "question", "tags"} object a line, and print one {"value"} a line
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
struct Line<'a> {
    /// It must be there, but is null in a batch where a mode failed.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    answer: Option<Cow<'a, str>>,
    #[serde(borrow)]
    question: Option<Cow<'a, str>>,
    /// An object, or its JSON as an export's details have it. Anything else holds no tags.
    #[serde(default)]
    tags: Value,
}

pub(super) fn run(args: Args) -> Result<()> {
    if io::stdin().is_terminal() {
        output::note("reading from the keyboard; end with Ctrl-D");
    }
    if args.json {
        return lines(args.rule);
    }
    let mut reply = Vec::new();
    within_limit(io::stdin().take(MAX_INPUT + 1).read_to_end(&mut reply), "stdin")?;
    match extract(args.rule, &String::from_utf8_lossy(&reply), args.question.as_deref()) {
        Some(number) => output::print(number),
        None => output::print("null"),
    }
}

fn lines(rule: Rule) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, io::stdin());
    let mut out = BufWriter::new(io::stdout().lock());
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        let place = format_args!("stdin:{number}");
        if within_limit(input.by_ref().take(MAX_INPUT + 1).read_until(b'\n', &mut bytes), place)? == 0 {
            break;
        }
        let (text, _) = UTF_8.decode_with_bom_removal(&bytes);
        let text = text.trim();
        let mut written = Ok(());
        if !text.is_empty() {
            let line = parse(text).map_err(|cause| {
                Error::input(format!(
                    "{place}: {cause}; write one object a line, such as {{\"answer\": \"It is 42.\"}}"
                ))
            })?;
            let tags = match line.tags {
                Value::Object(tags) => tags,
                Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
                _ => Map::new(),
            };
            let question = line.question.as_deref();
            let value = line.answer.and_then(|answer| extract_with_tags(rule, &answer, question, &tags));
            written = writeln!(out, "{}", json!({ "value": value }));
        }
        // A program that sends a line and waits for its value gets it before this waits in turn.
        if !input.buffer().contains(&b'\n') {
            written = written.and_then(|()| out.flush());
        }
        if written.is_err() {
            return output::written(written);
        }
    }
    output::written(out.flush())
}

fn parse(text: &str) -> std::result::Result<Line<'_>, String> {
    if !text.starts_with('{') {
        return Err("not a JSON object".into());
    }
    serde_json::from_str(text)
        .map_err(|cause| crate::text::excerpt(&cause.to_string().replace(" line 1 ", " "), 120))
}

fn within_limit(read: io::Result<usize>, place: impl std::fmt::Display) -> Result<usize> {
    match read.map_err(|cause| Error::reading("stdin".as_ref(), cause))? {
        length if length as u64 > MAX_INPUT => {
            Err(Error::input(format!("{place}: longer than 64 MiB; give one reply at a time")))
        }
        length => Ok(length),
    }
}
