//! Cutting a line at markup and at `=`.

use super::is_digit;
use crate::calculator::{Token, skip_space, token};
use crate::number::lexer::{DecimalMark, Grouping};

/// The stretches of `line` between markup, each with whether it is the first after an `=`.
pub(super) fn segments(line: &str) -> Vec<(&str, bool)> {
    const CUTS: [&str; 12] = ["`", "$$", "\\(", "\\)", "\\[", "\\]", "\"", "“", "”", ": ", "; ", "："];
    #[rustfmt::skip]
    const EQUALS: [&str; 17] = [
        "=", "\\=", "&=", "＝", "≈", "≃", "≅", "\\approx", " equals ",
        "→", "⇒", "⟶", "⟹", "->", "\\rightarrow", "\\Rightarrow", "\\implies",
    ];
    let annotated = line.contains("<<") && line.contains(">>");
    let mut segments = Vec::new();
    let (mut start, mut at, mut bold, mut after_equals) = (0, 0, false, false);
    while let Some(c) = line[at..].chars().next() {
        let (before, rest) = line.split_at(at);
        let length =
            |marks: &[&str]| marks.iter().find(|mark| rest.starts_with(**mark)).map(|mark| mark.len());
        let equals = length(&EQUALS);
        let cut = match c {
            '*' if rest.starts_with("**") => {
                let is_power =
                    before.trim_end().ends_with(|c: char| c.is_ascii_digit() || matches!(c, ')' | 'π'))
                        && rest[2..]
                            .trim_start()
                            .starts_with(|c: char| c.is_ascii_digit() || matches!(c, '(' | '-'))
                        && before.ends_with(' ') == rest[2..].starts_with(' ');
                let is_markup = !is_power
                    && (bold || !before.ends_with(char::is_alphanumeric) && !rest[2..].starts_with(' '));
                bold ^= is_markup;
                at += if is_markup { 0 } else { 1 };
                is_markup.then_some(2)
            }
            '<' | '>' if annotated && let Some(length) = length(&["<<", ">>"]) => Some(length),
            '<' => tag(rest),
            '"' if let Some(length) = quoted_number(before, rest) => {
                at += length - 1;
                None
            }
            ':' if is_division(before, &rest[1..]) => None,
            ':' if !before.ends_with(is_digit) || rest.len() == 1 => Some(1),
            // Between two numbers a colon is a ratio or a time, and not the end of a label.
            ':' if rest[1..].starts_with(is_digit) => None,
            _ => equals.or_else(|| length(&CUTS)),
        };
        at += cut.unwrap_or(c.len_utf8());
        if cut.is_some() {
            let segment = &line[start..before.len()];
            segments.push((segment, after_equals));
            after_equals = equals.is_some() || (after_equals && skip_space(segment).is_empty());
            start = at;
        }
    }
    segments.push((&line[start..], after_equals));
    segments
}

/// The length of the tag or special token that `text` starts with: `</expression>`, `<|im_end|>`.
fn tag(text: &str) -> Option<usize> {
    let end = text.bytes().take(40).position(|byte| byte == b'>')?;
    (text[1..].starts_with(|c: char| c.is_alphabetic() || "/|｜".contains(c)) && !text[..end].contains(' '))
        .then_some(end + 1)
}

/// Whether a colon between these two is that of `84 : 7`.
fn is_division(before: &str, after: &str) -> bool {
    before.strip_suffix(' ').is_some_and(|before| before.ends_with(|c| is_digit(c) || c == ')'))
        && after.strip_prefix(' ').is_some_and(|after| after.starts_with(|c| is_digit(c) || c == '('))
}

/// The length of the `"0.1"` that `text` starts with, if `before` ends in a call such as `Decimal(`.
fn quoted_number(before: &str, text: &str) -> Option<usize> {
    let name = before.strip_suffix('(')?;
    let call = &before[name.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    let after = text[1..].trim_start_matches(|c| is_digit(c) || "+-./eE".contains(c)).strip_prefix('"')?;
    let is_function = matches!(token(call, Grouping::Commas, DecimalMark::Point).0, Token::Function(_));
    is_function.then_some(text.len() - after.len())
}
