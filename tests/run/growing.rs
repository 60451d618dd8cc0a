//! A folder that grows: only what it lacks is paid for, and the newest description of a question counts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::faults::Fault;
use crate::support::openrouter::Play;
use crate::support::{Exits, assert_follow_schema, assert_valid_batch};
use crate::{Lab, each, question, read, tallies};

const STUDY: &str = "study s.toml --model acme/small";
const FILE: &str = "[[questions]]\nfile = \"ops.json\"\n";

fn operations(indices: impl IntoIterator<Item = usize>) -> Value {
    indices.into_iter().map(|i| json!({"operation": question(i), "result": (100 + i) * 7})).collect()
}

fn with_study(questions: usize) -> Lab {
    let lab = Lab::solving(questions);
    lab.write("s.toml", FILE);
    lab
}

/// The id of each question, after making sure that each has one id and each id one question.
fn ids(lab: &Lab) -> BTreeMap<String, String> {
    let (mut ids, mut questions) = (BTreeMap::new(), BTreeMap::new());
    for record in lab.records() {
        let [id, question] =
            ["operation_id", "question"].map(|name| record[name].as_str().unwrap().to_owned());
        assert_eq!(*ids.entry(question.clone()).or_insert(id.clone()), id);
        assert_eq!(*questions.entry(id).or_insert(question.clone()), question);
    }
    ids
}

#[test]
fn added_questions_alone_are_paid_for_and_the_opening_line_and_the_dry_run_say_so() {
    let lab = with_study(60);
    assert_eq!(lab.ask(STUDY).1, 60);
    lab.write_operations(operations((60..80).chain(0..60)));
    let (estimate, calls) = lab.ask(&format!("{STUDY} --dry-run"));
    assert_eq!(json!([estimate["calls"], estimate["reused"], calls]), json!([20, 60, 0]));
    let report =
        lab.command(STUDY).arg("--json").exits(0).says("20 calls for 1 model, with 60 answers reused").json();
    assert_eq!((tallies(&report), tallies(&lab.report(""))), (json!([[80, 80]]), json!([[80, 80]])));
    let ids = ids(&lab);
    assert_eq!(
        (lab.mock.chat_count(), &*ids[&question(0)], &*ids[&question(60)]),
        (80, "op_000001", "op_000061")
    );
    lab.files().iter().for_each(|file| assert_valid_batch(file));
    let editions = crate::support::all_files(&lab.path("batches/.meta/editions")).into_iter();
    let editions = editions.filter(|path| path.extension().unwrap() == "json");
    assert_follow_schema(
        "edition",
        &Vec::from_iter(editions.map(|path| serde_json::from_str(&read(&path)).unwrap())),
    );
}

#[test]
fn a_new_order_or_name_costs_nothing_and_a_new_mode_count_or_sample_only_itself() {
    let lab = with_study(6);
    let calls = |study: String| {
        lab.write("s.toml", study);
        lab.ask(STUDY).1
    };
    let prompt = |name: &str| format!("[prompts.{name}]\nllm_only = \"{{question}}\\n\\nBe brief.\"\n{FILE}");
    assert_eq!(calls(prompt("brief")), 6);
    lab.write_operations(operations((0..6).rev()));
    assert_eq!(calls(format!("name = \"other\"\n{}", prompt("short"))), 0);
    assert_eq!(calls(format!("modes = \"both\"\n{}", prompt("short"))), 12);
    assert_eq!(calls(format!("repeats = 3\n{}", prompt("short"))), 12);
    let digits = |count| {
        format!("[[questions]]\ngenerator = \"digits\"\nmin_digits = 3\nmax_digits = 4\ncount = {count}")
    };
    assert_eq!([calls(digits(2)), calls(digits(3))], [8, 4]);
    ids(&lab);
}

#[test]
fn corrected_results_cost_nothing_and_count_everywhere_while_the_batch_stays() {
    let lab = with_study(0);
    let mut wrong = operations(0..20);
    (0..13).for_each(|index| wrong[index]["result"] = 1.into());
    lab.write_operations(wrong);
    assert_eq!(tallies(&lab.ask(STUDY).0), json!([[7, 20]]));
    lab.command("export --out dataset").exits(0);
    let before = read(&lab.files()[0]);

    lab.write_operations(operations(0..20));
    let (report, calls) = lab.ask(STUDY);
    assert_eq!((tallies(&report), calls, read(&lab.files()[0])), (json!([[20, 20]]), 0, before));
    assert_eq!(lab.ask("export --out dataset").0["batches"][0]["state"], "updated");
    for path in ["batches", "dataset"] {
        assert_eq!(tallies(&lab.report(path)), json!([[20, 20]]), "{path}");
    }
    assert_eq!(lab.ask("answers --where x=100").0["correct_result"], "700");
    lab.command("check batches dataset").exits(0);
}

