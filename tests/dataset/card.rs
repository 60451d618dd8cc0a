//! The dataset card.

use serde_json::json;

use crate::fixtures::{Draft, FIRST, Place, SECOND, THIRD};
use crate::support::{Exits, batch_files};

const CARD: &str = "dataset/README.md";

#[test]
fn the_card_has_the_models_and_each_set_of_prompts_once() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    Draft::new(SECOND, "acme/small", 4).write(&place);
    let mut other = Draft::new(THIRD, "acme/large", 2);
    other.manifest["settings"]["calculator"] = "native".into();
    other.write(&place);
    place.export(&["--license", "CC-BY-4.0"], 0);

    let card = place.read(CARD);
    assert!(card.starts_with("---\nlicense: cc-by-4.0\n"));
    for once in [
        "| `acme/small` | 2 | 7 |",
        "Only the \"expression\":\n{question}",
        "Use the tool: {question}",
        "| `rate_limited` | the infrastructure |",
    ] {
        assert_eq!(card.matches(once).count(), 1, "{once}");
    }
    for (batch, name) in [(FIRST, "calculator two-step"), (THIRD, "calculator native")] {
        let id = place.rows("details", batch)[0]["settings_id"].as_str().unwrap().to_owned();
        let section = card.split_once(&format!("### `{name}`\n\n")).unwrap().1;
        assert!(section.lines().next().unwrap().contains(&id) && card.matches(&id).count() == 1);
    }
    assert!(!card.contains("]("), "the card has no link that could lead nowhere");
}

#[test]
fn the_card_says_what_the_questions_are_shows_a_record_and_can_be_cited() {
    let place = Place::new();
    place.write(
        "t.csv",
        "question,result,reply\n3 + 4,7,7 is the sum of 3 and 4.\n120 + 5,125,I cannot say.\n6 * 7,42,\n\
         Ann has 3 nuts and finds 4 more under the old tree. How many has she?,7,Seven\n",
    );
    for model in ["small", "large"] {
        place.llmcalc(&["import", "t.csv", "--answer-field", "reply", "--model", model]).exits(0);
    }
    place.export(&[], 0);
    let card = place.read(CARD);
    for text in [
        "\ntask_categories:\n- text-generation\n",
        "Each batch asks the same 4 questions.",
        "| 4 | additions (2), multiplications (1), word problems (1) | 1 to 3 | imported from `table` | 2 |",
        "\"llm_only_answer\": \"7 is the sum of 3 and 4.\",\n  \"llm_only_result\": 4,",
        "compare `llm_only_stated_result`",
    ] {
        assert!(card.contains(text), "{text}\n{card}");
    }
    let id = batch_files(&place.path("batches"))[0].file_stem().unwrap().to_str().unwrap().to_owned();
    let stated =
        place.rows("details", &id).into_iter().map(|row| row["llm_only_stated_result_exact"].clone());
    assert_eq!(json!(Vec::from_iter(stated)), json!(["7", null, null, "7"]));

    place.write(CARD, card.replacen("pretty_name: Arithmetic", "pretty_name: Sums", 1));
    place.export(&[], 0);
    assert!(place.read(CARD).contains("  title = {Sums by language models"));
}

#[test]
fn what_the_user_wrote_anywhere_in_the_card_survives() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    place.export(&["--license", "mit"], 0);
    let mine = [
        ("pretty_name:", "# a comment\nlanguage: en\n"),
        ("dataset_info:\n", "- config_name: extra\n  data_files: extra/*.parquet\n"),
        ("<!-- llmcalc:begin", "Above.\n\n"),
        ("## Method\n", "Inside.\n\n"),
        ("## Errors\n", "```\ncode\n\nof mine\n```\n\n"),
    ];
    let edited =
        mine.iter().fold(place.read(CARD), |card, (at, text)| card.replacen(at, &format!("{text}{at}"), 1));
    place.write(CARD, edited.replace("A row is one sample.", "Edited.") + "\nBelow.\n");

    for id in [SECOND, THIRD] {
        Draft::new(id, "acme/large", 1).write(&place);
        place.export(&[], 0);
        let card = place.read(CARD);
        for text in mine.iter().map(|(_, text)| text.trim()).chain([
            "Edited.",
            "Below.",
            "license: mit",
            "This dataset has",
            "config_name: details\n  features",
        ]) {
            assert_eq!(card.matches(text).count(), 1, "{text}");
        }
    }
    place.export(&["--license", "other"], 0);
    assert!(place.read(CARD).starts_with("---\nlicense: other\n# a comment"));
}

#[test]
fn an_editors_line_endings_are_no_edit() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    place.export(&[], 0);
    let card = place.read(CARD);
    place.write(CARD, card.replace('\n', "\r\n"));
    place.export(&[], 0);
    assert_eq!(place.read(CARD).replace('\r', ""), card);
}

#[test]
fn the_marks_let_llmcalc_into_a_card_of_the_users() {
    let place = Place::with(&Draft::new(FIRST, "acme/small", 3));
    place.write(CARD, "# Mine\n<!-- llmcalc:begin -->\n<!-- llmcalc:end -->\nThe end.\n");
    place.export(&[], 0);
    let card = place.read(CARD);
    assert!(card.contains("---\n# Mine\n") && card.contains("3 rows") && card.ends_with("The end.\n"));
}

#[test]
fn names_and_prompts_stay_text() {
    let mut draft = Draft::new(FIRST, "a|b`<img src=x>[c](d)\n---\nlicense: x", 1);
    let prompt = "```\n<!-- llmcalc:end -->\n\n<script>{question}</script>\n````";
    draft.manifest["prompts"]["llm_only"] = json!([{"role": "<b>", "content": prompt}]);
    let place = Place::with(&draft);
    place.export(&[], 0);
    let card = place.read(CARD);
    assert!(card.contains(&format!("\n`````text\n{prompt}\n`````\n")));
    let (before, record) = card.split_once("```json\n{\n  \"experiment_id\"").unwrap();
    let card = [before, record.split_once("\n```\n").unwrap().1].concat();
    for live in ["<img", "<b>", "a|b", "[c]", "\nlicense"] {
        assert!(!card.contains(live), "{live}");
    }
    assert_eq!(place.export(&[], 0).json()["files"], json!([]));
    place.export(&["--license", "mit\nviewer: false"], 2).says("such as cc-by-4.0");
}
