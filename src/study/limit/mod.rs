//! The length of operands at which a model breaks: the search for it, and what the answers say of it.

mod posterior;
mod rounds;
mod search;
mod section;
#[cfg(test)]
mod simulation;

pub(super) use self::search::{Searches, unfinished_in};
pub(crate) use self::search::{finish_searches, unfinished_searches};
pub(super) use self::section::analyse;
