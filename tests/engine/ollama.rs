//! A real Ollama.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::support::{Exits, program};
use crate::toy::Toy;
use crate::{Batch, Desk, real};

const CHATML: &str = "TEMPLATE \"\"\"{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n\
    {{ end }}<|im_start|>assistant\n\"\"\"";

struct Ollama {
    program: PathBuf,
    daemon: Daemon,
}

impl Ollama {
    /// Serves `gguf` as `mine`, with these further lines in its Modelfile.
    fn serving(gguf: impl FnOnce() -> Vec<u8>, lines: &str) -> Option<Self> {
        let program = program("LLMCALC_TEST_OLLAMA")?;
        let daemon = Daemon::start(|address| {
            let mut command = Command::new(&program);
            command.arg("serve").env("OLLAMA_HOST", address.to_string()).env("OLLAMA_NO_CLOUD", "1");
            command.env_remove("OLLAMA_MODELS");
            command
        });
        let ollama = Self { program, daemon };
        let home = ollama.daemon.home.path();
        fs::write(home.join("mine.gguf"), gguf()).unwrap();
        fs::write(home.join("Modelfile"), format!("FROM ./mine.gguf\nPARAMETER num_thread 1\n{lines}\n"))
            .unwrap();
        let mut create = Command::new(&ollama.program);
        create.args(["create", "mine"]).current_dir(home).env("HOME", home);
        create.env("OLLAMA_HOST", ollama.daemon.address.to_string()).exits(0);
        Some(ollama)
    }

    fn batch(&self, desk: &Desk, flags: &[&str]) -> Batch {
        desk.batch(desk.run_online().args(["--base-url", &self.daemon.url(), "--model", "mine"]).args(flags))
    }
}

#[test]
fn the_real_model_answers_in_both_modes_through_ollama() {
    let lines = format!("{CHATML}\nPARAMETER repeat_penalty 1");
    let Some(ollama) = Ollama::serving(|| fs::read(real::converted()).unwrap(), &lines) else { return };
    let batch = real::ask(&["--base-url", &ollama.daemon.url(), "--model", "mine"]);
    real::check(&batch, "mine:latest");
    assert!(!batch.ran.stderr.contains("repeat_penalty"));
    assert_eq!((&batch.manifest["dialect"], &batch.manifest["concurrency"]), (&json!("ollama"), &json!(1)));
    assert!(batch.manifest["model"]["engine"].as_str().unwrap().starts_with("Ollama "));

    let desk = Desk::new();
    let batch = ollama.batch(&desk, &["--thinking", "on", "--max-tokens", "2"]);
    assert_eq!(batch.manifest["ignored_settings"], json!(["thinking"]));
    desk.run_online()
        .args(["--base-url", &ollama.daemon.url(), "--model", "mien"])
        .exits(2)
        .says("mine:latest");
    let native = ["--base-url", &ollama.daemon.url(), "--calculator", "native"];
    desk.run_online().args(native).exits(2).says("cannot call tools");
}

#[test]
fn a_reply_that_meets_ollamas_repeat_limit_is_the_models_failure_in_both_modes() {
    let mut toy = Toy::scripted("{{ messages[-1].content }}", &["<|im_end|>"], &["0.", "3", "<|im_end|>"]);
    toy.always(b'3'.into(), b'3'.into());
    let Some(ollama) = Ollama::serving(|| toy.gguf(), CHATML) else { return };
    let desk = Desk::new();
    let batch = ollama.batch(&desk, &[]);
    // Whether it has a penalty of its own depends on its version.
    let has_penalty = batch.manifest["penalties_in_force"]["repeat_penalty"] == 1.1;
    assert_eq!(batch.ran.stderr.contains("PARAMETER repeat_penalty 1"), has_penalty);
    for mode in ["llm_only", "llm_with_calculator"] {
        let field = |name: &str| &batch.records[0][format!("{mode}_{name}")];
        assert_eq!(field("error"), "truncated: the server stopped a reply that kept repeating itself");
        assert_eq!(field("completion_tokens"), &Value::Null);
    }
    assert_eq!(batch.calls.iter().map(|call| &call["attempts"]).collect::<Vec<_>>(), [1, 1]);
    let report = crate::llmcalc(&desk.path("")).args(["report", "--json"]).exits(0).json();
    assert_eq!([&report["scores"][0]["questions"], &report["scores"][1]["questions"]], [1, 1]);
}

#[test]
fn thinking_is_turned_off_in_the_way_that_ollama_takes() {
    let toy = Toy::scripted(
        "{{ messages[-1].content }}",
        &["<|im_end|>"],
        &["maybe 5", "</think>", "4", "<|im_end|>"],
    );
    let Some(ollama) = Ollama::serving(|| toy.gguf(), "RENDERER qwen3-vl-thinking\nPARSER qwen3-thinking")
    else {
        return;
    };
    let [on, off] = ["on", "off"].map(|switch| ollama.batch(&Desk::new(), &["--thinking", switch]));
    assert_eq!([&on.calls[0]["reply"]["reasoning"], &on.records[0]["llm_only_answer"]], ["maybe 5", "4"]);
    assert_ne!(on.column("llm_only_prompt_tokens"), off.column("llm_only_prompt_tokens"));
    assert_eq!([&off.calls[0]["reply"]["reasoning"], &off.manifest["ignored_settings"]], [&Value::Null; 2]);
}
