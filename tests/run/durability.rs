//! Nothing that was paid for is lost or paid for again.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::faults::Fault;
use crate::support::openrouter::{Play, Step};
use crate::support::{Exits, assert_valid_batch, side_file};
use crate::{Lab, finish, flaky, question, read, spawn, wait_until};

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

#[test]
fn killed_at_many_points_under_faults_it_ends_whole_and_repeats_no_finished_call() {
    const QUESTIONS: usize = 400;
    const AT_ONCE: usize = 6;
    let lab = Lab::new(QUESTIONS, flaky(0.2));
    let mut random = fastrand::Rng::with_seed(3);
    let (mut kept, mut checkpoints) = ([String::new(), String::new()], Vec::new());
    for round in 0.. {
        let mut child = spawn(if round == 0 {
            lab.run(&format!("--concurrency {AT_ONCE}"))
        } else {
            lab.command("resume")
        });
        let goal = lab.mock.chat_count() + random.usize(1..60);
        wait_until(|| lab.mock.chat_count() >= goal || child.try_wait().unwrap().is_some());
        std::thread::sleep(std::time::Duration::from_micros(random.u64(0..1500)));
        child.kill().unwrap();
        let finished = child.wait().unwrap().success();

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
    lab.assert_all_right(QUESTIONS);
    assert_valid_batch(&lab.files()[0]);
    assert!(checkpoints.len() > 10);
    let chats = lab.mock.chats();
    for (count, ended) in &checkpoints {
        assert!(chats[*count..].iter().all(|chat| !ended.contains(&(chat.question.clone(), chat.step))));
    }
    let journalled = lab.journal("call").len() + lab.journal("attempt").len();
    assert_eq!(lab.journal("call").len(), 3 * QUESTIONS);
    assert!(chats.len() - journalled <= AT_ONCE * checkpoints.len());
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_run_with_whole_lines() {
    let lab = Lab::solving(60);
    let run = lab.run("--concurrency 2");
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -f 40; exec \"$@\"", "sh"]).arg(run.get_program()).args(run.get_args());
    limited.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(lab.path(""));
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

/// A lab whose calls, from the fifth on, hang until the flag is set.
fn gated(questions: usize) -> (Lab, Arc<AtomicBool>) {
    let open = Arc::new(AtomicBool::new(false));
    let gate = open.clone();
    let script = move |chat: &crate::Chat| {
        wait_until(|| chat.number < 4 || gate.load(Ordering::SeqCst));
        Play::Solve
    };
    (Lab::new(questions, script), open)
}

/// Sends Ctrl-C, and waits until the program has said something about it.
#[cfg(unix)]
fn interrupt(child: &mut std::process::Child, says: &str) {
    use std::io::{BufRead, BufReader};
    crate::support::interrupt(child);
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(says)));
}

#[cfg(unix)]
#[test]
fn the_first_ctrl_c_waits_for_calls_in_flight_and_starts_none() {
    let (lab, open) = gated(20);
    let mut child = spawn(lab.run("--concurrency 3"));
    wait_until(|| lab.mock.chat_count() == 7);
    interrupt(&mut child, "waiting for the calls in flight");
    open.store(true, Ordering::SeqCst);
    finish(child, 130).says("llmcalc resume");
    assert_eq!((lab.mock.chat_count(), lab.journal("call").len()), (7, 7));
    lab.command("resume").exits(0);
    lab.assert_all_right(20);
    assert_eq!(lab.mock.chat_count(), 60);
}

#[cfg(unix)]
#[test]
fn the_second_ctrl_c_leaves_at_once() {
    let (lab, open) = gated(20);
    let mut child = spawn(lab.run("--concurrency 3"));
    wait_until(|| lab.mock.chat_count() == 7);
    interrupt(&mut child, "Ctrl-C again");
    interrupt(&mut child, "interrupted");
    finish(child, 130);
    assert_eq!(lab.journal("call").len(), 4);
    open.store(true, Ordering::SeqCst);
}

#[test]
fn two_processes_cannot_write_one_batch() {
    let (lab, open) = gated(5);
    let child = spawn(lab.run(""));
    wait_until(|| lab.mock.chat_count() > 4);
    assert_eq!(lab.status()[0]["state"], "running");
    lab.command("resume").exits(1).says("another process");
    open.store(true, Ordering::SeqCst);
    finish(child, 0);
    lab.assert_all_right(5);
}

#[test]
fn damaged_side_files_are_named_and_nothing_is_asked() {
    let lab = Lab::new(3, |chat| if chat.number == 4 { Play::Fail(Fault::NoCredit) } else { Play::Solve });
    lab.run("--concurrency 1").exits(3);
    let file = &lab.files()[0];
    for (name, from, to, message) in [
        ("operations.jsonl", "101", "999", "operations.jsonl: the file is missing or has changed"),
        ("calls.jsonl", "\"step\"", "step", "calls.jsonl:2: "),
        ("manifest.json", "\"format_version\": 1", "\"format_version\": 99", "upgrade llmcalc"),
    ] {
        let (path, whole) = (side_file(file, name), read(&side_file(file, name)));
        std::fs::write(&path, whole.replacen(from, to, 1)).unwrap();
        lab.command("resume").exits(2).says(message);
        std::fs::write(&path, whole).unwrap();
    }
    assert_eq!(lab.mock.chat_count(), 5);
}
