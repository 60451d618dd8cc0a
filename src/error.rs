//! The one error type that crosses module borders.

use std::fmt::{self, Display};
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, as a message that names the place and the cure.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`] that a caller may want to tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The work failed, for example on a file that cannot be written. Exit code 1.
    Failed,
    /// An argument or an input file is wrong. Exit code 2.
    Input,
    /// The work stopped early and can be taken up again. Exit code 3.
    Stopped,
    /// The work was done, and what it checked did not pass. Exit code 4.
    Rejected,
    /// The user interrupted the work. Exit code 130.
    Interrupted,
}

impl Error {
    /// Which kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn stopped(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Stopped, message)
    }

    pub(crate) fn reading(path: &Path, cause: impl Display) -> Self {
        Self::input(format!(
            "{}: cannot read it: {cause}; check the path and its permissions",
            path.display()
        ))
    }

    pub(crate) fn writing(path: &Path, cause: impl Display) -> Self {
        Self::failed(format!(
            "{}: cannot write it: {cause}; check free space and permissions",
            path.display()
        ))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
