//! Reading, generating and perturbing questions.

mod findings;
mod operation;
mod read;
mod shape;

pub(crate) use findings::Findings;
pub use operation::Operation;
pub(crate) use operation::{Tags, positional_id};
pub use read::read_operations;
pub(crate) use read::{Input, Read, ReadOptions, STARTER, read, starter};
pub(crate) use shape::{Notation, Operator, Shape};
