//! Values and their operators. A few irrational forms are kept whole, so that `sin(π)`, `√2 × √8`
//! and `ln(e²)` come out exact.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use self::Value::{Exact, Exp, Imaginary, Near, Pi, Root};
use super::exact::{self, MAX_BITS, ratio};
use super::interval::Interval;
use super::series;
use super::work::{MathError, MathResult, Work};

/// The bits of 20,000 digits. A fraction with more, above or below the line, is approximated.
const MAX_FRACTION_BITS: u64 = 66_439;

pub(super) const NOT_REAL: MathError = MathError::Undefined("the result is not a real number");

#[derive(Clone, Debug)]
pub(super) enum Value {
    Exact(BigRational),
    /// This multiple of π; never zero.
    Pi(BigRational),
    /// The irrational square root of this number's size, with its sign.
    Root(BigRational),
    /// e to this power; never zero.
    Exp(BigRational),
    /// This real multiple of i, which is of use only in `e^(iπ)`.
    Imaginary(Box<Value>),
    Near(Interval),
}

impl Value {
    pub(super) fn whole(n: impl Into<BigInt>) -> Self {
        Exact(n.into().into())
    }

    /// `form(x)` within the limits on size, and in its simplest form.
    pub(super) fn new(form: fn(BigRational) -> Self, x: BigRational, work: &Work) -> MathResult<Self> {
        let (size, is_whole) = (exact::bits(&x), x.is_integer());
        let value = match form(x) {
            Pi(x) if x.is_zero() => Exact(x),
            Exp(x) if x.is_zero() => Self::whole(1),
            Root(x) => match exact::root(&x.abs(), &2.into(), work)? {
                Some(root) => return Self::new(Exact, if x.is_negative() { -root } else { root }, work),
                None => Root(x),
            },
            other => other,
        };
        match value {
            Exact(_) if is_whole && size > MAX_BITS => Err(MathError::TooLarge),
            Exact(_) if is_whole => Ok(value),
            _ if size > MAX_FRACTION_BITS => value.interval(work).map(Near),
            _ => Ok(value),
        }
    }

    pub(super) fn interval(&self, work: &Work) -> MathResult<Interval> {
        match self {
            Exact(x) => Interval::from_ratio(x, work),
            Pi(x) => Interval::from_ratio(x, work)?.multiply(&series::pi(work)?, work),
            Root(x) if x.is_negative() => Ok(Interval::from_ratio(&-x, work)?.sqrt(work)?.negated()),
            Root(x) => Interval::from_ratio(x, work)?.sqrt(work),
            Exp(x) => series::exp(&Interval::from_ratio(x, work)?, work),
            Imaginary(_) => Err(NOT_REAL),
            Near(interval) => Ok(interval.clone()),
        }
    }

    /// The square with the value's sign, if it is rational.
    pub(super) fn signed_square(&self, work: &Work) -> MathResult<Option<BigRational>> {
        match self {
            Exact(x) if exact::bits(x) <= MAX_FRACTION_BITS => Ok(exact::power(x, &2.into(), work)?
                .map(|square| if x.is_negative() { -square } else { square })),
            Root(x) => Ok(Some(x.clone())),
            _ => Ok(None),
        }
    }

    pub(super) fn sign(&self, work: &Work) -> MathResult<Ordering> {
        match self {
            Exact(x) | Pi(x) | Root(x) => Ok(x.numer().cmp(&BigInt::zero())),
            Exp(_) => Ok(Ordering::Greater),
            _ => self.interval(work)?.sign(work),
        }
    }

    pub(super) fn floor(&self, work: &Work) -> MathResult<BigInt> {
        match self {
            Exact(x) => Ok(exact::divide(x.numer(), x.denom(), work)?.0),
            _ => self.interval(work)?.floor(work),
        }
    }

    pub(super) fn negated(&self, work: &Work) -> MathResult<Self> {
        if let Exact(x) | Pi(x) | Root(x) = self {
            work.spend_product(exact::bits(x), 0)?;
        }
        Ok(match self {
            Exact(x) => Exact(-x),
            Pi(x) => Pi(-x),
            Root(x) => Root(-x),
            Imaginary(x) => Imaginary(x.negated(work)?.into()),
            _ => Near(self.interval(work)?.negated()),
        })
    }

    pub(super) fn abs(&self, work: &Work) -> MathResult<Self> {
        if self.sign(work)?.is_lt() { self.negated(work) } else { Ok(self.clone()) }
    }

    pub(super) fn add(&self, other: &Self, work: &Work) -> MathResult<Self> {
        match (self, other) {
            (Exact(a), Exact(b)) => Self::new(Exact, exact::add(a, b, work)?, work),
            (Pi(a), Pi(b)) => Self::new(Pi, exact::add(a, b, work)?, work),
            (Exact(zero), value) | (value, Exact(zero)) if zero.is_zero() => Ok(value.clone()),
            (Root(_), Root(_)) if let quotient @ Exact(_) = self.divide(other, work)? => {
                quotient.add(&Self::whole(1), work)?.multiply(other, work)
            }
            _ => self.interval(work)?.add(&other.interval(work)?, work).map(Near),
        }
    }

    pub(super) fn subtract(&self, other: &Self, work: &Work) -> MathResult<Self> {
        match (self, other) {
            (Exp(a), Exp(b)) if exact::same(a, b) => Ok(Self::whole(0)),
            _ => self.add(&other.negated(work)?, work),
        }
    }

