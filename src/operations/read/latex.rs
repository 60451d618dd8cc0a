//! Results in LaTeX, as the sets of competition problems write them.

use std::sync::LazyLock;

use regex::Regex;

use super::regex;
use crate::number::lexer::FONTS;

/// Whether `text` has what only mathematical notation does.
pub(super) fn is_latex(text: &str) -> bool {
    let is_sign = |c: char| "\\^°√π".contains(c) || (c.is_numeric() && !c.is_ascii());
    let is_solved =
        text.trim().strip_prefix(char::is_alphabetic).is_some_and(|rest| rest.trim().starts_with('='));
    text.contains(is_sign) || text.matches('$').count() > 1 || is_solved
}

/// What the `\boxed{…}` of a worked solution hold, each once.
pub(super) fn boxed(mut text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some((_, inside)) = text.split_once("\\boxed{") {
        let mut depth = 0;
        let closes = |c: char| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth < 0
        };
        let Some((content, rest)) = inside.split_once(closes) else { break };
        found.push(content.trim());
        text = rest;
    }
    found.dedup();
    found
}

/// The number without its delimiters, its font, an `x =` before it and a unit after it.
pub(super) fn bare(text: &str) -> String {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"\\(?:text|mbox|mathrm)\{[\p{L}\s~/.]*\}(?:\^\{?-?[0-9]\}?)?";
        let unit = format!(r"\s|~|\\[,;! ]|\^\{{?\\circ\}}?|°C?|\\%|/?\s*{words}");
        regex(&format!(r"(?s)^\s*(?:[a-zA-Z]\s*=)?\s*(.*?)((?:{unit})*)\.?$"))
    });
    let text = ["\\$", "$", "\\(", "\\)", "\\[", "\\]"]
        .iter()
        .fold(text.to_owned(), |text, mark| text.replace(mark, ""));
    let text = text.replace(",\\! ", ",\\!");
    let parts = PARTS.captures(&text).map(|parts| parts.extract().1);
    let number = match parts {
        Some([number, unit]) if is_unit(unit) && !unit.contains("{i}") && !unit.contains("{e}") => number,
        _ => &text,
    };
    let styled = FONTS.iter().find_map(|font| number.strip_prefix(font)?.strip_suffix('}'));
    styled.filter(|inside| !inside.contains('}')).unwrap_or(number).into()
}

/// Whether these words after a number leave its value as it is.
pub(super) fn is_unit(words: &str) -> bool {
    !["hundred", "thousand", "illion", " or "].iter().any(|scale| words.to_lowercase().contains(scale))
}
