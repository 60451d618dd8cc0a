//! What calls cost, and the cap on it.

mod budget;
mod estimate;
mod tariff;

pub(super) use budget::{Admission, Budget};
pub(crate) use estimate::{Estimate, estimate};
pub(super) use tariff::{Reservation, Tariff};
