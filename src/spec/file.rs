//! A spec as a TOML file: reading it, naming the line of a slip, and storing it with its batches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::values::Invalid;
use super::{Head, Source, Spec};
use crate::batch::{OPERATIONS, StoredStudy, stem};
use crate::error::{Error, Result};
use crate::text::excerpt;

/// Where each of a spec's keys was given.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// Its file's path and text.
    file: Option<(PathBuf, String)>,
    /// The keys that flags gave in the file's place.
    pub(super) flags: BTreeSet<String>,
}

impl Origin {
    pub(crate) fn text(&self) -> &str {
        self.file.as_ref().map_or("", |(_, text)| text)
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| &**path)
    }

    /// The file's path, if `key` comes from there.
    fn file_of(&self, key: &str) -> Option<&Path> {
        if self.flags.contains(key) { None } else { self.path() }
    }

    /// Where the paths in the value of `key` start.
    pub(super) fn folder_of(&self, key: &str) -> &Path {
        self.file_of(key).and_then(Path::parent).unwrap_or(Path::new(""))
    }

    /// `error`, with the file and the line of its `index`th `key`, if that comes from the file.
    pub(crate) fn at(&self, key: &str, index: usize, error: Error) -> Error {
        let Some(path) = self.file_of(key) else { return error };
        let is_it = |line: &str| {
            let rest = line.trim_start_matches([' ', '\t', '[']).strip_prefix(key);
            !key.is_empty() && rest.is_some_and(|rest| rest.starts_with([' ', '=', ']', '.']))
        };
        let line = (1..).zip(self.text().lines()).filter(|(_, line)| is_it(line)).nth(index);
        let line = line.map_or(String::new(), |(number, _)| format!(":{number}"));
        Error::input(format!("{}{line}: {error}", path.display()))
    }

    /// An error that says `problem` of the flag or the key.
    pub(crate) fn refuse(&self, key: &str, problem: &str) -> Error {
        let is_flag = self.file_of(key).is_none() && !key.is_empty();
        let name = if is_flag { format!("--{}", key.replace('_', "-")) } else { key.into() };
        self.at(key, 0, Error::input(format!("{name} {problem}").trim_start()))
    }

    pub(super) fn error(&self, Invalid { key, problem }: Invalid) -> Error {
        self.refuse(key, &problem)
    }
}

impl Spec {
    /// The study in `text`, which messages call `path`.
    pub(crate) fn parse(text: &str, path: &Path) -> Result<Self> {
        // Each part is read on its own, since reading them as one would lose the line of an error.
        fn part<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
            toml::from_str(text).map_err(|cause| {
                let before = text.bytes().take(cause.span().map_or(0, |span| span.start));
                let line = 1 + before.filter(|byte| *byte == b'\n').count();
                Error::input(format!("{}:{line}: {}", path.display(), excerpt(cause.message(), 600)))
            })
        }
        let mut spec = Self {
            head: part(text, path)?,
            asking: part(text, path)?,
            reporting: part(text, path)?,
            limits: part(text, path)?,
            reading: part(text, path)?,
            questions: part(text, path)?,
            origin: Origin { file: Some((path.into(), text.into())), flags: BTreeSet::new() },
        };
        let known = serde_json::json!(spec);
        if let Some(key) = part::<toml::Table>(text, path)?.keys().find(|key| known.get(key).is_none()) {
            let names = known.as_object().into_iter().flat_map(|keys| keys.keys());
            let nearest = names.min_by_key(|name| strsim::damerau_levenshtein(name, &excerpt(key, 40)));
            let problem = format!(
                "unknown field `{}`; the nearest is `{}`",
                excerpt(key, 40),
                nearest.map_or("", |name| name)
            );
            return Err(spec.origin.at(key, 0, Error::input(problem)));
        }
        spec.head.name.get_or_insert_with(|| stem(path));
        Ok(spec)
    }

    /// The study as a batch keeps it, from which anyone can repeat it. It names no model and no file of the
    /// user's, but the batch's own copy of the questions.
    pub(super) fn stored(&self) -> Result<Option<StoredStudy>> {
        let Some(name) = self.head.name.clone() else { return Ok(None) };
        let mut spec = Self {
            head: Head { model: Vec::new(), ..self.head.clone() },
            limits: Default::default(),
            reading: Default::default(),
            ..self.clone()
        };
        // They describe a model, as its name does.
        spec.asking.tag.clear();
        if spec.questions.sources.iter().any(Source::is_file) {
            let (sources, seed) = (vec![Source::of_file(OPERATIONS.as_ref())?], spec.questions.seed);
            spec.questions = super::Questions { sources, seed, ..Default::default() };
        }
        let text = toml::to_string(&spec.given()).map_err(|cause| {
            Error::input(format!("the study has no form in TOML: {cause}; leave out any null"))
        })?;
        Ok(Some(StoredStudy { name, text: Some(text) }))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_matches_the_type() {
        let mut schema = schemars::schema_for!(super::Spec);
        schema.insert("title".into(), "llmcalc study".into());
        schema.insert("additionalProperties".into(), false.into());
        crate::batch::schema::assert_published("study", &schema);
    }
}
