//! Exact numbers, their spellings and their words.

pub(crate) mod base;
pub(crate) mod json;
pub(crate) mod language;
pub(crate) mod lexer;
mod spelling;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::f64::consts::LOG10_2;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};

pub(crate) use spelling::MAX_DIGITS;

/// An exact rational number of any size.
///
/// It parses from and prints as a plain decimal, or as `a/b` where no decimal is exact.
///
/// ```
/// let third: llmcalc::Number = "2/6".parse()?;
/// assert_eq!(third.to_string(), "1/3");
/// assert_eq!("1.25e2".parse::<llmcalc::Number>()?, 125.into());
/// # Ok::<(), llmcalc::Error>(())
/// ```
#[derive(Clone)]
pub struct Number(Repr);

/// Whatever fits `Small` is stored as `Small`, so equal values have equal representations.
#[derive(Clone)]
enum Repr {
    Small(i64),
    Large(Box<BigRational>),
}

impl Number {
    pub(crate) const ZERO: Self = Self(Repr::Small(0));

    /// The nearest double, which is infinite or zero beyond a double's range.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small(n) => *n as f64,
            Repr::Large(ratio) => ratio.to_f64().unwrap_or(f64::NAN),
        }
    }

    /// Whether the number is whole.
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small(_) => true,
            Repr::Large(ratio) => ratio.is_integer(),
        }
    }

    /// The shortest decimal that reads back as `value`, so that `0.1` is one tenth.
    pub(crate) fn from_f64(value: f64) -> Option<Self> {
        value.is_finite().then(|| Self::parse(&format!("{value:e}"))).flatten()
    }

    /// `ratio` must be in lowest terms, as every `BigRational` operation leaves it.
    pub(crate) fn from_ratio(ratio: BigRational) -> Self {
        match ratio.is_integer().then(|| ratio.numer().to_i64()).flatten() {
            Some(small) => Self(Repr::Small(small)),
            None => Self(Repr::Large(Box::new(ratio))),
        }
    }

    pub(crate) fn from_integer(integer: BigInt) -> Self {
        Self::from_ratio(BigRational::from_integer(integer))
    }

    pub(crate) fn power_of_ten(exponent: i64) -> Self {
        let power = BigInt::from(10).pow(exponent.unsigned_abs() as u32);
        Self::from_ratio(if exponent < 0 { BigRational::new_raw(1.into(), power) } else { power.into() })
    }

    /// The nearest double; `None` beyond a double's range.
    pub(crate) fn nearest(&self) -> Option<f64> {
        Some(self.to_f64()).filter(|near| near.is_finite() && (*near != 0.0 || self.is_zero()))
    }

    /// `|self - other|`, not in lowest terms: reducing takes quadratic time, and a reply may hold a long number.
    pub(crate) fn gap(&self, other: &Self) -> BigRational {
        let (a, b) = (self.ratio(), other.ratio());
        BigRational::new_raw((a.numer() * b.denom() - b.numer() * a.denom()).abs(), a.denom() * b.denom())
    }

    /// Whether `|self - other| ≤ |limit|`.
    pub(crate) fn is_within(&self, other: &Self, limit: &Self) -> bool {
        let (above, below) = self.gap(other).into_raw();
        let limit = limit.ratio();
        above * limit.denom() <= below * limit.numer().abs()
    }

    /// Compares `|self - other| × factor` with the unit of the decimal place `places`.
    pub(crate) fn gap_in_units(&self, other: &Self, places: i64, factor: u32) -> Ordering {
        let ((above, below), scale) = (self.gap(other).into_raw(), Self::power_of_ten(places));
        let scale = scale.ratio();
        (above * scale.numer() * factor).cmp(&(below * scale.denom()))
    }

    /// Whether `rounded` is within half a unit of the decimal place `places`, where -1 is the tens.
    /// A tie may go either way, since both conventions are taught.
    pub(crate) fn rounds_to(&self, rounded: &Self, places: impl Into<i64>) -> bool {
        self.gap_in_units(rounded, places.into(), 2).is_le()
    }

    /// Whether it has no digit after the decimal place `places`.
    pub(crate) fn ends_by(&self, places: i64) -> bool {
        let (ratio, scale) = (self.ratio(), Self::power_of_ten(places));
        let scale = scale.ratio();
        (ratio.numer() * scale.numer()).is_multiple_of(&(ratio.denom() * scale.denom()))
    }

    /// The power of ten of its first digit: 2 for 345, -2 for 0.05, and 0 for zero.
    pub(crate) fn order_of_magnitude(&self) -> i64 {
        if self.is_zero() {
            return 0;
        }
        let ratio = self.ratio();
        let nearest = ((log2(ratio.numer()) - log2(ratio.denom())) * LOG10_2).round() as i64;
        nearest - i64::from(self.abs() < Self::power_of_ten(nearest))
    }

    pub(crate) fn ratio(&self) -> Cow<'_, BigRational> {
        match &self.0 {
            Repr::Small(n) => Cow::Owned(BigRational::from_integer((*n).into())),
            Repr::Large(ratio) => Cow::Borrowed(ratio),
        }
    }

    pub(crate) fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(n) => Some(n),
            Repr::Large(_) => None,
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    pub(crate) fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(n) => *n < 0,
            Repr::Large(ratio) => ratio.is_negative(),
        }
    }

    pub(crate) fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub(crate) fn checked_div(&self, divisor: &Self) -> Option<Self> {
        (!divisor.is_zero()).then(|| Self::from_ratio(&*self.ratio() / &*divisor.ratio()))
    }
}

