//! A table in columns of text, in the roomiest layout that fits.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{BOLD, FAINT, Screen, padding};
use crate::report::sections::{Form, Table, TableRow, wording};
use crate::text::wrap;

/// More rows than this are left to the other outputs.
const MAX_ROWS: usize = 40;
const INDENT: &str = "  ";

/// The lines of `table`. `named` says whether rows need their group's name to be understood.
pub(crate) fn table(table: &Table, named: bool, screen: Screen) -> Vec<String> {
    let is_list = table.form == Form::List;
    let rows = &table.rows
        [..table.rows.len().min(if is_list || table.form == Form::Whole { usize::MAX } else { MAX_ROWS })];
    let mut lines = if is_list { Vec::new() } else { screen.wrapped("", &table.title, BOLD) };
    let widths = widths(table, rows);
    let needs =
        |stubs: &[String], gap: usize| widest(stubs) + widths.iter().map(|width| gap + width).sum::<usize>();

    // A group's name stands beside its rows if there is room, and else on a line above them.
    let mut stubs = stubs(rows, named, if is_list { "" } else { INDENT });
    let headed = named && (table.form == Form::Counts || needs(&stubs, 2) > screen.width);
    if headed {
        stubs = rows.iter().map(|row| format!("{INDENT}{}", row.name)).collect();
    }
    let stub_width = widest(&stubs);
    let with_headings = |lines: &mut Vec<String>, write: &dyn Fn(&TableRow, String) -> Vec<String>| {
        for (at, (row, stub)) in rows.iter().zip(&stubs).enumerate() {
            if headed && starts_group(rows, at) {
                lines.extend(screen.wrapped("", &row.group, Style::new()));
            }
            lines.extend(write(row, format!("{stub}{}", padding(stub, stub_width))));
        }
    };
    if table.form == Form::Counts {
        with_headings(&mut lines, &|row, stub| {
            screen.wrapped(&(stub + INDENT), &counts(table, row), Style::new())
        });
    } else {
        let gap = if needs(&stubs, 2) > screen.width && needs(&stubs, 1) <= screen.width { 1 } else { 2 };
        for part in parts(&widths, gap, screen.width.saturating_sub(stub_width)) {
            let aligned = |texts: &mut dyn Iterator<Item = &str>| -> String {
                let cells = texts.zip(&widths[part.clone()]).map(|(text, width)| match is_list {
                    true => format!("{}{text}{}", " ".repeat(gap), padding(text, *width)),
                    false => padding(text, gap + width) + text,
                });
                cells.collect::<String>().trim_end().into()
            };
            let headings: Vec<_> = part.clone().map(|at| wrap(&table.columns[at], widths[at])).collect();
            for from_end in (1..=headings.iter().map(Vec::len).max().unwrap_or(0)).rev() {
                let mut texts = headings
                    .iter()
                    .map(|lines| lines.len().checked_sub(from_end).map_or("", |at| &lines[at]));
                let stub = if is_list && !headed && from_end == 1 { table.stub[0] } else { "" };
                lines.push(
                    screen.styled(
                        FAINT,
                        &format!("{stub}{}{}", padding(stub, stub_width), aligned(&mut texts)),
                    ),
                );
            }
            with_headings(&mut lines, &|row, stub| {
                vec![stub + &aligned(&mut row.entries[part.clone()].iter().map(|entry| entry.text.as_str()))]
            });
        }
    }
    if let more @ 1.. = table.rows.len() - rows.len() {
        let note =
            format!("--markdown, --html and --json have {}.", wording::amount(more as u64, "more row"));
        lines.extend(screen.wrapped(INDENT, &note, FAINT));
    }
    lines
}

/// Whether all the columns of `table` fit side by side, once its rows' names stand on lines of their own.
pub(super) fn fits(table: &Table, screen: Screen) -> bool {
    INDENT.len() + widths(table, &table.rows).iter().map(|width| 1 + width).sum::<usize>() <= screen.width
}

fn starts_group(rows: &[TableRow], at: usize) -> bool {
    at == 0 || rows[at - 1].group != rows[at].group
}

/// What stands left of each row's figures, with its group's name beside it if `named`.
fn stubs(rows: &[TableRow], named: bool, indent: &str) -> Vec<String> {
    let group_width = rows.iter().map(|row| row.group.width()).max().unwrap_or(0);
    let stub = |(at, row): (usize, &TableRow)| {
        let group = if starts_group(rows, at) { row.group.as_str() } else { "" };
        let group =
            if named { format!("{group}{}{INDENT}", padding(group, group_width)) } else { String::new() };
        format!("{indent}{group}{}", row.name).trim_end().to_owned()
    };
    rows.iter().enumerate().map(stub).collect()
}

fn widest(texts: &[String]) -> usize {
    texts.iter().map(|text| text.width()).max().unwrap_or(0)
}

/// Each column is as wide as its entries, and as its heading on two lines, or on one if that is short.
fn widths(table: &Table, rows: &[TableRow]) -> Vec<usize> {
    let width = |(at, heading): (usize, &String)| {
        let fits = |width: &usize| {
            heading.split(' ').all(|word| word.width() <= *width) && wrap(heading, *width).len() <= 2
        };
        let narrowest =
            (1..=heading.width()).find(fits).filter(|_| heading.width() > 8).unwrap_or(heading.width());
        rows.iter().map(|row| row.entries[at].text.width()).fold(narrowest, usize::max)
    };
    table.columns.iter().enumerate().map(width).collect()
}

/// The columns in runs that each fit in `room`.
fn parts(widths: &[usize], gap: usize, room: usize) -> Vec<std::ops::Range<usize>> {
    let (mut parts, mut start, mut used) = (Vec::new(), 0, 0);
    for (at, width) in widths.iter().enumerate() {
        if at > start && used + gap + width > room {
            parts.push(start..at);
            (start, used) = (at, 0);
        }
        used += gap + width;
    }
    parts.push(start..widths.len());
    parts
}

/// Such as `19 computed, 3 miscopied`, with lines breaking only between the items.
fn counts(table: &Table, row: &TableRow) -> String {
    let present = row.entries.iter().zip(&table.columns).filter(|(entry, _)| entry.text != "0");
    let items: Vec<_> =
        present.map(|(entry, what)| format!("{} {what}", entry.text).replace(' ', "\u{a0}")).collect();
    items.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sections::Entry;

    #[test]
    fn a_narrow_terminal_loses_no_figure_and_overflows_no_line() {
        let figures = ["36.0% of 25", "20.2–55.5%", "1,234", "567"];
        let row = |group: &str| TableRow {
            group: group.into(),
            name: "calculator".into(),
            score: 0,
            entries: figures.map(|text| Entry { text: text.into(), ..Entry::default() }).into(),
        };
        let shown = Table {
            title: "Accuracy".into(),
            caption: "",
            form: Form::Figures,
            stub: ["model", "mode"],
            columns: ["accuracy", "95% interval", "unreadable", "model errors"].map(String::from).into(),
            rows: vec![row("a-model-with-a-name-of-some-length:Q8_0"), row("short")],
        };
        for width in 26..120 {
            let text = table(&shown, true, Screen { width, colour: false }).join("\n");
            assert!(text.lines().all(|line| line.width() <= width), "{text}");
            assert!(figures.iter().all(|figure| text.matches(figure).count() == 2), "{text}");
        }
    }
}
