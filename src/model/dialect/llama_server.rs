//! llama-server, with one model or as a router for several.

use serde_json::{Value, json};

use super::{Dialect, Introduction, LONGEST_LOAD, SELF_RUN, Served, tokens};
use crate::error::{Error, Result};
use crate::http::scrub;
use crate::model::api::DEADLINE;
use crate::model::template::Template;
use crate::model::wire::text;
use crate::model::{Adaptation, Identity, Penalty, Setting, Workload, names};
use crate::text::excerpt;

pub(super) static LLAMA_SERVER: Dialect = Dialect {
    recognizes: |server| server.properties["model_path"].is_string() || is_router(server),
    describe: |server, workload| Box::pin(describe(server, workload)),
    budget: Some(|tokens| json!({"thinking_budget_tokens": tokens})),
    budget_message: Some("reasoning_budget_message"),
    has_logprobs: true,
    penalties: &[Penalty::Presence, Penalty::Frequency, Penalty::Repeat, Penalty::Dry],
    ..SELF_RUN
};

/// What llama-server gives as the template of a model that has none.
const STAND_IN: &str = "{%- for message in messages -%}\n  {{- '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' -}}\n\
    {%- endfor -%}\n{%- if add_generation_prompt -%}\n  {{- '<|im_start|>assistant\n' -}}\n{%- endif -%}";

fn is_router(server: &Introduction<'_>) -> bool {
    server.properties["role"] == "router"
}

async fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let mut served = find(server, workload).await?;
    served.continues_replies =
        workload.continues_replies && continues_replies(server, &served, workload).await;
    Ok(served)
}

/// Whether the prompt ends in an assistant's unfinished message, or for a model that thinks, in its unfinished
/// reasoning. An older server, or one with `--no-prefill-assistant`, closes them.
async fn continues_replies(server: &Introduction<'_>, served: &Served, workload: &Workload) -> bool {
    const START: &str = "So 2 + 3 = 5";
    let mut start = json!({"role": "assistant", "content": ""});
    start[if served.adaptation.thinks(&workload.sampling) { "reasoning_content" } else { "content" }] =
        START.into();
    let body = json!({
        "model": served.id,
        "messages": [{"role": "user", "content": "What is 2 + 3?"}, start],
        "chat_template_kwargs": served.adaptation.adjustments.variables(&workload.sampling),
        "continue_final_message": true,
        "add_generation_prompt": false,
    });
    let api = server.api;
    match api.ask(api.url(&api.at_root("apply-template")), Some(body), DEADLINE).await {
        // A proxy may pass on `/v1` and `/props` alone.
        Ok(answer) if answer.status == 404 => true,
        answer => answer
            .is_ok_and(|answer| answer.body["prompt"].as_str().is_some_and(|prompt| prompt.ends_with(START))),
    }
}

async fn find(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let ids = server.ids();
    if is_router(server) {
        let id = server.choose(&ids)?;
        let properties = match properties_of(server, &id).await {
            Err(_) if server.omits(&id) => return Err(names::contradiction(&id, &ids, None)),
            properties => properties?,
        };
        let former_name = Some(names::identity_of(&id).name);
        return Ok(Served { former_name, ..loaded(id, &properties, &Value::Null, workload)? });
    }
    // With one model it ignores the name in a request, so only its file tells the truth.
    let file = text(&server.properties["model_path"]).unwrap_or_default();
    let name = Identity::of_gguf(&file).name;
    let is_loaded = |wanted: &&str| ids.iter().chain([&file]).any(|id| names::is_name_for(wanted, id));
    if let Some(wanted) = server.wanted.filter(|wanted| !is_loaded(wanted)) {
        return Err(names::contradiction(wanted, &[name], None));
    }
    loaded(ids.into_iter().next().unwrap_or(name), &server.properties, &server.entry()["meta"], workload)
}

/// A router loads a model when it is asked about it.
async fn properties_of(server: &Introduction<'_>, id: &str) -> Result<Value> {
    let api = server.api;
    let mut url = api.url(&api.at_root("props"));
    url.query_pairs_mut().append_pair("model", id);
    let why = match api.ask(url, None, LONGEST_LOAD).await {
        Ok(answer) if answer.status == 200 => return Ok(answer.body),
        Ok(answer) => text(&answer.body["error"]["message"]).unwrap_or_else(|| answer.status.to_string()),
        Err(cause) => cause.to_string(),
    };
    Err(Error::stopped(format!(
        "{}: the router cannot load {} ({}); load it there, or see its log",
        api.base,
        excerpt(id, 80),
        excerpt(&scrub(&why, api.key.as_ref()), 200)
    )))
}

/// `meta` is from the listing of a server with one model. A router lists it only for a model that was loaded.
fn loaded(id: String, properties: &Value, meta: &Value, workload: &Workload) -> Result<Served> {
    let mut served = Served::new(id);
    if let Some(file) = text(&properties["model_path"]).filter(|file| file != "none") {
        served.identity = Identity::of_gguf(&file);
    }
    served.identity.fingerprint_from(&[&properties["model_path"], &meta["size"], &meta["n_params"]]);
    let mut adaptation = adapt(properties, workload)?;
    let defaults = &properties["default_generation_settings"]["params"];
    adaptation.note_samplers(|sampler, _| defaults[sampler.name()].as_f64());
    Ok(Served {
        slots: tokens(&properties["total_slots"]).map(|slots| slots.min(4096) as usize),
        tools: properties["chat_template_caps"]["supports_tools"].as_bool(),
        context: tokens(&properties["default_generation_settings"]["n_ctx"]),
        is_confirmed: true,
        adaptation,
        ..served.run_by("llama-server", &properties["build_info"])
    })
}

/// The template is examined as it is in the process, so that one file gets one prompt both ways.
fn adapt(properties: &Value, workload: &Workload) -> Result<Adaptation> {
    let field = |name: &str| properties[name].as_str().unwrap_or_default();
    let Ok(template) = Template::new(field("chat_template"), field("bos_token"), field("eos_token")) else {
        return Ok(Adaptation::default());
    };
    let mut adaptation = Adaptation {
        lacks_template: field("chat_template").trim_end() == STAND_IN,
        ..template.adapt(workload)?
    };
    if template.reads_the_clock(workload, &adaptation) {
        let why = "its chat template takes the date from the server's clock, so calls on another day get another prompt";
        adaptation.ignore(Setting::TemplateDate, &workload.sampling, why);
    }
    Ok(adaptation)
}
