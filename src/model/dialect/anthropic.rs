//! Anthropic's compatible endpoint.

use serde_json::json;

use super::{Dialect, GENERIC, HOSTED_CONCURRENCY, Introduction, Served};
use crate::error::{Error, Result};
use crate::model::{Setting, Workload};

/// The smallest budget for thinking. The token limit must be higher than the budget.
const LEAST_BUDGET: u32 = 1024;

pub(super) static ANTHROPIC: Dialect = Dialect {
    name: Some("anthropic"),
    recognizes,
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    // `/models` belongs to its own API, which takes the key in another header.
    lists_models: false,
    concurrency: HOSTED_CONCURRENCY,
    options: |sampling, _| {
        let budget = (sampling.max_tokens / 4 * 3).max(LEAST_BUDGET);
        let [off, on] = [json!({"type": "disabled"}), json!({"type": "enabled", "budget_tokens": budget})];
        json!({"thinking": sampling.thinking.map(|thinks| if thinks { on } else { off })})
    },
    returned: &[],
    samplers: &[Setting::TopP],
    ..GENERIC
};

fn recognizes(server: &Introduction<'_>) -> bool {
    let (listing, entry) = (&server.listing, server.entry());
    let is_claude = |name: Option<&str>| name.is_some_and(|name| name.starts_with("claude"));
    server.host_is("api.anthropic.com")
        || server.has_header("anthropic-")
        || (listing.body["type"] == "error" && listing.body["error"]["type"] == "authentication_error")
        || (listing.status == 401 && is_claude(server.wanted))
        || (entry["type"] == "model" && is_claude(entry["id"].as_str()))
}

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let (mut served, sampling) = (Served::new(server.choose_or_alias()?), &workload.sampling);
    workload.refuse_logprobs(&served.id, "Anthropic has none")?;
    if sampling.thinking == Some(true) {
        workload.refuse_if(workload.max_tokens(true, None) <= LEAST_BUDGET, || {
            Error::input(format!(
                "Anthropic's models think for {LEAST_BUDGET} tokens or more; raise --max-tokens"
            ))
        })?;
        served.adaptation.ignore(
            Setting::Temperature,
            sampling,
            "Anthropic's models take none while they think",
        );
        served.adaptation.ignore(Setting::TopP, sampling, "Anthropic's models take none while they think");
        served.adaptation.ignore(
            Setting::ReasoningEffort,
            sampling,
            "Anthropic's compatible endpoint takes none",
        );
    } else {
        workload.refuse_if(sampling.temperature.is_some_and(|temperature| temperature > 1.0), || {
            Error::input("Anthropic takes any temperature above 1 for 1; lower --temperature")
        })?;
    }
    served.adaptation.ignore(Setting::Seed, sampling, "Anthropic takes none");
    Ok(served)
}
