//! A spec does what it says, or is refused before the first call.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Exits;
use crate::support::openrouter::Play;
use crate::{Lab, each, read, tallies};

const STUDY: &str = "study s.toml --model acme/small";
const FILE: &str = "[[questions]]\nfile = \"ops.json\"\n";
const SUMS: &str =
    "[[questions]]\ngenerator = \"table\"\noperator = \"add\"\nrange = [7, 7]\nnotation = \"both\"\n";

/// The last message of each call.
fn sent(lab: &Lab) -> BTreeSet<String> {
    let last = |body: Value| {
        body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().into()
    };
    lab.mock.chats().iter().map(|chat| last(chat.request.json())).collect()
}

#[test]
fn a_spec_that_would_not_do_what_it_says_is_refused_before_any_call() {
    let lab = Lab::solving(0);
    lab.write_operations(json!([{"operation": "What is 2 + 3?", "result": 5, "level": "hard"}]));
    let when = |condition: &str| {
        format!("[prompts.p.when.\"{condition}\"]\nllm_only = \"Now: {{question}}\"\n{FILE}")
    };
    for (study, complaint) in [
        (format!("thinking = [false, true]\nreasoning_effort = \"high\"\n{FILE}"), "contradict"),
        (format!("reasoning_effort = \"hihg\"\n{FILE}"), "hihg"),
        (format!("calculator = [\"two-step\", \"native\"]\n{FILE}"), "not used in the mode llm-only"),
        (format!("[prompts.p]\nfinal_answer = \"It is {{result}}\"\n{FILE}"), "no such call is made"),
        (when("level=Hard"), "level has the values hard"),
        (when("operater=add"), "no question has the tag operater"),
        (when("level=hard, operator=mul"), "operator has the values add"),
        (format!("[prompts.p]\nllm_only = \"{{tags.x}} + {{tags.y}} =\"\n{SUMS}"), "sends the same messages"),
        (format!("analysis = \"whitespace\"\nwhitespace_twins = true\n{FILE}"), "add rule = \"tagged\""),
        (format!("by = \"levle\"\n{FILE}"), "levle"),
    ] {
        lab.write("s.toml", study);
        lab.command(STUDY).exits(2).says(complaint);
    }
    lab.write("s.toml", FILE);
    for (flags, complaint) in
        [("--by levle", "levle"), ("--where level=Hard", "Hard"), ("--figure trust --svg a.svg", "trust")]
    {
        lab.command(&format!("{STUDY} {flags}")).exits(2).says(complaint);
    }
    assert_eq!((lab.mock.chat_count(), lab.files().len()), (0, 0));
}

#[test]
fn arms_that_send_the_same_requests_are_asked_once_and_not_tested_against_each_other() {
    let lab = Lab::solving(3);
    lab.write("s.toml", format!("modes = \"both\"\ncalculator = [\"two-step\", \"native\"]\n{FILE}"));
    let (report, calls) = lab.ask(STUDY);
    assert_eq!(calls, 3 * (1 + 2 + 2));
    for test in report["comparisons"].as_array().unwrap() {
        assert!(test["a"]["mode"] != "llm_only" || test["b"]["mode"] != "llm_only", "{test}");
    }
}

#[test]
fn one_file_asks_an_open_equation_in_each_notation_under_several_conditions() {
    let lab = Lab::new(0, |_| Play::say("14"));
    let prompts = "[prompts.p]\nllm_only = \"\"\"\nSolve:\n{equation}\"\"\"\n\
                   [prompts.p.when.\"operator=add, notation=words\"]\nllm_only = \"In words: {equation}\"\n";
    lab.write("s.toml", format!("{prompts}{SUMS}").replace('\n', "\r\n"));
    assert_eq!(tallies(&lab.ask(STUDY).0), json!([[2, 2]]));
    assert_eq!(Vec::from_iter(sent(&lab)), ["In words: seven plus seven =", "Solve:\n7 + 7 ="]);
}

