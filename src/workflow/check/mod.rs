//! Validating operations files and batches.

mod results;

pub(crate) use results::warnings;
