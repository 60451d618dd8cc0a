//! How long to wait before trying again.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// The wait after `failures` failures in a row: `first`, doubling up to 32 times that. A random
/// part of up to half is taken off, so that callers who failed together do not return together.
pub(crate) fn backoff(first: Duration, failures: u32) -> Duration {
    (first * (1 << failures.saturating_sub(1).min(5))).mul_f64(1.0 - fastrand::f64() / 2.0)
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()).to_std().ok(),
    }
}
