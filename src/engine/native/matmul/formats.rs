//! How each of llama.cpp's types stores its weights. The layouts are those of `ggml-common.h`.

use llama_cpp_sys_2 as sys;

use super::grids;
use super::pass::{Bytes, Form};
use super::tile::{Blocks, Column, Tile};
use super::vector::Unpacker;

/// What the 16 codes of IQ4_NL and IQ4_XS stand for.
const IQ4_VALUES: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/// Twice the 4-bit floats of MXFP4, plus 12.
const FP4_VALUES: [i8; 16] = [12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0];

/// A type of weights that the kernels take.
#[derive(Clone, Copy)]
pub(in super::super) struct Format {
    kind: sys::ggml_type,
    pub(super) form: Form,
    /// The weights that are unpacked together, and their size in bytes.
    block: (usize, usize),
}

/// Lists each type with its form, the weights and the bytes in its block, and its unpacking.
macro_rules! formats {
    ($($kind:ident: $form:expr, $block:expr, $unpack:expr;)*) => {
        impl Format {
            pub(super) const ALL: &[Self] = &[$(Self { kind: sys::$kind, form: $form, block: $block }),*];

            /// Fills `tile` up to its width.
            #[inline(always)]
            pub(super) fn unpack<U: Unpacker>(self, blocks: Blocks<'_, U>, tile: &mut Tile) {
                match self.kind {
                    $(sys::$kind => blocks.vectorised(#[inline(always)] || {
                        let (weights, bytes) = $block;
                        let count = (tile.width.min($form.span_width())) / weights;
                        for index in 0..count {
                            $unpack(blocks.after(index * bytes), tile, index);
                        }
                    }),)*
                    _ => unreachable!("a format is one of those listed"),
                }
            }
        }
    };
}

formats! {
    GGML_TYPE_F32: Form::Floats, (4, 16), f32;
    GGML_TYPE_F16: Form::Floats, (8, 16), f16;
    GGML_TYPE_BF16: Form::Floats, (8, 16), bf16;
    GGML_TYPE_Q8_0: Form::Blocks(Bytes::Signed), (32, 34), q8_0;
    GGML_TYPE_Q5_1: Form::Blocks(Bytes::Below32), (32, 24), q5_1;
    GGML_TYPE_Q5_0: Form::Blocks(Bytes::Below32), (32, 22), q5_0;
    GGML_TYPE_Q4_1: Form::Blocks(Bytes::Below16), (32, 20), q4_1;
    GGML_TYPE_Q4_0: Form::Blocks(Bytes::Below16), (32, 18), q4_0;
    GGML_TYPE_IQ4_NL: Form::Blocks(Bytes::Signed), (32, 18), iq4_nl;
    GGML_TYPE_MXFP4: Form::Blocks(Bytes::Below32), (32, 17), mxfp4;
    GGML_TYPE_Q6_K: Form::Superblock(Bytes::Below64), (256, 210), q6_k;
    GGML_TYPE_Q5_K: Form::Superblock(Bytes::Below32), (256, 176), q5_k;
    GGML_TYPE_Q4_K: Form::Superblock(Bytes::Below16), (256, 144), q4_k;
    GGML_TYPE_Q3_K: Form::Superblock(Bytes::Below32), (256, 110), q3_k;
    GGML_TYPE_Q2_K: Form::Superblock(Bytes::Below32), (256, 84), q2_k;
    GGML_TYPE_IQ4_XS: Form::Superblock(Bytes::Signed), (256, 136), iq4_xs;
    GGML_TYPE_IQ3_S: Form::Superblock(Bytes::Below32), (256, 110), grids::iq3_s;
    GGML_TYPE_IQ3_XXS: Form::Superblock(Bytes::Below128), (256, 98), grids::iq3_xxs;
    GGML_TYPE_IQ2_S: Form::Superblock(Bytes::Below128), (256, 82), grids::iq2_s;
    GGML_TYPE_IQ2_XS: Form::Superblock(Bytes::Below128), (256, 74), grids::iq2_xs;
    GGML_TYPE_IQ2_XXS: Form::Superblock(Bytes::Below128), (256, 66), grids::iq2_xxs;
    GGML_TYPE_IQ1_M: Form::Superblock(Bytes::Below32), (256, 56), grids::iq1_m;
    GGML_TYPE_IQ1_S: Form::Superblock(Bytes::Below32), (256, 50), grids::iq1_s;
}

impl Format {
    pub(in super::super) fn of(kind: sys::ggml_type) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.kind == kind)
    }

    /// Whether a row of `width` weights is made of whole blocks.
    pub(super) fn divides(self, width: usize) -> bool {
        width > 0 && width.is_multiple_of(self.block.0)
    }

    /// The size of `count` weights.
    pub(super) fn bytes(self, count: usize) -> usize {
        count / self.block.0 * self.block.1
    }

    #[cfg(test)]
    pub(super) fn kind_and_block(self) -> (sys::ggml_type, usize) {
        (self.kind, self.block.0)
    }
}

