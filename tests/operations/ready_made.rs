//! The files in `operations/`, and `init`.

use llmcalc::{calculate, read_operations};
use serde_json::{Value, json};

use crate::support::repository;
use crate::{Folder, checked, warnings};

/// A check is silent on what it cannot recompute, so each result is also tried with a wrong value,
/// which must draw a mismatch. A story has its arithmetic in a tag.
#[test]
fn every_result_is_confirmed_by_the_calculator() {
    let mut files = 0;
    for entry in std::fs::read_dir(repository("operations")).unwrap() {
        let path = entry.unwrap().path();
        let content = std::fs::read_to_string(&path).unwrap();
        assert_eq!(checked(&content, "")["warnings"], json!([]), "{path:?}");
        let mut spoiled = Vec::new();
        let plain: Vec<Value> = serde_json::from_str(&content).unwrap();
        for (plain, operation) in plain.iter().zip(read_operations(&path).unwrap()) {
            match plain["tags"]["expression"].as_str() {
                Some(expression) => assert_eq!(calculate(expression).unwrap().value(), operation.result(), "{plain}"),
                None => spoiled.push(json!({"operation": operation.question(), "result": (operation.result() + &1.into()).to_string()})),
            }
        }
        assert_eq!(
            warnings(&checked(json!(spoiled).to_string(), ""), "mismatch").len(),
            spoiled.len(),
            "{path:?}"
        );
        files += 1;
    }
    assert!(files >= 2);
}

#[test]
fn init_writes_the_starter_operations() {
    let (folder, starter) =
        (Folder::new(), std::fs::read_to_string(repository("operations/starter.json")).unwrap());
    folder.run("init", 0).says("llmcalc run operations.json");
    assert_eq!(folder.read("operations.json"), starter);
    assert_eq!(folder.run("init -", 0).stdout, starter);
}
