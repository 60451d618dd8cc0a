//! What `export` writes, and what it leaves alone.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{Draft, FIRST, Place, SECOND, assert_has, call, digits, jsonl, states};
use crate::support::Exits;

#[test]
fn an_export_has_the_tables_the_raw_batch_and_nothing_local() {
    let draft = Draft::new(FIRST, "acme/small", 3);
    let place = Place::with(&draft);
    place.write(&format!("batches/.local/{FIRST}.json"), "/home/me/model.gguf");
    place.write(&format!("batches/.meta/{FIRST}/notes.txt"), "private");
    assert_eq!(place.export(&[], 0).json()["rows"], 3);

    let (files, raw) = (place.files("dataset"), place.files("batches"));
    assert_eq!(files.len(), 9, "{:?}", files.keys());
    for name in
        ["manifest.json", "operations.jsonl", "calls.jsonl"].map(|name| format!(".meta/{FIRST}/{name}"))
    {
        assert_eq!(files[&format!("batches/{name}")].0, raw[&name].0);
    }
    assert_eq!(place.read(&format!("dataset/batches/{FIRST}.jsonl")), jsonl(&draft.records));
    let row = &place.rows("data", FIRST)[2];
    assert!(row.as_object().unwrap().keys().eq(draft.records[2].as_object().unwrap().keys()));
    assert_has(
        row,
        json!({
            "question": "What is 3 × 2?", "timestamp": 1_782_475_200_000_i64, "correct_result": 6.0, "llm_only_cost": null,
            "llm_only_total_tokens": 14, "latency_difference_seconds": -0.35,
        }),
    );
}

#[test]
fn details_have_the_exact_values_and_what_the_calls_reported() {
    let mut draft = Draft::new(FIRST, "acme/small", 3);
    draft.manifest["retry_of"] = SECOND.into();
    draft.operations[0] = json!({"id": "op_000001", "operation": "?", "result": "1/3", "approximate": true, "tags": {"é": [1]}});
    draft.records[0]["correct_result"] = json!(1.0 / 3.0);
    draft.records[0]["llm_with_calculator_calculator_result"] = json!(2.0 / 3.0);
    draft.records[0]["llm_only_result"] = digits("1.23456789012345678901234567891e29");
    let huge = format!("1{}", "0".repeat(400));
    draft.records[1]["llm_with_calculator_calculator_result"] = Value::Null;
    draft.records[1]["llm_only_result"] = Value::Null;
    draft.records[1]["llm_only_answer"] = format!("It is {huge}.").into();
    draft.records.swap(0, 2);
    let reply = |provider, reason, tokens: Value| {
        let thoughts = json!([{"messages": 1}, {"a": 1, "messages": []}]);
        json!({"provider": provider, "finish_reason": reason, "usage": {"reasoning_tokens": tokens}, "reasoning_details": thoughts})
    };
    draft.journal = vec![
        json!({"type": "from_a_later_version"}),
        call(1, "expression", reply("A", "stop", json!(5)), json!([{"result": "2/3", "approximate": false}])),
        call(
            2,
            "native",
            reply("A", "tool_calls", Value::Null),
            json!([{"result": "7", "approximate": true}]),
        ),
        call(1, "llm_only", reply("C", "length", json!(11)), json!([])),
        call(1, "final_answer", reply("B", "length", json!(2)), json!([])),
        call(
            2,
            "native",
            reply("A", "tool_calls", Value::Null),
            json!([{"result": huge, "approximate": false}]),
        ),
        call(2, "native", reply("A", "stop", Value::Null), json!([])),
        call(3, "llm_only", Value::Null, json!([])),
    ];
    let place = Place::with(&draft);
    place.export(&[], 0);

    let rows = place.rows("details", FIRST);
    assert_has(
        &rows[2],
        json!({
            "experiment_id": "arith_000001", "correct_result_exact": "1/3", "correct_result_approximate": true,
            "llm_only_result_exact": "123456789012345678901234567891", "llm_with_calculator_calculator_result_exact": "2/3",
            "tags": "{\"é\":[1]}", "llm_only_provider": "C", "llm_only_finish_reason": "length", "llm_only_reasoning_tokens": 11,
            "llm_with_calculator_provider": "A, B", "llm_with_calculator_expression_finish_reason": "stop",
            "llm_with_calculator_finish_reason": "length", "llm_with_calculator_reasoning_tokens": 7, "retry_of": SECOND,
        }),
    );
    assert_has(
        &rows[1],
        json!({
            "llm_only_result_exact": huge, "llm_with_calculator_calculator_result_exact": huge,
            "llm_with_calculator_calculator_result_approximate": false,
            "llm_with_calculator_provider": "A", "llm_with_calculator_reasoning_tokens": null,
        }),
    );
    assert_has(
        &rows[0],
        json!({"correct_result_exact": "6", "llm_only_provider": null, "tags": "{\"x\":3}"}),
    );
}

