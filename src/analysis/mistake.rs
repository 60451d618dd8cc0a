//! What kind of mistake a wrong number is, and how large.

use std::f64::consts::LOG10_2;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};
use serde::Serialize;

use super::written::Written;
use crate::number::{Number, log2};

/// How many leading digits must be right for that to be the kind of mistake.
const LEADING: usize = 2;

/// A wrong answer is the first of these that fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mistake {
    DroppedMinus,
    PowerOfTen,
    CopiedOperand,
    OneDigit,
    LeadingDigits,
    Other,
}

impl Mistake {
    pub(super) const HEADINGS: [(Self, &str); 6] = [
        (Self::DroppedMinus, "dropped minus"),
        (Self::PowerOfTen, "off by a power of ten"),
        (Self::CopiedOperand, "copied an operand"),
        (Self::OneDigit, "wrong in one digit"),
        (Self::LeadingDigits, "right leading digits"),
        (Self::Other, "other"),
    ];

    pub(super) fn of(answer: &Written, result: &Number, operands: &[Number]) -> Self {
        if result.is_negative() && answer.stands_for(&-result) {
            return Self::DroppedMinus;
        }
        let has_its_sign = answer.value.is_negative() == result.is_negative();
        if has_its_sign && is_shifted(answer, result) {
            return Self::PowerOfTen;
        }
        if operands.contains(&answer.value) {
            return Self::CopiedOperand;
        }
        let Some(places) = answer.value.decimal_places().filter(|_| has_its_sign) else { return Self::Other };
        let [given, wanted] = [&answer.value, result].map(|number| digits(number, places));
        if given.len() != wanted.len() {
            return Self::Other;
        }
        let same = || given.bytes().zip(wanted.bytes()).map(|(a, b)| a == b);
        if same().filter(|same| !same).count() == 1 {
            Self::OneDigit
        } else if same().take_while(|same| *same).count() >= LEADING {
            Self::LeadingDigits
        } else {
            Self::Other
        }
    }
}

/// The absolute error, and the relative one unless the result is zero. Both stop at the largest double.
pub(super) fn size(answer: &Number, result: &Number) -> (Option<f64>, Option<f64>) {
    let (gap, scale) = (answer.gap(result), result.ratio());
    let relative = BigRational::new_raw(gap.numer() * scale.denom(), gap.denom() * scale.numer().abs());
    let near = |ratio: BigRational| ratio.to_f64().map(|near| near.min(f64::MAX));
    (near(gap), Some(relative).filter(|_| !result.is_zero()).and_then(near))
}

fn is_shifted(answer: &Written, result: &Number) -> bool {
    if answer.value.is_zero() || result.is_zero() {
        return false;
    }
    let shift = log10(&answer.value) - log10(result);
    // A rounding to one significant digit is the furthest that a right answer can stray.
    shift.round() != 0.0
        && (shift - shift.round()).abs() < 0.31
        && answer.stands_for(&(result * &Number::power_of_ten(shift.round() as i64)))
}

/// Of the magnitude, at any size.
fn log10(number: &Number) -> f64 {
    let ratio = number.ratio();
    (log2(ratio.numer()) - log2(ratio.denom())) * LOG10_2
}

/// The digits of `number` rounded at `places`, without its sign, point and leading zeros.
fn digits(number: &Number, places: u32) -> String {
    let ratio = number.ratio();
    let doubled = ratio.numer().abs() * BigInt::from(10).pow(places) * 2u8;
    ((doubled + ratio.denom()) / (ratio.denom() * 2u8)).to_string()
}

#[cfg(test)]
mod tests {
    use super::Mistake::*;
    use super::*;

    #[test]
    fn each_mistake_has_its_kind() {
        for (answer, result, kind) in [
            ("2", "-2", DroppedMinus),
            ("0.67", "-2/3", DroppedMinus),
            ("347", "348", CopiedOperand),
            ("-2", "2", Other),
            ("284540", "28454", PowerOfTen),
            ("33.33", "10/3", PowerOfTen),
            ("7e500", "7e400", PowerOfTen),
            ("28554", "28454", OneDigit),
            ("3.34", "10/3", OneDigit),
            ("28544", "28454", LeadingDigits),
            ("3.3", "10/3", LeadingDigits),
            ("29184", "28454", Other),
            ("2845", "28454", Other),
            ("0", "28454", Other),
        ] {
            let written = Written::plain(answer.parse().unwrap());
            assert_eq!(
                Mistake::of(&written, &result.parse().unwrap(), &[347.into()]),
                kind,
                "{answer} for {result}"
            );
        }
    }

    #[test]
    fn errors_have_a_size_beyond_a_doubles_range_but_none_relative_to_zero() {
        assert_eq!(size(&3.into(), &0.into()), (Some(3.0), None));
        assert_eq!(size(&"3e400".parse().unwrap(), &"2e400".parse().unwrap()), (Some(f64::MAX), Some(0.5)));
    }
}
