//! `llmcalc ask`.

use std::path::PathBuf;

use super::flags::Models;
use super::output;
use super::signals::supervised;
use crate::ask::{self, Basis, Solution};
use crate::error::{Error, Result};
use crate::operations::{self, ReadOptions};
use crate::report::sections::wording::listed;
use crate::text::excerpt;

/// Answer one question with one number, and say where it came from
#[derive(clap::Args)]
#[command(after_help = "Example:
  llmcalc ask \"What is 347 × 82?\"

It tries, in order: the --operations file, the calculator on the question, the calculator on a model's \
expression, and last the model's own estimate.")]
pub(super) struct Args {
    /// The question
    #[arg(allow_hyphen_values = true)]
    question: String,
    /// An operations file whose results come first
    #[arg(long, value_name = "FILE")]
    operations: Option<PathBuf>,
    /// Answer "not verifiable" in place of a model's estimate, or of an expression that leaves numbers unused
    #[arg(long)]
    strict: bool,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    reading: ReadOptions,
}

pub(super) fn run(args: Args) -> Result<()> {
    let [target] = &args.models.targets(&args.models.names)?[..] else {
        return Err(Error::input("ask takes one --model at most"));
    };
    if args.question.trim().is_empty() {
        return Err(Error::input("the question is empty; write one such as \"What is 347 × 82?\""));
    }
    let known = args.operations.as_ref().map(|path| operations::read(path, &args.reading)).transpose()?;
    let answer =
        match ask::without_model(&args.question, &known.map(|read| read.operations).unwrap_or_default())? {
            Some(answer) => answer,
            None => {
                supervised(async |runner| ask::with_model(runner, &args.question, target, args.strict).await)?
                    .0
            }
        };
    if args.json { output::json(&answer) } else { print(&answer) }
}

fn print(answer: &Solution) -> Result<()> {
    let model = excerpt(answer.model.as_deref().unwrap_or_default(), 100);
    let unused: Vec<_> = answer.unused_numbers.iter().map(|number| excerpt(&number.shown(), 40)).collect();
    let unused = (!unused.is_empty())
        .then(|| format!("the expression does not use {} from the question", listed(&unused)));
    let source = match answer.source {
        Basis::OperationsFile => "the operations file".into(),
        Basis::Calculator => "the calculator, on the question itself".into(),
        Basis::ModelExpression => format!("the calculator, on an expression that {model} chose"),
        Basis::ModelEstimate => format!("an estimate by {model}, neither computed nor verified"),
        Basis::NotVerifiable => {
            unused.iter().for_each(output::note);
            return output::print("not verifiable");
        }
    };
    let value = answer.value.as_ref().map(|value| value.shown()).unwrap_or_default();
    output::print(format_args!(
        "{value}\nsource: {source}{}",
        if answer.approximate { " (approximate)" } else { "" }
    ))?;
    if let Some(expression) = &answer.expression {
        output::print(format_args!("expression: {}", excerpt(expression, 2000)))?;
    }
    unused
        .iter()
        .try_for_each(|unused| output::print(format_args!("caution: {unused}, so it may be the wrong one")))
}
