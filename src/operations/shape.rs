//! What kind of question this is: from its tags where it has them, and else from its text.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Tags;
use crate::calculator;
use crate::number::Number;

/// An operation's operator, operands and form, as far as they are known.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Shape {
    pub(crate) operator: Option<Operator>,
    pub(crate) x: Option<Number>,
    pub(crate) y: Option<Number>,
    /// Before the decimal point.
    pub(crate) x_digits: Option<u32>,
    pub(crate) y_digits: Option<u32>,
    /// `digits`, `words`, or whatever else its tag says.
    pub(crate) notation: Option<String>,
    /// `original` or `perturbed`. Only a tag gives it.
    pub(crate) variant: Option<String>,
    /// What the forms of one problem share. Only a tag gives it.
    pub(crate) pair: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    /// Any other value of the `operator` tag, such as `sqrt`.
    Other(String),
}

/// How a question spells its numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Notation {
    /// 99 + 1
    Digits,
    /// ninety-nine plus one
    Words,
}

impl Operator {
    /// The five that tables are made of.
    pub(crate) const BASIC: [Self; 5] = [Self::Add, Self::Sub, Self::Mul, Self::Div, Self::Mod];

    /// The value of the `operator` tag.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul => "mul",
            Self::Div => "div",
            Self::Mod => "mod",
            Self::Other(name) => name,
        }
    }

    /// The operator that a tag names, by its name, its sign or its word.
    pub(crate) fn named(name: &str) -> Self {
        match name.trim() {
            "add" | "addition" | "plus" | "+" => Self::Add,
            "sub" | "subtract" | "subtraction" | "minus" | "-" | "−" | "–" => Self::Sub,
            "mul" | "multiply" | "multiplication" | "times" | "multiplied by" | "*" | "×" | "·" | "x" => {
                Self::Mul
            }
            "div" | "divide" | "division" | "divided by" | "/" | "÷" => Self::Div,
            "mod" | "modulo" | "remainder" | "%" => Self::Mod,
            name => Self::Other(name.into()),
        }
    }
}

impl Notation {
    /// The value of the `notation` tag.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Digits => "digits",
            Self::Words => "words",
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct KnownTags<'a> {
    operator: Option<&'a RawValue>,
    x: Option<&'a RawValue>,
    y: Option<&'a RawValue>,
    x_digits: Option<&'a RawValue>,
    y_digits: Option<&'a RawValue>,
    notation: Option<&'a RawValue>,
    variant: Option<&'a RawValue>,
    pair: Option<&'a RawValue>,
}

/// A tag's value as text, so that `7` and `"7"` are the same.
fn text(tag: Option<&RawValue>) -> Option<Cow<'_, str>> {
    let json = tag?.get();
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if inside.contains('\\') => serde_json::from_str::<String>(json).ok().map(Cow::from),
        inside => Some(inside.unwrap_or(json).into()),
    }
}

impl Shape {
    /// What a tag says stands, even if it is of no use: `"x": "0xFF"` leaves `x` unknown.
    pub(crate) fn of(question: &str, tags: &Tags) -> Self {
        let tags: KnownTags =
            tags.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let is_untagged = [tags.operator, tags.x, tags.y, tags.notation].iter().any(Option::is_none);
        let parsed = is_untagged.then(|| basic_operation(question)).flatten();
        let notation = match text(tags.notation) {
            Some(name) if ["digits", "words"].contains(&&*name.to_lowercase()) => Some(name.to_lowercase()),
            Some(name) => Some(name.into()),
            None if question.contains(|c: char| c.is_ascii_digit()) => Some(Notation::Digits.name().into()),
            None => parsed.is_some().then(|| Notation::Words.name().into()),
        };
        let (operator, x, y) =
            parsed.map_or_else(Default::default, |(x, operator, y)| (Some(operator), Some(x), Some(y)));
        let number = |tag, inferred| text(tag).map_or(inferred, |tag| Number::parse(tag.trim()));
        let (x, y) = (number(tags.x, x), number(tags.y, y));
        let digits = |tag, operand: &Option<Number>| {
            let inferred = operand.as_ref().map(|operand| i64::from(whole_digits(operand)).into());
            u32::try_from(number(tag, inferred)?.to_i64()?).ok()
        };
        Self {
            operator: text(tags.operator).map(|name| Operator::named(&name)).or(operator),
            x_digits: digits(tags.x_digits, &x),
            y_digits: digits(tags.y_digits, &y),
            x,
            y,
            notation,
            variant: text(tags.variant).map(Cow::into_owned),
            pair: text(tags.pair).map(Cow::into_owned),
        }
    }

