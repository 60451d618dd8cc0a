//! The numbers in a text. Finding one is cheap, and its value is computed only when asked for.

use std::ops::Range;

use crate::calculator::literal::{self, Grouping, Literal, digit_run};
use crate::number::Number;
use crate::number::words::{self, Worded};

/// The most digits that a number may have to be computed in passing, or as part of a fraction.
const MODEST_DIGITS: u64 = 400;

/// Which spellings count as a number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// Digits with a sign, separators, decimals and an exponent.
    Digits,
    /// Also words, fractions, scale words, other bases and looser grouping.
    Full,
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
}

impl Mention<'_> {
    /// `None` for a zero denominator, or more digits than a [`Number`] may have.
    pub(super) fn value(&self) -> Option<Number> {
        let size = match &self.form {
            Form::Digits(literal) => literal.value()?,
            Form::Words(value, _) => value.clone(),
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
            Form::Words(_, decimals) => *decimals,
            Form::Fraction(_) | Form::Repeating(..) => None,
        }
    }

    pub(super) fn is_worded(&self) -> bool {
        matches!(self.form, Form::Words(..))
    }
}

fn modest(literal: &Literal<'_>) -> Option<Number> {
    (literal.size() <= MODEST_DIGITS).then(|| literal.value()).flatten()
}

/// The numbers of `text`, in order.
pub(super) fn all(text: &str, reading: Reading) -> impl Iterator<Item = Mention<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let first = text[at..].chars().next()?;
            if let Some(mention) = starting(text, at, reading) {
                at = mention.span.end;
                return Some(mention);
            }
            at += first.len_utf8();
        }
    })
}

/// The number that `text` consists of, spaces apart.
pub(super) fn only(text: &str) -> Option<Mention<'_>> {
    let start = text.len() - text.trim_start().len();
    starting(text, start, Reading::Full).filter(|mention| text[mention.span.end..].trim().is_empty())
}

/// The number that starts at byte `at`, if one does.
pub(super) fn starting(text: &str, at: usize, reading: Reading) -> Option<Mention<'_>> {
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
            let (form, rest) = digits(without_currency(bold.unwrap_or(after)), reading, before)?;
            let rest = rest.strip_prefix("**").filter(|_| bold.is_some()).unwrap_or(rest);
            Some(found(first != '+', form, rest))
        }
        '.' if in_word || before.ends_with('.') => None,
        'a'..='z' | 'A'..='Z' if reading == Reading::Full && !before.ends_with(char::is_alphanumeric) => {
            let (word, after) = here.split_at(here.bytes().take_while(u8::is_ascii_alphabetic).count());
            let is_minus = word.eq_ignore_ascii_case("minus");
            if is_minus && (follows_operand() || ends_in_number_word(before)) {
                return None;
            }
            if (is_minus || word.eq_ignore_ascii_case("negative"))
                && let Some((form, rest)) =
                    digits(without_currency(after.strip_prefix(' ')?), reading, before)
            {
                return Some(found(true, form, rest));
            }
            let Worded { value, decimals, length } = words::read(here)?;
            Some(found(false, Form::Words(value, decimals), &here[length..]))
        }
        '0'..='9' | '.' | '\\' | '¼'..='¾' | '⅐'..='⅞' => {
            digits(here, reading, before).map(|(form, rest)| found(false, form, rest))
        }
        _ => None,
    }
}

