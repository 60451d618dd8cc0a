//! Checking a batch of ours against its manifest, operations and journal.

use super::log::{Log, Remarks};
use crate::batch::journal;
use crate::batch::{Batch, JOURNAL, MANIFEST, Manifest, Mode, OPERATIONS, Reader, Record};
use crate::error::Result;
use crate::number::Number;
use crate::text::{counted, excerpt};

const RESTORE: &str = "restore the batch from a copy";

pub(super) struct SideFiles<'a> {
    reader: Reader<'a>,
    manifest: &'a Manifest,
    is_parquet: bool,
}

/// What the side files say of one record.
#[derive(Default)]
pub(super) struct Comparison {
    pub(super) remarks: Remarks,
    /// Of its operation.
    pub(super) index: Option<usize>,
    pub(super) answers_without_call: usize,
}

impl<'a> SideFiles<'a> {
    /// `None` if there are none, or the operations are too damaged to compare records with.
    pub(super) fn open(batch: &'a Batch, log: &mut Log) -> Result<Option<Self>> {
        let Some(manifest) = &batch.manifest else { return Ok(None) };
        if manifest.batch_id != batch.id {
            let (path, id) = (batch.side_file(MANIFEST), excerpt(&manifest.batch_id, 40));
            log.located_problem(format!(
                "{}: it is the manifest of {id}; give the batch that name again, and if that is taken, add it with `llmcalc merge`",
                path.display()
            ));
        }
        let (verified, opened) = rayon::join(|| batch.verify_operations(), || Reader::tolerant(batch));
        if let Err(error) = verified {
            log.located_problem(error);
            return Ok(None);
        }
        let (reader, damage) = opened?;
        damage.into_iter().for_each(|message| log.located_problem(message));
        Ok(Some(Self { reader, manifest, is_parquet: batch.is_parquet() }))
    }

    pub(super) fn compare(&self, record: Record) -> Result<Comparison> {
        let mut found = Comparison::default();
        let remarks = &mut found.remarks;
        let (manifest, observation) = (self.manifest, self.reader.observe(record));
        let record = &observation.record;
        for (name, own, expected) in [
            ("batch_id", &record.batch_id, &manifest.batch_id),
            ("model", &record.model, &manifest.model.name),
        ] {
            if own != expected {
                let [own, expected] = [own, expected].map(|text| excerpt(text, 60));
                remarks.problem(format!("\"{name}\" is \"{own}\", but the manifest has \"{expected}\""));
            }
        }
        if Mode::BOTH.into_iter().any(|mode| record.mode(mode).was_run() != manifest.settings.modes.has(mode))
        {
            remarks.problem("the modes that have values are not those that the manifest names");
        }
        let Some((index, operation)) = observation.index.zip(observation.operation()?) else {
            let id = excerpt(&record.experiment_id, 40);
            remarks.problem(format!("\"experiment_id\" {id} is outside the manifest's range"));
            return Ok(found);
        };
        found.index = Some(index);
        let results = [record.correct_result.as_ref().and_then(Number::stored), operation.result.stored()];
        // Parquet may hold no more of a result than a double does.
        let doubles = results.each_ref().map(|result| result.as_ref().map(Number::to_f64));
        for (name, agrees) in [
            ("operation_id", record.operation_id == operation.id),
            ("question", record.question == operation.question),
            ("correct_result", results[0] == results[1] || (self.is_parquet && doubles[0] == doubles[1])),
        ] {
            if !agrees {
                remarks.problem(format!(
                    "\"{name}\" is not that of line {} of {OPERATIONS}; {RESTORE}",
                    index + 1
                ));
            }
        }
        let Ok(calls) = observation.calls().map_err(|error| remarks.located_problem(error)) else {
            return Ok(found);
        };
        for (mode, name) in Mode::BOTH.into_iter().zip(["llm_only_answer", "llm_with_calculator_answer"]) {
            let Some(answer) = record.mode(mode).answer else { continue };
            match journal::answer(&calls, mode) {
                Some(reply) if reply == answer => {}
                Some(_) => remarks.problem(format!("\"{name}\" is not the reply in {JOURNAL}; {RESTORE}")),
                None => found.answers_without_call += 1,
            }
        }
        Ok(found)
    }

    /// `recorded` has the index of each record's operation.
    pub(super) fn finish(self, mut recorded: Vec<usize>, answers_without_call: usize, log: &mut Log) {
        recorded.sort_unstable();
        recorded.dedup();
        if answers_without_call > 0 {
            log.warning(&format!(
                "{JOURNAL} lacks the calls behind {}",
                counted(answers_without_call, "answer")
            ));
        }
        let total = self.manifest.operation_count as usize;
        if recorded.len() < total {
            // No record has led to these calls, and a resume will read them.
            for index in (0..total).filter(|index| recorded.binary_search(index).is_err()) {
                if let Err(error) = self.reader.calls(index) {
                    log.located_problem(error);
                }
            }
            let (count, total) = (recorded.len(), counted(total, "record"));
            log.warning(&format!("it is unfinished, with {count} of {total}; `llmcalc resume` finishes it"));
        }
    }
}
