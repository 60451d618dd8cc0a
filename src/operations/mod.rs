//! Reading, generating and perturbing questions.

mod findings;
pub(crate) mod generate;
mod operation;
mod plain;
mod read;
mod save;
mod shape;
mod verify;

pub(crate) use findings::Findings;
pub use operation::Operation;
pub(crate) use operation::{Tags, positional_id, repeats};
#[cfg(test)]
pub(crate) use plain::file_schema;
pub(crate) use plain::write;
pub use read::read_operations;
pub(crate) use read::{
    Cell, Input, Members, ReadOptions, RowReply, STARTER, read, read_json, starter, strict_json,
};
pub(crate) use save::save;
pub(crate) use shape::{Notation, Operator, Shape};
