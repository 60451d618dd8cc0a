//! The user's own columns, and later edits of the questions, on their way into a dataset.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{Place, states};
use crate::hub::Hub;
use crate::publish::publish;
use crate::support::Exits;
use crate::support::openrouter::OpenRouter;

const PEOPLE: &str = "question,answer,email,topic\nWhat is 2 + 3?,6,al@example.org,sums\nWhat is 4 * 5?,20,bo@example.org,products\n";

/// Runs `questions.csv`, which is to hold `text`.
fn run(place: &Place, text: &str, flags: &str) {
    let mock = OpenRouter::start();
    place.write("questions.csv", text);
    let mut command = mock.llmcalc(&place.path(""));
    command.args(["run", "questions.csv", "--fill", "--modes", "llm-only"]).args(flags.split(' ')).exits(0);
}

fn with_people() -> Place {
    let place = Place::new();
    run(&place, PEOPLE, "--model acme/small");
    place
}

/// The dataset on the Hub, in the folder `dataset`.
fn download(hub: &Hub) -> Place {
    let place = Place::new();
    hub.files().iter().for_each(|(name, file)| place.write(&format!("dataset/{name}"), &file.bytes));
    place
}

/// One column of `details/`, for all batches, sorted.
fn details(place: &Place, column: &str) -> Vec<String> {
    let files = fs::read_dir(place.path("dataset/details")).unwrap().map(|entry| entry.unwrap().path());
    let rows = files.flat_map(|path| place.rows("details", path.file_stem().unwrap().to_str().unwrap()));
    let mut cells: Vec<_> = rows.map(|row| row[column].as_str().unwrap_or_default().to_owned()).collect();
    cells.sort();
    cells
}

fn holds(hub: &Hub, text: &str) -> bool {
    let in_tables = details(&download(hub), "tags").iter().any(|tags| tags.contains(text));
    in_tables || hub.files().values().any(|file| String::from_utf8_lossy(&file.bytes).contains(text))
}

#[test]
fn own_columns_stop_a_publication_until_they_are_named_and_an_export_lists_them() {
    let (hub, place) = (Hub::start(), with_people());
    for flags in [&[][..], &["--dry-run"]] {
        publish(&hub, &place, flags, 2).says("as tags: email, topic.").says("--columns");
    }
    publish(&hub, &place, &["--columns", "topics"], 2).says("the questions have email, topic");
    assert!(hub.state().requests.iter().all(|request| request.method == "GET"));
    assert_eq!(place.export(&[], 0).says("email, topic").json()["columns"], json!(["email", "topic"]));

    publish(&hub, &place, &["--columns", "topic"], 0);
    assert!(holds(&hub, "products") && !holds(&hub, "example.org"));
    let copy = download(&hub);
    copy.llmcalc(&["check", "dataset"]).exits(0);
    copy.llmcalc(&["report", "dataset", "--by", "topic"]).exits(0);
    for flags in [&[][..], &["--columns", "topic"], &["--columns", "none"]] {
        assert_eq!(publish(&hub, &place, flags, 0).json()["commit"], Value::Null);
    }
}

#[test]
fn a_later_batch_or_edit_may_have_only_the_columns_that_the_dataset_has() {
    let (hub, place) = (Hub::start(), with_people());
    publish(&hub, &place, &["--columns", "topic"], 0);
    run(&place, &PEOPLE.replace(",6,", ",5,"), "--model acme/small");
    publish(&hub, &place, &[], 2).says("as tags: email.");
    publish(&hub, &place, &["--columns", "topic"], 0);
    assert!(!holds(&hub, "example.org"));
    assert_eq!(details(&download(&hub), "correct_result_exact"), ["20", "5"]);

    let other = Place::new();
    std::thread::sleep(std::time::Duration::from_secs(1));
    run(&other, "question,answer,topic\nWhat is 1 + 8?,9,more sums\n", "--model acme/large");
    publish(&hub, &other, &[], 0);
    assert!(holds(&hub, "more sums"));
}

#[test]
fn a_column_that_is_named_later_reaches_the_batches_that_went_without_it() {
    let (hub, place) = (Hub::start(), with_people());
    publish(&hub, &place, &["--columns", "none"], 0);
    assert!(!holds(&hub, "products"));
    assert_eq!(states(&publish(&hub, &place, &["--columns", "topic"], 0)), ["updated"]);
    assert_eq!(details(&download(&hub), "tags"), [r#"{"topic":"products"}"#, r#"{"topic":"sums"}"#]);
    assert_eq!(publish(&hub, &place, &["--columns", "topic"], 0).json()["commit"], Value::Null);
    assert!(!holds(&hub, "example.org"));
    publish(&hub, &place, &["--columns", "all"], 0);
    assert!(holds(&hub, "example.org"));
}

#[test]
fn a_column_that_the_prompt_sends_cannot_be_withheld() {
    let (hub, place) = (Hub::start(), Place::new());
    place.write("p.json", json!({"llm_only": "{question}\n\nFor {tags.email}"}).to_string());
    run(&place, PEOPLE, "--model acme/small --prompt p.json");
    publish(&hub, &place, &["--columns", "topic"], 2).says("its prompt takes email");
    assert!(hub.state().requests.iter().all(|request| request.method == "GET"));
}

#[test]
fn the_tags_of_llmcalcs_own_questions_need_no_flag() {
    let (place, mock) = (Place::new(), OpenRouter::start());
    let standard = crate::support::repository("operations/standard.json");
    let ask =
        |words: &[&str]| mock.llmcalc(&place.path("")).args(words).args(["--model", "acme/small"]).exits(0);
    ask(&["run", "--modes", "llm-only"]);
    ask(&["run", standard.to_str().unwrap(), "--modes", "llm-only"]);
    for study in ["tables", "whitespace", "digits", "prompts", "languages", "bases", "limit", "trust"] {
        ask(&["study", study, "--sample", "1", "--limit", "12"]);
    }
    assert_eq!(place.export(&[], 0).json()["columns"], json!([]));
    publish(&Hub::start(), &place, &[], 0);
}

#[test]
fn a_correction_reaches_the_details_of_a_batch_that_is_only_on_the_hub() {
    let (hub, first, second) = (Hub::start(), with_people(), Place::new());
    publish(&hub, &first, &["--columns", "none"], 0);
    std::thread::sleep(std::time::Duration::from_secs(1));
    run(&second, "question,answer\nWhat is 2 + 3?,5\n", "--model acme/large");
    assert_eq!(states(&publish(&hub, &second, &[], 0)), ["updated", "added"]);
    assert_eq!(details(&download(&hub), "correct_result_exact"), ["20", "5", "5"]);
    for place in [&first, &second] {
        assert_eq!(publish(&hub, place, &[], 0).json()["commit"], Value::Null);
    }
}

#[test]
fn the_questions_of_a_batch_that_was_moved_away_stay_out_of_an_export() {
    let place = with_people();
    run(&place, "question,answer\nWhat is 2 + 3?,5\nWhat is 1 + my salary of 9?,10\n", "--model acme/large");
    let private = crate::support::batch_files(&place.path("batches")).pop().unwrap();
    fs::remove_dir_all(crate::support::side_file(&private, "")).unwrap();
    fs::remove_file(private).unwrap();
    let mentions = |folder| {
        place.files(folder).values().any(|(bytes, _)| String::from_utf8_lossy(bytes).contains("salary"))
    };
    place.export(&[], 0);
    assert!(mentions("batches") && !mentions("dataset"));
}
