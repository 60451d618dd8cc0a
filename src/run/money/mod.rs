//! What calls cost, and the cap on it.

mod budget;
mod estimate;
mod tariff;

pub(super) use budget::{Admission, Budget, Purse};
pub(crate) use estimate::Estimate;
pub(super) use tariff::{Reservation, Tariff};
