//! The ways in which a model is reached, and what each can do. Other modules ask for that, and never
//! which backend it is.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::body::{merge, options};
use super::dialect::GENERIC;
use super::{Adjustments, Sampling, openrouter};
use crate::error::{Error, Result};

const FLEX_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// How a model was reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Backend {
    /// llama.cpp inside the process.
    Embedded,
    /// llama-server or another OpenAI-compatible server.
    Server,
    /// OpenRouter.
    OpenRouter,
    /// A model that a library caller supplied.
    Custom,
    /// Another tool asked the model.
    Imported,
}

/// What a run must know of a backend.
#[derive(Clone, Copy)]
pub(crate) struct Capabilities {
    /// Whether every call is billed to one account, which states each cost and can stop all its models.
    pub(crate) has_account: bool,
    /// Whether its models can be asked side by side without slowing each other.
    pub(crate) is_parallel: bool,
    /// Whether a model takes this process's memory, so that only one is loaded at a time.
    pub(crate) is_in_process: bool,
    /// Whether its replies may name a dated model for which the model's name stands.
    pub(crate) names_snapshots: bool,
    /// How long a call may take by default.
    pub(crate) timeout: Duration,
    /// How a user says where a batch's model is, to follow "BATCH asked MODEL".
    pub(crate) directions: &'static str,
}

impl Backend {
    pub(crate) fn capabilities(self) -> Capabilities {
        let usual = Capabilities {
            has_account: false,
            is_parallel: false,
            is_in_process: false,
            names_snapshots: false,
            timeout: Duration::from_secs(600),
            directions: "inside another program; run that program again",
        };
        match self {
            // No connection can stall here, and calls that share the processor can be very slow.
            Self::Embedded => Capabilities {
                is_in_process: true,
                timeout: Duration::from_secs(86_400),
                directions: "in the process; give --model with its file or hf: name",
                ..usual
            },
            Self::Server => Capabilities {
                names_snapshots: true,
                directions: "on a server; give --base-url with its address",
                ..usual
            },
            Self::OpenRouter => Capabilities {
                has_account: true,
                is_parallel: true,
                directions: "on OpenRouter; give --model with its name, and no --base-url",
                ..usual
            },
            Self::Custom => usual,
            Self::Imported => Capabilities {
                directions: "through another tool, and was imported; import that tool's log again, or ask its questions with `llmcalc run`",
                ..usual
            },
        }
    }

    /// How long a call with these settings may take by default. At the flex tier, it waits for its turn.
    pub(crate) fn timeout(self, sampling: &Sampling) -> Duration {
        let usual = self.capabilities().timeout;
        if sampling.tier() == Some("flex") { usual.max(FLEX_TIMEOUT) } else { usual }
    }

    /// Whether calls to `model` count against OpenRouter's limit on those that cost nothing.
    pub(crate) fn is_rationed(self, model: &str) -> bool {
        self == Self::OpenRouter && model.ends_with(":free")
    }

    /// Refuses settings that this backend would drop.
    pub(crate) fn check(self, sampling: &Sampling) -> Result<()> {
        if sampling.provider.is_some() && self != Self::OpenRouter {
            return Err(Error::input("--provider applies to OpenRouter only; run other models without it"));
        }
        if sampling.service_tier.is_some() && matches!(self, Self::Embedded | Self::Custom) {
            return Err(Error::input(
                "--service-tier applies to hosted models only; run other models without it",
            ));
        }
        if sampling.fast && self != Self::Embedded {
            return Err(Error::input(
                "--fast applies to models in the process only; run other models without it",
            ));
        }
        if sampling.extra_body.is_some() && self == Self::Embedded {
            return Err(Error::input(
                "the in-process engine takes no --extra-body; leave it out, or use llama-server",
            ));
        }
        self.check_extra_body(sampling)
    }

    /// Refuses extra fields that would make a batch's manifest untrue, or put a key in it.
    fn check_extra_body(self, sampling: &Sampling) -> Result<()> {
        let Some(extra) = &sampling.extra_body else { return Ok(()) };
        let refuse =
            |name: &str, why: &str| Err(Error::input(format!("--extra-body sets \"{name}\", {why}")));
        for name in extra.keys() {
            match name.as_str() {
                "model" | "models" | "messages" | "prompt" | "tools" | "stream" | "n" => {
                    return refuse(name, "which llmcalc must control for its records to be true; remove it");
                }
                "temperature" | "seed" => return refuse(name, &format!("which has a flag; use --{name}")),
                "max_tokens" | "max_completion_tokens" => {
                    return refuse(name, "which has a flag; use --max-tokens");
                }
                "api_key" | "apiKey" | "authorization" => {
                    return refuse(name, "and the manifest would publish it; use --api-key-env");
                }
                _ => {}
            }
        }
        let dialect = if self == Self::OpenRouter { &openrouter::DIALECT } else { &GENERIC };
        match merge(&mut options(dialect, sampling, &Adjustments::default()), extra) {
            Some(name) => refuse(name, "which another flag sets too; keep one of the two"),
            None => Ok(()),
        }
    }
}
