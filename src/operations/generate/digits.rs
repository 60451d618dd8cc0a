//! Random operands by their number of digits.

use std::collections::HashSet;

use super::random::Random;
use super::{binary, distinct, patience, push, within_limit};
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::{Notation, Operation, Operator};

#[derive(Debug, Clone)]
pub(crate) struct Digits {
    pub(crate) operators: Vec<Operator>,
    /// The fewest and the most digits that an operand has before its point.
    pub(crate) min_digits: u32,
    pub(crate) max_digits: u32,
    /// Whether both operands have the same length.
    pub(crate) same_length: bool,
    /// For each operator and pair of lengths. Short operands may not give that many.
    pub(crate) count: usize,
    pub(crate) separators: bool,
    pub(crate) decimals: u32,
    /// Whether each operation is followed by a twin whose operands have changed places.
    pub(crate) swapped: bool,
    pub(crate) seed: u64,
}

impl Digits {
    fn operand(&self, random: &mut Random, length: u32) -> String {
        let mut text = String::new();
        for (digit, left) in random.digits(length, 1).chars().zip((0..length).rev()) {
            text.push(digit);
            text.extend((self.separators && left > 0 && left % 3 == 0).then_some(','));
        }
        if self.decimals > 0 {
            text.extend([".", &random.digits(self.decimals, 0)]);
        }
        text
    }

    fn push(
        &self,
        operations: &mut Vec<Operation>,
        x: &str,
        operator: &Operator,
        y: &str,
        more: &[(&str, &str)],
    ) {
        let value = |text: &str| Number::parse(&text.replace(',', ""));
        if let (Some(left), Some(right)) = (value(x), value(y))
            && let Some(result) = binary::apply(&left, operator, &right)
        {
            let question = format!("What is {x} {} {y}?", binary::spelling(operator, Notation::Digits));
            push(operations, question, result, binary::tags(&left, operator, &right, Notation::Digits, more));
        }
    }
}

/// Distinct operations, by operator, then the length of x, then that of y. It stops once it has `most`.
pub(crate) fn digits(options: &Digits, most: usize) -> Result<Vec<Operation>> {
    let (operators, lengths) = (distinct(&options.operators), options.min_digits..=options.max_digits);
    let cells = operators.len() as u128
        * (lengths.clone().count() as u128).pow(if options.same_length { 1 } else { 2 });
    if cells == 0 {
        return Err(Error::input("--min-digits is above --max-digits; lower it"));
    }
    within_limit(
        cells * options.count as u128 * (1 + u128::from(options.swapped)),
        "lower --count or --max-digits",
    )?;
    let mut operations = Vec::new();
    for operator in operators {
        let (mut seen, pairs) =
            (HashSet::new(), lengths.clone().flat_map(|x| lengths.clone().map(move |y| (x, y))));
        for (x_length, y_length) in pairs.filter(|(x, y)| x == y || !options.same_length) {
            let mut random =
                Random::new(options.seed, &format!("digits {} {x_length} {y_length}", operator.name()));
            let (mut found, mut misses) = (0, 0);
            while found < options.count && misses < patience(found) && operations.len() < most {
                let (x, y) = (options.operand(&mut random, x_length), options.operand(&mut random, y_length));
                let key = if options.swapped && y < x { format!("{y} {x}") } else { format!("{x} {y}") };
                if (options.swapped && x == y) || !seen.insert(key) {
                    misses += 1;
                    continue;
                }
                (found, misses) = (found + 1, 0);
                if options.swapped {
                    let pair = format!("{x} {} {y}", operator.name()).replace(',', "");
                    options.push(
                        &mut operations,
                        &x,
                        operator,
                        &y,
                        &[("variant", "original"), ("pair", &pair)],
                    );
                    options.push(
                        &mut operations,
                        &y,
                        operator,
                        &x,
                        &[("variant", "perturbed"), ("pair", &pair)],
                    );
                } else {
                    options.push(&mut operations, &x, operator, &y, &[]);
                }
            }
        }
    }
    Ok(operations)
}
