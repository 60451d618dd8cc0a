//! Running work that Ctrl-C can end in good order.

use std::sync::Arc;
use std::time::Duration;

use super::progress::Display;
use super::relay::Relay;
use super::{block_on, output};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Event;
use crate::run::{Control, Runner};

/// Runs `work` with progress on stderr. The first Ctrl-C lets it end the calls in flight.
pub(super) fn supervised<T>(work: impl AsyncFnOnce(&mut Runner) -> Result<T>) -> Result<(T, Arc<Control>)> {
    let relay = Relay::start(Display::default().listener())?;
    let mut runner = Runner::new(relay.listener());
    let control = runner.control.clone();
    let on_signal = async |mut signals: Signals| {
        if control.interrupt() {
            control.tell(Event::Note("waiting for the calls in flight; press Ctrl-C again to leave at once"));
            // A terminal that closes sends its signal more than once.
            while signals.next().await == Signal::Hangup {}
            // Every line that is known has been written, and tidying up could take long.
            control.tell(Event::Note("interrupted; `llmcalc resume` goes on"));
            relay.flush(Duration::from_secs(1));
            std::process::exit(130);
        }
        "interrupted"
    };
    let outcome = watched(work(&mut runner), on_signal);
    relay.flush(Duration::MAX);
    Ok((outcome?, control))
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
            tokio::select! {
                _ = signals.next() => {}
                () = python_leaves() => {}
            }
            Err(Error::new(ErrorKind::Interrupted, on_signal(signals).await))
        };
        tokio::select! {
            biased;
            interrupted = interrupted => interrupted,
            done = work => done,
        }
    })
}

/// Ends when the Python module has closed stdin, or has died. A run must not go on spending without it.
async fn python_leaves() {
    if !output::is_for_python() {
        return std::future::pending().await;
    }
    let _ = tokio::task::spawn_blocking(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink())).await;
}

#[derive(PartialEq)]
enum Signal {
    /// Ctrl-C, or the signal by which a system asks a process to end.
    End,
    /// The terminal was closed, or its connection lost.
    Hangup,
}

#[cfg(unix)]
struct Signals {
    ends: [tokio::signal::unix::Signal; 2],
    hangup: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // With a handler for SIGXFSZ, a write past `ulimit -f` fails as on a full disk, and does not kill.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        let hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
        Ok(Self { ends: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?], hangup })
    }

    async fn next(&mut self) -> Signal {
        let [interrupt, terminate] = &mut self.ends;
        tokio::select! {
            _ = interrupt.recv() => Signal::End,
            _ = terminate.recv() => Signal::End,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Signal::Hangup,
        }
    }
}

/// Whether the process was started by `nohup` or the like, and so is meant to outlive its terminal.
#[cfg(unix)]
#[allow(unsafe_code, reason = "only sigaction tells, and no safe wrapper asks without setting")]
fn ignores_hangup() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::End
    }
}
