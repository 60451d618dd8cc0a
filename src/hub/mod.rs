//! The Hugging Face client.

#[cfg(feature = "embedded")]
pub(crate) mod download;
pub(crate) mod upload;

use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};

use crate::error::Result;
use crate::http::{self, Http, Key};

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
        let token = http::variable("HF_TOKEN")
            .or_else(|| http::variable("HUGGING_FACE_HUB_TOKEN"))
            .or_else(|| {
                let file = setting("HF_TOKEN_PATH").map_or_else(|| home().join("token"), PathBuf::from);
                std::fs::read_to_string(file).ok().filter(|token| !token.trim().is_empty())
            })
            .map(|token| Key::new(&token, "the Hugging Face token", &endpoint))
            .transpose()?;
        Ok(Self { http: Http::default(), endpoint, token })
    }
}

/// `HF_HOME`, or its default.
fn home() -> PathBuf {
    setting("HF_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let default = || std::env::home_dir().unwrap_or_default().join(".cache");
        setting("XDG_CACHE_HOME").map_or_else(default, PathBuf::from).join("huggingface")
    })
}

/// An environment variable that is set and not empty.
fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// How long the Hub asks a client to wait.
fn asked_wait(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let reset = (status == StatusCode::TOO_MANY_REQUESTS).then(|| limit_reset(headers));
    reset.flatten().or_else(|| http::retry_after(headers))
}

/// A second more than the `t` of a used-up limit, as in `RateLimit: "api";r=0;t=55`.
fn limit_reset(headers: &HeaderMap) -> Option<Duration> {
    let limits = headers.get("ratelimit")?.to_str().ok()?.split(',');
    let resets = limits.filter_map(|limit| {
        let value =
            |name| limit.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u32>().ok());
        value("t=").filter(|_| value("r=").unwrap_or(0) == 0)
    });
    resets.max().map(|seconds| Duration::from_secs(u64::from(seconds) + 1))
}
