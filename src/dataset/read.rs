//! Records out of Parquet: llmcalc's own files, and the same columns as other programs type them.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Float64Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use chrono::{DateTime, SecondsFormat};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};

use super::columns::{Column, Kind, RECORD};
use crate::batch::Record;
use crate::error::{Error, Result};
use crate::number::Number;
use crate::panics::contained;
use crate::text::excerpt;

const ROWS_AT_ONCE: usize = 1024;

/// Whether `path` is a Parquet file of records, and not of operations, say.
pub(crate) fn is_batch_parquet(path: &Path) -> bool {
    open(path).is_ok_and(|file| {
        ["experiment_id", "batch_id", "model"].iter().all(|name| file.schema().index_of(name).is_ok())
    })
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

/// The records of a Parquet file.
pub(super) struct Records {
    path: PathBuf,
    rows: Option<ParquetRecordBatchReader>,
    details: Option<(PathBuf, ParquetRecordBatchReader)>,
    /// Another program's records can hold numbers beyond a double's range.
    unbounded: bool,
    ready: std::vec::IntoIter<Result<Record>>,
    read: usize,
}

impl Records {
    /// The `details` file, if there is one, gives back the digits that doubles lose.
    pub(super) fn open(path: &Path, details: Option<PathBuf>, unbounded: bool) -> Result<Self> {
        let schema = open(path)?.schema().clone();
        if let Some(missing) = RECORD.iter().find(|column| schema.index_of(column.name).is_err()) {
            return Err(Error::input(format!(
                "{}: it has no column \"{}\"; name a file with the 28 columns of a batch, such as one in an export's data folder",
                path.display(),
                missing.name
            )));
        }
        let rows = rows_of(path, |name| RECORD.iter().any(|column| column.name == name))?;
        let exact = |name: &str| name == "experiment_id" || name.ends_with("_exact");
        let details = details.map(|path| rows_of(&path, exact).map(|rows| (path, rows))).transpose()?;
        Ok(Self {
            path: path.into(),
            rows: Some(rows),
            details,
            unbounded,
            ready: Vec::new().into_iter(),
            read: 0,
        })
    }

    fn convert(&mut self, rows: RecordBatch) -> Result<Vec<Result<Record>>> {
        let arrays = RECORD.iter().map(|column| {
            plain(&rows, column)
                .map_err(|cause| damaged(&self.path, format_args!("column \"{}\": {cause}", column.name)))
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let details = match &mut self.details {
            Some((path, details)) => guarded(path, || details.next().transpose())?,
            None => None,
        };
        let exact = details.as_ref().and_then(Exact::of);
        let first = self.read + 1;
        self.read += rows.num_rows();
        let record = |row| {
            let mut record = Cells { arrays: &arrays, row, column: 0 }.record().map_err(|cause| {
                let (path, row) = (self.path.display(), first + row);
                Error::input(format!("{path}: row {row}: {cause}; correct the row or remove it"))
            })?;
            if let Some(exact) = &exact {
                exact.restore(&mut record, row, self.unbounded);
            }
            Ok(record)
        };
        Ok((0..rows.num_rows()).map(record).collect())
    }
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(record) = self.ready.next() {
                return Some(record);
            }
            let reader = self.rows.as_mut()?;
            let rows = guarded(&self.path, || reader.next().transpose()).transpose()?;
            match rows.and_then(|rows| self.convert(rows)) {
                Ok(records) => self.ready = records.into_iter(),
                Err(error) => {
                    self.rows = None;
                    return Some(Err(error));
                }
            }
        }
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

/// The cells of one row, taken from left to right.
struct Cells<'a> {
    arrays: &'a [ArrayRef],
    row: usize,
    column: usize,
}

type Cell<T> = std::result::Result<Option<T>, String>;

impl<'a> Cells<'a> {
    fn record(mut self) -> std::result::Result<Record, String> {
        Ok(Record {
            experiment_id: self.required()?,
            batch_id: self.required()?,
            timestamp: self.time(),
            operation_id: self.required()?,
            question: self.required()?,
            correct_result: self.number()?,
            model: self.required()?,
            llm_only_answer: self.text(),
            llm_only_result: self.number()?,
            llm_only_latency_seconds: self.measure(),
            llm_only_cost: self.measure(),
            llm_only_prompt_tokens: self.count()?,
            llm_only_completion_tokens: self.count()?,
            llm_only_total_tokens: self.count()?,
            llm_only_error: self.text(),
            llm_with_calculator_answer: self.text(),
            llm_with_calculator_result: self.number()?,
            llm_with_calculator_latency_seconds: self.measure(),
            llm_with_calculator_cost: self.measure(),
            llm_with_calculator_prompt_tokens: self.count()?,
            llm_with_calculator_completion_tokens: self.count()?,
            llm_with_calculator_total_tokens: self.count()?,
            llm_with_calculator_error: self.text(),
            llm_with_calculator_calculator_expression: self.text(),
            llm_with_calculator_calculator_result: self.number()?,
            difference: self.number()?,
            latency_difference_seconds: self.measure(),
            cost_difference: self.measure(),
        })
    }

    /// Moves on, and gives the column unless its cell is null.
    fn next(&mut self) -> Option<&'a ArrayRef> {
        self.column += 1;
        Some(&self.arrays[self.column - 1]).filter(|array| array.is_valid(self.row))
    }

    fn fault(&self, what: impl Display) -> String {
        format!("\"{}\" is {what}", RECORD[self.column - 1].name)
    }

    fn double(&self, array: &ArrayRef) -> Option<f64> {
        Some(array.as_primitive_opt::<Float64Type>()?.value(self.row)).filter(|value| value.is_finite())
    }

    fn spelled(&self, array: &ArrayRef) -> Option<String> {
        match array.as_string_opt::<i32>() {
            Some(strings) => Some(strings.value(self.row).into()),
            None => self.double(array).map(|value| value.to_string()),
        }
    }

    fn text(&mut self) -> Option<String> {
        self.next().and_then(|array| self.spelled(array))
    }

    fn required(&mut self) -> std::result::Result<String, String> {
        self.text().ok_or_else(|| self.fault("null"))
    }

    /// Empty for a time that could not be read when the file was written.
    fn time(&mut self) -> String {
        let time = self.next().and_then(|array| match array.as_primitive_opt::<Int64Type>() {
            Some(times) => DateTime::from_timestamp_millis(times.value(self.row))
                .map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
            None => self.spelled(array),
        });
        time.unwrap_or_default()
    }

    fn measure(&mut self) -> Option<f64> {
        self.next().and_then(|array| self.double(array))
    }

    fn count(&mut self) -> Cell<u64> {
        match self.measure() {
            Some(count) if count < 0.0 || count.fract() != 0.0 => {
                Err(self.fault(format_args!("{count}, not a count of tokens")))
            }
            count => Ok(count.map(|count| count as u64)),
        }
    }

    fn number(&mut self) -> Cell<Number> {
        let Some(array) = self.next() else { return Ok(None) };
        if let Some(text) = array.as_string_opt::<i32>().map(|strings| strings.value(self.row)) {
            let fault = || self.fault(format_args!("\"{}\", not a number", excerpt(text, 40)));
            return Number::parse(text).map(Some).ok_or_else(fault);
        }
        Ok(self.double(array).and_then(|value| match value.fract() == 0.0 && value.abs() < 1e15 {
            true => Some((value as i64).into()),
            false => Number::from_f64(value),
        }))
    }
}

/// The exact results of a run of rows.
struct Exact<'a> {
    ids: &'a StringArray,
    results: Vec<&'a StringArray>,
}

