//! The HTML report, in Chromium.

use std::process::Command;

use serde_json::json;

use crate::fixture::{Folder, LONG_NAME, ask, tables, three_models};
use crate::support::{Exits, program, repository};

const HOSTILE: &str =
    "</script><script>window.hacked = 1</script><!--<img src=x onerror=\"window.hacked = 1\"> 0";

#[test]
fn cells_open_raw_answers_by_mouse_and_keyboard_and_scripts_in_them_stay_text() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let Some(chromium) = program("LLMCALC_TEST_CHROMIUM") else { return };
    let cases = tables(&(0..60).collect::<Vec<_>>(), 20, |operator, notation, x, y, result| {
        match (operator, notation, x, y) {
            ("mul", "words", 7, 12) => HOSTILE.into(),
            ("sub", ..) => format!("Take 1000, no: the answer is {result}"),
            _ => result.to_string(),
        }
    });
    let folder = Folder::new();
    folder.batch("a", "<i>model</i>", &cases, json!({"study": "tables"}));
    folder.text(&["--html", "report.html"]);
    let script = repository("tests/report/browser.py");
    Command::new(python).arg(script).arg(chromium).arg(HOSTILE).current_dir(folder.path()).exits(0);
}

#[test]
fn the_first_false_equation_is_marked_in_the_reply_or_in_its_reasoning() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let Some(chromium) = program("LLMCALC_TEST_CHROMIUM") else { return };
    let folder = Folder::of(&[
        ask("What is 7 × 8?", 56).alone("<b>Is</b> 7 × 8 = 54? Yes: 7 × 8 = 54. The answer is 54."),
        ask("What is 6 × 9?", 54).alone("<think>So 6 × 9 = 56. No.</think>54"),
    ]);
    folder.text(&["--html", "report.html"]);
    let script = repository("tests/report/working.py");
    Command::new(python).arg(script).arg(chromium).current_dir(folder.path()).exits(0);
}

#[test]
fn the_search_finds_the_question_that_was_typed_first() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let Some(chromium) = program("LLMCALC_TEST_CHROMIUM") else { return };
    let questions =
        ["6 + 2", "12 + 5", "2 + 55", "3 * (2 + 5)", "2 + 5", "87*55", "575 × 425", "1,200 ÷ 4", "9 − 4"];
    let cases = questions.map(|sum| ask(&format!("What is {sum}?"), 28454).alone("Take 2, and 5: 28544"));
    let folder = Folder::new();
    folder.batch("a", "acme/small", &cases, json!({}));
    folder.batch("b", "acme/large", &cases.map(|case| case.alone(28454)), json!({}));
    folder.text(&["--html", "report.html", "--baseline", "model=acme/small"]);
    let script = repository("tests/report/search.py");
    Command::new(python).arg(script).arg(chromium).current_dir(folder.path()).exits(0);
}

#[test]
fn a_reader_gets_the_result_and_what_is_behind_it_at_any_size() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let Some(chromium) = program("LLMCALC_TEST_CHROMIUM") else { return };
    let folder = three_models();
    std::fs::write(
        folder.path().join("report.json"),
        folder.text(&["--json", "--by", "level", "--html", "report.html"]),
    )
    .unwrap();
    let twins = (0..12).flat_map(|n| {
        [("original", "*", 5), ("perturbed", " *  ", if n < 7 { 6 } else { 5 })].map(
            |(variant, sign, answer)| {
                let case = ask(&format!("({n}{sign}0) + 5"), 5)
                    .stating("tags", json!({"variant": variant, "pair": n}));
                case.alone(if (n, answer) == (0, 6) {
                    "six".into()
                } else {
                    format!("<start>{answer}</start>")
                })
            },
        )
    });
    let study = Folder::new();
    study.batch("a", LONG_NAME, &Vec::from_iter(twins), json!({"study": "whitespace"}));
    study.text(&["--html", folder.path().join("whitespace.html").to_str().unwrap()]);
    let script = repository("tests/report/reader.py");
    Command::new(python).arg(script).arg(chromium).arg(LONG_NAME).current_dir(folder.path()).exits(0);
}
