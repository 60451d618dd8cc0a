//! The matmul's instructions on x86-64.

#![allow(unsafe_op_in_unsafe_fn, reason = "each function is a few intrinsics, under its trait's conditions")]

use std::arch::x86_64::*;
use std::arch::{asm, is_x86_feature_detected as has};
use std::mem::transmute;

use super::Kernel;
use super::tile::Column;
use super::vector::{Unpacker, Vector};

pub(super) fn kernels() -> Vec<Kernel> {
    let avx2 = has!("avx2") && has!("fma") && has!("f16c");
    let avx512 = avx2 && has!("avx512f") && has!("avx512bw");
    // SAFETY: each is kept only if the processor has its instructions.
    let all = unsafe {
        [
            (avx512 && has!("avx512vnni"), Kernel::new::<Avx512<true>, 1, 8>("AVX-512 VNNI")),
            (avx512, Kernel::new::<Avx512<false>, 1, 8>("AVX-512")),
            (avx2 && has!("avxvnni"), Kernel::new::<Avx2<true>, 2, 4>("AVX-VNNI")),
            (avx2, Kernel::new::<Avx2<false>, 2, 4>("AVX2")),
            (has!("ssse3"), Kernel::new::<Ssse3, 4, 2>("SSSE3")),
        ]
    };
    all.into_iter().filter_map(|(is_present, kernel)| is_present.then_some(kernel)).collect()
}

/// Defines a function that does its `work` with these instructions.
macro_rules! enabling {
    ($name:ident, $features:literal) => {
        #[target_feature(enable = $features)]
        unsafe fn $name(work: impl FnOnce()) {
            work();
        }
    };
}

enabling!(with_ssse3, "ssse3");
enabling!(with_avx2, "avx2,fma,f16c");
enabling!(with_avx_vnni, "avx2,fma,avxvnni");
enabling!(with_avx512, "avx512f,avx512bw");
enabling!(with_avx512_vnni, "avx512f,avx512bw,avx512vnni");

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx512<const VNNI: bool>(__m512i);

impl<const VNNI: bool> Vector for Avx512<VNNI> {
    type Unpacker = Avx512<false>;

