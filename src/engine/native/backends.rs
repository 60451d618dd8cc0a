//! Starting llama.cpp, and in a build with `dynamic-backends`, finding the libraries that compute.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use llama_cpp_sys_2 as sys;

use super::{c_path, on_abort, on_log};

/// Names a folder with more of llama.cpp's back ends, such as one for a GPU.
const VARIABLE: &str = "LLMCALC_BACKENDS";
const IS_DYNAMIC: bool = cfg!(feature = "dynamic-backends");

/// Starts llama.cpp, once for the process, with its log sent to the trace and its aborts caught.
pub(in crate::engine) fn start() -> Result<(), String> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    let start = || {
        // SAFETY: both only store a function pointer, and these functions live as long as the process.
        unsafe {
            sys::llama_log_set(Some(on_log), std::ptr::null_mut());
            sys::ggml_set_abort_callback(Some(on_abort));
        }
        if let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
            load_named(Path::new(&folder))?;
        }
        if IS_DYNAMIC && !has_processor() {
            load_own()?;
        }
        // SAFETY: it takes nothing. With no back end loaded, it would look for one in the current folder.
        unsafe { sys::llama_backend_init() };
        Ok(())
    };
    OUTCOME.get_or_init(start).clone()
}

fn load_named(folder: &Path) -> Result<(), String> {
    if !IS_DYNAMIC {
        return Err(format!(
            "{VARIABLE} is set, but this llmcalc has llama.cpp built in and loads no back ends; \
             unset it, or install llmcalc's wheel"
        ));
    }
    if load(folder)? == 0 {
        return Err(format!(
            "{}: {VARIABLE} names this folder, but it has no back end that loads on this machine; name a folder \
             with a library such as libggml-cuda.so, built from {}, or unset the variable",
            folder.display(),
            super::version()
        ));
    }
    Ok(())
}

fn load_own() -> Result<(), String> {
    let folder = own_folder().map_err(|cause| format!("llmcalc cannot find its own folder: {cause}"))?;
    load(&folder)?;
    if !has_processor() {
        return Err(format!(
            "{}: llama.cpp's libraries for the processor are missing here; install llmcalc again",
            folder.display()
        ));
    }
    Ok(())
}

/// Where a wheel and an archive have the libraries. Windows wants them beside the program.
fn own_folder() -> std::io::Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(if cfg!(windows) {
        program.with_file_name("")
    } else {
        program.canonicalize()?.with_file_name("../lib/llmcalc")
    })
}

/// Loads the best library of each kind in `folder`, and returns how many that were.
fn load(folder: &Path) -> Result<usize, String> {
    let path = c_path(folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    // SAFETY: the path outlives the call. The libraries are llmcalc's own, or those that the user named.
    unsafe {
        let before = sys::ggml_backend_reg_count();
        sys::ggml_backend_load_all_from_path(path.as_ptr());
        Ok(sys::ggml_backend_reg_count() - before)
    }
}

fn has_processor() -> bool {
    // SAFETY: it only reads the list of devices.
    !unsafe { sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU) }.is_null()
}
