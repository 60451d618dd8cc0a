//! The matmul of weights in Q8_0, Q5_0 or Q4_0 with a step's tokens, on x86-64.
//!
//! Each number of the result is one chain of sums over the blocks of its row, whatever else is in the
//! step, and all kernels give the same bits. Sixteen rows are unpacked side by side, so that a vector
//! holds four weights of each, and all tokens then pass over them. Nothing is summed across a vector.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::ops::Range;

use llama_cpp_sys_2 as sys;

/// The weights of a row that share a scale.
pub(super) const BLOCK: usize = 32;
/// The rows that are unpacked together.
pub(super) const ROWS: usize = 16;

/// A block of one token's numbers, as bytes.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Block {
    bytes: [i8; BLOCK],
    scale: f32,
    /// What undoes adding 128 to each weight.
    offset: i32,
}

/// A block of each of sixteen rows.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Tile {
    /// By group of four weights, and then by row.
    quads: [[i32; ROWS]; 8],
    scales: [f32; ROWS],
}

/// A kernel that this processor can run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Kernel(Instructions);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Instructions {
    Vnni,
    Avx512,
    Avx2,
}

/// One matmul. `weights` has `row_bytes` for each of `rows`, and `out` has `rows` numbers for each token.
pub(super) struct Matmul<'a> {
    pub(super) kind: sys::ggml_type,
    pub(super) weights: &'a [u8],
    pub(super) rows: usize,
    /// By token, and then along the row.
    pub(super) tokens: &'a [Block],
    pub(super) out: *mut f32,
}

/// The bytes in a block of `kind`, if it is one that the kernels take.
pub(super) fn block_bytes(kind: sys::ggml_type) -> Option<usize> {
    match kind {
        sys::GGML_TYPE_Q8_0 => Some(34),
        sys::GGML_TYPE_Q5_0 => Some(22),
        sys::GGML_TYPE_Q4_0 => Some(18),
        _ => None,
    }
}

impl Kernel {
    /// The fastest first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        use std::arch::is_x86_feature_detected as has;
        let narrow = has!("avx2") && has!("fma") && has!("f16c");
        let wide = narrow && has!("avx512f") && has!("avx512bw");
        let all = [
            (wide && has!("avx512vnni"), Instructions::Vnni),
            (wide, Instructions::Avx512),
            (narrow, Instructions::Avx2),
        ];
        all.into_iter().filter(|(can, _)| *can).map(|(_, instructions)| Self(instructions))
    }

    /// Rounds one token's `numbers` to bytes, as Q8_0 does. A NaN stays one, through its block's scale.
    pub(super) fn quantize(self, numbers: &[f32], blocks: &mut [Block]) {
        // A closure in here would have AVX2, and so could not be inlined into a `map`, which lacks it.
        #[target_feature(enable = "avx2")]
        fn vectorised(numbers: &[f32], blocks: &mut [Block]) {
            for (numbers, block) in numbers.as_chunks::<BLOCK>().0.iter().zip(blocks) {
                let (mut largest, mut bytes, mut total) = (0, [0; BLOCK], 0);
                for x in numbers {
                    largest = x.abs().to_bits().max(largest);
                }
                let largest = f32::from_bits(largest);
                let factor = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
                for at in 0..BLOCK {
                    // Adding 1.5 × 2^23 leaves the nearest whole number in the lowest bits.
                    bytes[at] = (numbers[at] * factor + 12_582_912.0).to_bits() as i8;
                }
                for byte in bytes {
                    total += i32::from(byte);
                }
                *block = Block { bytes, scale: largest / 127.0, offset: -128 * total };
            }
        }
        // SAFETY: a kernel exists only where the processor has AVX2.
        unsafe { vectorised(numbers, blocks) }
    }

    /// Computes the groups of sixteen rows in `groups`.
    ///
    /// # Safety
    /// `matmul.out` must be as its type says, and no other thread may use these rows of it.
    pub(super) unsafe fn multiply(self, matmul: &Matmul<'_>, groups: Range<usize>) {
        thread_local!(static TILES: RefCell<Vec<Tile>> = const { RefCell::new(Vec::new()) });
        let row_bytes = matmul.weights.len() / matmul.rows;
        let length = row_bytes / block_bytes(matmul.kind).unwrap_or(usize::MAX);
        TILES.with_borrow_mut(|tiles| {
            tiles.resize(length, Tile { quads: [[0; ROWS]; 8], scales: [0.0; ROWS] });
            let count = matmul.tokens.len() / length;
            for group in groups {
                let rows = &matmul.weights[group * ROWS * row_bytes..][..ROWS * row_bytes];
                // The next rows are fetched from memory little by little while these are computed.
                let passes = count.div_ceil(if self.0 == Instructions::Avx2 { 4 } else { 8 });
                let mut ahead = Ahead {
                    next: rows.as_ptr_range().end,
                    lines: rows.len().div_ceil(64 * length * passes.max(1)),
                };
                // SAFETY: the processor has what the kernel needs. `rows` has `length` blocks in each of
                // its sixteen rows, each pass gets whole tokens, and `out` is the caller's promise.
                unsafe {
                    match matmul.kind {
                        sys::GGML_TYPE_Q8_0 => unpack::<34>(rows, tiles),
                        sys::GGML_TYPE_Q5_0 => unpack::<22>(rows, tiles),
                        _ => unpack::<18>(rows, tiles),
                    }
                    let mut done = 0;
                    while done < count {
                        let (tokens, out) = (
                            &matmul.tokens[done * length..],
                            matmul.out.add(done * matmul.rows + group * ROWS),
                        );
                        let (pass, size): (Pass, _) = match (self.0, count - done) {
                            (Instructions::Vnni, 8..) => (wide::<8>, 8),
                            (Instructions::Vnni, 4..) => (wide::<4>, 4),
                            (Instructions::Vnni, 2..) => (wide::<2>, 2),
                            (Instructions::Vnni, _) => (wide::<1>, 1),
                            (Instructions::Avx512, 8..) => (wide_in_pairs::<8>, 8),
                            (Instructions::Avx512, 4..) => (wide_in_pairs::<4>, 4),
                            (Instructions::Avx512, _) => (wide_in_pairs::<1>, 1),
                            (Instructions::Avx2, 4..) => (narrow::<4>, 4),
                            (Instructions::Avx2, _) => (narrow::<1>, 1),
                        };
                        pass(tiles, tokens.as_ptr(), out, matmul.rows, &mut ahead);
                        done += size;
                    }
                }
            }
        });
    }
}

