//! How fast a model writes, which shows life while no reply ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

/// The shortest time over which the speed is measured.
const INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Speedometer {
    tokens_written: Arc<AtomicU64>,
    /// The count at the start of the current interval, and when that was.
    start: (u64, Instant),
    speed: Option<f64>,
}

impl Speedometer {
    pub(super) fn new(tokens_written: Arc<AtomicU64>) -> Self {
        Self { start: (tokens_written.load(Ordering::Relaxed), Instant::now()), tokens_written, speed: None }
    }

    /// When there will be a new reading.
    pub(super) fn due(&self) -> Instant {
        self.start.1 + INTERVAL
    }

    /// The tokens a second in the last interval. `None` if it had none, as while prompts are read.
    pub(super) fn read(&mut self, now: Instant) -> Option<f64> {
        if now >= self.due() {
            let count = self.tokens_written.load(Ordering::Relaxed);
            let (tokens, seconds) = (count - self.start.0, (now - self.start.1).as_secs_f64());
            (self.start, self.speed) = ((count, now), (tokens > 0).then(|| tokens as f64 / seconds));
        }
        self.speed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_is_that_of_the_last_interval() {
        let count = Arc::new(AtomicU64::new(1000));
        let mut speedometer = Speedometer::new(count.clone());
        let start = speedometer.start.1;
        let readings = [(1, 5), (2, 15), (3, 100), (6, 20), (8, 0)].map(|(second, tokens)| {
            count.fetch_add(tokens, Ordering::Relaxed);
            speedometer.read(start + Duration::from_secs(second))
        });
        assert_eq!(readings, [None, Some(10.0), Some(10.0), Some(30.0), None]);
    }
}
