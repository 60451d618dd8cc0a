use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Exits, Ran, llmcalc, repository};

fn command(arguments: &[&str]) -> Command {
    let mut command = llmcalc(&repository("."));
    command.args(arguments);
    command
}

fn piped(arguments: &[&str]) -> Child {
    command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn fed(arguments: &[&str], input: &[u8], code: i32) -> Ran {
    let mut child = piped(arguments);
    child.stdin.take().unwrap().write_all(input).unwrap();
    Ran::from(&child.wait_with_output().unwrap(), code)
}

#[test]
fn calc_prints_the_value_alone() {
    let exact = command(&["calc", "-2^2"]).exits(0);
    assert_eq!((exact.stdout.as_str(), exact.stderr.as_str()), ("-4\n", ""));
    assert_eq!(command(&["calc", "√2"]).exits(0).says("approximate").stdout, "1.4142135623730950488\n");
}

#[test]
fn calc_takes_its_flag_on_either_side() {
    let expected = json!({"expression": "-1/3", "value": "-1/3", "approximate": false});
    assert_eq!(command(&["calc", "--json", "-1/3"]).exits(0).json(), expected);
    assert_eq!(command(&["calc", "-1/3", "--json"]).exits(0).json(), expected);
}

#[test]
fn a_failed_calculation_exits_2_and_prints_no_value() {
    assert_eq!(command(&["calc", "1/0"]).exits(2).says("division by zero").stdout, "");
    assert!(!command(&["calc", "1 + \u{1b}[2J"]).exits(2).stderr.contains('\u{1b}'));
}

#[test]
fn extract_reads_one_reply_as_text() {
    assert_eq!(fed(&["extract"], b"It is 3.14\n(to 2 places) \xff", 0).stdout, "3.14\n");
    assert_eq!(fed(&["extract", "--rule", "tagged"], b"3", 0).stdout, "null\n");
    assert_eq!(
        fed(&["extract", "--question", "Add 3 and 4."], b"We get 7 from both 3 and 4", 0).stdout,
        "7\n"
    );
}

#[test]
fn extract_gives_a_value_for_each_line_of_json() {
    let input = "\u{feff}{\"answer\": \"1/3\", \"id\": 1}\r\n\n{\"answer\": null}\n{\"question\": \"2 + 3?\", \"answer\": \"2 + 3\"}";
    let output = fed(&["extract", "--rule", "stated", "--json"], input.as_bytes(), 0).stdout;
    assert_eq!(output, "{\"value\":\"1/3\"}\n{\"value\":null}\n{\"value\":null}\n");
}

#[test]
fn extract_names_a_bad_line_and_keeps_what_came_before() {
    for bad in ["{\"reply\": \"2\"}", "[\"2\", null]", "{\"answer\": 2}", "{\"answer\": \"2"] {
        let ran = fed(&["extract", "--json"], format!("{{\"answer\": \"1\"}}\n{bad}\n").as_bytes(), 2);
        assert_eq!(ran.says("stdin:2").stdout, "{\"value\":\"1\"}\n");
    }
}

#[test]
fn extract_answers_a_line_before_the_next_arrives() {
    let mut child = piped(&["extract", "--json"]);
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "{{\"answer\": \"7\"}}").unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(line, "{\"value\":\"7\"}");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn verify_shows_each_false_equation_and_exits_4() {
    let ran = fed(&["verify"], "\u{feff}2 + 2 = 4\r\nSo 347 × 82 = 28,554 \u{1b}[2J".as_bytes(), 4);
    assert_eq!(
        ran.says("1 of 2 checked equations is false").stdout,
        "line 2: 347 × 82 = 28,554 is false; the left side is 28454\n"
    );
    assert_eq!(fed(&["verify"], b"2 + 2 = 4", 0).says("none false").stdout, "");
    fed(&["verify", "--question", "In base 8, what is 7 + 5?"], b"7 + 5 = 14", 0);
    command(&["verify", "absent.txt"]).exits(2).says("absent.txt");
}

#[test]
fn verify_gives_the_equations_of_each_line_of_json_in_characters() {
    let input = "{\"answer\": \"½ × 4 = 2, 7 × 8 = 54\"}\n{\"answer\": null}\n{\"answer\": \"7 + 5 = C\", \"tags\": {\"base\": 16}}";
    let output = fed(&["verify", "--json"], input.as_bytes(), 4).stdout;
    let lines: Vec<serde_json::Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let equation =
        |start, end, holds, exact| json!({"start": start, "end": end, "holds": holds, "exact": exact});
    assert_eq!(
        lines,
        [
            json!({"equations": [equation(0, 9, true, "2"), equation(11, 21, false, "56")]}),
            json!({"equations": []}),
            json!({"equations": [equation(0, 9, true, "12")]})
        ]
    );
}