/// Multiplies tiles with the tokens that start at a block, into rows that lie a stride apart.
type Pass = unsafe fn(&[Tile], *const Block, *mut f32, usize, &mut Ahead);

struct Ahead {
    next: *const u8,
    /// How many cache lines to ask for at a time.
    lines: usize,
}

impl Ahead {
    #[inline]
    #[target_feature(enable = "sse")]
    fn fetch(&mut self) {
        for _ in 0..self.lines {
            _mm_prefetch::<_MM_HINT_T1>(self.next.cast());
            self.next = self.next.wrapping_add(64);
        }
    }
}

/// The 32 signed weights of the block of `SIZE` bytes at `block`, which starts with its scale.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn weights<const SIZE: usize>(block: *const u8) -> __m256i {
    // SAFETY: each read lies within the block.
    unsafe {
        if SIZE == 34 {
            return _mm256_loadu_si256(block.add(2).cast());
        }
        let nibbles = _mm_loadu_si128(block.add(SIZE - 16).cast());
        let low =
            _mm256_and_si256(_mm256_set_m128i(_mm_srli_epi16::<4>(nibbles), nibbles), _mm256_set1_epi8(15));
        if SIZE == 18 {
            return _mm256_sub_epi8(low, _mm256_set1_epi8(8));
        }
        // Each weight's fifth bit is one of 32, and a weight without it is 16 less.
        let every_byte = 0x0101_0101_0101_0101;
        let bits = _mm256_set1_epi32(block.add(2).cast::<i32>().read_unaligned());
        let spread =
            _mm256_shuffle_epi8(bits, _mm256_set_epi64x(3 * every_byte, 2 * every_byte, every_byte, 0));
        let own = _mm256_and_si256(spread, _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64));
        _mm256_or_si256(
            low,
            _mm256_and_si256(_mm256_cmpeq_epi8(own, _mm256_setzero_si256()), _mm256_set1_epi8(-16)),
        )
    }
}

