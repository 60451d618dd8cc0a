//! The ready-made studies.

use serde_json::json;

use crate::Lab;
use crate::support::Exits;
use crate::support::faults::Fault;
use crate::support::openrouter::Play;

#[test]
fn the_tables_study_says_its_size_resumes_and_pays_for_nothing_twice() {
    let lab = Lab::new(0, |chat| if chat.number == 300 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    assert_eq!(
        lab.command("study tables --model acme/small --dry-run --json").exits(0).json()["calls"],
        100_000
    );
    let study = "study tables --model acme/small --sample 1";
    lab.command(study).exits(3).says("1000 calls").says("the same command again");
    let report = lab.command(&format!("{study} --full")).exits(0).stdout;
    assert!(report.contains("stated") && report.contains("first"), "{report}");
    assert_eq!((lab.mock.chat_count(), lab.files().len()), (1001, 1));
    lab.command(&format!("{study} --model acme/large --svg chart.svg")).exits(0);
    assert_eq!((lab.mock.chat_count(), lab.files().len()), (2001, 2));
    assert!(crate::read(&lab.path("chart.svg")).contains("acme/large"));

    let body = lab.mock.chats()[0].request.json();
    assert_eq!(
        [&body["temperature"], &body["max_tokens"], &body["reasoning"]],
        [&json!(0.0), &json!(32), &json!({"effort": "none"})]
    );
    assert_eq!(body["messages"].as_array().unwrap().len(), 8);
}

#[test]
fn the_whitespace_study_asks_each_question_and_its_twin_tagged() {
    let lab = Lab::solving(6);
    assert_eq!(
        lab.command("study whitespace --model acme/small --dry-run --json").exits(0).json()["calls"],
        4000
    );
    let report =
        lab.command("study whitespace --model acme/small --operations ops.json --sample 3").exits(0).stdout;
    assert!(report.contains("Do spaces change the answer?"), "{report}");
    let records = lab.records();
    let questions: Vec<_> = records.iter().map(|record| record["question"].as_str().unwrap()).collect();
    assert_eq!(questions.len(), 6);
    for pair in questions.chunks(2) {
        assert!(
            (0..6).any(|index| pair[0] == crate::question(index))
                && pair[0] != pair[1]
                && pair[0].replace(' ', "") == pair[1].replace(' ', "")
        );
    }
    assert!(records.iter().all(|record| record["llm_only_answer"].as_str().unwrap().starts_with("<start>")));
    assert_eq!(lab.mock.chats()[0].request.json()["max_tokens"], 50);
}

#[test]
fn a_study_like_a_resume_leaves_a_batch_of_a_newer_calculator_alone() {
    let lab = Lab::new(4, |chat| if chat.number == 2 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    let study = "study whitespace --model acme/small --operations ops.json --concurrency 1";
    lab.command(study).exits(3);
    let mut manifest = lab.manifest(0);
    manifest["calculator_version"] = 1000.into();
    std::fs::write(lab.side_folders()[0].join("manifest.json"), manifest.to_string()).unwrap();
    for command in [study, "resume"] {
        lab.command(command).exits(2).says("upgrade llmcalc");
    }
    assert_eq!(lab.mock.chat_count(), 3);
}
