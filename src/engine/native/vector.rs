//! Vector instructions that are chosen while the program runs, so that one build suits every processor.

use half::f16;
use half::slice::HalfFloatSliceExt;

/// Does `work` with the processor's vector instructions, as far as it is inlined here. No bit of a result changes.
#[inline(always)]
pub(in crate::engine) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        #[target_feature(enable = "avx2,f16c")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if has!("avx2") && has!("f16c") {
            // SAFETY: the processor has both.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

/// Converts `from`, whose length is a multiple of eight. On x86-64, `half` would make a call for each eight.
#[inline(always)]
pub(in crate::engine) fn widen(from: &[f16], to: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        use std::arch::x86_64::{_mm_loadu_si128, _mm256_cvtph_ps, _mm256_storeu_ps};
        for (from, to) in from.as_chunks::<8>().0.iter().zip(to.as_chunks_mut::<8>().0) {
            // SAFETY: the processor has F16C, and with it AVX. Each array has eight numbers.
            unsafe {
                _mm256_storeu_ps(to.as_mut_ptr(), _mm256_cvtph_ps(_mm_loadu_si128(from.as_ptr().cast())))
            };
        }
        return;
    }
    from.convert_to_f32_slice(to);
}
