//! llama.cpp's samplers, in the order in which llama-server applies them.

use llama_cpp_sys_2 as sys;

use super::Token;

/// Owns its samplers until the drop.
pub(in crate::engine) struct Chain(*mut sys::llama_sampler);

impl Chain {
    pub(in crate::engine) fn new(top_k: i32, top_p: f32, min_p: f32, temperature: f32, seed: u32) -> Self {
        // SAFETY: each sampler is new, and the chain takes it over.
        unsafe {
            let chain = sys::llama_sampler_chain_init(sys::llama_sampler_chain_default_params());
            for sampler in [
                sys::llama_sampler_init_top_k(top_k),
                sys::llama_sampler_init_top_p(top_p, 1),
                sys::llama_sampler_init_min_p(min_p, 1),
                sys::llama_sampler_init_temp(temperature),
                sys::llama_sampler_init_dist(seed),
            ] {
                sys::llama_sampler_chain_add(chain, sampler);
            }
            Self(chain)
        }
    }

    pub(in crate::engine) fn draw(&mut self, logits: &[f32]) -> Option<Token> {
        let candidate = |(id, logit): (i32, &f32)| sys::llama_token_data { id, logit: *logit, p: 0.0 };
        let mut candidates: Vec<_> = (0..).zip(logits).map(candidate).collect();
        let (data, size) = (candidates.as_mut_ptr(), candidates.len());
        let mut array = sys::llama_token_data_array { data, size, selected: -1, sorted: false };
        // SAFETY: the array's candidates outlive the call, and those that it leaves are `size` at `data`.
        let left = unsafe {
            sys::llama_sampler_apply(self.0, &mut array);
            std::slice::from_raw_parts(array.data, array.size)
        };
        left.get(usize::try_from(array.selected).ok()?).map(|chosen| Token(chosen.id))
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the pointer.
        unsafe { sys::llama_sampler_free(self.0) }
    }
}
