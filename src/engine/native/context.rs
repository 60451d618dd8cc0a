//! A llama.cpp context: the cache, and the steps that fill it.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use llama_cpp_sys_2 as sys;

use super::graph::{Graph, on_node};
use super::{Token, Weights, take_error};
use crate::engine::schedule::{Decoder, Entry, Refusal, SPARE_SLOTS};
use crate::engine::sizes::Sizes;
use crate::engine::threads::Threads;

/// The most tokens that a step is padded to.
const MAX_PADDING: usize = 8;

/// Every unsafe call on it relies on this: `context` is alive until the drop, as is the model that
/// it borrows, and the pointer keeps it on one thread. llama.cpp checks slots, positions, tokens
/// and rows itself, and they fit its 32 bits because the context's sizes do.
pub(in crate::engine) struct Context<'a> {
    context: NonNull<sys::llama_context>,
    model: PhantomData<&'a Weights>,
    vocabulary_size: usize,
    is_recurrent: bool,
    threads: Threads,
    /// From a box, which the drop frees. llama.cpp uses it only within `decode`.
    graph: *mut Graph,
    /// The sequence of the tokens that pad a step, if steps are padded.
    padding_slot: Option<usize>,
}

impl<'a> Context<'a> {
    pub(in crate::engine) fn new(
        model: &'a Weights,
        sizes: Sizes,
        threads: Threads,
        is_fast: bool,
    ) -> Result<Self, String> {
        let (slots, graph) = (sizes.concurrency + SPARE_SLOTS + 1, Box::into_raw(Box::<Graph>::default()));
        // llama.cpp wants a batch to hold a token of every sequence.
        let batch_tokens = sizes.step_tokens.max(slots);
        // SAFETY: the model is alive and has no other context, and the graph outlives this one.
        let context = unsafe {
            let parameters = sys::llama_context_params {
                n_ctx: (sizes.cache_tokens.max(batch_tokens) + MAX_PADDING) as u32,
                n_batch: batch_tokens as u32,
                n_ubatch: batch_tokens as u32,
                n_seq_max: slots as u32,
                kv_unified: true,
                swa_full: true,
                no_perf: true,
                cb_eval: if sizes.is_on_gpu { None } else { Some(on_node) },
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
        Ok(Self {
            context,
            graph,
            padding_slot: (!is_fast && !sizes.is_on_gpu).then_some(slots - 1),
            model: PhantomData,
            vocabulary_size: model.token_count(),
            is_recurrent: model.is_recurrent(),
            threads,
        })
    }

    fn graph(&self) -> &Graph {
        // SAFETY: see the field.
        unsafe { &*self.graph }
    }

    /// Whether llama.cpp is left with matmuls that our kernels would do in another quantisation.
    pub(in crate::engine) fn misses_own_matmuls(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.graph().matmuls.kernel.is_some() && self.graph().least_rows > 0;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Computes one token among others and then alone, and says whether a reply will depend on its
    /// request alone. This must be the first step, since it also finds how steps must be padded.
    pub(in crate::engine) fn proves_reproducible(&mut self) -> Result<bool, String> {
        const LENGTH: usize = 2 * MAX_PADDING + 3;
        let entry = |position| {
            let token = Token(((position + 1) * self.vocabulary_size / (LENGTH + 1)) as i32);
            Entry { token, position, slot: 0, predicts: position + MAX_PADDING >= LENGTH }
        };
        let entries: Vec<_> = (0..LENGTH).map(entry).collect();
        let mut last_logits = |start: usize| {
            self.cut(0, start);
            self.decode(&entries[start..]).map_err(|refusal| refusal.to_string())?;
            Ok::<_, String>(Vec::from_iter(
                self.logits(LENGTH - 1 - start).iter().map(|logit| logit.to_bits()),
            ))
        };
        let is_same = last_logits(0)? == last_logits(LENGTH - 1)?;
        self.cut(0, 0);
        Ok(is_same && self.graph().has_own_attention && !self.graph().is_uneven)
    }

    fn compute(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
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
            0 => Ok(()),
            1 => Err(Refusal::Full),
            _ => Err(Refusal::Failed(take_error())),
        }
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: see the type.
        unsafe { sys::llama_get_memory(self.context.as_ptr()) }
    }
}

impl Decoder for Context<'_> {
    /// A small step is padded, with tokens and with predictions, so that it takes a large one's kernels.
    fn decode(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
        let (least, predictions) =
            (self.graph().least_rows, entries.iter().filter(|entry| entry.predicts).count());
        let Some(slot) = self.padding_slot.filter(|_| least > 0 && predictions < least) else {
            return self.compute(entries);
        };
        let filler = (0..least.saturating_sub(entries.len())).map(|position| Entry {
            token: entries[0].token,
            position,
            slot,
            predicts: false,
        });
        let mut padded: Vec<_> = entries.iter().copied().chain(filler).collect();
        let missing = if predictions == 0 { 0 } else { least - predictions };
        padded
            .iter_mut()
            .filter(|entry| !entry.predicts)
            .take(missing)
            .for_each(|entry| entry.predicts = true);
        let outcome = self.compute(&padded);
        self.cut(slot, 0);
        outcome
    }

    fn logits(&self, row: usize) -> &[f32] {
        // SAFETY: see the type. A row has a number for each token, and lasts until the next
        // `decode`, which needs `&mut self`.
        unsafe {
            let logits = sys::llama_get_logits_ith(self.context.as_ptr(), row as i32);
            if logits.is_null() { &[] } else { std::slice::from_raw_parts(logits, self.vocabulary_size) }
        }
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
        !self.is_recurrent && unsafe { sys::llama_memory_seq_pos_min(self.memory(), slot as i32) } <= 0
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
