//! One call to one model. Nothing here can see an operation, so nothing here can send its result.

mod adjustments;
mod api;
mod backend;
mod body;
mod calls_in_text;
mod chat;
mod computation;
mod delivery;
mod diagnosis;
mod dialect;
mod ending;
mod failure;
mod habits;
pub(crate) mod identity;
pub(crate) mod logprobs;
mod names;
pub(crate) mod openrouter;
mod penalty;
mod price;
mod remote;
mod responses;
mod sampling;
pub(crate) mod server;
mod stream;
mod target;
pub(crate) mod template;
#[cfg(test)]
mod tests;
mod trial;
mod wire;
mod workload;

use std::pin::Pin;

pub(crate) use adjustments::{Adaptation, Adjustments};
pub(crate) use backend::Backend;
pub use chat::{Message, Reply, Request, Usage};
pub(crate) use chat::{ToolCall, Watch};
pub(crate) use computation::{Computation, Device};
#[cfg(feature = "embedded")]
pub(crate) use ending::FALSE_EQUATION;
pub(crate) use ending::{LOOPED, MALFORMED_CALL, NOTHING_GENERATED};
pub use failure::Failure;
pub(crate) use failure::{Action, ErrorCode};
pub(crate) use identity::Identity;
pub(crate) use logprobs::TokenLogprob;
pub(crate) use penalty::Penalty;
pub(crate) use price::{Billing, Price};
pub(crate) use sampling::{Sampling, Setting};
pub(crate) use target::Target;
pub(crate) use workload::Workload;

/// A call in flight. Dropping it abandons the call.
pub type Call<'a> = Pin<Box<dyn Future<Output = Result<Reply, Failure>> + Send + 'a>>;

/// Something that answers chat requests. Retries, timeouts and pacing are the caller's job.
pub trait Model: Send + Sync {
    /// The name that records carry. It is published, so it must not be a path or an address.
    fn name(&self) -> &str;

    /// Makes one attempt at one request.
    fn complete<'a>(&'a self, request: &'a Request) -> Call<'a>;
}

/// A model that is ready for calls, with what a run must know about it.
#[derive(Clone)]
pub(crate) struct Loaded {
    pub(crate) model: std::sync::Arc<dyn Model>,
    pub(crate) backend: Backend,
    pub(crate) identity: Identity,
    /// Another name that batches of format 1 may have for it.
    pub(crate) former_name: Option<String>,
    /// How many calls to make at once, unless the user says otherwise.
    pub(crate) concurrency: usize,
    /// How many calls it can take before they queue inside it, if that is known.
    pub(crate) slots: Option<usize>,
    /// Whether tools reach the model, if that is known.
    pub(crate) tools: Option<bool>,
    /// The most tokens of one call, prompt and reply together, if that is known.
    pub(crate) context: Option<u32>,
    /// The token limit that was asked for, or else the one that suits it.
    pub(crate) max_tokens: u32,
    pub(crate) adaptation: Adaptation,
    /// How many tokens it has written so far, if it tells that while replies are under way.
    pub(crate) tokens_written: Option<std::sync::Arc<std::sync::atomic::AtomicU64>>,
    /// What its tokens cost, if a list has that.
    pub(crate) price: Option<Price>,
    pub(crate) billing: Billing,
}

impl Loaded {
    /// A model of which nothing is known but its name.
    pub(crate) fn new(model: std::sync::Arc<dyn Model>, backend: Backend, max_tokens: u32) -> Self {
        Self {
            identity: Identity::named(model.name()),
            model,
            backend,
            former_name: None,
            concurrency: 1,
            slots: None,
            tools: None,
            context: None,
            max_tokens,
            adaptation: Adaptation::default(),
            tokens_written: None,
            price: None,
            billing: Billing::Unknown,
        }
    }
}
