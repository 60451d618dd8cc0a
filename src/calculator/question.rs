//! Reading a question that is plain arithmetic, in symbols or words.
//!
//! A wrong reading would raise a false alarm in `check` and give a wrong number in `ask`. So every
//! word must be known, and whatever readers disagree about is declined.

use super::calculate;
use super::function::Function;
use super::parse::{MAX_LENGTH, Operator, Step, parse};
use crate::number::Number;
use crate::number::language::english;

/// Words that may come before and after the arithmetic without changing it.
#[rustfmt::skip]
const FILLER: [&str; 48] = [
    "a", "and", "answer", "calculate", "can", "compute", "determine", "do", "does", "equal", "equals", "evaluate",
    "exact", "exactly", "explanation", "expression", "final", "find", "following", "get", "give", "how", "is", "just",
    "me", "much", "no", "number", "numeric", "of", "only", "out", "please", "q", "question", "reply", "result", "s",
    "simplify", "solve", "tell", "the", "to", "value", "what", "with", "work", "you",
];

/// Whole questions in words, and their expressions. `A` and `B` stand for single numbers, because
/// nothing says how far "the square root of 16 plus 9" reaches.
const PHRASES: [(&str, &str); 27] = [
    ("sum of A and B", "A + B"),
    ("add A and B", "A + B"),
    ("add A to B", "B + A"),
    ("subtract A from B", "B - A"),
    ("A subtracted from B", "B - A"),
    ("difference between A and B", "A - B"),
    ("product of A and B", "A * B"),
    ("multiply A by B", "A * B"),
    ("multiply A and B", "A * B"),
    ("divide A by B", "A / B"),
    ("remainder when A is divided by B", "A mod B"),
    ("remainder of A divided by B", "A mod B"),
    ("square root of A", "sqrt(A)"),
    ("cube root of A", "cbrt(A)"),
    ("square of A", "A^2"),
    ("cube of A", "A^3"),
    ("factorial of A", "A!"),
    ("A factorial", "A!"),
    ("half of A", "A / 2"),
    ("twice A", "2 * A"),
    ("absolute value of A", "abs(A)"),
    ("greatest common divisor of A and B", "gcd(A, B)"),
    ("greatest common factor of A and B", "gcd(A, B)"),
    ("gcd of A and B", "gcd(A, B)"),
    ("least common multiple of A and B", "lcm(A, B)"),
    ("lowest common multiple of A and B", "lcm(A, B)"),
    ("lcm of A and B", "lcm(A, B)"),
];

/// The calculator's expression for a question that is plain arithmetic; `None` for any other.
pub(crate) fn from_question(question: &str) -> Option<String> {
    if question.len() > MAX_LENGTH {
        return None;
    }
    let core = without_filler(question);
    // "Add 3 + 5!" may only be excited.
    let exclaims = core.ends_with('!') && core.contains(' ') && question.trim_end().ends_with('!');
    let core = in_digits(core).filter(|_| !exclaims)?;
    let expression =
        if is_plain(&core) { core } else { PHRASES.iter().find_map(|phrase| filled(&core, *phrase))? };
    let symbols = [
        (" plus ", " + "),
        (" minus ", " - "),
        (" times ", " * "),
        (" multiplied by ", " * "),
        (" divided by ", " ÷ "),
    ];
    Some(symbols.iter().fold(expression, |text, (word, symbol)| text.replace(word, symbol)))
}

/// `x`, the operator and `y`, for a question that is one operation on two decimal numbers.
pub(crate) fn binary_operation(question: &str) -> Option<(Number, Operator, Number)> {
    fn operand<'s, 'a>(steps: &'s [Step<'a>]) -> Option<(Number, &'s [Step<'a>])> {
        match steps {
            [Step::Number(literal), ..] if !literal.is_decimal() => None,
            [Step::Number(literal), Step::Negate, rest @ ..] => Some((-&literal.value()?, rest)),
            [Step::Number(literal), rest @ ..] => Some((literal.value()?, rest)),
            _ => None,
        }
    }
    let expression = from_question(question)?;
    let steps = parse(&expression).ok()?.steps;
    let (x, rest) = operand(&steps)?;
    let (y, [Step::Operator(operator)]) = operand(rest)? else { return None };
    Some((x, *operator, y))
}

