//! Whatever edits, runs and kills came before, a study ends with the report that one clean run of it gives.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::openrouter::{Chat, Play, Step};
use crate::support::{Exits, seeded};
use crate::{Lab, question, spawn, wait_until};

const CONCURRENCY: usize = 2;

#[derive(Debug, Clone)]
struct Study {
    /// Of each question: its index, whether its result is wrong, and its topic.
    rows: Vec<(usize, bool, u8)>,
    modes: &'static str,
    rule: &'static str,
    prompts: Vec<&'static str>,
    models: Vec<&'static str>,
    repeats: u32,
}

#[derive(Debug, Clone)]
enum Event {
    Rows(Vec<(usize, bool, u8)>),
    Modes(&'static str),
    Rule(&'static str),
    Prompts(Vec<&'static str>),
    Models(Vec<&'static str>),
    Repeats(u32),
    Run,
    /// After so many calls have begun.
    Kill(usize),
    Resume,
}

fn rows() -> impl Strategy<Value = Vec<(usize, bool, u8)>> {
    let row = |index| (Just(index), prop::bool::weighted(0.2), 0..2_u8);
    let indices = prop::sample::subsequence(Vec::from_iter(0..10), 3..8).prop_shuffle();
    indices.prop_flat_map(move |indices| Vec::from_iter(indices.into_iter().map(row)))
}

fn event() -> impl Strategy<Value = Event> {
    use prop::sample::{select, subsequence};
    prop_oneof![
        4 => rows().prop_map(Event::Rows),
        2 => select(vec!["llm-only", "calculator", "both"]).prop_map(Event::Modes),
        1 => select(vec!["first", "last"]).prop_map(Event::Rule),
        1 => subsequence(vec!["plain", "topical"], 1..=2).prop_map(Event::Prompts),
        1 => subsequence(vec!["acme/small", "acme/large"], 1..=2).prop_map(Event::Models),
        1 => (1..3_u32).prop_map(Event::Repeats),
        4 => Just(Event::Run),
        4 => (1..8_usize).prop_map(Event::Kill),
        1 => Just(Event::Resume),
    ]
}

/// All that shapes the reply to a request. A first sample has the seed 0, or none.
fn essence(chat: &Chat) -> String {
    let body = chat.request.json();
    json!([body["model"], body["messages"], body["seed"].as_i64().unwrap_or(0)]).to_string()
}

/// Its answers depend on the request alone, and some are right only by one rule.
fn playing(chat: &Chat) -> Play {
    let value = crate::support::openrouter::solve(&chat.question).1;
    match essence(chat).bytes().map(usize::from).sum::<usize>() % 4 {
        _ if chat.step == Step::Expression => Play::Solve,
        0 => Play::say("1"),
        1 => Play::say(&format!("{value}, and not 1")),
        _ => Play::Solve,
    }
}

impl Study {
    /// Writes its files, and returns its command.
    fn save(&self, lab: &Lab) -> std::process::Command {
        let row = |(index, is_wrong, topic): &(usize, bool, u8)| json!({"operation": question(*index), "result": if *is_wrong { 1 } else { (100 + index) * 7 }, "topic": format!("t{topic}")});
        lab.write_operations(self.rows.iter().map(row).collect());
        let Self { modes, rule, prompts, models, repeats, .. } = self;
        let topical = "{question}\n\nThe topic is {tags.topic}.";
        let expression = format!(
            "[{{role = \"system\", content = \"An expression.\"}}, {{role = \"user\", content = {topical:?}}}]"
        );
        lab.write(
            "s.toml",
            format!(
                "modes = {modes:?}\nrule = {rule:?}\nprompt = {prompts:?}\nmodel = {models:?}\nrepeats = {repeats}\n\
                 by = \"topic\"\ntemperature = 1\nconcurrency = {CONCURRENCY}\n\
                 [prompts.topical]\nllm_only = {topical:?}\nexpression = {expression}\n[[questions]]\nfile = \"ops.json\""
            ),
        );
        lab.command("study s.toml --json")
    }
}

/// A report without its times, and what names its batches.
fn findings(mut report: Value) -> Value {
    for score in report["scores"].as_array_mut().unwrap() {
        score["latency_seconds"].take();
    }
    json!(
        ["records", "scores", "groups", "comparisons", "unpaired", "heatmaps"]
            .map(|name| report[name].take())
    )
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 60, ..seeded(16) })]

    #[test]
    fn any_history_ends_as_a_clean_run_does_and_pays_twice_only_for_calls_in_flight(
        rows in rows(),
        events in prop::collection::vec(event(), 4..14),
    ) {
        let mut study = Study { rows, modes: "both", rule: "last", prompts: vec!["plain"], models: vec!["acme/small"], repeats: 1 };
        let held_from = Arc::new(AtomicUsize::new(usize::MAX));
        let gate = held_from.clone();
        let lab = Lab::new(0, move |chat| {
            wait_until(|| chat.number < gate.load(Ordering::SeqCst));
            playing(chat)
        });
        let mut in_flight = 0;
        for event in events {
            match event {
                Event::Rows(rows) => study.rows = rows,
                Event::Modes(modes) => study.modes = modes,
                Event::Rule(rule) => study.rule = rule,
                Event::Prompts(prompts) => study.prompts = prompts,
                Event::Models(models) => study.models = models,
                Event::Repeats(repeats) => study.repeats = repeats,
                Event::Run => drop(study.save(&lab).exits(0)),
                Event::Resume if lab.path("batches").exists() => drop(lab.command("resume").exits(0)),
                Event::Resume => {}
                Event::Kill(calls) => {
                    let last = lab.mock.chat_count() + calls;
                    held_from.store(last - 1, Ordering::SeqCst);
                    let mut child = spawn(study.save(&lab));
                    wait_until(|| lab.mock.chat_count() >= last || child.try_wait().unwrap().is_some());
                    child.kill().and_then(|()| child.wait()).unwrap();
                    held_from.store(usize::MAX, Ordering::SeqCst);
                    in_flight += CONCURRENCY * study.models.len();
                }
            }
        }
        let clean = Lab::new(0, playing);
        let [grown, fresh] = [&lab, &clean].map(|lab| findings(study.save(lab).exits(0).json()));
        prop_assert_eq!(grown, fresh);

        // The last call of the calculator mode is the same under both prompts, so the one before it stands for it.
        let mut counts = HashMap::<_, usize>::new();
        for chat in lab.mock.chats().iter().filter(|chat| chat.step != Step::FinalAnswer) {
            *counts.entry(essence(chat)).or_default() += 1;
        }
        let twice: usize = counts.values().map(|count| count - 1).sum();
        prop_assert!(twice <= in_flight, "{twice} calls were repeated, and {in_flight} were in flight at a kill");
        lab.command("check batches").exits(0);
    }
}
