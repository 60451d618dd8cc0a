//! The calculator as a tool, and inline, with scripted models that have real templates.

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::support::Exits;
use crate::toy::{FILE, Toy};
use crate::{Batch, Desk};

const CHATML: &str = "<|endoftext|> <|im_start|> <|im_end|>";
const HERMES: &[&str] = &[
    "<tool_call>\n{\"name\": \"calculate\", \"arguments\": {\"expression\": \"SUM\"}}\n</tool_call>",
    "<|im_end|>",
];

/// This one is made to pass over `tool_calls`, as SmolLM3's own does.
const HIDING_CALLS: &str = "Qwen-Qwen2.5-7B-Instruct";

/// A template, its control tokens, and how its models ask for `SUM`.
const CALLS: [(&str, &str, &[&str]); 8] = [
    ("Qwen-Qwen3-0.6B", CHATML, HERMES),
    (HIDING_CALLS, CHATML, HERMES),
    (
        "Qwen3-Coder",
        CHATML,
        &[
            "<tool_call>\n<function=calculate>\n<parameter=expression>\nSUM\n</parameter>\n</function>\n</tool_call>",
            "<|im_end|>",
        ],
    ),
    (
        "meta-llama-Llama-3.1-8B-Instruct",
        "<|begin_of_text|> <|start_header_id|> <|end_header_id|> <|eot_id|> <|python_tag|>",
        &["<|python_tag|>", r#"{"name": "calculate", "parameters": {"expression": "SUM"}}"#, "<|eot_id|>"],
    ),
    (
        "mistralai-Mistral-Nemo-Instruct-2407",
        "<s> </s> [TOOL_CALLS]",
        &["[TOOL_CALLS]", r#"[{"name": "calculate", "arguments": {"expression": "SUM"}}]"#, "</s>"],
    ),
    (
        "mistralai-Ministral-3-14B-Reasoning-2512",
        "<s> </s> [TOOL_CALLS] [ARGS]",
        &["[TOOL_CALLS]", "calculate", "[ARGS]", r#"{"expression": "SUM"}"#, "</s>"],
    ),
    (
        "google-gemma-4-31B-it",
        "<bos> <|turn> <turn|> <|tool_call> <tool_call|> <|\"|>",
        &["<|tool_call>", "call:calculate{expression:", "<|\"|>", "SUM<|\"|>}", "<tool_call|>", "<turn|>"],
    ),
    (
        "openai-gpt-oss-120b",
        "<|startoftext|> <|start|> <|end|> <|channel|> <|message|> <|return|> <|call|>",
        &[
            "<|channel|>",
            "commentary to=functions.calculate json",
            "<|message|>",
            r#"{"expression": "SUM"}"#,
            "<|call|>",
        ],
    ),
];

#[test]
fn each_family_has_its_call_run_and_sees_it_once_in_the_next_round() {
    for (template, controls, script) in CALLS {
        let mut prompts = Vec::new();
        for sum in ["6 * 7", "6 * 7 + 0"] {
            let script: Vec<_> = script.iter().map(|piece| piece.replace("SUM", sum)).collect();
            let script: Vec<_> = script.iter().map(String::as_str).collect();
            let Some(mut toy) = Toy::of_family(template, controls, &script) else { return };
            if template == HIDING_CALLS {
                let source = &mut toy.settings["chat_template"];
                *source = source.as_str().unwrap().replace("message.tool_calls", "message.absent").into();
            }
            let desk = toy.as_file_on_desk();
            let flags = "--modes calculator --calculator native --max-rounds 2";
            let batch = desk.batch(desk.run_online().args(["--model", FILE]).args(flags.split(' ')));
            let used = &batch.calls[0]["calculations"][0];
            assert_eq!([&used["expression"], &used["result"]], [sum, "42"], "{template}");
            // A scripted model cannot tell the rounds apart.
            assert_eq!(batch.records[0]["llm_with_calculator_error"], "tool_limit: no answer after 2 rounds");
            prompts.push(batch.calls[1]["reply"]["usage"]["prompt_tokens"].as_u64().unwrap());
        }
        assert_eq!(prompts[1] - prompts[0], " + 0".len() as u64, "{template}");
    }
}

#[test]
fn a_template_without_tools_is_refused() {
    let desk = Toy::new().on_desk();
    let mut command = desk.run_online();
    command.args(["--model", "./toy", "--calculator", "native"]).env("HF_HOME", desk.path("hf"));
    command.exits(2).says("cannot call tools");
}

/// The inline calculator in the process, and then through llama-server.
fn inline_both_ways(desk: &Desk, flags: &str) -> Option<[Batch; 2]> {
    let server = Daemon::llama_server(&["--model", desk.path(FILE).to_str().unwrap(), "--parallel", "1"])?;
    let flags = format!("--modes calculator --calculator inline --max-tokens 100 {flags}");
    Some(
        [["--model", FILE], ["--base-url", &server.url()]]
            .map(|model| desk.batch(desk.run_online().args(model).args(flags.split(' ')))),
    )
}

#[test]
fn a_reply_stops_at_its_slip_and_goes_on_from_the_exact_value() {
    // After its own value it never ends. The exact one ends in 2.
    let script = ["6 * 7 = 41", ".\nAnd so on", "2", ".\nAnswer: 42", "<|im_end|>"];
    let Some(mut toy) = Toy::of_family("Qwen-Qwen2.5-7B-Instruct", CHATML, &script) else { return };
    toy.always(257, 257);
    let Some(batches) = inline_both_ways(&toy.as_file_on_desk(), "--thinking off") else { return };
    for batch in &batches {
        assert_eq!(batch.records[0]["llm_with_calculator_answer"], "6 * 7 = 42.\nAnswer: 42");
        assert_eq!(batch.records[0]["llm_with_calculator_error"], Value::Null);
    }
    let written = batches.each_ref().map(|batch| &batch.calls[0]["reply"]["usage"]["completion_tokens"]);
    assert_eq!(written, [8, 100]);
}

#[test]
fn a_slip_in_the_reasoning_is_mended_there() {
    let script = ["<think>", "6 * 7 = 41", ".\nAnd so on", "2", ". Good.", "</think>", "42", "<|im_end|>"];
    let controls = format!("{CHATML} <think> </think>");
    let Some(mut toy) = Toy::of_family("Qwen-Qwen3-0.6B", &controls, &script) else { return };
    toy.always(257, 257);
    let Some(batches) = inline_both_ways(&toy.as_file_on_desk(), "--thinking on") else { return };
    for batch in batches {
        let correction = json!({"part": "reasoning", "at": 8, "written": "41", "inserted": "42"});
        assert_eq!(batch.calls[0]["calculations"][0]["correction"], correction);
        assert_eq!(
            [&batch.calls[1]["reply"]["reasoning"], &batch.calls[1]["reply"]["content"]],
            [". Good.", "42"]
        );
    }
}
