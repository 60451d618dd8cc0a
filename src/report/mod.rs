//! Tables, figures and pages: a summary in, bytes out.

mod chart;
mod figure;
mod findings;
mod html;
mod markdown;
mod tables;
mod terminal;
mod wording;

pub(crate) use figure::{Figure, png, svg};
pub(crate) use html::html;
pub(crate) use markdown::markdown;
pub(crate) use terminal::{Screen, terminal};
