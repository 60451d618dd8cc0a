//! The calls into llama.cpp. All of the engine's unsafe code is here.

#![allow(unsafe_code, reason = "llama.cpp is a C library; each use says why it is sound")]

mod attention_node;
pub(super) mod backends;
mod context;
pub(super) mod device;
mod graph;
mod matmul;
mod model;
mod sampler;
mod vector;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;

use llama_cpp_sys_2 as sys;
use tracing::{Level, debug, enabled};

pub(super) use self::context::{Context, Kernels};
pub(super) use self::model::{Token, Weights};
pub(super) use self::sampler::Chain;
pub(super) use self::vector::{Instructions, prefetch, vectorised};
use super::worker;
use crate::text::excerpt;

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
    static LACKED_MEMORY: Cell<bool> = const { Cell::new(false) };
    /// llama.cpp logs some lines in pieces.
    static OPEN_LINE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// The first error that llama.cpp logged on this thread since the last call, which is the cause
/// of any later ones. Its functions themselves return only a null or a code.
pub(super) fn take_error() -> String {
    FIRST_ERROR.take().unwrap_or_else(|| "it gave no reason".into())
}

/// Whether llama.cpp has logged a failed allocation on this thread since the last call.
pub(super) fn has_lacked_memory() -> bool {
    LACKED_MEMORY.take()
}

unsafe extern "C" fn on_log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a C string that lasts for the call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    // Its own debug lines list each tensor and each special token.
    let is_traced =
        if level == sys::GGML_LOG_LEVEL_DEBUG { enabled!(Level::TRACE) } else { enabled!(Level::DEBUG) };
    if is_traced {
        let _ = OPEN_LINE.try_with(|open| trace_lines(&mut open.borrow_mut(), &text));
    }
    if level == sys::GGML_LOG_LEVEL_ERROR {
        // Whatever a back end says first, llama.cpp goes on to say "failed to" or "unable to allocate".
        if text.contains(" to allocate") || text.contains("out of memory") {
            LACKED_MEMORY.set(true);
        }
        let without_function = text.split_once(": ").map_or(&*text, |(_, rest)| rest);
        let _ = FIRST_ERROR.try_with(|first| {
            first.borrow_mut().get_or_insert_with(|| excerpt(without_function.trim(), 300));
        });
    }
}

/// Adds `text` to the `open` line, and traces each line that is then whole.
fn trace_lines(open: &mut String, text: &str) {
    open.push_str(text);
    let Some((whole, rest)) = open.rsplit_once('\n') else { return };
    for line in whole.lines().filter(|line| !line.trim().is_empty()) {
        debug!("{line}");
    }
    *open = rest.to_owned();
}

/// llama.cpp checks parts of a model file with assertions, and ends the process if this returns.
unsafe extern "C" fn on_abort(text: *const c_char) {
    // SAFETY: as in `on_log`.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let without_source = text.split_once(": ").map_or(&*text, |(_, rest)| rest);
    worker::halt(&excerpt(without_source.trim(), 300))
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
    backends::start()?;
    let (from, to) = (c_path(from)?, c_path(to)?);
    // SAFETY: the paths outlive the call, and the default parameters hold no other pointer.
    let status = unsafe {
        let mut parameters = sys::llama_model_quantize_default_params();
        parameters.ftype = kind;
        sys::llama_model_quantize(from.as_ptr(), to.as_ptr(), &parameters)
    };
    if status == 0 { Ok(()) } else { Err(take_error()) }
}
