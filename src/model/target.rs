//! Where a model is, by its name and the flags beside it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Backend, Identity, openrouter};
use crate::error::{Error, Result};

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

    /// Whether it may turn out to be `model`, as far as that shows without reaching it.
    pub(crate) fn may_be(&self, backend: Backend, model: &Identity) -> bool {
        backend == self.backend()
            && match self {
                Self::OpenRouter { model: name, .. } => *name == model.name,
                Self::Embedded { model: name } if name.starts_with("hf:") => model
                    .repository
                    .as_ref()
                    .is_some_and(|repository| name.to_lowercase().contains(&repository.to_lowercase())),
                Self::Embedded { .. } | Self::Server { .. } => true,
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
