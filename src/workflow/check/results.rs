//! What looks wrong in operations that were read without a problem.

use std::thread;

use crate::operations::{Findings, Operation, Recomputed, repeats};
use crate::text::excerpt;

/// Fewer operations than this are recomputed sooner than a thread starts.
const LEAST_SHARE: usize = 500;

/// Results that their question contradicts, and questions that come twice.
pub(crate) fn warnings(operations: &[Operation]) -> Vec<String> {
    [mismatches(operations), duplicates(operations)].concat()
}

fn named(operation: &Operation) -> String {
    format!("{}: \"{}\"", excerpt(&operation.id, 40), excerpt(&operation.question, 60))
}

/// The operations whose question contradicts their result, in order. A run waits for this before its
/// first call, so every core takes a share.
fn contradicted(operations: &[Operation]) -> Vec<(&Operation, Recomputed)> {
    fn search(share: &[Operation]) -> Vec<(&Operation, Recomputed)> {
        share.iter().filter_map(|operation| Some((operation, operation.contradiction()?))).collect()
    }
    if operations.len() < 2 * LEAST_SHARE {
        return search(operations);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares = operations.chunks(operations.len().div_ceil(cores).max(LEAST_SHARE));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let start = |share| (share, thread::Builder::new().spawn_scoped(scope, move || search(share)));
        let others: Vec<_> = shares.map(start).collect();
        let mut found = search(own);
        for (share, thread) in others {
            found.extend(thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| search(share)));
        }
        found
    })
}

fn mismatches(operations: &[Operation]) -> Vec<String> {
    let mut found = Findings::default();
    for (operation, truth) in contradicted(operations) {
        found.add(|| {
            let written = match (operation.result.decimal_places(), operation.written_places as usize) {
                (Some(0), places @ 1..) => format!("{}.{}", operation.result, "0".repeat(places)),
                (Some(needed), places) => {
                    format!("{}{}", operation.result, "0".repeat(places.saturating_sub(needed as usize)))
                }
                (None, _) => operation.result.to_string(),
            };
            let about =
                if truth.approximate || truth.value.decimal_places().is_none() { "about " } else { "" };
            let [written, truth] = [written, truth.value.shown()].map(|number| excerpt(&number, 60));
            format!(
                "{} has a mismatch: its result is {written}, but the calculator gives {about}{truth}",
                named(operation)
            )
        });
    }
    found.into_messages("mismatches")
}

fn duplicates(operations: &[Operation]) -> Vec<String> {
    let mut found = Findings::default();
    for (first, again) in repeats(operations, Operation::question) {
        let (first, again) = (&operations[first], &operations[again]);
        let other = if first.result == again.result { "" } else { ", with another result" };
        found.add(|| format!("{} is a duplicate of {}{other}", named(again), excerpt(&first.id, 40)));
    }
    found.into_messages("duplicates")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mismatches_in_every_share_come_in_order() {
        let wrong = [0, 499, 500, 1249, 1250, 2499];
        let operation = |n: i64| {
            Operation::new(n.to_string(), format!("{n} + 1"), (n + 1 + i64::from(wrong.contains(&n))).into())
        };
        let operations: Vec<_> = (0..2500).map(operation).collect();
        let found: Vec<i64> =
            contradicted(&operations).iter().map(|(operation, _)| operation.id.parse().unwrap()).collect();
        assert_eq!(found, wrong);
    }
}
