//! Whole numbers in bases 2 to 36.

use super::Number;
use super::lexer::Literal;

/// The base that a `base` tag names, unless that is ten or none.
pub(crate) fn named(tag: &str) -> Option<u8> {
    u8::try_from(Number::parse(tag.trim())?.to_i64()?)
        .ok()
        .filter(|base| (2..=36).contains(base) && *base != 10)
}

/// `None` for a number that is not whole.
pub(crate) fn spell(number: &Number, base: u8) -> Option<String> {
    number.is_integer().then(|| number.ratio().numer().to_str_radix(base.into()).to_uppercase())
}

/// The number that starts `text`, where bare digits are in `base`: `B7`, `0xB7`, or with its own base
/// in `101₉` and `101_{9}`. A digit that the base lacks leaves the number without a value.
pub(crate) fn read(text: &str, base: u8) -> Option<(Literal<'_>, &str)> {
    // In base 16, `0b1` is a number of three digits.
    if let Some(found) = Literal::prefixed(text)
        .filter(|_| text.chars().nth(1).is_some_and(|letter| !letter.is_digit(base.into())))
    {
        return Some(found);
    }
    let is_digit = |c: char| c.is_digit(base.max(10).into());
    let (digits, rest) = text.split_at(text.find(|c| !is_digit(c)).unwrap_or(text.len()));
    let (own, rest) = subscript(rest).map_or((None, rest), |(own, rest)| (Some(own), rest));
    // Letters alone may be a word: "add", or the "A" that opens a sentence.
    let is_word = !digits.contains(|c: char| c.is_ascii_digit()) && own.is_none() && {
        let goes_on = rest.starts_with(':')
            || rest.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_lowercase));
        if digits.contains(char::is_lowercase) {
            !rest.trim_end_matches(['.', ' ', '\n']).is_empty()
        } else {
            digits.len() == 1 && goes_on
        }
    };
    let is_cut = rest.starts_with(|c: char| c.is_ascii_alphabetic())
        && !digits.starts_with(|c: char| c.is_ascii_digit());
    (!digits.is_empty() && !is_word && !is_cut).then(|| (Literal::in_base(digits, own.unwrap_or(base)), rest))
}

fn subscript(text: &str) -> Option<(u8, &str)> {
    let (digits, rest): (String, _) = match text.strip_prefix('_') {
        Some(latex) => {
            let inside = latex.trim_start_matches(['{', '(']);
            let rest = inside.trim_start_matches(|c: char| c.is_ascii_digit());
            (
                inside[..inside.len() - rest.len()].into(),
                if inside.len() < latex.len() { rest.strip_prefix(['}', ')'])? } else { rest },
            )
        }
        None => {
            let digit = |c| ('₀'..='₉').position(|low| low == c).map(|digit| char::from(b'0' + digit as u8));
            (text.chars().map_while(digit).collect(), text.trim_start_matches(|c| digit(c).is_some()))
        }
    };
    digits.parse().ok().filter(|base| (2..=36).contains(base)).map(|base| (base, rest))
}
