//! Where OpenAI-compatible servers differ. Each kind has a file that states only its differences
//! from [`GENERIC`].

mod anthropic;
mod deepseek;
mod gemini;
mod llama_server;
mod ollama;
mod openai;
mod vllm;

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

pub(super) use self::ollama::is_ollama;
pub(super) use self::openai::OPENAI;
use super::api::{Api, DEADLINE, JsonResponse};
use super::wire::text;
use super::{Adaptation, Adjustments, Identity, Sampling, Setting, Workload, names};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::text::excerpt;

/// How long a server may take to load a model.
pub(super) const LONGEST_LOAD: Duration = Duration::from_secs(30 * 60);
/// For hosted services, whose rate limits then narrow it as needed.
pub(super) const HOSTED_CONCURRENCY: usize = 8;

/// The first that recognises a server is taken. A server that runs models itself can give them any
/// name, so those come before the services that are also known by their models' names.
static DIALECTS: [&Dialect; 7] = [
    &llama_server::LLAMA_SERVER,
    &vllm::VLLM,
    &ollama::OLLAMA,
    &gemini::GEMINI,
    &deepseek::DEEPSEEK,
    &anthropic::ANTHROPIC,
    &OPENAI,
];

/// One kind of server's way of speaking the chat API.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// Its name in manifests. A dialect has one exactly if its `token_limit` or `options` are its own.
    pub(super) name: Option<&'static str>,
    pub(super) recognizes: fn(&Introduction<'_>) -> bool,
    /// Finds the wanted model, and what it makes of the settings. It sends no chat call.
    pub(super) describe: for<'a> fn(&'a Introduction<'a>, &'a Workload) -> BoxFuture<'a, Result<Served>>,
    /// Whether a key that is good for chat calls is good for `/models` too.
    pub(super) lists_models: bool,
    /// Calls at once, if the server does not state its slots.
    pub(super) concurrency: usize,
    /// The request field for the most tokens in a reply.
    pub(super) token_limit: &'static str,
    /// The request fields that steer thinking, as an object. Null ones are not sent.
    pub(super) options: fn(&Sampling, &Adjustments) -> Value,
    /// The samplers that a request can set. Any other is recorded as ignored.
    pub(super) samplers: &'static [Setting],
    /// The fields of a message with tool calls that must come back with the tools' results.
    pub(super) returned: &'static [&'static str],
    /// Whether it has log-probabilities wherever `describe` does not refuse them. Otherwise it is tried.
    pub(super) has_logprobs: bool,
    /// Whether its streams lack something, so that it is asked for whole replies until a gateway cuts one.
    pub(super) streams_badly: bool,
    /// Whether its streams have the usage without `stream_options`.
    pub(super) streams_usage_unasked: bool,
}

/// What most servers that run open models understand.
pub(super) const GENERIC: Dialect = Dialect {
    name: None,
    recognizes: |_| true,
    describe: |server, _| {
        Box::pin(async move {
            let mut served = Served::new(server.choose(&server.ids())?);
            // A name that is a path is stored as its last part, which checkpoints may share.
            let path = Value::from(Some(&*served.id).filter(|id| *id != served.identity.name));
            served.identity.fingerprint_from(&[&path, &server.entry()["root"]]);
            Ok(served)
        })
    },
    lists_models: true,
    concurrency: 4,
    token_limit: "max_tokens",
    options: |sampling, adjustments| {
        let variables = Some(adjustments.variables(sampling)).filter(|variables| !variables.is_empty());
        json!({"chat_template_kwargs": variables, "reasoning_effort": sampling.reasoning_effort})
    },
    samplers: &[Setting::TopP, Setting::TopK, Setting::MinP],
    returned: &["reasoning_content", "extra_content"],
    has_logprobs: false,
    streams_badly: false,
    streams_usage_unasked: false,
};

pub(super) fn recognize(server: &Introduction<'_>) -> &'static Dialect {
    DIALECTS.into_iter().find(|dialect| (dialect.recognizes)(server)).unwrap_or(&GENERIC)
}

/// The dialect that a manifest names.
pub(super) fn named(name: Option<&str>) -> &'static Dialect {
    DIALECTS.into_iter().find(|dialect| name.is_some() && dialect.name == name).unwrap_or(&GENERIC)
}

