//! Scoring, provenance and statistics: observations in, a summary and its sections out.

mod answers;
mod baseline;
mod compare;
mod digits;
mod evidence;
mod heatmap;
mod load;
mod mistake;
mod options;
mod origin;
mod paired;
mod provenance;
mod questions;
mod repeats;
mod rightness;
mod rows;
mod score;
pub(crate) mod sections;
mod selection;
mod slices;
pub(crate) mod statistics;
mod summary;
mod verdict;

pub(crate) use answers::{Answer, Answers};
pub(crate) use heatmap::{Heatmap, MapKind, Panel};
pub(crate) use options::{Options, Scoring};
pub(crate) use paired::{Pair, PairedTest};
pub(crate) use provenance::{Grounding, grounding};
pub(crate) use questions::fingerprint;
pub(crate) use rows::{Row, RowFilter, Rows};
pub(crate) use selection::Condition;
pub(crate) use slices::{Tally, operator_order};
pub(crate) use summary::{Summary, summarize};
pub(crate) use verdict::Verdict;
