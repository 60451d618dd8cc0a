//! `llmcalc study`.

use std::path::PathBuf;

use super::flags::{Batches, Models, Pace, Reading};
use super::outcomes::{print_estimate, summary};
use super::report::{self, Outputs};
use super::signals::supervised;
use super::{output, run};
use crate::error::Result;
use crate::experiment::{self, Plan, Repeat};
use crate::operations::{self};
use crate::text::counted;
use crate::workflow::study;

/// Generate, run and report a ready-made study
#[derive(clap::Args)]
#[command(after_help = "Example:
  llmcalc study tables --model openai/gpt-4o-mini --sample 5 --html tables.html

The same command again finishes what is unfinished and asks nothing twice.")]
pub(super) struct Args {
    #[command(subcommand)]
    study: Study,
}

#[derive(clap::Subcommand)]
enum Study {
    /// Five operators on every pair of two-digit numbers, in digits and in words: 100,000 calls a model
    #[command(
        after_help = "Example:\n  llmcalc study tables --model openai/gpt-4o-mini --sample 5 --png tables.png"
    )]
    Tables {
        /// Take N of the 100 values of x for each y, which makes N × 1,000 calls a model
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        sample: Option<u32>,
        #[command(flatten)]
        common: Common,
    },
    /// Whether spaces around operators change the answers: 4,000 calls a model
    #[command(after_help = "Example:\n  llmcalc study whitespace --model openai/gpt-4o-mini --sample 200")]
    Whitespace {
        /// The original questions [default: 2,000 single-digit, three-operand expressions]
        #[arg(long, value_name = "FILE")]
        operations: Option<PathBuf>,
        /// Take N of the originals, which makes 2 × N calls a model
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        sample: Option<u32>,
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        reading: Reading,
    },
}

#[derive(clap::Args)]
struct Common {
    /// The seed of the questions
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    batches: Batches,
    /// Print the prompt, the number of calls and a cost estimate, and send no chat call
    #[arg(long)]
    dry_run: bool,
    /// The most tokens in a reply, for a model that cannot stop thinking [default: the study's own]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    max_tokens: Option<u32>,
    /// Ask again, even if the folder has this study of a model already
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    outputs: Outputs,
}

pub(super) fn run(args: Args) -> Result<()> {
    let size = |sample: Option<u32>| sample.map(|sample| sample as usize);
    match args.study {
        Study::Tables { sample, common } => {
            common.run(study::tables(&common.batches.folder, size(sample), common.seed)?)
        }
        Study::Whitespace { operations, sample, common, reading } => {
            let read = operations.map(|path| operations::read(&path, &reading.options())).transpose()?;
            let originals = read.map(|mut read| {
                run::warn(&mut read.warnings, &read.operations);
                read.operations
            });
            common.run(study::whitespace(&common.batches.folder, originals, size(sample), common.seed)?)
        }
    }
}

impl Common {
    fn run(&self, plan: Plan) -> Result<()> {
        let targets = self.models.targets()?;
        let plan = Plan {
            max_tokens: self.max_tokens.or(plan.max_tokens),
            limits: self.pace.limits(),
            repeat: if self.new { Repeat::StartAnew } else { plan.repeat },
            ..plan
        };
        if self.dry_run {
            let (estimate, _) =
                supervised(async |runner| experiment::estimate(runner, &plan, &targets).await)?;
            return print_estimate(&estimate, self.outputs.json);
        }
        let each = plan.operations.len();
        output::note(format_args!(
            "The study makes {} for {}, less any that it has made before.",
            counted(each * targets.len(), "call"),
            counted(targets.len(), "model")
        ));
        let (outcomes, control) = supervised(async |runner| experiment::start(runner, plan, &targets).await)?;
        outcomes.iter().filter(|outcome| !outcome.removed).map(summary).for_each(output::note);
        experiment::conclusion(&outcomes, &control, "the same command again")?;
        report::show(&study::files(&self.batches.folder, &outcomes)?, &self.outputs)
    }
}
