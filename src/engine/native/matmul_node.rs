//! A matmul of llama.cpp's graph, computed by the kernels in `matmul`.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::slice;
use std::sync::atomic::{AtomicU32, Ordering};

use llama_cpp_sys_2::{self as sys, ggml_tensor as Tensor};

use super::graph::{Custom, Graph, share};
use super::matmul::{BLOCK, Block, Kernel, Matmul, ROWS, block_bytes};

pub(super) struct Matmuls {
    pub(super) kernel: Option<Kernel>,
    /// The tokens of the matmul under way. llama.cpp's threads meet between any two nodes.
    blocks: Vec<UnsafeCell<Block>>,
}

impl Default for Matmuls {
    fn default() -> Self {
        Self { kernel: Kernel::available().next(), blocks: Vec::new() }
    }
}

impl Matmuls {
    /// Whether [`matmul`] can multiply these. If so, it makes room for that.
    pub(super) fn take(&mut self, weights: &Tensor, tokens: &Tensor) -> bool {
        let length = weights.ne[0] as usize / BLOCK;
        // Weights that llama.cpp has repacked have an `extra`.
        let fits = self.kernel.is_some()
            && block_bytes(weights.type_).is_some_and(|size| weights.nb[1] == length * size)
            && weights.extra.is_null()
            && (weights.ne[1] as usize).is_multiple_of(ROWS)
            && (tokens.type_, tokens.nb[0]) == (sys::GGML_TYPE_F32, 4)
            && tokens.ne[2] * tokens.ne[3] == 1;
        if fits {
            self.blocks.resize_with(self.blocks.len().max(length * tokens.ne[1] as usize), Default::default);
        }
        fits
    }
}

pub(super) unsafe extern "C" fn matmul(node: *mut Tensor, thread: c_int, threads: c_int, graph: *mut c_void) {
    // SAFETY: `take` has checked the tensors and sized the blocks. Each token's blocks are written by
    // the one thread that drew it, and read only once all are done. The threads' rows do not overlap.
    unsafe {
        let Matmuls { kernel: Some(kernel), blocks } = &(*graph.cast::<Graph>()).matmuls else { return };
        let (weights, tokens, blocks) =
            (&*(*node).src[0], &*(*node).src[1], UnsafeCell::raw_get(blocks.as_ptr()));
        let (width, rows, count) = (weights.ne[0] as usize, weights.ne[1] as usize, tokens.ne[1] as usize);
        let counts = (&raw mut (*(&raw mut (*node).op_params).cast::<Custom>()).counts).cast::<u32>();
        let (taken, done, length) =
            (AtomicU32::from_ptr(counts), AtomicU32::from_ptr(counts.add(1)), width / BLOCK);
        // Several tokens at a time, since each draw moves a cache line between the cores.
        let draw = count.div_ceil(threads as usize);
        let draws = std::iter::repeat_with(|| taken.fetch_add(draw as u32, Ordering::Relaxed) as usize);
        for first in draws.take_while(|first| *first < count) {
            let own = first..count.min(first + draw);
            for token in own.clone() {
                let numbers = slice::from_raw_parts(tokens.data.byte_add(token * tokens.nb[1]).cast(), width);
                kernel.quantize(numbers, slice::from_raw_parts_mut(blocks.add(token * length), length));
            }
            done.fetch_add(own.len() as u32, Ordering::Release);
        }
        while (done.load(Ordering::Acquire) as usize) < count {
            std::hint::spin_loop();
        }
        let matmul = Matmul {
            kind: weights.type_,
            weights: slice::from_raw_parts(weights.data.cast(), rows * weights.nb[1]),
            rows,
            tokens: slice::from_raw_parts(blocks, count * length),
            out: (*node).data.cast(),
        };
        kernel.multiply(&matmul, share(rows / ROWS, thread, threads));
    }
}