fn without_filler(question: &str) -> &str {
    let is_filler = |word: &str| FILLER.iter().any(|filler| filler.eq_ignore_ascii_case(word));
    let mut text = question.trim();
    while english::read(text).is_none() {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        text = match bracketed.filter(|(remark, _)| remark.split(' ').all(is_filler)) {
            Some((_, rest)) => rest,
            None if is_filler(&text[..text.len() - rest.len()]) => rest,
            None => break,
        };
        text = text
            .strip_prefix(". ")
            .unwrap_or(text)
            .trim_start_matches(|c: char| c.is_whitespace() || ":,'’?".contains(c));
    }
    loop {
        text = text.trim_end_matches(|c: char| c.is_whitespace() || "?？=:.,_".contains(c));
        let rest = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let word = &text[rest.len()..];
        // "2 + 3 a" has a variable, where "A:" on its own line is a prompt.
        let stands_apart = rest.ends_with(char::is_whitespace)
            && (word.len() > 1 || rest.trim_end_matches(' ').ends_with(['\n', '?']));
        if !(stands_apart && is_filler(word)) {
            return text;
        }
        text = rest;
    }
}

/// `text` with single spaces, and with digits for its number words.
fn in_digits(text: &str) -> Option<String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (mut digits, mut rest) = (String::new(), text.as_str());
    let mut after_number = false;
    while let Some(first) = rest.chars().next() {
        let letters = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        let word = rest[..letters].to_ascii_lowercase();
        let is_operator = word == "minus" && after_number;
        let mut length = letters.max(first.len_utf8());
        if let Some(worded) = english::read(rest).filter(|_| !is_operator) {
            length = worded.length;
            let is_base = ["squared", "cubed", "to ", "raised", "^", "**"]
                .iter()
                .any(|power| rest[length..].trim_start().starts_with(power));
            // Neither "minus two squared" nor "two thirds squared" says what is squared.
            if after_number || (is_base && (worded.value.is_negative() || worded.decimals.is_none())) {
                return None;
            }
            digits += &match worded.decimals {
                Some(_) => worded.value.to_string(),
                None => format!("({})", worded.value),
            };
            after_number = true;
        } else if word == "negative" && rest[letters..].starts_with(' ') && !after_number {
            digits.push('-');
            length += 1;
        } else {
            digits += if letters > 1 { &word } else { &rest[..length] };
            let closes = first.is_numeric()
                || ")!".contains(first)
                || ["squared", "cubed", "pi", "e"].contains(&word.as_str());
            after_number = closes || (after_number && first == ' ');
        }
        rest = &rest[length..];
    }
    Some(digits)
}

/// Whether `text` is an expression that computes, and that has one reading.
fn is_plain(text: &str) -> bool {
    let Ok(program) = parse(text) else { return false };
    let steps = &program.steps;
    let calls = |wanted: fn(Function) -> bool| {
        steps.iter().any(|step| matches!(step, Step::Call(function, _) if wanted(*function)))
    };
    // The answer to "30° + 45°" is in degrees, to "15% + 20%" in percent, and to "3 of 4" anyone's guess.
    let loose_degrees = calls(|function| function == Function::Radians) && !calls(Function::takes_angle);
    let percents = steps.iter().filter(|step| **step == Step::Percent).count();
    let numbers = steps.iter().filter(|step| matches!(step, Step::Number(_))).count();
    let loose_percent =
        percents > 0 && (percents == numbers || !steps.contains(&Step::Operator(Operator::Multiply)));
    let loose_of =
        text.contains(" of ") && percents == 0 && !text.contains(['/', '(']) && !text.contains("power of");
    program.computes() && !(program.doubtful || loose_degrees || loose_percent || loose_of)
}

