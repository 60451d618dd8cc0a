//! Nothing that was paid for is lost or paid for again.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::support::faults::Fault;
use crate::support::openrouter::{Play, Step};
use crate::support::{Exits, assert_valid_batch, side_file, signal};
use crate::{Lab, flaky, in_shell, question, read, spawn, wait_until};

/// The text up to the last newline.
fn complete(text: &str) -> &str {
    &text[..text.rfind('\n').map_or(0, |end| end + 1)]
}

/// The calls that a journal holds as ended.
fn ended(journal: &str) -> HashSet<(String, Step)> {
    let lines = journal.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let key = |call: serde_json::Value| {
        let number: usize = call["experiment_id"].as_str().unwrap()[6..].parse().unwrap();
        let steps = [
            ("llm_only", Step::LlmOnly),
            ("expression", Step::Expression),
            ("final_answer", Step::FinalAnswer),
        ];
        (question(number - 1), steps.into_iter().find(|(name, _)| call["step"] == *name).unwrap().1)
    };
    lines.filter(|line| line["type"] == "call").map(key).collect()
}

/// The records without what differs between any two runs.
fn answers(lab: &Lab) -> Vec<serde_json::Value> {
    let mut records = lab.records();
    for record in &mut records {
        record
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !name.contains("latency") && name != "timestamp" && name != "batch_id");
    }
    records
}

