//! The views of the two studies, heatmaps, and comparisons by tag.

use serde_json::json;

use crate::fixture::{Case, Folder, ask, assert_has, assert_says, sum, tables};
use crate::support::Exits;

/// An original and its twin, with the replies to each.
fn twins(n: usize, pair: &str, replies: [&str; 2]) -> [Case; 2] {
    let forms = [("original", format!("({n} * 0) + 5")), ("perturbed", format!("( {n}*0)  +5"))];
    [0, 1].map(|at| {
        ask(&forms[at].1, 5).stating("tags", json!({"variant": forms[at].0, "pair": pair})).alone(replies[at])
    })
}

#[test]
fn the_whitespace_table_counts_format_over_replies_and_accuracy_over_the_population() {
    let (right, wrong) = ("<start>5</start>", "<start>6</start>");
    let replies =
        [[[right, wrong]; 6].as_slice(), &[[right, right], [wrong, wrong], [right, "5"], ["five", "5"]]]
            .concat();
    let mut cases: Vec<_> =
        replies.iter().enumerate().flat_map(|(n, replies)| twins(n, &n.to_string(), *replies)).collect();
    let [original, twin] = twins(99, "lost", [right, right]);
    cases.extend([original, twin.failed("timeout")]);
    let folder = Folder::new();
    folder.batch("a", "obedient", &cases, json!({"study": "whitespace"}));
    folder.batch("b", "chatty", &twins(1, "1", ["It is 5.", right]), json!({"study": "whitespace"}));
    let expected = json!([
        {"label": "obedient", "replies": 21, "formatted": 18, "population": 8, "original_accuracy": 0.875,
         "distorted_accuracy": 0.125, "p": 0.03125, "significant": true},
        {"label": "chatty", "format_share": 0.5, "population": 0, "original_accuracy": null, "p": null, "significant": null},
    ]);
    assert_has(
        &folder.json(&[]),
        json!({"whitespace": expected, "scores": [{"rule": "tagged"}, {"rule": "tagged"}]}),
    );
    assert_has(
        &folder.json(&["--rule", "last"]),
        json!({"whitespace": expected, "scores": [{"rule": "last"}, {"right": 2}]}),
    );
    let text = folder.text(&["--svg", "w.svg"]);
    assert_says(&text, "obedient 85.7% 8 87.5% 12.5% 0.031 yes");
    assert_says(&text, "chatty 50.0% empty – – – –");
    assert_says(&folder.read("w.svg"), "no pair follows the format");
}

#[test]
fn a_pair_tag_that_two_files_use_pairs_within_each() {
    let folder = Folder::of(&[twins(1, "p", ["5", "6"])[0].clone(), ask("not asked yet", 5)]);
    folder.batch("b", "acme/small", &twins(2, "p", ["6", "5"]), json!({}));
    folder.batch("c", "acme/small", &twins(2, "p", ["6", "5"]), json!({}));
    let expected = json!([{"kind": "tag", "a": {"value": "original"}, "pairs": 1, "only_a": 0, "only_b": 1}]);
    assert_has(&folder.json(&["--compare", "variant"])["comparisons"], expected);
    assert_says(&folder.text(&["--compare", "colour"]), "--compare colour found no pairs");
}

#[test]
fn digits_pair_with_words_across_files_without_any_tags() {
    let folder = Folder::new();
    folder.foreign("a", &[("m", &[ask("7 + 8 =", 15).alone(15), ask("8 + 7 =", 15).alone(0)])]);
    folder.foreign("b", &[("m", &[ask("seven plus eight", 15).alone(0)])]);
    let expected = json!([{"a": {"value": "digits"}, "b": {"value": "words"}, "pairs": 1, "only_a": 1}]);
    assert_has(&folder.json(&["--compare", "notation"])["comparisons"], expected);
}

#[test]
fn a_tag_with_too_many_values_cannot_be_compared() {
    let cases: Vec<_> = (0..30).map(|n| sum(n, true).stating("tags", json!({"n": n}))).collect();
    Folder::of(&cases).report(&["--compare", "n"]).exits(2).says("the tag has 30 values");
}

