//! Number words that add up and multiply by powers of ten, read from a language's tables.

use super::{NumberWords, Worded, after, entries, is_letter, is_unspaced};
use crate::number::Number;
use crate::number::lexer::{Grouping, Literal};

/// The most words in one number.
const MAX_WORDS: usize = 100;

/// A language's number words. Forms of one word are separated by `/`.
pub(super) struct Numerals {
    /// The first word's value, the step from one word to the next, and the words.
    pub(super) values: &'static [(i64, i64, &'static str)],
    /// Words that multiply what comes before them, with their powers of ten.
    pub(super) scales: &'static [(u32, &'static str)],
    /// Words that may join the parts of a number.
    pub(super) and: &'static str,
    /// Words for the decimal mark.
    pub(super) point: &'static str,
    /// Words between a denominator and the numerator after it.
    pub(super) under: &'static str,
    /// Words that start like a scale word and are none.
    pub(super) units: &'static str,
    pub(super) order: Order,
}

#[derive(PartialEq)]
pub(super) enum Order {
    /// Larger parts come first.
    Falling,
    /// The same, but units come before tens: "drei und zwanzig".
    UnitsFirst,
    /// The same, but a last digit takes the next lower place: 一百五 is 150.
    Clipped,
}

enum Word {
    Value(i64),
    Scale(u32),
}

/// The parts of a number so far, the largest first.
#[derive(Clone, Default)]
struct Sum {
    parts: Vec<Number>,
    /// The next part must be below this.
    room: i64,
}

impl Sum {
    fn total(&self) -> Number {
        self.parts.iter().fold(Number::ZERO, |sum, part| &sum + part)
    }

    fn add(&mut self, value: i64) {
        self.parts.push(value.into());
        self.room = match value {
            100.. if value % 100 == 0 => 100,
            20.. if value % 10 == 0 => 10,
            _ => 0,
        };
    }

    /// Multiplies the parts that are smaller than the scale, or 1 if there are none.
    fn multiply(&mut self, power: u32) -> Option<()> {
        let scale = Number::power_of_ten(power.into());
        let smaller = self.parts.split_off(self.parts.partition_point(|part| *part >= scale));
        let count = if smaller.is_empty() { 1.into() } else { Self { parts: smaller, room: 0 }.total() };
        let part = &count * &scale;
        self.parts.last().is_none_or(|larger| part < *larger).then_some(())?;
        self.parts.push(part);
        self.room = 10i64.saturating_pow(power);
        Some(())
    }
}

fn skip_space(text: &str) -> &str {
    text.strip_prefix([' ', '\u{a0}', '-', '‑']).unwrap_or(text)
}

/// What follows the longest of `words` at the start of `text`.
fn after_any<'t>(text: &'t str, words: &str) -> Option<&'t str> {
    entries(words)
        .flat_map(|word| word.split('/'))
        .filter_map(|form| after(text, form))
        .min_by_key(|rest| rest.len())
}

