//! Arithmetic on integers and fractions. Each step is charged to the budget of work before it is taken,
//! so that one which would take too long never starts.
//!
//! `BigRational`'s own operators reduce by a greatest common divisor that cannot be interrupted and
//! takes seconds on the largest numbers allowed here.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::work::{MathError, MathResult, Work};
use crate::number;

/// The bits of an integer of 100,000 digits.
pub(super) const MAX_BITS: u64 = 332_192;

pub(super) fn ratio(above: i64, below: i64) -> BigRational {
    BigRational::new(above.into(), below.into())
}

/// The bits of the longer of numerator and denominator.
pub(super) fn bits(x: &BigRational) -> u64 {
    x.numer().bits().max(x.denom().bits())
}

/// Equality without `BigRational`'s recursion over a continued fraction.
pub(super) fn same(a: &BigRational, b: &BigRational) -> bool {
    a.numer() == b.numer() && a.denom() == b.denom()
}

pub(super) fn log2(x: &BigRational) -> f64 {
    number::log2(x.numer()) - number::log2(x.denom())
}

pub(super) fn product(a: &BigInt, b: &BigInt, work: &Work) -> MathResult<BigInt> {
    work.spend_product(a.bits(), b.bits())?;
    Ok(a * b)
}

/// The quotient, rounded down, and the remainder.
pub(super) fn divide(a: &BigInt, b: &BigInt, work: &Work) -> MathResult<(BigInt, BigInt)> {
    if b.is_zero() {
        return Err(MathError::DivisionByZero);
    }
    work.spend_product(a.bits().saturating_sub(b.bits()), 2 * b.bits() + 512)?;
    Ok(a.div_mod_floor(b))
}

/// The binary algorithm, with a division wherever the sizes are far apart.
pub(super) fn gcd(a: &BigInt, b: &BigInt, work: &Work) -> MathResult<BigInt> {
    let (Some(a_twos), Some(b_twos)) = (a.trailing_zeros(), b.trailing_zeros()) else {
        return Ok(a.abs() + b.abs());
    };
    let (mut a, mut b) = (a.abs() >> a_twos, b.abs() >> b_twos);
    while let Some(twos) = a.trailing_zeros() {
        work.spend(30 + a.bits() / 32)?;
        a >>= twos;
        if a < b {
            std::mem::swap(&mut a, &mut b);
        }
        if a.bits() > b.bits() + 16 {
            a = divide(&a, &b, work)?.1;
        } else {
            a -= &b;
        }
    }
    Ok(b << a_twos.min(b_twos))
}

/// `below` must be positive.
fn reduced(above: BigInt, below: BigInt, work: &Work) -> MathResult<BigRational> {
    if below.is_one() {
        return Ok(above.into());
    }
    let common = gcd(&above, &below, work)?;
    Ok(BigRational::new_raw(divide(&above, &common, work)?.0, divide(&below, &common, work)?.0))
}

pub(super) fn add(a: &BigRational, b: &BigRational, work: &Work) -> MathResult<BigRational> {
    let above = product(a.numer(), b.denom(), work)? + product(b.numer(), a.denom(), work)?;
    reduced(above, product(a.denom(), b.denom(), work)?, work)
}

pub(super) fn multiply(a: &BigRational, b: &BigRational, work: &Work) -> MathResult<BigRational> {
    reduced(product(a.numer(), b.numer(), work)?, product(a.denom(), b.denom(), work)?, work)
}

fn integer_power(base: &BigInt, exponent: &BigInt, work: &Work) -> MathResult<Option<BigInt>> {
    if base.bits() <= 1 && !exponent.is_zero() {
        return Ok(Some(if exponent.is_even() { base.abs() } else { base.clone() }));
    }
    let Some(exponent) = exponent.magnitude().to_u32() else { return Ok(None) };
    let size = (number::log2(base) * f64::from(exponent)) as u64;
    if size > MAX_BITS {
        return Ok(None);
    }
    work.spend_product(size / 2, size / 2)?;
    Ok(Some(base.pow(exponent)))
}

/// `None` if the result would have too many digits.
pub(super) fn power(base: &BigRational, exponent: &BigInt, work: &Work) -> MathResult<Option<BigRational>> {
    if base.is_zero() && exponent.is_negative() {
        return Err(MathError::DivisionByZero);
    }
    let parts =
        integer_power(base.numer(), exponent, work)?.zip(integer_power(base.denom(), exponent, work)?);
    let power = parts.map(|(above, below)| BigRational::new_raw(above, below));
    Ok(if exponent.is_negative() { power.map(|power| power.recip()) } else { power })
}

/// The root of a number that is not negative, if that root is rational.
pub(super) fn root(x: &BigRational, degree: &BigInt, work: &Work) -> MathResult<Option<BigRational>> {
    let whole = |n: &BigInt| {
        if n.bits() <= 1 || degree.is_one() {
            return Ok(Some(n.clone()));
        }
        let Some(small) = degree.to_u32().filter(|&degree| u64::from(degree) < n.bits()) else {
            return Ok(None);
        };
        let candidate = near_root(n, small, work)?;
        Ok((integer_power(&candidate, degree, work)?.as_ref() == Some(n)).then_some(candidate))
    };
    Ok(whole(x.numer())?.zip(whole(x.denom())?).map(|(above, below)| BigRational::new_raw(above, below)))
}

/// The root to within one, and exactly if it is whole: Newton's method, from the root of the top half.
fn near_root(n: &BigInt, degree: u32, work: &Work) -> MathResult<BigInt> {
    let size = n.bits() / u64::from(degree);
    if size < 40 {
        return Ok(BigInt::from((number::log2(n) / f64::from(degree)).exp2().round() as u64));
    }
    let half = size / 2;
    let mut above = (near_root(&(n >> (half * u64::from(degree))), degree, work)? + 2u8) << half;
    loop {
        work.spend_product(n.bits() / 2, n.bits() / 2)?;
        let next = (&above * (degree - 1) + divide(n, &above.pow(degree - 1), work)?.0) / degree;
        if next >= above {
            return Ok(above);
        }
        above = next;
    }
}

/// `top × (top − step) × …`, with `count` factors.
pub(super) fn falling(top: &BigInt, step: u32, count: &BigInt, work: &Work) -> MathResult<BigInt> {
    let fits = |count: &u32| u64::from(*count) * top.bits().saturating_sub(3) <= MAX_BITS;
    match count.to_u32().filter(fits).ok_or(MathError::TooLarge)? {
        0 => Ok(BigInt::one()),
        1 => Ok(top.clone()),
        count => {
            let half = count / 2;
            let upper = falling(top, step, &half.into(), work)?;
            product(&upper, &falling(&(top - half * step), step, &(count - half).into(), work)?, work)
        }
    }
}