/// The expression of a phrase, if `text` has its form.
fn filled(text: &str, (form, expression): (&str, &str)) -> Option<String> {
    let (before, after) = form.split_once('A')?;
    let text = text.strip_prefix(before)?;
    let (a, b) = match after.split_once('B') {
        Some((between, _)) => text.split_once(between)?,
        None => (text.strip_suffix(after)?, "0"),
    };
    let operand = |text: &str| {
        let program = parse(text).ok().filter(|program| !program.doubtful)?;
        match program.steps[..] {
            [Step::Number(_)] => Some(text.to_owned()),
            [Step::Number(_), Step::Negate] => Some(format!("({text})")),
            [Step::Number(_), Step::Number(_), Step::Operator(Operator::Divide)] if !text.contains(' ') => {
                Some(format!("({text})"))
            }
            _ => None,
        }
    };
    let (a, b) = (operand(a)?, operand(b)?);
    let fill = |c: char| match c {
        'A' => a.clone(),
        'B' => b.clone(),
        c => c.to_string(),
    };
    let expression: String = expression.chars().map(fill).collect();
    // Some take a difference to have a sign, and some do not.
    let is_doubtful = form.starts_with("difference") && calculate(&expression).ok()?.value().is_negative();
    (!is_doubtful).then_some(expression)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_arithmetic_is_read_in_symbols_and_words() {
        for (question, expression) in [
            ("What is 347 × 82?", "347 × 82"),
            ("7 - 9 =", "7 - 9"),
            ("7-9=?", "7-9"),
            ("  7   -\t9   =  ", "7 - 9"),
            ("\n\nQ: What is 95 times 45?\n\nA:", "95 * 45"),
            ("What's (9 + 8) * 2? Reply with just the number.", "(9 + 8) * 2"),
            ("Compute the following (no explanation):\n  .5 + 66.15", ".5 + 66.15"),
            ("ninety-nine plus one", "99 + 1"),
            ("Seven Minus Nine equals", "7 - 9"),
            ("minus two minus minus forty-two =", "-2 - -42"),
            ("How much is a hundred divided by negative 4?", "100 ÷ -4"),
            ("What is two thirds of nine?", "(2/3) of 9"),
            ("What is 2 to the power of ten?", "2 to the power of 10"),
            ("What is 15% of 240?", "15% of 240"),
            ("What is 5!?", "5!"),
            ("the square root of 144", "sqrt(144)"),
            ("What is the square of -3?", "(-3)^2"),
            ("Subtract 9 from one hundred and five.", "105 - 9"),
            ("What is the remainder when 17 is divided by 5?", "17 mod 5"),
            ("Find the greatest common divisor of 1,200 and 18.", "gcd(1,200, 18)"),
            ("log 2(71)=", "log 2(71)"),
            ("sin(30°)=", "sin(30°)"),
            ("e^(iπ)+1=", "e^(iπ)+1"),
        ] {
            assert_eq!(from_question(question).as_deref(), Some(expression), "{question:?}");
        }
    }

    #[test]
    fn anything_else_is_declined() {
        for question in [
            "",
            "What is 5?",
            "Tom has 3 apples and buys 4 more. How many has he?",
            "What is 101 + 11 in binary?",
            "What is 10 / 3, rounded to 2 decimal places?",
            "Solve 2x + 3 = 7",
            "What is 2 + 3 a?",
            "3 + ? = 7",
            "Is 2 + 2 = 5?",
            "What is the square root of 16 plus 9?",
            "What is the difference between 3 and 10?",
            "minus two squared",
            "five one hundred plus one",
            "6/2(1+2)",
            "3/4 / 1/2",
            "2 + 7 mod 3",
            "200 + 15%",
            "30° + 45°",
            "What is 3 of 4?",
            "Calculate 3 + 5!",
            "1,5 + 2",
            "the square root of 144;",
            "the square of 1,5",
            "2 + 3 # of 7",
            "x = 2 + 3",
        ] {
            assert_eq!(from_question(question), None, "{question:?}");
        }
    }
}
