//! Reaching the server at `--base-url`, and asking it what it is.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::api::{Api, JsonResponse};
use super::dialect::{self, Introduction, LONGEST_LOAD};
use super::remote::Remote;
use super::{Adaptation, Backend, Loaded, Message, Model, Request, Sampling, Setting, Workload, openrouter};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::http::{self, Key, Transport};
use crate::text::duration;

pub(crate) async fn load(
    address: &str,
    key_variable: Option<&str>,
    wanted: Option<&str>,
    workload: &Workload,
    listener: &Listener,
) -> Result<Loaded> {
    let base = http::base_url(address, "--base-url")?;
    let key = key_variable.map(|variable| key(variable, &base)).transpose()?;
    let api = Arc::new(Api::new(base, key));
    once_back(&api, workload.max_outage, listener).await;
    let properties = once_loaded(&api, &api.at_root("props"), listener).await?;
    let listing = once_loaded(&api, "models", listener).await?;
    let server = Introduction::new(&api, properties.body, listing, wanted, listener).await;
    let dialect = dialect::recognize(&server);
    let refused = match server.listing.status {
        401 => dialect.lists_models || api.key.is_none(),
        status => status == 200 && server.properties["error"]["code"] == 401,
    };
    if refused {
        return Err(Error::stopped(format!(
            "{}: the server refused the key (401); name a variable that holds a valid one with --api-key-env",
            api.base
        )));
    }
    workload.refuse_if(workload.sampling.completion && dialect.name == Some("ollama"), || {
        Error::input("Ollama puts a completion through the model's chat template too; for --completion, use llama-server or vLLM")
    })?;
    let mut served = (dialect.describe)(&server, workload).await?;
    served.adaptation.adjustments.dialect = dialect.name.map(Into::into);
    for (sampler, _) in Setting::SAMPLERS {
        if !dialect.samplers.contains(&sampler) {
            served.adaptation.ignore(sampler, &workload.sampling, "this API has no field for it");
        }
    }
    let model = Remote::new(api.clone(), Backend::Server, dialect, &served.id, &served.identity.name);
    if workload.sampling.logprobs && !dialect.has_logprobs && workload.may_call {
        try_logprobs(&model, workload, &served.adaptation).await?;
    }
    Ok(Loaded {
        model: Arc::new(model),
        backend: Backend::Server,
        identity: served.identity,
        former_name: served.former_name,
        concurrency: served.slots.unwrap_or(dialect.concurrency),
        slots: served.slots,
        tools: served.tools,
        context: served.context,
        max_tokens: workload.max_tokens(true, served.context),
        adaptation: served.adaptation,
    })
}

/// Only a reply shows whether an unknown server has log-probabilities, so this asks for a very short one.
/// Any other fault is left for the run to meet.
async fn try_logprobs(model: &Remote, workload: &Workload, adaptation: &Adaptation) -> Result<()> {
    let request = Request {
        messages: vec![Message::new("user", "What is 1 + 1?")],
        sampling: Arc::new(Sampling { max_tokens: 16, ..workload.sampling.clone() }),
        adjustments: Arc::new(adaptation.adjustments.clone()),
        tools: None,
    };
    match tokio::time::timeout(Duration::from_secs(120), model.complete(&request)).await {
        Ok(Ok(reply)) if reply.logprobs.is_empty() && !reply.content.is_empty() => {
            workload.refuse_logprobs(model.name(), "the server answered a test question without them")
        }
        Ok(Err(failure)) if failure.detail.contains("logprobs") => {
            workload.refuse_logprobs(model.name(), &format!("the server rejects them ({})", failure.detail))
        }
        _ => Ok(()),
    }
}

fn key(variable: &str, base: &reqwest::Url) -> Result<Key> {
    // The message leaves out the argument, which may be the key itself by mistake.
    let secret = http::variable(variable)?.ok_or_else(|| {
        Error::input("the variable that --api-key-env names is not set; give its name, and set it in the environment or in .env")
    })?;
    if http::variable(openrouter::KEY_VARIABLE)
        .ok()
        .flatten()
        .is_some_and(|other| other.trim() == secret.trim())
    {
        return Err(Error::input(
            "--api-key-env names the OpenRouter key, which never goes to --base-url; for a proxy, set OPENROUTER_BASE_URL",
        ));
    }
    Key::new(&secret, variable, base)
}

/// Waits, for `patience` at most, while nothing but a proxy answers at the server's address.
async fn once_back(api: &Api, patience: Duration, listener: &Listener) {
    let (began, mut probes) = (Instant::now(), 0);
    while began.elapsed() < patience
        && api.get("models").await.map_or(true, |answer| (502..=504).contains(&answer.status))
    {
        if probes == 0 {
            listener(Event::Warning(&format!(
                "{} is down; waiting for it for up to {} (--max-outage). If it has moved, press Ctrl-C and give --base-url",
                api.base,
                duration(patience)
            )));
        }
        probes += 1;
        let wait = http::backoff(Duration::from_millis(250), probes);
        tokio::time::sleep(wait.min(patience.saturating_sub(began.elapsed()))).await;
    }
}

/// Gets `path`, waiting for as long as the server says that it is loading.
async fn once_loaded(api: &Api, path: &str, listener: &Listener) -> Result<JsonResponse> {
    let began = Instant::now();
    let mut told = false;
    loop {
        let answer = match api.get(path).await {
            Ok(answer) => answer,
            // A minimal server may hang up on a path that it does not know.
            Err(Transport::Broken(_)) => {
                JsonResponse { status: 404, headers: Default::default(), body: Value::Null }
            }
            Err(cause) => {
                return Err(Error::stopped(format!(
                    "{}: {cause}; start the server, or correct --base-url",
                    api.base
                )));
            }
        };
        if answer.status != 503 {
            return Ok(answer);
        }
        let loading = answer.body["error"].to_string().to_lowercase().contains("loading");
        if began.elapsed() > if loading { LONGEST_LOAD } else { Duration::from_secs(20) } {
            return Err(Error::stopped(format!("{}: the server keeps answering 503; see its log", api.base)));
        }
        if !std::mem::replace(&mut told, true) {
            listener(Event::Note("waiting for the server to load its model"));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
