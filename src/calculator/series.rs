//! The elementary functions of an [`Interval`], by power series. Each step keeps track of its own error.

use super::interval::Interval;
use super::work::{MathError, MathResult, Work};

/// `first × (1 + step/d₁ + step²/d₂ + …)`, where `divisors(k)` gives the part of `dₖ` that later terms
/// inherit, and the part that they do not. Terms must at least halve by the time they are negligible.
fn sum(
    first: &Interval,
    step: &Interval,
    divisors: impl Fn(u64) -> (u64, u64),
    work: &Work,
) -> MathResult<Interval> {
    let over = |x: Interval, n: u64| if n == 1 { Ok(x) } else { x.divide(&Interval::whole(n), work) };
    let negligible = first.top() - work.precision() as i64;
    let (mut total, mut term, mut k) = (first.clone(), first.clone(), 0);
    while !term.is_zero() && term.top() > negligible {
        k += 1;
        let (inherited, own) = divisors(k);
        term = over(term.multiply(step, work)?, inherited)?;
        total = total.add(&over(term.clone(), own)?, work)?;
    }
    total.add(&term.as_error(), work)
}

/// `x + x·step/3 + x·step²/5 + …`: atanh if `step` is `x²`, and atan if it is `−x²`.
fn odd_powers(x: &Interval, step: &Interval, work: &Work) -> MathResult<Interval> {
    sum(x.narrow()?, step, |k| (1, 2 * k + 1), work)
}

fn one_over(n: u8, work: &Work) -> MathResult<Interval> {
    Interval::whole(1).divide(&Interval::whole(n), work)
}

fn small_atan(x: &Interval, work: &Work) -> MathResult<Interval> {
    odd_powers(x, &x.multiply(x, work)?.negated(), work)
}

/// Machin's formula.
pub(super) fn pi(work: &Work) -> MathResult<Interval> {
    let (fifth, rest) = (small_atan(&one_over(5, work)?, work)?, small_atan(&one_over(239, work)?, work)?);
    fifth.shifted(4).subtract(&rest.shifted(2), work)
}

pub(super) fn exp(x: &Interval, work: &Work) -> MathResult<Interval> {
    if x.narrow()?.top() > 24 {
        return Err(MathError::OutOfRange);
    }
    let halvings = (x.top() + 4).max(0);
    let mut value = sum(&Interval::whole(1), &x.shifted(-halvings), |k| (k, 1), work)?;
    for _ in 0..halvings {
        value = value.multiply(&value, work)?;
    }
    Ok(value)
}

pub(super) fn ln(x: &Interval, work: &Work) -> MathResult<Interval> {
    if x.sign(work)?.is_le() {
        return Err(MathError::Undefined("a logarithm needs a positive number"));
    }
    let near_one = |x: &Interval| {
        let one = Interval::whole(1);
        let z = x.narrow()?.subtract(&one, work)?.divide(&x.add(&one, work)?, work)?;
        Ok(odd_powers(&z, &z.multiply(&z, work)?, work)?.shifted(1))
    };
    // Near one, taking out a power of two would cancel the digits that matter.
    let twos = if (0..=2).contains(&x.top()) { 0 } else { x.top() - 1 };
    let rest = near_one(&x.shifted(-twos))?;
    if twos == 0 {
        return Ok(rest);
    }
    near_one(&Interval::whole(2))?.multiply(&Interval::whole(twos), work)?.add(&rest, work)
}

pub(super) fn sin(x: &Interval, work: &Work) -> MathResult<Interval> {
    let mut x = x.clone();
    if x.top() > 3 {
        let turn = pi(work)?.shifted(1);
        let turns = Interval::whole(x.divide(&turn, work)?.nearest()?);
        x = x.subtract(&turn.multiply(&turns, work)?, work)?;
    }
    sum(x.narrow()?, &x.multiply(&x, work)?.negated(), |k| (2 * k * (2 * k + 1), 1), work)
}

pub(super) fn atan(x: &Interval, work: &Work) -> MathResult<Interval> {
    let one = Interval::whole(1);
    let mut x = x.clone();
    for _ in 0..3 {
        let secant = x.multiply(&x, work)?.add(&one, work)?.sqrt(work)?;
        x = x.divide(&secant.add(&one, work)?, work)?;
    }
    Ok(small_atan(&x, work)?.shifted(3))
}
