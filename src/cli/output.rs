//! Results go to stdout, and everything else to stderr. A reader that went away is no error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::AnsiColor;
use serde::Serialize;
use serde_json::json;

use crate::error::{Error, Result};
use crate::report::sections::{Entry, Form, Table, TableRow};
use crate::report::{self, Screen};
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

/// Prints rows under a header. The first cell of each says what the row is about.
pub(super) fn table(header: &[&'static str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let row = |cells: Vec<String>| {
        let mut cells = cells.into_iter().map(|cell| excerpt(&cell, 200));
        TableRow {
            group: cells.next().unwrap_or_default(),
            name: String::new(),
            score: 0,
            entries: cells.map(Entry::new).collect(),
        }
    };
    let (columns, rows) =
        (header[1..].iter().map(|name| (*name).into()).collect(), rows.into_iter().map(row).collect());
    let table =
        Table { title: String::new(), caption: "", form: Form::List, stub: [header[0], ""], columns, rows };
    let screen = Screen { width: width().unwrap_or(u16::MAX).into(), colour: true };
    print(report::table(&table, true, screen).join("\n"))
}

/// Whether the Python module started the program. It reads each message as a line of JSON, shows progress
/// in place, and closes stdin to interrupt. The two are released together, so this is no promise.
pub(super) fn is_for_python() -> bool {
    std::env::var_os("LLMCALC_FOR_PYTHON").is_some()
}

pub(super) fn note(text: impl Display) {
    message("note", None, &text);
}

/// A note that the next one of its kind makes obsolete.
pub(super) fn progress(text: impl Display) {
    message("progress", None, &text);
}

pub(super) fn trace(text: impl Display) {
    message("trace", None, &text);
}

pub(super) fn warning(text: impl Display) {
    message("warning", Some(AnsiColor::Yellow), &text);
}

pub(super) fn error(error: &Error) {
    message("error", Some(AnsiColor::Red), error);
}

/// With a `colour`, the line starts with its `kind`.
fn message(kind: &str, colour: Option<AnsiColor>, text: &dyn Display) {
    let text = printable(&text.to_string()).to_string();
    let line = match colour.map(|colour| colour.on_default().bold()) {
        _ if is_for_python() => json!({"kind": kind, "text": text}).to_string(),
        Some(style) => format!("{style}{kind}: {style:#}{text}"),
        None => text,
    };
    let _ = writeln!(anstream::stderr().lock(), "{line}");
}
