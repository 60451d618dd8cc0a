//! Which question an operation asks, and how that question is described now.
//!
//! A question is a text, with the values of the tags that reach the model. Where a list has the same one
//! several times, each occurrence is a question of its own. The result and the other tags describe it.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, Utc};

use super::{Batch, Edition, Lines, Manifest, OPERATIONS, SentTags, parse_line};
use crate::error::Result;
use crate::number::Number;
use crate::operations::{Operation, Shape, Tags};
use crate::text::fingerprint;

/// A hash of a question. Keys can be compared only where the same tags are sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct QuestionKey(u64);

/// A file of operations.
#[derive(Clone)]
pub(crate) struct List {
    pub(crate) path: PathBuf,
    /// The same for files that are known to be the same.
    pub(crate) name: String,
    pub(super) time: DateTime<Utc>,
    /// Whether it was cut from another list, and so says nothing new.
    pub(crate) is_part: bool,
    /// The index of its edition, if it is not a batch's.
    pub(super) edition: Option<usize>,
    /// The tags that were sent with its questions, in each way that they were asked.
    sent: HashSet<SentTags>,
}

impl List {
    pub(crate) fn of_batch(batch: &Batch, manifest: &Manifest) -> Self {
        let is_part = manifest.retry_of.is_some() || manifest.edition.is_some();
        let name = format!("{} {is_part}", manifest.operations_sha256);
        let sent = manifest.settings.modes.each().map(|mode| manifest.sent_tags(mode)).collect();
        Self { path: batch.side_file(OPERATIONS), name, time: manifest.time(), is_part, edition: None, sent }
    }

    pub(crate) fn of_edition(edition: &Edition) -> Self {
        let (path, time) = (edition.operations_path(), edition.created);
        Self { path, name: edition.id(), time, is_part: false, edition: None, sent: HashSet::new() }
    }

    pub(crate) fn operations(&self) -> Result<impl Iterator<Item = Result<Operation>> + use<>> {
        Ok(Lines::open(&self.path)?.parsed(|line| parse_line(line)))
    }
}

/// Gives the operations of one list their keys, in its order.
pub(crate) struct Keys<'a> {
    sent: &'a SentTags,
    /// How often each question has come.
    counts: HashMap<u64, u32>,
}

impl<'a> Keys<'a> {
    pub(crate) fn new(sent: &'a SentTags) -> Self {
        Self { sent, counts: HashMap::new() }
    }

    pub(crate) fn next(&mut self, operation: &Operation) -> QuestionKey {
        self.next_from(operation, |_| 0).0
    }

    /// With the occurrence, which is at least what `least` gives for the operation's [`Self::place`].
    fn next_from(&mut self, operation: &Operation, least: impl Fn(u64) -> u32) -> (QuestionKey, u32) {
        let asked = self.asked(operation);
        let count = self.counts.entry(asked).or_default();
        let occurrence = least(fingerprint((&operation.id, asked))).max(*count);
        *count = occurrence + 1;
        (QuestionKey(fingerprint((asked, occurrence))), occurrence)
    }

    /// A hash by which a part of a list finds its operation in the whole.
    fn place(&self, operation: &Operation) -> u64 {
        fingerprint((&operation.id, self.asked(operation)))
    }

    /// A hash of all that reaches the model.
    fn asked(&self, Operation { question, tags, .. }: &Operation) -> u64 {
        if self.sent.is_empty() {
            return fingerprint(question);
        }
        let shape = Shape::of(question, tags);
        let values: Vec<_> = self.sent.iter().map(|name| shape.tag(name, tags)).collect();
        fingerprint((question, values))
    }
}

/// Numbers the questions that have one text and one result, so that answers can be paired across prompts
/// that send different tags, and with batches that have no side files.
#[derive(Default)]
pub(crate) struct QuestionIds(HashMap<u64, u32>);