/// What a server says of itself when it is first reached.
pub(super) struct Introduction<'a> {
    api: &'a Api,
    /// From llama-server's `/props`.
    pub(super) properties: Value,
    /// From `/models`.
    pub(super) listing: JsonResponse,
    /// From Ollama's `/api/version`.
    ollama_version: Value,
    /// The user's `--model`.
    wanted: Option<&'a str>,
    listener: &'a Listener,
}

impl<'a> Introduction<'a> {
    pub(super) async fn new(
        api: &'a Api,
        properties: Value,
        listing: JsonResponse,
        wanted: Option<&'a str>,
        listener: &'a Listener,
    ) -> Self {
        let mut server = Self { api, properties, listing, ollama_version: Value::Null, wanted, listener };
        // Each of Ollama's models has a tag, so other servers need not be asked.
        if server.ids().iter().any(|id| id.contains(':')) {
            server.ollama_version = api.optional("api/version", None, DEADLINE).await["version"].clone();
        }
        server
    }

    fn entries(&self) -> &[Value] {
        self.listing.body["data"].as_array().map_or(&[], Vec::as_slice)
    }

    fn ids(&self) -> Vec<String> {
        self.entries().iter().filter_map(|model| text(&model["id"])).collect()
    }

    /// The listing's entry for the wanted model. A gateway's models may come from several services.
    fn entry(&self) -> &Value {
        let ids = self.ids();
        let id = self.wanted.and_then(|wanted| names::find(wanted, &ids));
        let named = self.entries().iter().find(|model| id.is_some_and(|id| model["id"] == **id));
        named.or(self.entries().first()).unwrap_or(&Value::Null)
    }

    fn owner(&self) -> &str {
        self.entry()["owned_by"].as_str().unwrap_or_default()
    }

    fn host_is(&self, host: &str) -> bool {
        self.api.base.host_str() == Some(host)
    }

    fn has_header(&self, prefix: &str) -> bool {
        self.listing.headers.keys().any(|name| name.as_str().starts_with(prefix))
    }

    /// The one of `ids` to ask for, on a server that goes by the name in a request.
    fn choose(&self, ids: &[String]) -> Result<String> {
        match (self.wanted, ids) {
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(Error::input(format!(
                "{}: the server lists no model; check that this is its API's root, which usually ends in /v1, or name one with --model",
                self.api.base
            ))),
            (None, _) => Err(Error::input(format!(
                "the server has several models ({}); choose with --model",
                excerpt(&ids.join(", "), 400)
            ))),
            (Some(wanted), []) => {
                (self.listener)(Event::Warning(
                    "the server lists no models, so the name from --model is recorded unchecked",
                ));
                Ok(wanted.into())
            }
            (Some(wanted), _) => {
                names::find(wanted, ids).cloned().ok_or_else(|| names::contradiction(wanted, ids))
            }
        }
    }

    /// The same for a service that takes aliases which it does not list, and rejects any other name.
    fn choose_or_alias(&self) -> Result<String> {
        let ids = self.ids();
        match self.wanted {
            Some(wanted) => Ok(names::find(wanted, &ids).map_or(wanted, String::as_str).into()),
            None => self.choose(&ids),
        }
    }
}

/// A model on a server, as far as the server describes it.
#[derive(Default)]
pub(super) struct Served {
    /// What requests call it.
    pub(super) id: String,
    pub(super) identity: Identity,
    /// Its name in batches that did not know the dialect, where that differs.
    pub(super) former_name: Option<String>,
    pub(super) slots: Option<usize>,
    pub(super) tools: Option<bool>,
    /// The most tokens of one call, prompt and reply together.
    pub(super) context: Option<u32>,
    pub(super) adaptation: Adaptation,
}

impl Served {
    fn new(id: String) -> Self {
        Self { identity: names::identity_of(&id), id, ..Self::default() }
    }

    /// Names the software that runs the model, with its `version` if the server gave one.
    fn run_by(mut self, engine: &str, version: &Value) -> Self {
        let versioned = text(version).map(|version| format!("{engine} {}", excerpt(&version, 40)));
        self.identity.engine = versioned.or(Some(engine.into()));
        self
    }
}

/// A count of tokens that a server states.
pub(super) fn tokens(count: &Value) -> Option<u32> {
    count.as_u64().and_then(|count| count.try_into().ok()).filter(|count| *count > 0)
}

/// `--thinking` for a service that knows only efforts.
fn effort(sampling: &Sampling) -> Option<&str> {
    let switch = sampling.thinking.map(|on| if on { "medium" } else { "none" });
    sampling.reasoning_effort.as_deref().or(switch)
}
