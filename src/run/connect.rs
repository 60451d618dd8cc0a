//! From where a model is to a model that is ready for calls.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::http;
use crate::model::openrouter::{self, Listed, OpenRouter};
use crate::model::{Call, Failure, Loaded, Model, Request, Target, Workload, server};

/// Reaches models. Those on OpenRouter share their connections and one copy of its list.
pub(crate) struct Connector {
    listener: Listener,
    services: HashMap<Option<String>, OpenRouter>,
    /// The models so far.
    loaded: HashSet<String>,
}

impl Connector {
    pub(crate) fn new(listener: Listener) -> Self {
        Self { listener, services: HashMap::new(), loaded: HashSet::new() }
    }

    /// Makes the model ready, which may take a test question if `workload` allows one.
    pub(crate) async fn load(&mut self, target: &Target, workload: &Workload) -> Result<Loaded> {
        // A model that has waited for its turn said all that it has to say when it was checked.
        let is_first = self.loaded.insert(target.label().into()) || !workload.max_outage.is_zero();
        let listener = if is_first { self.listener.clone() } else { Arc::new(|_: Event| {}) };
        let needs_key = workload.may_call || workload.has_begun;
        match target {
            Target::Embedded { model } => embedded(model, workload, &listener).await,
            Target::Server { base_url, api_key_env, model } => {
                server::load(base_url, api_key_env.as_deref(), model.as_deref(), workload, &listener).await
            }
            Target::OpenRouter { model, .. }
                if needs_key && http::variable(openrouter::KEY_VARIABLE)?.is_none() =>
            {
                Err(Error::input(format!(
                    "\"{model}\" is taken for an OpenRouter model, and {} is not set; set it in the environment or in .env. \
                     For a local model, write hf:OWNER/REPO or a path, or give --base-url",
                    openrouter::KEY_VARIABLE
                )))
            }
            Target::OpenRouter { model, base_url } => {
                self.service(base_url).await?.load(model, workload).await
            }
        }
    }

    /// Stands in a dry run for a model that is not loaded, with what lists say of it.
    pub(super) async fn stand_in(&mut self, target: &Target, workload: &Workload) -> Result<Loaded> {
        let (backend, listed) = (target.backend(), self.listing(target).await?);
        let unlisted = workload.max_tokens(!backend.capabilities().is_in_process, None);
        let max_tokens = listed.as_ref().map_or(unlisted, |model| model.max_tokens(workload));
        let price = match target {
            Target::Server { base_url, api_key_env, model } => {
                server::price(base_url, api_key_env.as_deref(), model.as_deref(), &workload.sampling).await?
            }
            _ => listed.and_then(|model| model.price),
        };
        Ok(Loaded { price, ..Loaded::new(Arc::new(Unreached(target.label().into())), backend, max_tokens) })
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

/// By its name.
struct Unreached(String);

impl Model for Unreached {
    fn name(&self) -> &str {
        &self.0
    }

    fn complete<'a>(&'a self, _: &'a Request) -> Call<'a> {
        Box::pin(async { Err(Failure::stop("a dry run makes no call")) })
    }
}

#[cfg(feature = "embedded")]
use crate::engine::load as embedded;
#[cfg(feature = "embedded")]
pub(super) use crate::engine::unconverted;

#[cfg(not(feature = "embedded"))]
pub(super) async fn unconverted(_: &str) -> Option<(&str, &'static str)> {
    None
}

#[cfg(not(feature = "embedded"))]
async fn embedded(model: &str, _: &Workload, _: &Listener) -> Result<Loaded> {
    Err(Error::input(format!(
        "{model} is a local model, and this llmcalc was built without llama.cpp. In a checkout, run scripts/quickstart, \
         or install with\n  cargo install --locked --path . --features embedded\n\
         Without it, use a server (--base-url URL) or OpenRouter (--model openai/gpt-4o-mini)"
    )))
}
