//! Each failure is retried, recorded, or stops the model or the run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use crate::support::Exits;
use crate::support::faults::Fault::{self, *};
use crate::support::openrouter::{Play, Step};
use crate::{Lab, flaky, question};

/// Three questions alone, of which the second always meets `fault`. Gives its error and attempts.
fn always(fault: Fault, options: &str) -> (String, usize) {
    let lab =
        Lab::new(3, move |chat| if chat.question == question(1) { Play::Fail(fault) } else { Play::Solve });
    lab.run(&format!("--modes llm-only --retries 3 {options}")).exits(0);
    let records = lab.records();
    assert_eq!([&records[0]["llm_only_result"], &records[2]["llm_only_result"]], [700, 714], "{fault:?}");
    assert!(records[1]["llm_only_answer"].is_null() && records[1]["llm_only_result"].is_null(), "{fault:?}");
    let error = records[1]["llm_only_error"].as_str().unwrap();
    (error.split(':').next().unwrap().into(), lab.mock.chat_count() - lab.mock.test_questions() - 2)
}

#[test]
fn a_fault_of_one_question_is_retried_within_bounds_and_then_recorded() {
    for (fault, code, attempts) in [
        (ProviderRateLimit(None), "rate_limited", 4),
        (ErrorInside200, "rate_limited", 4),
        (Down(408), "timeout", 4),
        (Down(500), "server_error", 4),
        (Down(529), "server_error", 4),
        (ErrorInsideChoice, "server_error", 4),
        (ErrorWithoutDetails, "server_error", 4),
        (PaddingOnly, "bad_response", 4),
        (CutJson, "bad_response", 4),
        (CutConnection, "bad_response", 4),
        (NoResponse, "network_error", 4),
        (Oversized, "bad_response", 2),
        (Moderation, "refused", 1),
        (Guardrail, "refused", 1),
        (MalformedToolCall, "bad_expression", 1),
        (BadRequest(400), "bad_request", 1),
        (BadRequest(413), "bad_request", 1),
        (BadRequest(422), "bad_request", 1),
    ] {
        assert_eq!(always(fault, ""), (code.into(), attempts), "{fault:?}");
    }
}

#[test]
fn one_deadline_covers_a_body_that_stalls_or_never_ends() {
    for fault in [Stall, EndlessPadding] {
        assert_eq!(always(fault, "--timeout 2"), ("timeout".into(), 2));
    }
}

#[test]
fn an_empty_reply_is_retried_once_and_a_filtered_one_not_at_all() {
    let lab = Lab::new(3, |chat| match chat.question.as_str() {
        text if text == question(0) && chat.repeat > 0 => Play::Solve,
        text if text == question(2) => {
            Play::edit(|reply| reply["choices"][0]["finish_reason"] = "content_filter".into())
        }
        _ => Play::say(""),
    });
    lab.run("--modes llm-only").exits(0);
    let errors: Vec<_> = lab.records().iter().map(|record| record["llm_only_error"].clone()).collect();
    assert_eq!(errors, [Value::Null, "empty_response".into(), "refused".into()]);
    assert_eq!(lab.mock.chat_count(), 5);
    let status = &lab.status()[0];
    assert_eq!(
        [&status["failed_attempts"], &status["model_errors"], &status["infrastructure_errors"]],
        [2, 2, 0]
    );
    assert!((status["cost"].as_f64().unwrap() - lab.mock.bill().0).abs() < 1e-12);
    assert!(status["failed_attempts_cost"].as_f64().unwrap() > 0.0);
}

#[test]
fn stated_waits_are_obeyed_and_left_out_of_the_latency() {
    for fault in [ProviderRateLimit(Some(1)), InFlightBudget, FreePerMinute] {
        let lab = Lab::new(2, move |chat| if chat.number == 0 { Play::Fail(fault) } else { Play::Solve });
        lab.run("--modes llm-only --concurrency 1").exits(0);
        let chats = lab.mock.chats();
        let waited = chats[1].at - chats[0].at;
        assert!(waited >= Duration::from_millis(995), "{fault:?}: {waited:?}");
        assert!(lab.records()[0]["llm_only_latency_seconds"].as_f64().unwrap() < waited.as_secs_f64());
    }
}

/// A lab in which `fault` strikes `models` from the tenth call on, until the flag is cleared.
fn breaking(fault: Fault, questions: usize, models: &'static str) -> (Lab, Arc<AtomicBool>) {
    let broken = Arc::new(AtomicBool::new(true));
    let flag = broken.clone();
    let strikes =
        move |number, model: &str| flag.load(Ordering::SeqCst) && number >= 10 && model.starts_with(models);
    (
        Lab::new(
            questions,
            move |chat| if strikes(chat.number, &chat.model) { Play::Fail(fault) } else { Play::Solve },
        ),
        broken,
    )
}

#[test]
fn a_fault_of_the_account_stops_the_run_with_its_cure_and_no_error_record() {
    for (fault, cure) in [
        (BadKey, "OPENROUTER_API_KEY"),
        (NoCredit, "add credit"),
        (RequestExceedsBudget, "lower --max-tokens"),
        (KeyCap403, "spending cap"),
        (KeyCap402, "spending cap"),
        (WorkspaceBudget, "2031-02-01 00:00 UTC"),
        (FreePerDay, "2031-02-01 00:00 UTC"),
        (ProviderRateLimit(Some(7200)), "a wait of 120 minutes"),
    ] {
        let (lab, broken) = breaking(fault, 10, "acme");
        lab.run("--model acme/large --concurrency 2").exits(3).says(cure).says("llmcalc resume");
        assert!(lab.mock.chat_count() <= 14, "{fault:?}");
        assert!(
            lab.status()
                .iter()
                .all(|row| row["state"] == "unfinished" && row["stopped"].as_str().unwrap().contains(cure))
        );
        broken.store(false, Ordering::SeqCst);
        lab.command("resume").exits(0);
        lab.assert_all_right(20);
    }
}

