//! How large a context to make for a model.

use llama_cpp_2::model::LlamaModel;

use super::native;
use super::schedule::SPARE_SLOTS;

/// A context has at most 256 sequences.
pub(super) const MAX_CONCURRENCY: usize = 256 - SPARE_SLOTS;
/// The room for a prompt, beside that for the longest reply.
const PROMPT_TOKENS: usize = 4096;
/// The cache grows beyond this only if a single call needs it.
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
}

impl Sizes {
    pub(super) fn choose(model: &LlamaModel, concurrency: Option<usize>, max_tokens: u32) -> Self {
        // On a processor, llama.cpp skips other sequences' tokens in attention only in steps of
        // fewer than 64 tokens, and larger steps multiply no faster.
        let (usual, step_tokens) =
            if native::backend().supports_gpu_offload() { (64, 512) } else { (32, 60) };
        // Each sequence of a recurrent model has a large state of its own.
        let usual = if is_recurrent(model) { 8 } else { usual };
        let concurrency = concurrency.unwrap_or(usual).clamp(1, MAX_CONCURRENCY);
        let max_tokens = max_tokens as usize;
        let call_tokens = (model.n_ctx_train() as usize).min(max_tokens.saturating_add(PROMPT_TOKENS));
        // Most replies are far shorter than their limit, and the scheduler copes when they are not.
        let likely = concurrency.saturating_mul(128 + max_tokens / 4);
        let head = model.n_embd() as usize / (model.n_head() as usize).max(1);
        // A key and a value of two bytes a number, for each head of each layer.
        let token_bytes = 4 * head * model.n_head_kv() as usize * model.n_layer() as usize;
        let cache_tokens = likely.min(CACHE_BYTES / token_bytes.max(1)).max(call_tokens);
        Self { concurrency, call_tokens, step_tokens: step_tokens.max(concurrency + 8), cache_tokens }
    }
}

/// Whether any layer keeps one state for a whole sequence, and not one for each token.
pub(super) fn is_recurrent(model: &LlamaModel) -> bool {
    model.is_recurrent() || model.is_hybrid()
}
