//! The calculator, the extraction rules and the spelling of numbers, through the public interface.

mod calculator;
mod commands;
mod extract;
mod extract_languages;
mod extract_stated;
mod oracle;
mod spelling;
#[path = "../support/mod.rs"]
mod support;
mod verify;
