//! The one place where a record is joined to its side files.
//!
//! Records come in completion order, so a side file is indexed and then read a line at a time. That
//! happens only when something is asked of it.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;

use super::blocks::Blocks;
use super::journal::{self, Call, Entry};
use super::lines::{Lines, content, parse};
use super::{Batch, Fault, JOURNAL, Manifest, Mode, OPERATIONS, Record};
use crate::error::{Error, Result};
use crate::model::ErrorCode;
use crate::operations::{Findings, Operation};
use crate::reply::tool_call::calls_in;
use crate::text::excerpt;

/// Reads one batch as observations. Several threads may share it.
pub(crate) struct Reader<'a> {
    batch: &'a Batch,
    operations: OnceLock<Result<SideFile>>,
    journal: OnceLock<Result<SideFile>>,
}

/// A record, with the way to its operation and its calls.
pub(crate) struct Observation<'a> {
    pub(crate) record: Record,
    /// Of its operation in `operations.jsonl`. `None` without side files, or outside their range.
    pub(crate) index: Option<usize>,
    reader: &'a Reader<'a>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(batch: &'a Batch) -> Self {
        Self { batch, operations: OnceLock::new(), journal: OnceLock::new() }
    }

    /// A reader that passes over damaged lines of the journal, and a message for each of them.
    pub(crate) fn tolerant(batch: &'a Batch) -> Result<(Self, Vec<String>)> {
        let mut damage = Findings::default();
        let journal = SideFile::journal(batch, |error| {
            damage.add(|| error.to_string());
            Ok(())
        })?;
        Ok((Self { journal: Ok(journal).into(), ..Self::new(batch) }, damage.into_messages("problems")))
    }

    pub(crate) fn observations(&self) -> Result<impl Iterator<Item = Result<Observation<'_>>>> {
        Ok(self.batch.records()?.map(|record| Ok(self.observe(record?))))
    }

    pub(crate) fn observe(&self, record: Record) -> Observation<'_> {
        let index =
            self.batch.manifest.as_ref().and_then(|manifest| manifest.operation_index(&record.experiment_id));
        Observation { record, index, reader: self }
    }

    /// The calls for the operation at `index`, in their order.
    pub(crate) fn calls(&self, index: usize) -> Result<Vec<Call>> {
        self.journal()?.read(index, |line| parse(line)).collect()
    }

    /// Indexes both side files now, each on a core of its own, for work that will need them.
    pub(crate) fn prepare(&self) {
        let _ = rayon::join(|| self.operations(), || self.journal());
    }

    fn operations(&self) -> Result<&SideFile> {
        self.operations.get_or_init(|| SideFile::operations(self.batch)).as_ref().map_err(Error::clone)
    }

    fn journal(&self) -> Result<&SideFile> {
        self.journal.get_or_init(|| SideFile::journal(self.batch, Err)).as_ref().map_err(Error::clone)
    }
}

impl Observation<'_> {
    /// The operation at the record's index, with its exact result and its tags.
    pub(crate) fn operation(&self) -> Result<Option<Operation>> {
        let Some(index) = self.index else { return Ok(None) };
        self.reader.operations()?.read(index, |line| parse(line)).next().transpose()
    }

    /// The calls that the record was made from, in their order.
    pub(crate) fn calls(&self) -> Result<Vec<Call>> {
        self.index.map_or(Ok(Vec::new()), |index| self.reader.calls(index))
    }

    /// Whether any of its calls may have reasoning, which is known without parsing them.
    pub(crate) fn may_have_reasoning(&self) -> Result<bool> {
        let Some(index) = self.index else { return Ok(false) };
        let mentions = |line: &[u8]| Ok(memchr::memmem::find(line, b"\"reasoning").is_some());
        self.reader.journal()?.read(index, mentions).try_fold(false, |any, found| Ok(any | found?))
    }

    /// The fault of each mode, in the order of [`Mode::BOTH`].
    pub(crate) fn faults(&self) -> Result<[Option<Fault>; 2]> {
        let mut faults = self.record.faults();
        // In some batches, only the journal says that nothing was generated for an empty reply.
        for (mode, fault) in Mode::BOTH.into_iter().zip(&mut faults) {
            let is_void = |call: &Call| {
                call.step.mode() == mode
                    && call.reply.as_ref().is_some_and(|reply| reply.nothing_was_generated())
            };
            if *fault == Some(Fault::Coded(ErrorCode::EmptyResponse)) && self.calls()?.iter().any(is_void) {
                *fault = Some(Fault::NothingGenerated);
            }
        }
        // Before format 5, a call that the server left in the text was recorded as the answer.
        let aided = &mut faults[Mode::LlmWithCalculator as usize];
        if aided.is_none()
            && self.reader.batch.manifest.as_ref().is_some_and(|manifest| manifest.settings.uses_tools())
            && self.record.llm_with_calculator_answer.as_deref().and_then(calls_in).is_some()
        {
            *aided = Some(Fault::CallNotRun);
        }
        Ok(faults)
    }
}

