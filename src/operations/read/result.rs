//! The ways in which people and spreadsheets spell a result.

use std::sync::LazyLock;

use regex::Regex;

use super::cell::DATE;
use super::{latex, regex};
use crate::calculator;
use crate::number::lexer::{DecimalMark, Grouping, Literal, ascii_digits, digit_run, with_power_of_ten};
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
        let places = literal.map_or(0, |(literal, _)| literal.decimals());
        Some(Self { value: Number::parse(text)?, places })
    }
}

/// What a text means with each decimal mark. `1,234` has two readings, `1.5` has one, and `15` the same two.
pub(super) struct Reading {
    pub(super) point: Option<Written>,
    pub(super) comma: Option<Written>,
}

impl From<Written> for Reading {
    fn from(certain: Written) -> Self {
        Self { point: Some(certain.clone()), comma: Some(certain) }
    }
}

/// Reads `text`. The error says what it is instead, and the cure.
pub(super) fn read(text: &str) -> Result<Reading, &'static str> {
    static SUM: LazyLock<Regex> = LazyLock::new(|| regex(r"[0-9})]\s*[-+]"));
    let text = ascii_digits(text);
    if !latex::is_latex(&text) {
        return plain(&text);
    }
    if text.replace("\\$", "").replace("$$", "$").matches('$').count() > 2 {
        return Err(LIST);
    }
    // Here brackets only group, and a plain comma marks no decimals.
    let bare = latex::bare(&text);
    let number = plain(&bare)
        .ok()
        .and_then(|read| if bare.contains("{,}") { read.point.or(read.comma) } else { read.point });
    if let Some(number) = number
        && !bare.starts_with('(')
    {
        return Ok(number.into());
    }
    match calculator::solve(&bare) {
        Some(computed) if computed.is_approximate() => Err(IRRATIONAL),
        Some(exact) if !SUM.is_match(&bare) => Ok(Written { value: exact.value().clone(), places: 0 }.into()),
        _ => Err(diagnose(&bare)),
    }
}

const LIST: &str = "a list, a pair or an interval; write one number, or remove the row";
const IRRATIONAL: &str = "an irrational number; write it as a decimal, and mark it approximate";

/// Whether the commas of a number may as well part a list: `(5,120)`, `12,36,108`, `$120,240,360$`.
pub(super) fn may_be_list(text: &str) -> bool {
    static LISTS: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^(\(\d+(,[1-9]\d*)+\)|\d\d?(,[1-9]\d)+,[1-9]\d\d|\$\d+(,[1-9]\d+){2,}\$)$"));
    text.contains(',') && LISTS.is_match(text.trim())
}

/// Reads a number as people and spreadsheets type it, with no LaTeX.
pub(super) fn plain(text: &str) -> Result<Reading, &'static str> {
    let is_bare = text.trim().bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'-' | b'/'));
    if let Some(value) = is_bare.then(|| Number::parse(text.trim())).flatten() {
        return Ok(Written { value, places: 0 }.into());
    }
    // promptfoo names its test before the value.
    let tested =
        ["equals:", "contains:", "icontains:"].iter().find_map(|test| text.trim().strip_prefix(test));
    let cleaned = clean(&ascii_digits(tested.unwrap_or(text)));
    let mut number = without_unit(&cleaned).to_owned();
    // The brackets of `(3/8)` and `1(1/2)` only group.
    if number.contains('/') && number.contains('(') {
        if number.contains(',') {
            return Err(LIST);
        }
        number = number.replace('(', " ").replace(')', "");
    }
    let (negative, unsigned) = split_sign(number.trim());
    let read = |mark| {
        let written = with_mark(unsigned, mark)?;
        Some(if negative { Written { value: -&written.value, ..written } } else { written })
    };
    match [DecimalMark::Point, DecimalMark::Comma].map(read) {
        [Some(certain), _] if !unsigned.contains(['.', ',']) => Ok(certain.into()),
        [None, None] => Err(diagnose(&cleaned)),
        [point, comma] => Ok(Reading { point, comma }),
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
    let is_unit =
        |unit: &str| unit.chars().all(|c| c.is_alphabetic() || " /-".contains(c)) && latex::is_unit(unit);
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
    let below = decimal(below.trim(), mark)?.value;
    let part = |text: &str| decimal(text.trim(), mark).map(|written| written.value);
    // `3 100/200` is a mixed number, and `1 000/3` is not.
    let mixed = above.trim().rsplit_once(' ').filter(|(_, above)| !above.starts_with('0'));
    let value = match mixed.and_then(|(whole, above)| part(whole).zip(part(above))) {
        Some((whole, above)) if above < below => &whole + &above.checked_div(&below)?,
        _ => part(above)?.checked_div(&below)?,
    };
    Some(Written { value, places: 0 })
}

