//! Importing other tools' logs, and tables of replies.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Exits, all_files, assert_valid_batch, json_lines, program, repository, side_file};
use crate::{Lab, each, read, tallies};

/// What `logs.py` replies. The tools' scorers misread the second, and the fourth happens to end in its result.
const REPLIES: &str = r#"{"question": "Ann has 3 bags of 400 nuts. How many nuts?", "answer": "3 * 400 = <<3*400=1200>>1200\n#### 1,200", "reply": "3 * 400 = 1200\n#### 1200", "reasoning": "Three fours are twelve."}
{"question": "Bo has 9 pens and loses 4. How many are left?", "answer": "9 - 4 = 5\n#### 5", "reply": "**5** pens are left after he loses 4."}
{"question": "A cake costs $12. What do 7 cost?", "answer": "7 * 12 = 84\n#### 84", "reply": "7 × 12 = 86. The answer is 86."}
{"question": "What is 2 * 3?", "answer": "So\n#### 6", "reply": "It is 2 * 3 = 7. No, 2 * 30 = 6", "finish_reason": "length"}
{"question": "What is 1 + 1?", "answer": "So\n#### 2", "reply": "", "status": 500}
"#;

const TABLE: &str = "\
id,question,answer,response,model,correct,level
1,What is 3 + 4?,7,7 is the sum of 3 and 4.,small,False,easy
2,What is 6 * 7?,42,\"6 * 7 = 41,\nI think.\",small,False,hard
1,What is 3 + 4?,7,7,large,True,easy
2,What is 6 * 7?,42,, large,False,hard
";

impl Lab {
    /// The files in `folder` whose names have `part`, as words of a command.
    fn logs(&self, folder: &str, part: &str) -> String {
        let files = all_files(&self.path(folder)).into_iter().map(|file| file.display().to_string());
        Vec::from_iter(files.filter(|file| file.contains(part))).join(" ")
    }

    #[track_caller]
    fn import(&self, words: &str) -> Value {
        self.ask(&format!("import {words}")).0
    }

    fn outcomes(&self, model: &str) -> Value {
        each(&self.answers(&format!("--where model={model}")).into(), "outcome")
    }
}

#[test]
fn the_logs_of_the_real_tools_become_batches_once() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let lab = Lab::solving(0);
    lab.write("replies.jsonl", REPLIES);
    Command::new(&python).arg(repository("tests/run/logs.py")).current_dir(lab.path("")).exits(0);

    // lm-eval has a line for each filter, and cannot tell that a reply was cut off.
    let imported = lab.import("lm-eval");
    assert_eq!(each(&imported["batches"], "model"), json!(["acme/base", "acme/chat"]));
    assert_eq!(lab.outcomes("acme/chat"), json!(["right", "right", "wrong", "right"]));
    let agreement =
        |only_ours| json!({"answers": 8, "right_only_by_llmcalc": only_ours, "right_only_by_scorer": 0});
    assert_eq!(
        imported["scorers"],
        json!({"exact_match,flexible-extract": agreement(2), "exact_match,strict-match": agreement(4)})
    );
    let [base, chat] = [0, 1].map(|batch| lab.manifest(batch));
    assert_eq!(base["prompts"]["llm_only"][0]["content"], "Question: {question}\nAnswer:");
    assert_eq!(
        json!([chat["source"]["tool"], chat["tags"], chat["settings"]["max_tokens"], chat["concurrency"]]),
        json!(["lm-eval", {"shots": "2", "task": "stories"}, null, null])
    );
    assert_eq!(
        json_lines(&side_file(&lab.files()[1], "calls.jsonl"))[0]["messages"].as_array().unwrap().len(),
        5
    );
    assert_eq!(lab.records()[0]["llm_only_latency_seconds"], Value::Null);

    let imported = lab.import("inspect");
    assert_eq!(each(&imported["batches"], "answers"), json!([5, 5, 5]));
    let outcomes = json!(["right", "right", "wrong", "model_error", "infrastructure_error"]);
    assert_eq!(lab.outcomes("openai-api/mock/once"), outcomes);
    assert_eq!(
        imported["scorers"]["match"],
        json!({"answers": 12, "right_only_by_llmcalc": 3, "right_only_by_scorer": 3})
    );
    let answers = lab.answers("--where model=openai-api/mock/once --where level=easy");
    assert_eq!(
        json!([answers[0]["reasoning"], answers[0]["completion_tokens"], answers[2]["first_false_equation"]]),
        json!(["Three fours are twelve.", 12, "7 × 12 = 86"])
    );
    // Epochs are samples of one setup, and all four models' answers pair up.
    let report = lab.report("");
    assert_eq!(each(&report["scores"], "questions"), json!([4, 4, 4, 4]));
    assert_eq!(each(&report["comparisons"], "pairs"), json!([4, 4, 4, 4, 4, 4]));
    // The flags of `run` are no cure for what another tool asked.
    for command in ["report", "report --full"] {
        let text = lab.command(command).exits(0).stdout;
        assert!(text.contains("cut off") && text.contains("infrastructure failed"), "{text}");
        assert!(!text.contains("--max-tokens") && !text.contains("--retry-errors"), "{text}");
    }

    // Neither a log's other form, nor one whose run has not ended, adds anything.
    let convert = "import sys, zipfile; from inspect_ai.log import read_eval_log, write_eval_log
