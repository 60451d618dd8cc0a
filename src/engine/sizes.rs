//! How large a context to make for a model.

use super::native::Weights;

/// With the spare slots, this stays within the 256 sequences that a context can have.
pub(super) const MAX_CONCURRENCY: usize = 248;
/// The room for a prompt, beside that for the longest reply.
const PROMPT_TOKENS: usize = 4096;
/// On a processor, the cache grows beyond this only if a single call needs it.
const CACHE_BYTES: usize = 1 << 30;

/// The sizes of a context.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sizes {
    pub(super) concurrency: usize,
    /// The most tokens of one call, prompt and reply together.
    pub(super) call_tokens: usize,
    /// The most tokens that are computed together.
    pub(super) step_tokens: usize,
    /// Up to so many tokens take little longer than one, so a smaller step is filled up with guesses.
    pub(super) small_step_tokens: usize,
    /// The most tokens of all calls together, with shared ones counted once.
    pub(super) cache_tokens: usize,
}

impl Sizes {
    /// Room for one call of so many `tokens`, which are computed together.
    pub(super) fn of_one_step(tokens: usize) -> Self {
        Self {
            concurrency: 1,
            call_tokens: tokens,
            step_tokens: tokens,
            small_step_tokens: 0,
            cache_tokens: 2 * tokens,
        }
    }

    /// A token takes `token_bytes` in the cache. `gpu_bytes` is the memory that is free on the GPUs, if the model is on any.
    pub(super) fn choose(
        model: &Weights,
        concurrency: Option<usize>,
        max_tokens: u32,
        token_bytes: usize,
        gpu_bytes: Option<usize>,
    ) -> Self {
        // On a processor, larger steps multiply no faster.
        let (usual, step_tokens) = if gpu_bytes.is_some() { (MAX_CONCURRENCY, 1024) } else { (32, 128) };
        // Each sequence of a recurrent model has a large state of its own.
        let usual = if model.is_recurrent() { 8 } else { usual };
        let concurrency = concurrency.unwrap_or(usual).clamp(1, MAX_CONCURRENCY);
        let (max_tokens, shape) = (max_tokens as usize, model.shape());
        let call_tokens = (shape.context as usize).min(max_tokens.saturating_add(PROMPT_TOKENS));
        // Most replies are far shorter than their limit, and the scheduler copes when they are not.
        let likely = concurrency.saturating_mul(128 + max_tokens / 4);
        let cache_tokens =
            likely.min(gpu_bytes.map_or(CACHE_BYTES, |free| free / 2) / token_bytes.max(1)).max(call_tokens);
        // Each further token would have its own experts fetched.
        let small_step_tokens = if model.has_experts() { 0 } else { 4 };
        Self {
            concurrency,
            call_tokens,
            step_tokens: step_tokens.max(concurrency + 8),
            small_step_tokens,
            cache_tokens,
        }
    }
}
