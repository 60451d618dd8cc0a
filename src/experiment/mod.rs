//! Prompts, the two modes, scheduling, retries and the budget.

mod api;
mod budget;
mod conversation;
mod driver;
mod estimate;
mod few_shot;
mod observation;
mod pace;
mod past;
pub(crate) mod prompts;
mod resume;
mod retry;
mod run;
mod single;
mod start;

pub use api::Experiment;
pub(crate) use estimate::{Estimate, estimate};
pub(crate) use resume::{Destination, find, resume, retry_plan};
pub(crate) use run::{Control, Limits, Outcome, Runner, conclusion};
pub(crate) use single::Single;
pub(crate) use start::{Plan, Repeat, default_settings, start};
