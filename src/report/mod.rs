//! Sections in, bytes out: for a terminal, as Markdown, as a figure or as a page.

mod answers;
mod chart;
mod figure;
mod html;
mod markdown;
mod terminal;

pub(crate) use answers::{AnswersCsv, answer_text};
pub(crate) use figure::{Look, pdf, png, svg};
pub(crate) use html::html;
pub(crate) use markdown::markdown;
pub(crate) use terminal::{Screen, table, terminal};
