//! What looks wrong in operations that were read without a problem.

use rayon::prelude::*;

use crate::operations::{Findings, Operation, repeats};
use crate::text::excerpt;

/// Results that their question contradicts, and questions that come twice.
pub(crate) fn warnings(operations: &[Operation]) -> Vec<String> {
    [mismatches(operations), duplicates(operations)].concat()
}

fn named(operation: &Operation) -> String {
    format!("{}: \"{}\"", excerpt(&operation.id, 40), excerpt(&operation.question, 60))
}

fn mismatches(operations: &[Operation]) -> Vec<String> {
    // A run waits for this before its first call, so every core takes a share.
    let contradicted =
        operations.par_iter().filter_map(|operation| Some((operation, operation.contradiction()?)));
    let mut found = Findings::default();
    for (operation, truth) in contradicted.collect::<Vec<_>>() {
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
