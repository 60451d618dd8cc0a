//! What must hold for any text. The modules are compiled in from source to reach their private parts.

#![allow(dead_code, unused_imports, unexpected_cfgs, reason = "the modules serve the whole of llmcalc")]

#[path = "../../../src/calculator/mod.rs"]
mod calculator;
#[path = "../../../src/error.rs"]
mod error;
#[path = "../../../src/number/mod.rs"]
mod number;
#[path = "../../../src/reply/mod.rs"]
mod reply;
#[path = "../../../src/text.rs"]
mod text;

use number::Number;
use reply::Rule;

/// Whatever is printed goes into a journal, and must read back.
fn assert_reads_back(number: &Number) {
    assert_eq!(Number::parse(&number.to_string()).as_ref(), Some(number));
}

pub fn calculator(text: &str) {
    match calculator::calculate(text) {
        Ok(computed) => {
            assert_reads_back(computed.value());
            assert!(Number::parse(&computed.to_string()).is_some());
            assert!(calculator::operands(text).is_some());
        }
        Err(error) => {
            let message = error.to_string();
            assert!(message.len() < 400 && !message.contains(char::is_control));
            // The evaluator says so of a program that the parser should never have made.
            assert!(!message.contains("the expression is malformed"));
        }
    }
    if let Some(expression) = reply::find_expression(text) {
        assert!(!expression.is_empty() && number::lexer::ascii_digits(text).contains(&*number::lexer::ascii_digits(&expression)));
    }
    if let Some(expression) = calculator::from_question(text) {
        if let Err(error) = calculator::calculate(&expression) {
            assert!(!error.to_string().contains("at character"), "{expression}: {error}");
        }
    }
}

/// The first line is the question.
pub fn extract(text: &str) {
    let (question, answer) = text.split_once('\n').unwrap_or(("", text));
    let language = ["", "de", "zh", "ru", "ja", "fr", "es"].get(text.len() % 10).copied();
    let base = [9, 16, 36].get(text.len() % 11).copied();
    for rule in [Rule::Last, Rule::First, Rule::Tagged, Rule::Stated] {
        if let Some(found) = reply::find(rule, answer, reply::Asked { question, language, base }) {
            assert!(!answer[found.span].is_empty());
            assert_reads_back(&found.value);
        }
    }
    assert!(!reply::numbers(text).iter().any(Number::is_negative));
}

/// The first line is the question.
pub fn verify(text: &str) {
    let (question, answer) = text.split_once('\n').unwrap_or(("", text));
    let language = ["", "de", "zh", "ru", "ja", "fr", "es"].get(text.len() % 10).copied();
    let base = [9, 16, 36].get(text.len() % 11).copied();
    let equations = reply::verify_reply(answer, reply::Asked { question, language, base });
    assert!(equations.is_sorted_by_key(|equation| equation.span.start));
    for equation in equations {
        assert!(!answer[equation.span.clone()].is_empty());
        assert_reads_back(&equation.exact);
        if let Some(mend) = equation.mend {
            assert!(!equation.holds && !answer[mend.span.clone()].is_empty());
            assert!(equation.span.start < mend.span.start && mend.span.end <= equation.span.end);
        }
    }
    reply::tool_call::ends_in_call(answer);
    reply::reasoning::inline(answer);
}
