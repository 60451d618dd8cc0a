//! The named functions.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::exact::{self, ratio};
use super::series;
use super::value::Value::{self, Exact, Exp, Near, Pi, Root};
use super::work::{MathError, MathResult, Work};

#[derive(Debug, Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub(crate) enum Function {
    Sqrt, Cbrt, Root, Pow, Exp, Ln, Log, Abs, Round, Floor, Ceil, Trunc, Mod, Min, Max, Sum, Gcd, Lcm,
    Factorial, DoubleFactorial, Binomial, Sin, Cos, Tan, Cot, Sec, Csc, Asin, Acos, Atan, Degrees, Radians,
    Isqrt, Permutations, Mean, Median, Product, Count, Fraction, Subtract, Divide, Negate, Square,
    Hypot, Fmod, Exp2, Expm1, Log1p, Sinh, Cosh, Tanh, Atan2, RoundUp, RoundDown,
    /// `float(x)` and `print(x)`, which leave their argument as it is.
    Identity,
}

/// Angles in twelfths of π, with the squares of their sines.
const SPECIAL_ANGLES: [(i64, (i64, i64)); 5] =
    [(0, (0, 1)), (2, (1, 4)), (3, (1, 2)), (4, (3, 4)), (6, (1, 1))];

impl Function {
    /// `name` is in lower case. One that is also a common word needs a bracket after it.
    pub(super) fn named(name: &str, has_bracket: bool) -> Option<Self> {
        Some(match name {
            "sqrt" => Self::Sqrt,
            "cbrt" => Self::Cbrt,
            "root" | "nthroot" => Self::Root,
            "pow" | "power" => Self::Pow,
            "exp" => Self::Exp,
            "ln" => Self::Ln,
            "log" | "lg" => Self::Log,
            "abs" | "fabs" => Self::Abs,
            "round" => Self::Round,
            "floor" => Self::Floor,
            "ceil" | "ceiling" => Self::Ceil,
            "trunc" | "int" => Self::Trunc,
            "min" => Self::Min,
            "max" => Self::Max,
            "sum" | "fsum" => Self::Sum,
            "gcd" | "gcf" | "hcf" => Self::Gcd,
            "lcm" => Self::Lcm,
            "factorial" => Self::Factorial,
            "comb" | "binomial" | "ncr" => Self::Binomial,
            "sin" => Self::Sin,
            "cos" => Self::Cos,
            "tan" => Self::Tan,
            "cot" => Self::Cot,
            "sec" => Self::Sec,
            "csc" => Self::Csc,
            "asin" | "arcsin" => Self::Asin,
            "acos" | "arccos" => Self::Acos,
            "atan" | "arctan" => Self::Atan,
            "degrees" => Self::Degrees,
            "radians" => Self::Radians,
            _ if !has_bracket => return None,
            "isqrt" => Self::Isqrt,
            "choose" | "combinations" | "combin" => Self::Binomial,
            "perm" | "npr" | "permutations" | "permut" => Self::Permutations,
            "fact" => Self::Factorial,
            "mean" | "average" | "avg" | "fmean" => Self::Mean,
            "median" => Self::Median,
            "len" | "count" => Self::Count,
            "add" => Self::Sum,
            "subtract" | "sub" => Self::Subtract,
            "prod" | "product" | "multiply" | "mul" => Self::Product,
            "divide" | "truediv" => Self::Divide,
            "negate" | "neg" => Self::Negate,
            "square" => Self::Square,
            "hypot" => Self::Hypot,
            "fmod" => Self::Fmod,
            "sinh" => Self::Sinh,
            "cosh" => Self::Cosh,
            "tanh" => Self::Tanh,
            "roundup" => Self::RoundUp,
            "rounddown" => Self::RoundDown,
            "fraction" | "rational" => Self::Fraction,
            "float" | "decimal" | "integer" | "print" => Self::Identity,
            _ => return None,
        })
    }

