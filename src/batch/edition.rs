//! Editions: the questions and the study as a command gave them, where the batches do not say that.
//!
//! A batch never changes. So a corrected result, a new tag or another rule, none of which costs a call, is
//! kept beside the batches in `.meta/editions/`.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::manifest::parse_side_file;
use super::{META, folder};
use crate::error::{Error, Result};
use crate::files;
use crate::model::Backend;
use crate::operations::Operation;

pub(crate) const EDITIONS: &str = "editions";

/// An edition. Its questions are in the file of the same name that ends in `.jsonl`, as a batch's operations are.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Edition {
    pub(crate) format_version: u32,
    /// In UTC. It is later than all that its folder had.
    #[schemars(with = "String")]
    pub(crate) created: DateTime<Utc>,
    /// The name of the study, if the command was one.
    pub(crate) study: Option<String>,
    /// That study as a TOML file.
    pub(crate) study_file: Option<String>,
    /// The `uuid` of each batch that this is a later edition of. Its study and its tags replace theirs.
    #[schemars(with = "Vec<String>")]
    pub(crate) batches: Vec<Uuid>,
    /// The versions that earlier batches, which name none, were taken to have.
    pub(crate) models: Vec<ModelVersion>,
    /// Where this file is.
    #[serde(skip)]
    pub(crate) path: PathBuf,
}

/// Which weights a model's name stood for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ModelVersion {
    pub(crate) backend: Backend,
    pub(crate) name: String,
    pub(crate) version: String,
}

impl Edition {
    /// Those of the batches folder `folder`, oldest first.
    pub(crate) fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let Ok(entries) = fs::read_dir(folder.join(META).join(EDITIONS)) else { return Ok(Vec::new()) };
        let mut editions = Vec::new();
        for path in entries.flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|ending| ending == "json") && !super::stem(&path).starts_with('.')
            {
                let bytes = fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
                let edition: Self = parse_side_file(&bytes, &path)?;
                editions.push(Self { path, ..edition });
            }
        }
        editions.sort_by_key(|edition| edition.created);
        Ok(editions)
    }

    pub(crate) fn id(&self) -> String {
        self.created.format("edition_%Y_%m_%d_%H%M%S_%6f").to_string()
    }

    pub(crate) fn operations_path(&self) -> PathBuf {
        self.path.with_extension("jsonl")
    }

    /// Its two files, each with its path from a batches folder, in the order in which they are safe to add.
    pub(crate) fn files(&self) -> [(PathBuf, String); 2] {
        let name = |ending| format!("{META}/{EDITIONS}/{}.{ending}", self.id());
        [(self.operations_path(), name("jsonl")), (self.path.clone(), name("json"))]
    }

    /// Adds it to the batches folder `folder`, and returns it as it stands there.
    pub(crate) fn write(self, folder: &Path, operations: &[Operation]) -> Result<Self> {
        let [(_, questions), (_, own)] = self.files();
        let path = folder.join(own);
        folder::write_operations(&folder.join(questions), operations)?;
        files::write_json(&path, &self)?;
        Ok(Self { path, ..self })
    }

    /// Copies it into the batches folder `folder`, and returns the paths there of the files that were new.
    pub(crate) fn copy_to(&self, folder: &Path) -> Result<Vec<String>> {
        let mut copied = Vec::new();
        for (from, name) in self.files() {
            if !folder.join(&name).exists() {
                let bytes = fs::read(&from).map_err(|cause| Error::reading(&from, cause))?;
                files::write_bytes(&folder.join(&name), &bytes)?;
                copied.push(name);
            }
        }
        Ok(copied)
    }
}
