//! Keeping a question's `operation_id` across the batches of a folder, and giving a new question a new one.

use std::collections::{HashMap, HashSet};

use crate::batch::{Catalog, Keys, QuestionKey, SentTags};
use crate::error::Result;
use crate::operations::{Operation, positional_id};
use crate::text::fingerprint;

/// The ids that a folder has given. Most are kept as hashes, to save memory.
#[derive(Default)]
pub(crate) struct Ids {
    /// The lists that have been read.
    lists: HashSet<String>,
    newest: HashMap<QuestionKey, String>,
    taken: HashSet<u64>,
    /// Each id with what it has stood for: see [`naming`].
    namings: HashSet<u64>,
    /// Of the ids such as `op_000001`.
    highest: usize,
}

/// The number in an id that says no more than a position.
fn position(id: &str) -> Option<usize> {
    id.strip_prefix("op_")?.parse::<u32>().ok().map(|number| number as usize)
}

/// An id of the user's own stays with its text, whatever tags are sent with that.
fn naming(operation: &Operation, key: QuestionKey) -> u64 {
    match position(&operation.id) {
        Some(_) => fingerprint((&operation.id, key)),
        None => fingerprint((&operation.id, &operation.question)),
    }
}

impl Ids {
    /// Takes in the lists of `catalog` that it has not seen. `sent` must be the same each time.
    pub(crate) fn update(&mut self, catalog: &Catalog, sent: &SentTags) -> Result<()> {
        for list in catalog.lists.whole() {
            if !self.lists.insert(list.name.clone()) {
                continue;
            }
            let mut keys = Keys::new(sent);
            for operation in list.operations()?.map_while(Result::ok) {
                let key = keys.next(&operation);
                self.namings.insert(naming(&operation, key));
                self.taken.insert(fingerprint(&operation.id));
                self.highest = self.highest.max(position(&operation.id).unwrap_or(0));
                self.newest.insert(key, operation.id);
            }
        }
        Ok(())
    }

    /// Gives `operations` their ids in the folder. Returns how many lost an id of the user's own.
    pub(crate) fn assign(&self, operations: &mut [Operation], sent: &SentTags) -> usize {
        if self.lists.is_empty() {
            return 0;
        }
        let mut keys = Keys::new(sent);
        let keys: Vec<_> = operations.iter().map(|operation| keys.next(operation)).collect();
        let is_free = |id: &str| !self.taken.contains(&fingerprint(id));
        let (mut used, mut others) = (HashSet::new(), Vec::new());
        for (operation, key) in operations.iter_mut().zip(keys) {
            let is_new = position(&operation.id).is_none() || !self.newest.contains_key(&key);
            if self.namings.contains(&naming(operation, key)) || (is_new && is_free(&operation.id)) {
                used.insert(fingerprint(&operation.id));
            } else {
                others.push((operation, key));
            }
        }
        let (mut next, mut renamed) = (self.highest, 0);
        for (operation, key) in others {
            let is_own = position(&operation.id).is_none();
            let mut id = self.newest.get(&key).cloned().filter(|id| !used.contains(&fingerprint(id)));
            let mut copy = 1;
            while id.is_none() {
                let fresh = if is_own {
                    copy += 1;
                    format!("{}-{copy}", operation.id)
                } else {
                    next += 1;
                    positional_id(next - 1)
                };
                id = Some(fresh).filter(|id| is_free(id) && !used.contains(&fingerprint(id)));
            }
            operation.id = id.unwrap_or_default();
            used.insert(fingerprint(&operation.id));
            renamed += usize::from(is_own);
        }
        renamed
    }
}
