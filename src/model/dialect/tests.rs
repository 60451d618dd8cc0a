//! The rules that go by a model's name, against what LiteLLM's table says of each model.

use std::io::Write;

use serde_json::{Map, Value};

use super::anthropic::{self, Thinking};
use super::gemini;
use super::openai::Reasoning;

/// The table's chat models of one provider. `None` if there is no table, and the test is skipped.
fn models_of(provider: &str) -> Option<Vec<(String, Value)>> {
    const VARIABLE: &str = "LLMCALC_TEST_LITELLM_TABLE";
    let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else {
        assert!(std::env::var_os("LLMCALC_TEST_STRICT").is_none(), "{VARIABLE} is not set");
        let _ = writeln!(std::io::stderr(), "skipped a test: {VARIABLE} is not set; scripts/test sets it");
        return None;
    };
    let table: Map<String, Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let is_wanted = |model: &Value| model["litellm_provider"] == provider && model["mode"] == "chat";
    let models: Vec<_> = table.into_iter().filter(|(_, model)| is_wanted(model)).collect();
    assert!(models.len() >= 20, "the table has few models of {provider}");
    Some(models)
}

#[test]
fn openais_names_say_what_the_table_does() {
    let Some(models) = models_of("openai") else { return };
    let mut settled = 0;
    for (name, model) in &models {
        // The table says that these reason, though they take a temperature and no effort.
        let Some(reasoning) = Reasoning::of(name).filter(|_| !name.starts_with("gpt-5-chat")) else {
            continue;
        };
        let expected =
            match (model["supports_reasoning"] == true, model["default_reasoning_effort"] == "none") {
                (false, _) => Reasoning::Never,
                (true, true) => Reasoning::WhenAsked,
                (true, false) => Reasoning::ByDefault,
            };
        assert_eq!(reasoning, expected, "{name}");
        settled += 1;
    }
    assert!(settled * 4 > models.len() * 3, "only {settled} names need no test question");
}

#[test]
fn claudes_names_say_what_the_table_does() {
    for (name, model) in models_of("anthropic").unwrap_or_default() {
        let has = |flag: &str| model[flag] == true;
        let expected = if has("supports_between_tools_thinking") {
            Thinking::OffBetweenTools
        } else if has("thinking_always_on") {
            Thinking::Always
        } else if has("thinking_on_by_default") {
            Thinking::ByDefault
        } else if has("supports_adaptive_thinking") && !has("supports_legacy_thinking") {
            Thinking::Adaptive
        } else {
            Thinking::WithBudget
        };
        assert_eq!(Thinking::of(&name), Some(expected), "{name}");
        assert_eq!(
            anthropic::has_fixed_sampling(&name),
            model["supports_sampling_params"] == false,
            "{name}"
        );
    }
}

#[test]
fn geminis_names_say_what_the_table_does() {
    for (name, model) in models_of("gemini").unwrap_or_default() {
        // The table is silent on these. Google has given up the temperature for new models, and to leave
        // it out keeps a manifest true in either case.
        let is_newer = name.contains("gemini-4") || name.ends_with("-latest");
        let is_fixed = model["supports_sampling_params"] == false || is_newer;
        assert_eq!(gemini::has_fixed_sampling(&name), is_fixed, "{name}");
        if model["supports_none_reasoning_effort"] == false {
            assert!(gemini::always_thinks(&name), "{name}");
        }
    }
}

#[test]
fn a_gateways_prefix_changes_nothing_and_an_open_model_is_not_taken_for_a_closed_one() {
    for name in
        ["anthropic/claude-opus-4.7", "us.anthropic.claude-sonnet-5-20260101-v1:0", "google/gemini-3.6-flash"]
    {
        assert!(anthropic::has_fixed_sampling(name) || gemini::has_fixed_sampling(name), "{name}");
    }
    assert!(!anthropic::has_fixed_sampling("claude-opus-4-20250514"));
    assert_eq!(Reasoning::of("openai/gpt-5.4-pro"), Some(Reasoning::ByDefault));
    for name in ["openai/gpt-oss-120b", "olmo-3", "acme/Qwen3-Claude-4.7-Opus-Distilled", "production"] {
        assert!(!super::is_closed(name), "{name}");
    }
}
