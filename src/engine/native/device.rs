//! What llama.cpp computes on, once it has been started.

use std::ffi::CStr;

use llama_cpp_sys_2 as sys;

/// A processor or a GPU.
pub(in crate::engine) struct Device {
    pub(in crate::engine) name: String,
    pub(in crate::engine) free_bytes: usize,
}

fn of_kinds(kinds: &[sys::ggml_backend_dev_type]) -> Vec<Device> {
    // SAFETY: devices last as long as the process, and each has a description.
    unsafe {
        let all = (0..sys::ggml_backend_dev_count()).map(|index| sys::ggml_backend_dev_get(index));
        let described =
            all.filter(|device| kinds.contains(&sys::ggml_backend_dev_type(*device))).map(|device| {
                let (mut free_bytes, mut total) = (0, 0);
                sys::ggml_backend_dev_memory(device, &mut free_bytes, &mut total);
                Device {
                    name: CStr::from_ptr(sys::ggml_backend_dev_description(device))
                        .to_string_lossy()
                        .trim()
                        .into(),
                    free_bytes,
                }
            });
        described.collect()
    }
}

pub(in crate::engine) fn gpus() -> Vec<Device> {
    of_kinds(&[sys::GGML_BACKEND_DEVICE_TYPE_GPU, sys::GGML_BACKEND_DEVICE_TYPE_IGPU])
}

pub(in crate::engine) fn processor() -> String {
    of_kinds(&[sys::GGML_BACKEND_DEVICE_TYPE_CPU]).pop().map_or("the processor".into(), |device| device.name)
}

/// The system, the architecture, and the instructions and options that llama.cpp uses on the processor.
pub(in crate::engine) fn instructions() -> String {
    static ALL: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    let listed = || {
        // SAFETY: it returns a C string that lasts until its next call, and this is its only one.
        let text = unsafe { CStr::from_ptr(sys::llama_print_system_info()) }.to_string_lossy();
        let names = text.split(['|', ':']).filter_map(|part| part.trim().strip_suffix(" = 1"));
        [std::env::consts::OS, std::env::consts::ARCH].into_iter().chain(names).collect::<Vec<_>>().join(" ")
    };
    ALL.get_or_init(listed).clone()
}

/// The vector instructions of this processor without which llama.cpp is several times slower, by its names.
pub(in crate::engine) fn essential_instructions() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let all = [("AVX", is_x86_feature_detected!("avx")), ("AVX2", is_x86_feature_detected!("avx2"))];
    #[cfg(target_arch = "aarch64")]
    let all = [("DOTPROD", std::arch::is_aarch64_feature_detected!("dotprod"))];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let all = [];
    all.into_iter().filter_map(|(name, is_present): (_, bool)| is_present.then_some(name)).collect()
}

/// Whether llama.cpp multiplies repacked weights with matrix instructions, which our kernels do not use.
pub(in crate::engine) fn has_matrix_instructions() -> bool {
    instructions().split(' ').any(|name| ["AMX_INT8", "MATMUL_INT8", "SME"].contains(&name))
}
