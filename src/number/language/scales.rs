//! Scale words of languages whose other number words are not known: `2.5 lakh`, `3 juta`, `7만 5천`.

use std::sync::LazyLock;

use super::{Worded, after, entries, fold, is_letter};
use crate::number::Number;
use crate::number::lexer::{Grouping, Literal};

/// By their powers of ten. None of them is a common word in another language.
#[rustfmt::skip]
const SCALES: [(i64, &str); 9] = [
    (2, "백"),
    (3, "천, ribu, mila, duizend, tysiąc, tysiące, tysięcy, nghìn, ngàn, हज़ार, हजार, হাজার, พัน, ألف, آلاف"),
    (4, "만, หมื่น"),
    (5, "lakh, lakhs, लाख, লাখ, লক্ষ, แสน"),
    (6, "백만, juta, milhão, milhões, milione, milioni, miljoen, milion, miliony, milionów, milyon, triệu, ล้าน, \
        مليون, ملايين"),
    (7, "천만, crore, crores, करोड़, কোটি"),
    (8, "억"),
    (9, "miliar, milyar, bilhão, bilhões, miliardo, miliardi, miljard, miliard, tỷ, مليار"),
    (12, "triliun"),
];

/// The most scale words in one number.
const MAX_PARTS: usize = 6;

/// The power of ten of the scale word that starts `text`, and what follows that word.
fn scale(text: &str) -> Option<(i64, &str)> {
    static WORDS: LazyLock<Vec<(i64, &str)>> = LazyLock::new(|| {
        SCALES.iter().flat_map(|(power, words)| entries(words).map(|word| (*power, word))).collect()
    });
    let text = text.strip_prefix([' ', '\u{a0}']).unwrap_or(text);
    let first = fold(text.chars().next()?);
    let (power, rest) = WORDS
        .iter()
        .filter(|(_, word)| word.starts_with(first))
        .filter_map(|(power, word)| Some((*power, after(text, word)?)))
        .min_by_key(|(_, rest)| rest.len())?;
    // Korean and Thai join the unit to the number.
    let is_joined = text.starts_with(|c| matches!(c, '가'..='힣' | 'ก'..='๛'));
    (is_joined || !rest.starts_with(is_letter)).then_some((power, rest))
}

pub(super) fn starts(text: &str) -> bool {
    scale(text).is_some()
}

/// What the scale word at the start of `text` makes of `digits`, with any smaller parts after it.
pub(super) fn read(digits: &Number, text: &str) -> Option<Worded> {
    let (mut power, mut rest) = scale(text)?;
    let mut value = digits * &Number::power_of_ten(power);
    for _ in 1..MAX_PARTS {
        let next = rest.strip_prefix(' ').unwrap_or(rest);
        let Some((literal, after)) =
            Literal::decimal(next, Grouping::Commas).filter(|(literal, _)| literal.size() < 10)
        else {
            break;
        };
        // Digits without a scale word go on only in Korean: `7만 5000`.
        let bare = text.trim_start().starts_with(|c| matches!(c, '가'..='힣')).then_some((0, after));
        let Some((lower, after)) = scale(after).or(bare) else { break };
        let part = &literal.value()? * &Number::power_of_ten(lower);
        if part >= Number::power_of_ten(power) {
            break;
        }
        value = &value + &part;
        (power, rest) = (lower, after);
    }
    Some(Worded { decimals: value.decimal_places(), value, length: text.len() - rest.len() })
}
