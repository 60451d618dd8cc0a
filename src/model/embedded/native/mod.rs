//! The calls into llama.cpp that its safe wrapper lacks. All of the engine's unsafe code is here.

#![allow(unsafe_code, reason = "llama.cpp is a C library; each use says why it is sound")]

mod context;
pub(super) mod device;
mod graph;
#[cfg(target_arch = "x86_64")]
mod product;
#[cfg(target_arch = "x86_64")]
mod product_node;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::sync::OnceLock;

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

pub(super) use self::context::{Context, generates_text};
use super::worker;
use crate::text::excerpt;

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Starts llama.cpp, once for the process, with its log silenced and its aborts caught.
pub(super) fn backend() -> &'static LlamaBackend {
    static BACKEND: OnceLock<LlamaBackend> = OnceLock::new();
    BACKEND.get_or_init(|| {
        // SAFETY: both only store a function pointer, and these functions live as long as the process.
        unsafe {
            sys::llama_log_set(Some(on_log), std::ptr::null_mut());
            sys::ggml_set_abort_callback(Some(on_abort));
        }
        // It fails only if the program around this library has started llama.cpp already.
        LlamaBackend::init().unwrap_or(LlamaBackend {})
    })
}

/// The first error that llama.cpp logged on this thread since the last call, which is the cause
/// of any later ones. Its functions themselves return only a null or a code.
pub(super) fn take_error() -> String {
    FIRST_ERROR.take().unwrap_or_else(|| "it gave no reason".into())
}

unsafe extern "C" fn on_log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    if level == sys::GGML_LOG_LEVEL_ERROR {
        // SAFETY: llama.cpp passes a C string that lasts for the call.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        let without_function = text.split_once(": ").map_or(&*text, |(_, rest)| rest);
        let _ = FIRST_ERROR.try_with(|first| {
            first.borrow_mut().get_or_insert_with(|| excerpt(without_function.trim(), 300));
        });
    }
}

/// llama.cpp checks parts of a model file with assertions, and ends the process if this returns.
unsafe extern "C" fn on_abort(text: *const c_char) {
    // SAFETY: as in `on_log`.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let without_source = text.split_once(": ").map_or(&*text, |(_, rest)| rest);
    worker::halt(&excerpt(without_source.trim(), 300))
}

/// Loads a model with up to `gpu_layers` layers on a graphics card. With `may_repack`, llama.cpp may
/// rearrange the weights for kernels that round four tokens together otherwise than one.
pub(super) fn load(file: &Path, gpu_layers: u32, may_repack: bool) -> Result<LlamaModel, String> {
    backend();
    let file = c_path(file)?;
    FIRST_ERROR.take();
    // SAFETY: the path outlives the call. `LlamaModel` is a `repr(transparent)` owner of this pointer.
    unsafe {
        let mut parameters = sys::llama_model_default_params();
        (parameters.n_gpu_layers, parameters.use_extra_bufts) =
            (gpu_layers.min(i32::MAX as u32) as i32, may_repack);
        if gpu_layers == 0 {
            // An empty list of devices keeps a card from taking the large products all the same.
            static NONE: usize = 0;
            parameters.devices = (&raw const NONE).cast_mut().cast();
        }
        let model = sys::llama_model_load_from_file(file.as_ptr(), parameters);
        if model.is_null() {
            Err(take_error())
        } else {
            Ok(std::mem::transmute::<*mut sys::llama_model, LlamaModel>(model))
        }
    }
}

fn c_path(path: &Path) -> Result<CString, String> {
    path.to_str()
        .and_then(|path| CString::new(path).ok())
        .ok_or_else(|| "the path is not valid Unicode".into())
}

/// Such as `llama.cpp 0.6.0`.
pub(super) fn version() -> String {
    // SAFETY: it returns a string constant.
    format!("llama.cpp {}", unsafe { CStr::from_ptr(sys::llama_version()) }.to_string_lossy())
}

/// Writes the GGUF file `from` again as `to`, with weights of the type `kind`.
pub(super) fn quantize(from: &Path, to: &Path, kind: sys::llama_ftype) -> Result<(), String> {
    backend();
    let (from, to) = (c_path(from)?, c_path(to)?);
    // SAFETY: the paths outlive the call, and the default parameters hold no other pointer.
    let status = unsafe {
        let mut parameters = sys::llama_model_quantize_default_params();
        parameters.ftype = kind;
        sys::llama_model_quantize(from.as_ptr(), to.as_ptr(), &parameters)
    };
    if status == 0 { Ok(()) } else { Err(take_error()) }
}

/// The vector instructions that matter to llama.cpp: each with whether this processor has it, and
/// whether this build uses it.
pub(super) fn vector_instructions() -> Vec<(&'static str, bool, bool)> {
    // SAFETY: the `ggml_cpu_has` functions take nothing and return a constant of the build.
    #[cfg(target_arch = "x86_64")]
    return unsafe {
        use std::arch::is_x86_feature_detected as has;
        vec![
            ("AVX", has!("avx"), sys::ggml_cpu_has_avx() != 0),
            ("AVX2", has!("avx2"), sys::ggml_cpu_has_avx2() != 0),
            ("FMA", has!("fma"), sys::ggml_cpu_has_fma() != 0),
            ("F16C", has!("f16c"), sys::ggml_cpu_has_f16c() != 0),
            ("AVX-512", has!("avx512f"), sys::ggml_cpu_has_avx512() != 0),
        ]
    };
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    return unsafe {
        use std::arch::is_aarch64_feature_detected as has;
        vec![
            ("DotProd", has!("dotprod"), sys::ggml_cpu_has_dotprod() != 0),
            ("I8MM", has!("i8mm"), sys::ggml_cpu_has_matmul_int8() != 0),
        ]
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Vec::new()
}
