//! A llama.cpp context: the cache, and the steps that fill it.

use std::ptr::{self, NonNull};

use llama_cpp_sys_2 as sys;
use tracing::debug;

use super::graph::{Graph, on_node};
use super::matmul::Kernel;
use super::{Weights, take_error};
use crate::engine::schedule::{Decoder, Entry, Refusal, SPARE_SLOTS};
use crate::engine::sizes::Sizes;
use crate::engine::threads::Threads;

/// Whose kernels compute attention and matmuls.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Kernels {
    /// Ours, wherever they can. They need the whole model on the processor.
    Own,
    LlamaCpp,
}

/// Every unsafe call on it relies on this: `context` is alive until the drop, as is the model that
/// it borrows, and the pointer keeps it on one thread. llama.cpp checks slots, positions, tokens
/// and rows itself, and they fit its 32 bits because the context's sizes do.
pub(in crate::engine) struct Context<'a> {
    context: NonNull<sys::llama_context>,
    model: &'a Weights,
    threads: Threads,
    /// From a box, which the drop frees. llama.cpp uses it only within `decode`.
    graph: *mut Graph,
}

impl<'a> Context<'a> {
    pub(in crate::engine) fn new(
        model: &'a Weights,
        sizes: Sizes,
        threads: Threads,
        kernels: Kernels,
    ) -> Result<Self, String> {
        let kernel = Kernel::available().into_iter().next().filter(|_| kernels == Kernels::Own);
        if let Some(kernel) = kernel {
            debug!("llmcalc's matmuls use {}", kernel.name);
        }
        let (slots, graph) = (sizes.concurrency + SPARE_SLOTS, Box::into_raw(Box::new(Graph::new(kernel))));
        // llama.cpp wants a batch to hold a token of every sequence.
        let batch_tokens = sizes.step_tokens.max(slots);
        // SAFETY: the model is alive, and the graph outlives this context.
        let context = unsafe {
            let parameters = sys::llama_context_params {
                n_ctx: sizes.cache_tokens.max(batch_tokens) as u32,
                n_batch: batch_tokens as u32,
                n_ubatch: batch_tokens as u32,
                n_seq_max: slots as u32,
                kv_unified: true,
                swa_full: true,
                no_perf: true,
                cb_eval: if kernels == Kernels::Own { Some(on_node) } else { None },
                cb_eval_user_data: graph.cast(),
                ..sys::llama_context_default_params()
            };
            sys::llama_init_from_model(model.raw(), parameters)
        };
        let Some(context) = NonNull::new(context) else {
            // SAFETY: nothing else has the pointer.
            drop(unsafe { Box::from_raw(graph) });
            return Err(take_error());
        };
        Ok(Self { context, model, threads, graph })
    }

    /// Whether our kernels have done all that llama.cpp could round by the size of a step, in the steps so far.
    pub(in crate::engine) fn is_even(&self) -> bool {
        // SAFETY: see the field.
        let graph = unsafe { &*self.graph };
        graph.has_own_attention && !graph.is_uneven
    }

    /// The size of what the cache holds for `slot`.
    pub(in crate::engine) fn slot_bytes(&self, slot: usize) -> usize {
        // SAFETY: see the type.
        unsafe { sys::llama_state_seq_get_size(self.context.as_ptr(), slot as i32) }
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: see the type.
        unsafe { sys::llama_get_memory(self.context.as_ptr()) }
    }

    /// Where the scores of `row` are, with one for each token. They last until the next `decode`.
    fn scores(&self, row: usize) -> Option<NonNull<f32>> {
        // SAFETY: see the type.
        NonNull::new(unsafe { sys::llama_get_logits_ith(self.context.as_ptr(), row as i32) })
    }

    /// Rules out, after `row`, the tokens that the model's file says must never be written.
    fn suppress(&mut self, row: usize) {
        for token in self.model.suppressed() {
            if let Some(scores) = self.scores(row) {
                // SAFETY: the token is one of the model's, and nothing else borrows the scores.
                unsafe { scores.add(token.0 as usize).write(f32::NEG_INFINITY) };
            }
        }
    }
}

impl Decoder for Context<'_> {
    fn decode(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
        let column = |field: fn(&Entry) -> i32| entries.iter().map(field).collect::<Vec<_>>();
        let mut tokens = column(|entry| entry.token.0);
        let mut positions = column(|entry| entry.position as i32);
        let mut slots = column(|entry| entry.slot as i32);
        let mut slot_counts = column(|_| 1);
        let mut slot_lists: Vec<_> = slots.iter_mut().map(ptr::from_mut).collect();
        let mut outputs: Vec<_> = entries.iter().map(|entry| i8::from(entry.predicts)).collect();
        let batch = sys::llama_batch {
            n_tokens: entries.len() as i32,
            token: tokens.as_mut_ptr(),
            embd: ptr::null_mut(),
            pos: positions.as_mut_ptr(),
            n_seq_id: slot_counts.as_mut_ptr(),
            seq_id: slot_lists.as_mut_ptr(),
            logits: outputs.as_mut_ptr(),
        };
        let threads = self.threads.count().into();
        // SAFETY: see the type. Each array has `n_tokens` items, and outlives the call.
        let status = unsafe {
            sys::llama_set_n_threads(self.context.as_ptr(), threads, threads);
            sys::llama_decode(self.context.as_ptr(), batch)
        };
        match status {
            0 => {}
            1 => return Err(Refusal::Full),
            _ => return Err(Refusal::Failed(take_error())),
        }
        for row in (0..entries.len()).filter(|row| entries[*row].predicts) {
            self.suppress(row);
        }
        Ok(())
    }

    fn logits(&self, row: usize) -> &[f32] {
        // SAFETY: see `scores`. The next `decode` needs `&mut self`.
        self.scores(row).map_or(&[], |scores| unsafe {
            std::slice::from_raw_parts(scores.as_ptr(), self.model.token_count())
        })
    }

    fn share_prefix(&mut self, from: usize, to: usize, length: usize) {
        // SAFETY: see the type.
        unsafe { sys::llama_memory_seq_cp(self.memory(), from as i32, to as i32, 0, length as i32) }
    }

    fn cut(&mut self, slot: usize, length: usize) {
        // SAFETY: see the type. Only a partial cut can be refused, and `is_divisible` rules that out.
        unsafe { sys::llama_memory_seq_rm(self.memory(), slot as i32, length as i32, -1) };
    }

    fn is_divisible(&self, slot: usize) -> bool {
        // SAFETY: see the type.
        !self.model.is_recurrent()
            && unsafe { sys::llama_memory_seq_pos_min(self.memory(), slot as i32) } <= 0
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the last use of both pointers.
        unsafe {
            sys::llama_free(self.context.as_ptr());
            drop(Box::from_raw(self.graph));
        }
    }
}
