//! How a batch's run ended, and how a run of several did.

use std::fmt::Display;
use std::path::PathBuf;

use serde::Serialize;

use super::control::Control;
use crate::batch::{Batch, History};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Progress;

/// How a batch's run ended.
#[derive(Debug, Serialize)]
pub(crate) struct Outcome {
    #[serde(flatten)]
    pub(crate) progress: Progress,
    #[serde(serialize_with = "crate::files::serialize_path")]
    pub(crate) path: PathBuf,
    pub(crate) finished: bool,
    /// Why it stopped early, with the cure.
    pub(crate) stopped: Option<String>,
    /// Whether it was deleted, having met a permanent fault before any reply.
    pub(crate) removed: bool,
    /// Whether a resume can get further, once the cause of the stop is cured.
    #[serde(skip)]
    pub(super) is_resumable: bool,
}

impl Outcome {
    /// It has all that was wanted of it.
    pub(super) fn ended(progress: Progress, path: PathBuf) -> Self {
        let finished = progress.is_finished();
        Self { progress, path, finished, stopped: None, removed: false, is_resumable: false }
    }

    /// Of a batch whose model could not be reached, or was refused.
    pub(crate) fn unreached(batch: &Batch, error: &Error) -> Self {
        let progress = History::of(batch).unwrap_or_else(|_| History::empty(batch)).progress;
        Self {
            finished: false,
            is_resumable: error.kind() != ErrorKind::Input,
            ..Self::stopped(progress, batch.path.clone(), error)
        }
    }

    pub(super) fn stopped(progress: Progress, path: PathBuf, reason: &dyn Display) -> Self {
        Self {
            finished: progress.is_finished(),
            is_resumable: !progress.is_finished(),
            progress,
            path,
            stopped: Some(reason.to_string()),
            removed: false,
        }
    }
}

/// The end of a run as a whole: an error, with the way on, if any batch stopped early.
pub(crate) fn conclusion(outcomes: &[Outcome], control: &Control, resume: &str) -> Result<()> {
    let mut lines: Vec<_> = (outcomes.iter())
        .filter_map(|outcome| Some(format!("{}: {}", outcome.progress.model, outcome.stopped.as_ref()?)))
        .collect();
    lines.dedup();
    if lines.is_empty() && !control.was_interrupted() {
        return Ok(());
    }
    if control.was_interrupted() {
        lines = vec!["interrupted".into()];
    }
    if outcomes.iter().any(|outcome| outcome.is_resumable) {
        lines.push(format!("Every answer so far is saved. To finish: {resume}"));
    }
    Err(Error::new(
        if control.was_interrupted() { ErrorKind::Interrupted } else { ErrorKind::Stopped },
        lines.join("\n"),
    ))
}
