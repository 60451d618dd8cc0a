//! The tokens of an expression, in plain, Unicode, LaTeX and worded spellings.

use super::function::Function;
use super::source::identifier;
use super::unit;
use crate::number::lexer::{self, DecimalMark, FONTS, Grouping, Literal};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Token<'a> {
    Number(Literal<'a>),
    /// `¾`.
    Vulgar(Literal<'a>, Literal<'a>),
    Constant(Constant),
    /// A name that an earlier statement assigns to.
    Variable(&'a str),
    /// The "boxes" of `12 \text{ boxes}`.
    Unit(&'a str),
    Function(Function),
    /// `√`, `∛` or `∜`, with its degree.
    Radical(i64),
    /// `\frac`.
    Frac,
    /// `\binom`.
    Binom,
    /// The word in `5 choose 2`.
    Choose,
    /// `\choose`, which parts its whole group.
    LatexChoose,
    /// `range`, before its bracket.
    Range,
    /// `list` or `array`, before its bracket.
    List,
    Plus,
    Minus,
    Times,
    /// `x`, which multiplies unless it is an unknown.
    Cross,
    Slash,
    /// `÷`, which unlike a slash never makes a fraction.
    Divide,
    /// `:`, which divides unless it is in a time of day.
    Colon,
    FloorDivide,
    Mod,
    /// `\pmod` or `(mod`, which applies to the whole sum before it.
    Modulus,
    /// `%`: a remainder or a percentage.
    PercentSign,
    Percent,
    Power,
    /// `²`, or "squared".
    Superscript(i64),
    /// `₂`.
    Subscript(i64),
    Underscore,
    /// `!`, `!!` or `°`.
    Postfix(Function),
    /// With the bracket that closes it.
    Open(char),
    Close(char),
    Bar,
    Comma,
    Semicolon,
    Unknown,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Constant {
    Pi,
    E,
    I,
}

/// Spacing and decoration, which mean nothing. Longer forms come before their beginnings.
#[rustfmt::skip]
const IGNORED: [&str; 14] = [
    "\\left", "\\right", "\\displaystyle", "\\boxed", "\\qquad", "\\quad", "\\,", "\\;", "\\:", "\\!", "\\ ",
    "\u{200b}", "\u{fe0f}", "\u{feff}",
];

pub(super) const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// What Markdown puts a backslash before, and LaTeX gives no other meaning in arithmetic.
const ESCAPED: [char; 6] = ['*', '+', '-', '/', '^', '$'];

/// Longer forms come before their beginnings.
const SYMBOLS: [(&str, Token<'static>); 11] = [
    ("**", Token::Power),
    ("*\\*", Token::Power),
    ("//", Token::FloorDivide),
    ("!!", Token::Postfix(Function::DoubleFactorial)),
    ("^\\circ", Token::Postfix(Function::Radians)),
    ("^{\\circ}", Token::Postfix(Function::Radians)),
    ("\\%", Token::PercentSign),
    ("\\{", Token::Open('}')),
    ("\\}", Token::Close('}')),
    ("\\mod", Token::Mod),
    ("(mod ", Token::Modulus),
];

/// Longer forms come before their beginnings.
const PHRASES: [(&[&str], Token<'static>); 7] = [
    (&["divided", "by"], Token::Divide),
    (&["multiplied", "by"], Token::Times),
    (&["raised", "to", "the", "power", "of"], Token::Power),
    (&["raised", "to", "the", "power"], Token::Power),
    (&["to", "the", "power", "of"], Token::Power),
    (&["to", "the", "power"], Token::Power),
    (&["per", "cent"], Token::Percent),
];

/// The powers of ten of Chinese and Japanese.
pub(super) const MYRIADS: [(char, i64); 6] =
    [('百', 2), ('千', 3), ('万', 4), ('萬', 4), ('亿', 8), ('億', 8)];

/// `text` from its first token on.
pub(crate) fn skip_space(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with(|c: char| c.is_ascii() && c != '\\' && c != '$') {
            return text;
        }
        // JSON doubles the backslash.
        let escaped = ["\\\\", "\\"].iter().find_map(|backslash| text.strip_prefix(backslash));
        let escaped = escaped.filter(|rest| rest.starts_with(ESCAPED));
        let ignored = || IGNORED.iter().find_map(|ignored| text.strip_prefix(ignored));
        match escaped.or_else(|| text.strip_prefix(CURRENCIES)).or_else(ignored) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// The token that `text` starts with, and what follows it.
pub(crate) fn token(text: &str, grouping: Grouping, mark: DecimalMark) -> (Token<'_>, &str) {
    let Some(first) = text.chars().next() else { return (Token::End, text) };
    if let Some((literal, rest)) = Literal::prefixed(text) {
        return (Token::Number(literal), rest);
    }
    if let Some((literal, rest)) = Literal::with_mark(text, grouping, mark) {
        let (mut literal, mut rest) = literal.with_scale_word(rest);
        while let Some((power, after)) =
            MYRIADS.iter().find_map(|(sign, power)| Some((power, rest.strip_prefix(*sign)?)))
        {
            (literal, rest) = (literal.scaled(*power), after);
        }
        return (Token::Number(literal), rest);
    }
    if let Some(found) = SYMBOLS.iter().find_map(|(symbol, token)| Some((*token, text.strip_prefix(symbol)?)))
    {
        return found;
    }
    if first.is_ascii_alphabetic() || first == '\\' {
        return name(text);
    }
    let rest = &text[first.len_utf8()..];
    let token = match first {
        '+' | '＋' | '➕' => Token::Plus,
        '-' | '−' | '–' | '‐' | '‑' | '－' | '➖' => Token::Minus,
        '*' | '×' | '·' | '⋅' | '∙' | '∗' | '✕' | '✖' | '＊' => Token::Times,
        '/' | '⁄' | '∕' | '／' => Token::Slash,
        '÷' | '➗' => Token::Divide,
        '%' | '％' | '٪' => Token::PercentSign,
        ':' | '∶' => Token::Colon,
        ';' => Token::Semicolon,
        '^' | '＾' => Token::Power,
        '!' => Token::Postfix(Function::Factorial),
        '°' | 'º' => Token::Postfix(Function::Radians),
        '(' | '（' => Token::Open(')'),
        '[' => Token::Open(']'),
        '{' => Token::Open('}'),
        '⌊' => Token::Open('⌋'),
        '⌈' => Token::Open('⌉'),
        '）' => Token::Close(')'),
        ')' | ']' | '}' | '⌋' | '⌉' => Token::Close(first),
        '|' => Token::Bar,
        ',' | '，' => Token::Comma,
        '_' => Token::Underscore,
        'π' => Token::Constant(Constant::Pi),
        '√' => Token::Radical(2),
        '∛' => Token::Radical(3),
        '∜' => Token::Radical(4),
        '₀'..='₉' => {
            let digits = text.chars().take(9).map_while(|c| ('₀'..='₉').position(|digit| digit == c));
            let (count, base) =
                digits.fold((0, 0), |(count, base), digit| (count + 1, base * 10 + digit as i64));
            return (Token::Subscript(base), &text[count * first.len_utf8()..]);
        }
        _ => match (lexer::superscript(text), lexer::vulgar_fraction(first)) {
            (Some((power, rest)), _) if power.abs() < i32::MAX.into() => {
                return (Token::Superscript(power), rest);
            }
            (_, Some((above, below))) => Token::Vulgar(above, below),
            _ => Token::Unknown,
        },
    };
    (token, rest)
}

/// What may come before the name of a function.
const MODULES: [&str; 10] = [
    "math.",
    "Math.",
    "np.",
    "numpy.",
    "statistics.",
    "fractions.",
    "decimal.",
    "operator.",
    "sympy.",
    "sp.",
];

fn letters(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count())
}

fn name(text: &str) -> (Token<'_>, &str) {
    for (words, token) in PHRASES {
        let after = |rest, expected: &&str| {
            let (word, rest) = letters(str::trim_start(rest));
            word.eq_ignore_ascii_case(expected).then_some(rest)
        };
        if let Some(rest) = words.iter().try_fold(text, after) {
            return (token, rest);
        }
    }
    let wrapped = ["\\text{", "\\mathrm{", "\\operatorname{"].iter().find_map(|wrapper| {
        let (word, rest) = letters(text.strip_prefix(wrapper)?.trim_start());
        Some((word, rest.trim_start().strip_prefix('}')?))
    });
    let in_code = MODULES.iter().find_map(|module| text.strip_prefix(module));
    let called = identifier(in_code.unwrap_or(text));
    if let Some(function) = Function::numbered(called)
        && let Some(rest) = in_code.unwrap_or(text).strip_prefix(called).filter(|rest| rest.starts_with('('))
    {
        return (Token::Function(function), rest);
    }
    let (word, rest) =
        wrapped.unwrap_or_else(|| letters(in_code.or(text.strip_prefix('\\')).unwrap_or(text)));
    let token = match word.to_ascii_lowercase().as_str() {
        "plus" => Token::Plus,
        "minus" => Token::Minus,
        "x" => Token::Cross,
        "times" | "cdot" | "ast" | "of" => Token::Times,
        "div" | "over" => Token::Divide,
        "mod" | "modulo" | "bmod" => Token::Mod,
        "pmod" => Token::Modulus,
        "percent" => Token::Percent,
        "squared" => Token::Superscript(2),
        "cubed" => Token::Superscript(3),
        "deg" | "degree" => Token::Postfix(Function::Radians),
        "degrees" if !rest.starts_with('(') => Token::Postfix(Function::Radians),
        "frac" | "dfrac" | "tfrac" => Token::Frac,
        "binom" | "dbinom" => Token::Binom,
        "choose" if text.starts_with("\\choose") => Token::LatexChoose,
        "choose" if !rest.starts_with('(') => Token::Choose,
        "range" | "arange" if rest.starts_with('(') => Token::Range,
        "list" | "tuple" | "array" if rest.starts_with('(') => Token::List,
        "lfloor" => Token::Open('⌋'),
        "rfloor" => Token::Close('⌋'),
        "lceil" => Token::Open('⌉'),
        "rceil" => Token::Close('⌉'),
        "lvert" | "rvert" => Token::Bar,
        "pi" => return (Token::Constant(Constant::Pi), rest.strip_prefix("()").unwrap_or(rest)),
        "e" => Token::Constant(Constant::E),
        "i" if word == "i" => Token::Constant(Constant::I),
        "sqrt" if text.starts_with('\\') => Token::Radical(2),
        // In Python and JavaScript, `log` is the natural logarithm.
        "log" if in_code.is_some() && rest.starts_with('(') => Token::Function(Function::Ln),
        "c" | "p" if word != word.to_ascii_lowercase() && rest.starts_with('(') => {
            Token::Function(if word == "C" { Function::Binomial } else { Function::Permutations })
        }
        other => Function::named(other, rest.starts_with(['(', '['])).map_or(Token::Unknown, Token::Function),
    };
    if let Some(inside) =
        FONTS.iter().find_map(|font| text.strip_prefix(font)).filter(|_| token == Token::Unknown)
    {
        let unit = inside.trim_start_matches(|c: char| c.is_alphabetic() || " /-".contains(c));
        let name = inside[..inside.len() - unit.len()].trim();
        return match unit.strip_prefix('}').filter(|_| name.starts_with(char::is_alphabetic)) {
            Some(rest) if name.split(' ').any(unit::is_number) => (Token::Unknown, rest),
            Some(rest) => (Token::Unit(name), rest),
            None => (Token::Open('}'), inside),
        };
    }
    (token, rest)
}
