//! The length of operands at which a model breaks: the search for it, and what the answers say of it.

mod posterior;
mod search;
mod section;
#[cfg(test)]
mod simulation;

pub(crate) use self::search::Search;
pub(super) use self::section::analyse;

/// The longest operands, unless a study says otherwise.
pub(super) const MAX_DIGITS: u32 = 60;
