//! Studies as files.

use std::collections::BTreeSet;
use std::fs::write;

use serde_json::{Value, json};

use crate::support::openrouter::Play;
use crate::support::{Exits, assert_follow_schema, repository};
use crate::{Lab, read};

const PAIRS: &str = "question,answer,a,b\nWhich is larger: 9.11 or 9.9?,9.9,9.11,9.9\nWhich is larger: 3.8 or 3.12?,3.8,3.8,3.12\n";
const DECIMALS: &str = r#"
max_tokens = 20
[prompts.bare]
llm_only = "{question}"
[prompts.money]
llm_only = "Which is more money, ${tags.a} or ${tags.b}?"
[[questions]]
file = "pairs.csv"
"#;

fn labels(report: &Value) -> Vec<&str> {
    report["scores"].as_array().unwrap().iter().map(|score| score["label"].as_str().unwrap()).collect()
}

#[test]
fn a_file_of_a_few_lines_compares_two_prompts_and_can_be_repeated_from_its_export() {
    let lab = Lab::new(0, |chat| Play::say(if chat.question.contains("money") { "9.9" } else { "9.11" }));
    std::fs::create_dir(lab.path("mine")).unwrap();
    write(lab.path("mine/pairs.csv"), PAIRS).unwrap();
    write(lab.path("mine/decimals.toml"), format!("\u{feff}{}", DECIMALS.replace('\n', "\r\n"))).unwrap();
    let ran = lab.command("study mine/decimals.toml --model acme/small --json").exits(0);
    let test = &ran.says("4 calls").json()["comparisons"][0];
    assert_eq!(json!([test["pairs"], test["only_a"], test["only_b"]]), json!([2, 0, 1]));

    lab.command("export --out dataset").exits(0);
    let card = read(&lab.path("dataset/README.md"));
    let file = card.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
    assert!(!card.contains("mine/") && !card.contains("pairs.csv"), "{card}");
    write(lab.path("dataset/study.toml"), file).unwrap();
    lab.command("study dataset/study.toml --model acme/large --batches again").exits(0);
    let asked = |model: &str| -> BTreeSet<_> {
        let own = lab.mock.chats().into_iter().filter(|chat| chat.model == model);
        own.map(|chat| chat.request.json()["messages"].to_string()).collect()
    };
    assert!(asked("acme/small").len() == 4 && asked("acme/small") == asked("acme/large"));
}

#[test]
fn lists_are_swept_flags_replace_them_and_only_what_is_new_is_paid_for() {
    let lab = Lab::solving(3);
    let study = |settings: &str, flags: &str| {
        write(lab.path("s.toml"), format!("{settings}\n[[questions]]\nfile = \"ops.json\"")).unwrap();
        lab.command(&format!("study s.toml --model acme/small --json {flags}")).exits(0).json()
    };
    let two = "temperature = [0, 0.5]\nprompt = [\"plain\", \"show-work\"]";
    assert_eq!(study(two, "--dry-run")["calls"], 12);
    assert_eq!((labels(&study(two, "")).len(), lab.mock.chat_count()), (4, 12));
    let three = two.replace("0.5", "0.5, 1");
    assert_eq!((labels(&study(&three, "")).len(), lab.mock.chat_count()), (6, 18));
    assert_eq!(
        (labels(&study(&three, "--temperature 1 --prompt plain")).len(), lab.mock.chat_count()),
        (1, 18)
    );
    assert_eq!((labels(&study("repeats = 2\ntemperature = 1", "")).len(), lab.mock.chat_count()), (1, 21));
}

