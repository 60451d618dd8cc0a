//! The one lexer for numbers in digits. The calculator, the extraction rules and the reader of
//! operations files all use it, and differ only in the [`Grouping`] and the [`DecimalMark`] that they allow.
//!
//! | Where `1234,567` stands | It is | Because |
//! |---|---|---|
//! | A reply, under `last` | 567 | Only proper groups of three join |
//! | A reply, under `stated`, alone on its line | 1234567 | A model that groups badly still means one number |
//! | A result in a table | 1234.567 | A cell holds one number, so the comma is a decimal mark |
//! | An expression | Two arguments in a function that takes several, and otherwise 1234.567 | A comma is a decimal mark only where it can be nothing else |

use std::borrow::Cow;

use num_bigint::BigInt;

use super::language::english;
use super::{MAX_DIGITS, Number};

/// Which thousands separators to accept.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Grouping {
    /// Thin spaces, apostrophes, underscores and LaTeX's forms, which mean nothing else.
    Typeset,
    /// Commas too, or points where the decimal mark is a comma.
    Commas,
    /// Plain spaces too.
    Spaces,
    /// In place of the others: commas in the wrong places, as in `1234,567` and `478, 317`. This is
    /// for a number that stands alone, since anywhere else these are lists.
    Loose,
}

/// What starts a number's decimals.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// A number whose end is known, but whose value is not yet computed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Literal<'a> {
    /// With its separators and its point.
    digits: &'a str,
    radix: u8,
    /// The decimal mark.
    point: char,
    /// Set only inside a fraction, as in `\frac{-1}{2}`.
    negative: bool,
    /// The power of ten that multiplies it.
    pub(crate) exponent: i64,
}

/// Longer forms come before their beginnings.
const TYPESET: [&str; 12] =
    [",\\!", ",\\,", "{,}", "\\,", "\\ ", "\u{2009}", "\u{202f}", "\u{a0}", "\u{2007}", "'", "’", "_"];

/// LaTeX's ways to set text in a font.
pub(crate) const FONTS: [&str; 6] =
    ["\\mathrm{", "\\mathbf{", "\\mathit{", "\\boldsymbol{", "\\text{", "\\textbf{"];

const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];

impl<'a> Literal<'a> {
    pub(crate) const fn plain(digits: &'a str) -> Self {
        Self { digits, radix: 10, point: '.', negative: false, exponent: 0 }
    }

    pub(super) const fn in_base(digits: &'a str, radix: u8) -> Self {
        Self { radix, ..Self::plain(digits) }
    }

