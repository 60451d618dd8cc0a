//! OpenAI's own API, and its reasoning models behind any proxy.

use serde_json::json;

use super::{Dialect, Introduction, MAKERS_OWN, Served, effort};
use crate::error::Result;
use crate::model::{Setting, Workload, names};

pub(in crate::model) static OPENAI: Dialect = Dialect {
    name: Some("openai"),
    recognizes,
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    token_limit: "max_completion_tokens",
    options: |sampling, _| json!({"reasoning_effort": effort(sampling)}),
    returned: &[],
    has_logprobs: true,
    maker: Some("openai"),
    ..MAKERS_OWN
};

/// Gateways call every model's owner `openai`, so the owner alone proves nothing.
fn recognizes(server: &Introduction<'_>) -> bool {
    let name = server.wanted.or(server.entry()["id"].as_str()).unwrap_or_default();
    let is_owner = matches!(server.owner(), "openai" | "openai-internal" | "system");
    server.host_is("api.openai.com")
        || server.has_header("openai-")
        || (is_named_so(name) && (is_owner || Reasoning::of(name) != Some(Reasoning::Never)))
}

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let mut served = Served::new(server.choose(&server.ids())?);
    let sampling = &workload.sampling;
    let asked =
        sampling.extra("reasoning_effort").as_str().or(effort(sampling)).map(|effort| effort != "none");
    let reasons = match Reasoning::of(&served.id) {
        Some(Reasoning::Never) => {
            served.adaptation.ignore_reasoning(sampling, "this model does not reason");
            false
        }
        Some(Reasoning::WhenAsked) => asked.unwrap_or(false),
        Some(Reasoning::ByDefault) => asked.unwrap_or(true),
        None => {
            served.is_unsettled = true;
            false
        }
    };
    if reasons {
        workload.refuse_logprobs(&served.id, "OpenAI's models have none while they reason")?;
        let why = "OpenAI's models take none while they reason";
        if sampling.temperature != Some(1.0) {
            served.adaptation.ignore(Setting::Temperature, sampling, why);
        }
        served.adaptation.ignore(Setting::TopP, sampling, why);
    }
    // These reason with tools only through the Responses API.
    if workload.uses_tools && version(&served.id) >= Some((5, 4)) && (reasons || asked == Some(true)) {
        served.adaptation.ignore(
            Setting::Seed,
            sampling,
            "this model takes none while it reasons with tools",
        );
    }
    Ok(served)
}

/// When a model reasons.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reasoning {
    Never,
    WhenAsked,
    ByDefault,
}

impl Reasoning {
    /// The newest version whose default is known here.
    const NEWEST: (u32, u32) = (6, 3);

    /// `None` if the name does not settle it.
    pub(super) fn of(id: &str) -> Option<Self> {
        let name = base_name(id);
        if is_o_series(&name) {
            return Some(Self::ByDefault);
        }
        let has = |kinds: &[&str]| name.split('-').any(|part| kinds.contains(&part));
        match version(id)? {
            (..5, _) => Some(Self::Never),
            (5, 0) if has(&["chat"]) => Some(Self::Never),
            version if version > Self::NEWEST || has(&["chat", "search"]) => None,
            (5, 1 | 2 | 4) if !has(&["pro", "codex"]) => Some(Self::WhenAsked),
            _ => Some(Self::ByDefault),
        }
    }
}

/// Whether `id` has the form of OpenAI's names for its closed models.
pub(super) fn is_named_so(id: &str) -> bool {
    version(id).is_some() || is_o_series(&base_name(id))
}

fn is_o_series(name: &str) -> bool {
    name.strip_prefix('o').and_then(names::version).is_some()
}

/// Of a GPT model.
fn version(id: &str) -> Option<(u32, u32)> {
    names::version(base_name(id).trim_start_matches("chat").strip_prefix("gpt-")?)
}

/// A fine-tuned model is asked as the one that it began as.
fn base_name(id: &str) -> String {
    names::bare(id).trim_start_matches("ft:").into()
}
