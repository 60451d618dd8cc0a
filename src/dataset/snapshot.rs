//! A batch as it stands now, and how that relates to a copy of it made earlier.

use std::hash::Hasher;

use serde::Serialize;
use twox_hash::XxHash64;

use super::prefix::Prefix;
use super::{records_name, side_name};
use crate::batch::{Batch, JOURNAL, Lines, MANIFEST, OPERATIONS, Position};
use crate::error::Result;
use crate::events::{Event, Listener};

/// The whole lines that a batch's files had at one moment. A run may go on writing meanwhile.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) batch: Batch,
    pub(super) records: Prefix,
    manifest: Option<Prefix>,
    pub(super) operations: Option<Prefix>,
    pub(super) journal: Option<Prefix>,
    pub(super) parts: Vec<Part>,
    pub(super) rows: u64,
    /// Changes when its files do. It detects changes, and is no defence against forgery.
    pub(super) fingerprint: String,
}

/// The records that make one row group.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) start: Position,
    pub(super) rows: usize,
    hash: u64,
}

impl Part {
    /// It is fixed, so that every machine writes the same files.
    const BYTES: usize = 24 << 20;

    fn read(lines: &mut Lines) -> Result<Option<Self>> {
        let (mut part, mut bytes) = (Self { start: lines.position(), rows: 0, hash: 0 }, 0);
        while bytes <= Self::BYTES
            && let Some(line) = lines.next_line()?
        {
            (part.rows, part.hash) = (part.rows + 1, XxHash64::oneshot(part.hash, line));
            bytes += line.len() + 1;
        }
        Ok(Some(part).filter(|part| part.rows > 0))
    }
}

/// A file of a batch.
pub(super) struct RawFile<'a> {
    /// Its path in a dataset.
    pub(super) name: String,
    pub(super) content: &'a Prefix,
    grows: bool,
}

/// How a file relates to the copy in a dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    /// There is no copy.
    New,
    Same,
    /// The copy is its beginning.
    Grown,
    /// It is the beginning of the copy.
    Behind,
    Different,
}

/// What became of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Added,
    Updated,
    Unchanged,
    /// Left out.
    Unfinished,
    /// Left out.
    Empty,
}

/// What an export or a publication did with one batch.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct BatchState {
    pub(crate) batch_id: String,
    pub(crate) state: State,
    pub(crate) rows: u64,
}

impl Snapshot {
    pub(super) fn take(batch: Batch) -> Result<Self> {
        // The records come first: the journal then has the calls of every one of them.
        let mut lines = Lines::open(&batch.path)?;
        let parts = std::iter::from_fn(|| Part::read(&mut lines).transpose()).collect::<Result<Vec<_>>>()?;
        let records = Prefix::new(&batch.path, lines.position().bytes).normalized()?;
        let (mut manifest, mut operations, mut journal) = (None, None, None);
        let mut hash = XxHash64::with_seed(0);
        if let Some(facts) = &batch.manifest {
            let normalized = |file: Option<Prefix>| file.map(Prefix::normalized).transpose();
            manifest = normalized(Prefix::all(&batch.side_file(MANIFEST))?)?;
            operations = normalized(Prefix::all(&batch.side_file(OPERATIONS))?)?;
            journal = normalized(Prefix::whole_lines(&batch.side_file(JOURNAL))?)?;
            let length = operations.as_ref().map(|file| file.length);
            hash.write(serde_json::json!([facts, length, journal.is_some()]).to_string().as_bytes());
        }
        parts.iter().for_each(|part| hash.write(&part.hash.to_le_bytes()));
        let (rows, fingerprint) =
            (parts.iter().map(|part| part.rows as u64).sum(), format!("{:016x}", hash.finish()));
        Ok(Self { batch, records, manifest, operations, journal, parts, rows, fingerprint })
    }

    /// The files that are published, in the order in which they are safe to add: the records last.
    pub(super) fn files(&self) -> Vec<RawFile<'_>> {
        let id = &self.batch.id;
        let all = [
            (side_name(id, OPERATIONS), self.operations.as_ref(), false),
            (side_name(id, JOURNAL), self.journal.as_ref(), true),
            (side_name(id, MANIFEST), self.manifest.as_ref(), false),
            (records_name(id), Some(&self.records), true),
        ];
        all.into_iter()
            .filter_map(|(name, content, grows)| Some(RawFile { name, content: content?, grows }))
            .collect()
    }

    /// The paths in a dataset of the side files that the batch lacks here.
    pub(super) fn missing(&self) -> impl Iterator<Item = String> {
        let all = [(MANIFEST, &self.manifest), (OPERATIONS, &self.operations), (JOURNAL, &self.journal)];
        all.into_iter().filter(|(_, file)| file.is_none()).map(|(name, _)| side_name(&self.batch.id, name))
    }

    /// The outcome for a batch that is to be left out, after saying so.
    pub(super) fn left_out(&self, include_unfinished: bool, listener: &Listener) -> Option<BatchState> {
        let (id, rows) = (&self.batch.id, self.rows);
        let (state, why) = match self.batch.manifest.as_ref().map(|manifest| manifest.operation_count) {
            Some(count) if rows < count && (rows == 0 || !include_unfinished) => {
                let other = if rows == 0 { "" } else { ", or pass --include-unfinished" };
                (
                    State::Unfinished,
                    format!("it is unfinished ({rows} of {count} records); run `llmcalc resume {id}`{other}"),
                )
            }
            _ if rows == 0 => (State::Empty, "it has no records".into()),
            Some(_) => return None,
            None => {
                listener(Event::Note(&format!("{id} has no side files, so its completeness is unknown")));
                return None;
            }
        };
        listener(Event::Note(&format!("Left out {id}: {why}")));
        Some(self.outcome(state))
    }

    pub(super) fn outcome(&self, state: State) -> BatchState {
        BatchState { batch_id: self.batch.id.clone(), state, rows: self.rows }
    }
}

impl RawFile<'_> {
    /// The relation to `copy`, whatever line ends the two have.
    pub(super) fn relation_to(&self, copy: Prefix) -> Result<Relation> {
        let compare = |file: &RawFile<'_>, copy: &Prefix| {
            Ok(file.relation(copy.length, file.could_match(copy.length) && file.content.agrees_with(copy)?))
        };
        match compare(self, &copy)? {
            Relation::Different => {
                let content = &self.content.with_line_feeds()?;
                compare(
                    &RawFile { name: String::new(), content, grows: self.grows },
                    &copy.with_line_feeds()?,
                )
            }
            relation => Ok(relation),
        }
    }

    /// Whether the lengths alone leave it open that the file and a copy of `length` bytes agree.
    pub(super) fn could_match(&self, length: u64) -> bool {
        self.grows || length == self.content.length
    }

    /// The relation to a copy of `length` bytes, given whether the shorter begins the longer.
    pub(super) fn relation(&self, length: u64, agree: bool) -> Relation {
        match self.content.length.cmp(&length) {
            _ if !agree => Relation::Different,
            std::cmp::Ordering::Equal => Relation::Same,
            std::cmp::Ordering::Greater => Relation::Grown,
            std::cmp::Ordering::Less => Relation::Behind,
        }
    }
}
