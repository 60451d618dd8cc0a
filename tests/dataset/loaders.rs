//! The real pandas, polars, DuckDB, `datasets` and `huggingface_hub`.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{Draft, FIRST, Place, SECOND, THIRD, digits};
use crate::hub::Hub;
use crate::publish::{NAME, publish};
use crate::support::{self, Exits};

fn python(script: &str, hub: &Hub, place: &Place) -> Option<Command> {
    let mut command = Command::new(support::program("LLMCALC_TEST_PYTHON")?);
    command.arg("-B").arg(support::repository("tests/dataset").join(script)).current_dir(place.path(""));
    hub.serve(&mut command, &place.path("home")).env_remove("HF_DATASETS_CACHE");
    Some(command)
}

/// Batches with what defeats a loader's guess at the types. The third retries a row of the second.
fn hard_batches() -> Place {
    let place = Place::with(&Draft::new(FIRST, "local:Q8_0", 150));
    let mut late = Draft::new(SECOND, "acme/小", 160);
    for record in &mut late.records[150..] {
        for (name, value) in [
            ("question", json!("Combien font 7 ÷ 2 ? 七 🧮\n\"½\"")),
            ("correct_result", json!(3.5)),
            ("llm_only_result", digits("1.23456789012345678901234567891e29")),
            ("difference", json!(-0.1)),
            ("llm_only_cost", json!(0.000_004_2)),
            ("llm_with_calculator_cost", json!(0.0)),
            ("cost_difference", json!(0.000_004_2)),
            ("llm_with_calculator_answer", json!("007")),
        ] {
            record[name] = value;
        }
    }
    late.records[159]["llm_only_error"] = "timeout: no reply".into();
    late.records[159]["llm_with_calculator_error"] = "empty_response".into();
    late.records[159]["llm_only_total_tokens"] = Value::Null;
    late.write(&place);
    retry_of(SECOND, THIRD).write(&place);
    let mut warm = Draft::new("batch_2026_06_29_120000", "acme/large", 5);
    warm.manifest["settings"]["temperature"] = json!(0.7);
    warm.write(&place);
    place
}

const SEARCH: &str = "batch_2026_07_01_120000";

/// A search with more rows than all else; another program's batch; one setup's four questions, spread over
/// batches of one mode and of both; and a retry of the retry, whose calculator mode fails.
fn spread_batches(place: &Place) {
    let mut search = Draft::new(SEARCH, "acme/spread", 400);
    search.manifest["round"] = 2.into();
    search.write(place);
    Draft::new("bare", "acme/bare", 2).write_foreign(place);

    let of_one_mode = |id, count, modes: &str, other: &str| {
        let mut draft = Draft::new(id, "acme/spread", count);
        draft.manifest["settings"]["modes"] = modes.into();
        for (name, value) in draft.records.iter_mut().flat_map(|record| record.as_object_mut().unwrap()) {
            if name.starts_with(other) || name.contains("difference") {
                *value = Value::Null;
            }
        }
        draft
    };
    let mut alone = of_one_mode("batch_2026_07_02_120000", 4, "llm-only", "llm_with_calculator");
    alone.records[0]["llm_only_error"] = "server_error: 502".into();
    alone.records[1]["llm_only_error"] = "truncated".into();
    alone.write(place);
    let mut aided = of_one_mode("batch_2026_07_03_120000", 4, "calculator", "llm_only");
    aided.records[0]["llm_with_calculator_error"] = "empty_response: no token was generated".into();
    aided.write(place);
    Draft::new("batch_2026_07_04_120000", "acme/spread", 1).write(place);

    for (id, original) in
        [("batch_2026_07_05_120000", THIRD), ("batch_2026_07_06_120000", "batch_2026_07_05_120000")]
    {
        let mut retry = retry_of(original, id);
        retry.records[0]["llm_with_calculator_error"] = "timeout".into();
        retry.write(place);
    }
}

