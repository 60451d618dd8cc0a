//! Flags that several commands share.

use std::path::PathBuf;

use super::output;
use crate::analysis::Options;
use crate::error::{Error, Result};
use crate::model::Target;
use crate::reply::Rule;
use crate::run::Destination;
use crate::spec::{Assignment, Tolerance};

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
    pub(super) names: Vec<String>,
    /// A running llama-server or other OpenAI-compatible server, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    pub(super) base_url: Option<String>,
    /// The environment variable that holds that server's key
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
}

impl Models {
    /// Where the models with these `names` are.
    pub(super) fn targets(&self, names: &[String]) -> Result<Vec<Target>> {
        if self.api_key_env.is_some() && self.base_url.is_none() {
            return Err(Error::input(
                "--api-key-env goes with --base-url; OpenRouter's key is read from OPENROUTER_API_KEY",
            ));
        }
        let targets = Target::all(names, self.base_url.as_deref(), self.api_key_env.as_deref())?;
        for local in targets
            .iter()
            .filter(|target| self.base_url.is_some() && target.backend().capabilities().is_in_process)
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
    pub(super) rule: Option<Rule>,
    /// Count an answer as right if it is within this of the result, such as 0.01 or 0.5%, in place of the rules on rounding
    #[arg(long, value_name = "LIMIT", allow_hyphen_values = true)]
    pub(super) tolerance: Option<Tolerance>,
    /// Take only the answers with this value of a tag, a setting or a column of `answers`; repeat it to allow more values, or to ask for more names
    #[arg(long = "where", value_name = "NAME=VALUE")]
    conditions: Vec<Assignment>,
    /// Count the questions that share a value of this tag or column as one piece of evidence
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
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
        Options {
            rule: self.rule,
            tolerance,
            conditions,
            cluster: self.cluster.clone(),
            ..Options::default()
        }
    }
}
