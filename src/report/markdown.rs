//! The report as GitHub-flavoured Markdown.

use super::chart::{View, main_charts};
use super::findings::findings;
use super::tables::{Table, tables};
use super::terminal::{self, Screen};
use super::wording;
use crate::analysis::Summary;
use crate::text::printable;

pub(crate) fn markdown(summary: &Summary) -> String {
    let list = |items: &[String]| {
        items.iter().map(|item| format!("- {}", escaped(item))).collect::<Vec<_>>().join("\n")
    };
    let mut blocks =
        vec!["# Arithmetic report".into(), escaped(&wording::scope(summary)) + ".", list(&findings(summary))];
    for shown in tables(summary) {
        blocks.extend([format!("## {}", escaped(&shown.title)), table(&shown), escaped(shown.caption)]);
    }
    for chart in [View::Tables, View::Digits].into_iter().flat_map(|view| main_charts(summary, view)) {
        let lines = terminal::chart(&chart, Screen { width: 100, colour: false });
        // An indented block, because no name in it can close one as it could a fence.
        let indented: Vec<_> =
            lines[1..].iter().map(|line| format!("    {line}").trim_end().to_owned()).collect();
        blocks.extend([format!("## {}", chart.view.title()), indented.join("\n")]);
    }
    if !summary.notes.is_empty() {
        blocks.extend(["## Notes".into(), list(&summary.notes)]);
    }
    blocks.join("\n\n")
}

fn table(table: &Table) -> String {
    let stubs = if table.stub[1].is_empty() { 1 } else { 2 };
    let line = |stub: [&str; 2], rest: Vec<&str>| {
        let cells: Vec<_> = stub[..stubs].iter().chain(&rest).map(|cell| escaped(cell)).collect();
        format!("| {} |", cells.join(" | "))
    };
    let mut lines = vec![
        line(table.stub, table.columns.iter().map(String::as_str).collect()),
        line(["---"; 2], vec!["--:"; table.columns.len()]),
    ];
    for row in &table.rows {
        lines.push(line(
            [&row.group, &row.name],
            row.entries.iter().map(|entry| entry.text.as_str()).collect(),
        ));
    }
    lines.join("\n")
}

/// `text` as Markdown that shows just that text, on one line.
fn escaped(text: &str) -> String {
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
