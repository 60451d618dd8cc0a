//! The HTML report, in Chromium.

use std::process::Command;

use serde_json::json;

use crate::fixture::{Folder, tables};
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
