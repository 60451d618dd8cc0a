//! OpenRouter: its address, its key and its list of models.

use std::sync::Arc;

use serde_json::{Value, json};

use super::api::Api;
use super::dialect::{self, Dialect, GENERIC, HOSTED_CONCURRENCY, tokens};
use super::remote::Remote;
use super::wire::text;
use super::{Adaptation, Backend, Billing, Identity, Loaded, Penalty, Price, Sampling, Setting, Workload};
use crate::error::{Error, Result};
use crate::http::{self, Key};
use crate::text::excerpt;

pub(crate) const KEY_VARIABLE: &str = "OPENROUTER_API_KEY";
const ADDRESS_VARIABLE: &str = "OPENROUTER_BASE_URL";
const DEFAULT_ADDRESS: &str = "https://openrouter.ai/api/v1";

pub(super) static DIALECT: Dialect = Dialect {
    options: |sampling, _| {
        let switch = |on| if on { json!({"enabled": true}) } else { json!({"effort": "none"}) };
        let effort = sampling.reasoning_effort.as_ref().map(|effort| json!({"effort": effort}));
        let provider =
            sampling.provider.as_ref().map(|name| json!({"order": [name], "allow_fallbacks": false}));
        json!({"reasoning": effort.or(sampling.thinking.map(switch)), "provider": provider})
    },
    budget: Some(|tokens| json!({"reasoning": {"max_tokens": tokens}})),
    // Its `reasoning_details` always go back.
    returned: &[],
    streams_usage_unasked: true,
    ..GENERIC
};

/// One entry of the list of models.
#[derive(Debug, Clone)]
pub(crate) struct Listed {
    pub(crate) id: String,
    /// At the top provider. Other providers differ.
    pub(crate) price: Option<Price>,
    pub(crate) tools: Option<bool>,
    reasoning_is_mandatory: bool,
    thinks_unasked: bool,
    takes_budget: bool,
    dated_name: Option<String>,
    /// The request fields that at least one of its providers takes.
    parameters: Option<Vec<String>>,
    efforts: Option<Vec<String>>,
    context: Option<u32>,
    longest_reply: Option<u32>,
}

impl Listed {
    /// The token limit that was asked for, or else one that the model can reach.
    pub(crate) fn max_tokens(&self, workload: &Workload) -> u32 {
        let fitting = workload.max_tokens(true, self.context);
        workload.max_tokens.unwrap_or(fitting.min(self.longest_reply.unwrap_or(fitting)))
    }
}

/// Whether `id` names a model's variant for the batch API, which answers no chat call.
pub(crate) fn is_for_batches(id: &str) -> bool {
    id.ends_with(":batch")
}

/// The address of a proxy or a mock, if the environment names one.
pub(crate) fn address_override() -> Option<String> {
    std::env::var(ADDRESS_VARIABLE).ok().filter(|address| !address.trim().is_empty())
}

/// The service, with its models if they could be listed.
pub(crate) struct OpenRouter {
    api: Arc<Api>,
    pub(crate) models: std::result::Result<Vec<Listed>, String>,
}

impl OpenRouter {
    /// Fetches the list of models, which needs no key.
    pub(crate) async fn open(address: Option<&str>) -> Result<Self> {
        let base = http::base_url(address.unwrap_or(DEFAULT_ADDRESS), ADDRESS_VARIABLE)?;
        let key = http::variable(KEY_VARIABLE)?.map(|key| Key::new(&key, KEY_VARIABLE, &base)).transpose()?;
        let api = Arc::new(Api::new(base, key));
        let models = match api.get("models").await {
            Ok(listing) => {
                let models: Vec<_> =
                    listing.body["data"].as_array().into_iter().flatten().filter_map(listed).collect();
                if models.is_empty() {
                    Err(format!("it answered {} with no models", listing.status))
                } else {
                    Ok(models)
                }
            }
            Err(cause) => Err(cause.to_string()),
        };
        Ok(Self { api, models })
    }

    /// The list's entry for `name`; `None` if there is no list, or `name` is a preset.
    pub(crate) fn find(&self, name: &str) -> Result<Option<&Listed>> {
        if is_for_batches(name) {
            return Err(Error::input(format!(
                "{} is for OpenRouter's batch API, which llmcalc does not use; leave out \":batch\"",
                excerpt(name, 80)
            )));
        }
        let Some(models) = self.models.as_ref().ok().filter(|_| !name.contains('@')) else { return Ok(None) };
        let by_name = |name: &str| {
            let by_id = models.iter().find(|model| model.id == name);
            by_id.or_else(|| models.iter().find(|model| model.dated_name.as_deref() == Some(name)))
        };
        // These endings choose a way of routing, and are not listed.
        let routed =
            [":nitro", ":floor", ":exacto", ":online"].iter().find_map(|ending| name.strip_suffix(ending));
        by_name(name).or_else(|| by_name(routed?)).map(Some).ok_or_else(|| {
            let hint = nearest(models, name).map(|id| format!("did you mean {id}? ")).unwrap_or_default();
            Error::stopped(format!(
                "OpenRouter has no model \"{}\"; {hint}`llmcalc models` lists them. Nothing was spent",
                excerpt(name, 80)
            ))
        })
    }