#[test]
fn the_tables_study_has_a_cell_for_each_y_under_both_rules() {
    let cases = tables(&[3, 5], 100, |operator, notation, x, y, result| match (operator, notation) {
        ("mul", "words") if y == 42 && x == 5 => "0".into(),
        ("sub", _) => format!("Take 1000, no: the answer is {result}"),
        _ => result.to_string(),
    });
    let folder = Folder::new();
    folder.batch("a", "m", &cases, json!({"study": "tables"}));
    let report = folder.json(&[]);
    assert_has(
        &report["heatmaps"],
        json!([{"kind": "table", "rule": "stated"}, {"kind": "table", "rule": "first"}]),
    );
    assert_has(&report["comparisons"], json!([{"kind": "tag", "pairs": 1000, "only_a": 1}]));
    let [stated, first] = [0, 1].map(|at| report["heatmaps"][at]["panels"].as_array().unwrap());
    assert!(stated.len() == 10 && stated.iter().all(|panel| panel["cells"].as_array().unwrap().len() == 100));
    assert_has(
        &stated[5],
        json!({"operator": "mul", "notation": "words", "x": [3, 5], "y": [0, 99], "right": 199}),
    );
    assert_has(&stated[5]["cells"][42], json!({"y": 42, "questions": 2, "right": 1}));
    assert_eq!(stated[5]["grid"][42], "1.0");
    assert_has(&stated[6], json!({"operator": "div", "y": [1, 100]}));
    assert_eq!([&stated[2]["right"], &first[2]["right"]], [200.0, 0.0]);

    let text = folder.text(&["--svg", "t.svg"]);
    assert_says(&text, "0123456789 0123456789 0123456789 1234567890 1234567890");
    assert_says(&text, "40 ########## 40 ########## 40 ##5####### 40 ##########");
    assert_says(&text, "100% first 0% first 99% first");
    assert_says(&folder.text(&["--markdown"]), "| m | words, first | 100% | 0% | 99.5% | 100% | 100% |");
    assert!(folder.read("t.svg").contains("multiplication, x × y"));
}

#[test]
fn tables_of_far_apart_ranges_do_not_make_one_endless_map() {
    let folder = Folder::new();
    for (id, first) in [("a", 0), ("b", 2_000_000_000)] {
        let cases: Vec<_> =
            (first..first + 30).map(|y| ask(&format!("1 + {y}"), y + 1).alone(y + 1)).collect();
        folder.foreign(id, &[("m", &cases)]);
    }
    assert_has(&folder.json(&["--html", "r.html"]), json!({"scores": [{"right": 60}], "heatmaps": []}));
}

#[test]
fn another_programs_questions_get_the_map_that_their_shape_allows() {
    let product = |x: u64, y: u64| {
        ask(&format!("What is {x} × {y}?"), x * y).alone(if x * y < 10_000 { x * y } else { 1 })
    };
    let table: Vec<_> = (1..=12).flat_map(|x| (1..=12).map(move |y| product(x, y))).collect();
    let lengths = [3, 31, 314];
    let digits: Vec<_> = lengths.iter().flat_map(|x| lengths.map(|y| product(*x, y))).collect();
    let folder = Folder::new();
    folder.foreign("table", &[("m", &table)]);
    folder.foreign("digits", &[("m", &digits)]);
    folder.foreign("few", &[("m", &digits[3..5])]);
    let maps = |file| folder.json(&[file])["heatmaps"].clone();
    assert_has(
        &maps("batches/table.jsonl"),
        json!([{"kind": "table", "panels": [{"operator": "mul", "y": [1, 12]}]}]),
    );
    assert_has(
        &maps("batches/digits.jsonl"),
        json!([{"kind": "digits", "panels": [{"x": [1, 3], "right": 8}]}]),
    );
    assert_says(&folder.text(&["batches/digits.jsonl"]), "2 100 100 100 3 100 100 0");
    assert_eq!(maps("batches/few.jsonl"), json!([]));
    folder
        .report(&["batches/few.jsonl", "--figure", "digits", "--svg", "d.svg"])
        .exits(2)
        .says("generate digits");
}
