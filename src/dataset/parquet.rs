//! Writing a Parquet file whose row groups are encoded on several threads.

use std::io::Write;

use arrow_array::ArrayRef;
use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMillisecondBuilder,
};
use arrow_schema::{Field, Schema, SchemaRef};
use chrono::{DateTime, NaiveDate, NaiveDateTime};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use crate::batch::columns::{Column, Datum, Kind};

/// Rows are encoded this many at a time, while they are still in the processor's cache.
const ROWS_AT_ONCE: usize = 2048;

/// A file that is being written.
pub(super) struct ParquetFile<W: Write + Send>(SerializedFileWriter<W>);

/// Starts the row groups of one [`ParquetFile`], on any thread.
pub(super) struct RowGroups {
    columns: &'static [Column],
    schema: SchemaRef,
    factory: ArrowRowGroupWriterFactory,
}

/// A row group that is being filled.
pub(super) struct RowGroup {
    schema: SchemaRef,
    builders: Vec<Builder>,
    writers: Vec<ArrowColumnWriter>,
    waiting: usize,
}

enum Builder {
    Text(StringBuilder),
    Time(TimestampMillisecondBuilder),
    Double(Float64Builder),
    Count(Int64Builder),
    Flag(BooleanBuilder),
}

impl<W: Write + Send> ParquetFile<W> {
    pub(super) fn start(file: W, columns: &'static [Column]) -> Result<(Self, RowGroups)> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None);
        for column in columns {
            let name = || column.name.into();
            if matches!(column.kind, Kind::Label | Kind::Count) {
                properties = properties.set_column_dictionary_enabled(name(), true);
            }
            // Statistics let a reader skip files, and these are what people select by.
            if matches!(column.name, "batch_id" | "model" | "timestamp" | "settings_id") {
                properties = properties.set_column_statistics_enabled(name(), EnabledStatistics::Chunk);
            }
        }
        // Every column is nullable, so that every file has the same schema.
        let field = |column: &Column| {
            Field::new(column.name, Builder::new(column).any().finish().data_type().clone(), true)
        };
        let schema = SchemaRef::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        let options =
            ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let (writer, factory) =
            ArrowWriter::try_new_with_options(file, schema.clone(), options)?.into_serialized_writer()?;
        Ok((Self(writer), RowGroups { columns, schema, factory }))
    }

    pub(super) fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<()> {
        let mut group = self.0.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close().map(drop)
    }

    pub(super) fn finish(mut self, note: KeyValue) -> Result<()> {
        self.0.append_key_value_metadata(note);
        self.0.close().map(drop)
    }
}

/// A Parquet file that is written row by row, on one thread.
pub(crate) struct ParquetRows<W: Write + Send> {
    file: ParquetFile<W>,
    groups: RowGroups,
    /// The group that is being filled, and its rows so far.
    open: (RowGroup, usize),
}

impl<W: Write + Send> ParquetRows<W> {
    const GROUP_ROWS: usize = 1 << 16;

    pub(crate) fn start(file: W, columns: &'static [Column]) -> Result<Self> {
        let (file, groups) = ParquetFile::start(file, columns)?;
        Ok(Self { open: (groups.start()?, 0), file, groups })
    }

    pub(crate) fn push<'a>(&mut self, row: impl Iterator<Item = Datum<'a>>) -> Result<()> {
        if self.open.1 == Self::GROUP_ROWS {
            self.file.append(std::mem::replace(&mut self.open, (self.groups.start()?, 0)).0.finish()?)?;
        }
        self.open.1 += 1;
        self.open.0.push(row)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.file.append(self.open.0.finish()?)?;
        self.file.0.close().map(drop)
    }
}

impl RowGroups {
    pub(super) fn start(&self) -> Result<RowGroup> {
        Ok(RowGroup {
            schema: self.schema.clone(),
            builders: self.columns.iter().map(Builder::new).collect(),
            // The index of the group matters only to encryption.
            writers: self.factory.create_column_writers(0)?,
            waiting: 0,
        })
    }
}

