//! What calls cost, and the cap on it.

mod budget;
mod estimate;
mod opening;
mod pricing;
mod tariff;

pub(super) use budget::{Admission, Budget, Purse};
pub(crate) use estimate::Estimate;
pub(crate) use opening::Consent;
pub(super) use pricing::Pricing;
pub(super) use tariff::{Reservation, Tariff};
