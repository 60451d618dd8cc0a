//! Validating operations files and batches.

mod batch;
mod log;
mod record;
mod results;
mod side_files;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use self::log::{Checked, Content};
pub(crate) use self::results::warnings;
use crate::batch::{BATCHES, Batch, DATA, MANIFEST, is_batch_parquet, jsonl_files};
use crate::error::{Error, Result};
use crate::operations::{Input, ReadOptions};

/// Checks each file in `paths`, and those in each folder, one at a time.
pub(crate) fn check<'a>(
    paths: &[PathBuf],
    options: &'a ReadOptions,
) -> impl Iterator<Item = Checked> + use<'a> {
    let mut files = Vec::new();
    for path in paths {
        match if path.is_dir() { files_in(path) } else { Ok(vec![path.clone()]) } {
            Ok(found) => files.extend(found.into_iter().map(|file| (file, None))),
            Err(error) => files.push((path.clone(), Some(error))),
        }
    }
    let several = files.len() > 1;
    files.into_iter().map(move |(path, error)| {
        error.map_or_else(|| check_file(&path, options, several), Err).unwrap_or_else(|error| Checked {
            name: path.display().to_string(),
            content: Content::Unknown,
            problems: error
                .to_string()
                .lines()
                .skip_while(|line| line.ends_with(':'))
                .map(Into::into)
                .collect(),
            warnings: Vec::new(),
        })
    })
}

/// The batches in `folder` and, as an export has them, in its `data` and `batches`. In a folder
/// with no batch, the operations files.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let with_extension = |folder: &Path, extensions: &[&str]| {
        let entries =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: BTreeSet<PathBuf> = entries.map_err(|cause| Error::reading(folder, cause))?;
        paths.retain(|path| {
            let (name, extension) =
                (path.file_name().unwrap_or_default(), path.extension().unwrap_or_default());
            // `~$` starts the name of the lock file beside an open workbook.
            let hidden = [".", "~$"].iter().any(|start| name.to_string_lossy().starts_with(start));
            !hidden
                && !path.is_dir()
                && extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted))
        });
        Ok::<_, Error>(paths)
    };
    let mut files = BTreeSet::new();
    for folder in
        [folder.into(), folder.join(DATA), folder.join(BATCHES)].iter().filter(|folder| folder.is_dir())
    {
        files.extend(with_extension(folder, &["jsonl", "parquet"])?);
        // A batch has side files before its first record. A damaged one is reported when it is checked.
        files.extend(jsonl_files(folder).unwrap_or_default());
    }
    if !files
        .iter()
        .any(|path| has_manifest(path) || Input::open(path).is_ok_and(|input| is_batch(path, &input)))
    {
        files.extend(with_extension(folder, &["json", "ndjson", "csv", "tsv", "xlsx"])?);
    }
    if files.is_empty() {
        return Err(Error::input(format!(
            "{}: there is no batch or operations file in this folder; name another",
            folder.display()
        )));
    }
    Ok(files.into_iter().collect())
}

fn has_manifest(path: &Path) -> bool {
    manifest_path(path).is_some_and(|manifest| manifest.exists())
}

fn manifest_path(path: &Path) -> Option<PathBuf> {
    (path.extension()? == "jsonl").then(|| Batch::at(path).side_file(MANIFEST))
}

/// Whether the content is records, even damaged ones.
fn is_batch(path: &Path, input: &Input) -> bool {
    let head = input.head(1 << 16).unwrap_or_default();
    if head.starts_with(b"PAR1") {
        return path.is_file() && is_batch_parquet(path);
    }
    if !head.contains(&b'}') && path.extension().is_some_and(|extension| extension == "jsonl") {
        // With no whole line to go by, the name decides.
        return path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("batch_"));
    }
    let has = |name: &&str| memchr::memmem::find(&head, name.as_bytes()).is_some();
    head.contains(&b'{')
        && ["\"experiment_id\"", "\"batch_id\"", "\"llm_only_result\""].into_iter().filter(has).count() >= 2
}

fn check_file(path: &Path, options: &ReadOptions, several: bool) -> Result<Checked> {
    let as_batch = |file: &Path, name: &str| batch::check(&Batch::open(file)?, name);
    let fields_named = options.question_field.is_some() || options.result_field.is_some();
    if has_manifest(path) && !fields_named {
        return as_batch(path, &path.display().to_string());
    }
    let input = Input::open(path)?;
    let name = input.name.clone();
    if fields_named || !is_batch(path, &input) {
        let mut read = input.read(options)?;
        let found = warnings(&read.operations).into_iter();
        read.warnings
            .extend(found.map(|warning| if several { format!("{name}: {warning}") } else { warning }));
        let content = Content::Operations(read.operations);
        return Ok(Checked { name, content, problems: Vec::new(), warnings: read.warnings });
    }
    let mut checked = as_batch(&input.path, &name)?;
    if let Some(lost) = manifest_path(path).filter(|manifest| manifest.parent().is_some_and(Path::is_dir)) {
        checked.problems.push(format!("{}: it is missing; restore it from a copy", lost.display()));
    }
    Ok(checked)
}
