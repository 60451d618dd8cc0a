//! Intervals, p-values and percentiles, against SciPy, statsmodels and NumPy.

use std::process::Command;

use serde_json::json;

use crate::fixture::{Folder, assert_has, sum};
use crate::support::{Exits, program, repository};

#[test]
fn with_no_discordant_pairs_p_is_one() {
    let folder =
        Folder::of(&[sum(1, true).aided("1000 + 7", 1007, 1007), sum(2, false).aided("2000 + 7", 2007, 0)]);
    assert_has(
        &folder.json(&[])["comparisons"],
        json!([{"pairs": 2, "only_a": 0, "only_b": 0, "p": 1, "p_holm": 1}]),
    );
}

#[test]
fn a_question_that_the_infrastructure_failed_on_either_side_is_no_pair() {
    let folder = Folder::of(&[sum(1, true), sum(2, true), sum(3, true).failed("timeout")]);
    folder.batch(
        "b",
        "other",
        &[sum(1, true).failed("truncated"), sum(2, true).failed("rate_limited"), sum(3, true)],
        json!({}),
    );
    assert_has(&folder.json(&[])["comparisons"], json!([{"pairs": 1, "only_a": 1}]));
}

#[test]
fn every_statistic_agrees_with_scipy_and_statsmodels() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    for (at, (questions, alone, aided)) in
        [(3, 0.0, 1.0), (25, 0.4, 0.8), (400, 0.5, 0.55), (3000, 0.5, 0.53), (3000, 0.3, 0.5)]
            .into_iter()
            .enumerate()
    {
        let cases = (0..questions).map(|n| {
            let answer = 1000 * n + if random.f64() < aided { 7 } else { 8 };
            let case = sum(n, random.f64() < alone).with("llm_with_calculator_answer", answer.to_string());
            let case = case
                .with("llm_only_latency_seconds", random.f64())
                .with("llm_with_calculator_latency_seconds", random.f64());
            if n % 50 == 7 + at { case.failed("timeout") } else { case }
        });
        folder.batch(&format!("b{at}"), &format!("model {at}"), &cases.collect::<Vec<_>>(), json!({}));
    }
    std::fs::write(folder.path().join("report.json"), folder.text(&["--json"])).unwrap();
    let checked =
        Command::new(python).arg(repository("tests/report/oracle.py")).current_dir(folder.path()).exits(0);
    assert_eq!(checked.stdout.trim(), "10 scores and 25 comparisons agree");
}
