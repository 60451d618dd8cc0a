//! Whitespace twins.

use llmcalc::calculate;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::seeded;
use crate::{Folder, column};

/// The twin of each question.
#[track_caller]
fn twins(questions: &[String], seed: u64) -> Vec<String> {
    let file: Value = questions.iter().map(|question| json!({"operation": question, "result": 0})).collect();
    let all = Folder::with("ops", file.to_string())
        .run(&format!("generate whitespace ops --seed {seed}"), 0)
        .json();
    let all = column(&all, "operation");
    assert!(all.iter().step_by(2).eq(questions));
    all.into_iter().skip(1).step_by(2).collect()
}

/// Expressions in the tokens that no space may enter, with `~` for a space that may be there.
fn expression() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        "-?[1-9][0-9]{0,2}",
        "[1-9],[0-9]{3}",
        "[0-9]\\.[0-9]{1,2}(e-[1-3])?",
        "[1-5]!",
        "pi|π|[1-9]\\^2|[1-9]\\*\\*2",
    ];
    let joined = |side: BoxedStrategy<String>| {
        (side.clone(), "~[-+*×]~|~/~7~\\+~|~÷~3~-~| mod 7~\\+~", side)
            .prop_map(|(x, operator, y)| x + &operator + &y)
    };
    let side = leaf.prop_recursive(3, 8, 2, move |inner| {
        prop_oneof![
            joined(inner.clone()),
            ("(abs)?", joined(inner)).prop_map(|(name, inside)| format!("{name}({inside})"))
        ]
    });
    (joined(side.boxed()), " ?").prop_map(|(text, space)| text.replace('~', &space))
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn a_twin_differs_only_in_spaces_and_has_the_same_value(expressions in prop::collection::vec(expression(), 100), seed: u64) {
        let questions: Vec<_> = expressions.iter().map(|expression| format!("What is {expression}?")).collect();
        let atoms = regex::Regex::new(r"[0-9][0-9,.]*(e-[0-9])?!?|\*\*|[A-Za-z]+|[^ ]").unwrap();
        let atoms = |text: &str| atoms.find_iter(text).map(|atom| atom.as_str().to_owned()).collect::<Vec<_>>();
        let value = |question: &str| calculate(&question["What is".len()..question.len() - 1]).unwrap();
        for (question, twin) in questions.iter().zip(twins(&questions, seed)) {
            prop_assert_ne!(question, &twin);
            prop_assert!(!twin.contains("    "), "{}", twin);
            prop_assert_eq!(atoms(question), atoms(&twin));
            prop_assert_eq!(value(question), value(&twin));
        }
    }
}

#[test]
fn no_space_enters_a_word_or_a_number() {
    for (question, whole) in [
        ("What is ninety-nine plus twenty-one?", &["What is ninety-nine ", " plus ", " twenty-one"][..]),
        ("What is 3/4 of 100?", &["3/4 of 100"]),
        ("What is 1/3 + 1/4?", &["1/3", "1/4"]),
        ("What is -5 - -3?", &["is -5", " -3"]),
        ("What is 3 1/2 + 1.5e-3 + 15% of 1,000?", &["3 1/2", "1.5e-3", "15% of 1,000"]),
        (
            "A well-known baker sells 3/4 of 10-12 loaves (and/or cakes) every day at 60 km/h. How many?",
            &["well-known", "sells 3/4 of 10-12 loaves ", "and/or", "60 km/h"],
        ),
    ] {
        for twin in twins(&vec![question.to_owned(); 60], 0) {
            assert!(twin != question && whole.iter().all(|part| twin.contains(part)), "{twin}");
        }
    }
}

#[test]
fn spaces_are_both_added_and_removed() {
    let twins = twins(&vec!["What is (9 + 8) * 2?".to_owned(); 200], 0);
    for part in ["( 9", "9+8", "9   +", "8 )", ")*", "2 ?"] {
        assert!(twins.iter().any(|twin| twin.contains(part)), "{part}");
    }
}

#[test]
fn a_pair_shares_its_result_and_tags() {
    let file = r#"[{"id": "r", "operation": "sqrt(2)", "result": 1.41, "approximate": true, "tags": {"x": 2, "pair": 1}},
        {"operation": "Name the least prime.", "result": 2}]"#;
    let mut pair =
        Folder::with("ops", file).run("generate whitespace ops", 0).says("left out 1 question").json();
    assert_ne!(pair[1]["operation"].take(), "sqrt(2)");
    let expected = |id, question: Value, variant| json!({"id": id, "operation": question, "result": 1.41, "approximate": true, "tags": {"x": 2, "variant": variant, "pair": "r"}});
    assert_eq!(
        pair,
        json!([
            expected("op_000001", "sqrt(2)".into(), "original"),
            expected("op_000002", Value::Null, "perturbed")
        ])
    );
}
