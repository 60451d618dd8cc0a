//! An outage is waited out, and never becomes records.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crate::support::Exits;
use crate::support::faults::Fault::{self, *};
use crate::support::http::Response;
use crate::support::openrouter::{Play, Step};
use crate::support::services::{self, Service, is_chat};
use crate::{Lab, finish, question, spawn, wait_until};

/// A lab in which every call from number `from` on meets `fault`, until the flag is cleared.
fn failing(questions: usize, from: usize, fault: Fault) -> (Lab, Arc<AtomicBool>) {
    let is_down = Arc::new(AtomicBool::new(true));
    let flag = is_down.clone();
    let script = move |chat: &crate::Chat| {
        let fails = chat.number >= from && flag.load(Ordering::SeqCst);
        if fails { Play::Fail(fault) } else { Play::Solve }.after(3)
    };
    (Lab::new(questions, script), is_down)
}

#[test]
fn an_outage_of_any_kind_is_probed_one_call_at_a_time_and_leaves_no_error() {
    for (fault, flags) in [
        (Down(503), ""),
        (Down(500), "--retries 0"),
        (NoResponse, "--concurrency 1"),
        (CutJson, "--retries 1"),
        (ProviderRateLimit(None), "--retries 1"),
    ] {
        let (lab, is_down) = failing(60, 30, fault);
        let child = spawn(lab.run(flags));
        wait_until(|| lab.mock.test_questions() >= 3);
        let during = lab.mock.chats();
        is_down.store(false, Ordering::SeqCst);
        finish(child, 0).says("the service is down").says("up to 30 minutes").says("the service is back");
        lab.assert_all_right(60);
        assert!(during[during.len() - 15..].iter().all(|chat| chat.at_once == 1), "{fault:?}");
    }
}

#[test]
fn an_outage_that_strikes_only_the_last_call_is_waited_out_too() {
    let (lab, is_down) = failing(5, 14, Down(502));
    let child = spawn(lab.run("--retries 2"));
    wait_until(|| lab.mock.chat_count() > 25);
    is_down.store(false, Ordering::SeqCst);
    finish(child, 0);
    lab.assert_all_right(5);
}

#[test]
fn calls_that_hang_are_an_outage_and_not_twenty_timeouts() {
    let (lab, is_down) = failing(20, 12, Stall);
    let child = spawn(lab.run("--timeout 0.5 --concurrency 4"));
    wait_until(|| lab.mock.test_questions() >= 2);
    is_down.store(false, Ordering::SeqCst);
    finish(child, 0);
    lab.assert_all_right(20);
}

#[test]
fn a_service_that_refuses_connections_is_waited_for() {
    let lab = Lab::new(100, |_| Play::Solve.after(5));
    let child = spawn(lab.run(""));
    wait_until(|| lab.mock.chat_count() > 30);
    lab.mock.server.stop();
    wait_until(|| {
        crate::read(&lab.side_folders()[0].join("calls.jsonl")).matches("cannot connect").count() > 30
    });
    lab.mock.server.restart();
    finish(child, 0).says("the service is down (network_error: cannot connect");
    lab.assert_all_right(100);
}

#[test]
fn however_often_it_is_resumed_a_lasting_outage_becomes_no_records() {
    for from in [0, 30, 89] {
        let (lab, is_down) = failing(30, from, Down(503));
        lab.run("--retries 1 --max-outage 0.1").exits(3).says("resume when the service is back");
        let before = lab.records();
        for _ in 0..4 {
            lab.command("resume").exits(3);
        }
        assert_eq!(lab.records(), before);
        is_down.store(false, Ordering::SeqCst);
        lab.command("resume").exits(0);
        lab.assert_all_right(30);
    }
}

#[test]
fn a_service_that_never_answered_is_not_waited_for() {
    let (lab, _) = failing(50, 0, Down(503));
    lab.run("").exits(3).says("every call fails (server_error: 503");
    lab.mock.server.stop();
    lab.run("--new").exits(3).says("cannot connect");
    lab.run_on(&lab.mock.server, "").exits(3).says("start the server");
    assert!(lab.records().is_empty());
}

#[test]
fn a_resume_waits_for_the_server_that_its_batch_has_had_answers_from() {
    let (lab, calls) = (Lab::solving(3), AtomicUsize::new(0));
    let service = Service::start(move |request| {
        let is_third = is_chat(request) && calls.fetch_add(1, Ordering::SeqCst) == 2;
        if is_third { Response::bytes(402, "") } else { services::openai(request) }
    });
    lab.run_on(&service.server, "--model gpt-4o-mini --concurrency 1").exits(3);
    service.server.stop();
    lab.command("resume --max-outage 0.2").exits(3).says("start the server");
    let child = spawn(lab.command("resume"));
    std::thread::sleep(Duration::from_secs(1));
    service.server.restart();
    finish(child, 0).says("is down; waiting for it");
    lab.assert_all_right(3);
}

#[test]
fn questions_that_always_fail_are_no_outage_however_many_come_in_a_row() {
    for (fault, flags) in
        [(Down(500), "--retries 0 --concurrency 1"), (Down(503), "--retries 2"), (BadRequest(400), "")]
    {
        for failing in [0..25, 5..30] {
            let bad: Vec<_> = failing.map(question).collect();
            let lab =
                Lab::new(
                    30,
                    move |chat| if bad.contains(&chat.question) { Play::Fail(fault) } else { Play::Solve },
                );
            lab.run(&format!("--modes llm-only {flags}")).exits(0);
            assert_eq!([&lab.status()[0]["records"], &lab.status()[0]["infrastructure_errors"]], [30, 25]);
        }
    }
}

#[test]
fn a_mode_that_always_fails_stops_the_batch_while_the_other_works() {
    let lab =
        Lab::new(500, |chat| if chat.step == Step::LlmOnly { Play::Solve } else { Play::Fail(Down(500)) });
    lab.run("--retries 1 --max-outage 0.3").exits(3).says("every call has failed");
    assert!(lab.records().is_empty() && lab.journal("call").len() < 100);
}
