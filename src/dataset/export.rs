//! Batches into a folder that is a complete dataset. It only ever gains batches.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, thread};

use serde::Serialize;

use super::card::{self, Card};
use super::convert::convert;
use super::description::{Describer, Description, editions_for};
use super::own_columns::{self, Names};
use super::prefix::Prefix;
use super::snapshot::{BatchState, RawFile, Relation, Snapshot, State};
use super::summary::{Footer, Summary};
use super::{BATCHES, CARD, DATA, DETAILS, FAULTY, Options, parquet_names, records_name, table_folder};
use crate::batch::{self, Batch, Edition, LOCAL, Listing, parquet_files, stem};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::files::{create_parent, write_bytes, write_whole};

/// How the hidden folders start in which files wait until their whole batch is ready.
const DRAFT: &str = ".llmcalc-draft-";

/// What an export did.
#[derive(Debug, Serialize)]
pub(crate) struct Exported {
    pub(crate) out: String,
    pub(crate) batches: Vec<BatchState>,
    /// In the whole dataset.
    pub(crate) rows: u64,
    /// The paths in the folder that were written.
    pub(crate) files: Vec<String>,
    /// The user's own columns, which the dataset has as tags.
    pub(crate) columns: Names,
}

struct Export<'a> {
    out: &'a Path,
    options: &'a Options,
    listener: &'a Listener,
    describer: Describer,
    files: Vec<String>,
}

/// Brings the dataset in `out` up to date. A batch that cannot be exported does not hold up the
/// others: its error is returned once they are done.
pub(crate) fn export(options: &Options, out: &Path, listener: &Listener) -> Result<Exported> {
    let Listing { batches, mut damaged } = options.list()?;
    check_place(&options.batches, out)?;
    let existed = out.exists();
    fs::create_dir_all(out).map_err(|cause| Error::writing(out, cause))?;
    let _lock = lock(out, listener);
    let mut export =
        Export { out, options, listener, describer: Describer::new(&[], &[]), files: Vec::new() };
    let card = export.claim(&batches)?;

    let (mut snapshots, mut results) = (Vec::new(), Vec::new());
    for batch in &batches {
        match Snapshot::take(batch.clone()) {
            Ok(snapshot) => match snapshot.left_out(options.include_unfinished, listener) {
                Some(outcome) => results.push(Ok(outcome)),
                None => snapshots.push(snapshot),
            },
            Err(error) => results.push(Err(error)),
        }
    }
    let copies =
        if out.join(BATCHES).is_dir() { batch::list(&out.join(BATCHES))? } else { Listing::default() };
    let brought = snapshots.iter().map(|snapshot| &snapshot.batch);
    export.bring_editions(&Vec::from_iter(brought.chain(&copies.batches).cloned()))?;
    results.extend(snapshots.iter().map(|snapshot| export.bring(snapshot)));
    let is_kept = |kept: &Batch| batches.binary_search_by(|batch| batch.id.cmp(&kept.id)).is_err();
    results.extend(copies.batches.into_iter().filter(is_kept).map(|kept| export.keep(kept)));
    // Bringing a batch may have mended its copy.
    damaged.extend(
        copies.damaged.into_iter().filter(|copy| Batch::named(&out.join(BATCHES), &copy.id).is_err()),
    );
    results.extend(damaged.into_iter().map(|batch| Err(batch.error)));
    let rows = export.write_card(&card)?;
    if !existed {
        // This removes the folder only if nothing was put in it.
        let _ = fs::remove_dir(out);
    }
    let mut errors: Vec<_> = results.iter().filter_map(|result| result.as_ref().err().cloned()).collect();
    if let Some(last) = errors.pop() {
        errors.iter().for_each(|error| listener(Event::Warning(&error.to_string())));
        return Err(last);
    }
    let mut batches: Vec<_> = results.into_iter().flatten().collect();
    batches.sort_by(|a, b| a.batch_id.cmp(&b.batch_id));
    let columns = export.own_columns()?;
    Ok(Exported { out: out.display().to_string(), batches, rows, files: export.files, columns })
}

