//! What `run`, `resume` and `study` share: signals while calls are made, and the summary after.

use std::sync::Arc;

use serde_json::json;

use super::progress::Display;
use super::{block_on, output};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{Event, Progress};
use crate::experiment::{Control, Estimate, Outcome, Runner};
use crate::text::{counted, dollars, printable};

/// Runs `work` with progress on stderr. The first Ctrl-C lets it end the calls in flight.
pub(super) fn supervised<T>(work: impl AsyncFnOnce(&mut Runner) -> Result<T>) -> Result<(T, Arc<Control>)> {
    let mut runner = Runner::new(Display::default().listener());
    let control = runner.control.clone();
    let done = block_on(async {
        let mut signals =
            Signals::new().map_err(|cause| Error::failed(format!("cannot listen for Ctrl-C: {cause}")))?;
        let interrupts = async {
            signals.next().await;
            if control.interrupt() {
                control.tell(Event::Note(
                    "waiting for the calls in flight; press Ctrl-C again to leave at once",
                ));
                signals.next().await;
                // Every line that is known has been written, and tidying up could take long.
                output::note("interrupted; `llmcalc resume` goes on");
                std::process::exit(130);
            }
            Err(Error::new(ErrorKind::Interrupted, "interrupted"))
        };
        tokio::select! {
            biased;
            interrupted = interrupts => interrupted,
            done = work(&mut runner) => done,
        }
    })?;
    Ok((done, control))
}

/// Ctrl-C, and the signal by which a system asks a process to end.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // With a handler for SIGXFSZ, a write past `ulimit -f` fails as on a full disk, and does not kill.
        drop(signal(SignalKind::from_raw(25))?);
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}

pub(super) fn print_outcomes(outcomes: &[Outcome], as_json: bool) -> Result<()> {
    if as_json {
        return output::json(&json!({"batches": outcomes}));
    }
    outcomes
        .iter()
        .filter(|outcome| !outcome.removed)
        .try_for_each(|outcome| output::print(printable(&summary(outcome))))
}

/// A line of counts, and the file's path on a line of its own.
pub(super) fn summary(outcome: &Outcome) -> String {
    let Progress { model, records, operations, model_errors, infrastructure_errors, .. } = &outcome.progress;
    let mut text = format!("{model}: {records} of {}, ", counted(operations.unwrap_or(*records), "question"));
    text += &match model_errors + infrastructure_errors {
        0 => "no errors".into(),
        errors => format!(
            "{} ({model_errors} the model's, {infrastructure_errors} the infrastructure's)",
            counted(errors, "error")
        ),
    };
    if let Some(cost) = outcome.progress.cost {
        text += &format!(", {}", dollars(cost));
    }
    if *records > 0 {
        text += &format!("\n{}", outcome.path.display());
    }
    text
}

pub(super) fn print_estimate(estimate: &Estimate, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(estimate);
    }
    for prompt in &estimate.prompts {
        output::print(format_args!("Call {}, for the first question:", json!(prompt.step)))?;
        for message in &prompt.messages {
            output::print(printable(&format!(
                "  {}: {}",
                message.role,
                message.content.replace('\n', "\n    ")
            )))?;
        }
        output::print("")?;
    }
    let cost = |cost: Option<f64>| cost.map_or_else(|| "no list price".into(), dollars);
    let rows = (estimate.models.iter()).map(|model| {
        vec![
            model.model.clone(),
            model.calls.to_string(),
            cost(model.estimated_cost),
            cost(model.highest_cost),
        ]
    });
    output::table(&["model", "calls", "cost with short replies", "cost at the token limit"], rows)?;
    let (calls, questions) = (counted(estimate.calls, "call"), counted(estimate.operations, "question"));
    output::print(format_args!(
        "\n{calls} for {questions}. Costs are estimates from list prices. Nothing was sent."
    ))
}
