//! `--baseline` and `--max-drop`.

use serde_json::{Value, json};

use crate::fixture::{Folder, sum};
use crate::support::Exits;

/// A checkpoint for each of `steps`, which of 400 sums gets those in that range wrong.
fn checkpoints(steps: &[(u32, std::ops::Range<usize>)]) -> Folder {
    let folder = Folder::new();
    for (step, wrong) in steps {
        let cases: Vec<_> = (0..400).map(|n| sum(n, !wrong.contains(&n))).collect();
        folder.batch(&format!("b{step}"), "ckpt", &cases, json!({"tags": {"step": step.to_string()}}));
    }
    folder
}

fn verdicts(folder: &Folder, flags: &str, code: i32) -> Value {
    folder.report(&Vec::from_iter(flags.split(' '))).arg("--json").exits(code).json()["verdicts"].clone()
}

#[test]
fn each_setup_passes_is_worse_or_is_undecided_and_only_passes_exit_0() {
    let folder = checkpoints(&[(0, 0..50), (1, 1..50), (2, 0..90), (3, 20..72)]);
    let found = verdicts(&folder, "--baseline step=0 --max-drop 2", 4);
    let each = |name: &str| Value::from_iter(found.as_array().unwrap().iter().map(|test| test[name].clone()));
    assert_eq!(each("label"), json!(["ckpt (step 1)", "ckpt (step 2)", "ckpt (step 3)"]));
    assert_eq!(each("verdict"), json!(["pass", "worse", "undecided"]));
    assert_eq!(json!([found[0]["gained"], found[0]["lost"]]), json!([["What is 0 + 7?"], []]));
    assert_eq!(found[1]["difference"]["value"], -0.1);
    assert!(
        found[2]["questions_to_settle"].as_u64() > Some(2000) && found[0]["questions_to_settle"].is_null()
    );

    verdicts(&folder, "--baseline step=0 --max-drop 2 --where step=0 --where step=1", 0);
    assert_eq!(verdicts(&folder, "--baseline step=0", 0)[1].get("verdict"), None);
    for format in [&[][..], &["--markdown"]] {
        let ran = folder.report(&["--baseline", "step=0", "--max-drop", "2"]).args(format).exits(4);
        ran.says("not ruled out in 2 of 3 comparisons");
        assert!(["worse", "undecided: ask", "What is 50000"].iter().all(|part| ran.stdout.contains(part)));
    }
}

#[test]
fn a_setup_with_no_question_in_common_does_not_pass() {
    let folder = checkpoints(&[(0, 0..0)]);
    folder.batch("other", "other", &[sum(1000, true)], json!({}));
    let found = &verdicts(&folder, "--baseline model=ckpt --max-drop 100", 4)[0];
    assert_eq!(json!([found["verdict"], found["pairs"], found["difference"]]), json!(["undecided", 0, null]));
}

#[test]
fn each_model_has_its_own_baseline() {
    let folder = Folder::new();
    for model in ["a:F16", "a:Q4_0", "b:F16", "b:Q4_0"] {
        folder.batch(&model.replace(':', "_"), model, &[sum(1, true)], json!({}));
    }
    let found = verdicts(&folder, "--baseline quantization=F16", 0);
    assert_eq!([&found[0]["baseline"], &found[1]["baseline"]], ["a:F16", "b:F16"]);
    folder.batch("c", "c", &[sum(1, true)], json!({}));
    folder.report(&["--baseline", "quantization=F16"]).exits(2).says("names both a:F16 and b:F16");
}

#[test]
fn a_gate_that_could_check_nothing_is_refused() {
    let folder = checkpoints(&[(0, 0..0), (1, 0..0)]);
    for (flags, cure) in [
        ("--baseline step=7", "step has the values 0, 1"),
        ("--baseline colour=red", "name the model"),
        ("--baseline model=ckpt", "no other setup"),
        ("--max-drop 2", "--baseline step=0"),
        ("--baseline step=0 --max-drop -2", "from 0 to 100"),
        ("--baseline step=0 --max-drop NaN", "from 0 to 100"),
    ] {
        folder.report(&Vec::from_iter(flags.split(' '))).exits(2).says(cure);
    }
}
