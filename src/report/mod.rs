//! A summary in sentences, tables and figures: for a terminal, as Markdown, as a figure or as a page.

mod answers;
mod chart;
mod figure;
mod html;
mod markdown;
pub(crate) mod sections;
mod terminal;

pub(crate) use answers::{AnswersCsv, answer_text};
pub(crate) use figure::{Look, pdf, png, svg};
pub(crate) use html::html;
pub(crate) use markdown::markdown;
pub(crate) use terminal::{Screen, overview, table, terminal};
