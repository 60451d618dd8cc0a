//! `llmcalc replay`.

use super::flags::{Batches, Models};
use super::output;
use super::signals::supervised;
use crate::error::{Error, Result};
use crate::run;
use crate::spec::Limits;
use crate::text::{counted, excerpt, spending};

/// Ask a batch's calls again, write nothing, and say how many replies are the same
#[derive(clap::Args)]
#[command(after_help = "Examples:
  llmcalc replay batch_2026_06_26_120000
  llmcalc replay dataset/data/batch_2026_06_26_120000.parquet --model acme/small --sample 50 --max-cost 0.1

The model flags are for a batch from another machine. A model that costs money needs --max-cost.")]
pub(super) struct Args {
    /// A batch's id, or its file in a folder or an export
    batch: String,
    /// Take only N questions, evenly spread
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    #[command(flatten)]
    batches: Batches,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    limits: Limits,
}

pub(super) fn run(args: Args) -> Result<()> {
    let (batch, destination) =
        (run::named_batch(&args.batches.folder, &args.batch)?, args.models.destination()?);
    let (replay, control) = supervised(async |runner| {
        run::replay(runner, &batch, args.sample, &destination, args.limits.checked()?).await
    })?;
    if args.json {
        output::json(&replay)?;
    } else {
        let mut line = format!(
            "{}: {} of {} replies are the same",
            excerpt(&replay.batch_id, 80),
            replay.same,
            replay.same + replay.different
        );
        line.extend(
            (replay.failed > 0).then(|| format!("; {} got no reply", counted(replay.failed, "more call"))),
        );
        line.extend(spending(replay.cost, replay.assumed_cost).map(|spent| format!("; {spent}")));
        output::print(line)?;
        for one in &replay.differences {
            let [recorded, replayed] = [&one.recorded, &one.replayed].map(|text| excerpt(text, 300));
            output::print(format_args!(
                "\n{}\n  recorded: {recorded}\n  replayed: {replayed}",
                excerpt(&one.experiment_id, 80)
            ))?;
        }
    }
    run::conclusion(&[], &control, "the same command again")?;
    replay.stopped.map_or(Ok(()), |reason| Err(Error::stopped(reason)))
}
