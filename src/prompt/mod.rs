//! Prompts, and the calls that each mode makes. Everything here is a pure function.

mod built_in;
mod check;
mod conversation;
mod faulty;
mod few_shot;
mod file;
mod inline;
pub(crate) mod raw_text;

pub(crate) use built_in::{BUILT_IN, built_in, plain, worded};
pub(crate) use check::{check, depends_on_questions};
pub(crate) use conversation::{Question, Script};
pub(crate) use file::{own, read};