/// `rows` must be sixteen rows, each with a block of `SIZE` bytes for each tile.
#[target_feature(enable = "avx2,f16c")]
unsafe fn unpack<const SIZE: usize>(rows: &[u8], tiles: &mut [Tile]) {
    let stride = rows.len() / ROWS;
    for (index, tile) in tiles.iter_mut().enumerate() {
        for first in [0, 8] {
            // SAFETY: the blocks lie within `rows`, and each store within its array.
            unsafe {
                let block = |row: usize| rows.as_ptr().add((first + row) * stride + index * SIZE);
                let mut scales = [0; 8];
                for (row, scale) in scales.iter_mut().enumerate() {
                    *scale = block(row).cast::<u16>().read_unaligned();
                }
                _mm256_storeu_ps(
                    tile.scales.as_mut_ptr().add(first),
                    _mm256_cvtph_ps(_mm_loadu_si128(scales.as_ptr().cast())),
                );
                let four = |from: usize| {
                    let [a, b, c, d] = [
                        weights::<SIZE>(block(from)),
                        weights::<SIZE>(block(from + 1)),
                        weights::<SIZE>(block(from + 2)),
                        weights::<SIZE>(block(from + 3)),
                    ];
                    let (ab, cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
                    let (ba, dc) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
                    [
                        _mm256_unpacklo_epi64(ab, cd),
                        _mm256_unpackhi_epi64(ab, cd),
                        _mm256_unpacklo_epi64(ba, dc),
                        _mm256_unpackhi_epi64(ba, dc),
                    ]
                };
                let (upper, lower) = (four(0), four(4));
                for quad in 0..4 {
                    let (near, far) = (
                        _mm256_permute2x128_si256::<0x20>(upper[quad], lower[quad]),
                        _mm256_permute2x128_si256::<0x31>(upper[quad], lower[quad]),
                    );
                    _mm256_storeu_si256(tile.quads[quad].as_mut_ptr().add(first).cast(), near);
                    _mm256_storeu_si256(tile.quads[quad + 4].as_mut_ptr().add(first).cast(), far);
                }
            }
        }
    }
}

/// A [`Pass`] over `N` tokens, with AVX-512 and its dot product of bytes.
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn wide<const N: usize>(
    tiles: &[Tile],
    tokens: *const Block,
    out: *mut f32,
    stride: usize,
    ahead: &mut Ahead,
) {
    let mut sums = [_mm512_setzero_ps(); N];
    // SAFETY: there are `N` tokens with a block for each tile, and `N` rows of `out`.
    unsafe {
        for (index, tile) in tiles.iter().enumerate() {
            ahead.fetch();
            let block = |token: usize| &*tokens.add(token * tiles.len() + index);
            let mut dots = [_mm512_setzero_si512(); N];
            for (token, dot) in dots.iter_mut().enumerate() {
                *dot = _mm512_set1_epi32(block(token).offset);
            }
            for (at, quad) in tile.quads.iter().enumerate() {
                let unsigned =
                    _mm512_xor_si512(_mm512_loadu_si512(quad.as_ptr().cast()), _mm512_set1_epi8(-128));
                for (token, dot) in dots.iter_mut().enumerate() {
                    let four = block(token).bytes.as_ptr().cast::<i32>().add(at).read();
                    *dot = _mm512_dpbusd_epi32(*dot, unsigned, _mm512_set1_epi32(four));
                }
            }
            let scales = _mm512_loadu_ps(tile.scales.as_ptr());
            for (token, sum) in sums.iter_mut().enumerate() {
                let scale = _mm512_mul_ps(scales, _mm512_set1_ps(block(token).scale));
                *sum = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots[token]), scale, *sum);
            }
        }
        for (token, sum) in sums.into_iter().enumerate() {
            _mm512_storeu_ps(out.add(token * stride), sum);
        }
    }
}

/// The same without that dot product. Bytes are multiplied in pairs, as in [`narrow`].
#[target_feature(enable = "avx512f,avx512bw")]
unsafe fn wide_in_pairs<const N: usize>(
    tiles: &[Tile],
    tokens: *const Block,
    out: *mut f32,
    stride: usize,
    ahead: &mut Ahead,
) {
    let (mut sums, zero) = ([_mm512_setzero_ps(); N], _mm512_setzero_si512());
    // SAFETY: as in `wide`.
    unsafe {
        for (index, tile) in tiles.iter().enumerate() {
            ahead.fetch();
            let block = |token: usize| &*tokens.add(token * tiles.len() + index);
            let mut dots = [zero; N];
            for (at, quad) in tile.quads.iter().enumerate() {
                let signed = _mm512_loadu_si512(quad.as_ptr().cast());
                let (sizes, negative) = (_mm512_abs_epi8(signed), _mm512_movepi8_mask(signed));
                for (token, dot) in dots.iter_mut().enumerate() {
                    let four = _mm512_set1_epi32(block(token).bytes.as_ptr().cast::<i32>().add(at).read());
                    let pairs = _mm512_maddubs_epi16(sizes, _mm512_mask_sub_epi8(four, negative, zero, four));
                    *dot = _mm512_add_epi32(*dot, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
                }
            }
            let scales = _mm512_loadu_ps(tile.scales.as_ptr());
            for (token, sum) in sums.iter_mut().enumerate() {
                let scale = _mm512_mul_ps(scales, _mm512_set1_ps(block(token).scale));
                *sum = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots[token]), scale, *sum);
            }
        }
        for (token, sum) in sums.into_iter().enumerate() {
            _mm512_storeu_ps(out.add(token * stride), sum);
        }
    }
}

