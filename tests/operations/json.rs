//! JSON in its several shapes, the names of fields, and encodings.

use serde_json::json;

use crate::{Folder, checked, column, pairs, refused, tags, warnings};

const A: &str = r#"{"operation": "What is 347 × 82?", "result": 28454}"#;
const B: &str = r#"{"operation": " 7 -  9 = ", "result": -2}"#;
const BOTH: [&str; 2] = ["What is 347 × 82? => 28454", " 7 -  9 =  => -2"];

#[test]
fn the_json_output_has_its_fixed_form() {
    let expected = json!({"operations": [
        {"id": "op_000001", "operation": "What is 347 × 82?", "result": "28454"},
        {"id": "op_000002", "operation": " 7 -  9 = ", "result": "-2"},
    ], "warnings": []});
    assert_eq!(checked(format!("[{A}, {B}]"), ""), expected);
}

#[test]
fn every_shape_of_json_gives_the_same_operations() {
    for content in [
        format!("{A}\n{B}"),
        format!("{A}\r\n\r\n  \r\n{B}\r\n"),
        format!("{A}\r{B}\r"),
        format!("{A},\n{B},\n"),
        format!("{A}\n\u{feff}{B}\n"),
        format!("{A}{B}"),
format!("{A}\n{B}").replace('}', ", }"),
format!(r#"{{"operations": [{A}, {B}], "output": {{"style": "plain"}}}}"#),
        format!("{A}\n{B}").replace(", ", ",\n  "),
        format!("// mine\n[{A},\n{B},\n]"),
        format!("```json\n[{A}, {{}}, {B}]\n```\n"),
        format!("[{A}]\n[{B}]"),
        format!(r#"{{"mean": NaN, "items": [{A}, {B}]}}"#),
        format!("{{\"items\": [, {A} # first\n {B},, ],\n}}"),
        format!(r#"{{"name": "set", "question": "Which?", "authors": [{{"name": "x"}}], "examples": [{A}, {B}]}}"#),
        format!(r#"{{"meta": {{"v": 1}}, "data": {{"items": [{A}, {B}]}}}}"#),
        format!(r#"{{"0": {A}, "1": {B}}}"#),
        r#"{"operation": {"0": "What is 347 \u00d7 82?", "1": " 7 -  9 = "}, "result": {"0": 28454, "1": -2}}"#.into(),
        r#"{"questions": ["What is 347 × 82?", " 7 -  9 = "], "answers": [28454.0, " -2 "]}"#.into(),
    ] {
        assert_eq!(pairs(&checked(&content, "")), BOTH, "{content}");
    }
    assert_eq!(pairs(&checked(A, "")), BOTH[..1]);
}

#[test]
fn every_encoding_gives_the_same_operations() {
    let text = format!("[{A},\r\n{B}]\r\n");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let marked = format!("\u{feff}{text}");
    for content in [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&text, u16::to_le_bytes),
        utf16(&text, u16::to_be_bytes),
    ] {
        let document = checked(content, "");
        assert_eq!(pairs(&document), BOTH);
        assert_eq!(document["warnings"], json!([]));
    }
}

#[test]
fn text_that_is_not_unicode_draws_a_notice_unless_its_encoding_is_named() {
    let text = "question,answer\rWhat is 8 ÷ 2?,4\r";
    for (encoding, name) in [(encoding_rs::WINDOWS_1252, "latin-1"), (encoding_rs::MACINTOSH, "mac_roman")] {
        let unnamed = checked(encoding.encode(text).0, "");
        assert_eq!(warnings(&unnamed, "read as windows-1252"), warnings(&unnamed, "--encoding"));
        assert_eq!(warnings(&unnamed, "--encoding").len(), 1);
        assert_eq!(pairs(&unnamed) == ["What is 8 ÷ 2? => 4"], name == "latin-1");
        let named = checked(encoding.encode(text).0, &format!("--encoding {name}"));
        assert_eq!((pairs(&named), &named["warnings"]), (vec!["What is 8 ÷ 2? => 4".into()], &json!([])));
    }
    let mixed = [&encoding_rs::WINDOWS_1252.encode(text).0[..], "What is 6 × 7?,42".as_bytes()].concat();
    assert_eq!(warnings(&checked(&mixed, ""), "--encoding").len(), 1);
    Folder::with("ops", mixed).run("check ops --encoding utf-8", 2).says("ops:2: the text stops being UTF-8");
    Folder::with("ops", text).run("check ops --encoding klingon", 2).says("name one such as");
}

#[test]
fn text_in_no_known_encoding_is_not_read_in_silence() {
    let cyrillic = encoding_rs::WINDOWS_1251.encode("question,answer\nСколько будет 2+2?,4\n").0;
    assert_eq!(warnings(&checked(cyrillic, ""), "save it as UTF-8").len(), 1);
    refused([format!("{A}\n").as_bytes(), b"{\"operation\": \"2 \xd7 2\", \"result\": 4}"].concat())
        .says("ops:2: the text stops being UTF-8");
    refused(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").says("this is not text");
    refused(b"\x1f\x8b\x08\0").says("compressed");
}

#[test]
fn line_ends_are_unified_wherever_a_long_file_is_cut_into_pieces() {
    let rows: String = (10_000..40_000).map(|n| format!("Say {n}.,{n}\r\n")).collect();
    refused(format!("question,answer\r\n{rows}Last,none\r\n")).says("ops:30002: ");
}

#[test]
fn a_dash_is_standard_input() {
    assert_eq!(pairs(&Folder::new().pipe(format!("{A}\n{B}").as_bytes(), "check - --json", 0).json()), BOTH);
    Folder::new().pipe(b"", "check -", 2).says("stdin: it is empty");
}

#[test]
fn a_file_with_no_operation_is_an_error() {
    for content in ["", " \n", "[]", "{}", r#"{"operations": []}"#, "question,answer\n"] {
        refused(content).says("ops: it is empty");
    }
    Folder::new().run("check nowhere.json", 2).says("nowhere.json: cannot read it");
}

#[test]
fn the_usual_names_work_in_any_letter_case() {
    for (question, result) in [
        ("Question", "ANSWER"),
        ("query", "response"),
        ("input", "target"),
        ("context", "completion"),
        (" Problem ", "Correct Answer"),
    ] {
        assert_eq!(
            pairs(&checked(json!([{question: "1+1=", result: ["2"]}]).to_string(), "")),
            ["1+1= => 2"]
        );
    }
    let apart =
        json!([{"ID": "c-1", "Body": "Ann has 3 cats.", "Question": "How many paws?", "Answer": 12.0}]);
    assert_eq!(
        checked(apart.to_string(), "")["operations"],
        json!([{"id": "c-1", "operation": "Ann has 3 cats. How many paws?", "result": "12"}])
    );
}

#[test]
fn other_names_are_asked_for_and_taken() {
    refused("question,a,b,sum\n1+2,1,2,3\n").says("there is no result");
    let content = r#"[{"Frage": "1+1=", "Wert": 2}]"#;
    refused(content).says(r#""Frage", "Wert""#).says("--question-field and --result-field");
    assert_eq!(pairs(&checked(content, "--question-field frage --result-field Wert")), ["1+1= => 2"]);
    Folder::with("ops", content)
        .run("check ops --question-field Frage --result-field x", 2)
        .says(r#"no field is called "x""#);
}

#[test]
fn a_choice_between_fields_or_lists_is_never_silent() {
    let document = checked(r#"[{"question": "1+1=", "answer": 2, "response": 3}]"#, "");
    assert_eq!(pairs(&document), ["1+1= => 2"]);
    assert_eq!(warnings(&document, r#"taken from "answer", not "response""#).len(), 1);
    refused(r#"[{"question": "1+1=", "answer": 2, "answer": 3}]"#).says(r#"two fields are called "answer""#);
    let splits = format!(r#"{{"train": [{A}], "test": [{B}]}}"#);
    refused(&splits).says(r#"several lists ("train", "test"); choose one with --sheet"#);
    assert_eq!(pairs(&checked(&splits, "--sheet test")), BOTH[1..]);
}

#[test]
fn wrappers_come_off_unless_they_are_kept() {
    let questions =
        ["\n\nQ: What is  1 + 1?\n\nA:", "Question: 1+1\nAnswer: ", "Q: 1+1", "Q: 0+1\nA: 1\nQ: 1+1\nA:"];
    let content = json!(questions.map(|question| json!({"input": question, "target": 2}))).to_string();
    assert_eq!(
        column(&checked(&content, "")["operations"], "operation"),
        ["What is  1 + 1?", "1+1", questions[2], questions[3]]
    );
    assert_eq!(column(&checked(&content, "--keep-wrappers")["operations"], "operation"), questions);
}

#[test]
fn every_problem_is_reported_at_once_with_its_line() {
    let lines = [
        r#"{"operation": "1+1, "result": 2}"#,
        A,
        r#"{"operation": "1+1", "result": NaN}"#,
        r#"{"operation": null, "result": "n/a"}"#,
        r#"{"operation": "1+1"}"#,
        "7",
        r#"{"operation": 5, "result": 5, "approximate": "maybe"}"#,
        r#"{"operation": "1+1", "res"#,
    ];
    refused(lines.join("\n"))
        .says("ops:1: the JSON is broken")
        .says(r#"ops:3: "result" is "NaN": not a number"#)
        .says(r#"ops:4: "operation" is empty"#)
        .says(r#"ops:4: "result" is "n/a": not a number"#)
        .says("ops:5: there is no result")
        .says("ops:6: found `7`")
        .says(r#"ops:7: "operation" is `5`"#)
        .says(r#"ops:7: "approximate" is `maybe`"#)
        .says("ops:8: the JSON stops short");
    refused(format!(r#"[{A}, {{"operation": "1", "result": true}}]"#)).says("ops:1: item 2: ");
    refused(format!("[{A},\n{B}")).says("never closed");
    refused(format!("[{A}] {B}")).says("text after the list");
    refused("[{'operation': '1+1', 'result': 2}]").says("plain double quotes");
}

#[test]
fn mending_loose_json_changes_no_value() {
    for result in ["3/4", "3 / 4", "7//2", "7#2", "1,234", "007", "1 000"] {
        refused(format!("[{A},\n{{\"operation\": \"Which?\", \"result\": {result}\n}}]"))
            .says("the JSON is broken");
    }
    refused(r#"{"operation": "3 of 4", "result": 3/4}"#).says("put quotes around a fraction");
    refused("[{\"operation\": \"\\sqrt{4}\", \"result\": 2},]").says("the JSON is broken");
    let noted = "/* two\nlines */ [{\"operation\": \"7 // 2 # floor\", \"result\": 3}, // fine\n{\"operation\": \"1\"}]";
    refused(noted).says("ops:3: item 2: there is no result");
    assert_eq!(pairs(&checked(noted, "--skip-unreadable")), ["7 // 2 # floor => 3"]);
}

#[test]
fn a_fault_of_every_row_is_told_once() {
    let said = refused("{\"question\": \"1+1\", \"value\": 2}\n".repeat(500));
    assert_eq!(said.says("and 499 more like it, up to line 500").stderr.lines().count(), 1);
}

#[test]
fn ids_are_unique() {
    refused("id,question,answer\n7,1+1,2\n7,1+2,3\n").says(r#"ops:3: line 2 has the id "7" too"#);
    refused(format!(r#"[{{"id": "op_000002", "operation": "1", "result": 1}}, {A}]"#))
        .says("item 2: item 1 has the id");
}

#[test]
fn tags_come_from_their_field_and_from_other_short_fields() {
    let long = "x".repeat(200);
    let content = format!(
        "[{{\"operation\": \"1+1\", \"result\": 2, \"level\": 3, \"x\": 0, \"why\": \"{long}\", \"tags\": {{\"x\": 1, \"in\": [\n1]}}}}]"
    );
    assert_eq!(tags(content), [json!({"x": 1, "in": [1], "level": 3})]);
    let spaced = json!({"a b": "say \"c d\" \\", "e": " "});
    assert_eq!(tags(format!("{:#}", json!([{"operation": "1+1", "result": 2, "tags": spaced}]))), [spaced]);
    let table =
        ",question,answer,tags,tags.y,note\n0,1+1,2,\"{'x': 1, 'hard': False}\",1,007\n1,1+2,3,easy,,\n";
    assert_eq!(tags(table), [json!({"x": 1, "hard": false, "y": 1, "note": "007"}), json!({"tags": "easy"})]);
}
