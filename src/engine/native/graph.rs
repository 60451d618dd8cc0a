//! Puts our own kernels into llama.cpp's graph on a processor.
//!
//! llama.cpp shows each node to a callback before it computes any. There, a node that we can compute
//! becomes a custom operation, which llama.cpp then runs on its own threads. A node with anything that
//! we do not know is left as it is. This leans on ggml's insides, so `Cargo.toml` pins their version.

use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::sync::atomic::AtomicU32;

use llama_cpp_sys_2::{self as sys, ggml_tensor as Tensor};

use super::attention_node::{self, Attentions};
use super::matmul::node::{self as matmul_node, Matmuls};
use super::matmul::{Format, Kernel};

/// ggml's `GGML_N_TASKS_MAX`.
const EVERY_THREAD: c_int = -1;
/// A node that we take has no parameter beyond these.
const KEPT_PARAMETERS: usize = 5;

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
    pub(super) parameters: [i32; KEPT_PARAMETERS],
    counters: [u32; 3],
}

const _: () = assert!(size_of::<Custom>() <= offset_of!(Tensor, flags) - offset_of!(Tensor, op_params));

impl Custom {
    /// Three counters for the node's threads, which start at 0.
    ///
    /// # Safety
    /// `node` must be one that [`on_node`] has taken, and must be under way for as long as they are used.
    pub(super) unsafe fn counters<'a>(node: *mut Tensor) -> [&'a AtomicU32; 3] {
        // SAFETY: as above, and the threads touch them in no other way.
        unsafe {
            let first = (&raw mut (*(&raw mut (*node).op_params).cast::<Self>()).counters).cast::<u32>();
            [0, 1, 2].map(|at| AtomicU32::from_ptr(first.add(at)))
        }
    }
}

/// What the kernels share. The callback changes it, and only then do the threads read it.
pub(super) struct Graph {
    pub(super) attentions: Attentions,
    /// `None` if we have no kernel for this processor.
    pub(super) matmuls: Option<Matmuls>,
    pub(super) has_own_attention: bool,
    /// Whether a node was left to llama.cpp that it may round by the size of the step.
    pub(super) is_uneven: bool,
}

impl Graph {
    pub(super) fn new(kernel: Option<Kernel>) -> Self {
        let (attentions, matmuls) = (Attentions::default(), kernel.map(Matmuls::new));
        Self { attentions, matmuls, has_own_attention: false, is_uneven: false }
    }

    /// How we compute `node`, if we do.
    unsafe fn take(&mut self, node: &Tensor) -> Option<Compute> {
        // SAFETY: see `on_node`.
        unsafe {
            match node.op {
                sys::GGML_OP_SET_ROWS => self.attentions.note_writes(node),
                sys::GGML_OP_FLASH_ATTN_EXT => {
                    if self.attentions.take(node) {
                        self.has_own_attention = true;
                        return Some(attention_node::compute);
                    }
                    self.is_uneven = true;
                }
                sys::GGML_OP_MUL_MAT | sys::GGML_OP_MUL_MAT_ID => {
                    if self.matmuls.as_mut().is_some_and(|matmuls| matmuls.take(node)) {
                        return Some(matmul_node::compute);
                    }
                    // For the few types that we lack, llama.cpp has one kernel for steps of any size.
                    self.is_uneven |= Format::of((*node.src[0]).type_).is_some();
                }
                _ => {}
            }
        }
        None
    }
}

/// llama.cpp's `cb_eval`, for a `graph` that is a [`Graph`]. It asks for no node's result, so the whole
/// graph is computed after its last call.
pub(super) unsafe extern "C" fn on_node(node: *mut Tensor, _: bool, graph: *mut c_void) -> bool {
    // SAFETY: the context keeps the graph alive, and no kernel is running. A node's sources are
    // tensors as its operation defines them, and the inputs among them have their data by now.
    unsafe {
        let (node, graph) = (&mut *node, graph.cast::<Graph>());
        let custom = node.op_params.as_ptr().cast::<Custom>();
        // A graph that is used again has been changed already. Its nodes are judged anew, with their new inputs.
        if node.op == sys::GGML_OP_CUSTOM && std::ptr::eq((*custom).graph, graph) {
            let Custom { op, parameters, .. } = custom.read();
            (node.op, node.op_params) = (op, Default::default());
            node.op_params[..KEPT_PARAMETERS].copy_from_slice(&parameters);
        }
        let is_computed = node.flags & sys::GGML_TENSOR_FLAG_COMPUTE as i32 != 0;
        if is_computed && let Some(compute) = (*graph).take(node) {
            let custom = Custom {
                compute,
                tasks: EVERY_THREAD,
                gap: Default::default(),
                graph,
                op: node.op,
                parameters: std::array::from_fn(|at| node.op_params[at]),
                counters: [0; 3],
            };
            node.op_params.as_mut_ptr().cast::<Custom>().write(custom);
            node.op = sys::GGML_OP_CUSTOM;
        }
    }
    false
}

/// Whether `node` has no source beyond its first `sources`, and no parameter but those at `parameters`.
pub(super) fn has_only(node: &Tensor, sources: usize, parameters: &[usize]) -> bool {
    node.src[sources..].iter().all(|source| source.is_null())
        && node.op_params.iter().enumerate().all(|(at, value)| *value == 0 || parameters.contains(&at))
}

#[cfg(test)]
mod tests;
