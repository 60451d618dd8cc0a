//! Parquet, with whichever types pandas, polars or `datasets` gave the columns.

use std::fmt::Display;
use std::fs::File;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ParquetMetaData;

use super::cell::{Cell, DATE};
use super::collector::{Collector, Fatal, Place};
use super::layout::Layout;
use super::limits;
use crate::operations::Tags;

/// Few, because one long value in a column's dictionary is copied into each row that uses it.
const ROWS_AT_ONCE: usize = 64;

fn damaged(cause: impl Display) -> Fatal {
    format!("it cannot be read as Parquet ({cause}); write or download it again").into()
}

pub(super) fn read(file: File, collector: &mut Collector) -> Result<(), Fatal> {
    // Without the writer's own Arrow types, every kind of string arrives as the plain one.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let file = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).map_err(damaged)?;
    check_size(file.metadata())?;
    let names: Vec<_> = file.schema().fields().iter().map(|field| field.name()).collect();
    let layout = Layout::new(&names, collector.options)?;
    collector.adopt(&layout);
    let mut number = 0;
    for rows in file.with_batch_size(ROWS_AT_ONCE).build().map_err(damaged)? {
        let rows = rows.map_err(damaged)?;
        for row in 0..rows.num_rows() {
            number += 1;
            let cells: Vec<_> = rows.columns().iter().map(|column| cell(column, row)).collect();
            collector.row(Place::Row(number), &layout, &cells)?;
        }
    }
    Ok(())
}

fn check_size(metadata: &ParquetMetaData) -> Result<(), Fatal> {
    let (mut rows, mut bytes) = (0u64, 0u64);
    for group in metadata.row_groups() {
        rows = rows.saturating_add(group.num_rows().unsigned_abs());
        for column in group.columns() {
            let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset());
            if start < 0 || column.compressed_size() < 0 {
                return Err(damaged("a column lies outside the file"));
            }
            // A run of equal values takes next to nothing in the file, but not in memory.
            let size = column
                .uncompressed_size()
                .unsigned_abs()
                .max(column.num_values().unsigned_abs().saturating_mul(4));
            bytes = bytes.saturating_add(size);
        }
    }
    if rows > limits::OPERATIONS as u64 {
        return Err(limits::TOO_MANY.into());
    }
    if bytes > limits::FILE_BYTES { Err(limits::FILE_TOO_LARGE.into()) } else { Ok(()) }
}

fn cell(column: &dyn Array, row: usize) -> Cell<'_> {
    match column.data_type() {
        DataType::Null => Cell::Empty,
        _ if column.is_null(row) => Cell::Empty,
        DataType::Utf8 => Cell::Text(column.as_string::<i32>().value(row).into()),
        DataType::Boolean => Cell::Bool(column.as_boolean().value(row)),
        DataType::Float64 => Cell::Double(column.as_primitive::<Float64Type>().value(row)),
        DataType::Struct(fields) => {
            let cells: Vec<_> = column.as_struct().columns().iter().map(|member| cell(member, row)).collect();
            let members =
                fields.iter().zip(&cells).filter_map(|(field, cell)| Some((&**field.name(), cell.json()?)));
            Tags::from_json(members).json().map_or(Cell::Empty, |json| Cell::Nested(json.to_owned().into()))
        }
        DataType::List(_) => {
            let items = column.as_list::<i32>().value(row);
            let items: Vec<_> = (0..items.len())
                .map(|at| cell(&items, at).json().map_or("null".into(), String::from))
                .collect();
            Cell::Nested(format!("[{}]", items.join(",")).into())
        }
        kind if kind.is_numeric() => match array_value_to_string(column, row) {
            Ok(digits) if !digits.contains(['N', 'n']) => Cell::Exact(digits.into()),
            _ => Cell::Empty,
        },
        kind if kind.is_temporal() => Cell::Damaged(DATE.into()),
        kind => Cell::Damaged(format!("of the type {kind}; write the column as text or numbers").into()),
    }
}
