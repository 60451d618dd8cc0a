//! `generate`, apart from whitespace twins.

use std::collections::HashSet;

use llmcalc::{Number, calculate};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Exits, program, repository};
use crate::{Folder, column, warnings};

#[track_caller]
fn generated(arguments: &str) -> Vec<Value> {
    serde_json::from_value(Folder::new().run(&format!("generate {arguments}"), 0).json()).unwrap()
}

fn tag(operations: &[Value], name: &str) -> Vec<String> {
    column(&operations.iter().map(|operation| operation["tags"].clone()).collect(), name)
}

fn questions(operations: &[Value]) -> Vec<String> {
    column(&json!(operations), "operation")
}

/// A change here breaks the promise that a seed gives the same file in every release.
#[test]
fn a_seed_gives_the_same_file_for_good() {
    let folder = Folder::new();
    folder.run("generate expression --count 200 --seed 7 --out plain.json", 0);
    let hashes = [
        "table --notation both --sample 2",
        "table --range -3..3 --notation both",
        "digits --operator add,sub,mul,div,mod --max-digits 4 --count 2",
        "digits --max-digits 4 --count 2 --separators --decimals 2 --swapped",
        "expression --count 2000",
        "expression --operands 6 --digits 2 --operator div,mod,add",
        "function --count 800",
        "whitespace plain.json",
        "languages --language en,es,fr,de,ru,zh,ja,en-u-nu-arab --operator add,sub,mul --digits 3",
        "bases --operator add,sub,mul",
    ]
    .map(|arguments| {
        let hash = Sha256::digest(folder.run(&format!("generate {arguments} --seed 7"), 0).stdout);
        hash[..6].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    });
    assert_eq!(
        hashes,
        [
            "f4fee0341ce5",
            "5071601e5cdb",
            "91f0adad5276",
            "7ac8dbc28d6b",
            "c36414df5f4c",
            "e606307c3381",
            "af3584adb744",
            "07e5f9b32f12",
            "570bd5eb5b7a",
            "ef84de549e7f"
        ]
    );
}

#[test]
fn another_seed_gives_other_questions() {
    for kind in ["table --sample 1", "digits", "expression", "function"] {
        let [one, other] = [1, 2].map(|seed| questions(&generated(&format!("{kind} --seed {seed}"))));
        let shared = other.iter().filter(|question| one.contains(question)).count();
        assert!(shared < one.len() / 4, "{kind}: {shared}");
    }
}

/// The generators do their own arithmetic, so the calculator is a second route to each result.
#[test]
fn every_result_is_what_the_calculator_makes_of_its_question() {
    for arguments in [
        "table --range -6..6",
        "digits --operator add,sub,mul,div,mod --max-digits 4 --count 2 --separators --decimals 2 --swapped",
        "digits --max-digits 25 --count 1",
        "expression --operands 7 --operator add,sub,mul,div,mod --count 300",
        "function --count 2700",
    ] {
        let operations = generated(arguments);
        let results = column(&json!(operations), "result");
        let questions = questions(&operations);
        assert_eq!(questions.iter().collect::<HashSet<_>>().len(), questions.len(), "{arguments}");
        for ((operation, question), result) in operations.iter().zip(&questions).zip(results) {
            let computed = calculate(&question["What is ".len()..question.len() - 1]).unwrap();
            let result: Number = result.parse().unwrap();
            assert_eq!(operation["approximate"] == true, computed.is_approximate(), "{question}");
            if computed.is_approximate() {
                assert!((result.to_f64() - computed.value().to_f64()).abs() <= 0.5e-8, "{question}");
            } else {
                assert_eq!(&result, computed.value(), "{question}");
            }
        }
    }
}

#[test]
fn a_whole_table_has_every_pair_of_its_range() {
    for (operator, least) in [("sub", 0), ("mod", 1)] {
        let table = generated(&format!("table --operator {operator}"));
        let pairs = (least..least + 100).flat_map(|x| (least..least + 100).map(move |y| (x, y)));
        assert_eq!(table.len(), 10_000);
        for (operation, (x, y)) in table.iter().zip(pairs) {
            assert_eq!((&operation["tags"]["x"], &operation["tags"]["y"]), (&json!(x), &json!(y)));
            assert_eq!(operation["result"], if operator == "sub" { x - y } else { x % y });
        }
    }
    assert_eq!(generated("table --operator div --range 0-2").len(), 6);
}

#[test]
fn words_have_the_tags_and_results_of_digits() {
    let tags = json!({"operator": "add", "x": 99, "y": 1, "x_digits": 2, "y_digits": 1, "notation": "words", "pair": "99 add 1"});
    let expected =
        json!({"id": "op_009703", "operation": "What is ninety-nine plus one?", "result": 100, "tags": tags});
    assert_eq!(generated("table --operator add --notation words --range 1-99")[9702], expected);

    let folder = Folder::new();
    folder.run("generate table --notation words --range -3..3 --out words.jsonl", 0);
    assert_eq!(warnings(&folder.run("check words.jsonl --json", 0).json(), ""), [""; 0]);
    assert_eq!(folder.read("words.jsonl").lines().count(), 5 * 49 - 2 * 7);
}

