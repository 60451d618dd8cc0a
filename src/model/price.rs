//! What a model's tokens cost, and who says so.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The table of prices that is built in.
const TABLE: &str = "genai-prices 0.2.1";
/// The service tiers that it may have prices for. Any call may be served at the first.
const TIERS: [&str; 3] = ["default", "flex", "priority"];

/// US dollars a token. It gives estimates only, and never a record's cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Price {
    pub(crate) prompt: f64,
    pub(crate) completion: f64,
    /// Where it comes from, such as `OpenRouter` or `genai-prices 0.2.1: openai/gpt-5-mini`.
    pub(crate) source: String,
    /// The two prices at each service tier where they are others. A reply is priced at the tier that it names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) other_tiers: BTreeMap<String, [f64; 2]>,
}

/// What is known of the bill for a model's calls.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Billing {
    /// There is none, since the user runs the model.
    Free,
    /// Each reply states its cost.
    Stated,
    /// Calls take a key or have a list price, and replies are not known to state their cost.
    Unstated,
    /// Calls take no key. The server may be the user's own, or a proxy that holds one.
    Unknown,
}

impl Price {
    /// `None` unless both can be prices. A negative one stands for a price that is not known in advance.
    pub(crate) fn new(prompt: f64, completion: f64, source: impl Into<String>) -> Option<Self> {
        let is_price = |price: f64| (0.0..1e3).contains(&price);
        let price = Self { prompt, completion, source: source.into(), other_tiers: BTreeMap::new() };
        (is_price(prompt) && is_price(completion)).then_some(price)
    }

    pub(crate) fn of(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        self.at_tier(None, prompt_tokens, completion_tokens)
    }

    pub(crate) fn at_tier(&self, tier: Option<&str>, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        let other = tier.and_then(|tier| self.other_tiers.get(tier));
        let [prompt, completion] = other.copied().unwrap_or([self.prompt, self.completion]);
        prompt * prompt_tokens as f64 + completion * completion_tokens as f64
    }

    /// At the tier that was asked for or at the usual one, whichever costs more.
    pub(crate) fn at_most(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        self.of(prompt_tokens, completion_tokens).max(self.at_tier(
            Some(TIERS[0]),
            prompt_tokens,
            completion_tokens,
        ))
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.of(1, 1) == 0.0
    }

    /// From the table, for the provider whose API is at `base`.
    pub(super) fn at_address(base: &Url, model: &str, tier: Option<&str>) -> Option<Self> {
        // Decoding the table takes a while, and it knows no provider without TLS.
        if base.scheme() != "https" {
            return None;
        }
        let provider = Calculator::bundled().find_provider(None, Some(base.as_str())).ok()??;
        Self::of_provider(provider.id(), model, tier)
    }

    /// From the table.
    pub(super) fn of_provider(provider: &str, model: &str, tier: Option<&str>) -> Option<Self> {
        let mut price = Self::at_peak(provider, model, tier)?;
        for tier in TIERS {
            if let Some(Self { prompt, completion, .. }) = Self::at_peak(provider, model, Some(tier))
                && (prompt, completion) != (price.prompt, price.completion)
            {
                price.other_tiers.insert(tier.into(), [prompt, completion]);
            }
        }
        Some(price)
    }

    /// Where the table's price changes by the hour, this is the highest of the coming week.
    fn at_peak(provider: &str, model: &str, tier: Option<&str>) -> Option<Self> {
        // Few enough for the rate of a short prompt.
        const TOKENS: f64 = 1000.0;
        let usage = Usage::from([(UsageKey::INPUT_TOKENS, TOKENS), (UsageKey::OUTPUT_TOKENS, TOKENS)]);
        let at = |hour: u64| {
            let time = SystemTime::now() + Duration::from_secs(hour * 3600);
            let mut request =
                PriceRequest::new(model, &usage).with_provider_id(provider).with_timestamp(time);
            if let Some(tier) = tier {
                request = request.with_price_context("service_tier", tier);
            }
            Calculator::bundled().calculate(&request).ok()
        };
        let peak = (0..7 * 24).map_while(at).max_by(|a, b| a.total_price.total_cmp(&b.total_price))?;
        // Rounding takes off what the arithmetic added to a price such as 0.15 a million.
        let each = |dollars: f64| (dollars / TOKENS * 1e15).round() / 1e15;
        let source = format!("{TABLE}: {}/{}", peak.provider_id, peak.model_id);
        // The table has entries without token prices, which are not free for that.
        Self::new(each(peak.input_price), each(peak.output_price), source).filter(|price| !price.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_a_million(address: &str, model: &str, tier: Option<&str>) -> Option<[f64; 2]> {
        let price = Price::at_address(&address.parse().unwrap(), model, tier)?;
        Some([price.prompt, price.completion].map(|price| (price * 1e12).round() / 1e6))
    }

    #[test]
    fn the_table_gives_a_providers_own_price_at_its_tier_and_at_its_peak() {
        let openai = "https://api.openai.com/v1/";
        assert_eq!(for_a_million(openai, "gpt-5-mini-2025-08-07", None), Some([0.25, 2.0]));
        assert_eq!(for_a_million(openai, "gpt-5-mini", Some("flex")), Some([0.125, 1.0]));
        assert_eq!(for_a_million("https://api.deepseek.com/", "deepseek-v4-flash", None), Some([0.3, 1.2]));
        assert_eq!(for_a_million(openai, "no-such-model", None), None);
        assert_eq!(for_a_million("https://gpu.example/v1/", "gpt-5-mini", None), None);
    }

    #[test]
    fn the_tables_version_is_the_one_that_is_built_in() {
        let (name, version) = TABLE.split_once(' ').unwrap();
        let mut lines =
            include_str!("../../Cargo.lock").lines().skip_while(|line| *line != format!("name = \"{name}\""));
        assert_eq!(lines.nth(1), Some(&*format!("version = \"{version}\"")));
    }
}
