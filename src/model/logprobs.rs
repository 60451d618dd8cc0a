//! A reply's tokens with their probabilities, and reading them from a response.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Sampling;

/// How many alternatives are kept for each token. It is the most that every service gives.
pub(crate) const ALTERNATIVES: usize = 5;
/// What services give as the logarithm of a probability that they did not work out.
const NO_LOGPROB: f64 = -9999.0;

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

/// Whether `tokens` hold what the model computed. A server that drafts tokens gives each drafted one
/// exactly 0 and no alternatives, and some services give all tokens such stand-ins. A true 0 comes with
/// alternatives, unless the server never has any.
pub(crate) fn are_measured(tokens: &[TokenLogprob]) -> bool {
    let is_extreme = |token: &TokenLogprob| token.logprob == 0.0 || token.logprob <= NO_LOGPROB;
    if tokens.iter().all(|token| token.top_logprobs.is_empty()) {
        return !tokens.iter().all(is_extreme);
    }
    !tokens.iter().any(|token| is_extreme(token) && token.top_logprobs.is_empty())
}

/// Why a reply's log-probabilities give no confidence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LogprobsFlaw {
    Missing,
    Unmeasured,
    OtherTokens,
}

impl LogprobsFlaw {
    pub(super) fn of(tokens: &[TokenLogprob], content: &str) -> Option<Self> {
        if content.is_empty() {
            None
        } else if tokens.is_empty() {
            Some(Self::Missing)
        } else if !are_measured(tokens) {
            Some(Self::Unmeasured)
        } else if !spell(tokens, content) {
            Some(Self::OtherTokens)
        } else {
            None
        }
    }

    pub(crate) fn warning(self) -> &'static str {
        match self {
            Self::Missing => "a reply came without log-probabilities, so its answer will have no confidence",
            Self::Unmeasured => {
                "a reply's log-probabilities are no measurement, so its answer will have no confidence; \
                 if the server has a draft model or other speculative decoding, start it without"
            }
            Self::OtherTokens => {
                "a reply's log-probabilities are not of the tokens in its text, so its answer may have no confidence"
            }
        }
    }
}

/// Whether `tokens` spell `text`. They may have reasoning before it, and lack the last few.
fn spell(tokens: &[TokenLogprob], text: &str) -> bool {
    let spelled: Vec<u8> = tokens.iter().flat_map(TokenLogprob::bytes).copied().collect();
    let text = text.trim().as_bytes();
    memchr::memmem::find(&spelled, text).is_some() || text.starts_with(spelled.trim_ascii())
}

/// The tokens in the `logprobs` of a choice whose text is `content`. There are none unless each has its
/// probability.
pub(super) fn read(logprobs: &Value, content: &str, sampling: &Sampling) -> Vec<TokenLogprob> {
    if !sampling.logprobs {
        return Vec::new();
    }
    let all = match logprobs["content"].as_array() {
        Some(entries) => entries.iter().map(of_entry).collect(),
        None => of_lists(logprobs),
    };
    let tokens = all.unwrap_or_default();
    if sampling.temperature == Some(0.0) && !spell(&tokens, content) {
        let greedy: Vec<_> = tokens.iter().map(likeliest).collect();
        if spell(&greedy, content) {
            return greedy;
        }
    }
    tokens
}

/// The token that was written in this place at temperature 0. mlx_lm names any one of the likeliest, and
/// spells them as its vocabulary does.
fn likeliest(place: &TokenLogprob) -> TokenLogprob {
    let respelled = |token: &TokenLogprob, alternatives| {
        TokenLogprob::new(from_vocabulary(&token.token), token.logprob, alternatives)
    };
    let alternatives = place.top_logprobs.iter().map(|token| respelled(token, Vec::new())).collect();
    respelled(place.top_logprobs.first().unwrap_or(place), alternatives)
}

/// The bytes of a token in SentencePiece's spelling (`▁is`, `<0x0A>`) or in GPT-2's (`Ġis`, `Ċ`).
fn from_vocabulary(token: &str) -> Vec<u8> {
    let hexadecimal = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
    if let Some(byte) = hexadecimal.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
        return vec![byte];
    }
    // GPT-2 writes the bytes that do not print, in their order, as the characters from U+0100 on.
    let byte = |letter: char| match u32::from(letter) {
        code @ 0..0x100 => Some(code as u8),
        code => (0..=0x20).chain(0x7f..=0xa0).chain([0xad]).nth(code as usize - 0x100),
    };
    token.chars().map(byte).collect::<Option<_>>().unwrap_or_else(|| token.replace('▁', " ").into())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stand_ins_are_told_from_certainty() {
        let alone = |logprob| TokenLogprob::new(b"7".into(), logprob, Vec::new());
        let among = |logprob| TokenLogprob::new(b"7".into(), logprob, vec![alone(-20.0)]);
        assert!(are_measured(&[among(0.0), among(0.0)]));
        assert!(are_measured(&[alone(-0.3), alone(0.0)]));
        assert!(!are_measured(&[among(-0.3), alone(0.0)]));
        assert!(!are_measured(&[alone(0.0), alone(-9999.0)]));
    }

    #[test]
    fn a_vocabularys_spelling_is_undone() {
        for (token, text) in [("Ġis", " is"), ("ĊĊ", "\n\n"), ("ĠÃĹ", " ×"), ("▁×", " ×"), ("<0x0A>", "\n")]
        {
            assert_eq!(from_vocabulary(token), text.as_bytes());
        }
    }
}
