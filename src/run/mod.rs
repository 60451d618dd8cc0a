//! Starting, resuming and replaying batches: scheduling, retries and the budget.

mod api;
mod clock;
mod connect;
mod control;
mod destination;
mod driver;
mod job;
mod like;
mod money;
mod outcome;
mod pace;
mod plan;
mod record;
mod replay;
mod resume;
mod retry;
mod retry_errors;
mod runner;
mod single;
mod start;

pub use api::Experiment;
pub(crate) use control::Control;
pub(crate) use destination::Destination;
pub(crate) use like::{named_batch, plan_like};
pub(crate) use money::{Estimate, estimate};
pub(crate) use outcome::{Outcome, conclusion};
pub(crate) use plan::{Plan, Repeat, default_settings};
pub(crate) use replay::replay;
pub(crate) use resume::resume;
pub(crate) use retry::Limits;
pub(crate) use retry_errors::retry_plan;
pub(crate) use runner::Runner;
pub(crate) use single::Single;
pub(crate) use start::start;
