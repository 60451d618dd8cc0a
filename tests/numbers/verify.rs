//! The checker of equations.

use llmcalc::{Equation, verify};
use proptest::prelude::*;

use crate::support::{json_lines, public_data, seeded};

fn false_ones(text: &str) -> Vec<Equation> {
    verify(text).into_iter().filter(|equation| !equation.holds).collect()
}

#[test]
fn each_case_gets_its_verdict() {
    let lines =
        include_str!("equations.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    for line in lines {
        let (verdict, text) = line.split_once(" | ").unwrap();
        let text = text.replace("\\n", "\n");
        let exact: Vec<_> = false_ones(&text).iter().map(|equation| equation.exact.to_string()).collect();
        assert_eq!(exact, Vec::from_iter(verdict.strip_prefix("false ")), "{line}");
        assert!(verdict != "holds" || !verify(&text).is_empty(), "{line}");
    }
}

#[test]
fn it_finds_the_first_mistake_that_people_labelled() {
    let Some(file) = public_data("working/first_mistake.jsonl") else { return };
    let (mut labelled, mut found) = (0, 0);
    for chain in json_lines(&file) {
        let Some(step) = chain["first_wrong_step"].as_u64() else { continue };
        let steps: Vec<_> =
            chain["steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap()).collect();
        labelled += 1;
        found +=
            usize::from(steps.iter().position(|step| !false_ones(step).is_empty()) == Some(step as usize));
    }
    assert!(labelled > 100 && found * 100 >= labelled * 96, "{found} of {labelled}");
}

#[test]
fn it_spares_correct_worked_solutions() {
    let Some(file) = public_data("operations/gsm8k_test.jsonl") else { return };
    let rows = json_lines(&file);
    let solutions = rows.iter().map(|row| row["answer"].as_str().unwrap());
    let flagged: Vec<_> = solutions.clone().filter(|text| !false_ones(text).is_empty()).collect();
    assert!(flagged.len() * 200 <= rows.len(), "{flagged:#?}");
    assert!(solutions.map(|text| verify(text).len()).sum::<usize>() > 3 * rows.len());
}

#[test]
fn a_value_beyond_the_calculators_limits_is_not_checked() {
    for text in ["9^9^9^9 = 1", "100000! = 1", &format!("{}1{} = 2", "(".repeat(50_000), ")".repeat(50_000))]
    {
        assert_eq!(false_ones(text), []);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_whole_result_holds_only_if_it_is_exact(
        x in 10i64..100_000, y in 10i64..100_000, error in -3i64..=3, form in 0usize..4,
    ) {
        let stated = x * y + error;
        let text = [
            format!("So {x} × {y} = {stated}."),
            format!("\\[ {x} \\times {y} = \\boxed{{{stated}}} \\]"),
            format!("{x} times {y} is {stated}"),
            format!("That makes {x} boxes * {y} pens = **{stated}** pens"),
        ];
        let verdicts: Vec<_> = verify(&text[form]).into_iter().map(|it| (it.holds, it.exact)).collect();
        prop_assert_eq!(verdicts, [(error == 0, (x * y).into())]);
    }

    #[test]
    fn an_honest_rounding_is_never_false(x in 1u32..100_000, y in 1u32..1000, places in 0usize..8) {
        let text = format!("{x} / {y} = {:.places$}", f64::from(x) / f64::from(y));
        prop_assert_eq!(false_ones(&text), []);
    }
}
