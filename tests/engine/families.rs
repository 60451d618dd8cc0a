//! Scripted models with the chat templates of real ones, in the process and behind llama-server.

use std::fs;

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::support::{Exits, batch_files, json_lines, llmcalc, program, side_file};
use crate::toy::{FILE, Toy};
use crate::{Batch, Desk};

/// How one family of models writes "maybe 5" as its reasoning, if it reasons, and then "4".
struct Family {
    template: &'static str,
    controls: &'static str,
    script: &'static [&'static str],
}

const QWEN_3: Family = Family {
    template: "Qwen-Qwen3-0.6B",
    controls: "<|endoftext|> <|im_start|> <|im_end|>",
    script: &["<think>\n", "maybe 5", "\n</think>\n\n", "4", "<|im_end|>"],
};
const GEMMA_4: Family = Family {
    template: "google-gemma-4-31B-it",
    controls: "<bos> <|turn> <turn|> <|think|> <|channel> <channel|>",
    script: &["<|channel>", "thought\n", "maybe 5", "<channel|>", "4", "<turn|>"],
};
const GPT_OSS: Family = Family {
    template: "openai-gpt-oss-120b",
    controls: "<|startoftext|> <|start|> <|end|> <|channel|> <|message|> <|return|> <|call|>",
    script: &[
        "<|channel|>",
        "analysis",
        "<|message|>",
        "maybe 5",
        "<|end|>",
        "<|start|>",
        "assistant<|channel|>final<|message|>",
        "4",
        "<|return|>",
    ],
};
const LLAMA_3_2: Family = Family {
    template: "meta-llama-Llama-3.2-3B-Instruct",
    controls: "<|begin_of_text|> <|start_header_id|> <|end_header_id|> <|eot_id|>",
    script: &["4", "<|eot_id|>"],
};
const GRANITE_3_3: Family = Family {
    template: "ibm-granite-granite-3.3-2B-Instruct",
    controls: "<|end_of_text|> <|start_of_role|> <|end_of_role|>",
    script: &["<think>", "maybe 5", "</think>", "<response>", "4", "</response>", "<|end_of_text|>"],
};
const COHERE: Family = Family {
    template: "Cohere2MoE",
    controls: "<BOS_TOKEN> <|START_OF_TURN_TOKEN|> <|END_OF_TURN_TOKEN|> <|CHATBOT_TOKEN|> <|START_THINKING|> \
               <|END_THINKING|> <|START_TEXT|> <|END_TEXT|>",
    script: &[
        "<|START_THINKING|>",
        "maybe 5",
        "<|END_THINKING|>",
        "<|START_TEXT|>",
        "4",
        "<|END_TEXT|>",
        "<|END_OF_TURN_TOKEN|>",
    ],
};

impl Family {
    fn on_desk(&self) -> Option<Desk> {
        Some(Toy::of_family(self.template, self.controls, self.script)?.as_file_on_desk())
    }

    /// Runs both modes with each of `flags`, in the process and through a router, and asserts that
    /// they come to the same. Gives the batches from the process.
    fn same_both_ways<const N: usize>(&self, flags: [&str; N]) -> Option<[Batch; N]> {
        let desk = self.on_desk()?;
        let folder = desk.path("models");
        let router = Daemon::llama_server(&["--models-dir", folder.to_str().unwrap(), "--parallel", "1"])?;
        Some(flags.map(|flags| {
            let [own, served] = [&["--model", FILE][..], &["--model", "toy", "--base-url", &router.url()]]
                .map(|model| desk.batch(desk.run_online().args(model).args(flags.split_whitespace())));
            assert_eq!(observed(&own), observed(&served), "{flags}");
            assert_eq!(own.manifest["template_variables"], served.manifest["template_variables"], "{flags}");
            assert_eq!([&own.records[0]["model"], &served.records[0]["model"]], ["toy:Q8_0"; 2]);
            let record = &own.records[0];
            assert_eq!([&record["llm_only_result"], &record["llm_with_calculator_result"]], [4; 2]);
            let answer = record["llm_only_answer"].as_str().unwrap();
            // Granite's tags are ordinary text, which llama-server leaves in the answer.
            assert!(["4", "<response>4</response>"].contains(&answer), "{answer}");
            own
        }))
    }
}

/// The answer, the reasoning and the length of the prompt of each call.
fn observed(batch: &Batch) -> Vec<(&Value, Option<&str>, &Value)> {
    let replies = batch.calls.iter().map(|call| &call["reply"]);
    replies
        .map(|reply| {
            (&reply["content"], reply["reasoning"].as_str().map(str::trim), &reply["usage"]["prompt_tokens"])
        })
        .collect()
}

fn reasoning(batch: &Batch) -> Option<&str> {
    observed(batch)[0].1
}

fn prompt_length(batch: &Batch) -> u64 {
    batch.records[0]["llm_only_prompt_tokens"].as_u64().unwrap()
}

#[test]
fn qwen_3_thinks_by_default_and_gets_room_for_it() {
    let Some([default, on]) = QWEN_3.same_both_ways(["", "--thinking on"]) else { return };
    assert_eq!([&default, &on].map(reasoning), [Some("maybe 5"); 2]);
    let desk = QWEN_3.on_desk().unwrap();
    let off = desk.batch(desk.run(FILE).args(["--thinking", "off"]));
    assert_eq!(prompt_length(&off) - prompt_length(&on), "<think>\n\n</think>\n\n".len() as u64);
    assert_eq!([&default, &off].map(|batch| &batch.manifest["settings"]["max_tokens"]), [4096, 512]);
}

