//! Comparing a result with what the calculator makes of its question.

use super::Operation;
use crate::calculator;
use crate::number::Number;

/// A result that passed through a few steps on doubles is right to about this share of itself.
const NOISE: f64 = 1e-14;

/// The value of a question that is plain arithmetic.
#[derive(PartialEq)]
pub(crate) struct Recomputed {
    pub(crate) value: Number,
    /// Whether the true value is irrational, and `value` only near it.
    pub(crate) approximate: bool,
}

impl Recomputed {
    pub(crate) fn of(question: &str) -> Option<Self> {
        let calculated = calculator::solve(question)?;
        Some(Self { value: calculated.value().clone(), approximate: calculated.is_approximate() })
    }

    /// Whether `result`, written with `places` decimals, is this value or a correct rounding of it.
    /// A whole number claims to be exact, as it does in scoring.
    pub(super) fn allows(&self, result: &Number, places: u32) -> bool {
        if *result == self.value {
            return true;
        }
        let places = result.decimal_places().map_or(0, |needed| needed.max(places));
        (places > 0 && self.value.rounds_to(result, places))
            || ((places > 0 || self.approximate) && self.is_near(result))
    }

    /// Whether `result` is this value rounded at the last digit of `result` that is not zero.
    pub(super) fn shortens_to(&self, result: &Number) -> bool {
        let digits = result.to_string();
        let zeros = if result.is_zero() { 0 } else { digits.len() - digits.trim_end_matches('0').len() };
        result.is_integer() && (self.value.rounds_to(result, -(zeros as i64)) || self.is_near(result))
    }

    fn is_near(&self, result: &Number) -> bool {
        let (result, value) = (result.to_f64(), self.value.to_f64());
        let floor = if self.approximate || value == 0.0 { 1.0 } else { 0.0 };
        value.is_finite() && (result - value).abs() <= NOISE * value.abs().max(floor)
    }
}

impl Operation {
    /// The value of the question, if it is plain arithmetic and the result is neither that value
    /// nor a correct rounding of it.
    pub(crate) fn contradiction(&self) -> Option<Recomputed> {
        let truth = Recomputed::of(&self.question)?;
        let right = truth.allows(&self.result, self.written_places)
            || (self.approximate && truth.shortens_to(&self.result));
        (!right).then_some(truth)
    }
}
