//! Noticing that the process stood still, because it was stopped or the machine slept.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

/// How often a thread looks at the time.
const BEAT: Duration = Duration::from_millis(50);
/// A longer gap between two looks is a pause.
const LONGEST_GAP: Duration = Duration::from_millis(500);

/// All pauses so far.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Pauses {
    pub(super) length: Duration,
    /// The part that [`Instant`] counted. On some systems it stands still during sleep.
    pub(super) counted: Duration,
}

pub(super) struct Clock(Mutex<(Instant, SystemTime, Pauses)>);

impl Clock {
    /// Starts the thread that watches for pauses, which ends when the clock is dropped. If the system
    /// refuses a thread, pauses go unnoticed.
    pub(super) fn start() -> Arc<Self> {
        let clock = Arc::new(Self(Mutex::new((Instant::now(), SystemTime::now(), Pauses::default()))));
        let weak = Arc::downgrade(&clock);
        let beat = move || {
            while weak.upgrade().map(|clock| clock.look()).is_some() {
                std::thread::sleep(BEAT);
            }
        };
        let _ = std::thread::Builder::new().name("clock".into()).spawn(beat);
        clock
    }

    /// Checks for a pause itself, because after one its caller may wake before the watching thread does.
    pub(super) fn pauses(self: &Arc<Self>) -> Pauses {
        if Arc::weak_count(self) == 0 { Pauses::default() } else { self.look() }
    }

    fn look(&self) -> Pauses {
        let (steady, wall, pauses) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let counted = std::mem::replace(steady, Instant::now()).elapsed();
        let gap = counted.max(std::mem::replace(wall, SystemTime::now()).elapsed().unwrap_or_default());
        if gap > LONGEST_GAP {
            *pauses = Pauses { length: pauses.length + gap, counted: pauses.counted + counted };
        }
        *pauses
    }
}

/// Measures time without the pauses in it.
pub(super) struct Stopwatch {
    clock: Arc<Clock>,
    before: Pauses,
    began: tokio::time::Instant,
}

impl Stopwatch {
    pub(super) fn start(clock: &Arc<Clock>) -> Self {
        Self { clock: clock.clone(), before: clock.pauses(), began: tokio::time::Instant::now() }
    }

    pub(super) fn awake(&self) -> Duration {
        self.began.elapsed().saturating_sub(self.clock.pauses().counted - self.before.counted)
    }

    pub(super) fn paused(&self) -> Duration {
        self.clock.pauses().length - self.before.length
    }

    /// Ends once the process has been awake for `length`.
    pub(super) async fn reach(&self, length: Duration) {
        while let Some(left) = length.checked_sub(self.awake()).filter(|left| !left.is_zero()) {
            tokio::time::sleep(left).await;
        }
    }
}
