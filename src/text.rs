//! Small helpers for text that comes from users, models and servers.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

/// How much of a body or a prompt the trace shows, unless its level is `trace`.
pub(crate) const TRACED_CHARS: usize = 4000;

/// `text` made safe for a terminal: control characters other than newline and tab, and the
/// characters that reorder text, are shown as escapes.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(unsafe_char) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if unsafe_char(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// At most `limit` characters of `text` on one printable line, for messages and table cells.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    let mut chars = text.chars().map(|c| if matches!(c, '\n' | '\r' | '\t') { ' ' } else { c });
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    printable(&line).into_owned()
}

/// Breaks `text` at spaces other than no-break ones, and within a word that is longer than a line.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).iter().map(|line| line.replace('\u{a0}', " ")).collect()
}

/// "1 call", "2 calls", "3 batches".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        n if noun.ends_with("ch") => format!("{n} {noun}es"),
        n => format!("{n} {noun}s"),
    }
}

/// An amount of money with cents, and with three significant digits if it is small.
pub(crate) fn dollars(amount: f64) -> String {
    let places = if amount > 0.0 { (2.0 - amount.log10().floor()).clamp(2.0, 12.0) } else { 2.0 };
    format!("${amount:.*}", places as usize)
}

/// Billed dollars, and apart from them any that are only assumed.
pub(crate) fn spending(billed: Option<f64>, assumed: Option<f64>) -> Option<String> {
    let Some(assumed) = assumed.filter(|assumed| *assumed > 0.0) else { return billed.map(dollars) };
    Some(match billed.filter(|billed| *billed > 0.0) {
        Some(billed) => format!("{} billed and {} assumed", dollars(billed), dollars(assumed)),
        None => format!("{} assumed from the price", dollars(assumed)),
    })
}

/// A length of time in the largest unit of which it has two.
pub(crate) fn duration(length: std::time::Duration) -> String {
    let units = [(86_400.0, "day"), (3600.0, "hour"), (60.0, "minute")];
    let seconds = length.as_secs_f64();
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "second"));
    counted((seconds / size).round() as u64, unit)
}

/// An enum's name in JSON.
pub(crate) fn json_name(kind: impl serde::Serialize) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().into()
}

/// Lower-case hexadecimal, as hashes are written.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

/// A 64-bit hash, kept in place of `value` to save memory. The chance that any two of a million values
/// get the same one is 1 in 37 million.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_stay_text() {
        assert_eq!(printable("a\u{1b}[2Jb\n\u{202e}"), "a\\u{1b}[2Jb\n\\u{202e}");
        assert_eq!(excerpt("é\né\u{7}xyz", 4), "é é\\u{7}…");
    }
}