impl QuestionIds {
    pub(crate) fn next(&mut self, text: &str, result: &Number) -> u64 {
        let problem = Self::problem(text, result);
        let count = self.0.entry(problem).or_default();
        *count += 1;
        fingerprint((problem, *count - 1))
    }

    /// The result counts as its nearest double, which is all that some batches keep of it.
    pub(crate) fn problem(text: &str, result: &Number) -> u64 {
        fingerprint((text, result.to_f64().to_bits()))
    }
}

/// An operation with its newest result and tags.
pub(crate) struct Described {
    pub(crate) operation: Operation,
    pub(crate) key: QuestionKey,
    /// From [`QuestionIds`].
    pub(crate) question_id: u64,
    /// The index of the later edition whose tags it has.
    pub(crate) edition: Option<usize>,
    /// Whether it differs from what its own list has.
    pub(crate) has_new_result: bool,
    pub(crate) has_new_tags: bool,
}

/// All the lists of some batches and their editions.
pub(crate) struct Lists {
    /// Each once: the whole ones from the newest to the oldest, and then the parts.
    lists: Vec<List>,
    surveys: Mutex<HashMap<SentTags, Arc<Survey>>>,
}

/// What all lists say of the questions that certain tags are sent with.
#[derive(Default)]
struct Survey {
    newest: HashMap<QuestionKey, Newest>,
    /// By place: which occurrence an operation is in its whole list, unless it is the first.
    occurrences: HashMap<u64, u32>,
}

struct Newest {
    question_id: u64,
    result: Number,
    approximate: bool,
    /// Its tags in the editions with these indices, newest first.
    tags: Vec<(RangeInclusive<usize>, Tags)>,
}

impl Lists {
    pub(super) fn new(mut lists: Vec<List>) -> Self {
        lists.sort_by_key(|list| (!list.is_part, list.time));
        let (mut distinct, mut places) = (Vec::<List>::new(), HashMap::new());
        for list in lists.into_iter().rev() {
            let place = *places.entry(list.name.clone()).or_insert(distinct.len());
            match distinct.get_mut(place) {
                Some(same) => same.sent.extend(list.sent),
                None => distinct.push(list),
            }
        }
        Self { lists: distinct, surveys: Mutex::default() }
    }

    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &List> {
        self.lists.iter()
    }

    /// The whole ones, oldest first.
    pub(crate) fn whole(&self) -> impl Iterator<Item = &List> {
        self.lists.iter().rev().filter(|list| !list.is_part)
    }

    /// The key of each operation of `list`.
    pub(crate) fn keys(&self, list: &List, sent: &SentTags) -> Result<Vec<QuestionKey>> {
        let survey = if list.is_part { self.survey(sent)? } else { Arc::default() };
        let mut keys = Keys::new(sent);
        list.operations()?.map(|operation| Ok(survey.key(&mut keys, list, &operation?))).collect()
    }

