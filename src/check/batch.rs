//! Checking a batch, a record at a time.

use std::collections::HashMap;

use super::log::{Checked, Log};
use super::record;
use super::side_files::SideFiles;
use crate::batch::{Batch, Record};
use crate::error::Result;
use crate::text::excerpt;
use crate::text::fingerprint;

/// Checks the schema, the ids and the differences, and the side files if there are any.
pub(super) fn check(batch: &Batch, name: &str) -> Result<Checked> {
    let mut log = Log::new(name, batch);
    let mut side_files = SideFiles::open(batch, &mut log)?;
    let (mut keys, mut batch_id, mut records) = (HashMap::new(), None, 0);
    let (mut lines, mut line) = (batch.lines()?, Vec::new());
    while let Some(next) = lines.next_line()? {
        next.clone_into(&mut line);
        (records, log.line) = (records + 1, lines.position().line);
        let Some(record) = record::check_line(&line, &mut log) else { continue };
        record::check_values(&record, &mut log);
        check_key(&record, &mut keys, &mut log);
        if let Some(side_files) = &mut side_files {
            side_files.check_record(record, &mut log)?;
        } else if *batch_id.get_or_insert_with(|| record.batch_id.clone()) != record.batch_id {
            log.deviation("batch id", || {
                format!("\"batch_id\" is \"{}\", unlike the first record's", excerpt(&record.batch_id, 40))
            });
        }
    }
    if lines.torn() {
        log.line = lines.position().line;
        log.warning_here("the last line is cut short, as it is while a run writes it or after one was killed; readers pass over it");
    }
    match side_files {
        Some(side_files) => side_files.finish(&mut log),
        None if records == 0 && !log.ours => log.warning("it has no record"),
        None => {}
    }
    Ok(log.finish(records))
}

/// `keys` has, for each key so far, its line and what it was about.
fn check_key(record: &Record, keys: &mut HashMap<u64, (u64, u64)>, log: &mut Log) {
    let about = fingerprint((&record.model, &record.operation_id, &record.question, &record.timestamp));
    let key = fingerprint((&record.batch_id, &record.experiment_id));
    let Some((first, earlier)) = keys.insert(key, (log.line, about)) else { return };
    let (id, unit) = (excerpt(&record.experiment_id, 40), if log.is_parquet { "row" } else { "line" });
    if earlier == about {
        log.problem(|| {
            format!("\"experiment_id\" {id} is a duplicate of the record on {unit} {first}; remove one")
        });
    } else {
        log.deviation("restarted ids", || format!("\"experiment_id\" {id} is used on {unit} {first} too"));
    }
}