impl RowGroup {
    pub(super) fn push<'a>(&mut self, row: impl Iterator<Item = Datum<'a>>) -> Result<()> {
        // Zipping would take the cells one by one, which is slow for a chain of them.
        row.enumerate().for_each(|(column, cell)| self.builders[column].push(cell));
        self.waiting += 1;
        if self.waiting == ROWS_AT_ONCE { self.encode() } else { Ok(()) }
    }

    fn encode(&mut self) -> Result<()> {
        self.waiting = 0;
        for ((builder, writer), field) in
            self.builders.iter_mut().zip(&mut self.writers).zip(self.schema.fields())
        {
            compute_leaves(field, &builder.take())?.iter().try_for_each(|leaf| writer.write(leaf))?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<ArrowColumnChunk>> {
        self.encode()?;
        self.writers.into_iter().map(ArrowColumnWriter::close).collect()
    }
}

impl Builder {
    fn new(column: &Column) -> Self {
        match column.kind {
            Kind::Text | Kind::Label => Self::Text(StringBuilder::new()),
            Kind::Time => Self::Time(TimestampMillisecondBuilder::new().with_timezone("UTC")),
            Kind::Result | Kind::Measure => Self::Double(Float64Builder::new()),
            Kind::Count => Self::Count(Int64Builder::new()),
            Kind::Flag => Self::Flag(BooleanBuilder::new()),
        }
    }

    /// Its values so far. It keeps room for as many again, since growing would copy them.
    fn take(&mut self) -> ArrayRef {
        let rows = self.any().len();
        let empty = match self {
            Self::Text(column) => {
                Self::Text(StringBuilder::with_capacity(rows, column.values_slice().len() * 9 / 8))
            }
            Self::Time(_) => {
                Self::Time(TimestampMillisecondBuilder::with_capacity(rows).with_timezone("UTC"))
            }
            Self::Double(_) => Self::Double(Float64Builder::with_capacity(rows)),
            Self::Count(_) => Self::Count(Int64Builder::with_capacity(rows)),
            Self::Flag(_) => Self::Flag(BooleanBuilder::with_capacity(rows)),
        };
        std::mem::replace(self, empty).any().finish()
    }

    #[inline(always)]
    fn push(&mut self, cell: Datum<'_>) {
        match (self, cell) {
            (Self::Text(column), Datum::Text(text)) => column.append_value(text),
            (Self::Time(column), Datum::Text(text)) => column.append_option(milliseconds(text)),
            (Self::Double(column), Datum::Double(value)) => column.append_value(value),
            (Self::Count(column), Datum::Integer(count)) => column.append_value(count),
            (Self::Flag(column), Datum::Flag(flag)) => column.append_value(flag),
            (Self::Text(column), _) => column.append_null(),
            (Self::Time(column), _) => column.append_null(),
            (Self::Double(column), _) => column.append_null(),
            (Self::Count(column), _) => column.append_null(),
            (Self::Flag(column), _) => column.append_null(),
        }
    }

    fn any(&mut self) -> &mut dyn ArrayBuilder {
        match self {
            Self::Text(column) => column,
            Self::Time(column) => column,
            Self::Double(column) => column,
            Self::Count(column) => column,
            Self::Flag(column) => column,
        }
    }
}

/// Milliseconds since 1970. A time without a zone is taken as UTC.
pub(super) fn milliseconds(text: &str) -> Option<i64> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.timestamp_millis());
    }
    let text = text.trim().replacen(' ', "T", 1);
    let bare = text.trim_end_matches("UTC").trim_end();
    let read = |format: &str| match DateTime::parse_from_str(&text, &format!("{format} %#z")) {
        Ok(time) => Some(time.naive_utc()),
        Err(_) => NaiveDateTime::parse_from_str(bare, format).ok(),
    };
    let time = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y%m%dT%H%M%S%.f"].into_iter().find_map(read);
    let time = time.or_else(|| Some(bare.parse::<NaiveDate>().ok()?.into()))?;
    Some(time.and_utc().timestamp_millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_other_programs_write_them() {
        let noon = 1_782_475_200_000;
        for (text, time) in [
            ("2026-06-26T12:00:00Z", Some(noon)),
            ("2026-06-26T12:00:00.123456+00:00", Some(noon + 123)),
            ("2026-06-26 12:00:00.5", Some(noon + 500)),
            ("2026-06-26 12:00:00 UTC", Some(noon)),
            ("2026-06-26 14:00:00 +0200", Some(noon)),
            ("2026-06-26T14:00+02", Some(noon)),
            ("20260626T120000Z", Some(noon)),
            ("2026-06-26", Some(noon - 43_200_000)),
            ("06/07/2026", None),
            ("", None),
        ] {
            assert_eq!(milliseconds(text), time, "{text}");
        }
    }
}