impl Numerals {
    /// The first form of the word for `value`, if one word has it.
    pub(super) fn name(&self, value: u16) -> Option<&'static str> {
        let mut words = self.values.iter().flat_map(|(first, step, words)| {
            (0..).map(move |index| first + step * index).zip(entries(words))
        });
        words.find(|(own, _)| *own == i64::from(value))?.1.split('/').next()
    }

    /// The same for a value that is known to have one.
    pub(super) fn word_for(&self, value: u16) -> &'static str {
        self.name(value).unwrap_or_default()
    }

    fn word<'t>(&self, text: &'t str) -> Option<(Word, &'t str)> {
        let values = self.values.iter().flat_map(|(first, step, words)| {
            (0..).zip(entries(words)).map(move |(index, word)| (Word::Value(first + step * index), word))
        });
        let scales = self.scales.iter().map(|(power, word)| (Word::Scale(*power), *word));
        let found =
            values.chain(scales).filter_map(|(meaning, word)| Some((meaning, after_any(text, word)?)));
        found.min_by_key(|(_, rest)| rest.len()).filter(|_| after_any(text, self.units).is_none())
    }

    /// Reads on from `sum` for as long as the words fit, and gives the last place where a word ends.
    fn whole<'t>(&self, mut sum: Sum, mut rest: &'t str) -> Option<(Number, &'t str)> {
        let mut read = None;
        for _ in 0..MAX_WORDS {
            let is_first = sum.parts.is_empty();
            let text = if is_first { rest } else { skip_space(rest) };
            let joined = after_any(text, self.and).filter(|_| !is_first).map(skip_space);
            // Digits go on from a scale word only where no space parts them: 3万5000.
            let digits = Literal::decimal(rest, Grouping::Commas).filter(|_| sum.room >= 100);
            let digits =
                digits.and_then(|(digits, rest)| Some((Word::Value(digits.value()?.to_i64()?), rest)));
            let word = joined.and_then(|text| self.word(text));
            let (is_joined, is_worded) = (word.is_some(), digits.is_none());
            let Some((word, after)) = word.or(digits).or_else(|| self.word(text)) else { break };
            let mut place = 1;
            match word {
                Word::Value(value) if is_first => sum.add(value),
                Word::Value(value) if (1..sum.room).contains(&value) => {
                    let is_clipped = self.order == Order::Clipped && is_worded && !is_joined && value < 10;
                    place = if is_clipped && sum.room < i64::MAX { sum.room / 10 } else { 1 };
                    sum.add(value);
                }
                Word::Value(tens @ 20..100)
                    if self.order == Order::UnitsFirst && is_joined && tens % 10 == 0 =>
                {
                    let Some(units @ 1..10) = sum.parts.pop().and_then(|units| units.to_i64()) else { break };
                    sum.add(tens + units);
                }
                // "Millions" alone is no number.
                Word::Scale(power) if !is_joined && (power <= 3 || !is_first) => {
                    let Some(()) = sum.multiply(power) else { break };
                }
                _ => break,
            }
            rest = after;
            if !rest.starts_with(is_letter) || text.starts_with(is_unspaced) {
                let raised = sum.parts.last().map_or(Number::ZERO, |last| last * &(place - 1).into());
                read = Some((&sum.total() + &raised, rest));
            }
        }
        read
    }

    /// Takes in the decimals after `whole`, or the numerator that goes over it.
    fn with_parts(&self, text: &str, (whole, rest): (Number, &str)) -> Worded {
        let worded =
            |value, decimals, rest: &str| Worded { value, decimals, length: text.len() - rest.len() };
        let above =
            after_any(rest, self.under).and_then(|above| match Literal::decimal(above, Grouping::Commas) {
                Some((digits, rest)) => Some((digits.value()?, rest)),
                None => self.whole(Sum::default(), above),
            });
        if let Some((above, rest)) = above {
            // 百分之五 is 5%, which counts as 5.
            let is_percent = text.starts_with("百分");
            if let Some(value) = if is_percent { Some(above) } else { above.checked_div(&whole) } {
                return worded(value, None, rest);
            }
        }
        let (mut digits, mut end) = (String::new(), rest);
        let mut next = after_any(skip_space(rest), self.point).map(skip_space);
        while let Some((group, rest)) = next.and_then(|text| match self.word(text)? {
            (Word::Value(0), rest) => Some((Number::ZERO, rest)),
            _ => self.whole(Sum::default(), text),
        }) {
            digits += &group.to_string();
            (end, next) = (rest, Some(skip_space(rest)).filter(|_| digits.len() < MAX_WORDS));
        }
        let part = Number::parse(&format!("0.{digits}")).unwrap_or(Number::ZERO);
        let value = &whole + &part;
        let decimals = value.decimal_places().map(|places| places.max(digits.len() as u32));
        worded(value, decimals, end)
    }
}

impl NumberWords for Numerals {
    fn read(&self, text: &str) -> Option<Worded> {
        Some(self.with_parts(text, self.whole(Sum::default(), text)?))
    }

    fn scale(&self, digits: &Number, rest: &str) -> Option<Worded> {
        if after_any(rest, self.under).is_some() {
            return Some(self.with_parts(rest, (digits.clone(), rest))).filter(|worded| worded.length > 0);
        }
        let text = rest.strip_prefix([' ', '\u{a0}']).unwrap_or(rest);
        let (Word::Scale(power), after) = self.word(text)? else { return None };
        // In French, "50 cents" is money.
        let is_scale = text.starts_with(is_unspaced) || (power >= 3 && !after.starts_with(is_letter));
        is_scale.then_some(())?;
        let sum = Sum {
            parts: vec![digits * &Number::power_of_ten(power.into())],
            room: 10i64.saturating_pow(power),
        };
        let (value, end) = self.whole(sum.clone(), after).unwrap_or((sum.total(), after));
        Some(Worded { decimals: value.decimal_places(), value, length: rest.len() - end.len() })
    }
}
