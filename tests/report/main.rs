//! `llmcalc report`, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod batches;
mod browser;
mod fixture;
mod outputs;
mod runs;
mod scoring;
mod statistics;
mod studies;
