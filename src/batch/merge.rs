//! Copying batches from another folder, under a new id where theirs is taken.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use chrono::{NaiveDateTime, Utc};
use serde::Serialize;
use serde_json::json;

use super::folder::{ID_FORMAT, copy_manifest, unmarked};
use super::{Batch, Edition, Folder, JOURNAL, Lines, Manifest, Mark, OPERATIONS, list, read, staging};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files;

/// A batch that was copied.
#[derive(Debug, Serialize)]
pub(crate) struct Merged {
    /// Its id in the folder that it came from.
    pub(crate) from: String,
    pub(crate) batch_id: String,
}

/// Copies into `folder` the finished batches of `source` that it lacks. Nothing in `source` changes.
pub(crate) fn merge(source: &Path, folder: &Path, listener: &Listener) -> Result<Vec<Merged>> {
    // An export, or a project's folder, has its batches one step down.
    let inner = source.join(super::BATCHES);
    let source = if inner.is_dir() && !source.join(super::META).is_dir() { &inner } else { source };
    let theirs = list(source)?.whole()?;
    if theirs.iter().all(|batch| batch.manifest.is_none()) {
        return Err(Error::input(format!(
            "{}: there is no batch with side files here; name a folder of batches with its hidden .meta, \
             or an export. A batch without them needs no merge: copy it under any name that is free",
            source.display()
        )));
    }
    let mut locked = Folder::lock(folder)?;
    let ours = list(folder)?.whole()?;
    let known: HashMap<_, _> =
        ours.iter().filter_map(|batch| Some((batch.manifest.as_ref()?.uuid, batch))).collect();
    let (mut ids, mut merged) = (HashMap::new(), Vec::new());
    for batch in &theirs {
        let leave = |why: &str| listener(Event::Note(&format!("Left out {}: {why}", batch.id)));
        let Some(manifest) = &batch.manifest else {
            leave("it has no side files, so copy it under any name that is free");
            continue;
        };
        let copy = known.get(&manifest.uuid);
        let id = match copy {
            Some(copy) if copy.path.exists() => {
                if copy.count()? < batch.count()? {
                    leave(&format!(
                        "it is here as {}, with fewer records; delete that to get it anew",
                        copy.id
                    ));
                }
                ids.insert(batch.id.clone(), copy.id.clone());
                continue;
            }
            _ if !batch.is_finished()? => {
                leave("it is unfinished");
                continue;
            }
            // A merge that was cut short has left the side files.
            Some(copy) => copy.id.clone(),
            None => copy_side_files(batch, manifest, &ids, &mut locked)?,
        };
        copy_lines(&batch.path, &read::records_path(folder, &id), |line| {
            renamed(line, &manifest.batch_id, &id)
        })?;
        ids.insert(batch.id.clone(), id.clone());
        merged.push(Merged { from: batch.id.clone(), batch_id: id });
    }
    for edition in Edition::all_in(source)? {
        edition.copy_to(folder)?;
    }
    Ok(merged)
}

/// Returns the copy's id. `ids` has the new id of each batch that came before.
fn copy_side_files(
    batch: &Batch,
    manifest: &Manifest,
    ids: &HashMap<String, String>,
    folder: &mut Folder,
) -> Result<String> {
    let retry_of = manifest.retry_of.as_ref().map(|original| {
        ids.get(original).ok_or_else(|| {
            Error::input(format!(
                "{}: it retries {original}, which is missing or unfinished there; add that batch, or move this one away",
                batch.path.display()
            ))
        })
    });
    let retry_of = retry_of.transpose()?;
    // A retry stays younger than its original.
    let earliest = retry_of.map_or(&manifest.batch_id, |original| original.max(&manifest.batch_id));
    let time = NaiveDateTime::parse_from_str(unmarked(earliest), ID_FORMAT)
        .map_or_else(|_| Utc::now(), |time| time.and_utc());
    let id = folder.take_id(time, Mark::of_id(&manifest.batch_id))?;
    let place = staging::place(folder.path(), &id);
    for name in [OPERATIONS, JOURNAL].into_iter().filter(|name| batch.side_file(name).exists()) {
        copy_lines(&batch.side_file(name), &place.join(name), |line| line.into())?;
    }
    copy_manifest(batch, &place, [("batch_id", json!(id)), ("retry_of", json!(retry_of))])?;
    folder.commit().map(|()| id)
}

fn copy_lines(from: &Path, to: &Path, change: impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
    let mut lines = Lines::open(from)?;
    files::write_whole(to, |file| {
        while let Some(line) = lines.next_line()? {
            let line = change(line);
            file.write_all(&line)
                .and_then(|()| file.write_all(b"\n"))
                .map_err(|cause| Error::writing(to, cause))?;
        }
        Ok(())
    })
}

/// A record with another batch id, and every other byte as it was. The id comes before any free text.
fn renamed(record: &[u8], old: &str, new: &str) -> Vec<u8> {
    match memchr::memmem::find(record, old.as_bytes()) {
        Some(at) => [&record[..at], new.as_bytes(), &record[at + old.len()..]].concat(),
        None => record.into(),
    }
}
