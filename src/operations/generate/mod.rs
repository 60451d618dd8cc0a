//! Seeded operations with exact results and tags. A seed gives the same operations in every
//! release, so nothing here may change what it draws, or in which order.

mod binary;
mod digits;
mod expression;
mod forms;
mod function;
mod random;
mod sample;
mod table;
mod template;
mod whitespace;

pub(crate) use binary::{apply, question};
pub(crate) use digits::{Digits, digits};
pub(crate) use expression::{Expressions, expressions};
pub(crate) use forms::{Sums, bases, language_codes, languages};
pub(crate) use function::{Family, functions};
pub(crate) use sample::sample;
pub(crate) use table::{TableOptions, table};
pub(crate) use template::{Template, instances};
pub(crate) use whitespace::whitespace_twins;

use super::read::limits;
use super::{Operation, Tags, positional_id};
use crate::error::{Error, Result};
use crate::number::Number;

/// The names of all the tags that generators give.
pub(crate) const TAGS: [&str; 12] = [
    "operator", "x", "y", "x_digits", "y_digits", "operands", "notation", "language", "base", "variant",
    "pair", "template",
];

/// Appends an operation whose id is its position.
fn push(operations: &mut Vec<Operation>, question: String, result: Number, tags: Tags) {
    let operation = Operation::new(positional_id(operations.len()), question, result);
    operations.push(Operation { tags, ..operation });
}

/// Refuses to start on more operations than a file may hold.
fn within_limit(count: u128, cure: &str) -> Result<()> {
    if count > limits::OPERATIONS as u128 {
        return Err(Error::input(format!(
            "that makes {count} operations, and a file holds 5,000,000 at most; {cure}"
        )));
    }
    Ok(())
}

/// How many draws in a row may repeat earlier ones before all `found` count as all that there are.
fn patience(found: usize) -> usize {
    1000 + 20 * found
}

/// `items` in their order, each once.
fn distinct<T: PartialEq>(items: &[T]) -> Vec<&T> {
    items.iter().enumerate().filter(|(at, item)| !items[..*at].contains(item)).map(|(_, item)| item).collect()
}
