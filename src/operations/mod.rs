//! Reading, generating and perturbing questions.

mod operation;

pub use operation::Operation;
pub(crate) use operation::{Tags, positional_id};
