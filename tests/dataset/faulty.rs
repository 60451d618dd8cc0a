//! The rows of a faulty calculator stay out of `data/`.

use std::process::Command;

use serde_json::json;

use crate::fixtures::{Place, states};
use crate::hub::Hub;
use crate::publish::publish;
use crate::support::openrouter::OpenRouter;
use crate::support::{Exits, program};

const LOAD: &str = "
import datasets, json
rows = [datasets.load_dataset('./dataset', name, split='train') for name in (None, 'faulty_calculator', 'faulty_calculator_details')]
signs = [row['shown_result'] for row in rows[2] if row['fault'] == 'sign']
print(json.dumps([[len(part) for part in rows], list(rows[1]['llm_with_calculator_calculator_result']), signs]))
";

#[test]
fn they_have_a_config_of_their_own_in_an_export_and_on_the_hub() {
    let (mock, place, hub) = (OpenRouter::start(), Place::new(), Hub::start());
    place.write("ops.json", json!([{"operation": "What is 6 * 7?", "result": 42}]).to_string());
    let run = |words: &str| mock.llmcalc(&place.path("")).args(words.split(' ')).exits(0);
    let report = run("study trust --model acme/small --operations ops.json --prompt plain --json").json();
    place.export(&[], 0);
    let counts = ["data", "details", "faulty_calculator/data", "faulty_calculator/details"]
        .map(|folder| place.files(&format!("dataset/{folder}")).len());
    assert_eq!(counts, [1, 1, 3, 3]);
    let card = place.read("dataset/README.md");
    assert!(
        card.contains("has 1 row from")
            && card.contains("In 3 further rows, the model was shown a wrong result"),
        "{card}"
    );
    assert_eq!(states(&place.export(&[], 0)), ["unchanged"; 4]);
    assert_eq!(run("report dataset --json").json()["trust"], report["trust"]);
    let scores = run("report dataset/faulty_calculator --json").json()["scores"].take();
    assert_eq!(
        Vec::from_iter(scores.as_array().unwrap().iter().map(|score| score["set_apart"] == true)),
        [true; 3]
    );
    run("check dataset");

    publish(&hub, &place, &[], 0);
    let in_folder = |folder: &str| hub.files().keys().filter(|path| path.starts_with(folder)).count();
    assert_eq!(["data/", "faulty_calculator/"].map(in_folder), [1, 6]);
    assert_eq!(publish(&hub, &place, &[], 0).json()["files"], json!([]));

    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let mut load = Command::new(python);
    hub.serve(load.args(["-c", LOAD]).current_dir(place.path("")), &place.path("home"))
        .env("HF_HUB_OFFLINE", "1");
    assert_eq!(load.exits(0).json(), json!([[1, 3, 3], [42.0, 42.0, 42.0], ["-42"]]));
}