write_eval_log(read_eval_log(sys.argv[1]), 'same.json')
with zipfile.ZipFile(sys.argv[1]) as whole, zipfile.ZipFile('part.eval', 'w', zipfile.ZIP_DEFLATED) as part:
    for name in ['_journal/start.json', 'samples/2_epoch_1.json']: part.writestr(name, whole.read(name))";
    Command::new(python)
        .args(["-c", convert, &lab.logs("inspect", ".eval")])
        .current_dir(lab.path(""))
        .exits(0);
    let again = lab.import(&format!("{} inspect same.json part.eval", lab.logs("lm-eval", "results_")));
    assert_eq!(each(&again["batches"], "new"), json!(vec![false; 8]));

    lab.files().iter().for_each(|file| assert_valid_batch(file));
    lab.command("check batches").exits(0);
    lab.command("export --out dataset").exits(0);
    assert!(read(&lab.path("dataset/README.md")).contains("imported from `inspect`, task `stories`"));
    for file in all_files(&lab.path("batches")) {
        let text = read(&file);
        assert!(
            !["sk-secret", "127.0.0.1", "/tmp", "exact_match"].iter().any(|leak| text.contains(leak)),
            "{text}"
        );
    }
}

#[test]
fn a_table_gives_a_batch_for_each_model_and_its_verdicts_are_not_stored() {
    let lab = Lab::solving(0);
    lab.write("t.csv", TABLE);
    let ran = lab.command("import t.csv --answer-field response").exits(0);
    ran.says("no reply in 1 row").says("--differences");
    assert!(
        ran.stdout.contains("correct differs on 1 of 3 answers: 1 right only by llmcalc"),
        "{}",
        ran.stdout
    );
    assert_eq!(lab.outcomes("small"), json!(["right", "wrong"]));
    assert_eq!(lab.outcomes("large"), json!(["right", "infrastructure_error"]));
    assert_eq!(lab.answers("")[0]["tags"], json!({"level": "easy"}));
    let listed = lab.command("import t.csv --answer-field response --differences").exits(0).stdout;
    assert!(listed.contains("7 is the sum") && listed.contains("wrong by correct") && !listed.contains("41"));
    assert_eq!(lab.files().len(), 2);
    lab.files().iter().for_each(|file| assert_valid_batch(file));
}

#[test]
fn a_table_that_has_grown_adds_only_what_is_new() {
    let lab = Lab::solving(0);
    lab.write("t.csv", TABLE);
    lab.import("t.csv --answer-field response");
    let grown = TABLE.replace("42,, large", "42,42,large") + "3,What is 1 + 1?,3,2,small,True,easy\n";
    lab.write("renamed.csv", &grown);
    let added = lab.import("renamed.csv --answer-field response");
    assert_eq!(each(&added["batches"], "new"), json!([false, true, false, true]));
    assert_eq!(lab.records().len(), 6);
    assert_eq!(lab.outcomes("small"), json!(["right", "wrong", "wrong"]));

    // A corrected result counts from then on, even if the old file is imported again.
    lab.write("corrected.csv", grown.replace("1?,3,", "1?,2,"));
    let said = lab.command("import corrected.csv --answer-field response").exits(0).stdout;
    assert!(said.contains("corrected 1 result"), "{said}");
    lab.import("renamed.csv corrected.csv --answer-field response");
    assert_eq!((lab.outcomes("small"), lab.records().len()), (json!(["right", "wrong", "right"]), 6));
}

