//! A llama.cpp context. The wrapper's own cannot change its number of threads.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

use super::take_error;
use crate::model::embedded::schedule::{Decoder, Entry, Refusal, SPARE_SLOTS};
use crate::model::embedded::sizes::{Sizes, is_recurrent};
use crate::model::embedded::threads::Threads;

fn raw(model: &LlamaModel) -> *mut sys::llama_model {
    // SAFETY: `LlamaModel` is a `repr(transparent)` wrapper of this pointer. The sizes are checked
    // by `transmute`, and the copy is never dropped, so the model is not freed twice.
    unsafe { std::mem::transmute::<LlamaModel, *mut sys::llama_model>(ptr::read(model)) }
}

/// Whether the model is a plain decoder, and not one for embeddings, translation or diffusion.
pub(in crate::model::embedded) fn generates_text(model: &LlamaModel) -> bool {
    let architecture = model.meta_val_str("general.architecture").unwrap_or_default();
    let setting = |name: &str| model.meta_val_str(&format!("{architecture}.{name}")).ok();
    // SAFETY: both only read the model, which is alive.
    let is_other =
        unsafe { sys::llama_model_has_encoder(raw(model)) || sys::llama_model_is_diffusion(raw(model)) };
    !is_other
        && setting("attention.causal").is_none_or(|causal| causal != "false")
        && setting("pooling_type").is_none_or(|pooling| pooling == "0")
}

/// Every unsafe call on it relies on this: `context` is alive until the drop, as is the model that
/// it borrows, and the pointer keeps it on one thread. llama.cpp checks slots, positions, tokens
/// and rows itself, and they fit its 32 bits because the context's sizes do.
pub(in crate::model::embedded) struct Context<'a> {
    context: NonNull<sys::llama_context>,
    model: PhantomData<&'a LlamaModel>,
    vocabulary_size: usize,
    is_recurrent: bool,
    threads: Threads,
}

impl<'a> Context<'a> {
    pub(in crate::model::embedded) fn new(
        model: &'a LlamaModel,
        sizes: Sizes,
        threads: Threads,
    ) -> Result<Self, String> {
        let slots = sizes.concurrency + SPARE_SLOTS;
        // llama.cpp wants a batch to hold a token of every sequence.
        let batch_tokens = sizes.step_tokens.max(slots);
        // SAFETY: the model is alive and has no other context, and the parameters hold no pointer of ours.
        let context = unsafe {
            let parameters = sys::llama_context_params {
                n_ctx: sizes.cache_tokens.max(batch_tokens) as u32,
                n_batch: batch_tokens as u32,
                n_ubatch: batch_tokens as u32,
                n_seq_max: slots as u32,
                kv_unified: true,
                swa_full: true,
                no_perf: true,
                ..sys::llama_context_default_params()
            };
            sys::llama_init_from_model(raw(model), parameters)
        };
        Ok(Self {
            context: NonNull::new(context).ok_or_else(take_error)?,
            model: PhantomData,
            vocabulary_size: model.n_vocab() as usize,
            is_recurrent: is_recurrent(model),
            threads,
        })
    }

    /// The score of each token that could follow `row` of the last step. Empty if it has none.
    pub(in crate::model::embedded) fn logits(&self, row: usize) -> &[f32] {
        // SAFETY: see the type. A row has a number for each token, and lasts until the next
        // `decode`, which needs `&mut self`.
        unsafe {
            let logits = sys::llama_get_logits_ith(self.context.as_ptr(), row as i32);
            if logits.is_null() { &[] } else { std::slice::from_raw_parts(logits, self.vocabulary_size) }
        }
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: see the type.
        unsafe { sys::llama_get_memory(self.context.as_ptr()) }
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
            0 => Ok(()),
            1 => Err(Refusal::Full),
            _ => Err(Refusal::Failed(take_error())),
        }
    }

    fn lend(&mut self, from: usize, to: usize, length: usize) {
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
        // SAFETY: this is the pointer's last use.
        unsafe { sys::llama_free(self.context.as_ptr()) }
    }
}
