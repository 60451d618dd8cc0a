//! Text to exact value. The calculator does no I/O and runs no code.
//!
//! `source`, `token` and `parse` turn text into a flat list of steps, and `evaluate` runs them within a budget
//! of `work`. A `value` stays `exact` for as long as it can. After that it is an `interval` that holds
//! the true value.

mod evaluate;
mod exact;
mod function;
mod interval;
mod parse;
mod question;
mod range;
mod series;
mod source;
mod token;
mod unit;
mod value;
mod work;

use std::fmt::{self, Display};

use self::parse::Step;
pub(crate) use self::parse::{MAX_LENGTH, Operator, parse};
pub(crate) use self::question::{binary_operation, from_question};
pub(crate) use self::source::{assigned_name, identifier};
pub(crate) use self::token::{Token, skip_space, token};
pub(crate) use self::unit::qualifies_number;
use self::work::Work;
use crate::error::{Error, Result};
use crate::number::Number;
use crate::number::lexer::ascii_digits;

/// Named in each manifest, and beside each result in the journal. It goes up when an expression
/// gets another outcome.
pub(crate) const VERSION: u32 = 3;

/// Evaluates an arithmetic expression, exactly wherever the result is rational.
///
/// ```
/// assert_eq!(llmcalc::calculate("347 × 82")?.to_string(), "28454");
/// assert_eq!(llmcalc::calculate("0.1 + 15% of 2/9")?.to_string(), "2/15");
/// assert!(llmcalc::calculate("9^9^9").is_err());
/// # Ok::<(), llmcalc::Error>(())
/// ```
///
/// # Errors
///
/// An error of kind [`Input`](crate::ErrorKind::Input), in one line, if the text is not an
/// expression, has no real value, or passes the limits on size, nesting and work.
pub fn calculate(expression: &str) -> Result<Computed> {
    let expression = ascii_digits(expression);
    let program = parse(&expression)?;
    evaluate::evaluate(&program.steps).map_err(|fault| Error::input(fault.to_string()))
}

/// The value of a question that is plain arithmetic.
pub(crate) fn solve(question: &str) -> Option<Computed> {
    calculate(&from_question(question)?).ok()
}

/// Whether `expression` is made of sums, differences and products alone.
pub(crate) fn only_adds_and_multiplies(expression: &str) -> bool {
    use Operator::{Add, Multiply, Subtract};
    let is_such = |step: &Step<'_>| {
        matches!(
            step,
            Step::Number(_) | Step::Negate | Step::Percent | Step::Operator(Add | Subtract | Multiply)
        )
    };
    parse(&ascii_digits(expression)).is_ok_and(|program| program.steps.iter().all(is_such))
}

/// What [`calculate`] returns.
///
/// An exact result prints as a decimal or as `a/b`. An approximate one prints to 20 significant
/// digits, all of them right.
///
/// ```
/// let root = llmcalc::calculate("√2")?;
/// assert!(root.is_approximate());
/// assert_eq!(root.to_string(), "1.4142135623730950488");
/// assert_eq!(root.value().to_f64(), std::f64::consts::SQRT_2);
/// # Ok::<(), llmcalc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Computed {
    value: Number,
    /// The digits to print, if the result is approximate.
    rounded: Option<String>,
}

impl Computed {
    /// The result. If it is approximate, this is the nearest double, or beyond a double's range
    /// the digits that it prints.
    pub fn value(&self) -> &Number {
        &self.value
    }

    /// Whether the result was rounded.
    pub fn is_approximate(&self) -> bool {
        self.rounded.is_some()
    }
}

impl Display for Computed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rounded {
            Some(digits) => f.pad(digits),
            None => Display::fmt(&self.value, f),
        }
    }
}

/// The numbers that an expression starts from.
#[derive(Debug, PartialEq)]
pub(crate) struct Operands {
    /// In the order written, without their signs. `15%` is 15.
    pub(crate) literals: Vec<Number>,
    /// False for a number that is bare, signed, bracketed or a percentage.
    pub(crate) computes: bool,
}

/// `None` if the text is not an expression, or its numbers pass the limits.
pub(crate) fn operands(expression: &str) -> Option<Operands> {
    let expression = ascii_digits(expression);
    let program = parse(&expression).ok()?;
    let work = Work::new();
    let mut literals = Vec::new();
    for step in &program.steps {
        if let Step::Number(literal) = step {
            literals.push(evaluate::number(literal, &work).ok()?);
        }
    }
    Some(Operands { literals, computes: program.computes() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_are_the_numbers_as_written() {
        let found = operands("-15% of 1,240.5 + sqrt(0x10) * 1.5 million").unwrap();
        let literals: Vec<_> = found.literals.iter().map(Number::to_string).collect();
        assert_eq!(literals, ["15", "1240.5", "16", "1500000"]);
        assert!(found.computes);
        assert_eq!(operands("2 +"), None);
        let looped = operands("sum(n * 3 for n in range(7))").unwrap();
        assert_eq!(looped, Operands { literals: vec![7.into(), 3.into()], computes: true });
    }

    #[test]
    fn a_dressed_up_number_computes_nothing() {
        for bare in [
            "28454",
            "-(28,454)",
            "+[2.8454e4]",
            "15%",
            "\\boxed{7}",
            "float(7)",
            "a = 347 * 82; 28454",
            "a = 7; print(a)",
            "=28454",
            "Decimal('28454')",
            "$28.454K",
            "28454 km/h",
            "a = [28454, 3 * 4]; a[0]",
        ] {
            assert!(!operands(bare).unwrap().computes, "{bare}");
        }
    }
}
