//! The trace on stderr, which `--verbose` and `LLMCALC_LOG` turn on.

use std::io;
use std::sync::Arc;

use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::{self, time::Uptime};
use tracing_subscriber::prelude::*;

use super::relay::Relay;
use super::{output, progress};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::text::excerpt;

const VARIABLE: &str = "LLMCALC_LOG";
/// Only our own lines are shown. Those of the HTTP libraries hold headers and signed addresses.
const OURS: &str = "llmcalc";

/// Turns the trace on for the rest of the process, if it is asked for. Its lines go through the
/// relay that this returns, so that a slow terminal adds to no call's latency.
pub(super) fn start(verbose: bool) -> Result<Option<Relay>> {
    let Some(wanted) = wanted(verbose)? else { return Ok(None) };
    let relay = Relay::start(Arc::new(|event| {
        if let Event::Note(line) = event {
            progress::above_bars(|| output::trace(line));
        }
    }))?;
    let listener = relay.listener();
    let lines = fmt::layer().with_timer(Uptime::default()).with_level(false);
    let subscriber = tracing_subscriber::registry()
        .with(wanted)
        .with(filter_fn(|line| line.target().starts_with(OURS)))
        .with(lines.with_writer(move || Lines(listener.clone())));
    // A program that calls `run_command` may have a subscriber already, which then gets the lines.
    let _ = tracing::subscriber::set_global_default(subscriber);
    Ok(Some(relay))
}

/// Which lines to show; `None` if no trace is asked for.
fn wanted(verbose: bool) -> Result<Option<Targets>> {
    let usual = Targets::new().with_default(Level::DEBUG);
    let text = std::env::var_os(VARIABLE).unwrap_or_default();
    match text.to_string_lossy().trim() {
        "" | "0" | "off" => Ok(verbose.then_some(usual)),
        "1" => Ok(Some(usual)),
        text => match text.parse::<Targets>() {
            Ok(wanted) if wanted.iter().all(|(module, _)| module.starts_with(OURS)) => Ok(Some(wanted)),
            _ => Err(Error::input(format!(
                "{VARIABLE} is \"{}\"; write debug, trace, or a part and its level, such as llmcalc::http=trace",
                excerpt(text, 80)
            ))),
        },
    }
}

/// Takes each line of the trace, which comes in one write.
struct Lines(Listener);

impl io::Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        (self.0)(Event::Note(String::from_utf8_lossy(line).trim()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
