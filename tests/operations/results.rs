//! How results are spelled, and what settles an ambiguous one.

use serde_json::json;

use crate::{Folder, checked, column, refused, warnings};

/// A TSV file of questions that cannot be recomputed.
fn table(results: &[&str]) -> String {
    let rows = results.iter().enumerate().map(|(row, result)| format!("Riddle {row}\t{result}\n"));
    format!("question\tanswer\n{}", rows.collect::<String>())
}

#[track_caller]
fn results(content: &str, flags: &str) -> Vec<String> {
    column(&checked(content, flags)["operations"], "result")
}

#[test]
fn a_result_keeps_every_digit() {
    let content = r#"[{"q": "a", "a": 123456789012345678901234567890}, {"q": "b", "a": 0.1000000000000000000001}, {"q": "c", "a": 1.5e-3}]"#;
    assert_eq!(
        results(content, ""),
        ["123456789012345678901234567890", "0.1000000000000000000001", "0.0015"]
    );
}

#[test]
fn each_spelling_gives_its_value() {
    let (spellings, values): (Vec<_>, Vec<_>) = [
        (" 12 ", "12"),
        ("+12.0", "12"),
        ("2/6", "1/3"),
        ("-3 1/2", "-3.5"),
        ("−2", "-2"),
        ("(2)", "-2"),
        ("2-", "-2"),
        ("１２", "12"),
        ("1,234,567", "1234567"),
        ("12,34,567", "1234567"),
        ("1,234.5", "1234.5"),
        ("1.234,5", "1234.5"),
        ("1\u{a0}234,5", "1234.5"),
        ("1'234", "1234"),
        ("0,125", "0.125"),
        ("1234,567", "1234.567"),
        ("1,2355E+03", "1235.5"),
        ("-$18.50", "-18.5"),
        ("=\"0012\"", "12"),
        ("9 (apples)", "9"),
        ("3 * 400 = 1200 #### 1,200", "1200"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(results(&table(&spellings), ""), values);
}

#[test]
fn mathematical_notation_gives_its_value() {
    for (spelling, value) in [
        ("(2/7)", "2/7"),
        ("-((2)/(7))", "-2/7"),
        ("2(113/355)", "823/355"),
        ("\\frac{2}{7}", "2/7"),
        ("$-\\dfrac{1,001}{2}$", "-500.5"),
        ("\\(\\tfrac12\\)", "0.5"),
        ("-2 \\frac{1}{4}", "-2.25"),
        ("4¾", "4.75"),
        ("45^{\\circ}", "45"),
        ("\\frac{45}{2}^\\circ", "22.5"),
        ("\\$1,\\!250.50", "1250.5"),
        ("$1,250$", "1250"),
        ("$10{,}000$", "10000"),
        ("12.5\\%", "12.5"),
        ("$$2,\\! 500,\\! 000$$", "2500000"),
        ("36 \\text{ cm}^2", "36"),
        ("$9.8 \\mathrm{~m} / \\mathrm{s}^{2}$", "9.8"),
        ("\\textbf{7}", "7"),
        ("x = -3", "-3"),
        ("1.5 \\times 10^{-3}", "0.0015"),
        ("2^{10}", "1024"),
        ("So $\\boxed{\\frac{3}{5}}$ of 10 is left, as $\\boxed{\\frac{3}{5}}$ shows.", "0.6"),
    ] {
        assert_eq!(results(&table(&[spelling]), ""), [value], "{spelling}");
    }
    assert_eq!(results("2^10\t1024\n\\sqrt{9}\t3\n", ""), ["1024", "3"]);
}

#[test]
fn what_is_more_or_other_than_one_rational_number_is_refused() {
    let file = |result: &str| json!([{"question": "Which?", "answer": result}]).to_string();
    for (result, cause) in [
        ("24,48,120,240", "a list"),
        ("(3,400)", "a list"),
        ("$(8,150,170)$", "a list"),
        ("(1/2,3)", "a list"),
        ("$2,3$", "a list"),
        ("$5$,$120$", "a list"),
        ("\\left[ 1, \\frac{7}{2} \\right)", "a list"),
        ("(2,\\infty)", "a list"),
        ("2\\sqrt{3}", "an irrational"),
        ("\\frac{\\pi}{2}", "an irrational"),
        ("$3-5$", "not a number"),
        ("$3:4$", "not a number"),
        ("$2 g$", "not a number"),
        ("2\\mathrm{i}", "not a number"),
        ("5 \\text{ million}", "not a number"),
        ("\\boxed{2} or \\boxed{3}", "a solution with several"),
    ] {
        refused(file(result)).says("ops:1: item 1: ").says(&format!("\": {cause}"));
    }
    assert_eq!(warnings(&checked(file("(5)"), ""), "read as a minus sign").len(), 1);
    for doubtful in [file("12,36,108"), file("$120,240,360$"), table(&["(3,400)", "0.5"])] {
        assert_eq!(warnings(&checked(doubtful, ""), "if it is a list").len(), 1);
    }
}

#[test]
fn damage_is_named_with_its_row() {
    let cases = [
        ("3-Jan", "a date"),
        ("01.03.2026", "a date"),
        ("2026-01-03 00:00:00", "a date"),
        ("1/3/2026", "a date"),
        ("12. Mai", "a date"),
        ("Dec-05", "a date"),
        ("#DIV/0!", "a spreadsheet's error"),
        ("########", "a spreadsheet's error"),
        ("=A1*2", "a formula"),
        ("15%", "a percentage"),
        ("about 12", "not a number"),
        ("12 13", "not a number"),
        ("1,23,4", "a list"),
        ("2 (million)", "not a number"),
        ("1/0", "not a number"),
        ("--2", "not a number"),
        ("1e999999999", "a number beyond the limit"),
    ];
    let said = refused(table(&cases.map(|(result, _)| result)));
    for (line, (result, cause)) in (2..).zip(cases) {
        said.says(&format!("ops:{line}: \"answer\" is \"{result}\": {cause}"));
    }
    refused("question,answer\n9-Jul,-2\n").says("ops:2: ").says("a date");
}

#[test]
fn an_ambiguous_result_is_refused_with_both_readings() {
    refused(table(&["7", "1,234"]))
        .says("ops:3: ")
        .says("point if it means 1234, or --decimal-mark comma if 1.234");
    refused("question;answer\nHow many?;1.234\n").says("ambiguous");
    refused(table(&["1.5", "2,5", "1,234"])).says("ops:4: ");
}

#[test]
fn the_flag_the_other_results_or_the_question_settle_it() {
    assert_eq!(results(&table(&["1,234"]), "--decimal-mark point"), ["1234"]);
    assert_eq!(results(&table(&["1,234", "1.234"]), "--decimal-mark comma"), ["1.234", "1234"]);
    assert_eq!(results(&table(&["1,234", "0.5"]), ""), ["1234", "0.5"]);
    assert_eq!(results(&table(&["1,234", "2.500", "0,5"]), ""), ["1.234", "2500", "0.5"]);
    assert_eq!(results(&table(&["1.234"]), ""), ["1.234"]);
    assert_eq!(results("question;answer\nHow many?;2,500\n617 * 2;1,234\n", ""), ["2500", "1234"]);
    assert_eq!(results("question;answer\nHow many?;2,500\n10 / 3;3,333\n", ""), ["2.5", "3.333"]);
    Folder::with("ops", table(&["0.5"])).run("check ops --decimal-mark comma", 2).says("such as 12,5");
}

#[test]
fn json_has_a_decimal_point_unless_told_otherwise() {
    let file = |result: &str| json!([{"question": "How many?", "answer": result}]).to_string();
    assert_eq!(results(&file("28,454"), ""), ["28454"]);
    refused(file("12,5")).says(r#""answer" is "12,5": write a number such as 12.5"#);
    assert_eq!(results(&file("12,5"), "--decimal-mark comma"), ["12.5"]);
}

#[test]
fn digits_that_a_spreadsheet_dropped_are_noticed() {
    for short in ["1.21933E+17", "121932631112635000"] {
        refused(format!("question,answer\n123456789 * 987654321,{short}\n"))
            .says("ops:2: ")
            .says("last digits are lost");
    }
    assert_eq!(warnings(&checked(table(&["1.21933E+17"]), ""), "may have been lost").len(), 1);
    let fine = "question,answer,approximate\n10^17,1E+17,\n123456789 * 987654321,1.21933E+17,TRUE\n";
    assert_eq!(checked(fine, "")["warnings"], json!([]));
}
