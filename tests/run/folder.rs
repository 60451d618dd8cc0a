//! Batches side by side in one folder.

use std::collections::HashSet;

use serde_json::json;

use crate::support::Exits;
use crate::support::faults::Fault;
use crate::support::openrouter::Play;
use crate::{Lab, finish, read, spawn};

fn stopped_once() -> Lab {
    let lab = Lab::new(3, |chat| if chat.number == 4 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--concurrency 1").exits(3);
    lab
}

#[test]
fn runs_at_once_get_different_batch_ids_and_experiment_ids() {
    let lab = Lab::solving(10);
    let children: Vec<_> = (0..4).map(|_| spawn(lab.run("--model acme/large"))).collect();
    children.into_iter().for_each(|child| drop(finish(child, 0)));
    lab.assert_all_right(80);
    assert_eq!(
        lab.records().iter().map(|record| record["batch_id"].to_string()).collect::<HashSet<_>>().len(),
        8
    );
}

#[test]
fn ids_go_on_after_the_highest_in_any_batch_with_or_without_the_cache() {
    let lab = Lab::solving(2);
    lab.run("").exits(0);
    let mut foreign = lab.records()[0].clone();
    foreign["experiment_id"] = "arith_0999999".into();
    std::fs::write(lab.path("batches/other.jsonl"), format!("{foreign}\nnot json\n")).unwrap();
    lab.run("").exits(0);
    std::fs::remove_dir_all(lab.path("batches/.local")).unwrap();
    lab.run("").exits(0);
    assert_eq!(
        [&lab.manifest(1)["first_experiment"], &lab.manifest(2)["first_experiment"]],
        [1_000_000, 1_000_002]
    );
}

#[test]
fn ids_follow_batches_that_grow_go_or_gain_side_files_whatever_the_cache_holds() {
    let lab = Lab::solving(2);
    let next = || {
        let before = lab.side_folders();
        lab.run("--new").exits(0);
        lab.manifest(lab.side_folders().iter().position(|side| !before.contains(side)).unwrap())["first_experiment"].clone()
    };
    let foreign = |id: &str| {
        std::fs::write(lab.path("batches/other.jsonl"), json!({"experiment_id": id}).to_string()).unwrap()
    };
    assert_eq!([next(), next()], [1, 3]);
    foreign("arith_000100");
    assert_eq!(next(), 101);
    foreign("arith_0000200");
    assert_eq!(next(), 201);

    let mut reserving = lab.manifest(0);
    reserving["first_experiment"] = 300.into();
    std::fs::create_dir(lab.path("batches/.meta/other")).unwrap();
    std::fs::write(lab.path("batches/.meta/other/manifest.json"), reserving.to_string()).unwrap();
    assert_eq!(next(), 302);

    for (records, side) in lab.files().into_iter().zip(lab.side_folders()).skip(1) {
        std::fs::remove_file(records).and_then(|()| std::fs::remove_dir_all(side)).unwrap();
    }
    assert_eq!([next(), next()], [3, 5]);
}

#[test]
fn a_finished_batch_that_was_cut_is_unfinished_again() {
    let lab = Lab::solving(2);
    lab.run("").exits(0);
    lab.run("--seed 1").exits(0);
    let first = lab.files().remove(0);
    std::fs::write(&first, read(&first).split_inclusive('\n').next().unwrap()).unwrap();
    lab.run("").exits(2).says("llmcalc resume batch_");
}

#[test]
fn status_and_report_agree_on_whose_doing_another_programs_errors_are() {
    let lab = Lab::solving(3);
    lab.run("--modes llm-only").exits(0);
    let lines = lab.records().into_iter().zip(["Empty reply", "HTTP 502", ""]).map(|(mut record, error)| {
        record["llm_only_error"] = error.into();
        format!("{record}\n")
    });
    let lines: String = lines.collect();
    std::fs::remove_dir_all(lab.path("batches"))
        .and_then(|()| std::fs::create_dir(lab.path("batches")))
        .unwrap();
    std::fs::write(lab.path("batches/other.jsonl"), lines).unwrap();
    for counts in [&lab.status()[0], &lab.command("report --json").exits(0).json()["scores"][0]] {
        assert_eq!([&counts["model_errors"], &counts["infrastructure_errors"]], [1, 1]);
    }
}

#[test]
fn check_and_resume_agree_that_windows_line_endings_are_no_damage() {
    let lab = stopped_once();
    let operations = lab.side_folders()[0].join("operations.jsonl");
    let text = read(&operations);
    std::fs::write(&operations, text.replace("102", "103")).unwrap();
    lab.command("check batches").exits(2).says("has changed");
    lab.command("resume").exits(2).says("has changed");
    std::fs::write(&operations, text.replace('\n', "\r\n")).unwrap();
    lab.command("check batches").exits(0);
    lab.command("resume").exits(0);
    lab.assert_all_right(3);
}

#[test]
fn the_same_command_over_an_unfinished_batch_names_resume() {
    let lab = stopped_once();
    lab.run("").exits(2).says("llmcalc resume batch_").says("--new");
    assert_eq!(lab.mock.chat_count(), 5);
    lab.run("--seed 1").exits(0);
    lab.run("--new").exits(0);
    lab.command("resume").exits(0);
    lab.assert_all_right(9);
    lab.run("").exits(0);
}

#[test]
fn a_manifest_never_decides_where_a_request_goes() {
    let lab = stopped_once();
    std::fs::remove_dir_all(lab.path("batches/.local")).unwrap();
    lab.command("resume").exits(2).says("give --model");
    lab.command("resume --model acme/large").exits(2).says("a batch holds one model");
    lab.command(&format!("resume --base-url {}", lab.mock.url())).exits(2).says("on OpenRouter");
    assert_eq!(lab.mock.chat_count(), 5);
    lab.command("resume --model acme/small").exits(0).says("names no spending cap");
    lab.assert_all_right(3);
}

#[test]
fn status_has_a_row_for_our_batches_and_for_other_programs() {
    let lab = stopped_once();
    let mut foreign = lab.records()[0].clone();
    (foreign["model"], foreign["llm_only_cost"], foreign["llm_with_calculator_cost"]) =
        ("evil\u{1b}[2J".into(), json!(0.1), json!(0.2));
    std::fs::write(lab.path("batches/other.jsonl"), foreign.to_string()).unwrap();
    let rows = lab.status();
    assert_eq!([&rows[0]["records"], &rows[0]["operations"], &rows[1]["records"]], [1, 3, 1]);
    assert_eq!(rows[1]["cost"], 0.3);
    let table = lab.command("status").exits(0).stdout;
    assert!(table.contains("1/3") && table.contains("unfinished") && !table.contains('\u{1b}'), "{table}");
    assert_eq!(read(&lab.path("batches/.local/.gitignore")), "*\n");
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let lab = Lab::solving(2);
    lab.run("--model acme/small").exits(2).says("twice");
    lab.run("--concurrency 0").exits(2);
    lab.run("--timeout NaN").exits(2);
    lab.run("").env_remove("OPENROUTER_API_KEY").exits(2).says("OPENROUTER_API_KEY is not set");
    for command in ["resume", "status", "report", "export --out dataset"] {
        lab.command(command).exits(2).says("no such folder").says("llmcalc run");
    }
    lab.write_operations(json!([{"operation": "1 + 1", "result": 2}, {"operation": "2 + 2"}]));
    lab.run("--limit 1").exits(2).says("ops.json");
    assert!(lab.mock.chat_count() == 0 && !lab.path("batches").exists());
}

#[cfg(not(feature = "embedded"))]
#[test]
fn a_build_without_the_engine_says_how_to_get_it() {
    Lab::solving(1).command("run").exits(2).says("--features embedded");
}

#[test]
fn an_ignore_file_that_a_full_disk_left_empty_is_written_again() {
    let (lab, ignore) = (Lab::solving(1), "batches/.local/.gitignore");
    std::fs::create_dir_all(lab.path("batches/.local"))
        .and_then(|()| std::fs::write(lab.path(ignore), ""))
        .unwrap();
    lab.run("").exits(0);
    assert_eq!(read(&lab.path(ignore)), "*\n");
}

#[test]
fn a_kill_while_batches_are_created_leaves_all_or_none() {
    let has_file = |folder: &std::path::Path, name: &str| {
        let mut places =
            ["", ".staged"].into_iter().flat_map(|inner| std::fs::read_dir(folder.join(inner))).flatten();
        places.any(|entry| entry.is_ok_and(|entry| entry.path().join(name).exists()))
    };
    for name in ["operations.jsonl", "manifest.json"] {
        let lab = Lab::solving(5000);
        let models = "--model acme/large --model openai/gpt-4o-mini --max-cost 0";
        let mut child = spawn(lab.run(models));
        crate::wait_until(|| has_file(&lab.path("batches/.meta"), name));
        child.kill().and_then(|()| child.wait()).unwrap();
        if lab.status().is_empty() {
            lab.command("resume").exits(0).says("give its command again");
            lab.run(models).exits(3);
        }
        assert_eq!((lab.status().len(), lab.side_folders().len()), (3, 3));
    }
}

#[test]
fn batches_that_were_committed_and_not_yet_moved_are_found() {
    let lab = Lab::solving(2);
    lab.run("--model acme/large --max-cost 0").exits(3);
    let (second, committed) = (lab.side_folders().remove(1), lab.path("batches/.meta/.committed"));
    std::fs::create_dir(&committed)
        .and_then(|()| std::fs::rename(&second, committed.join(second.file_name().unwrap())))
        .unwrap();
    lab.command("resume --max-cost 1").exits(0);
    lab.assert_all_right(4);
}
