//! Bracketed expressions of a given size.

use std::collections::HashSet;

use super::random::Random;
use super::{binary, distinct, patience, push, within_limit};
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::{Notation, Operation, Operator, Tags};

/// Which expressions to make. One is "What is (9 + 8) * 2?".
#[derive(Debug, Clone)]
pub(crate) struct Expressions {
    pub(crate) count: usize,
    /// In each expression; two or more.
    pub(crate) operands: u32,
    /// In each operand.
    pub(crate) digits: u32,
    /// At least one.
    pub(crate) operators: Vec<Operator>,
    pub(crate) seed: u64,
}

/// An expression and its value; `None` if it divides by zero. Every inner step has brackets.
fn draw(
    random: &mut Random,
    operands: u32,
    digits: u32,
    operators: &[&Operator],
) -> Option<(String, Number)> {
    if operands <= 1 {
        let text = random.digits(digits, u64::from(digits > 1));
        return Number::parse(&text).map(|value| (text, value));
    }
    let on_left = 1 + random.below(u64::from(operands - 1)) as u32;
    let operator = *random.pick(operators);
    let mut side = |operands| {
        let (text, value) = draw(random, operands, digits, operators)?;
        Some((if operands > 1 { format!("({text})") } else { text }, value))
    };
    let ((left, x), (right, y)) = (side(on_left)?, side(operands - on_left)?);
    let text = format!("{left} {} {right}", binary::spelling(operator, Notation::Digits));
    Some((text, binary::apply(&x, operator, &y)?))
}

/// Distinct expressions. A smaller count gives the first ones of a larger.
pub(crate) fn expressions(options: &Expressions) -> Result<Vec<Operation>> {
    within_limit(options.count as u128, "lower --count")?;
    let (mut random, operators) = (Random::new(options.seed, "expression"), distinct(&options.operators));
    let tags = Tags::from_json([("operands", &*options.operands.to_string()), ("notation", "\"digits\"")]);
    let (mut operations, mut seen, mut misses) = (Vec::new(), HashSet::new(), 0);
    while operations.len() < options.count {
        match draw(&mut random, options.operands, options.digits, &operators) {
            Some((text, value)) if seen.insert(text.clone()) => {
                push(&mut operations, format!("What is {text}?"), value, tags.clone());
                misses = 0;
            }
            _ if misses < patience(operations.len()) => misses += 1,
            _ => {
                return Err(Error::input(format!(
                    "only {} different expressions of that size were found; ask for fewer, or for more operands or digits",
                    operations.len()
                )));
            }
        }
    }
    Ok(operations)
}
