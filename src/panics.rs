//! Containing the panics that the Parquet and xlsx readers raise on some damaged files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CONTAINING: Cell<bool> = const { Cell::new(false) };
}

/// What `read` gives; `None` if it panicked, after which the reader must not be used again.
pub(crate) fn contained<T>(read: impl FnOnce() -> T) -> Option<T> {
    let before = CONTAINING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    CONTAINING.set(before);
    outcome.ok()
}

/// Keeps contained panics off stderr. The hook is the whole process's, so only the command line sets it.
pub(crate) fn silence_contained() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !CONTAINING.get() {
                usual(panic);
            }
        }));
    });
}
