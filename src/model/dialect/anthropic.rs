//! Anthropic's compatible endpoint.

use serde_json::json;

use super::{Dialect, Introduction, MAKERS_OWN, Served, note_fixed_sampling};
use crate::error::{Error, Result};
use crate::model::adjustments::ThinkingType;
use crate::model::{Setting, Workload, names};

/// The smallest budget for thinking. The token limit must be higher than the budget.
pub(super) const LEAST_BUDGET: u32 = 1024;

pub(super) static ANTHROPIC: Dialect = Dialect {
    name: Some("anthropic"),
    recognizes,
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    // `/models` belongs to its own API, which takes the key in another header.
    lists_models: false,
    options: |sampling, adjustments| {
        let budget = (sampling.max_tokens / 4 * 3).max(LEAST_BUDGET);
        let thinking = match (sampling.thinking, adjustments.thinking_type) {
            (None, _) | (_, Some(ThinkingType::Unsent)) => return json!({}),
            (_, Some(kind)) => json!({"type": kind}),
            (Some(true), None) => json!({"type": "enabled", "budget_tokens": budget}),
            (Some(false), None) => json!({"type": "disabled"}),
        };
        json!({"thinking": thinking})
    },
    budget: Some(|tokens| json!({"thinking": {"type": "enabled", "budget_tokens": tokens}})),
    returned: &[],
    has_tiers: false,
    maker: Some("anthropic"),
    ..MAKERS_OWN
};

fn recognizes(server: &Introduction<'_>) -> bool {
    let (listing, entry) = (&server.listing, server.entry());
    let is_claude = |name: Option<&str>| name.is_some_and(|name| name.starts_with("claude"));
    server.host_is("api.anthropic.com")
        || server.has_header("anthropic-")
        || (listing.body["type"] == "error" && listing.body["error"]["type"] == "authentication_error")
        || (listing.status == 401 && is_claude(server.wanted))
        || (entry["type"] == "model" && is_claude(entry["id"].as_str()))
}

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let (mut served, sampling) = (Served::new(server.choose(&server.ids())?), &workload.sampling);
    workload.refuse_logprobs(&served.id, "Anthropic has none")?;
    let thinking = Thinking::of(&served.id);
    served.is_unsettled = thinking.is_none();
    if thinking.is_none() {
        workload.refuse_budget(&served.id, "only Claude before 4.7 is known to take one")?;
    }
    note_fixed_sampling(&served.id, sampling, &mut served.adaptation);
    match sampling.thinking {
        Some(true) => turn_on(thinking, &mut served, workload)?,
        Some(false) => turn_off(thinking, &mut served, workload),
        None => {}
    }
    let is_too_hot = sampling.temperature.is_some_and(|temperature| temperature > 1.0);
    workload.refuse_if(is_too_hot && !served.adaptation.adjustments.ignores(Setting::Temperature), || {
        Error::input("Anthropic takes any temperature above 1 for 1; lower --temperature")
    })?;
    served.adaptation.ignore(Setting::Seed, sampling, "Anthropic takes none");
    Ok(served)
}

fn turn_on(thinking: Option<Thinking>, served: &mut Served, workload: &Workload) -> Result<()> {
    let (adaptation, sampling) = (&mut served.adaptation, &workload.sampling);
    adaptation.ignore_sampling(sampling, "Anthropic's models take none while they think");
    adaptation.ignore(Setting::ReasoningEffort, sampling, "Anthropic's compatible endpoint takes none");
    match thinking {
        Some(Thinking::ByDefault | Thinking::OffBetweenTools | Thinking::Always) => {
            adaptation.adjustments.thinking_type = Some(ThinkingType::Unsent);
            return Ok(());
        }
        Some(Thinking::WithBudget) => {}
        // The model rejects a budget, and the compatible endpoint has been seen to reject `adaptive`.
        Some(Thinking::Adaptive) | None => {
            adaptation.adjustments.thinking_type = Some(ThinkingType::Adaptive);
            served.other_thinking_types = vec![None];
            served.is_unsettled = true;
        }
    }
    served.least_tokens = LEAST_BUDGET + 1;
    workload.refuse_if(workload.max_tokens(true, None) <= LEAST_BUDGET, || {
        Error::input(format!(
            "Anthropic's models think for {LEAST_BUDGET} tokens or more; raise --max-tokens"
        ))
    })
}

fn turn_off(thinking: Option<Thinking>, served: &mut Served, workload: &Workload) {
    match thinking {
        Some(Thinking::Always) => {
            served.adaptation.ignore_reasoning(&workload.sampling, "this model cannot stop thinking");
        }
        Some(Thinking::OffBetweenTools) => {
            served.adaptation.adjustments.thinking_type = Some(ThinkingType::BetweenTools);
        }
        Some(_) => {}
        None => served.other_thinking_types = vec![Some(ThinkingType::BetweenTools)],
    }
}

/// How a Claude model's thinking is switched.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Thinking {
    /// It is off, unless it is given a budget.
    WithBudget,
    /// It is off, unless it is set to `adaptive`.
    Adaptive,
    /// It is on, unless it is `disabled`.
    ByDefault,
    /// It is on, unless it is set to `between_tools`.
    OffBetweenTools,
    Always,
}

impl Thinking {
    /// `None` if the name does not settle it, as for a family or a generation that is not known here.
    pub(super) fn of(id: &str) -> Option<Self> {
        let (family, version) = family_and_version(id)?;
        Some(match (family.as_str(), version) {
            ("fable" | "mythos", _) => Self::Always,
            (_, Some(version)) if version < (4, 7) => Self::WithBudget,
            (_, Some((4, _))) => Self::Adaptive,
            ("opus", Some((5, 5..))) => Self::Always,
            ("sonnet", Some((5, 5..))) => Self::OffBetweenTools,
            ("opus" | "sonnet" | "haiku", Some((5, _))) => Self::ByDefault,
            _ => return None,
        })
    }
}

/// Of `claude-opus-4-7`, or of `claude-3-5-haiku`, whose family comes too late to matter.
fn family_and_version(id: &str) -> Option<(String, Option<(u32, u32)>)> {
    let name = names::bare(id);
    let rest = name.strip_prefix("claude-")?;
    let (family, after) = rest.split_once('-').unwrap_or((rest, ""));
    Some((family.into(), names::version(rest).or(names::version(after))))
}

/// From 4.7 on, Claude rejects a temperature.
pub(super) fn has_fixed_sampling(id: &str) -> bool {
    let is_recent = |(_, version): (_, Option<_>)| version.is_some_and(|version| version >= (4, 7));
    family_and_version(id).is_some_and(is_recent) || Thinking::of(id) == Some(Thinking::Always)
}
