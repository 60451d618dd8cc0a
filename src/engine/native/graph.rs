//! Puts our own kernels into llama.cpp's graph on a processor.
//!
//! llama.cpp shows each node to a callback before it computes any. There, a node that we can compute
//! becomes a custom operation, which llama.cpp then runs on its own threads.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::slice;

use llama_cpp_sys_2::{self as sys, ggml_tensor as Tensor};

use crate::engine::attention::{Gathered, HeadCache, LANES, Softmax};

/// The bits of minus infinity in half precision, with which a mask hides a cell.
const HIDDEN: u16 = 0xFC00;

/// ggml's `GGML_N_TASKS_MAX`.
const EVERY_THREAD: c_int = -1;

type Compute = unsafe extern "C" fn(*mut Tensor, c_int, c_int, *mut c_void);

/// A custom node's `op_params`. The first three fields are ggml's `ggml_custom_op_params`.
/// In a tensor they are aligned to four bytes only, so the gap after `tasks` is spelled out.
#[repr(C, packed(4))]
pub(super) struct Custom {
    compute: Compute,
    tasks: c_int,
    gap: [u8; align_of::<usize>() - 4],
    graph: *const Graph,
    /// What the node was.
    op: sys::ggml_op,
    /// For attention: its scale, its bias and its cap.
    settings: [f32; 3],
    /// For a matmul: how many tokens have been taken for rounding, and how many are done.
    pub(super) counts: [u32; 2],
}

/// What the kernels share. The callback changes it, and only then do the threads read it.
#[derive(Default)]
pub(super) struct Graph {
    /// By cache tensor and cell, when it was written. A sequence's cells are written in the order of
    /// their positions, so this orders them.
    written: HashMap<*const Tensor, Vec<u64>>,
    clock: u64,
    /// The cache tensor with which each graph begins.
    first_cache: Option<*const Tensor>,
    /// By mask and token, the cells that it sees.
    visible: HashMap<*const Tensor, Vec<Vec<u32>>>,
    #[cfg(target_arch = "x86_64")]
    pub(super) matmuls: super::matmul_node::Matmuls,
    pub(super) has_own_attention: bool,
    /// Whether a node is left whose rounding follows the step in a way that padding does not cure.
    pub(super) is_uneven: bool,
    /// From how many tokens on the matmuls that are left to llama.cpp take one kernel. 0 without any.
    pub(super) least_rows: usize,
}

/// llama.cpp's `cb_eval`, for a `graph` that is a [`Graph`]. It asks for no node's result, so the whole
/// graph is computed after its last call.
pub(super) unsafe extern "C" fn on_node(node: *mut Tensor, _: bool, graph: *mut c_void) -> bool {
    // SAFETY: the context keeps the graph alive, and no kernel is running. A node's sources are
    // tensors as its operation defines them, and the inputs among them have their data by now.
    unsafe {
        let (this, node) = (&mut *graph.cast::<Graph>(), &mut *node);
        let custom = node.op_params.as_mut_ptr().cast::<Custom>();
        // A graph that is used again has been changed already.
        let is_ours = node.op == sys::GGML_OP_CUSTOM && std::ptr::eq((*custom).graph, graph.cast());
        let op = if is_ours { (*custom).op } else { node.op };
        let settings =
            if is_ours { (*custom).settings } else { node.op_params.as_ptr().cast::<[f32; 3]>().read() };
        let compute: Option<Compute> = match op {
            _ if node.flags & sys::GGML_TENSOR_FLAG_COMPUTE as i32 == 0 => None,
            sys::GGML_OP_SET_ROWS => {
                this.note_writes(node);
                None
            }
            sys::GGML_OP_FLASH_ATTN_EXT => this.take_attention(node, settings[1]).then_some(attention),
            sys::GGML_OP_MUL_MAT => this.take_matmul(node),
            sys::GGML_OP_MUL_MAT_ID => {
                // An expert's share of the tokens cannot be padded.
                this.is_uneven |= is_tiled(&*node.src[0]);
                None
            }
            _ => None,
        };
        if let Some(compute) = compute {
            custom.write(Custom {
                compute,
                tasks: EVERY_THREAD,
                gap: Default::default(),
                graph: graph.cast(),
                op,
                settings,
                counts: [0; 2],
            });
            node.op = sys::GGML_OP_CUSTOM;
        }
    }
    false
}

const _: () = assert!(
    size_of::<Custom>() <= std::mem::offset_of!(Tensor, flags) - std::mem::offset_of!(Tensor, op_params)
);

/// Whether `weights` are of a K or IQ type, for which llama.cpp has another kernel from 8 tokens on.
fn is_tiled(weights: &Tensor) -> bool {
    // SAFETY: a lookup in a table of the types.
    unsafe { sys::ggml_blck_size(weights.type_) == 256 }
}

fn root(tensor: &Tensor) -> *const Tensor {
    if tensor.view_src.is_null() { tensor } else { tensor.view_src }
}

impl Graph {
    unsafe fn note_writes(&mut self, node: &Tensor) {
        // SAFETY: see `on_node`. The second source lists the rows that are written.
        let rows = unsafe { &*node.src[1] };
        if rows.op != sys::GGML_OP_NONE
            || rows.type_ != sys::GGML_TYPE_I64
            || node.type_ != sys::GGML_TYPE_F16
        {
            return;
        }
        if *self.first_cache.get_or_insert(root(node)) == root(node) {
            self.visible.clear();
        }
        let written = self.written.entry(root(node)).or_default();
        // SAFETY: as above.
        for &cell in unsafe { slice::from_raw_parts(rows.data.cast::<i64>(), rows.ne[0] as usize) } {
            written.resize(written.len().max(cell as usize + 1), 0);
            self.clock += 1;
            written[cell as usize] = self.clock;
        }
    }

