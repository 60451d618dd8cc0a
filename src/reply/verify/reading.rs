//! The value of one side of an equation, in each way in which it can be read.

use std::ops::Range;

use crate::calculator::calculate;
use crate::number::Number;
use crate::number::language::{Cue, Locale};
use crate::reply::mention::Mention;
use crate::reply::token::{Kind, Place, Token};

/// A value with more digits is not checked, since writing it out would take longer than finding it.
const MOST_DIGITS: i64 = 4000;

/// The LaTeX commands that only set type or space.
#[rustfmt::skip]
const PLAIN_COMMANDS: [&str; 20] = [
    "text", "textbf", "textit", "textrm", "mathrm", "mathbf", "mathit", "mbox", "boxed", "left", "right", "big", "Big",
    "bigl", "bigr", "quad", "qquad", "displaystyle", "ldots", "dots",
];

/// A text, with its tokens.
#[derive(Clone, Copy)]
pub(super) struct Text<'t, 'a> {
    pub(super) text: &'a str,
    pub(super) tokens: &'t [Token<'a>],
    pub(super) locale: Locale,
}

/// A way to read a side, where writers differ.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Usual,
    /// The slash of a fraction divides like any other, as in `12/3/4`.
    Slashes,
    /// `25%` is 25, as in `1/4 × 100 = 25%`.
    PercentAsUnit,
    /// `80 + 25%` is 100.
    PercentOfTotal,
    /// `1.200` is what `1,200` would be, and the other way round.
    OtherSeparators,
    /// Digits are decimal, although the text has another base.
    Decimal,
}

impl Reading {
    pub(super) const ALL: [Self; 6] = [
        Self::Usual,
        Self::Slashes,
        Self::PercentAsUnit,
        Self::PercentOfTotal,
        Self::OtherSeparators,
        Self::Decimal,
    ];
}

/// What a side comes to.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) value: Number,
    pub(super) expression: String,
    pub(super) is_approximate: bool,
}

impl<'t, 'a> Text<'t, 'a> {
    pub(super) fn place(self, index: usize) -> Place<'t, 'a> {
        Place::new(self.tokens, index)
    }

    /// The bytes of some tokens.
    pub(super) fn span(self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].span.start..self.tokens[tokens.end - 1].span.end
    }

    pub(super) fn written(self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| &self.text[token.span.clone()])
    }

    /// What stands before token `index` and is no token.
    pub(super) fn gap(self, index: usize) -> &'a str {
        let start = index.checked_sub(1).map_or(0, |last| self.tokens[last].span.end);
        &self.text[start..self.tokens.get(index).map_or(self.text.len(), |token| token.span.start)]
    }

    /// The value of the tokens of `side`. `None` if it has a name in it, or anything else that is not understood.
    pub(super) fn value(self, side: &Range<usize>, reading: Reading) -> Option<Value> {
        let expression = self.expression(side, reading)?;
        if let Some(value) = Number::parse(&expression) {
            return Some(Value { value, expression, is_approximate: false });
        }
        let computed = calculate(&expression).ok()?;
        let value = computed.value().clone();
        let is_modest =
            value.ratio().numer().bits().max(value.ratio().denom().bits()) < 10 * MOST_DIGITS as u64 / 3;
        is_modest.then(|| Value { value, expression, is_approximate: computed.is_approximate() })
    }

    fn expression(self, side: &Range<usize>, reading: Reading) -> Option<String> {
        let mut expression = String::new();
        let mut follows_value = false;
        let mut index = side.start;
        while index < side.end {
            if index > side.start && !is_blank(self.gap(index)) {
                return None;
            }
            let place = self.place(index);
            let label = if follows_value { label_length(place) } else { 0 };
            if label > 0 {
                index += label;
                continue;
            }
            let piece = self.piece(place, follows_value, reading)?;
            if !piece.is_empty() {
                follows_value =
                    matches!(place.kind(), Kind::Number(_) | Kind::Symbol | Kind::Postfix | Kind::Close(_))
                        || place.kind().is(Cue::Percent);
            }
            if reading == Reading::PercentOfTotal && place.after(1).is(Cue::Percent) && index + 2 == side.end
            {
                let (total, sign) =
                    expression.trim_end().rsplit_once(' ').filter(|(_, sign)| ["+", "-"].contains(sign))?;
                return Some(format!("({total}) * (1 {sign} {piece}%)"));
            }
            expression += &piece;
            index += 1;
        }
        Some(expression)
    }

    /// A token as the calculator takes it.
    fn piece(self, place: Place<'_, 'a>, follows_value: bool, reading: Reading) -> Option<String> {
        let written = self.written(place.index);
        let piece = match place.kind() {
            Kind::Number(mention) => return self.number(place, mention, reading),
            Kind::Symbol if ["π", "\\pi"].contains(&written) => "π",
            // It stands between the braces of a fraction.
            Kind::Operator(_) if written.is_empty() => "",
            Kind::Operator('-') if !follows_value => "-",
            Kind::Operator('×') => " * ",
            Kind::Operator('÷') => " / ",
            Kind::Operator('%') => " mod ",
            Kind::Operator(sign) => return Some(format!(" {sign} ")),
            Kind::Open(_) | Kind::Close(_) => written,
            Kind::Prefix if place.before(1).spells("cube") => "cbrt ",
            Kind::Prefix if written.eq_ignore_ascii_case("root of") => {
                place.before(1).spells("square").then_some("sqrt ")?
            }
            Kind::Prefix => return Some(format!("{written} ")),
            Kind::Postfix => match self.locale.phrase(written) {
                Some((cues, _)) if cues.has(Cue::Squared) => "^2",
                Some((cues, _)) if cues.has(Cue::Cubed) => "^3",
                Some(_) => return Some(format!(" {written}")),
                None => written,
            },
            Kind::Newline | Kind::Box => "",
            word if word.is(Cue::Percent) && reading == Reading::PercentAsUnit => "",
            word if word.is(Cue::Percent) => "%",
            word if word.is(Cue::Article) && !follows_value => "",
            word if follows_value => operator(word, place)?,
            _ => return None,
        };
        Some(piece.into())
    }

    fn number(self, place: Place<'_, 'a>, mention: &Mention<'_>, reading: Reading) -> Option<String> {
        // Numbers in a column have no sign between them.
        if matches!(place.before(1), Kind::Newline) && place.before(2).is_number() && is_column(place) {
            return None;
        }
        let written = self.written(place.index);
        let digits = written.trim_start_matches(|c: char| !c.is_alphanumeric());
        let size = match reading {
            Reading::Decimal if self.locale.base.is_some() => {
                Number::parse(digits).or_else(|| mention.size())?
            }
            Reading::OtherSeparators => other_separators(digits).or_else(|| mention.size())?,
            _ => mention.size()?,
        };
        let sign = if mention.negative { "-" } else { "" };
        Some(match &mention.parts()[..] {
            [above, below] if reading == Reading::Slashes => format!("{sign}{above} / {below}"),
            // A fraction stays as it was written, so that the journal shows the model's own numbers.
            [above, below] => format!("{sign}({above} / {below})"),
            _ if size.decimal_places().is_none() => format!("{sign}({size})"),
            _ => format!("{sign}{size}"),
        })
    }
}

