//! `llmcalc run`.

use std::path::PathBuf;

use super::flags::{Batches, Models};
use super::outcomes::{print_estimate, print_outcomes};
use super::signals::supervised;
use super::{consent, output};
use crate::batch::Batch;
use crate::check;
use crate::error::{Error, Result};
use crate::operations::{self, Operation, ReadOptions};
use crate::run::{self, Outcome, Repeat, Run, Runner, Setups, Wanted};
use crate::spec::{Arm, Asking, Limits, Questions, Source, Spec};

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
    #[command(flatten)]
    questions: Questions,
    /// Print the prompts, the number of calls and a cost estimate, and send no chat call
    #[arg(long)]
    dry_run: bool,
    /// Start a batch even if the same command left one unfinished
    #[arg(long)]
    new: bool,
    /// Ask only for the answers that the folder lacks; with no --model, for every setup that it has
    #[arg(long, conflicts_with_all = ["new", "retry_errors"])]
    fill: bool,
    /// Ask again, into a new batch, the questions that the infrastructure failed in this one
    #[arg(long, value_name = "BATCH_ID", conflicts_with_all = ["operations", "Asking", "sample"])]
    retry_errors: Option<String>,
    /// Take the questions, tags, prompts, settings and samples of these batches: an id, a file, a folder or an export
    #[arg(long, value_name = "BATCH", conflicts_with_all = ["operations", "retry_errors"])]
    like: Option<String>,
    /// The sampling seed, which those of --repeats and --sample come from
    #[arg(long, value_name = "N", allow_negative_numbers = true, conflicts_with = "retry_errors")]
    seed: Option<i64>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    reading: ReadOptions,
}

/// Which models a run asks.
enum Asked {
    Named,
    /// That of a batch, again.
    RetryOf(Box<Batch>),
    Folders(Setups),
}

pub(super) fn run(args: Args) -> Result<()> {
    let mut spec = Spec::default().overlay(flags(&args)?)?;
    let (asked, bases, given) = starting_point(&args)?;
    if matches!(asked, Asked::RetryOf(_)) && given.is_empty() {
        output::note("the batch has no infrastructure errors, so there is nothing to ask again");
        return print_outcomes(&[], args.json);
    }
    let mut plan = spec.expand(&bases, given)?;
    warn(&mut plan.warnings, &plan.operations);
    let repeat = match &asked {
        _ if args.fill => Repeat::Fill,
        Asked::Named if !args.new => Repeat::Refuse,
        _ => Repeat::StartAnew,
    };
    let work = async |runner: &mut Runner| -> Result<(Vec<Outcome>, Vec<Error>)> {
        let mut run = Run::new(&args.batches.folder, spec.limits, repeat, args.dry_run, plan.source)?;
        let mut unreached = Vec::new();
        match &asked {
            Asked::Named => {
                run.add_all(runner, &args.models.targets(&args.models.names)?, &plan.arms.concat()).await?
            }
            Asked::RetryOf(batch) => run.add_retry(runner, batch, &args.models.destination()?).await?,
            Asked::Folders(setups) => {
                unreached = run.add_setups(runner, setups, &plan.arms, &args.models.destination()?).await?
            }
        }
        let mut wanted = Wanted::new(plan.operations);
        if repeat == Repeat::Refuse {
            run.warn_of_repeats(runner, &mut wanted);
        }
        let estimate = run.estimate(&mut wanted)?;
        if args.dry_run {
            print_estimate(&estimate, args.json)?;
            return Ok((Vec::new(), unreached));
        }
        if args.fill || estimate.is_paid() {
            runner.consent = consent::on_terminal(args.operations.as_deref());
            runner.open("The run makes", &estimate, run.has_cap()).await?;
        }
        Ok((run.ask_all(runner, &mut wanted).await?, unreached))
    };
    let ((outcomes, unreached), control) = supervised(work)?;
    if !args.dry_run {
        print_outcomes(&outcomes, args.json)?;
    }
    for failed in
        outcomes.iter().filter(|outcome| outcome.finished && outcome.progress.infrastructure_errors > 0)
    {
        let command = args.batches.command(&format!("run --retry-errors {}", failed.progress.batch_id));
        output::note(format_args!("To ask the questions that the infrastructure failed again: {command}"));
    }
    unreached.iter().for_each(output::warning);
    run::conclusion(&outcomes, &control, &args.batches.command("resume"))?;
    if unreached.is_empty() {
        Ok(())
    } else {
        Err(Error::stopped("some of the folder's models could not be reached"))
    }
}

fn flags(args: &Args) -> Result<Spec> {
    let Args { asking, questions, limits, reading, .. } = args;
    let (asking, questions, reading) = (asking.clone(), questions.clone(), reading.clone());
    let mut flags = Spec { asking, questions, reading, limits: *limits, ..Spec::default() };
    flags.asking.sampling_seed = args.seed;
    flags.questions.seed = args.seed.map(i64::cast_unsigned);
    flags.questions.sources.extend(args.operations.as_deref().map(Source::of_file).transpose()?);
    Ok(flags)
}

/// The models to ask, the arms that the flags change, and the questions unless a file has them.
fn starting_point(args: &Args) -> Result<(Asked, Vec<Arm>, Vec<Operation>)> {
    let folder = &args.batches.folder;
    if let Some(id) = &args.retry_errors {
        let batch = Batch::find(folder, id)?;
        let failed = run::failed_operations(folder, &batch, args.new)?;
        return Ok((Asked::RetryOf(batch.into()), Vec::new(), failed));
    }
    if let Some(name) = &args.like {
        let like = run::like(folder, name)?;
        like.warnings.iter().for_each(output::warning);
        return Ok((Asked::Named, like.arms, like.operations));
    }
    if args.fill && args.models.names.is_empty() {
        let mut setups = Setups::of(folder, args.models.base_url.as_deref())?;
        if !setups.arms.is_empty() {
            let (arms, known) = (std::mem::take(&mut setups.arms), std::mem::take(&mut setups.operations));
            return Ok((
                Asked::Folders(setups),
                arms,
                if args.operations.is_some() { Vec::new() } else { known },
            ));
        }
    }
    let given = if args.operations.is_some() { Vec::new() } else { operations::starter()? };
    Ok((Asked::Named, vec![Arm::default()], given))
}

/// Shows what reading found, and what `check` would, before anything is spent.
pub(super) fn warn(warnings: &mut Vec<String>, operations: &[Operation]) {
    warnings.extend(check::warnings(operations));
    warnings.iter().take(WARNINGS_SHOWN).for_each(output::warning);
    if warnings.len() > WARNINGS_SHOWN {
        output::warning("there are more warnings; `llmcalc check` on the file lists them");
    }
}
