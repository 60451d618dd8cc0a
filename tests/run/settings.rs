//! A setting that OpenRouter would drop is warned of, and recorded as ignored.

use serde_json::{Value, json};

use crate::Lab;
use crate::support::Exits;
use crate::support::openrouter::Play;

#[test]
fn what_no_provider_takes_is_recorded_as_ignored_and_noted_in_the_report() {
    let lab = Lab::solving(1);
    lab.command("run ops.json --model acme/thinker --seed 1 --reasoning-effort medium")
        .exits(0)
        .says("--temperature is ignored")
        .says("the nearest of low, high");
    let manifest = lab.manifest(0);
    assert_eq!(manifest["ignored_settings"], json!(["temperature", "seed", "reasoning_effort"]));
    assert_eq!([&manifest["format_version"], &manifest["settings"]["max_tokens"]], [5, 3000]);
    let report = lab.command("report --json").exits(0).json();
    assert_eq!(report["setups"][0]["ignored_settings"], json!(["reasoning_effort", "seed", "temperature"]));
    assert!(report["notes"].to_string().contains("not in force for acme/thinker"));
}

#[test]
fn a_setting_that_one_provider_drops_is_in_force_once_another_is_pinned() {
    let lab = Lab::solving(1);
    lab.command("run ops.json --model acme/large --seed 1").exits(0).says("its provider Lax drops it");
    lab.command("run ops.json --model acme/large --seed 1 --provider acme").exits(0);
    assert_eq!(
        [0, 1].map(|batch| lab.manifest(batch)["ignored_settings"].clone()),
        [json!(["seed"]), Value::Null]
    );
}

#[test]
fn a_tiers_endpoint_counts_only_where_it_may_answer_and_the_journal_has_the_tier_that_did() {
    let lab = Lab::new(1, |_| Play::edit(|reply| reply["service_tier"] = "flex".into()));
    let flex = r#"--extra-body {"service_tier":"flex"}"#;
    for flags in ["", ":floor", " --provider acme/flex", &format!(" {flex}")] {
        lab.command(&format!("run ops.json --seed 1 --model acme/large{flags}")).exits(0);
    }
    let ignored = Value::from_iter((0..4).map(|batch| lab.manifest(batch)["ignored_settings"].clone()));
    assert_eq!(ignored, json!([["seed"], ["temperature", "seed"], ["temperature"], ["temperature"]]));
    assert_eq!(lab.journal("call")[0]["reply"]["service_tier"], "flex");
}

#[test]
fn names_for_the_batch_api_are_not_listed_and_their_error_says_what_they_are() {
    let lab = Lab::solving(1);
    let listed = lab.command("models large").exits(0).stdout;
    assert!(listed.contains("acme/large") && !listed.contains(":batch"), "{listed}");
    lab.command("run ops.json --model acme/large:batch").exits(2).says("leave out \":batch\"");
    assert_eq!(lab.mock.chat_count(), 0);
}