/// `text` as one unsigned number.
fn decimal(text: &str, mark: DecimalMark) -> Option<Written> {
    if let Some((literal, "")) = Literal::prefixed(text) {
        return Some(Written { value: literal.value()?, places: 0 });
    }
    let point = if mark == DecimalMark::Point { '.' } else { ',' };
    if point == '.'
        && !text.starts_with(['-', '+'])
        && !text.contains('/')
        && let Some(plain) = Written::plain(text)
    {
        return Some(plain);
    }
    let (literal, rest) = with_power_of_ten(Literal::with_mark(text, Grouping::Spaces, mark)?);
    let whole = literal.written().0;
    // Nobody groups thousands before an exponent, so `1.234e5` has one reading.
    let is_odd = text.contains(['e', 'E']) && digit_run(whole) < whole.len();
    // The Indian form has pairs and then one group of three, so `36,72,108,144` is a list.
    let sizes: Vec<_> = whole.split(',').skip(1).map(str::len).collect();
    let is_list = sizes.contains(&2) && sizes.ends_with(&[3, 3]);
    let ends = rest.is_empty() || (literal.is_whole() && rest.strip_prefix(point) == Some(""));
    (ends && !is_odd && !is_list).then_some(Written { value: literal.value()?, places: literal.decimals() })
}

/// Whether `text` is a date or a time as spreadsheets write them, in Western European languages.
pub(super) fn is_date(text: &str) -> bool {
    static DATES: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(jan|feb|m[aä]r|mrz|a[pbv]r|ma[iy]|ju[nli]|a[uog]|sep|o[ck]t|nov|d[eéi][cz]|fév|ene)[a-zûé]*\\.?";
        let numeric =
            "[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ T].*)?|[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?( [ap]m)?";
        regex(&format!("(?i)^({numeric}|[0-9]{{1,2}}[-. /]+{month}[-. /0-9]*|{month}[-. /]+[0-9][-, 0-9]*)$"))
    });
    DATES.is_match(text)
}

/// Why `text` is no number.
pub(super) fn diagnose(text: &str) -> &'static str {
    let is_numeric = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    let long_exponent = text.split_once(['e', 'E']).and_then(|(_, exponent)| exponent.parse::<f64>().ok());
    let items =
        text.split([',', ';']).filter(|item| item.contains(char::is_numeric) || item.contains("infty"));
    if is_date(text) {
        DATE
    } else if text.starts_with('#') {
        "a spreadsheet's error or overflow mark; correct or widen the cell and save again"
    } else if text.starts_with('=') {
        "a formula; replace it with its value"
    } else if text.ends_with('%') {
        "a percentage, which can mean two numbers; write the one that answers the question, such as 15 or 0.15"
    } else if text.len() < 100 && items.count() > 1 {
        LIST
    } else if text.chars().all(is_numeric)
        && (text.len() > MAX_DIGITS
            || long_exponent.is_some_and(|exponent| exponent.abs() > MAX_DIGITS as f64))
    {
        "a number beyond the limit of 100,000 digits; remove the row"
    } else {
        "not a number; write one such as 12.5 or 1/3"
    }
}