    /// The functions with a digit in their names.
    pub(super) fn numbered(name: &str) -> Option<Self> {
        match name {
            "exp2" => Some(Self::Exp2),
            "expm1" => Some(Self::Expm1),
            "log1p" => Some(Self::Log1p),
            // Not `ATAN2`, which in a spreadsheet takes its arguments the other way round.
            "atan2" | "arctan2" => Some(Self::Atan2),
            _ => None,
        }
    }

    /// Whether it may have its number in quotes, as `Decimal("0.1")` does.
    pub(super) fn takes_text(self) -> bool {
        matches!(self, Self::Identity | Self::Fraction | Self::Trunc)
    }

    /// How many arguments it takes.
    pub(super) fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::Min | Self::Max | Self::Sum | Self::Gcd | Self::Lcm => 1..=usize::MAX,
            Self::Mean | Self::Median | Self::Product | Self::Count | Self::Hypot => 1..=usize::MAX,
            Self::Root | Self::Mod | Self::Binomial | Self::Permutations => 2..=2,
            Self::Subtract | Self::Divide | Self::Fmod | Self::Atan2 => 2..=2,
            Self::Pow => 2..=3,
            Self::Log | Self::Round | Self::RoundUp | Self::RoundDown | Self::Fraction => 1..=2,
            _ => 1..=1,
        }
    }

    pub(super) fn takes_angle(self) -> bool {
        matches!(self, Self::Sin | Self::Cos | Self::Tan | Self::Cot | Self::Sec | Self::Csc)
    }

    /// The function of `x` and `rest`, whose count the parser has checked.
    pub(super) fn apply(self, x: &Value, rest: &[Value], work: &Work) -> MathResult<Value> {
        let one = Value::whole(1);
        let second = |default: i64| rest.first().cloned().unwrap_or_else(|| Value::whole(default));
        let fold = |join: &dyn Fn(Value, &Value) -> MathResult<Value>| rest.iter().try_fold(x.clone(), join);
        let extreme = |wanted: Ordering| {
            fold(&|best, next| {
                Ok(if next.subtract(&best, work)?.sign(work)? == wanted { next.clone() } else { best })
            })
        };
        let cos = || sin(&Pi(ratio(1, 2)).subtract(x, work)?, work);
        let quotient = |above: Value, below: Value| match above.divide(&below, work) {
            Err(MathError::DivisionByZero) => {
                Err(MathError::Undefined("the function is undefined at this angle"))
            }
            outcome => outcome,
        };
        match self {
            Self::Sqrt => x.sqrt(work),
            Self::Cbrt => x.power(&Exact(ratio(1, 3)), work),
            Self::Root => x.power(&one.divide(&second(2), work)?, work),
            Self::Pow => match rest {
                [exponent, modulus] => modular_power(x, exponent, modulus, work),
                _ => x.power(&second(1), work),
            },
            Self::Identity => Ok(x.clone()),
            Self::Fraction | Self::Divide => x.divide(&second(1), work),
            Self::Subtract => x.subtract(&second(0), work),
            Self::Negate => x.negated(work),
            Self::Square => x.multiply(x, work),
            Self::Hypot => {
                let add_square = |sum: Value, side: &Value| sum.add(&side.multiply(side, work)?, work);
                rest.iter().try_fold(x.multiply(x, work)?, add_square)?.sqrt(work)
            }
            Self::Fmod => with_sign_of(x, x.abs(work)?.modulo(&second(1).abs(work)?, work)?, work),
            Self::Exp2 => Value::whole(2).power(x, work),
            Self::Expm1 => x.exp(work)?.subtract(&one, work),
            Self::Log1p => ln(&x.add(&one, work)?, work),
            Self::Sinh => {
                x.exp(work)?.subtract(&x.negated(work)?.exp(work)?, work)?.divide(&Value::whole(2), work)
            }
            Self::Cosh => Self::Mean.apply(&x.exp(work)?, &[x.negated(work)?.exp(work)?], work),
            Self::Tanh => Self::Sinh.apply(x, rest, work)?.divide(&Self::Cosh.apply(x, rest, work)?, work),
            Self::Atan2 => atan2(x, &second(1), work),
            Self::Isqrt => x.sqrt(work)?.floor(work).map(Value::whole),
            Self::Count => Ok(Value::whole(rest.len() + 1)),
            Self::Mean => Self::Sum.apply(x, rest, work)?.divide(&Value::whole(rest.len() + 1), work),
            Self::Median => median(x, rest, work),
            Self::Product => fold(&|product, next| product.multiply(next, work)),
            Self::Permutations => match (count(x)?, count(&second(0))?) {
                (n, k) if k > n => Ok(Value::whole(0)),
                (n, k) => Value::new(Exact, exact::falling(n, 1, k, work)?.into(), work),
            },
            Self::Exp => x.exp(work),
            Self::Ln => ln(x, work),
            Self::Log => log(x, &second(10), work),
            Self::Abs => x.abs(work),
            Self::Round | Self::RoundUp | Self::RoundDown => round(self, x, &second(0), work),
            Self::Floor => x.floor(work).map(Value::whole),
            Self::Ceil => Ok(Value::whole(-x.negated(work)?.floor(work)?)),
            Self::Trunc => if x.sign(work)?.is_lt() { Self::Ceil } else { Self::Floor }.apply(x, rest, work),
            Self::Mod => x.modulo(&second(1), work),
            Self::Min => extreme(Ordering::Less),
            Self::Max => extreme(Ordering::Greater),
            Self::Sum => fold(&|sum, next| sum.add(next, work)),
            Self::Gcd | Self::Lcm => {
                let whole = |x| integer(x, "gcd and lcm need whole numbers");
                let join = if self == Self::Gcd { exact::gcd } else { lcm };
                rest.iter().try_fold(whole(x)?.abs(), |a, b| join(&a, whole(b)?, work)).map(Value::whole)
            }
            Self::Factorial | Self::DoubleFactorial => {
                let (n, step) = (count(x)?, if self == Self::Factorial { 1 } else { 2 });
                Value::new(Exact, exact::falling(n, step, &((n + step - 1u8) / step), work)?.into(), work)
            }
            Self::Binomial => binomial(count(x)?, count(&second(0))?, work),
            Self::Sin => sin(x, work),
            Self::Cos => cos(),
            Self::Tan => quotient(sin(x, work)?, cos()?),
            Self::Cot => quotient(cos()?, sin(x, work)?),
            Self::Sec => quotient(one, cos()?),
            Self::Csc => quotient(one, sin(x, work)?),
            Self::Asin => asin(x, work),
            Self::Acos => Pi(ratio(1, 2)).subtract(&asin(x, work)?, work),
            Self::Atan => atan(x, work),
            Self::Degrees => x.divide(&Pi(ratio(1, 180)), work),
            Self::Radians => x.multiply(&Pi(ratio(1, 180)), work),
        }
    }
}

