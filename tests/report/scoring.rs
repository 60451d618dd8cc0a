//! What counts as right, what counts against accuracy, and where numbers came from.

use serde_json::{Value, json};

use crate::fixture::{Folder, ask, assert_has, assert_says, sum};
use crate::support::{Exits, json_lines, public_data};

#[test]
fn a_failed_call_is_never_a_wrong_answer() {
    let question = |n: u32| ask(&format!("What is {n} + 0?"), n);
    let folder = Folder::of(&[
        question(1).alone("It is 1."),
        question(2).alone("It is 3."),
        question(3).alone("I cannot say."),
        question(4).alone("").failed("empty_response"),
        question(5).alone("5").failed("refused"),
        question(6).failed("timeout: after 60 s"),
        question(7).alone("7").failed("server_error"),
    ]);
    let expected = json!([{
        "mode": "llm_only", "rule": "stated", "questions": 5, "answers": 7, "accuracy": {"value": 0.2},
        "right": 1, "wrong": 1, "unreadable": 1, "model_errors": 2, "infrastructure_errors": 2,
        "errors": {"empty_response": 1, "refused": 1, "timeout": 1, "server_error": 1},
    }]);
    assert_has(&folder.json(&[])["scores"], expected);
}

#[test]
fn with_every_call_failed_there_is_no_accuracy() {
    let folder = Folder::of(&[ask("1 + 1", 2).failed("timeout")]);
    assert_has(&folder.json(&[])["scores"], json!([{"questions": 0, "accuracy": null}]));
    assert!(!folder.text(&["--html", "r.html", "--svg", "r.svg"]).contains("0%"));
}

#[test]
fn a_truncated_reply_is_right_only_with_a_complete_answer_before_the_cut() {
    for (answer, right_by) in [
        ("56", vec![]),
        ("56.", vec![]),
        ("fifty-six ", vec![]),
        ("56\nNext we", vec!["first"]),
        ("<start>56", vec![]),
        ("<start>56</start> beca", vec!["first", "tagged"]),
    ] {
        let folder = Folder::of(&[ask("What is 7 × 8?", 56).alone(answer).failed("truncated")]);
        for rule in ["stated", "last", "first", "tagged"] {
            let right = u8::from(right_by.contains(&rule));
            let expected = json!([{"right": right, "model_errors": 1 - right, "errors": {"truncated": 1}}]);
            assert_has(&folder.json(&["--rule", rule])["scores"], expected);
        }
    }
}

#[test]
fn rounding_follows_the_digits_that_the_reply_shows() {
    let cases = [
        (ask("10/3", "10/3").alone("About 3.33."), true),
        (ask("10/3", "10/3").alone("About 3.30."), false),
        (ask("10/3", "10/3").alone("10/3"), true),
        (ask("A third of 3.9003", "1.3001").alone("1.30"), true),
        (ask("A third of 3.9003", "1.3001").alone("1.3"), false),
        (ask("The constant", "2.718").stating("approximate", true).alone("2.71828"), true),
        (ask("The constant", "2.718").alone("2.71828"), false),
        (ask("What is sqrt(2)?", "1.4142").alone("1.41421356"), true),
        (ask("Big", "123456789012345678901234567890").alone("123456789012345678901234567890"), true),
        (ask("Big", "123456789012345678901234567890").alone("123456789012345678901234567891"), false),
        (ask("Beyond a double", "1e400").alone("1e400"), true),
    ];
    for (case, right) in cases {
        assert_has(
            &Folder::of(&[case]).json(&[])["scores"],
            json!([{"right": u8::from(right), "wrong": u8::from(!right)}]),
        );
    }
}

#[test]
fn the_report_counts_the_answers_that_are_right_only_when_shortened() {
    let folder = Folder::of(&[
        ask("What is 2 / 3?", "2/3").alone("0.67"),
        ask("What is 1 / 4?", "0.25").alone("It is **25**%."),
        ask("What is 0.25 × 0.35?", "0.0875").alone("0.09"),
        ask("What are the sales, in millions?", 42).alone("They are $42 million."),
    ]);
    assert_has(&folder.json(&[])["scores"], json!([{"right": 3, "wrong": 1, "shortened": 1}]));
    assert_says(&folder.text(&[]), "may be rounded or cut: 1 answer.");
}

#[test]
fn labelled_verdicts_are_given_as_their_labels_say() {
    let Some(path) = public_data("answers/verdicts.jsonl") else { return };
    for case in json_lines(&path) {
        let text = |field: &str| case[field].as_str().unwrap();
        let folder = Folder::of(&[ask(text("question"), text("result")).alone(text("answer"))]);
        assert_eq!(folder.json(&[])["scores"][0]["right"] == 1, case["right"], "{case}");
    }
}

