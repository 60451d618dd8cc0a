//! Google's compatible endpoint for Gemini.

use serde_json::json;

use super::{Dialect, Introduction, MAKERS_OWN, Served, effort, note_fixed_sampling};
use crate::error::Result;
use crate::model::{Setting, Workload, names};

/// What the listing puts before each model's name. Requests work with it and without.
const PREFIX: &str = "models/";

pub(super) static GEMINI: Dialect = Dialect {
    name: Some("gemini"),
    recognizes: |server| {
        let id = server.entry()["id"].as_str().unwrap_or_default();
        server.host_is("generativelanguage.googleapis.com")
            || id
                .strip_prefix(PREFIX)
                .is_some_and(|name| server.owner() == "google" || name.starts_with("gemini"))
    },
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    options: |sampling, _| json!({"reasoning_effort": effort(sampling)}),
    budget: Some(
        |tokens| json!({"reasoning_effort": null, "extra_body": {"google": {"thinking_config": {"thinking_budget": tokens}}}}),
    ),
    // The signature of the model's thoughts.
    returned: &["extra_content"],
    maker: Some("google"),
    ..MAKERS_OWN
};

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let bare = |id: &str| id.trim_start_matches(PREFIX).to_owned();
    let ids: Vec<_> = server.ids().iter().map(|id| bare(id)).collect();
    let mut served = Served::new(bare(&server.choose(&ids)?));
    served.former_name = Some(format!("{PREFIX}{}", served.id));
    served.is_confirmed = ids.contains(&served.id);
    workload.refuse_logprobs(&served.id, "Gemini's compatible endpoint has none")?;
    if workload.sampling.reasoning_effort.is_some() {
        workload.refuse_budget(&served.id, "Gemini takes none beside a --reasoning-effort")?;
    }
    served.adaptation.ignore(Setting::Seed, &workload.sampling, "Gemini's compatible endpoint takes none");
    note_fixed_sampling(&served.id, &workload.sampling, &mut served.adaptation);
    if workload.sampling.thinking == Some(false) && always_thinks(&served.id) {
        let why = "this model cannot stop thinking; --reasoning-effort low shortens it";
        served.adaptation.ignore_reasoning(&workload.sampling, why);
    }
    Ok(served)
}

/// The version of a Gemini model, and the rest of its name. An alias for the latest is above all others.
fn version(id: &str) -> Option<((u32, u32), String)> {
    let name = names::bare(id).strip_prefix("gemini-")?.to_owned();
    let latest = name.ends_with("-latest").then_some((u32::MAX, 0));
    Some((names::version(&name).or(latest)?, name))
}

/// Google takes a temperature for these and does nothing with it, so only the name can tell.
pub(super) fn has_fixed_sampling(id: &str) -> bool {
    version(id).is_some_and(|(version, name)| version > (3, 5) || name.starts_with("3.5-flash-lite"))
}

/// Whether its thinking is steered by levels, and not by a number of tokens.
pub(super) fn has_only_levels(id: &str) -> bool {
    version(id).is_some_and(|(version, _)| version >= (3, 0))
}

pub(super) fn always_thinks(id: &str) -> bool {
    has_only_levels(id) || version(id).is_some_and(|(_, name)| name.starts_with("2.5-pro"))
}
