//! The layouts of public question sets.

use serde_json::Value;

use crate::support::public_data;
use crate::{Folder, checked, column, pairs, refused, warnings};

#[track_caller]
fn reads(content: &str, flags: &str, expected: &[&str]) {
    assert_eq!(pairs(&checked(content, flags)), expected, "{content}");
}

#[test]
fn the_public_layouts_have_their_readings() {
    let Some(path) = public_data("shapes/expected.json") else { return };
    let expected: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for (name, rows) in expected.as_object().unwrap() {
        let flags = match &**name {
            "some_unanswerable.jsonl" => "--skip-unreadable",
            "translated_m_query.jsonl" => "--question-field m_query",
            _ => "",
        };
        let text = |row: &Value| format!("{} => {}", row[0].as_str().unwrap(), row[1].as_str().unwrap());
        let rows: Vec<_> = rows.as_array().unwrap().iter().map(text).collect();
        assert_eq!(pairs(&checked(std::fs::read(path.with_file_name(name)).unwrap(), flags)), rows, "{name}");
    }
}

#[test]
fn a_chat_gives_its_last_user_message_however_it_was_saved() {
    let chat =
        r#"[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "What's 2 + 3?"}]"#;
    let python = r#"[{'role': 'system', 'content': 'Be "brief".'}
 {'role': 'user', 'content': "What's 2 + 3?"}]"#;
    let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
    for content in [
        format!(r#"{{"input": {chat}, "ideal": ["5"]}}"#),
        format!(r#"[{{"prompt": {chat}, "reward_model": {{"style": "rule", "ground_truth": "5"}}}}]"#),
        format!("input,ideal\n{},5\n", quoted(chat)),
        format!("prompt,reward_model\n{},{}\n", quoted(python), quoted("{'ground_truth': '5', 'x': None}")),
        format!("prompt,reward_model.style,reward_model.ground_truth\n{},rule,5\n", quoted(chat)),
    ] {
        let document = checked(&content, "");
        assert_eq!(pairs(&document), ["What's 2 + 3? => 5"], "{content}");
        assert_eq!(warnings(&document, "other messages").len(), 1);
    }
    let solved = r#"{"messages": [{"role": "user", "content": [{"type": "text", "text": "6 * 7"}]},
        {"role": "assistant", "content": "42"}], "answer": 42}"#;
    reads(solved, "", &["6 * 7 => 42"]);
}

#[test]
fn a_dotted_name_reaches_inside_a_field() {
    let row = r#"[{"item": {"ask": "6 * 7", "checks": [{"is": 42}]}}]"#;
    reads(row, "--question-field item.ask --result-field item.checks.0.is", &["6 * 7 => 42"]);
    Folder::with("ops", row)
        .run("check ops --question-field item.ask --result-field item.no", 2)
        .says("empty");
}

#[test]
fn text_without_columns_is_read_by_its_lines() {
    reads("12 + 5 = 17\r\n\r\n1,000*3=3,000\r\n", "", &["12 + 5 = => 17", "1,000*3= => 3000"]);
    reads(
        "Let x = 4. What is 2x?\n8\nHalve 1, then 3.\n-1/2\n",
        "",
        &["Let x = 4. What is 2x? => 8", "Halve 1, then 3. => -0.5"],
    );
    refused("Add 1 and 2.\n3\nAdd 2 and 2.\n4\n5\nAdd 3 and 3.\n").says("ops:5").says("must alternate");
    reads("500*6=3,000\n700*6=4,200\n", "", &["500*6= => 3000", "700*6= => 4200"]);
    refused("1+1=2\n2+2=4\n3+3\n").says("ops:3").says("no result");
}

#[test]
fn rows_without_a_result_are_refused_or_listed() {
    let rows =
        "{\"q\": \"1 + 1\", \"a\": \"None\"}\n{\"q\": \"2 + 2\"}\n{\"q\": \"3 + 3\", \"a\": \"0x6\"}\n";
    refused(rows).says("ops:1").says("ops:2").says("--skip-unreadable");
    let document = checked(rows, "--skip-unreadable");
    assert_eq!(pairs(&document), ["3 + 3 => 6"]);
    assert_eq!(column(&document["operations"], "id"), ["op_000003"]);
    assert_eq!(warnings(&document, "left out").len(), 2);
    Folder::with("ops", "q,a\n1 + 1,?\n")
        .run("check ops --skip-unreadable", 2)
        .says("no row has a usable result");
}

#[test]
fn ids_may_repeat_where_an_instance_tells_them_apart() {
    let document = checked("id,instance,question,answer\n7,0,1 + 1,2\n7,1,2 + 2,4\n", "");
    assert_eq!(column(&document["operations"], "id"), ["7-0", "7-1"]);
    refused("id,instance,question,answer\n7,0,1 + 1,2\n7,0,2 + 2,4\n").says("has the id");
}

#[test]
fn only_a_clear_sign_changes_how_a_row_is_read() {
    reads(
        "instruction,input,output\nAdd these.,2 + 3,5\nDo 4 plus 1.,4 + 1,5\n",
        "",
        &["Add these. 2 + 3 => 5", "Do 4 plus 1. => 5"],
    );
    reads("\"Hi\" has how many letters?\t2\n", "", &["\"Hi\" has how many letters? => 2"]);
    reads("\"\"\"Hi\"\" has\n\"\"how\"\" many?\"\t2\n", "", &["\"Hi\" has\n\"how\" many? => 2"]);
    reads("Some?\t12\nMore?\t2,125\nMost?\t5,600\n", "", &["Some? => 12", "More? => 2125", "Most? => 5600"]);
    assert_eq!(warnings(&checked("Set 2\nSome?\t12\n", ""), "title").len(), 1);
    refused("Some?\t12,000\nMore?\t2,125\n").says("ambiguous");
    let doubts = |header| {
        warnings(&checked(format!("query,{header},answer\n1 + 1,x,2\n"), ""), "may be the question").len()
    };
    assert_eq!(["m_query", "question_id"].map(doubts), [1, 0]);
}
