//! From real runs to an export, and from the export to `check` and `report`.

use serde_json::json;

use crate::fixtures::{Place, assert_has};
use crate::support::faults::Fault;
use crate::support::openrouter::{OpenRouter, Play, Step};
use crate::support::{Exits, batch_files};

const HUGE: &str = "123456789012345678901234567891";

#[test]
fn an_export_of_real_runs_checks_and_scores_as_the_batches_do() {
    let mock = OpenRouter::playing(|chat| match (chat.question.as_str(), chat.step) {
        ("What is 6 * 7?", Step::LlmOnly) if chat.repeat == 0 => Play::Fail(Fault::Down(502)),
        ("A third?", Step::Expression) => Play::say("1 / 3"),
        ("A third?", _) => Play::say("0.33"),
        ("Huge?", Step::LlmOnly) => Play::say("123456789012345678901234567892"),
        ("Huge?", _) => Play::say(HUGE),
        (_, Step::Native(0)) => {
            Play::edit(|reply| reply["choices"][0]["finish_reason"] = "tool_calls".into())
        }
        _ => Play::Solve,
    });
    let place = Place::new();
    let operations = json!([
        {"operation": "What is 6 * 7?", "result": 42, "tags": {"operator": "mul"}},
        {"operation": "A third?", "result": "1/3"},
        {"operation": "Huge?", "result": HUGE},
    ]);
    place.write("ops.json", operations.to_string());
    let run = |arguments: &str| mock.llmcalc(&place.path("")).args(arguments.split(' ')).exits(0);
    let id =
        |n: usize| batch_files(&place.path("batches"))[n].file_stem().unwrap().to_str().unwrap().to_owned();
    run("run ops.json --model acme/small --retries 0 --concurrency 1");
    run(&format!("run --retry-errors {}", id(0)));
    run("run ops.json --model acme/large --calculator native --limit 1");
    place.export(&[], 0);

    let [first, retry, native] = [0, 1, 2].map(|n| place.rows("details", &id(n)));
    let third = first.iter().find(|row| row["experiment_id"] == "arith_000002").unwrap();
    assert_has(
        third,
        json!({"correct_result_exact": "1/3", "llm_with_calculator_calculator_result_exact": "1/3"}),
    );
    assert_has(
        &retry[0],
        json!({
            "retry_of": id(0), "settings_id": first[0]["settings_id"], "tags": "{\"operator\":\"mul\"}", "llm_only_finish_reason": "stop",
        }),
    );
    assert!(retry[0]["llm_only_provider"].is_string());
    assert_has(
        &native[0],
        json!({
            "llm_with_calculator_expression_finish_reason": "tool_calls", "llm_with_calculator_finish_reason": "stop",
        }),
    );
    let address = mock.server.url();
    assert!(
        place.files("dataset").values().all(|(bytes, _)| !String::from_utf8_lossy(bytes).contains(&address))
    );

    let report = |path: &str| place.llmcalc(&["report", path, "--json"]).exits(0).json();
    for path in ["dataset", "dataset/data", "dataset/batches"] {
        assert_eq!(
            place.llmcalc(&["check", path, "--json"]).exits(0).json()["warnings"],
            json!([]),
            "{path}"
        );
        assert_eq!(report(path), report("batches"), "{path}");
    }
}
