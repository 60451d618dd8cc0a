//! A number as a reply wrote it, and the values that it can stand for.

use crate::number::Number;

/// The fewest decimals that make a rounded or cut answer right.
const FEWEST_DECIMALS: u32 = 2;

/// Doubles that went through a few operations agree to this many digits.
pub(super) const NOISE_DIGITS: u32 = 15;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Written {
    pub(super) value: Number,
    /// The decimal place of its last digit; `None` for a fraction, which claims to be exact.
    pub(super) decimals: Option<u32>,
    /// Whether it has a percent sign. `25%` has the value 25.
    pub(super) is_percent: bool,
}

impl Written {
    /// `value` with all its decimals and no more.
    pub(super) fn plain(value: Number) -> Self {
        Self { decimals: value.decimal_places(), value, is_percent: false }
    }

    /// Whether this is `exact`, in full or shortened.
    pub(super) fn stands_for(&self, exact: &Number) -> bool {
        self.is_in_full(exact) || self.shortens(exact)
    }

    /// Whether this is `exact`, or as near as a double comes: the calculator shows 10/3 as 3.3333333333333335.
    pub(super) fn is_in_full(&self, exact: &Number) -> bool {
        self.value == *exact
            || (!exact.is_integer()
                && (exact.stored().as_ref() == Some(&self.value)
                    || (may_be_double(exact) && is_noise(&self.value, exact))))
    }

    /// Whether this is `exact` rounded or cut at two decimals or more, and not to zero.
    pub(super) fn shortens(&self, exact: &Number) -> bool {
        self.decimals.is_some_and(|places| {
            places >= FEWEST_DECIMALS
                && !exact.is_integer()
                && !self.value.is_zero()
                && (exact.rounds_to(&self.value, places) || cuts_to(exact, &self.value, places))
        })
    }

    /// Whether this is `exact` rounded at its own last place.
    pub(super) fn rounds(&self, exact: &Number) -> bool {
        self.decimals.is_some_and(|places| exact.rounds_to(&self.value, places))
    }
}

fn cuts_to(exact: &Number, cut: &Number, places: u32) -> bool {
    exact.is_negative() == cut.is_negative()
        && cut.abs() <= exact.abs()
        && exact.gap_in_units(cut, places.into(), 1).is_lt()
}

/// Whether `number` has the 15 to 17 digits of a double that was printed in full.
pub(super) fn may_be_double(number: &Number) -> bool {
    let first = number.order_of_magnitude();
    number.ends_by(16 - first) && !number.ends_by(13 - first)
}

/// Whether `a` differs from `b` by no more than the noise of a double.
pub(super) fn is_noise(a: &Number, b: &Number) -> bool {
    a.is_within(b, &noise(b))
}

/// The most noise in a computation with doubles of this size.
pub(super) fn noise(size: &Number) -> Number {
    size * &Number::power_of_ten(-i64::from(NOISE_DIGITS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_agrees_with_long_division_on_every_small_fraction() {
        for (above, below) in (1..40i64).flat_map(|above| (2..40).map(move |below| (above, below))) {
            let (cut, left) = (100 * above / below, 100 * above % below);
            let exact: Number = format!("{above}/{below}").parse().unwrap();
            for hundredths in cut - 1..=cut + 2 {
                let right = hundredths == cut || (hundredths == cut + 1 && 2 * left >= below);
                let value = format!("{hundredths}/100").parse().unwrap();
                let written = Written { value, decimals: Some(2), is_percent: false };
                assert_eq!(written.stands_for(&exact), right, "{} for {exact}", written.value);
            }
        }
    }
}
