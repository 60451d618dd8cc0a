//! The form in which a question asks for its answer: rounded, as a percentage, or in millions.

use super::token::{Kind, Place, Token};
use super::tokenize::tokens;
use crate::number::Number;
use crate::number::language::{Cue, Locale, english};
use crate::number::lexer::ascii_digits;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Form {
    pub(crate) rounding: Option<Rounding>,
    pub(crate) is_percentage: bool,
    /// The million of "in millions".
    pub(crate) scale: Option<Number>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    /// Decimal places, where -1 is the tens.
    Places(i64),
    Significant(i64),
}

/// The most places that a question is believed to ask for.
const MAX_PLACES: i64 = 1000;

/// What may follow "nearest", and its decimal place. A number or a scale word may follow too.
#[rustfmt::skip]
const NEAREST: [(&str, i64); 10] = [
    ("whole", 0), ("integer", 0), ("unit", 0), ("dollar", 0), ("percent", 0), ("tenth", 1), ("hundredth", 2),
    ("cent", 2), ("penny", 2), ("thousandth", 3),
];

impl Rounding {
    /// The decimal place at which `value` is to be rounded.
    pub(crate) fn places(self, value: &Number) -> i64 {
        match self {
            Self::Places(places) => places,
            Self::Significant(digits) => digits - 1 - value.order_of_magnitude(),
        }
    }
}

impl Form {
    /// `language` is the question's tag of that name.
    pub(crate) fn asked_by(question: &str, language: Option<&str>) -> Self {
        let text = ascii_digits(question);
        let locale = Locale::of(language, &text, "");
        Self::of(&tokens(&text, locale), locale)
    }

    pub(super) fn of(tokens: &[Token<'_>], locale: Locale) -> Self {
        // The last of each counts, since a table or a passage comes before its question.
        let backwards = || (0..tokens.len()).rev().map(|index| Place::new(tokens, index));
        let is_percentage =
            backwards().any(|word| word.kind().is(Cue::Percent) && !word.before(1).is_number());
        Self {
            rounding: backwards().find_map(|place| nearest(place).or_else(|| digits(place))),
            is_percentage,
            scale: backwards().find_map(|place| scale(place, locale)),
        }
    }
}

/// "to 2 decimal places", "3 significant figures".
fn digits(number: Place<'_, '_>) -> Option<Rounding> {
    let count = number.kind().number()?.size()?.to_i64().filter(|count| *count <= MAX_PLACES)?;
    let rounding = match number.unit() {
        unit if unit.is(Cue::Places) => Rounding::Places(count),
        unit if unit.is(Cue::Significant) && count > 0 => Rounding::Significant(count),
        _ => return None,
    };
    // "Numbers with 2 decimal places" asks for nothing, and "at least 2" for no one rounding.
    let mut earlier = (1..=20).map(|steps| number.before(steps)).take_while(|kind| !kind.ends_sentence());
    let is_asked = matches!(number.before(1), Kind::Open(_))
        || earlier.any(|kind| kind.is_any(&[Cue::Round, Cue::Answer]));
    (is_asked && !number.before(1).spells("at least")).then_some(rounding)
}

/// "nearest tenth", "nearest 0.01", "nearest thousand".
fn nearest(word: Place<'_, '_>) -> Option<Rounding> {
    match word.kind().word()?.to_lowercase().replace('-', " ").as_str() {
        "nearest ten thousandth" => return Some(Rounding::Places(4)),
        "nearest hundred thousandth" => return Some(Rounding::Places(5)),
        "nearest" => {}
        _ => return None,
    }
    let next = word.after(1);
    let places = match next {
        Kind::Number(step) => {
            let step = step.size()?;
            let order = step.order_of_magnitude();
            (step == Number::power_of_ten(order)).then_some(-order)?
        }
        _ => {
            let listed = NEAREST.iter().find(|(name, _)| next.spells(name)).map(|(_, places)| *places);
            listed.or_else(|| Some(-i64::from(english::scale(next.word()?)?)))?
        }
    };
    Some(Rounding::Places(places))
}

/// "in USD millions", "how many thousand", "多少万".
fn scale(word: Place<'_, '_>, locale: Locale) -> Option<Number> {
    let name = word.kind().word()?;
    let in_english =
        english::scale(name.trim_end_matches('s')).map(|power| Number::power_of_ten(power.into()));
    let scale = in_english.or_else(|| Some(locale.scale(|| Some(1.into()), name)?.value))?;
    let is_asked = (1..=2).map(|steps| word.before(steps)).any(|kind| {
        kind.is(Cue::HowMany)
            || kind.spells("in")
            || kind.spells("en")
            || kind.spells("в")
            || matches!(kind, Kind::Open(_))
    });
    (is_asked && scale >= 1000.into()).then_some(scale)
}

#[cfg(test)]
mod tests {
    use super::Rounding::*;
    use super::*;

    #[test]
    fn a_rounding_is_read_where_it_is_asked_for() {
        for (question, rounding) in [
            ("What is 10 / 3 to one decimal place?", Some(Places(1))),
            ("Divide 2 by 3. Give your answer with 4 digits after the decimal point.", Some(Places(4))),
            ("What is 2 / 3 (2 d.p.)?", Some(Places(2))),
            ("Solve to a maximum of 12 significant digits: 1.2 * 3.4", Some(Significant(12))),
            ("Round 58 / 9 to the nearest whole number.", Some(Places(0))),
            ("What does it cost, to the nearest cent?", Some(Places(2))),
            ("Round 1.23456 to the nearest ten-thousandth.", Some(Places(4))),
            ("Round 1.23456 to the nearest 0.01.", Some(Places(2))),
            ("Round 1234 to the nearest ten.", Some(Places(-1))),
            ("Round 1234 to the nearest thousand.", Some(Places(-3))),
            ("Runde 2 / 3 auf zwei Nachkommastellen.", Some(Places(2))),
            ("2除以3是多少？保留两位小数。", Some(Places(2))),
            ("Round 1234 to the nearest 5.", None),
            ("The nearest shop is 3 km away. How far is the round trip?", None),
            ("Both have 2 decimal places: what is 0.12 × 0.16?", None),
            ("Give 2 / 3 to at least 3 decimal places.", None),
        ] {
            assert_eq!(Form::asked_by(question, None).rounding, rounding, "{question}");
        }
    }

    #[test]
    fn a_scale_is_read_where_it_is_asked_for() {
        for (question, scale) in [
            ("What is the total, in USD millions?", Some(1_000_000)),
            ("What were the sales ($ billions)?", Some(1_000_000_000)),
            ("How many thousand seats are there?", Some(1000)),
            ("Wie hoch ist der Umsatz in Millionen Euro?", Some(1_000_000)),
            ("一共是多少万元？", Some(10_000)),
            ("A city of 2.5 million doubles. How many people live there?", None),
            ("Thousands came. Round 4567 to the nearest thousand.", None),
        ] {
            assert_eq!(Form::asked_by(question, None).scale, scale.map(Number::from), "{question}");
        }
    }
}
