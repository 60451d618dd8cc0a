//! The Hugging Face client.

#[cfg(feature = "embedded")]
pub(crate) mod download;
mod name;
mod retry;
pub(crate) mod upload;

use std::path::PathBuf;

use reqwest::Url;
use sha1::{Digest, Sha1};

pub(crate) use self::name::RepositoryName;
use crate::error::Result;
use crate::http::{self, Http, Key};

/// The most that is read of a reply that is no model file.
const MAX_REPLY: usize = 64 << 20;

/// The Hub's address, the user's token for it, and connections to it.
pub(crate) struct Hub {
    http: Http,
    /// Ends in a slash.
    endpoint: Url,
    token: Option<Key>,
}

impl Hub {
    /// Looks for the endpoint and the token where the official client does, and in `.env`.
    pub(crate) fn from_env() -> Result<Self> {
        let address = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let endpoint = http::base_url(&address, "HF_ENDPOINT")?;
        let token = http::variable("HF_TOKEN")?
            .map_or_else(|| http::variable("HUGGING_FACE_HUB_TOKEN"), |token| Ok(Some(token)))?
            .or_else(|| {
                let file = path_setting("HF_TOKEN_PATH").unwrap_or_else(|| home().join("token"));
                std::fs::read_to_string(file).ok().filter(|token| !token.trim().is_empty())
            })
            .map(|token| Key::new(&token, "the Hugging Face token", &endpoint))
            .transpose()?;
        Ok(Self { http: Http::default(), endpoint, token })
    }

    fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

/// Makes git's hash of a file of `length` bytes, by which the Hub names a small file's content.
fn git_hasher(length: u64) -> Sha1 {
    Sha1::new_with_prefix(format!("blob {length}\0"))
}

/// `HF_HOME`, or its default.
fn home() -> PathBuf {
    path_setting("HF_HOME").unwrap_or_else(|| {
        let default = || std::env::home_dir().unwrap_or_default().join(".cache");
        path_setting("XDG_CACHE_HOME").unwrap_or_else(default).join("huggingface")
    })
}

/// A path from the environment. A Dockerfile or a notebook leaves `~` and `$NAME` in it, which the
/// official client expands.
fn path_setting(name: &str) -> Option<PathBuf> {
    let home = || std::env::home_dir()?.into_os_string().into_string().ok();
    let variable = |name: &str| std::env::var(name).ok();
    Some(shellexpand::full_with_context_no_errors(&setting(name)?, home, variable).as_ref().into())
}

/// An environment variable that is set and not empty.
fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
