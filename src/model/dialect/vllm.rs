//! vLLM and SGLang.

use serde_json::{Value, json};

use super::{Dialect, Introduction, SELF_RUN, Served, tokens};
use crate::error::{Error, Result};
use crate::model::adjustments::Variables;
use crate::model::api::{Api, DEADLINE};
use crate::model::template::survey::{self, Prompts};
use crate::model::{Adaptation, Workload};

pub(super) static VLLM: Dialect = Dialect {
    recognizes: |server| {
        matches!(server.owner(), "vllm" | "sglang") || server.entry()["max_model_len"].is_u64()
    },
    describe: |server, workload| Box::pin(describe(server, workload)),
    // They compute all calls together, and state no limit.
    concurrency: 32,
    budget: Some(|tokens| json!({"thinking_token_budget": tokens})),
    returned: &["reasoning", "reasoning_content"],
    has_logprobs: true,
    ..SELF_RUN
};

async fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let (api, mut served) = (server.api, Served::new(server.choose(&server.ids())?));
    // An adapter has the context of the model that it is added to.
    let mut entries = std::iter::once(server.entry()).chain(server.entries());
    served.context = entries.find_map(|entry| tokens(&entry["max_model_len"]));
    if let Some(context) =
        served.context.filter(|context| workload.max_tokens(true, Some(*context)) >= *context)
    {
        return Err(Error::input(format!(
            "the server holds {context} tokens for a prompt and its reply, and rejects every call that allows more; \
             lower --max-tokens, or start it with a longer context"
        )));
    }
    if server.owner() == "sglang" {
        workload.refuse_budget(
            &served.id,
            "SGLang takes one only through --extra-body, and only if it was started for that",
        )?;
    }
    served.identity.fingerprint_from(&[&server.entry()["root"]]);
    served.adaptation = adapt(api, &served.id, workload).await?;
    // Their templates close the reasoning of a message that is to be continued, or drop it.
    served.continues_replies = !served.adaptation.thinks(&workload.sampling);
    Ok(match server.owner() {
        "vllm" => served.run_by("vLLM", &api.optional("version", None, DEADLINE).await["version"]),
        "sglang" => served.run_by("SGLang", &Value::Null),
        _ => served,
    })
}

/// The server does not show its template, but `/tokenize` shows what the template makes of messages.
async fn adapt(api: &Api, id: &str, workload: &Workload) -> Result<Adaptation> {
    let render = |variables: Variables| async move {
        let mut prompts = Vec::new();
        for messages in &workload.conversations {
            let body = json!({"model": id, "messages": messages, "chat_template_kwargs": variables});
            let answer = api.optional("tokenize", Some(body), DEADLINE).await;
            let tokens = answer["tokens"].as_array().ok_or("the server rejects it")?;
            prompts.push(format!("{tokens:?}"));
        }
        Prompts::Ok(prompts)
    };
    let Some(mut adaptation) = survey::thinking(&render, &workload.sampling, false).await? else {
        return Ok(survey::unseen(&workload.sampling));
    };
    // A template that has a fixed date of its own, as Llama 3.1 does, keeps it.
    let undated = render(adaptation.adjustments.variables(&workload.sampling)).await;
    survey::date(&render, &workload.sampling, &mut adaptation).await;
    if adaptation.adjustments.template_date.is_some()
        && render(adaptation.adjustments.variables(&workload.sampling)).await != undated
    {
        adaptation.adjustments.template_date = None;
    }
    Ok(adaptation)
}
