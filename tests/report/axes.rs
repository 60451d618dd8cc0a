//! Any tag, setting or column as an axis, and what a report makes of a sweep.

use serde_json::{Value, json};

use crate::fixture::{Case, Folder, ask, sum};
use crate::support::Exits;

/// Forty sums, of which so many are right.
fn sums(right: usize) -> Vec<Case> {
    (0..40).map(|n| sum(n, n < right)).collect()
}

fn fields(list: &Value, pointers: &[&str]) -> Value {
    let row = |item: &Value| Value::from_iter(pointers.iter().map(|pointer| item.pointer(pointer).cloned()));
    list.as_array().unwrap().iter().map(row).collect()
}

/// Whether `parts` stand in `text` in that order.
fn are_in_order(text: &str, parts: &[&str]) -> bool {
    parts.iter().map(|part| text.find(part).unwrap_or_else(|| panic!("no {part} in {text}"))).is_sorted()
}

#[test]
fn by_and_where_take_columns_and_settings() {
    let folder = Folder::new();
    folder.batch("a", "acme/small", &sums(5), json!({"max_tokens": 100}));
    folder.batch("b", "acme/small", &sums(20), json!({"max_tokens": 200}));
    let report = folder.json(&["--by", "digits", "--where", "max_tokens=200"]);
    assert_eq!(
        fields(&report["groups"], &["/tags/digits", "/questions", "/right"]),
        json!([["1", 1, 1.0], ["4", 9, 9.0], ["5", 30, 10.0]])
    );
    let report = folder.json(&["--by", "max_tokens", "--by", "mode", "--where", "outcome=wrong"]);
    assert_eq!(
        fields(&report["groups"], &["/tags/max_tokens", "/questions"]),
        json!([["100", 35], ["200", 20]])
    );
    let report = folder.json(&["--where", "label=acme/small (max_tokens 100)"]);
    assert_eq!(fields(&report["scores"], &["/right"]), json!([[5]]));
    let points = &folder.json(&["--x", "mode", "--where", "max_tokens=200", "--svg", "x.svg"])["x"]["points"];
    assert_eq!(fields(points, &["/value", "/right"]), json!([["llm_only", 20.0]]));
    for flag in ["--by", "--x", "--cluster"] {
        folder.report(&[flag, "colour"]).exits(2).says("no answer has a value for \"colour\"");
    }
}

#[test]
fn a_column_parts_the_repeats_of_a_question_and_a_tag_of_its_name_comes_first() {
    let folder = Folder::new();
    for (id, right) in [("a", true), ("b", false), ("c", true)] {
        folder.batch(id, "m", &[sum(1, right).stating("tags", json!({"digits": "many"}))], json!({}));
    }
    let groups = &folder.json(&["--by", "outcome", "--by", "digits"])["groups"];
    assert_eq!(
        fields(groups, &["/tags/outcome", "/tags/digits", "/answers", "/questions"]),
        json!([["right", "many", 2, 1], ["wrong", "many", 1, 1]])
    );
}

#[test]
fn questions_that_share_a_cluster_count_as_one_piece_of_evidence() {
    let cases =
        |right| Vec::from_iter((0..30).map(|n| sum(n, right).stating("tags", json!({"story": n / 10}))));
    let folder = Folder::new();
    folder.batch("a", "good", &cases(true), json!({}));
    folder.batch("b", "bad", &cases(false), json!({}));
    let test = |flags: &[&str]| folder.json(flags)["comparisons"][0].clone();
    assert!(test(&[])["p"].as_f64() < Some(1e-8));
    let clustered = test(&["--cluster", "story"]);
    assert!(clustered["clusters"] == 3 && (clustered["p"].as_f64().unwrap() - 0.25).abs() < 1e-9);
}

