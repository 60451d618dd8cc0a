//! OpenAI's own API, and its reasoning models behind any proxy.

use serde_json::json;

use super::{Dialect, GENERIC, HOSTED_CONCURRENCY, Introduction, Served, effort};
use crate::error::Result;
use crate::model::{Setting, Workload};

pub(in crate::model) static OPENAI: Dialect = Dialect {
    name: Some("openai"),
    recognizes,
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    concurrency: HOSTED_CONCURRENCY,
    token_limit: "max_completion_tokens",
    options: |sampling, _| json!({"reasoning_effort": effort(sampling)}),
    returned: &[],
    has_logprobs: true,
    samplers: &[Setting::TopP],
    ..GENERIC
};

/// Gateways call every model's owner `openai`, so the owner alone proves nothing.
fn recognizes(server: &Introduction<'_>) -> bool {
    let name = server.wanted.or(server.entry()["id"].as_str()).unwrap_or_default();
    let is_owner = matches!(server.owner(), "openai" | "openai-internal" | "system");
    server.host_is("api.openai.com")
        || server.has_header("openai-")
        || reasons(name).is_some_and(|reasons| reasons || is_owner)
}

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let mut served = Served::new(server.choose(&server.ids())?);
    let sampling = &workload.sampling;
    if reasons(&served.id) == Some(true) && sampling.thinking != Some(false) {
        workload.refuse_logprobs(&served.id, "OpenAI's models have none while they reason")?;
    }
    match reasons(&served.id) {
        Some(false) => served.adaptation.ignore_reasoning(sampling, "this model does not reason"),
        Some(true) if sampling.thinking != Some(false) && sampling.temperature != Some(1.0) => {
            served.adaptation.ignore(
                Setting::Temperature,
                sampling,
                "OpenAI's models take none while they reason",
            );
            served.adaptation.ignore(Setting::TopP, sampling, "OpenAI's models take none while they reason");
        }
        _ => {}
    }
    Ok(served)
}

/// Whether the model with this id reasons; `None` if the name is not one of OpenAI's.
fn reasons(id: &str) -> Option<bool> {
    let name = id.rsplit('/').next().unwrap_or(id).trim_start_matches("ft:").to_lowercase();
    let generation = |family: &str| name.strip_prefix(family)?.chars().next()?.to_digit(10);
    let gpt =
        generation("gpt-").or(generation("chatgpt-")).map(|number| number >= 5 && !name.contains("-chat"));
    gpt.or(generation("o").map(|_| true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_models_are_known_by_their_names() {
        for (names, expected) in [
            ("gpt-5 gpt-5.4-mini openai/gpt-5-nano o3 o4-mini-2025-04-16 ft:o4-mini:acme::a1", Some(true)),
            ("gpt-4o gpt-4.1-mini gpt-3.5-turbo gpt-5-chat-latest chatgpt-4o-latest", Some(false)),
            ("gpt-oss-20b openai/gpt-oss-120b olmo-3 production", None),
        ] {
            names.split(' ').for_each(|name| assert_eq!(reasons(name), expected, "{name}"));
        }
    }
}
