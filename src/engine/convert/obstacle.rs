//! Why a folder cannot be converted.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::text::excerpt;

/// The error for a model that we cannot convert.
pub(in crate::engine) fn refusal(place: &str, reason: impl Display) -> Error {
    Error::input(format!(
        "{place}: {}; name a repository that has the model as GGUF (hf:OWNER/NAME-GGUF, listed under \
         \"Quantizations\" on its Hugging Face page), or make a .gguf file with llama.cpp's convert_hf_to_gguf.py",
        excerpt(&reason.to_string(), 300)
    ))
}

pub(super) enum Obstacle {
    /// It is a kind of model that we do not convert.
    Unsupported(String),
    Other(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Obstacle {
    pub(super) fn at(self, place: &str) -> Error {
        match self {
            Self::Unsupported(reason) => refusal(place, reason),
            Self::Other(error) => error,
        }
    }
}

pub(super) type Checked<T> = std::result::Result<T, Obstacle>;

pub(super) fn damaged(file: &Path, reason: impl Display) -> Error {
    let reason = excerpt(&reason.to_string(), 300);
    Error::input(format!("{}: {reason}; if the file is damaged, delete it and get it again", file.display()))
}

/// `None` if the file does not exist.
pub(super) fn read_json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    if !file.exists() {
        return Ok(None);
    }
    let bytes = fs::read(file).map_err(|cause| Error::reading(file, cause))?;
    serde_json::from_slice(&bytes).map(Some).map_err(|cause| damaged(file, cause))
}
