//! Where OpenAI-compatible servers differ. Each kind has a file that states only its differences
//! from [`GENERIC`].

mod anthropic;
mod deepseek;
mod gemini;
mod introduction;
mod llama_server;
mod lm_studio;
mod mistral;
mod ollama;
mod openai;
#[cfg(test)]
mod tests;
mod vllm;
mod xai;

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

pub(super) use self::introduction::Introduction;
pub(super) use self::ollama::is_ollama;
pub(super) use self::openai::OPENAI;
use super::adjustments::ThinkingType;
use super::wire::text;
use super::{Adaptation, Adjustments, Billing, Identity, Penalty, Sampling, Setting, Workload, names};
use crate::error::Result;
use crate::text::excerpt;

/// How long a server may take to load a model.
pub(super) const LONGEST_LOAD: Duration = Duration::from_secs(30 * 60);
/// For hosted services, whose rate limits then narrow it as needed.
pub(super) const HOSTED_CONCURRENCY: usize = 8;

/// The first that recognises a server is taken. A server that runs models itself can give them any
/// name, so those come before the services that are also known by their models' names.
static DIALECTS: [&Dialect; 10] = [
    &llama_server::LLAMA_SERVER,
    &vllm::VLLM,
    &ollama::OLLAMA,
    &lm_studio::LM_STUDIO,
    &gemini::GEMINI,
    &mistral::MISTRAL,
    &xai::XAI,
    &deepseek::DEEPSEEK,
    &anthropic::ANTHROPIC,
    &OPENAI,
];

/// One kind of server's way of speaking the chat API.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// Its name in manifests. A dialect has one exactly if its `token_limit`, `seed` or `options` are its own.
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
    /// The request field for the seed.
    pub(super) seed: &'static str,
    /// The request fields that steer thinking, as an object. Null ones are not sent.
    pub(super) options: fn(&Sampling, &Adjustments) -> Value,
    /// The request fields for a thinking budget, which replace those of `options`. Without them, one is refused.
    pub(super) budget: Option<fn(u32) -> Value>,
    /// The request field for the words that end the reasoning then.
    pub(super) budget_message: Option<&'static str>,
    /// The samplers that a request can set. Any other is recorded as ignored.
    pub(super) samplers: &'static [Setting],
    /// The penalties that it may add by itself, and that a request can turn off.
    pub(super) penalties: &'static [Penalty],
    /// Whether it may have service tiers. Otherwise one is recorded as ignored.
    pub(super) has_tiers: bool,
    pub(super) billing: Billing,
    /// The models' maker, by its id in the table of prices.
    pub(super) maker: Option<&'static str>,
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
    describe: |server, workload| {
        Box::pin(async move {
            let mut served = Served::new(server.choose(&server.ids())?);
            // A name that is a path is stored as its last part, which checkpoints may share.
            let path = Value::from(Some(&*served.id).filter(|id| *id != served.identity.name));
            served.identity.fingerprint_from(&[&path, &server.entry_of(&served.id)["root"]]);
            note_fixed_sampling(&served.id, &workload.sampling, &mut served.adaptation);
            Ok(served)
        })
    },
    lists_models: true,
    concurrency: 4,
    token_limit: "max_tokens",
    seed: "seed",
    options: |sampling, adjustments| {
        let variables = Some(adjustments.variables(sampling)).filter(|variables| !variables.is_empty());
        json!({"chat_template_kwargs": variables, "reasoning_effort": sampling.reasoning_effort})
    },
    budget: None,
    budget_message: None,
    samplers: &[Setting::TopP, Setting::TopK, Setting::MinP],
    penalties: &[Penalty::Presence, Penalty::Frequency, Penalty::Repetition],
    has_tiers: true,
    billing: Billing::Unknown,
    maker: None,
    returned: &["reasoning_content", "extra_content"],
    has_logprobs: false,
    streams_badly: false,
    streams_usage_unasked: false,
};

/// A server that runs the user's own models.
const SELF_RUN: Dialect = Dialect { has_tiers: false, billing: Billing::Free, ..GENERIC };

/// A maker's own API. None of these adds a penalty.
const MAKERS_OWN: Dialect =
    Dialect { concurrency: HOSTED_CONCURRENCY, samplers: &[Setting::TopP], penalties: &[], ..GENERIC };

/// Notes the settings that the model called `id` never heeds, whoever passes them on to it.
pub(super) fn note_fixed_sampling(id: &str, sampling: &Sampling, adaptation: &mut Adaptation) {
    if anthropic::has_fixed_sampling(id) || gemini::has_fixed_sampling(id) {
        adaptation.ignore_sampling(sampling, "this model's maker has fixed how it samples");
    }
}

/// Refuses a thinking budget that the model called `id` does not take, whoever passes it on.
pub(super) fn check_budget(id: &str, workload: &Workload) -> Result<()> {
    let is_short = workload.sampling.thinking_budget < Some(anthropic::LEAST_BUDGET);
    let why = match anthropic::Thinking::of(id) {
        Some(anthropic::Thinking::WithBudget) if is_short => "Anthropic's least is 1024",
        Some(anthropic::Thinking::WithBudget) => return Ok(()),
        Some(_) => "Claude takes none from 4.7 on",
        None if gemini::has_only_levels(id) => "Gemini takes only a --reasoning-effort from version 3 on",
        None => return Ok(()),
    };
    workload.refuse_budget(id, why)
}

/// Whether `id` names a model that only its maker runs, so that no host can add a penalty.
pub(super) fn is_closed(id: &str) -> bool {
    let name = names::bare(id);
    ["claude-", "gemini-", "grok-"].iter().any(|family| name.starts_with(family)) || openai::is_named_so(id)
}

pub(super) fn recognize(server: &Introduction<'_>) -> &'static Dialect {
    DIALECTS.into_iter().find(|dialect| (dialect.recognizes)(server)).unwrap_or(&GENERIC)
}

/// The dialect that a manifest names.
pub(super) fn named(name: Option<&str>) -> &'static Dialect {
    DIALECTS.into_iter().find(|dialect| name.is_some() && dialect.name == name).unwrap_or(&GENERIC)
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
    /// Whether it can go on with an assistant's message.
    pub(super) continues_replies: bool,
    /// The most tokens of one call, prompt and reply together.
    pub(super) context: Option<u32>,
    pub(super) adaptation: Adaptation,
    /// Whether the server is known to have it, though its list may not have `id` as it stands.
    pub(super) is_confirmed: bool,
    /// Where it differs from the dialect's.
    pub(super) billing: Option<Billing>,
    /// Whether only a test question can show that the model takes the settings.
    pub(super) is_unsettled: bool,
    /// The least token limit that a test question must have.
    pub(super) least_tokens: u32,
    /// What to try, from the last, if the model rejects the manifest's `thinking_type`.
    pub(super) other_thinking_types: Vec<Option<ThinkingType>>,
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
