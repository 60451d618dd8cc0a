//! The report as GitHub-flavoured Markdown.

use super::chart::main_charts;
use super::terminal::{self, Screen};
use crate::analysis::Summary;
use crate::markdown::{self, escaped};
use crate::report::sections::{Section, Table, View, wording};

pub(crate) fn markdown(summary: &Summary, section: &Section) -> String {
    let list = |items: &[String]| {
        items.iter().map(|item| format!("- {}", escaped(item))).collect::<Vec<_>>().join("\n")
    };
    let titled =
        |shown: &Table| [format!("## {}", escaped(&shown.title)), table(shown), escaped(shown.caption)];
    let mut blocks =
        vec!["# Arithmetic report".into(), escaped(&wording::scope(summary)) + ".", list(&section.findings)];
    blocks.extend(section.results.iter().chain(&section.tables).flat_map(titled));
    blocks.retain(|block| !block.is_empty());
    for chart in [View::Tables, View::Digits].into_iter().flat_map(|view| main_charts(summary, view)) {
        let lines = terminal::chart(&chart, Screen { width: 100, colour: false });
        // An indented block, because no name in it can close one as it could a fence.
        let indented: Vec<_> =
            lines[1..].iter().map(|line| format!("    {line}").trim_end().to_owned()).collect();
        blocks.extend([format!("## {}", chart.view.title()), indented.join("\n")]);
    }
    if !summary.notes.all.is_empty() {
        blocks.extend(["## Notes".into(), list(&summary.notes.all)]);
    }
    blocks.join("\n\n")
}

fn table(table: &Table) -> String {
    let stubs = if table.stub[1].is_empty() { 1 } else { 2 };
    let heads: Vec<_> =
        table.stub[..stubs].iter().copied().chain(table.columns.iter().map(String::as_str)).collect();
    let rows = table.rows.iter().map(|row| {
        let cells = [&row.group, &row.name]
            .into_iter()
            .take(stubs)
            .chain(row.entries.iter().map(|entry| &entry.text));
        cells.map(|cell| escaped(cell))
    });
    markdown::table(&heads, rows, Some(stubs)).trim_end().into()
}