    /// The tags of the editions in `later` replace those of `list`. Those of any other newer edition are
    /// added to them, since that list may only happen to have the same question.
    pub(super) fn described<'a>(
        &'a self,
        list: &List,
        sent: &'a SentTags,
        later: &'a [usize],
    ) -> Result<impl Iterator<Item = Result<Described>> + use<'a>> {
        let (survey, list) = (self.survey(sent)?, list.clone());
        let newer = self.lists.iter().filter(|other| other.time >= list.time);
        let first_newer = newer.filter_map(|other| other.edition).min().unwrap_or(usize::MAX);
        let (mut keys, mut ids) = (Keys::new(sent), QuestionIds::default());
        Ok(list.operations()?.map(move |operation| {
            let mut operation = operation?;
            let key = survey.key(&mut keys, &list, &operation);
            let Some(newest) = survey.newest.get(&key) else {
                let question_id = ids.next(&operation.question, &operation.result);
                return Ok(Described {
                    operation,
                    key,
                    question_id,
                    edition: None,
                    has_new_result: false,
                    has_new_tags: false,
                });
            };
            let has_new_result =
                (&operation.result, operation.approximate) != (&newest.result, newest.approximate);
            operation.result.clone_from(&newest.result);
            operation.approximate = newest.approximate;
            let edition = later.iter().copied().rfind(|edition| newest.tags_in(*edition).is_some());
            let replaced = edition.and_then(|edition| newest.tags_in(edition));
            let tags = newest.added_to(replaced.unwrap_or(&operation.tags), first_newer);
            let has_new_tags = tags != operation.tags;
            operation.tags = tags;
            Ok(Described {
                operation,
                key,
                question_id: newest.question_id,
                edition,
                has_new_result,
                has_new_tags,
            })
        }))
    }

    fn survey(&self, sent: &SentTags) -> Result<Arc<Survey>> {
        let mut surveys = self.surveys.lock().unwrap_or_else(PoisonError::into_inner);
        if !surveys.contains_key(sent) {
            // A single list is its own newest description.
            let lists = if self.lists.len() > 1 { &self.lists[..] } else { &[] };
            surveys.insert(sent.clone(), Arc::new(Survey::of(lists, sent)?));
        }
        Ok(surveys[sent].clone())
    }
}

impl Survey {
    fn of(lists: &[List], sent: &SentTags) -> Result<Self> {
        let (mut survey, mut ids) = (Self::default(), QuestionIds::default());
        // A question that was never asked with these tags must not take the id of one that was.
        let asked = if sent.is_empty() { None } else { Some(Self::asked_with(lists, sent)?) };
        for list in lists {
            let mut keys = Keys::new(sent);
            // A damaged line is for the reader of that list's own batch to report.
            for operation in list.operations()?.map_while(Result::ok) {
                let (key, occurrence) =
                    keys.next_from(&operation, |place| survey.least_occurrence(list, place));
                if occurrence > 0 {
                    survey.occurrences.entry(keys.place(&operation)).or_insert(occurrence);
                }
                if asked.as_ref().is_some_and(|asked| !asked.contains(&keys.asked(&operation))) {
                    continue;
                }
                let Operation { question, result, approximate, tags, .. } = operation;
                let newest = survey.newest.entry(key).or_insert_with(|| Newest {
                    question_id: ids.next(&question, &result),
                    result,
                    approximate,
                    tags: Vec::new(),
                });
                match (list.edition, newest.tags.last_mut()) {
                    (Some(index), Some((editions, same))) if *same == tags => {
                        *editions = index..=*editions.end()
                    }
                    (Some(index), _) => newest.tags.push((index..=index, tags)),
                    (None, _) => {}
                }
            }
        }
        Ok(survey)
    }

    fn asked_with(lists: &[List], sent: &SentTags) -> Result<HashSet<u64>> {
        let (keys, mut asked) = (Keys::new(sent), HashSet::new());
        for list in lists.iter().filter(|list| list.sent.contains(sent)) {
            asked.extend(list.operations()?.map_while(Result::ok).map(|operation| keys.asked(&operation)));
        }
        Ok(asked)
    }

    fn least_occurrence(&self, list: &List, place: u64) -> u32 {
        if list.is_part { self.occurrences.get(&place).copied().unwrap_or(0) } else { 0 }
    }

    fn key(&self, keys: &mut Keys<'_>, list: &List, operation: &Operation) -> QuestionKey {
        keys.next_from(operation, |place| self.least_occurrence(list, place)).0
    }
}

impl Newest {
    fn tags_in(&self, edition: usize) -> Option<&Tags> {
        self.tags.iter().find(|(editions, _)| editions.contains(&edition)).map(|(_, tags)| tags)
    }

    /// `tags` with those of its newest edition, unless that comes before the edition `first_newer`.
    fn added_to(&self, tags: &Tags, first_newer: usize) -> Tags {
        match self.tags.first() {
            Some((editions, newest)) if *editions.end() >= first_newer => tags.updated_by(newest),
            _ => tags.clone(),
        }
    }
}
