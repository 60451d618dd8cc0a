//! The calculator against Python's `fractions` and mpmath.

use std::process::Command;

use llmcalc::calculate;

use crate::support::{Exits, program, repository};

#[test]
fn random_expressions_agree_with_fractions_and_mpmath() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let count = std::env::var("LLMCALC_TEST_EXPRESSIONS").unwrap_or("1500".into());
    let cases = Command::new(python).arg(repository("tests/numbers/oracle.py")).arg(&count).exits(0).stdout;
    assert_eq!(cases.lines().count().to_string(), count);
    let disagrees = |line: &&str| {
        let [expression, kind, expected] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let Ok(computed) = calculate(expression) else { return kind != "undefined" };
        let same = || expected.parse::<llmcalc::Number>().unwrap() == computed.to_string().parse().unwrap();
        match (kind, computed.is_approximate()) {
            ("exact", false) | ("rounded", true) => !same(),
            // The calculator found a rational result where mpmath only has digits.
            ("rounded", false) => {
                (computed.value().to_f64() - expected.parse::<f64>().unwrap()).abs()
                    > computed.value().to_f64().abs() * 1e-15
            }
            _ => true,
        }
    };
    let wrong: Vec<_> = cases
        .lines()
        .filter(disagrees)
        .map(|line| format!("{line}\t{:?}", line.split('\t').next().map(calculate)))
        .collect();
    assert!(wrong.is_empty(), "{} disagree:\n{}", wrong.len(), wrong.join("\n"));
}
