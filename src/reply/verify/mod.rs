//! Checking a text's equations with the calculator.
//!
//! Each two neighbouring sides of an equation are a [`Claim`]. It holds if its sides come to the same in any
//! [`reading`], exactly or by honest [`rounding`]. Otherwise it is false, unless there is a [`doubt`] about what the
//! writer meant. Then it is left out, since a false accusation is worse than a miss.

mod claim;
mod doubt;
mod phrase;
mod reading;
mod rounding;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use self::claim::{Claim, Verdict};
use self::reading::Text;
use super::equation::equations;
use super::rule::Asked;
use super::tokenize::tokens;
use crate::number::Number;
use crate::number::language::Locale;
use crate::number::lexer::ascii_digits;

/// An equation that was checked. In a chain such as `a = b = c`, each two neighbouring sides are one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Equation {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// Whether it is true, exactly or by honest rounding.
    pub holds: bool,
    /// The value of its left side. If that is irrational, it is the nearest double.
    pub exact: Number,
    /// Its left side, as the calculator read it.
    pub(crate) expression: String,
    pub(crate) is_approximate: bool,
    /// For one that is false, if its left side computes something.
    pub(crate) mend: Option<Mend>,
}

/// What would make an equation true.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mend {
    /// The bytes of its right side.
    pub(crate) span: Range<usize>,
    /// The exact value, as the text writes numbers.
    pub(crate) text: String,
}

/// Checks each equation in `text`, in order. One whose meaning is in doubt is left out.
///
/// ```
/// let text = "So 347 × 82 = 28,554, and half of that is 28,554 / 2 = 14,277.";
/// let equations = llmcalc::verify(text);
/// assert_eq!(&text[equations[0].span.clone()], "347 × 82 = 28,554");
/// assert_eq!((equations[0].holds, &equations[0].exact), (false, &28454.into()));
/// assert!(equations[1].holds);
/// ```
pub fn verify(text: &str) -> Vec<Equation> {
    verify_reply(text, Asked::default())
}

/// The same for a reply, whose question shows its language and its base.
pub(crate) fn verify_reply(written: &str, asked: Asked<'_>) -> Vec<Equation> {
    // Most replies are a bare number.
    if written.trim().bytes().all(|byte| byte.is_ascii_digit() || b"-.,".contains(&byte)) {
        return Vec::new();
    }
    let text = ascii_digits(written);
    let question = ascii_digits(asked.question);
    let base = asked.base.or_else(|| named_base(&question)).or_else(|| named_base(&text));
    let locale = Locale::of(asked.language, &question, &text).in_base(base);
    let mut found = check(&text, 0, locale);
    add_notes(&mut found, &text, locale);
    if text.len() != written.len() {
        // One character stands for one.
        let starts = |text: &str| Vec::from_iter(text.char_indices().map(|(at, _)| at).chain([text.len()]));
        let (read, own) = (starts(&text), starts(written));
        let mends = |equation: &mut Equation| equation.mend.as_mut().map(|mend| mend.span.clone());
        let place = |span: Range<usize>| {
            let [start, end] =
                [span.start, span.end].map(|at| own[read.partition_point(|start| *start < at)]);
            start..end
        };
        for equation in &mut found {
            equation.span = place(equation.span.clone());
            if let Some((span, mend)) = mends(equation).zip(equation.mend.as_mut()) {
                mend.span = place(span);
            }
        }
    }
    found
}

/// The equations of a `text` that starts at byte `offset` of the whole.
fn check(text: &str, offset: usize, locale: Locale) -> Vec<Equation> {
    let tokens = tokens(text, locale);
    let text = Text { text, tokens: &tokens, locale };
    let moved = |span: Range<usize>| offset + span.start..offset + span.end;
    let mut found = Vec::new();
    let mut rounded = HashSet::new();
    let mut all = phrase::join_restated(text, equations(&tokens));
    all.extend(phrase::equations(&tokens));
    for equation in all {
        for index in 1..equation.sides.len() {
            let Some(claim) = Claim::new(text, &equation, index) else { continue };
            let verdict = claim.verdict(&rounded);
            if let Some(shortened) = claim.outcome().filter(|outcome| *outcome != claim.left.value) {
                rounded.extend((verdict != Verdict::False).then(|| shortened.abs()));
            }
            if verdict == Verdict::Doubtful {
                continue;
            }
            let mend = if verdict == Verdict::False { claim.mend() } else { None };
            found.push(Equation {
                span: moved(claim.span()),
                holds: verdict == Verdict::Holds,
                mend: mend.map(|mend| Mend { span: moved(mend.span), ..mend }),
                exact: claim.left.value,
                expression: claim.left.expression,
                is_approximate: claim.left.is_approximate,
            });
        }
    }
    found.sort_by_key(|equation| equation.span.start);
    found
}

/// Adds the equations in notes such as `<<2*9=18>>`, unless they only repeat the equation around them.
fn add_notes(found: &mut Vec<Equation>, text: &str, locale: Locale) {
    let mut notes = Vec::new();
    for (start, _) in text.match_indices("<<") {
        let inside = &text[start + 2..];
        let Some(length) = inside.find(['<', '>']).filter(|end| inside[*end..].starts_with(">>")) else {
            continue;
        };
        let around = found.get(found.partition_point(|equation| equation.span.end <= start));
        if around.is_none_or(|equation| equation.span.start > start) {
            notes.extend(check(&inside[..length], start + 2, locale));
        }
    }
    found.extend(notes);
    found.sort_by_key(|equation| equation.span.start);
}

/// The first base other than ten that `text` names, in words or as a subscript.
fn named_base(text: &str) -> Option<u8> {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"(?i-u:\b(?:(binary)|(octal)|(hex)(?:adecimal)?|base[- ]([0-9]{1,2}))\b)";
        Regex::new(&format!(r"{words}|[0-9A-F](?:_\{{?([0-9]{{1,2}})|(₂)|(₈)|(₁₆))"))
            .expect("a constant pattern")
    });
    let signs = ["inary", "ctal", "ex", "ase", "_", "₂", "₈", "₆"];
    if !signs.iter().any(|sign| text.contains(sign)) {
        return None;
    }
    NAMES.captures_iter(text).find_map(|names| {
        let (group, name) =
            names.iter().enumerate().skip(1).find_map(|(group, name)| Some((group, name?)))?;
        match group {
            1 | 6 => Some(2),
            2 | 7 => Some(8),
            3 | 8 => Some(16),
            _ => crate::number::base::named(name.as_str()),
        }
    })
}
