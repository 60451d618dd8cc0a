//! How large a context to make for a model.

use super::native::Weights;

use super::schedule::SPARE_SLOTS;

/// A context has at most 256 sequences, of which one is for padding.
pub(super) const MAX_CONCURRENCY: usize = 255 - SPARE_SLOTS;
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
    /// The most tokens of all calls together, with shared ones counted once.
    pub(super) cache_tokens: usize,
    pub(super) is_on_gpu: bool,
}

impl Sizes {
    /// `gpu_bytes` is the memory that is free on the GPUs, if the model is on any.
    pub(super) fn choose(
        model: &Weights,
        concurrency: Option<usize>,
        max_tokens: u32,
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
        // A key and a value of two bytes a number, for each layer.
        let token_bytes = 4 * shape.key_width * shape.layers as usize;
        let cache_tokens =
            likely.min(gpu_bytes.map_or(CACHE_BYTES, |free| free / 2) / token_bytes.max(1)).max(call_tokens);
        Self {
            concurrency,
            call_tokens,
            step_tokens: step_tokens.max(concurrency + 8),
            cache_tokens,
            is_on_gpu: gpu_bytes.is_some(),
        }
    }
}
