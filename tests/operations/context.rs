//! Tables and passages beside a question, and operations inside other objects.

use serde_json::{Value, json};

use crate::support::{Exits, llmcalc, public_data};
use crate::{Folder, checked, column, pairs, refused, tags, warnings};

#[track_caller]
fn questions(rows: &Value, flags: &str) -> Vec<String> {
    column(&checked(rows.to_string(), flags)["operations"], "operation")
}

#[test]
fn the_public_layouts_have_their_results_and_their_context() {
    let Some(path) = public_data("context_shapes/expected.json") else { return };
    let expected: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let texts = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap_or_default();
    for (name, case) in expected.as_object().unwrap() {
        let folder = Folder::new();
        let mut command = llmcalc(folder.path());
        command.args(["check", "--json"]).arg(path.with_file_name(name)).args(texts(&case["flags"]));
        let operations = &command.exits(0).json()["operations"];
        assert_eq!(column(operations, "result"), texts(&case["results"]), "{name}");
        for (index, question) in column(operations, "operation").iter().enumerate() {
            for part in texts(&case["questions_contain"][index]) {
                assert!(question.contains(&part), "{name}: {question:?} lacks {part:?}");
            }
        }
    }
}

#[test]
fn context_with_a_usual_name_goes_before_the_question() {
    let report = json!([{
        "question": "How many in all?", "answer": 12, "post_text": ["No more came."],
        "table": [["day", "eggs"], ["Mon", 5], [null, 7]], "pre_text": ["Hens laid.", "We counted."],
        "table_title": "Eggs",
    }]);
    let table = "| day | eggs |\n| Mon | 5 |\n|  | 7 |";
    let expected = format!("Hens laid.\nWe counted.\n\nEggs\n\n{table}\n\nNo more came.\n\nHow many in all?");
    assert_eq!(questions(&report, ""), [expected]);
    assert_eq!(questions(&report, "--context-field none"), ["How many in all?"]);
    let saved = "question,answer,tables\nSum?,3,\"['a | 1\\nb | 2']\"\n1 + 1,2,[]\n";
    assert_eq!(pairs(&checked(saved, "")), ["a | 1\nb | 2\n\nSum? => 3", "1 + 1 => 2"]);
}

#[test]
fn a_label_is_no_context_and_no_question_gets_its_context_twice() {
    let rows = json!([{"question": "7 * 8", "answer": 56, "table": 7, "scenario": "case 1"}]);
    assert_eq!(questions(&rows, ""), ["7 * 8"]);
    assert_eq!(tags(rows.to_string()), [json!({"table": 7, "scenario": "case 1"})]);
    let rows =
        json!([{"passage": "Al has 2 cats.", "ask": "Paws?", "whole": "Al has 2 cats. Paws?", "answer": 8}]);
    assert_eq!(questions(&rows, "--question-field ask"), ["Al has 2 cats.\n\nPaws?"]);
    assert_eq!(questions(&rows, "--question-field whole"), ["Al has 2 cats. Paws?"]);
}

