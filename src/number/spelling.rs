//! Numbers to and from plain text: exact spellings, and the spelling of the batch fields.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::{Number, Repr};
use crate::error::Error;
use crate::text::excerpt;

/// The most digits that a number may have when it is read, and the largest exponent.
pub(crate) const MAX_DIGITS: usize = 100_000;

/// Up to here a double holds every integer.
const LARGEST_BARE: u64 = 1 << 53;

impl Number {
    /// Reads `-12`, `3.50`, `.5`, `1.2e5` or `1/3`, with no spaces or separators.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Ok(small) = text.parse::<i64>() {
            return Some(small.into());
        }
        match text.split_once('/') {
            Some((above, below)) => parse_decimal(above)?.checked_div(&parse_decimal(below)?),
            None => parse_decimal(text),
        }
    }

    /// How many decimals spell the number exactly; `None` if it does not terminate.
    pub(crate) fn decimal_places(&self) -> Option<u32> {
        let Repr::Large(ratio) = &self.0 else { return Some(0) };
        let twos = ratio.denom().trailing_zeros().unwrap_or(0);
        let odd = ratio.denom() >> twos;
        // Each power of five has a bit length of its own, so there is one candidate.
        let fives = ((odd.bits() - 1) as f64 / 5f64.log2()).ceil() as u32;
        (BigInt::from(5).pow(fives) == odd).then(|| fives.max(twos as u32))
    }

    /// The number itself if it terminates, else the nearest double, if there is one.
    fn terminating(&self) -> Option<Self> {
        match self.decimal_places() {
            Some(_) => Some(self.clone()),
            None => Self::from_f64(self.to_f64()).filter(|nearest| !nearest.is_zero()),
        }
    }

    /// The value that a batch field holds for this number; `None` beyond a double's normal range.
    pub(crate) fn stored(&self) -> Option<Self> {
        self.nearest().filter(|near| !near.is_subnormal()).and_then(|_| self.terminating())
    }

    /// Whether it is so near zero that a double loses digits, and pandas refuses to read it.
    pub(crate) fn is_subnormal(&self) -> bool {
        self.to_f64().is_subnormal()
    }

    /// The spelling for a model or a person: a plain decimal wherever one is exact or near.
    pub(crate) fn shown(&self) -> String {
        self.terminating().as_ref().unwrap_or(self).to_string()
    }

    /// The JSON number of a batch field; `None` where the field is null.
    ///
    /// Beyond ±2^53 it takes exponent form with every digit, because pandas, polars and
    /// `datasets` each refuse some bare integers of that size.
    pub(crate) fn field_spelling(&self) -> Option<String> {
        let stored = self.stored()?;
        let plain = stored.to_string();
        if stored.abs() <= Self::from(LARGEST_BARE as i64) {
            return Some(plain);
        }
        let (sign, unsigned) = plain.split_at(usize::from(stored.is_negative()));
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let (first, rest) = whole.split_at(1);
        Some(format!("{sign}{first}.{rest}{fraction}e{}", rest.len()))
    }
}

fn parse_decimal(text: &str) -> Option<Number> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, i64::from(exponent.parse::<i32>().ok()?)),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let length = whole.len() + fraction.len();
    if !(1..=MAX_DIGITS).contains(&length)
        || exponent.unsigned_abs() > MAX_DIGITS as u64
        || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(Number::ZERO);
    }
    let scale = exponent - fraction.len() as i64 + (digits.len() - significant.len()) as i64;
    let mut integer: BigInt = significant.parse().ok()?;
    if mantissa.starts_with('-') {
        integer = -integer;
    }
    let power = u32::try_from(scale.unsigned_abs()).ok()?;
    Some(if scale >= 0 {
        Number::from_integer(integer * BigInt::from(10).pow(power))
    } else {
        over_power_of_ten(integer, power)
    })
}

/// `integer / 10^power` in lowest terms, without the quadratic cost of a greatest common divisor.
fn over_power_of_ten(mut integer: BigInt, power: u32) -> Number {
    let twos = integer.trailing_zeros().unwrap_or(0).min(power.into());
    integer >>= twos;
    let mut fives_left = power;
    for step in [1024, 27, 1] {
        if fives_left < step {
            continue;
        }
        let divisor = BigInt::from(5).pow(step);
        while fives_left >= step {
            let (quotient, remainder) = integer.div_rem(&divisor);
            if !remainder.is_zero() {
                break;
            }
            (integer, fives_left) = (quotient, fives_left - step);
        }
    }
    let denominator = BigInt::from(5).pow(fives_left) << (u64::from(power) - twos);
    Number::from_ratio(BigRational::new_raw(integer, denominator))
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ratio = match &self.0 {
            Repr::Small(n) => return Display::fmt(n, f),
            Repr::Large(ratio) if ratio.denom().is_one() => return Display::fmt(ratio.numer(), f),
            Repr::Large(ratio) => ratio,
        };
        let Some(places) = self.decimal_places() else {
            return f.pad(&format!("{}/{}", ratio.numer(), ratio.denom()));
        };
        let digits = (ratio.numer().abs() * (BigInt::from(10).pow(places) / ratio.denom())).to_string();
        let places = places as usize;
        let padded = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = padded.split_at(padded.len() - places);
        f.pad_integral(!ratio.is_negative(), "", &format!("{whole}.{fraction}"))
    }
}

impl Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| {
            Error::input(format!("\"{}\" is not a number; write one such as 12.5 or 1/3", excerpt(text, 40)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_follows_its_rule() {
        for (input, exact, field) in [
            ("28454.0", "28454", Some("28454")),
            ("-.50", "-0.5", Some("-0.5")),
            ("4.2e-6", "0.0000042", Some("0.0000042")),
            ("2/6", "1/3", Some("0.3333333333333333")),
            ("3/125", "0.024", Some("0.024")),
            ("9007199254740992", "9007199254740992", Some("9007199254740992")),
            ("-9007199254740993", "-9007199254740993", Some("-9.007199254740993e15")),
            ("12345678901234567890.5", "12345678901234567890.5", Some("1.23456789012345678905e19")),
        ] {
            let number: Number = input.parse().unwrap();
            assert_eq!(number.to_string(), exact);
            assert_eq!(number.field_spelling().as_deref(), field);
        }
        for beyond in ["1e400", "-1e-400"] {
            assert_eq!(beyond.parse::<Number>().unwrap().field_spelling(), None);
        }
    }

    #[test]
    fn other_text_is_not_a_number() {
        for text in ["", "-", ".", "1/0", "1e", "1e999999999", "1_000", "1,000", " 1", "--1", "NaN"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }
}
