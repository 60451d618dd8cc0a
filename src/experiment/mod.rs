//! Prompts, the two modes, scheduling, retries and the budget.

mod api;
mod budget;
mod clock;
mod control;
mod conversation;
mod destination;
mod driver;
mod estimate;
mod few_shot;
mod job;
mod outcome;
mod pace;
mod plan;
pub(crate) mod prompts;
mod record;
mod resume;
mod retry;
mod retry_errors;
mod run;
mod single;
mod start;
mod tariff;

pub use api::Experiment;
pub(crate) use control::Control;
pub(crate) use destination::Destination;
pub(crate) use estimate::{Estimate, estimate};
pub(crate) use outcome::{Outcome, conclusion};
pub(crate) use plan::{Plan, Repeat, default_settings};
pub(crate) use resume::resume;
pub(crate) use retry::Limits;
pub(crate) use retry_errors::retry_plan;
pub(crate) use run::Runner;
pub(crate) use single::Single;
pub(crate) use start::start;
