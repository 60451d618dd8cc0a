//! `llmcalc check`.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::output;
use crate::check::{self, Checked, Content};
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::ReadOptions;
use crate::text::{counted, printable};

/// Validate operations files or batches
///
/// An operations file is read as `run` would read it, and each result whose question is plain
/// arithmetic is recomputed. A batch is checked for its schema, ids and differences, and against
/// its side files. Problems exit with 2, and warnings alone with 0.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc check questions.csv batches")]
pub(super) struct Args {
    /// Operations files, batches, or folders of them; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the operations as read, and all findings, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

pub(super) fn run(Args { paths, json, reading }: Args) -> Result<()> {
    let (mut kept, mut problems) = (Vec::new(), Vec::new());
    let options = reading;
    for checked in check::check(&paths, &options) {
        problems.extend(checked.problems.iter().map(Error::input));
        if json {
            kept.push(checked);
        } else {
            checked.warnings.iter().for_each(output::warning);
            output::print(printable(&summary(&checked)))?;
        }
    }
    if json {
        output::json(&Document::of(&kept))?;
    }
    let last = problems.pop();
    problems.iter().for_each(output::error);
    last.map_or(Ok(()), Err)
}

fn summary(checked: &Checked) -> String {
    let content = match &checked.content {
        Content::Operations(operations) => counted(operations.len(), "operation"),
        Content::Batch { records, .. } => format!("a batch of {}", counted(*records, "record")),
        Content::Unknown => return format!("{}: not usable", checked.name),
    };
    let verdict = match (checked.problems.is_empty(), checked.warnings.is_empty()) {
        (true, true) => "ok",
        (true, false) => "ok, with warnings",
        (false, _) => "with problems",
    };
    let is_bare = matches!(checked.content, Content::Batch { has_side_files: false, .. });
    let doubt = if is_bare { "; without side files, its completeness is unknown" } else { "" };
    format!("{}: {content}, {verdict}{doubt}", checked.name)
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(serialize_with = "operations")]
    operations: &'a [Checked],
    warnings: Vec<&'a String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<&'a String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    batches: Vec<BatchRow<'a>>,
}

#[derive(Serialize)]
struct OperationRow<'a> {
    id: &'a str,
    operation: &'a str,
    result: &'a Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
}

#[derive(Serialize)]
struct BatchRow<'a> {
    file: &'a str,
    records: u64,
    ok: bool,
}

impl<'a> Document<'a> {
    fn of(files: &'a [Checked]) -> Self {
        let batches = files.iter().filter_map(|file| match file.content {
            Content::Batch { records, .. } => {
                Some(BatchRow { file: &file.name, records, ok: file.problems.is_empty() })
            }
            _ => None,
        });
        Self {
            operations: files,
            warnings: files.iter().flat_map(|file| &file.warnings).collect(),
            problems: files.iter().flat_map(|file| &file.problems).collect(),
            batches: batches.collect(),
        }
    }
}

fn operations<S: Serializer>(files: &&[Checked], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().flat_map(|checked| {
        let operations =
            if let Content::Operations(operations) = &checked.content { &operations[..] } else { &[] };
        operations.iter().map(|operation| OperationRow {
            id: &operation.id,
            operation: &operation.question,
            result: &operation.result,
            file: (files.len() > 1).then_some(&checked.name),
        })
    }))
}
