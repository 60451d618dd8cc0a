//! Measure how language models do arithmetic, alone and with a calculator.

mod analysis;
mod batch;
mod calculator;
mod cli;
mod dataset;
mod error;
mod events;
mod experiment;
mod extract;
mod files;
mod http;
mod hub;
mod model;
mod number;
mod operations;
mod report;
mod text;
mod workflow;

pub use batch::{Modes, Record};
pub use calculator::*;
pub use cli::run_command;
pub use error::{Error, ErrorKind, Result};
pub use experiment::Experiment;
pub use extract::*;
pub use model::{Call, Failure, Message, Model, Reply, Request, Usage};
pub use number::Number;
pub use operations::*;
