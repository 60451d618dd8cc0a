//! Parquet rows spelled as lines of JSON, so that one parser reads records in either format. The file
//! may be llmcalc's own, or have the same columns as another program types them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, StringArray};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use chrono::{DateTime, SecondsFormat};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use serde_json::{Value, json};

use super::Record;
use super::columns::{Column, Kind};
use crate::error::{Error, Result};
use crate::number::Number;
use crate::panics::contained;

const ROWS_AT_ONCE: usize = 1024;

/// Whether `path` is a Parquet file of records, and not of operations, say.
pub(crate) fn is_batch_parquet(path: &Path) -> bool {
    parquet_has(path, &["experiment_id", "batch_id", "model"])
}

/// Whether `path` is a Parquet file with these columns, among others.
pub(crate) fn parquet_has(path: &Path, columns: &[&str]) -> bool {
    open(path).is_ok_and(|file| columns.iter().all(|name| file.schema().index_of(name).is_ok()))
}

pub(super) fn row_count(path: &Path) -> Result<u64> {
    Ok(open(path)?.metadata().file_metadata().num_rows().unsigned_abs())
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
    // Without the writer's own Arrow types, every kind of string arrives as the plain one.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    guarded(path, || ParquetRecordBatchReaderBuilder::try_new_with_options(file, options))
}

fn rows_of(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<ParquetRecordBatchReader> {
    let file = open(path)?;
    let fields = file.schema().fields().iter().enumerate();
    let roots = fields.filter(|(_, field)| wanted(field.name())).map(|(index, _)| index);
    let mask = ProjectionMask::roots(file.parquet_schema(), roots);
    guarded(path, || file.with_projection(mask).with_batch_size(ROWS_AT_ONCE).build())
}

fn guarded<T, E: Display>(path: &Path, read: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    contained(read).ok_or_else(|| damaged(path, "it is damaged"))?.map_err(|cause| damaged(path, cause))
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::input(format!("{}: {cause}; export or download the file again", path.display()))
}

/// The rows of a Parquet file, as JSONL.
pub(super) struct Rows {
    path: PathBuf,
    rows: ParquetRecordBatchReader,
    details: Option<(PathBuf, ParquetRecordBatchReader)>,
    /// Another program's records can hold numbers beyond a double's range.
    unbounded: bool,
    text: Cursor<Vec<u8>>,
}

impl Rows {
    /// The `details` file, if there is one, gives back the digits that doubles lose.
    pub(super) fn open(path: &Path, details: Option<PathBuf>, unbounded: bool) -> Result<Self> {
        let rows = rows_of(path, |name| Record::COLUMNS.iter().any(|column| column.name == name))?;
        let schema = rows.schema();
        if let Some(missing) = Record::COLUMNS.iter().find(|column| schema.index_of(column.name).is_err()) {
            return Err(Error::input(format!(
                "{}: it has no column \"{}\"; name a file with the 28 columns of a batch, such as one in an export's data folder",
                path.display(),
                missing.name
            )));
        }
        let exact = |name: &str| name == "experiment_id" || name.ends_with("_exact");
        let details = details.map(|path| rows_of(&path, exact).map(|rows| (path, rows))).transpose()?;
        Ok(Self { path: path.into(), rows, details, unbounded, text: Cursor::default() })
    }

    /// The text of the next rows, which is empty at the end.
    fn next_rows(&mut self) -> Result<Vec<u8>> {
        let Some(rows) = guarded(&self.path, || self.rows.next().transpose())? else { return Ok(Vec::new()) };
        let details = match &mut self.details {
            Some((path, details)) => guarded(path, || details.next().transpose())?,
            None => None,
        };
        let strings =
            |name: &str| -> Option<&StringArray> { details.as_ref()?.column_by_name(name)?.as_string_opt() };
        let mut columns = Vec::new();
        for column in Record::COLUMNS {
            let unfit = |cause| damaged(&self.path, format_args!("column \"{}\": {cause}", column.name));
            columns.push((
                column,
                plain(&rows, column).map_err(unfit)?,
                strings(&format!("{}_exact", column.name)),
            ));
        }
        let (ids, mut text) = (strings("experiment_id"), Vec::new());
        for row in 0..rows.num_rows() {
            let is_joined =
                string(ids, row).is_some_and(|id| Some(id) == string(columns[0].1.as_string_opt(), row));
            for (at, (column, array, exact)) in columns.iter().enumerate() {
                let near = value(column.kind, array, row);
                let exact = string(*exact, row).filter(|exact| is_joined && self.restores(exact, &near));
                text.extend(
                    [if at == 0 { "{\"" } else { ",\"" }, column.name, "\":"]
                        .into_iter()
                        .flat_map(str::bytes),
                );
                serde_json::to_writer(&mut text, &exact.map_or(near, Value::from))
                    .map_err(|cause| damaged(&self.path, cause))?;
            }
            text.extend(b"}\n");
        }
        Ok(text)
    }

    /// Whether `exact` is the decimal of which a row has the nearest double, or has null for want of one.
    fn restores(&self, exact: &str, near: &Value) -> bool {
        match near.as_f64() {
            Some(near) => exact.parse() == Ok(near),
            None => {
                self.unbounded
                    && near.is_null()
                    && Number::parse(exact).is_some_and(|exact| exact.stored().is_none())
            }
        }
    }
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.position() == self.text.get_ref().len() as u64 {
            self.text = Cursor::new(self.next_rows().map_err(io::Error::other)?);
        }
        self.text.read(buffer)
    }
}

/// A column as strings, as doubles, or for a time as milliseconds.
fn plain(rows: &RecordBatch, column: &Column) -> std::result::Result<ArrayRef, ArrowError> {
    let array = rows.column(rows.schema_ref().index_of(column.name)?);
    let cast = |array: &dyn Array, to| {
        cast_with_options(array, &to, &CastOptions { safe: false, ..Default::default() })
    };
    match (column.kind, array.data_type()) {
        (Kind::Time, DataType::Timestamp(_, zone)) => {
            cast(&cast(array, DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))?, DataType::Int64)
        }
        // pandas makes a column of nothing but nulls a column of doubles.
        (Kind::Measure | Kind::Count, _) | (_, DataType::Float64) => cast(array, DataType::Float64),
        _ => cast(array, DataType::Utf8),
    }
}

fn string(strings: Option<&StringArray>, row: usize) -> Option<&str> {
    strings.filter(|strings| row < strings.len() && strings.is_valid(row)).map(|strings| strings.value(row))
}

/// A cell of a [`plain`] column.
fn value(kind: Kind, array: &ArrayRef, row: usize) -> Value {
    let valid = Some(array).filter(|array| array.is_valid(row));
    let double = valid
        .and_then(|array| Some(array.as_primitive_opt::<Float64Type>()?.value(row)))
        .filter(|double| double.is_finite());
    match (kind, string(array.as_string_opt(), row)) {
        (_, Some(text)) => text.into(),
        // Empty for a time that could not be read when the file was written.
        (Kind::Time, _) => {
            let time = valid.and_then(|array| {
                DateTime::from_timestamp_millis(array.as_primitive_opt::<Int64Type>()?.value(row))
            });
            time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)).unwrap_or_default().into()
        }
        (Kind::Text | Kind::Label, _) => json!(double.map(|double| double.to_string())),
        _ => json!(double),
    }
}
