//! Folders as people move them: through git, without hidden folders, damaged, and into one another.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::faults::Fault;
use crate::support::openrouter::Play;
use crate::support::{Exits, all_files, assert_valid_batch, side_file};
use crate::{Lab, question, read};

fn change_line_ends(lab: &Lab, folder: &str, end: &str) {
    for file in all_files(&lab.path(folder)) {
        if file.extension().is_some_and(|ending| ending == "jsonl" || ending == "json" || ending == "md") {
            fs::write(&file, read(&file).replace('\n', end)).unwrap();
        }
    }
}

#[test]
fn a_checkout_with_autocrlf_gets_every_byte_as_it_was() {
    let lab = Lab::solving(3);
    lab.run("").exits(0);
    lab.command("export --out dataset").exits(0);
    for folder in ["batches", "dataset"] {
        let script =
            "git init -q && git add -A && git -c core.autocrlf=true checkout-index -a --prefix=\"$1/\"";
        let copy = lab.path(&format!("{folder}-copy"));
        Command::new("sh").args(["-c", script, "sh"]).arg(&copy).current_dir(lab.path(folder)).exits(0);
        let files = all_files(&copy);
        assert!(files.len() >= 5);
        for file in files {
            let original = lab.path(folder).join(file.strip_prefix(&copy).unwrap());
            assert!(fs::read(original).unwrap() == fs::read(&file).unwrap(), "{file:?}");
        }
    }
}

#[test]
fn other_line_ends_are_no_difference_in_the_batches_or_in_the_export() {
    for (folder, end) in [("batches", "\r\n"), ("dataset", "\r\n"), ("batches", "\r")] {
        let lab = Lab::solving(3);
        lab.run("").exits(0);
        lab.command("export --out dataset").exits(0);
        let seen = || ["status --json", "report --json"].map(|command| lab.command(command).exits(0).stdout);
        let before = seen();
        change_line_ends(&lab, folder, end);
        assert_eq!(seen(), before);
        lab.command(&format!("check {folder}")).exits(0);
        assert_eq!(
            lab.command("export --out dataset --json").exits(0).json()["files"],
            json!([]),
            "{folder}"
        );
    }
}

