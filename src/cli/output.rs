//! Results go to stdout, and everything else to stderr. A reader that went away is no error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Result};
use crate::text::{excerpt, printable};

/// Prints a result and a newline. Colours in it are dropped in a pipe and under `NO_COLOR`; text
/// from users and models must have passed through [`printable`].
pub(super) fn print(text: impl Display) -> Result<()> {
    written(writeln!(anstream::stdout().lock(), "{text}"))
}

/// Prints a result as one JSON document.
pub(super) fn json(value: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let document = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    written(document.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// The outcome of a write to stdout.
pub(super) fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::writing("stdout".as_ref(), cause))
        }
        _ => Ok(()),
    }
}

/// The terminal's width, if stdout is one.
pub(super) fn width() -> Option<u16> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0)
}

/// Prints rows under a header.
pub(super) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let rows: Vec<Vec<_>> =
        rows.into_iter().map(|row| row.iter().map(|cell| excerpt(cell, 200)).collect()).collect();
    print(laid_out(header, &rows, width().map_or(usize::MAX, usize::from)))
}

/// Columns where they fit, and otherwise a block for each row, so that no id or number is broken.
fn laid_out(header: &[&str], rows: &[Vec<String>], width: usize) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    let columns = table.trim_fmt();
    if columns.lines().all(|line| line.width() <= width) {
        return columns;
    }
    let line = |(column, (name, cell)): (usize, (&&str, &String))| {
        if column == 0 { cell.clone() } else { format!("  {name}: {cell}") }
    };
    rows.iter().flat_map(|row| header.iter().zip(row).enumerate().map(line)).collect::<Vec<_>>().join("\n")
}

pub(super) fn note(text: impl Display) {
    labelled("", Style::new(), &text);
}

pub(super) fn warning(text: impl Display) {
    labelled("warning: ", AnsiColor::Yellow.on_default().bold(), &text);
}

pub(super) fn error(error: &Error) {
    labelled("error: ", AnsiColor::Red.on_default().bold(), error);
}

fn labelled(label: &str, style: Style, text: &dyn Display) {
    let _ = writeln!(anstream::stderr().lock(), "{style}{label}{style:#}{}", printable(&text.to_string()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_too_wide_for_the_terminal_becomes_blocks() {
        let rows = [vec!["batch_1".into(), "$0.25".into()]];
        assert_eq!(laid_out(&["batch", "cost"], &rows, 14), "batch    cost\nbatch_1  $0.25");
        assert_eq!(laid_out(&["batch", "cost"], &rows, 13), "batch_1\n  cost: $0.25");
    }
}
