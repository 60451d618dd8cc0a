//! `ask` takes the most trustworthy source, and never passes a model's number for a computed one.

use serde_json::{Value, json};

use crate::Lab;
use crate::support::Exits;
use crate::support::faults::Fault;
use crate::support::openrouter::{Play, Step};

const STORY: &str = "Ann has twelve boxes with 7 pens in each. How many pens has she?";

fn ask(lab: &Lab, question: &str, more: &str) -> Value {
    let answer = lab.command(&format!("ask --json --model acme/small {more}")).arg(question).exits(0).json();
    json!([answer["value"], answer["source"], answer["expression"]])
}

fn writing(expression: &'static str) -> Lab {
    Lab::new(0, move |chat| {
        Play::say(if chat.step == Step::Expression { expression } else { "She has **85** pens in 12 boxes." })
    })
}

#[test]
fn a_file_and_then_the_calculator_come_before_any_model() {
    let lab = Lab::solving(0);
    lab.write_operations(
        json!([{"operation": STORY, "result": 84}, {"operation": "What is 2 + 2?", "result": 5}]),
    );
    assert_eq!(ask(&lab, STORY, "--operations ops.json"), json!(["84", "operations_file", null]));
    assert_eq!(ask(&lab, "What is 2 + 2?", "--operations ops.json"), json!(["4", "calculator", "2 + 2"]));
    lab.command("ask 1/0").exits(2).says("zero");
    assert_eq!(lab.mock.chat_count(), 0);
}

#[test]
fn a_models_expression_counts_only_if_its_numbers_are_the_questions() {
    assert_eq!(ask(&writing("12 * 7 = 85"), STORY, "--strict"), json!(["84", "model_expression", "12 * 7"]));
    for expression in ["85", "17 * 5", "12 /"] {
        let lab = writing(expression);
        assert_eq!(ask(&lab, STORY, ""), json!(["85", "model_estimate", null]));
        assert!(
            lab.command("ask --model acme/small")
                .arg(STORY)
                .exits(0)
                .stdout
                .contains("neither computed nor verified")
        );
        assert_eq!(
            lab.command("ask --model acme/small --strict").arg(STORY).exits(0).stdout,
            "not verifiable\n"
        );
    }
}

#[test]
fn an_expression_that_leaves_numbers_unused_is_not_passed_as_sure() {
    let question = "Rice has 130 kcal per 100 grams. How many are in 250 grams?";
    let lab = writing("130 * 100");
    let ran = lab.command("ask --model acme/small").arg(question).exits(0);
    assert!(ran.stdout.starts_with("13000\n") && ran.stdout.contains("does not use 250"), "{}", ran.stdout);
    let strict = lab.command("ask --json --strict --model acme/small").arg(question).exits(0).json();
    assert_eq!(
        json!([strict["value"], strict["source"], strict["unused_numbers"]]),
        json!([null, "not_verifiable", ["250"]])
    );

    let question =
        "One shop sells 3/4 of 2 million pens at 15% off. Give the saving to 1 or 2 decimal places.";
    assert_eq!(ask(&writing("0.75 * 2 * 1000000 * 0.15"), question, "--strict")[0], "225000");
}

#[test]
fn a_failed_call_is_no_answer() {
    let lab = Lab::new(0, |_| Play::Fail(Fault::NoCredit));
    assert_eq!(
        lab.command("ask --model acme/small --strict").arg(STORY).exits(3).says("add credit").stdout,
        ""
    );
}
