//! Mismatches, duplicates, folders, and the public data.

use serde_json::{Value, json};

use crate::support::{Exits, llmcalc, public_data};
use crate::{Folder, checked, column, pairs, warnings};

#[test]
fn a_result_is_a_mismatch_unless_it_is_exact_or_correctly_rounded() {
    for (question, result, approximate, mismatch) in [
        ("What is 347 × 82?", "28455", false, true),
        ("What is ninety-nine plus one?", "101", false, true),
        ("10 / 3", "3.33", false, false),
        ("10 / 3", "3.3", false, false),
        ("10 / 3", "3.30", false, true),
        ("10 / 3", "10/3", false, false),
        ("10 / 3", "3", false, true),
        ("10 / 3", "3", true, false),
        ("10 / 3", "4", true, true),
        ("2 / 3", "0.66", false, true),
        ("1 / 8", "0.12", false, false),
        ("1 / 8", "0.13", false, false),
        ("0.1 + 0.2", "0.30000000000000004", false, false),
        ("sqrt(2)", "1.4142135623730951", false, false),
        ("sqrt(2)", "1.4143", true, true),
        ("2^64", "18446744073709551617", false, true),
        ("2^64", "1.845e19", true, false),
        ("Ann has 3 + 4 cats, and one leaves. How many stay?", "6", false, false),
    ] {
        let file = json!([{"operation": question, "result": result, "approximate": approximate}]);
        let document = checked(file.to_string(), "");
        assert_eq!(warnings(&document, "mismatch").len(), usize::from(mismatch), "{question} {result}");
    }
}

#[test]
fn warnings_name_the_operation_and_leave_its_result_alone() {
    let folder = Folder::with("ops.csv", "question,answer\n2 + 2,5.0\n1+1,2\n1 + 1,2\n1+1,2\n");
    let said = folder.run("check ops.csv", 0);
    said.says(r#"warning: op_000001: "2 + 2" has a mismatch: its result is 5.0, but the calculator gives 4"#);
    said.says(r#"warning: op_000004: "1+1" is a duplicate of op_000002"#);
    assert_eq!(said.stdout, "ops.csv: 4 operations, ok, with warnings\n");
    assert_eq!(folder.run("check ops.csv --json", 0).json()["operations"][0]["result"], "5");
}

#[test]
fn a_terminal_escape_in_a_file_stays_text() {
    let said = Folder::with("ops", "question,answer\n1+1,\u{1b}[2J\n").run("check ops", 2);
    said.says("\\u{1b}[2J");
}

#[test]
fn every_file_of_a_folder_is_checked_though_one_fails() {
    let folder = Folder::with("sets/a.csv", "question,answer\n1+1,\n");
    folder.write("sets/b.jsonl", r#"{"question": "1+1", "answer": 3}"#);
    folder.write("sets/notes.md", "Mine.");
    let document = folder.run("check sets --json", 2).says("error: sets/a.csv:2: ").json();
    assert_eq!(column(&document["operations"], "file"), ["sets/b.jsonl"]);
    assert_eq!(warnings(&document, "sets/b.jsonl: op_000001").len(), 1);
    assert_eq!(
        document["problems"],
        json!([
            "sets/a.csv:2: \"answer\" is empty; write the result or remove the row (--skip-unreadable leaves such rows out)"
        ])
    );
    Folder::new().run("check .", 2).says("no batch or operations file");
}

/// The layouts and the faults of the public sets, for where those are not at hand.
#[test]
fn files_in_the_layouts_of_public_sets_are_read_and_their_wrong_answers_found() {
    let read = |rows: &[Value]| checked(rows.iter().map(|row| format!("{row}\n")).collect::<String>(), "");
    let wrapped = |sum: &str, result: &str| json!({"context": format!("\n\nQ: What is {sum}?\n\nA:"), "completion": result});
    let document = read(&[
        wrapped("(3 - 8) * 4", " -20"),
        wrapped("61 times 17", " 1037"),
        wrapped("61 times 17", " 1037"),
    ]);
    assert_eq!(pairs(&document)[..2], ["What is (3 - 8) * 4? => -20", "What is 61 times 17? => 1037"]);
    assert_eq!([warnings(&document, "").len(), warnings(&document, "duplicate").len()], [1, 1]);

    let question = "Mia’s shop sells 300 pens a day at $4 each. What does it take in 2 days?";
    let document =
        read(&[json!({"question": question, "answer": "300*4*2=<<300*4*2=2400>>2,400\n#### 2,400"})]);
    assert_eq!((pairs(&document), &document["warnings"]), (vec![format!("{question} => 2400")], &json!([])));

    let rows = [
        ("π^5=", "306.0197"),
        ("π^5=", "306.0184"),
        ("tan(0.17π)=", "0.5914"),
        ("tan(0.17π)=", "0.5774"),
        ("log 2(50)=", "5.6439"),
    ];
    let document = read(&rows.map(|(query, response)| json!({"query": query, "response": response})));
    let wrong: Vec<_> = warnings(&document, "mismatch").iter().map(|warning| &warning[..9]).collect();
    assert_eq!(wrong, ["op_000002", "op_000004"]);
}

fn public(name: &str) -> Option<Value> {
    let path = public_data(&format!("operations/{name}"))?;
    Some(llmcalc(Folder::new().path()).arg("check").arg(path).arg("--json").exits(0).json())
}

#[test]
fn the_public_sets_are_read_as_they_are_with_no_false_alarm() {
    for (name, count, start, result) in [
        ("single_digit_three_ops.jsonl", 2000, "What is (9 + 8) * 2?", "34"),
        ("two_digit_multiplication.jsonl", 500, "What is 95 times 45?", "4275"),
        ("five_digit_addition.jsonl", 500, "What is 65360 plus 16204?", "81564"),
        ("gsm8k_test.jsonl", 300, "Janet’s ducks", "18"),
    ] {
        let Some(document) = public(name) else { return };
        let questions = column(&document["operations"], "operation");
        assert_eq!(questions.len(), count);
        assert!(questions[0].starts_with(start), "{}", questions[0]);
        assert_eq!(document["operations"][0]["result"], result);
        let repeats = count - questions.iter().collect::<std::collections::HashSet<_>>().len();
        assert_eq!(
            (warnings(&document, "").len(), warnings(&document, "duplicate").len()),
            (repeats, repeats)
        );
    }
}

#[test]
fn exactly_the_wrong_answers_of_math401_are_found() {
    let Some(document) = public("math401.json") else { return };
    let lines: Vec<u32> =
        warnings(&document, "mismatch").iter().map(|warning| warning[3..9].parse().unwrap()).collect();
    assert_eq!(lines, [304, 308, 309, 310, 312, 317, 318, 320, 323, 325, 326, 353, 358, 362, 370, 374]);
}