fn integer<'a>(x: &'a Value, complaint: &'static str) -> MathResult<&'a BigInt> {
    match x {
        Exact(x) if x.is_integer() => Ok(x.numer()),
        _ => Err(MathError::Undefined(complaint)),
    }
}

fn count(x: &Value) -> MathResult<&BigInt> {
    const COMPLAINT: &str = "factorials and binomials need whole numbers that are not negative";
    Some(integer(x, COMPLAINT)?).filter(|n| !n.is_negative()).ok_or(MathError::Undefined(COMPLAINT))
}

fn lcm(a: &BigInt, b: &BigInt, work: &Work) -> MathResult<BigInt> {
    if a.is_zero() || b.is_zero() {
        return Ok(BigInt::zero());
    }
    let multiple = exact::product(&exact::divide(a, &exact::gcd(a, b, work)?, work)?.0, b, work)?;
    if multiple.bits() > exact::MAX_BITS { Err(MathError::TooLarge) } else { Ok(multiple.abs()) }
}

/// Python's `pow(base, exponent, modulus)`.
fn modular_power(base: &Value, exponent: &Value, modulus: &Value, work: &Work) -> MathResult<Value> {
    const COMPLAINT: &str = "pow with a modulus needs whole numbers, and an exponent that is not negative";
    let [base, exponent, modulus] = [base, exponent, modulus].map(|x| integer(x, COMPLAINT));
    let (exponent, modulus) = (exponent?.to_biguint().ok_or(MathError::Undefined(COMPLAINT))?, modulus?);
    let reduced = |x: &BigInt| Ok(exact::divide(x, modulus, work)?.1);
    let (base, mut power) = (reduced(base?)?, reduced(&BigInt::one())?);
    for bit in (0..exponent.bits()).rev() {
        power = reduced(&exact::product(&power, &power, work)?)?;
        if exponent.bit(bit) {
            power = reduced(&exact::product(&power, &base, work)?)?;
        }
    }
    Ok(Value::whole(power))
}

