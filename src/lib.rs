//! Measure how language models do arithmetic, alone and with a calculator.
//!
//! An [`Experiment`] puts [`Operation`]s to a [`Model`] and appends a [`Record`] for each to a batch
//! on disk, with the same retries, journal and resuming as the `llmcalc` command. A model sees only
//! a [`Request`], which cannot hold an operation's result.
//!
//! ```
//! use std::sync::Arc;
//!
//! use llmcalc::{Call, Experiment, Model, Operation, Reply, Request};
//!
//! /// Replace this with a call to your own model.
//! struct Parrot;
//!
//! impl Model for Parrot {
//!     fn name(&self) -> &str {
//!         "parrot"
//!     }
//!
//!     fn complete<'a>(&'a self, request: &'a Request) -> Call<'a> {
//!         let said = request.messages().last().map_or("", |message| &message.content);
//!         Box::pin(async move { Ok(Reply::new(said)) })
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path();
//! let operations = vec![Operation::new("op_000001", "347 * 82", 28454.into())];
//! let batch = Experiment::new(operations).batches(folder).run(Arc::new(Parrot)).await?;
//!
//! for record in llmcalc::read_batch(batch)? {
//!     let record = record?;
//!     assert_eq!(record.llm_only_result, Some(82.into()));
//!     assert_eq!(record.llm_with_calculator_result, record.correct_result);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! [`read_operations`], [`calculate`], [`extract()`] and [`verify()`] are the file reader, the calculator, the
//! extraction rules and the checker of equations on their own. [`run_command`] does whatever else the command line can.

mod analysis;
mod ask;
mod batch;
mod calculator;
mod check;
mod cli;
mod dataset;
#[cfg(feature = "embedded")]
mod engine;
mod error;
mod events;
mod files;
mod http;
mod hub;
mod markdown;
mod model;
mod number;
mod operations;
mod panics;
mod prompt;
mod reply;
mod report;
mod run;
mod several;
mod spec;
mod study;
mod text;

pub use batch::{Modes, Record, read_batch};
pub use calculator::{Computed, calculate};
pub use cli::run_command;
pub use error::{Error, ErrorKind, Result};
pub use model::{Call, Failure, Message, Model, Reply, Request, Usage};
pub use number::Number;
pub use operations::{Operation, read_operations};
pub use reply::{Equation, Rule, extract, extract_with_tags, verify};
pub use run::Experiment;