#[test]
fn any_other_field_is_named_or_can_be_chosen() {
    let long = "It is found by doubling. ".repeat(5);
    let rows = json!([{"question": "Twice it?", "answer": 8, "rationale": long, "grid": [[4]], "facts": {"n": "It is 4."}}]);
    let document = checked(rows.to_string(), "");
    assert_eq!(pairs(&document), ["Twice it? => 8"]);
    assert_eq!(warnings(&document, "--context-field").len(), 2);
    assert_eq!(warnings(&document, r#""rationale" is left out"#).len(), 1);
    let flags = "--context-field facts.n --context-field Grid";
    assert_eq!(questions(&rows, flags), ["It is 4.\n\n| 4 |\n\nTwice it?"]);
    let folder = Folder::with("ops", rows.to_string());
    folder.run("check ops --context-field gird", 2).says(r#"a field called "gird""#);
    folder.run("check ops --context-field answer", 2).says("holds the result");

    let inside = json!([{"item": {"ask": "Sum?", "table": "1 | 2", "is": 3}}]).to_string();
    let flags = "--question-field item.ask --result-field item.is";
    assert_eq!(warnings(&checked(&inside, flags), r#""item.table" is left out"#).len(), 1);
    Folder::with("ops", inside)
        .run(&format!("check ops {flags} --context-field item"), 2)
        .says("holds the result");
}

#[test]
fn what_may_hold_a_result_is_never_taken_unasked() {
    let rows = json!({"context": {"source": "quiz", "working": "It is 8."}, "items": [{"question": "2 * 4", "answer": 8}]});
    assert_eq!(questions(&rows, ""), ["2 * 4"]);
    let rows =
        json!([{"paragraphs": [{"context": "Al has 2 cats.", "qas": [{"question": "Paws?", "answer": 8}]}]}]);
    assert_eq!(questions(&rows, ""), ["Al has 2 cats.\n\nPaws?"]);
}

#[test]
fn operations_inside_an_object_get_its_context() {
    let asked = json!([{"question": "Paws?", "answer": {"number": "8", "spans": []}}, {"question": "Tails?", "answer": ["2"]}]);
    let passage = "Al has 2 cats.";
    for rows in [
        json!({"one": {"passage": passage, "qa_pairs": asked}}),
        json!([{"paragraphs": [{"uid": "p", "order": 1, "text": passage}], "questions": asked}]),
        json!({"story": passage, "questions": ["Paws?", "Tails?"], "answers": [8, 2]}),
        json!([{"pre_text": [passage], "qa_0": asked[0], "qa_1": asked[1]}]),
    ] {
        let document = checked(rows.to_string(), "");
        assert_eq!(
            pairs(&document),
            ["Al has 2 cats.\n\nPaws? => 8", "Al has 2 cats.\n\nTails? => 2"],
            "{rows}"
        );
        assert_eq!(document["warnings"], json!([]), "{rows}");
    }
    refused(json!([{"question": "Paws?", "examples": asked}]).to_string()).says("there is no result");
}

#[test]
fn every_nested_list_is_read_and_tagged_with_its_group() {
    let list =
        |question: &str, answer: i32| json!({"items": [{"id": 1, "question": question, "answer": answer}]});
    let levels = json!({"low": list("1 + 1", 2), "high": list("9 * 9", 81)}).to_string();
    assert_eq!(column(&checked(&levels, "")["operations"], "id"), ["1-low", "1-high"]);
    assert_eq!(tags(&levels), [json!({"group": "low"}), json!({"group": "high"})]);
    assert_eq!(pairs(&checked(&levels, "--sheet high")), ["9 * 9 => 81"]);
    Folder::with("ops", levels).run("check ops --sheet mid", 2).says(r#"one of "low", "high""#);

    let lines =
        json!({"add": {"1": ["1 + 2 = 3"], "2": ["10 + 20 = 30"]}, "mul": {"1": ["2 * 3 = 6"]}}).to_string();
    assert_eq!(pairs(&checked(&lines, "")), ["1 + 2 = => 3", "10 + 20 = => 30", "2 * 3 = => 6"]);
    assert_eq!(pairs(&checked(&lines, "--sheet 1")), ["1 + 2 = => 3", "2 * 3 = => 6"]);

    let half = json!({"low": {"items": [{"answer": 2}]}, "high": list("9 * 9", 81)});
    refused(half.to_string()).says("there is no question");
    refused(json!({"1": ["1 + 2", "2 + 2 = 4"], "2": ["10 + 20 = 30"]}).to_string())
        .says("found `\"1 + 2\"`");

    let beside = json!({"items": list("1 + 1", 2)["items"], "shots": list("2 + 2", 4)}).to_string();
    assert_eq!(warnings(&checked(beside, ""), r#""shots" is left out"#).len(), 1);
}