#[test]
fn one_models_trouble_does_not_stop_the_others() {
    for (fault, kept) in [
        (UnknownModel, false),
        (NoEndpoints, false),
        (ReasoningMandatory, false),
        (BadRequest(400), false),
        (PermissionDenied, true),
    ] {
        let lab =
            Lab::new(5, move |chat| if chat.model == "acme/large" { Play::Fail(fault) } else { Play::Solve });
        lab.run("--model acme/large").exits(3).says("acme/large: ");
        lab.assert_all_right(5);
        assert_eq!(lab.side_folders().len(), 1 + usize::from(kept), "{fault:?}");
    }
}

#[test]
fn a_batch_with_calls_is_kept_even_after_a_permanent_fault() {
    let (lab, _) = breaking(NoEndpoints, 10, "acme");
    let ran = lab.run("").exits(3);
    assert_eq!(lab.journal("call").len(), 10);
    for ran in [ran, lab.command("status").exits(0)] {
        assert!(!ran.stderr.contains("resume"), "{}", ran.stderr);
    }
}

#[test]
fn a_mode_that_is_always_rejected_stops_the_whole_batch() {
    let lab =
        Lab::new(
            200,
            |chat| if chat.step == Step::LlmOnly { Play::Solve } else { Play::Fail(BadRequest(400)) },
        );
    lab.run("--concurrency 2").exits(3).says("every call fails (bad_request: 400 Invalid request)");
    assert!(lab.mock.chat_count() < 50);
    assert!(!lab.command("resume").exits(3).stderr.contains("llmcalc resume") && lab.records().is_empty());
}

#[test]
fn with_passing_faults_on_three_calls_in_ten_the_answers_are_the_same() {
    let [clean, faulty] = [0.0, 0.3].map(|share| {
        let lab = Lab::new(2000, flaky(share));
        lab.run("--concurrency 32").exits(0);
        let mut records = lab.records();
        for record in &mut records {
            record
                .as_object_mut()
                .unwrap()
                .retain(|name, _| !name.contains("latency") && name != "timestamp" && name != "batch_id");
        }
        (records, lab.mock.chat_count())
    });
    assert!(clean.1 == 6000 && faulty.1 > 8000);
    assert!(clean.0 == faulty.0 && clean.0.len() == 2000);
}

#[test]
fn concurrency_backs_off_under_a_rate_limit_and_recovers() {
    let lab = Lab::new(500, |chat| {
        if chat.number < 200 && chat.at_once > 3 {
            Play::Fail(ProviderRateLimit(None))
        } else {
            Play::Solve.after(25)
        }
    });
    lab.run("--modes llm-only --concurrency 16").exits(0);
    let chats = lab.mock.chats();
    assert!(chats[50..200].iter().filter(|chat| chat.at_once > 3).count() < 40);
    assert!(chats[400..].iter().any(|chat| chat.at_once > 8));
    assert!(chats.iter().all(|chat| chat.at_once <= 16));
}

#[test]
fn rpm_spaces_the_calls_of_all_models() {
    let lab = Lab::solving(3);
    let began = std::time::Instant::now();
    lab.run("--model acme/large --modes llm-only --rpm 300").exits(0);
    assert!(lab.mock.chats()[5].at - began >= Duration::from_secs(1));
}

#[test]
fn retry_errors_asks_only_what_the_infrastructure_failed_in_both_modes() {
    let lab = Lab::new(4, |chat| match chat.step {
        Step::LlmOnly if chat.question == question(1) && chat.repeat == 0 => Play::Fail(Down(502)),
        Step::Expression if chat.question == question(2) => Play::say("1 / 0"),
        _ => Play::Solve,
    });
    lab.run("--retries 0 --seed 5 --prompt tagged").exits(0).says("--retry-errors batch_");
    let (id, before) = (lab.manifest(0)["batch_id"].as_str().unwrap().to_owned(), lab.mock.chat_count());
    lab.command(&format!("run --retry-errors {id} --seed 6")).exits(2);
    lab.command(&format!("run --retry-errors {id} --model acme/large"))
        .exits(2)
        .says("a batch holds one model");
    lab.command(&format!("run --retry-errors {id}")).exits(0);

    assert_eq!(lab.mock.chat_count() - before, 3);
    let (old, new, retried) = (lab.manifest(0), lab.manifest(1), &lab.records()[4]);
    assert_eq!(
        (&new["retry_of"], &new["settings"], &new["prompts"]),
        (&old["batch_id"], &old["settings"], &old["prompts"])
    );
    assert_eq!([&retried["operation_id"], &retried["experiment_id"]], ["op_000002", "arith_000005"]);
    assert_eq!(retried["llm_only_result"], 707);
    lab.command(&format!("run --retry-errors {id}")).exits(2).says("already retries");
    lab.command(&format!("run --retry-errors {}", new["batch_id"].as_str().unwrap()))
        .exits(0)
        .says("nothing to ask again");
}
