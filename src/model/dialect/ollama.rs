//! Ollama.

use serde_json::{Value, json};

use super::{Dialect, GENERIC, Introduction, LONGEST_LOAD, Served, tokens};
use crate::error::Result;
use crate::events::Event;
use crate::model::api::DEADLINE;
use crate::model::wire::text;
use crate::model::{Adaptation, Sampling, Setting, Workload};

pub(super) static OLLAMA: Dialect = Dialect {
    name: Some("ollama"),
    // A proxy may pass on `/v1` alone, where Ollama's own models belong to `library`.
    recognizes: |server| server.ollama_version.is_string() || server.owner() == "library",
    describe: |server, workload| Box::pin(describe(server, workload)),
    // It takes one call at a time unless OLLAMA_NUM_PARALLEL is set, which it does not tell.
    concurrency: 1,
    // A model that can think does so unless it is told not to.
    options: |sampling, _| {
        let off = (sampling.thinking == Some(false)).then_some("none");
        json!({"reasoning_effort": sampling.reasoning_effort.as_deref().or(off)})
    },
    returned: &["reasoning"],
    samplers: &[Setting::TopP],
    // It leaves errors out of a stream, and some of them are the model's doing.
    streams_badly: true,
    ..GENERIC
};

/// Whether `response` is from Ollama, even through a gateway that hid it.
pub(in crate::model) fn is_ollama(dialect: &Dialect, response: &Value) -> bool {
    dialect.name == OLLAMA.name || response["system_fingerprint"] == "fp_ollama"
}

async fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let (api, ids) = (server.api, server.ids());
    let latest = server.wanted.map(|name| format!("{name}:latest"));
    let latest = ids.iter().find(|id| latest.as_ref().is_some_and(|latest| latest.eq_ignore_ascii_case(id)));
    let id = latest.cloned().map_or_else(|| server.choose(&ids), Ok)?;
    let naming = || Some(json!({"model": id}));
    let shown = api.optional("api/show", naming(), DEADLINE).await;
    // This loads the model and asks it nothing. Only a loaded model's context is known, and the
    // loading would count as the first call's latency.
    api.optional("api/generate", naming(), LONGEST_LOAD).await;
    let running = api.optional("api/ps", None, DEADLINE).await;
    let running = running["models"].as_array().and_then(|all| all.iter().find(|model| model["name"] == id));
    let running = running.unwrap_or(&Value::Null);

    if !workload.has_begun && shown.is_object() && !has_no_repeat_penalty(&shown["parameters"]) {
        (server.listener)(Event::Warning(&format!(
            "{id}: Ollama may penalize repeated tokens, digits included, even at temperature 0; \
             to rule that out, create the model with `PARAMETER repeat_penalty 1`"
        )));
    }

    let can = |ability: &str| Some(shown["capabilities"].as_array()?.iter().any(|name| name == ability));
    let mut served = Served::new(id.clone()).run_by("Ollama", &server.ollama_version);
    served.identity.revision = text(&running["digest"]).map(|digest| digest.chars().take(12).collect());
    Ok(Served {
        tools: can("tools"),
        context: tokens(&running["context_length"]),
        adaptation: adapt(can("thinking"), &shown["details"]["family"], &workload.sampling),
        ..served
    })
}

/// `parameters` are the Modelfile's, with a name and a value on each line. No request field of the
/// OpenAI-compatible API overrides this one.
fn has_no_repeat_penalty(parameters: &Value) -> bool {
    let lines = parameters.as_str().unwrap_or_default().lines();
    lines.filter_map(|line| line.strip_prefix("repeat_penalty")).any(|value| value.trim().parse() == Ok(1.0))
}

/// gpt-oss has levels of thinking and cannot stop. Other models that think have a switch alone.
fn adapt(thinks: Option<bool>, family: &Value, sampling: &Sampling) -> Adaptation {
    let mut adaptation = Adaptation::default();
    let is_gpt_oss = family.as_str().map(|family| family.replace('-', "") == "gptoss");
    if thinks == Some(false) {
        adaptation.ignore_reasoning(sampling, "Ollama knows no thinking for this model");
    } else if is_gpt_oss == Some(true) && sampling.thinking == Some(false) {
        adaptation
            .ignore_reasoning(sampling, "gpt-oss cannot stop thinking; --reasoning-effort low shortens it");
    } else if is_gpt_oss == Some(false) && sampling.effort_level().is_some() {
        adaptation.ignore(
            Setting::ReasoningEffort,
            sampling,
            "Ollama only turns this model's thinking on or off",
        );
    }
    adaptation
}
