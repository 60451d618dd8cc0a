//! One batch to its two Parquet files, in one pass over its records.

use std::collections::BTreeMap;
use std::path::Path;

use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::errors::ParquetError;
use rayon::prelude::*;
use twox_hash::XxHash64;

use super::contents::Contents;
use super::description::Description;
use super::details::{self, Details, Faulty, Shared};
use super::parquet::{ParquetFile, RowGroups, milliseconds};
use super::parquet_names;
use super::snapshot::{Part, Snapshot};
use super::summary::{LAYOUT, Summary};
use crate::batch::{Lines, Mode, Reader, Record};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::write_whole;
use crate::operations::Tags;
use crate::text::{counted, excerpt};

/// Smaller batches are done before anyone would look for a sign of progress.
const SLOW_FROM: u64 = 20 << 20;
/// Each part that is being converted holds its columns, so this bounds the memory.
const PARTS_AT_ONCE: usize = 6;

/// The most bytes of question and replies in the record that the card shows.
const LONGEST_EXAMPLE: usize = 1500;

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
    contents: Contents,
    example: Option<String>,
}

/// Writes the batch's files in `data/` and `details/` under `folder`.
pub(super) fn convert(
    snapshot: &Snapshot,
    description: &Description,
    folder: &Path,
    listener: &Listener,
) -> Result<Summary> {
    let (id, records) = (&snapshot.batch.id, &snapshot.records);
    let task = format!("Converting {id}");
    let progress = |done| {
        if records.length >= SLOW_FROM {
            listener(Event::Bytes { task: &task, done, total: records.length });
        }
    };
    progress(0);
    let reader = Reader::new(&snapshot.batch);
    reader.prepare();
    let shared = Shared::of(&snapshot.batch, description);
    let [data_path, details_path] = parquet_names(&snapshot.batch).map(|name| folder.join(name));
    let unwritable = |cause: ParquetError| Error::writing(&data_path, cause);
    write_whole(&data_path, |data| {
        write_whole(&details_path, |details| {
            let (mut data, data_groups) = ParquetFile::start(data, Record::COLUMNS).map_err(unwritable)?;
            let (mut details, detail_groups) =
                ParquetFile::start(details, details::columns(shared.fault.is_some())).map_err(unwritable)?;
            let mut whole = Tally::default();
            for parts in snapshot.parts.chunks(PARTS_AT_ONCE) {
                let encode = |part| encode(snapshot, &shared, &reader, part, [&data_groups, &detail_groups]);
                for encoded in parts.par_iter().map(encode).collect::<Vec<_>>() {
                    let ([data_group, details_group], tally) = encoded?;
                    data.append(data_group)
                        .and_then(|()| details.append(details_group))
                        .map_err(unwritable)?;
                    whole.absorb(tally);
                }
                progress((records.length as f64 * whole.keys.len() as f64 / snapshot.rows as f64) as u64);
            }
            let summary = whole.summary(snapshot, description, listener);
            data.finish(summary.to_note())
                .and_then(|()| details.finish(summary.to_note()))
                .map_err(unwritable)?;
            Ok(summary)
        })
    })
}

/// One part of the records as a row group of `data/` and one of `details/`.
fn encode(
    snapshot: &Snapshot,
    shared: &Shared<'_>,
    reader: &Reader<'_>,
    part: &Part,
    groups: [&RowGroups; 2],
) -> Result<([Vec<ArrowColumnChunk>; 2], Tally)> {
    let path = &snapshot.batch.path;
    let unfit = |cause| Error::failed(format!("{}: cannot convert it: {cause}", path.display()));
    let (mut data, mut details) = (groups[0].start().map_err(unfit)?, groups[1].start().map_err(unfit)?);
    let mut tally = Tally::default();
    for record in Lines::open_at(path, part.start)?.parsed(Record::parse).take(part.rows) {
        let observation = reader.observe(record?);
        let (record, operation, calls) =
            (&observation.record, shared.operation(&observation)?, observation.calls()?);
        tally.count(record, operation.as_ref().map_or(&Tags::default(), |operation| &operation.tags));
        let row = Details::of(record, operation.as_ref(), &calls, observation.faults()?, shared);
        let faulty = shared.fault.map(|fault| Faulty::of(fault, &calls));
        let cells = row.cells().chain(faulty.iter().flat_map(Faulty::cells));
        data.push(record.cells()).and_then(|()| details.push(cells)).map_err(unfit)?;
    }
    if tally.keys.len() < part.rows {
        return Err(snapshot.records.shrank());
    }
    Ok(([data.finish().map_err(unfit)?, details.finish().map_err(unfit)?], tally))
}

impl Tally {
    fn count(&mut self, record: &Record, tags: &Tags) {
        self.contents.count(&record.question, tags);
        let replies = Mode::BOTH.map(|mode| record.mode(mode).answer.map_or(0, str::len));
        if self.example.is_none()
            && (1..LONGEST_EXAMPLE.saturating_sub(record.question.len())).contains(&replies.iter().sum())
        {
            self.example = serde_json::to_string_pretty(record).ok();
        }
        self.batch_id.get_or_insert_with(|| record.batch_id.clone());
        *self.models.entry(record.model.clone()).or_default() += 1;
        let time = milliseconds(&record.timestamp);
        self.began = self.began.into_iter().chain(time).min();
        if time.is_none() {
            self.odd_times += 1;
            self.odd_time.get_or_insert_with(|| excerpt(&record.timestamp, 40));
        }
        let key = [&record.batch_id, &record.experiment_id].map(String::as_bytes);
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
        self.contents.absorb(later.contents);
        self.example = self.example.take().or(later.example);
    }

    fn summary(mut self, snapshot: &Snapshot, description: &Description, listener: &Listener) -> Summary {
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
            description: description.clone(),
            contents: self.contents,
            example: self.example,
        }
    }
}
