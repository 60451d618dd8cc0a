//! The numbers in a text. Finding one is cheap, and its value is computed only when asked for.

use std::ops::Range;

use crate::number::language::{Cue, Locale, Separators, Worded, english, is_letter, is_unspaced};
use crate::number::lexer::{
    DecimalMark, Grouping, Literal, ascii_digits, digit_run, fraction, power_of_ten, with_power_of_ten,
};
use crate::number::{Number, base};

/// The most digits that a number may have to be computed in passing, or as part of a fraction.
const MODEST_DIGITS: u64 = 400;

/// Which spellings count as a number.
#[derive(Clone, Copy)]
pub(super) enum Spellings {
    /// Digits with a sign, separators, decimals and an exponent.
    Digits,
    /// Also words, fractions, scale words, other bases and looser grouping.
    Full(Locale),
}

#[derive(Debug, Clone)]
pub(super) struct Mention<'a> {
    pub(super) span: Range<usize>,
    pub(super) negative: bool,
    form: Form<'a>,
}

#[derive(Debug, Clone)]
enum Form<'a> {
    Digits(Literal<'a>),
    /// The whole part, the numerator and the denominator.
    Fraction(Box<(Option<Literal<'a>>, Literal<'a>, Literal<'a>)>),
    /// `0.1\overline{6}`: the start, and the digits that repeat.
    Repeating(Literal<'a>, &'a str),
    Words(Number, Option<u32>),
    /// `12万`, `1,5 Millionen`
    Scaled(Number, Option<u32>),
}

impl Mention<'_> {
    /// `None` for a zero denominator, or more digits than a [`Number`] may have.
    pub(super) fn value(&self) -> Option<Number> {
        let size = match &self.form {
            Form::Digits(literal) => literal.value()?,
            Form::Words(value, _) | Form::Scaled(value, _) => value.clone(),
            Form::Fraction(fraction) => {
                let (whole, above, below) = &**fraction;
                &whole.as_ref().map_or(Some(Number::ZERO), modest)?
                    + &modest(above)?.checked_div(&modest(below)?)?
            }
            Form::Repeating(start, digits) => {
                let repeated = modest(&Literal::plain(digits))?;
                let nines = Number::parse(&format!("{}e{}", "9".repeat(digits.len()), start.decimals()))?;
                &modest(start)? + &repeated.checked_div(&nines)?
            }
        };
        Some(if self.negative { -&size } else { size })
    }

    /// The value without its sign, unless it is too large to compute in passing.
    pub(super) fn size(&self) -> Option<Number> {
        match &self.form {
            Form::Digits(literal) => modest(literal),
            _ => self.value().map(|value| value.abs()),
        }
    }

    /// The numbers as written, without signs: a fraction in digits has two or three.
    pub(super) fn parts(&self) -> Vec<Number> {
        match &self.form {
            Form::Fraction(fraction) => fraction
                .0
                .iter()
                .chain([&fraction.1, &fraction.2])
                .filter_map(modest)
                .map(|part| part.abs())
                .collect(),
            Form::Digits(literal) if literal.exponent == 0 => literal.value().into_iter().collect(),
            _ => self.size().into_iter().collect(),
        }
    }

    pub(super) fn decimals(&self) -> Option<u32> {
        match &self.form {
            Form::Digits(literal) => Some(literal.decimals()),
            Form::Words(_, decimals) | Form::Scaled(_, decimals) => *decimals,
            Form::Fraction(_) | Form::Repeating(..) => None,
        }
    }

    /// Whether it is a percentage in `text`, past any markup: `25%`, `**25** percent`, `25\text{\%}`, `百分之五`.
    pub(super) fn is_percent_in(&self, text: &str, locale: impl FnOnce() -> Locale) -> bool {
        let mut rest = &text[self.span.end..];
        let markup = [" ", "\u{a0}", "\u{202f}", "...", "*", "}", "$", "\\,", "\\)", "\\text{", "\\"];
        while let Some(after) = markup.iter().find_map(|mark| rest.strip_prefix(mark)) {
            rest = after;
        }
        let is_word = || locale().phrase(rest).is_some_and(|(cues, _)| cues.has(Cue::Percent));
        rest.starts_with(['%', '％'])
            || text[self.span.clone()].starts_with("百分之")
            || (rest.starts_with(char::is_alphabetic) && is_word())
    }

    pub(super) fn is_worded(&self) -> bool {
        matches!(self.form, Form::Words(..))
    }
}

fn modest(literal: &Literal<'_>) -> Option<Number> {
    (literal.size() <= MODEST_DIGITS).then(|| literal.value()).flatten()
}

/// The numbers of `text`, in order.
pub(super) fn all(text: &str, spellings: Spellings) -> impl Iterator<Item = Mention<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let first = text[at..].chars().next()?;
            if let Some(mention) = starting(text, at, spellings) {
                at = mention.span.end;
                return Some(mention);
            }
            // The 一 of 唯一 is no number, nor the "moins" of "au moins" a sign.
            let phrase = match spellings {
                Spellings::Full(locale) if is_unspaced(first) || !text[..at].ends_with(is_letter) => {
                    locale.phrase(&text[at..])
                }
                _ => None,
            };
            at += phrase.map_or(first.len_utf8(), |(_, length)| length);
        }
    })
}

