//! xlsx. Cells are read as a stream, so a sheet costs what it holds and not what it spans.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::cell::{Cell, DATE};
use super::collector::{Collector, Fatal, Place};
use super::decimal_mark::Expectation;
use super::header::{self, Header, TOP_ROWS};
use super::{layout, limits};

type Workbook = Xlsx<BufReader<File>>;

fn damaged(cause: impl Display) -> Fatal {
    format!("it cannot be read as an xlsx workbook ({cause}); save it again as xlsx or CSV").into()
}

pub(super) fn read(mut bytes: File, collector: &mut Collector) -> Result<(), Fatal> {
    check_unpacked_size(&mut bytes)?;
    let mut workbook = Xlsx::new(BufReader::new(bytes)).map_err(damaged)?;
    let Some((sheet, header)) = choose_sheet(&mut workbook, collector)? else { return Ok(()) };
    collector.adopt(&header.layout);
    collector.mark_resolver.expectation = Expectation::LikelyPoint;
    each_row(&mut workbook, &sheet, header.layout.names.len(), |place, cells| {
        header.row(place, cells, collector).map(ControlFlow::Continue)
    })
}

/// Refuses an archive that unpacks to far more than it weighs, whatever sizes it declares.
fn check_unpacked_size(bytes: &mut File) -> Result<(), Fatal> {
    let packed = bytes.seek(io::SeekFrom::End(0))?;
    let mut left = (packed * limits::PACKING).clamp(limits::ALWAYS_UNPACKED, limits::FILE_BYTES);
    let mut archive = zip::ZipArchive::new(BufReader::new(bytes)).map_err(damaged)?;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let size = match part.size() {
            declared if declared > left => declared,
            _ => io::copy(&mut part.take(left + 1), &mut io::sink()).map_err(damaged)?,
        };
        left = left
            .checked_sub(size)
            .ok_or("it unpacks to more than the limit of 1 GiB, or of 200 times its size; save it as CSV")?;
    }
    Ok(())
}

/// The sheet asked for, or else the first visible one with a header. `None` if all are empty.
fn choose_sheet(
    workbook: &mut Workbook,
    collector: &mut Collector,
) -> Result<Option<(String, Header)>, Fatal> {
    let options = collector.options;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let wanted = sheets.filter(|sheet| match &options.sheet {
        Some(name) => sheet.name.trim().eq_ignore_ascii_case(name.trim()),
        None => sheet.visible == SheetVisible::Visible,
    });
    let names: Vec<_> = wanted.take(limits::SHEETS).map(|sheet| sheet.name.clone()).collect();
    if let (Some(name), []) = (&options.sheet, &names[..]) {
        let known = layout::listed(&workbook.sheet_names());
        return Err(format!("no sheet is called \"{name}\"; give --sheet one of {known}").into());
    }
    let mut tried = Vec::new();
    for name in names {
        let mut top = Vec::new();
        each_row(workbook, &name, limits::FIELDS, |place, cells| {
            top.push((place, cells.iter().map(|cell| cell.spelled().chars().take(200).collect()).collect()));
            Ok(if top.len() < TOP_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        tried.extend(Header::find(&top, options).map(|found| (name, found)));
    }
    let found = header::best(tried)?;
    if found.len() > 1 {
        let names: Vec<_> = found.iter().map(|(name, _)| name).collect();
        let (first, rest) = (layout::listed(&names[..1]), layout::listed(&names[1..]));
        collector.warn(&format!("the sheet {first} is read, and not {rest}; --sheet chooses"));
    }
    Ok(found.into_iter().next())
}

/// Calls `take` with the first `width` cells of each row that has something in them.
fn each_row(
    workbook: &mut Workbook,
    sheet: &str,
    width: usize,
    mut take: impl FnMut(Place, &[Cell]) -> Result<ControlFlow<()>, Fatal>,
) -> Result<(), Fatal> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut row, mut cells) = (0, Vec::new());
    loop {
        let next = reader.next_cell_with_formula_metadata().map_err(damaged)?;
        if next.as_ref().is_none_or(|next| next.pos.0 != row) {
            if !cells.is_empty() && take(Place::Row(row.saturating_add(1)), &cells)?.is_break() {
                return Ok(());
            }
            cells.clear();
        }
        let Some(next) = next else { return Ok(()) };
        let (cell, column) = (convert(next.value, next.formula.is_some()), next.pos.1 as usize);
        row = next.pos.0;
        if column < width && !cell.is_blank() {
            cells.resize(cells.len().max(column + 1), Cell::Empty);
            cells[column] = cell;
        }
    }
}

fn convert(value: DataRef<'_>, has_formula: bool) -> Cell<'_> {
    match value {
        DataRef::Int(number) => Cell::Exact(number.to_string().into()),
        DataRef::Float(number) => Cell::Double(number),
        DataRef::String(text) => Cell::Text(text.into()),
        DataRef::SharedString(text) => Cell::Text(text.into()),
        DataRef::Bool(truth) => Cell::Bool(truth),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
            Cell::Damaged(DATE.into())
        }
        DataRef::Error(error) => {
            Cell::Damaged(format!("the spreadsheet error {error}; correct the cell").into())
        }
        DataRef::Empty if has_formula => Cell::Damaged(
            "a formula that was never calculated; open the file in a spreadsheet and save it".into(),
        ),
        DataRef::Empty => Cell::Empty,
    }
}
