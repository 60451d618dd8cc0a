//! `llmcalc answers`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::flags::Scoring;
use super::output;
use crate::analysis::{Row, RowFilter, Rows, Verdict};
use crate::batch::{Damaged, Lines, META, parquet_has, parse_line};
use crate::dataset::ParquetRows;
use crate::error::{Error, Result};
use crate::report::{AnswersCsv, answer_text};
use crate::text::counted;
use crate::{files, study};

/// List each answer with its verdict, to read or to load in pandas
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  llmcalc answers --outcome wrong
  llmcalc answers --where level=hard --out answers.parquet")]
pub(super) struct Args {
    #[command(flatten)]
    scoring: Scoring,
    /// Take only the answers with this outcome; repeat it for several
    #[arg(long, value_delimiter = ',')]
    outcome: Vec<Verdict>,
    /// Take only the answers from which the rules stated and last take different numbers
    #[arg(long)]
    rules_differ: bool,
    /// Print one JSON object a line
    #[arg(long, conflicts_with = "out")]
    json: bool,
    /// Write the rows to a .csv, .jsonl or .parquet file
    #[arg(long, value_name = "FILE", value_parser = out_file)]
    out: Option<(PathBuf, Format)>,
    /// Let --out replace a file that is no earlier table of answers
    #[arg(long, requires = "out")]
    force: bool,
}

#[derive(Clone, Copy)]
enum Format {
    Csv,
    JsonLines,
    Parquet,
}

fn out_file(text: &str) -> std::result::Result<(PathBuf, Format), &'static str> {
    let format = match &*text.rsplit('.').next().unwrap_or_default().to_lowercase() {
        "csv" => Format::Csv,
        "jsonl" | "ndjson" => Format::JsonLines,
        "parquet" => Format::Parquet,
        _ => return Err("name a file that ends in .csv, .jsonl or .parquet"),
    };
    Ok((text.into(), format))
}

pub(super) fn run(Args { scoring, outcome, rules_differ, json, out, force }: Args) -> Result<()> {
    let rows = Rows::open(study::sources(&scoring.paths())?, scoring.judging.options())?;
    let filter = RowFilter { outcomes: outcome, rules_differ };
    match out {
        Some((path, format)) => {
            refuse_among_batches(&path, format, &rows, &scoring.paths())?;
            if !force && !may_replace(&path, format) {
                return Err(Error::input(format!(
                    "{}: a file is there that is no table of answers; choose another name, or replace it with --force",
                    path.display()
                )));
            }
            let count = files::write_whole(&path, |file| write(&rows, &filter, format, file, &path))?;
            output::note(format_args!("Wrote {} to {}", counted(count, "answer"), path.display()));
        }
        None => print(&rows, &filter, json)?,
    }
    Damaged::all(&rows.damaged)
}

/// Scores must not replace a batch, nor lie where they would be taken for one.
fn refuse_among_batches(path: &Path, format: Format, rows: &Rows, read: &[PathBuf]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let is_same = |a: &Path, b: &Path| a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b));
    let mut sources = rows.sources.batches.iter().map(|batch| &batch.path);
    let is_scanned = |source: &PathBuf| {
        !read.contains(source) && source.parent().is_some_and(|parent| is_same(parent, folder))
    };
    let is_taken =
        sources.any(|source| is_same(source, path) || is_scanned(source)) || folder.join(META).is_dir();
    if is_taken && !matches!(format, Format::Csv) {
        return Err(Error::input(format!(
            "{}: batches are kept there, and hold no scores; write the answers to another folder",
            path.display()
        )));
    }
    Ok(())
}

/// Whether `path` holds nothing, or an earlier table of answers.
fn may_replace(path: &Path, format: Format) -> bool {
    // Every release has written these.
    const COLUMNS: [&str; 5] = ["label", "mode", "experiment_id", "outcome", "last_value"];
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return true;
    }
    let names = match format {
        Format::Parquet => return parquet_has(path, &COLUMNS),
        Format::Csv => csv_header(path),
        Format::JsonLines => first_keys(path),
    };
    names.is_some_and(|names| COLUMNS.iter().all(|column| names.iter().any(|name| name == column)))
}

fn csv_header(path: &Path) -> Option<Vec<String>> {
    let mut reader = csv::Reader::from_reader(File::open(path).ok()?.take(1 << 20));
    Some(reader.headers().ok()?.iter().map(Into::into).collect())
}

fn first_keys(path: &Path) -> Option<Vec<String>> {
    let mut lines = Lines::open(path).ok()?;
    let first: HashMap<String, IgnoredAny> = parse_line(lines.next_line().ok()??).ok()?;
    Some(first.into_keys().collect())
}

/// Returns how many rows it wrote.
fn write(
    rows: &Rows,
    filter: &RowFilter,
    format: Format,
    mut file: impl Write + Send,
    path: &Path,
) -> Result<u64> {
    let (mut count, failed) = (0, |cause: io::Error| Error::writing(path, cause));
    let mut each = |push: &mut dyn FnMut(&Row<'_>) -> io::Result<()>| {
        rows.each(filter, |row| {
            count += 1;
            push(row).map_err(failed)
        })
    };
    match format {
        Format::JsonLines => each(&mut |row| files::write_json_line(&mut file, row))?,
        Format::Csv => {
            let mut csv = AnswersCsv::start(file).map_err(failed)?;
            each(&mut |row| csv.push(row))?;
            csv.finish().map_err(failed)?;
        }
        Format::Parquet => {
            let mut parquet = ParquetRows::start(file, Row::COLUMNS).map_err(|cause| failed(cause.into()))?;
            each(&mut |row| Ok(parquet.push(row.cells())?))?;
            parquet.finish().map_err(|cause| failed(cause.into()))?;
        }
    }
    Ok(count)
}

fn print(rows: &Rows, filter: &RowFilter, json: bool) -> Result<()> {
    let (mut plain, mut count, mut written) = (BufWriter::new(io::stdout().lock()), 0, Ok(()));
    let read = rows.each(filter, |row| {
        count += 1;
        written = if json {
            files::write_json_line(&mut plain, row)
        } else {
            writeln!(anstream::stdout(), "{}\n", answer_text(row))
        };
        // A reader that went away ends the reading too.
        if written.is_ok() { Ok(()) } else { Err(Error::failed("stdout is closed")) }
    });
    if written.is_err() {
        return output::written(written);
    }
    output::written(plain.flush())?;
    if !json && read.is_ok() {
        output::note(counted(count, "answer"));
    }
    read
}
