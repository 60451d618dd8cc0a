//! Exporting, loading and publishing.

#[path = "../support/mod.rs"]
mod support;

mod card;
mod export;
mod faulty;
mod fixtures;
mod growing;
mod hub;
mod journey;
mod loaders;
mod publish;
