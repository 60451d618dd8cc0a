//! One batch to its two Parquet files, in one pass over its records.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::errors::ParquetError;
use twox_hash::XxHash64;

use super::columns::{
    ANSWERS, BATCH_ID, CALCULATOR_RESULT, CORRECT_RESULT, DETAIL, DIFFERENCE, EXPERIMENT_ID, Kind, MODEL,
    OPERATION_ID, RECORD, TIMESTAMP,
};
use super::scan::{Cell, Row, Scanner, milliseconds};
use super::side::{self, Calls, Known, Label, Operations, Reported};
use super::snapshot::Snapshot;
use super::summary::{LAYOUT, Summary};
use super::table::{Group, Groups, Table};
use super::{DATA, DETAILS, parquet_name};
use crate::batch::Manifest;
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::write_whole;
use crate::reply::{LAST_VERSION, Rule, extract};
use crate::text::{counted, excerpt};

/// Smaller batches are done before anyone would look for a sign of progress.
const SLOW_FROM: u64 = 20 << 20;

/// What the threads share.
struct Conversion<'a> {
    snapshot: &'a Snapshot,
    manifest: Option<&'a Manifest>,
    settings_id: Option<String>,
    operations: Option<Operations<'a>>,
    calls: Vec<Calls>,
}

/// A row group of each file.
struct Part {
    data: Vec<ArrowColumnChunk>,
    details: Vec<ArrowColumnChunk>,
    tally: Tally,
    end: u64,
}

/// What is learnt about the rows on the way.
#[derive(Default)]
struct Tally {
    batch_id: Option<String>,
    models: BTreeMap<String, u64>,
    began: Option<i64>,
    odd_times: u64,
    odd_time: Option<String>,
    /// A hash of each row's key.
    keys: Vec<u64>,
}

/// Writes the batch's files in `data/` and `details/` under `folder`.
pub(super) fn convert(snapshot: &Snapshot, folder: &Path, listener: &Listener) -> Result<Summary> {
    let (id, records) = (&snapshot.batch.id, &snapshot.records);
    let task = format!("Converting {id}");
    let progress = |done| {
        if records.length >= SLOW_FROM {
            listener(Event::Bytes { task: &task, done, total: records.length });
        }
    };
    progress(0);
    let conversion = Conversion::prepare(snapshot)?;
    let [data_path, details_path] = [DATA, DETAILS].map(|table| folder.join(parquet_name(table, id)));
    let unwritable = |cause: ParquetError| Error::writing(&data_path, cause);
    write_whole(&data_path, |data| {
        write_whole(&details_path, |details| {
            let (mut data, data_groups) = Table::start(data, &RECORD).map_err(unwritable)?;
            let (mut details, detail_groups) = Table::start(details, &DETAIL).map_err(unwritable)?;
            let mut tally = Tally::default();
            records.in_parts(
                |part| conversion.part(part, &data_groups, &detail_groups),
                |part| {
                    if !part.tally.keys.is_empty() {
                        data.append(part.data)
                            .and_then(|()| details.append(part.details))
                            .map_err(unwritable)?;
                    }
                    tally.absorb(part.tally);
                    progress(part.end);
                    Ok(())
                },
            )?;
            let summary = tally.summary(snapshot, listener);
            data.finish(summary.to_note())
                .and_then(|()| details.finish(summary.to_note()))
                .map_err(unwritable)?;
            Ok(summary)
        })
    })
}

impl<'a> Conversion<'a> {
    fn prepare(snapshot: &'a Snapshot) -> Result<Self> {
        let manifest = snapshot.batch.manifest.as_ref();
        let operations = snapshot.operations.as_ref().map(Operations::index).transpose()?;
        let count = operations.as_ref().map_or(snapshot.rows as usize, Operations::count);
        let journal = snapshot.journal.as_ref().zip(manifest);
        let calls = journal.map(|(journal, manifest)| side::calls(journal, manifest, count)).transpose()?;
        let settings_id = manifest.map(Manifest::settings_id);
        Ok(Self { snapshot, manifest, settings_id, operations, calls: calls.unwrap_or_default() })
    }

    fn part(&self, part: Range<u64>, data: &Groups, details: &Groups) -> Result<Part> {
        let (records, end) = (&self.snapshot.records, part.end);
        let unfit = |cause| Error::failed(format!("{}: cannot convert it: {cause}", records.path.display()));
        let (mut data, mut details) = (data.start().map_err(unfit)?, details.start().map_err(unfit)?);
        let mut operations = self.operations.as_ref().map(Operations::reader).transpose()?;
        let (mut scanner, mut tally, no_calls) = (Scanner::default(), Tally::default(), Calls::default());
        records.each_line(part, |line| {
            let row = scanner.row(line.bytes).map_err(|cause| records.damaged(line.offset, &cause))?;
            let time = row[TIMESTAMP].text().and_then(milliseconds);
            tally.count(&row, time);
            push_record(&mut data, &row, time);

            let index =
                self.manifest.and_then(|manifest| manifest.operation_index(row[EXPERIMENT_ID].text()?));
            let known =
                operations.as_mut().zip(index).map(|(reader, index)| reader.get(index)).transpose()?;
            let known = known.flatten().filter(|known| Some(&*known.id) == row[OPERATION_ID].text());
            let calls = index.and_then(|index| self.calls.get(index)).unwrap_or(&no_calls);
            self.push_details(&mut details, &row, known.as_ref(), calls);
            data.end_row().and_then(|()| details.end_row()).map_err(unfit)
        })?;
        Ok(Part {
            data: data.finish().map_err(unfit)?,
            details: details.finish().map_err(unfit)?,
            tally,
            end,
        })
    }

