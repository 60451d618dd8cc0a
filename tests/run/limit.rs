//! `study limit`, on models whose limits are known.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::faults::Fault;
use crate::support::openrouter::{Chat, Play, Step, solve};
use crate::support::{Exits, assert_valid_batch};
use crate::{Lab, dice};

const STUDY: &str = "study limit --prompt plain --max-digits 18 --json";

/// `acme/small` is right half of the time at 9 digits, and 90% of the time at 7.9.
fn playing(chat: &Chat) -> Play {
    let digits = solve(&chat.question).0.split(' ').next().unwrap().len() as f64;
    let chance = match &*chat.model {
        _ if chat.step != Step::LlmOnly => 1.0,
        "acme/small" => 1.0 / (1.0 + ((digits - 9.0) / 0.5).exp()),
        "acme/large" => 1.0,
        _ => 0.0,
    };
    if dice(&Chat { repeat: 0, ..chat.clone() }, 0) < chance { Play::Solve } else { Play::say("0.5") }
}

fn questions(lab: &Lab) -> BTreeSet<String> {
    lab.mock.chats().into_iter().map(|chat| chat.question).collect()
}

#[test]
fn a_search_finds_the_limits_pays_once_and_gives_no_accuracy() {
    let lab = Lab::new(0, playing);
    let command = format!("{STUDY} --model acme/small --operator add --calls 200");
    assert_eq!(lab.command(&format!("{command} --dry-run")).exits(0).json()["calls"], 200);
    let report = lab.command(&command).args(["--svg", "limit.svg", "--html", "limit.html"]).exits(0).json();
    for (limit, (level, truth)) in report["limits"].as_array().unwrap().iter().zip([(0.9, 7.9), (0.5, 9.0)]) {
        let [low, high] = ["low", "high"].map(|end| limit["digits"][end].as_f64().unwrap());
        assert!(low < truth && truth < high && high - low < 2.0, "{limit}");
        assert_eq!(
            json!([limit["label"], limit["operator"], limit["level"]]),
            json!(["acme/small", "add", level])
        );
    }
    assert_eq!((lab.mock.chat_count(), questions(&lab).len()), (200, 200));
    lab.files().iter().for_each(|file| assert_valid_batch(file));

    assert_eq!(lab.command(&command).exits(0).json()["limits"], report["limits"]);
    assert_eq!(lab.mock.chat_count(), 200);
    lab.command("export --out dataset").exits(0);
    assert_eq!(lab.command("report dataset --json").exits(0).json()["limits"], report["limits"]);
    let card = crate::read(&lab.path("dataset/README.md"));
    assert_eq!((card.matches("### The study").count(), card.matches("round 2 of a search").count()), (1, 1));

    // Beside an ordinary batch of the same model, the search is in no score and in no test.
    lab.write_operations(json!([{"operation": "What is 2 + 2?", "result": 4}]));
    lab.run("--modes llm-only").exits(0);
    let both = lab.command("report --json").exits(0).json();
    let scores = &both["scores"];
    assert_eq!(
        json!([
            scores[0]["accuracy"],
            scores[0]["set_apart"],
            scores[1]["questions"],
            both["comparisons"],
            both["unpaired"]
        ]),
        json!([null, true, 1, [], []])
    );
}

#[test]
fn a_model_that_never_breaks_or_never_holds_is_named_as_such() {
    let lab = Lab::new(0, playing);
    let command = format!("{STUDY} --model acme/large --model acme/dear --operator sub --modes both");
    let report = lab.command(&command).exits(0).json();
    let limits = report["limits"].as_array().unwrap();
    assert_eq!(limits.len(), 8);
    for limit in limits {
        let fails = limit["label"] == "acme/dear" && limit["mode"] == "llm_only";
        let outcome = if fails { "fails_from_one_digit" } else { "never_breaks" };
        assert_eq!([&limit["outcome"], &limit["digits"]], [&json!(outcome), &Value::Null], "{limit}");
    }
    assert!(lab.mock.chat_count() < 900, "{}", lab.mock.chat_count());
    let text = lab.command("report --markdown").exits(0).stdout;
    assert!(
        text.contains("acme/large never breaks")
            && text.contains("acme/dear fails")
            && !text.contains("## Accuracy"),
        "{text}"
    );
}

