//! Running the steps of an expression, again with more precision if its digits are in doubt.

use super::Computed;
use super::exact::ratio;
use super::parse::{Operator, Step};
use super::range::Range;
use super::token::Constant;
use super::value::Value;
use super::work::{MathError, MathResult, Work};
use crate::number::Number;
use crate::number::lexer::Literal;

/// The parser leaves no step without its operands.
const MALFORMED: MathError = MathError::Undefined("the expression is malformed");

pub(super) fn evaluate(steps: &[Step<'_>]) -> MathResult<Computed> {
    let mut work = Work::new();
    loop {
        match run(steps, None, &work).and_then(|value| finish(value, &work)) {
            Err(MathError::Undecided) => work = work.sharper().ok_or(MathError::Undecided)?,
            outcome => return outcome,
        }
    }
}

pub(super) fn number(literal: &Literal<'_>, work: &Work) -> MathResult<Number> {
    let size = literal.size().min(crate::number::MAX_DIGITS as u64);
    work.spend_product(size * 3, size * 3)?;
    literal.value().ok_or(MathError::TooLarge)
}

fn run(mut steps: &[Step<'_>], counter: Option<&Value>, work: &Work) -> MathResult<Value> {
    let mut stack: Vec<Value> = Vec::new();
    while let Some(step) = steps.split_off_first() {
        work.spend(100)?;
        let mut pop = || stack.pop().ok_or(MALFORMED);
        let value = match step {
            Step::Number(literal) => {
                Value::new(Value::Exact, number(literal, work)?.ratio().into_owned(), work)?
            }
            Step::Whole(n) => Value::whole(*n),
            Step::Constant(Constant::Pi) => Value::Pi(ratio(1, 1)),
            Step::Constant(Constant::E) => Value::Exp(ratio(1, 1)),
            Step::Constant(Constant::I) => Value::Imaginary(Value::whole(1).into()),
            Step::Negate => pop()?.negated(work)?,
            Step::Percent => pop()?.divide(&Value::whole(100), work)?,
            Step::Swap => {
                let (top, under) = (pop()?, pop()?);
                stack.push(top);
                under
            }
            Step::Operator(operator) => {
                let (b, a) = (pop()?, pop()?);
                match operator {
                    Operator::Add => a.add(&b, work)?,
                    Operator::Subtract => a.subtract(&b, work)?,
                    Operator::Multiply => a.multiply(&b, work)?,
                    Operator::Divide => a.divide(&b, work)?,
                    Operator::FloorDivide => Value::whole(a.divide(&b, work)?.floor(work)?),
                    Operator::Modulo => a.modulo(&b, work)?,
                    Operator::Power => a.power(&b, work)?,
                }
            }
            Step::Call(function, count) => {
                let arguments = stack.split_off(stack.len().checked_sub(*count).ok_or(MALFORMED)?);
                let (first, rest) = arguments.split_first().ok_or(MALFORMED)?;
                function.apply(first, rest, work)?
            }
            Step::Over(function, length) => {
                let (stride, stop, start) = (pop()?, pop()?, pop()?);
                let range = Range::new([start, stop, stride], work)?;
                match steps.split_off(..*length).ok_or(MALFORMED)? {
                    [Step::Counter] => range.apply(*function, work)?,
                    item => range.apply_to_items(*function, |number| run(item, Some(&number), work), work)?,
                }
            }
            Step::Counter => counter.ok_or(MALFORMED)?.clone(),
            Step::Unit(_) => return Err(MALFORMED),
        };
        if let Value::Exact(x) = &value {
            // Even a step that only copies a large number has a cost.
            work.spend_product(super::exact::bits(x), 0)?;
        }
        stack.push(value);
    }
    stack.pop().ok_or(MALFORMED)
}

fn finish(value: Value, work: &Work) -> MathResult<Computed> {
    if let Value::Exact(x) = value {
        return Ok(Computed { value: Number::from_ratio(x), rounded: None });
    }
    let (double, digits) = value.interval(work)?.rounded(work)?;
    let value = if double.is_normal() { Number::from_f64(double) } else { Number::parse(&digits) };
    Ok(Computed { value: value.ok_or(MathError::OutOfRange)?, rounded: Some(digits) })
}
