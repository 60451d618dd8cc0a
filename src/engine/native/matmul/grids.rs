//! The IQ types of three bits and less, whose weights are entries of a grid.

use std::sync::LazyLock;

use llama_cpp_sys_2 as sys;

use super::formats::{byte, spread};
use super::tile::{Blocks, Column, Tile};
use super::vector::Unpacker;

/// The first and the second four bytes of each entry. An entry of an IQ3 type has only the first.
struct Grid<const SIZE: usize>([[u32; SIZE]; 2]);

static IQ1: LazyLock<Grid<2048>> = LazyLock::new(|| Grid::of(sys::GGML_TYPE_IQ1_S, 34, |x| 8.0 * x + 9.0));
static IQ2_XXS: LazyLock<Grid<256>> = LazyLock::new(|| Grid::of(sys::GGML_TYPE_IQ2_XXS, 3, |x| 8.0 * x));
static IQ2_XS: LazyLock<Grid<512>> = LazyLock::new(|| Grid::of(sys::GGML_TYPE_IQ2_XS, 3, |x| 8.0 * x));
static IQ2_S: LazyLock<Grid<1024>> = LazyLock::new(|| Grid::of(sys::GGML_TYPE_IQ2_S, 66, |x| 8.0 * x));
static IQ3_XXS: LazyLock<Grid<256>> = LazyLock::new(|| Grid::of(sys::GGML_TYPE_IQ3_XXS, 3, |x| 4.0 * x));
static IQ3_S: LazyLock<Grid<512>> = LazyLock::new(|| Grid::of(sys::GGML_TYPE_IQ3_S, 66, |x| x));

/// The largest entry of the IQ2 grids, which is added to each weight so that none is negative.
const IQ2_CENTRE: u32 = 43;

impl<const SIZE: usize> Grid<SIZE> {
    /// ggml keeps its grids to itself, so this has it unpack a block that starts with each entry. An
    /// index has its low byte after the block's factor, and its other bits in byte `high_byte`.
    fn of(kind: sys::ggml_type, high_byte: usize, to_byte: fn(f32) -> f32) -> Self {
        let mut grid = [[0; SIZE]; 2];
        for index in 0..SIZE {
            // Words, for their alignment. The first is the factor 1 in half precision.
            let (mut block, mut weights) = ([0_u16; 64], [0.0; 256]);
            (block[0], block[1]) = (0x3C00, index as u16 & 255);
            block[high_byte / 2] |= (index as u16 >> 8) << (high_byte % 2 * 8);
            // SAFETY: `block` is larger than a block of any of these types, which has 256 weights.
            unsafe {
                let unpack = (*sys::ggml_get_type_traits(kind)).to_float.expect("ggml unpacks each IQ type");
                unpack(block.as_ptr().cast(), weights.as_mut_ptr(), 256);
            }
            for (half, four) in grid.iter_mut().zip(weights.as_chunks::<4>().0) {
                half[index] = u32::from_le_bytes(four.map(|weight| to_byte(weight) as u8));
            }
        }
        Self(grid)
    }

    /// The first or the second four bytes of the entry that each row names.
    #[inline(always)]
    fn entries(&self, indexes: Column, half: usize) -> Column {
        indexes.map(|index| self.0[half][index as usize % SIZE])
    }

    /// Eight weights of an IQ2 type, from their entry and their eight `signs`.
    #[inline(always)]
    fn unpack_iq2(&self, indexes: Column, signs: Column, words: &mut [Column]) {
        for half in 0..2 {
            words[half] = centred(self.entries(indexes, half), signs >> (4 * half), IQ2_CENTRE);
        }
    }
}

/// `centre` plus each of the four `sizes`, or minus it if its bit among the lowest of `signs` is set.
#[inline(always)]
fn centred(sizes: Column, signs: Column, centre: u32) -> Column {
    let signs = spread(signs, 0);
    sizes + centre * 0x0101_0101 - ((sizes & ((signs << 8) - signs)) << 1)
}

/// Seven signs of `word` from bit `start` on, and the eighth that makes the negative ones an even number.
#[inline(always)]
fn with_parity(word: Column, start: usize) -> Column {
    word.bits(start, 7).map(|seven| {
        let four = seven ^ (seven << 4);
        let two = four ^ (four << 2);
        seven | ((two ^ (two << 1)) & 0x80)
    })
}

/// The scale for which `count` bits of `word` from `start` on stand.
#[inline(always)]
fn odd(word: Column, start: usize, count: usize) -> Column {
    (word.bits(start, count) << 1) + 1
}

#[inline(always)]
pub(super) fn iq3_s(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let (grid, high, scales) = (&*IQ3_S, block.words(66), block.words(94)[3]);
    tile.set_centred_factor(block.half(0));
    for quarter in 0..4 {
        let (low, signs) = (block.words(2 + 16 * quarter), block.words(74 + 8 * quarter - 8));
        for at in 0..16 {
            let word = 16 * quarter + at;
            let indexes = byte(&low, at) | (high[word / 32].bits(word % 32, 1) << 8);
            tile.weights[word] = centred(grid.entries(indexes, 0), signs[2 + at / 8] >> (at % 8 * 4), 15);
        }
    }
    for pair in 0..8 {
        tile.set_centred_pair(pair, [odd(scales, 4 * pair, 4); 2], 15);
    }
}

