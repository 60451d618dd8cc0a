//! Hearing a yes or a no from the person at the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use crate::run::Consent;

const TERMINAL: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// `None` if nobody is there. Where the `operations` came through stdin, the answer comes from the terminal itself.
pub(super) fn on_terminal(operations: Option<&Path>) -> Option<Consent> {
    if !io::stderr().is_terminal() {
        return None;
    }
    if io::stdin().is_terminal() {
        return Some(Arc::new(|| says_yes(io::stdin().lock())));
    }
    let terminal = operations.filter(|path| *path == "-").and_then(|_| File::open(TERMINAL).ok())?;
    Some(Arc::new(move || says_yes(BufReader::new(&terminal))))
}

fn says_yes(input: impl BufRead) -> bool {
    let line = input.lines().next().and_then(Result::ok).unwrap_or_default();
    matches!(&*line.trim().to_lowercase(), "y" | "yes")
}