#[test]
fn a_sample_is_random_follows_its_seed_and_keeps_the_forms_of_a_problem_together() {
    let sample = |seed: u32| {
        let lab = Lab::solving(0);
        let operations = (0..200).flat_map(|i| {
            let (sign, result) = if i % 2 == 0 { ("+", i + 7) } else { ("*", i * 7) };
            [" ", "  "].map(|space| json!({"operation": format!("{i}{space}{sign} 7"), "result": result, "pair": format!("p{i}")}))
        });
        lab.write_operations(operations.collect());
        lab.run(&format!("--modes llm-only --sample 40 --seed {seed}")).exits(0);
        sent(&lab)
    };
    let questions = sample(1);
    let problems: BTreeSet<_> = questions.iter().map(|question| question.replace(' ', "")).collect();
    assert_eq!(questions.len(), 2 * problems.len());
    assert!(
        ["+", "*"].iter().all(|sign| problems.iter().any(|problem| problem.contains(sign))),
        "{problems:?}"
    );
    assert!(sample(1) == questions && sample(2) != questions);

    let lab = Lab::new(0, |_| Play::say("1"));
    lab.write("s.toml", "[[questions]]\ngenerator = \"function\"");
    lab.ask(&format!("{STUDY} --sample 10"));
    let operators: BTreeSet<_> = lab
        .command("answers --json")
        .exits(0)
        .stdout
        .lines()
        .map(|row| serde_json::from_str::<Value>(row).unwrap()["operator"].to_string())
        .collect();
    assert!(operators.len() >= 5, "{operators:?}");
}

#[test]
fn a_tag_that_holds_nearly_every_result_is_refused_and_one_of_the_choices_is_not() {
    let lab = Lab::solving(0);
    let hint = |i: usize| if i == 0 { 1 } else { (100 + i) * 7 };
    lab.write_operations(
        (0..50)
            .map(|i| json!({"operation": crate::question(i), "result": (100 + i) * 7, "a": hint(i), "b": 2}))
            .collect(),
    );
    lab.write("p.json", json!({"llm_only": "{question} Choose {tags.a} or {tags.b}."}).to_string());
    lab.run("--prompt p.json --limit 1").exits(2).says("49 of 50");
    assert_eq!(lab.mock.chat_count(), 0);
    lab.write("pairs.csv", "question,answer,a,b\nWhich is larger: 9.11 or 9.9?,9.9,9.11,9.9\nWhich is larger: 3.8 or 3.12?,3.8,3.8,3.12\n");
    assert_eq!(lab.ask("run pairs.csv --model acme/small --modes llm-only --prompt p.json --limit 1").1, 1);
}

#[test]
fn the_cards_study_repeats_its_prompt_file_its_limit_and_its_tolerance() {
    let lab =
        Lab::new(0, |chat| Play::say(&format!("{}.5", crate::support::openrouter::solve(&chat.question).1)));
    lab.write("mine.json", json!({"llm_only": "{question}\n\nHurry."}).to_string());
    lab.write("s.toml", "tolerance = 0.1\n[[questions]]\ngenerator = \"digits\"");
    assert_eq!(tallies(&lab.ask(&format!("{STUDY} --limit 3 --prompt mine.json")).0), json!([[0, 3]]));
    let first = lab.ask(&format!("{STUDY} --limit 4 --prompt mine.json --tolerance 1")).0;
    lab.command("export --out dataset").exits(0);
    let card = read(&lab.path("dataset/README.md"));
    assert_eq!(card.matches("### The study").count(), 1, "{card}");
    lab.write("dataset/study.toml", card.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0);
    let (again, calls) = lab.ask("study dataset/study.toml --model acme/large --batches again");
    assert_eq!(
        (tallies(&first), tallies(&again), calls, sent(&lab).len()),
        (json!([[4, 4]]), json!([[4, 4]]), 4, 4)
    );
}

#[test]
fn the_cards_study_has_all_the_questions_of_a_file_that_grew() {
    let lab = Lab::solving(5);
    lab.write("s.toml", FILE);
    lab.ask(&format!("{STUDY} --limit 3"));
    lab.ask(STUDY);
    lab.command("export --out dataset").exits(0);
    let card = read(&lab.path("dataset/README.md"));
    lab.write("dataset/study.toml", card.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0);
    let report = lab.ask("study dataset/study.toml --model acme/large --batches again").0;
    assert_eq!(
        (card.matches("### The study").count(), each(&report["scores"], "questions")),
        (1, json!([5]))
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_huge_study_file_is_refused_and_a_limit_spares_generating_a_huge_table() {
    let lab = Lab::solving(0);
    let with_little_memory = |words: &str| crate::in_shell("ulimit -d 400000; exec", &lab.command(words));
    std::fs::File::create(lab.path("s.toml")).unwrap().set_len(1 << 30).unwrap();
    with_little_memory(STUDY).exits(2).says("1 MiB at most");
    lab.write("s.toml", "[[questions]]\ngenerator = \"table\"\noperator = \"add\"\nrange = [0, 2200]");
    assert_eq!(
        with_little_memory(&format!("{STUDY} --limit 3 --dry-run --json")).exits(0).json()["calls"],
        3
    );
}
