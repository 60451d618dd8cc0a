//! Python's `range`, and functions of it.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::exact;
use super::function::Function;
use super::value::Value;
use super::work::{MathError, MathResult, Work};

pub(super) struct Range {
    start: BigInt,
    stride: BigInt,
    count: BigInt,
}

impl Range {
    pub(super) fn new(bounds: [Value; 3], work: &Work) -> MathResult<Self> {
        let [start, stop, stride] = bounds.map(|bound| match bound {
            Value::Exact(x) if x.is_integer() => Ok(x.to_integer()),
            _ => Err(MathError::Undefined("range needs whole numbers")),
        });
        let (start, stride) = (start?, stride?);
        if stride.is_zero() {
            return Err(MathError::Undefined("range needs a step that is not zero"));
        }
        let count = -exact::divide(&(&start - stop?), &stride, work)?.0;
        Ok(Self { start, stride, count: if count.is_negative() { BigInt::zero() } else { count } })
    }

    /// `function` of the range's own numbers. For most functions, its ends say all.
    pub(super) fn apply(&self, function: Function, work: &Work) -> MathResult<Value> {
        if self.count.is_zero() {
            return self.apply_to_items(function, Ok, work);
        }
        let first = Value::whole(self.start.clone());
        let last = [Value::whole(&self.start + exact::product(&self.stride, &(&self.count - 1), work)?)];
        let count = Value::whole(self.count.clone());
        match function {
            Function::Count => Ok(count),
            Function::Sum => Function::Mean.apply(&first, &last, work)?.multiply(&count, work),
            Function::Mean | Function::Median | Function::Min | Function::Max => {
                function.apply(&first, &last, work)
            }
            _ => self.apply_to_items(function, Ok, work),
        }
    }

    /// `function` of what `item` makes of each number.
    pub(super) fn apply_to_items(
        &self,
        function: Function,
        item: impl Fn(Value) -> MathResult<Value>,
        work: &Work,
    ) -> MathResult<Value> {
        let count = self.count.to_u64().ok_or(MathError::TooMuchWork)?;
        work.spend(count.saturating_mul(500))?;
        let mut items = Vec::new();
        let mut number = self.start.clone();
        for _ in 0..count {
            let value = item(Value::whole(number.clone()))?;
            // All the items are held at once, so their memory has a price too.
            let held = if let Value::Exact(x) = &value { exact::bits(x) } else { 1 << 14 };
            work.spend(held.max(number.bits()) / 2)?;
            items.push(value);
            number += &self.stride;
        }
        match (items.split_first(), function) {
            (Some((first, rest)), _) => function.apply(first, rest, work),
            (None, Function::Sum | Function::Count) => Ok(Value::whole(0)),
            (None, Function::Product) => Ok(Value::whole(1)),
            (None, _) => Err(MathError::Undefined("the range is empty")),
        }
    }
}
