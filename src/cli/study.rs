//! `llmcalc study`.

use std::path::PathBuf;

use super::asking::Asking;
use super::flags::{Batches, Judging, Models, Pace, Reading};
use super::outcomes::{print_estimate, summary};
use super::output;
use super::report::{self, Outputs};
use super::signals::supervised;
use crate::error::{Error, Result};
use crate::run::{self, Plan, Repeat};
use crate::study::{self, BUILT_IN, Study};
use crate::text::{counted, printable};

/// Generate, run and report a study: a built-in one, or one in a TOML file
#[derive(clap::Args)]
#[command(after_help = "Example:
  llmcalc study --list
  llmcalc study tables --model openai/gpt-4o-mini --sample 5 --html tables.html
  llmcalc study digits --print > mine.toml

The study's file replaces the defaults above, and flags replace what the file says.
The same command again finishes what is unfinished and asks nothing twice.")]
pub(super) struct Args {
    /// tables, whitespace, digits, prompts, languages, bases, limit, trust, or a TOML file
    #[arg(value_name = "NAME|FILE", required_unless_present = "list")]
    study: Option<String>,
    /// List the built-in studies
    #[arg(long)]
    list: bool,
    /// Print the study's file
    #[arg(long)]
    print: bool,
    /// Take N questions: for each y of a table, for each length or operator of other generators, and else in all
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    /// The seed of the questions [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Take the questions from this operations file
    #[arg(long, value_name = "FILE")]
    operations: Option<PathBuf>,
    /// Ask only the first N questions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Take N samples of each question; reports count them as one setup
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: Option<u32>,
    /// For a search such as limit: add, sub, mul, div or mod; repeat it for several
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    operator: Vec<String>,
    /// The most calls of a search, for each model, mode and operator [default: 300]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    calls: Option<u32>,
    /// The longest operands that a search asks [default: 60]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    max_digits: Option<u32>,
    #[command(flatten)]
    batches: Batches,
    /// Print the prompts, the number of calls and a cost estimate, and send no chat call
    #[arg(long)]
    dry_run: bool,
    /// Ask again, even if the folder has this study of a model already
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    outputs: Outputs,
}

pub(super) fn run(args: Args) -> Result<()> {
    let Some(name) = args.study.as_deref().filter(|_| !args.list) else {
        let row =
            |(name, _): (&str, _)| Ok(vec![name.into(), Study::open(name)?.file.about.unwrap_or_default()]);
        return output::table(
            &["study", "what it asks"],
            BUILT_IN.into_iter().map(row).collect::<Result<Vec<_>>>()?,
        );
    };
    let mut study = Study::open(name)?;
    if args.print {
        return output::print(printable(study.text.replace("\r\n", "\n").trim_end()));
    }
    let (plan, targets) = (plan(&args, &mut study)?, args.models.targets()?);
    let search = study.search(args.judging.options())?;
    if args.dry_run {
        let (estimate, _) = supervised(async |runner| match &search {
            Some(search) => search.estimate(runner, plan, &targets).await,
            None => run::estimate(runner, plan, &targets).await,
        })?;
        return print_estimate(&estimate, args.outputs.json);
    }
    let (bound, calls) =
        search.as_ref().map_or(("", plan.calls()), |search| ("at most ", search.most_calls(&plan)));
    output::note(format_args!(
        "The study makes {bound}{} for {}, less any that it has made before.",
        counted(calls * targets.len(), "call"),
        counted(targets.len(), "model")
    ));
    let (outcomes, control) = supervised(async |runner| match &search {
        Some(search) => search.run(runner, plan, &targets).await,
        None => run::start(runner, plan, &targets).await,
    })?;
    outcomes.iter().filter(|outcome| !outcome.removed).map(summary).for_each(output::note);
    run::conclusion(&outcomes, &control, "the same command again")?;
    report::show(
        &study::files(&args.batches.folder, &outcomes)?,
        args.judging.options(),
        &args.outputs,
        Some(study),
    )
}

fn plan(args: &Args, study: &mut Study) -> Result<Plan> {
    let file = &mut study.file;
    args.asking.replace_in(file)?;
    (file.sample, file.seed, file.repeats) =
        (args.sample.or(file.sample), args.seed.or(file.seed), args.repeats.or(file.repeats));
    if let Some(search) = &mut file.search {
        search.calls = args.calls.or(args.limit).or(file.sample.take()).or(search.calls);
        search.max_digits = args.max_digits.or(search.max_digits);
        if !args.operator.is_empty() {
            search.operator.clone_from(&args.operator);
        }
    } else if !args.operator.is_empty() || args.calls.or(args.max_digits).is_some() {
        return Err(Error::input(
            "--operator, --calls and --max-digits are for a study that searches, such as limit; for other questions, edit the file that --print gives",
        ));
    }
    if let Some(path) = &args.operations {
        study.ask_from(path)?;
    }
    let (mut plan, mut warnings) =
        study.plan(&args.batches.folder, args.asking.prompts()?, &args.reading.options())?;
    plan.operations.truncate(args.limit.map_or(usize::MAX, |limit| limit as usize));
    if study.file.questions.iter().any(|source| source.file.is_some()) {
        super::run::warn(&mut warnings, &plan.operations);
    }
    Ok(Plan {
        limits: args.pace.limits(),
        repeat: if args.new { Repeat::StartAnew } else { plan.repeat },
        ..plan
    })
}
