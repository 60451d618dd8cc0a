//! `llmcalc run`.

use std::path::PathBuf;

use super::asking::Asking;
use super::flags::{Batches, Models, Pace, Reading};
use super::outcomes::{print_estimate, print_outcomes};
use super::output;
use super::signals::supervised;
use crate::check;
use crate::error::Result;
use crate::model::Target;
use crate::operations::{self, Operation};
use crate::prompt;
use crate::run::{self, Plan, Repeat};

const WARNINGS_SHOWN: usize = 20;

/// Ask models every question, alone and with a calculator, and write one batch per model
#[derive(clap::Args)]
#[command(after_help = "Examples:
  llmcalc run
  llmcalc run questions.csv --model openai/gpt-4o-mini --max-cost 2
  llmcalc run questions.csv --base-url http://localhost:8080/v1")]
pub(super) struct Args {
    /// The operations file, or - for stdin [default: the built-in starter questions]
    operations: Option<PathBuf>,
    #[command(flatten)]
    batches: Batches,
    /// Ask only the first N questions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Print the prompts, the number of calls and a cost estimate, and send no chat call
    #[arg(long)]
    dry_run: bool,
    /// Start a batch even if the same command left one unfinished
    #[arg(long)]
    new: bool,
    /// Ask again, into a new batch, the questions that the infrastructure failed in this one
    #[arg(long, value_name = "BATCH_ID", conflicts_with_all = ["operations", "Asking"])]
    retry_errors: Option<String>,
    /// Take the questions, tags, prompts and settings of this batch: an id, a file, or a folder or an export
    #[arg(long, value_name = "BATCH", conflicts_with_all = ["operations", "Asking", "retry_errors"])]
    like: Option<String>,
    /// Take N samples of each question, with seeds that come from --seed; reports count them as one setup
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100), conflicts_with = "retry_errors")]
    repeats: u32,
    /// The sampling seed
    #[arg(long, value_name = "N", allow_negative_numbers = true, conflicts_with_all = ["like", "retry_errors"])]
    seed: Option<i64>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    reading: Reading,
}

pub(super) fn run(args: Args) -> Result<()> {
    let (plan, targets) = plan(&args)?;
    if plan.operations.is_empty() {
        output::note("the batch has no infrastructure errors, so there is nothing to ask again");
        return print_outcomes(&[], args.json);
    }
    if args.dry_run {
        let (estimate, _) = supervised(async |runner| run::estimate(runner, plan, &targets).await)?;
        return print_estimate(&estimate, args.json);
    }
    let (outcomes, control) = supervised(async |runner| run::start(runner, plan, &targets).await)?;
    print_outcomes(&outcomes, args.json)?;
    for failed in
        outcomes.iter().filter(|outcome| outcome.finished && outcome.progress.infrastructure_errors > 0)
    {
        let command = args.batches.command(&format!("run --retry-errors {}", failed.progress.batch_id));
        output::note(format_args!("To ask the questions that the infrastructure failed again: {command}"));
    }
    run::conclusion(&outcomes, &control, &args.batches.command("resume"))
}

fn plan(args: &Args) -> Result<(Plan, Vec<Target>)> {
    let repeat = if args.new { Repeat::StartAnew } else { Repeat::Refuse };
    let (folder, limits) = (&args.batches.folder, args.pace.limits());
    let limit = args.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
    if let Some(id) = &args.retry_errors {
        let (mut plan, target) = run::retry_plan(folder, id, &args.models.destination()?, limits, repeat)?;
        plan.operations.truncate(limit);
        return Ok((plan, vec![target]));
    }
    let targets = args.models.targets()?;
    let (mut plan, mut warnings) = match &args.like {
        Some(batch) => run::plan_like(folder, batch)?,
        None => own_plan(args)?,
    };
    plan.operations.truncate(limit);
    if args.repeats > 1 && plan.settings.sampling.temperature == Some(0.0) {
        warnings.push(
            "at temperature 0, --repeats pays for nearly the same answers again; add --temperature 0.7 or so"
                .into(),
        );
    }
    warn(&mut warnings, &plan.operations);
    Ok((Plan { samples: args.repeats, limits, repeat, ..plan }, targets))
}

/// The plan that the flags give, and the warnings about its operations file.
fn own_plan(Args { asking, operations, reading, batches, seed, .. }: &Args) -> Result<(Plan, Vec<String>)> {
    let settings = asking.settings(*seed)?;
    let mut prompts = asking.prompts()?;
    if prompts.is_empty() {
        prompts.push(prompt::named("plain")?);
    }
    let (operations, warnings) = match operations {
        Some(path) => {
            operations::read(path, &reading.options()).map(|read| (read.operations, read.warnings))?
        }
        None => (operations::starter()?, Vec::new()),
    };
    let usual = Plan::new(batches.folder.clone(), operations, prompts[0].clone());
    Ok((Plan { prompts, settings, max_tokens: asking.max_tokens, ..usual }, warnings))
}

/// Shows what reading found, and what `check` would, before anything is spent.
pub(super) fn warn(warnings: &mut Vec<String>, operations: &[Operation]) {
    warnings.extend(check::warnings(operations));
    warnings.iter().take(WARNINGS_SHOWN).for_each(output::warning);
    if warnings.len() > WARNINGS_SHOWN {
        output::warning("there are more warnings; `llmcalc check` on the file lists them");
    }
}
