//! What a check finds.

use crate::batch::Batch;
use crate::operations::{Findings, Operation};

/// What a check found in one file.
pub(crate) struct Checked {
    pub(crate) name: String,
    pub(crate) content: Content,
    /// What makes the file unusable or untrustworthy. Each names the file and the place.
    pub(crate) problems: Vec<String>,
    /// What deserves a look. Each names the file, unless it is about an operation and names its id.
    pub(crate) warnings: Vec<String>,
}

pub(crate) enum Content {
    Operations(Vec<Operation>),
    Batch {
        records: u64,
        has_side_files: bool,
    },
    /// The file could not be read.
    Unknown,
}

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
    /// Each kind of deviation with its first message, and how often it was found.
    deviations: Vec<(&'static str, String, u64)>,
}

impl<'a> Log<'a> {
    pub(super) fn new(name: &'a str, batch: &Batch) -> Self {
        let (ours, is_parquet) = (batch.manifest.is_some(), batch.is_parquet());
        Self {
            name,
            ours,
            is_parquet,
            line: 0,
            problems: Findings::default(),
            warnings: Vec::new(),
            deviations: Vec::new(),
        }
    }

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

    pub(super) fn warning_here(&mut self, message: &str) {
        self.warnings.push(format!("{}: {message}", self.place()));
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

    pub(super) fn finish(mut self, records: u64) -> Checked {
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
