//! Checking a batch, a record at a time.

use std::collections::HashMap;

use super::side::Side;
use super::{Checked, Content, record};
use crate::analysis::fingerprint;
use crate::batch::{Lines, Record};
use crate::dataset::Source;
use crate::error::Result;
use crate::operations::Findings;
use crate::text::excerpt;

/// What a check has found so far, and where it is.
pub(super) struct Log<'a> {
    name: &'a str,
    /// Whether the batch has llmcalc's side files, and so is held to the letter of the format.
    pub(super) ours: bool,
    pub(super) is_parquet: bool,
    /// The line or row being checked.
    pub(super) line: u64,
    problems: Findings,
    warnings: Vec<String>,
    /// Each kind of deviation with its first message, and how often it was taken.
    deviations: Vec<(&'static str, String, u64)>,
}

impl Log<'_> {
    fn place(&self) -> String {
        format!("{}{}{}", self.name, if self.is_parquet { ": row " } else { ":" }, self.line)
    }

    pub(super) fn problem(&mut self, message: impl FnOnce() -> String) {
        let place = self.place();
        self.problems.add(|| format!("{place}: {}", message()));
    }

    /// A problem whose message names its own place.
    pub(super) fn located_problem(&mut self, message: impl ToString) {
        self.problems.add(|| message.to_string());
    }

    pub(super) fn warning(&mut self, message: &str) {
        self.warnings.push(format!("{}: {message}", self.name));
    }

    /// What llmcalc never writes and other programs may: a problem in our batches, and in theirs
    /// one warning for each `kind`.
    pub(super) fn deviation(&mut self, kind: &'static str, message: impl FnOnce() -> String) {
        if self.ours {
            self.problem(message);
        } else if let Some((.., count)) = self.deviations.iter_mut().find(|(known, ..)| *known == kind) {
            *count += 1;
        } else {
            self.deviations.push((kind, format!("{}: {}", self.place(), message()), 1));
        }
    }

    fn finish(mut self, records: u64) -> Checked {
        let deviations = self.deviations.into_iter().map(|(_, first, count)| match count {
            1 => first,
            _ => format!("{first} (and {} more like it)", count - 1),
        });
        self.warnings.splice(..0, deviations);
        let (content, problems) =
            (Content::Batch { records, has_side_files: self.ours }, self.problems.into_messages("problems"));
        Checked { name: self.name.into(), content, problems, warnings: self.warnings }
    }
}

/// Checks the schema, the ids and the differences, and the side files if there are any.
pub(super) fn check(source: &Source, name: &str) -> Result<Checked> {
    let mut log = Log {
        name,
        ours: source.side.is_some(),
        is_parquet: source.is_parquet(),
        line: 0,
        problems: Findings::default(),
        warnings: Vec::new(),
        deviations: Vec::new(),
    };
    let mut side = source.side.as_ref().map(|batch| Side::open(batch, &mut log)).transpose()?.flatten();
    let (mut keys, mut batch_id) = (HashMap::new(), None);
    let mut take = |record: &Record, log: &mut Log| {
        record::check_values(record, log);
        check_key(record, &mut keys, log);
        if let Some(side) = &mut side {
            side.check_record(record, log);
        } else if *batch_id.get_or_insert_with(|| record.batch_id.clone()) != record.batch_id {
            log.deviation("batch id", || {
                format!("\"batch_id\" is \"{}\", unlike the first record's", excerpt(&record.batch_id, 40))
            });
        }
    };
    let mut records = 0;
    if source.is_parquet() {
        for record in source.records()? {
            records += 1;
            log.line = records;
            match record {
                Ok(record) => take(&record, &mut log),
                Err(error) => log.located_problem(error),
            }
        }
    } else {
        let (mut lines, mut line) = (Lines::open(&source.path)?, Vec::new());
        while let Some(next) = lines.next_line()? {
            next.clone_into(&mut line);
            (records, log.line) = (records + 1, lines.number());
            if let Some(record) = record::check_line(&line, &mut log) {
                take(&record, &mut log);
            }
        }
        if lines.torn() {
            log.line = lines.number();
            let message =
                "the last line is cut short, as it is while a run writes it or after one was killed";
            log.warnings.push(format!("{}: {message}; readers pass over it", log.place()));
        }
    }
    match side {
        Some(side) => side.finish(&mut log)?,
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