#[test]
fn the_cap_holds_over_the_rounds_and_the_search_goes_on_as_if_it_had_not_stopped() {
    let (whole, cut) = (Lab::new(0, playing), Lab::new(0, playing));
    let command = format!("{STUDY} --model acme/small --operator add --calls 60 --max-tokens 12");
    let limits = whole.command(&command).exits(0).json()["limits"].take();
    let cap = whole.mock.bill().0 / 2.0;
    cut.command(&format!("{command} --max-cost {cap:.9}")).exits(3).says("is reached");
    let (bill, one_call) = cut.mock.bill();
    assert!(bill <= cap + one_call && cut.files().len() > 2, "{bill} under {cap}");
    assert_eq!(cut.command(&format!("{command} --max-cost 1")).exits(0).json()["limits"], limits);
    assert_eq!((questions(&cut), cut.mock.chat_count()), (questions(&whole), 60));
}

#[test]
fn what_a_search_cannot_do_is_refused_before_any_call() {
    let lab = Lab::solving(1);
    for (words, cure) in [
        ("limit --operator pow", "take add, sub, mul, div or mod"),
        ("limit --repeats 2", "raise its calls"),
        ("limit --operations ops.json", "makes its own questions"),
        ("digits --calls 5", "a study that searches"),
    ] {
        lab.command(&format!("study {words} --model acme/small")).exits(2).says(cure);
    }
    assert_eq!(lab.mock.chat_count(), 0);
}

#[test]
fn one_cap_holds_over_a_search_of_several_models_through_outages_and_a_higher_cap() {
    let lab = Lab::new(0, |chat| match (&*chat.model, chat.number) {
        ("acme/large" | "acme/dear" | "acme/toolless", 30..90) => Play::Fail(Fault::Down(503)),
        _ => playing(&Chat { model: "acme/small".into(), ..chat.clone() }),
    });
    let models = "--model acme/small --model acme/large --model acme/dear --model acme/toolless";
    let command = format!("{STUDY} {models} --calls 100 --max-tokens 12 --retries 0 --max-outage 0");
    for cap in [0.0012, 0.0012, 0.0012, 0.0018, 0.0018] {
        lab.command(&format!("{command} --max-cost {cap}")).exits(3);
        let (bill, one_call) = lab.mock.bill();
        assert!(bill <= cap + one_call, "{bill} under {cap}");
    }
    assert!(lab.mock.bill().0 > 0.0017);
}

#[test]
fn resume_finishes_a_search_and_until_then_status_and_report_call_it_unfinished() {
    let whole = Lab::new(0, playing);
    let cut = Lab::new(0, |chat| if chat.number == 20 { Play::Fail(Fault::NoCredit) } else { playing(chat) });
    let command = format!("{STUDY} --model acme/small --operator add --calls 80 --concurrency 1");
    cut.command(&command).exits(3);
    cut.command("resume --max-cost 0.0004 --concurrency 1").exits(3);
    assert!(cut.status().iter().any(|row| row["state"] == "unfinished"));
    assert!(cut.report("")["notes"].to_string().contains("llmcalc resume"));
    cut.command("resume --max-cost 1").exits(0);
    assert!(cut.status().iter().all(|row| row["state"] == "finished"));
    assert_eq!(cut.report("")["limits"], whole.command(&command).exits(0).json()["limits"]);
    assert_eq!((questions(&cut), cut.mock.chat_count()), (questions(&whole), 81));
}

#[test]
fn a_new_operator_alone_is_paid_for() {
    let lab = Lab::new(0, playing);
    let command = "study limit --prompt plain --max-digits 18 --model acme/small --calls 30 --operator add";
    assert_eq!(
        [lab.ask(command).1, lab.ask(&format!("{command} --operator mul")).1, lab.ask(command).1],
        [30, 30, 0]
    );
}

#[test]
fn a_round_without_its_side_files_still_gives_no_accuracy() {
    let lab = Lab::new(0, playing);
    lab.command(&format!("{STUDY} --model acme/small --operator add --calls 20")).exits(0);
    std::fs::remove_dir_all(lab.path("batches/.meta")).unwrap();
    let score = &lab.report("")["scores"][0];
    assert_eq!(json!([score["answers"], score["accuracy"], score["set_apart"]]), json!([20, null, true]));
    lab.command("export --out dataset").exits(0);
    assert!(crate::read(&lab.path("dataset/README.md")).contains("**a round of a search**"));
}