#[test]
fn gemma_4_thinks_by_default_as_it_does_in_llama_server() {
    let Some(batches) = GEMMA_4.same_both_ways(["", "--thinking on", "--thinking off"]) else { return };
    assert_eq!(batches.each_ref().map(reasoning), [Some("maybe 5"), Some("maybe 5"), None]);
}

#[test]
fn gpt_oss_takes_an_effort_and_cannot_stop_thinking() {
    let Some([default, low, off]) = GPT_OSS.same_both_ways(["", "--reasoning-effort low", "--thinking off"])
    else {
        return;
    };
    assert_eq!(reasoning(&default), Some("maybe 5"));
    assert_eq!(prompt_length(&default) - prompt_length(&low), ("medium".len() - "low".len()) as u64);
    off.ran.says("--thinking is ignored");
    assert_eq!(off.manifest["ignored_settings"], json!(["thinking"]));
    assert_eq!(off.manifest["settings"]["max_tokens"], 4096);
}

#[test]
fn llama_3_2_has_a_date_and_no_way_to_think() {
    let Some([default, asked]) = LLAMA_3_2.same_both_ways(["", "--reasoning-effort high"]) else { return };
    assert_eq!((reasoning(&default), &default.manifest["settings"]["max_tokens"]), (None, &json!(512)));
    assert!(default.manifest["template_date"].is_string());
    assert_eq!(asked.manifest["ignored_settings"], json!(["reasoning_effort", "thinking"]));
}

#[test]
fn granite_3_3_has_its_own_name_for_the_switch() {
    let Some([on]) = GRANITE_3_3.same_both_ways(["--thinking on"]) else { return };
    assert_eq!(
        (reasoning(&on), &on.manifest["template_variables"]),
        (Some("maybe 5"), &json!({"thinking": true}))
    );
}

#[test]
fn coheres_reasoning_does_not_fuse_with_its_answer() {
    let Some(batches) = COHERE.same_both_ways(["", "--thinking off"]) else { return };
    assert_eq!(batches.each_ref().map(reasoning), [Some("maybe 5"), None]);
}

#[test]
fn the_two_sides_of_an_unknown_marker_stay_two_numbers() {
    let toy = Toy::scripted(
        "{{ messages[-1].content }}",
        &["<|done|>", "<|ponder|>"],
        &["maybe 5", "<|ponder|>", "4", "<|done|>"],
    );
    let desk = toy.on_desk();
    assert_eq!(desk.batch(&mut desk.run("./toy")).records[0]["llm_only_result"], 4);
}

#[test]
fn a_resume_asks_with_the_date_in_the_manifest() {
    let Some(desk) = GRANITE_3_3.on_desk() else { return };
    let [may, september] = ["2025-05-01", "2025-09-01"].map(|date| {
        let mut manifest = desk.batch(&mut desk.run(FILE)).manifest;
        manifest["template_date"] = date.into();
        let records = batch_files(&desk.path("batches")).remove(0);
        fs::write(side_file(&records, "manifest.json"), manifest.to_string()).unwrap();
        fs::write(&records, "").and_then(|()| fs::write(side_file(&records, "calls.jsonl"), "")).unwrap();
        llmcalc(&desk.path("")).arg("resume").env("LLMCALC_THREADS", "1").exits(0);
        json_lines(&records)[0]["llm_only_prompt_tokens"].as_u64().unwrap()
    });
    assert_eq!(september - may, ("September".len() - "May".len()) as u64);
}

#[test]
fn a_translation_models_template_is_refused_before_any_call() {
    let Some(templates) = program("LLMCALC_TEST_TEMPLATES") else { return };
    let template = fs::read_to_string(templates.join("google-translategemma-4b-it.jinja")).unwrap();
    let desk = Toy::scripted(&template, &["<|done|>"], &["4", "<|done|>"]).on_desk();
    desk.run("./toy").exits(2).says("its chat template does not work");
}

#[test]
fn every_chat_template_that_llama_cpp_ships_can_ask_in_both_modes() {
    let Some(templates) = program("LLMCALC_TEST_TEMPLATES") else { return };
    let mut files: Vec<_> = fs::read_dir(templates).unwrap().map(|entry| entry.unwrap().path()).collect();
    // Models for speech and for translation hold no conversation.
    files.retain(|file| {
        let name = file.file_name().unwrap().to_str().unwrap();
        name.ends_with(".jinja") && !["-tts", "-ASR", "translategemma"].iter().any(|kind| name.contains(kind))
    });
    assert!(files.len() > 70);
    for file in files {
        let desk =
            Toy::scripted(&fs::read_to_string(&file).unwrap(), &["<|done|>"], &["4", "<|done|>"]).on_desk();
        let batch = desk.batch(
            desk.run_online()
                .args(["--model", "./toy", "--max-tokens", "8000", "--concurrency", "1"])
                .env("HF_HOME", desk.path("hf")),
        );
        assert!(
            batch.calls.len() > 1 && batch.calls.iter().all(|call| call["reply"].is_object()),
            "{file:?}"
        );
    }
}
