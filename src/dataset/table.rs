//! Writing a Parquet file whose row groups are encoded on several threads.

use std::io::Write;

use arrow::array::{
    ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMillisecondBuilder,
};
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::columns::{Column, Kind, schema};

/// Rows are encoded this many at a time, while they are still in the processor's cache.
const ROWS_AT_ONCE: usize = 2048;

/// A file that is being written.
pub(super) struct Table<W: Write + Send>(SerializedFileWriter<W>);

/// Starts the row groups of one [`Table`], on any thread.
pub(super) struct Groups {
    columns: &'static [Column],
    schema: SchemaRef,
    factory: ArrowRowGroupWriterFactory,
}

/// A row group that is being filled, a cell at a time from left to right.
pub(super) struct Group {
    schema: SchemaRef,
    builders: Vec<Builder>,
    writers: Vec<ArrowColumnWriter>,
    column: usize,
    waiting: usize,
}

enum Builder {
    Text(StringBuilder),
    Time(TimestampMillisecondBuilder),
    Double(Float64Builder),
    Count(Int64Builder),
    Flag(BooleanBuilder),
}

impl<W: Write + Send> Table<W> {
    pub(super) fn start(file: W, columns: &'static [Column]) -> Result<(Self, Groups)> {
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
        let schema = schema(columns);
        let options =
            ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let (writer, factory) =
            ArrowWriter::try_new_with_options(file, schema.clone(), options)?.into_serialized_writer()?;
        Ok((Self(writer), Groups { columns, schema, factory }))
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

impl Groups {
    pub(super) fn start(&self) -> Result<Group> {
        let builder = |column: &Column| match column.kind {
            Kind::Text | Kind::Label => Builder::Text(StringBuilder::new()),
            Kind::Time => Builder::Time(TimestampMillisecondBuilder::new().with_timezone("UTC")),
            Kind::Result | Kind::Measure => Builder::Double(Float64Builder::new()),
            Kind::Count => Builder::Count(Int64Builder::new()),
            Kind::Flag => Builder::Flag(BooleanBuilder::new()),
        };
        Ok(Group {
            schema: self.schema.clone(),
            builders: self.columns.iter().map(builder).collect(),
            // The index of the group matters only to encryption.
            writers: self.factory.create_column_writers(0)?,
            column: 0,
            waiting: 0,
        })
    }
}

impl Group {
    fn next(&mut self) -> &mut Builder {
        self.column += 1;
        &mut self.builders[self.column - 1]
    }

    pub(super) fn text(&mut self, value: Option<&str>) {
        let Builder::Text(builder) = self.next() else { unreachable!("the column holds no text") };
        builder.append_option(value);
    }

    pub(super) fn double(&mut self, value: Option<f64>) {
        let Builder::Double(builder) = self.next() else { unreachable!("the column holds no doubles") };
        builder.append_option(value);
    }

    /// A count, or a time in milliseconds.
    pub(super) fn integer(&mut self, value: Option<i64>) {
        match self.next() {
            Builder::Count(builder) => builder.append_option(value),
            Builder::Time(builder) => builder.append_option(value),
            _ => unreachable!("the column holds no integers"),
        }
    }

    pub(super) fn flag(&mut self, value: Option<bool>) {
        let Builder::Flag(builder) = self.next() else { unreachable!("the column holds no flags") };
        builder.append_option(value);
    }

    pub(super) fn end_row(&mut self) -> Result<()> {
        debug_assert_eq!(self.column, self.builders.len());
        (self.column, self.waiting) = (0, self.waiting + 1);
        if self.waiting == ROWS_AT_ONCE { self.encode() } else { Ok(()) }
    }

    fn encode(&mut self) -> Result<()> {
        self.waiting = 0;
        for ((builder, writer), field) in
            self.builders.iter_mut().zip(&mut self.writers).zip(self.schema.fields())
        {
            let builder: &mut dyn ArrayBuilder = match builder {
                Builder::Text(builder) => builder,
                Builder::Time(builder) => builder,
                Builder::Double(builder) => builder,
                Builder::Count(builder) => builder,
                Builder::Flag(builder) => builder,
            };
            compute_leaves(field, &builder.finish())?.iter().try_for_each(|leaf| writer.write(leaf))?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<ArrowColumnChunk>> {
        self.encode()?;
        self.writers.into_iter().map(ArrowColumnWriter::close).collect()
    }
}
