//! Questions of the form `x op y`.

use crate::number::Number;
use crate::number::language::english;
use crate::operations::plain::number_json;
use crate::operations::shape::whole_digits;
use crate::operations::{Notation, Operator, Tags};

/// "What is 99 + 1?" or "What is ninety-nine plus one?".
pub(crate) fn question(x: i64, operator: &Operator, y: i64, notation: Notation) -> String {
    let operand = |n: i64| match notation {
        Notation::Digits if n < 0 => format!("({n})"),
        Notation::Digits => n.to_string(),
        // "Minus three mod five" could be read in two ways.
        Notation::Words => english::spell(&n.into()).unwrap_or_default().replacen("minus", "negative", 1),
    };
    format!("What is {} {} {}?", operand(x), spelling(operator, notation), operand(y))
}

pub(super) fn spelling(operator: &Operator, notation: Notation) -> &str {
    let (sign, word) = match operator {
        Operator::Add => ("+", "plus"),
        Operator::Sub => ("-", "minus"),
        Operator::Mul => ("*", "times"),
        Operator::Div => ("/", "divided by"),
        Operator::Mod => ("mod", "modulo"),
        Operator::Other(name) => (&**name, &**name),
    };
    if notation == Notation::Digits { sign } else { word }
}

/// The exact result, if there is one. A remainder takes the divisor's sign.
pub(crate) fn apply(x: &Number, operator: &Operator, y: &Number) -> Option<Number> {
    match operator {
        Operator::Add => Some(x + y),
        Operator::Sub => Some(x - y),
        Operator::Mul => Some(x * y),
        Operator::Div => x.checked_div(y),
        Operator::Mod => Some(x - &(y * &Number::from_ratio(x.checked_div(y)?.ratio().floor()))),
        Operator::Other(_) => None,
    }
}

/// The tags that reports know, and then the text tags `more`.
pub(super) fn tags(
    x: &Number,
    operator: &Operator,
    y: &Number,
    notation: Notation,
    more: &[(&str, &str)],
) -> Tags {
    let quoted = |text: &str| format!("\"{text}\"");
    let known = [
        ("operator", quoted(operator.name())),
        ("x", number_json(x)),
        ("y", number_json(y)),
        ("x_digits", whole_digits(x).to_string()),
        ("y_digits", whole_digits(y).to_string()),
        ("notation", quoted(notation.name())),
    ];
    Tags::from_json(known.into_iter().chain(more.iter().map(|(name, text)| (*name, quoted(text)))))
}
