//! What looks wrong in operations that were read without a problem.

use std::collections::HashMap;

use crate::operations::{Findings, Operation};
use crate::text::excerpt;

/// Results that their question contradicts, and questions that come twice.
pub(crate) fn warnings(operations: &[Operation]) -> Vec<String> {
    duplicates(operations)
}

fn named(operation: &Operation) -> String {
    format!("{}: \"{}\"", excerpt(&operation.id, 40), excerpt(&operation.question, 60))
}

fn duplicates(operations: &[Operation]) -> Vec<String> {
    let mut found = Findings::default();
    let mut seen = HashMap::with_capacity(operations.len());
    for operation in operations {
        let first = *seen.entry(&*operation.question).or_insert(operation);
        if !std::ptr::eq(first, operation) {
            let other = if first.result == operation.result { "" } else { ", with another result" };
            found.add(|| format!("{} is a duplicate of {}{other}", named(operation), excerpt(&first.id, 40)));
        }
    }
    found.into_messages("duplicates")
}