fn median(first: &Value, rest: &[Value], work: &Work) -> MathResult<Value> {
    // By insertion, since a comparison can run out of work.
    let mut sorted = vec![first];
    for next in rest {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low.midpoint(high);
            if next.subtract(sorted[middle], work)?.sign(work)?.is_lt() {
                high = middle
            } else {
                low = middle + 1
            }
        }
        work.spend((sorted.len() - low) as u64)?;
        sorted.insert(low, next);
    }
    sorted[rest.len() / 2].add(sorted[sorted.len() / 2], work)?.divide(&Value::whole(2), work)
}

fn binomial(n: &BigInt, k: &BigInt, work: &Work) -> MathResult<Value> {
    if k > n {
        return Ok(Value::whole(0));
    }
    let k = (n - k).min(k.clone());
    let (ways, _) = exact::divide(&exact::falling(n, 1, &k, work)?, &exact::falling(&k, 1, &k, work)?, work)?;
    Value::new(Exact, ways.into(), work)
}

/// Halves go away from zero, as at school. So does all that a spreadsheet rounds up.
fn round(way: Function, x: &Value, places: &Value, work: &Work) -> MathResult<Value> {
    integer(places, "round needs a whole number of decimal places")?;
    let scale = Value::whole(10).power(places, work)?;
    let size = x.abs(work)?.multiply(&scale, work)?;
    let size = match way {
        Function::RoundUp => -size.negated(work)?.floor(work)?,
        Function::RoundDown => size.floor(work)?,
        _ => size.add(&Exact(ratio(1, 2)), work)?.floor(work)?,
    };
    with_sign_of(x, Value::whole(size), work)?.divide(&scale, work)
}

fn with_sign_of(x: &Value, size: Value, work: &Work) -> MathResult<Value> {
    if x.sign(work)?.is_lt() { size.negated(work) } else { Ok(size) }
}

fn ln(x: &Value, work: &Work) -> MathResult<Value> {
    match x {
        Exp(power) => Ok(Exact(power.clone())),
        Exact(one) if one.is_one() => Ok(Value::whole(0)),
        _ => series::ln(&x.interval(work)?, work).map(Near),
    }
}

