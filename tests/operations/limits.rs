//! Files that are far larger, deeper or wider than they look.

use crate::binary::{header, row, workbook};
use crate::{Folder, checked, pairs, refused};

#[test]
fn deep_nesting_is_refused() {
    refused("[".repeat(100_000)).says("ops:1: ");
    refused("{\"a\":".repeat(100_000)).says("ops:1: the JSON stops short");
}

#[test]
fn a_huge_row_is_refused() {
    let huge = "1".repeat(5 << 20);
    refused(format!("[{{\"question\": \"{huge}\", \"answer\": 1}}]"))
        .says("ops:1: this row is longer than the limit");
    refused(format!("question,answer\n{huge},1\n")).says("ops:2: this row is longer than the limit");
    refused(format!("question,answer{}\n1,1\n", ",x".repeat(2000))).says("more than 1000 fields");
}

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = Folder::new();
    std::fs::File::create(folder.path().join("ops")).unwrap().set_len((1 << 30) + 1).unwrap();
    folder.run("check ops", 2).says("limit of 1 GiB");
}

#[test]
fn short_spellings_of_long_numbers_count_in_full() {
    refused("{\"question\": \"Many?\", \"answer\": 1e99999}\n".repeat(10_000))
        .says("limit of 10,000,000 digits");
}

#[test]
fn a_sheet_costs_what_it_holds_and_not_what_it_spans() {
    let corner = r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#;
    let rows = header(1) + &row(1_000_000, "1+1", "><v>2</v>") + corner;
    assert_eq!(pairs(&checked(workbook(&[("Sums", &rows)]), "")), ["1+1 => 2"]);
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_refused() {
    let mut book = workbook(&[("Sums", &header(1))]);
    let entry = book.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    book[entry + 24..entry + 28].copy_from_slice(&(900u32 << 20).to_le_bytes());
    refused(book).says("unpacks to more than the limit");
}