#[test]
fn another_programs_batch_is_exported_with_all_its_oddities() {
    let mut draft = Draft::new("old run", "acme/small", 4);
    let huge = "9".repeat(400);
    draft.records[1] = draft.records[1].as_object().unwrap().clone().into_iter().rev().collect();
    for (line, name, value) in [
        (0, "timestamp", json!("2026-06-26 14:00:00.123456+02:00")),
        (0, "correct_result", digits("123456789012345678901234567890")),
        (1, "llm_only_result", digits(&huge)),
        (1, "llm_only_total_tokens", json!(14.0)),
        (2, "timestamp", json!("yesterday")),
        (2, "more", json!({"nested": [1]})),
        (3, "model", json!("acme/large")),
        (3, "experiment_id", json!("arith_000001")),
        (3, "llm_only_result", json!("8.50")),
    ] {
        draft.records[line][name] = value;
    }
    let place = Place::new();
    let text = jsonl(&draft.records).replace("\":", "\": ").replace('\n', "\r\n\r\n");
    place.write("batches/old run.jsonl", format!("\u{feff}{}", text.trim_end()));
    place.export(&[], 0).says("1 timestamp such as \"yesterday\"").says("by position");

    let (data, details) = (place.rows("data", "old run"), place.rows("details", "old run"));
    assert_has(
        &data[0],
        json!({"timestamp": 1_782_475_200_123_i64, "correct_result": 1.2345678901234568e29}),
    );
    assert_has(
        &data[1],
        json!({"llm_only_result": null, "llm_only_total_tokens": 14, "question": "What is 2 × 2?"}),
    );
    assert_has(&data[2], json!({"timestamp": null}));
    assert_has(&data[3], json!({"model": "acme/large", "llm_only_result": 8.5}));
    assert_has(
        &details[0],
        json!({"correct_result_exact": "123456789012345678901234567890", "settings_id": null}),
    );
    assert_has(&details[1], json!({"llm_only_result_exact": huge}));
    assert!(place.read("dataset/README.md").contains("| `acme/small` | 1 | 3 |"));
}

#[test]
fn a_batch_of_several_row_groups_keeps_its_order_and_names_a_damaged_line() {
    let mut draft = Draft::new(FIRST, "acme/small", 300);
    for record in &mut draft.records {
        record["llm_only_answer"] = "long".into();
    }
    let place = Place::with(&draft);
    let (name, long) = (format!("batches/{FIRST}.jsonl"), format!("\"{}\"", "x".repeat(300_000)));
    place.write(&name, jsonl(&draft.records).replacen("\"long\"", &long, 90));
    place.export(&[], 0);
    for (row, n) in place.rows("details", FIRST).iter().zip(1..) {
        assert_has(row, json!({"experiment_id": format!("arith_{n:06}"), "tags": format!("{{\"x\":{n}}}")}));
    }
    let data = place.rows("data", FIRST);
    assert_eq!((data.len(), data[89]["llm_only_answer"].as_str().unwrap().len()), (300, 300_000));
    place.append(&name, "{}\n");
    place.export(&[], 2).says(&format!("{FIRST}.jsonl:301: missing field"));
}

#[test]
fn exporting_again_touches_only_what_changed() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    place.export(&[], 0);
    let before = place.files("dataset");
    assert_eq!(states(&place.export(&[], 0)), ["unchanged"]);
    assert!(place.files("dataset") == before);

    let journal = format!("batches/.meta/{FIRST}/calls.jsonl");
    place.append(&journal, "{\"type\":\"stop\",\"time\":\"\",\"reason\":\"\"}\n");
    assert_eq!(place.export(&[], 0).json()["files"], json!([journal]));

    let before = place.files("dataset");
    Draft::new(SECOND, "acme/large", 2).write(&place);
    assert_eq!(states(&place.export(&[], 0)), ["unchanged", "added"]);
    let after = place.files("dataset");
    assert!(before.iter().all(|(name, file)| (after[name] == *file) == (name != "README.md")));
}

