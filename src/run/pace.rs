//! How fast calls may start, and how many may be in flight.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// At most so many calls in any stretch of a given length.
#[derive(Debug)]
pub(super) struct Pace {
    calls: usize,
    period: Duration,
    recent: VecDeque<Instant>,
}

impl Pace {
    /// Evenly spaced calls.
    pub(super) fn per_minute(calls: f64) -> Self {
        let period = Duration::try_from_secs_f64((60.0 / calls).min(86_400.0)).unwrap_or_default();
        Self { calls: 1, period, recent: VecDeque::new() }
    }

    /// OpenRouter's limit on an account's calls to `:free` models, with a second to spare.
    pub(super) fn free_models() -> Self {
        Self { calls: 20, period: Duration::from_secs(61), recent: VecDeque::new() }
    }

    /// When the next call may start, if it has to wait.
    pub(super) fn opens(&self, now: Instant) -> Option<Instant> {
        let oldest = self.recent.front().filter(|_| self.recent.len() == self.calls)?;
        Some(*oldest + self.period).filter(|opens| *opens > now)
    }

    pub(super) fn count(&mut self, now: Instant) {
        if self.recent.len() == self.calls {
            self.recent.pop_front();
        }
        self.recent.push_back(now);
    }
}

/// How many calls may be in flight. A rate limit halves it, and every five replies add one.
#[derive(Debug)]
pub(super) struct Window {
    size: f64,
    most: usize,
    halved: Option<Instant>,
}

impl Window {
    pub(super) fn new(most: usize) -> Self {
        Self { size: most as f64, most, halved: None }
    }

    pub(super) fn size(&self) -> usize {
        self.size as usize
    }

    pub(super) fn most(&self) -> usize {
        self.most
    }

    pub(super) fn widen(&mut self) {
        self.size = (self.size + 0.2).min(self.most as f64);
    }

    /// Halves the window, unless the call began before the last halving. Ten calls that meet the same
    /// rate limit together should halve it once.
    pub(super) fn narrow(&mut self, call_began: Instant) {
        if self.halved.is_none_or(|halved| call_began >= halved) {
            self.size = (self.size / 2.0).max(1.0);
            self.halved = Some(Instant::now());
        }
    }
}
