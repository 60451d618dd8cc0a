//! Making a batch's file of records whole again, with no call.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;

use super::record::record;
use crate::batch::{Batch, Reader, Record, Writer};
use crate::error::{Error, Result};
use crate::files;
use crate::prompt::Script;

/// Cuts off a torn last line, and puts records that are rebuilt from the journal in place of damaged lines.
/// Those lines are kept in `.local/`. Returns how many there were.
pub(crate) fn mend(batch: &Batch) -> Result<usize> {
    if batch.is_running() {
        return Ok(0);
    }
    batch.cut_torn_lines()?;
    let manifest = batch.own_manifest()?;
    let (mut recorded, mut damaged) = (HashSet::new(), 0);
    for record in batch.records()? {
        match record {
            Ok(record) => recorded.extend(manifest.operation_index(&record.experiment_id)),
            Err(_) => damaged += 1,
        }
    }
    if damaged == 0 {
        return Ok(0);
    }

    let _claim = Writer::open(batch.clone())?;
    batch.verify_operations()?;
    let (reader, script) =
        (Reader::new(batch), Script::new(&manifest.prompts, &manifest.settings, &manifest.adjustments));
    let mut rebuilt = Vec::new();
    for position in
        (0..manifest.operation_count as usize).rev().filter(|position| !recorded.contains(position))
    {
        let observation =
            reader.observe(Record { experiment_id: manifest.experiment_id(position), ..Record::default() });
        let calls = observation.calls()?;
        if let (Some(operation), None) = (observation.operation()?, script.next_step(position, &calls)) {
            rebuilt.push(record(manifest, position, operation, &calls));
        }
    }
    let is_empty = recorded.is_empty() && rebuilt.is_empty();
    let kept_path = batch.local_file("damaged");
    let kept = File::options().create(true).append(true).open(&kept_path);
    let mut kept = kept.map_err(|cause| Error::writing(&kept_path, cause))?;
    files::write_whole(&batch.path, |file| {
        let (mut lines, fail) = (batch.lines()?, |cause| Error::writing(&batch.path, cause));
        while let Some(line) = lines.next_line()? {
            if Record::parse(line).is_ok() {
                file.write_all(&[line, b"\n"].concat()).map_err(fail)?;
                continue;
            }
            kept.write_all(&[line, b"\n"].concat()).map_err(|cause| Error::writing(&kept_path, cause))?;
            if let Some(record) = rebuilt.pop() {
                files::write_json_line(file, &record).map_err(fail)?;
            }
        }
        Ok(())
    })?;
    if is_empty {
        // polars fails on an empty file.
        std::fs::remove_file(&batch.path).map_err(|cause| Error::writing(&batch.path, cause))?;
    }
    Ok(damaged)
}