    pub(super) fn multiply(&self, other: &Self, work: &Work) -> MathResult<Self> {
        match (self, other) {
            (Exact(a), Exact(b)) => Self::new(Exact, exact::multiply(a, b, work)?, work),
            (Exact(zero), _) | (_, Exact(zero)) if zero.is_zero() => Ok(Self::whole(0)),
            (Exact(one), value) | (value, Exact(one)) if one.is_one() => Ok(value.clone()),
            (Exact(a), Pi(b)) | (Pi(a), Exact(b)) => Self::new(Pi, exact::multiply(a, b, work)?, work),
            (Exp(a), Exp(b)) => Self::new(Exp, exact::add(a, b, work)?, work),
            (Imaginary(a), Imaginary(b)) => a.multiply(b, work)?.negated(work),
            (Imaginary(a), b) | (b, Imaginary(a)) => Ok(Imaginary(a.multiply(b, work)?.into())),
            _ => match self.signed_square(work)?.zip(other.signed_square(work)?) {
                Some((a, b)) => Self::new(Root, exact::multiply(&a, &b, work)?, work),
                None => self.interval(work)?.multiply(&other.interval(work)?, work).map(Near),
            },
        }
    }

    pub(super) fn divide(&self, other: &Self, work: &Work) -> MathResult<Self> {
        match (self, other) {
            (_, Exact(b)) if b.is_zero() => Err(MathError::DivisionByZero),
            (_, Exact(b)) => self.multiply(&Exact(b.recip()), work),
            (_, Root(b)) => self.multiply(&Root(b.recip()), work),
            (_, Exp(b)) => self.multiply(&Exp(-b), work),
            (Pi(a), Pi(b)) => Self::new(Exact, exact::multiply(a, &b.recip(), work)?, work),
            _ => self.interval(work)?.divide(&other.interval(work)?, work).map(Near),
        }
    }

    /// The remainder with the divisor's sign.
    pub(super) fn modulo(&self, other: &Self, work: &Work) -> MathResult<Self> {
        if let (Exact(a), Exact(b)) = (self, other)
            && a.is_integer()
            && b.is_integer()
        {
            return Ok(Self::whole(exact::divide(a.numer(), b.numer(), work)?.1));
        }
        let times = Self::whole(self.divide(other, work)?.floor(work)?);
        self.subtract(&other.multiply(&times, work)?, work)
    }

    pub(super) fn sqrt(&self, work: &Work) -> MathResult<Self> {
        self.power(&Exact(ratio(1, 2)), work)
    }

    pub(super) fn power(&self, exponent: &Self, work: &Work) -> MathResult<Self> {
        match (self, exponent) {
            (_, Exact(zero)) if zero.is_zero() => return Ok(Self::whole(1)),
            (_, Exact(one)) if one.is_one() => return Ok(self.clone()),
            (Exp(power), _) => return Exact(power.clone()).multiply(exponent, work)?.exp(work),
            _ => {}
        }
        match (self.sign(work)?, exponent) {
            (Ordering::Greater, _) => self.positive_power(exponent, work),
            (Ordering::Equal, _) => match exponent.sign(work)? {
                Ordering::Less => Err(MathError::DivisionByZero),
                Ordering::Equal => Ok(Self::whole(1)),
                Ordering::Greater => Ok(Self::whole(0)),
            },
            (Ordering::Less, Exact(power)) if power.denom().is_odd() => {
                let size = self.negated(work)?.positive_power(exponent, work)?;
                if power.numer().is_odd() { size.negated(work) } else { Ok(size) }
            }
            (Ordering::Less, _) => {
                Err(MathError::Undefined("this root or power of a negative number is not real"))
            }
        }
    }

    fn positive_power(&self, exponent: &Self, work: &Work) -> MathResult<Self> {
        match (self, exponent) {
            (Exact(one), _) if one.is_one() => return Ok(self.clone()),
            (Root(square), Exact(_)) => {
                return Exact(square.clone()).positive_power(&exponent.divide(&Self::whole(2), work)?, work);
            }
            (Exact(base), Exact(power)) => {
                if let Some(root) = exact::root(base, power.denom(), work)? {
                    match exact::power(&root, power.numer(), work)? {
                        Some(result) => return Self::new(Exact, result, work),
                        None if root.is_integer() && power.is_positive() => return Err(MathError::TooLarge),
                        None => {}
                    }
                } else if *power.denom() == 2.into()
                    && let Some(square) = exact::power(base, power.numer(), work)?
                {
                    return Self::new(Root, square, work);
                }
            }
            _ => {}
        }
        let logarithm = series::ln(&self.interval(work)?, work)?;
        series::exp(&logarithm.multiply(&exponent.interval(work)?, work)?, work).map(Near)
    }

    pub(super) fn exp(&self, work: &Work) -> MathResult<Self> {
        match self {
            Exact(x) => Self::new(Exp, x.clone(), work),
            Imaginary(angle) => match &**angle {
                Pi(turns) if turns.is_integer() => {
                    Ok(Self::whole(if turns.numer().is_odd() { -1 } else { 1 }))
                }
                _ => Err(NOT_REAL),
            },
            _ => series::exp(&self.interval(work)?, work).map(Near),
        }
    }
}
