//! The inline calculator, on servers. `tests/engine` has it in the process and on the real llama-server.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::http::{Request, Response};
use crate::support::services::{self, Service};
use crate::support::{Exits, assert_valid_batch};
use crate::{Lab, each, read};

const INLINE: &str = "--calculator inline --thinking off";

/// The start of its reply that a request asks vLLM to go on with.
fn start(request: &Request) -> String {
    let body = request.json();
    let last = body["messages"].as_array().unwrap().last().unwrap();
    let continues = body["continue_final_message"] == true && body["add_generation_prompt"] == false;
    last["content"].as_str().filter(|_| continues && last["role"] == "assistant").unwrap_or_default().into()
}

/// vLLM with a model that writes `rest` of the question and the start of its reply.
fn vllm(rest: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static) -> Service {
    Service::start(move |request| {
        if !services::is_chat(request) {
            return services::open_server("vllm")(request);
        }
        let body = request.json();
        match rest(body["messages"][0]["content"].as_str().unwrap(), &start(request)) {
            Some(text) => services::completion(body["model"].as_str().unwrap(), json!({"content": text})),
            None => Response::bytes(401, ""),
        }
    })
}

/// A model that makes two slips in 100 × 7, and computes on with whatever stands there.
fn slipping(_: &str, start: &str) -> Option<String> {
    let rest = match start {
        "" => "Half: 50 × 7 = 340. Twice: 340 × 2 = 680. The answer is 680.",
        "Half: 50 × 7 = 350" => ". Twice: 350 × 2 = 710. The answer is 710.",
        "Half: 50 × 7 = 350. Twice: 350 × 2 = 700" => ". The answer is 700.",
        other => panic!("{other}"),
    };
    Some(rest.into())
}

#[test]
fn each_false_value_is_replaced_and_the_journal_keeps_both() {
    let (lab, service) = (Lab::solving(1), vllm(slipping));
    lab.run_on(&service.server, INLINE).exits(0);
    let record = &lab.records()[0];
    let fields = ["answer", "result", "calculator_expression", "calculator_result", "completion_tokens"];
    assert_eq!(
        json!(fields.map(|field| &record[format!("llm_with_calculator_{field}")])),
        json!(["Half: 50 × 7 = 350. Twice: 350 × 2 = 700. The answer is 700.", 700, "350 * 2", 700, 15])
    );
    let calls: Vec<_> = lab.journal("call").into_iter().filter(|call| call["step"] == "inline").collect();
    assert_eq!(calls[0]["reply"]["content"], record["llm_only_answer"]);
    assert_eq!(
        calls[1]["calculations"][0]["correction"],
        json!({"part": "content", "at": 37, "written": "710", "inserted": "700"})
    );
    // The model chose 50 and 2, which the question does not have.
    let answers = Value::from(lab.answers(""));
    assert_eq!(each(&answers, "provenance"), json!([null, "not_verifiable"]));
    assert_eq!(each(&answers, "false_equations"), json!([1, 0]));
    assert_valid_batch(&lab.files()[0]);
    lab.command("check batches").exits(0);
    lab.command("export --out dataset").exits(0);
    assert!(read(&lab.path("dataset/README.md")).contains("numbers that the model did not write"));
    assert_eq!(each(&lab.answers("dataset").into(), "provenance"), json!([null, "not_verifiable"]));
}

#[test]
fn the_rounds_limit_the_corrections_and_a_later_number_is_the_models_own() {
    let (lab, service) = (Lab::solving(1), vllm(slipping));
    lab.run_on(&service.server, &format!("{INLINE} --modes calculator --max-rounds 1")).exits(0);
    let answer = &lab.answers("")[0];
    assert_eq!(
        json!([answer["outcome"], answer["provenance"], answer["first_false_equation"]]),
        json!(["wrong", "model_authored", "350 × 2 = 710"])
    );
}

#[test]
fn the_value_comes_from_the_models_left_side_and_never_from_the_file() {
    let service = vllm(slipping);
    let [a, b] = [700, 123_456].map(|result| {
        let lab = Lab::solving(0);
        lab.write_operations(json!([{"operation": "What is 100 * 7?", "result": result}]));
        lab.run_on(&service.server, &format!("{INLINE} --modes calculator")).exits(0);
        service.take_chats()
    });
    assert!(a.len() == 3 && a == b);
}

#[test]
fn a_resume_goes_on_from_the_last_correction_and_an_echo_is_dropped() {
    let has_failed = AtomicBool::new(false);
    let service = vllm(move |question, start| {
        let fails = !start.is_empty() && !has_failed.swap(true, Ordering::SeqCst);
        slipping(question, start).map(|rest| format!("{start}{rest}")).filter(|_| !fails)
    });
    let lab = Lab::solving(1);
    lab.run_on(&service.server, &format!("{INLINE} --modes calculator")).exits(3);
    lab.command("resume").exits(0);
    let chats = service.take_chats();
    assert!(chats.len() == 4 && chats[1] == chats[2]);
    assert_eq!(
        lab.records()[0]["llm_with_calculator_answer"],
        "Half: 50 × 7 = 350. Twice: 350 × 2 = 700. The answer is 700."
    );
}

#[test]
fn a_model_may_end_at_the_corrected_value() {
    let service = vllm(|_, start| Some(if start.is_empty() { "100 * 7 = 600" } else { "" }.into()));
    let lab = Lab::solving(1);
    lab.run_on(&service.server, &format!("{INLINE} --modes calculator")).exits(0);
    let answer = &lab.answers("")[0];
    assert_eq!([&answer["outcome"], &answer["provenance"]], ["right", "computed"]);
    assert_eq!(service.take_chats().len(), 2);
}

#[test]
fn a_service_that_would_start_the_reply_anew_is_refused() {
    let lab = Lab::solving(1);
    let why = "cannot continue an assistant's message";
    lab.run(INLINE).exits(2).says(why);
    lab.run_on(&Service::start(services::unknown(services::right)).server, INLINE).exits(2).says(why);
    lab.run_on(&vllm(slipping).server, "--calculator inline --thinking on").exits(2).says(why);
    assert_eq!((lab.mock.chat_count(), lab.side_folders().len()), (0, 0));
}

#[test]
fn the_slips_study_counts_the_failures_with_a_slip_and_those_that_come_right() {
    // It slips in every product and long sum, and in a story it multiplies the wrong numbers.
    let service = vllm(|question, start| {
        let asked = question.split_once("What is ").and_then(|(_, rest)| rest.split_once('?'));
        Some(match (asked, start.rsplit_once("= ")) {
            (_, Some((_, value))) => format!("\nAnswer: {value}"),
            (Some((sum, _)), _) => format!("{sum} = 1\nAnswer: 1"),
            _ if question.contains("jars") => "2 * 3 = 7\nAnswer: 7".into(),
            _ => "2 * 3 = 6\nAnswer: 6".into(),
        })
    });
    let lab = Lab::solving(0);
    let study = format!("study slips --sample 2 --svg it.svg --base-url {}/v1 --json", service.server.url());
    let rows = &lab.command(&study).exits(0).json()["slips"];
    assert_eq!(each(rows, "operator"), json!([null, "add", "mul", "word problems"]));
    assert_eq!(each(rows, "failures"), json!([18., 4., 6., 8.]));
    assert_eq!(each(rows, "slips"), json!([12., 4., 6., 2.]));
    assert_eq!(each(rows, "mended"), json!([10., 4., 6., 0.]));
    assert!(read(&lab.path("it.svg")).contains("12 of 18 failures had a slip"));
}