/// Every number in a question, in digits or words, without its sign. `3/4` gives 3 and 4.
pub(crate) fn numbers(text: &str) -> Vec<Number> {
    let text = ascii_digits(text);
    all(&text, Spellings::Full(Locale::of(None, &text, ""))).flat_map(|mention| mention.parts()).collect()
}

/// The number that `text` consists of, spaces apart.
pub(super) fn only(text: &str, locale: Locale) -> Option<Mention<'_>> {
    let start = text.len() - text.trim_start().len();
    starting(text, start, Spellings::Full(locale))
        .filter(|mention| text[mention.span.end..].trim().is_empty())
}

/// The number that starts at byte `at`, if one does.
pub(super) fn starting(text: &str, at: usize, spellings: Spellings) -> Option<Mention<'_>> {
    let (before, here) = text.split_at(at);
    let found = |negative, form, rest: &str| Mention { span: at..text.len() - rest.len(), negative, form };
    let first = here.chars().next()?;
    let in_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
    let follows_operand = || {
        let before = before.strip_suffix('\\').unwrap_or(before);
        before.ends_with([')', ']', '}', '%'])
            || before.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
    };
    match first {
        '-' | '−' | '–' | '‐' | '‑' | '－' | '+' if !in_word && !follows_operand() => {
            let after = &here[first.len_utf8()..];
            // A space may follow the sign only where it cannot be a bullet or a dash.
            let is_whole_reply = || {
                before.trim_end().is_empty()
                    && !after.trim_end().contains(|c: char| c.is_alphabetic() || c == '\n')
            };
            let spaced = before.trim_end_matches(' ').ends_with(['=', '{'])
                || before.ends_with(" is ")
                || is_whole_reply();
            let after = after.strip_prefix(' ').filter(|_| spaced).unwrap_or(after);
            let bold = after.strip_prefix("**");
            let (form, rest) = digits(without_currency(bold.unwrap_or(after)), spellings, before)?;
            let rest = rest.strip_prefix("**").filter(|_| bold.is_some()).unwrap_or(rest);
            Some(found(first != '+', form, rest))
        }
        '.' if in_word || before.ends_with('.') => None,
        _ if first.is_alphabetic() => {
            let Spellings::Full(locale) = spellings else { return None };
            if is_letter(first) && before.ends_with(|c: char| is_letter(c) || c.is_numeric()) {
                return None;
            }
            if let Some((literal, rest)) = locale.base.and_then(|base| base::read(here, base)) {
                return Some(found(false, Form::Digits(literal), rest));
            }
            let unsigned = locale.after_minus(here);
            if unsigned.is_some() && (follows_operand() || ends_in_number_word(before, locale)) {
                return None;
            }
            let in_digits = unsigned.and_then(|text| digits(without_currency(text), spellings, before));
            let (form, rest) = in_digits.or_else(|| {
                let text = unsigned.unwrap_or(here);
                let Worded { value, decimals, length } = locale.number(text)?;
                Some((Form::Words(value, decimals), &text[length..]))
            })?;
            Some(found(unsigned.is_some(), form, rest))
        }
        '0'..='9' | '.' | '\\' | '¼'..='¾' | '⅐'..='⅞' => {
            digits(here, spellings, before).map(|(form, rest)| found(false, form, rest))
        }
        _ => None,
    }
}

