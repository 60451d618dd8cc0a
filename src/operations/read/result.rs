//! The ways in which people and spreadsheets spell a result.

use std::sync::LazyLock;

use regex::Regex;

use super::cell::DATE;
use crate::number::lexer::{DecimalMark, Grouping, Literal, ascii_digits, digit_run};
use crate::number::{MAX_DIGITS, Number};

/// A result as a file wrote it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Written {
    pub(super) value: Number,
    pub(super) places: u32,
}

impl Written {
    /// Reads a number without separators, as a program writes it.
    pub(super) fn plain(text: &str) -> Option<Self> {
        let literal = Literal::decimal(text.trim_start_matches(['-', '+']), Grouping::Typeset);
        Some(Self {
            value: Number::parse(text)?,
            places: literal.map_or(0, |(literal, _)| literal.decimals()),
        })
    }
}

/// What a text can mean.
#[derive(Debug, PartialEq)]
pub(super) enum Reading {
    /// The same whichever the decimal mark is.
    Certain(Written),
    /// A number only with this decimal mark.
    Needs(DecimalMark, Written),
    /// Such as `1,234`.
    Either { point: Written, comma: Written },
}

/// Reads `text`. The error says what it is instead, and the cure.
pub(super) fn read(text: &str) -> Result<Reading, &'static str> {
    let is_bare = text.trim().bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'-' | b'/'));
    if let Some(value) = is_bare.then(|| Number::parse(text.trim())).flatten() {
        return Ok(Reading::Certain(Written { value, places: 0 }));
    }
    // promptfoo names its test before the value.
    let tested =
        ["equals:", "contains:", "icontains:"].iter().find_map(|test| text.trim().strip_prefix(test));
    let cleaned = clean(&ascii_digits(tested.unwrap_or(text)));
    let (negative, unsigned) = split_sign(without_unit(&cleaned));
    let read = |mark| {
        let written = with_mark(unsigned, mark)?;
        Some(if negative { Written { value: -&written.value, ..written } } else { written })
    };
    if !unsigned.contains(['.', ',']) {
        return read(DecimalMark::Point).map(Reading::Certain).ok_or_else(|| diagnose(&cleaned));
    }
    match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
        (Some(point), Some(comma)) => Ok(Reading::Either { point, comma }),
        (Some(point), None) => Ok(Reading::Needs(DecimalMark::Point, point)),
        (None, Some(comma)) => Ok(Reading::Needs(DecimalMark::Comma, comma)),
        (None, None) => Err(diagnose(&cleaned)),
    }
}

/// `text` with one kind of digit, minus and space, and without currency signs.
fn clean(text: &str) -> String {
    let plain = text.chars().filter_map(|c| match c {
        '$' | '€' | '£' | '¥' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' => None,
        '−' | '–' | '—' | '‐' | '‑' => Some('-'),
        '⁄' => Some('/'),
        '’' => Some('\''),
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0),
        c if c.is_whitespace() => Some(' '),
        c => Some(c),
    });
    let plain: String = plain.collect();
    // Both `="12"` and `'12` are ways of keeping a spreadsheet from changing a number.
    let plain = plain.trim();
    let guarded = plain.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    guarded.or_else(|| plain.strip_prefix('\'')).unwrap_or(plain).to_owned()
}

/// `9` for `9 (apples)`.
fn without_unit(text: &str) -> &str {
    let is_unit = |unit: &str| {
        unit.chars().all(|c| c.is_alphabetic() || matches!(c, ' ' | '/' | '-'))
            && !["hundred", "thousand", "illion"].iter().any(|scale| unit.to_lowercase().contains(scale))
    };
    match text.strip_suffix(')').and_then(|rest| rest.split_once(" (")) {
        Some((number, unit)) if is_unit(unit) => number.trim_end(),
        _ => text,
    }
}

/// Accountants write −2 as `(2)` or `2-`.
fn split_sign(text: &str) -> (bool, &str) {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or_else(|| text.strip_prefix('-')).or_else(|| text.strip_suffix('-')) {
        Some(unsigned) => (true, unsigned.trim()),
        None => (false, text.strip_prefix('+').unwrap_or(text).trim()),
    }
}

fn with_mark(text: &str, mark: DecimalMark) -> Option<Written> {
    let Some((above, below)) = text.split_once('/') else { return decimal(text, mark) };
    let (above, below) = (above.trim(), decimal(below.trim(), mark)?.value);
    let value = match decimal(above, mark) {
        Some(above) => above.value.checked_div(&below)?,
        None => {
            let (whole, above) = above.split_once(' ')?;
            let part = decimal(above, mark)?.value;
            &decimal(whole, mark)?.value + &part.checked_div(&below).filter(|_| part < below)?
        }
    };
    Some(Written { value, places: 0 })
}

/// `text` as one unsigned number.
fn decimal(text: &str, mark: DecimalMark) -> Option<Written> {
    if let Some((literal, "")) = Literal::prefixed(text) {
        return Some(Written { value: literal.value()?, places: 0 });
    }
    let point = if mark == DecimalMark::Point { '.' } else { ',' };
    if mark == DecimalMark::Point
        && !text.starts_with(['-', '+'])
        && !text.contains('/')
        && let Some(plain) = Written::plain(text)
    {
        return Some(plain);
    }
    let (literal, rest) = Literal::with_mark(text, Grouping::Spaces, mark)?;
    let whole = literal.written().0;
    // Nobody groups thousands before an exponent, so `1.234e5` has one reading.
    let is_odd = text.contains(['e', 'E']) && digit_run(whole) < whole.len();
    let ends = rest.is_empty() || (literal.is_whole() && rest.strip_prefix(point) == Some(""));
    (ends && !is_odd).then_some(Written { value: literal.value()?, places: literal.decimals() })
}

/// Whether `text` is a date or a time as spreadsheets write them, in Western European languages.
pub(super) fn is_date(text: &str) -> bool {
    static DATES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let month = "(jan|feb|m[aä]r|mrz|a[pbv]r|ma[iy]|ju[nli]|a[uog]|sep|o[ck]t|nov|d[eéi][cz]|fév|ene)[a-zûé]*\\.?";
        let numeric =
            "[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ T].*)?|[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?( [ap]m)?";
        Regex::new(&format!(
            "(?i)^({numeric}|[0-9]{{1,2}}[-. /]+{month}[-. /0-9]*|{month}[-. /]+[0-9][-, 0-9]*)$"
        ))
        .ok()
    });
    DATES.as_ref().is_some_and(|dates| dates.is_match(text))
}

/// Why `text` is no number.
pub(super) fn diagnose(text: &str) -> &'static str {
    let is_numeric = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    let long_exponent = text.split_once(['e', 'E']).and_then(|(_, exponent)| exponent.parse::<f64>().ok());
    if is_date(text) {
        DATE
    } else if text.starts_with('#') {
        "a spreadsheet's error or overflow mark; correct or widen the cell and save again"
    } else if text.starts_with('=') {
        "a formula; replace it with its value"
    } else if text.ends_with('%') {
        "a percentage, which can mean two numbers; write the one that answers the question, such as 15 or 0.15"
    } else if text.chars().all(is_numeric)
        && (text.len() > MAX_DIGITS
            || long_exponent.is_some_and(|exponent| exponent.abs() > MAX_DIGITS as f64))
    {
        "a number beyond the limit of 100,000 digits; remove the row"
    } else {
        "not a number; write one such as 12.5 or 1/3"
    }
}
