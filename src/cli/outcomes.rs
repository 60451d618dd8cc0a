//! What `run`, `resume` and `study` print: how their batches ended, or what they would cost.

use serde_json::json;

use super::output;
use crate::error::Result;
use crate::events::Progress;
use crate::run::{Estimate, Outcome};
use crate::text::{counted, dollars, printable};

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
    if let Some(spending) = outcome.progress.spending() {
        text += &format!(", {spending}");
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
        let is_one = estimate.prompts.iter().all(|other| other.prompt == prompt.prompt);
        let of = if is_one { String::new() } else { format!(" of the prompt {}", printable(&prompt.prompt)) };
        output::print(format_args!("Call {}{of}, for the first question:", json!(prompt.step)))?;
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
        "\n{calls} for {questions}{}. Costs are estimates from list prices. Nothing was sent.",
        estimate.reuse()
    ))
}
