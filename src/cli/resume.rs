//! `llmcalc resume`.

use super::flags::{Batches, Models};
use super::outcomes::print_outcomes;
use super::signals::supervised;
use super::{consent, output};
use crate::batch::{self, Batch, Damaged, Listing, Manifest, Mode};
use crate::error::Result;
use crate::run;
use crate::spec::Limits;
use crate::study;
use crate::text::counted;

/// Finish unfinished batches and searches, with their own settings, repeating no call that had ended
#[derive(clap::Args)]
#[command(after_help = "Examples:
  llmcalc resume
  llmcalc resume batch_2026_06_26_120000 --max-cost 5

The model flags are for a model that has moved, or a batch from another machine. Another model is refused.")]
pub(super) struct Args {
    /// The batch to finish, with its search if it has one [default: every unfinished one]
    batch_id: Option<String>,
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
    let destination = args.models.destination()?;
    let Listing { batches, mut damaged } = match &args.batch_id {
        Some(id) => Listing { batches: vec![Batch::find(&args.batches.folder, id)?], damaged: Vec::new() },
        None => batch::list(&args.batches.folder)?,
    };
    if batch::has_unborn(&args.batches.folder) {
        output::warning(
            "a run has not come as far as creating its batches; if it was killed, give its command again",
        );
    }
    let mut unfinished = Vec::new();
    for batch in &batches {
        if batch.manifest.is_none() {
            output::note(format_args!(
                "{} has no side files, so its completeness is unknown, and it cannot be resumed",
                batch.id
            ));
            continue;
        }
        match run::mend(batch) {
            Ok(0) => {}
            Ok(lines) => output::note(format_args!(
                "{}: {} rebuilt from the journal",
                batch.id,
                counted(lines, "damaged line")
            )),
            Err(error) => {
                damaged.push(Damaged { id: batch.id.clone(), error });
                continue;
            }
        }
        if !batch.is_finished()? {
            unfinished.push(batch.clone());
        }
    }
    // The rounds of one search have one setup.
    let setup = |manifest: &Manifest| {
        (manifest.model.clone(), manifest.settings.modes, Mode::BOTH.map(|mode| manifest.asking(mode)))
    };
    let named =
        args.batch_id.as_ref().and(batches.first()).and_then(|batch| batch.manifest.as_ref()).map(setup);
    let is_named = |manifest: &Manifest| named.as_ref().is_none_or(|named| *named == setup(manifest));
    let searches = study::unfinished_searches(&batch::list(&args.batches.folder)?.batches)?;
    let has_search = searches.iter().any(|(batch, _)| batch.manifest.as_ref().is_some_and(is_named));
    let damage = Damaged::all(&damaged);
    if unfinished.is_empty() && !has_search {
        if damage.is_ok() {
            output::note("nothing is left to finish");
        }
        return print_outcomes(&[], args.json).and(damage);
    }
    // The run may take hours, and may end with an error of its own.
    damaged
        .iter()
        .for_each(|batch| output::warning(format_args!("{} is left out: {}", batch.id, batch.error)));
    let limits = args.limits.checked()?;
    let (outcomes, control) = supervised(async |runner| {
        runner.consent = consent::on_terminal(None);
        let mut outcomes = run::resume(runner, unfinished, &destination, limits).await?;
        let is_wanted = |manifest: &Manifest| {
            is_named(manifest)
                && outcomes.iter().all(|it| it.stopped.is_none() || it.progress.model != manifest.model.name)
        };
        let rounds =
            study::finish_searches(runner, &args.batches.folder, is_wanted, &destination, limits).await?;
        outcomes.extend(rounds);
        Ok(outcomes)
    })?;
    print_outcomes(&outcomes, args.json)?;
    run::conclusion(&outcomes, &control, &args.batches.command("resume")).and(damage)
}
