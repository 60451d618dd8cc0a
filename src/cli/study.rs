//! `llmcalc study`.

use std::path::PathBuf;

use clap::{ArgMatches, Args as _, Command, FromArgMatches, Subcommand};

use super::flags::{Batches, Models, Pace, Reading};
use super::outcomes::{print_estimate, summary};
use super::report::{self, Outputs};
use super::signals::supervised;
use super::{output, run};
use crate::error::Result;
use crate::experiment::{self, Plan, Repeat};
use crate::operations::{self};
use crate::study::{self, Choices, STUDIES, Study};
use crate::text::counted;

/// Generate, run and report a ready-made study
#[derive(clap::Args)]
#[command(after_help = "Example:
  llmcalc study tables --model openai/gpt-4o-mini --sample 5 --html tables.html

The same command again finishes what is unfinished and asks nothing twice.")]
pub(super) struct Args {
    #[command(subcommand)]
    chosen: Chosen,
}

/// A subcommand for each of [`STUDIES`].
struct Chosen {
    study: &'static Study,
    common: Common,
    originals: Option<Originals>,
}

#[derive(clap::Args)]
struct Originals {
    #[arg(long, value_name = "FILE", help_heading = None)]
    operations: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Subcommand for Chosen {
    fn augment_subcommands(command: Command) -> Command {
        command.subcommands(STUDIES.map(|Study { name, help, .. }| {
            let mut command =
                Common::augment_args(Command::new(*name)).mut_arg("sample", |flag| flag.help(help.sample));
            if let Some(about) = help.operations {
                command = Originals::augment_args(command).mut_arg("operations", |flag| flag.help(about));
            }
            let example =
                format!("Example:\n  llmcalc study {name} --model openai/gpt-4o-mini {}", help.example);
            command.about(help.about).after_help(example)
        }))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        STUDIES.iter().any(|study| study.name == name)
    }
}

impl FromArgMatches for Chosen {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let found = STUDIES.iter().find_map(|study| Some((*study, matches.subcommand_matches(study.name)?)));
        let (study, matches) =
            found.ok_or_else(|| clap::Error::new(clap::error::ErrorKind::MissingSubcommand))?;
        let originals = study.help.operations.map(|_| Originals::from_arg_matches(matches)).transpose()?;
        Ok(Self { study, common: Common::from_arg_matches(matches)?, originals })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}

#[derive(clap::Args)]
struct Common {
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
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

pub(super) fn run(Args { chosen: Chosen { study, common, originals } }: Args) -> Result<()> {
    let mut choices =
        Choices { sample: common.sample.map(|sample| sample as usize), seed: common.seed, operations: None };
    if let Some(Originals { operations: Some(path), reading }) = originals {
        let mut read = operations::read(&path, &reading.options())?;
        run::warn(&mut read.warnings, &read.operations);
        choices.operations = Some(read.operations);
    }
    common.run(study.plan(&common.batches.folder, choices)?)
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
