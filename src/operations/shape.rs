//! What kind of question this is: from its tags where it has them, and else from its text.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Tags;
use crate::number::{Number, words};

/// An operation's operator, operands and form, as far as they are known.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Shape {
    pub(crate) operator: Option<Operator>,
    pub(crate) x: Option<Number>,
    pub(crate) y: Option<Number>,
    /// Before the decimal point.
    pub(crate) x_digits: Option<u32>,
    pub(crate) y_digits: Option<u32>,
    pub(crate) notation: Option<Notation>,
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub(crate) enum Notation {
    /// 99 + 1
    Digits,
    /// ninety-nine plus one
    Words,
}

/// How questions write each operator. A spelling comes before any that it starts with.
const SPELLINGS: &[(&str, Operator)] = &[
    ("+", Operator::Add),
    ("-", Operator::Sub),
    ("*", Operator::Mul),
    ("/", Operator::Div),
    ("%", Operator::Mod),
    ("×", Operator::Mul),
    ("÷", Operator::Div),
    ("−", Operator::Sub),
    ("–", Operator::Sub),
    ("·", Operator::Mul),
    ("x", Operator::Mul),
    ("plus", Operator::Add),
    ("minus", Operator::Sub),
    ("times", Operator::Mul),
    ("multiplied by", Operator::Mul),
    ("divided by", Operator::Div),
    ("modulo", Operator::Mod),
    ("mod", Operator::Mod),
];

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
            "add" | "addition" => Self::Add,
            "sub" | "subtract" | "subtraction" => Self::Sub,
            "mul" | "multiply" | "multiplication" => Self::Mul,
            "div" | "divide" | "division" => Self::Div,
            "remainder" => Self::Mod,
            name => match SPELLINGS.iter().find(|(spelling, _)| *spelling == name) {
                Some((_, operator)) => operator.clone(),
                None => Self::Other(name.into()),
            },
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
    pub(crate) fn of(question: &str, tags: &Tags) -> Self {
        let tags: KnownTags =
            tags.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let number = |tag| Number::parse(text(tag)?.trim());
        let count = |tag| u32::try_from(number(tag)?.to_i64()?).ok();
        let mut shape = Self {
            operator: text(tags.operator).map(|name| Operator::named(&name)),
            x: number(tags.x),
            y: number(tags.y),
            x_digits: count(tags.x_digits),
            y_digits: count(tags.y_digits),
            notation: text(tags.notation).and_then(|name| clap::ValueEnum::from_str(&name, true).ok()),
            variant: text(tags.variant).map(Cow::into_owned),
            pair: text(tags.pair).map(Cow::into_owned),
        };
        if shape.operator.is_none() || shape.x.is_none() || shape.y.is_none() || shape.notation.is_none() {
            shape.infer(question);
        }
        shape.x_digits = shape.x_digits.or_else(|| shape.x.as_ref().map(whole_digits));
        shape.y_digits = shape.y_digits.or_else(|| shape.y.as_ref().map(whole_digits));
        shape
    }

    fn infer(&mut self, question: &str) {
        let mut notation = question.contains(|c: char| c.is_ascii_digit()).then_some(Notation::Digits);
        let bare = without_phrasing(question);
        let parts = match notation {
            Some(_) => in_digits(bare),
            None => in_words(bare).inspect(|_| notation = Some(Notation::Words)),
        };
        self.notation = self.notation.or(notation);
        if let Some((x, operator, y)) = parts {
            self.operator.get_or_insert(operator);
            self.x.get_or_insert(x);
            self.y.get_or_insert(y);
        }
    }
}

/// How many digits `number` has before its decimal point.
pub(super) fn whole_digits(number: &Number) -> u32 {
    match number.to_i64() {
        Some(small) => small.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1),
        None => number.ratio().to_integer().magnitude().to_string().len() as u32,
    }
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(word))
        .map(|(_, rest)| rest)
}

/// `7 - 9` for `What is 7 - 9?`.
fn without_phrasing(question: &str) -> &str {
    let openings = ["what is", "what's", "how much is", "calculate", "compute", "evaluate", "solve", "find"];
    let text = question.trim_start();
    let text = openings.iter().find_map(|opening| strip_word(text, opening)).unwrap_or(text);
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, ':' | '?' | '='));
    let text = text.strip_suffix('.').unwrap_or(text);
    [" equals", " is"].iter().find_map(|ending| text.strip_suffix(ending)).unwrap_or(text)
}

fn leading_operator(text: &str) -> Option<(Operator, &str)> {
    SPELLINGS
        .iter()
        .find_map(|(spelling, operator)| strip_word(text, spelling).map(|rest| (operator.clone(), rest)))
}

fn in_digits(text: &str) -> Option<(Number, Operator, Number)> {
    let (x, rest) = leading_operand(text).filter(|_| !text.starts_with("0x"))?;
    let (operator, rest) = leading_operator(rest)?;
    let (y, rest) = leading_operand(rest.trim_start())?;
    rest.is_empty().then_some((x, operator, y))
}

/// Reads `1,234.5`, `-4` or `(-4)`, and the spaces after it.
fn leading_operand(text: &str) -> Option<(Number, &str)> {
    let inside = text.strip_prefix('(').map(str::trim_start);
    let signed = inside.unwrap_or(text);
    let unsigned = signed.strip_prefix(['-', '−']).unwrap_or(signed);
    let length =
        unsigned.find(|c: char| !c.is_ascii_digit() && !matches!(c, '.' | ',')).unwrap_or(unsigned.len());
    let (digits, rest) = unsigned.split_at(length);
    let number = if digits.contains(',') {
        let whole = digits.split('.').next()?;
        let in_threes = whole.contains(',') && whole.split(',').skip(1).all(|group| group.len() == 3);
        Number::parse(&digits.replace(',', "")).filter(|_| in_threes)?
    } else {
        Number::parse(digits)?
    };
    let rest = if inside.is_some() { rest.trim_start().strip_prefix(')')? } else { rest };
    Some((if unsigned.len() < signed.len() { -&number } else { number }, rest.trim_start()))
}

fn in_words(text: &str) -> Option<(Number, Operator, Number)> {
    let x = words::read(text)?;
    let (operator, rest) = leading_operator(text[x.length..].trim_start())?;
    let y = words::read(rest.trim_start())?;
    (y.length == rest.trim_start().len()).then_some((x.value, operator, y.value))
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
            shape.notation.map(|notation| notation.name().into()),
            shape.variant,
            shape.pair,
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_question_with_two_operands_shows_its_shape() {
        for (question, expected) in [
            ("What is 347 × 82?", "347 mul 82 3x2 digits"),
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
    }
}
