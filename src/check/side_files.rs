//! Checking a batch of ours against its manifest, operations and journal.

use std::collections::HashSet;

use super::log::Log;
use crate::batch::journal::Step;
use crate::batch::{Batch, JOURNAL, MANIFEST, Manifest, Mode, OPERATIONS, Reader, Record};
use crate::error::Result;
use crate::number::Number;
use crate::text::{counted, excerpt};

const RESTORE: &str = "restore the batch from a copy";

pub(super) struct SideFiles<'a> {
    reader: Reader<'a>,
    manifest: &'a Manifest,
    /// The indices of the operations that have a record.
    recorded: HashSet<usize>,
    answers_without_call: usize,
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
        if let Err(error) = batch.verify_operations() {
            log.located_problem(error);
            return Ok(None);
        }
        let (reader, damage) = Reader::tolerant(batch)?;
        damage.into_iter().for_each(|message| log.located_problem(message));
        Ok(Some(Self { reader, manifest, recorded: HashSet::new(), answers_without_call: 0 }))
    }

    pub(super) fn check_record(&mut self, record: Record, log: &mut Log) -> Result<()> {
        let (manifest, observation) = (self.manifest, self.reader.observe(record));
        let record = &observation.record;
        for (name, found, expected) in [
            ("batch_id", &record.batch_id, &manifest.batch_id),
            ("model", &record.model, &manifest.model.name),
        ] {
            if found != expected {
                let [found, expected] = [found, expected].map(|text| excerpt(text, 60));
                log.problem(|| format!("\"{name}\" is \"{found}\", but the manifest has \"{expected}\""));
            }
        }
        if Mode::BOTH.into_iter().any(|mode| record.mode(mode).was_run() != manifest.settings.modes.has(mode))
        {
            log.problem(|| "the modes that have values are not those that the manifest names".into());
        }
        let Some((index, operation)) = observation.index.zip(observation.operation()?) else {
            let id = excerpt(&record.experiment_id, 40);
            log.problem(|| format!("\"experiment_id\" {id} is outside the manifest's range"));
            return Ok(());
        };
        self.recorded.insert(index);
        let results = [record.correct_result.as_ref().and_then(Number::stored), operation.result.stored()];
        // Parquet may hold no more of a result than a double does.
        let doubles = results.each_ref().map(|result| result.as_ref().map(Number::to_f64));
        for (name, agrees) in [
            ("operation_id", record.operation_id == operation.id),
            ("question", record.question == operation.question),
            ("correct_result", results[0] == results[1] || (log.is_parquet && doubles[0] == doubles[1])),
        ] {
            if !agrees {
                log.problem(|| {
                    format!("\"{name}\" is not that of line {} of {OPERATIONS}; {RESTORE}", index + 1)
                });
            }
        }
        let Ok(calls) = observation.calls().map_err(|error| log.located_problem(error)) else {
            return Ok(());
        };
        for (mode, name) in Mode::BOTH.into_iter().zip(["llm_only_answer", "llm_with_calculator_answer"]) {
            let Some(answer) = record.mode(mode).answer else { continue };
            let mut answering =
                calls.iter().filter(|call| call.step.mode() == mode && call.step != Step::Expression);
            match answering
                .next_back()
                .and_then(|call| call.reply.as_ref())
                .filter(|reply| reply.tool_calls.is_empty())
            {
                Some(reply) if reply.content == answer => {}
                Some(_) => log.problem(|| format!("\"{name}\" is not the reply in {JOURNAL}; {RESTORE}")),
                None => self.answers_without_call += 1,
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, log: &mut Log) {
        if self.answers_without_call > 0 {
            log.warning(&format!(
                "{JOURNAL} lacks the calls behind {}",
                counted(self.answers_without_call, "answer")
            ));
        }
        let (recorded, total) = (self.recorded.len() as u64, self.manifest.operation_count);
        if recorded < total {
            let total = counted(total, "record");
            log.warning(&format!(
                "it is unfinished, with {recorded} of {total}; `llmcalc resume` finishes it"
            ));
        }
    }
}
