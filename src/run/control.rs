//! What the batches of a run share: the pace of calls, and the reasons to stop.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tokio::sync::watch;
use tokio::time::Instant;

use super::clock::Clock;
use super::pace::Pace;
use crate::events::{Event, Listener};
use crate::model::Backend;

/// Why a batch starts no more calls.
#[derive(Debug, Clone)]
pub(super) struct Stop {
    pub(super) reason: String,
    /// Whether a resume would meet the same fault.
    pub(super) permanent: bool,
    /// Such a reason stays out of the journal, which holds no paths.
    pub(super) names_a_file: bool,
}

impl Stop {
    pub(super) fn new(reason: String) -> Self {
        Self { reason, permanent: false, names_a_file: false }
    }
}

/// What the batches of a run share, and the means to interrupt them.
pub(crate) struct Control {
    listener: Listener,
    told: Mutex<HashSet<String>>,
    pub(super) clock: Arc<Clock>,
    changed: watch::Sender<()>,
    calling: AtomicBool,
    interrupted: AtomicBool,
    halted: OnceLock<Stop>,
    account_halted: OnceLock<Stop>,
    /// The user's cap on all calls, and OpenRouter's on those to free models.
    paces: Mutex<(Option<Pace>, Pace)>,
}

impl Control {
    pub(super) fn new(listener: Listener) -> Self {
        Self {
            listener,
            told: Mutex::default(),
            clock: Clock::start(),
            changed: watch::Sender::new(()),
            calling: AtomicBool::new(false),
            interrupted: AtomicBool::new(false),
            halted: OnceLock::new(),
            account_halted: OnceLock::new(),
            paces: Mutex::new((None, Pace::free_models())),
        }
    }

    pub(super) fn begin_calls(&self) {
        self.calling.store(true, Ordering::SeqCst);
    }

    /// For work between calls, which an interrupt need not wait for.
    pub(super) fn end_calls(&self) {
        self.calling.store(false, Ordering::SeqCst);
    }

    /// Lets no new call start. Says whether calls are under way, and so whether to wait for the run.
    pub(crate) fn interrupt(&self) -> bool {
        self.interrupted.store(true, Ordering::SeqCst);
        self.halt(Stop::new("interrupted".into()));
        self.calling.load(Ordering::SeqCst)
    }

    pub(crate) fn was_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.listener)(event);
    }

    /// For a note or a warning that each of a model's batches would give again.
    pub(crate) fn tell_once(&self, event: Event) {
        let is_known =
            |text: &str| !self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(text.into());
        if !matches!(event, Event::Note(text) | Event::Warning(text) if is_known(text)) {
            self.tell(event);
        }
    }

    pub(super) fn halt(&self, stop: Stop) {
        self.halted.get_or_init(|| stop);
        self.announce_change();
    }

    pub(super) fn halt_account(&self, reason: String) {
        self.account_halted.get_or_init(|| Stop::new(reason));
        self.announce_change();
    }

    pub(super) fn halt_for(&self, backend: Backend) -> Option<Stop> {
        let of_account = if backend.capabilities().has_account { self.account_halted.get() } else { None };
        self.halted.get().or(of_account).cloned()
    }

    pub(super) fn announce_change(&self) {
        self.changed.send_replace(());
    }

    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    fn paces(&self) -> MutexGuard<'_, (Option<Pace>, Pace)> {
        self.paces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn set_rpm(&self, rpm: Option<f64>) {
        self.paces().0 = rpm.map(Pace::per_minute);
    }

    /// When the next call may start, if it has to wait.
    pub(super) fn opens(&self, free_model: bool, now: Instant) -> Option<Instant> {
        let (all, free) = &*self.paces();
        all.iter().chain(free_model.then_some(free)).filter_map(|pace| pace.opens(now)).max()
    }

    pub(super) fn count_call(&self, free_model: bool, now: Instant) {
        let (all, free) = &mut *self.paces();
        all.iter_mut().chain(free_model.then_some(free)).for_each(|pace| pace.count(now));
    }
}
