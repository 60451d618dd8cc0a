//! How many threads to compute with.
//!
//! llama.cpp's threads meet hundreds of times a step, and spin until the last has come. So if one of
//! them has to share its core, all of them together are many times slower than fewer would be.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::text::excerpt;

const MAX_THREADS: u16 = 512;
/// The shortest time over which waiting is judged.
const WINDOW: Duration = Duration::from_millis(250);
/// Up to this many threads waiting for a core, on average, is the noise of any machine.
const TOLERATED: f64 = 0.25;
/// The first and the longest time of calm after which more threads are tried again.
const PATIENCE: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(64)];

#[derive(Clone)]
pub(super) struct Threads {
    count: u16,
    most: u16,
    is_fixed: bool,
    calm: Duration,
    patience: Duration,
    looked: Instant,
    /// By thread, the nanoseconds that it had waited for a core by then.
    waits: HashMap<OsString, u64>,
}

impl Threads {
    /// `LLMCALC_THREADS`, or up to a thread for each physical core that the process may use.
    pub(super) fn from_env() -> Result<Self> {
        let Some(text) = std::env::var("LLMCALC_THREADS").ok().filter(|text| !text.trim().is_empty()) else {
            let cores = num_cpus::get_physical().min(num_cpus::get());
            return Ok(Self::new(cores.clamp(1, MAX_THREADS.into()) as u16, false));
        };
        let count = text.trim().parse().ok().filter(|count| (1..=MAX_THREADS).contains(count));
        count.map(|count| Self::new(count, true)).ok_or_else(|| {
            let text = excerpt(&text, 40);
            Error::input(format!(
                "LLMCALC_THREADS is \"{text}\"; write a whole number from 1 to {MAX_THREADS}"
            ))
        })
    }

    pub(super) fn new(count: u16, is_fixed: bool) -> Self {
        let (calm, patience) = (Duration::ZERO, PATIENCE[0]);
        Self { count, most: count, is_fixed, calm, patience, looked: Instant::now(), waits: waits() }
    }

    /// The number for the next step.
    pub(super) fn count(&mut self) -> u16 {
        let span = self.looked.elapsed();
        if !self.is_fixed && span >= WINDOW {
            let now = waits();
            let since =
                |(thread, wait): (_, &u64)| wait.saturating_sub(*self.waits.get(thread).unwrap_or(&0));
            self.adapt(span, Duration::from_nanos(now.iter().map(since).sum()));
            (self.looked, self.waits) = (Instant::now(), now);
        }
        self.count
    }

    /// Drops as many threads as went without a core, or after a calm tries more.
    fn adapt(&mut self, span: Duration, waited: Duration) {
        let waiting = waited.div_duration_f64(span);
        if waiting > TOLERATED {
            if self.count > 1 {
                self.patience = PATIENCE[1].min(self.patience * 2);
            }
            self.count = self.count.saturating_sub((waiting - TOLERATED).ceil() as u16).max(1);
            self.calm = Duration::ZERO;
            return;
        }
        self.calm += span;
        if self.calm >= self.patience {
            if self.count == self.most {
                self.patience = PATIENCE[0];
            }
            self.count = self.most.min(self.count * 2);
            self.calm = Duration::ZERO;
        }
    }
}

/// How long each of llama.cpp's threads has waited for a core. Only Linux tells; elsewhere it is empty.
fn waits() -> HashMap<OsString, u64> {
    let wait = |thread: fs::DirEntry| {
        // Threads inherit their name from the worker that started them.
        fs::read_to_string(thread.path().join("comm"))
            .ok()
            .filter(|name| name.trim() == super::worker::NAME)?;
        let figures = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        Some((thread.file_name(), figures.split(' ').nth(1)?.parse().ok()?))
    };
    fs::read_dir("/proc/self/task").into_iter().flatten().flatten().filter_map(wait).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The count after each second, on a machine that has `free` cores in that second.
    fn counts(free: &[u16]) -> Vec<u16> {
        let (mut threads, second) = (Threads::new(8, false), Duration::from_secs(1));
        let after = |free: &u16| {
            threads.adapt(second, second.mul_f64(0.05 + f64::from(threads.count.saturating_sub(*free))));
            threads.count
        };
        free.iter().map(after).collect()
    }

    #[test]
    fn threads_give_way_to_other_work_and_come_back() {
        assert_eq!(counts(&[8, 8, 8]), [8, 8, 8]);
        assert_eq!(counts(&[8, 0, 0, 8, 8, 8, 8, 8, 8]), [8, 1, 1, 1, 2, 2, 4, 4, 8]);
    }

    #[test]
    fn a_machine_that_stays_busy_is_tried_ever_less_often() {
        assert_eq!(counts(&[6; 10]), [6, 6, 8, 6, 6, 6, 6, 8, 6, 6]);
    }
}
