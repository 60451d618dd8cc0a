//! Where the calls of an existing batch go now.

use crate::batch::{Local, Manifest};
use crate::error::{Error, Result};
use crate::model::{Target, openrouter};

/// Flags that say where a batch's model is now.
#[derive(Debug, Clone, Default)]
pub(crate) struct Destination {
    pub(crate) model: Option<String>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
}

impl Destination {
    /// The address comes from the flags or from `.local/`. It never comes from the manifest, because a
    /// downloaded batch could then send the user's key anywhere.
    pub(super) fn target(&self, manifest: &Manifest, local: &Local) -> Result<Target> {
        let target = self.unchecked(manifest, local)?;
        manifest.check_backend(target.backend()).map(|()| target)
    }

    fn unchecked(&self, manifest: &Manifest, local: &Local) -> Result<Target> {
        let Self { model, base_url, api_key_env } = self.clone();
        match local.target.clone() {
            Some(Target::Server { base_url: known, api_key_env: known_key, model: known_model }) => {
                Ok(Target::Server {
                    // The old server's key does not go to a new address unasked.
                    api_key_env: api_key_env
                        .or(known_key.filter(|_| base_url.as_ref().is_none_or(|new| *new == known))),
                    base_url: base_url.unwrap_or(known),
                    model: model.or(known_model),
                })
            }
            Some(Target::OpenRouter { model: known, base_url: proxy }) if base_url.is_none() => {
                Ok(Target::OpenRouter {
                    model: model.unwrap_or(known),
                    base_url: openrouter::address_override().or(proxy),
                })
            }
            Some(target) if model.is_none() && base_url.is_none() => Ok(target),
            _ if model.is_some() || base_url.is_some() => {
                Target::new(model.as_deref(), base_url.as_deref(), api_key_env.as_deref())
            }
            _ => Err(Error::input(format!(
                "{} has no entry in .local/ that says where its model is. It asked {} {}",
                manifest.batch_id,
                manifest.model.name,
                manifest.backend.capabilities().directions
            ))),
        }
    }
}
