//! Threads that run llama.cpp, and whose fatal errors do not end the process.

use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

use tokio::sync::{oneshot, watch};

use crate::error::{Error, Result};

pub(super) const NAME: &str = "llama.cpp";
/// Some tokenizers match regular expressions by recursion, a few frames for each character.
const STACK_BYTES: usize = 256 << 20;

/// Where each worker's last words go.
static WORKERS: Mutex<Vec<(ThreadId, watch::Sender<Option<String>>)>> = Mutex::new(Vec::new());

/// A thread that calls llama.cpp.
pub(super) struct Worker {
    thread: JoinHandle<()>,
    last_words: watch::Receiver<Option<String>>,
}

impl Worker {
    pub(super) fn start(work: impl FnOnce() + Send + 'static) -> Result<Self> {
        let (sender, last_words) = watch::channel(None);
        // Held while the thread starts, so that it cannot halt before it is listed.
        let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
        let thread =
            thread::Builder::new().name(NAME.into()).stack_size(STACK_BYTES).spawn(work).map_err(
                |cause| Error::failed(format!("cannot start a thread: {cause}; free some memory")),
            )?;
        workers.retain(|(_, sender)| !sender.is_closed());
        workers.push((thread.thread().id(), sender));
        Ok(Self { thread, last_words })
    }

    /// What the thread sends, or why it never will.
    pub(super) async fn receive<T>(&self, answer: oneshot::Receiver<T>) -> std::result::Result<T, String> {
        let mut last_words = self.last_words.clone();
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|_| "its thread has ended".into()),
            Ok(words) = last_words.wait_for(Option::is_some) => Err(words.clone().unwrap_or_default()),
        }
    }

    /// Blocks until the thread has ended or halted.
    pub(super) fn wait(&self) {
        while !self.thread.is_finished() && self.last_words.borrow().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Reports a failed assertion of llama.cpp, and stops this thread for good, because C code can be
/// neither unwound nor continued. A thread of llama.cpp's own may serve any worker, so it tells all.
pub(super) fn halt(reason: &str) -> ! {
    let workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
    let this = thread::current().id();
    let is_worker = workers.iter().any(|(id, _)| *id == this);
    for (_, sender) in workers.iter().filter(|(id, _)| !is_worker || *id == this) {
        sender.send_replace(Some(reason.into()));
    }
    drop(workers);
    loop {
        thread::park();
    }
}
