//! A seeded sample of questions.

use std::collections::HashMap;

use super::random::Random;
use crate::operations::{Operation, Shape};

/// `count` of `all`, in their order. The forms of one problem are taken together or not at all, so there may be
/// fewer, and there is at least one problem. A larger sample has all of a smaller one, whatever the order of `all`.
pub(crate) fn sample(all: Vec<Operation>, count: usize, seed: u64) -> Vec<Operation> {
    let draws: Vec<_> = all.iter().map(|operation| draw(operation, seed)).collect();
    let mut sizes = HashMap::<u64, usize>::new();
    for draw in &draws {
        *sizes.entry(*draw).or_default() += 1;
    }
    let mut problems: Vec<_> = sizes.into_iter().collect();
    problems.sort_unstable();
    let (mut taken, mut last) = (0, 0);
    for (draw, size) in problems {
        if taken > 0 && taken + size > count {
            break;
        }
        taken += size;
        last = draw;
    }
    all.into_iter().zip(draws).filter(|(_, draw)| *draw <= last).map(|(operation, _)| operation).collect()
}

/// A random number that the forms of one problem share.
fn draw(operation: &Operation, seed: u64) -> u64 {
    let problem = match Shape::of(&operation.question, &operation.tags) {
        Shape { pair: Some(pair), .. } => pair,
        Shape { x: Some(x), operator: Some(operator), y: Some(y), .. } => {
            format!("{x} {} {y}", operator.name())
        }
        _ => operation.question.clone(),
    };
    Random::new(seed, &format!("sample {problem}")).below(u64::MAX)
}