#[test]
fn a_corrected_batch_and_damaged_or_missing_parquet_are_written_again() {
    let mut draft = Draft::new(FIRST, "acme/small", 3);
    let place = Place::with(&draft);
    place.export(&[], 0);
    draft.records[1]["llm_only_result"] = 5.into();
    draft.write(&place);
    assert_eq!(states(place.export(&[], 0).says("was edited")), ["updated"]);
    assert_eq!(place.read(&format!("dataset/batches/{FIRST}.jsonl")), jsonl(&draft.records));

    place.write(&format!("dataset/data/{FIRST}.parquet"), "PAR1");
    place.export(&[], 0);
    fs::remove_file(place.path(&format!("dataset/details/{FIRST}.parquet"))).unwrap();
    place.export(&[], 0);
    assert_eq!(place.rows("data", FIRST)[1]["llm_only_result"], 5.0);
    assert_eq!(place.rows("details", FIRST)[1]["llm_only_result_exact"], "5");
}

#[test]
fn an_unfinished_batch_is_left_out_unless_asked_for_and_loses_its_torn_tail() {
    let (draft, place) = (Draft::new(FIRST, "acme/small", 5), Place::new());
    draft.write_first(2, &place);
    place.append(&format!("batches/{FIRST}.jsonl"), "{\"experiment_id\":\"ari");
    place.append(&format!("batches/.meta/{FIRST}/calls.jsonl"), "{\"type\":\"call\",\"exp");
    place.write("batches/empty.jsonl", "");
    assert_eq!(states(place.export(&[], 0).says("unfinished (2 of 5 records)")), ["unfinished", "empty"]);
    assert!(!place.path("dataset").exists());

    place.export(&["--include-unfinished"], 0);
    assert_eq!(place.read(&format!("dataset/batches/{FIRST}.jsonl")), jsonl(&draft.records[..2]));
    assert_eq!(place.read(&format!("dataset/batches/.meta/{FIRST}/calls.jsonl")), jsonl(&draft.journal[..6]));
    assert!(place.read("dataset/README.md").contains("2 of 5 questions"));

    draft.write(&place);
    assert_eq!(states(&place.export(&[], 0)), ["updated", "empty"]);
    assert!(!place.read("dataset/README.md").contains("unfinished"));

    draft.write_first(3, &place);
    place.export(&["--include-unfinished"], 0).says("and more");
    assert_eq!(place.rows("data", FIRST).len(), 5);
}

#[test]
fn a_damaged_batch_leaves_no_file_and_does_not_hold_up_the_others() {
    let mut damaged = Draft::new(FIRST, "acme/small", 3);
    damaged.records[1]["llm_only_cost"] = "free".into();
    let place = Place::with(&damaged);
    Draft::new(SECOND, "acme/large", 2).write(&place);
    place.export(&[], 2).says(&format!("{FIRST}.jsonl:2: "));
    let files = place.files("dataset");
    assert!(files.keys().all(|name| !name.contains(FIRST)) && files.len() == 9, "{:?}", files.keys());
}

#[test]
fn another_batch_of_the_same_name_never_replaces_an_exported_one() {
    for write in [Draft::write, Draft::write_foreign] {
        let place = Place::new();
        write(&Draft::new(FIRST, "acme/small", 3), &place);
        place.export(&[], 0);
        let before = place.files("dataset");
        write(&Draft::new(FIRST, "acme/large", 3), &place);
        place.export(&[], 2).says("another batch");
        assert!(place.files("dataset") == before);
    }
}

#[test]
fn a_downloaded_dataset_can_be_added_to_in_place() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    place.export(&[], 0);
    let copy = Place::with(&Draft::new(SECOND, "acme/large", 2));
    for (name, (bytes, _)) in place.files("dataset") {
        copy.write(&name, bytes);
    }
    let raw = copy.files("batches");
    assert_eq!(states(&copy.llmcalc(&["export", "--out", ".", "--json"]).exits(0)), ["unchanged", "added"]);
    assert!(copy.files("batches") == raw);
    assert!(copy.read("README.md").contains("5 rows from 2 models"));
}

#[test]
fn batches_that_are_only_in_the_export_stay_in_it() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    place.export(&[], 0);
    fs::remove_dir_all(place.path("batches")).unwrap();
    Draft::new(SECOND, "acme/large", 2).write(&place);
    assert_eq!(place.export(&[], 0).json()["rows"], 5);
}