#[cfg(unix)]
#[test]
fn through_kills_hangups_pauses_and_outages_it_ends_whole_keeps_the_cap_and_repeats_no_finished_call() {
    const QUESTIONS: usize = 400;
    const AT_ONCE: usize = 6;
    let undisturbed = Lab::solving(QUESTIONS);
    undisturbed.run("--max-tokens 40").exits(0);
    let overloaded = Arc::new(AtomicBool::new(false));
    let (flag, passing) = (overloaded.clone(), flaky(0.2));
    let lab = Lab::new(QUESTIONS, move |chat| {
        if flag.load(Ordering::SeqCst) { Play::Fail(Fault::Down(503)) } else { passing(chat) }
    });
    let mut random = fastrand::Rng::with_seed(3);
    let (mut kept, mut checkpoints) = ([String::new(), String::new()], Vec::new());
    let (mut cap, mut caps_reached) = (undisturbed.mock.bill().0 / 2.0, 0);
    let mut command = lab.run(&format!("--max-tokens 40 --concurrency {AT_ONCE} --max-cost {cap}"));
    loop {
        let mut child = spawn(std::mem::replace(&mut command, lab.command("resume")));
        let go_on = |calls: usize, child: &mut std::process::Child| {
            let goal = lab.mock.chat_count() + calls;
            wait_until(|| lab.mock.chat_count() >= goal || child.try_wait().unwrap().is_some());
            child.try_wait().unwrap().is_none()
        };
        if go_on(random.usize(10..40), &mut child) {
            let wait = |milliseconds| std::thread::sleep(Duration::from_millis(milliseconds));
            match checkpoints.len() % 6 {
                1 => {
                    lab.mock.server.stop();
                    wait(200);
                    lab.mock.server.restart();
                }
                2 => {
                    overloaded.store(true, Ordering::SeqCst);
                    wait(200);
                    overloaded.store(false, Ordering::SeqCst);
                }
                3 => {
                    signal(&child, "STOP");
                    wait(600);
                    signal(&child, "CONT");
                }
                _ => {}
            }
        }
        if go_on(random.usize(1..30), &mut child) {
            std::thread::sleep(Duration::from_micros(random.u64(0..1500)));
            if random.u8(0..4) == 0 { signal(&child, "HUP") } else { child.kill().unwrap() }
        }
        let code = child.wait().unwrap().code();
        let (finished, (bill, one_call)) = (code == Some(0), lab.mock.bill());
        assert!(
            matches!(code, None | Some(0 | 3 | 130)) && bill <= cap + one_call,
            "{code:?}, ${bill} of ${cap}"
        );
        if code == Some(3) {
            assert!(bill > 0.6 * cap, "stopped at ${bill} of ${cap}");
            (cap, caps_reached) = (cap * 1.5, caps_reached + 1);
            command = lab.command(&format!("resume --max-cost {cap}"));
        }

        let side = &lab.side_folders()[0];
        let files = [
            lab.path("batches").join(side.file_name().unwrap()).with_extension("jsonl"),
            side.join("calls.jsonl"),
        ];
        for (path, kept) in files.iter().zip(&mut kept) {
            let text = read(path);
            assert!(text.starts_with(&**kept), "a complete line of {} changed", path.display());
            *kept = complete(&text).into();
            if !finished && random.u8(0..3) == 0 {
                let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
                file.write_all(&r#"{"type":"call","question":"torn ×"#.as_bytes()[..random.usize(1..34)])
                    .unwrap();
            }
        }
        checkpoints.push((lab.mock.chat_count(), ended(&kept[1])));
        if finished {
            break;
        }
    }
    assert!(answers(&lab) == answers(&undisturbed));
    assert_valid_batch(&lab.files()[0]);
    assert!(checkpoints.len() > 10 && caps_reached > 0);
    let chats = lab.mock.chats();
    for (count, ended) in &checkpoints {
        assert!(chats[*count..].iter().all(|chat| !ended.contains(&(chat.question.clone(), chat.step))));
    }
    let journalled = ["call", "attempt", "probe"].map(|kind| lab.journal(kind).len()).iter().sum::<usize>();
    assert_eq!(lab.journal("call").len(), 3 * QUESTIONS);
    assert!(chats.len() <= journalled + AT_ONCE * checkpoints.len());
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_run_with_whole_lines() {
    let lab = Lab::solving(60);
    let mut limited = in_shell("ulimit -f 40; exec", &lab.run("--concurrency 2"));
    limited.exits(3).says("cannot write it").says("llmcalc resume");
    assert_valid_batch(&lab.files()[0]);
    lab.command("resume").exits(0);
    lab.assert_all_right(60);
    assert!(lab.mock.chat_count() <= 182);
}

#[test]
fn a_record_that_was_lost_is_rebuilt_from_the_journal_for_free() {
    let lab = Lab::solving(3);
    lab.run("--concurrency 1").exits(0);
    let (file, whole) = (&lab.files()[0], read(&lab.files()[0]));
    let mut journal = std::fs::File::options().append(true).open(side_file(file, "calls.jsonl")).unwrap();
    writeln!(journal, r#"{{"type": "from_a_later_release", "cost": "much"}}"#).unwrap();
    for length in [whole.len() - 1, whole.len() - 40, 10, 0] {
        std::fs::write(file, &whole[..length]).unwrap();
        lab.command("resume").exits(0);
        assert_eq!((read(file), lab.mock.chat_count()), (whole.clone(), 9));
    }
}

#[test]
fn a_resume_keeps_the_original_settings_and_needs_no_operations_file() {
    let lab = Lab::new(2, |chat| if chat.number == 2 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--concurrency 1 --seed 9 --max-tokens 77 --prompt show-work").exits(3);
    std::fs::remove_file(lab.path("ops.json")).unwrap();
    lab.command("resume --concurrency 3").exits(0);
    let chats = lab.mock.chats();
    assert_eq!(
        (chats.len(), chats.iter().filter(|chat| chat.request.body == chats[2].request.body).count()),
        (7, 2)
    );
    let starts: Vec<_> = lab
        .journal("start")
        .iter()
        .map(|start| (start["concurrency"].as_u64(), start["resumed"].as_bool()))
        .collect();
    assert_eq!(starts, [(Some(1), Some(false)), (Some(3), Some(true))]);
    lab.command("resume").exits(0).says("nothing is left");
}

#[test]
fn damaged_side_files_are_named_and_nothing_is_asked() {
    let lab = Lab::new(3, |chat| if chat.number == 4 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--concurrency 1").exits(3);
    let file = &lab.files()[0];
    for (name, from, to, message) in [
        ("operations.jsonl", "101", "999", "operations.jsonl: it has changed"),
        ("calls.jsonl", "\"step\"", "step", "calls.jsonl:2: "),
        ("manifest.json", "\"format_version\": 5", "\"format_version\": 99", "upgrade llmcalc"),
    ] {
        let (path, whole) = (side_file(file, name), read(&side_file(file, name)));
        std::fs::write(&path, whole.replacen(from, to, 1)).unwrap();
        lab.command("resume").exits(2).says(message);
        std::fs::write(&path, whole).unwrap();
    }
    assert_eq!(lab.mock.chat_count(), 5);
}