    /// Times ten to the `power`.
    pub(crate) fn scaled(self, power: i64) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }

    pub(crate) fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// Reads `12`, `1,234.5`, `.5` or `1.2e5` at the start of `text`, and returns what follows too.
    pub(crate) fn decimal(text: &'a str, grouping: Grouping) -> Option<(Self, &'a str)> {
        Self::with_mark(text, grouping, DecimalMark::Point)
    }

    /// The same with either decimal mark.
    pub(crate) fn with_mark(text: &'a str, grouping: Grouping, mark: DecimalMark) -> Option<(Self, &'a str)> {
        let (point, separator) = if mark == DecimalMark::Point { ('.', ",") } else { (',', ".") };
        let mut end = digit_run(text);
        if grouping == Grouping::Loose {
            end += loose_groups(&text[end..]);
        } else if (1..=3).contains(&end) && !text.starts_with('0') {
            end += groups(&text[end..], end, grouping, separator);
        }
        let typeset_comma = || text[end..].strip_prefix("{,}").filter(|_| point == ',');
        let decimals = text[end..].strip_prefix(point).or_else(typeset_comma);
        if let Some(decimals) = decimals.filter(|decimals| digit_run(decimals) > 0) {
            end = text.len() - decimals.len() + digit_run(decimals);
        }
        let (digits, rest) = text.split_at(end);
        let (exponent, rest) = rest.strip_prefix(['e', 'E']).and_then(signed_integer).unwrap_or((0, rest));
        (end > 0).then_some((Self { point, exponent, ..Self::plain(digits) }, rest))
    }

    /// Reads a whole number whose short group comes last: `665,445,7` or `536 538 57`. A carry may have
    /// made its first group longer.
    pub(crate) fn grouped_from_the_left(text: &'a str) -> Option<(Self, &'a str)> {
        let mut end = digit_run(text);
        let separator = text[end..].chars().next().filter(|separator| [',', '.', ' '].contains(separator))?;
        let group = |end: usize| text[end..].strip_prefix(separator).map_or(0, digit_run);
        if !(3..=4).contains(&end) || group(end) != 3 {
            return None;
        }
        while group(end) == 3 {
            end += 4;
        }
        let last = group(end);
        let (digits, rest) = text.split_at(end + if last > 0 { 1 + last } else { 0 });
        let point = if separator == '.' { ',' } else { '.' };
        (1..=2).contains(&last).then_some((Self { point, ..Self::plain(digits) }, rest))
    }

    /// Reads `0x1F`, `0b101` or `0o17`.
    pub(crate) fn prefixed(text: &'a str) -> Option<(Self, &'a str)> {
        let radix: u8 = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => 16,
            [b'0', b'b' | b'B', ..] => 2,
            [b'0', b'o' | b'O', ..] => 8,
            _ => return None,
        };
        let length = text[2..].bytes().take_while(|&byte| char::from(byte).is_digit(radix.into())).count();
        let (digits, rest) = text[2..].split_at(length);
        (length > 0).then_some((Self { radix, ..Self::plain(digits) }, rest))
    }

    /// Takes in a word such as "million" from the start of `rest`.
    pub(crate) fn with_scale_word(mut self, mut rest: &'a str) -> (Self, &'a str) {
        loop {
            let word = rest.strip_prefix([' ', '\u{a0}']).unwrap_or(rest);
            let (word, after) = word.split_at(word.bytes().take_while(u8::is_ascii_alphabetic).count());
            let Some(power) = english::scale(word) else { return (self, rest) };
            (self.exponent, rest) = (self.exponent + i64::from(power), after);
        }
    }

    /// Takes in the `M` of `$3.5M` from the start of `rest`. The caller knows that it is no unit.
    pub(crate) fn with_scale_letter(self, rest: &'a str) -> (Self, &'a str) {
        let (letters, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphanumeric).count());
        match letters {
            "k" | "K" => (self.scaled(3), after),
            "M" | "MM" | "mn" => (self.scaled(6), after),
            "B" | "bn" => (self.scaled(9), after),
            _ => (self, rest),
        }
    }

    /// The digits before the decimal mark with their separators, and those after it.
    pub(crate) fn written(&self) -> (&'a str, &'a str) {
        let (whole, decimals) = self.digits.split_once(self.point).unwrap_or((self.digits, ""));
        (whole.trim_end_matches('{'), decimals.trim_start_matches('}'))
    }

    /// Whether it is written without a point or an exponent.
    pub(crate) fn is_whole(&self) -> bool {
        self.exponent == 0 && !self.digits.contains(self.point)
    }

    pub(crate) fn is_decimal(&self) -> bool {
        self.radix == 10
    }

    /// About how many digits the value has, above or below the line.
    pub(crate) fn size(&self) -> u64 {
        self.digits.len() as u64 + self.exponent.unsigned_abs()
    }

    /// The place of the last written digit, as decimals of the value.
    pub(crate) fn decimals(&self) -> u32 {
        u32::try_from(self.written().1.len() as i64 - self.exponent).unwrap_or(0)
    }

    /// `None` if it has more digits than a [`Number`] may.
    pub(crate) fn value(&self) -> Option<Number> {
        if self.negative {
            return self.negated().value().map(|size| -&size);
        }
        if self.radix != 10 {
            let digits = (self.digits.len() <= MAX_DIGITS / 2).then_some(self.digits)?;
            return BigInt::parse_bytes(digits.as_bytes(), self.radix.into()).map(Number::from_integer);
        }
        if let (0, Ok(small)) = (self.exponent, self.digits.parse::<i64>()) {
            return Some(small.into());
        }
        let kept = self.digits.chars().filter(|&c| c.is_ascii_digit() || c == self.point);
        let plain: String = kept.map(|c| if c == self.point { '.' } else { c }).collect();
        if plain.len() as u64 + self.exponent.unsigned_abs() > MAX_DIGITS as u64 {
            return None;
        }
        Number::parse(&if self.exponent == 0 { plain } else { format!("{plain}e{}", self.exponent) })
    }
}

