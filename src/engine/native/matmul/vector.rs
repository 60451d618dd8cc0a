//! What the matmul needs of a processor. A function here may be called only if the processor has the
//! instructions, and is fast only if it is inlined into the `enable` of its own trait.

use super::tile::Column;

/// The instructions that unpacking needs beyond those that the compiler finds itself.
pub(super) trait Unpacker: Copy {
    unsafe fn enable(work: impl FnOnce());

    /// The 16 bytes at `first`, and at each of the 15 addresses that follow `stride` apart.
    unsafe fn transposed(first: *const u8, stride: usize) -> [Column; 4];

    /// Each byte of `indexes`, which must be below 16, replaced by that entry of `table`.
    unsafe fn looked_up(indexes: Column, table: [i8; 16]) -> Column;

    /// The half-precision floats in the low halves of `words`, in single precision.
    #[inline(always)]
    unsafe fn widened(words: Column) -> Column {
        words.map(|word| {
            let (sign, size) = ((word & 0x8000) << 16, word & 0x7FFF);
            let subnormal = (size as i32 as f32 / (1 << 24) as f32).to_bits();
            // The exponent's bias grows by 112, and that of an infinity or a NaN becomes all ones.
            let normal = (size << 13) + if size < 0x7C00 { 112 << 23 } else { 224 << 23 };
            sign | if size < 0x400 { subnormal } else { normal }
        })
    }
}

/// Part of a [`Column`] in a register. Each function acts on every word by itself.
pub(super) trait Vector: Copy {
    type Unpacker: Unpacker;

    /// Whether [`add_dots`](Self::add_dots) keeps two sums of 16 bits in a word, and not one of 32.
    const SUMS_IN_HALVES: bool;
    /// Whether [`add_signed_dots`](Self::add_signed_dots) takes each weight for 128 more than it is.
    const SHIFTS_SIGNED: bool;

    unsafe fn enable(work: impl FnOnce());

    unsafe fn splat(word: u32) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    /// Multiplies by the 16-bit number in the upper half of `scale`.
    unsafe fn scale(self, scale: Self) -> Self;
    /// The product of the two lower halves, plus that of the two upper ones.
    unsafe fn dot_halves(self, other: Self) -> Self;
    /// Adds the products of four bytes of a token with four `weights` from 0 to 127.
    unsafe fn add_dots(self, weights: Self, token: Self) -> Self;
    /// The same for weights from -128 to 127, with one sum of 32 bits.
    unsafe fn add_signed_dots(self, weights: Self, token: Self) -> Self;

    unsafe fn to_floats(self) -> Self;
    unsafe fn mul_floats(self, other: Self) -> Self;
    /// Adds the product of the floats `a` and `b`. It rounds once, except with SSSE3.
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
}
