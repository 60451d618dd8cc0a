//! What is known of a model's costs before its first call, and whether that is enough for a cap.

use crate::error::{Error, Result};
use crate::model::{Billing, Price};
use crate::spec::Limits;

/// The source of a price that the user gave.
const GIVEN: &str = "--price";

#[derive(Debug, Clone)]
pub(in crate::run) struct Pricing {
    pub(in crate::run) billing: Billing,
    pub(in crate::run) price: Option<Price>,
}

impl Pricing {
    pub(in crate::run) fn is_free(&self) -> bool {
        self.price.as_ref().map_or(self.billing == Billing::Free, Price::is_zero)
    }

    /// Whether there is reason to expect a bill.
    pub(in crate::run) fn is_paid(&self) -> bool {
        !self.is_free() && (self.price.is_some() || self.billing != Billing::Unknown)
    }

    /// Puts a batch's own price in place of the one that is listed now, unless the user has given one.
    pub(in crate::run) fn pin(&mut self, own: Option<&Price>) {
        if own.is_some() && self.price.as_ref().is_none_or(|price| price.source != GIVEN) {
            self.price = own.cloned();
        }
    }

    /// Gives the price in `limits` to those of `models` that lack one, or else to all.
    pub(in crate::run) fn give(limits: &Limits, mut models: Vec<&mut Self>) {
        let Some([prompt, completion]) = limits.price.map(|price| price.0) else { return };
        let lacks_one = |model: &Self| model.price.is_none() && !model.is_free();
        if models.iter().any(|model| lacks_one(model)) {
            models.retain(|model| lacks_one(model));
        }
        for model in models {
            model.price = Price::new(prompt / 1e6, completion / 1e6, GIVEN);
        }
    }

    /// Refuses a cap on `model` if nothing tells what its calls cost.
    pub(in crate::run) fn check_cap(&self, model: &str) -> Result<()> {
        if self.price.is_some() || matches!(self.billing, Billing::Free | Billing::Stated) {
            return Ok(());
        }
        Err(Error::input(format!(
            "{model} states no cost and has no known price, so --max-cost cannot be kept; \
             give its price with --price IN,OUT, in dollars for a million tokens, or --price 0,0 if it is free"
        )))
    }
}