#[test]
fn a_tolerance_replaces_the_rules_on_rounding() {
    let folder = Folder::of(&[
        ask("a", "10/3").alone("3.33"),
        ask("b", 5).alone("5.001"),
        ask("c", 5).alone("5.0011"),
    ]);
    assert_has(
        &folder.json(&["--tolerance", "1e-3"]),
        json!({"tolerance": "0.001", "scores": [{"right": 1, "wrong": 2}]}),
    );
    assert_has(&folder.json(&["--tolerance", "0.01"])["scores"], json!([{"right": 3}]));
    let relative = json!({"tolerance": "0.02%", "scores": [{"right": 1, "wrong": 2}]});
    assert_has(&folder.json(&["--tolerance", "0.02%"]), relative);
    assert_has(&folder.json(&["--tolerance", "0.1%"])["scores"], json!([{"right": 3}]));
    folder.report(&["--tolerance", "-1"]).exits(2).says("from 0 up");
}

#[test]
fn mistakes_have_kinds_sizes_and_a_length_at_which_they_begin() {
    let folder = Folder::of(&[
        ask("What is 2 + 2?", 4).alone(4),
        ask("What is 12 + 2?", 14).alone(14),
        ask("What is 100 - 300?", -200).alone(200),
        ask("What is 100 × 10?", 1000).alone(100),
        ask("What is 500 + 500?", 1000).alone(1100),
        ask("What is 1000 + 1000?", 2000).alone(2000),
    ]);
    let expected = json!([{
        "mistakes": {"dropped_minus": 1, "power_of_ten": 1, "one_digit": 1, "leading_digits": 0, "other": 0},
        "median_absolute_error": 400, "median_relative_error": 0.9, "reliable_digits": 2,
        "by_operator": [{"operator": "add", "questions": 4, "right": 3}, {"operator": "sub"}, {"operator": "mul"}],
    }]);
    assert_has(&folder.json(&[])["scores"], expected);
}

#[test]
fn cost_is_per_right_answer_and_never_estimated() {
    let paid =
        |n, right, cost: f64| sum(n, right).with("llm_only_cost", cost).with("llm_only_total_tokens", 10 * n);
    let folder = Folder::of(&[paid(1, true, 0.25), paid(2, false, 0.5), paid(3, true, 0.25)]);
    let expected =
        json!([{"cost": 1, "cost_per_right_answer": 0.5, "mean_tokens": {"total": 20, "prompt": null}}]);
    assert_has(&folder.json(&[])["scores"], expected);
    let free = json!([{"cost": null, "cost_per_right_answer": null, "latency_seconds": null}]);
    assert_has(&Folder::of(&[sum(1, true)]).json(&[])["scores"], free);
}

#[test]
fn each_calculator_answer_has_a_source_and_each_failure_a_step() {
    let product = || ask("What is 347 × 82?", 28454);
    let error = "llm_with_calculator_error";
    for (case, source, failure, calculator_right) in [
        (product().aided("347 * 82", 28454, "It is 28,454."), "computed", None, 1),
        (product().aided("347 + 82", 429, "429"), "computed", Some("wrong_expression"), 0),
        (product().aided("347 * 82", 28454, "28,544"), "miscopied", Some("miscopy"), 1),
        (product().aided("347 + 82", 429, "28454"), "miscopied", None, 0),
        (product().aided("28454", 28454, "28454"), "model_authored", None, 1),
        (product().with("llm_with_calculator_answer", "28454"), "model_authored", None, 0),
        (product().aided("347 * 80 + 694", 28454, "28454"), "not_verifiable", None, 1),
        (
            product().aided("347 *", Value::Null, "").with(error, "bad_expression: x"),
            "no_number",
            Some("failed_evaluation"),
            0,
        ),
        (product().aided("347 * 82", 28454, "28").with(error, "truncated"), "no_number", Some("other"), 1),
        (ask("What is 10 / 3?", "10/3").aided("10/3", 10.0 / 3.0, "3.33"), "computed", None, 1),
        (ask("What is 10 / 3?", "10/3").aided("10/3", 10.0 / 3.0, "3.3"), "computed", Some("other"), 1),
        (
            ask("What is 10^400?", "1e400").aided("10^400", Value::Null, "1e400").journalled("1e400"),
            "computed",
            None,
            1,
        ),
    ] {
        let mut failures = json!({"wrong_expression": 0, "failed_evaluation": 0, "miscopy": 0, "other": 0});
        failure.into_iter().for_each(|failure| failures[failure] = 1.into());
        let provenance =
            json!({source: 1, "failures": failures, "calculator_accuracy": {"value": calculator_right}});
        assert_has(&Folder::of(&[case]).json(&[])["scores"], json!([{"provenance": provenance}]));
    }
}

#[test]
fn other_programs_errors_are_sorted_by_a_rule_that_the_report_names() {
    let folder = Folder::new();
    let cases =
        [sum(1, true), sum(2, true).failed("ReadTimeout(30)"), sum(3, true).failed("Invalid expression")];
    folder.foreign("theirs", &[("m", &cases)]);
    assert_has(
        &folder.json(&[])["scores"],
        json!([{"right": 1, "model_errors": 1, "infrastructure_errors": 1}]),
    );
    assert_says(&folder.text(&[]), "1 as the model's doing, 1 as the infrastructure's");
}
