//! The stories study.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Exits;
use crate::support::openrouter::Play;
use crate::{Lab, each};

/// Shares `whole` into equal `parts`, which a story must make possible.
fn each_of(whole: i64, parts: i64) -> i64 {
    assert_eq!(whole % parts, 0);
    whole / parts
}

/// Takes `part` away, which there must be enough for.
fn less(whole: i64, part: i64) -> i64 {
    assert!(part < whole);
    whole - part
}

fn repeated(amount: i64, times: i64) -> i64 {
    (0..times).map(|_| amount).sum()
}

/// Solves a story from its text alone, a step at a time.
fn solve(story: &str) -> i64 {
    let n: Vec<i64> =
        story.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect();
    match &story.split(' ').take(2).collect::<Vec<_>>().join(" ")[..] {
        "A warehouse" => less(repeated(n[0], n[1]), n[2]),
        "A library" => less(n[0] + n[1], n[2]),
        "A nursery" => each_of(less(n[0] + n[1], n[2]), n[3]),
        "A ferry" => repeated(n[0], n[2]) + repeated(n[1], n[2]),
        "A tank" => (0..n[2]).fold(n[0], |litres, _| litres + n[1]),
        "A stadium" => repeated(n[0], n[1]) + repeated(n[2], n[3]),
        "A farm" | "A company" => each_of(less(n[0], n[1]), n[2]),
        "A town" => less(n[0], n[1]) + n[2] + n[3],
        "A factory" => (0..n[2]).fold(0, |stock, _| less(stock + n[0], n[1])),
        "One club" => each_of(n[0] + n[1], n[2]),
        "Mara has" => repeated(n[0], n[1] + 1),
        "A printer" => (0..n[1]).fold(n[0], |sheets, _| less(sheets, n[2])),
        "A rectangular" => less(n[0] + n[1] + n[0] + n[1], n[2]),
        "A shop" => less(repeated(n[0], n[2]), repeated(n[0], n[1]) + n[3]),
        "In an" => n[0] + less(n[0], n[1]),
        "A hive" => less(n[0] + n[0], n[1]),
        "A school" => less(repeated(n[1], n[0]), repeated(n[3], n[2])),
        "A pipeline" => less(n[0], n[1] + n[2]),
        "A bakery" => less(n[0], each_of(n[0], 2) + n[1]),
        "A machine" => repeated(each_of(n[0], n[1]), n[2]),
        "A website" => each_of(n.iter().sum(), 3),
        "A ranch" => repeated(n[0], 4) + repeated(n[1], 2),
        "A game" => less(repeated(n[2], n[0]), repeated(n[3], n[1])),
        "A lorry's" => (0..n[2]).fold(n[0], |km, _| km + n[1] + n[1]),
        "A museum" => less(less(repeated(n[0], n[2]), n[1]), n[0]),
        "A mill" => repeated(each_of(n[0], 4), 3) + n[1],
        "Two silos" => each_of(less(n[0], n[1]), 2) + n[1],
        "A publisher" => less(n[0], n[2]) + less(n[1], n[3]),
        "A solar" => less(repeated(repeated(n[2], n[1]), n[0]), n[3]),
        _ => panic!("there is no second route for {story}"),
    }
}

#[test]
fn each_result_is_what_its_story_and_its_bare_sum_come_to() {
    // This model can do any sum, and reads no story.
    let lab = Lab::new(0, |chat| {
        let sum = chat.question.lines().next().unwrap().strip_prefix("What is ");
        let computed =
            sum.map(|sum| llmcalc::calculate(sum.trim_end_matches('?')).unwrap().value().to_string());
        Play::say(&computed.unwrap_or("-1".into()))
    });
    let (report, calls) = lab.ask("study stories --model acme/small --sample 8");
    assert_eq!(calls, 30 * 3 * 8 * 2);
    let stories = lab.answers("--where variant=story");
    for row in &stories {
        assert_eq!(row["correct_result"], solve(row["question"].as_str().unwrap()).to_string(), "{row}");
    }
    let distinct = |name| BTreeSet::from_iter(stories.iter().map(|row| row[name].to_string())).len();
    assert_eq!([distinct("question"), distinct("cluster_id")], [720, 30]);
    let rows = &report["stories"];
    assert_eq!(each(rows, "digits"), json!([null, 2, 4, 6]));
    for row in rows.as_array().unwrap() {
        let figures =
            [&row["accuracy_bare"]["value"], &row["accuracy_story"]["value"], &row["test"]["clusters"]];
        assert_eq!(figures, [&json!(1.0), &json!(0.0), &json!(30)]);
    }
}

/// Counted as independent, these 30 pairs would give p = 0.002.
#[test]
fn three_templates_are_three_pieces_of_evidence() {
    let lab = Lab::new(0, |chat| {
        let is_lost = chat.model == "acme/small" && chat.question.starts_with("First");
        if is_lost { Play::say("0") } else { Play::Solve }
    });
    let template = |word| {
        format!(
            "[[questions]]\ngenerator = 'template'\ntext = '{word}: {{a}} + 1'\nresult = 'a + 1'\nvalues.a = [1, 99]\n"
        )
    };
    lab.write("s.toml", ["First", "Second", "Third"].map(template).concat());
    let report: Value =
        lab.command("study s.toml --model acme/small --model acme/large --json").exits(0).json();
    let test = &report["comparisons"][0];
    assert_eq!(json!([test["pairs"], test["clusters"], test["p"]]), json!([30, 3, 1.0]));
}
