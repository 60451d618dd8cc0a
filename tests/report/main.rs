//! `llmcalc report`, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod axes;
mod batches;
mod browser;
mod findings;
mod fixture;
mod gate;
mod outputs;
mod runs;
mod scoring;
mod statistics;
mod studies;
