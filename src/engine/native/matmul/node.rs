//! A matmul of llama.cpp's graph, of one matrix, of one for each head, or of the experts that tokens chose.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicU32, Ordering};

use llama_cpp_sys_2::{self as sys, ggml_tensor as Tensor};

use super::span::Span;
use super::tile::ROWS;
use super::{Format, Kernel, Matmul, Product};
use crate::engine::native::graph::{Custom, Graph, has_only};
use crate::engine::native::vectorised;
use crate::engine::worker::halt;

/// The parameters that a matmul may have: the precisions that it asks for, of its sums and of its
/// tokens. They are meant for GPUs, and llama.cpp does not heed them on a processor either.
const PRECISIONS: [usize; 2] = [0, 3];

/// Each draw moves a cache line between the cores, and starts on weights that were not prefetched.
const LEAST_DRAW: usize = 3;

/// What the matmuls of a graph share.
pub(in super::super) struct Matmuls {
    kernel: Kernel,
    /// The tokens of the matmul under way. llama.cpp's threads meet between any two nodes.
    spans: Vec<UnsafeCell<Span>>,
}

impl Matmuls {
    pub(in super::super) fn new(kernel: Kernel) -> Self {
        Self { kernel, spans: Vec::new() }
    }

    /// Whether [`compute`] can do this node. If so, it makes room for that.
    ///
    /// # Safety
    /// `node` must be a `MUL_MAT` or a `MUL_MAT_ID` of a graph that is about to be computed.
    pub(in super::super) unsafe fn take(&mut self, node: &Tensor) -> bool {
        // SAFETY: both operations have these sources.
        let (weights, tokens) = unsafe { (&*node.src[0], &*node.src[1]) };
        let Some(format) = Format::of(weights.type_) else { return false };
        let (width, sources) =
            (weights.ne[0] as usize, if node.op == sys::GGML_OP_MUL_MAT_ID { 3 } else { 2 });
        // SAFETY: a source has its buffer by now, and a view has its origin.
        let is_as_stored = unsafe {
            sys::ggml_backend_buffer_get_usage(weights.buffer) == sys::GGML_BACKEND_BUFFER_USAGE_WEIGHTS
                // Weights that llama.cpp has repacked have an `extra`.
                && weights.view_src.as_ref().unwrap_or(weights).extra.is_null()
        };
        let is_known = has_only(node, sources, &PRECISIONS)
            && is_as_stored
            && format.divides(width)
            && weights.nb[1] == format.bytes(width)
            && [node, tokens].iter().all(|floats| (floats.type_, floats.nb[0]) == (sys::GGML_TYPE_F32, 4))
            && tokens.ne[3] == 1;
        if is_known {
            let spans = width.div_ceil(format.form.span_width()) * (tokens.ne[1] * tokens.ne[2]) as usize;
            self.spans.resize_with(self.spans.len().max(spans), Default::default);
        }
        is_known
    }
}

/// One thread's share of a node that [`Matmuls::take`] has taken.
pub(in super::super) unsafe extern "C" fn compute(
    node: *mut Tensor,
    _: c_int,
    threads: c_int,
    graph: *mut c_void,
) {
    // SAFETY: `take` has checked the tensors and made room for the spans. The threads' rows do not overlap.
    unsafe {
        let weights = &*(*node).src[0];
        let (Some(matmuls), Some(format)) = (&(*graph.cast::<Graph>()).matmuls, Format::of(weights.type_))
        else {
            halt("a matmul was taken that has no kernel");
        };
        let (width, rows) = (weights.ne[0] as usize, weights.ne[1] as usize);
        let (matrices, products) = products(node);
        let [spans_drawn, spans_done, bands_drawn] = Custom::counters(node);
        let spans = rounded_tokens(node, format, &matmuls.spans, [spans_drawn, spans_done], threads);
        let (mut each, mut done) = (Vec::new(), 0);
        for same in matrices.chunk_by(|a, b| a == b) {
            let start = weights.data.byte_add(same[0] * weights.nb[2]);
            let weights = slice::from_raw_parts(start.cast(), rows * weights.nb[1]);
            let products = &products[done..][..same.len()];
            each.push(Matmul { format, weights, width, rows, spans, products });
            done += same.len();
        }
        // The bands of all matrices are numbered in one row, so a draw may reach into several.
        let bands = rows.div_ceil(ROWS);
        for drawn in draws(bands_drawn, each.len() * bands, threads) {
            for at in drawn.start / bands..drawn.end.div_ceil(bands) {
                let first = at * bands;
                let own = drawn.start.max(first) - first..drawn.end.min(first + bands) - first;
                (matmuls.kernel.multiply)(&each[at], own);
            }
        }
    }
}

