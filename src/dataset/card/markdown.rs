//! Users' and models' text in Markdown, where it must stay text.

use crate::text::{excerpt, printable};

/// `text` as code on one line, safe in a table's cell.
pub(super) fn code(text: &str) -> String {
    let text = excerpt(text, 200);
    let is_harmless = |c: char| c.is_alphanumeric() || " -_./:@+=,()…".contains(c);
    if text.chars().all(is_harmless) && !text.trim().is_empty() {
        return format!("`{text}`");
    }
    let entity = |c: char| if c.is_ascii_punctuation() { format!("&#{};", u32::from(c)) } else { c.into() };
    format!("<code>{}</code>", text.chars().map(entity).collect::<String>())
}

/// `text` in a block whose fence is longer than any in it.
pub(super) fn block(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text))
}

/// A table of cells that are Markdown already.
pub(super) fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = [heads.map(String::from), heads.map(|_| "---".into())].into_iter().chain(rows);
    rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

/// Follows the fenced blocks of a text, a line at a time.
#[derive(Default)]
pub(super) struct Fence {
    /// The length of the fence that is open.
    open: Option<usize>,
}

impl Fence {
    /// Whether the next line belongs to a fenced block.
    pub(super) fn holds(&mut self, line: &str) -> bool {
        let rest = line.trim_start_matches('`');
        let length = line.len() - rest.len();
        let was_open = self.open.is_some();
        match self.open {
            None if length >= 3 && !rest.contains('`') => self.open = Some(length),
            Some(open) if length >= open && rest.trim().is_empty() => self.open = None,
            _ => {}
        }
        was_open || self.open.is_some()
    }
}
