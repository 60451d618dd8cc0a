//! A setting that OpenRouter would drop is warned of, and recorded as ignored.

use serde_json::{Value, json};

use crate::Lab;
use crate::support::Exits;

#[test]
fn what_no_provider_takes_is_recorded_as_ignored_and_noted_in_the_report() {
    let lab = Lab::solving(1);
    lab.command("run ops.json --model acme/thinker --seed 1 --reasoning-effort medium")
        .exits(0)
        .says("--temperature is ignored")
        .says("the nearest of low, high");
    let manifest = lab.manifest(0);
    assert_eq!(manifest["ignored_settings"], json!(["temperature", "seed", "reasoning_effort"]));
    assert_eq!([&manifest["format_version"], &manifest["settings"]["max_tokens"]], [4, 3000]);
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
