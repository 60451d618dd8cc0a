//! `llmcalc resume`.

use super::flags::{Batches, Models, Pace};
use super::outcomes::print_outcomes;
use super::output;
use super::signals::supervised;
use crate::batch::{self, Batch, Damaged, Listing};
use crate::error::Result;
use crate::run;

/// Finish unfinished batches, with their own settings, repeating no call that had ended
#[derive(clap::Args)]
#[command(after_help = "Examples:
  llmcalc resume
  llmcalc resume batch_2026_06_26_120000 --max-cost 5

The model flags are for a model that has moved, or a batch from another machine. Another model is refused.")]
pub(super) struct Args {
    /// The batch to finish [default: every unfinished one]
    batch_id: Option<String>,
    #[command(flatten)]
    batches: Batches,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    pace: Pace,
}

pub(super) fn run(args: Args) -> Result<()> {
    let destination = args.models.destination()?;
    let Listing { batches, damaged } = match &args.batch_id {
        Some(id) => Listing { batches: vec![Batch::find(&args.batches.folder, id)?], damaged: Vec::new() },
        None => batch::list(&args.batches.folder)?,
    };
    if batch::has_unborn(&args.batches.folder) {
        output::warning(
            "a run has not come as far as creating its batches; if it was killed, give its command again",
        );
    }
    let mut unfinished = Vec::new();
    for batch in batches {
        if batch.manifest.is_none() {
            output::note(format_args!(
                "{} has no side files, so its completeness is unknown, and it cannot be resumed",
                batch.id
            ));
        } else if batch.is_finished()? {
            batch.mend()?;
        } else {
            unfinished.push(batch);
        }
    }
    let damage = Damaged::all(&damaged);
    if unfinished.is_empty() {
        if damage.is_ok() {
            output::note("nothing is left to finish");
        }
        return print_outcomes(&[], args.json).and(damage);
    }
    // The run may take hours, and may end with an error of its own.
    damaged
        .iter()
        .for_each(|batch| output::warning(format_args!("{} is left out: {}", batch.id, batch.error)));
    let limits = args.pace.limits();
    let (outcomes, control) =
        supervised(async |runner| run::resume(runner, unfinished, &destination, limits).await)?;
    print_outcomes(&outcomes, args.json)?;
    run::conclusion(&outcomes, &control, &args.batches.command("resume")).and(damage)
}
