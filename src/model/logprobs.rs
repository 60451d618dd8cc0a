//! A reply's tokens with their probabilities, and reading them from a response.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How many alternatives are kept for each token. It is the most that every service gives.
pub(crate) const ALTERNATIVES: usize = 5;

/// One token of a reply, in the shape of the OpenAI chat API.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TokenLogprob {
    pub(crate) token: String,
    /// The natural logarithm of its probability.
    pub(crate) logprob: f64,
    /// Its bytes, where they differ from those of `token`, as for part of a character.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bytes: Option<Vec<u8>>,
    /// The likeliest tokens in its place, from the likeliest down. It may be among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) top_logprobs: Vec<TokenLogprob>,
}

impl TokenLogprob {
    pub(crate) fn new(bytes: Vec<u8>, logprob: f64, mut top_logprobs: Vec<Self>) -> Self {
        top_logprobs.sort_by(|a, b| b.logprob.total_cmp(&a.logprob));
        top_logprobs.truncate(ALTERNATIVES);
        let token = String::from_utf8_lossy(&bytes).into_owned();
        Self { bytes: Some(bytes).filter(|bytes| bytes != token.as_bytes()), token, logprob, top_logprobs }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.token.as_bytes())
    }

    /// Rounding can put a logarithm a little above 0.
    pub(crate) fn probability(&self) -> f64 {
        self.logprob.exp().min(1.0)
    }
}

/// The tokens in a choice's `logprobs`. There are none unless each has its probability.
pub(super) fn read(logprobs: &Value) -> Vec<TokenLogprob> {
    let all = match logprobs["content"].as_array() {
        Some(entries) => entries.iter().map(of_entry).collect(),
        None => of_lists(logprobs),
    };
    all.unwrap_or_default()
}

fn of_entry(entry: &Value) -> Option<TokenLogprob> {
    let given = Vec::<u8>::deserialize(&entry["bytes"]).ok().filter(|bytes| !bytes.is_empty());
    let alternatives = entry["top_logprobs"].as_array().into_iter().flatten().filter_map(of_entry);
    Some(TokenLogprob::new(
        given.or(entry["token"].as_str().map(Vec::from))?,
        entry["logprob"].as_f64()?,
        alternatives.collect(),
    ))
}

/// The completions API has a list for each field.
fn of_lists(logprobs: &Value) -> Option<Vec<TokenLogprob>> {
    let token = |(at, token): (usize, &Value)| {
        let others = logprobs["top_logprobs"][at].as_object().into_iter().flatten();
        let others = others.filter_map(|(token, logprob)| {
            Some(TokenLogprob::new(token.clone().into(), logprob.as_f64()?, Vec::new()))
        });
        Some(TokenLogprob::new(
            token.as_str()?.into(),
            logprobs["token_logprobs"][at].as_f64()?,
            others.collect(),
        ))
    };
    logprobs["tokens"].as_array()?.iter().enumerate().map(token).collect()
}
