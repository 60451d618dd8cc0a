//! OpenRouter: its address, its key and its list of models.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::remote::{Api, Remote};
use super::wire::text;
use super::{Backend, Identity, Loaded};
use crate::error::{Error, Result};
use crate::http::{self, Key};
use crate::text::excerpt;

pub(super) const KEY_VARIABLE: &str = "OPENROUTER_API_KEY";
const ADDRESS_VARIABLE: &str = "OPENROUTER_BASE_URL";
const DEFAULT_ADDRESS: &str = "https://openrouter.ai/api/v1";
const DEFAULT_CONCURRENCY: usize = 8;

/// One entry of the list of models.
#[derive(Debug, Clone)]
pub(crate) struct Listed {
    pub(crate) id: String,
    pub(crate) price: Option<Price>,
    pub(crate) tools: Option<bool>,
    pub(crate) reasoning_is_mandatory: bool,
    dated_name: Option<String>,
}

/// US dollars a token at the top provider. Other providers differ, so it gives estimates only.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Price {
    pub(crate) prompt: f64,
    pub(crate) completion: f64,
}

impl Price {
    pub(crate) fn of(self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        self.prompt * prompt_tokens as f64 + self.completion * completion_tokens as f64
    }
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
        let key = http::variable(KEY_VARIABLE).map(|key| Key::new(&key, KEY_VARIABLE, &base)).transpose()?;
        let api = Arc::new(Api::new(base, key));
        let models = match api.get("models").await {
            Ok((status, listing)) => {
                let models: Vec<_> =
                    listing["data"].as_array().into_iter().flatten().filter_map(listed).collect();
                if models.is_empty() {
                    Err(format!("it answered {status} with no models"))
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

    pub(super) fn load(&self, name: &str) -> Result<Loaded> {
        let listed = self.find(name)?;
        Ok(Loaded {
            model: Arc::new(Remote::new(self.api.clone(), Backend::OpenRouter, name, name)),
            backend: Backend::OpenRouter,
            identity: Identity {
                revision: listed.and_then(|model| model.dated_name.clone()),
                ..Identity::named(name)
            },
            concurrency: DEFAULT_CONCURRENCY,
            slots: None,
            tools: listed.and_then(|model| model.tools),
        })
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
    let scored = models.iter().map(|model| (likeness(&model.id), model.id.as_str()));
    scored.filter(|(score, _)| *score > 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
}

fn listed(entry: &Value) -> Option<Listed> {
    // A negative price means that it is not known in advance.
    let price = |kind: &str| {
        let price = &entry["pricing"][kind];
        price.as_f64().or_else(|| price.as_str()?.parse().ok()).filter(|price| (0.0..1e3).contains(price))
    };
    Some(Listed {
        id: text(&entry["id"])?,
        price: price("prompt")
            .zip(price("completion"))
            .map(|(prompt, completion)| Price { prompt, completion }),
        tools: entry["supported_parameters"].as_array().map(|all| all.iter().any(|name| name == "tools")),
        reasoning_is_mandatory: entry["reasoning"]["mandatory"] == true,
        dated_name: text(&entry["canonical_slug"]),
    })
}
