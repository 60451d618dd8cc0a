//! Users' and models' text in Markdown, where it must stay text.

use crate::text::{excerpt, printable};

/// `text` as code on one line, safe in a table's cell.
pub(crate) fn code(text: &str) -> String {
    let text = excerpt(text, 200);
    let is_harmless = |c: char| c.is_alphanumeric() || " -_./:@+=,()…".contains(c);
    if text.chars().all(is_harmless) && !text.trim().is_empty() {
        return format!("`{text}`");
    }
    let entity = |c: char| if c.is_ascii_punctuation() { format!("&#{};", u32::from(c)) } else { c.into() };
    format!("<code>{}</code>", text.chars().map(entity).collect::<String>())
}

/// `text` in a block whose fence is longer than any in it.
pub(crate) fn block(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text))
}

/// A table of cells that are Markdown already. Columns from `figures_from` on are aligned to the right.
pub(crate) fn table<C: IntoIterator<Item = String>>(
    heads: &[&str],
    rows: impl IntoIterator<Item = C>,
    figures_from: Option<usize>,
) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = (0..heads.len())
        .map(|at| if figures_from.is_some_and(|from| at >= from) { "--:" } else { "---" }.into());
    let top = [heads.iter().map(|head| escaped(head)).collect(), rule.collect()];
    top.into_iter().chain(rows.into_iter().map(Vec::from_iter)).map(line).collect()
}

/// `text` as Markdown that shows just that text, on one line.
pub(crate) fn escaped(text: &str) -> String {
    let text = printable(text);
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let within_word = || {
            text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match character {
            '\n' | '\t' => safe.push(' '),
            '<' if text[at + 1..].starts_with(' ') => safe.push('<'),
            '<' => safe.push_str("&lt;"),
            '_' if within_word() => safe.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '&' | '$' | '#' | '>' => {
                safe.extend(['\\', character])
            }
            _ => safe.push(character),
        }
    }
    safe
}
