//! The limits of one calculation, and the ways in which it can fail.

use std::cell::Cell;

/// In units of about one operation on a machine word. Counting work instead of time gives the same
/// outcome on every machine.
const BUDGET: u64 = 120_000_000;

/// The bits that approximate values carry, in each attempt.
const PRECISIONS: [u64; 3] = [128, 512, 2048];

pub(super) type MathResult<T> = Result<T, MathError>;

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum MathError {
    #[error("division by zero")]
    DivisionByZero,
    #[error("a number is too large: the limit is 100,000 digits")]
    TooLarge,
    #[error("an approximate value is out of range: the limits are 1e-10000 and 1e10000")]
    OutOfRange,
    #[error("the expression takes too much work; use fewer or smaller numbers")]
    TooMuchWork,
    /// More precision may settle it.
    #[error("the result cannot be determined with 600 digits of working precision")]
    Undecided,
    #[error("{0}")]
    Undefined(&'static str),
}

/// What is left of the budget, and the precision in force.
pub(super) struct Work {
    left: Cell<u64>,
    attempt: usize,
}

impl Work {
    pub(super) fn new() -> Self {
        Self { left: Cell::new(BUDGET), attempt: 0 }
    }

    /// Called before the work is done.
    pub(super) fn spend(&self, units: u64) -> MathResult<()> {
        self.left.set(self.left.get().checked_sub(units).ok_or(MathError::TooMuchWork)?);
        Ok(())
    }

    /// Pays for a product or a quotient of numbers with so many bits.
    pub(super) fn spend_product(&self, bits: u64, other_bits: u64) -> MathResult<()> {
        self.spend((bits / 64 + 2).saturating_mul(other_bits / 64 + 2).saturating_add(100))
    }

    pub(super) fn precision(&self) -> u64 {
        PRECISIONS[self.attempt]
    }

    pub(super) fn is_last_attempt(&self) -> bool {
        self.attempt + 1 == PRECISIONS.len()
    }

    /// The same budget at the next precision.
    pub(super) fn sharper(self) -> Option<Self> {
        (!self.is_last_attempt()).then(|| Self { attempt: self.attempt + 1, ..self })
    }
}
