//! Signals, pauses and terminals.

#![cfg(unix)]

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use crate::support::faults::Fault;
use crate::support::openrouter::Play;
use crate::support::{Exits, assert_valid_batch, program, repository, signal};
use crate::{Lab, finish, in_shell, spawn, wait_until};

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

/// Sends a signal, and waits until the program has said something about it.
fn send(child: &mut std::process::Child, name: &str, says: &str) {
    use std::io::{BufRead, BufReader};
    signal(child, name);
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(says)));
}

#[test]
fn the_first_ctrl_c_waits_for_calls_in_flight_and_starts_none() {
    let (lab, open) = gated(20);
    let mut child = spawn(lab.run("--concurrency 3"));
    wait_until(|| lab.mock.chat_count() == 7);
    send(&mut child, "INT", "waiting for the calls in flight");
    open.store(true, Ordering::SeqCst);
    finish(child, 130).says("llmcalc resume");
    assert_eq!((lab.mock.chat_count(), lab.journal("call").len()), (7, 7));
    lab.command("resume").exits(0);
    lab.assert_all_right(20);
    assert_eq!(lab.mock.chat_count(), 60);
}

#[test]
fn the_second_ctrl_c_leaves_at_once() {
    let (lab, open) = gated(20);
    let mut child = spawn(lab.run("--concurrency 3"));
    wait_until(|| lab.mock.chat_count() == 7);
    send(&mut child, "INT", "Ctrl-C again");
    send(&mut child, "INT", "interrupted");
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
fn a_hangup_keeps_the_calls_in_flight_however_often_it_comes() {
    let (lab, open) = gated(20);
    let mut child = spawn(lab.run("--concurrency 3"));
    wait_until(|| lab.mock.chat_count() == 7);
    send(&mut child, "HUP", "waiting for the calls in flight");
    signal(&child, "HUP");
    std::thread::sleep(Duration::from_millis(100));
    open.store(true, Ordering::SeqCst);
    finish(child, 130);
    assert_eq!((lab.mock.chat_count(), lab.journal("call").len()), (7, 7));
}

#[test]
fn the_test_of_a_hangup_passes_under_nohup_too() {
    let mut tests = Command::new("nohup");
    tests.arg(std::env::current_exe().unwrap()).arg("a_hangup_keeps_the_calls_in_flight");
    assert!(tests.exits(0).stdout.contains("1 passed"));
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let (lab, open) = gated(20);
    let child = spawn(in_shell("exec nohup", &lab.run("--concurrency 3")));
    wait_until(|| lab.mock.chat_count() == 7);
    signal(&child, "HUP");
    open.store(true, Ordering::SeqCst);
    finish(child, 0);
    lab.assert_all_right(20);
}

#[test]
fn a_call_that_spans_a_pause_keeps_its_answer_and_has_no_latency() {
    let (lab, open) = gated(10);
    let child = spawn(lab.run("--modes llm-only --concurrency 3 --timeout 2"));
    wait_until(|| lab.mock.chat_count() == 7);
    signal(&child, "STOP");
    std::thread::sleep(Duration::from_millis(2500));
    signal(&child, "CONT");
    open.store(true, Ordering::SeqCst);
    finish(child, 0);
    let records = lab.records();
    assert!(
        lab.mock.chat_count() == 10
            && records.iter().all(|record| record["llm_only_result"] == record["correct_result"])
    );
    let latencies: Vec<_> =
        records.iter().map(|record| record["llm_only_latency_seconds"].as_f64()).collect();
    assert_eq!(latencies.iter().filter(|latency| latency.is_none()).count(), 3, "{latencies:?}");
    for call in lab.journal("call") {
        let reason = call["no_latency_reason"].as_str();
        assert_eq!(reason.is_some_and(|reason| reason.contains("paused")), call["latency_seconds"].is_null());
    }
    assert_valid_batch(&lab.files()[0]);
    lab.command("check batches").exits(0);
}

/// Runs `command` on a terminal that is held until there are so many records, and gives what `tests/run/terminal.py` saw.
fn on_terminal(command: &Command, held_until: &str) -> Option<Value> {
    let script = format!("exec \"$PYTHON\" -B \"$SCRIPT\" {held_until}");
    let mut shell = in_shell(&script, command);
    shell.env("PYTHON", program("LLMCALC_TEST_PYTHON")?).env("SCRIPT", repository("tests/run/terminal.py"));
    Some(shell.env("TERM", "xterm").exits(0).json())
}

#[test]
fn a_terminal_held_by_ctrl_s_does_not_hold_the_run() {
    let lab = Lab::new(300, |_| Play::Solve.after(5));
    let Some(seen) = on_terminal(&lab.run(""), "300") else { return };
    assert_eq!([&seen["records_while_held"], &seen["code"]], [300, 0]);
    assert!(seen["screen"].as_str().unwrap().contains("300 of 300 questions"));
}

#[test]
fn the_trace_goes_above_the_bars_and_a_held_terminal_loses_none_of_it() {
    let lab = Lab::new(100, |_| Play::Solve.after(20));
    let Some(seen) = on_terminal(&lab.run("--verbose --concurrency 4"), "30") else { return };
    assert!(seen["records_while_held"].as_u64().unwrap() >= 30);
    let screen = seen["screen"].as_str().unwrap();
    assert!(screen.contains("/100"), "{screen}");
    // What is left of a line is what follows the last erasure of it.
    let lines = screen.split('\n').filter_map(|line| line.rsplit("\u{1b}[2K").next());
    let requests: Vec<_> = lines.filter(|line| line.contains(" POST ")).collect();
    assert_eq!(requests.len(), 300);
    assert!(requests.iter().all(|line| !line.contains("a second") && !line.contains("so far")), "{screen}");
}

#[test]
fn progress_on_a_terminal_estimates_the_time_left_and_says_when_it_waits() {
    let down = |chat: &crate::Chat| (40..60).contains(&chat.number);
    let lab = Lab::new(
        100,
        move |chat| if down(chat) { Play::Fail(Fault::Down(503)) } else { Play::Solve.after(20) },
    );
    let run =
        lab.command("run ops.json --model acme/small --modes llm-only --concurrency 1 --retry-delay 0.004");
    let Some(seen) = on_terminal(&run, "0") else { return };
    let screen = seen["screen"].as_str().unwrap();
    assert!(
        screen.contains("waiting for the service, 0 errors") && screen.contains("seconds left"),
        "{screen}"
    );
}