#[test]
fn checkpoints_make_one_learning_curve_and_quantisations_go_by_size() {
    let folder = Folder::new();
    for (id, step, right) in [("a", 8000, 30), ("b", 500, 10), ("c", 2000, 36)] {
        folder.batch(id, &format!("ckpt-{id}"), &sums(right), json!({"tags": {"step": step.to_string()}}));
    }
    let points = &folder.json(&["--x", "step", "--svg", "x.svg"])["x"]["points"];
    assert_eq!(
        fields(points, &["/series", "/value", "/right"]),
        json!([["all models", "500", 10.0], ["all models", "2000", 36.0], ["all models", "8000", 30.0]])
    );
    assert!(are_in_order(&folder.read("x.svg"), &["Accuracy by step", ">500<", ">2,000<", ">8,000<"]));

    let folder = Folder::new();
    for model in ["big", "tiny"] {
        for (quantization, right) in [("F16", 30), ("Q2_K", 32), ("Q8_0", 20), ("Q4_K_M", 25)] {
            folder.batch(
                &format!("{model}{quantization}"),
                &format!("{model}:{quantization}"),
                &sums(right),
                json!({}),
            );
        }
    }
    let points = fields(&folder.json(&["--x", "quantization"])["x"]["points"], &["/series", "/value"]);
    let order =
        ["Q2_K", "Q4_K_M", "Q8_0", "F16"].map(|quantization| [["big", quantization], ["tiny", quantization]]);
    assert_eq!(points, json!(order.concat()));
}

#[test]
fn a_trade_off_marks_the_setups_that_none_beats_on_both_counts() {
    let folder = Folder::new();
    for (model, cost, right) in
        [("cheap", 1e-6, 10), ("poor", 5e-5, 9), ("fair", 2e-5, 30), ("dear", 1e-3, 40)]
    {
        let cases: Vec<_> = sums(right).into_iter().map(|case| case.with("llm_only_cost", cost)).collect();
        folder.batch(model, model, &cases, json!({}));
    }
    let points = &folder.json(&["--x", "cost", "--svg", "x.svg"])["x"]["points"];
    assert_eq!(
        fields(points, &["/label", "/best"]),
        json!([["cheap", true], ["fair", true], ["poor", false], ["dear", true]])
    );
    assert!(folder.read("x.svg").contains("cost of 1,000 answers (logarithmic)"));
    folder.report(&["--x", "latency_seconds"]).exits(2).says("no answer has a value");
}

#[test]
fn a_sweep_is_drawn_in_its_own_order_and_its_settings_are_not_called_models() {
    let folder = Folder::new();
    for (id, tokens, right) in [("a", 2048, 40), ("b", 128, 20), ("c", 512, 4), ("d", 1024, 30)] {
        folder.batch(id, "acme/small", &sums(right), json!({"max_tokens": tokens}));
    }
    let text = folder.screen(&["--figure", "accuracy", "--svg", "it.svg"]);
    assert!(are_in_order(
        &folder.read("it.svg"),
        &["Accuracy by max tokens", "128)", "512)", "1024)", "2048)"]
    ));
    assert!(are_in_order(&text, &["1. max_tokens 2048", "4. max_tokens 512", "Best setup"]), "{text}");
    assert!(!folder.text(&[]).replace("model errors", "").contains("models"));
}

#[test]
fn setups_with_other_questions_are_ranked_apart() {
    let folder = Folder::new();
    folder.batch("a", "good", &sums(36), json!({}));
    folder.batch("b", "bad", &sums(10), json!({}));
    folder.batch(
        "c",
        "lucky",
        &Vec::from_iter((0..5).map(|n| ask(&format!("{n} + 0"), n).alone(n))),
        json!({}),
    );
    let text = folder.screen(&["--svg", "it.svg", "--figure", "accuracy"]);
    assert!(are_in_order(
        &text,
        &["A1. good", "A2. bad", "B1. lucky", "Best model: good", "! Not all were asked"]
    ));
    assert!(are_in_order(&folder.read("it.svg"), &["question set A", ">lucky<", "question set B"]));
}

#[test]
fn the_calculator_changed_an_answer_only_if_it_states_another_number() {
    let third = ask("What is 10 / 3?", "10/3").alone("3.33").aided("10 / 3", 10.0 / 3.0, "3.3333");
    let same = ask("What is 6 * 7?", 42).alone("The answer is 41, from 6 and 7.").aided("6 * 7", 42, "41");
    let other = ask("What is 6 * 8?", 48).alone("46").aided("6 * 8", 48, "48");
    let folder = Folder::of(&[third, same, other]);
    assert_eq!(folder.json(&[])["comparisons"][0]["changed_answers"], 1);
    assert!(folder.screen(&[]).replace("\n  ", " ").contains("It changed 1 of 3 answers."));
}