#[test]
fn a_file_source_may_name_its_context() {
    let lab = Lab::new(0, |chat| Play::say(if chat.question.contains("Al has 2 cats.") { "8" } else { "0" }));
    write(lab.path("cats.csv"), "facts,question,answer\nAl has 2 cats.,How many paws?,8\n").unwrap();
    let study = "modes = \"llm-only\"\n[[questions]]\nfile = \"cats.csv\"\ncontext_field = \"facts\"";
    write(lab.path("cats.toml"), study).unwrap();
    lab.command("study cats.toml --model acme/small").exits(0);
    let record = &lab.records()[0];
    assert_eq!(record["question"], "Al has 2 cats.\n\nHow many paws?");
    assert_eq!(record["llm_only_result"], 8);
}

#[test]
fn a_slip_is_refused_with_its_line_before_any_call() {
    let lab = Lab::solving(1);
    let table = "[[questions]]\ngenerator = \"table\"";
    for (text, line, complaint) in [
        (format!("\ntemprature = 1\n{table}"), 2, "unknown field `temprature`"),
        (format!("# mine\n\ntemperature = [0, 7]\n{table}"), 3, "from 0 to 2"),
        (format!("modes = \"all\"\n{table}"), 1, "llm-only"),
        (format!("\nprompt = \"mine\"\n{table}"), 2, "add [prompts.mine]"),
        (format!("\nrule = \"best\"\n{table}"), 2, "stated"),
        (format!("{table}\n[prompts.mine]\nllm_only = \"{{result}}\""), 3, "{result}"),
        (format!("{table}\n{table}\nmax_digits = 3"), 3, "has no max_digits"),
        (format!("{table}\noperator = \"pow\""), 1, "no operator pow"),
        ("\n[[questions]]\nfile = \"absent.csv\"".into(), 2, "absent.csv"),
        ("max_tokens = ".into(), 1, ""),
    ] {
        write(lab.path("s.toml"), text).unwrap();
        lab.command("study s.toml --model acme/small")
            .exits(2)
            .says(&format!("s.toml:{line}: "))
            .says(complaint);
    }
    lab.command("study table").exits(2).says("tables, whitespace");
    assert_eq!(lab.mock.chat_count(), 0);
}

#[test]
fn each_built_in_study_is_its_printed_file_and_draws_a_figure_with_paired_tests() {
    let lab = Lab::solving(0);
    let listed = lab.command("study --list").exits(0).stdout;
    for name in ["digits", "prompts", "languages", "bases", "whitespace"] {
        let text = lab.command(&format!("study {name} --print")).exits(0).stdout;
        assert!(listed.contains(name) && text == read(&repository(&format!("studies/{name}.toml"))));
        assert_follow_schema("study", &[toml::from_str(&text).unwrap()]);
        let flags = format!("--model acme/small --sample 2 --json --svg {name}.svg");
        let report = lab.command(&format!("study {name} {flags}")).exits(0).json();
        assert!(
            report["comparisons"][0]["pairs"].as_u64().or(report["whitespace"][0]["replies"].as_u64())
                > Some(0),
            "{name}"
        );
        assert!(read(&lab.path(&format!("{name}.svg"))).contains("acme/small"));

        let calls = lab.mock.chat_count();
        write(lab.path(&format!("{name}.toml")), text).unwrap();
        lab.command(&format!("study {name}.toml {flags}")).exits(0);
        assert_eq!(lab.mock.chat_count(), calls, "{name}");
    }
}

#[test]
fn replies_are_read_in_their_base_and_decimal_sums_are_counted() {
    let sums =
        [(9, 76, 14, 82, "101₉"), (9, 76, 14, 82, "90"), (9, 76, 14, 82, "100"), (16, 10, 20, 48, "30")];
    let lab = Lab::new(0, move |chat| Play::say(sums[chat.number].4));
    let operation = |(index, (base, x, y, result, _)): (usize, (u32, u32, u32, u32, &str))| {
        let value = |digits: u32| u32::from_str_radix(&digits.to_string(), base).unwrap();
        let tags = json!({"base": base, "operator": "add", "x": value(x), "y": value(y)});
        json!({"operation": format!("In base {base}, what is {x} + {y}?{}", "!".repeat(index)), "result": result, "tags": tags})
    };
    lab.write_operations(sums.into_iter().enumerate().map(operation).collect());
    let report = lab
        .command("study bases --operations ops.json --model acme/small --concurrency 1 --json")
        .exits(0)
        .json();
    assert_eq!([&report["scores"][0]["right"], &report["scores"][0]["right_in_base_10"]], [2, 1]);
}