    unsafe fn take_attention(&mut self, node: &Tensor, bias: f32) -> bool {
        // SAFETY: see `on_node`. Only the mask may be missing.
        let ([q, k, v], mask) = unsafe { ([0, 1, 2].map(|at| &*node.src[at]), node.src[3].as_ref()) };
        let is_plain = |cache: &Tensor| {
            cache.type_ == sys::GGML_TYPE_F16
                && cache.nb[0] == 2
                && (cache.ne[0] as usize).is_multiple_of(LANES)
                && cache.ne[2] == k.ne[2]
        };
        let mask = mask.filter(|mask| {
            mask.op == sys::GGML_OP_NONE && mask.type_ == sys::GGML_TYPE_F16 && mask.ne[2] == 1
        });
        let fits = bias == 0.0
            && q.type_ == sys::GGML_TYPE_F32
            && q.nb[0] == 4
            && q.ne[3] == 1
            && is_plain(k)
            && is_plain(v);
        let Some((mask, written)) = mask.zip(self.written.get(&root(k))).filter(|_| fits) else {
            self.is_uneven = true;
            return false;
        };
        let cells_of = |token: usize| {
            // SAFETY: a mask has a row for each token, with a number for each cell.
            let row: &[u16] = unsafe {
                slice::from_raw_parts(mask.data.byte_add(token * mask.nb[1]).cast(), k.ne[1] as usize)
            };
            let mut cells: Vec<u32> =
                (0..).zip(row).filter(|(_, bits)| **bits != HIDDEN).map(|(cell, _)| cell).collect();
            cells.sort_by_key(|cell| written.get(*cell as usize));
            cells
        };
        self.visible.entry(mask).or_insert_with(|| (0..q.ne[1] as usize).map(cells_of).collect());
        self.has_own_attention = true;
        true
    }

    unsafe fn take_matmul(&mut self, node: &Tensor) -> Option<Compute> {
        // SAFETY: see `on_node`.
        let (weights, tokens) = unsafe { (&*node.src[0], &*node.src[1]) };
        #[cfg(target_arch = "x86_64")]
        if self.matmuls.take(weights, tokens) {
            return Some(super::matmul_node::matmul);
        }
        let rows = if is_tiled(weights) || !cfg!(target_arch = "x86_64") { 8 } else { 2 };
        self.least_rows = self.least_rows.max(rows);
        // With a third dimension, a matmul's columns are not the step's tokens.
        self.is_uneven |= tokens.ne[2] * tokens.ne[3] > 1 && is_tiled(weights);
        None
    }
}

/// The part of `count` pieces of work that falls to thread `thread` of `threads`.
pub(super) fn share(count: usize, thread: c_int, threads: c_int) -> Range<usize> {
    let bound = |thread: c_int| count * thread as usize / threads as usize;
    bound(thread)..bound(thread + 1)
}

unsafe extern "C" fn attention(node: *mut Tensor, thread: c_int, threads: c_int, graph: *mut c_void) {
    thread_local!(static GATHERED: RefCell<Gathered> = RefCell::default());
    // SAFETY: `on_node` has checked the node and made it this operation, and the graph is only read now.
    GATHERED.with_borrow_mut(|gathered| unsafe {
        let (node, graph) = (&*node, &*graph.cast::<Graph>());
        super::vectorised(
            #[inline(always)]
            || attend(node, graph, gathered, thread, threads),
        );
    });
}

/// One thread's pairs of a key head and a token, of a node that [`Graph::take_attention`] has taken.
#[inline(always)]
unsafe fn attend(node: &Tensor, graph: &Graph, gathered: &mut Gathered, thread: c_int, threads: c_int) {
    // SAFETY: each slice lies within its tensor, by that tensor's own sizes and strides. A pair of a
    // token and a head falls to one thread, and has a row of the result to itself.
    unsafe {
        let ([q, k, v], sinks) = ([0, 1, 2].map(|at| &*node.src[at]), node.src[4].as_ref());
        let [scale, _, cap] = (*node.op_params.as_ptr().cast::<Custom>()).settings;
        let Some(visible) = graph.visible.get(&node.src[3].cast_const()) else { return };
        let (tokens, group) = (q.ne[1] as usize, (q.ne[2] / k.ne[2]) as usize);
        gathered.forget();
        for pair in share(k.ne[2] as usize * tokens, thread, threads) {
            let (key_head, token) = (pair / tokens, pair % tokens);
            let cells = |cache: &Tensor| {
                let (stride, width) = (cache.nb[1] / 2, cache.ne[0] as usize);
                let length = (cache.ne[1] as usize - 1) * stride + width;
                HeadCache {
                    numbers: slice::from_raw_parts(
                        cache.data.byte_add(key_head * cache.nb[2]).cast(),
                        length,
                    ),
                    stride,
                    width,
                }
            };
            if token == 0 {
                gathered.forget();
            }
            gathered.move_to(&visible[token], cells(k), cells(v));
            for head in key_head * group..(key_head + 1) * group {
                let query = slice::from_raw_parts(
                    q.data.byte_add(token * q.nb[1] + head * q.nb[2]).cast(),
                    q.ne[0] as usize,
                );
                let out = slice::from_raw_parts_mut(
                    node.data.byte_add(head * node.nb[1] + token * node.nb[2]).cast(),
                    v.ne[0] as usize,
                );
                let sink = sinks.map(|sinks| sinks.data.cast::<f32>().add(head).read());
                gathered.attend(query, Softmax { scale, cap, sink }, out);
            }
        }
    }
}