#[inline(always)]
pub(super) fn iq3_xxs(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let (grid, signs_and_scales) = (&*IQ3_XXS, [block.words(66), block.words(82)]);
    tile.set_centred_factor(block.half(0).times(0.25));
    for quarter in 0..4 {
        let indexes = block.words(2 + 16 * quarter);
        for at in 0..8 {
            let pair = 2 * quarter + at / 4;
            let signs = with_parity(signs_and_scales.as_flattened()[pair], at % 4 * 7);
            for half in 0..2 {
                let sizes = grid.entries(byte(&indexes, 2 * at + half), 0);
                tile.weights[16 * quarter + 2 * at + half] = centred(sizes, signs >> (4 * half), 62);
            }
        }
    }
    for pair in 0..8 {
        tile.set_centred_pair(pair, [odd(signs_and_scales.as_flattened()[pair], 28, 4); 2], 62);
    }
}

/// Sets the factor of IQ2_S or IQ2_XS, and the scales in the eight bytes that end its block of `size`.
#[inline(always)]
fn iq2_scales(block: Blocks<'_, impl Unpacker>, size: usize, tile: &mut Tile) {
    tile.set_centred_factor(block.half(0).times(0.125));
    let last = block.words(size - 16);
    for pair in 0..8 {
        let both = byte(&last, 8 + pair);
        tile.set_centred_pair(pair, [odd(both, 0, 4), odd(both, 4, 4)], IQ2_CENTRE);
    }
}

#[inline(always)]
pub(super) fn iq2_s(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    iq2_scales(block, 82, tile);
    let (grid, high) = (&*IQ2_S, block.words(66));
    for side in 0..2 {
        let (low, signs) = (block.words(2 + 16 * side), block.words(34 + 16 * side));
        for at in 0..16 {
            let indexes = byte(&low, at) | (high[side].bits(2 * at, 2) << 8);
            grid.unpack_iq2(indexes, byte(&signs, at), &mut tile.weights[32 * side + 2 * at..]);
        }
    }
}

#[inline(always)]
pub(super) fn iq2_xs(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    iq2_scales(block, 74, tile);
    let grid = &*IQ2_XS;
    for quarter in 0..4 {
        let words = block.words(2 + 16 * quarter);
        for at in 0..8 {
            let code = words[at / 2] >> (at % 2 * 16);
            grid.unpack_iq2(
                code.bits(0, 9),
                with_parity(code, 9),
                &mut tile.weights[16 * quarter + 2 * at..],
            );
        }
    }
}

#[inline(always)]
pub(super) fn iq2_xxs(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    tile.set_centred_factor(block.half(0).times(0.125));
    let grid = &*IQ2_XXS;
    for quarter in 0..4 {
        let words = block.words(2 + 16 * quarter);
        for (at, [indexes, signs_and_scale]) in words.as_chunks().0.iter().enumerate() {
            let pair = 2 * quarter + at;
            tile.set_centred_pair(pair, [odd(*signs_and_scale, 28, 4); 2], IQ2_CENTRE);
            for entry in 0..4 {
                let (indexes, signs) = (indexes.bits(8 * entry, 8), with_parity(*signs_and_scale, 7 * entry));
                grid.unpack_iq2(indexes, signs, &mut tile.weights[8 * pair + 2 * entry..]);
            }
        }
    }
}

/// Eight weights of an IQ1 type, in eighths, plus 9. They are an eighth above their entry, or below it
/// where `is_below` is 1.
#[inline(always)]
fn unpack_iq1(grid: &Grid<2048>, indexes: Column, is_below: Column, words: &mut [Column]) {
    for half in 0..2 {
        words[half] = grid.entries(indexes, half) - is_below * 0x0202_0202;
    }
}

#[inline(always)]
pub(super) fn iq1_m(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let (grid, high, [_, _, first, second]) = (&*IQ1, block.words(32), block.words(40));
    // The factor lies in the top nibbles of the four 16-bit words of scales.
    let factor =
        first.bits(12, 4) | (first.bits(28, 4) << 4) | (second.bits(12, 4) << 8) | (second.bits(28, 4) << 12);
    tile.set_centred_factor(block.widened(factor).times(0.125));
    for (side, scales) in [first, second].into_iter().enumerate() {
        let low = block.words(16 * side);
        for at in 0..16 {
            let nibble = high[2 * side + at / 8] >> (at % 8 * 4);
            let indexes = byte(&low, at) | (nibble.bits(0, 3) << 8);
            unpack_iq1(grid, indexes, nibble.bits(3, 1), &mut tile.weights[32 * side + 2 * at..]);
        }
        for (at, start) in [0, 6, 16, 22].into_iter().enumerate() {
            tile.set_centred_pair(4 * side + at, [odd(scales, start, 3), odd(scales, start + 3, 3)], 9);
        }
    }
}

#[inline(always)]
pub(super) fn iq1_s(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let (grid, high) = (&*IQ1, block.words(34));
    tile.set_centred_factor(block.half(0).times(0.125));
    for side in 0..2 {
        for (at, low) in block.words(2 + 16 * side).into_iter().enumerate() {
            let pair = 4 * side + at;
            let rest = high[pair / 2] >> (pair % 2 * 16);
            tile.set_centred_pair(pair, [odd(rest, 12, 3); 2], 9);
            for entry in 0..4 {
                let indexes = low.bits(8 * entry, 8) | (rest.bits(3 * entry, 3) << 8);
                unpack_iq1(grid, indexes, rest.bits(15, 1), &mut tile.weights[8 * pair + 2 * entry..]);
            }
        }
    }
}
