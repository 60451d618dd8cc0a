//! What a record holds.

use serde_json::{Value, json};

use crate::support::openrouter::{Play, Step};
use crate::support::{Exits, assert_valid_batch};
use crate::{Lab, question, read};

fn only(lab: &Lab) -> Value {
    let records = lab.records();
    assert_eq!(records.len(), 1);
    assert_valid_batch(&lab.files()[0]);
    records[0].clone()
}

#[test]
fn the_worked_example_gives_28454_four_times_in_the_published_order() {
    let lab = Lab::new(0, |chat| {
        Play::say(if chat.step == Step::Expression { "347 * 82" } else { "347 × 82 = 28,454." })
    });
    lab.write_operations(json!([{"operation": "What is 347 × 82?", "result": 28454}]));
    let ran = lab.run("").exits(0);
    let record = only(&lab);

    let mode = [
        "answer",
        "result",
        "latency_seconds",
        "cost",
        "prompt_tokens",
        "completion_tokens",
        "total_tokens",
        "error",
    ];
    let mut fields = Vec::from(
        ["experiment_id", "batch_id", "timestamp", "operation_id", "question", "correct_result", "model"]
            .map(String::from),
    );
    fields.extend(
        ["llm_only", "llm_with_calculator"]
            .iter()
            .flat_map(|prefix| mode.map(|name| format!("{prefix}_{name}"))),
    );
    fields.extend(["expression", "result"].map(|name| format!("llm_with_calculator_calculator_{name}")));
    fields.extend(["difference", "latency_difference_seconds", "cost_difference"].map(String::from));
    assert_eq!(record.as_object().unwrap().keys().cloned().collect::<Vec<_>>(), fields);

    for field in [
        "correct_result",
        "llm_only_result",
        "llm_with_calculator_result",
        "llm_with_calculator_calculator_result",
    ] {
        assert_eq!(record[field].to_string(), "28454");
    }
    assert_eq!(record["difference"].to_string(), "0");
    assert_eq!(record["llm_only_answer"], "347 × 82 = 28,454.");
    assert_eq!(record["llm_with_calculator_calculator_expression"], "347 * 82");
    assert_eq!(
        [&record["experiment_id"], &record["operation_id"], &record["model"]],
        ["arith_000001", "op_000001", "acme/small"]
    );
    assert!(ran.stdout.contains(&format!("{}.jsonl", record["batch_id"].as_str().unwrap())));
}

#[test]
fn a_mode_sums_its_calls_without_float_noise() {
    let lab = Lab::new(1, |chat| {
        let cost = [(Step::LlmOnly, 1.08), (Step::Expression, 0.1), (Step::FinalAnswer, 1.33)];
        let cost = cost.into_iter().find(|(step, _)| *step == chat.step).unwrap().1;
        Play::edit(move |reply| {
            reply["usage"] =
                json!({"prompt_tokens": 20, "completion_tokens": 2, "total_tokens": 22, "cost": cost})
        })
    });
    lab.run("").exits(0);
    let record = only(&lab);
    assert_eq!([&record["llm_with_calculator_cost"], &record["cost_difference"]], [1.43, -0.35]);
    assert_eq!([&record["llm_only_total_tokens"], &record["llm_with_calculator_total_tokens"]], [22, 44]);
    let decimals = record["latency_difference_seconds"]
        .as_f64()
        .unwrap()
        .to_string()
        .split('.')
        .nth(1)
        .map_or(0, str::len);
    assert!(decimals <= 6, "{record}");
}

#[test]
fn what_is_not_reported_is_null_and_so_is_its_sum() {
    let lab = Lab::new(1, |chat| match chat.step {
        Step::Expression => Play::edit(|reply| reply["usage"] = Value::Null),
        _ => Play::edit(|reply| {
            reply["usage"] =
                json!({"cost": 0.0, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.25}})
        }),
    });
    lab.run("").exits(0);
    let record = only(&lab);
    assert_eq!(record["llm_only_cost"], 0.25);
    for field in
        ["llm_only_prompt_tokens", "llm_with_calculator_cost", "cost_difference", "llm_with_calculator_error"]
    {
        assert_eq!(record[field], Value::Null, "{field}");
    }
}

#[test]
fn large_and_endless_numbers_keep_what_a_loader_can_read() {
    let lab = Lab::new(0, |chat| Play::say(&chat.question));
    let large = "123456789012345678901234567890";
    lab.write_operations(json!([
        {"operation": large, "result": large},
        {"operation": "1/3", "result": "1/3"},
        {"operation": "10^400", "result": "1e400"},
    ]));
    lab.run("--concurrency 1").exits(0);
    let lines = read(&lab.files()[0]);
    let lines: Vec<_> = lines.lines().collect();
    assert_eq!(lines[0].matches(":1.23456789012345678901234567890e29,").count(), 4, "{}", lines[0]);
    assert_eq!(lines[1].matches(":0.3333333333333333,").count(), 2);
    assert!(lines[2].contains(r#""correct_result":null"#) && lines[2].contains(r#"calculator_result":null"#));
    let exact: Vec<_> = lab
        .journal("call")
        .iter()
        .filter_map(|call| Some(call["calculations"][0]["result"].as_str()?.to_owned()))
        .collect();
    assert_eq!(exact, [large.into(), "1/3".into(), format!("1{}", "0".repeat(400))]);
    assert!(
        lab.mock
            .chats()
            .iter()
            .any(|chat| String::from_utf8_lossy(&chat.request.body).contains(" 0.3333333333333333"))
    );
}

#[test]
fn a_failed_expression_is_kept_and_no_second_call_is_made() {
    let lab = Lab::new(1, |_| Play::say("7 / 0"));
    lab.run("--modes calculator").exits(0);
    let record = only(&lab);
    assert_eq!(lab.mock.chat_count(), 1);
    assert_eq!(record["llm_with_calculator_calculator_expression"], "7 / 0");
    assert!(record["llm_with_calculator_error"].as_str().unwrap().starts_with("bad_expression: "));
    assert!(record["llm_with_calculator_total_tokens"].is_u64());
    let set = record
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, value)| name.starts_with("llm_only") && !value.is_null());
    assert_eq!(set.count(), 0);
    assert!(record["llm_with_calculator_answer"].is_null() && record["llm_with_calculator_result"].is_null());
}

