//! xlsx and Parquet.

use std::io::{Cursor, Write};
use std::process::Command;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use serde_json::json;

use crate::support::{self, Exits};
use crate::{Folder, checked, column, pairs, refused, tags, warnings};

/// A workbook with a sheet for each name and its rows' XML.
pub(crate) fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut names, mut links) = (String::new(), String::new());
    for (n, (name, rows)) in sheets.iter().enumerate() {
        names += &format!(r#"<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>"#);
        links += &format!(r#"<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>"#);
        add(
            &format!("xl/worksheets/{n}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
    }
    add(
        "_rels/.rels",
        format!(
            r#"<Relationships><Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#
        ),
    );
    add("xl/workbook.xml", format!(r#"<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>"#));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    zip.finish().unwrap().into_inner()
}

/// A row with `question` in column B, and `rest` after the name of the cell in column C.
pub(crate) fn row(number: u32, question: &str, rest: &str) -> String {
    let text =
        format!(r#"<c r="B{number}" t="inlineStr"><is><t xml:space="preserve">{question}</t></is></c>"#);
    format!(r#"<row r="{number}">{text}<c r="C{number}"{rest}</c></row>"#)
}

pub(crate) fn header(number: u32) -> String {
    row(number, "Question", r#" t="str"><v>Answer </v>"#)
}

#[test]
fn a_sheet_is_found_behind_notes_and_under_a_title() {
    let rows = [
        row(1, "My sums", ">"),
        header(3),
        row(4, " 1 / 8", "><f>1/8</f><v>0.125</v>"),
        row(9, "Many?", r#" t="str"><v>1,234.5</v>"#),
    ];
    let book = workbook(&[("Notes", &row(1, "Version", "><v>2</v>")), ("Sums", &rows.concat())]);
    let document = checked(book, "");
    assert_eq!(pairs(&document), [" 1 / 8 => 0.125", "Many? => 1234.5"]);
    assert_eq!(document["warnings"], json!([]));
}

#[test]
fn a_second_sheet_of_operations_is_mentioned_and_can_be_chosen() {
    let [one, two] = [("1+1", "><v>2</v>"), ("2+2", "><v>4</v>")]
        .map(|(question, rest)| header(1) + &row(2, question, rest));
    let book = workbook(&[("One", &one), ("Two", &two)]);
    assert_eq!(warnings(&checked(&book, ""), r#""One" is read, and not "Two""#).len(), 1);
    assert_eq!(pairs(&checked(&book, "--sheet two")), ["2+2 => 4"]);
    Folder::with("ops", book).run("check ops --sheet three", 2).says(r#"one of "One", "Two""#);
}

#[test]
fn damaged_cells_are_named_with_their_rows() {
    let rows = [
        header(1),
        row(2, "1/3", r#" t="d"><v>2026-01-03</v>"#),
        row(3, "1/0", r#" t="e"><v>#DIV/0!</v>"#),
        row(4, "1+1", "><f>1+1</f>"),
        row(5, "2^64", "><v>1.84467440737096E+19</v>"),
    ];
    refused(workbook(&[("Sums", &rows.concat())]))
        .says("ops: row 2: \"Answer\" is a date")
        .says("ops: row 3: \"Answer\" is the spreadsheet error #DIV/0!")
        .says("ops: row 4: \"Answer\" is a formula that was never calculated")
        .says("ops: row 5: \"Answer\" is \"18446744073709600000\": its last digits are lost");
}

fn parquet(results: [f64; 2]) -> Vec<u8> {
    let questions: ArrayRef = Arc::new(StringArray::from(vec!["1 ÷ 8", "2 * 3"]));
    let results: ArrayRef = Arc::new(Float64Array::from(results.to_vec()));
    let rows = RecordBatch::try_from_iter([("question", questions), ("answer", results)]).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_is_read_from_a_file_or_a_pipe() {
    let (file, expected) = (parquet([0.125, 6.0]), ["1 ÷ 8 => 0.125", "2 * 3 => 6"]);
    assert_eq!(pairs(&checked(&file, "")), expected);
    assert_eq!(pairs(&Folder::new().pipe(&file, "check - --json", 0).json()), expected);
    refused(parquet([0.125, f64::NAN])).says("ops: row 2: \"answer\" is \"NaN\"");
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let (table, book) = (parquet([0.125, 6.0]), workbook(&[("Sums", &header(1))]));
    refused(&table[..table.len() / 2]).says("cannot be read as Parquet");
    refused(&book[..book.len() / 2]).says("cannot be read as an xlsx workbook");
}

#[test]
fn what_pandas_and_polars_write_is_read() {
    let Some(python) = support::program("LLMCALC_TEST_PYTHON") else { return };
    let folder = Folder::new();
    Command::new(python)
        .arg(support::repository("tests/operations/write_frames.py"))
        .current_dir(folder.path())
        .exits(0);
    let files: Vec<_> =
        std::fs::read_dir(folder.path().join("same")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 16);
    for file in files {
        let content = std::fs::read(&file).unwrap();
        let document = checked(&content, "");
        assert_eq!(pairs(&document), ["What is 347 × 82? => 28454", " 1 / 10 = => 0.1"], "{file:?}");
        // The German file is in Windows-1252, which draws a notice.
        assert_eq!(warnings(&document, "").len(), usize::from(file.ends_with("german.csv")), "{file:?}");
        assert_eq!(tags(content), [json!({"x": 347}), json!({"x": 1})], "{file:?}");
    }
    let long = folder.run("check long.parquet --json", 0).json();
    assert_eq!(column(&long["operations"], "result"), ["1267650600228229401496703205376"]);
    folder
        .run("check dates.xlsx dates.parquet", 2)
        .says("dates.xlsx: row 2: \"result\" is a date")
        .says("dates.parquet: row 1: ");
}
