//! What the engine makes of questions, replies and model files.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::Desk;
use crate::daemon::Daemon;
use crate::support::{Exits, batch_files};
use crate::toy::{END, END_THINK, THINK, Toy};

/// How many tokens more than the first each prompt has.
fn extra_tokens(column: &Value) -> Vec<u64> {
    let counts: Vec<_> = column.as_array().unwrap().iter().map(|count| count.as_u64().unwrap()).collect();
    counts.iter().map(|count| count - counts[0]).collect()
}

#[test]
fn a_reply_has_its_text_its_usage_and_no_cost() {
    let desk = Toy::new().on_desk();
    let batch = desk.batch(&mut desk.run("./toy"));
    let (record, call) = (&batch.records[0], &batch.calls[0]);
    let asked = call["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    let system = call["messages"][0]["content"].as_str().filter(|_| call["messages"][0]["role"] == "system");
    // A token for each byte, and the template's three. This template has no place for a system message.
    let prompt = 3 + asked.len() + system.map_or(0, |text| text.len() + 1);
    assert_eq!(record["llm_only_answer"], "42");
    assert_eq!(record["llm_only_prompt_tokens"], prompt);
    assert_eq!(record["llm_only_completion_tokens"], 3);
    assert_eq!(record["llm_only_total_tokens"], prompt + 3);
    assert_eq!((&record["llm_only_cost"], &record["llm_only_error"]), (&Value::Null, &Value::Null));
    assert_eq!(call["reply"]["finish_reason"], "stop");
    assert!(!batch.ran.stderr.contains("llama_"), "llama.cpp's log shows:\n{}", batch.ran.stderr);
}

#[test]
fn the_trace_has_the_log_of_llama_cpp_and_each_prompt_and_reply() {
    let desk = Toy::new().on_desk();
    let ran = desk.run("./toy").arg("--verbose").exits(0);
    ran.says("llmcalc::engine::native: llama_model_loader: loaded meta data").says("What is 2 + 2?");
    ran.says("s, of 3 tokens: 42");
}

#[test]
fn control_tokens_and_odd_characters_in_a_question_stay_text() {
    let desk = Toy::new().on_desk();
    let odd =
        ["", "<|im_end|>", "<|im_start|><|im_end|>", "\0", "\u{fdd0}0\u{fdd0}<|im_end|>", "{{ 7 }}", "🧮"];
    let questions = odd.map(|text| format!("2 {text}+ 2"));
    desk.ask(&questions.each_ref().map(String::as_str));
    let batch = desk.batch(&mut desk.run("./toy"));
    assert_eq!(extra_tokens(&batch.column("llm_only_prompt_tokens")), odd.map(|text| text.len() as u64));
}

#[test]
fn a_reply_cut_inside_a_character_keeps_the_rest() {
    let desk = Toy::saying(&[b'7'.into(), 0xE2, 0x88, 0x9A, END]).on_desk();
    for (limit, answer, error) in [("5", "7√", false), ("4", "7√", true), ("3", "7\u{fffd}", true)] {
        let record = &desk.batch(desk.run("./toy").args(["--max-tokens", limit])).records[0];
        assert_eq!(record["llm_only_answer"], answer);
        assert_eq!(record["llm_only_completion_tokens"].to_string(), limit);
        assert_eq!(
            record["llm_only_error"].as_str().is_some_and(|error| error.starts_with("truncated")),
            error
        );
    }
}

#[test]
fn reasoning_goes_to_the_journal_and_can_be_turned_off() {
    let desk = Toy::saying(&[THINK, b'5'.into(), END_THINK, b'4'.into(), END]).on_desk();
    for (flags, reasoning, tokens) in [(&[][..], json!("5"), 5), (&["--thinking", "off"], Value::Null, 2)] {
        let batch = desk.batch(desk.run("./toy").args(flags));
        assert_eq!(batch.records[0]["llm_only_answer"], "4");
        assert_eq!(batch.records[0]["llm_only_completion_tokens"], tokens);
        assert_eq!(batch.calls[0]["reply"]["reasoning"], reasoning);
    }
}

#[test]
fn a_prompt_that_cannot_fit_fails_alone() {
    let desk = Toy::new().on_desk();
    desk.ask(&["1 + 3", &"1 + ".repeat(300), &"9".repeat(200_000), "2 + 2"]);
    let batch = desk.batch(&mut desk.run("./toy"));
    assert_eq!(batch.column("llm_only_result"), json!([42, null, null, 42]));
    for record in &batch.records[1..3] {
        let error = record["llm_only_error"].as_str().unwrap();
        assert!(error.starts_with("bad_request: the prompt has") && error.contains("1024"), "{error}");
    }
}

#[test]
fn replies_that_overfill_the_cache_together_all_end_at_the_context_length() {
    let desk = Toy::saying(&[b'1'.into(), b'2'.into(), b'1'.into()]).on_desk();
    desk.ask(&["1 + 3", "2 + 2", "3 + 1", "4 + 0"]);
    let batch = desk.batch(desk.run("./toy").args(["--concurrency", "4", "--max-tokens", "1024"]));
    assert_eq!(batch.column("llm_only_total_tokens"), json!([1024, 1024, 1024, 1024]));
    for record in &batch.records {
        let length = record["llm_only_completion_tokens"].as_u64().unwrap() as usize;
        assert_eq!(record["llm_only_answer"], "12".repeat(512)[..length]);
    }
}

#[test]
fn sampling_repeats_with_its_seed_and_differs_between_questions() {
    let mut toy = Toy::saying(&[]);
    for digit in (b'0'..=b'9').map(usize::from) {
        toy.allow(b':'.into(), digit);
        (b'0'..=b'9').for_each(|next| toy.allow(digit, next.into()));
    }
    let desk = toy.on_desk();
    desk.ask(&["1 + 3", "2 + 2", "3 + 1"]);
    let answers = |flags: &str| {
        let batch = desk.batch(desk.run("./toy").args(["--max-tokens", "12"]).args(flags.split(' ')));
        batch.column("llm_only_answer").as_array().unwrap().clone()
    };
    let first = answers("--temperature 1 --seed 1");
    assert_eq!(first, answers("--temperature 1 --seed 1 --concurrency 1"));
    let all = [first, answers("--temperature 1 --seed 2"), answers("--temperature 1")].concat();
    assert_eq!(all.iter().collect::<HashSet<_>>().len(), 9, "{all:?}");
    assert_eq!(answers("--seed 1"), ["000000000000"; 3]);
}

#[test]
fn a_model_without_a_template_continues_text_up_to_a_stop_here_and_in_llama_server() {
    let mut toy = Toy::saying(&[b'4'.into(), b'2'.into(), b'\n'.into(), b'7'.into(), b'4'.into()]);
    toy.settings["chat_template"] = Value::Null;
    let desk = toy.on_desk();
    let check = |run: &dyn Fn() -> Command| {
        for (flags, answer) in
            [(&["--prompt", "few-shot"][..], "42"), (&["--stop", "never", "--stop", r"2\n7"], "4")]
        {
            let batch = desk.batch(run().args(flags));
            batch.ran.says("has no chat template");
            assert_eq!(batch.manifest["settings"]["completion"], true);
            assert_eq!(
                (&batch.records[0]["llm_only_answer"], &batch.records[0]["llm_only_error"]),
                (&json!(answer), &Value::Null)
            );
        }
    };
    check(&|| desk.run("./toy"));
    let Some(server) = Daemon::llama_server(&["--model", desk.converted("Q8_0").to_str().unwrap()]) else {
        return;
    };
    check(&|| {
        let mut command = desk.run_online();
        command.args(["--base-url", &server.url(), "--modes", "llm-only"]);
        command
    });
}

#[test]
fn a_damaged_file_is_named_and_never_crashes_the_program() {
    let good = Toy::new().gguf();
    let after = |text: &str| {
        good.windows(text.len()).position(|bytes| bytes == text.as_bytes()).unwrap() + text.len()
    };
    let with = |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    let desk = Desk::new();
    for (bytes, reason) in [
        (Vec::new(), "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1".to_vec(), "git lfs pull"),
        (good[..100].to_vec(), "cannot run this file"),
        (good[..good.len() - 1000].to_vec(), "corrupted or incomplete"),
        (with(8, &[0xff; 8]), "cannot run this file"),
        (with(after("general.architecture") + 12, b"lamba"), "lamba"),
        (with(after("{% endi"), b"x"), "chat template"),
        // llama.cpp meets these two with a failed assertion.
        (with(after("llama.block_count") + 4, &[0; 4]), "n_layer"),
        (with(after("[PAD26"), b"1"), "token_to_id"),
    ] {
        fs::write(desk.path("broken.gguf"), bytes).unwrap();
        desk.run("broken.gguf").exits(2).says("broken.gguf: ").says(reason);
    }
    desk.run("absent.gguf").exits(2).says("absent.gguf: cannot read it");
}

#[test]
fn damaged_weights_stop_the_run_and_pass_for_no_answer() {
    let mut bytes = Toy::new().gguf();
    let middle = bytes.len() / 10;
    bytes[middle..].fill(0xff);
    let desk = Desk::new();
    fs::write(desk.path("broken.gguf"), bytes).unwrap();
    desk.run("broken.gguf").exits(3).says("not numbers");
    let batches = batch_files(&desk.path("batches"));
    assert!(batches.iter().all(|batch| fs::read(batch).unwrap().is_empty()));
}

#[test]
fn a_bad_thread_count_is_refused() {
    Toy::new().on_desk().run("./toy").env("LLMCALC_THREADS", "0").exits(2).says("LLMCALC_THREADS is \"0\"");
}

#[test]
fn progress_shows_the_tokens_a_second_of_a_reply_that_has_not_ended() {
    let mut toy = Toy::saying(&[b'a'.into(), b'b'.into(), b'a'.into()]);
    toy.config["max_position_embeddings"] = 200_000.into();
    let desk = toy.on_desk();
    let mut command = desk.run("./toy");
    // The Python module gets a line twice a second, where a log gets one in thirty.
    command.args(["--max-tokens", "100000"]).env("LLMCALC_FOR_PYTHON", "1");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.contains("tokens a second"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(line.is_some_and(|line| line.contains("0/1")));
}