#[test]
fn the_calculator_never_takes_the_models_own_result() {
    let lab = Lab::new(1, |chat| {
        if chat.step == Step::Expression { Play::say("```\n100 * 7 = 999\n```") } else { Play::Solve }
    });
    lab.run("").exits(0);
    assert_eq!(only(&lab)["llm_with_calculator_calculator_result"], 700);
    assert!(lab.mock.chats().iter().all(|chat| !String::from_utf8_lossy(&chat.request.body).contains("999")));
}

#[test]
fn a_cut_reply_keeps_its_text_and_a_cut_expression_is_not_evaluated() {
    let lab = Lab::new(1, |_| Play::edit(|reply| reply["choices"][0]["finish_reason"] = "length".into()));
    lab.run("").exits(0);
    let record = only(&lab);
    assert_eq!([&record["llm_only_error"], &record["llm_with_calculator_error"]], ["truncated"; 2]);
    assert_eq!(
        (&record["llm_only_answer"], &record["llm_only_result"]),
        (&json!("The answer is 700."), &json!(700))
    );
    assert_eq!(record["llm_with_calculator_calculator_result"], Value::Null);
    assert_eq!(lab.mock.chat_count(), 2);
}

#[test]
fn reasoning_goes_to_the_journal_and_is_warned_of_when_off() {
    let lab = Lab::new(1, |_| {
        Play::edit(|reply| {
            let parts = json!([{"type": "text", "text": "It is "}, {"type": "text", "text": "700"}]);
            reply["choices"][0]["message"] = json!({"content": parts, "reasoning": "Maybe 12"});
        })
    });
    lab.run("--modes llm-only --thinking off").exits(0).says("reasoning came back although thinking is off");
    assert_eq!(only(&lab)["llm_only_answer"], "It is 700");
    assert_eq!(lab.journal("call")[0]["reply"]["reasoning"], "Maybe 12");
}

#[test]
fn the_journal_says_who_answered_from_the_routing_metadata_too() {
    let lab = Lab::new(1, |_| {
        Play::edit(|reply| {
            reply["provider"] = Value::Null;
            reply["openrouter_metadata"] =
                json!({"endpoints": {"available": [{"provider": "A"}, {"provider": "B", "selected": true}]}});
        })
    });
    lab.run("--modes llm-only").exits(0);
    assert_eq!(lab.journal("call")[0]["reply"]["provider"], "B");
    assert_eq!(lab.mock.chats()[0].request.headers["x-openrouter-metadata"], "enabled");
}

#[test]
fn questions_take_turns_in_which_mode_goes_first() {
    let lab = Lab::solving(5);
    lab.run("--concurrency 1 --limit 2").exits(0);
    let asked: Vec<_> = lab.mock.chats().into_iter().map(|chat| (chat.question, chat.step)).collect();
    let (alone, expression, answer) = (Step::LlmOnly, Step::Expression, Step::FinalAnswer);
    let expected = [(0, alone), (0, expression), (0, answer), (1, expression), (1, answer), (1, alone)];
    assert_eq!(asked, expected.map(|(index, step)| (question(index), step)));
}

#[test]
fn no_response_makes_it_panic() {
    let odd = [
        json!(null),
        json!([]),
        json!("x"),
        json!(-1),
        json!(1e300),
        json!({"0": []}),
        json!([[null], {"text": 5}]),
    ];
    let places = [
        "/choices",
        "/choices/0",
        "/choices/0/message",
        "/choices/0/message/content",
        "/usage",
        "/usage/cost",
        "/usage/total_tokens",
    ];
    let lab = Lab::new(odd.len() * places.len(), move |chat| {
        let index = chat.question[8..11].parse::<usize>().unwrap() - 100;
        let (value, place) = (odd[index % odd.len()].clone(), places[index / odd.len()]);
        if chat.repeat > 0 {
            Play::Solve
        } else {
            Play::edit(move |reply| *reply.pointer_mut(place).unwrap() = value)
        }
    });
    lab.run("").exits(0);
    assert_eq!(lab.records().len(), 49);
    assert_valid_batch(&lab.files()[0]);
}

#[test]
fn a_number_too_near_zero_for_pandas_is_null_in_the_record_and_still_scored() {
    let lab = Lab::new(1, |_| Play::say("1e-320"));
    lab.write_operations(json!([{"operation": "What is 10^-320?", "result": "1e-320"}]));
    lab.run("").exits(0);
    let record = only(&lab);
    assert!(
        ["correct_result", "llm_only_result", "difference"].iter().all(|name| record[name].is_null()),
        "{record}"
    );
    lab.command("export --out dataset").exits(0);
    for path in ["batches", "dataset"] {
        lab.command(&format!("check {path}")).exits(0);
        assert_eq!(lab.command(&format!("report --json {path}")).exits(0).json()["scores"][0]["right"], 1);
    }
    let Some(python) = crate::support::program("LLMCALC_TEST_PYTHON") else { return };
    let recipe =
        "import sys, pandas; pandas.read_json(sys.argv[1], lines=True, dtype=False, precise_float=True)";
    std::process::Command::new(python).args(["-c", recipe]).arg(&lab.files()[0]).exits(0);
}