/// The stretches of `count` pieces of work that this thread gets. They shrink towards the end, so that
/// cores of unequal speed finish together.
fn draws(drawn: &AtomicU32, count: usize, threads: c_int) -> impl Iterator<Item = Range<usize>> {
    let end =
        move |start: usize| count.min(start + LEAST_DRAW.max((count - start) * 3 / (4 * threads as usize)));
    std::iter::from_fn(move || {
        let next = |start: u32| ((start as usize) < count).then(|| end(start as usize) as u32);
        let start = drawn.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()? as usize;
        Some(start..end(start))
    })
}

/// Each column of the node's result with the matrix that makes it, in the order of the matrices.
unsafe fn products(node: *const Tensor) -> (Vec<usize>, Vec<Product>) {
    // SAFETY: see `compute`. Only experts have a third source, with an expert's number for each column.
    unsafe {
        let (weights, tokens, experts) = (&*(*node).src[0], &*(*node).src[1], (*node).src[2].as_ref());
        let ([_, columns, planes, _], strides) = ((*node).ne.map(|size| size as usize), (*node).nb);
        let (matrices, inputs) = (weights.ne[2] as usize, tokens.ne[1] as usize);
        let mut all = Vec::with_capacity(columns * planes);
        for plane in 0..planes {
            for column in 0..columns {
                let matrix = match experts {
                    Some(ids) => {
                        ids.data.byte_add(column * ids.nb[0] + plane * ids.nb[1]).cast::<u32>().read()
                            as usize
                    }
                    None => plane / (planes / matrices),
                };
                if matrix >= matrices {
                    halt("a token chose an expert that the model lacks");
                }
                let out = (*node).data.byte_add(column * strides[1] + plane * strides[2]).cast();
                all.push((matrix, Product { token: plane * inputs + column % inputs, out }));
            }
        }
        all.sort_by_key(|(matrix, _)| *matrix);
        all.into_iter().unzip()
    }
}

/// The node's tokens as spans. The threads round them together, and each returns when all are done.
unsafe fn rounded_tokens<'a>(
    node: *mut Tensor,
    format: Format,
    room: &'a [UnsafeCell<Span>],
    [drawn, done]: [&AtomicU32; 2],
    threads: c_int,
) -> &'a [Span] {
    // SAFETY: see `compute`. A span is written by the one thread that drew it, and read only once all are done.
    unsafe {
        let tokens = &*(*node).src[1];
        let ([width, columns, planes, _], span_width) =
            (tokens.ne.map(|size| size as usize), format.form.span_width());
        let count = columns * planes;
        let room = &room[..count * width.div_ceil(span_width)];
        for own in draws(drawn, room.len(), threads) {
            vectorised(
                #[inline(always)]
                |_| {
                    for at in own.clone() {
                        let (start, token) = (at / count * span_width, at % count);
                        let numbers = tokens
                            .data
                            .byte_add(token % columns * tokens.nb[1] + token / columns * tokens.nb[2]);
                        let numbers = slice::from_raw_parts(
                            numbers.cast::<f32>().add(start),
                            span_width.min(width - start),
                        );
                        (*room[at].get()).set(format.form, numbers);
                    }
                },
            );
            done.fetch_add(own.len() as u32, Ordering::Release);
        }
        while (done.load(Ordering::Acquire) as usize) < room.len() {
            std::hint::spin_loop();
        }
        slice::from_raw_parts(room.as_ptr().cast(), room.len())
    }
}