    pub(crate) async fn load(&self, name: &str, workload: &Workload) -> Result<Loaded> {
        let listed = self.find(name)?;
        // A provider may start the reply anew, and nothing would show it.
        workload.refuse_continuing(name)?;
        if !workload.has_begun {
            check_budget(name, listed, workload)?;
        }
        let adaptation = match listed {
            Some(listed) if !workload.has_begun => self.adapt(name, listed, workload).await?,
            _ => Adaptation::default(),
        };
        Ok(Loaded {
            model: Arc::new(Remote::new(self.api.clone(), Backend::OpenRouter, &DIALECT, name, name)),
            backend: Backend::OpenRouter,
            identity: Identity {
                revision: listed.and_then(|model| model.dated_name.clone()),
                ..Identity::named(name)
            },
            former_name: None,
            concurrency: HOSTED_CONCURRENCY,
            slots: None,
            tools: listed.and_then(|model| model.tools),
            context: listed.and_then(|model| model.context),
            max_tokens: listed.map_or(workload.max_tokens(true, None), |model| model.max_tokens(workload)),
            adaptation,
            tokens_written: None,
            price: listed.and_then(|model| model.price.clone()),
            billing: Billing::Stated,
        })
    }

    /// OpenRouter drops, without a word, each setting that the provider of a call does not take.
    async fn adapt(&self, name: &str, model: &Listed, workload: &Workload) -> Result<Adaptation> {
        let sampling = &workload.sampling;
        if sampling.thinking == Some(false) && model.reasoning_is_mandatory {
            return Err(Error::stopped(format!(
                "reasoning is mandatory for {}, so thinking cannot be off; choose another model, or run without --thinking off",
                model.id
            )));
        }
        let answer = self.api.get(&format!("models/{}/endpoints", model.id)).await;
        let body = answer.map(|answer| answer.body).unwrap_or_default();
        let endpoints =
            may_answer(body["data"]["endpoints"].as_array().map_or(&[], Vec::as_slice), name, sampling);
        let lacks = |list: &Option<Vec<String>>, name: &str| {
            list.as_ref().is_some_and(|all| !all.iter().any(|one| one == name))
        };
        let (without, with): (Vec<&Value>, Vec<_>) = endpoints
            .iter()
            .partition(|endpoint| lacks(&strings(&endpoint["supported_parameters"]), "logprobs"));
        let provider = |endpoint: &Value| excerpt(endpoint["provider_name"].as_str().unwrap_or("one"), 40);
        if lacks(&model.parameters, "logprobs") {
            workload.refuse_logprobs(&model.id, "no provider of it on OpenRouter has them")?;
        } else if let Some(endpoint) = without.first() {
            let other = with
                .first()
                .and_then(|endpoint| text(&endpoint["tag"]))
                .map_or("NAME".into(), |tag| excerpt(&tag, 40));
            let why = format!(
                "its provider {} has none, though --provider {other} may pin one that has",
                provider(endpoint)
            );
            workload.refuse_logprobs(&model.id, &why)?;
        }
        if endpoints.iter().any(|endpoint| lacks(&strings(&endpoint["supported_parameters"]), "reasoning")) {
            workload.refuse_budget(
                &model.id,
                "one of its providers drops it, though --provider may pin another",
            )?;
        }
        let mut adaptation = Adaptation { thinks_unasked: model.thinks_unasked, ..Adaptation::default() };
        for (setting, field) in [
            (Setting::Temperature, "temperature"),
            (Setting::TopP, "top_p"),
            (Setting::TopK, "top_k"),
            (Setting::MinP, "min_p"),
            (Setting::Seed, "seed"),
            (Setting::Thinking, "reasoning"),
            (Setting::ReasoningEffort, "reasoning"),
        ] {
            let without =
                endpoints.iter().find(|endpoint| lacks(&strings(&endpoint["supported_parameters"]), field));
            if lacks(&model.parameters, field) {
                adaptation.ignore(setting, sampling, "no provider of this model on OpenRouter takes it");
            } else if let Some(endpoint) = without {
                let provider = provider(endpoint);
                adaptation.ignore(
                    setting,
                    sampling,
                    format!("its provider {provider} drops it; --provider pins another"),
                );
            }
        }
        if sampling.effort_level().is_some_and(|effort| lacks(&model.efforts, effort)) {
            let efforts = excerpt(&model.efforts.clone().unwrap_or_default().join(", "), 100);
            adaptation.ignore(
                Setting::ReasoningEffort,
                sampling,
                format!("OpenRouter takes the nearest of {efforts}"),
            );
        }
        if let Some(tier) = sampling.tier().and_then(special_tier)
            && !endpoints.is_empty()
            && !endpoints.iter().any(|endpoint| tier_of(endpoint) == Some(tier))
        {
            adaptation.ignore(Setting::ServiceTier, sampling, "no provider that may answer has that tier");
        }
        dialect::note_fixed_sampling(&model.id, sampling, &mut adaptation);
        if !dialect::is_closed(&model.id) {
            let mut penalties = Penalty::unset(DIALECT.penalties, sampling);
            penalties.retain(|penalty| !lacks(&model.parameters, penalty.field()));
            adaptation.adjustments.neutral_penalties = penalties;
        }
        Ok(adaptation)
    }
}

