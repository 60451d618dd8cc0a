//! Appending to a batch so that no death of the process and no full disk loses a complete line.
//!
//! Each line goes to the operating system in one write as soon as it is known, which survives
//! `kill -9`. A thread syncs the files every [`SYNC_INTERVAL`], which bounds what a power cut takes.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use serde::Serialize;

use super::claim::Claim;
use super::journal::Entry;
use super::{Batch, JOURNAL, Lines, MANIFEST, Record};
use crate::error::{Error, Result};
use crate::files;

const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// The one writer of a batch.
pub(crate) struct Writer {
    batch: Batch,
    records: Log,
    journal: Log,
    syncer: Option<Syncer>,
    line: Vec<u8>,
    _claim: Claim,
}

impl Writer {
    /// Takes over an existing batch, and cuts off a line that its last writer left torn.
    pub(crate) fn open(batch: Batch) -> Result<Self> {
        let claim = batch.claim()?;
        let [records, journal] = [batch.path.clone(), batch.side_file(JOURNAL)].map(Log::mended);
        Ok(Self {
            batch,
            records: records?,
            journal: journal?,
            syncer: None,
            line: Vec::new(),
            _claim: claim,
        })
    }

    /// For a batch whose journal will have `journal_length` bytes once its folder commits it.
    pub(super) fn of_new(batch: Batch, claim: Claim, journal_length: u64) -> Self {
        let log = |path, length| Log { path, file: None, length, torn: false };
        let (records, journal) = (log(batch.path.clone(), 0), log(batch.side_file(JOURNAL), journal_length));
        Self { batch, records, journal, syncer: None, line: Vec::new(), _claim: claim }
    }

    pub(crate) fn batch(&self) -> &Batch {
        &self.batch
    }

    pub(crate) fn record(&mut self, record: &Record) -> Result<()> {
        self.records.append(record, &mut self.line, &mut self.syncer)
    }

    pub(crate) fn journal(&mut self, entry: &Entry) -> Result<()> {
        self.journal.append(entry, &mut self.line, &mut self.syncer)
    }

    /// Waits until everything is on the disk.
    pub(crate) fn sync(&mut self) -> Result<()> {
        self.syncer.take().map_or(Ok(()), Syncer::finish)
    }

    /// Deletes a batch that never got a reply.
    pub(crate) fn remove(mut self) -> Result<()> {
        self.sync()?;
        let Self { batch, journal, _claim: claim, .. } = self;
        drop(journal);
        let manifest = batch.side_file(MANIFEST);
        fs::remove_file(&manifest).map_err(|cause| Error::writing(&manifest, cause))?;
        // Without its manifest the batch is gone, and what may stay of the rest is ignored.
        let _ = manifest.parent().map(fs::remove_dir_all);
        let _ = ["json", "spent"].map(|ending| fs::remove_file(batch.local_file(ending)));
        drop(claim);
        let _ = fs::remove_file(batch.local_file("lock"));
        Ok(())
    }
}

/// A file that only grows. It is created with its first line, because polars fails on an empty one.
struct Log {
    path: PathBuf,
    file: Option<Arc<File>>,
    length: u64,
    /// Whether a failed write may have left part of a line after `length`.
    torn: bool,
}

impl Log {
    fn mended(path: PathBuf) -> Result<Self> {
        let fail = |cause| Error::writing(&path, cause);
        let mut length = match ending(&path).map_err(fail)? {
            None => 0,
            Some((length, b'\n')) => return Ok(Self { path, file: None, length, torn: false }),
            Some(_) => {
                let mut lines = Lines::open(&path)?;
                lines.count()?;
                lines.position().bytes
            }
        };
        if length > 0 {
            let mut file = File::options().write(true).open(&path).map_err(fail)?;
            file.set_len(length).map_err(fail)?;
            if ending(&path).map_err(fail)?.is_some_and(|(_, last)| last != b'\n') {
                file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(b"\n")).map_err(fail)?;
                length += 1;
            }
        } else if path.exists() {
            fs::remove_file(&path).map_err(fail)?;
        }
        Ok(Self { path, file: None, length, torn: false })
    }

    fn append(
        &mut self,
        value: &impl Serialize,
        line: &mut Vec<u8>,
        syncer: &mut Option<Syncer>,
    ) -> Result<()> {
        let fail = |cause: io::Error| Error::writing(&self.path, cause);
        line.clear();
        files::write_json_line(line, value).map_err(fail)?;
        let mut file: &File = match &mut self.file {
            Some(file) => file,
            closed => {
                let file =
                    Arc::new(File::options().create(true).append(true).open(&self.path).map_err(fail)?);
                let syncer = match &mut *syncer {
                    Some(syncer) => syncer,
                    none => none.insert(Syncer::start().map_err(fail)?),
                };
                // A thread that has ended has its own error to report.
                let _ = syncer.files.send((self.path.clone(), file.clone()));
                closed.insert(file)
            }
        };
        if self.torn {
            file.set_len(self.length).map_err(fail)?;
            self.torn = false;
        }
        if let Err(cause) = file.write_all(line) {
            self.torn = file.set_len(self.length).is_err();
            return Err(fail(cause));
        }
        self.length += line.len() as u64;
        syncer.take_if(|syncer| syncer.thread.is_finished()).map_or(Ok(()), Syncer::finish)
    }
}

/// A file's length and last byte; `None` if it is missing or empty.
fn ending(path: &Path) -> io::Result<Option<(u64, u8)>> {
    let mut file = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let (length, mut last) = (file.metadata()?.len(), [0]);
    if length == 0 {
        return Ok(None);
    }
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(Some((length, last[0])))
}

/// The thread that syncs, so that a slow disk adds nothing to a recorded latency.
struct Syncer {
    files: mpsc::Sender<(PathBuf, Arc<File>)>,
    thread: JoinHandle<Result<()>>,
}

impl Syncer {
    fn start() -> io::Result<Self> {
        let (files, arrivals) = mpsc::channel::<(PathBuf, Arc<File>)>();
        let thread = std::thread::Builder::new().name("sync".into()).spawn(move || {
            let mut files = Vec::new();
            loop {
                let arrival = arrivals.recv_timeout(SYNC_INTERVAL);
                for (path, file) in &files {
                    File::sync_data(Arc::as_ref(file))
                        .map_err(|cause| Error::writing(PathBuf::as_path(path), cause))?;
                }
                match arrival {
                    Ok((path, file)) => {
                        // A new file's name is in its folder. Not every system can sync one.
                        for folder in path.ancestors().skip(1).take(2) {
                            let _ =
                                File::open(Path::new(".").join(folder)).and_then(|folder| folder.sync_all());
                        }
                        files.push((path, file));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                }
            }
        })?;
        Ok(Self { files, thread })
    }

    fn finish(self) -> Result<()> {
        drop(self.files);
        self.thread.join().unwrap_or_else(|_| Err(Error::failed("the thread that syncs files died")))
    }
}

impl Batch {
    /// Gives a batch of ours whole last lines, if its writer died in the middle of one.
    pub(crate) fn cut_torn_lines(&self) -> Result<()> {
        let torn = |path: &Path| ending(path).is_ok_and(|end| end.is_some_and(|(_, last)| last != b'\n'));
        if self.manifest.is_some() && (torn(&self.path) || torn(&self.side_file(JOURNAL))) {
            Writer::open(self.clone())?;
        }
        Ok(())
    }
}
