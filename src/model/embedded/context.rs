//! A llama.cpp context: how large to make it, and how the scheduler drives it.

use std::num::NonZeroU32;

use llama_cpp_2::DecodeError;
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;

use super::native;
use super::schedule::{Decoder, Entry, Refusal, SPARE_PLACES};

/// A context has at most 256 sequences.
pub(super) const MAX_CONCURRENCY: usize = 256 - SPARE_PLACES;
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
    cache_tokens: usize,
}

impl Sizes {
    pub(super) fn choose(model: &LlamaModel, concurrency: Option<usize>, max_tokens: u32) -> Self {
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

fn is_recurrent(model: &LlamaModel) -> bool {
    model.is_recurrent() || model.is_hybrid()
}

pub(super) struct Context<'a> {
    pub(super) llama: LlamaContext<'a>,
    batch: LlamaBatch<'static>,
    is_recurrent: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(model: &'a LlamaModel, sizes: Sizes, threads: u16) -> Result<Self, String> {
        let places = sizes.concurrency + SPARE_PLACES;
        // llama.cpp wants a batch to hold a token of every sequence.
        let batch_tokens = sizes.step_tokens.max(places);
        let parameters = LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new(sizes.cache_tokens.max(batch_tokens) as u32))
            .with_n_batch(batch_tokens as u32)
            .with_n_ubatch(batch_tokens as u32)
            .with_n_seq_max(places as u32)
            .with_n_threads(threads.into())
            .with_n_threads_batch(threads.into())
            .with_kv_unified(true)
            .with_swa_full(true)
            .with_no_perf(true);
        let llama = model.new_context(native::backend(), parameters).map_err(|_| native::take_error())?;
        Ok(Self { llama, batch: LlamaBatch::new(batch_tokens, 1), is_recurrent: is_recurrent(model) })
    }
}

// Places and positions are below the context's sizes, which llama.cpp holds in 32 bits.
impl Decoder for Context<'_> {
    fn decode(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
        self.batch.clear();
        for entry in entries {
            self.batch
                .add(entry.token, entry.position as i32, &[entry.place as i32], entry.predicts)
                .map_err(|cause| Refusal::Failed(cause.to_string()))?;
        }
        self.llama.decode(&mut self.batch).map_err(|error| match (error, native::take_error()) {
            (DecodeError::NoKvCacheSlot, _) => Refusal::Full,
            (_, reason) => Refusal::Failed(reason),
        })
    }

    fn lend(&mut self, from: usize, to: usize, length: usize) {
        self.llama.copy_cache(from as i32, to as i32, length as i32);
    }

    fn cut(&mut self, place: usize, length: usize) {
        // Only a partial cut of a recurrent state can fail, and `is_divisible` rules that out.
        let _ = self.llama.kv_cache_seq_rm(place as i32, (length > 0).then_some(length as u32), None);
    }

    fn is_divisible(&self, place: usize) -> bool {
        !self.is_recurrent && self.llama.kv_cache_seq_pos_min(place as i32) <= 0
    }
}