/// A side file, of which only the place of each line is in memory.
struct SideFile {
    path: PathBuf,
    file: Option<Blocks>,
    /// By operation, and then as in the file.
    spans: Vec<Span>,
}

struct Span {
    operation: usize,
    start: u64,
    length: u32,
    line: u32,
}

impl SideFile {
    fn operations(batch: &Batch) -> Result<Self> {
        let mut indices = 0..;
        Self::index(&batch.side_file(OPERATIONS), |_| Ok(indices.next()), Err)
    }

    fn journal(batch: &Batch, on_damage: impl FnMut(Error) -> Result<()>) -> Result<Self> {
        let manifest = batch.own_manifest()?;
        Self::index(&batch.side_file(JOURNAL), |line| operation_of_call(line, manifest), on_damage)
    }

    fn index(
        path: &Path,
        mut operation_of: impl FnMut(&[u8]) -> std::result::Result<Option<usize>, String>,
        mut on_damage: impl FnMut(Error) -> Result<()>,
    ) -> Result<Self> {
        let (mut lines, mut spans, mut start) = (Lines::open(path)?, Vec::new(), 0);
        while let Some(line) = lines.next_line()? {
            let (operation, end) = (operation_of(line), lines.position());
            let (length, line) = ((end.bytes - start) as u32, end.line as u32);
            match operation {
                Ok(operation) => {
                    spans.extend(operation.map(|operation| Span { operation, start, length, line }))
                }
                Err(cause) => on_damage(lines.damaged(&cause))?,
            }
            start = end.bytes;
        }
        spans.sort_unstable_by_key(|span| (span.operation, span.start));
        Ok(Self { path: path.into(), file: File::open(path).ok().map(Blocks::new), spans })
    }

    /// The lines that belong to `operation`.
    fn read<T>(
        &self,
        operation: usize,
        parse: fn(&[u8]) -> std::result::Result<T, String>,
    ) -> impl Iterator<Item = Result<T>> {
        let spans = self.spans[self.spans.partition_point(|span| span.operation < operation)..].iter();
        spans.take_while(move |span| span.operation == operation).zip(self.file.iter().cycle()).map(
            move |(span, file)| {
                let parsed =
                    file.with(span.start, span.length as usize, |line| parse(content(line.trim_ascii())));
                parsed.map_err(|cause| Error::reading(&self.path, cause))?.map_err(|cause| {
                    Error::input(format!(
                        "{}:{}: {cause}; restore the line or remove it",
                        self.path.display(),
                        span.line
                    ))
                })
            },
        )
    }
}

/// The index of the operation that a line of the journal is a call for, if it is a call.
fn operation_of_call(line: &[u8], manifest: &Manifest) -> std::result::Result<Option<usize>, String> {
    #[derive(Deserialize)]
    struct Key<'a> {
        #[serde(borrow)]
        experiment_id: Cow<'a, str>,
    }
    if let Some(index) = plain_id(line).and_then(|id| manifest.operation_index(id)) {
        return Ok(Some(index));
    }
    if journal::kind(line)? != "call" {
        return Entry::parse(line).map(|_| None);
    }
    let Key { experiment_id } = parse(line)?;
    let outside =
        || format!("it is a call for {}, outside the manifest's range", excerpt(&experiment_id, 40));
    manifest.operation_index(&experiment_id).map(Some).ok_or_else(outside)
}

/// The experiment id of a call that starts and ends as llmcalc writes it. The rest is parsed when it is read.
fn plain_id(line: &[u8]) -> Option<&str> {
    let rest = line.strip_prefix(br#"{"type":"call","experiment_id":""#)?.strip_suffix(b"}]}")?;
    std::str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()
}
