//! From the name of a model to a model that is ready for calls.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::openrouter::{self, Listed, OpenRouter};
use super::{Backend, Loaded, Needs, server};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::http;

const DEFAULT_MODEL: &str = "hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0";

/// Where a model is. It holds paths and addresses, so it is stored in `.local/` only.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "backend", rename_all = "lowercase")]
pub(crate) enum Target {
    Embedded { model: String },
    Server { base_url: String, api_key_env: Option<String>, model: Option<String> },
    OpenRouter { model: String, base_url: Option<String> },
}

impl Target {
    /// What a `--model`, a `--base-url` and an `--api-key-env` mean together.
    pub(crate) fn new(
        model: Option<&str>,
        base_url: Option<&str>,
        api_key_env: Option<&str>,
    ) -> Result<Self> {
        Ok(match (model, base_url) {
            (Some(name), _) if name.trim().is_empty() => {
                return Err(Error::input("--model is empty; name a model, or leave the flag out"));
            }
            (Some(name), None) if name.starts_with("hf:") => Self::Embedded { model: name.into() },
            (Some(name), None) if looks_local(name) => {
                // A resume may start in another folder.
                let path = std::path::absolute(name).map_err(|cause| Error::reading(name.as_ref(), cause))?;
                Self::Embedded { model: path.to_string_lossy().into_owned() }
            }
            (model, Some(address)) => Self::Server {
                base_url: address.into(),
                api_key_env: api_key_env.map(Into::into),
                model: model.map(Into::into),
            },
            (Some(name), None) => {
                Self::OpenRouter { model: name.into(), base_url: openrouter::address_override() }
            }
            (None, None) => Self::Embedded { model: DEFAULT_MODEL.into() },
        })
    }

    /// The same for each of several `--model`s. Beside a model that is plainly the server's, an `hf:`
    /// name or a file on this machine runs in the process.
    pub(crate) fn all(
        names: &[String],
        base_url: Option<&str>,
        api_key_env: Option<&str>,
    ) -> Result<Vec<Self>> {
        if names.is_empty() {
            return Ok(vec![Self::new(None, base_url, api_key_env)?]);
        }
        let is_mixed = names.iter().any(|name| !looks_local(name));
        let is_here = |name: &str| name.starts_with("hf:") || (looks_local(name) && Path::new(name).exists());
        let target = |name: &String| {
            Self::new(Some(name), base_url.filter(|_| !(is_mixed && is_here(name))), api_key_env)
        };
        names.iter().map(target).collect()
    }

    pub(crate) fn backend(&self) -> Backend {
        match self {
            Self::Embedded { .. } => Backend::Embedded,
            Self::Server { .. } => Backend::Server,
            Self::OpenRouter { .. } => Backend::OpenRouter,
        }
    }

    /// What to call the model before it has been reached.
    pub(crate) fn label(&self) -> &str {
        match self {
            Self::Embedded { model } | Self::OpenRouter { model, .. } => model,
            Self::Server { model, base_url, .. } => model.as_ref().unwrap_or(base_url),
        }
    }
}

/// Whether `name` means a model for the process, when no server is named.
pub(super) fn looks_local(name: &str) -> bool {
    name.starts_with("hf:")
        || name.starts_with(['.', '/'])
        || Path::new(name).is_absolute()
        || name.to_lowercase().ends_with(".gguf")
}

/// Reaches models. Those on OpenRouter share their connections and one copy of its list.
pub(crate) struct Connector {
    listener: Listener,
    services: HashMap<Option<String>, OpenRouter>,
    /// The in-process models so far.
    loaded: HashSet<String>,
}

impl Connector {
    pub(crate) fn new(listener: Listener) -> Self {
        Self { listener, services: HashMap::new(), loaded: HashSet::new() }
    }

    /// Makes the model ready, which sends no chat call.
    pub(crate) async fn load(&mut self, target: &Target, needs: &Needs) -> Result<Loaded> {
        match target {
            Target::Embedded { model } => {
                // A model that has waited for its turn said all that it has to say when it was checked.
                let is_first = self.loaded.insert(model.clone());
                let listener = if is_first { self.listener.clone() } else { Arc::new(|_: Event| {}) };
                embedded(model, needs, &listener).await
            }
            Target::Server { base_url, api_key_env, model } => {
                server::load(base_url, api_key_env.as_deref(), model.as_deref(), needs, &self.listener).await
            }
            Target::OpenRouter { model, .. } if http::variable(openrouter::KEY_VARIABLE)?.is_none() => {
                Err(Error::input(format!(
                    "\"{model}\" is taken for an OpenRouter model, and {} is not set; set it in the environment or in .env. \
                     For a local model, write hf:OWNER/REPO or a path, or give --base-url",
                    openrouter::KEY_VARIABLE
                )))
            }
            Target::OpenRouter { model, base_url } => self.service(base_url).await?.load(model, needs).await,
        }
    }

    /// OpenRouter's entry for the model, if it is one of its models and the list can be had.
    pub(crate) async fn listing(&mut self, target: &Target) -> Result<Option<Listed>> {
        let Target::OpenRouter { model, base_url } = target else { return Ok(None) };
        Ok(self.service(base_url).await?.find(model)?.cloned())
    }

    async fn service(&mut self, address: &Option<String>) -> Result<&OpenRouter> {
        Ok(match self.services.entry(address.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let service = OpenRouter::open(address.as_deref()).await?;
                if let Err(cause) = &service.models {
                    let warning = format!(
                        "cannot list OpenRouter's models ({cause}), so names and prices go unchecked"
                    );
                    (self.listener)(Event::Warning(&warning));
                }
                place.insert(service)
            }
        })
    }
}

#[cfg(feature = "embedded")]
use super::embedded::load as embedded;

#[cfg(not(feature = "embedded"))]
async fn embedded(model: &str, _: &Needs, _: &Listener) -> Result<Loaded> {
    Err(Error::input(format!(
        "{model} is a local model, and this llmcalc was built without llama.cpp. In a checkout, run scripts/quickstart, \
         or install with\n  cargo install --locked --path . --features embedded\n\
         Without it, use a server (--base-url URL) or OpenRouter (--model openai/gpt-4o-mini)"
    )))
}
