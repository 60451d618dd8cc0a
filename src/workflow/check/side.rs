//! Checking a batch of ours against its manifest, operations and journal.

use super::batch::Log;
use crate::analysis::fingerprint;
use crate::batch::journal::{Entry, Step};
use crate::batch::{Batch, JOURNAL, MANIFEST, Manifest, Mode, OPERATIONS, Record};
use crate::error::Result;
use crate::number::Number;
use crate::text::{counted, excerpt};

const RESTORE: &str = "restore the batch from a copy";

/// One operation and its record, as fingerprints.
struct Slot {
    /// Of the id, the question and the result.
    operation: [u64; 3],
    /// The line of its record, or 0.
    line: u64,
    answers: [Answer; 2],
}

/// How far the journal has borne out a record's answer.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    NoCall(u64),
    OtherReply(u64),
    /// It has, or the record has no answer.
    Settled,
}

pub(super) struct Side<'a> {
    batch: &'a Batch,
    manifest: &'a Manifest,
    slots: Vec<Slot>,
}

/// Parquet may hold no more of a result than a double does.
fn result_print(result: Option<&Number>, as_double: bool) -> u64 {
    if as_double { fingerprint(result.map(|result| result.to_f64().to_bits())) } else { fingerprint(result) }
}

impl<'a> Side<'a> {
    /// Reads the operations. `None` if they are too damaged to compare records with.
    pub(super) fn open(batch: &'a Batch, log: &mut Log) -> Result<Option<Self>> {
        let Some(manifest) = &batch.manifest else { return Ok(None) };
        if manifest.batch_id != batch.id {
            let (path, id) = (batch.side_file(MANIFEST), excerpt(&manifest.batch_id, 40));
            log.located_problem(format!(
                "{}: it is the manifest of {id}; give the batch that name again, and if that is taken, add it with `llmcalc merge`",
                path.display()
            ));
        }
        let path = batch.side_file(OPERATIONS);
        let mut fault = |cause: &str| log.located_problem(format!("{}: {cause}; {RESTORE}", path.display()));
        if let Err(cause) = path.metadata() {
            fault(&format!("cannot read it: {cause}"));
            return Ok(None);
        }
        match batch.stored_operations() {
            Ok((hash, _)) if hash == manifest.operations_sha256 => {}
            Ok(_) => fault("it has changed since the batch began, for its hash is not the manifest's"),
            Err(error) => {
                log.located_problem(error);
                return Ok(None);
            }
        }
        let mut slots = Vec::new();
        for operation in batch.operations()? {
            let Ok(operation) = operation.map_err(|error| log.located_problem(error)) else {
                return Ok(None);
            };
            let result = result_print(operation.result.stored().as_ref(), log.is_parquet);
            let operation = [fingerprint(&operation.id), fingerprint(&operation.question), result];
            slots.push(Slot { operation, line: 0, answers: [Answer::Settled; 2] });
        }
        if slots.len() as u64 != manifest.operation_count {
            let (found, expected) = (counted(slots.len(), "operation"), manifest.operation_count);
            log.located_problem(format!(
                "{}: it has {found}, and the manifest counts {expected}; {RESTORE}",
                path.display()
            ));
            return Ok(None);
        }
        Ok(Some(Self { batch, manifest, slots }))
    }

    pub(super) fn check_record(&mut self, record: &Record, log: &mut Log) {
        let manifest = self.manifest;
        for (name, found, expected) in [
            ("batch_id", &record.batch_id, &manifest.batch_id),
            ("model", &record.model, &manifest.model.name),
        ] {
            if found != expected {
                log.problem(|| {
                    format!(
                        "\"{name}\" is \"{}\", but the manifest has \"{}\"",
                        excerpt(found, 60),
                        excerpt(expected, 60)
                    )
                });
            }
        }
        if Mode::BOTH.into_iter().any(|mode| record.mode(mode).was_run() != manifest.settings.modes.has(mode))
        {
            log.problem(|| "the modes that have values are not those that the manifest names".into());
        }
        let Some(index) = manifest.operation_index(&record.experiment_id) else {
            return log.problem(|| {
                format!(
                    "\"experiment_id\" {} is outside the manifest's range",
                    excerpt(&record.experiment_id, 40)
                )
            });
        };
        let slot = &mut self.slots[index];
        let result =
            result_print(record.correct_result.as_ref().and_then(Number::stored).as_ref(), log.is_parquet);
        let found = [fingerprint(&record.operation_id), fingerprint(&record.question), result];
        for (at, name) in ["operation_id", "question", "correct_result"].into_iter().enumerate() {
            if found[at] != slot.operation[at] {
                log.problem(|| {
                    format!("\"{name}\" is not that of line {} of {OPERATIONS}; {RESTORE}", index + 1)
                });
            }
        }
        slot.line = log.line;
        slot.answers = Mode::BOTH.map(|mode| {
            record.mode(mode).answer.map_or(Answer::Settled, |answer| Answer::NoCall(fingerprint(answer)))
        });
    }

    /// Reads the journal, which a live run writes before the records, and counts what is missing.
    pub(super) fn finish(mut self, log: &mut Log) -> Result<()> {
        for entry in self.batch.journal()? {
            let Ok(Entry::Call(call)) = entry.map_err(|error| log.located_problem(error)) else { continue };
            let Some(index) = self.manifest.operation_index(&call.experiment_id) else {
                let (path, id) = (self.batch.side_file(JOURNAL), excerpt(&call.experiment_id, 40));
                log.located_problem(format!(
                    "{}: it has a call for {id}, outside the manifest's range; {RESTORE}",
                    path.display()
                ));
                continue;
            };
            let answer = &mut self.slots[index].answers[usize::from(call.step.mode() != Mode::LlmOnly)];
            if let (Answer::NoCall(print) | Answer::OtherReply(print), Some(reply)) = (*answer, &call.reply)
                && call.step != Step::Expression
            {
                *answer = if fingerprint(&*reply.content) == print {
                    Answer::Settled
                } else {
                    Answer::OtherReply(print)
                };
            }
        }
        let (mut recorded, mut without_call) = (0, 0);
        for slot in &self.slots {
            recorded += usize::from(slot.line > 0);
            log.line = slot.line;
            for (answer, name) in slot.answers.iter().zip(["llm_only_answer", "llm_with_calculator_answer"]) {
                match answer {
                    Answer::OtherReply(_) => {
                        log.problem(|| format!("\"{name}\" is not the reply in {JOURNAL}; {RESTORE}"))
                    }
                    Answer::NoCall(_) => without_call += 1,
                    Answer::Settled => {}
                }
            }
        }
        if without_call > 0 {
            log.warning(&format!("{JOURNAL} lacks the calls behind {}", counted(without_call, "answer")));
        }
        if recorded < self.slots.len() {
            let total = counted(self.slots.len(), "record");
            log.warning(&format!(
                "it is unfinished, with {recorded} of {total}; `llmcalc resume` finishes it"
            ));
        }
        Ok(())
    }
}
