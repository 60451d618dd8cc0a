//! What a model wrote: its reasoning, its expression and its number.

mod expression;
mod mention;
pub(crate) mod reasoning;
mod rule;
mod stated;
mod token;

pub(crate) use self::expression::find_expression;
pub(crate) use self::mention::numbers;
pub(crate) use self::rule::{Asked, LAST_VERSION, find};
pub use self::rule::{Rule, extract, extract_with_tags};
pub(crate) use self::stated::question::unused_numbers;
