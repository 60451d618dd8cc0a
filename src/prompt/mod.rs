//! Prompts, and the calls that each mode makes. Everything here is a pure function.

mod built_in;
mod conversation;
mod faulty;
mod few_shot;
mod file;
pub(crate) mod raw_text;

pub(crate) use built_in::{BUILT_IN, inline, named, plain};
pub(crate) use conversation::{Question, Script};