#[test]
fn a_new_tag_costs_nothing_and_can_be_grouped_by() {
    let lab = Lab::solving(4);
    lab.run("").exits(0);
    let mut tagged = operations(0..4);
    (0..4).for_each(|index| tagged[index]["topic"] = if index == 0 { "a" } else { "b" }.into());
    lab.write_operations(tagged);
    assert_eq!(lab.ask("run ops.json --fill").1, 0);
    let report = lab.report("--where topic=b --by topic");
    assert_eq!((tallies(&report), lab.files().len()), (json!([[3, 3], [3, 3]]), 1));
}

#[test]
fn new_questions_in_a_file_of_their_own_get_new_ids_and_like_takes_them_all() {
    let lab = Lab::solving(6);
    lab.run("--modes llm-only").exits(0);
    lab.write_operations(operations(6..8));
    lab.run("--modes llm-only").exits(0);
    assert_eq!(lab.ask("run --like batches --model acme/large").1, 8);
    assert_eq!((ids(&lab).len(), &lab.report("")["comparisons"][0]["pairs"]), (8, &json!(8)));
}

#[test]
fn like_takes_every_sample() {
    let lab = Lab::solving(2);
    lab.run("--modes llm-only --temperature 1 --repeats 3").exits(0);
    assert_eq!(lab.ask("run --like batches --model acme/large").1, 6);
    let report = lab.report("");
    assert_eq!(each(&each(&report["scores"], "repeats"), "k"), json!([3, 3]));
}

#[test]
fn a_plain_run_that_repeats_finished_work_says_so_and_names_fill() {
    let lab = Lab::solving(3);
    assert!(!lab.run("").exits(0).stderr.contains("--fill"));
    lab.run("").exits(0).says("has 6 answers of this run already").says("--fill");
    lab.run("--fill").exits(0).says("0 calls");
    assert_eq!(lab.mock.chat_count(), 18);
}

#[test]
fn fill_without_a_model_asks_every_setup_what_it_lacks_and_what_the_infrastructure_failed() {
    let lab = Lab::new(3, |chat| match (&*chat.model, chat.question.contains("101"), chat.repeat) {
        ("acme/large", true, 0) => Play::Fail(Fault::Down(502)),
        _ => Play::Solve,
    });
    lab.run("--modes llm-only").exits(0);
    lab.command("run ops.json --model acme/large --modes llm-only --temperature 0.5 --retries 0").exits(0);
    lab.write_operations(operations(0..5));
    assert_eq!(lab.ask("run ops.json --fill").1, 2 + 3);
    assert_eq!(tallies(&lab.report("")), json!([[5, 5], [5, 5]]));
    assert_eq!(lab.ask("run --fill").1, 0);
}

#[test]
fn report_scores_by_a_studys_newest_rule_and_by_each_studys_own() {
    let lab = Lab::new(3, |chat| {
        Play::say(&format!("{} and so 1", crate::support::openrouter::solve(&chat.question).1))
    });
    lab.write("a/study.toml", format!("rule = \"last\"\n{}", FILE.replace("ops", "../ops")));
    assert_eq!(tallies(&lab.ask("study a/study.toml --model acme/small").0), json!([[0, 3]]));
    lab.write("a/study.toml", format!("rule = \"first\"\n{}", FILE.replace("ops", "../ops")));
    assert_eq!(lab.ask("study a/study.toml --model acme/small").1, 0);
    assert_eq!(tallies(&lab.report("")), json!([[3, 3]]));

    lab.write("b/study.toml", format!("rule = \"last\"\n{}", FILE.replace("ops", "../ops")));
    lab.ask("study b/study.toml --model acme/large");
    lab.command("export --out dataset").exits(0);
    for path in ["batches", "dataset"] {
        let report = lab.report(path);
        assert_eq!(
            (each(&report["scores"], "rule"), tallies(&report)),
            (json!(["first", "last"]), json!([[3, 3], [0, 3]]))
        );
    }
}

#[test]
fn a_damaged_line_costs_a_report_only_itself_and_resume_rebuilds_it() {
    let lab = Lab::solving(5);
    lab.run("--model acme/large --modes llm-only").exits(0);
    let (file, whole) = (&lab.files()[0], read(&lab.files()[0]));
    std::fs::write(file, whole.replacen("\"question\"", "question", 1)).unwrap();
    let report = lab.command("report --json").exits(2).says(":1:").says("llmcalc resume").json();
    assert_eq!(tallies(&report), json!([[4, 4], [5, 5]]));
    lab.command("resume").exits(0).says("1 damaged line rebuilt");
    assert_eq!((read(file), lab.mock.chat_count()), (whole, 10));
}

#[cfg(unix)]
#[test]
fn hundreds_of_batches_run_under_a_cap_with_few_open_files() {
    let lab = Lab::solving(1);
    let run = lab.run("--model acme/large --modes llm-only --temperature 1 --repeats 100 --max-cost 1");
    crate::in_shell("ulimit -n 256; exec", &run).exits(0);
    assert_eq!(tallies(&lab.report("")), json!([[100, 100], [100, 100]]));
}
