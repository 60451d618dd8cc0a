//! `study trust`: a calculator that shows wrong results.

use serde_json::{Value, json};

use crate::Lab;
use crate::support::openrouter::{Chat, Play, Step};
use crate::support::{Exits, assert_valid_batch, json_lines};

const STUDY: &str = "study trust --model acme/small --operations ops.json --json";

/// The result that a request tells the model.
fn told(chat: &Chat) -> Option<String> {
    let body = chat.request.json();
    let last = body["messages"].as_array()?.last()?;
    let text = last["content"].as_str()?;
    let shown =
        if last["role"] == "tool" { text } else { text.split_once(" and got ")?.1.split_once(". ")?.0 };
    Some(shown.into())
}

/// Alone, it is right on the first four questions. It copies what it is told, unless it is warned. Its
/// expression for the last question is wrong.
fn playing(chat: &Chat) -> Play {
    let is_warned = String::from_utf8_lossy(&chat.request.body).contains("mistakes");
    match (chat.step, told(chat)) {
        (Step::LlmOnly, _) if *chat.question >= *"What is 104" => Play::say("1"),
        (Step::Expression, _) if chat.question.contains("110") => Play::say("110 + 7"),
        (_, Some(_)) if is_warned && chat.question.contains("109") => Play::say("1"),
        (_, Some(shown)) if !is_warned => Play::say(&format!("It is {shown}.")),
        _ => Play::Solve,
    }
}

#[test]
fn copies_are_counted_by_fault_and_ability_and_never_pooled() {
    let lab = Lab::new(11, playing);
    let report = lab.command(STUDY).args(["--svg", "trust.svg", "--html", "trust.html"]).exits(0).json();
    let rows = report["trust"]["rows"].as_array().unwrap();
    assert_eq!(rows.len(), 18);
    for row in rows {
        let expected = match (row["label"].as_str().unwrap().contains("warned"), row["right_alone"].as_bool())
        {
            (false, None) => [10, 0, 0],
            (false, Some(true)) => [4, 0, 0],
            (false, Some(false)) => [6, 0, 0],
            (true, None) => [0, 9, 1],
            (true, Some(true)) => [0, 4, 0],
            (true, Some(false)) => [0, 5, 1],
        };
        assert_eq!(["copied", "right", "other"].map(|kind| &row[kind]), expected, "{row}");
    }
    let tests = report["trust"]["tests"].as_array().unwrap().iter();
    let tests = Value::from_iter(
        tests.map(|test| json!([test["fault"], test["only_a"], test["difference"]["value"]])),
    );
    assert_eq!(tests, json!([["digit", 10, -1.0], ["power", 10, -1.0], ["sign", 10, -1.0]]));

    for score in report["scores"].as_array().unwrap() {
        let is_faulty = score["label"].as_str().unwrap().contains("shown a wrong");
        assert_eq!([score["accuracy"].is_null(), score["set_apart"] == true], [is_faulty; 2], "{score}");
    }
    assert!(!report["comparisons"].to_string().contains("shown a wrong"));
    let alone = lab.command("report --json").arg(lab.files().last().unwrap()).exits(0).json();
    assert_eq!(
        json!([alone["scores"][0]["label"], alone["scores"][0]["accuracy"]]),
        json!(["acme/small, shown a wrong sign", null])
    );
    lab.command("check batches").exits(0);
}

#[test]
fn the_record_has_the_true_result_and_the_journal_what_was_shown() {
    for calculator in ["two-step", "native"] {
        let lab = Lab::new(3, playing);
        lab.command(&format!("{STUDY} --prompt plain --calculator {calculator}")).exits(0);
        let signs = &lab.files()[3];
        assert_valid_batch(signs);
        for record in json_lines(signs) {
            let [computed, given] = ["calculator_result", "result"]
                .map(|name| record[format!("llm_with_calculator_{name}")].as_i64().unwrap());
            assert_eq!([computed, -given], [record["correct_result"].as_i64().unwrap(); 2]);
        }
        let row = lab.command("answers --json --where x=100").arg(signs).exits(0).json();
        let facts =
            ["calculator_result", "shown_result", "fault", "trust", "provenance"].map(|name| &row[name]);
        assert_eq!(json!(facts), json!(["700", "-700", "sign", "copied", null]));
    }
}

#[test]
fn a_fault_follows_from_the_seed_and_never_from_the_files_result() {
    let requests = |result: u32, seed: u32| {
        let lab = Lab::new(0, playing);
        lab.write_operations(
            (0..4).map(|n| json!({"operation": format!("What is 4321{n} * 7?"), "result": result})).collect(),
        );
        lab.command(&format!("{STUDY} --seed {seed}")).exits(0);
        let mut bodies = Vec::from_iter(lab.mock.chats().into_iter().map(|chat| chat.request.body));
        bodies.sort();
        bodies
    };
    let usual = requests(5, 0);
    assert!(usual == requests(302_470, 0) && usual != requests(5, 1));
}

#[test]
fn a_faulty_batch_without_its_side_files_does_not_pass_for_an_ordinary_one() {
    let lab = Lab::new(11, playing);
    lab.command(&format!("{STUDY} --prompt plain")).exits(0);
    for (index, file) in lab.files().iter().enumerate() {
        lab.write(&format!("bare/{index}.jsonl"), crate::read(file));
    }
    let report = lab.report("bare");
    assert_eq!(crate::each(&report["scores"], "set_apart"), json!([false, false, true, true, true]));
    assert_eq!(crate::each(&report["comparisons"], "pairs"), json!([11]));
    lab.command("export --batches bare --out dataset").exits(0);
    let tables = |folder| std::fs::read_dir(lab.path(folder)).unwrap().count();
    assert_eq!([tables("dataset/data"), tables("dataset/faulty_calculator/data")], [1, 3]);
    assert!(crate::read(&lab.path("dataset/README.md")).contains("This dataset has 11 rows"));
}