// Each function unpacks one block of each row, which is number `index` in its tile.

#[inline(always)]
fn f32(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    tile.weights[4 * index..][..4].copy_from_slice(&block.words(0));
}

#[inline(always)]
fn f16(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    let words = block.words(0);
    for at in 0..4 {
        tile.weights[8 * index + 2 * at] = block.widened(words[at]);
        tile.weights[8 * index + 2 * at + 1] = block.widened(words[at] >> 16);
    }
}

#[inline(always)]
fn bf16(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    let words = block.words(0);
    for at in 0..4 {
        tile.weights[8 * index + 2 * at] = words[at] << 16;
        tile.weights[8 * index + 2 * at + 1] = words[at] & 0xFFFF_0000;
    }
}

#[inline(always)]
fn q8_0(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    tile.factors[index] = block.half(0);
    tile.weights[8 * index..][..4].copy_from_slice(&block.words(2));
    tile.weights[8 * index + 4..][..4].copy_from_slice(&block.words(18));
}

/// Unpacks the 32 weights of block `index` from 16 bytes, whose low nibbles come first.
/// `value` gets the nibbles of each word, and the word's place in the block.
#[inline(always)]
fn nibbles(words: [Column; 4], tile: &mut Tile, index: usize, value: impl Fn(Column, usize) -> Column) {
    for at in 0..4 {
        tile.weights[8 * index + at] = value(words[at].bits_of_bytes(0, 4), at);
        tile.weights[8 * index + 4 + at] = value(words[at].bits_of_bytes(4, 4), 4 + at);
    }
}

/// Four bits of `bits` from `start` on, as the lowest bit of each byte.
#[inline(always)]
pub(super) fn spread(bits: Column, start: usize) -> Column {
    (bits.bits(start, 4) * 0x0020_4081).bits_of_bytes(0, 1)
}

#[inline(always)]
fn q4_0(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    let factor = block.half(0);
    (tile.factors[index], tile.min_factors[index]) = (factor, factor.times(8.0));
    nibbles(
        block.words(2),
        tile,
        index,
        #[inline(always)]
        |low, _| low,
    );
}

#[inline(always)]
fn q4_1(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    (tile.factors[index], tile.min_factors[index]) = (block.half(0), block.half(2).times(-1.0));
    nibbles(
        block.words(4),
        tile,
        index,
        #[inline(always)]
        |low, _| low,
    );
}

#[inline(always)]
fn q5_0(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    let (factor, fifth_bits) = (block.half(0), block.words(2)[0]);
    (tile.factors[index], tile.min_factors[index]) = (factor, factor.times(16.0));
    nibbles(
        block.words(6),
        tile,
        index,
        #[inline(always)]
        |low, at| low | (spread(fifth_bits, 4 * at) << 4),
    );
}

#[inline(always)]
fn q5_1(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    let fifth_bits = block.words(0)[1];
    (tile.factors[index], tile.min_factors[index]) = (block.half(0), block.half(2).times(-1.0));
    nibbles(
        block.words(8),
        tile,
        index,
        #[inline(always)]
        |low, at| low | (spread(fifth_bits, 4 * at) << 4),
    );
}

#[inline(always)]
fn iq4_nl(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    tile.factors[index] = block.half(0);
    nibbles(
        block.words(2),
        tile,
        index,
        #[inline(always)]
        |code, _| block.looked_up(code, IQ4_VALUES),
    );
}

#[inline(always)]
fn mxfp4(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, index: usize) {
    // The factor is 2^(byte - 128), of which the two smallest are subnormal.
    let power = |byte: u32| if byte < 2 { (byte + 1) << 21 } else { (byte - 1) << 23 };
    let factor = block.words(0)[0].bits(0, 8).map(power);
    (tile.factors[index], tile.min_factors[index]) = (factor, factor.times(12.0));
    nibbles(
        block.words(1),
        tile,
        index,
        #[inline(always)]
        |code, _| block.looked_up(code, FP4_VALUES),
    );
}

#[inline(always)]
fn iq4_xs(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let [first, low_scales, ..] = block.words(0);
    tile.factors[0] = block.widened(first);
    for group in 0..8 {
        let scale = (low_scales.bits(4 * group, 4) | (first.bits(16 + 2 * group, 2) << 4)) - 32;
        tile.scales[group] = scale << 16;
        let codes = block.words(8 + 16 * group);
        nibbles(
            codes,
            tile,
            group,
            #[inline(always)]
            |code, _| block.looked_up(code, IQ4_VALUES),
        );
    }
}

/// Byte `at` of a run of words.
#[inline(always)]
pub(super) fn byte(words: &[Column], at: usize) -> Column {
    words[at / 4].bits(at % 4 * 8, 8)
}