impl<'a> Exact<'a> {
    fn of(details: &'a RecordBatch) -> Option<Self> {
        let strings = |name: &str| details.column_by_name(name)?.as_string_opt();
        let results = RECORD.iter().filter(|column| column.kind == Kind::Result);
        let results = results.map(|column| strings(&format!("{}_exact", column.name)));
        Some(Self { ids: strings("experiment_id")?, results: results.collect::<Option<_>>()? })
    }

    /// Puts back each value of which the record has the nearest double, and no other.
    fn restore(&self, record: &mut Record, row: usize, unbounded: bool) {
        if row >= self.ids.len() || self.ids.value(row) != record.experiment_id {
            return;
        }
        let fields = [
            &mut record.correct_result,
            &mut record.llm_only_result,
            &mut record.llm_with_calculator_result,
            &mut record.llm_with_calculator_calculator_result,
            &mut record.difference,
        ];
        for (field, texts) in fields.into_iter().zip(&self.results).filter(|(_, texts)| texts.is_valid(row)) {
            let Some(exact) = Number::parse(texts.value(row)).filter(|exact| Some(exact) != field.as_ref())
            else {
                continue;
            };
            match (exact.stored(), &field) {
                (Some(stored), Some(near)) if stored.to_f64() == near.to_f64() => *field = Some(stored),
                (None, Some(near)) if exact.is_subnormal() && exact.to_f64() == near.to_f64() => {
                    *field = Some(exact)
                }
                (None, None) if unbounded => *field = Some(exact),
                _ => {}
            }
        }
    }
}