const CRATES: &str = r#"
[[questions]]
generator = "template"
text = "{a} crates hold {b} jars each. How many jars?"
result = "a * b"
values = { a = [12, 980], b = [3, 60] }
count = 30
"#;

#[test]
fn a_templates_instances_are_seeded_and_computed_and_are_one_cluster() {
    let lab = Lab::new(0, |_| Play::say("1"));
    lab.write("s.toml", CRATES);
    assert_eq!(lab.ask("study s.toml --model acme/small --sample 10").1, 10);
    assert_eq!(lab.ask("study s.toml --model acme/small").1, 20);
    for record in lab.records() {
        let words = record["question"].as_str().unwrap().split(' ');
        let [a, b] = words.filter_map(|word| word.parse().ok()).collect::<Vec<u64>>()[..] else { panic!() };
        assert!((12..=980).contains(&a) && (3..=60).contains(&b) && record["correct_result"] == a * b);
    }
    assert_eq!(BTreeSet::from_iter(lab.answers("").iter().map(|row| row["cluster_id"].to_string())).len(), 1);
}

#[test]
fn a_templates_instances_meet_its_conditions() {
    let lab = Lab::new(0, |_| Play::say("1"));
    lab.write("s.toml", CRATES.replace("a * b", "a / b") + "conditions = ['a % b == 0', 'a / b >= 10']");
    assert_eq!(lab.ask("study s.toml --model acme/small").1, 30);
    assert!(lab.records().iter().all(|record| record["correct_result"].as_u64().unwrap() >= 10));
}

#[test]
fn a_faulty_template_is_refused_with_its_cure() {
    let lab = Lab::solving(0);
    for (right, wrong, cure) in [
        ("[3, 60]", "[60, 3]", "its least and its greatest"),
        ("{b} jars", "some jars", "the text never shows it"),
        ("How many", "{c} break. How many", "give it a range"),
        ("a * b", "a * b / 0", "division by zero"),
        ("[12, 980], b = [3, 60]", "[1, 2], b = [3, 4]", "widen the ranges"),
        ("result = \"a * b\"", "", "a template needs"),
        ("count = 30", "conditions = 'a'", "compares nothing"),
        ("count = 30", "conditions = 'a < 0'", "met too rarely"),
        ("count = 30", "sized = 'c'", "sized and sizes go together"),
        ("count = 30", "derived.a = 'b'", "given twice"),
    ] {
        lab.write("s.toml", CRATES.replace(right, wrong));
        lab.command("study s.toml --model acme/small").exits(2).says("s.toml").says(cure);
    }
}

#[test]
fn a_study_file_may_be_a_gate_and_a_slip_in_it_costs_no_call() {
    let lab = Lab::new(
        30,
        |chat| if chat.request.json()["max_tokens"] == 8 { Play::say("1") } else { Play::Solve },
    );
    let study = "max_tokens = [8, 64]\nx = \"max_tokens\"\nbaseline = \"max_tokens=64\"\nmax_drop = 5\n[[questions]]\nfile = \"ops.json\"";
    lab.write("s.toml", study);
    for slip in ["--baseline max_tokens=9", "--x colour", "--cluster colour", "--where max_tokens=9"] {
        lab.command(&format!("study s.toml --model acme/small {slip}")).exits(2);
    }
    assert_eq!(lab.mock.chat_count(), 0);
    let report = lab.command("study s.toml --model acme/small --json").exits(4).json();
    assert_eq!([&report["verdicts"][0]["verdict"], &report["x"]["name"]], ["worse", "max_tokens"]);
}
