//! `llmcalc study`.

use std::path::PathBuf;

use super::flags::{Batches, Judging, Models};
use super::outcomes::{print_estimate, summary};
use super::report::{self, Outputs};
use super::signals::supervised;
use super::{consent, output};
use crate::error::Result;
use crate::operations::ReadOptions;
use crate::run::{self, Repeat, Run, Runner};
use crate::spec::{Asking, Limits, Questions, SearchKeys, Source, Spec};
use crate::study::{self, BUILT_IN, Study};
use crate::text::printable;

/// Generate, run and report a study: a built-in one, or one in a TOML file
#[derive(clap::Args)]
#[command(after_help = "Example:
  llmcalc study --list
  llmcalc study tables --model openai/gpt-4o-mini --sample 5 --html tables.html
  llmcalc study digits --print > mine.toml

The study's file replaces the defaults above, and flags replace what the file says.
A study asks only for the answers that the folder lacks.")]
pub(super) struct Args {
    /// tables, whitespace, digits, prompts, languages, bases, limit, trust, tools, thinking, slips, or a TOML file
    #[arg(value_name = "NAME|FILE", required_unless_present = "list")]
    study: Option<String>,
    /// List the built-in studies
    #[arg(long)]
    list: bool,
    /// Print the study's file
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    questions: Questions,
    /// The seed of the questions [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Take the questions from this operations file
    #[arg(long, value_name = "FILE")]
    operations: Option<PathBuf>,
    #[command(flatten)]
    search: SearchKeys,
    #[command(flatten)]
    batches: Batches,
    /// Print the prompts, the number of calls and a cost estimate, and send no chat call
    #[arg(long)]
    dry_run: bool,
    /// Ask again, even for the answers that the folder has
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    reading: ReadOptions,
    #[command(flatten)]
    outputs: Outputs,
}

pub(super) fn run(args: Args) -> Result<()> {
    let Some(name) = args.study.as_deref().filter(|_| !args.list) else {
        let row =
            |(name, _): (&str, _)| Ok(vec![name.into(), study::open(name)?.head.about.unwrap_or_default()]);
        return output::table(
            &["study", "what it asks"],
            BUILT_IN.into_iter().map(row).collect::<Result<Vec<_>>>()?,
        );
    };
    let file = study::open(name)?;
    if args.print {
        return output::print(printable(file.origin.text().trim_end()));
    }
    let mut spec = file.overlay(flags(&args)?)?;
    spec.overlay_search(args.search.clone())?;
    let mut plan = spec.expand(&[spec.usual_arm()], Vec::new())?;
    let is_from_file = spec.questions.sources.iter().any(Source::is_file);
    super::run::warn(&mut plan.warnings, if is_from_file { &plan.operations } else { &[] });
    let (targets, options) = (args.models.targets(&spec.head.model)?, args.outputs.options(&args.judging));

    let work = async |runner: &mut Runner| {
        let repeat = if args.new { Repeat::StartAnew } else { Repeat::Fill };
        let mut run = Run::new(&args.batches.folder, spec.limits, repeat, args.dry_run, plan.source)?;
        run.add_all(runner, &targets, &plan.arms.concat()).await?;
        let has_cap = run.has_cap();
        let mut study = Study::new(spec, run, plan.operations)?;
        if !study.preview(&options, args.outputs.figure.as_deref())? {
            return Err(report::nothing_to_draw(args.outputs.figure.as_deref()));
        }
        let estimate = study.estimate()?;
        if args.dry_run {
            return print_estimate(&estimate, args.outputs.json).map(|()| None);
        }
        let opening = if study.is_search() { "The study makes at most" } else { "The study makes" };
        runner.consent = consent::on_terminal(args.operations.as_deref());
        runner.open(opening, &estimate, has_cap).await?;
        Ok(Some((study.ask(runner).await?, study)))
    };
    let (Some((outcomes, study)), control) = supervised(work)? else { return Ok(()) };
    outcomes.iter().filter(|outcome| !outcome.removed).map(summary).for_each(output::note);
    run::conclusion(&outcomes, &control, "the same command again")?;
    report::show(&study.sources()?, options, &args.outputs)
}

/// The flags that shape the study. Those that only choose a view of it are not kept with its batches.
fn flags(args: &Args) -> Result<Spec> {
    let Args { asking, questions, limits, reading, .. } = args;
    let (asking, questions, reading) = (asking.clone(), questions.clone(), reading.clone());
    let mut flags = Spec { asking, questions, reading, limits: *limits, ..Spec::default() };
    flags.head.model.clone_from(&args.models.names);
    flags.questions.seed = args.seed;
    flags.questions.sources.extend(args.operations.as_deref().map(Source::of_file).transpose()?);
    flags.reporting.rule.extend(args.judging.rule);
    flags.reporting.tolerance.clone_from(&args.judging.tolerance);
    Ok(flags)
}
