//! `llmcalc answers`, `--where` and `--by`.

use std::process::Command;

use serde_json::json;

use crate::fixture::{Folder, ask, assert_has, assert_says, sum, tables, three_models};
use crate::support::{Exits, llmcalc, program, repository};

#[test]
fn a_row_says_what_was_read_and_why_it_is_wrong() {
    let tagged = ask("What is 3 - 5?", -2).stating("tags", json!({"level": "easy"}));
    let folder = Folder::of(&[
        tagged.alone("The answer is 2. That took 1 go.\u{1b}[2J").aided("3 + 5", 8, 8),
        sum(1, true),
    ]);
    assert_has(
        &json!(folder.answers("--outcome wrong")),
        json!([
            {"batch_id": "a", "experiment_id": "arith_000001", "model": "acme/small", "mode": "llm_only", "question": "What is 3 - 5?",
             "correct_result": "-2", "value": "2", "mistake": "dropped_minus", "provenance": null, "tags": {"level": "easy"}, "cost": null},
            {"mode": "llm_with_calculator", "value": "8", "provenance": "computed", "failure": "wrong_expression", "expression": "3 + 5"},
        ]),
    );
    let text = llmcalc(folder.path())
        .args(["answers", "--outcome", "wrong"])
        .exits(0)
        .says("2 answers")
        .stdout
        .clone();
    assert_says(
        &text,
        r"wrong What is 3 - 5? │ The answer is 2. That took 1 go.\u{1b}[2J read 2, correct -2",
    );
}

#[test]
fn the_report_counts_where_the_rules_differ_and_answers_lists_them() {
    let folder = Folder::of(&[sum(1, true), sum(2, true).alone("2007 (to 0 decimal places)")]);
    assert_says(&folder.text(&[]), "stated and last take different numbers from 1 of 2 answers");
    assert_has(&json!(folder.answers("--rules-differ")), json!([{"value": "2007", "last_value": "0"}]));
}

#[test]
fn the_language_tag_reaches_the_verdict() {
    let case = |tags| ask("57000 + 500 =", 57500).stating("tags", tags).alone("57.500");
    let folder = Folder::of(&[case(json!({"language": "de"})), case(json!({}))]);
    assert_has(&folder.json(&[])["scores"], json!([{"right": 1, "wrong": 1}]));
}

#[test]
fn a_retry_takes_the_place_of_its_row() {
    let folder = Folder::of(&[sum(1, true), sum(2, true).failed("timeout")]);
    folder.batch("b", "acme/small", &[sum(2, false).stating("id", "op_000002")], json!({"retry_of": "a"}));
    assert_has(
        &json!(folder.answers("")),
        json!([{"batch_id": "a", "outcome": "right"}, {"batch_id": "b", "outcome": "wrong"}]),
    );
}

/// A column of the folder's `a.csv`, in the order of the questions.
fn csv_column(folder: &Folder, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_path(folder.path().join("a.csv")).unwrap();
    let column = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    let mut cells: Vec<_> = reader.records().map(|record| record.unwrap()[column].to_owned()).collect();
    cells.reverse();
    cells
}

#[test]
fn a_reply_stays_text_in_a_spreadsheet_and_no_batch_is_written_over() {
    let replies =
        ["=HYPERLINK(\"x\")", " @SUM(1)", "-2+3", "1/3", "007", "12345678901234567", "-2", "two\nlines"];
    let folder = Folder::of(&Vec::from_iter((0..).zip(replies).map(|(n, reply)| sum(n, true).alone(reply))));
    let out = |file| llmcalc(folder.path()).args(["answers", "--out", file]).output().unwrap().status.code();
    assert_eq!(
        ["a.csv", "batches/a.jsonl", "batches/new.parquet", "a.xlsx"].map(out),
        [0, 2, 2, 2].map(Some)
    );
    let guarded =
        replies.iter().enumerate().map(|(at, reply)| format!("{}{reply}", if at < 6 { "'" } else { "" }));
    assert_eq!(csv_column(&folder, "answer"), Vec::from_iter(guarded));
}