fn log(x: &Value, base: &Value, work: &Work) -> MathResult<Value> {
    if base.sign(work)?.is_le() || matches!(base, Exact(one) if one.is_one()) {
        return Err(MathError::Undefined("a logarithm needs a positive base other than 1"));
    }
    match (x, base) {
        (Root(square), _) if square.is_positive() => {
            return log(&Exact(square.clone()), base, work)?.divide(&Value::whole(2), work);
        }
        (Exact(x), Exact(base)) if x.is_positive() => {
            // Doubles suggest a simple fraction, and an exact power confirms it.
            let estimate = exact::log2(x) / exact::log2(base);
            for degree in 1..=64 {
                let power = estimate * f64::from(degree);
                if (power - power.round()).abs() < 1e-7
                    && let Some(root) = exact::root(base, &degree.into(), work)?
                    && let Some(result) = exact::power(&root, &(power.round() as i32).into(), work)?
                    && exact::same(&result, x)
                {
                    return Ok(Exact(ratio((power.round() as i32).into(), degree.into())));
                }
            }
        }
        _ => {}
    }
    ln(x, work)?.divide(&ln(base, work)?, work)
}

fn sin(angle: &Value, work: &Work) -> MathResult<Value> {
    let angle = match angle {
        Exact(zero) if zero.is_zero() => return Ok(angle.clone()),
        Pi(_) => angle.modulo(&Pi(ratio(2, 1)), work)?,
        _ => angle.clone(),
    };
    let twelfths = match &angle {
        Exact(zero) if zero.is_zero() => Some(0),
        Pi(part) => Some(exact::multiply(part, &ratio(12, 1), work)?)
            .filter(|n| n.is_integer())
            .and_then(|n| n.to_i64()),
        _ => None,
    };
    if let Some(twelfths) = twelfths
        && let Some((_, (above, below))) =
            SPECIAL_ANGLES.iter().find(|(special, _)| *special == 6 - (twelfths % 12 - 6).abs())
    {
        return Value::new(Root, ratio(if twelfths < 12 { *above } else { -above }, *below), work);
    }
    series::sin(&angle.interval(work)?, work).map(Near)
}

/// The special angle whose sine is `x`.
fn special_angle(x: &Value, work: &Work) -> MathResult<Option<Value>> {
    let Some(square) = x.signed_square(work)? else { return Ok(None) };
    let found =
        SPECIAL_ANGLES.iter().find(|(_, (above, below))| exact::same(&square.abs(), &ratio(*above, *below)));
    found
        .map(|(twelfths, _)| {
            Value::new(Pi, ratio(if square.is_negative() { -twelfths } else { *twelfths }, 12), work)
        })
        .transpose()
}

fn asin(x: &Value, work: &Work) -> MathResult<Value> {
    if let Some(angle) = special_angle(x, work)? {
        return Ok(angle);
    }
    let one = Value::whole(1);
    let cosine_squared = one.subtract(&x.multiply(x, work)?, work)?;
    if cosine_squared.sign(work)?.is_lt() {
        return Err(MathError::Undefined("asin and acos need a number from -1 to 1"));
    }
    let half_tangent = x.divide(&cosine_squared.sqrt(work)?.add(&one, work)?, work)?;
    Ok(Near(series::atan(&half_tangent.interval(work)?, work)?.shifted(1)))
}

fn atan(x: &Value, work: &Work) -> MathResult<Value> {
    if x.signed_square(work)?.is_some_and(|square| exact::bits(&square) <= 2) {
        let secant = x.multiply(x, work)?.add(&Value::whole(1), work)?.sqrt(work)?;
        if let Some(angle) = special_angle(&x.divide(&secant, work)?, work)? {
            return Ok(angle);
        }
    }
    series::atan(&x.interval(work)?, work).map(Near)
}

/// The angle of the point (`x`, `y`).
fn atan2(y: &Value, x: &Value, work: &Work) -> MathResult<Value> {
    match x.sign(work)? {
        Ordering::Greater => atan(&y.divide(x, work)?, work),
        Ordering::Less => {
            atan(&y.divide(x, work)?, work)?.add(&with_sign_of(y, Pi(ratio(1, 1)), work)?, work)
        }
        Ordering::Equal if y.sign(work)?.is_eq() => Ok(Value::whole(0)),
        Ordering::Equal => with_sign_of(y, Pi(ratio(1, 2)), work),
    }
}