fn ends_in_number_word(before: &str, locale: Locale) -> bool {
    let before = before.strip_suffix(' ').unwrap_or(before);
    let start = match before.char_indices().next_back() {
        Some((at, last)) if is_unspaced(last) => at,
        _ => before.trim_end_matches(is_letter).len(),
    };
    let word = &before[start..];
    locale.number(word).is_some()
        || english::scale(word).is_some()
        || locale.scale(|| Some(1.into()), word).is_some()
}

fn without_currency(text: &str) -> &str {
    text.strip_prefix("\\$").or_else(|| text.strip_prefix(['$', '€', '£', '¥', '₹'])).unwrap_or(text)
}

/// Whether what follows `before` starts a line or a result.
fn stands_out(before: &str) -> bool {
    let before = before.trim_end_matches(' ');
    let before = before.strip_suffix("**").unwrap_or(before).trim_end_matches(' ');
    before.is_empty() || before.ends_with(['\n', '=', '≈', ':', '{', '#', '>']) || before.ends_with(" is")
}

/// Whether nothing but punctuation or markup is left of the line.
fn ends_line(rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '.']);
    rest.is_empty() || rest.starts_with(['\n', '\r', '}', '<']) || rest.starts_with("**")
}

/// An unsigned number that is not in words.
fn digits<'a>(text: &'a str, spellings: Spellings, before: &str) -> Option<(Form<'a>, &'a str)> {
    let Spellings::Full(locale) = spellings else {
        let (literal, rest) = with_power_of_ten(Literal::decimal(text, Grouping::Commas)?);
        return Some((Form::Digits(literal), rest));
    };
    if let Some((literal, rest)) = locale.base.and_then(|base| base::read(text, base)) {
        return Some((Form::Digits(literal), rest));
    }
    // JSON doubles the backslash of `\frac`.
    let text = text.strip_prefix('\\').filter(|rest| rest.starts_with('\\')).unwrap_or(text);
    if let Some((above, below, rest)) = fraction(text) {
        return Some((Form::Fraction((None, above, below).into()), rest));
    }
    if let Some((literal, rest)) = Literal::prefixed(text) {
        return Some((Form::Digits(literal), rest));
    }
    if let Some((exponent, rest)) = power_of_ten(text) {
        return Some((Form::Digits(Literal::plain("1").scaled(exponent)), rest));
    }
    // In `2 100/125`, the space does not group thousands.
    let (tight, after) = Literal::decimal(text, Grouping::Commas)?;
    let part = fraction(after.strip_prefix(" and ").or(after.strip_prefix(' ')).unwrap_or(after));
    if let Some((above, below, rest)) =
        part.filter(|(above, below, _)| tight.is_whole() && modest(above) < modest(below))
    {
        return Some((Form::Fraction((Some(tight), above, below).into()), rest));
    }
    let bar =
        after.strip_prefix('.').filter(|_| tight.is_whole()).unwrap_or(after).strip_prefix("\\overline{");
    if let Some((repeated, rest)) =
        bar.map(|rest| rest.split_at(digit_run(rest))).filter(|(digits, _)| !digits.is_empty())
    {
        return Some((Form::Repeating(tight, repeated), rest.strip_prefix('}').unwrap_or(rest)));
    }
    // With spaces, `11 / 20` is more often working than a result.
    let below = after.strip_prefix(" / ").and_then(|below| Literal::decimal(below, Grouping::Commas));
    if let Some((below, rest)) = below
        && tight.is_whole()
        && below.is_whole()
        && ends_line(rest)
        && stands_out(before)
        && modest(&tight) < modest(&below)
    {
        return Some((Form::Fraction((None, tight, below).into()), rest));
    }
    let regular = Literal::decimal(text, Grouping::Spaces)?;
    let goes_on = regular.1.starts_with([',', '.', ' ']);
    let irregular = if goes_on && stands_out(before) { irregular(text) } else { None };
    let local = local(text, locale.separators);
    let (literal, rest) =
        with_power_of_ten(local.or(irregular).or_else(|| decimal_comma(text, before)).unwrap_or(regular));
    if let Some(Worded { value, decimals, length }) = locale.scale(|| modest(&literal), rest) {
        return Some((Form::Scaled(value, decimals), &rest[length..]));
    }
    let is_money = before.ends_with(['$', '€', '£', '¥', '₹']);
    let (literal, rest) =
        if is_money || locale.has_scale_letters { literal.with_scale_letter(rest) } else { (literal, rest) };
    let (literal, rest) = literal.with_scale_word(rest);
    Some((Form::Digits(literal), rest))
}