/// Whether the number at `place` is followed by another in the next line, or by `=`.
fn is_column(place: Place<'_, '_>) -> bool {
    matches!(place.after(1), Kind::Newline)
        && (place.after(2).is_number() || matches!(place.after(2), Kind::Equals))
}

/// The sign that a `word` between two values stands for.
fn operator(word: &Kind<'_>, place: Place<'_, '_>) -> Option<&'static str> {
    let signs = [
        (Cue::Plus, " + "),
        (Cue::Minus, " - "),
        (Cue::Times, " * "),
        (Cue::DividedBy, " / "),
        (Cue::Modulo, " mod "),
        (Cue::ToThePower, " ^ "),
    ];
    if let Some((_, sign)) = signs.into_iter().find(|(cue, _)| word.is(*cue)) {
        return Some(sign);
    }
    if word.is(Cue::And) {
        return super::phrase::sign(place);
    }
    let is_share =
        |kind: &Kind<'_>| kind.is(Cue::Percent) || kind.number().is_some_and(|it| it.decimals() != Some(0));
    if word.spells("out of") || word.spells("over") {
        Some(" / ")
    } else {
        let is_of = word.is(Cue::Of) && !["by", "from", "to", "sur"].iter().any(|other| word.spells(other));
        (is_of && is_share(place.before(1))).then_some(" * ")
    }
}

/// How many tokens at `start`, which follows a value, only say what that value counts.
fn label_length(start: Place<'_, '_>) -> usize {
    let is_term =
        |kind: &Kind<'_>| kind.is_number() || matches!(kind, Kind::Open(_) | Kind::Prefix | Kind::Symbol);
    match start.kind() {
        word if word.is_any(&[Cue::Percent, Cue::Operator, Cue::And]) => 0,
        word if word.is(Cue::Of)
            && is_term(start.after(1 + usize::from(start.after(1).is(Cue::Article)))) =>
        {
            0
        }
        Kind::Word(..) => 1,
        Kind::Operator('/') if start.after(1).is_word() => 2,
        Kind::Open('(') => crate::reply::equation::label_length(start).unwrap_or(0),
        _ => 0,
    }
}

/// `1.200` as 1200, and `1,200` as 1.2.
fn other_separators(digits: &str) -> Option<Number> {
    let (whole, last) = digits.rsplit_once(['.', ','])?;
    let usual = if digits.contains('.') { digits.replace('.', "") } else { digits.replace(',', ".") };
    (last.len() == 3 && whole.len() <= 3).then(|| Number::parse(&usual))?
}

/// Whether what stands between two tokens can be no part of a formula.
pub(super) fn is_blank(gap: &str) -> bool {
    let mut rest = gap;
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        rest = match first {
            '\\' => {
                let name = &rest[..rest.bytes().take_while(u8::is_ascii_alphabetic).count()];
                let is_plain = if name.is_empty() {
                    !rest.starts_with(['{', '}'])
                } else {
                    PLAIN_COMMANDS.contains(&name)
                };
                if !is_plain {
                    return false;
                }
                rest[name.len()..]
                    .strip_prefix(['{', '(', ')', '[', ']', ',', ';', ':', '!'])
                    .unwrap_or(&rest[name.len()..])
            }
            '<' => match rest.split_once(">>") {
                Some((_, after)) => after,
                None => return false,
            },
            '.' | '…' | '-' | '*' | '`' | '&' | '}' | '~' | '$' | '€' | '£' | '¥' | '₹' | '¢' => {
                rest
            }
            _ if first.is_whitespace() => rest,
            _ => return false,
        };
    }
    true
}
