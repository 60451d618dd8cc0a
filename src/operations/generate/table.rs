//! Every `x op y` over a range.

use std::ops::RangeInclusive;

use super::random::Random;
use super::{binary, distinct, push, within_limit};
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::{Notation, Operation, Operator};

/// Which tables to make.
#[derive(Debug, Clone)]
pub(crate) struct TableOptions {
    pub(crate) operators: Vec<Operator>,
    pub(crate) notations: Vec<Notation>,
    /// Of both operands. By default 0–99, and 1–100 for div and mod.
    pub(crate) range: Option<RangeInclusive<i32>>,
    /// How many values of x to take for each y: the same ones in each notation.
    pub(crate) sample: Option<usize>,
    pub(crate) seed: u64,
}

impl TableOptions {
    /// The least operand, and how many there are.
    fn operands(&self, operator: &Operator) -> (i64, u64) {
        match &self.range {
            Some(range) => {
                let (least, most) = (i64::from(*range.start()), i64::from(*range.end()));
                (least, u64::try_from(most - least + 1).unwrap_or(0))
            }
            None => (matches!(operator, Operator::Div | Operator::Mod).into(), 100),
        }
    }

    /// The values of x for one y, as far as the first `most` operations need them.
    fn column(&self, operator: &Operator, y: i64, most: usize) -> Vec<i64> {
        let (least, count) = self.operands(operator);
        let offsets: Vec<u64> = match self.sample {
            Some(sample) => Random::new(self.seed, &format!("table {} {y}", operator.name()))
                .shuffled(count)
                .take(sample)
                .collect(),
            // Each x gives an operation for every y, but for a y of 0.
            None => (0..count).take((most / (count.max(2) - 1) as usize).saturating_add(1)).collect(),
        };
        offsets.into_iter().map(|offset| least + offset as i64).collect()
    }
}

/// The tables, by operator, then notation, then x, then y, so that neighbours share the longest
/// prefix, which an engine computes once. Division by zero is left out.
/// Only the first `most` are made.
pub(crate) fn table(table: &TableOptions, most: usize) -> Result<Vec<Operation>> {
    let (operators, notations) = (distinct(&table.operators), distinct(&table.notations));
    let (_, count) = table.operands(&Operator::Add);
    let per_y = table.sample.map_or(count, |sample| count.min(sample as u64));
    let total = u128::from(count) * u128::from(per_y) * (operators.len() * notations.len()) as u128;
    within_limit(total, "narrow --range or take a --sample")?;
    let mut operations = Vec::with_capacity(most.min(total as usize));
    for operator in operators {
        let (least, count) = table.operands(operator);
        let columns = (least..least + count as i64).map(|y| (table.column(operator, y, most), y));
        let mut cells: Vec<_> =
            columns.flat_map(|(column, y)| column.into_iter().map(move |x| (x, y))).collect();
        cells.sort_unstable();
        for &&notation in &notations {
            for &(x, y) in &cells {
                if operations.len() >= most {
                    return Ok(operations);
                }
                let (left, right) = (Number::from(x), Number::from(y));
                let Some(result) = binary::apply(&left, operator, &right) else { continue };
                let pair = format!("{x} {} {y}", operator.name());
                let tags = binary::tags(&left, operator, &right, notation, &[("pair", &pair)]);
                push(&mut operations, binary::question(x, operator, y, notation), result, tags);
            }
        }
    }
    if operations.is_empty() {
        return Err(Error::input("that table has no operation in it; widen --range or raise --sample"));
    }
    Ok(operations)
}
