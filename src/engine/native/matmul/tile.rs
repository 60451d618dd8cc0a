//! Sixteen rows of weights side by side, as they are stored and as they are unpacked.

use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

use super::prefetch::Prefetch;
use super::vector::Unpacker;

/// The rows that are unpacked together.
pub(super) const ROWS: usize = 16;

/// One word for each row: four bytes, two 16-bit numbers, or one integer or float.
///
/// Its operators act on every word, and wrap. The compiler makes vector instructions of them.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Column(pub(super) [u32; ROWS]);

impl Column {
    #[inline(always)]
    pub(super) fn map(mut self, change: impl Fn(u32) -> u32) -> Self {
        for word in &mut self.0 {
            *word = change(*word);
        }
        self.finished()
    }

    /// Keeps the compiler from vectorising the loop around an operation in place of the operation,
    /// which is several times slower. It costs no instruction.
    #[inline(always)]
    fn finished(self) -> Self {
        std::hint::black_box(());
        self
    }

    /// The `count` bits from bit `start` on.
    #[inline(always)]
    pub(super) fn bits(self, start: usize, count: usize) -> Self {
        (self >> start) & ((1 << count) - 1)
    }

    /// The same of each byte.
    #[inline(always)]
    pub(super) fn bits_of_bytes(self, start: usize, count: usize) -> Self {
        (self >> start) & (((1 << count) - 1) * 0x0101_0101)
    }

    /// Floats, multiplied by `factor`.
    #[inline(always)]
    pub(super) fn times(self, factor: f32) -> Self {
        self.map(|word| (f32::from_bits(word) * factor).to_bits())
    }
}

macro_rules! operators {
    ($($name:ident $method:ident($other:ty) = $word:expr;)*) => {$(
        impl $name<$other> for Column {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: $other) -> Self {
                for row in 0..ROWS {
                    self.0[row] = $word(self.0[row], &other, row);
                }
                self.finished()
            }
        }
    )*};
}

operators! {
    Add add(u32) = |word: u32, other: &u32, _| word.wrapping_add(*other);
    Sub sub(u32) = |word: u32, other: &u32, _| word.wrapping_sub(*other);
    Mul mul(u32) = |word: u32, other: &u32, _| word.wrapping_mul(*other);
    BitAnd bitand(u32) = |word: u32, other: &u32, _| word & other;
    Shl shl(usize) = |word: u32, count: &usize, _| word << count;
    Shr shr(usize) = |word: u32, count: &usize, _| word >> count;
    Sub sub(Column) = |word: u32, other: &Column, row: usize| word.wrapping_sub(other.0[row]);
    BitAnd bitand(Column) = |word: u32, other: &Column, row: usize| word & other.0[row];
    BitOr bitor(Column) = |word: u32, other: &Column, row: usize| word | other.0[row];
}

/// A stretch of sixteen rows, unpacked. A [`Form`](super::pass::Form) says which fields are in use.
pub(super) struct Tile {
    /// How many weights of each row it holds.
    pub(super) width: usize,
    /// Four bytes in each word, or one float.
    pub(super) weights: [Column; 64],
    /// For each group of weights, its scale in both halves of the word.
    pub(super) scales: [Column; 16],
    /// For each pair of groups, their two minimums.
    pub(super) mins: [Column; 8],
    /// For each block, the float that multiplies its weights.
    pub(super) factors: [Column; 8],
    /// For each block, the float that multiplies its minimums.
    pub(super) min_factors: [Column; 8],
}

impl Default for Tile {
    fn default() -> Self {
        let zero = Column::default();
        Self {
            width: 0,
            weights: [zero; 64],
            scales: [zero; 16],
            mins: [zero; 8],
            factors: [zero; 8],
            min_factors: [zero; 8],
        }
    }
}

