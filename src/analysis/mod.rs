//! Scoring, provenance and statistics: records in, a summary out.

mod compare;
mod evidence;
mod heatmap;
mod load;
mod mistake;
mod origin;
mod provenance;
mod questions;
mod rightness;
mod rows;
mod score;
mod statistics;
mod summary;
mod verdict;

pub(crate) use compare::{Comparison, Kind, Whitespace};
pub(crate) use heatmap::{Heatmap, MapKind, Panel, Tally, operator_order};
pub(crate) use provenance::{Grounding, grounding};
pub(crate) use questions::fingerprint;
pub(crate) use score::Score;
pub(crate) use statistics::{Estimate, SIGNIFICANCE};
pub(crate) use summary::{Options, Summary, summarize};