    /// The tag `name` as text: from here if it is one that is inferred, and else from `tags`.
    pub(crate) fn tag(&self, name: &str, tags: &Tags) -> Option<String> {
        let known = match name {
            "operator" => self.operator.as_ref().map(|operator| operator.name().into()),
            "x" => self.x.as_ref().map(Number::to_string),
            "y" => self.y.as_ref().map(Number::to_string),
            "x_digits" => self.x_digits.map(|digits| digits.to_string()),
            "y_digits" => self.y_digits.map(|digits| digits.to_string()),
            "notation" => self.notation.clone(),
            _ => None,
        };
        known.or_else(|| tags.text(name))
    }
}

/// The parts of a question that applies one of the five operators to two numbers.
fn basic_operation(question: &str) -> Option<(Number, Operator, Number)> {
    let (x, operator, y) = calculator::binary_operation(question)?;
    let operator = match operator {
        calculator::Operator::Add => Operator::Add,
        calculator::Operator::Subtract => Operator::Sub,
        calculator::Operator::Multiply => Operator::Mul,
        calculator::Operator::Divide => Operator::Div,
        calculator::Operator::Modulo => Operator::Mod,
        calculator::Operator::FloorDivide | calculator::Operator::Power => return None,
    };
    Some((x, operator, y))
}

/// How many digits `number` has before its decimal point.
pub(super) fn whole_digits(number: &Number) -> u32 {
    match number.to_i64() {
        Some(small) => small.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1),
        None => number.ratio().to_integer().magnitude().to_string().len() as u32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(question: &str, tags: &str) -> String {
        let shape = Shape::of(question, &serde_json::from_str(tags).unwrap());
        let parts = [
            shape.x.map(|x| x.to_string()),
            shape.operator.map(|operator| operator.name().into()),
            shape.y.map(|y| y.to_string()),
            shape.x_digits.zip(shape.y_digits).map(|(x, y)| format!("{x}x{y}")),
            shape.notation,
            shape.variant,
            shape.pair,
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_question_with_two_operands_shows_its_shape() {
        for (question, expected) in [
            ("What is 347 × 82?", "347 mul 82 3x2 digits"),
            ("Please calculate 347 × 82", "347 mul 82 3x2 digits"),
            ("Subtract 9 from 105.", "105 sub 9 3x1 digits"),
            ("What is 1234,567 + 1?", "digits"),
            ("0x10 + 0x20", "digits"),
            ("7 - 9 =", "7 sub 9 1x1 digits"),
            ("-23.5-(-0.43)=", "-23.5 sub -0.43 2x1 digits"),
            ("Calculate: 1,234 divided by 2.", "1234 div 2 4x1 digits"),
            ("17 % 5 = ?", "17 mod 5 2x1 digits"),
            ("What is ninety-nine plus one?", "99 add 1 2x1 words"),
            ("What is one hundred minus negative two?", "100 sub -2 3x1 words"),
            ("What is (9 + 8) * 2?", "digits"),
            ("2**3", "digits"),
            ("What is 15% of 240?", "digits"),
            ("0x10", "digits"),
            ("What is love?", ""),
        ] {
            assert_eq!(summary(question, "null"), expected, "{question}");
        }
    }

    #[test]
    fn tags_come_before_the_text() {
        let tags = r#"{"operator": "+", "x": "12345678901234567890", "y_digits": 4, "variant": "original", "pair": 7}"#;
        assert_eq!(summary("1 - 2", tags), "12345678901234567890 add 2 20x4 digits original 7");
        assert_eq!(summary("sqrt(50)", r#"{"operator": "sqrt", "x": 50, "y": null}"#), "50 sqrt digits");
        assert_eq!(summary("10 + 11", r#"{"notation": "hex", "x": "0x10"}"#), "add 11 hex");
    }
}
