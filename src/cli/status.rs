//! `llmcalc status`.

use serde::Serialize;
use serde_json::json;

use super::flags::Batches;
use super::output;
use crate::batch::{self, Batch, Damaged, History, Listing};
use crate::error::Result;
use crate::events::Progress;
use crate::model::Backend;
use crate::study;
use crate::text::{counted, dollars, printable};

/// Show where every batch stands: model, progress, errors and cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc status --batches batches/example")]
pub(super) struct Args {
    #[command(flatten)]
    batches: Batches,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Status {
    #[serde(flatten)]
    progress: Progress,
    state: &'static str,
    /// Whether it is known to be.
    finished: bool,
    #[serde(skip)]
    is_resumable: bool,
    stopped: Option<String>,
    backend: Option<Backend>,
    retry_of: Option<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let Listing { batches, mut damaged } = batch::list(&args.batches.folder)?;
    let (mut rows, searches) = (Vec::new(), study::unfinished_searches(&batches)?);
    for batch in batches {
        match row(&batch, searches.iter().any(|(last, _)| last.id == batch.id)) {
            Ok(row) => rows.push(row),
            Err(error) => damaged.push(Damaged { id: batch.id, error }),
        }
    }
    rows.extend(damaged.iter().map(|batch| Status {
        progress: Progress { batch_id: batch.id.clone(), ..Progress::default() },
        state: "damaged",
        ..Status::default()
    }));
    rows.sort_by(|a, b| a.progress.batch_id.cmp(&b.progress.batch_id));
    if args.json { output::json(&json!({"batches": rows})) } else { print(&rows, &args.batches) }?;
    Damaged::all(&damaged)
}

fn print(rows: &[Status], batches: &Batches) -> Result<()> {
    if rows.is_empty() {
        output::note(format_args!(
            "{} has no batches; start one with `llmcalc run`",
            batches.folder.display()
        ));
        return Ok(());
    }
    output::table(&["batch", "model", "records", "state", "errors", "cost"], rows.iter().map(cells))?;
    for row in rows {
        let remarks = remarks(row);
        if !remarks.is_empty() {
            output::print(printable(&format!("\n{}: {}", row.progress.batch_id, remarks.join("; "))))?;
        }
    }
    if rows.iter().any(|row| row.state == "unfinished" && row.is_resumable) {
        output::note(format_args!("To finish: {}", batches.command("resume")));
    }
    Ok(())
}

/// The last batch of a search that `has_rounds_left` counts as unfinished.
fn row(batch: &Batch, has_rounds_left: bool) -> Result<Status> {
    let History { progress, stop, .. } = History::of(batch)?;
    let finished = batch.manifest.as_ref().map(|_| progress.is_finished() && !has_rounds_left);
    Ok(Status {
        progress,
        state: match finished {
            None => "unknown",
            Some(true) => "finished",
            Some(false) if batch.is_running() => "running",
            Some(false) => "unfinished",
        },
        finished: finished == Some(true),
        is_resumable: stop.as_ref().is_none_or(|stop| !stop.permanent),
        stopped: stop.map(|stop| stop.reason),
        backend: batch.manifest.as_ref().map(|manifest| manifest.backend),
        retry_of: batch.manifest.as_ref().and_then(|manifest| manifest.retry_of.clone()),
    })
}

fn cells(Status { progress, state, .. }: &Status) -> Vec<String> {
    vec![
        progress.batch_id.clone(),
        progress.model.clone(),
        progress
            .operations
            .map_or_else(|| progress.records.to_string(), |all| format!("{}/{all}", progress.records)),
        (*state).into(),
        (progress.model_errors + progress.infrastructure_errors).to_string(),
        progress.spending().unwrap_or_else(|| "-".into()),
    ]
}

/// What the columns have no room for.
fn remarks(row: &Status) -> Vec<String> {
    let Progress { infrastructure_errors, failed_attempts, failed_attempts_cost, unknown_costs, .. } =
        row.progress;
    let billed =
        failed_attempts_cost.map(|cost| format!(" ({} of the cost)", dollars(cost))).unwrap_or_default();
    let unbilled = unknown_costs > 0 && row.backend.is_some_and(|backend| backend.capabilities().has_account);
    [
        (row.state == "unknown")
            .then(|| "it has no side files in .meta/, so its completeness is unknown".into()),
        (row.state == "unfinished" && row.progress.is_finished())
            .then(|| "its search has rounds left".into()),
        row.retry_of.as_ref().map(|original| format!("retries {original}")),
        (infrastructure_errors > 0 && row.backend.is_some())
            .then(|| counted(infrastructure_errors, "infrastructure error")),
        (failed_attempts > 0).then(|| counted(failed_attempts, "failed attempt") + &billed),
        unbilled.then(|| format!("{} of unknown cost", counted(unknown_costs, "call"))),
        row.stopped.as_ref().map(|reason| format!("stopped: {reason}")),
    ]
    .into_iter()
    .flatten()
    .collect()
}
