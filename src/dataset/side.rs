//! What a batch's operations and journal say about each of its records.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::jsonl::{Line, Prefix};
use crate::batch::journal::{self, Step};
use crate::batch::{Manifest, parse_line};
use crate::error::Result;
use crate::number::Number;

/// Operations are read this many at a time, and a thread keeps this many such pages. Records are
/// nearly in the order of their operations, so each page is read about once.
const PAGE: usize = 128;
const PAGES: usize = 256;

/// A batch's `operations.jsonl`, of which only the place of each line is in memory.
pub(super) struct Operations<'a> {
    file: &'a Prefix,
    /// Where each line starts, and then where the last ends.
    offsets: Vec<u64>,
}

/// One thread's view of [`Operations`].
pub(super) struct OperationReader<'a> {
    operations: &'a Operations<'a>,
    file: File,
    pages: Vec<(Option<usize>, Vec<u8>)>,
}

/// What the details take from an operation.
#[derive(Deserialize)]
pub(super) struct Known<'a> {
    #[serde(borrow)]
    pub(super) id: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) result: Cow<'a, str>,
    #[serde(default)]
    pub(super) approximate: bool,
    pub(super) tags: Option<&'a RawValue>,
}

impl<'a> Operations<'a> {
    pub(super) fn index(file: &'a Prefix) -> Result<Self> {
        let mut offsets = Vec::new();
        file.each_line(0..file.length, |line| {
            offsets.push(line.offset);
            Ok(())
        })?;
        offsets.push(file.length);
        Ok(Self { file, offsets })
    }

    pub(super) fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn reader(&self) -> Result<OperationReader<'_>> {
        let file = self.file.reader(0..0)?.into_inner();
        Ok(OperationReader { operations: self, file, pages: vec![(None, Vec::new()); PAGES] })
    }
}

impl OperationReader<'_> {
    pub(super) fn get(&mut self, index: usize) -> Result<Option<Known<'_>>> {
        let (Operations { file, offsets }, count) = (self.operations, self.operations.count());
        if index >= count {
            return Ok(None);
        }
        let page = index / PAGE;
        let start = offsets[page * PAGE];
        let (held, bytes) = &mut self.pages[page % PAGES];
        if held.replace(page) != Some(page) {
            bytes.resize((offsets[count.min((page + 1) * PAGE)] - start) as usize, 0);
            let read = self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.read_exact(bytes));
            read.map_err(|cause| file.unreadable(cause))?;
        }
        let line = &bytes[(offsets[index] - start) as usize..(offsets[index + 1] - start) as usize];
        parse_line(line).map(Some).map_err(|cause| file.damaged(offsets[index], &cause))
    }
}

/// A provider or a finish reason, shared by the calls that have it.
pub(super) type Label = Option<Arc<String>>;

/// What the calls for one question reported.
#[derive(Clone, Default)]
pub(super) struct Calls {
    pub(super) alone: Reported,
    pub(super) aided: Reported,
    pub(super) expression_finish_reason: Label,
    /// The calculator's last result, and whether it is approximate.
    pub(super) calculated: Option<(Number, bool)>,
}

/// What the calls of one mode reported.
#[derive(Clone, Default)]
pub(super) struct Reported {
    pub(super) provider: Label,
    pub(super) finish_reason: Label,
    pub(super) reasoning_tokens: Option<u32>,
}

/// What the details take from a line of the journal.
#[derive(Deserialize)]
struct CallLine<'a> {
    #[serde(borrow)]
    experiment_id: Cow<'a, str>,
    step: Step,
    #[serde(borrow)]
    reply: Option<ReplyPart<'a>>,
    #[serde(default)]
    calculations: Vec<CalculationPart>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct ReplyPart<'a> {
    #[serde(borrow)]
    finish_reason: Option<Text<'a>>,
    #[serde(borrow)]
    provider: Option<Text<'a>>,
    usage: UsagePart,
}