#[test]
fn folders_and_files_that_llmcalc_did_not_write_are_left_alone() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 1));
    place.write("project/README.md", "# Mine\n");
    place.write("thesis/chapter.tex", "mine");
    place.write(&format!("other/data/{FIRST}.parquet"), "mine");
    place.write("work/batches/mine.jsonl", "mine");
    let before = place.files("");
    for out in [
        "project",
        "thesis",
        "other",
        "work",
        ".",
        "batches",
        "batches/new",
        "new/../batches/.meta",
        "thesis/chapter.tex",
    ] {
        place.llmcalc(&["export", "--out", out]).exits(2).says("--out");
        assert!(place.files("") == before, "{out}");
    }
    place.llmcalc(&["export", "--out", "dataset", "--batches", "thesis"]).exits(2).says("no batches");
}

#[test]
fn what_a_killed_export_left_is_cleared_away_or_completed() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 2));
    place.export(&[], 0);
    let whole = place.files("dataset");
    fs::remove_file(place.path("dataset/README.md")).unwrap();
    fs::remove_dir_all(place.path("dataset/data")).unwrap();
    place.write("dataset/.llmcalc-draft-a1b2c3/data/half.parquet", "PAR1");
    assert_eq!(states(&place.export(&[], 0)), ["added"]);
    assert!(
        place
            .files("dataset")
            .iter()
            .map(|(name, file)| (name, &file.0))
            .eq(whole.iter().map(|(name, file)| (name, &file.0)))
    );
}

/// Gives each column of a Parquet file a negative length, on which the reader panics.
fn spoil_footer(path: &std::path::Path) {
    use parquet::file::metadata::{ParquetMetaDataBuilder, ParquetMetaDataReader, ParquetMetaDataWriter};
    let mut bytes = fs::read(path).unwrap();
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(bytes.clone())).unwrap();
    let spoiled = metadata.row_groups().iter().map(|group| {
        let columns = group
            .columns()
            .iter()
            .map(|column| column.clone().into_builder().set_total_compressed_size(-1).build().unwrap());
        group.clone().into_builder().set_column_metadata(columns.collect()).build().unwrap()
    });
    let spoiled = ParquetMetaDataBuilder::new(metadata.file_metadata().clone())
        .set_row_groups(spoiled.collect())
        .build();
    ParquetMetaDataWriter::new(&mut bytes, &spoiled).finish().unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_damaged_table_is_named_by_every_reader_and_none_panics() {
    for table in ["data", "details"] {
        let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
        place.export(&[], 0);
        let name = format!("{table}/{FIRST}.parquet");
        spoil_footer(&place.path(&format!("dataset/{name}")));
        for command in ["report", "check"] {
            let ran = place.llmcalc(&[command, "dataset/data"]).exits(2);
            assert!(!ran.says(&name).says("export or download the file again").stderr.contains("panicked"));
        }
    }
}

#[test]
fn a_failed_calculation_does_not_get_the_result_of_the_one_before() {
    let mut draft = Draft::new(FIRST, "acme/small", 1);
    draft.records[0]["llm_with_calculator_calculator_expression"] = "1/0".into();
    draft.records[0]["llm_with_calculator_calculator_result"] = Value::Null;
    let used = |expression: &str, result: Value| {
        call(
            1,
            "native",
            json!({"usage": {}}),
            json!([{"expression": expression, "result": result, "approximate": false}]),
        )
    };
    draft.journal = vec![used("10^400", format!("1{}", "0".repeat(400)).into()), used("1/0", Value::Null)];
    let place = Place::with(&draft);
    place.export(&[], 0);
    assert_has(
        &place.rows("details", FIRST)[0],
        json!({"llm_with_calculator_calculator_result_exact": null, "llm_with_calculator_calculator_result_approximate": null}),
    );
}

#[test]
fn files_of_an_earlier_layout_are_written_again() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 2));
    place.export(&[], 0);
    let current = place.files("dataset");
    for table in ["data", "details"] {
        let name = format!("{table}/{FIRST}.parquet");
        let mut bytes = current[&name].0.clone();
        let at = memchr::memmem::find(&bytes, b"\"layout\":").unwrap();
        bytes[at + "\"layout\":".len()] = b'1';
        place.write(&format!("dataset/{name}"), bytes);
    }
    assert_eq!(states(&place.export(&[], 0)), ["updated"]);
    assert!(place.files("dataset").iter().all(|(name, file)| file.0 == current[name].0));
}
