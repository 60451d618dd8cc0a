//! The part of a spec that shapes a run and not its answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Invalid, PerMillion, within};
use crate::batch::MAX_CONCURRENCY;
use crate::model::Device;

/// A resume may change these. What is left out is as the batch began, or else the default.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Pace and money", about = None, long_about = None)]
pub(crate) struct Limits {
    /// The most calls at once to each model; 1 measures a lone call's latency [default: what suits
    /// the backend]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<usize>,
    /// Where a model in the process runs; only the processor gives reproducible replies [default: a GPU if
    /// there is one]
    #[arg(long, value_enum)]
    pub(crate) device: Option<Device>,
    /// The most calls a minute, to all models together
    #[arg(long, value_name = "N")]
    pub(crate) rpm: Option<f64>,
    /// Stop when this much is spent on all models together, before any resume and after
    #[arg(long, value_name = "USD", value_parser = |text: &str| text.trim_start_matches('$').parse::<f64>())]
    pub(crate) max_cost: Option<f64>,
    /// Dollars for a million tokens in and for a million out, for a model with no known price; 0,0 says that it
    /// is free
    #[arg(long, value_name = "IN,OUT")]
    pub(crate) price: Option<PerMillion>,
    /// How long one call may take [default: 600, or a day in the process]
    #[arg(long, value_name = "SECONDS")]
    pub(crate) timeout: Option<f64>,
    /// How often a call is tried again after a passing fault [default: 11]
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<u32>,
    /// The wait before the first retry, which then doubles, up to 32 times this [default: 0.25]
    #[arg(long, value_name = "SECONDS")]
    pub(crate) retry_delay: Option<f64>,
    /// How long to wait for a service that has answered before and now fails every call [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub(crate) max_outage: Option<f64>,
}

impl Limits {
    /// More than any number of seconds, calls or dollars that is meant.
    pub(crate) const MOST: f64 = 1e7;

    pub(super) fn check(&self) -> Result<(), Invalid> {
        within("concurrency", &self.concurrency, 1..=MAX_CONCURRENCY)?;
        within("rpm", &self.rpm, 0.0001..=Self::MOST)?;
        within("max_cost", &self.max_cost, 0.0..=Self::MOST)?;
        within("timeout", &self.timeout, 0.000001..=Self::MOST)?;
        within("retries", &self.retries, 0..=1000)?;
        within("retry_delay", &self.retry_delay, 0.000001..=Self::MOST)?;
        within("max_outage", &self.max_outage, 0.0..=Self::MOST)
    }

    /// For a command that has no other part of a spec.
    pub(crate) fn checked(self) -> crate::Result<Self> {
        self.check().map_err(|invalid| super::Origin::default().error(invalid))?;
        Ok(self)
    }
}
