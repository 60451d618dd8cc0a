//! Running work that Ctrl-C can end in good order.

use std::sync::Arc;

use super::progress::Display;
use super::{block_on, output};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Event;
use crate::experiment::{Control, Runner};

/// Runs `work` with progress on stderr. The first Ctrl-C lets it end the calls in flight.
pub(super) fn supervised<T>(work: impl AsyncFnOnce(&mut Runner) -> Result<T>) -> Result<(T, Arc<Control>)> {
    let mut runner = Runner::new(Display::default().listener());
    let control = runner.control.clone();
    let on_signal = async |mut signals: Signals| {
        if control.interrupt() {
            control.tell(Event::Note("waiting for the calls in flight; press Ctrl-C again to leave at once"));
            signals.next().await;
            // Every line that is known has been written, and tidying up could take long.
            output::note("interrupted; `llmcalc resume` goes on");
            std::process::exit(130);
        }
        "interrupted"
    };
    Ok((watched(work(&mut runner), on_signal)?, control))
}

/// Runs `work`. Ctrl-C drops it, and with it its temporary files, and gives `message` as the error.
pub(super) fn abandonable<T>(work: impl Future<Output = Result<T>>, message: &'static str) -> Result<T> {
    watched(work, async |_| message)
}

/// Runs `work` until it ends, or until a signal has come and `on_signal` has ended.
fn watched<T>(
    work: impl Future<Output = Result<T>>,
    on_signal: impl AsyncFnOnce(Signals) -> &'static str,
) -> Result<T> {
    block_on(async {
        let mut signals =
            Signals::new().map_err(|cause| Error::failed(format!("cannot listen for Ctrl-C: {cause}")))?;
        let interrupted = async {
            signals.next().await;
            Err(Error::new(ErrorKind::Interrupted, on_signal(signals).await))
        };
        tokio::select! {
            biased;
            interrupted = interrupted => interrupted,
            done = work => done,
        }
    })
}

/// Ctrl-C, and the signal by which a system asks a process to end.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // With a handler for SIGXFSZ, a write past `ulimit -f` fails as on a full disk, and does not kill.
        drop(signal(SignalKind::from_raw(25))?);
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
