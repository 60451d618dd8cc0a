//! Approximate numbers that carry a bound on their own error.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::work::{MathError, MathResult, Work};

/// How many significant digits an approximate result prints.
const SHOWN_DIGITS: usize = 20;

/// The largest power of ten, either way, that an approximate result may have.
const MAX_RESULT_POWER: i64 = 10_000;

/// The largest power of two, either way, on the way to a result.
const MAX_POWER: i64 = 1 << 22;

/// An interval that holds the true value: `(middle ± radius) × 2^power`.
#[derive(Clone, Debug)]
pub(super) struct Interval {
    middle: BigInt,
    radius: BigInt,
    power: i64,
}

impl Interval {
    pub(super) fn whole(n: impl Into<BigInt>) -> Self {
        Self { middle: n.into(), radius: BigInt::zero(), power: 0 }
    }

    pub(super) fn from_ratio(x: &BigRational, work: &Work) -> MathResult<Self> {
        let [above, below] = [x.numer(), x.denom()].map(|n| Self::whole(n.clone()).trimmed(work));
        if x.is_integer() { above } else { above?.divide(&below?, work) }
    }

    /// Every number in the interval is smaller in size than two to this power.
    pub(super) fn top(&self) -> i64 {
        self.power + self.middle.bits().max(self.radius.bits()) as i64 + i64::from(!self.radius.is_zero())
    }

    pub(super) fn is_zero(&self) -> bool {
        self.middle.is_zero() && self.radius.is_zero()
    }

    /// The interval itself if its radius is small enough for a series to converge on all of it.
    pub(super) fn narrow(&self) -> MathResult<&Self> {
        (self.radius.is_zero() || self.power + (self.radius.bits() as i64) < -16)
            .then_some(self)
            .ok_or(MathError::Undecided)
    }

    /// The same interval in units of `2^power`.
    fn in_units(&self, power: i64) -> Self {
        let shift = self.power.abs_diff(power);
        if power <= self.power {
            Self { middle: &self.middle << shift, radius: &self.radius << shift, power }
        } else {
            Self { middle: &self.middle >> shift, radius: (&self.radius >> shift) + 2u8, power }
        }
    }

    /// Drops the bits beyond the precision in force.
    fn trimmed(self, work: &Work) -> MathResult<Self> {
        work.spend(300 + self.middle.bits() / 16)?;
        if self.is_zero() {
            return Ok(Self::whole(0));
        }
        if self.top().abs() > MAX_POWER {
            return Err(MathError::OutOfRange);
        }
        let unit = self.top() - work.precision() as i64;
        Ok(if unit > self.power { self.in_units(unit) } else { self })
    }

    pub(super) fn negated(&self) -> Self {
        Self { middle: -&self.middle, ..self.clone() }
    }

    /// Times `2^by`.
    pub(super) fn shifted(&self, by: i64) -> Self {
        Self { power: self.power + by, ..self.clone() }
    }

    /// An interval around zero that holds twice this one.
    pub(super) fn as_error(&self) -> Self {
        Self { middle: BigInt::zero(), radius: self.middle.abs() + &self.radius, power: self.power + 1 }
    }

    pub(super) fn add(&self, other: &Self, work: &Work) -> MathResult<Self> {
        if self.is_zero() || other.is_zero() {
            return Ok(if self.is_zero() { other } else { self }.clone());
        }
        let power = self.power.min(other.power).max(self.top().max(other.top()) - work.precision() as i64);
        let (a, b) = (self.in_units(power), other.in_units(power));
        Self { middle: a.middle + b.middle, radius: a.radius + b.radius, power }.trimmed(work)
    }

    pub(super) fn subtract(&self, other: &Self, work: &Work) -> MathResult<Self> {
        self.add(&other.negated(), work)
    }

    pub(super) fn multiply(&self, other: &Self, work: &Work) -> MathResult<Self> {
        work.spend_product(self.middle.bits(), other.middle.bits())?;
        let radius = self.middle.abs() * &other.radius + (other.middle.abs() + &other.radius) * &self.radius;
        Self { middle: &self.middle * &other.middle, radius, power: self.power + other.power }.trimmed(work)
    }