impl Tile {
    /// Sets the scales and minimums of the two groups of `pair`. All must fit 16 bits with a sign.
    #[inline(always)]
    pub(super) fn set_pair(&mut self, pair: usize, scales: [Column; 2], mins: [Column; 2]) {
        self.scales[2 * pair] = scales[0].bits(0, 16) | (scales[0] << 16);
        self.scales[2 * pair + 1] = scales[1].bits(0, 16) | (scales[1] << 16);
        self.mins[pair] = mins[0].bits(0, 16) | (mins[1] << 16);
    }

    /// The same for weights that are stored `centre` too high, so that none is negative.
    #[inline(always)]
    pub(super) fn set_centred_pair(&mut self, pair: usize, scales: [Column; 2], centre: u32) {
        self.set_pair(pair, scales, [scales[0] * centre, scales[1] * centre]);
    }

    /// Sets both factors of a superblock whose pairs are centred.
    #[inline(always)]
    pub(super) fn set_centred_factor(&mut self, factor: Column) {
        (self.factors[0], self.min_factors[0]) = (factor, factor);
    }
}

/// The blocks that lie at one place in each of sixteen stored rows.
#[derive(Clone, Copy)]
pub(super) struct Blocks<'a, U> {
    /// The rows, from the start of the tile in the first.
    rows: &'a [u8],
    stride: usize,
    /// From the start of the tile, in bytes.
    start: usize,
    prefetch: Prefetch,
    unpacker: PhantomData<U>,
}

impl<'a, U: Unpacker> Blocks<'a, U> {
    /// The blocks at byte `start` of each of `rows`.
    ///
    /// # Safety
    /// The processor must have the instructions of `U`.
    pub(super) unsafe fn new(rows: &'a [u8], start: usize, prefetch: Prefetch) -> Self {
        Self { rows: &rows[start..], stride: rows.len() / ROWS, start: 0, prefetch, unpacker: PhantomData }
    }

    /// The blocks that are `bytes` further along their rows.
    #[inline(always)]
    pub(super) fn after(self, bytes: usize) -> Self {
        Self { start: self.start + bytes, ..self }
    }

    /// The four words from byte `offset` of each block on. It also prefetches as many.
    #[inline(always)]
    pub(super) fn words(self, offset: usize) -> [Column; 4] {
        let prefetch = self.prefetch.after((self.start + offset) / 4);
        for word in 0..4 {
            prefetch.request(word);
        }
        self.read(offset)
    }

    #[inline(always)]
    fn read(self, offset: usize) -> [Column; 4] {
        let start = self.start + offset;
        assert!(start + 16 <= self.rows.len() - (ROWS - 1) * self.stride);
        // SAFETY: the bytes lie within each row, and `new` has the promise of the instructions.
        unsafe { U::transposed(self.rows.as_ptr().add(start), self.stride) }
    }

    /// The half-precision float at byte `offset` of each block, in single precision. A block has at
    /// least 16 bytes, so this reads none beyond it.
    #[inline(always)]
    pub(super) fn half(self, offset: usize) -> Column {
        let word = if offset < 14 {
            self.read(0)[offset / 4] >> (offset % 4 * 8)
        } else {
            self.read(offset - 14)[3] >> 16
        };
        self.widened(word)
    }

    /// The half-precision floats in the low halves of `words`, in single precision.
    #[inline(always)]
    pub(super) fn widened(self, words: Column) -> Column {
        // SAFETY: see `new`.
        unsafe { U::widened(words) }
    }

    /// Each byte of `indexes`, which must be below 16, replaced by that entry of `table`.
    #[inline(always)]
    pub(super) fn looked_up(self, indexes: Column, table: [i8; 16]) -> Column {
        // SAFETY: see `new`.
        unsafe { U::looked_up(indexes, table) }
    }

    /// Does `work` with the instructions of `U`, as far as it is inlined.
    #[inline(always)]
    pub(super) fn vectorised(self, work: impl FnOnce()) {
        // SAFETY: see `new`.
        unsafe { U::enable(work) }
    }
}
