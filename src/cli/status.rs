//! `llmcalc status`.

use serde::Serialize;
use serde_json::json;

use super::flags::Batches;
use super::output;
use crate::batch::{self, Batch};
use crate::error::Result;
use crate::events::Progress;
use crate::model::Backend;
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

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    progress: Progress,
    state: &'static str,
    finished: bool,
    stopped: Option<String>,
    backend: Option<Backend>,
    retry_of: Option<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let rows: Vec<_> = batch::list(&args.batches.folder)?.iter().map(row).collect::<Result<_>>()?;
    if args.json {
        return output::json(&json!({"batches": rows}));
    }
    if rows.is_empty() {
        output::note(format_args!(
            "{} has no batches; start one with `llmcalc run`",
            args.batches.folder.display()
        ));
        return Ok(());
    }
    output::table(&["batch", "model", "records", "state", "errors", "cost"], rows.iter().map(cells))?;
    for row in &rows {
        let remarks = remarks(row);
        if !remarks.is_empty() {
            output::print(printable(&format!("\n{}: {}", row.progress.batch_id, remarks.join("; "))))?;
        }
    }
    if rows.iter().any(|row| row.state == "unfinished") {
        output::note(format_args!("To finish: {}", args.batches.command("resume")));
    }
    Ok(())
}

fn row(batch: &Batch) -> Result<Row> {
    let (progress, stopped) = batch.status()?;
    let finished = progress.is_finished();
    Ok(Row {
        progress,
        state: match (finished, batch.is_running()) {
            (true, _) => "finished",
            (false, true) => "running",
            (false, false) => "unfinished",
        },
        finished,
        stopped,
        backend: batch.manifest.as_ref().map(|manifest| manifest.backend),
        retry_of: batch.manifest.as_ref().and_then(|manifest| manifest.retry_of.clone()),
    })
}

fn cells(Row { progress, state, .. }: &Row) -> Vec<String> {
    vec![
        progress.batch_id.clone(),
        progress.model.clone(),
        progress
            .operations
            .map_or_else(|| progress.records.to_string(), |all| format!("{}/{all}", progress.records)),
        (*state).into(),
        (progress.model_errors + progress.infrastructure_errors).to_string(),
        progress.cost.map_or_else(|| "-".into(), dollars),
    ]
}

/// What the columns have no room for.
fn remarks(row: &Row) -> Vec<String> {
    let Progress { infrastructure_errors, failed_attempts, failed_attempts_cost, unknown_costs, .. } =
        row.progress;
    let billed =
        failed_attempts_cost.map(|cost| format!(" ({} of the cost)", dollars(cost))).unwrap_or_default();
    let unbilled = unknown_costs > 0 && row.backend == Some(Backend::OpenRouter);
    [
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
