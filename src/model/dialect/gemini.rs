//! Google's compatible endpoint for Gemini.

use serde_json::json;

use super::{Dialect, GENERIC, HOSTED_CONCURRENCY, Introduction, Served, effort};
use crate::error::Result;
use crate::model::{Setting, Workload};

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
    concurrency: HOSTED_CONCURRENCY,
    options: |sampling, _| json!({"reasoning_effort": effort(sampling)}),
    // The signature of the model's thoughts.
    returned: &["extra_content"],
    samplers: &[Setting::TopP],
    ..GENERIC
};

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let bare = |id: &str| id.trim_start_matches(PREFIX).to_owned();
    let id = bare(&server.choose(&server.ids().iter().map(|id| bare(id)).collect::<Vec<_>>())?);
    let mut served = Served { former_name: Some(format!("{PREFIX}{id}")), ..Served::new(id) };
    workload.refuse_logprobs(&served.id, "Gemini's compatible endpoint has none")?;
    served.adaptation.ignore(Setting::Seed, &workload.sampling, "Gemini's compatible endpoint takes none");
    Ok(served)
}
