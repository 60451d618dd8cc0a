//! Scoring, provenance and statistics: observations in, a summary and its sections out.

mod answers;
mod compare;
mod evidence;
mod heatmap;
mod load;
mod mistake;
mod options;
mod origin;
mod provenance;
mod questions;
mod rightness;
mod score;
pub(crate) mod sections;
pub(crate) mod statistics;
mod summary;
mod verdict;

pub(crate) use answers::{Answer, Answers};
pub(crate) use compare::Counts;
pub(crate) use heatmap::{Heatmap, MapKind, Panel, Tally, operator_order};
pub(crate) use options::{Options, Scoring};
pub(crate) use provenance::{Grounding, grounding};
pub(crate) use questions::fingerprint;
pub(crate) use summary::{Summary, summarize};
pub(crate) use verdict::Verdict;