#[test]
fn a_sample_has_the_same_operands_in_both_notations_and_in_any_company() {
    let both = generated("table --operator add,div --notation both --sample 3");
    let words = generated("table --operator div --notation words --sample 3");
    assert_eq!(tag(&both[600..900], "pair"), tag(&words, "pair"));
    assert_eq!(questions(&both[900..]), questions(&words));
    let ys = tag(&words, "y");
    assert!((1..=100).all(|y| ys.iter().filter(|other| **other == y.to_string()).count() == 3));
    assert!(tag(&words, "x").iter().collect::<HashSet<_>>().len() > 80);
    let larger = tag(&generated("table --operator div --sample 4"), "pair");
    assert!(tag(&words, "pair").iter().all(|pair| larger.contains(pair)));
}

#[test]
fn operands_have_the_lengths_of_their_cell() {
    let operations = generated("digits --max-digits 3 --count 100");
    let lengths =
        |name| tag(&operations, name).iter().map(|operand| operand.len().to_string()).collect::<Vec<_>>();
    assert_eq!((lengths("x"), lengths("y")), (tag(&operations, "x_digits"), tag(&operations, "y_digits")));
    assert_eq!(operations.len(), 81 + 8 * 100);
}

#[test]
fn separators_and_swapping_change_only_what_they_name() {
    let plain = questions(&generated("digits --max-digits 7 --count 1"));
    let grouped = questions(&generated("digits --max-digits 7 --count 1 --separators"));
    assert_eq!(grouped.iter().map(|question| question.replace(',', "")).collect::<Vec<_>>(), plain);
    assert_eq!(grouped[48].replace(|c: char| c.is_ascii_digit(), "9"), "What is 9,999,999 * 9,999,999?");
    for twins in generated("digits --max-digits 2 --count 3 --swapped").chunks(2) {
        let [x, y, pair, variant] = ["x", "y", "pair", "variant"].map(|name| tag(twins, name));
        assert_eq!((&x[0], &y[0], &pair[0]), (&y[1], &x[1], &pair[1]));
        assert_eq!(variant, ["original", "perturbed"]);
    }
}

#[test]
fn expressions_have_the_size_asked_for() {
    let mask =
        |question: &String| question.replace(|c: char| c.is_ascii_digit(), "9").replace(['-', '*'], "+");
    let questions = questions(&generated("expression --count 2000"));
    assert_eq!(questions.iter().collect::<HashSet<_>>().len(), 2000);
    let forms: HashSet<_> = questions.iter().map(mask).collect();
    assert_eq!(forms, ["What is (9 + 9) + 9?", "What is 9 + (9 + 9)?"].map(String::from).into());
}

#[test]
fn an_impossible_wish_is_refused_with_its_cure() {
    let folder = Folder::new();
    folder.run("generate expression --operands 2 --count 301", 2).says("only 300 different expressions");
    folder.run("generate table --range 1-2000000000", 2).says("narrow --range");
    folder.run("generate table --range 9-1", 2).says("such as 1-12");
    folder.run("generate table --operator div --range 0-0", 2).says("no operation");
    folder.run("generate function --function factorial --count 32", 2).says("only 31 questions");
    folder.run("generate digits --out sums.csv", 2).says("end the name in .json");
}

#[test]
fn a_different_file_is_replaced_only_by_force() {
    for command in ["generate expression --out sets/ops.json", "init sets/ops.json"] {
        let folder = Folder::new();
        folder.run(command, 0);
        let written = folder.read("sets/ops.json");
        folder.run(command, 0);
        for edited in [written.replacen("What", "what", 1), written.clone() + " ", written[..50].into()] {
            folder.write("sets/ops.json", &edited);
            folder.run(command, 2).says("--force");
            assert_eq!(folder.read("sets/ops.json"), edited);
        }
        folder.run(&format!("{command} --force"), 0);
        assert_eq!(folder.read("sets/ops.json"), written);
    }
}

#[test]
fn every_operand_is_spelled_as_other_programs_spell_it() {
    let (Some(python), folder) = (program("LLMCALC_TEST_PYTHON"), Folder::new()) else { return };
    folder
        .run("generate languages --language en,es,fr,de,ru,zh,ja --digits 3 --count 6000 --out all.json", 0);
    let mut check = std::process::Command::new(python);
    let checked = check
        .arg(repository("tests/operations/spelling.py"))
        .arg(folder.path().join("all.json"))
        .exits(0)
        .stdout;
    assert_eq!(checked.trim(), (7 * 999).to_string());
}

#[test]
fn each_script_and_base_has_the_same_sums() {
    let scripts = generated("languages --language en-u-nu-latn,en-u-nu-arab,en-u-nu-deva --count 30");
    let latin = |question: &String| -> String {
        let digit = |c| ('٠'..='٩').position(|own| own == c).or(('०'..='९').position(|own| own == c));
        question.chars().map(|c| digit(c).map_or(c.into(), |digit| digit.to_string())).collect()
    };
    let asked = questions(&scripts);
    assert!(asked[30..].iter().all(|question| !question.contains(|c: char| c.is_ascii_digit())));
    assert_eq!(asked.iter().map(latin).collect::<Vec<_>>(), [&asked[..30]; 3].concat());

    let bases = generated("bases --count 30");
    for (index, (question, base)) in questions(&bases).iter().zip(tag(&bases, "base")).enumerate() {
        let operands = question.split_once("what is ").unwrap().1.trim_end_matches('?').split(" + ");
        let sum: u64 =
            operands.map(|digits| u64::from_str_radix(digits, base.parse().unwrap()).unwrap()).sum();
        assert_eq!([&bases[index]["result"], &scripts[index % 30]["result"]], [sum, sum], "{question}");
    }
}
