//! What a model wrote: its reasoning, its tool calls, its equations, its expression and its number.

mod equation;
mod expression;
mod form;
mod markup;
mod mention;
mod question;
pub(crate) mod reasoning;
mod rule;
mod stated;
mod token;
mod tokenize;
pub(crate) mod tool_call;
mod verify;

pub(crate) use self::expression::find_expression;
pub(crate) use self::form::Form;
pub(crate) use self::mention::numbers;
pub(crate) use self::question::{expression_in, unused_numbers};
pub(crate) use self::rule::{Asked, LAST_VERSION, find};
pub use self::rule::{Rule, extract, extract_with_tags};
pub(crate) use self::verify::verify_reply;
pub use self::verify::{Equation, verify};