    pub(super) fn divide(&self, other: &Self, work: &Work) -> MathResult<Self> {
        if other.sign(work)?.is_eq() {
            return Err(MathError::DivisionByZero);
        }
        if self.is_zero() {
            return Ok(self.clone());
        }
        work.spend_product(4 * work.precision(), other.middle.bits())?;
        let above = self.in_units(self.top() - (work.precision() + other.middle.bits()) as i64 - 2);
        let middle = &above.middle / &other.middle;
        let spread = above.radius + (middle.abs() + 1u8) * &other.radius;
        let radius = spread / (other.middle.abs() - &other.radius) + 2u8;
        Self { middle, radius, power: above.power - other.power }.trimmed(work)
    }

    pub(super) fn sqrt(&self, work: &Work) -> MathResult<Self> {
        match self.sign(work)? {
            Ordering::Less => Err(MathError::Undefined("an even root of a negative number is not real")),
            Ordering::Equal => Ok(Self::whole(0)),
            Ordering::Greater => {
                work.spend_product(8 * work.precision() + 4096, 4 * work.precision() + 2048)?;
                let half = (self.top() - 2 * work.precision() as i64).min(self.power).div_euclid(2);
                let Self { middle, radius, .. } = self.in_units(2 * half);
                let (low, high) = ((&middle - &radius).sqrt(), (middle + radius).sqrt() + 1u8);
                Self { middle: &low + &high, radius: high - low, power: half - 1 }.trimmed(work)
            }
        }
    }

    /// No precision can prove that a number is zero. In the last attempt, an interval around zero that
    /// is smaller than 1e-300 counts as zero.
    pub(super) fn sign(&self, work: &Work) -> MathResult<Ordering> {
        if self.middle.magnitude() > self.radius.magnitude() {
            Ok(self.middle.cmp(&BigInt::zero()))
        } else if self.is_zero() || (work.is_last_attempt() && self.top() < -1000) {
            Ok(Ordering::Equal)
        } else {
            Err(MathError::Undecided)
        }
    }

    /// The integer nearest to the middle.
    pub(super) fn nearest(&self) -> MathResult<BigInt> {
        if self.narrow()?.top() > super::exact::MAX_BITS as i64 {
            return Err(MathError::TooLarge);
        }
        Ok((self.in_units(-1).middle + 1u8) >> 1u8)
    }

    pub(super) fn floor(&self, work: &Work) -> MathResult<BigInt> {
        let nearest = self.nearest()?;
        let below = self.subtract(&Self::whole(nearest.clone()), work)?.sign(work)?.is_lt();
        Ok(nearest - u8::from(below))
    }

    /// The nearest double, and the digits to print.
    pub(super) fn rounded(&self, work: &Work) -> MathResult<(f64, String)> {
        if self.sign(work)?.is_eq() {
            return Ok((0.0, "0".into()));
        }
        if !self.radius.is_zero() && self.middle.bits() < self.radius.bits() + 96 {
            return Err(MathError::Undecided);
        }
        let estimate = (self.top() as f64 * std::f64::consts::LOG10_2) as i64;
        if estimate.abs() > MAX_RESULT_POWER {
            return Err(MathError::OutOfRange);
        }
        let unit = estimate - 32;
        let factor = |base: u8, power: i64| BigInt::from(base).pow(power.max(0) as u32);
        let scaled = self.middle.abs() * factor(2, self.power) * factor(10, -unit)
            / (factor(2, -self.power) * factor(10, unit));
        let sign = if self.middle.is_negative() { "-" } else { "" };
        let long = scaled.to_string();
        let double = format!("{sign}{long}e{unit}").parse().unwrap_or(f64::NAN);

        let dropped = (long.len() - SHOWN_DIGITS) as i64;
        let digits = ((scaled * 2u8 / factor(10, dropped) + BigInt::one()) >> 1u8).to_string();
        let power = unit + dropped + digits.len() as i64 - 1;
        let (digits, point, suffix) = match power {
            0..20 => (digits, power as usize + 1, String::new()),
            -7..0 => ("0".repeat(-power as usize) + &digits, 1, String::new()),
            _ => (digits, 1, format!("e{power}")),
        };
        let (whole, decimals) = (&digits[..point], digits[point..].trim_end_matches('0'));
        Ok((double, format!("{sign}{whole}{}{decimals}{suffix}", if decimals.is_empty() { "" } else { "." })))
    }
}