/// Sets the factors of Q4_K or Q5_K, and returns its eight scales and minimums as bytes.
#[inline(always)]
fn six_bit_scales(block: Blocks<'_, impl Unpacker>, tile: &mut Tile) -> [[Column; 2]; 2] {
    let [factors, scales, mins, rest] = block.words(0);
    (tile.factors[0], tile.min_factors[0]) = (block.widened(factors), block.widened(factors >> 16));
    [
        [scales.bits_of_bytes(0, 6), rest.bits_of_bytes(0, 4) | (scales.bits_of_bytes(6, 2) << 4)],
        [mins.bits_of_bytes(0, 6), rest.bits_of_bytes(4, 4) | (mins.bits_of_bytes(6, 2) << 4)],
    ]
}

#[inline(always)]
fn q4_k(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let [scales, mins] = six_bit_scales(block, tile);
    for pair in 0..4 {
        let (first, second) = (2 * pair, 2 * pair + 1);
        let scales = [byte(&scales, first), byte(&scales, second)];
        tile.set_pair(pair, scales, [byte(&mins, first), byte(&mins, second)]);
        for half in 0..2 {
            let words = block.words(16 + 32 * pair + 16 * half);
            for at in 0..4 {
                tile.weights[8 * first + 4 * half + at] = words[at].bits_of_bytes(0, 4);
                tile.weights[8 * second + 4 * half + at] = words[at].bits_of_bytes(4, 4);
            }
        }
    }
}

#[inline(always)]
fn q5_k(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    let [scales, mins] = six_bit_scales(block, tile);
    for pair in 0..8 {
        tile.set_pair(pair, [byte(&scales, pair); 2], [byte(&mins, pair); 2]);
    }
    for half in 0..2 {
        let high = block.words(16 + 16 * half);
        for quarter in 0..4 {
            let low = block.words(48 + 32 * quarter + 16 * half);
            for nibble in 0..2 {
                let pair = 2 * quarter + nibble;
                for at in 0..4 {
                    tile.weights[8 * pair + 4 * half + at] =
                        low[at].bits_of_bytes(4 * nibble, 4) | (high[at].bits_of_bytes(pair, 1) << 4);
                }
            }
        }
    }
}

#[inline(always)]
fn q6_k(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    for part in 0..4 {
        let (side, half) = (part / 2, part % 2);
        let high = block.words(128 + 16 * part);
        for quarter in 0..2 {
            let low = block.words(64 * side + 32 * quarter + 16 * half);
            for at in 0..4 {
                let word = 32 * side + 8 * quarter + 4 * half + at;
                let high = high[at] >> (2 * quarter);
                tile.weights[word] = low[at].bits_of_bytes(0, 4) | (high.bits_of_bytes(0, 2) << 4);
                tile.weights[word + 16] = low[at].bits_of_bytes(4, 4) | (high & 0x3030_3030);
            }
        }
    }
    tile.set_centred_factor(block.half(208));
    let (scales, signed) = (block.words(192), |byte: u32| byte as i8 as u32);
    for pair in 0..8 {
        let scales = [byte(&scales, 2 * pair).map(signed), byte(&scales, 2 * pair + 1).map(signed)];
        tile.set_centred_pair(pair, scales, 32);
    }
}

/// Unpacks the two low bits of each weight of Q2_K or Q3_K, which start at byte `start`.
#[inline(always)]
fn two_bits(block: Blocks<'_, impl Unpacker>, start: usize, tile: &mut Tile) {
    for side in 0..2 {
        for half in 0..2 {
            let words = block.words(start + 32 * side + 16 * half);
            for pair in 0..4 {
                for at in 0..4 {
                    tile.weights[32 * side + 8 * pair + 4 * half + at] = words[at].bits_of_bytes(2 * pair, 2);
                }
            }
        }
    }
}

#[inline(always)]
fn q3_k(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    two_bits(block, 32, tile);
    for half in 0..2 {
        let high = block.words(16 * half);
        for pair in 0..8 {
            for at in 0..4 {
                let word = &mut tile.weights[8 * pair + 4 * half + at];
                *word = *word | (high[at].bits_of_bytes(pair, 1) << 2);
            }
        }
    }
    tile.set_centred_factor(block.half(108));
    let [_, first, second, high] = block.words(92);
    let mut scales = [first, second, first >> 4, second >> 4];
    for at in 0..4 {
        scales[at] = scales[at].bits_of_bytes(0, 4) | (high.bits_of_bytes(2 * at, 2) << 4);
    }
    for pair in 0..8 {
        tile.set_centred_pair(pair, [byte(&scales, 2 * pair) - 32, byte(&scales, 2 * pair + 1) - 32], 4);
    }
}

#[inline(always)]
fn q2_k(block: Blocks<'_, impl Unpacker>, tile: &mut Tile, _: usize) {
    (tile.factors[0], tile.min_factors[0]) = (block.half(80), block.half(82));
    let scales = block.words(0);
    for pair in 0..8 {
        let (first, second) = (byte(&scales, 2 * pair), byte(&scales, 2 * pair + 1));
        tile.set_pair(pair, [first & 15, second & 15], [first >> 4, second >> 4]);
    }
    two_bits(block, 16, tile);
}
