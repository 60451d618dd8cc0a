//! Checking a batch. Each record is examined alone, on any core, and the findings are taken in order.

use std::collections::HashMap;

use rayon::prelude::*;

use super::log::{Checked, Log, Remarks};
use super::record::{self, Standard};
use super::side_files::{Comparison, SideFiles};
use crate::batch::{Batch, Lines};
use crate::error::Result;
use crate::text::excerpt;
use crate::text::fingerprint;

/// A chunk of lines, which is read while the last is examined, ends at either of these.
const CHUNK_BYTES: usize = 4 << 20;
const CHUNK_LINES: usize = 2048;

/// What one line shows by itself.
struct Examined {
    line: u64,
    remarks: Remarks,
    /// `None` if it is no record.
    key: Option<Key>,
    comparison: Comparison,
}

struct Key {
    batch_id: String,
    experiment_id: String,
    /// A hash of what the record is about.
    about: u64,
}

/// Checks the schema, the ids and the differences, and the side files if there are any.
pub(super) fn check(batch: &Batch, name: &str) -> Result<Checked> {
    let standard = Standard { is_ours: batch.manifest.is_some(), is_parquet: batch.is_parquet() };
    let mut log = Log::new(name, batch);
    let side_files = SideFiles::open(batch, &mut log)?;
    let mut keys =
        Keys { standard, compares_batch_ids: side_files.is_none(), batch_id: None, seen: HashMap::new() };
    let (mut records, mut recorded, mut answers_without_call) = (0, Vec::new(), 0);
    let mut lines = batch.lines()?;
    let mut chunk = read_chunk(&mut lines)?;
    while !chunk.is_empty() {
        let examine = |(line, bytes): &(u64, Vec<u8>)| examine(*line, bytes, standard, side_files.as_ref());
        let (next, examined) =
            rayon::join(|| read_chunk(&mut lines), || chunk.par_iter().map(examine).collect::<Vec<_>>());
        for examined in examined {
            let Examined { line, mut remarks, key, comparison } = examined?;
            if let Some(key) = key {
                keys.check(key, line, &mut remarks);
            }
            log.add(line, remarks);
            log.add(line, comparison.remarks);
            records += 1;
            recorded.extend(comparison.index);
            answers_without_call += comparison.answers_without_call;
        }
        chunk = next?;
    }
    if lines.torn() {
        log.warning_at(lines.position().line, "the last line is cut short, as it is while a run writes it or after one was killed; readers pass over it");
    }
    match side_files {
        Some(side_files) => side_files.finish(recorded, answers_without_call, &mut log),
        None if records == 0 && !standard.is_ours => log.warning("it has no record"),
        None => {}
    }
    Ok(log.finish(records))
}

/// The next lines, each with its number.
fn read_chunk(lines: &mut Lines) -> Result<Vec<(u64, Vec<u8>)>> {
    let (mut chunk, mut bytes) = (Vec::new(), 0);
    while bytes < CHUNK_BYTES
        && chunk.len() < CHUNK_LINES
        && let Some(line) = lines.next_line()?.map(<[u8]>::to_vec)
    {
        bytes += line.len();
        chunk.push((lines.position().line, line));
    }
    Ok(chunk)
}

fn examine(line: u64, bytes: &[u8], standard: Standard, side_files: Option<&SideFiles>) -> Result<Examined> {
    let mut remarks = Remarks::default();
    let Some(record) = record::check_line(bytes, standard, &mut remarks) else {
        return Ok(Examined { line, remarks, key: None, comparison: Comparison::default() });
    };
    record::check_values(&record, standard, &mut remarks);
    let key = Key {
        batch_id: record.batch_id.clone(),
        experiment_id: record.experiment_id.clone(),
        about: fingerprint((&record.model, &record.operation_id, &record.question, &record.timestamp)),
    };
    let comparison = side_files.map(|side_files| side_files.compare(record)).transpose()?;
    Ok(Examined { line, remarks, key: Some(key), comparison: comparison.unwrap_or_default() })
}

/// The keys of the records so far.
struct Keys {
    standard: Standard,
    /// With side files, each is compared with the manifest's instead.
    compares_batch_ids: bool,
    /// The first record's.
    batch_id: Option<String>,
    /// By a hash of each key, its last line and what that was about.
    seen: HashMap<u64, (u64, u64)>,
}

impl Keys {
    fn check(&mut self, Key { batch_id, experiment_id, about }: Key, line: u64, remarks: &mut Remarks) {
        if let Some((first, earlier)) =
            self.seen.insert(fingerprint((&batch_id, &experiment_id)), (line, about))
        {
            let (id, unit) =
                (excerpt(&experiment_id, 40), if self.standard.is_parquet { "row" } else { "line" });
            if earlier == about {
                remarks.problem(format!(
                    "\"experiment_id\" {id} is a duplicate of the record on {unit} {first}; remove one"
                ));
            } else {
                remarks.deviation(
                    "restarted ids",
                    format!("\"experiment_id\" {id} is used on {unit} {first} too"),
                );
            }
        }
        if self.compares_batch_ids && *self.batch_id.get_or_insert_with(|| batch_id.clone()) != batch_id {
            let id = excerpt(&batch_id, 40);
            remarks.deviation("batch id", format!("\"batch_id\" is \"{id}\", unlike the first record's"));
        }
    }
}