/// The binary logarithm of the size of an integer that is not zero, and may be beyond a double's range.
pub(crate) fn log2(integer: &BigInt) -> f64 {
    let dropped = integer.bits().saturating_sub(64);
    (integer.magnitude() >> dropped).to_f64().unwrap_or(f64::NAN).log2() + dropped as f64
}

/// The sum of doubles taken as the decimals that they print as: 0.1 and 0.2 give 0.3.
pub(crate) fn decimal_sum(terms: impl IntoIterator<Item = f64>) -> Option<f64> {
    // Latencies and costs have few digits. In trillionths they are whole, and doubles add those exactly.
    const SCALE: f64 = 1e12;
    const FIFTEEN_DIGITS: f64 = 1e15;
    let (mut trillionths, mut others) = (0.0, None);
    for term in terms {
        let scaled = (term * SCALE).round();
        if scaled / SCALE == term && scaled.abs() + f64::abs(trillionths) < FIFTEEN_DIGITS {
            trillionths += scaled;
        } else {
            others = Some(&others.unwrap_or(Number::ZERO) + &Number::from_f64(term)?);
        }
    }
    let Some(others) = others else { return Some(trillionths / SCALE) };
    let sum = &others + &(&Number::from(trillionths as i64) * &Number::power_of_ten(-12));
    Some(sum.to_f64()).filter(|sum| sum.is_finite())
}

impl From<i64> for Number {
    fn from(n: i64) -> Self {
        Self(Repr::Small(n))
    }
}

macro_rules! exact_operator {
    ($trait:ident, $method:ident, $checked:ident) => {
        impl $trait for &Number {
            type Output = Number;

            fn $method(self, other: Self) -> Number {
                if let (Repr::Small(a), Repr::Small(b)) = (&self.0, &other.0)
                    && let Some(small) = a.$checked(*b)
                {
                    return small.into();
                }
                let (a, b) = (self.ratio(), other.ratio());
                if a.is_integer() && b.is_integer() {
                    // Reducing by a greatest common divisor takes quadratic time, even over 1.
                    return Number::from_integer(a.numer().$method(b.numer()));
                }
                Number::from_ratio((&*a).$method(&*b))
            }
        }
    };
}

exact_operator!(Add, add, checked_add);
exact_operator!(Sub, sub, checked_sub);
exact_operator!(Mul, mul, checked_mul);

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        match self.to_i64().and_then(i64::checked_neg) {
            Some(small) => small.into(),
            None => Number::from_ratio(-&*self.ratio()),
        }
    }
}

// `BigRational`'s own equality, hash and order recurse once per term of a continued fraction, which
// a long number would turn into a stack overflow.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a == b,
            (Repr::Large(a), Repr::Large(b)) => a.numer() == b.numer() && a.denom() == b.denom(),
            _ => false,
        }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Small(n) => n.hash(state),
            Repr::Large(ratio) => (ratio.numer(), ratio.denom()).hash(state),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Repr::Small(a), Repr::Small(b)) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        let (a, b) = (self.ratio(), other.ratio());
        (a.numer() * b.denom()).cmp(&(b.numer() * a.denom()))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_sum_is_the_exact_sum_rounded_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let count = random.usize(..5);
            let term = |_| format!("{}e-{}", random.i64(..) >> random.u32(..64), random.u32(..20));
            let terms: Vec<f64> = (0..count).map(term).map(|text| text.parse().unwrap()).collect();
            let exact = terms.iter().fold(Number::ZERO, |sum, term| &sum + &Number::from_f64(*term).unwrap());
            assert_eq!(decimal_sum(terms.clone()).unwrap().to_bits(), exact.to_f64().to_bits(), "{terms:?}");
        }
        assert_eq!([[f64::NAN, 1.0], [f64::MAX, f64::MAX]].map(decimal_sum), [None, None]);
    }
}