/// A number in a language with a decimal comma, unless it makes sense only in English: `2.5`, `1,234,567`.
fn local(text: &str, separators: Separators) -> Option<(Literal<'_>, &str)> {
    (separators != Separators::English).then_some(())?;
    let (literal, rest) = Literal::with_mark(text, Grouping::Spaces, DecimalMark::Comma)?;
    let goes_on = rest.strip_prefix([',', '.']).is_some_and(|more| digit_run(more) > 0);
    let (whole, decimals) = literal.written();
    let has_point =
        separators == Separators::Russian && whole.matches('.').count() == 1 && decimals.is_empty();
    (!goes_on && !has_point && !whole.is_empty()).then_some((literal, rest))
}

/// `7,5` or `7{,}25`, but not the lists `3,4,5` and `(12,18)`.
fn decimal_comma<'a>(text: &'a str, before: &str) -> Option<(Literal<'a>, &'a str)> {
    let (literal, rest) = Literal::with_mark(text, Grouping::Typeset, DecimalMark::Comma)?;
    let goes_on = rest.strip_prefix([',', '.']).is_some_and(|more| digit_run(more) > 0);
    (has_decimal_comma(&literal) && !goes_on && !before.ends_with([',', '(', '['])).then_some((literal, rest))
}

/// Whether its comma cannot be one that separates thousands.
fn has_decimal_comma(literal: &Literal<'_>) -> bool {
    let (whole, decimals) = literal.written();
    let points = whole.matches('.').count();
    points > 1 || matches!(decimals.len(), 1 | 2) || (!decimals.is_empty() && (whole == "0" || points > 0))
}

/// A number with unusual separators that ends its line: `1.234.567,8`, `478, 317.3`, `1234,567` or `665,445,7`.
fn irregular(text: &str) -> Option<(Literal<'_>, &str)> {
    let read = |grouping, mark| Literal::with_mark(text, grouping, mark).filter(|(_, rest)| ends_line(rest));
    let european =
        read(Grouping::Commas, DecimalMark::Comma).filter(|(literal, _)| has_decimal_comma(literal));
    let from_the_left = Literal::grouped_from_the_left(text).filter(|(_, rest)| ends_line(rest));
    european.or(from_the_left).or_else(|| read(Grouping::Loose, DecimalMark::Point))
}
