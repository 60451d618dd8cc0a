//! An attention of llama.cpp's graph, computed by `attention`.

use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::slice;

use llama_cpp_sys_2::{self as sys, ggml_tensor as Tensor};

use super::graph::{Custom, Graph, has_only};
use super::{Instructions, vectorised};
use crate::engine::attention::{Head, HeadCache, LANES, View};
use crate::engine::worker::halt;

/// The bits of minus infinity in half precision, with which a mask hides a cell. It shows one with 0.
const HIDDEN: u16 = 0xFC00;

/// The queries, keys, values, mask and sinks.
const SOURCES: usize = 5;
// The places of a node's parameters. The one between the first two is ALiBi's bias, which we lack.
const SCALE: usize = 0;
const CAP: usize = 2;
/// The precision that its sums need. Ours have the highest.
const PRECISION: usize = 3;
/// A bound on the cells that a token sees, which changes no result.
const MOST_CELLS: usize = 4;

/// What the attentions of a graph share.
#[derive(Default)]
pub(super) struct Attentions {
    /// By cache tensor and cell, when it was written. A sequence's cells are written in the order of
    /// their positions, so this orders them.
    written: HashMap<*const Tensor, Vec<u64>>,
    clock: u64,
    /// The cache tensor with which each graph begins.
    first_cache: Option<*const Tensor>,
    /// By mask and token, the cells that it sees. `None` for a mask that does more than hide cells.
    visible: HashMap<*const Tensor, Option<Vec<Vec<u32>>>>,
}

fn root(tensor: &Tensor) -> *const Tensor {
    if tensor.view_src.is_null() { tensor } else { tensor.view_src }
}

impl Attentions {
    /// # Safety
    /// `node` must be a `SET_ROWS` of a graph that is about to be computed.
    pub(super) unsafe fn note_writes(&mut self, node: &Tensor) {
        // SAFETY: as above. The second source lists the rows that are written.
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

    /// Whether [`compute`] can do this node. If so, it reads the mask for that.
    ///
    /// # Safety
    /// `node` must be a `FLASH_ATTN_EXT` of a graph that is about to be computed.
    pub(super) unsafe fn take(&mut self, node: &Tensor) -> bool {
        // SAFETY: as above. Only the mask may be missing.
        let ([q, k, v], mask) = unsafe { ([0, 1, 2].map(|at| &*node.src[at]), node.src[3].as_ref()) };
        let (Some(mask), Some(written)) = (mask, self.written.get(&root(k))) else { return false };
        let is_plain = |cache: &Tensor| {
            cache.type_ == sys::GGML_TYPE_F16
                && cache.nb[0] == 2
                && (cache.ne[0] as usize).is_multiple_of(LANES)
                && cache.ne[2] == k.ne[2]
        };
        let is_known = has_only(node, SOURCES, &[SCALE, CAP, PRECISION, MOST_CELLS])
            && (mask.op, mask.type_, mask.ne[2]) == (sys::GGML_OP_NONE, sys::GGML_TYPE_F16, 1)
            && (q.type_, q.nb[0], q.ne[3]) == (sys::GGML_TYPE_F32, 4, 1)
            && is_plain(k)
            && is_plain(v);
        let cells_of = |token: usize| {
            // SAFETY: a mask has a row for each token, with a number for each cell.
            let row: &[u16] = unsafe {
                slice::from_raw_parts(mask.data.byte_add(token * mask.nb[1]).cast(), k.ne[1] as usize)
            };
            let mut cells: Vec<u32> =
                (0..).zip(row).filter(|(_, bits)| **bits != HIDDEN).map(|(cell, _)| cell).collect();
            cells.sort_by_key(|cell| written.get(*cell as usize));
            cells.iter().all(|cell| row[*cell as usize] == 0).then_some(cells)
        };
        is_known
            && self
                .visible
                .entry(mask)
                .or_insert_with(|| (0..q.ne[1] as usize).map(cells_of).collect())
                .is_some()
    }
}

/// One thread's share of a node that [`Attentions::take`] has taken.
pub(super) unsafe extern "C" fn compute(
    node: *mut Tensor,
    thread: c_int,
    threads: c_int,
    graph: *mut c_void,
) {
    // SAFETY: `take` has checked the node, and the graph is only read now.
    unsafe {
        let (node, graph) = (&*node, &*graph.cast::<Graph>());
        let Some(Some(visible)) = graph.attentions.visible.get(&node.src[3].cast_const()) else {
            halt("an attention was taken whose mask was not read");
        };
        let count = (*node.src[1]).ne[2] as usize * visible.len();
        let bound = |thread: c_int| count * thread as usize / threads as usize;
        let pairs = bound(thread)..bound(thread + 1);
        vectorised(
            #[inline(always)]
            |instructions| attend(node, visible, pairs, instructions),
        );
    }
}

/// Computes these `pairs` of a key head and a token.
#[inline(always)]
unsafe fn attend(node: &Tensor, visible: &[Vec<u32>], pairs: Range<usize>, instructions: Instructions) {
    // SAFETY: each slice lies within its tensor, by that tensor's own sizes and strides. A pair of a
    // token and a head falls to one thread, and has a row of the result to itself.
    unsafe {
        let ([q, k, v], sinks) = ([0, 1, 2].map(|at| &*node.src[at]), node.src[4].as_ref());
        let parameters = (*node.op_params.as_ptr().cast::<Custom>()).parameters;
        let [scale, cap] = [SCALE, CAP].map(|at| f32::from_bits(parameters[at] as u32));
        let (group, mut heads, mut weights) = ((q.ne[2] / k.ne[2]) as usize, Vec::new(), Vec::new());
        for pair in pairs {
            let (key_head, token) = (pair / visible.len(), pair % visible.len());
            let [keys, values] = [k, v].map(|cache| {
                let (stride, width) = (cache.nb[1] / 2, cache.ne[0] as usize);
                let first = cache.data.byte_add(key_head * cache.nb[2]).cast();
                let numbers = slice::from_raw_parts(first, (cache.ne[1] as usize - 1) * stride + width);
                HeadCache { numbers, stride, width }
            });
            heads.clear();
            for head in key_head * group..(key_head + 1) * group {
                let query = q.data.byte_add(token * q.nb[1] + head * q.nb[2]).cast();
                let out = node.data.byte_add(head * node.nb[1] + token * node.nb[2]).cast();
                heads.push(Head {
                    query: slice::from_raw_parts(query, keys.width),
                    sink: sinks.map(|sinks| sinks.data.cast::<f32>().add(head).read()),
                    out: slice::from_raw_parts_mut(out, values.width),
                });
            }
            View { cells: &visible[token], keys, values, scale, cap, instructions }
                .attend(&mut heads, &mut weights);
        }
    }
}
