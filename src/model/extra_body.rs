//! The fields that a user adds to each request.

use super::body::{merge, options};
use super::dialect::GENERIC;
use super::{Adjustments, Backend, Sampling, openrouter};
use crate::error::{Error, Result};

/// Refuses extra fields that would make a batch's manifest untrue, or put a key in it.
pub(crate) fn check_extra_body(sampling: &Sampling, backend: Backend) -> Result<()> {
    let Some(extra) = &sampling.extra_body else { return Ok(()) };
    let refuse = |name: &str, why: &str| Err(Error::input(format!("--extra-body sets \"{name}\", {why}")));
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
    let dialect = if backend == Backend::OpenRouter { &openrouter::DIALECT } else { &GENERIC };
    match merge(&mut options(dialect, sampling, &Adjustments::default()), extra) {
        Some(name) => refuse(name, "which another flag sets too; keep one of the two"),
        None => Ok(()),
    }
}
