//! Whether a written number stands for an exact value.

use crate::number::Number;

/// A double agrees with the exact value to so many digits.
const DOUBLE_DIGITS: i64 = 15;

/// A number as it was written.
pub(super) struct Outcome {
    pub(super) value: Number,
    /// The decimal place of its last digit that counts, where -1 is the tens. `None` for a fraction.
    pub(super) places: Option<i64>,
}

impl Outcome {
    /// The place of the last digit of `value` that is not a zero.
    pub(super) fn last_significant_place(value: &Number) -> i64 {
        let digits = value.abs().to_string();
        match digits.split_once('.') {
            Some((_, decimals)) => decimals.len() as i64,
            None if value.is_zero() => 0,
            None => digits.trim_end_matches('0').len() as i64 - digits.len() as i64,
        }
    }

    /// Whether it is `exact`, or that rounded or cut at its own last place.
    pub(super) fn stands_for(&self, exact: &Number) -> bool {
        let is_cut = self.value.abs() <= exact.abs() && self.is_within_a_unit(exact);
        is_same(&self.value, exact)
            || is_cut
            || self.places.is_some_and(|places| exact.rounds_to(&self.value, places))
    }

    /// Whether it is less than a unit of its last place from `exact`, as it is if it was rounded up.
    pub(super) fn is_within_a_unit(&self, exact: &Number) -> bool {
        self.places.is_some_and(|places| exact.gap_in_units(&self.value, places, 1).is_lt())
    }
}

/// Whether two values are equal, or are fractions that differ only by the noise of a double.
pub(super) fn is_same(a: &Number, b: &Number) -> bool {
    let are_whole = a.is_integer() && b.is_integer();
    a == b || (!are_whole && a.is_within(b, &(b * &Number::power_of_ten(-DOUBLE_DIGITS))))
}

/// Whether `a` differs from `b` by no more than this `share` of it.
pub(super) fn is_near(a: &Number, b: &Number, share: f64) -> bool {
    Number::from_f64(share).is_some_and(|share| a.is_within(b, &(b * &share)))
}
