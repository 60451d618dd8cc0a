//! Ollama.

use serde_json::{Value, json};

use super::{Dialect, Introduction, LONGEST_LOAD, SELF_RUN, Served, tokens};
use crate::error::Result;
use crate::events::Event;
use crate::model::api::DEADLINE;
use crate::model::wire::text;
use crate::model::{Adaptation, Billing, Penalty, Sampling, Setting, Workload};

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
    penalties: &[Penalty::Presence, Penalty::Frequency],
    ..SELF_RUN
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

    let can = |ability: &str| Some(shown["capabilities"].as_array()?.iter().any(|name| name == ability));
    let mut served = Served::new(id.clone()).run_by("Ollama", &server.ollama_version);
    served.identity.revision = text(&running["digest"]).map(|digest| digest.chars().take(12).collect());
    let mut adaptation = adapt(can("thinking"), &shown["details"]["family"], &workload.sampling);
    let is_remote = shown["remote_host"].is_string()
        || server.host_is("ollama.com")
        || id.ends_with(":cloud")
        || id.ends_with("-cloud");
    if shown.is_object() && !is_remote {
        note_parameters(&shown["parameters"], &server.ollama_version, &mut adaptation);
    }
    if let Some(penalty) = adaptation.adjustments.penalties_in_force.get(&Penalty::Repeat)
        && !workload.has_begun
    {
        (server.listener)(Event::Warning(&format!(
            "{id}: Ollama penalizes repeated tokens by {penalty}, digits included, even at temperature 0; \
             to turn that off, create the model with `PARAMETER repeat_penalty 1`"
        )));
    }
    Ok(Served {
        tools: can("tools"),
        context: tokens(&running["context_length"]),
        billing: is_remote.then_some(Billing::Unknown),
        adaptation,
        ..served
    })
}

/// Notes what no field of the OpenAI-compatible API overrides. `parameters` are the Modelfile's, with a
/// name and a value on each line.
fn note_parameters(parameters: &Value, version: &Value, adaptation: &mut Adaptation) {
    let parameter = |name: &str| {
        let mut lines = parameters.as_str()?.lines().filter_map(|line| line.split_once(char::is_whitespace));
        lines.find(|(found, _)| *found == name)?.1.trim().parse().ok().filter(|value: &f64| value.is_finite())
    };
    let numbers = version.as_str().unwrap_or_default().split(['.', '-']).map_while(|part| part.parse().ok());
    let numbers: Vec<u32> = numbers.collect();
    // Until 0.32.10, a model that names no penalty got one.
    let usual = (numbers.len() >= 3 && numbers[..] < [0, 32, 10][..]).then_some(1.1);
    if let Some(penalty) = parameter("repeat_penalty").or(usual).filter(|penalty| *penalty != 1.0) {
        adaptation.adjustments.penalties_in_force.insert(Penalty::Repeat, penalty);
    }
    adaptation.note_samplers(|sampler, _| match sampler {
        // The compatible API sets it whatever the Modelfile says.
        Setting::TopP => Some(1.0),
        Setting::TopK => parameter("top_k").or(Some(40.0)),
        _ => parameter("min_p").or(Some(0.0)),
    });
}

/// gpt-oss has levels of thinking and cannot stop. Other models that think have a switch alone.
fn adapt(thinks: Option<bool>, family: &Value, sampling: &Sampling) -> Adaptation {
    let mut adaptation = Adaptation { thinks_unasked: thinks == Some(true), ..Adaptation::default() };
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