/// The batch `id`, which asks the last question of `SECOND` again.
fn retry_of(original: &str, id: &str) -> Draft {
    let mut retry = Draft::new(id, "acme/小", 1);
    retry.manifest["retry_of"] = original.into();
    retry.operations[0]["id"] = "op_000160".into();
    retry.records[0]["operation_id"] = "op_000160".into();
    retry
}

#[test]
fn the_snippets_in_the_docs_and_the_card_load_the_right_types_and_values() {
    let (hub, place) = (Hub::start(), hard_batches());
    let Some(mut loaders) = python("loaders.py", &hub, &place) else { return };
    loaders.env("HF_HUB_OFFLINE", "1").arg(support::repository("docs/publishing.md"));
    place.export(&["--license", "mit"], 0);
    let both = |model: &str, count: u64| {
        [json!([model, "llm_only", count]), json!([model, "llm_with_calculator", count])]
    };
    let answers = [both("acme/large", 5), both("acme/小", 160), both("local:Q8_0", 150)].concat();
    assert_eq!(loaders.exits(0).json(), json!({"snippets": 8, "rows": 316, "answers": answers}));

    // The second run has the first one's cache.
    spread_batches(&place);
    place.export(&[], 0);
    assert_eq!(place.rows("details", SEARCH)[0]["search_round"], 2);
    assert_eq!(place.rows("details", FIRST)[0]["search_round"], Value::Null);
    let answers = [&both("acme/bare", 2), &answers[..2], &both("acme/spread", 4), &answers[2..]].concat();
    assert_eq!(loaders.exits(0).json(), json!({"snippets": 8, "rows": 316 + 413, "answers": answers}));
}

#[test]
fn the_official_client_works_with_the_mock_hub_and_downloads_what_llmcalc_published() {
    let (hub, place) = (Hub::start(), hard_batches());
    let Some(mut client) = python("official_client.py", &hub, &place) else { return };
    client.args([NAME, "exercise"]).exits(0);
    publish(&hub, &place, &[], 0);
    python("official_client.py", &hub, &place).unwrap().args([NAME, "download"]).exits(0);
    let downloaded = place.files("downloaded");
    assert!(downloaded.contains_key(&format!("data/{SECOND}.parquet")));
    assert!(hub.files().iter().all(|(name, file)| downloaded[name].0 == file.bytes));
}

#[test]
fn a_folder_uploaded_with_the_command_in_the_docs_can_be_published_to() {
    let Some(python) = support::program("LLMCALC_TEST_PYTHON") else { return };
    let (hub, place) = (Hub::start(), Place::with(&Draft::new(FIRST, "acme/small", 3)));
    place.export(&[], 0);
    place.write("dataset/batches/.local/address", "http://10.0.0.1");
    let docs = std::fs::read_to_string(support::repository("docs/publishing.md")).unwrap();
    let arguments = docs.lines().find_map(|line| line.strip_prefix("$ hf ")).unwrap().replace('"', "");
    let mut hf = Command::new(python.with_file_name("hf"));
    hf.args(arguments.split(' ')).current_dir(place.path("")).env("HF_HUB_DISABLE_UPDATE_CHECK", "1");
    hub.serve(&mut hf, &place.path("home")).exits(0);
    assert_eq!(hub.files().len(), 9, "{:?}", hub.files().keys());
    assert_eq!(publish(&hub, &place, &[], 0).json()["files"], json!(["README.md"]));
}

#[test]
fn parquet_that_the_loaders_wrote_is_read_as_a_batch() {
    let (hub, place) = (Hub::start(), Place::new());
    let Some(mut rewrite) = python("rewrite.py", &hub, &place) else { return };
    let mut draft = Draft::new(FIRST, "acme/small", 3);
    draft.records[1]["llm_only_total_tokens"] = Value::Null;
    draft.write_foreign(&place);
    place.export(&[], 0);
    rewrite.arg(FIRST).exits(0);
    let files = place.files("rewritten");
    assert_eq!(files.len(), 6);
    for name in files.keys() {
        let checked = place.llmcalc(&["check", &format!("rewritten/{name}")]).exits(0);
        assert!(checked.stdout.contains("3 records"), "{name}: {}", checked.stdout);
    }
}
