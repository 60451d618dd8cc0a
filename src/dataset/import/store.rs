//! Adding a log's answers to a folder, as a batch for each model and sample.
//!
//! An earlier import with the same reply to every question that it shares with the log is of the same run, so its
//! answers are not added again. That holds however the log was renamed, converted or continued.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use chrono::Utc;

use super::{Log, Logged};
use crate::batch::journal::{Call, Entry, Step};
use crate::batch::{
    Batch, Calculator, Catalog, Folder, Keys, Local, Manifest, Mode, Modes, Origin, Prompts, QuestionKey,
    Reader, SentTags, Settings, Turn, hash_operations, timestamp,
};
use crate::error::{Error, Result};
use crate::model::{Backend, ErrorCode, Identity};
use crate::operations::{Operation, positional_id, repeats};
use crate::run::{Ids, record};
use crate::{files, prompt};

/// A batch that has answers of a log.
pub(crate) struct Imported {
    pub(crate) batch_id: String,
    pub(crate) path: PathBuf,
    pub(crate) model: String,
    /// Whether this import made it.
    pub(crate) is_new: bool,
    /// How many of its results the log has changed.
    pub(crate) corrected: usize,
    /// The `experiment_id` of each of those answers, with the verdicts of the tool's scorers.
    pub(crate) answers: Vec<(String, Vec<(String, bool)>)>,
}

pub(crate) fn store(mut log: Log, folder: &Path) -> Result<Vec<Imported>> {
    // A model's further reply to one question is a further sample.
    let mut counts = HashMap::<_, u32>::new();
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for answer in std::mem::take(&mut log.answers) {
        let Logged { model, operation, .. } = &answer;
        let count =
            counts.entry((model.clone(), operation.question.clone(), operation.result.clone())).or_default();
        parts.entry((model.clone().unwrap_or_default(), *count)).or_default().push(answer);
        *count += 1;
    }
    let mut imported = Vec::new();
    for ((model, sample), answers) in parts {
        let manifest = draft(&log, model, sample, &answers);
        imported.extend(store_part(manifest, answers, &mut Folder::lock(folder)?)?);
    }
    Ok(imported)
}

fn draft(log: &Log, model: String, sample: u32, answers: &[Logged]) -> Manifest {
    // The prompt is known if all questions were sent in the same words.
    let mut wordings = answers.iter().map(|Logged { operation, call, .. }| {
        let turns = call.messages.iter().map(|message| Turn {
            role: message.role.clone(),
            content: message.content.replace(&operation.question, "{question}"),
        });
        Vec::from_iter(turns)
    });
    let first = wordings.next().filter(|first| wordings.all(|other| other == *first));
    let prompts =
        Prompts { name: log.origin.tool.clone(), llm_only: first.unwrap_or_default(), ..prompt::plain() };
    let settings = Settings {
        modes: Modes::LlmOnly,
        calculator: Calculator::TwoStep,
        max_rounds: 1,
        fault: None,
        fault_seed: None,
        sampling: log.sampling.clone(),
    };
    // An old log must not pass for the newest word on a question's result.
    let created = log.time.unwrap_or_else(Utc::now).min(Utc::now());
    Manifest {
        uuid: uuid::Uuid::new_v4(),
        created: timestamp(created),
        source: Some(Origin { sample, ..log.origin.clone() }),
        tags: log.tags.clone(),
        ..Manifest::new(Backend::Imported, Identity::named(model), settings, prompts)
    }
}

fn store_part(manifest: Manifest, answers: Vec<Logged>, folder: &mut Folder) -> Result<Vec<Imported>> {
    let catalog = Catalog::of(folder.batches())?;
    let setup = |manifest: &Manifest| {
        (manifest.source.as_ref().map(|origin| origin.sample), catalog.setup(manifest, Mode::LlmOnly))
    };
    let (sent, wanted) = (SentTags::new(), setup(&manifest));
    let mut keys = Keys::new(&sent);
    let mut lacking: Vec<_> =
        answers.into_iter().map(|answer| (keys.next(&answer.operation), answer)).collect();
    let mut imported = Vec::new();
    for batch in folder.batches() {
        if batch.manifest.as_ref().is_some_and(|earlier| earlier.source.is_some() && setup(earlier) == wanted)
        {
            imported.extend(take_known(batch, &mut lacking)?);
        }
    }
    if !lacking.is_empty() {
        imported.push(add(
            manifest,
            lacking.into_iter().map(|(_, answer)| answer).collect(),
            &catalog,
            folder,
        )?);
    }
    Ok(imported)
}