    /// The cells of [`DETAIL`], in its order.
    fn push_details(&self, details: &mut Group, row: &Row<'_>, known: Option<&Known<'_>>, calls: &Calls) {
        let computed = &row[CALCULATOR_RESULT];
        let calculated = calls.calculated.as_ref().filter(|(exact, _)| exact.nearest() == computed.double());
        // A record has every digit of a number, unless the number has no end or is out of range.
        let fuller =
            calculated.filter(|(exact, _)| exact.to_i64().is_none()).map(|(exact, _)| exact.to_string());
        let reasoning = |mode: &Reported| mode.reasoning_tokens.map(i64::from);

        details.text(row[BATCH_ID].text());
        details.text(row[EXPERIMENT_ID].text());
        details.text(known.map(|known| &*known.result).or(row[CORRECT_RESULT].text()));
        for (answer, result) in ANSWERS {
            details.text(self.last_number(&row[answer], &row[result]).as_deref());
        }
        details.text(fuller.as_deref().or(computed.text()));
        details.text(row[DIFFERENCE].text());
        details.flag(known.map(|known| known.approximate));
        details.flag(calculated.map(|(_, approximate)| *approximate));
        details.text(known.and_then(|known| known.tags).map(|tags| tags.get()));
        details.text(text(&calls.alone.provider));
        details.text(text(&calls.alone.finish_reason));
        details.integer(reasoning(&calls.alone));
        details.text(text(&calls.aided.provider));
        details.text(text(&calls.expression_finish_reason));
        details.text(text(&calls.aided.finish_reason));
        details.integer(reasoning(&calls.aided));
        details.text(self.settings_id.as_deref());
        details.text(self.manifest.and_then(|manifest| manifest.retry_of.as_deref()));
    }

    /// The digits of a reply's last number. The record has null for one beyond a double's range.
    fn last_number<'r>(&self, answer: &Cell<'_>, result: &'r Cell<'_>) -> Option<Cow<'r, str>> {
        result.text().map(Cow::Borrowed).or_else(|| {
            self.manifest.filter(|manifest| manifest.last_number_version == LAST_VERSION)?;
            let number = extract(Rule::Last, answer.text()?, None)?;
            number.nearest().is_none().then(|| number.to_string().into())
        })
    }
}

fn text(label: &Label) -> Option<&str> {
    label.as_deref().map(String::as_str)
}

fn push_record(data: &mut Group, row: &Row<'_>, time: Option<i64>) {
    for (column, cell) in RECORD.iter().zip(row) {
        match (column.kind, cell) {
            (Kind::Time, _) => data.integer(time),
            (Kind::Result | Kind::Measure, _) => data.double(cell.double()),
            (Kind::Count, Cell::Count(count)) => data.integer(Some(*count)),
            (Kind::Count, _) => data.integer(None),
            _ => data.text(cell.text()),
        }
    }
}

impl Tally {
    fn count(&mut self, row: &Row<'_>, time: Option<i64>) {
        let text = |column: usize| row[column].text().unwrap_or_default();
        self.batch_id.get_or_insert_with(|| text(BATCH_ID).into());
        match self.models.get_mut(text(MODEL)) {
            Some(rows) => *rows += 1,
            None => _ = self.models.insert(text(MODEL).into(), 1),
        }
        self.began = self.began.into_iter().chain(time).min();
        if time.is_none() {
            self.odd_times += 1;
            self.odd_time.get_or_insert_with(|| excerpt(text(TIMESTAMP), 40));
        }
        let key = [BATCH_ID, EXPERIMENT_ID].map(|column| text(column).as_bytes());
        self.keys.push(key.into_iter().fold(0, XxHash64::oneshot));
    }

    fn absorb(&mut self, later: Self) {
        self.batch_id = self.batch_id.take().or(later.batch_id);
        for (model, rows) in later.models {
            *self.models.entry(model).or_default() += rows;
        }
        self.began = self.began.into_iter().chain(later.began).min();
        self.odd_times += later.odd_times;
        self.odd_time = self.odd_time.take().or(later.odd_time);
        self.keys.extend(later.keys);
    }

    fn summary(mut self, snapshot: &Snapshot, listener: &Listener) -> Summary {
        let warn =
            |text: String| listener(Event::Warning(&format!("{}: {text}", snapshot.records.path.display())));
        if let Some(example) = &self.odd_time {
            let count = counted(self.odd_times, "timestamp");
            warn(format!(
                "{count} such as \"{example}\" cannot be read; that cell is null in the Parquet, and kept in the raw batch"
            ));
        }
        self.keys.sort_unstable();
        let repeats = self.keys.windows(2).filter(|pair| pair[0] == pair[1]).count();
        if repeats > 0 {
            let count = counted(repeats, "record");
            warn(format!(
                "the batch_id and experiment_id of {count} are an earlier record's too; match its data and details by position, not by a join"
            ));
        }
        Summary {
            layout: LAYOUT,
            fingerprint: snapshot.fingerprint.clone(),
            batch_id: self.batch_id.unwrap_or_default(),
            models: self.models,
            began: self.began,
            manifest: snapshot.batch.manifest.clone(),
        }
    }
}
