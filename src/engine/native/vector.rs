//! Vector instructions that are chosen while the program runs, so that one build suits every processor.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::mem::transmute;

use half::f16;

type Eight = [f32; 8];

/// What the work in [`vectorised`] can do that the compiler would not find by itself.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Instructions {
    #[cfg(target_arch = "x86_64")]
    has_avx2: bool,
}

/// Does `work` with the processor's vector instructions, as far as it is inlined here. No bit of a result changes.
#[inline(always)]
pub(in crate::engine) fn vectorised<T>(work: impl FnOnce(Instructions) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,f16c")]
        fn with_avx2<T>(work: impl FnOnce(Instructions) -> T) -> T {
            work(Instructions { has_avx2: true })
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") {
            // SAFETY: the processor has both.
            return unsafe { with_avx2(work) };
        }
    }
    work(Instructions {
        #[cfg(target_arch = "x86_64")]
        has_avx2: false,
    })
}

impl Instructions {
    /// Converts eight floats to single precision. `half` would make a call for that.
    #[inline(always)]
    pub(in crate::engine) fn widen(self, halves: &[f16; 8]) -> Eight {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the processor has F16C. Both arrays have the size of their vectors.
            return unsafe {
                transmute::<__m256, Eight>(_mm256_cvtph_ps(_mm_loadu_si128(halves.as_ptr().cast())))
            };
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: every such processor has these instructions. Both arrays have the size of their vectors.
        unsafe {
            let (low, high): (float32x4_t, float32x4_t);
            std::arch::asm!(
                "fcvtl {0:v}.4s, {2:v}.4h", "fcvtl2 {1:v}.4s, {2:v}.8h",
                out(vreg) low, out(vreg) high, in(vreg) vld1q_u16(halves.as_ptr().cast()),
                options(pure, nomem, nostack),
            );
            transmute::<[float32x4_t; 2], Eight>([low, high])
        }
        #[cfg(not(target_arch = "aarch64"))]
        halves.map(f16::to_f32_const)
    }

    /// `sums + a × b` in each lane, with the product rounded first.
    #[inline(always)]
    pub(in crate::engine) fn add_products(self, sums: Eight, a: Eight, b: Eight) -> Eight {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the processor has AVX. The arrays have the size of the vectors.
            return unsafe {
                let vector = transmute::<Eight, __m256>;
                transmute::<__m256, Eight>(_mm256_add_ps(vector(sums), _mm256_mul_ps(vector(a), vector(b))))
            };
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as in `widen`.
        unsafe {
            let vectors = transmute::<Eight, [float32x4_t; 2]>;
            let (sums, a, b) = (vectors(sums), vectors(a), vectors(b));
            transmute::<[float32x4_t; 2], Eight>(
                [0, 1].map(|at| vaddq_f32(sums[at], vmulq_f32(a[at], b[at]))),
            )
        }
        #[cfg(not(target_arch = "aarch64"))]
        std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
    }
}

/// Asks for the cache line of `address`, which need not be valid.
#[inline(always)]
pub(in crate::engine) fn prefetch(address: *const u8) {
    // SAFETY: every processor of each kind has its instruction, which reads nothing.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
