//! Printing on a thread of its own, so that a terminal which takes no output holds up no call.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::events::{Event, Listener};

/// With more events than this waiting, those that a later one replaces are dropped.
const BACKLOG: usize = 64;

type Task = Box<dyn FnOnce(&Listener) + Send>;

pub(super) struct Relay {
    tasks: mpsc::Sender<Task>,
    waiting: Arc<AtomicUsize>,
}

impl Relay {
    /// Its thread ends with the last of its listeners.
    pub(super) fn start(show: Listener) -> Result<Self> {
        let ((tasks, inbox), waiting) = (mpsc::channel::<Task>(), Arc::<AtomicUsize>::default());
        let thread = std::thread::Builder::new().name("progress".into());
        let started = thread.spawn(move || inbox.into_iter().for_each(|task| task(&show)));
        started.map_err(|cause| Error::failed(format!("cannot start: {cause}")))?;
        Ok(Self { tasks, waiting })
    }

    pub(super) fn listener(&self) -> Listener {
        let (tasks, waiting) = (self.tasks.clone(), self.waiting.clone());
        Arc::new(move |event| {
            let is_replaced = match event {
                Event::Bytes { done, total, .. } => done < total,
                Event::Batch { ended, .. } => !ended,
                Event::Note(_) | Event::Warning(_) => false,
            };
            if is_replaced && waiting.load(Ordering::Relaxed) > BACKLOG {
                return;
            }
            waiting.fetch_add(1, Ordering::Relaxed);
            let (task, waiting) = (owned(event), waiting.clone());
            let _ = tasks.send(Box::new(move |show| {
                task(show);
                waiting.fetch_sub(1, Ordering::Relaxed);
            }));
        })
    }

    /// Waits, for `patience` at most, until every event so far has been shown.
    pub(super) fn flush(&self, patience: Duration) {
        let (done, shown) = mpsc::channel::<()>();
        let _ = self.tasks.send(Box::new(|_| drop(done)));
        let _ = shown.recv_timeout(patience);
    }
}

fn owned(event: Event<'_>) -> Task {
    match event {
        Event::Note(text) => with(text.to_owned(), |text| Event::Note(text)),
        Event::Warning(text) => with(text.to_owned(), |text| Event::Warning(text)),
        Event::Bytes { task, done, total } => {
            with(task.to_owned(), move |task| Event::Bytes { task, done, total })
        }
        Event::Batch { progress, ended } => {
            with(progress.clone(), move |progress| Event::Batch { progress, ended })
        }
    }
}

fn with<T: Send + 'static>(data: T, event: impl FnOnce(&T) -> Event<'_> + Send + 'static) -> Task {
    Box::new(move |show| show(event(&data)))
}