fn ends_in_number_word(before: &str) -> bool {
    let word = before.strip_suffix(' ').unwrap_or(before);
    let word = &word[word.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    words::read(word).is_some() || words::scale(word).is_some()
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
fn digits<'a>(text: &'a str, reading: Reading, before: &str) -> Option<(Form<'a>, &'a str)> {
    if reading == Reading::Digits {
        let (literal, rest) = with_power_of_ten(Literal::decimal(text, Grouping::Commas)?);
        return Some((Form::Digits(literal), rest));
    }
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
    let irregular =
        if regular.1.starts_with([',', '.']) && stands_out(before) { irregular(text) } else { None };
    let (literal, rest) =
        with_power_of_ten(irregular.or_else(|| decimal_comma(text, before)).unwrap_or(regular));
    let (literal, rest) = literal.with_scale_word(rest);
    Some((Form::Digits(literal), rest))
}

/// `3/4`, `¾`, `\frac{3}{4}` or `\frac34`, of whole numbers.
fn fraction(text: &str) -> Option<(Literal<'_>, Literal<'_>, &str)> {
    let first = text.chars().next()?;
    if !first.is_ascii() {
        return literal::vulgar_fraction(first)
            .map(|(above, below)| (above, below, &text[first.len_utf8()..]));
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
    let unsigned = inside.strip_prefix('-');
    let (literal, rest) = Literal::decimal(unsigned.unwrap_or(inside), Grouping::Spaces)?;
    let literal = if unsigned.is_some() { literal.negated() } else { literal };
    Some((literal, rest.strip_prefix('}')?)).filter(|_| literal.is_whole())
}

/// Takes in `× 10^18` from the start of `rest`.
fn with_power_of_ten<'a>((literal, rest): (Literal<'a>, &'a str)) -> (Literal<'a>, &'a str) {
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
fn power_of_ten(text: &str) -> Option<(i64, &str)> {
    let after = text.strip_prefix("10")?;
    let Some(power) = after.strip_prefix('^').or_else(|| after.strip_prefix("**")) else {
        return literal::superscript(after);
    };
    let (exponent, rest) = match power.strip_prefix(['{', '(']) {
        Some(inside) => literal::signed_integer(inside)
            .and_then(|(exponent, rest)| Some((exponent, rest.strip_prefix(['}', ')'])?)))?,
        None => literal::signed_integer(power)?,
    };
    rest.strip_prefix('.').is_none_or(|decimals| digit_run(decimals) == 0).then_some((exponent, rest))
}

/// `7,5` or `7{,}25`, but not the lists `3,4,5` and `(12,18)`.
fn decimal_comma<'a>(text: &'a str, before: &str) -> Option<(Literal<'a>, &'a str)> {
    let (whole, rest) = text.split_at(digit_run(text));
    let decimals = rest.strip_prefix(',').or_else(|| rest.strip_prefix("{,}"))?;
    let (decimals, rest) = decimals.split_at(digit_run(decimals));
    let goes_on = rest.strip_prefix([',', '.']).is_some_and(|more| digit_run(more) > 0);
    let fits = matches!((whole, decimals.len()), (_, 1 | 2) | ("0", 1..));
    (fits && !goes_on && !before.ends_with([',', '(', '[']))
        .then(|| (Literal::with_decimal_comma(&text[..text.len() - rest.len()]), rest))
}

/// A number with unusual separators that ends its line: `478, 317.3`, `1234,567`, `1.234.567,8`.
fn irregular(text: &str) -> Option<(Literal<'_>, &str)> {
    let length = text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b',' | b'.' | b' ')).count();
    let digits = text[..length].trim_end_matches([',', '.', ' ']);
    let rest = &text[digits.len()..];
    if !ends_line(rest) {
        return None;
    }
    let is_digits =
        |group: &str, sizes: Range<usize>| digit_run(group) == group.len() && sizes.contains(&group.len());
    let any = 1..usize::MAX;
    let (whole, decimals) = digits.split_once(',').unwrap_or((digits, ""));
    let dots = whole.matches('.').count();
    let dotted = whole
        .split('.')
        .enumerate()
        .all(|(index, group)| is_digits(group, if index == 0 { any.clone() } else { 3..4 }));
    let decimal_comma = is_digits(decimals, if whole == "0" || dots > 0 { any.clone() } else { 1..3 });
    if dotted && (decimal_comma || (dots > 1 && decimals.is_empty())) {
        return Some((Literal::with_decimal_comma(digits), rest));
    }
    let (whole, decimals) = digits.split_once('.').unwrap_or((digits, "0"));
    let mut groups = whole.split(',');
    let first_is_whole = groups.next().is_some_and(|first| is_digits(first, any.clone()));
    let is_group = |group: &str| {
        if group.starts_with(' ') {
            is_digits(group.trim_start(), 3..4)
        } else {
            is_digits(group, 2..usize::MAX)
        }
    };
    (first_is_whole && groups.all(is_group) && is_digits(decimals, any))
        .then_some((Literal::plain(digits), rest))
}
