//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use encoding_rs::Encoding;

use super::output;
use crate::analysis::{Condition, Options, Tolerance};
use crate::batch::MAX_CONCURRENCY;
use crate::error::{Error, Result};
use crate::model::{Backend, Target};
use crate::number::lexer::DecimalMark;
use crate::operations::ReadOptions;
use crate::reply::Rule;
use crate::run::{Destination, Limits};

#[derive(clap::Args)]
pub(super) struct Batches {
    /// The folder of batches
    #[arg(long = "batches", value_name = "DIR", default_value = "batches")]
    pub(super) folder: PathBuf,
}

impl Batches {
    /// A command line for this folder, ready to paste.
    pub(super) fn command(&self, words: &str) -> String {
        let folder = self.folder.to_string_lossy();
        match &*folder {
            "batches" => format!("llmcalc {words}"),
            _ if folder.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) => {
                format!("llmcalc {words} --batches {folder}")
            }
            _ => format!("llmcalc {words} --batches '{}'", folder.replace('\'', "'\\''")),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub(super) struct Models {
    /// An OpenRouter name, hf:OWNER/REPO[:QUANT], a .gguf file, a ./folder, or a model on
    /// --base-url [default: SmolLM2-360M-Instruct, in the process]
    #[arg(long = "model", value_name = "MODEL")]
    names: Vec<String>,
    /// A running llama-server or other OpenAI-compatible server, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds that server's key
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
}

impl Models {
    pub(super) fn targets(&self) -> Result<Vec<Target>> {
        if self.api_key_env.is_some() && self.base_url.is_none() {
            return Err(Error::input(
                "--api-key-env goes with --base-url; OpenRouter's key is read from OPENROUTER_API_KEY",
            ));
        }
        let targets = Target::all(&self.names, self.base_url.as_deref(), self.api_key_env.as_deref())?;
        for local in
            targets.iter().filter(|target| self.base_url.is_some() && target.backend() == Backend::Embedded)
        {
            output::warning(format_args!("{} runs in the process, and not on --base-url", local.label()));
        }
        Ok(targets)
    }

    /// For a command that takes one model at most.
    pub(super) fn destination(&self) -> Result<Destination> {
        if self.names.len() > 1 {
            return Err(Error::input("this takes one --model at most"));
        }
        Ok(Destination {
            model: self.names.first().cloned(),
            base_url: self.base_url.clone(),
            api_key_env: self.api_key_env.clone(),
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pace and money")]
pub(super) struct Pace {
    /// The most calls at once to each model; 1 measures a lone call's latency [default: what suits
    /// the backend]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_CONCURRENCY as i64))]
    concurrency: Option<u32>,
    /// The most calls a minute, to all models together
    #[arg(long, value_name = "N", value_parser = positive)]
    rpm: Option<f64>,
    /// Stop when this much is spent on all models together, before any resume and after
    #[arg(long, value_name = "USD", value_parser = amount)]
    max_cost: Option<f64>,
    /// How long one call may take [default: 600, or a day in the process]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    timeout: Option<f64>,
    /// How often a call is tried again after a passing fault [default: 11]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1000))]
    retries: Option<u32>,
    /// The wait before the first retry, which then doubles, up to 32 times this [default: 0.25]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    retry_delay: Option<f64>,
    /// How long to wait for a service that has answered before and now fails every call [default: 1800]
    #[arg(long, value_name = "SECONDS", value_parser = amount)]
    max_outage: Option<f64>,
}

impl Pace {
    pub(super) fn limits(&self) -> Limits {
        Limits {
            concurrency: self.concurrency.map(|calls| calls as usize),
            timeout: self.timeout.map(Duration::from_secs_f64),
            rpm: self.rpm,
            max_cost: self.max_cost,
            retries: self.retries,
            retry_delay: self.retry_delay.map(Duration::from_secs_f64),
            max_outage: self.max_outage.map(Duration::from_secs_f64),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading operations")]
pub(super) struct Reading {
    /// The field or column that holds the question, if it has an unusual name; a dot reaches inside it
    #[arg(long, value_name = "NAME")]
    question_field: Option<String>,
    /// The field or column that holds the correct result, if it has an unusual name, such as reward.value
    #[arg(long, value_name = "NAME")]
    result_field: Option<String>,
    /// A field, such as a table or a passage, that goes before the question; repeat it for more, or give
    /// "none" to leave out those with the usual names
    #[arg(long = "context-field", value_name = "NAME")]
    context_fields: Vec<String>,
    /// Keep "Q: … A:" and "Question: … Answer:" around questions
    #[arg(long)]
    keep_wrappers: bool,
    /// What starts the decimals in results, which settles what 1,234 means
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// The sheet of a workbook, or the list in a JSON object, if there are several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Leave out, and list, the rows that have no usable result
    #[arg(long)]
    skip_unreadable: bool,
    /// The encoding of text that is not Unicode, such as macintosh or shift_jis [default: windows-1252]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

impl Reading {
    pub(super) fn options(&self) -> ReadOptions {
        ReadOptions {
            question_field: self.question_field.clone(),
            result_field: self.result_field.clone(),
            context_fields: self.context_fields.clone(),
            keep_wrappers: self.keep_wrappers,
            decimal_mark: self.decimal_mark,
            sheet: self.sheet.clone(),
            skip_unreadable: self.skip_unreadable,
            encoding: self.encoding,
        }
    }
}

/// Which answers to score, and how.
#[derive(clap::Args)]
pub(super) struct Scoring {
    /// Batches to read: JSONL or Parquet files, folders of them, or an export [default: batches]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A folder of batches to read
    #[arg(long, value_name = "DIR")]
    batches: Option<PathBuf>,
    #[command(flatten)]
    pub(super) judging: Judging,
}

#[derive(clap::Args)]
pub(super) struct Judging {
    /// Which number of a reply is its answer [default: a study's own, or else stated]
    #[arg(long)]
    rule: Option<Rule>,
    /// Count an answer as right if it is within this of the result, such as 0.01 or 0.5%, in place of the rules on rounding
    #[arg(long, value_name = "LIMIT", allow_hyphen_values = true)]
    tolerance: Option<Tolerance>,
    /// Take only the answers with this model, mode or tag; repeat it to allow more values, or to ask for more names
    #[arg(long = "where", value_name = "NAME=VALUE", value_parser = condition)]
    conditions: Vec<Condition>,
}

impl Scoring {
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let paths: Vec<_> = self.paths.iter().chain(&self.batches).cloned().collect();
        if paths.is_empty() { vec!["batches".into()] } else { paths }
    }
}

impl Judging {
    pub(super) fn options(&self) -> Options {
        let (tolerance, conditions) = (self.tolerance.clone(), self.conditions.clone());
        Options { rule: self.rule, tolerance, conditions, ..Options::default() }
    }
}

fn condition(text: &str) -> std::result::Result<Condition, &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, value) = parts.ok_or("write a name and a value, such as level=hard or mode=llm_only")?;
    Ok(Condition { name: name.trim().into(), value: value.trim().into() })
}

/// Takes a name from the web's standard, or one of the usual spellings in Python.
fn encoding(name: &str) -> std::result::Result<&'static Encoding, &'static str> {
    let name = name.to_lowercase();
    let bare = name.replace(['-', '_', ' '], "").replace("macroman", "macintosh").replace("utf8sig", "utf8");
    let spellings = [name.replace('_', "-"), name, bare];
    let found = spellings.iter().find_map(|name| Encoding::for_label_no_replacement(name.as_bytes()));
    found.ok_or("name one such as utf-8, utf-16le, windows-1251, macintosh, gbk or shift_jis")
}

fn amount(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim_start_matches('$').parse().ok();
    number
        .filter(|number| (0.0..=1e7).contains(number))
        .ok_or("write a number from 0 to 10,000,000, such as 2.5")
}

fn positive(text: &str) -> std::result::Result<f64, &'static str> {
    amount(text)
        .ok()
        .filter(|number| *number > 0.0)
        .ok_or("write a number above 0 and up to 10,000,000, such as 2.5")
}