/// For a model that takes no thinking budget, OpenRouter would turn one into an effort.
fn check_budget(name: &str, listed: Option<&Listed>, workload: &Workload) -> Result<()> {
    if !listed.is_some_and(|model| model.takes_budget) {
        workload.refuse_budget(name, "OpenRouter does not list it as taking one")?;
    }
    if workload.sampling.reasoning_effort.is_some() {
        workload.refuse_budget(name, "OpenRouter takes none beside a --reasoning-effort")?;
    }
    dialect::check_budget(name, workload)
}

/// The `endpoints` that a call to the model `name` may reach.
fn may_answer<'a>(endpoints: &'a [Value], name: &str, sampling: &Sampling) -> Vec<&'a Value> {
    let pinned = sampling.provider.as_deref();
    let is_pinned = |endpoint: &&Value| {
        let tag = endpoint["tag"].as_str().unwrap_or_default();
        // `deepinfra` stands for `deepinfra/turbo` too.
        let names =
            [tag, tag.split('/').next().unwrap_or(tag), endpoint["provider_name"].as_str().unwrap_or(tag)];
        pinned.is_none_or(|pinned| names.iter().any(|name| name.eq_ignore_ascii_case(pinned)))
    };
    // A special tier serves only on request: by its name, by its endpoint's, or by the model's ending.
    let asked = sampling.tier().or(pinned.and_then(|pinned| pinned.rsplit('/').next()));
    let admitted = match (asked, name.rsplit(':').next()) {
        (Some(asked), _) => special_tier(asked),
        (None, Some("floor")) => Some("flex"),
        (None, Some("nitro")) => Some("priority"),
        (None, _) => None,
    };
    let is_admitted = |endpoint: &&Value| tier_of(endpoint).is_none_or(|tier| Some(tier) == admitted);
    let mut found: Vec<_> = endpoints.iter().filter(is_pinned).filter(is_admitted).collect();
    // A call that asks for flex never falls back to a dearer endpoint.
    if asked == Some("flex") && found.iter().any(|endpoint| tier_of(endpoint).is_some()) {
        found.retain(|endpoint| tier_of(endpoint).is_some());
    }
    found
}

fn tier_of(endpoint: &Value) -> Option<&'static str> {
    special_tier(endpoint["tag"].as_str()?.rsplit_once('/')?.1)
}

/// The tier that `name` stands for, unless that is the standard one.
fn special_tier(name: &str) -> Option<&'static str> {
    match name {
        "flex" => Some("flex"),
        "priority" | "fast" => Some("priority"),
        _ => None,
    }
}

/// The id that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(models: &'a [Listed], name: &str) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |id: &str| {
        let bare = id.split_once('/').map_or(id, |(_, bare)| bare);
        strsim::normalized_damerau_levenshtein(&name, id)
            .max(strsim::normalized_damerau_levenshtein(&name, bare))
    };
    let scored = models
        .iter()
        .filter(|model| !is_for_batches(&model.id))
        .map(|model| (likeness(&model.id), model.id.as_str()));
    scored.filter(|(score, _)| *score > 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
}

fn listed(entry: &Value) -> Option<Listed> {
    let price = |kind: &str| {
        let price = &entry["pricing"][kind];
        price.as_f64().or_else(|| price.as_str()?.parse().ok())
    };
    Some(Listed {
        id: text(&entry["id"])?,
        price: price("prompt")
            .zip(price("completion"))
            .and_then(|(prompt, completion)| Price::new(prompt, completion, "OpenRouter")),
        tools: entry["supported_parameters"].as_array().map(|all| all.iter().any(|name| name == "tools")),
        reasoning_is_mandatory: entry["reasoning"]["mandatory"] == true,
        thinks_unasked: entry["reasoning"]["mandatory"] == true
            || entry["reasoning"]["default_enabled"] == true,
        takes_budget: entry["reasoning"]["supports_max_tokens"] == true,
        dated_name: text(&entry["canonical_slug"]),
        parameters: strings(&entry["supported_parameters"]),
        efforts: strings(&entry["reasoning"]["supported_efforts"]),
        context: tokens(&entry["context_length"]),
        longest_reply: tokens(&entry["top_provider"]["max_completion_tokens"]),
    })
}

/// A list of names. An empty one, as a router has, says nothing.
fn strings(list: &Value) -> Option<Vec<String>> {
    Some(list.as_array()?.iter().filter_map(text).collect::<Vec<_>>()).filter(|names| !names.is_empty())
}
