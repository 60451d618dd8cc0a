//! No finding may mislead.

use serde_json::json;

use crate::fixture::{Folder, LONG_NAME, ask, assert_has, assert_says, sum, tables, three_models};

#[test]
fn copying_an_operand_is_no_strength() {
    let cases = tables(&[5, 15, 25], 30, |operator, _, x, y, result| match operator {
        "mod" => x.to_string(),
        "add" if y < 12 => result.to_string(),
        _ => "-1000".into(),
    });
    let folder = Folder::new();
    folder.batch("a", "copier", &cases, json!({"study": "tables"}));
    let text = folder.text(&["--svg", "f.svg"]);
    assert_says(&text, "It was best at addition in digits (40.0%)");
    assert_says(&text, "did not beat a trivial baseline at remainder in digits (50.0%; copying x: 50.0%)");
    assert_says(&text, "90 copied an operand");
    assert_says(&folder.read("f.svg"), "copy x: 50.0%");
}

#[test]
fn one_answer_to_everything_is_shown_as_that() {
    let cases = (0..40).map(|n| ask(&format!("Question {n}"), if n % 2 == 0 { 7 } else { n }).alone(7));
    assert_says(
        &Folder::of(&Vec::from_iter(cases)).text(&[]),
        "does not beat always answering 7, which scores 52.5%",
    );
}

#[test]
fn a_reliable_length_that_rests_on_few_questions_says_so() {
    let screen = |questions: u32, slip: u32| {
        let case = |n: u32| ask(&format!("What is {n} + 7?"), n + 7).alone(n + 7 + slip);
        Folder::of(&Vec::from_iter((1000..1000 + questions).map(case))).screen(&[])
    };
    assert_says(&screen(9, 0), "at each length up to that. That length had only 9 questions.");
    assert_says(&screen(1, 1), "90% or less on the shortest. That length had only 1 question.");
    let enough = screen(10, 0);
    assert!(enough.contains("Reliable: up to 4 digits") && !enough.contains("had only"), "{enough}");
}

#[test]
fn signs_digits_and_carries_have_their_own_denominators() {
    let folder = Folder::of(&[
        ask("What is 13 - 58?", -45).alone(45),
        ask("What is 3 - 9?", -6).alone(-6),
        ask("What is 95 + 17?", 112).alone(102),
        ask("What is 1 / 2?", 0.5).alone("half past"),
    ]);
    let expected = json!([{
        "negative_results": 2, "dropped_minus_share": 0.5,
        "by_carries": [{"carries": 0, "questions": 2, "right": 1}, {"carries": 2, "right": 0}], "without_carries": {"questions": 1},
        "by_position": [{"questions": 3, "right": 3}, {"questions": 2, "right": 1}, {"questions": 1, "right": 1}],
        "without_position": {"questions": 1},
    }]);
    assert_has(&folder.json(&[])["scores"], expected);
}

#[test]
fn a_breakdown_has_a_column_for_the_questions_that_fit_no_other() {
    let folder = Folder::of(&[sum(1, true), ask("What is 2 * 3?", 6).alone(6), ask("A story", 1).alone(2)]);
    assert_says(&folder.text(&["--markdown"]), "| acme/small | alone | 100% of 1 | 100% of 1 | 0% of 1 |");
}

#[test]
fn a_test_that_finds_nothing_says_what_it_could_have_found() {
    let folder = Folder::of(&Vec::from_iter((0..100).map(|n| sum(n, n < 50))));
    folder.batch("b", "other", &Vec::from_iter((0..100).map(|n| sum(n, (10..62).contains(&n)))), json!({}));
    let text = folder.text(&[]);
    assert_says(
        &text,
        "other and acme/small did not differ significantly: 52.0% against 50.0% on 100 shared questions (+2.0 points, 95% interval −7.4 to +11.4",
    );
    assert_says(&text, "A difference of less than 14 points could have been missed");
}

#[test]
fn tests_take_every_repeat() {
    let folder = Folder::new();
    for (id, model, right) in [("a", "x", 10), ("b", "x", 0), ("c", "y", 10), ("d", "y", 10)] {
        folder.batch(id, model, &Vec::from_iter((0..10).map(|n| sum(n, n < right))), json!({}));
    }
    let expected = json!([{"a": {"accuracy": 0.5}, "b": {"accuracy": 1}, "difference": {"value": 0.5}, "only_b": 10, "p": 2.0 / 1024.0}]);
    assert_has(&folder.json(&[])["comparisons"], expected);
}

#[test]
fn setups_that_cannot_be_paired_are_told_why() {
    for (other, reason) in [
        (sum(2, true), "they were asked different questions"),
        (ask("What is 1000 + 7?", 1).alone(1), "their files give different results for the same questions"),
        (ask("1000+7=", 1007).alone(1), "they have the same problems in different words"),
        (ask("What is 1000 + 7?", 1007).aided("1 + 1", 2, 2), "they were run in different modes"),
        (sum(1, true).failed("timeout"), "each question that they share has no answer to score on one side"),
    ] {
        let folder = Folder::of(&[sum(1, true)]);
        folder.batch("b", "other", &[other], json!({}));
        assert_says(&folder.text(&[]), &format!("acme/small and other cannot be paired: {reason}"));
    }
}

#[test]
fn the_winner_comes_first() {
    let markdown = three_models().text(&["--markdown"]).replace('\\', "");
    assert!(
        markdown
            .lines()
            .find(|line| line.starts_with("- "))
            .unwrap()
            .starts_with(&format!("- Best model: {LONG_NAME}")),
        "{markdown}"
    );
}

#[test]
fn many_models_are_compared_with_the_best_and_their_neighbours() {
    let folder = Folder::new();
    for model in 0..20 {
        folder.batch(
            &format!("b{model}"),
            &format!("m{model}"),
            &Vec::from_iter((0..20).map(|n| sum(n, n <= model))),
            json!({}),
        );
    }
    assert_eq!(folder.json(&["--html", "r.html"])["comparisons"].as_array().unwrap().len(), 190);
    assert_eq!(folder.read("r.html").matches("(A) against m").count(), 19 + 18);
}
