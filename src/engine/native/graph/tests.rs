//! Which nodes the hook takes, on nodes that are made here.

use super::*;

/// A matmul, a write to a cache, and an attention over that cache, with their tensors in memory.
struct Nodes {
    context: *mut sys::ggml_context,
    buffer: sys::ggml_backend_buffer_t,
    matmul: *mut Tensor,
    write: *mut Tensor,
    attention: *mut Tensor,
    graph: Graph,
}

impl Nodes {
    fn new() -> Self {
        // SAFETY: the tensors fit together, and last until the drop.
        unsafe {
            let parameters =
                sys::ggml_init_params { mem_size: 1 << 16, mem_buffer: std::ptr::null_mut(), no_alloc: true };
            let context = sys::ggml_init(parameters);
            let floats = |kind, width, rows| sys::ggml_new_tensor_2d(context, kind, width, rows);
            let (token, cache) = (floats(sys::GGML_TYPE_F32, 32, 1), floats(sys::GGML_TYPE_F16, 32, 4));
            let matmul = sys::ggml_mul_mat(context, floats(sys::GGML_TYPE_Q8_0, 32, 16), token);
            let write = sys::ggml_set_rows(context, cache, token, floats(sys::GGML_TYPE_I64, 1, 1));
            let mask = floats(sys::GGML_TYPE_F16, 4, 1);
            let attention = sys::ggml_flash_attn_ext(context, token, cache, cache, mask, 0.5, 0.0, 30.0);
            let buffer =
                sys::ggml_backend_alloc_ctx_tensors_from_buft(context, sys::ggml_backend_cpu_buffer_type());
            sys::ggml_backend_buffer_clear(buffer, 0);
            sys::ggml_backend_buffer_set_usage(buffer, sys::GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
            let graph = Graph::new(Kernel::available().into_iter().next());
            Self { context, buffer, matmul, write, attention, graph }
        }
    }

    /// Shows them to the hook after a `change` to the matmul and the attention, and says which it took.
    fn taken(&mut self, change: impl FnOnce(&mut Tensor, &mut Tensor)) -> [bool; 2] {
        // SAFETY: see `new`.
        unsafe {
            change(&mut *self.matmul, &mut *self.attention);
            for node in [self.matmul, self.write, self.attention] {
                (*node).flags |= sys::GGML_TENSOR_FLAG_COMPUTE as i32;
                on_node(node, true, (&raw mut self.graph).cast());
            }
            [self.matmul, self.attention].map(|node| (*node).op == sys::GGML_OP_CUSTOM)
        }
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        // SAFETY: this is the last use of both pointers.
        unsafe {
            sys::ggml_backend_buffer_free(self.buffer);
            sys::ggml_free(self.context);
        }
    }
}

#[test]
fn a_node_with_an_unknown_parameter_or_source_is_left_to_llama_cpp() {
    for at in 0..16 {
        let mut nodes = Nodes::new();
        let taken =
            nodes.taken(|matmul, attention| (matmul.op_params[at], attention.op_params[at]) = (10, 10));
        assert_eq!(taken, [[0, 3].contains(&at), [0, 2, 3, 4].contains(&at)], "parameter {at}");
        assert_eq!(nodes.graph.is_uneven, taken.contains(&false));
    }
    assert_eq!(Nodes::new().taken(|matmul, _| matmul.src[2] = matmul.src[1]), [false, true]);
    assert_eq!(Nodes::new().taken(|_, attention| attention.src[5] = attention.src[0]), [true, false]);
}

#[test]
fn a_node_that_was_taken_is_given_back_whole_when_its_mask_has_another_value() {
    let mut nodes = Nodes::new();
    // SAFETY: the mask has four cells.
    let mask_with = |bits: u16| {
        move |_: &mut Tensor, attention: &mut Tensor| unsafe {
            (*attention.src[3]).data.cast::<u16>().add(2).write(bits)
        }
    };
    // SAFETY: the node is alive.
    let parameters = unsafe { (*nodes.attention).op_params };
    assert_eq!(nodes.taken(mask_with(0xFC00)), [true, true]);
    assert_eq!(nodes.taken(mask_with(half::f16::from_f32(-1.5).to_bits())), [true, false]);
    // SAFETY: as above.
    assert_eq!(
        unsafe { ((*nodes.attention).op, (*nodes.attention).op_params) },
        (sys::GGML_OP_FLASH_ATTN_EXT, parameters)
    );
    assert_eq!(nodes.taken(mask_with(0)), [true, true]);
}