#[test]
fn a_fraction_or_a_long_number_stays_exact_in_a_spreadsheet() {
    let values = ["1/3", "123456789012345678901234", "-2", "0.5"];
    let folder = Folder::of(&Vec::from_iter((0..).zip(values).map(|(n, value)| sum(n, true).alone(value))));
    llmcalc(folder.path()).args(["answers", "--out", "a.csv"]).exits(0);
    assert_eq!(csv_column(&folder, "value"), ["'1/3", "'123456789012345678901234", "-2", "0.5"]);
}

#[test]
fn out_replaces_an_earlier_table_of_answers_and_no_other_file() {
    let folder = Folder::of(&[sum(1, true)]);
    llmcalc(folder.path()).args(["export", "--out", "dataset"]).exits(0);
    let parquet = std::fs::read(folder.path().join("dataset/data/a.parquet")).unwrap();
    for (name, theirs) in [
        ("q.csv", &b"question,result,label\n1 + 1,2,easy\n"[..]),
        ("q.jsonl", br#"{"question": "1 + 1", "result": 2}"#),
        ("q.parquet", &parquet),
        ("notes.csv", b"\xff\xfe\0"),
    ] {
        let answers = |flags: &[&str], code| {
            llmcalc(folder.path()).args(["answers", "--out", name]).args(flags).exits(code)
        };
        let path = folder.path().join(name);
        std::fs::write(&path, theirs).unwrap();
        answers(&[], 2).says(&format!("{name}: a file is there that is no table of answers"));
        assert_eq!(std::fs::read(&path).unwrap(), theirs);
        answers(&["--force"], 0);
        answers(&["--outcome", "wrong"], 0).says("Wrote 0 answers");
        answers(&[], 0).says("Wrote 1 answer ");
    }
}

#[test]
fn where_selects_by_model_mode_and_any_tag() {
    let folder = three_models();
    let count = |conditions: &str| folder.answers(conditions).len();
    assert_eq!(count("--where model=acme/tiny --where model=acme/small --where mode=calculator"), 240);
    assert_eq!(count("--where model=acme/tiny --where level=easy"), 96);
    assert_eq!(count("--where model=acme/tiny --where operator=+ --where x_digits=1"), 16);
    let report = folder.json(&["--where", "model=acme/tiny", "--where", "level=easy"]);
    assert_has(
        &report,
        json!({"selection": ["model=acme/tiny", "level=easy"], "scores": [{"answers": 48}, {"answers": 48}]}),
    );
    folder.report(&["--where", "level=eazy"]).exits(2).says("level has the values easy, hard");
    folder.report(&["--where", "levle=easy"]).exits(2).says("no answer has a value for \"levle\"");
    folder.report(&["--by", "levle"]).exits(2).says("no answer has a value");
}

#[test]
fn by_keeps_the_questions_that_lack_the_tag() {
    let hard = |case: crate::fixture::Case| case.stating("tags", json!({"level": "hard"}));
    let folder = Folder::of(&[hard(sum(1, true)), hard(sum(2, false)), sum(3, true)]);
    let text = folder.text(&["--by", "level"]);
    assert_says(&text, "hard, alone 50.0% of 2");
    assert_says(&text, "no level, alone 100% of 1");
}

#[test]
fn grouping_the_rows_in_pandas_gives_the_reports_figures() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let folder = three_models();
    // Digits and words agree on most problems, which makes clusters of them.
    let answer = |_: &str, notation: &str, x: i64, y: i64, result: i64| {
        (result + i64::from((x * 7 + y * y) % 3 == 0 || (notation == "words" && (x + y) % 11 == 0)))
            .to_string()
    };
    folder.batch("f", "twins/a", &tables(&[11, 25, 37], 30, answer), json!({}));
    folder.batch(
        "g",
        "twins/b",
        &tables(&[11, 25, 37], 30, |o, n, x, y, r| answer(o, n, x + y / 20, y, r)),
        json!({}),
    );
    for file in ["answers.csv", "answers.jsonl", "answers.parquet"] {
        llmcalc(folder.path()).args(["answers", "--out", file]).exits(0);
    }
    for by in ["level", "model", "mode"] {
        std::fs::write(folder.path().join(format!("{by}.json")), folder.text(&["--json", "--by", by]))
            .unwrap();
    }
    let checked =
        Command::new(python).arg(repository("tests/report/frames.py")).current_dir(folder.path()).exits(0);
    assert_eq!(checked.stdout.trim(), "8 scores and 10 comparisons agree");
}