/// Takes out of `answers` those that `batch` has, if it is of the same run. Where the log now gives another
/// result, an edition says so.
fn take_known(batch: &Batch, answers: &mut Vec<(QuestionKey, Logged)>) -> Result<Option<Imported>> {
    write_records(batch)?;
    let (manifest, reader, sent) = (batch.own_manifest()?, Reader::new(batch), SentTags::new());
    let catalog = Catalog::of(std::slice::from_ref(batch))?;
    let mut held = HashMap::new();
    for (index, (own, described)) in batch.operations()?.zip(catalog.described(batch, &sent)?).enumerate() {
        let (described, reply) = (described?, reader.calls(index)?.pop().and_then(|call| call.reply));
        held.insert(described.key, (index, reply.map(|reply| reply.content), [own?, described.operation]));
    }
    let text = |answer: &Logged| answer.call.outcome.as_ref().ok().map(|reply| reply.content.clone());
    let differs = |(key, answer): &(QuestionKey, Logged)| {
        let earlier = held.get(key).and_then(|(_, reply, _)| reply.as_ref());
        earlier.zip(text(answer)).is_some_and(|(earlier, now)| *earlier != now)
    };
    if answers.iter().any(differs) {
        return Ok(None);
    }
    let (mut known, mut corrected) = (Vec::new(), Vec::new());
    answers.retain(|(key, answer)| {
        // A call that had failed may have been made again since.
        let found = held.get(key).filter(|(_, reply, _)| reply.is_some() || answer.call.outcome.is_err());
        let Some((index, _, versions)) = found else { return true };
        known.push((manifest.experiment_id(*index), answer.call.verdicts.clone()));
        if versions.iter().all(|version| version.result != answer.operation.result) {
            corrected.push(Operation { id: versions[0].id.clone(), ..answer.operation.clone() });
        }
        false
    });
    if !corrected.is_empty() {
        catalog.next_edition().write(batch.folder(), &corrected)?;
    }
    Ok((!known.is_empty()).then(|| Imported {
        batch_id: batch.id.clone(),
        path: batch.path.clone(),
        model: manifest.model.name.clone(),
        is_new: false,
        corrected: corrected.len(),
        answers: known,
    }))
}

fn add(
    mut manifest: Manifest,
    answers: Vec<Logged>,
    catalog: &Catalog,
    folder: &mut Folder,
) -> Result<Imported> {
    let (mut operations, calls): (Vec<_>, Vec<_>) =
        answers.into_iter().map(|answer| (answer.operation, answer.call)).unzip();
    if !repeats(&operations, Operation::id).is_empty() {
        operations.iter_mut().enumerate().for_each(|(index, operation)| operation.id = positional_id(index));
    }
    let (mut ids, sent) = (Ids::default(), SentTags::new());
    ids.update(catalog, &sent)?;
    ids.assign(&mut operations, &sent);
    manifest.operation_count = operations.len() as u64;
    manifest.operations_sha256 = hash_operations(&operations)?;
    folder.reserve(&mut manifest)?;

    let (mut journal, mut verdicts) = (Vec::new(), Vec::new());
    for (index, call) in calls.into_iter().enumerate() {
        let error = match &call.outcome {
            Ok(reply) if reply.interruption().is_some() => {
                Some(ErrorCode::BadResponse.with("the reply is not whole"))
            }
            Ok(reply) => reply.flaw().map(|(code, detail)| code.with(detail)),
            Err(code) => Some(code.with("the log has no reply")),
        };
        journal.push(Entry::Call(Box::new(Call {
            experiment_id: manifest.experiment_id(index),
            step: Step::LlmOnly,
            started: call.started.map_or_else(|| manifest.created.clone(), timestamp),
            attempts: 1,
            latency_seconds: call.latency_seconds,
            no_latency_reason: None,
            assumed_cost: call.assumed_cost,
            error,
            reply: call.outcome.ok(),
            calculations: Vec::new(),
            messages: call.messages,
        })));
        verdicts.push((manifest.experiment_id(index), call.verdicts));
    }
    let (model, local) = (manifest.model.name.clone(), Local { uuid: manifest.uuid, ..Local::default() });
    folder.stage_journal(&manifest.batch_id, &journal)?;
    let writer = folder.create(manifest, &Vec::from_iter(&operations), &local)?;
    folder.commit()?;
    let batch = writer.batch();
    write_records(batch)?;
    Ok(Imported {
        batch_id: batch.id.clone(),
        path: batch.path.clone(),
        model,
        is_new: true,
        corrected: 0,
        answers: verdicts,
    })
}

/// Makes the records from the journal, unless they are there. An import that was killed may have left only that.
fn write_records(batch: &Batch) -> Result<()> {
    if batch.path.exists() {
        return Ok(());
    }
    let (manifest, reader) = (batch.own_manifest()?, Reader::new(batch));
    files::write_whole(&batch.path, |file| {
        for (index, operation) in batch.operations()?.enumerate() {
            let record = record(manifest, index, operation?, &reader.calls(index)?);
            files::write_json_line(file, &record).map_err(|cause| Error::writing(&batch.path, cause))?;
        }
        Ok(())
    })
}