/// serde borrows a `Cow` only where it is the whole field.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize, Default)]
struct UsagePart {
    reasoning_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct CalculationPart {
    result: Option<Number>,
    #[serde(default)]
    approximate: bool,
}

struct Call {
    operation: usize,
    step: Step,
    reported: Reported,
    calculated: Option<(Number, bool)>,
}

/// The calls for each of the first `count` operations.
pub(super) fn calls(journal: &Prefix, manifest: &Manifest, count: usize) -> Result<Vec<Calls>> {
    let mut all = vec![Calls::default(); count];
    journal.in_parts(
        |part| calls_in(journal, part, manifest),
        |calls| {
            for call in calls.into_iter().filter(|call| call.operation < count) {
                all[call.operation].add(call);
            }
            Ok(())
        },
    )?;
    Ok(all)
}

fn calls_in(journal: &Prefix, part: Range<u64>, manifest: &Manifest) -> Result<Vec<Call>> {
    let (mut calls, mut labels, mut head) = (Vec::new(), Vec::new(), Vec::new());
    let messages = Finder::new(br#","messages":["#);
    journal.each_line(part, |Line { offset, bytes }| {
        let damaged = |cause: String| journal.damaged(offset, &cause);
        if journal::kind(bytes).map_err(damaged)? != "call" {
            return Ok(());
        }
        // The messages come last and are most of the line, so the line is first tried without them.
        head.clear();
        head.extend_from_slice(&bytes[..messages.find(bytes).unwrap_or(0)]);
        head.push(b'}');
        let short = parse_line::<CallLine>(&head).ok().filter(|line| line.reply.is_some());
        let line = short.map_or_else(|| parse_line(bytes), Ok).map_err(damaged)?;
        let reply = line.reply.unwrap_or_default();
        calls.extend(manifest.operation_index(&line.experiment_id).map(|operation| Call {
            operation,
            step: line.step,
            reported: Reported {
                provider: reply.provider.map(|text| label(&mut labels, &text.0)),
                finish_reason: reply.finish_reason.map(|text| label(&mut labels, &text.0)),
                reasoning_tokens: reply.usage.reasoning_tokens.and_then(|tokens| tokens.try_into().ok()),
            },
            calculated:
                line.calculations.into_iter().rev().find_map(|one| Some((one.result?, one.approximate))),
        }));
        Ok(())
    })?;
    Ok(calls)
}

fn label(recent: &mut Vec<Arc<String>>, text: &str) -> Arc<String> {
    recent.iter().rev().take(32).find(|label| ***label == text).cloned().unwrap_or_else(|| {
        recent.push(Arc::new(text.into()));
        recent[recent.len() - 1].clone()
    })
}

impl Calls {
    fn add(&mut self, Call { step, reported, calculated, .. }: Call) {
        match step {
            Step::LlmOnly => self.alone = reported,
            Step::Expression => {
                self.expression_finish_reason.clone_from(&reported.finish_reason);
                (self.aided, self.calculated) = (reported, calculated);
            }
            Step::FinalAnswer | Step::Native => {
                if step == Step::Native && self.expression_finish_reason.is_none() {
                    self.expression_finish_reason.clone_from(&reported.finish_reason);
                }
                self.aided.add(reported);
                self.calculated = calculated.or(self.calculated.take());
            }
        }
    }
}

impl Reported {
    fn add(&mut self, later: Self) {
        self.finish_reason = later.finish_reason;
        if let Some(tokens) = later.reasoning_tokens {
            self.reasoning_tokens = Some(self.reasoning_tokens.unwrap_or(0).saturating_add(tokens));
        }
        self.provider = match (self.provider.take(), later.provider) {
            (Some(known), Some(new)) if known != new && !known.split(", ").any(|name| name == *new) => {
                Some(Arc::new(format!("{known}, {new}")))
            }
            (known, new) => known.or(new),
        };
    }
}
