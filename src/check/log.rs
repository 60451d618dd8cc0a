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

/// What is wrong with one record. It knows no place, so that any thread can make it.
#[derive(Default)]
pub(super) struct Remarks(Vec<Remark>);

enum Remark {
    Problem(String),
    Located(String),
    Deviation(&'static str, String),
}

impl Remarks {
    pub(super) fn problem(&mut self, message: impl Into<String>) {
        self.0.push(Remark::Problem(message.into()));
    }

    /// A problem whose message names its own place.
    pub(super) fn located_problem(&mut self, message: impl ToString) {
        self.0.push(Remark::Located(message.to_string()));
    }

    /// What llmcalc never writes and other programs may: a problem in our batches, and in theirs
    /// one warning for each `kind`.
    pub(super) fn deviation(&mut self, kind: &'static str, message: impl Into<String>) {
        self.0.push(Remark::Deviation(kind, message.into()));
    }
}

/// What a check has found so far.
pub(super) struct Log<'a> {
    name: &'a str,
    batch: &'a Batch,
    problems: Findings,
    warnings: Vec<String>,
    /// Each kind of deviation with its first message, and how often it was found.
    deviations: Vec<(&'static str, String, u64)>,
}

impl<'a> Log<'a> {
    pub(super) fn new(name: &'a str, batch: &'a Batch) -> Self {
        Self { name, batch, problems: Findings::default(), warnings: Vec::new(), deviations: Vec::new() }
    }

    fn place(&self, line: u64) -> String {
        format!("{}{}{line}", self.name, if self.batch.is_parquet() { ": row " } else { ":" })
    }

    /// Takes the `remarks` on a line or a row.
    pub(super) fn add(&mut self, line: u64, remarks: Remarks) {
        for remark in remarks.0 {
            match remark {
                Remark::Deviation(kind, message) if self.batch.manifest.is_none() => {
                    match self.deviations.iter_mut().find(|(known, ..)| *known == kind) {
                        Some((.., count)) => *count += 1,
                        None => self.deviations.push((kind, format!("{}: {message}", self.place(line)), 1)),
                    }
                }
                Remark::Problem(message) | Remark::Deviation(_, message) => {
                    self.located_problem(format!("{}: {message}", self.place(line)));
                }
                Remark::Located(message) => self.located_problem(message),
            }
        }
    }

    /// A problem whose message names its own place.
    pub(super) fn located_problem(&mut self, message: impl ToString) {
        self.problems.add(|| message.to_string());
    }

    pub(super) fn warning(&mut self, message: &str) {
        self.warnings.push(format!("{}: {message}", self.name));
    }

    pub(super) fn warning_at(&mut self, line: u64, message: &str) {
        self.warnings.push(format!("{}: {message}", self.place(line)));
    }

    pub(super) fn finish(mut self, records: u64) -> Checked {
        let deviations = self.deviations.into_iter().map(|(_, first, count)| match count {
            1 => first,
            _ => format!("{first} (and {} more like it)", count - 1),
        });
        self.warnings.splice(..0, deviations);
        let content = Content::Batch { records, has_side_files: self.batch.manifest.is_some() };
        let problems = self.problems.into_messages("problems");
        Checked { name: self.name.into(), content, problems, warnings: self.warnings }
    }
}