    const SUMS_IN_HALVES: bool = !VNNI;
    const SHIFTS_SIGNED: bool = VNNI;

    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        if VNNI { with_avx512_vnni(work) } else { with_avx512(work) }
    }

    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        Self(_mm512_set1_epi32(word as i32))
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(_mm512_add_epi32(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn scale(self, scale: Self) -> Self {
        Self(_mm512_mullo_epi32(self.0, _mm512_srai_epi32::<16>(scale.0)))
    }

    #[inline(always)]
    unsafe fn dot_halves(self, other: Self) -> Self {
        Self(_mm512_madd_epi16(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn add_dots(self, weights: Self, token: Self) -> Self {
        if VNNI {
            return Self(_mm512_dpbusd_epi32(self.0, weights.0, token.0));
        }
        Self(_mm512_add_epi16(self.0, _mm512_maddubs_epi16(weights.0, token.0)))
    }

    #[inline(always)]
    unsafe fn add_signed_dots(self, weights: Self, token: Self) -> Self {
        if VNNI {
            return self.add_dots(Self(_mm512_xor_si512(weights.0, _mm512_set1_epi8(-128))), token);
        }
        // The weights' signs go to the token's bytes, so that no pair of products overflows.
        let signed =
            _mm512_mask_sub_epi8(token.0, _mm512_movepi8_mask(weights.0), _mm512_setzero_si512(), token.0);
        self.add(
            Self(_mm512_maddubs_epi16(_mm512_abs_epi8(weights.0), signed))
                .dot_halves(Self::splat(0x0001_0001)),
        )
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> Self {
        Self(_mm512_castps_si512(_mm512_cvtepi32_ps(self.0)))
    }

    #[inline(always)]
    unsafe fn mul_floats(self, other: Self) -> Self {
        Self(_mm512_castps_si512(_mm512_mul_ps(_mm512_castsi512_ps(self.0), _mm512_castsi512_ps(other.0))))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        let (a, b, sum) = (_mm512_castsi512_ps(a.0), _mm512_castsi512_ps(b.0), _mm512_castsi512_ps(self.0));
        Self(_mm512_castps_si512(_mm512_fmadd_ps(a, b, sum)))
    }
}

impl Unpacker for Avx512<false> {
    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        with_avx512(work);
    }

    #[inline(always)]
    unsafe fn transposed(first: *const u8, stride: usize) -> [Column; 4] {
        let mut rows = [_mm512_setzero_si512(); 4];
        for (at, four) in rows.iter_mut().enumerate() {
            let row = opaque(first.add(at * stride));
            let load = |quarter: usize| row.add(quarter * 4 * stride).cast::<__m128i>().read_unaligned();
            *four = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(load(0)), load(1));
            *four = _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(*four, load(2)), load(3));
        }
        let [a, b, c, d] = rows;
        let (low, high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        let (other_low, other_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
        transmute::<[__m512i; 4], [Column; 4]>([
            _mm512_unpacklo_epi64(low, other_low),
            _mm512_unpackhi_epi64(low, other_low),
            _mm512_unpacklo_epi64(high, other_high),
            _mm512_unpackhi_epi64(high, other_high),
        ])
    }

    #[inline(always)]
    unsafe fn looked_up(indexes: Column, table: [i8; 16]) -> Column {
        let table = transmute::<[[i8; 16]; 4], __m512i>([table; 4]);
        transmute::<__m512i, Column>(_mm512_shuffle_epi8(table, transmute::<Column, __m512i>(indexes)))
    }

    #[inline(always)]
    unsafe fn widened(words: Column) -> Column {
        transmute::<__m512, Column>(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(transmute::<Column, __m512i>(
            words,
        ))))
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx2<const VNNI: bool>(__m256i);

/// Keeps the compiler from regrouping a chain of sums, for which AVX2 has too few registers.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn settled(mut sum: __m256i) -> __m256i {
    asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags));
    sum
}

impl<const VNNI: bool> Vector for Avx2<VNNI> {
    type Unpacker = Avx2<false>;

    const SUMS_IN_HALVES: bool = !VNNI;
    const SHIFTS_SIGNED: bool = VNNI;

    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        if VNNI { with_avx_vnni(work) } else { with_avx2(work) }
    }

    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        Self(_mm256_set1_epi32(word as i32))
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(_mm256_add_epi32(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn scale(self, scale: Self) -> Self {
        Self(_mm256_mullo_epi32(self.0, _mm256_srai_epi32::<16>(scale.0)))
    }

    #[inline(always)]
    unsafe fn dot_halves(self, other: Self) -> Self {
        Self(_mm256_madd_epi16(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn add_dots(self, weights: Self, token: Self) -> Self {
        if VNNI {
            return Self(_mm256_dpbusd_avx_epi32(self.0, weights.0, token.0));
        }
        Self(settled(_mm256_add_epi16(self.0, _mm256_maddubs_epi16(weights.0, token.0))))
    }

    #[inline(always)]
    unsafe fn add_signed_dots(self, weights: Self, token: Self) -> Self {
        if VNNI {
            return self.add_dots(Self(_mm256_xor_si256(weights.0, _mm256_set1_epi8(-128))), token);
        }
        let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights.0), _mm256_sign_epi8(token.0, weights.0));
        Self(settled(self.add(Self(pairs).dot_halves(Self::splat(0x0001_0001))).0))
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> Self {
        Self(_mm256_castps_si256(_mm256_cvtepi32_ps(self.0)))
    }

    #[inline(always)]
    unsafe fn mul_floats(self, other: Self) -> Self {
        Self(_mm256_castps_si256(_mm256_mul_ps(_mm256_castsi256_ps(self.0), _mm256_castsi256_ps(other.0))))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        let (a, b, sum) = (_mm256_castsi256_ps(a.0), _mm256_castsi256_ps(b.0), _mm256_castsi256_ps(self.0));
        Self(_mm256_castps_si256(_mm256_fmadd_ps(a, b, sum)))
    }
}

/// Keeps the compiler from holding the address of each of sixteen rows, for which it has too few registers.
#[inline(always)]
#[expect(clippy::pointers_in_nomem_asm_block, reason = "the block is empty")]
unsafe fn opaque(mut address: *const u8) -> *const u8 {
    asm!("/* {0} */", inout(reg) address, options(nomem, nostack, preserves_flags));
    address
}

impl Unpacker for Avx2<false> {
    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        with_avx2(work);
    }

    #[inline(always)]
    unsafe fn transposed(first: *const u8, stride: usize) -> [Column; 4] {
        let mut columns = [[_mm256_setzero_si256(); 2]; 4];
        for part in 0..2 {
            let near = opaque(first.add(8 * part * stride));
            let far = opaque(near.add(4 * stride));
            let [a, b, c, d] = [
                _mm256_loadu2_m128i(far.cast(), near.cast()),
                _mm256_loadu2_m128i(far.add(stride).cast(), near.add(stride).cast()),
                _mm256_loadu2_m128i(far.add(2 * stride).cast(), near.add(2 * stride).cast()),
                _mm256_loadu2_m128i(far.add(3 * stride).cast(), near.add(3 * stride).cast()),
            ];
            let (ab, cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
            (columns[0][part], columns[1][part]) =
                (_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
            let (ab, cd) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
            (columns[2][part], columns[3][part]) =
                (_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
        }
        transmute::<[[__m256i; 2]; 4], [Column; 4]>(columns)
    }

    #[inline(always)]
    unsafe fn looked_up(indexes: Column, table: [i8; 16]) -> Column {
        let [first, second] = transmute::<Column, [__m256i; 2]>(indexes);
        let table = transmute::<[[i8; 16]; 2], __m256i>([table; 2]);
        transmute::<[__m256i; 2], Column>([
            _mm256_shuffle_epi8(table, first),
            _mm256_shuffle_epi8(table, second),
        ])
    }

    #[inline(always)]
    unsafe fn widened(words: Column) -> Column {
        let [first, second] = transmute::<Column, [__m256i; 2]>(words.bits(0, 16));
        let halves = _mm256_permute4x64_epi64::<0b1101_1000>(_mm256_packus_epi32(first, second));
        let [first, second] = transmute::<__m256i, [__m128i; 2]>(halves);
        transmute::<[__m256; 2], Column>([_mm256_cvtph_ps(first), _mm256_cvtph_ps(second)])
    }
}

/// For processors without AVX2. They cannot round a product and a sum as one, so their bits are their own.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Ssse3(__m128i);

impl Vector for Ssse3 {
    type Unpacker = Self;

    const SUMS_IN_HALVES: bool = true;
    const SHIFTS_SIGNED: bool = false;

    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        with_ssse3(work);
    }

    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        Self(_mm_set1_epi32(word as i32))
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(_mm_add_epi32(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn scale(self, scale: Self) -> Self {
        let [mut words, scales] = transmute::<[Self; 2], [[i32; 4]; 2]>([self, scale]);
        for (word, scale) in words.iter_mut().zip(scales) {
            *word = word.wrapping_mul(scale >> 16);
        }
        transmute::<[i32; 4], Self>(words)
    }

    #[inline(always)]
    unsafe fn dot_halves(self, other: Self) -> Self {
        Self(_mm_madd_epi16(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn add_dots(self, weights: Self, token: Self) -> Self {
        Self(_mm_add_epi16(self.0, _mm_maddubs_epi16(weights.0, token.0)))
    }

    #[inline(always)]
    unsafe fn add_signed_dots(self, weights: Self, token: Self) -> Self {
        let pairs = _mm_maddubs_epi16(_mm_abs_epi8(weights.0), _mm_sign_epi8(token.0, weights.0));
        self.add(Self(pairs).dot_halves(Self::splat(0x0001_0001)))
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> Self {
        Self(_mm_castps_si128(_mm_cvtepi32_ps(self.0)))
    }

    #[inline(always)]
    unsafe fn mul_floats(self, other: Self) -> Self {
        Self(_mm_castps_si128(_mm_mul_ps(_mm_castsi128_ps(self.0), _mm_castsi128_ps(other.0))))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        Self(_mm_castps_si128(_mm_add_ps(_mm_castsi128_ps(self.0), _mm_castsi128_ps(a.mul_floats(b).0))))
    }
}

impl Unpacker for Ssse3 {
    #[inline(always)]
    unsafe fn enable(work: impl FnOnce()) {
        with_ssse3(work);
    }

    #[inline(always)]
    unsafe fn transposed(first: *const u8, stride: usize) -> [Column; 4] {
        let mut columns = [[_mm_setzero_si128(); 4]; 4];
        for part in 0..4 {
            let row = |at: usize| first.add((4 * part + at) * stride).cast::<__m128i>().read_unaligned();
            let (a, b, c, d) = (row(0), row(1), row(2), row(3));
            let (ab, cd) = (_mm_unpacklo_epi32(a, b), _mm_unpacklo_epi32(c, d));
            (columns[0][part], columns[1][part]) = (_mm_unpacklo_epi64(ab, cd), _mm_unpackhi_epi64(ab, cd));
            let (ab, cd) = (_mm_unpackhi_epi32(a, b), _mm_unpackhi_epi32(c, d));
            (columns[2][part], columns[3][part]) = (_mm_unpacklo_epi64(ab, cd), _mm_unpackhi_epi64(ab, cd));
        }
        transmute::<[[__m128i; 4]; 4], [Column; 4]>(columns)
    }

    #[inline(always)]
    unsafe fn looked_up(indexes: Column, table: [i8; 16]) -> Column {
        let mut parts = transmute::<Column, [__m128i; 4]>(indexes);
        for part in &mut parts {
            *part = _mm_shuffle_epi8(transmute::<[i8; 16], __m128i>(table), *part);
        }
        transmute::<[__m128i; 4], Column>(parts)
    }
}