#[test]
fn another_run_is_a_further_sample_even_where_its_replies_are_the_same() {
    let lab = Lab::solving(0);
    for second in [4, 5] {
        lab.write("t.csv", format!("question,result,reply\n1 + 1,2,2\n2 + 2,4,{second}\n1 + 1,2,3\n"));
        lab.import("t.csv --answer-field reply --model small --tag step=7");
    }
    let report = lab.report("--where step=7");
    assert_eq!((tallies(&report), &report["scores"][0]["questions"]), (json!([[3, 5]]), &json!(2)));
}

#[test]
fn the_replies_of_two_unnamed_models_are_never_pooled() {
    let lab = Lab::solving(0);
    for reply in [2, 3, 2] {
        lab.write("t.csv", format!("question,result,reply\n1 + 1,2,{reply}\n"));
        lab.command("import t.csv --answer-field reply").exits(0).says("give --model");
    }
    assert_eq!(tallies(&lab.report("")), json!([[1, 1], [0, 1]]));
}

#[test]
fn an_import_that_was_killed_before_its_records_is_finished_by_the_next() {
    let lab = Lab::solving(0);
    lab.write("t.csv", TABLE);
    lab.import("t.csv --answer-field response");
    let records = lab.records();
    std::fs::remove_file(&lab.files()[1]).unwrap();
    lab.command("resume").exits(2).says("import that tool's log again");
    lab.import("t.csv --answer-field response");
    assert_eq!(lab.records(), records);
}

#[test]
fn an_imported_model_is_never_asked_but_its_questions_are() {
    let lab = Lab::solving(1);
    lab.write("t.csv", TABLE);
    lab.import("t.csv --answer-field response");
    let batch = lab.files()[0].display().to_string();
    lab.command(&format!("run --like {batch} --model acme/small")).exits(2).says("was imported");
    lab.command(&format!("replay {batch}")).exits(2).says("was imported");
    lab.run("--modes llm-only").exits(0);
    assert_eq!(lab.ask("run --fill").1, 2);
}

#[test]
fn what_cannot_be_imported_is_refused_with_its_cure() {
    let lab = Lab::solving(0);
    let sample = |target: &str, responses: Value| {
        json!({"doc_id": 0, "doc": {"question": "1 + 1"}, "target": target, "resps": responses}).to_string()
    };
    let with_tools = json!({"eval": {"model": "m"}, "samples": [{"messages": [{"role": "tool"}]}]});
    lab.write("t.csv", TABLE);
    for (text, flags, cure) in [
        (TABLE.into(), "", "--answer-field"),
        (TABLE.into(), "--answer-field reply", "correct that name"),
        (TABLE.into(), "--answer-field response --tag temperature=1", "name of a setting"),
        (
            r#"[{"question": "1", "result": 1, "r": ["1"]}]"#.into(),
            "--answer-field r --model m",
            "such as r.0",
        ),
        (sample("2", json!([[["-0.5", "True"]]])), "--model m", "log-likelihood"),
        (format!("\n{}", sample("x^2", json!([["2"]]))), "--model m", "log:2: \"target\""),
        (sample("2", json!([["2"]])) + "\n{\"doc_id\": 1, \"do", "--model m", "log:2: the line is damaged"),
        (json!({"eval": {}}).to_string(), "", "no samples"),
        (with_tools.to_string(), "", "used tools"),
    ] {
        lab.write("log", text);
        lab.command(&format!("import log {flags}")).exits(2).says(cure);
    }
    lab.write("cut.eval", "PK\x03\x04");
    lab.command("import cut.eval").exits(2).says("cut.eval: the log is damaged");
    assert!(!lab.path("batches").exists());
}

/// Before 0.4.3 a line had no filter, and its arguments were a list.
#[test]
fn an_older_log_of_lm_eval_keeps_its_long_numbers_and_its_repeats() {
    let lab = Lab::solving(0);
    let long = "123456789012345678901234567890";
    lab.write(
        "old.jsonl",
        format!(
            r#"{{"doc_id": 0, "doc": {{"problem": "{long} * 1", "weight": NaN}}, "target": {long}, "arguments": [["Q: {long} * 1", {{"max_gen_toks": 9}}]], "resps": [["{long}", "1"]], "exact_match": 1.0}}"#
        ),
    );
    assert_eq!(lab.import("old.jsonl --model m")["scorers"], json!({}));
    assert_eq!(lab.outcomes("m"), json!(["right", "wrong"]));
    assert_eq!(lab.manifest(0)["settings"]["max_tokens"], 9);
}
