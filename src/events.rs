//! How slow work tells its caller what is going on. The library itself never prints.

/// Something that a person waiting for the work would want to see.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Event<'a> {
    Note(&'a str),
    Warning(&'a str),
    /// Bytes of a download, conversion or upload. The task is over when `done` reaches `total`.
    Bytes {
        task: &'a str,
        done: u64,
        total: u64,
    },
}

/// Where events go.
pub(crate) type Listener = std::sync::Arc<dyn Fn(Event<'_>) + Send + Sync>;