#[test]
fn an_unfinished_batch_with_other_line_ends_resumes_and_extends_its_export() {
    for end in ["\r\n", "\r"] {
        let lab =
            Lab::new(3, |chat| if chat.number == 7 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
        lab.run("--concurrency 1").exits(3);
        lab.command("export --out dataset --include-unfinished").exits(0);
        change_line_ends(&lab, "batches", end);
        lab.command("resume").exits(0);
        assert_eq!((lab.mock.chat_count(), &lab.status()[0]["records"]), (10, &json!(3)));
        let ran = lab.command("export --out dataset --json").exits(0);
        assert!(ran.json()["rows"] == 3 && ran.stderr.is_empty(), "{}", ran.stderr);
    }
}

#[test]
fn a_copy_without_hidden_folders_is_not_called_finished() {
    let lab = Lab::new(5, |chat| if chat.number == 7 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--concurrency 1").exits(3);
    [".meta", ".local"].iter().for_each(|name| fs::remove_dir_all(lab.path("batches").join(name)).unwrap());
    assert_eq!((&lab.status()[0]["state"], &lab.status()[0]["finished"]), (&json!("unknown"), &json!(false)));
    for command in ["status", "report", "resume", "check batches", "export --out dataset"] {
        let ran = lab.command(command).exits(0);
        assert!((ran.stdout + &ran.stderr).contains("completeness"), "{command}");
    }
    assert!(read(&lab.path("dataset/README.md")).contains("completeness are unknown"));
}

#[test]
fn a_damaged_manifest_costs_its_own_batch_only() {
    let lab = Lab::new(4, |chat| if chat.number == 10 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--model acme/large --concurrency 1 --max-cost 1").exits(3);
    fs::write(lab.side_folders()[0].join("manifest.json"), "{\"format_ver").unwrap();
    let without_it = |command: &str| {
        let ran = lab.command(command).exits(2);
        ran.says("manifest.json: ").says("restore the file");
        ran
    };
    assert_eq!(without_it("resume --json").json()["batches"][0]["finished"], true);
    let rows = &without_it("status --json").json()["batches"];
    assert_eq!([&rows[0]["state"], &rows[1]["state"]], ["damaged", "finished"]);
    let report = without_it("report --json").json();
    assert!(report["records"] == 4 && report["notes"][0].as_str().unwrap().contains("is left out"));
    without_it("export --out dataset");
    assert_eq!(lab.command("report --json dataset").exits(0).json()["records"], 4);
    assert!(without_it("check batches").stdout.contains("4 records, ok"));
    lab.run("").exits(0);
}

/// My folder, her folder, and the id that a batch in each has. In hers, one of three questions failed.
fn two_people_with_one_id() -> (Lab, Lab, String) {
    let mine = Lab::solving(2);
    mine.run("").exits(0);
    let hers = Lab::new(3, |chat| {
        if chat.question == question(1) && chat.repeat == 0 {
            Play::Fail(Fault::BadRequest(400))
        } else {
            Play::Solve
        }
    });
    hers.command("run ops.json --model acme/large --modes llm-only").exits(0);
    let (old, id) = (hers.files().remove(0), mine.manifest(0)["batch_id"].as_str().unwrap().to_owned());
    let (old_id, new) =
        (old.file_stem().unwrap().to_str().unwrap(), old.with_file_name(format!("{id}.jsonl")));
    for file in [old.clone(), side_file(&old, "manifest.json")] {
        fs::write(&file, read(&file).replace(old_id, &id)).unwrap();
    }
    fs::rename(&old, &new).and_then(|()| fs::rename(side_file(&old, ""), side_file(&new, ""))).unwrap();
    (mine, hers, id)
}

#[test]
fn two_peoples_batches_of_one_id_are_merged_into_one_dataset() {
    let (mine, hers, id) = two_people_with_one_id();
    hers.command(&format!("run --retry-errors {id} --model acme/large")).exits(0);
    let before = hers.records();

    let merge = || mine.command("merge --json").arg(hers.path("batches")).exits(0).json()["batches"].clone();
    let merged = merge();
    assert!(merged[0]["from"] == id && merged[0]["batch_id"] != id, "{merged}");
    assert_eq!(mine.manifest(2)["retry_of"], merged[0]["batch_id"]);
    assert_eq!((merge(), hers.records()), (json!([]), before));
    mine.files().iter().for_each(|file| assert_valid_batch(file));
    assert_eq!(mine.command("export --out dataset").exits(0).stderr, "");
    for path in ["batches", "dataset"] {
        assert_eq!(mine.command(&format!("check {path}")).exits(0).stderr, "");
    }
    let scores = mine.command("report --json dataset").exits(0).json()["scores"].clone();
    let large = scores.as_array().unwrap().iter().find(|score| score["model"] == "acme/large").unwrap();
    assert_eq!([&large["right"], &large["infrastructure_errors"]], [3, 0]);
}

#[test]
fn a_renamed_batch_and_its_source_count_once_with_a_retry_in_either_folder() {
    for retried_by_her in [true, false] {
        let (mine, hers, id) = two_people_with_one_id();
        let merged = mine.command("merge --json").arg(hers.path("batches")).exits(0).json();
        let renamed = merged["batches"][0]["batch_id"].as_str().unwrap();
        let (lab, original) = if retried_by_her { (&hers, &*id) } else { (&mine, renamed) };
        // Her mock fails that question only the first time.
        let mut retry = hers.command(&format!("run --retry-errors {original} --model acme/large --batches"));
        retry.arg(lab.path("batches")).exits(0);
        mine.command("export --out dataset").exits(0);
        let [own, exported, source] = [mine.path("batches"), mine.path("dataset"), hers.path("batches")];
        for paths in [[&own, &source], [&source, &own], [&source, &exported]] {
            let report = mine.command("report --json").args(paths).exits(0).json();
            let large = report["scores"]
                .as_array()
                .unwrap()
                .iter()
                .find(|score| score["model"] == "acme/large")
                .unwrap();
            assert_eq!(
                [&report["records"], &large["answers"], &large["right"]],
                [2 + 3 + 1, 3, 3],
                "{paths:?}"
            );
        }
    }
}

#[test]
fn merge_finds_the_batches_of_an_export_or_a_project_and_refuses_a_folder_without_any() {
    let hers = Lab::solving(2);
    hers.run("").exits(0);
    hers.command("export --out dataset").exits(0);
    fs::write(hers.path("questions.jsonl"), "{\"question\": \"1 + 1\", \"result\": 2}\n").unwrap();
    for source in ["dataset", ""] {
        let mine = Lab::solving(0);
        mine.command("merge").arg(hers.path(source)).exits(0);
        assert_eq!(mine.records(), hers.records());
    }
    fs::remove_dir_all(hers.path("batches/.meta")).unwrap();
    for source in ["dataset/data", "batches"] {
        let mine = Lab::solving(0);
        mine.command("merge").arg(hers.path(source)).exits(2).says("there is no batch with side files here");
        assert!(!mine.path("batches").exists());
    }
}
