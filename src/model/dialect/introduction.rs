//! What a server says of itself before any chat call, and which of its models is wanted.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::model::api::{Api, DEADLINE, JsonResponse};
use crate::model::wire::text;
use crate::model::{Price, names};
use crate::text::excerpt;

/// What a server says of itself when it is first reached.
pub(in crate::model) struct Introduction<'a> {
    pub(in crate::model) api: &'a Api,
    /// From llama-server's `/props`.
    pub(in crate::model) properties: Value,
    /// From `/models`.
    pub(in crate::model) listing: JsonResponse,
    /// From Ollama's `/api/version`.
    pub(super) ollama_version: Value,
    /// Whether it is LiteLLM's proxy, behind which any dialect may be spoken.
    pub(in crate::model) is_litellm: bool,
    /// The user's `--model`.
    pub(super) wanted: Option<&'a str>,
    pub(super) listener: &'a Listener,
}

impl<'a> Introduction<'a> {
    pub(in crate::model) async fn new(
        api: &'a Api,
        properties: Value,
        listing: JsonResponse,
        wanted: Option<&'a str>,
        listener: &'a Listener,
    ) -> Self {
        let mut server = Self {
            api,
            properties,
            listing,
            ollama_version: Value::Null,
            is_litellm: false,
            wanted,
            listener,
        };
        // Each of Ollama's models has a tag, so other servers need not be asked.
        if server.ids().iter().any(|id| id.contains(':')) {
            server.ollama_version = api.optional("api/version", None, DEADLINE).await["version"].clone();
        }
        server.is_litellm = server.has_header("x-litellm-")
            || (server.owner() == "openai"
                && api.optional("health/liveliness", None, DEADLINE).await == "I'm alive!");
        server
    }

    /// Together's list is a bare array.
    pub(super) fn entries(&self) -> &[Value] {
        let body = &self.listing.body;
        body["data"].as_array().or(body.as_array()).map_or(&[], Vec::as_slice)
    }

    pub(in crate::model) fn ids(&self) -> Vec<String> {
        self.entries().iter().filter_map(|model| text(&model["id"])).collect()
    }

    /// The listing's entry for the model that requests call `id`, or null.
    pub(super) fn entry_of(&self, id: &str) -> &Value {
        let ids = self.ids();
        let id = names::find(id, &ids);
        self.entries().iter().find(|model| id.is_some_and(|id| model["id"] == **id)).unwrap_or(&Value::Null)
    }

    /// The entry that says what kind of server this is: the wanted model's, since a gateway's models may
    /// come from several services, or else the first.
    pub(super) fn entry(&self) -> &Value {
        let named = self.wanted.map(|wanted| self.entry_of(wanted)).filter(|entry| !entry.is_null());
        named.or(self.entries().first()).unwrap_or(&Value::Null)
    }

    pub(super) fn owner(&self) -> &str {
        self.entry()["owned_by"].as_str().unwrap_or_default()
    }

    /// Whether this is the service of the models' `maker`. A gateway names makers as owners too, but it puts
    /// them before the models' names.
    pub(super) fn belongs_to(&self, maker: &str) -> bool {
        self.owner() == maker && self.entry()["id"].as_str().is_some_and(|id| !id.contains('/'))
    }

    pub(super) fn host_is(&self, host: &str) -> bool {
        self.api.base.host_str() == Some(host)
    }

    pub(super) fn has_header(&self, prefix: &str) -> bool {
        self.listing.headers.keys().any(|name| name.as_str().starts_with(prefix))
    }

    /// The name to ask for, on a server that goes by the name in a request. One that is none of `ids` may
    /// still work, as a deployment's or an alias does.
    pub(in crate::model) fn choose(&self, ids: &[String]) -> Result<String> {
        match (self.wanted, ids) {
            (Some(wanted), _) => Ok(names::find(wanted, ids).map_or(wanted, String::as_str).into()),
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(Error::input(format!(
                "{}: the server lists no model; check that this is its API's root, which usually ends in /v1, or name one with --model",
                self.api.base
            ))),
            (None, _) => Err(Error::input(format!(
                "the server has several models ({}); choose with --model",
                excerpt(&ids.join(", "), 400)
            ))),
        }
    }

    /// Whether the server has a list of models, and `id` is not in it.
    pub(in crate::model) fn omits(&self, id: &str) -> bool {
        !self.ids().is_empty() && self.entry_of(id).is_null() && self.providers_of(id).is_empty()
    }

    pub(in crate::model) fn warn_if_unchecked(&self) {
        if self.ids().is_empty() && self.properties["model_path"].is_null() {
            (self.listener)(Event::Warning(
                "the server lists no models, so the name from --model is recorded unchecked",
            ));
        }
    }

    /// The providers that may answer for `id` at Hugging Face's router, where `MODEL:PROVIDER` pins one.
    fn providers_of(&self, id: &str) -> Vec<&Value> {
        let (model, pinned) = id.rsplit_once(':').map_or((id, None), |(model, pinned)| (model, Some(pinned)));
        let all = self.entry_of(model)["providers"].as_array().into_iter().flatten();
        let is_policy = matches!(pinned, None | Some("fastest" | "cheapest" | "preferred"));
        all.filter(|entry| is_policy || entry["provider"].as_str() == pinned).collect()
    }

    /// The highest price of those providers, if the list has one for each.
    pub(in crate::model) fn listed_price(&self, id: &str) -> Option<Price> {
        let providers = self.providers_of(id);
        let highest = |kind: &str| {
            let all: Option<Vec<_>> = providers.iter().map(|entry| entry["pricing"][kind].as_f64()).collect();
            Some(all?.into_iter().reduce(f64::max)? / 1e6)
        };
        Price::new(highest("input")?, highest("output")?, "the server's list of models")
    }
}