/// The zeros of the scripts whose digits are read. Each is followed by its nine other digits.
const ZEROS: &str = "٠۰߀०০੦૦୦௦౦೦൦෦๐໐༠၀០᠐０𝟎𝟘𝟢𝟬𝟶";

/// `text` with the digits of other scripts, and the separators between them, as ASCII. One character
/// stands for one, so places in the result can be traced back.
pub(crate) fn ascii_digits(text: &str) -> Cow<'_, str> {
    let digit = |c: char| {
        let mut values = ZEROS.chars().filter_map(|zero| u32::from(c).checked_sub(zero.into()));
        (!c.is_ascii() && c.is_numeric()).then(|| values.find_map(|value| char::from_digit(value, 10)))?
    };
    if !text.contains(|c| digit(c).is_some()) {
        return text.into();
    }
    let ascii = |(at, c): (usize, char)| {
        let is_foreign = |c| digit(c).is_some();
        let is_inside = text[..at].ends_with(is_foreign) && text[at + c.len_utf8()..].starts_with(is_foreign);
        match c {
            '٫' | '．' if is_inside => '.',
            '٬' | '，' if is_inside => ',',
            _ => digit(c).unwrap_or(c),
        }
    };
    text.char_indices().map(ascii).collect()
}

pub(crate) fn digit_run(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The length of the groups that follow a first group of `first` digits. `usual` is the comma or the point.
fn groups(text: &str, first: usize, grouping: Grouping, usual: &str) -> usize {
    let typeset = TYPESET.into_iter().filter(|separator| usual == "," || !separator.contains(','));
    let plain = [(usual, Grouping::Commas), (" ", Grouping::Spaces)];
    let plain = plain.into_iter().filter(|(_, needed)| grouping >= *needed).map(|(separator, _)| separator);
    let Some(separator) = typeset.chain(plain).find(|separator| text.starts_with(separator)) else {
        return 0;
    };
    let group =
        |rest: &'_ str, size| rest.strip_prefix(separator).is_some_and(|rest| digit_run(rest) == size);
    let mut end = 0;
    // The Indian form, 1,23,45,678, has pairs before its last group.
    while separator == "," && first < 3 && end < 24 && group(&text[end..], 2) {
        end += 3;
    }
    if !group(&text[end..], 3) {
        return 0;
    }
    while group(&text[end..], 3) {
        end += separator.len() + 3;
    }
    end
}

/// The length of the groups of two digits or more after commas, or of three after a comma and spaces.
fn loose_groups(text: &str) -> usize {
    let mut rest = text;
    while let Some(after) = rest.strip_prefix(',') {
        let group = after.trim_start_matches(' ');
        match digit_run(group) {
            length @ 2.. if length == 3 || group.len() == after.len() => rest = &group[length..],
            _ => break,
        }
    }
    text.len() - rest.len()
}

/// Reads `12`, `+12` or `-12`. A value too large to be an exponent is capped.
fn signed_integer(text: &str) -> Option<(i64, &str)> {
    let negative = text.strip_prefix(['-', '−', '–']);
    let unsigned = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let (digits, rest) = unsigned.split_at(digit_run(unsigned));
    let size = i64::from(digits.parse().unwrap_or(i32::MAX));
    (!digits.is_empty()).then_some((if negative.is_some() { -size } else { size }, rest))
}

/// Reads `¹⁸` or `⁻³`, capped like [`signed_integer`].
pub(crate) fn superscript(text: &str) -> Option<(i64, &str)> {
    let negative = text.strip_prefix('⁻');
    let unsigned = negative.or_else(|| text.strip_prefix('⁺')).unwrap_or(text);
    let digits = unsigned.chars().map_while(|c| SUPERSCRIPTS.iter().position(|&digit| digit == c));
    let size = digits
        .fold(None, |size, digit| Some((size.unwrap_or(0) * 10 + digit as i64).min(i32::MAX.into())))?;
    Some((if negative.is_some() { -size } else { size }, unsigned.trim_start_matches(SUPERSCRIPTS)))
}

/// The numerator and denominator of a character such as `¾`.
pub(crate) fn vulgar_fraction(c: char) -> Option<(Literal<'static>, Literal<'static>)> {
    let index = "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅐⅛⅜⅝⅞⅑".chars().position(|fraction| fraction == c)?;
    let digit = |row: &'static str| Literal::plain(&row[index..=index]);
    Some((digit("11213123415113571"), digit("23344555566788889")))
}

/// `3/4`, `¾`, `\frac{3}{4}` or `\frac34`, of whole numbers.
pub(crate) fn fraction(text: &str) -> Option<(Literal<'_>, Literal<'_>, &str)> {
    let first = text.chars().next()?;
    if !first.is_ascii() {
        return vulgar_fraction(first).map(|(above, below)| (above, below, &text[first.len_utf8()..]));
    }
    let whole = |text| Literal::decimal(text, Grouping::Commas).filter(|(literal, _)| literal.is_whole());
    let Some(arguments) =
        ["\\frac", "\\dfrac", "\\tfrac"].iter().find_map(|command| text.strip_prefix(command))
    else {
        let (above, rest) = whole(text)?;
        let (below, rest) = whole(rest.strip_prefix(['/', '⁄'])?)?;
        return Some((above, below, rest));
    };
    let (above, rest) = latex_argument(arguments)?;
    let (below, rest) = latex_argument(rest)?;
    Some((above, below, rest))
}

fn latex_argument(text: &str) -> Option<(Literal<'_>, &str)> {
    let text = text.strip_prefix(' ').unwrap_or(text);
    let Some(inside) = text.strip_prefix('{') else {
        return text
            .starts_with(|c: char| c.is_ascii_digit())
            .then(|| (Literal::plain(&text[..1]), &text[1..]));
    };
    // The number may be set in another font, and have a unit: `\mathbf{5}`, `7\text{ m}`.
    let styled = FONTS.iter().find_map(|font| inside.strip_prefix(font));
    let signed = styled.unwrap_or(inside).trim_start_matches(' ');
    let unsigned = signed.strip_prefix('-');
    let (literal, rest) = Literal::decimal(unsigned.unwrap_or(signed), Grouping::Spaces)?;
    let literal = if unsigned.is_some() { literal.negated() } else { literal };
    let rest = if styled.is_some() { rest.strip_prefix('}')? } else { rest };
    let rest = rest.trim_start_matches("\\,").trim_start_matches(' ');
    let unit = FONTS.iter().find_map(|font| rest.strip_prefix(font));
    let unit = unit
        .and_then(|unit| unit.trim_start_matches(|c: char| c.is_alphabetic() || c == ' ').strip_prefix('}'));
    Some((literal, unit.unwrap_or(rest).strip_prefix('}')?)).filter(|_| literal.is_whole())
}

/// Takes in `× 10^18` from the start of `rest`.
pub(crate) fn with_power_of_ten<'a>((literal, rest): (Literal<'a>, &'a str)) -> (Literal<'a>, &'a str) {
    let spaces = [' ', '\u{a0}', '\u{2009}', '\u{202f}'];
    let sign = rest.trim_start_matches(spaces);
    let ten = sign
        .strip_prefix(['×', 'x', '*', '·', '⋅'])
        .or_else(|| sign.strip_prefix("\\times"))
        .or_else(|| sign.strip_prefix("\\cdot"));
    match ten.and_then(|ten| power_of_ten(ten.trim_start_matches(spaces))) {
        Some((exponent, rest)) => (literal.scaled(exponent), rest),
        None => (literal, rest),
    }
}

/// `10^18`, `10^{-3}`, `10**6` or `10¹⁸`.
pub(crate) fn power_of_ten(text: &str) -> Option<(i64, &str)> {
    let after = text.strip_prefix("10")?;
    let Some(power) = after.strip_prefix('^').or_else(|| after.strip_prefix("**")) else {
        return superscript(after);
    };
    let (exponent, rest) = match power.strip_prefix(['{', '(']) {
        Some(inside) => signed_integer(inside)
            .and_then(|(exponent, rest)| Some((exponent, rest.strip_prefix(['}', ')'])?)))?,
        None => signed_integer(power)?,
    };
    rest.strip_prefix('.').is_none_or(|decimals| digit_run(decimals) == 0).then_some((exponent, rest))
}