/// The same with AVX2, eight rows at a time.
#[target_feature(enable = "avx2,fma")]
unsafe fn narrow<const N: usize>(
    tiles: &[Tile],
    tokens: *const Block,
    out: *mut f32,
    stride: usize,
    ahead: &mut Ahead,
) {
    for first in [0, 8] {
        let mut sums = [_mm256_setzero_ps(); N];
        // SAFETY: as in `wide`.
        unsafe {
            for (index, tile) in tiles.iter().enumerate() {
                if index % 2 == 0 {
                    ahead.fetch();
                }
                let block = |token: usize| &*tokens.add(token * tiles.len() + index);
                let mut dots = [_mm256_setzero_si256(); N];
                for (at, quad) in tile.quads.iter().enumerate() {
                    // The weights' signs go to the token's bytes, so that no pair of products overflows.
                    let signed = _mm256_loadu_si256(quad.as_ptr().add(first).cast());
                    let sizes = _mm256_abs_epi8(signed);
                    for (token, dot) in dots.iter_mut().enumerate() {
                        let four =
                            _mm256_set1_epi32(block(token).bytes.as_ptr().cast::<i32>().add(at).read());
                        let pairs = _mm256_maddubs_epi16(sizes, _mm256_sign_epi8(four, signed));
                        *dot = _mm256_add_epi32(*dot, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                    }
                }
                let scales = _mm256_loadu_ps(tile.scales.as_ptr().add(first));
                for (token, sum) in sums.iter_mut().enumerate() {
                    let scale = _mm256_mul_ps(scales, _mm256_set1_ps(block(token).scale));
                    *sum = _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots[token]), scale, *sum);
                }
            }
            for (token, sum) in sums.into_iter().enumerate() {
                _mm256_storeu_ps(out.add(token * stride + first), sum);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_multiplies_what_llama_cpp_unpacks_and_all_give_the_same_bits() {
        let (rows, width, count, mut random) = (48, 96, 15, fastrand::Rng::with_seed(1));
        let numbers: Vec<_> = (0..count * width).map(|_| random.f32() - 0.5).collect();
        for kind in [sys::GGML_TYPE_Q8_0, sys::GGML_TYPE_Q5_0, sys::GGML_TYPE_Q4_0] {
            let size = block_bytes(kind).unwrap();
            let mut bytes: Vec<_> = (0..rows * width / BLOCK * size).map(|_| random.u8(..)).collect();
            for block in bytes.chunks_mut(size) {
                block[..2].copy_from_slice(&half::f16::from_f32(random.f32() - 0.5).to_le_bytes());
            }
            let mut plain = vec![0.0f32; rows * width];
            // SAFETY: `bytes` has as many weights as `plain` has room for.
            unsafe {
                (*sys::ggml_get_type_traits(kind)).to_float.unwrap()(
                    bytes.as_ptr().cast(),
                    plain.as_mut_ptr(),
                    plain.len() as i64,
                )
            };
            let results = Kernel::available().map(|kernel| {
                let (mut tokens, mut out) =
                    (vec![Block::default(); count * width / BLOCK], vec![0.0f32; count * rows]);
                kernel.quantize(&numbers, &mut tokens);
                // SAFETY: `out` has a number for each token and row.
                unsafe {
                    kernel.multiply(
                        &Matmul { kind, weights: &bytes, rows, tokens: &tokens, out: out.as_mut_ptr() },
                        0..rows / ROWS,
                    )
                };
                let rounded: Vec<_> = tokens
                    .iter()
                    .flat_map(|block| block.bytes.map(|byte| f32::from(byte) * block.scale))
                    .collect();
                assert!(rounded.iter().zip(&numbers).all(|(a, b)| (a - b).abs() <= 0.5 / 253.0));
                for (at, got) in out.iter().enumerate() {
                    let wanted: f32 = (0..width)
                        .map(|k| plain[at % rows * width + k] * rounded[at / rows * width + k])
                        .sum();
                    assert!((got - wanted).abs() < 1e-3, "{kind} {kernel:?} {at}: {got}, not {wanted}");
                }
                out
            });
            assert!(results.collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1]));
        }
    }
}
