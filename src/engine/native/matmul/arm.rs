//! The matmul's instructions on 64-bit Arm.

#![allow(unsafe_op_in_unsafe_fn, reason = "each function is a few intrinsics, under its trait's conditions")]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::mem::transmute;

use super::Kernel;
use super::tile::Column;
use super::vector::{Unpacker, Vector};

pub(super) fn kernels() -> Vec<Kernel> {
    // SAFETY: every such processor has NEON, and the first is kept only with the dot product.
    let (with_dot, without) = unsafe {
        (Kernel::new::<Neon<true>, 4, 4>("NEON with dot products"), Kernel::new::<Neon<false>, 4, 4>("NEON"))
    };
    if is_aarch64_feature_detected!("dotprod") { vec![with_dot, without] } else { vec![without] }
}

#[target_feature(enable = "dotprod")]
unsafe fn with_dot_product(work: impl FnOnce()) {
    work();
}

/// Rust has no stable intrinsic for `sdot`.
#[inline]
#[target_feature(enable = "dotprod")]
unsafe fn add_dot_product(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack));
    sums
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Neon<const DOT: bool>(int32x4_t);

impl<const DOT: bool> Vector for Neon<DOT> {
    type Unpacker = Neon<false>;

    const SUMS_IN_HALVES: bool = false;
    const SHIFTS_SIGNED: bool = false;

    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        if DOT { with_dot_product(work) } else { work() }
    }

    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        Self(vdupq_n_s32(word as i32))
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(vaddq_s32(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn scale(self, scale: Self) -> Self {
        Self(vmulq_s32(self.0, vshrq_n_s32::<16>(scale.0)))
    }

    #[inline(always)]
    unsafe fn dot_halves(self, other: Self) -> Self {
        let (a, b) = (vreinterpretq_s16_s32(self.0), vreinterpretq_s16_s32(other.0));
        Self(vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)))
    }

    #[inline(always)]
    unsafe fn add_dots(self, weights: Self, token: Self) -> Self {
        self.add_signed_dots(weights, token)
    }

    #[inline(always)]
    unsafe fn add_signed_dots(self, weights: Self, token: Self) -> Self {
        let (a, b) = (vreinterpretq_s8_s32(weights.0), vreinterpretq_s8_s32(token.0));
        if DOT {
            return Self(add_dot_product(self.0, a, b));
        }
        // A token's bytes are never -128, so a pair of products fits 16 bits.
        Self(vpadalq_s16(self.0, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b))))
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> Self {
        Self(vreinterpretq_s32_f32(vcvtq_f32_s32(self.0)))
    }

    #[inline(always)]
    unsafe fn mul_floats(self, other: Self) -> Self {
        Self(vreinterpretq_s32_f32(vmulq_f32(vreinterpretq_f32_s32(self.0), vreinterpretq_f32_s32(other.0))))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        let (a, b, sum) =
            (vreinterpretq_f32_s32(a.0), vreinterpretq_f32_s32(b.0), vreinterpretq_f32_s32(self.0));
        Self(vreinterpretq_s32_f32(vfmaq_f32(sum, a, b)))
    }
}

impl Unpacker for Neon<false> {
    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn transposed(first: *const u8, stride: usize) -> [Column; 4] {
        let mut columns = [[vdupq_n_u32(0); 4]; 4];
        for part in 0..4 {
            let row = |at: usize| first.add((4 * part + at) * stride).cast::<uint32x4_t>().read_unaligned();
            let (a, b, c, d) = (row(0), row(1), row(2), row(3));
            let (ac, bd) = (vzip1q_u32(a, c), vzip1q_u32(b, d));
            (columns[0][part], columns[1][part]) = (vzip1q_u32(ac, bd), vzip2q_u32(ac, bd));
            let (ac, bd) = (vzip2q_u32(a, c), vzip2q_u32(b, d));
            (columns[2][part], columns[3][part]) = (vzip1q_u32(ac, bd), vzip2q_u32(ac, bd));
        }
        transmute::<[[uint32x4_t; 4]; 4], [Column; 4]>(columns)
    }

    #[inline(always)]
    unsafe fn looked_up(indexes: Column, table: [i8; 16]) -> Column {
        let mut parts = transmute::<Column, [uint8x16_t; 4]>(indexes);
        for part in &mut parts {
            *part = vqtbl1q_u8(transmute::<[i8; 16], uint8x16_t>(table), *part);
        }
        transmute::<[uint8x16_t; 4], Column>(parts)
    }

    #[inline(always)]
    unsafe fn widened(words: Column) -> Column {
        let mut parts = transmute::<Column, [uint32x4_t; 4]>(words);
        for part in &mut parts {
            asm!("fcvtl {0:v}.4s, {1:v}.4h", out(vreg) *part, in(vreg) vmovn_u32(*part), options(pure, nomem, nostack));
        }
        transmute::<[uint32x4_t; 4], Column>(parts)
    }
}