impl Export<'_> {
    /// Reads the card, after making sure that the folder is an export or has room for one.
    fn claim(&self, batches: &[Batch]) -> Result<Card> {
        let (out, path) = (self.out, self.out.join(CARD));
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|cause| Error::reading(&path, cause))?,
        };
        let card = Card::read(&bytes, &path.display().to_string(), "name another folder with --out")?;
        if !card.is_ours() && self.summaries(false)?.is_empty() {
            let entries = fs::read_dir(out).map_err(|cause| Error::reading(out, cause))?.flatten();
            let mut names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
            // An export that was cut short leaves no more than copies and details of these batches.
            let copies = !same_file(&out.join(BATCHES), &self.options.batches)
                && !out.join(BATCHES).join(LOCAL).exists()
                && batch::list(&out.join(BATCHES)).and_then(Listing::whole).is_ok_and(|found| {
                    found.iter().all(|copy| batches.iter().any(|batch| batch.id == copy.id))
                });
            let is_foreign = |name: &String| match name.as_str() {
                BATCHES => !copies,
                DATA | DETAILS | FAULTY => !copies && !is_empty(&out.join(name)),
                name => name != CARD && !name.starts_with('.') && !name.starts_with("LICENSE"),
            };
            if let Some(name) = names.find(is_foreign) {
                return Err(Error::input(format!(
                    "{}: it holds {name}, and is no export of llmcalc's; name a new or empty folder with --out",
                    out.display()
                )));
            }
        }
        let entries = fs::read_dir(out).into_iter().flatten().flatten();
        for draft in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT)) {
            let _ = fs::remove_dir_all(draft.path());
        }
        Ok(card)
    }

    /// Adds the editions that go with `batches`, which are all that the dataset will have.
    fn bring_editions(&mut self, batches: &[Batch]) -> Result<()> {
        let folder = self.out.join(BATCHES);
        let mut editions = Edition::all_in(&folder)?;
        let mut new = Edition::all_in(&self.options.batches)?;
        new.retain(|edition| editions.iter().all(|known| known.created != edition.created));
        for edition in editions_for(batches, new)? {
            self.files.extend(edition.copy_to(&folder)?.iter().map(|name| format!("{BATCHES}/{name}")));
            editions.push(edition);
        }
        self.describer = Describer::new(batches, &editions);
        Ok(())
    }

    /// Finds the user's own columns, and says which they are.
    fn own_columns(&self) -> Result<Names> {
        let mut names = Names::new();
        for list in self.describer.catalog.lists.all() {
            names.extend(own_columns::in_file(&list.path)?);
        }
        if !names.is_empty() {
            self.note(format!(
                "The dataset holds these columns of yours, as tags: {}",
                own_columns::listed(&names)
            ));
        }
        Ok(names)
    }

    /// Adds or updates one batch of the batches folder.
    fn bring(&mut self, snapshot: &Snapshot) -> Result<BatchState> {
        let description = self.describer.describe(&snapshot.batch)?;
        let current = self.is_current(snapshot, &description)?;
        let files = snapshot.files();
        let relations = files.iter().map(|file| self.relation(file, current)).collect::<Result<Vec<_>>>()?;
        let (id, copy) = (&snapshot.batch.id, self.out.join(records_name(&snapshot.batch.id)));
        let fuller = relations.contains(&Relation::Behind)
            || snapshot.missing().any(|name| self.out.join(name).exists());
        let changed: Vec<_> =
            files.iter().zip(&relations).filter(|(_, relation)| **relation != Relation::Same).collect();
        if fuller && changed.iter().all(|(_, relation)| **relation == Relation::Behind) {
            self.note(format!("Kept {}: it has all that {id} has here, and more", copy.display()));
            return self.keep(Batch::open(&copy)?);
        }
        if fuller || relations.contains(&Relation::Different) {
            if fuller || !is_correction(snapshot, &relations, &copy) {
                return Err(Error::input(format!(
                    "{}: it differs from {}, and may be the only copy of another batch; keep both with `llmcalc merge`, or delete that batch's files from this folder",
                    copy.display(),
                    snapshot.records.path.display()
                )));
            }
            self.note(format!("Replacing {}: {id} was edited since it was exported", copy.display()));
        }
        let raw: Vec<_> = changed.into_iter().map(|(file, _)| file).collect();
        self.write(snapshot, &description, &raw, current)
    }

    /// Brings up to date the Parquet of a batch that is in the export's own `batches/`.
    fn keep(&mut self, batch: Batch) -> Result<BatchState> {
        let exported = self.out.join(&parquet_names(&batch)[0]).exists();
        let snapshot = Snapshot::take(batch)?;
        if let Some(outcome) = snapshot.left_out(self.options.include_unfinished || exported, self.listener) {
            return Ok(outcome);
        }
        let description = self.describer.describe(&snapshot.batch)?;
        self.write(&snapshot, &description, &[], self.is_current(&snapshot, &description)?)
    }

    /// Whether both Parquet files are up to date. It is an error if either may not be replaced.
    fn is_current(&self, snapshot: &Snapshot, description: &Description) -> Result<bool> {
        let id = &snapshot.batch.id;
        let has_raw = self.out.join(records_name(id)).exists();
        let mut current = true;
        for path in parquet_names(&snapshot.batch).map(|name| self.out.join(name)) {
            let Some(footer) = Footer::read(&path)? else {
                current = false;
                continue;
            };
            footer.may_replace(snapshot, has_raw).map_err(|why| {
                Error::input(format!("{}: {why}; move it away, or export to another folder", path.display()))
            })?;
            current &= footer.is_made_from(snapshot, description);
        }
        Ok(current)
    }

    /// Compares a raw file with its copy in the export. The Parquet is written last, so if that is
    /// `current`, a copy of the right length need not be read.
    fn relation(&self, file: &RawFile<'_>, current: bool) -> Result<Relation> {
        let path = self.out.join(&file.name);
        let Some(copy) = Prefix::all(&path)? else { return Ok(Relation::New) };
        if same_file(&path, &file.content.path) || (current && copy.length == file.content.length) {
            return Ok(Relation::Same);
        }
        file.relation_to(copy)
    }

    /// Copies `raw` while it converts, and gives the files their names once all are whole.
    fn write(
        &mut self,
        snapshot: &Snapshot,
        description: &Description,
        raw: &[&RawFile<'_>],
        current: bool,
    ) -> Result<BatchState> {
        if current && raw.is_empty() {
            return Ok(snapshot.outcome(State::Unchanged));
        }
        let tables = parquet_names(&snapshot.batch);
        let state = if self.out.join(&tables[0]).exists() { State::Updated } else { State::Added };
        let draft = tempfile::Builder::new().prefix(DRAFT).tempdir_in(self.out);
        let draft = draft.map_err(|cause| Error::writing(self.out, cause))?;
        thread::scope(|scope| {
            let copier = scope
                .spawn(|| raw.iter().try_for_each(|file| copy(file.content, &draft.path().join(&file.name))));
            if !current {
                convert(snapshot, description, draft.path(), self.listener)?;
            }
            copier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        for name in
            raw.iter().map(|file| file.name.clone()).chain(tables.into_iter().rev().filter(|_| !current))
        {
            let path = self.out.join(&name);
            create_parent(&path)
                .and_then(|()| fs::rename(draft.path().join(&name), &path))
                .map_err(|cause| Error::writing(&path, cause))?;
            self.files.push(name);
        }
        Ok(snapshot.outcome(state))
    }

    fn summaries(&self, warn: bool) -> Result<BTreeMap<String, Summary>> {
        let mut summaries = BTreeMap::new();
        let [usual, faulty] =
            [false, true].map(|is_faulty| parquet_files(&self.out.join(table_folder(DATA, is_faulty))));
        for path in [usual?, faulty?].concat() {
            match Footer::read(&path)? {
                Some(Footer::Ours(summary)) => _ = summaries.insert(stem(&path), *summary),
                _ if warn => card::warn_of_stranger(&path.display().to_string(), self.listener),
                _ => {}
            }
        }
        Ok(summaries)
    }

    /// Returns the rows in the dataset.
    fn write_card(&mut self, card: &Card) -> Result<u64> {
        let summaries = self.summaries(true)?;
        if summaries.is_empty() {
            return Ok(0);
        }
        if let Some(text) = card.updated(&summaries, self.options.license.as_ref(), None, self.listener) {
            write_bytes(&self.out.join(CARD), text.as_bytes())?;
            self.files.push(CARD.into());
        }
        // The second is for a dataset from the Hub, which has rules of its own at the top.
        batch::keep_line_ends(self.out, &[CARD])?;
        batch::keep_line_ends(&self.out.join(BATCHES), &[])?;
        let local = self.out.join(BATCHES).join(LOCAL);
        if local.exists() {
            self.note(format!("{} holds paths and addresses of this machine: leave it out if you upload the folder yourself", local.display()));
        }
        Ok(summaries.values().map(Summary::rows).sum())
    }

    fn note(&self, text: String) {
        (self.listener)(Event::Note(&text));
    }
}

/// Whether only the records differ from the export's, and are still the same run's.
fn is_correction(snapshot: &Snapshot, relations: &[Relation], copy: &Path) -> bool {
    let first = |batch: &Batch| {
        let record = batch.records().ok()?.next()?.ok()?;
        Some((record.batch_id, record.timestamp, record.model))
    };
    let same_run = |copy: Batch| match (&snapshot.batch.manifest, &copy.manifest) {
        (Some(_), Some(_)) => true,
        _ => first(&copy).is_some_and(|start| Some(start) == first(&snapshot.batch)),
    };
    !relations[..relations.len() - 1].contains(&Relation::Different) && Batch::open(copy).is_ok_and(same_run)
}

fn copy(content: &Prefix, path: &Path) -> Result<()> {
    write_whole(path, |file| {
        let copied = io::copy(&mut content.reader(0..content.length)?, file);
        let copied = copied.map_err(|cause| Error::writing(path, cause))?;
        if copied == content.length { Ok(()) } else { Err(content.shrank()) }
    })
}

fn check_place(batches: &Path, out: &Path) -> Result<()> {
    let problem = if out.exists() && !out.is_dir() {
        "it is a file"
    } else if resolved(out).starts_with(resolved(batches)) {
        "it is the batches folder or lies inside it"
    } else {
        return Ok(());
    };
    Err(Error::input(format!(
        "{}: {problem}; name another folder with --out, such as dataset",
        out.display()
    )))
}

/// `path` without links and `..`, even if its end does not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    path.components().fold(PathBuf::new(), |mut so_far, step| {
        match step {
            std::path::Component::ParentDir => _ = so_far.pop(),
            step => so_far.push(step),
        }
        so_far.canonicalize().unwrap_or(so_far)
    })
}

fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

/// Makes exports to one folder take turns, on the systems that can lock a folder.
fn lock(out: &Path, listener: &Listener) -> Option<File> {
    let folder = File::open(out).ok()?;
    if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
        listener(Event::Note(&format!("Waiting for another export to {}", out.display())));
        folder.lock().ok()?;
    }
    Some(folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::{Record, find};
    use crate::number::Number;

    #[test]
    fn an_export_reads_back_with_every_digit_and_each_batch_comes_once() {
        let results = ["7", "-0.1", "123456789012345678901234567891", "0.12345678901234567890123"];
        let record = |n: usize| Record {
            experiment_id: batch::experiment_id(n as u64),
            timestamp: "2026-06-26T12:00:00Z".into(),
            question: "7 × 8".into(),
            correct_result: Number::parse(results[n % 4]),
            llm_with_calculator_result: results.get(n % 5).and_then(|text| Number::parse(text)),
            llm_only_cost: Some(0.3),
            llm_with_calculator_total_tokens: Some(n as u64),
            ..Record::default()
        };
        let write = |path: &Path, count: usize| {
            let lines = (0..count).map(|n| serde_json::to_string(&record(n)).unwrap() + "\n");
            crate::files::write_bytes(path, lines.collect::<String>().as_bytes()).unwrap();
        };
        let folder = tempfile::tempdir().unwrap();
        let [batches, out] = ["batches", "out"].map(|name| folder.path().join(name));
        write(&batches.join("a.jsonl"), 2500);
        let silent: Listener = std::sync::Arc::new(|_| {});
        export(
            &Options { batches: batches.clone(), include_unfinished: false, license: None },
            &out,
            &silent,
        )
        .unwrap();

        let paths = [out.clone(), out.join(DATA), out.join("data/a.parquet"), batches.clone()];
        for named in paths.chunks(1).chain([&paths[..]]) {
            let [batch] = &find(named).unwrap().batches[..] else { panic!("{named:?}") };
            assert_eq!(batch.is_parquet(), named[0] != batches);
            assert!(batch.records().unwrap().map(Result::unwrap).eq((0..2500).map(record)));
        }
        write(&out.join("batches/a.jsonl"), 2501);
        write(&out.join("batches/b.jsonl"), 1);
        let counts = find(&[out]).unwrap().batches.into_iter().map(|batch| batch.count().unwrap());
        assert!(counts.eq([2501, 1]));
    }
}
