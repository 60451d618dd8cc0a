//! Reaching the server at `--base-url`, and asking it what it is.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::api::{Api, JsonResponse};
use super::dialect::{self, Dialect, Introduction, LONGEST_LOAD, Served};
use super::remote::Remote;
use super::trial::Trial;
use super::{Backend, Billing, Loaded, Penalty, Price, Sampling, Setting, Workload, names, openrouter};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::http::{self, Key, Transport};
use crate::text::duration;

/// How long an estimate waits for a server to say what it is.
const QUOTE_DEADLINE: Duration = Duration::from_secs(5);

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
    let server = introduce(&api, wanted, listener).await?;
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
    if dialect.budget.is_none() {
        workload.refuse_budget(&served.identity.name, "this server is not known to take one")?;
    } else if dialect.maker.is_some() {
        dialect::check_budget(&served.id, workload)?;
    }
    if dialect.lists_models {
        server.warn_if_unchecked();
    }
    adapt(&mut served, dialect, &workload.sampling);
    if !served.continues_replies && !served.adaptation.lacks_template {
        workload.refuse_continuing(&served.identity.name)?;
    }
    let is_unlisted = server.omits(&served.id) && !served.is_confirmed;
    served.adaptation.adjustments.unlisted_name = is_unlisted;
    let own_billing =
        if server.is_litellm { Billing::Stated } else { served.billing.unwrap_or(dialect.billing) };
    // Some companies sell calls to servers of the kinds that users run for themselves.
    let may_be_sold = own_billing == Billing::Free && api.key.is_some() && api.base.scheme() == "https";
    let billing = if may_be_sold { Billing::Unknown } else { own_billing };

    let listed = server.ids();
    let mut model = Remote::new(api.clone(), Backend::Server, dialect, &served.id, &served.identity.name);
    // Its older versions state a cost only for whole replies.
    model.habits().streams_badly |= server.is_litellm;
    // A server that runs its models itself, or has only one, may pass over the name in a request.
    let has_only_one = dialect.maker.is_none() && matches!(&listed[..], [only] if !only.ends_with('*'));
    model.may_be_gone = is_unlisted && (own_billing == Billing::Free || has_only_one);

    let may_lack_logprobs = workload.sampling.logprobs && !dialect.has_logprobs;
    let listed_price = price_at(&server, dialect, &served.id, &workload.sampling);
    let may_lack_cost = workload.needs_cost && billing == Billing::Unknown && listed_price.is_none();
    let trial = Trial { model: &model, workload, listed: &listed };
    let mut reply = None;
    if workload.may_call && (is_unlisted || served.is_unsettled || may_lack_logprobs || may_lack_cost) {
        reply = trial.settle(&mut served).await?;
    }
    if workload.may_call && dialect.maker.is_none() {
        trial.check_budget(&served).await?;
    }
    // A deployment's name says nothing of its model, and an alias can move.
    let answered_as = reply.as_ref().and_then(|reply| reply.model.as_ref());
    let price =
        answered_as.and_then(|name| price_at(&server, dialect, name, &workload.sampling)).or(listed_price);
    let billing = match billing {
        _ if reply.is_some_and(|reply| reply.usage.cost.is_some()) => Billing::Stated,
        Billing::Free | Billing::Unknown if price.is_some() => Billing::Unstated,
        Billing::Unknown if api.key.is_some() => Billing::Unstated,
        billing => billing,
    };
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
        tokens_written: None,
        billing,
        price,
    })
}

/// The price that `load` would find, without a chat call and without need of a key. The server is asked
/// what it is only if the table does not know its address, and need not answer.
pub(crate) async fn price(
    address: &str,
    key_variable: Option<&str>,
    wanted: Option<&str>,
    sampling: &Sampling,
) -> Result<Option<Price>> {
    let base = http::base_url(address, "--base-url")?;
    if let Some(price) = wanted.and_then(|name| Price::at_address(&base, name, sampling.tier())) {
        return Ok(Some(price));
    }
    let key = key_variable.and_then(|variable| key(variable, &base).ok());
    let api = Api::new(base, key);
    let silent: Listener = Arc::new(|_| {});
    let Ok(Ok(server)) = tokio::time::timeout(QUOTE_DEADLINE, introduce(&api, wanted, &silent)).await else {
        return Ok(None);
    };
    let id = server.choose(&server.ids()).ok();
    Ok(id.and_then(|id| price_at(&server, dialect::recognize(&server), &id, sampling)))
}

/// By the server's own list, else by its address, else as at the maker whose dialect it speaks.
fn price_at(server: &Introduction<'_>, dialect: &Dialect, id: &str, sampling: &Sampling) -> Option<Price> {
    let tier = sampling.tier();
    let at_maker = || Price::of_provider(dialect.maker?, &names::bare(id), tier);
    server.listed_price(id).or_else(|| Price::at_address(&server.api.base, id, tier)).or_else(at_maker)
}

async fn introduce<'a>(
    api: &'a Api,
    wanted: Option<&'a str>,
    listener: &'a Listener,
) -> Result<Introduction<'a>> {
    let properties = once_loaded(api, &api.at_root("props"), listener).await?;
    let listing = once_loaded(api, "models", listener).await?;
    Ok(Introduction::new(api, properties.body, listing, wanted, listener).await)
}

/// Notes what follows from the dialect alone.
fn adapt(served: &mut Served, dialect: &Dialect, sampling: &Sampling) {
    let adaptation = &mut served.adaptation;
    adaptation.adjustments.dialect = dialect.name.map(Into::into);
    for (sampler, _) in Setting::SAMPLERS {
        if !dialect.samplers.contains(&sampler) {
            adaptation.ignore(sampler, sampling, "this API has no field for it");
        }
    }
    if !dialect.has_tiers {
        adaptation.ignore(Setting::ServiceTier, sampling, "this API has no tiers");
    }
    // A server that runs models itself can give them any name.
    if dialect.billing == Billing::Free || !dialect::is_closed(&served.id) {
        adaptation.adjustments.neutral_penalties = Penalty::unset(dialect.penalties, sampling);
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
