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
    /// How far a batch has come. It is sent a few times a second, and once more at the end.
    Batch {
        progress: &'a Progress,
        ended: bool,
    },
}

/// How far a batch has come, earlier runs included.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub(crate) struct Progress {
    pub(crate) batch_id: String,
    pub(crate) model: String,
    pub(crate) records: u64,
    /// `None` without side files.
    pub(crate) operations: Option<u64>,
    /// Modes that ended in an error of the model's doing.
    pub(crate) model_errors: u64,
    /// Modes that ended in any other error.
    pub(crate) infrastructure_errors: u64,
    /// US dollars reported for all calls and failed attempts; `None` if none was reported.
    pub(crate) cost: Option<f64>,
    /// US dollars worked out from the price, for calls that came without a bill. They are not part of `cost`.
    pub(crate) assumed_cost: Option<f64>,
    pub(crate) failed_attempts: u64,
    /// The part of `cost` that went on failed attempts.
    pub(crate) failed_attempts_cost: Option<f64>,
    /// Replies and failed attempts that came without a cost.
    pub(crate) unknown_costs: u64,
    /// Calls that have ended. They show life before the first record, which takes several.
    #[serde(skip)]
    pub(crate) calls: u64,
    /// Those of `unknown_costs` for which nothing was assumed.
    #[serde(skip)]
    pub(crate) unassessed_costs: u64,
    /// The highest bill for a reply, and the longest latency in seconds.
    #[serde(skip)]
    pub(crate) largest_cost: Option<f64>,
    #[serde(skip)]
    pub(crate) longest_latency: f64,
    /// How fast a model in the process is writing, once it has been for a moment.
    #[serde(skip)]
    pub(crate) tokens_per_second: Option<f64>,
    /// Whether an outage is being waited out.
    #[serde(skip)]
    pub(crate) is_waiting: bool,
}

/// Where events go.
pub(crate) type Listener = std::sync::Arc<dyn Fn(Event<'_>) + Send + Sync>;
